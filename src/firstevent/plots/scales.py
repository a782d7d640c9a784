"""Axes with round ticks, and the text on and under them."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from firstevent.plots.chart import LARGEST, Axis


def plain_tick(value: float) -> str:
    """A number on an axis."""
    return f"{value:,.10g}".replace("-", "−")


def percent_tick(share: float) -> str:
    """A share on an axis."""
    return f"{plain_tick(100 * share)}%"


def round_step(span: float, most: int) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that cuts `span` into at most `most` steps."""
    power = 10.0 ** math.floor(math.log10(span / most))
    return next(factor * power for factor in (1, 2, 5, 10) if span / (factor * power) <= most + 1e-9)


def linear_axis(label: str, start: float, end: float, write: Callable[[float], str] = plain_tick) -> Axis:
    """An axis with round ticks."""
    if not end - start > 1e-12 * max(abs(start), 1 / LARGEST):
        end = start + max(abs(start), 1.0)
    step = round_step(end - start, 6)
    multiples = range(math.ceil(start / step - 1e-9), math.floor(end / step + 1e-9) + 1)
    ticks = [float(f"{k * step:.12g}") for k in multiples]
    return Axis(label, start, end, {tick: write(tick) for tick in ticks})


def extent(columns: Iterable[Any], margin: float = 0.05) -> tuple[float, float]:
    """The range of all the finite values, widened at both ends by a share `margin` of itself."""
    values = np.concatenate([np.empty(0), *(np.ravel(np.asarray(column, float)) for column in columns)])
    values = np.clip(values[np.isfinite(values)], -LARGEST, LARGEST)
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    room = margin * (high - low or abs(high) or 1.0)
    return low - room, high + room


def highest(columns: Iterable[Any]) -> float:
    """The largest of all the finite values."""
    return extent(columns, 0)[1]


def count_text(count: float) -> str:
    """A count in at most five characters; a dash if it is withheld."""
    if math.isnan(count):
        return "–"
    if count >= 999_500:
        return f"{count / 1e6:.3g}M"
    return f"{count / 1e3:.3g}k" if count >= 10_000 else f"{count:,.0f}"


def time_axis(unit: str | None, start: float, end: float, name: str = "Time") -> Axis:
    """An axis of time."""
    return linear_axis(f"{name} ({unit})" if unit else name, start, end)
