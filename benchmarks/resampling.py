"""Cross-validation against R, and the honesty of resampling and recalibration in simulations, on one thread.

Needs Rscript on the path with survival and riskRegression. Our time is that of the whole report, for one cause;
R's is that of the AUC and the Brier score. The two draw different folds, so their answers differ a little.
"""

import harness  # isort: skip

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

import firstevent as fe

AT = {"cause": 1, "horizon": 1.0}
DISTORTIONS = {
    "None": lambda risk: risk,
    "Halved": lambda risk: risk / 2,
    "Square root": np.sqrt,
    "Too high and too extreme": lambda risk: expit(2 * logit(risk) + 1),
    "Half as high again, capped at 1": lambda risk: np.minimum(1.5 * risk, 1),
}


def cohort(n, seed):
    X, duration, event, risk = harness.simulate(n, seed)
    return X, fe.Outcome(duration, event), risk


def by_metric(table):
    return table.set_index("metric")


def race(n=10_000):
    X, duration, event, _ = harness.simulate(n, 0)
    with tempfile.TemporaryDirectory() as folder:
        np.column_stack([duration, event, X]).tofile(Path(folder, "data.bin"))
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), folder], check=True)
        theirs, *answers = np.fromfile(Path(folder, "answer.bin")).tolist()

    harness.print_race_header()
    for task, n_resamples in [("Ten-fold validation of Cox", 0), ("The same with bootstrap bands, which R lacks", 200)]:

        def validate(n_resamples=n_resamples):
            y = fe.Outcome(duration, event)
            return fe.cross_validate(fe.CauseSpecificCox(), X, y, **AT, n_jobs=1, n_resamples=n_resamples)

        validate()  # the first call may have to compile
        ours, report = harness.timed(validate)
        difference = float(np.abs(by_metric(report.metrics).value[["auc", "brier"]] - answers).max())
        harness.print_race(task, n, ours, "riskRegression Score, cv10", theirs, difference)
        if not difference < 0.005:
            raise SystemExit("the AUCs or the Brier scores differ by more than other folds would explain")


def recalibration(runs=10):
    _, fresh, truth = cohort(100_000, 1000)
    harness.print_header("Distortion", "ICI before", "After 2,000 people", "After 20,000 people")
    for name, distort in DISTORTIONS.items():
        after = []
        for n in (2_000, 20_000):
            corrections = [fe.recalibrate(y, distort(risk), **AT) for _, y, risk in (cohort(n, s) for s in range(runs))]
            after.append(np.mean([fe.smooth_calibration(fresh, c(distort(truth)), **AT).ici for c in corrections]))
        harness.print_row(name, fe.smooth_calibration(fresh, distort(truth), **AT).ici, *after)


def noise(n=500, runs=5):
    harness.print_header(
        "Mean AUC on 30 columns of noise", "Apparent", "Harrell's correction", "Corrected", "Cross-validated"
    )
    for name, model in {"Cox": fe.CauseSpecificCox(), "SurvivalBoost": fe.SurvivalBoost()}.items():
        aucs = []
        for seed in range(runs):
            X, y = np.random.default_rng(100 + seed).normal(size=(n, 30)), cohort(n, seed)[1]
            row = by_metric(fe.bootstrap_validate(model, X, y, **AT, n_resamples=20, n_jobs=1).optimism).loc["auc"]
            folded = by_metric(fe.cross_validate(model, X, y, **AT, cv=5, n_jobs=1).metrics).value["auc"]
            aucs.append([row.apparent, row.harrell, row.corrected, folded])
        harness.print_row(name, *np.mean(aucs, axis=0))


if __name__ == "__main__":
    for part in (race, recalibration, noise):
        part()
        print()
