"""Incidence curves, the ROC curve, scores over time and the decision curve."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from firstevent.core.errors import InputError
from firstevent.core.estimate import Estimate
from firstevent.core.words import cause_name
from firstevent.estimation.aalen_johansen import IncidenceCurves
from firstevent.metrics.result import TableResult
from firstevent.plots.axes import draw
from firstevent.plots.chart import (
    DOTTED,
    GREY,
    INK,
    Band,
    Chart,
    Counts,
    Line,
    Mark,
    Series,
    count_text,
    extent,
    identity,
    linear_axis,
    numbered,
    percent_tick,
    time_label,
)
from firstevent.plots.results import as_series, common_target, named

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_POINTS = 2000
MOST_BANDS = 3
"""With more series than this, their intervals would hide the lines."""

SCORE_NAMES = {"auc": "AUC", "brier": "Brier score", "scaled_brier": "Scaled Brier score", "c_index": "C-index"}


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


def incidence_chart(
    title: str, curves: Sequence[Series], at_risk: Sequence[Series], unit: str | None, whole: bool = True
) -> Chart:
    """Curves, above a row of numbers at risk for each of `at_risk`.

    Tables that are `whole` are drawn as steps. Of others nothing is known between their times, so lines join those.
    """
    marks: list[Mark] = []
    for each in curves:
        time, value, lower, upper = each.columns("time", "incidence", "lower", "upper")
        marks.append(Line(time, value, step=whole, label=each.name, **each.look))
        marks.append(Band(time, lower, upper, step=whole, colour=each.colour))
    x = linear_axis(time_label(unit), 0, extent((each.table["time"] for each in curves), 0)[1])
    rows = {}
    for each in at_risk:
        time, n = each.columns("time", "n_at_risk")
        counts = np.append(n, 0)[np.searchsorted(time, list(x.ticks))]
        rows[each.name] = list(map(count_text, np.where(whole | np.isin(list(x.ticks), time), counts, np.nan)))
    top = min(1.05 * extent((each.table[name] for each in curves for name in ("incidence", "upper")), 0)[1], 1.0)
    y = linear_axis("Cumulative incidence", 0, top, percent_tick)
    return Chart(title, x, y, marks, counts=Counts(x.share(list(x.ticks)).tolist(), rows), corner="upper left")


def roc(
    result: TableResult | Mapping[Any, TableResult], ax: Axes | None = None, *, time_unit: str | None = None
) -> Axes:
    """Draw sensitivity against 1 − specificity.

    Parameters
    ----------
    result : TableResult, or a dict of them by name
        What `roc_curve` returns.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    time_unit : str, optional
        For the title.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 4], [1, 2, 1, 0])
    >>> fe.plots.roc(fe.roc_curve(y, [0.6, 0.4, 0.3, 0.1], cause=1, horizon=3)).get_title()
    'ROC curve: cause 1 by time 3'
    """
    results = named(result, TableResult)
    title = f"ROC curve: {common_target(results.values(), time_unit)}"
    return draw(roc_chart(title, as_series(results)), ax)


def roc_chart(title: str, curves: Sequence[Series]) -> Chart:
    """One line for each table of sensitivities and specificities."""
    marks: list[Mark] = [identity(1)]
    for each in curves:
        specificity, sensitivity = each.columns("specificity", "sensitivity")
        marks.append(Line(1 - specificity, sensitivity, label=each.name, **each.look))
    x, y = linear_axis("1 − specificity", 0, 1), linear_axis("Sensitivity", 0, 1.005)
    return Chart(title, x, y, marks, aspect=1, corner="lower right")


def scores_in_time(result: Any, ax: Axes | None = None, *, time_unit: str | None = None) -> Axes:
    """Draw one score, such as the AUC or the Brier score, against the horizon.

    Parameters
    ----------
    result : dict or DataFrame, or a dict of them by name
        ``{horizon: Estimate}``, or a table of ``horizon``, ``metric``, ``value``, ``lower`` and ``upper``.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    time_unit : str, optional
        For the axis.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> y, risk = fe.Outcome([1, 2, 3, 4], [1, 2, 1, 0]), [0.6, 0.4, 0.3, 0.1]
    >>> scores = {time: fe.brier_score(y, risk, cause=1, horizon=time) for time in (1, 3)}
    >>> fe.plots.scores_in_time(scores).get_ylabel()
    'Brier score'
    """
    is_one = isinstance(result, Mapping) and any(isinstance(each, Estimate) for each in result.values())
    results = {"": result} if is_one else named(result, (Mapping, pd.DataFrame))
    tables = {name: _score_table(each) for name, each in results.items()}
    kinds = sorted({kind for table in tables.values() for kind in table["metric"]})
    if len(kinds) != 1:
        raise InputError(f"scores_in_time needs scores of one kind, got {kinds}")
    score = SCORE_NAMES.get(kinds[0], kinds[0])
    return draw(scores_chart(f"{score} over time", numbered(tables), score, time_unit), ax)


def scores_chart(title: str, scores: Sequence[Series], score: str, unit: str | None) -> Chart:
    """Each table's ``value`` against its ``horizon``."""
    marks: list[Mark] = []
    reach = []
    for each in scores:
        time, value, lower, upper = each.ascending("horizon", "value", "lower", "upper")
        marks.append(Line(time, value, marker=each.marker, label=each.name, **each.look))
        reach.append(value)
        if len(scores) <= MOST_BANDS:
            marks.append(Band(time, lower, upper, 0.13, colour=each.colour))
            reach += [lower, upper]
    x = linear_axis(time_label(unit, "Horizon"), *extent(each.table["horizon"] for each in scores))
    return Chart(title, x, linear_axis(score, *extent(reach)), marks)


