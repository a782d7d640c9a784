"""What a number in single or half precision means: the shortest decimal that rounds to it.

Someone who stores 0.1 as a float32 means 0.1, not 0.10000000149, which would fall after a horizon of 0.1.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa

from firstevent.core.arrays import row_blocks
from firstevent.core.types import Floats

PROBABILITY_SLACK = 1e-6
"""How far single-precision arithmetic may move a probability, even out of [0, 1]."""
NARROW = (np.float32, np.float16)

_POWERS = np.array([float(10**k) for k in range(23)])  # those that a double holds exactly


def widened(array: NDArray[Any]) -> NDArray[Any]:
    """`array` with its single- and half-precision numbers as doubles. Any other array is returned as it is."""
    if array.dtype.type is np.float16:
        distinct, position = np.unique(array, return_inverse=True)
        return np.array([widened_scalar(value) for value in distinct])[position].reshape(array.shape)
    if array.dtype.type is np.float32:
        order: Any = "F" if array.flags.f_contiguous else "C"
        flat, doubles = array.ravel(order), np.empty(array.size)
        for block in row_blocks(array.size):
            doubles[block] = _shortest_decimals(flat[block])
        return doubles.reshape(array.shape, order=order)
    if array.dtype.kind == "O" and not set(map(type, array.flat)).isdisjoint(NARROW):
        return np.fromiter(map(widened_scalar, array.flat), object, array.size).reshape(array.shape)
    return array


def widened_scalar(value: Any) -> Any:
    """One value, as `widened` treats it."""
    return float(np.format_float_scientific(value, unique=True)) if isinstance(value, NARROW) else value


def _shortest_decimals(single: NDArray[Any]) -> Floats:
    """Round to 9, 8, 7 and 6 significant digits, and keep the shortest that is still the same float32.

    Nine digits always are, and any decimal of fewer than six is also found with six. A whole number divided by an
    exact power of ten is correctly rounded, so the result is the double that the decimal would be read as.
    """
    with np.errstate(all="ignore"):
        exact = single.astype(np.float64)
        exponent = np.floor(np.log10(np.abs(exact)))
        ordinary = (exponent >= -14) & (exponent <= 5)
        places = np.where(ordinary, 8 - exponent, 8).astype(np.intp)
        shortest = exact
        for fewer in range(4):
            scale = _POWERS.take(places - fewer)
            decimal = np.rint(exact * scale) / scale
            shortest = np.where(decimal.astype(np.float32) == single, decimal, shortest)
        if (extreme := ~ordinary & np.isfinite(exponent)).any():
            shortest[extreme] = _printed_and_read(single[extreme])
    return shortest


def _printed_and_read(single: NDArray[Any]) -> Floats:
    """The same for values whose powers of ten are not exact."""
    return pa.array(single.astype(np.float32)).cast(pa.string()).cast(pa.float64()).to_numpy()
