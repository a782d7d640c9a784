"""What a model does with its predictors: the risk against one, their importance, and their effects over time."""

from dataclasses import replace
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from firstevent.core.errors import InputError
from firstevent.core.types import Cause
from firstevent.core.words import cause_name, target_name
from firstevent.metrics.result import TableResult
from firstevent.plots.chart import DASHED, INK, Band, Chart, Line, Mark, Points
from firstevent.plots.panels import forest_chart
from firstevent.plots.scales import extent, linear_axis, percent_tick, plain_tick, time_axis
from firstevent.plots.series import Series, numbered
lazy from firstevent.models.explanation import PartialEffect, partial_effect
lazy from firstevent.plots.axes import draw

MOST_VARIABLES, MOST_RESIDUALS, _PALE = 30, 600, "#B4BAC4"


def effect(
    result: Any,
    X: Any = None,
    variable: str | int | None = None,
    *,
    ax: Axes | None = None,
    time_unit: str | None = None,
    **options: Any,
) -> Axes:
    """Draw the mean predicted risk against one variable.

    Without `by`, a band or a bar spans the middle 80% of the people's risks. It is not a confidence interval.

    Parameters
    ----------
    result : PartialEffect, or a model
        What `partial_effect` returns; or the model to call it with.
    X, variable, **options
        With a model, the other arguments of `partial_effect`, such as ``cause``, ``horizon`` and ``by``.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    time_unit : str, optional
        For the title.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
    >>> model = fe.CauseSpecificCox().fit(X, y)
    >>> fe.plots.effect(model, X, "age", cause=1, horizon=120, time_unit="months").get_xlabel()
    'age'
    """
    is_result = isinstance(result, PartialEffect)
    if X is not None and variable is not None and not is_result:
        result = partial_effect(result, X, variable, **options)
    elif not is_result or X is not None or variable is not None or options:
        raise InputError("effect needs either what partial_effect returns, or a model with X and a variable")
    return draw(effect_chart(result, time_unit), ax)


def effect_chart(result: PartialEffect, unit: str | None) -> Chart:
    """A curve for a measurement, or a row for each category."""
    table, title = result.table, f"Predicted risk of {target_name(result.cause, result.horizon, unit)}"
    is_curve = table["value"].dtype.kind in "iuf" and table["value"].nunique() > 2
    tables = {"Mean risk": table}
    if result.by is not None:
        tables = {_setting(result.by, level): part for level, part in table.groupby("level", sort=False)}
    top = min(1.08 * table["p90" if result.by is None else "risk"].max(), 1.0)
    risk = linear_axis("Mean predicted risk", 0, top, percent_tick)
    if not is_curve:
        rows = {name: part.assign(value=part["risk"], lower=np.nan, upper=np.nan) for name, part in tables.items()}
        if result.by is None:
            spread = table.assign(value=table["risk"], lower=table["p10"], upper=table["p90"])
            rows = {"Mean, with the middle 80% of people": spread}
        levels = [_setting(result.variable, value) for value in next(iter(tables.values()))["value"]]
        return forest_chart(title, levels, numbered(rows), risk, None)
    marks: list[Mark] = []
    for each in numbered({name: part.sort_values("value") for name, part in tables.items()}):
        value, mean, low, high = each.columns("value", "risk", "p10", "p90")
        marks.append(each.line(value, mean, marked=len(value) <= 10))
        if result.by is None and (high > low).any():
            marks.append(Band(value, low, high, label="Middle 80% of people"))
    return Chart(title, linear_axis(result.variable, *extent([table["value"]], 0.02)), risk, marks)


def _setting(name: str, value: Any) -> str:
    return f"{name} = {value:.4g}" if isinstance(value, float) else f"{name} = {value}"


