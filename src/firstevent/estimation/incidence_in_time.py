"""The observed incidence of a cause at many times, less the mean of predicted curves, with their covariance."""

from typing import NamedTuple

import numpy as np

from firstevent.core.estimate import covariance
from firstevent.core.jit import kernel
from firstevent.core.timeline import tail_sums
from firstevent.core.types import Floats, Ints
from firstevent.estimation.status import Status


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
    y, timeline = status.y, status.timeline
    figures, influence = np.empty((3, len(times))), np.empty((len(y), len(times)))
    swept = 0
    if status.censoring is None and y.entry is None and y.rounding is None:
        swept = int(np.count_nonzero(tail_sums(timeline.weight)[timeline.stops(times)]))
    if swept:
        figures[:, :swept] = _sweep(_at(status, times[swept - 1]), risks, times[:swept], influence)
    for t in range(swept, len(times)):
        now = _at(status, times[t])
        observed, (expected, of_expected) = now.observed(), now.population_mean(timeline.sort(risks[:, t]))
        influence[:, t] = observed.sorted_influence - of_expected
        event_free = now.mass[now.stop :]
        figures[:, t] = observed.value, expected, event_free @ event_free / max(event_free.sum(), 1e-300)
    observed_curve, expected_curve, next_event = figures
    for t in np.flatnonzero(next_event == 0):  # nobody is left
        next_event[t] = next_event[t - 1] if t else 1 / status.size
    return Gaps(observed_curve, expected_curve, covariance(y, influence.T), next_event)


def _at(status: Status, time: float) -> Status:
    return status if time == status.horizon else Status(status.y, status.cause, float(time), status.censoring)


def _sweep(last: Status, risks: Floats, times: Floats, influence: Floats) -> tuple[Floats, Floats, Floats]:
    """Aalen–Johansen's influence values at all `times` follow from those at the last, h, if all enter at time 0.

    ``F(h) − F(t)`` is ``S(t)`` times something that only those at risk after t affect. So a row that has ended by t
    has ``U(t) = U(h) − (F(h) − F(t))·L``, L being its influence on log S. The others share, in proportion to their
    weights, what makes the values sum to 0.
    """
    timeline, stops = last.timeline, last.timeline.stops(times)
    weight, survival = timeline.weight, tail_sums(last.mass)[stops]
    observed = np.append(0.0, np.cumsum(last.mass * last.case))[stops]
    on_risk = last.observed().sorted_influence
    on_log_survival = last.weighting.influence((np.arange(len(weight)) >= last.stop) / survival[-1])
    rise, at_risk = observed[-1] - observed, tail_sums(weight)[stops]
    shared = (tail_sums(on_risk)[stops] - rise * tail_sums(on_log_survival)[stops]) / at_risk * (observed > 0)
    expected = timeline.unsort(last.population) @ risks[:, : len(times)]
    n_at_risk_of = np.searchsorted(stops, np.arange(len(weight)), side="right")
    rows = timeline.order, n_at_risk_of, weight, on_risk, on_log_survival
    _fill(risks, *rows, rise, shared, (observed > 0).astype(float), expected, influence)
    return observed, expected, survival * tail_sums(weight**2)[stops] / at_risk**2


@kernel
def _fill(
    risks: Floats,
    order: Ints,
    n_at_risk_of: Ints,
    weight: Floats,
    on_risk: Floats,
    on_log_survival: Floats,
    rise: Floats,
    shared: Floats,
    any_case: Floats,
    expected: Floats,
    influence: Floats,
) -> None:
    """Fill in the influence values of observed minus expected. Row i is at risk for its first `n_at_risk_of` times."""
    for i in range(len(order)):
        predicted, share = risks[order[i]], weight[i] / len(order)
        for t in range(len(expected)):
            if t < n_at_risk_of[i]:
                on_observed = weight[i] * shared[t]
            else:
                on_observed = (on_risk[i] - rise[t] * on_log_survival[i]) * any_case[t]
            influence[i, t] = on_observed - share * (predicted[t] - expected[t])
