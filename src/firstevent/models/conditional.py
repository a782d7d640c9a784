"""Risks over a span of time that may differ from person to person, from any model's curves."""

from collections.abc import Callable
from typing import Any

import numpy as np

from firstevent.core.arguments import argument, is_offered
from firstevent.core.arrays import row_blocks
from firstevent.core.checks import check_time, common_index, non_negative, refuse_rows
from firstevent.core.errors import InputError
from firstevent.core.tables import count_rows, take_rows
from firstevent.core.ties import is_after
from firstevent.core.types import Floats

_ROWS, _CELLS = 128, 2**21


def time_of_each(value: Any, name: str, X: Any) -> Floats:
    """Check one time, or one for each row of `X`, and return one for each."""
    n = count_rows(X)
    if np.ndim(value) == 0:
        return np.full(n, check_time(value, name))
    times = non_negative(value, name)
    if len(times) != n:
        raise InputError(f"{name} needs one number, or one for each of the {n:,} rows of X, got {len(times):,}")
    common_index(X=X, **{name: value})
    return times


def spans(start: Any, horizon: Any, X: Any) -> tuple[Floats, Floats]:
    """Check `start` and `horizon`, and return them for each row of `X`."""
    begin, end = time_of_each(start, "start", X), time_of_each(horizon, "horizon", X)
    ten_years = "horizon=start + 10" if argument("next") == "next" else argument("next", 10)
    advice = f". Both count from the origin, so for the next ten years give {ten_years}"
    refuse_rows(is_after(begin, end), begin, "start", f"times no later than {argument('horizon')}", advice)
    return begin, end


def or_extrapolate(name: str) -> str:
    """The other remedy when the time `name` is past follow-up, if the user has it. A start has none."""
    advice = f", or give {argument('extrapolate', True)} to carry the risks forward"
    return advice if name != "start" and is_offered("extrapolate") else ""


def risks_between(
    predict: Callable[[Any, Floats], Floats], X: Any, index: int, start: Floats | None, end: Floats
) -> Floats:
    """(F(end) − F(start))/S(start) for the cause at `index`, or F(end), where `predict` gives every cause's F.

    People are asked about in batches with similar times, so that the work does not grow as people × distinct times.
    """
    ends = np.column_stack([end if start is None else start, end])
    n_times = len(np.unique(ends))
    size = _CELLS // max(n_times, 1) if n_times <= 2 * _ROWS else _ROWS
    order, (risk, survival) = np.lexsort(ends.T), np.ones((2, len(end)))
    for rows in (order[block] for block in row_blocks(len(end), size)):
        times, place = np.unique(ends[rows].ravel(), return_inverse=True)
        curves, each = predict(take_rows(X, rows), times), np.arange(len(rows))
        before, risk[rows] = curves[each, :, place[::2]], curves[each, index, place[1::2]]
        if start is not None:
            risk[rows] -= before[:, index]
            survival[rows] -= before.sum(axis=1)
    refuse_rows(survival < 1e-9, ends[:, 0], "start", "times at which the model leaves some chance of being event-free")
    return risk / survival
