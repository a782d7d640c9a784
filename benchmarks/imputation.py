"""`impute` against R's mice: 20 imputations of 12 columns, of which four lack 20%, with five rounds and one thread.

    python benchmarks/imputation.py [--categories] [--scale]

Needs Rscript on the path, with mice. Both use the event indicators and Nelson–Aalen hazards. The difference is the
largest between their means of the completed columns, which have an SD of at most 1. With ``--categories`` two of the
four columns are categories. ``--scale`` times ten times the rows, columns and imputations, without mice.
"""

import harness  # isort: skip

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import firstevent as fe


def cohort(n=10_000, p=12, categories=False):
    """Related predictors, a third of which go missing more often in people without an event."""
    X, duration, event, _ = harness.simulate(n, seed=0, n_covariates=p)
    X = pd.DataFrame(0.9 * X + 0.4 * X[:, -1:]).add_prefix("x")
    if categories:
        X["x2"], X["x3"] = pd.cut(X.x2, [-9, 0.5, 9], labels=["a", "b"]), pd.qcut(X.x3, 3, labels=["a", "b", "c"])
    rng = np.random.default_rng(1)
    for name in X.columns[: p // 3]:
        X[name] = X[name].mask(rng.random(n) < np.where(event == 0, 0.27, 0.15))
    return X, fe.Outcome(duration, event)


def race(categories):
    X, y = cohort(categories=categories)
    ours, tables = harness.timed(lambda: fe.impute(X, y))
    completed = pd.concat(list(tables)).iloc[:, :4]
    means = [(column.cat.codes if column.dtype == "category" else column).mean() for _, column in completed.items()]
    with tempfile.TemporaryDirectory() as folder:
        X.assign(duration=y.duration, event=y.code).to_csv(path := Path(folder, "data.csv"), index=False)
        answer = subprocess.check_output(["Rscript", Path(__file__).with_suffix(".R"), path, "20"])
    theirs, *their_means = map(float, answer.split())
    np.testing.assert_allclose(means, their_means, atol=0.01)
    task = "20 imputations of four " + ("columns, two of them categories" if categories else "numbers")
    harness.print_race(task, len(y), ours, "R mice", theirs, float(np.abs(np.subtract(means, their_means)).max()))


def scale():
    harness.print_header("Rows", "Columns", "Incomplete", "Imputations", "Time (s)")
    for n, p, m in ((10_000, 12, 20), (100_000, 12, 20), (10_000, 120, 20), (10_000, 12, 200)):
        X, y = cohort(n, p)
        harness.print_row(f"{n:,}", p, p // 3, m, harness.timed(lambda X=X, y=y, m=m: fe.impute(X, y, m), 1)[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--categories", action="store_true")
    parser.add_argument("--scale", action="store_true")
    options = parser.parse_args()
    if options.scale:
        scale()
    else:
        harness.print_race_header()
        race(options.categories)
