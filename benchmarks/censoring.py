"""Reports whose censoring weights have to be chosen and fitted. Each runs in a process of its own, for its memory.

Usage: censoring.py [ROWS]; 1,000,000 by default. The target at 10,000,000 is 40 s and 3 GB.
"""

import harness  # isort: skip

import multiprocessing
import resource
import sys
import time

import numpy as np
import pandas as pd

import firstevent as fe


def cohort(n, kind):
    """The arguments of `validate`, for true risks."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    first, total = 0.06 * np.exp(0.7 * x), 0.06 * np.exp(0.7 * x) + 0.05
    end, lost = rng.exponential(1 / total), rng.exponential(10 * np.exp(-0.7 * x * (kind == "censoring")))
    duration, event = np.minimum(end, lost), (1 + (rng.random(n) > first / total)) * (end <= lost)
    entry = np.maximum(1 + 0.5 * x + rng.normal(size=n), 0) * (kind == "entry")
    seen = duration > entry
    y = fe.Outcome(duration[seen], event[seen], entry=entry[seen])
    if kind == "rounded":
        y = y.replace(duration=np.ceil(duration), rounded="up")
    X = pd.DataFrame(rng.normal(size=(n, 5_000 if n <= 1_000 else 50))).add_prefix("x") if kind == "wide" else None
    return {"y": y, "risk": (first / total * -np.expm1(-5 * total))[seen], "X": X, "cause": 1, "horizon": 5}


def measure(n, kind):
    fe.validate(**cohort(5_000, kind))  # loads the compiled loops
    arguments = cohort(n, kind)
    start = time.process_time()
    report = fe.validate(**arguments)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return seconds, peak, report.about["censoring"], report.rows("metrics", metric="oe_ratio").value.item()


def main(n=1_000_000):
    tasks = {
        "Independent censoring": (int(n), "plain"),
        "Censoring that depends on risk": (int(n), "censoring"),
        "Entry that depends on risk": (min(int(n), 1_000_000), "entry"),
        "Times rounded to years": (min(int(n), 1_000_000), "rounded"),
        "5,000 covariates": (1_000, "wide"),
    }
    harness.print_header("`validate`", "Rows", "CPU seconds", "Peak (GB)", "Weights", "Observed/expected, truly 1")
    for name, task in tasks.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            harness.print_row(name, f"{task[0]:,}", *pool.apply(measure, task))


if __name__ == "__main__":
    main(*sys.argv[1:])
