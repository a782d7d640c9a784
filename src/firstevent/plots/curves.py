"""Curves along the threshold of risk: the ROC curve and the decision curve."""

from collections.abc import Sequence

import numpy as np
lazy from matplotlib.axes import Axes

from firstevent.metrics.result import TableResult
from firstevent.plots.chart import DOTTED, GREY, INK, Band, Chart, Line, Mark, reference
from firstevent.plots.scales import extent, highest, linear_axis, percent_tick
from firstevent.plots.series import MOST_BANDS, Named, Series, as_series, common_target, named
lazy from firstevent.plots.axes import draw


def roc(result: Named[TableResult], ax: Axes | None = None, *, time_unit: str | None = None) -> Axes:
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
    marks: list[Mark] = [reference([0, 1], [0, 1])]
    for each in curves:
        specificity, sensitivity = each.columns("specificity", "sensitivity")
        marks.append(each.line(1 - specificity, sensitivity))
    x, y = linear_axis("1 − specificity", 0, 1), linear_axis("Sensitivity", 0, 1.005)
    return Chart(title, x, y, marks, aspect=1, corner="lower right")


def decision_curve(result: Named[TableResult], ax: Axes | None = None, *, time_unit: str | None = None) -> Axes:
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
    lines, bands = [], []
    joined = [each.ascending("threshold", "net_benefit", "lower", "upper", "treat_all") for each in curves]
    for each, (threshold, value, lower, upper, _) in zip(curves, joined, strict=True):
        lines.append(each.line(threshold, value, "Model", marked=len(threshold) == 1))
        if len(curves) <= MOST_BANDS:
            bands.append(each.band(threshold, lower, upper, 0.13, "Pointwise interval" * (len(curves) == 1)))
    columns = np.hstack(joined)
    threshold, value, _, upper, treat_all = columns[:, np.argsort(columns[0], kind="stable")]
    worst, top = extent([value], 0)[0], max(highest([upper, treat_all]), 0.001)
    # Harm is shown in full, unless that would flatten a real benefit.
    depth = min(-worst, 2 * top) if highest([value]) > 0.1 * top else -worst
    bottom, top = -1.1 * max(depth, 0.2 * top), 1.1 * max(top, 0.2 * depth)
    x = linear_axis("Threshold for treatment", 0, highest([threshold]), percent_tick)
    marks = [
        *lines,
        Line(threshold, treat_all, width=1.2, colour=GREY, label="Treat all"),
        Line([0, x.end], [0, 0], DOTTED, 1.2, colour=INK, label="Treat none"),
        *bands,
        Band([0, x.end], [bottom, bottom], [0, 0], 0.07, colour="#B42318", label="Net harm"),
    ]
    corner = "upper right" if top > -bottom else "lower left"
    return Chart(title, x, linear_axis("Net benefit", bottom, top), marks, aspect=0.75, corner=corner)
