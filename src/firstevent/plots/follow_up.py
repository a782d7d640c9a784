"""What happened to the people: their incidence curves, their durations and their numbers in each state."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from firstevent.core.checks import check_count
from firstevent.core.errors import InputError
from firstevent.core.outcome import as_outcome, case_weights
from firstevent.core.words import cause_name
from firstevent.estimation.aalen_johansen import IncidenceCurves
from firstevent.metrics.accuracy import EVENT_FREE
from firstevent.plots.chart import COLOURS, GREY, INK, Band, Bars, Chart, Counts, Line, Mark
from firstevent.plots.scales import count_text, extent, highest, linear_axis, percent_tick, time_axis
from firstevent.plots.series import Named, Series, named, numbered
lazy from firstevent.plots.axes import draw

MOST_POINTS = 2000
_CENSORED = "#B6BCC6"


def incidence(result: Any, ax: Axes | None = None, *, time_unit: str | None = None) -> Axes:
    """Draw each cause's cumulative incidence with its pointwise limits, and the numbers at risk beneath.

    Parameters
    ----------
    result : IncidenceCurves or DataFrame, or a dict of them by name
        What `aalen_johansen` returns, or a table of its curves.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    time_unit : str, optional
        For the axis.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> curves = fe.aalen_johansen(fe.Outcome([1, 2, 3, 4], [1, 2, 1, 0]))
    >>> fe.plots.incidence(curves, time_unit="years").get_xlabel()
    'Time (years)'
    """
    results = named(result, (IncidenceCurves, pd.DataFrame))
    ends = [each["time"].max() if isinstance(each, pd.DataFrame) else each.times[-1] for each in results.values()]
    ticks = np.array(list(linear_axis("", 0, max(ends)).ticks))
    curves, at_risk = {}, {}
    for (name, each), end in zip(results.items(), ends, strict=True):
        table = each
        if isinstance(each, IncidenceCurves):
            steps = each.times[:: -(-len(each.times) // MOST_POINTS)]
            table = each.table_at(np.unique([*steps, *ticks[ticks <= end], end]))
        for cause, curve in table.groupby("cause", sort=False):
            curves[f"{name}: {cause_name(cause)}" if name else cause_name(cause)] = curve
        at_risk[f"At risk, {name}" if name else "At risk"] = table.drop_duplicates("time")
    return draw(incidence_chart("Observed risk of each cause", numbered(curves), numbered(at_risk), time_unit), ax)


def incidence_chart(title: str, curves: Sequence[Series], at_risk: Sequence[Series], unit: str | None) -> Chart:
    """Step curves, above a row of numbers at risk for each of `at_risk`."""
    marks: list[Mark] = []
    for each in curves:
        time, value, lower, upper = each.columns("time", "incidence", "lower", "upper")
        marks.append(each.line(time, value, step=True))
        marks.append(Band(time, lower, upper, step=True, colour=each.colour))
    x = time_axis(unit, 0, highest(each.table["time"] for each in curves))
    rows = {}
    for each in at_risk:
        time, n = each.columns("time", "n_at_risk")
        rows[each.name] = list(map(count_text, np.append(n, 0)[np.searchsorted(time, list(x.ticks))]))
    top = min(1.05 * highest(each.table[name] for each in curves for name in ("incidence", "upper")), 1.0)
    y = linear_axis("Cumulative incidence", 0, top, percent_tick)
    return Chart(title, x, y, marks, counts=Counts(x.share(list(x.ticks)).tolist(), rows), corner="upper left")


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
    x, counts = time_axis(time_unit, 0, end, "Duration"), linear_axis("People", 0, 1.03 * top)
    return draw(Chart("How and when follow-up ended", x, counts, marks, corner="upper right"), ax)


def event_counts(result: Named[pd.DataFrame], ax: Axes | None = None, *, time_unit: str | None = None) -> Axes:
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
        for state, curve in each.table.sort_values("time").groupby("event", sort=False):
            marker = each.marker * (len(curve) == 1)
            marks.append(Line(curve["time"], curve["count"], each.dashes, marker=marker, colour=colours[state]))
        marks.append(Line([], [], each.dashes, colour=INK, label=each.name))
    x = time_axis(time_unit, *extent(mark.x for mark in marks))
    y = linear_axis("People not yet censored", 0, extent(mark.y for mark in marks)[1])
    return draw(Chart("People in each state", x, y, marks), ax)
