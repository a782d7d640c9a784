"""Charts that only reports draw: forest plots, trends across levels and follow-up by group."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from firstevent.plots.chart import GREY, INK, Axis, Bars, Chart, Line, Mark, Points, Segments, reference
from firstevent.plots.scales import extent, linear_axis, percent_tick, plain_tick
from firstevent.plots.series import Series
from firstevent.plots.text import shortened, text_width

MOST_LEVELS_NAMED = 12


def score_axis(
    label: str, series: Sequence[Series], ideal: float | None, write: Callable[[float], str], log: bool = False
) -> Axis:
    """An axis for estimates with their intervals. A few very wide intervals run off it, and do not squeeze the rest."""
    value, lower, upper = np.hstack([each.columns("value", "lower", "upper") for each in series])
    columns = [value, lower, upper, np.array([np.nan if ideal is None else ideal])]
    if log:
        columns = [np.log(np.where(column > 0, column, np.nan)) for column in columns]
    low, high = extent(columns)
    widths = columns[2] - columns[1]
    if np.isfinite(widths).any():
        inner, room = extent([columns[0], columns[3]]), 1.5 * float(np.median(widths[np.isfinite(widths)]))
        low, high = max(low, inner[0] - room), min(high, inner[1] + room)
    if not log:
        return linear_axis(label, low, high, write)
    low, high = math.exp(max(low, -30)), math.exp(min(high, 30))
    if high < 3 * low:
        return replace(linear_axis(label, low, high, write), scale="log")
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [float(f"{digit}e{power}") for power in powers for digit in ((1, 2, 5) if high < 100 * low else (1,))]
    return Axis(label, low, high, {tick: write(tick) for tick in ticks if low <= tick <= high}, "log")


def forest_chart(
    title: str,
    levels: Sequence[str],
    series: Sequence[Series],
    axis: Axis,
    ideal: float | None,
    beside: Sequence[str] = (),
    n_pooled: int = 0,
) -> Chart:
    """A row for each of `levels`, with each series' ``value``, ``lower`` and ``upper`` in that order.

    The last `n_pooled` rows sum up the others, and are drawn in black below a rule.
    """
    spacing = max(1.0, 0.5 * len(series) + 0.3)
    rows, pooled = spacing * np.arange(len(levels)), np.arange(len(levels)) >= len(levels) - n_pooled
    y = Axis("", rows[-1] + 0.7 * spacing, -0.7 * spacing, dict(zip(rows.tolist(), levels, strict=True)))
    marks: list[Mark] = [] if ideal is None else [reference([ideal, ideal], [y.start, y.end])]
    if n_pooled:
        marks.append(Line([axis.start, axis.end], [rows[-n_pooled] - spacing / 2] * 2, width=0.7, colour=GREY))
    for place, each in enumerate(series):
        value, lower, upper = each.columns("value", "lower", "upper")
        at = rows + 0.5 * (place - (len(series) - 1) / 2)
        dark = INK if len(series) == 1 else each.colour
        for part, colour, marker, label in [(~pooled, each.colour, each.marker, each.name), (pooled, dark, "D", "")]:
            marks.append(Segments(lower[part], at[part], upper[part], at[part], colour=colour))
            marks.append(Points(value[part], at[part], marker, colour=colour, label=label))
    return Chart(title, axis, y, marks, aspect=None, beside=beside)


def trend_chart(
    title: str, variable: str, levels: Sequence[str], series: Sequence[Series], axis: Axis, ideal: float | None
) -> Chart:
    """As `forest_chart`, for levels that have an order: they run from left to right, and their estimates are joined."""
    widest = min(max(map(text_width, levels)), 6)
    places, every = np.arange(len(levels)), math.ceil(len(levels) / min(MOST_LEVELS_NAMED, 26 // (widest + 0.3)))
    room = max(24 * every / len(levels), widest)
    x = Axis(variable, -0.5, len(levels) - 0.5, {k: shortened(levels[k], room) for k in range(0, len(levels), every)})
    marks: list[Mark] = [] if ideal is None else [reference([x.start, x.end], [ideal, ideal])]
    for place, each in enumerate(series):
        value, lower, upper = each.columns("value", "lower", "upper")
        at = places + 0.4 * (place - (len(series) - 1) / 2) / len(series)
        marks.append(each.line(at, value, marked=True, width=1.2))
        marks.append(Segments(at, lower, at, upper, colour=each.colour))
    return Chart(title, x, axis, marks, aspect=0.6)


def observation_chart(title: str, groups: Series) -> Chart:
    """Each group's chance of being under observation at the horizon."""
    (chance,) = groups.columns("under_observation")
    count = len(chance)
    ticks = {float(k): plain_tick(k) for k in range(1, count + 1, math.ceil(count / MOST_LEVELS_NAMED))}
    x = Axis("Group, from the lowest risk to the highest", 0.4, count + 0.6, ticks)
    bars = Bars(np.arange(count) + 0.65, 0.7, np.zeros(count), chance, 0.55, colour=groups.colour)
    return Chart(title, x, linear_axis("Still followed", 0, 1, percent_tick), [bars], aspect=0.45)
