"""What any model does with its predictors: the risk against one of them, and how much each is needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from firstevent.core.checks import check_count, check_length, check_time, non_negative
from firstevent.core.curves import Curves
from firstevent.core.errors import InputError
from firstevent.core.estimate import Estimate
from firstevent.core.labels import in_order, plain_list
from firstevent.core.limits import MAX_GROUPS, MAX_ROWS
from firstevent.core.outcome import OutcomeLike, as_outcome
from firstevent.core.seeds import generator
from firstevent.core.tables import as_table, column_names, take_rows
from firstevent.core.types import Cause
from firstevent.estimation.status import Status
from firstevent.metrics.result import TableResult
from firstevent.models.any_model import model_causes, unwrap
from firstevent.models.formula.arithmetic import require_columns
from firstevent.models.new_data import scoring_weights
from firstevent.models.predict import predict_risk

GRID_SIZE, FEW_VALUES = 40, 10


@dataclass(frozen=True, eq=False, repr=False)
class PartialEffect(TableResult):
    """A model's risks as one variable is changed, from `partial_effect`. `plots.effect` draws it.

    Attributes
    ----------
    cause : int or str
    horizon : float
    table : DataFrame
        A row for each ``value`` of the variable and, with `by`, each ``level`` of that. ``risk`` is the mean over the
        people, and ``p10`` and ``p90`` are percentiles among them, not confidence limits.
    variable : str
    by : str or None

    Examples
    --------
    >>> X = pd.DataFrame({"age": [50, 60, 70]})
    >>> fe.partial_effect(fe.Equation("0.04*(age - 60)", {5: 0.08}), X, "age", horizon=5).variable
    'age'
    """

    variable: str
    by: str | None = None


def partial_effect(
    model: Any,
    X: Any,
    variable: str | int,
    *,
    cause: Cause | None = None,
    horizon: float,
    by: str | int | None = None,
    values: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    max_rows: int = 2000,
    random_state: Any = 0,
) -> PartialEffect:
    """Find the mean predicted risk if everyone had each value of `variable`, and kept their other predictors.

    This partial dependence describes the model. It is no causal effect, and where predictors are closely related it
    averages over people who could not exist.

    Parameters
    ----------
    model : anything that `predict_risk` takes, but `Curves`
    X : table or array of shape (n, n_covariates)
        The people to average over. One row gives that person's curve.
    variable : str or int
        A column's name, or an array's position.
    cause : int or str, optional
        It may be left out if the model predicts one cause.
    horizon : float
    by : str or int, optional
        A second column, which is set to each of its categories or, for a measurement, to its quartiles.
    values : array-like, optional
        By default, all of a column's values if it has categories or up to ten numbers; otherwise 40 points from its
        2.5th to its 97.5th percentile.
    weight : array-like of shape (n,), optional
        Sampling weights.
    max_rows : int
        From more people than this, so many are drawn at random.
    random_state : int or Generator
        For that draw.

    Returns
    -------
    PartialEffect

    References
    ----------
    Friedman JH. Greedy function approximation: a gradient boosting machine. Ann Stat 2001;29:1189–1232.

    Examples
    --------
    >>> X, y = fe.datasets.load_rotterdam(return_X_y=True)
    >>> model = fe.CauseSpecificCox().fit(X, y)
    >>> fe.partial_effect(model, X, "grade3", cause=1, horizon=1826).table[["value", "risk"]].round(2)
       value  risk
    0      0  0.33
    1      1  0.43
    """
    table, horizon, cause = _table(model, X), check_time(horizon), _cause(model, cause)
    column, second = _position(table, variable, "variable"), None if by is None else _position(table, by, "by")
    if second == column:
        raise InputError(f"by needs another column than variable, got {by!r} for both")
    values = _grid(table, column, None) if values is None else plain_list(values)
    levels = [None] if second is None else _grid(table, second, [0.25, 0.5, 0.75])
    if not 0 < len(values) * len(levels) <= MAX_GROUPS:
        raise InputError(f"values and by need from 1 to {MAX_GROUPS:,} combinations, got {len(values) * len(levels):,}")
    weights = np.ones(len(table)) if weight is None else non_negative(weight, "weight")
    check_length(weights, "weight", len(table))
    if not len(rows := np.flatnonzero(weights)):
        raise InputError("weight needs at least one positive value, got only zeros")
    if len(rows) > check_count(max_rows, "max_rows", 1, MAX_ROWS):
        rows = np.sort(generator(random_state).choice(rows, max_rows, replace=False))
    people, weights, records = take_rows(table, rows), weights[rows], []
    for level in levels:
        for value in values:
            changed = _replaced(people, {column: value} | ({} if second is None else {second: level}))
            risk = predict_risk(model, changed, cause=cause, horizon=horizon)
            spread = np.quantile(risk, [0.1, 0.9], weights=weights, method="inverted_cdf")
            records.append((level, value, np.average(risk, weights=weights), *spread))
    result, names = pd.DataFrame(records, columns=["level", "value", "risk", "p10", "p90"]), column_names(table)
    if second is None:
        return PartialEffect(cause, horizon, result.drop(columns="level"), names[column])
    return PartialEffect(cause, horizon, result, names[column], names[second])


def permutation_importance(
    model: Any,
    X: Any,
    y: OutcomeLike,
    *,
    cause: Cause | None = None,
    horizon: float,
    variables: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
    n_repeats: int = 10,
    censoring: Any = "auto",
    level: float = 0.95,
    random_state: Any = 0,
) -> TableResult:
    """Estimate how much the Brier score worsens when a predictor is shuffled among the people.

    Use people to whom the model was not fitted. The result says what this model relies on: of two predictors that
    carry the same information, it may need one, or a little of each, so shuffle such predictors together. The limits
    are for the sampling of these people, with the model fixed.

    Parameters
    ----------
    model : anything that `predict_risk` takes, but `Curves`
    X : table or array of shape (n, n_covariates)
    y : Outcome or table with columns ``duration`` and ``event``
        Weights, clusters and delayed entry are honoured. With weights, values are drawn in proportion to them.
    cause : int or str, optional
        It may be left out if `y` has one cause.
    horizon : float
    variables : list, or dict of lists, optional
        The columns to shuffle, by name or position; a dict names groups that are shuffled together. By default, each
        column that the model reads.
    n_repeats : int
        The number of shuffles, at least 2.
    censoring : "auto", "marginal" or a CoxCensoring
        The same censoring weights serve before and after shuffling.
    level : float
        Of the confidence limits.
    random_state : int or Generator

    Returns
    -------
    TableResult
        Its table has ``variable``, ``value`` (the rise in the Brier score), ``se``, ``lower`` and ``upper``, with the
        largest value first.

    References
    ----------
    Fisher A, Rudin C, Dominici F. All models are wrong, but many are useful. J Mach Learn Res 2019;20(177):1–81.

    Examples
    --------
    >>> model = fe.CauseSpecificCox().fit(*fe.datasets.load_mgus2(return_X_y=True, half="train"))
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True, half="valid")
    >>> fe.permutation_importance(model, X, y, cause=2, horizon=120).table["variable"][0]
    'age'
    """
    table, y, rng = _table(model, X), as_outcome(y), generator(random_state)
    y.check_rows(X if isinstance(X, pd.DataFrame) else table, "X")
    check_count(n_repeats, "n_repeats", 2, MAX_GROUPS)
    groups, cause, timeline = _groups(model, table, variables), y.causes[y.cause_code(cause) - 1], y.timeline
    risk = predict_risk(model, table, cause=cause, horizon=horizon)
    status = Status(y, cause, horizon, scoring_weights(y, censoring, horizon, [risk], table))
    loss = (status.case - timeline.sort(risk)) ** 2
    donors = [
        rng.permutation(len(y)) if y.weight is None else rng.choice(len(y), len(y), p=timeline.weight / len(y))
        for _ in range(n_repeats)
    ]
    records = []
    for name, columns in groups.items():
        rises = np.empty((n_repeats, len(y)))
        for rise, donor in zip(rises, donors, strict=True):
            rows = timeline.unsort(timeline.order[donor])
            changed = _replaced(table, {j: _column(table, j).array.take(rows) for j in columns})
            shuffled = timeline.sort(predict_risk(model, changed, cause=cause, horizon=horizon))
            rise[:] = (status.case - shuffled) ** 2 - loss
        mean = rises.mean(axis=0)
        as_donor = np.bincount(np.ravel(donors), ((rises - mean) * status.ipcw).ravel(), len(y)) / (n_repeats - 1)
        estimate = Estimate(
            "importance", float(status.ipcw @ mean), y, status.weighting.influence(mean) + as_donor, level
        )
        records.append((name, estimate.value, estimate.se, estimate.lower, estimate.upper))
    result = pd.DataFrame(records, columns=["variable", "value", "se", "lower", "upper"])
    return TableResult(
        cause, status.horizon, result.sort_values("value", ascending=False, kind="stable", ignore_index=True)
    )


def _table(model: Any, X: Any) -> Any:
    if isinstance(model, Curves):
        raise InputError("model needs to predict from X, but Curves are predictions that have already been made")
    return as_table(X)


def _cause(model: Any, cause: Cause | None) -> Cause:
    if cause is None and len(known := model_causes(model) or (1,)) > 1:
        raise InputError(f"cause is needed, because there are several: {list(known)}")
    return known[0] if cause is None else cause


def _position(table: Any, variable: Any, name: str) -> int:
    names = column_names(table)
    if isinstance(variable, int | np.integer) and str(variable) not in names:
        return check_count(variable, name, 0, len(names) - 1)
    require_columns([str(variable)], names, name)
    return names.index(str(variable))


def _groups(model: Any, table: Any, variables: Any) -> dict[str, list[int]]:
    """The positions of the columns that are shuffled together, by name."""
    names = column_names(table)
    if variables is None:
        steps, final = unwrap(model)
        read = () if steps else getattr(final, "feature_names_in_", ())
        variables = list(read) if len(read) and set(read) <= set(names) else names
    if not isinstance(variables, Mapping):
        variables = {names[_position(table, each, "variables")]: each for each in plain_list(variables)}
    return {
        name: [_position(table, each, "variables") for each in plain_list(group)] for name, group in variables.items()
    }


def _column(table: Any, j: int) -> pd.Series:
    return table.iloc[:, j] if isinstance(table, pd.DataFrame) else pd.Series(table[:, j]).infer_objects()


def _grid(table: Any, j: int, shares: list[float] | None) -> list[Any]:
    """A column's categories or few values; otherwise its quantiles at `shares`, or evenly spaced points."""
    column = _column(table, j).dropna()
    if column.empty:
        raise InputError(f"column {column_names(table)[j]!r} of X needs at least one value, but all are missing")
    if column.dtype == "category":
        return list(column.cat.remove_unused_categories().cat.categories)
    if column.dtype.kind not in "iuf" or column.nunique() <= FEW_VALUES:
        return in_order(column.unique().tolist())
    if shares:
        return np.unique(np.quantile(column.to_numpy(float), shares, method="inverted_cdf")).tolist()
    low, high = np.quantile(column.to_numpy(float), [0.025, 0.975])
    points = np.linspace(low, high, GRID_SIZE)
    return np.unique(points.round() if column.dtype.kind != "f" else points).tolist()


def _replaced(table: Any, columns: dict[int, Any]) -> Any:
    """A copy of `table` with other values, or one value for everyone, in some `columns`."""
    if not isinstance(table, pd.DataFrame):
        table = table.astype(np.result_type(table.dtype, float) if table.dtype.kind in "biuf" else object)
        for j, values in columns.items():
            table[:, j] = values
        return table
    table = table.copy(deep=False)
    for j, values in columns.items():
        dtype = table.dtypes.iloc[j]
        if np.ndim(values) == 0 and dtype == "category" and values in dtype.categories:
            values = pd.Categorical([values], dtype=dtype).repeat(len(table))
        table.isetitem(j, values)
    return table
