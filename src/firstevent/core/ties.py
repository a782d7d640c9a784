"""The tie rule: times that differ by no more than rounding error are one time.

So 0.1 + 0.2 ties with 0.3, and a change of unit moves no event across a horizon. Every comparison of times goes
through these functions, which take numbers or arrays.
"""

from typing import Any

import numpy as np

from firstevent.core.types import Floats

_TOLERANCE = 1e-12  # relative


def earliest_tied(time: Any) -> Any:
    """The earliest time that ties with `time`."""
    return time * (1 - _TOLERANCE)


def latest_tied(time: Any) -> Any:
    """The latest time that ties with `time`."""
    return time * (1 + _TOLERANCE)


def is_after(time: Any, other: Any) -> Any:
    """Whether `time` is later than `other`, and does not tie with it."""
    return time > latest_tied(other)


def is_tied(time: Any, other: Any) -> Any:
    """Whether two times are one."""
    return np.logical_not(is_after(time, other) | is_after(other, time))


def count_before(ascending: Floats, times: Any) -> Any:
    """How many of the `ascending` times come before each of `times`, not counting ties."""
    return ascending.searchsorted(earliest_tied(times))


def count_through(ascending: Floats, times: Any) -> Any:
    """How many of the `ascending` times come before each of `times`, or tie with it."""
    return ascending.searchsorted(latest_tied(times), side="right")
