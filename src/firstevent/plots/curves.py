"""Incidence curves, the ROC curve, scores over time and the decision curve."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from firstevent.core.errors import InputError
from firstevent.core.estimate import Estimate
from firstevent.core.words import cause_name, target_name
from firstevent.estimation.aalen_johansen import IncidenceCurves
from firstevent.metrics.result import TableResult
from firstevent.plots import style
from firstevent.plots.margin import rows_beneath

MOST_POINTS = 2000
SCORE_NAMES = {"auc": "AUC", "brier": "Brier score", "scaled_brier": "Scaled Brier score", "c_index": "C-index"}


def incidence(result: Any, ax: Axes | None = None, *, time_unit: str | None = None) -> Axes:
    """Draw each cause's cumulative incidence with its limits, and the numbers at risk beneath.

    `result` comes from `aalen_johansen`, or is a table of its curves.
    """
    results = style.named(result, (IncidenceCurves, pd.DataFrame))
    ends = [each["time"].max() if isinstance(each, pd.DataFrame) else each.times[-1] for each in results.values()]
    ticks = time_ticks(max(ends))
    ax = style.prepare(ax, (6.0, 4.6))
    key: dict[str, Any] = {}
    at_risk = {}
    for (name, each), end in zip(results.items(), ends, strict=True):
        table = each
        if isinstance(each, IncidenceCurves):
            steps = each.times[:: -(-len(each.times) // MOST_POINTS)]
            table = each.table_at(np.unique([*steps, *ticks[ticks <= end], end]))
        for cause, curve in table.groupby("cause", sort=False):
            look = style.line_style(len(key))
            ax.fill_between(
                curve["time"], curve["lower"], curve["upper"], step="post", color=look["color"], alpha=0.15, lw=0
            )
            label = f"{name}: {cause_name(cause)}" if name else cause_name(cause)
            (key[label],) = ax.step(curve["time"], curve["incidence"], where="post", **look)
        counts = table.drop_duplicates("time")
        at_risk[f"At risk, {name}" if name else "At risk"] = np.append(counts["n_at_risk"], 0)[
            np.searchsorted(counts["time"], ticks)
        ].tolist()
    right = max(ends) or 1.0
    ax.set(xlim=(0, right), xticks=ticks, xlabel=style.time_label(time_unit), ylabel="Cumulative incidence")
    ax.set_ylim(0, min(ax.get_ylim()[1], 1.0))
    ax.yaxis.set_major_formatter(style.percent())
    rows_beneath(ax, (ticks / right).tolist(), at_risk)
    style.legend(ax, key)
    return style.finish(ax, "Observed risk of each cause")


def time_ticks(end: float) -> Any:
    """Round times from 0 up to `end`."""
    ticks = np.asarray(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(0, end or 1.0))
    return ticks[(ticks >= 0) & (ticks <= end)]


def roc(
    result: TableResult | Mapping[Any, TableResult], ax: Axes | None = None, *, time_unit: str | None = None
) -> Axes:
    """Draw the results of `roc_curve`."""
    results = style.named(result, TableResult)
    about = style.common_target(results.values())
    ax = style.prepare(ax, (4.6, 4.6))
    ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=1, linestyle=(0, (4, 3)))
    key = {
        name: ax.plot(1 - each.table["specificity"], each.table["sensitivity"], **style.line_style(index))[0]
        for index, (name, each) in enumerate(results.items())
    }
    ax.set(xlim=(0, 1), ylim=(0, 1.005), xlabel="1 − specificity", ylabel="Sensitivity", aspect="equal")
    style.legend(ax, key, loc="lower right")
    return style.finish(ax, f"ROC curve: {target_name(*about, time_unit)}")


def scores_in_time(result: Any, ax: Axes | None = None, *, time_unit: str | None = None) -> Axes:
    """Draw one score, such as the AUC or the Brier score, against the horizon.

    `result` is ``{horizon: Estimate}``, or a table of ``horizon``, ``metric``, ``value``, ``lower`` and ``upper``.
    """
    is_one = isinstance(result, Mapping) and any(isinstance(each, Estimate) for each in result.values())
    results = {"": result} if is_one else style.named(result, (Mapping, pd.DataFrame))
    tables = {name: _score_table(each).sort_values("horizon") for name, each in results.items()}
    kinds = sorted({kind for table in tables.values() for kind in table["metric"]})
    if len(kinds) != 1:
        raise InputError(f"scores_in_time needs scores of one kind, got {kinds}")
    ax = style.prepare(ax)
    key = {}
    for index, (name, table) in enumerate(tables.items()):
        look = style.line_style(index)
        ax.fill_between(table["horizon"], table["lower"], table["upper"], color=look["color"], alpha=0.13, linewidth=0)
        (key[name],) = ax.plot(table["horizon"], table["value"], marker=style.marker(index), markersize=4, **look)
    score = SCORE_NAMES.get(kinds[0], kinds[0])
    ax.set(xlabel=style.time_label(time_unit, "Horizon"), ylabel=score)
    style.legend(ax, key)
    return style.finish(ax, f"{score} over time")


def _score_table(scores: Any) -> pd.DataFrame:
    if isinstance(scores, pd.DataFrame):
        return scores
    rows = [(horizon, each.kind, each.value, each.lower, each.upper) for horizon, each in scores.items()]
    return pd.DataFrame(rows, columns=["horizon", "metric", "value", "lower", "upper"])


def decision_curve(
    result: TableResult | Mapping[Any, TableResult], ax: Axes | None = None, *, time_unit: str | None = None
) -> Axes:
    """Draw the results of `net_benefit`, beside treating everyone and treating nobody."""
    results = style.named(result, TableResult)
    about = style.common_target(results.values())
    tables = {name: each.table.sort_values("threshold") for name, each in results.items()}
    ax = style.prepare(ax)
    key = {}
    for index, (name, table) in enumerate(tables.items()):
        look = style.line_style(index)
        ax.fill_between(
            table["threshold"], table["lower"], table["upper"], color=look["color"], alpha=0.13, linewidth=0
        )
        (key[name or "Model"],) = ax.plot(table["threshold"], table["net_benefit"], **look)
    together = pd.concat(tables.values()).sort_values("threshold")
    (key["Treat all"],) = ax.plot(together["threshold"], together["treat_all"], color=style.GREY, linewidth=1.2)
    key["Treat none"] = ax.axhline(0, color=style.INK, linewidth=1, linestyle=":")
    top = 1.1 * max(together["upper"].max(), together["treat_all"].max(), 0.001)
    ax.set(ylim=(-0.2 * top, top), xlabel="Threshold for treatment", ylabel="Net benefit")
    ax.xaxis.set_major_formatter(style.percent())
    style.legend(ax, key, loc="upper right")
    return style.finish(ax, f"Decision curve: {target_name(*about, time_unit)}")
