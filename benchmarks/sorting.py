"""Whether the sort that packs row numbers into the values' last bits pays, against NumPy's indirect sorts."""

import harness  # isort: skip

import numpy as np

from firstevent.core.sorting import sort_with_order


def indirect(values, kind):
    order = np.argsort(values, kind=kind)
    return values.take(order), order


def main():
    harness.print_race_header()
    for n in (10_000, 1_000_000):
        exact = np.random.default_rng(n).exponential(size=n)
        for task, values in {"Distinct times": exact, "Whole days": np.ceil(365 * exact)}.items():
            seconds, (ordered, _) = harness.timed(lambda: sort_with_order(values), budget=0.5)  # noqa: B023
            for kind in ("stable", "quicksort"):
                theirs, (other, _) = harness.timed(lambda: indirect(values, kind), budget=0.5)  # noqa: B023
                harness.print_race(task, n, seconds, f"argsort, {kind}", theirs, float(np.abs(ordered - other).max()))


if __name__ == "__main__":
    main()
