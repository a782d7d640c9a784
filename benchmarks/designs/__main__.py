"""Bias, coverage, false alarms and power under every design. Usage: python -m benchmarks.designs [WORD …] [--runs N]"""

import argparse
import importlib
import pkgutil
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks import harness
from benchmarks.designs.design import KINDS, measure


def find(words):
    """The designs whose name, or whose module's name, holds any of `words`; all of them without words."""
    modules = [each.name for each in pkgutil.iter_modules([str(Path(__file__).parent)]) if each.name != "__main__"]
    return [
        design
        for module in modules
        for design in getattr(importlib.import_module(f"benchmarks.designs.{module}"), "DESIGNS", [])
        if not words or any(word.lower() in f"{module} {design.name}".lower() for word in words)
    ]


def cell(kind, means):
    return ", ".join(
        f"{label} {mean:+.4f}" if kind == "bias" else f"{label} {mean:.1%}" for label, mean in means.items()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the designs, or modules, with one of these in their name")
    parser.add_argument("--runs", type=int, help="samples per design, in place of each design's own number")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2, help="processes")
    arguments = parser.parse_args()
    designs, start = find(arguments.words), time.perf_counter()
    run = partial(measure, runs=arguments.runs, seed=arguments.seed)
    harness.print_header("Design", "Runs", "Bias", "Coverage", "False alarms", "Power")
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn")) as pool:
        for design, means in zip(designs, (map if arguments.jobs == 1 else pool.map)(run, designs), strict=True):
            cells = (cell(kind, means.get(kind, {})) for kind in KINDS)
            harness.print_row(design.name, arguments.runs or design.runs, *cells)
    print(f"\n{len(designs)} designs in {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main()
