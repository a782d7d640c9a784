"""Durations, accuracy and the numbers in each state, against time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from firstevent.core.checks import check_count
from firstevent.core.errors import InputError
from firstevent.core.outcome import as_outcome
from firstevent.core.words import cause_name
from firstevent.metrics.accuracy import EVENT_FREE, AccuracyInTime
from firstevent.plots import style

_HATCHES = ("", "////", "....", "xxxx", "\\\\\\\\")
_CENSORED = "#B6BCC6"


def durations(result: Any, ax: Axes | None = None, *, bins: int = 40, time_unit: str | None = None) -> Axes:
    """Draw a histogram of an outcome's durations, stacked by how follow-up ended.

    Several outcomes stand side by side in each bin. Sampling weights are scaled to average 1. The bars describe
    the rows as recorded, whenever they entered; they estimate no risk.
    """
    is_one = isinstance(result, Mapping) and {"duration", "event"} <= set(result)
    outcomes = {name: as_outcome(y) for name, y in ({"": result} if is_one else style.named(result)).items()}
    end = max(y.duration.max() for y in outcomes.values()) or 1.0
    edges = np.linspace(0, end, check_count(bins, "bins", 1, 1000) + 1)
    width = edges[1] / len(outcomes)
    causes = dict.fromkeys(cause for y in outcomes.values() for cause in y.causes)
    colours = {cause: style.colour(index) for index, cause in enumerate(causes)}
    ax = style.prepare(ax)
    key = {cause_name(cause): Patch(color=colour) for cause, colour in colours.items()}
    key["censored"] = Patch(color=_CENSORED)
    for index, (name, y) in enumerate(outcomes.items()):
        look: dict[str, Any] = {"hatch": _HATCHES[index % len(_HATCHES)], "edgecolor": "white", "linewidth": 0.4}
        weight, bottom = np.ones(len(y)) if y.weight is None else y.weight / y.weight.mean(), np.zeros(bins)
        for code, colour in [*enumerate((colours[cause] for cause in y.causes), start=1), (0, _CENSORED)]:
            height = np.histogram(y.duration, edges, weights=weight * (y.code == code))[0]
            ax.bar(edges[:-1] + index * width, height, width, bottom, align="edge", color=colour, **look)
            bottom = bottom + height
        key.setdefault(name, Patch(facecolor=style.GREY, **look))
    ax.set(xlim=(0, end), xlabel=style.time_label(time_unit, "Duration"), ylabel="People")
    ax.set_ylim(0, 1.03 * ax.dataLim.ymax)
    style.legend(ax, key, loc="upper right")
    return style.finish(ax, "How and when follow-up ended")


def accuracy_in_time(
    result: AccuracyInTime | Mapping[Any, AccuracyInTime], ax: Axes | None = None, *, time_unit: str | None = None
) -> Axes:
    """Draw the results of `firstevent.accuracy_in_time`."""
    results = style.named(result, AccuracyInTime)
    ax = style.prepare(ax)
    key = {}
    for index, (name, (accuracy, taus)) in enumerate(results.items()):
        order = np.argsort(taus)
        points: dict[str, Any] = {"marker": style.marker(index), "markersize": 4, "markevery": -(-len(taus) // 25)}
        (key[name],) = ax.plot(taus[order], accuracy[order], clip_on=False, **points, **style.line_style(index))
    ax.set(xlabel=style.time_label(time_unit), ylabel="Accuracy")
    ax.set_ylim(max(ax.get_ylim()[0], 0), min(ax.get_ylim()[1], 1))
    ax.yaxis.set_major_formatter(style.percent())
    style.legend(ax, key)
    return style.finish(ax, "How often the most probable state is the observed one")


def event_counts(
    result: pd.DataFrame | Mapping[Any, pd.DataFrame], ax: Axes | None = None, *, time_unit: str | None = None
) -> Axes:
    """Draw tables from `event_counts_in_time`, such as ``{"observed": …, "predicted": …}``.

    Each state has a colour, and each table its own dashes.
    """
    tables = style.named(result, pd.DataFrame)
    for table in tables.values():
        if not {"time", "event", "count"} <= set(table):
            raise InputError(f"event_counts needs columns 'time', 'event' and 'count', got {list(table)}")
    causes = dict.fromkeys(state for table in tables.values() for state in table["event"] if state != EVENT_FREE)
    colours = {EVENT_FREE: style.GREY} | {cause: style.colour(index) for index, cause in enumerate(causes)}
    ax = style.prepare(ax)
    key = {
        EVENT_FREE if state == EVENT_FREE else cause_name(state): Line2D([], [], color=colour, linewidth=4)
        for state, colour in colours.items()
    }
    for index, (name, table) in enumerate(tables.items()):
        look = style.line_style(index)
        del look["color"]
        for state, curve in table.sort_values("time").groupby("event", sort=False):
            marker = style.marker(index) if len(curve) == 1 else None
            ax.plot(curve["time"], curve["count"], marker=marker, color=colours[state], **look)
        key.setdefault(name, Line2D([], [], color=style.INK, **look))
    ax.set(xlabel=style.time_label(time_unit), ylabel="People not yet censored")
    ax.set_ylim(bottom=0)
    style.legend(ax, key, handlelength=2.6)
    return style.finish(ax, "People in each state")
