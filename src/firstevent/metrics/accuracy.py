"""How often the most probable state at a time is the one observed, and how many people are in each state."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from firstevent.core.arrays import divide
from firstevent.core.checks import as_floats, non_negative, probabilities, refuse_rows
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.jit import kernel
from firstevent.core.outcome import Outcome, OutcomeLike, as_outcome, case_weights
from firstevent.core.precision import PROBABILITY_SLACK
from firstevent.core.ties import count_before, earliest_tied, is_tied, latest_tied
from firstevent.core.types import Floats, Ints
from firstevent.estimation.status import marginal_weighting

EVENT_FREE = "event-free"


class AccuracyInTime(NamedTuple):
    """The result of `accuracy_in_time`.

    Attributes
    ----------
    accuracy : array
        The accuracy at each horizon.
    taus : array
        The horizons.

    Examples
    --------
    >>> fe.accuracy_in_time(fe.Outcome([1, 4], [1, 0]), [[[0.4], [0.6]], [[0.9], [0.1]]], [3]).taus
    array([3.])
    """

    accuracy: Floats
    taus: Floats


def accuracy_in_time(
    y: OutcomeLike,
    y_pred: ArrayLike,
    time_grid: ArrayLike,
    quantiles: ArrayLike | None = None,
    *,
    taus: ArrayLike | None = None,
    weighted: bool = False,
) -> AccuracyInTime:
    """The share of people whose most probable state at each horizon is the state that they were in.

    A person's state is their cause if it has happened by the horizon, and otherwise event-free. Among equally
    probable states the first is predicted. Sampling weights count; clusters do not alter a share.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
    y_pred : array of shape (n_samples, n_causes + 1, n_times)
        The probability of being event-free, then of each of `y`'s causes, at each time of `time_grid`.
    time_grid : array of shape (n_times,)
        By default the horizons are all its times, in ascending order.
    quantiles : array of numbers in [0, 1], optional
        Use these quantiles of the grid instead, by the inverted distribution function, without repeats.
    taus : array, optional
        Use these times of the grid instead.
    weighted : bool
        If False, those censored at or before a horizon are left out, which over-represents early events. If True,
        they hand their weight to those still followed, which is unbiased under independent censoring and entry.

    Returns
    -------
    AccuracyInTime
        ``accuracy`` and ``taus``, which can be unpacked.

    References
    ----------
    Alberge, Maladière, Grisel, Abécassis and Varoquaux, AISTATS 2025.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 4, 4], [1, 0, 1, 0])
    >>> y_pred = [[[0.4], [0.6]], [[0.9], [0.1]], [[0.3], [0.7]], [[0.8], [0.2]]]
    >>> fe.accuracy_in_time(y, y_pred, [3]).accuracy.round(2)
    array([0.67])
    """
    if not isinstance(weighted, bool | np.bool_):
        raise InputError(f"weighted needs True or False, got {weighted!r}")
    y, grid = as_outcome(y), _times(time_grid, "time_grid")
    horizons = _horizons(grid, quantiles, taus)
    predictions, columns = _predictions(y, y_pred, grid), _columns(grid, horizons)
    if weighted:
        table = _weighted_table(y, predictions, columns, horizons)
    else:
        table = _plain_table(y, predictions, columns, horizons, "Pass weighted=True, which allows for it")
    total = table.sum(axis=(1, 2))
    if not total.all():
        raise NotEstimableError(f"accuracy is unknown at time {horizons[total == 0][0]:.12g}: everyone is censored")
    return AccuracyInTime(np.trace(table, axis1=1, axis2=2) / total, horizons)


def event_counts_in_time(y: OutcomeLike, time_grid: ArrayLike, y_pred: ArrayLike | None = None) -> pd.DataFrame:
    """Count the people in each state at each time: as observed or, given `y_pred`, as most probable.

    Those censored at or before a time are left out either way. Sampling weights are scaled to average 1.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
        Delayed entry is refused.
    time_grid : array of shape (n_times,)
    y_pred : array of shape (n_samples, n_causes + 1, n_times), optional
        As in `accuracy_in_time`.

    Returns
    -------
    DataFrame
        ``time``, ``event`` ("event-free" or a cause) and ``count``.

    Examples
    --------
    >>> fe.event_counts_in_time(fe.Outcome([1, 2, 4, 4], [1, 0, 1, 0]), [3])["count"].tolist()
    [2, 1]
    """
    y, grid = as_outcome(y), _times(time_grid, "time_grid")
    if EVENT_FREE in y.causes:
        raise InputError(f"y has a cause named {EVENT_FREE!r}, the label of those without one. Is it a censoring code?")
    times = np.unique(grid)
    predictions = np.broadcast_to(0.0, (len(y), 1, len(grid))) if y_pred is None else _predictions(y, y_pred, grid)
    table = _plain_table(y, predictions, _columns(grid, times), times, "aalen_johansen gives each state's share")
    count = table.sum(axis=2 if y_pred is None else 1).T.ravel()
    states = np.array([EVENT_FREE, *y.causes], dtype=object)
    return pd.DataFrame(
        {
            "time": np.tile(times, len(states)),
            "event": states.repeat(len(times)),
            "count": count.astype(np.int64) if y.weight is None else count,
        }
    )


def _times(values: ArrayLike, name: str) -> Floats:
    times = non_negative(np.atleast_1d(values), name)
    if not len(times):
        raise InputError(f"{name} needs at least one value, got none")
    return times


def _horizons(grid: Floats, quantiles: ArrayLike | None, taus: ArrayLike | None) -> Floats:
    if quantiles is None:
        return np.unique(grid) if taus is None else _times(taus, "taus").copy()
    if taus is not None:
        raise InputError("quantiles and taus each choose the horizons, so only one may be given; got both")
    levels = _times(quantiles, "quantiles")
    refuse_rows(levels > 1, levels, "quantiles", "numbers in [0, 1]", ". To name times, use taus")
    return np.unique(np.quantile(grid, levels, method="inverted_cdf"))


def _columns(grid: Floats, horizons: Floats) -> Ints:
    """The place of each horizon in the grid."""
    order = np.argsort(grid, kind="stable")
    columns = order.take(count_before(grid[order], horizons), mode="clip")
    refuse_rows(~is_tied(grid[columns], horizons), horizons, "taus", "times of time_grid")
    return columns


def _predictions(y: Outcome, y_pred: ArrayLike, grid: Floats) -> Floats:
    single = type(y_pred) is np.ndarray and y_pred.dtype == np.float32  # too large to copy for nothing
    array = np.asarray(y_pred) if single else as_floats(y_pred, "y_pred", ndim=3)
    if array.shape != (shape := (len(y), len(y.causes) + 1, len(grid))):
        raise InputError(
            f"y_pred needs shape {shape}: people, then event-free and the causes {list(y.causes)}, then the times "
            f"of time_grid; got {array.shape}. If y lacks a cause that was predicted, declare it with Outcome(causes=…)"
        )
    return array


def _plain_table(y: Outcome, y_pred: Floats, columns: Ints, horizons: Floats, instead: str) -> Floats:
    if y.entry is not None:
        raise InputError(f"entry is not supported in plain counts, which miss those who never entered. {instead}")
    _check_steps(y, horizons)
    if y.rounding:
        y = y.replace(duration=y.rounding.ends(y.duration), rounded=None)
    return _table(y, y_pred, columns, horizons, case_weights(y), np.nextafter(latest_tied(horizons), np.inf))


def _check_steps(y: Outcome, horizons: Floats) -> None:
    if y.rounding:
        y.timeline.check_horizons(horizons[y.rounding.splits_a_step(horizons)], "time")


def _weighted_table(y: Outcome, y_pred: Floats, columns: Ints, horizons: Floats) -> Floats:
    last = y.timeline.check_horizon(float(horizons.max()), "horizon")
    _check_steps(y, horizons)
    if pieces := y.pieces:
        y, y_pred = pieces.y, y_pred[pieces.rows]
    ipcw = y.timeline.unsort(marginal_weighting(y.timeline, last).ipcw)
    table = _table(y, y_pred, columns, horizons, ipcw, earliest_tied(horizons))
    free, event_free = np.maximum(1 - table[:, 1:].sum(axis=(1, 2)), 0), table[:, 0].sum(axis=1)
    if (unseen := (event_free == 0) & (free > 1e-9)).any():
        raise NotEstimableError(f"entry leaves nobody under observation at horizon {horizons[unseen][0]:.12g}")
    table[:, 0] *= divide(free, event_free)[:, None]
    return table


def _table(y: Outcome, y_pred: Floats, columns: Ints, horizons: Floats, on_event: Floats, followed: Floats) -> Floats:
    """Sum weights by horizon, observed state and predicted state.

    Those who have had an event weigh `on_event`. The others count if their duration is at least `followed`.
    """
    table = np.zeros((len(horizons), len(y.causes) + 1, y_pred.shape[1]))
    entry = np.full(len(y), -np.inf) if y.entry is None else np.where(y.entry > 0, latest_tied(y.entry), -np.inf)
    event_time = np.where(y.code > 0, earliest_tied(y.duration), np.inf)
    people = y.duration, event_time, y.code, entry, case_weights(y), on_event
    if not _tally(y_pred, columns, horizons, followed, *people, table):
        probabilities(y_pred, "y_pred", ndim=3)
    return table


@kernel
def _tally(
    y_pred: Floats,
    columns: Ints,
    horizons: Floats,
    followed: Floats,
    duration: Floats,
    event_time: Floats,
    code: Ints,
    entry: Floats,
    weight: Floats,
    on_event: Floats,
    table: Floats,
) -> bool:
    """Fill `table` in one pass over the predictions, and say whether those read were all probabilities."""
    valid = True
    for i in range(len(duration)):
        for t in range(len(columns)):
            best, highest = 0, -1.0
            for k in range(y_pred.shape[1]):
                p = y_pred[i, k, np.uint64(columns[t])]
                valid &= (p >= -PROBABILITY_SLACK) & (p <= 1 + PROBABILITY_SLACK)
                best = k if p > highest else best
                highest = p if p > highest else highest
            if event_time[i] <= horizons[t]:
                table[t, np.uint64(code[i]), np.uint64(best)] += on_event[i]
            elif duration[i] >= followed[t] and entry[i] < horizons[t]:
                table[t, 0, np.uint64(best)] += weight[i]
    return valid
