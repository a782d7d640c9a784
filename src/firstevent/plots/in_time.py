"""Durations, accuracy and the numbers in each state, against time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from firstevent.core.checks import check_count
from firstevent.core.errors import InputError
from firstevent.core.outcome import as_outcome, case_weights
from firstevent.core.words import cause_name
from firstevent.metrics.accuracy import EVENT_FREE, AccuracyInTime
from firstevent.plots.axes import draw
from firstevent.plots.chart import (
    COLOURS,
    GREY,
    INK,
    Bars,
    Chart,
    Line,
    Mark,
    Series,
    extent,
    linear_axis,
    numbered,
    percent_tick,
    time_label,
)
from firstevent.plots.results import named

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_MARKERS = 25
_CENSORED = "#B6BCC6"


def durations(result: Any, ax: Axes | None = None, *, bins: int = 40, time_unit: str | None = None) -> Axes:
    """Draw a histogram of an outcome's durations, stacked by how follow-up ended.

    Sampling weights are scaled to average 1. The bars describe the rows as recorded, whenever they entered; they
    estimate no risk.

    Parameters
    ----------
    result : Outcome or table, or a dict of them by name
        Several stand side by side in each bin, each paler than the one before.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    bins : int
        The number of bins.
    time_unit : str, optional
        For the axis.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> fe.plots.durations(fe.Outcome([1, 2, 3, 4], [1, 2, 1, 0]), bins=2).get_title()
    'How and when follow-up ended'
    """
    is_one = isinstance(result, Mapping) and {"duration", "event"} <= set(result)
    outcomes = {name: as_outcome(y) for name, y in ({"": result} if is_one else named(result)).items()}
    end = max(y.duration.max() for y in outcomes.values()) or 1.0
    edges = np.linspace(0, end, check_count(bins, "bins", 1, 1000) + 1)
    width = edges[1] / len(outcomes)
    causes = dict.fromkeys(cause for y in outcomes.values() for cause in y.causes)
    colours = dict(zip(causes, cycle(COLOURS)))
    entries = [*((cause_name(cause), colour) for cause, colour in colours.items()), ("censored", _CENSORED)]
    marks: list[Mark] = [Bars([], 0, [], [], colour=colour, label=label) for label, colour in entries]
    top = 0.0
    for number, (name, y) in enumerate(outcomes.items()):
        opacity, low = 1 - number / len(outcomes), np.zeros(bins)
        weight = case_weights(y)
        for code, colour in [*enumerate((colours[cause] for cause in y.causes), start=1), (0, _CENSORED)]:
            high = low + np.histogram(y.duration, edges, weights=weight * (y.code == code))[0]
            marks.append(Bars(edges[:-1] + number * width, 0.94 * width, low, high, opacity, colour=colour))
            low, top = high, max(top, high.max())
        marks.append(Bars([], 0, [], [], opacity, colour=INK, label=name))
    x, counts = linear_axis(time_label(time_unit, "Duration"), 0, end), linear_axis("People", 0, 1.03 * top)
    return draw(Chart("How and when follow-up ended", x, counts, marks, corner="upper right"), ax)


def accuracy_in_time(
    result: AccuracyInTime | Mapping[Any, AccuracyInTime], ax: Axes | None = None, *, time_unit: str | None = None
) -> Axes:
    """Draw how often the most probable state is the observed one, against time.

    Parameters
    ----------
    result : AccuracyInTime, or a dict of them by name
        What `firstevent.accuracy_in_time` returns.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    time_unit : str, optional
        For the axis.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> y, curves = fe.Outcome([1, 2, 3, 4], [1, 1, 1, 0]), np.tile([[0.8, 0.3], [0.2, 0.7]], (4, 1, 1))
    >>> fe.plots.accuracy_in_time(fe.accuracy_in_time(y, curves, [1, 3])).get_ylabel()
    'Accuracy'
    """
    tables = {name: {"horizon": taus, "value": value} for name, (value, taus) in named(result, AccuracyInTime).items()}
    title = "How often the most probable state is the observed one"
    return draw(accuracy_chart(title, numbered(tables), "value", time_unit), ax)


def accuracy_chart(title: str, series: Sequence[Series], column: str, unit: str | None) -> Chart:
    """Each table's `column` against its ``horizon``."""
    marks = []
    for each in series:
        time, value = each.ascending("horizon", column)
        marks.append(Line(time, value, marker=each.marker * (len(time) <= MOST_MARKERS), label=each.name, **each.look))
    x = linear_axis(time_label(unit), *extent(mark.x for mark in marks))
    return Chart(title, x, linear_axis("Accuracy", *extent(mark.y for mark in marks), percent_tick), marks)


def event_counts(
    result: pd.DataFrame | Mapping[Any, pd.DataFrame], ax: Axes | None = None, *, time_unit: str | None = None
) -> Axes:
    """Draw the number of people in each state against time. Each state has a colour, and each table its dashes.

    Parameters
    ----------
    result : DataFrame, or a dict of them by name
        Tables from `event_counts_in_time`, such as ``{"observed": …, "predicted": …}``.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    time_unit : str, optional
        For the axis.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> counts = fe.event_counts_in_time(fe.Outcome([1, 2, 3, 4], [1, 2, 1, 0]), [1, 2, 3])
    >>> fe.plots.event_counts(counts).get_title()
    'People in each state'
    """
    tables = named(result, pd.DataFrame)
    for table in tables.values():
        if not {"time", "event", "count"} <= set(table):
            raise InputError(f"event_counts needs columns 'time', 'event' and 'count', got {list(table)}")
    causes = dict.fromkeys(state for table in tables.values() for state in table["event"] if state != EVENT_FREE)
    colours = {EVENT_FREE: GREY} | dict(zip(causes, cycle(COLOURS)))
    marks = [Line([], [], width=4, colour=colour, label=cause_name(state)) for state, colour in colours.items()]
    for each in numbered(tables):
        dashes = each.look["dashes"]
        for state, curve in each.table.sort_values("time").groupby("event", sort=False):
            marker = each.marker * (len(curve) == 1)
            marks.append(Line(curve["time"], curve["count"], dashes, marker=marker, colour=colours[state]))
        marks.append(Line([], [], dashes, colour=INK, label=each.name))
    x = linear_axis(time_label(time_unit), *extent(mark.x for mark in marks))
    y = linear_axis("People not yet censored", 0, extent(mark.y for mark in marks)[1])
    return draw(Chart("People in each state", x, y, marks), ax)
