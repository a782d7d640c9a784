"""What a model does with its predictors: the risk against one of them, and their importance."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from firstevent.core.errors import InputError
from firstevent.core.words import target_name
from firstevent.metrics.result import TableResult
from firstevent.plots.axes import draw
from firstevent.plots.chart import Band, Chart, Line, Mark, Series, extent, linear_axis, numbered, percent_tick
from firstevent.plots.panels import forest_chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from firstevent.models.explanation import PartialEffect

MOST_VARIABLES = 30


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
    from firstevent.models.explanation import PartialEffect, partial_effect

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
        marks.append(Line(value, mean, label=each.name, marker=each.marker * (len(value) <= 10), **each.look))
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