def importance(result: TableResult, ax: Axes | None = None, *, time_unit: str | None = None) -> Axes:
    """Draw each variable's permutation importance with its confidence interval, for up to 30 variables.

    Parameters
    ----------
    result : TableResult
        What `permutation_importance` returns.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    time_unit : str, optional
        For the title.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
    >>> score = fe.Equation("0.06*(age - 70) + 0.4*male", {120: 0.45}, cause=2)
    >>> result = fe.permutation_importance(score, X, y, cause=2, horizon=120)
    >>> fe.plots.importance(result).get_xlabel()
    'Rise in the Brier score when shuffled'
    """
    if not (isinstance(result, TableResult) and {"variable", "value", "lower", "upper"} <= set(result.table)):
        raise InputError(f"importance needs what permutation_importance returns, got {type(result).__name__}")
    table = result.table[:MOST_VARIABLES]
    axis = linear_axis("Rise in the Brier score when shuffled", *extent([table["lower"], table["upper"], [0]]))
    title = f"Importance for {target_name(result.cause, result.horizon, time_unit)}"
    if len(table) < len(result.table):
        title += f": the first {len(table)} of {len(result.table):,} variables"
    return draw(forest_chart(title, list(map(str, table["variable"])), [Series("", 0, table)], axis, 0.0), ax)


def schoenfeld(
    residuals: pd.DataFrame,
    *,
    cause: Cause | None = None,
    term: str | None = None,
    points: bool = True,
    ax: Axes | None = None,
    time_unit: str | None = None,
) -> Axes:
    """Draw one term's scaled Schoenfeld residuals against time, with a smooth curve through them.

    The curve estimates the log hazard ratio at each time. Under proportional hazards it stays near the fitted line.

    Parameters
    ----------
    residuals : DataFrame
        From a Cox or Fine–Gray model's ``schoenfeld_residuals``.
    cause, term : optional
        Which to draw. Each may be left out if the table holds only one.
    points : bool
        Show the residuals, or up to 600 evenly spaced ones. Each is one patient's; without them the curve is larger.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    time_unit : str, optional
        For the label of the axis.

    Returns
    -------
    matplotlib.axes.Axes

    References
    ----------
    Grambsch and Therneau, Biometrika 1994;81:515.

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
    >>> residuals = fe.CauseSpecificCox().fit(X, y).schoenfeld_residuals()
    >>> fe.plots.schoenfeld(residuals, cause=2, term="age", time_unit="months").get_ylabel()
    'Log hazard ratio'
    """
    if "residual" not in getattr(residuals, "columns", ()):
        arrived = type(residuals).__name__
        raise InputError(f"residuals needs the table from a model's schoenfeld_residuals(), got {arrived}")
    return draw(schoenfeld_chart(_one(_one(residuals, "cause", cause), "term", term), points, time_unit), ax)


def schoenfeld_chart(table: pd.DataFrame, points: bool, time_unit: str | None) -> Chart:
    """The residuals of one cause and term."""
    shown = table.iloc[np.linspace(0, len(table) - 1, min(len(table), MOST_RESIDUALS)).round().astype(int)]
    x, coef = shown["transformed_time"].to_numpy(), table["coef"].iloc[0]
    marks = [
        Band(x, shown["lower"], shown["upper"], 0.25),
        Line(x[[0, -1]], [coef, coef], DASHED, 1.2, colour=INK, label="Fitted"),
        Line(x, shown["smooth"], label="Smoothed"),
        *([Points(x, shown["residual"], ".", colour=_PALE, label="Residual")] if points else []),
    ]
    heights = extent([shown["lower"], shown["upper"], [coef], shown["residual"] if points else []])
    across = time_axis(time_unit, *extent([x], 0.02))
    if not np.array_equal(x, shown["time"]):
        evenly = np.interp(np.linspace(x[0], x[-1], 13)[1::2], x, shown["time"])
        times = np.unique([float(f"{time:.2g}") for time in evenly])
        across = replace(across, ticks={float(np.interp(t, shown["time"], x)): plain_tick(t) for t in times.tolist()})
    title = f"Effect of {table['term'].iloc[0]} on {cause_name(table['cause'].iloc[0])} over time"
    return Chart(title, across, linear_axis("Log hazard ratio", *heights), marks)


def _one(table: pd.DataFrame, name: str, wanted: Any) -> pd.DataFrame:
    labels = table[name].astype(str)
    offered = labels.unique().tolist()
    if str(wanted) not in offered and not (wanted is None and len(offered) == 1):
        raise InputError(f"{name} needs one of {offered[:30]}, got {wanted!r}")
    return table if wanted is None else table[labels == str(wanted)]
