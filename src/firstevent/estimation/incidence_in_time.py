"""The observed incidence of a cause at many times, less the mean of predicted curves, with their covariance."""

from typing import NamedTuple

import numpy as np

from firstevent.core.arrays import count_passed, head_sums, row_blocks, tail_sums
from firstevent.core.jit import kernel
from firstevent.core.types import Floats, Ints
from firstevent.estimation.status import Status

_BLOCK = 512


class Gaps(NamedTuple):
    """Observed and expected incidence at each of some times.

    Attributes
    ----------
    covariance : of observed minus expected
    next_event : how far one more event would raise the observed incidence, at each time
    """

    observed: Floats
    expected: Floats
    covariance: Floats
    next_event: Floats


def gaps_in_time(status: Status, risks: Floats, times: Floats) -> Gaps:
    """At each time, the figures that a `Status` with that horizon gives.

    `risks` are of shape (n, times), in row order, and `times` ascend. `status` gives the cause and the weights.
    """
    y, last = status.y, _at(status, times[-1])
    if status.is_plain and last.ipcw[last.stop :].any():
        return _in_one_sweep(last, risks, times)
    (observed, expected, next_event), influence = np.empty((3, len(times))), np.empty((len(times), len(y)))
    for t, time in enumerate(times):
        now = _at(status, time)
        incidence, event_free = now.observed(), now.ipcw[now.stop :]
        expected[t], of_expected = now.population_mean(y.timeline.sort(risks[:, t]))
        observed[t], influence[t] = incidence.value, incidence.sorted_influence - of_expected
        if event_free.any():
            next_event[t] = event_free @ event_free / event_free.sum()
        else:
            next_event[t] = next_event[t - 1] if t else 1 / now.size
    return Gaps(observed, expected, y.timeline.covariance(influence), next_event)


def _at(status: Status, time: float) -> Status:
    return status if time == status.horizon else Status(status.y, status.cause, float(time), status.censoring)


def _in_one_sweep(last: Status, risks: Floats, times: Floats) -> Gaps:
    """Aalen–Johansen's influence values at all `times` follow from those at the last, h, if all enter at time 0.

    ``F(h) − F(t)`` is ``S(t)`` times something that only those at risk after t affect. So a row that has ended by t
    has ``U(t) = U(h) − (F(h) − F(t))·L``, L being its influence on log S(h). The others share, in proportion to
    their weights, what makes the values sum to 0.
    """
    timeline, stops, n = last.timeline, last.timeline.stops(times), len(risks)
    weight, survival = timeline.weight, tail_sums(last.ipcw)[stops]
    observed = head_sums(last.ipcw * last.case)[stops]
    on_risk = last.observed().sorted_influence
    on_log_survival = last.weighting.influence((np.arange(n) >= last.stop) / survival[-1])
    rise, at_risk = observed[-1] - observed, tail_sums(weight)[stops]
    shared = (tail_sums(on_risk)[stops] - rise * tail_sums(on_log_survival)[stops]) / at_risk * (observed > 0)
    expected = timeline.unsort(last.population) @ risks
    times_at_risk = count_passed(stops, n)
    by_time = rise, shared, (observed > 0).astype(float), expected
    next_event = survival * tail_sums(weight**2)[stops] / at_risk**2
    by_row = times_at_risk, weight, on_risk, on_log_survival
    times_at_risk, weight, on_risk, on_log_survival = map(timeline.unsort, by_row)  # as the risks are
    if timeline.cluster is None:  # the sums are formed a few rows at a time, which stay in the processor's cache
        unit, size = np.arange(n) % _BLOCK, _BLOCK
    else:
        unit, size = timeline.unsort(timeline.cluster), n
    total, sums = np.zeros((len(times),) * 2), np.empty((min(size, timeline.n_units), len(times)))
    for rows in row_blocks(n, size):
        sums[:] = 0.0
        block = np.ascontiguousarray(risks[rows]), unit[rows], times_at_risk[rows], weight[rows]
        _add_influence(*block, on_risk[rows], on_log_survival[rows], *by_time, n, sums)
        total += sums.T @ sums
    return Gaps(observed, expected, total, next_event)


@kernel
def _add_influence(
    risks: Floats,
    unit: Ints,
    times_at_risk: Ints,
    weight: Floats,
    on_risk: Floats,
    on_log_survival: Floats,
    rise: Floats,
    shared: Floats,
    any_case: Floats,
    expected: Floats,
    n: int,
    sums: Floats,
) -> None:
    """Add each row's influence on observed minus expected, at each time, to the sums of its unit."""
    for i in range(len(risks)):
        own, share, n_times = sums[unit[i]], weight[i] / n, times_at_risk[i]
        w, u, log_s = weight[i], on_risk[i], on_log_survival[i]
        for t in range(len(expected)):
            on_observed = w * shared[t] if t < n_times else (u - rise[t] * log_s) * any_case[t]
            own[t] += on_observed - share * (risks[i, t] - expected[t])
