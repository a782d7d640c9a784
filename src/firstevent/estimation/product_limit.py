"""Censoring weights from the product limit, and their derivatives.

Everything is in time order. Tied events are taken one after another, which leaves the product limit exactly as it
is, so the sweeps need no rule for ties beyond the order itself. At position i, w_i is the case weight, R_i the weight
of the others of its group then at risk, Y_i = R_i + w_i, and S_i the group's product limit just before it.
"""

from functools import cached_property

import numpy as np

from firstevent.core.arrays import count_passed, divide, head_sums, sums_by, tail_sums
from firstevent.core.jit import kernel, summing_kernel
from firstevent.core.timeline import Timeline
from firstevent.core.types import Bools, Floats, Ints
from firstevent.estimation.weighting import GroupWeighting, PairWeights, Weighting, group_sums


class ProductLimit(Weighting):
    """The `Weighting` under censoring and entry that are independent of the outcome, within each group.

    An event at T stands for S(T−)/Y(T) of its group per unit of case weight; without delayed entry that is
    1/(n·G(T−)). Those under observation and event-free at the horizon share S(h).

    The sweeps run when they are first needed.
    """

    separable = True

    def __init__(self, timeline: Timeline, horizon: float, group: Ints | None = None, n_groups: int = 1) -> None:
        self.timeline, self.horizon, self.stop = timeline, horizon, timeline.stop(horizon)
        self.group = np.zeros(len(timeline), np.int16) if group is None else group
        self.weight = timeline.weight_entered(horizon)
        self._n_groups, self._is_weighted = n_groups, timeline.is_weighted or timeline.entry is not None

    @cached_property
    def _swept(self) -> tuple[Floats, Floats, Floats, Floats]:
        timeline, others, share = self.timeline, np.empty(self.stop), np.empty(len(self.timeline))
        event_free = _risk_sets(self.weight, self.group, self._n_groups, *timeline.entries, others)
        return share, others, _shares(timeline.code, self.weight, self.group, others, event_free, share), event_free

    @property
    def share(self) -> Floats:
        """The IPC weight per unit of case weight."""
        return self._swept[0]

    @property
    def others(self) -> Floats:
        """R_i, for each row that ends by the horizon."""
        return self._swept[1]

    @property
    def survival(self) -> Floats:
        """S(h) in each group."""
        return self._swept[2]

    @property
    def event_free(self) -> Floats:
        """The weight under observation and event-free at the horizon, in each group."""
        return self._swept[3]

    def at(self, horizon: float) -> Weighting:
        """The weights at another horizon."""
        return ProductLimit(self.timeline, horizon, self.group, self._n_groups)

    def within(self, group: Ints, n_groups: int) -> GroupWeighting:
        """A product limit in each group, which needs censoring to be independent only within it."""
        return ProductLimit(self.timeline, self.horizon, group, n_groups)

    @cached_property
    def ipcw(self) -> Floats:
        """The share of its group that each row stands for."""
        return self.share * self.weight if self._is_weighted else self.share

    @property
    def undecided(self) -> Floats:
        """The share of each group left event-free when its follow-up ran out before the horizon."""
        return np.where(self.event_free > 0, 0.0, self.survival)

    @cached_property
    def emptied(self) -> Bools:
        """Whether an event took each group's last person at risk while others had yet to enter."""
        n_groups = self._n_groups
        if self.timeline.entry is None:
            return np.zeros(n_groups, bool)
        counted = np.flatnonzero(self.weight)
        last = np.zeros(n_groups, np.int64)
        last[self.group[counted]] = counted
        alone = np.flatnonzero((self.others == 0) & (self.ipcw[: self.stop] > 0))
        return np.bincount(self.group[alone[alone < last[self.group[alone]]]], minlength=n_groups) > 0

    def log_derivative(self, on_survival: Floats, on_size: Floats) -> Floats:
        """Differentiate ``Σ on_survival[i]·log S_i − Σ on_size[i]·log Y_i`` in each case weight.

        Past the horizon S_i is `survival` and Y_i is `event_free`.
        """
        return self._add_log_derivative(on_survival, on_size, np.zeros(len(on_size)))

    def _add_log_derivative(self, on_survival: Floats, on_size: Floats, result: Floats) -> Floats:
        arrays = self.timeline.code, self.weight, self.group, self.others, self.event_free
        return _log_derivative(*arrays, *self.timeline.entries, on_survival, on_size, result)

    def derivative(self, gradient: Floats) -> Floats:
        """Differentiate ``gradient @ ipcw`` in each case weight."""
        terms = gradient * self.ipcw
        return self._add_log_derivative(terms, terms, gradient * self.share)

    def influence(self, gradient: Floats) -> Floats:
        """The influence values of ``gradient @ ipcw``; with groups, each row's influence on its own group."""
        result = self.derivative(gradient)
        return np.multiply(result, self.weight, out=result) if self._is_weighted else result

    def pair_weights(self) -> PairWeights:
        """Everyone at risk just after a case is a comparator, and weighs as the case does per unit of case weight."""
        timeline = self.timeline
        return PairWeights(self.ipcw * self.share, self.weight, None if timeline.entry is None else timeline.first)

    def pair_influence(self, on_case: Floats, on_later: Floats, on_ipcw: Floats) -> Floats:
        """See `Weighting.pair_influence`. A case's share enters ``as_case`` twice."""
        ipcw = self.ipcw[: self.stop]
        on_case, on_ipcw = on_case * ipcw * self.share[: self.stop], on_ipcw * ipcw
        on_share = np.append(2 * on_case + on_ipcw, np.zeros(len(on_later) - self.stop))
        influence = self.weight * (on_later + self.log_derivative(on_share, on_share))
        influence[: self.stop] += on_case + on_ipcw
        return influence

    def squared_error(self, case: Floats, risks: Floats, times: Floats, width: Floats) -> tuple[float, Floats]:
        """See `Weighting.squared_error`. These weights depend on time alone, so one pass over the risks is enough."""
        timeline, n, weight = self.timeline, len(risks), self.weight
        stops, event_free = timeline.stops(times), timeline.event_free(timeline.weight, times)
        event_share = self.share.copy()
        event_share[self.stop :] = 0.0
        survival = 1 - head_sums(event_share * weight)[stops]
        free_share = divide(survival, event_free) * width

        # A row is under observation and event-free from time index `begin` up to `end`.
        end = count_passed(stops, n)
        begin = timeline.times_before_entry(times)
        unsort = timeline.unsort
        rows = unsort(begin), unsort(end), unsort(case.astype(np.int8)), unsort(weight)
        while_free, after_end = np.empty((2, n))
        at_time = _losses(risks, *rows, width, free_share, while_free, after_end)
        while_free, after_end = timeline.sort(while_free), timeline.sort(after_end) * event_share

        on_events, on_times = after_end * weight, at_time * free_share
        on_survival = on_events + np.bincount(stops, on_times, n + 1)[:n]
        through_risk_set = head_sums(divide(on_times, event_free))
        derivative = while_free + after_end + self.log_derivative(on_survival, on_events)
        derivative -= through_risk_set[end] - through_risk_set[begin]
        return float(on_events.sum() + on_times.sum()), derivative * weight


