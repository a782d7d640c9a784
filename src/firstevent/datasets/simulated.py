"""Simulated cohorts whose true cumulative incidence is known."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from sklearn.utils import Bunch

from firstevent.core.checks import (
    as_floats,
    check_count,
    is_number,
    non_negative,
    refuse_rows,
)
from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_COLUMNS, MAX_EVENT_CODES, MAX_PREDICTION_CELLS, MAX_ROWS
from firstevent.core.seeds import generator
from firstevent.core.types import Floats

type Ranges = Sequence[tuple[float, float]]
_SIGNALS = [f"x{j}" for j in range(1, 7)]


def make_synthetic_competing_weibull(
    n_events: int = 3,
    n_samples: int = 3000,
    return_X_y: bool = False,
    base_scale: float = 1000,
    feature_rounding: int | None = 2,
    target_rounding: int | None = 1,
    shape_ranges: Ranges = ((0.4, 0.9), (1.0, 1.0), (1.2, 3)),
    scale_ranges: Ranges = ((1, 20), (1, 10), (1.5, 5)),
    censoring_relative_scale: float | None = 1.5,
    random_state: Any = None,
) -> Any:
    """Simulate a race between Weibull times whose parameters are the features.

    Parameters
    ----------
    n_events, n_samples : int
        The numbers of causes and of people.
    return_X_y : bool
        Return the frames ``(X, y)`` alone.
    base_scale : float
        The unit of `scale_ranges`.
    feature_rounding, target_rounding : int or None
        Decimals kept in the features and the durations. Times are drawn from the rounded features.
    shape_ranges, scale_ranges : pairs (low, high)
        Each person's parameters are uniform within these, a pair per cause, reused in turn for further causes.
    censoring_relative_scale : float or None
        The mean of the exponential censoring time, over the mean time to an event. 0 or None censors nobody.
    random_state : int, NumPy generator or None

    Returns
    -------
    Bunch or tuple
        ``data`` (``shape_1``, ``scale_1``, …), ``target`` (``event``, ``duration``), ``frame`` (both) and the
        function ``true_incidence(X, times)``; or ``(X, y)``.

    Examples
    --------
    >>> X, y = fe.datasets.make_synthetic_competing_weibull(2, 100, return_X_y=True, random_state=0)
    >>> X.columns.tolist()
    ['shape_1', 'scale_1', 'shape_2', 'scale_2']
    """
    n_events = check_count(n_events, "n_events", 1, MAX_EVENT_CODES - 1)
    n = _check_size(n_samples, 2 * n_events)
    shapes = _ranges(shape_ranges, "shape_ranges", n_events)
    scales = _ranges(scale_ranges, "scale_ranges", n_events) * _positive(base_scale, "base_scale")
    rng = generator(random_state)
    low, high = np.hstack([shapes, scales]).reshape(-1, 2).T
    values = _rounded(rng.uniform(low, high, (n, 2 * n_events)), feature_rounding, "feature_rounding")
    if not values.all():
        raise InputError(f"feature_rounding needs more than {feature_rounding} decimals: a parameter was rounded to 0")
    X = pd.DataFrame(values, columns=_parameter_names(n_events))
    y = _race(values[:, 0::2], values[:, 1::2], censoring_relative_scale, np.ones(n), rng)
    y["duration"] = _rounded(y["duration"].to_numpy(), target_rounding, "target_rounding")
    return (X, y) if return_X_y else _bunch(X, y, true_weibull_incidence)


def make_synthetic_competing_complex(
    n_samples: int = 3000,
    *,
    n_noise: int = 10,
    return_X_y: bool = False,
    censoring_relative_scale: float | None = 1.5,
    dependent_censoring: bool = True,
    random_state: Any = None,
) -> Any:
    """Simulate three causes with interactions, thresholds and non-proportional hazards.

    ``x1`` to ``x5`` are standard normal and ``x6`` is 0 or 1.

    Parameters
    ----------
    n_samples : int
        The number of people.
    n_noise : int
        The number of further features, which have no effect.
    return_X_y : bool
        Return the frames ``(X, y)`` alone.
    censoring_relative_scale : float or None
        The typical censoring time, over the mean time to an event. 0 or None censors nobody.
    dependent_censoring : bool
        Whether people with a high ``x1`` or ``x4`` leave sooner.
    random_state : int, NumPy generator or None

    Returns
    -------
    Bunch or tuple
        ``data``, ``target``, ``frame`` (both) and the function ``true_incidence(X, times)``; or ``(X, y)``.

    Examples
    --------
    >>> fe.datasets.make_synthetic_competing_complex(100, n_noise=2, random_state=0).data.shape
    (100, 8)
    """
    n_noise = check_count(n_noise, "n_noise", 0, MAX_COLUMNS - len(_SIGNALS))
    n = _check_size(n_samples, len(_SIGNALS) + n_noise)
    rng = generator(random_state)
    values = rng.standard_normal((n, len(_SIGNALS) + n_noise))
    values[:, 5] = values[:, 5] > 0
    X = pd.DataFrame(values, columns=_SIGNALS + [f"noise_{j + 1}" for j in range(n_noise)], copy=False)
    stay = np.exp(-0.6 * values[:, 0] - 0.4 * values[:, 3]) if dependent_censoring else np.ones(n)
    y = _race(*_complex_parameters(X), censoring_relative_scale, stay, rng)
    return (X, y) if return_X_y else _bunch(X, y, true_complex_incidence)


def true_weibull_incidence(X: pd.DataFrame, times: ArrayLike) -> Floats:
    """Give the true curves of people from `make_synthetic_competing_weibull`.

    Parameters
    ----------
    X : DataFrame
        Rows of its features.
    times : array-like of shape (T,)

    Returns
    -------
    array of shape (n, K + 1, T)
        The probability of being event-free, and then each cause's cumulative incidence.

    Examples
    --------
    >>> X = fe.datasets.make_synthetic_competing_weibull(n_samples=5, random_state=0).data
    >>> fe.datasets.true_weibull_incidence(X, [500, 1000]).shape
    (5, 4, 2)
    """
    n_events = sum(str(name).startswith("shape_") for name in getattr(X, "columns", ()))
    values = _columns(X, _parameter_names(max(n_events, 1)))
    refuse_rows(values <= 0, values, "X", "positive shapes and scales")
    return _incidence(values[:, 0::2], values[:, 1::2], times)


def true_complex_incidence(X: pd.DataFrame, times: ArrayLike) -> Floats:
    """Give the true curves of people from `make_synthetic_competing_complex`.

    Parameters
    ----------
    X : DataFrame
        Rows of its features.
    times : array-like of shape (T,)

    Returns
    -------
    array of shape (n, 4, T)
        The probability of being event-free, and then each cause's cumulative incidence.

    Examples
    --------
    >>> X = fe.datasets.make_synthetic_competing_complex(n_samples=5, random_state=0).data
    >>> fe.datasets.true_complex_incidence(X, [500, 1000]).shape
    (5, 4, 2)
    """
    return _incidence(*_complex_parameters(X), times)


def _complex_parameters(X: pd.DataFrame) -> tuple[Floats, Floats]:
    """Each person's Weibull shapes and scales, a column per cause."""
    x1, x2, x3, x4, x5, x6 = _columns(X, _SIGNALS).T
    shape = [np.exp(0.4 * np.tanh(x3)), 0.8 + 0.7 * x6, np.full(len(x1), 2.0)]
    speed = [
        0.5 * x1 + 0.8 * np.tanh(x1 * x2),
        0.7 * np.sin(1.5 * x3) + 0.9 * ((x4 > 0) & (x5 > 0)) - 0.2,
        0.5 * np.abs(x2) + 0.5 * x5 * (2 * x6 - 1) - 0.3,
    ]
    return np.column_stack(shape), 3000 * np.exp(-np.column_stack(speed))


