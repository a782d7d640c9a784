"""Reports by centre and over imputations, beside R; and how a report's time grows with each of its sizes."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import firstevent as fe
import harness

AT = {"cause": 1, "horizon": 1}


def in_r(task, columns):
    """R's time and its pooled AUC."""
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(columns).to_csv(Path(folder, "data.csv"), index=False)
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), task, folder], check=True, capture_output=True)
        return np.fromfile(Path(folder, "answer.bin"))


def cohort(n, seed):
    _, duration, event, risk = harness.simulate(n, seed)
    return {"duration": duration, "event": event}, risk, np.random.default_rng(seed)


def blurred(risk, count, rng):
    return [expit(logit(risk) + rng.normal(0, 0.3, len(risk))) for _ in range(count)]


def race():
    harness.print_race_header()
    y, risk, rng = cohort(100_000, 1)
    centre = rng.integers(50, size=len(risk))
    ours, report = harness.timed(lambda: fe.validate(y, risk, centre=centre, **AT))
    theirs, auc = in_r("centres", {**y, "risk": risk, "centre": centre})
    gap = abs(report.rows("heterogeneity", metric="auc").value.item() - auc)
    harness.print_race("The whole report with 50 centres", len(risk), ours, "R `Score` and `rma`", theirs, gap)

    y, risk, rng = cohort(10_000, 2)
    risks = blurred(risk, 20, rng)
    ours, report = harness.timed(lambda: fe.validate(y, fe.Imputed(risks), **AT))
    theirs, auc = in_r("imputations", y | {f"risk_{j}": each for j, each in enumerate(risks)})
    gap = abs(report.rows("metrics", metric="auc").value.item() - auc)
    harness.print_race("The pooled report of 20 imputations", len(risk), ours, "20 calls of R `Score`", theirs, gap)


def growth():
    """With 10,000 rows, unless it is they that grow."""
    y, risk, rng = cohort(10_000, 3)
    many = {n: cohort(n, 4)[:2] for n in (10_000, 100_000)}

    def with_causes(count):
        event = y["event"] * (y["event"] < 2) + (y["event"] == 2) * (2 + np.arange(len(risk)) % (count - 1))
        return fe.validate(y | {"event": event}, {("m", k, 1): risk / count for k in range(1, count + 1)})

    sizes = {
        "Rows": (10_000, lambda n: fe.validate(*many[n], **AT)),
        "Covariates": (20, lambda count: fe.validate(y, risk, X=rng.normal(size=(len(risk), count)), **AT)),
        "Causes": (2, with_causes),
        "Models": (3, lambda count: fe.validate(y, dict(enumerate(blurred(risk, count, rng))), **AT)),
        "Horizons": (2, lambda count: fe.validate(y, {("m", 1, h): risk * h for h in np.linspace(0.5, 1, count)})),
        "Centres": (10, lambda count: fe.validate(y, risk, centre=np.arange(len(risk)) % count, **AT)),
        "Imputations": (10, lambda count: fe.validate(y, fe.Imputed(blurred(risk, count, rng)), **AT)),
    }
    harness.print_header("`validate` with more", "Usual number", "Seconds", "With ten times as many", "Growth")
    for name, (usual, call) in sizes.items():
        few, lots = (harness.timed(lambda: call(count), 1.0)[0] for count in (usual, 10 * usual))  # noqa: B023
        harness.print_row(name, f"{usual:,}", few, lots, f"{lots / few:.1f}×")


if __name__ == "__main__":
    race()
    print()
    growth()
