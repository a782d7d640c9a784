"""What the benchmarks share: one thread, timing, simulated cohorts and result tables.

Import this module first: it limits the threads of the libraries imported after it.
"""

import os
import time

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS"):
    os.environ.setdefault(_variable, "1")

import numpy as np  # noqa: E402


def timed(call, budget=3.0, most=15):
    """The shortest time of `call` and its result. It is repeated for about `budget` seconds, so it is warm."""
    times = []
    while not times or len(times) < min(most, budget / min(times)) or (len(times) < 2 and times[0] < 5 * budget):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def simulate(n, seed, n_covariates=10, horizon=1.0):
    """Two causes with constant hazards and independent censoring: X, duration, event and the true risk of cause 1."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, n_covariates))
    slopes = np.linspace(1, -1, n_covariates) if n_covariates > 1 else np.ones(1)
    slopes *= 0.8 / np.linalg.norm(slopes)
    first, second = 0.3 * np.exp(X @ slopes), 0.2 * np.exp(0.3 * X[:, -1])
    total = first + second
    event_time, censoring_time = rng.exponential(1 / total), rng.exponential(2.5, n)
    event = np.where(censoring_time < event_time, 0, 1 + (rng.random(n) > first / total))
    return X, np.minimum(event_time, censoring_time), event, first / total * -np.expm1(-total * horizon)


def print_row(*cells):
    """Print one row of a Markdown table."""
    print("| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells) + " |", flush=True)


def print_header(*names):
    """Start a Markdown table."""
    print_row(*names)
    print("|" + "---|" * len(names))


def print_race_header():
    """Start a table of `print_race` rows."""
    print_header("Task", "Rows", "Ours (s)", "Peer", "Peer (s)", "Ratio", "Largest difference")


def print_race(task, n, ours, peer, theirs, difference):
    """Print our time beside a peer's, and how far the answers are apart."""
    print_row(task, f"{n:,}", ours, peer, theirs, f"{theirs / ours:.1f}×", difference)