def _race(shape: Floats, scale: Floats, relative_scale: Any, stay: Floats, rng: np.random.Generator) -> pd.DataFrame:
    """The first of the Weibull times and of an exponential censoring, whose mean is in proportion to `stay`."""
    times = scale * rng.weibull(shape)
    duration, event = times.min(axis=1), times.argmin(axis=1) + 1
    if relative_scale is not None and relative_scale != 0:
        leaves = rng.exponential(_positive(relative_scale, "censoring_relative_scale") * duration.mean() * stay)
        duration, event = np.minimum(duration, leaves), np.where(leaves < duration, 0, event)
    return pd.DataFrame({"event": event, "duration": duration})


def _incidence(shape: Floats, scale: Floats, times: ArrayLike) -> Floats:
    """Integrate ``S dH_k`` by Gauss–Legendre, in a power of time that removes the hazards' pole at 0."""
    times = non_negative(np.atleast_1d(times), "times")
    nodes, weights = np.polynomial.legendre.leggauss(48)
    shape, scale = np.ascontiguousarray(shape.T), np.ascontiguousarray(scale.T)
    power = 2 * shape / shape.min(axis=0)
    over = (scale * 30 ** (1 / shape)).min(axis=0)  # by then, all but exp(-30) have had an event
    reached = (np.minimum(times[:, None], over)[:, None] / scale) ** shape
    area = np.zeros_like(reached)
    for node, weight in zip((nodes + 1) / 2, weights, strict=True):
        hazard = reached * node**power
        area += hazard * (np.exp(-hazard.sum(axis=1, keepdims=True)) * (weight / node))
    area *= power
    free = np.exp(-reached.sum(axis=1, keepdims=True))
    area *= (1 - free) / np.maximum(area.sum(axis=1, keepdims=True), 1e-300)
    return np.ascontiguousarray(np.concatenate([free, area], axis=1).T)


