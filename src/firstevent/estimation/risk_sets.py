"""Sums over the risk sets of a partial likelihood, and their transpose, each in linear time.

There is one *term* for each event of positive weight. With ``A[e, i]`` the weight of row i in the risk set of
term e, `RiskSets.sums` multiplies by A and `RiskSets.spread` by its transpose. Rows are in time order; terms are in
order of stratum, and then of time.

The m terms of a stratum cut time into m + 1 *intervals*, numbered on from those of the strata before. A row is at risk
at the terms between the interval in which it enters and that in which it ends, so both products are running sums.
"""

from dataclasses import replace

import numpy as np

from firstevent.core.jit import kernel
from firstevent.core.timeline import Timeline
from firstevent.core.types import Bools, Floats, Ints


class RiskSets:
    """The risk sets of the rows marked `is_event`.

    Parameters
    ----------
    strata : each row's stratum, numbered from 0. A risk set holds rows of its own stratum only.
    efron : whether the l-th of m tied events sees each of them with weight 1 − l/m; if not, Breslow's rule
    censorings : whether the marked rows are censorings, for which those with a tied event are no longer at risk

    Attributes
    ----------
    events : the position of each term's row
    starts : the first position in each term's risk set
    bounds : the first term of each stratum, then the number of terms
    ties : for each run of two or more tied terms, its first term and the term after its last; of shape (runs, 2)
    last : the interval in which each row ends; without strata, the number of terms up to its end
    event_weight : the weight of each term's row
    count : each term's weight, which is the mean weight of the events tied with it
    """

    def __init__(
        self,
        timeline: Timeline,
        is_event: Bools,
        strata: Ints | None = None,
        *,
        efron: bool = True,
        censorings: bool = False,
    ) -> None:
        self.timeline, self.is_event, self.strata = timeline, is_event, strata
        self.efron, self._censorings = efron, censorings
        n, events = len(timeline), np.flatnonzero(is_event & (timeline.weight > 0))
        self.bounds = np.array([0, len(events)])
        if strata is not None:
            events = events[np.argsort(strata[events], kind="stable")]
            self.bounds = np.searchsorted(strata[events], np.arange(strata.max() + 2))
        self.events, time = events, timeline.time[events]
        repeats = np.zeros(len(time) + 1, bool)
        repeats[1:-1] = time[1:] == time[:-1]
        repeats[self.bounds] = False
        self.ties = np.flatnonzero(repeats[1:] != repeats[:-1]).reshape(-1, 2) + np.array([0, 1])
        self.starts = _run_starts(timeline.time, timeline.code, events, self.ties, censorings)
        self.last = _intervals(self.starts, self.bounds, strata, np.empty(n, np.uint32))
        first = self.last[:0]
        if timeline.entry is not None:
            stratum = np.zeros(n, np.int64) if strata is None else strata.astype(np.int64)
            earlier = np.searchsorted(stratum[events] * n + self.starts, stratum * n + timeline.first)
            first = (earlier + stratum).astype(np.uint32)
        self._layout = first, self.last, self.bounds, events, self.ties if efron else self.ties[:0]
        self.event_weight = timeline.weight[events]
        self.count = self.tie_mean(self.event_weight)

    def reweighted(self, weight: Floats) -> RiskSets:
        """The same risk sets under other case weights; a weight of 0 leaves a row out."""
        timeline = replace(self.timeline, weight=weight)
        return RiskSets(timeline, self.is_event, self.strata, efron=self.efron, censorings=self._censorings)

    def tie_mean(self, terms: Floats) -> Floats:
        """Replace each term's value, along the last axis, by the mean over the terms tied with it."""
        mean = terms.copy()
        _average_ties(self.ties, np.atleast_2d(mean))
        return mean

    def sums(self, a: Floats, b: Floats) -> Floats:
        """Sum ``a·b`` over each term's risk set. `b` may have a first axis, of several such arrays."""
        total = np.empty((*b.shape[:-1], len(self.events)))
        _sum_risk_sets(a, np.atleast_2d(b), *self._layout, self._per_interval(), np.atleast_2d(total))
        return total

    def spread(self, terms: Floats, out: Floats | None = None) -> Floats:
        """For each row, sum the values of the terms in whose risk sets it is. `terms` may have a first axis."""
        rows = np.empty((*terms.shape[:-1], len(self.last))) if out is None else out
        _spread_terms(np.atleast_2d(terms), *self._layout, self._per_interval(), np.atleast_2d(rows))
        return rows

    def nelson_aalen(self) -> Floats:
        """Each row's cumulative hazard while it is at risk, if nothing has any effect."""
        weight = self.timeline.weight
        return self.spread(self.count / self.sums(weight, np.ones(len(weight))))

    def _per_interval(self) -> Floats:
        return np.empty(len(self.events) + len(self.bounds))

    def add_estimation_term(self, risk: Floats, jumps: Floats, g: Floats, z: Floats, out: Floats) -> None:
        """Add to `out` the influence of estimating A on ``g @ sums(risk, 1) − jumps @ sums(risk, z)``: here none."""


