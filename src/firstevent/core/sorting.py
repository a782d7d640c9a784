"""Fast ordering of numbers."""

import numpy as np

from firstevent.core.types import Floats, Ints


def sort_with_order(values: Floats) -> tuple[Floats, Ints]:
    """Return finite `values` in ascending order, and the stable permutation that sorts them.

    Non-negative floats order as their bit patterns do. With the row number written over the last bits, a plain
    sort carries the permutation along. It is vectorised, and ``benchmarks/sorting.py`` shows what that gains.
    """
    n = len(values)
    row_bits = (1 << n.bit_length()) - 1
    keys = values.view(np.int64) & ((2**63 - 1) & ~row_bits)  # drops the sign of -0.0 too
    if n and values.min() < 0:
        np.negative(keys, out=keys, where=values < 0)
    keys |= np.arange(n)
    keys.sort()
    order = keys & row_bits
    ordered = values.take(order)
    inverted = (ordered[1:] < ordered[:-1]).nonzero()[0]
    if inverted.size:  # neighbours that differ only in the overwritten bits
        stems = np.unique(keys[inverted] & ~row_bits)
        start = np.searchsorted(keys, stems)
        size = np.searchsorted(keys, stems | row_bits, side="right") - start
        rows = np.repeat(start - (np.cumsum(size) - size), size) + np.arange(size.sum())
        resorted = rows[np.argsort(ordered[rows], kind="stable")]
        order[rows], ordered[rows] = order[resorted], ordered[resorted]
    return ordered, order