def _bunch(X: pd.DataFrame, y: pd.DataFrame, truth: Callable[..., Floats]) -> Any:
    return Bunch(data=X, target=y, frame=pd.concat([X, y], axis=1), true_incidence=truth)


def _parameter_names(n_events: int) -> list[str]:
    return [f"{name}_{k + 1}" for k in range(n_events) for name in ("shape", "scale")]


def _columns(X: pd.DataFrame, names: list[str]) -> Floats:
    if not set(names) <= set(arrived := list(getattr(X, "columns", ()))):
        raise InputError(f"X needs the simulated frame, with columns {names}, got {arrived or type(X).__name__}")
    values = as_floats(X[names], "X", ndim=2)
    refuse_rows(~np.isfinite(values), values, "X", "finite, non-missing numbers")
    return values


def _check_size(n_samples: Any, n_columns: int) -> int:
    return check_count(n_samples, "n_samples", 1, min(MAX_ROWS, MAX_PREDICTION_CELLS // n_columns))


def _positive(value: Any, name: str) -> float:
    if not (is_number(value) and value > 0):
        raise InputError(f"{name} needs a positive number, got {value!r}")
    return float(value)


def _ranges(ranges: Ranges, name: str, n_events: int) -> Floats:
    pairs = non_negative(ranges, name, ndim=2)
    if pairs.shape[1] != 2 or not len(pairs) or not ((pairs[:, 0] > 0) & (pairs[:, 0] <= pairs[:, 1])).all():
        raise InputError(f"{name} needs pairs (low, high) with 0 < low <= high, got {ranges!r}")
    return pairs[np.arange(n_events) % len(pairs)]


def _rounded(values: Floats, decimals: int | None, name: str) -> Floats:
    return values if decimals is None else values.round(check_count(decimals, name, -15, 15))