@kernel
def _run_starts(time: Floats, code: Ints, events: Ints, ties: Ints, censorings: bool) -> Ints:
    """The first position tied with each term; for censorings, the first after the events at that time."""
    starts, run, e = events.copy(), 0, 0
    while e < len(events):
        start, stop = events[e], e + 1
        if start > 0 and time[start - 1] == time[start]:
            first = np.searchsorted(time, time[start])
            while censorings and code[first] > 0:
                first += 1
            start = first
        if run < len(ties) and ties[run, 0] == e:
            stop, run = ties[run, 1], run + 1
        while e < stop:
            starts[e] = start
            e += 1
    return starts


@kernel
def _intervals(starts: Ints, bounds: Ints, strata: Ints | None, last: Ints) -> Ints:
    """The interval in which each row ends: the terms of its stratum that start by then, plus that stratum's number."""
    passed = bounds[:-1].copy()
    for i in range(len(last)):
        s = 0 if strata is None else strata[i]
        while passed[s] < bounds[s + 1] and starts[passed[s]] <= i:
            passed[s] += 1
        last[i] = passed[s] + s
    return last


@kernel
def _average_ties(ties: Ints, values: Floats) -> None:
    for terms in values:
        for run in range(len(ties)):
            mean = 0.0
            for e in range(ties[run, 0], ties[run, 1]):
                mean += terms[e] / (ties[run, 1] - ties[run, 0])
            for e in range(ties[run, 0], ties[run, 1]):
                terms[e] = mean


@kernel
def _sum_risk_sets(
    a: Floats, b: Floats, first: Ints, last: Ints, bounds: Ints, events: Ints, ties: Ints, ending: Floats, out: Floats
) -> None:
    """A term's sum is the next term's, plus the rows that end between the two, less those that enter between them.

    Efron's rule then takes l/m of the sum over m tied events from the l-th of their terms.
    """
    for j in range(len(b)):
        column, sums = b[j], out[j]
        ending[:] = 0.0
        quarter = len(last) // 4  # neighbours share an interval and would wait for each other, so take four far apart
        for step in range(quarter):
            for part in range(4):
                row = np.uint64(part * quarter + step)
                ending[last[row]] += a[row] * column[row]
        for i in range(4 * quarter, len(last)):
            ending[last[i]] += a[i] * column[i]
        for i in range(len(first)):
            ending[first[i]] -= a[i] * column[i]
        for s in range(len(bounds) - 1):
            total = 0.0
            for e in range(bounds[s + 1] - 1, bounds[s] - 1, -1):
                total += ending[e + s + 1]
                sums[e] = total
        for run in range(len(ties)):
            start, stop, tied = ties[run, 0], ties[run, 1], 0.0
            for e in range(start, stop):
                tied += a[events[e]] * column[events[e]]
            tied /= stop - start
            for e in range(start, stop):
                sums[e] -= (e - start) * tied


@kernel
def _spread_terms(
    values: Floats, first: Ints, last: Ints, bounds: Ints, events: Ints, ties: Ints, before: Floats, out: Floats
) -> None:
    """The transpose of `_sum_risk_sets`: a row gets the running sum of the terms at its end, less that at its entry."""
    for j in range(len(values)):
        terms, rows = values[j], out[j]
        for s in range(len(bounds) - 1):
            total = before[bounds[s] + s] = 0.0
            for e in range(bounds[s], bounds[s + 1]):
                total += terms[e]
                before[e + s + 1] = total
        for i in range(len(last)):
            rows[i] = before[last[i]]
        for i in range(len(first)):
            rows[i] -= before[first[i]]
        for run in range(len(ties)):
            start, stop, missed = ties[run, 0], ties[run, 1], 0.0
            for e in range(start, stop):
                missed += (e - start) * terms[e]
            missed /= stop - start
            for e in range(start, stop):
                rows[events[e]] -= missed
