"""The wait for whole commands, each run as a new process with default options, a warm cache and one thread.

    python benchmarks/command_line.py [--million] [--ten-million]

`validate` is timed beside an R script that reads the CSV with fread, calls riskRegression's Score for the AUC, Brier
score and IPA, and writes one plotCalibration as SVG; it needs Rscript on the path. ``--million`` times every command on
1,000,000 rows, and ``--ten-million`` times `validate` on 10,000,000 rows of Parquet.
"""

import harness  # isort: skip

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

PEER = Path(__file__).resolve().with_suffix(".R")
OURS = [sys.executable, "-m", "firstevent"]
FEATURES = [f"x{j}" for j in range(10)]
MODEL = f"--model cox --features {','.join(FEATURES)}"
VALIDATE = "validate {} --risk risk --cause 1 --horizon 1"
COMMANDS = {
    "validate, Parquet": VALIDATE.format("data.parquet"),
    "fit Cox, CSV": f"fit data.csv {MODEL}",
    "predict, CSV": "predict model.json data.csv --horizon 1",
    "cross-validate Cox, CSV": f"cross-validate data.csv {MODEL} --cause 1 --horizon 1 --jobs 1",
}


def run(*command, times=1, env=None):
    """The least CPU seconds that `command` takes, with the wall seconds and peak gigabytes of that run."""
    results = []
    for _ in range(times):
        start = time.perf_counter()
        with tempfile.TemporaryFile() as log:
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=log, stderr=log, env=env).pid, 0)
            if status:
                log.seek(0)
                sys.exit(log.read().decode())
        memory = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        results.append((usage.ru_utime + usage.ru_stime, time.perf_counter() - start, memory))
    return min(results)


def _write_cohort(n, dependent):
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    X, duration, event, risk = harness.simulate(n, seed=0)
    if dependent:  # further dropout, the sooner the higher the risk
        lost = np.random.default_rng(1).exponential(5 * np.exp(-2 * risk))
        duration, event = np.minimum(duration, lost), event * (duration < lost)
    table = pa.table({"duration": duration, "event": event, "risk": risk, **dict(zip(FEATURES, X.T, strict=True))})
    pyarrow.parquet.write_table(table, "data.parquet")
    if n <= 1_000_000:
        pyarrow.csv.write_csv(table, "data.csv")
        pyarrow.csv.write_csv(table.select(["duration", "event", "risk"]), "risks-only.csv")


def write_cohort(n, dependent=False):
    """Write a simulated cohort, from another process, as a child's peak memory includes its parent's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(_write_cohort, n, dependent).result()


def race(sizes):
    """Print our CPU seconds beside R's, and the largest difference in the AUC, Brier score and IPA."""
    harness.print_race_header()
    for n in sizes:
        write_cohort(n)
        command = [*OURS, *VALIDATE.format("risks-only.csv").split()]
        run(*command, "--json", "report.json", "--censoring", "marginal")
        metrics = {row["metric"]: row["value"] for row in json.loads(Path("report.json").read_bytes())["metrics"]}
        ours, theirs = run(*command, times=3)[0], run("Rscript", PEER, "risks-only.csv", times=1 + (n < 1e6))[0]
        differences = np.loadtxt("scores.txt") - [metrics[name] for name in ("auc", "brier", "scaled_brier")]
        np.testing.assert_allclose(differences, 0, atol=1e-6)
        harness.print_race("firstevent validate", n, ours, "R script", theirs, float(np.abs(differences).max()))
    print()


def time_commands(n, commands, dependent=False):
    """Print a row for each command: on one thread, and then with no limit on the threads."""
    write_cohort(n, dependent)
    unlimited = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
    for name, command in commands.items():
        line, times = [*OURS, *command.split()], 3 if n <= 1_000_000 else 1
        seconds, _, memory = run(*line, times=times)
        rows = f"{n:,}" if "data." in command else ""
        harness.print_row(name, rows, seconds, memory, run(*line, times=times, env=unlimited)[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--million", action="store_true")
    parser.add_argument("--ten-million", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if not options.ten_million:
            race([1_000_000] if options.million else [1_000, 100_000])
        harness.print_header("Command", "Rows", "CPU (s)", "Peak memory (GB)", "Wait with all cores (s)")
        if options.ten_million:
            time_commands(10_000_000, {"validate, Parquet": COMMANDS["validate, Parquet"]})
            time_commands(10_000_000, {"the same, dependent censoring": COMMANDS["validate, Parquet"]}, dependent=True)
        elif options.million:
            time_commands(1_000_000, COMMANDS)
        else:
            time_commands(1_000, COMMANDS)
            time_commands(1_000, {"demo": "demo", "--help": "--help"})


if __name__ == "__main__":
    main()
