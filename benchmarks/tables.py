"""Reading and writing tables beside pandas, and how soon a file past a limit is refused.

    python benchmarks/tables.py

Times are CPU seconds.
"""

import harness  # isort: skip

import gzip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

import firstevent as fe

N = 500_000
REFUSAL = """
import re, sys, time
import firstevent as fe
try:
    fe.read_table(sys.argv[1], ["duration", "event"])
except fe.InputError:
    print(time.process_time(), int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1e6)
"""


def cpu(call, times=1):
    """The least CPU time of `call`, and its result."""
    seconds = []
    for _ in range(times):
        start, result = time.process_time(), call()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def race():
    X, duration, event, risk = harness.simulate(N, seed=0)
    frame = pd.DataFrame({"duration": duration, "event": event, "risk": risk, **{f"x{j}": X[:, j] for j in range(10)}})
    harness.print_race_header()
    ours, theirs = cpu(lambda: fe.write_table(frame, "a.csv"), 2)[0], cpu(lambda: frame.to_csv("b.csv", index=False))[0]
    gap = (fe.read_table("a.csv") - fe.read_table("b.csv")).abs().max(axis=None)
    harness.print_race("Write CSV, 13 columns", N, ours, "pandas", theirs, gap)
    for task, columns in (("Read CSV, 13 columns", None), ("Read 3 of them", ["duration", "event", "risk"])):
        ours, got = cpu(lambda columns=columns: fe.read_table("a.csv", columns), 3)
        theirs, expected = cpu(lambda c=columns: pd.read_csv("a.csv", usecols=c), 3)
        assert got.equals(frame[list(got)])
        harness.print_race(task, N, ours, "pandas", theirs, (got - expected).abs().max(axis=None))


def refusals():
    label = pa.DictionaryArray.from_arrays(np.zeros(10**6, np.int32), ["x" * 5000])
    pyarrow.parquet.write_table(pa.table({"duration": np.ones(10**6), "event": label}), "label.parquet")
    files = {
        "One line of 20 MB": b"1," * 10**7,
        "100,000 columns": ",".join(f"x{j}" for j in range(10**5)).encode() + (b"\n" + b"1," * 99_999 + b"1") * 10,
        "A gzip of 5 GiB": gzip.compress(b"duration,event\n") + gzip.compress(b"0,0\n" * 2**24) * 80,
        "Parquet of one long label repeated": Path("label.parquet").read_bytes(),
    }
    harness.print_header("Refused file", "Bytes", "Whole process (s)", "Peak memory (GB)")
    for name, content in files.items():
        Path("table").write_bytes(content)
        seconds, memory = subprocess.check_output([sys.executable, "-c", REFUSAL, "table"]).split()
        harness.print_row(name, f"{len(content):,}", float(seconds), float(memory))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        race()
        print()
        refusals()
