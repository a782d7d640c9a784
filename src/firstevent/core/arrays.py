"""Sums and ratios of arrays that many estimators share."""

import numpy as np

from firstevent.core.types import Floats, Ints


def row_blocks(n: int, size: int = 16_384) -> list[slice]:
    """Consecutive runs of `n` rows, by default short enough for temporaries to stay in the processor's cache."""
    return [slice(start, start + size) for start in range(0, n, size)]


def divide(a: Floats | float, b: Floats) -> Floats:
    """``a / b``, and 0 where `b` is not positive."""
    return np.divide(a, b, out=np.zeros(np.broadcast(a, b).shape), where=b > 0)


def head_sums(values: Floats) -> Floats:
    """0, and then the sum of the values up to each position."""
    sums = np.zeros(len(values) + 1)
    np.cumsum(values, out=sums[1:])
    return sums


def tail_sums(values: Floats) -> Floats:
    """The sum of the values from each position on, and then 0."""
    return np.append(np.cumsum(values[::-1])[::-1], 0.0)


def sums_by(label: Ints, values: Floats, n_labels: int = 0) -> Floats:
    """Sum `values` for each label from 0."""
    return np.bincount(label, values, n_labels).astype(float, copy=False)


def positions_by(label: Ints) -> list[Ints]:
    """The ascending positions of each label from 0."""
    return np.split(np.argsort(label, kind="stable"), np.cumsum(np.bincount(label))[:-1])


def kish_size(weight: Floats) -> float:
    """Kish's effective number of people, ``(Σw)²/Σw²``; 0 if every weight is."""
    return float(weight.sum() ** 2 / (weight @ weight or 1.0))


def count_passed(stops: Ints, n: int) -> Ints:
    """For each of `n` positions, how many of the ascending `stops` are at or before it."""
    return np.repeat(np.arange(len(stops) + 1, dtype=np.int32), np.diff(stops, prepend=0, append=n))
