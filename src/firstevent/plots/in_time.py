"""How well a model predicts at each time: its calibration, its scores and its accuracy."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from firstevent.core.errors import InputError
from firstevent.core.estimate import Estimate
from firstevent.core.words import cause_name
from firstevent.metrics.accuracy import AccuracyInTime
from firstevent.plots.chart import Chart, Mark, reference
from firstevent.plots.scales import extent, linear_axis, percent_tick, plain_tick, time_axis
from firstevent.plots.series import MOST_BANDS, Named, Series, as_series, named, numbered
from firstevent.resampling.in_time import CalibrationInTime
lazy from firstevent.plots.axes import draw

MOST_MARKERS = 25
SCORE_NAMES = {"auc": "AUC", "brier": "Brier score", "scaled_brier": "Scaled Brier score", "c_index": "C-index"}


def accuracy_in_time(result: Named[AccuracyInTime], ax: Axes | None = None, *, time_unit: str | None = None) -> Axes:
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
        marks.append(each.line(time, value, marked=len(time) <= MOST_MARKERS))
    x = time_axis(unit, *extent(mark.x for mark in marks))
    return Chart(title, x, linear_axis("Accuracy", *extent(mark.y for mark in marks), percent_tick), marks)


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
        marks.append(each.line(time, value, marked=True))
        reach.append(value)
        if len(scores) <= MOST_BANDS:
            marks.append(each.band(time, lower, upper, 0.13))
            reach += [lower, upper]
    x = time_axis(unit, *extent(each.table["horizon"] for each in scores), "Horizon")
    return Chart(title, x, linear_axis(score, *extent(reach)), marks)


def _score_table(scores: Any) -> pd.DataFrame:
    if isinstance(scores, pd.DataFrame):
        return scores
    rows = [(horizon, each.kind, each.value, each.lower, each.upper) for horizon, each in scores.items()]
    return pd.DataFrame(rows, columns=["horizon", "metric", "value", "lower", "upper"])


def calibration_in_time(result: Any, ax: Axes | None = None, *, time_unit: str | None = None) -> Axes:
    """Draw the observed incidence less the mean prediction against time, with its bands.

    Parameters
    ----------
    result : CalibrationInTime, or a dict of them by name
        What `firstevent.calibration_in_time` returns.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    time_unit : str, optional
        For the axis.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 4, 5, 6], [1, 2, 1, 0, 1, 0])
    >>> curves = fe.Curves(np.tile([0.1, 0.3, 0.5], (6, 1)), [1, 3, 5], causes=[1])
    >>> fe.plots.calibration_in_time(fe.calibration_in_time(y, curves, cause=1)).get_title()
    'Calibration over time: cause 1'
    """
    results = named(result, CalibrationInTime)
    if len(causes := list(dict.fromkeys(each.cause for each in results.values()))) > 1:
        raise InputError(f"one plot needs results for one cause, got {causes}")
    series = as_series(results)
    return draw(calibration_in_time_chart(f"Calibration over time: {cause_name(causes[0])}", series, time_unit), ax)


def calibration_in_time_chart(title: str, gaps: Sequence[Series], unit: str | None) -> Chart:
    """Each table's ``difference``. A lone one has both its bands, and a few have their simultaneous ones."""
    x = time_axis(unit, *extent((each.table["time"] for each in gaps), 0))
    lines, bands = [reference([x.start, x.end], [0, 0])], []
    for each in gaps:
        time, gap, *limits = each.columns("time", "difference", "lower", "upper")
        lines.append(each.line(time, gap, "Observed − predicted"))
        if has_band := bool("band_lower" in each.table and np.isfinite(each.columns("band_lower")[0]).any()):
            limits += each.columns("band_lower", "band_upper")
        if len(gaps) == 1:
            bands += each.nested_bands(time, limits, "Pointwise band", "Simultaneous band")
        elif len(gaps) <= MOST_BANDS:
            label = f"{'Simultaneous' if has_band else 'Pointwise'} band" * (each is gaps[0])
            bands.append(each.band(time, limits[-2], limits[-1], 0.1, label))
    reach = [*(line.y for line in lines), *(end for band in bands for end in (band.low, band.high))]
    y = linear_axis("Observed − predicted, points", *extent(reach), lambda share: plain_tick(100 * share))
    return Chart(title, x, y, [*lines, *bands])
