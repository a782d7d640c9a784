"""The Brier score averaged over time."""

import numpy as np
from numpy.typing import ArrayLike

from firstevent.core.checks import as_floats, non_negative, probabilities
from firstevent.core.errors import InputError
from firstevent.core.estimate import Estimate
from firstevent.core.jit import summing_kernel
from firstevent.core.outcome import OutcomeLike
from firstevent.core.types import Cause, Floats, Ints
from firstevent.estimation.groups import divide
from firstevent.estimation.status import Censoring, Status, marginal_weighting, status_at
from firstevent.metrics.brier import IN_UNIT_RANGE, brier_of
from firstevent.metrics.sample import Sample


def integrated_brier_score(
    y: OutcomeLike, risk: ArrayLike, times: ArrayLike, *, cause: Cause, censoring: Censoring = None, level: float = 0.95
) -> Estimate:
    """Estimate the trapezoid of the Brier score over `times`, divided by their span.

    Parameters
    ----------
    risk : array-like of shape (n, n_times)
        Each column is the predicted cumulative incidence of `cause` by the matching time.
    times : array-like of shape (n_times,)
        At least two distinct times, in any order.
    """
    grid = non_negative(times, "times")
    order = np.argsort(grid)
    grid = grid[order]
    if len(grid) < 2 or not np.diff(grid).all():
        raise InputError(f"times needs at least two times and no repeats, got {grid}")
    status = status_at(y, cause, grid[-1], censoring)
    status.y.check_rows(risk, "risk")
    risks = as_floats(risk, "risk", ndim=2)
    if risks.shape[1] != len(grid):
        raise InputError(f"risk needs one column for each of the {len(grid)} times, got shape {risks.shape}")
    risks = probabilities(risks if np.all(np.diff(order) > 0) else risks[:, order], ndim=2)
    return integrated_brier_of(status, risks, grid, level)


def integrated_brier_of(status: Status, risks: Floats, times: Floats, level: float = 0.95) -> Estimate:
    """See `integrated_brier_score`. `risks` are in row order, and `times` ascend to the horizon of `status`."""
    steps = np.diff(times) / (2 * (times[-1] - times[0]))
    width = np.append(steps, 0.0) + np.append(0.0, steps)
    value, influence = (_marginal if status.censoring is None else _modelled)(status, risks, times, width)
    return Estimate("integrated_brier", value, status.y, influence, level, IN_UNIT_RANGE, sample_variance=True)


def _modelled(status: Status, risks: Floats, times: Floats, width: Floats) -> tuple[float, Floats]:
    """Under a censoring model the weights differ by person and time, so each time is scored by itself."""
    value, influence = 0.0, np.zeros(len(risks))
    for column, time, share in zip(risks.T, times, width, strict=True):
        brier = brier_of(Sample(Status(status.y, status.cause, time, status.censoring), status.timeline.sort(column)))
        value += share * brier.value
        influence += share * brier.sorted_influence
    return float(value), influence


def _marginal(status: Status, risks: Floats, times: Floats, width: Floats) -> tuple[float, Floats]:
    """Marginal weights depend on time alone, so one pass over the risks gives every sum that is needed."""
    timeline, n = status.timeline, len(risks)
    limit = marginal_weighting(timeline, status.horizon)
    weight, stops, staying = limit.weight, timeline.stops(times), timeline.event_free(timeline.weight, times)
    event_share = limit.share.copy()
    event_share[status.stop :] = 0.0
    survival = 1 - np.append(0.0, np.cumsum(event_share * weight))[stops]
    if np.any((staying < 1e-9) & (survival > 1e-9)):
        marginal_weighting(timeline, times[np.argmax(staying < 1e-9)])  # raises: nobody is under observation then
    staying_share = divide(survival, staying) * width

    # A row is under observation and event-free from time index `begin` up to `end`.
    end = np.repeat(np.arange(len(times) + 1, dtype=np.int32), np.diff(stops, prepend=0, append=n))
    begin = timeline.times_before_entry(times)
    unsort = timeline.unsort
    rows = unsort(begin), unsort(end), unsort(status.case.astype(np.int8)), unsort(weight)
    while_staying, after_end = np.empty((2, n))
    at_time = _losses(risks, *rows, width, staying_share, while_staying, after_end)
    while_staying, after_end = timeline.sort(while_staying), timeline.sort(after_end) * event_share

    on_events, on_times = after_end * weight, at_time * staying_share
    on_survival = on_events + np.bincount(stops, on_times, n + 1)[:n]
    through_staying = np.append(0.0, np.cumsum(divide(on_times, staying)))
    derivative = while_staying + after_end + limit.pull(on_survival, on_events)
    derivative -= through_staying[end] - through_staying[begin]
    return float(on_events.sum() + on_times.sum()), derivative * weight


@summing_kernel
def _losses(
    risks: Floats,
    begin: Ints,
    end: Ints,
    case: Ints,
    weight: Floats,
    width: Floats,
    staying_share: Floats,
    while_staying: Floats,
    after_end: Floats,
) -> Floats:
    """Fill in each row's loss while event-free and after its end; return each time's loss among the event-free."""
    n, n_times = risks.shape
    at_time = np.zeros(n_times)
    for i in range(n):
        before = after = 0.0
        for t in range(np.uint64(begin[i]), np.uint64(end[i])):  # unsigned indices need no wrap-around check
            square = risks[i, t] * risks[i, t]
            before += staying_share[t] * square
            at_time[t] += weight[i] * square
        for t in range(np.uint64(end[i]), np.uint64(n_times)):
            after += width[t] * (case[i] - risks[i, t]) ** 2
        while_staying[i], after_end[i] = before, after
    return at_time
