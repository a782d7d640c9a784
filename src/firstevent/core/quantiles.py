"""Quantiles that interpolate linearly, as R's and NumPy's do by default."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from firstevent.core.sorting import sort_with_order
from firstevent.core.types import Floats


def sorted_quantiles(ascending: Floats, shares: ArrayLike, scale: Callable[[Floats], Floats] = np.asarray) -> Floats:
    """Quantiles of values that are in order already, on a monotone `scale`."""
    place = np.round(np.asarray(shares) * (len(ascending) - 1), 6)  # 0.3 × 1490 is a whole number
    low, high = (scale(ascending[index.astype(int)]) for index in (np.floor(place), np.ceil(place)))
    return low + (high - low) * (place % 1)


def weighted_quantiles(values: Floats, weight: Floats, shares: Floats) -> Floats:
    """Quantiles of rows that are repeated in proportion to their weight, the lightest once."""
    if weight.min() == weight.max():
        return sorted_quantiles(np.sort(values), shares)
    if weight.min() == 0:
        values, weight = values[weight > 0], weight[weight > 0]
    ordered, order = sort_with_order(values)
    ends = np.cumsum(weight.take(order)) / weight.min()
    place = shares * (ends[-1] - 1)
    row = np.minimum(np.searchsorted(ends, place, side="right"), len(ends) - 1)
    following = ordered[np.minimum(row + 1, len(ends) - 1)]
    return ordered[row] + (following - ordered[row]) * np.maximum(place - ends[row] + 1, 0.0)
