"""The boosted models and accuracy in time against hazardous, on one thread. It can take half an hour.

hazardous is several times slower on current releases of scikit-learn than on 1.6. No default was chosen on these
seeds, nor on the Friedman design. Error is the mean squared distance from the true curves, times 1,000.
"""

import time
from importlib.metadata import version
from pathlib import Path

import harness  # isort: split

import hazardous
import hazardous.metrics
import numpy as np
import pandas as pd

import firstevent as fe

GRID = np.arange(0.0, 4000, 100)
N_TEST = 2500
DATA = Path(__file__).resolve().parents[1] / "tests" / "data"
OURS = {"SurvivalBoost": fe.SurvivalBoost, "HazardBoost": fe.HazardBoost}


def bundled(simulate):
    def design(n, seed):
        cohort = simulate(n_samples=n + N_TEST, random_state=seed)
        return cohort.data, cohort.target, cohort.true_incidence(cohort.data[n:], GRID)

    return design


def friedman(n, seed):
    """Friedman's first test function as one log hazard; the other has a hump whose time depends on a feature."""
    rng = np.random.default_rng(seed)
    x = rng.random((10, n + N_TEST, 1))
    level = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    hump = np.exp(-(((GRID - 3000 * x[5]) / 700) ** 2)) * (1 + 2 * (x[6] > 0.7))
    rates = np.stack([0.03 * np.exp((level - 14) / 6) * np.ones(len(GRID)), 0.005 + 0.04 * hump], axis=1)
    total = rates.sum(axis=1, keepdims=True)
    reached = total.cumsum(axis=2) - total
    steps = np.exp(-reached) * -np.expm1(-total) * rates / total
    truth = np.concatenate([np.exp(-reached), steps.cumsum(axis=2) - steps], axis=1)
    waits = rng.exponential(1 / rates)  # in each interval of the grid, in units of its length
    times = np.where(waits < 1, GRID + 100 * waits, np.inf).min(axis=2)
    times = np.column_stack([np.minimum(rng.exponential(3000, len(times)), 4000), times])
    y = pd.DataFrame({"event": times.argmin(axis=1), "duration": times.min(axis=1)})
    return pd.DataFrame(x[..., 0].T).add_prefix("x"), y, truth[n:]


DESIGNS = {
    "Weibull": bundled(fe.datasets.make_synthetic_competing_weibull),
    "complex": bundled(fe.datasets.make_synthetic_competing_complex),
    "Friedman": friedman,
}


def error(curves, truth):
    return 1000 * float(np.mean((curves - truth) ** 2))


def once(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def measure(kind, timer, X, y, truth):
    model, n = kind(show_progressbar=False, random_state=0), len(X) - N_TEST
    fit, _ = timer(lambda: model.fit(X[:n], y[:n]))
    predict, curves = timer(lambda: model.predict_cumulative_incidence(X[n:], GRID))
    return np.array([fit, predict, error(curves, truth)])


def race():
    print("\nFit, and predict 2,500 people at 40 times; means over the seeds.\n")
    columns = "Fit (s)", "Predict (s)", "Error", "Fit speed-up", "Predict speed-up", "Share of hazardous's error"
    harness.print_header("Data", "Rows", "Seeds", "Model", *columns)
    for name, n, seeds in [("Weibull", 7500, 2), ("complex", 7500, 2), ("Friedman", 7500, 1), ("Weibull", 1000, 1)]:
        cohorts = [DESIGNS[name](n, 1000 + seed) for seed in range(seeds)]
        theirs = np.mean([measure(hazardous.SurvivalBoost, once, *cohort) for cohort in cohorts], axis=0)
        harness.print_row(name, f"{n:,}", seeds, "hazardous", *theirs, "", "", "")
        for label, kind in OURS.items():
            ours = np.mean([measure(kind, lambda f: harness.timed(f, 1.0, 3), *cohort) for cohort in cohorts], axis=0)
            ratios = (f"{ratio:.0f}×" for ratio in theirs[:2] / ours[:2])
            harness.print_row(name, f"{n:,}", seeds, label, *ours, *ratios, ours[2] / theirs[2])


def sizes():
    print("\nError by the size of the training set; means over three further seeds.\n")
    quiet = [kind(show_progressbar=False, random_state=0) for kind in OURS.values()]
    harness.print_header("Data", "Rows", "AalenJohansen", "CauseSpecificCox", *OURS)
    for name, design in DESIGNS.items():
        for n in (200, 1000, 5000):
            errors = []
            for X, y, truth in (design(n, 2000 + seed) for seed in range(3)):
                X = X.loc[:, X.nunique() > 1]
                fits = [model.fit(X[:n], y[:n]) for model in (fe.AalenJohansen(), fe.CauseSpecificCox(), *quiet)]
                errors.append(
                    [error(m.predict_cumulative_incidence(X[n:], GRID, extrapolate=True), truth) for m in fits]
                )
            harness.print_row(name, f"{n:,}", *np.mean(errors, axis=0))


def cohorts():
    print("\nBrier score over that of cause-specific Cox: mean (range) over two causes and two horizons.\n")
    harness.print_header("Cohort", *OURS)
    for folder in sorted(path.parent for path in DATA.glob("*/train.csv")):
        train, valid = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "valid"))
        cells = []
        for kind in OURS.values():
            model = kind(show_progressbar=False, random_state=0).fit(
                train.drop(columns=["id", "duration", "event"]), train
            )
            ratios = []
            for column in valid.filter(like="risk_csc_"):
                at = {"cause": int(column.split("_")[2]), "horizon": float(column.split("_")[3])}
                ours, cox = (
                    fe.brier_score(valid, r, **at).value for r in (model.predict_risk(valid, **at), valid[column])
                )
                ratios.append(ours / cox)
            cells.append(f"{np.mean(ratios):.3f} ({min(ratios):.3f}–{max(ratios):.3f})")
        harness.print_row(folder.name, *cells)


def accuracy():
    print()
    harness.print_race_header()
    for n in (1000, 1_000_000):
        y = fe.datasets.make_synthetic_competing_weibull(n_samples=n, random_state=0).target
        y_pred = np.random.default_rng(0).random((n, 4, len(GRID)))
        y_pred /= y_pred.sum(axis=1, keepdims=True)
        for task, quantiles in [("40 times", None), ("16 quantiles", np.linspace(0.125, 1, 16))]:
            (ours, result), (theirs, expected) = (
                harness.timed(lambda f=module.accuracy_in_time, a=(y, y_pred, GRID, quantiles): f(*a), 1.5)
                for module in (fe, hazardous.metrics)
            )
            gap = float(np.abs(np.subtract(result, expected)).max())
            assert gap < 1e-12
            harness.print_race(f"Accuracy in time, {task}", n, ours, "hazardous", theirs, gap)


if __name__ == "__main__":
    print(", ".join(f"{name} {version(name)}" for name in ("hazardous", "scikit-learn", "lightgbm")))
    for part in (accuracy, cohorts, sizes, race):
        part()