def weight_at_risk(timeline: Timeline) -> Floats:
    """Y_i of everyone together, at every position."""
    at_risk = tail_sums(timeline.weight)[:-1]
    if timeline.entry is not None:
        at_risk -= tail_sums(sums_by(timeline.first, timeline.weight, len(timeline)))[1 : len(timeline) + 1]
    return at_risk


@kernel
def _risk_sets(weight: Floats, group: Ints, n_groups: int, entrant: Ints, first: Ints, others: Floats) -> Floats:
    """Fill in R_i going backwards, adding each row at its end and taking it out at its entry; return `event_free`."""
    stop = len(others)
    total = np.zeros(n_groups)
    count = np.zeros(n_groups, np.int64)  # tells an empty set from the rounding error that subtraction leaves
    for i in range(stop, len(weight)):
        total[group[i]] += weight[i]
        count[group[i]] += weight[i] > 0
    event_free = total.copy()
    e = len(entrant) - 1
    for i in range(stop - 1, -1, -1):
        while e >= 0 and first[e] > i:
            g, w = group[entrant[e]], weight[entrant[e]]
            count[g] -= w > 0
            total[g] = total[g] - w if count[g] > 0 else 0.0
            e -= 1
        g = group[i]
        others[i] = total[g]
        total[g] += weight[i]
        count[g] += weight[i] > 0
    return event_free


