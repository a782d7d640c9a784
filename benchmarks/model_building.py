"""Cox models with formulas, their test and their intervals, against R; and growth with causes, columns and levels.

Needs Rscript on the path with survival, rms and riskRegression. One thread.
"""

import harness  # isort: skip

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import firstevent as fe

FORMULA = "rcs(x0, 4)*sex + x1 + x2 + x3 + strata(centre)"
AT = {"cause": 1, "horizon": 1.0}


def table(n):
    X, duration, event, _ = harness.simulate(n, 0, 4)
    rng = np.random.default_rng(1)
    columns = {"sex": rng.integers(0, 2, n), "centre": rng.integers(0, 50, n), "duration": duration, "event": event}
    return pd.DataFrame(X).add_prefix("x").assign(**columns)


def races():
    large, small = table(100_000), table(2000)
    with tempfile.TemporaryDirectory() as folder:
        large.to_csv(Path(folder, "large.csv"), index=False)
        small.to_csv(Path(folder, "small.csv"), index=False)
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), folder], check=True)
        theirs = {path.stem: np.fromfile(path) for path in Path(folder).glob("*.bin")}

    def race(task, n, call, peer, name):
        seconds, answer = harness.timed(call, 1.5)
        difference = float(np.abs(np.asarray(answer) - theirs[name][1:]).max())
        harness.print_race(task, n, seconds, peer, float(theirs[name][0]), difference)
        if not difference < 1e-3:
            raise SystemExit(f"{task}: the answers differ")

    def fit():
        return fe.CauseSpecificCox(FORMULA).fit(large, fe.Outcome(large.duration, large.event, censored=[0, 2]))

    def fit_and_intervals():
        model = fe.CauseSpecificCox("x0 + x1 + x2 + x3 + sex").fit(small, small)
        return model.predict_risk_interval(small[:200], **AT).se

    model = fit()
    harness.print_race_header()
    race("Cox with a spline, an interaction and 50 strata", 100_000, lambda: fit().summary().coef, "R `coxph`", "fit")
    race(
        "Its test of proportional hazards",
        100_000,
        lambda: model.check_proportional_hazards().statistic,
        "R `cox.zph`",
        "zph",
    )
    race("Intervals for 200 people, with our fit", 2000, fit_and_intervals, "R `predict(CSC, se=TRUE)`", "intervals")


def many_causes(n, n_causes=10):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 5))
    times = rng.exponential(n_causes * np.exp(X @ rng.normal(0, 0.3, (5, n_causes))))
    times = np.column_stack([rng.exponential(2.5, n), times])
    return X, fe.Outcome(times.min(axis=1), times.argmin(axis=1))


def growth():
    def row(task, size, call):
        harness.print_row(task, size, harness.timed(call, 0.5, 3)[0])

    harness.print_header("Task", "Size", "Time (s)")
    for n in (10_000, 20_000, 40_000, 100_000):
        X, y = many_causes(n)
        row("Cox fit and everyone's risk, 10 causes", f"{n:,} rows", partial(risks, X, y))
    for people, n in ((200, 2000), (2000, 2000), (200, 20_000), (100_000, 100_000)):
        X, y = many_causes(n, 2)
        row("Cox fit and intervals", f"{people:,} people, {n:,} in training", partial(intervals, X, y, people))
    for p in (2000, 5000):
        X, duration, event, _ = harness.simulate(1000, 0, p)
        row(
            "Ridge, both causes",
            f"1,000 × {p:,}",
            partial(fe.CauseSpecificCox(penalty=1).fit, X, fe.Outcome(duration, event)),
        )
    d = table(20_000).assign(centre=np.arange(20_000) % 1000)
    model = fe.CauseSpecificCox("x0 + x1 + C(centre)", penalty=1)
    row("A category with 1,000 levels, with SEs", "20,000 rows", lambda: model.fit(d, d).se_)
    X, duration, event, _ = harness.simulate(1_000_000, 0)
    lost = np.random.default_rng(1).exponential(2 * np.exp(X[:, 0] / 2))
    y = fe.Outcome(np.minimum(duration, lost), event * (duration < lost))
    row("Fine–Gray with SEs and dependent censoring", "1,000,000 rows", lambda: fe.FineGray().fit(X, y).se_)


def risks(X, y):
    return fe.CauseSpecificCox().fit(X, y).predict_risk(X, **AT)


def intervals(X, y, people):
    return fe.CauseSpecificCox().fit(X, y).predict_risk_interval(X[:people], **AT)


if __name__ == "__main__":
    races()
    print()
    growth()
