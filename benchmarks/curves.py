"""Calibration in time beside hazardous, the decision curve, and HazardBoost's predictions. Needs hazardous."""

import harness  # isort: skip

import numpy as np
import pandas as pd
from hazardous.metrics import aj_calibration_at_t

import firstevent as fe


def calibration_in_time(n=100_000):
    """Ours has intervals, a band and a test for each cause, and checks the array. hazardous gives the gap alone."""
    rng = np.random.default_rng(0)
    rates = np.array([0.3, 0.2, 0.1]) * np.exp(0.5 * rng.normal(size=(n, 3)))
    ends = np.column_stack([rng.exponential(2.5, n), rng.exponential(1 / rates)])
    y = pd.DataFrame({"event": ends.argmin(axis=1), "duration": ends.min(axis=1)})
    times, total = np.linspace(0.02, 2, 100), rates.sum(axis=1, keepdims=True)
    free = np.exp(-total * times)[:, None]
    states = np.concatenate([free, (rates / total)[:, :, None] * (1 - free)], axis=1)

    def ours():
        outcome, curves = fe.Outcome(y["duration"], y["event"]), fe.Curves(states, times)
        return [fe.calibration_in_time(outcome, curves, cause=k).table["difference"].abs() for k in (1, 2, 3)]

    seconds, gaps = harness.timed(ours)
    theirs, expected = harness.timed(lambda: aj_calibration_at_t(y, times, states))
    difference = float(np.abs(np.array(gaps) - [expected[k] for k in (1, 2, 3)]).max())
    harness.print_race("Calibration in time, 3 causes × 100 times", n, seconds, "hazardous", theirs, difference)
    assert difference < 1e-4  # hazardous moves tied times at random


def without_peer(n=1_000_000):
    harness.print_header("Task", "Rows", "Seconds")
    _, duration, event, risk = harness.simulate(n, 0)
    y, at = fe.Outcome(duration, event), {"cause": 1, "horizon": 1.0}
    harness.print_row("Decision curve", f"{n:,}", harness.timed(lambda: fe.net_benefit(y, risk, **at))[0])
    harness.print_row("Classification", f"{n:,}", harness.timed(lambda: fe.classification(y, risk, **at))[0])
    X, y = fe.datasets.make_synthetic_competing_complex(n, return_X_y=True, random_state=0)
    for n_train in (10_000, 100_000):
        model = fe.HazardBoost(show_progressbar=False).fit(X[:n_train], y[:n_train])
        seconds, _ = harness.timed(lambda model=model: model.predict_risk(X, cause=1, horizon=1000), most=2)
        harness.print_row(f"HazardBoost fitted to {n_train:,} predicts", f"{n:,}", seconds)


if __name__ == "__main__":
    harness.print_race_header()
    calibration_in_time()
    print()
    without_peer()
