"""The calibration plot."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from firstevent.core.types import Floats
from firstevent.metrics.grouped import GroupedCalibration, is_sparse
from firstevent.metrics.smooth import SmoothCalibration
from firstevent.plots.chart import DOTTED, GREY, Axis, Band, Chart, Counts, Line, Mark, Points, Segments, reference
from firstevent.plots.scales import count_text, extent, highest, linear_axis, percent_tick, round_step
from firstevent.plots.series import Series, as_series, common_target, named
lazy from firstevent.plots.axes import draw

MOST_GROUPS_LISTED = 20
CROWDED = 0.2
"""If half of the groups lie within this share of the axes, these get a square-root scale."""


def calibration(
    result: Any, ax: Axes | None = None, *, smooth: SmoothCalibration | None = None, time_unit: str | None = None
) -> Axes:
    """Draw observed against predicted risk, with the predictions' distribution above and group sizes beneath.

    The axes end where the groups do. If half of the groups would then lie in the lowest fifth, both axes take a
    square-root scale, and say so. Sparse groups are hollow, with dotted intervals.

    Parameters
    ----------
    result : GroupedCalibration or SmoothCalibration, or a dict of them by name
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    smooth : SmoothCalibration, optional
        A curve to draw behind the first result, in its colour.
    time_unit : str, optional
        For the title.

    Returns
    -------
    matplotlib.axes.Axes

    References
    ----------
    Gerds TA, Andersen PK, Kattan MW. Calibration plots for risk prediction models in the presence of competing
    risks. Stat Med 2014;33:3191.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 4, 5, 6], [1, 2, 1, 0, 1, 0])
    >>> groups = fe.grouped_calibration(y, [0.7, 0.4, 0.6, 0.2, 0.3, 0.1], cause=1, horizon=3, groups=2)
    >>> fe.plots.calibration(groups, time_unit="years").get_title()
    'Calibration: cause 1 by 3 years'
    """
    results: dict[str, Any] = named(result, (GroupedCalibration, SmoothCalibration))
    behind = list(named(smooth, SmoothCalibration).values()) if smooth is not None else []
    target = common_target([*results.values(), *behind], time_unit)
    series = as_series(results)
    groups = [each for each in series if isinstance(results[each.name], GroupedCalibration)]
    curves = [each for each in series if isinstance(results[each.name], SmoothCalibration)]
    curves += [series[0]._replace(table=each.table) for each in behind]
    histograms = [each._replace(table=results[each.name].distribution) for each in groups]
    level = getattr(next(iter(results.values())), "level", 0.95)
    return draw(calibration_chart(f"Calibration: {target}", groups, curves, histograms, level=level), ax)


def calibration_chart(
    title: str,
    groups: Sequence[Series],
    curves: Sequence[Series] = (),
    histograms: Sequence[Series] = (),
    *,
    level: float = 0.95,
    axis: Axis | None = None,
) -> Chart:
    """Groups and smooth curves. Those of one name have their bands; with several names the bands would hide all."""
    axis = axis or risk_axis(groups, curves)
    alone = len({each.name for each in (*groups, *curves)}) == 1
    marks: list[Mark] = [reference([0, axis.end], [0, axis.end])]
    for each in groups:
        joined = not alone and each.name not in {curve.name for curve in curves}
        marks += _group_marks(each, f"{level:.0%}" if alone else None, joined)
    for each in curves:
        label = "Smooth curve" if alone else "" if each.name in {group.name for group in groups} else each.name
        marks += _curve_marks(each, axis, label, f"{level:.0%}" if alone or not groups else None, alone)
    if any(is_sparse(each.table).any() for each in groups):
        marks.append(Points([], [], hollow=True, colour=GREY, label="Sparse group"))
    scale = " (square-root scale)" if axis.scale == "sqrt" else ""
    bars = [each.columns("low", "high", "n") for each in histograms]
    beyond = max((int(n[low >= axis.end].sum()) for low, _, n in bars), default=0)
    is_exact = not any(n[(low < axis.end) & (high > axis.end)].any() for low, high, n in bars)
    strip_label = "Predictions" + (f" ({beyond:,}{'' if is_exact else ' or more'} beyond the axis)" if beyond else "")
    return Chart(
        title,
        replace(axis, label=f"Predicted risk{scale}"),
        replace(axis, label=f"Observed risk{scale}"),
        marks,
        aspect=1,
        counts=_counts(groups[0]) if alone and groups else None,
        strip=[_histogram(each, axis, 0.35 if beyond else 0.75, 0.45 if alone else 0.25) for each in histograms],
        strip_label=strip_label,
        corner=_emptier_corner([*groups, *curves][0], axis),
    )


def risk_axis(groups: Sequence[Series], curves: Sequence[Series] = ()) -> Axis:
    """An axis that holds every group, with its interval unless it is sparse; without groups, all of the curves."""
    reach = [column for each in groups for column in each.columns("mean_predicted", "observed")]
    reach += [each.columns("upper")[0][~is_sparse(each.table)] for each in groups]
    end = 1.03 * highest(reach or [each.table["predicted"] for each in curves])
    end = end if end > 1e-100 else 1.0
    step = round_step(end, 12)
    top = min(float(f"{math.ceil(end / step) * step:.12g}"), 1.0)
    centres = np.concatenate([np.empty(0), *(each.columns("mean_predicted")[0] for each in groups)])
    centres = centres[np.isfinite(centres)]
    if len(centres) < 4 or np.median(centres) > CROWDED * top:
        return linear_axis("", 0, top, percent_tick)
    ticks = [top]
    power = math.floor(math.log10(top))
    for tick in (float(f"{digit}e{power - k}") for k in range(3) for digit in (5, 2, 1)):
        if 0.12 < math.sqrt(tick / top) < math.sqrt(ticks[-1] / top) - 0.13:
            ticks.append(tick)
    return Axis("", 0, top, {tick: percent_tick(tick) for tick in [0.0, *ticks[::-1]]}, "sqrt")


def _group_marks(groups: Series, level: str | None, joined: bool) -> list[Mark]:
    """With a `level`, the legend explains the marks; without one, it names the series."""
    x, observed, lower, upper = groups.columns("mean_predicted", "observed", "lower", "upper")
    sparse, colour = is_sparse(groups.table), groups.colour
    label, opacity = (f"Group, {level} interval", 1.0) if level else (groups.name, 0.55)
    marks: list[Mark] = [
        Points(x[~sparse], observed[~sparse], groups.marker, colour=colour, label=label),
        Points(x[sparse], observed[sparse], groups.marker, hollow=True, colour=colour),
    ]
    if level and "band_lower" in groups.table:
        low, high = groups.columns("band_lower", "band_upper")
        marks.append(Segments(x, low, x, high, 4, 0.25, colour=colour, label="Groups, simultaneous"))
    for rows, dashes in [(~sparse, ()), (sparse, DOTTED)]:
        marks.append(Segments(x[rows], lower[rows], x[rows], upper[rows], 1.2, opacity, dashes, colour=colour))
    return marks + [Line(x, observed, width=0.8, colour=colour)] * joined


def _curve_marks(curve: Series, axis: Axis, label: str, level: str | None, explained: bool) -> list[Mark]:
    """The curve, broken across any wide range of risk that holds hardly any prediction."""
    x, observed = curve.columns("predicted", "observed")
    breaks = np.flatnonzero(np.diff(x) > 0.12 * max(axis.end, x.max())) + 1

    def broken(name: str) -> Floats:
        return np.insert(curve.columns(name)[0], breaks, np.nan)

    along, colour = broken("predicted"), curve.colour
    edges = np.concatenate([[0], breaks, [len(x)]])
    alone, reach = edges[:-1][np.diff(edges) == 1], 0.012 * axis.end
    alone = alone if 10 * len(alone) >= len(x) else alone[:0]  # the values of a points score, not strays in a tail
    marks: list[Mark] = [
        Line(along, broken("observed"), curve.dashes, colour=colour, label=label),
        Segments(x[alone] - reach, observed[alone], x[alone] + reach, observed[alone], colour=colour),
    ]
    if level:
        names = ["lower", "upper", *(["band_lower", "band_upper"] if explained and "band_lower" in curve.table else [])]
        labels = f"{level} pointwise band" * explained, f"{level} simultaneous band"
        marks += curve.nested_bands(along, list(map(broken, names)), *labels)
    return marks


def _emptier_corner(series: Series, axis: Axis) -> str:
    x, upper = series.columns("predicted" if "predicted" in series.table else "mean_predicted", "upper")
    return "lower right" if ((axis.share(x) < 0.45) & (axis.share(upper) > 0.7)).any() else "upper left"


def _histogram(bins: Series, axis: Axis, label_from: float, opacity: float) -> Band:
    """The bars stay low enough to leave room for the label, which starts at the share `label_from` of the axis."""
    low, high, n = bins.columns("low", "high", "n")
    density = n * (high - low).min() / (high - low)  # a report joins the bars of very few people
    under_label = density[(axis.share(high) > label_from) & (low < axis.end)]
    tallest = max(highest([density]), highest([under_label, [0]]) / 0.45, 1)
    height = np.where(n > 0, np.maximum(density / tallest, 0.04), 0)
    edges = np.append(low, high[-1])
    return Band(edges, np.zeros(len(edges)), np.append(height, 0), opacity, step=True, colour=bins.colour)


def _counts(groups: Series) -> Counts:
    rows = dict(zip(("People", "Events", "At risk"), groups.columns("n", "n_events", "n_at_risk"), strict=True))
    if (count := len(rows["People"])) > MOST_GROUPS_LISTED:
        spans = {name: ["{:,.0f} to {:,.0f} in each group".format(*extent([cells], 0))] for name, cells in rows.items()}
        return Counts([0.5], spans)
    cells = {name: list(map(count_text, column)) for name, column in rows.items()}
    return Counts(((np.arange(count) + 0.5) / count).tolist(), {"Group": [str(j + 1) for j in range(count)], **cells})