@kernel
def _shares(code: Ints, weight: Floats, group: Ints, others: Floats, event_free: Floats, share: Floats) -> Floats:
    """Fill in `share`, and return `survival`: an event has the share S_i/Y_i, and leaves S_i·R_i/Y_i."""
    survival = np.ones(len(event_free))
    for i in range(len(others)):
        size = others[i] + weight[i]
        inverse = (code[i] > 0) / size if size > 0 else 0.0
        share[i] = survival[group[i]] * inverse
        survival[group[i]] *= others[i] * inverse if inverse > 0 else 1.0
    for i in range(len(others), len(code)):
        g = group[i]
        share[i] = survival[g] / event_free[g] if event_free[g] > 0 else 0.0
    return survival


@kernel
def _log_derivative(
    code: Ints,
    weight: Floats,
    group: Ints,
    others: Floats,
    event_free: Floats,
    entrant: Ints,
    first: Ints,
    on_survival: Floats,
    on_size: Floats,
    result: Floats,
) -> Floats:
    """Differentiate ``Σ a_i·log S_i − Σ b_i·log Y_i``, a being `on_survival` and b `on_size`, in one backward sweep.

    Since log S_i sums log R_e − log Y_e over the events e before i, the whole is Σ_e A_e·log R_e − (A_e + b_e)·log Y_e,
    where A_e is the sum of a over the later rows if e is an event, and otherwise 0. Row j is in Y_e from its entry to
    e = j, and in R_e likewise but for e = j. So with the running sum of each group,

        C_e = C_{e+1} + A_e/R_e − (A_e + b_e)/Y_e,

    its derivative is C at its entry, less C_{j+1} + A_j/R_j; that is added to `result`. The rows past the horizon start
    C at −Σb/`event_free`.
    """
    n, stop = len(code), len(others)
    later = group_sums(group[stop:], len(event_free), on_survival[stop:], None)  # A
    running = group_sums(group[stop:], len(event_free), on_size[stop:], None)  # C
    for k in range(len(event_free)):
        running[k] = -running[k] / event_free[k] if event_free[k] > 0 else 0.0
    e = len(entrant) - 1
    for i in range(stop - 1, -2, -1):
        while e >= 0 and first[e] > i:
            result[entrant[e]] += running[group[entrant[e]]]
            e -= 1
        if i < 0:
            break
        g, size = np.uint16(group[i]), others[i] + weight[i]
        step = later[g] * (code[i] > 0)
        at_end = running[g] + (step / others[i] if others[i] > 0 else 0.0)
        running[g] = at_end - ((step + on_size[i]) / size if size > 0 else 0.0)
        later[g] += on_survival[i]
        result[i] -= at_end
    for i in range(n):  # those followed from the start get the final C
        result[i] += running[np.uint16(group[i])]
    for row in entrant:
        result[row] -= running[group[row]]
    return result


@summing_kernel
def _losses(
    risks: Floats,
    begin: Ints,
    end: Ints,
    case: Ints,
    weight: Floats,
    width: Floats,
    free_share: Floats,
    while_free: Floats,
    after_end: Floats,
) -> Floats:
    """Fill in each row's loss while event-free and after its end; return each time's loss among the event-free."""
    n, n_times = risks.shape
    at_time = np.zeros(n_times)
    for i in range(n):
        before = after = 0.0
        for t in range(np.uint64(begin[i]), np.uint64(end[i])):  # unsigned indices need no wrap-around check
            square = risks[i, t] * risks[i, t]
            before += free_share[t] * square
            at_time[t] += weight[i] * square
        for t in range(np.uint64(end[i]), np.uint64(n_times)):
            after += width[t] * (case[i] - risks[i, t]) ** 2
        while_free[i], after_end[i] = before, after
    return at_time