def _score_table(scores: Any) -> pd.DataFrame:
    if isinstance(scores, pd.DataFrame):
        return scores
    rows = [(horizon, each.kind, each.value, each.lower, each.upper) for horizon, each in scores.items()]
    return pd.DataFrame(rows, columns=["horizon", "metric", "value", "lower", "upper"])


def decision_curve(
    result: TableResult | Mapping[Any, TableResult], ax: Axes | None = None, *, time_unit: str | None = None
) -> Axes:
    """Draw net benefit against the threshold, beside treating everyone and treating nobody.

    The axis reaches below 0 as far as a model does, so that net harm can be seen.

    Parameters
    ----------
    result : TableResult, or a dict of them by name
        What `net_benefit` returns.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    time_unit : str, optional
        For the title.

    Returns
    -------
    matplotlib.axes.Axes

    References
    ----------
    Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating prediction models. Med Decis Making
    2006;26:565.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 4], [1, 2, 1, 0])
    >>> fe.plots.decision_curve(fe.net_benefit(y, [0.6, 0.4, 0.3, 0.1], cause=1, horizon=3)).get_ylabel()
    'Net benefit'
    """
    results = named(result, TableResult)
    title = f"Decision curve: {common_target(results.values(), time_unit)}"
    return draw(decision_chart(title, as_series(results)), ax)


def decision_chart(title: str, curves: Sequence[Series]) -> Chart:
    """Each table's net benefit, with the region of net harm shaded."""
    lines: list[Mark] = []
    bands: list[Mark] = []
    joined = []
    for each in curves:
        joined.append(each.ascending("threshold", "net_benefit", "lower", "upper", "treat_all"))
        threshold, value, lower, upper, _ = joined[-1]
        marker = each.marker * (len(threshold) == 1)
        lines.append(Line(threshold, value, marker=marker, label=each.name or "Model", **each.look))
        if len(curves) <= MOST_BANDS:
            label = "Pointwise interval" * (len(curves) == 1)
            bands.append(Band(threshold, lower, upper, 0.13, colour=each.colour, label=label))
    columns = np.hstack(joined)
    threshold, value, _, upper, treat_all = columns[:, np.argsort(columns[0], kind="stable")]
    worst, top = extent([value], 0)[0], max(extent([upper, treat_all], 0)[1], 0.001)
    # Harm is shown in full, unless that would flatten a real benefit.
    depth = min(-worst, 2 * top) if extent([value], 0)[1] > 0.1 * top else -worst
    bottom, top = -1.1 * max(depth, 0.2 * top), 1.1 * max(top, 0.2 * depth)
    x = linear_axis("Threshold for treatment", 0, extent([threshold], 0)[1], percent_tick)
    marks = [
        *lines,
        Line(threshold, treat_all, width=1.2, colour=GREY, label="Treat all"),
        Line([0, x.end], [0, 0], DOTTED, 1.2, colour=INK, label="Treat none"),
        *bands,
        Band([0, x.end], [bottom, bottom], [0, 0], 0.07, colour="#B42318", label="Net harm"),
    ]
    corner = "upper right" if top > -bottom else "lower left"
    return Chart(title, x, linear_axis("Net benefit", bottom, top), marks, aspect=0.75, corner=corner)
