"""Lasso paths against scikit-survival's Coxnet and R's glmnet, on the same penalties and one thread.

Needs scikit-survival, here or in the Python named by PEER_PYTHON, and Rscript on the path with glmnet. Our times
include building the Outcome. Peers run at their default precision. "Objective" is the most by which their penalised log
likelihood falls short of ours along the path.
"""

import harness  # isort: skip

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np


def cohort(n, p):
    """Ten columns with effects, among `p` that are correlated 0.3 with their neighbours."""
    X, duration, event, _ = harness.simulate(n, seed=0)
    X = np.column_stack([X, np.random.default_rng(1).normal(size=(n, p - 10))])
    for j in range(10, p):
        X[:, j] = 0.3 * X[:, j - 1] + np.sqrt(0.91) * X[:, j]
    return (X - X.mean(axis=0)) / X.std(axis=0), duration, event


def coxnet(folder):
    from sksurv.linear_model import CoxnetSurvivalAnalysis
    from sksurv.util import Surv

    X, duration, event, lambdas = read(folder)
    y = Surv.from_arrays(event == 1, duration)
    seconds, model = harness.timed(lambda: CoxnetSurvivalAnalysis(l1_ratio=1, alphas=lambdas).fit(X, y))
    np.append(seconds, model.coef_.T).tofile(Path(folder, "answer.bin"))


def read(folder):
    lambdas, flat = np.fromfile(Path(folder, "lambdas.bin")), np.fromfile(Path(folder, "data.bin"))
    table = flat[1:].reshape(int(flat[0]), -1)
    return np.ascontiguousarray(table[:, 2:]), table[:, 0], table[:, 1], lambdas


def peer_path(peer, X, duration, event, lambdas):
    """The peer's time, and its coefficients as far down the path as it went."""
    with tempfile.TemporaryDirectory() as folder:
        np.append(len(X), np.column_stack([duration, event, X])).tofile(Path(folder, "data.bin"))
        lambdas.tofile(Path(folder, "lambdas.bin"))
        python = [os.environ.get("PEER_PYTHON", sys.executable), __file__]
        subprocess.run(
            [*(python if peer == "Coxnet" else ["Rscript", Path(__file__).with_suffix(".R")]), folder], check=True
        )
        answer = np.fromfile(Path(folder, "answer.bin"))
    return float(answer[0]), answer[1:].reshape(-1, X.shape[1])


def objective(X, duration, event, coef, penalties):
    """The penalised log likelihood of each row of `coef`, for times without ties."""
    order = np.argsort(-duration)
    predictor = X[order] @ coef.T
    terms = predictor - np.logaddexp.accumulate(predictor, axis=0)
    return terms[event[order] == 1].sum(axis=0) - penalties * np.abs(coef).sum(axis=1)


def race(task, n, p, smallest, peer):
    import firstevent as fe

    X, duration, event = cohort(n, p)

    def path(penalties):
        return fe.CauseSpecificCox(l1_ratio=1).penalty_path(
            X, fe.Outcome(duration, event), cause=1, penalties=penalties
        )

    penalties = path(None).index[0] * np.geomspace(1, smallest, 100)
    theirs, their_coef = peer_path(peer, X, duration, event, penalties / n)
    penalties = penalties[: len(their_coef)]
    ours, coef = harness.timed(lambda: path(penalties).to_numpy())
    gaps = objective(X, duration, event, coef, penalties) - objective(X, duration, event, their_coef, penalties)
    difference = float(np.abs(coef - their_coef).max())
    size, ratio = f"{n:,} × {p:,}", f"{theirs / ours:.1f}×"
    harness.print_row(task, size, len(penalties), ours, peer, theirs, ratio, difference, float(gaps.max()))
    if difference > 0.01 or gaps.min() < -0.01:
        raise SystemExit(f"{task}: the answers differ")


def alone(task, n, p, **options):
    import firstevent as fe

    X, duration, event = cohort(n, p)
    model = fe.CauseSpecificCox(**options)
    seconds, _ = harness.timed(lambda: model.fit(X, fe.Outcome(duration, event)), budget=1.0)
    harness.print_row(task, f"{n:,} × {p:,}", seconds)


def main():
    harness.print_header(
        "Task", "Size", "Penalties", "Ours (s)", "Peer", "Peer (s)", "Ratio", "Largest difference", "Objective"
    )
    race("Lasso path", 10_000, 100, 1e-4, "Coxnet")
    race("Lasso path", 10_000, 100, 1e-4, "glmnet")
    race("Lasso path to a tenth", 500, 5_000, 0.1, "glmnet")
    race("Lasso path to a tenth", 500, 5_000, 0.1, "Coxnet")
    print()
    harness.print_header("Fit of both causes", "Size", "Ours (s)")
    alone("Lasso, penalty by cross-validation", 10_000, 100, penalty="cv", l1_ratio=1)
    alone("Lasso, penalty by cross-validation", 500, 5_000, penalty="cv", l1_ratio=1)
    alone("Ridge", 1_000, 2_000, penalty=100)
    alone("Ridge", 1_000, 5_000, penalty=100)


if __name__ == "__main__":
    coxnet(sys.argv[1]) if sys.argv[1:] else main()
