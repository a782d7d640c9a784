"""Weights for delayed entry, and censoring with it, that depend on the risks: product limits within strata."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import special

from firstevent.core.arrays import divide, head_sums, sums_by
from firstevent.core.jit import kernel
from firstevent.core.outcome import Outcome, unrounded
from firstevent.core.types import Floats, Ints
from firstevent.estimation.product_limit import ProductLimit, weight_at_risk
from firstevent.estimation.weighting import Weighting, for_rows_of

MOST_UNSEEN = 0.1
"""The largest share of everyone's cumulative hazard that may pass while a stratum has nobody at risk."""


class CensoringStrata:
    """A `CensoringModel` that takes entry and censoring to be independent of the outcome within strata.

    `stratum` numbers the rows, in row order, so that neighbouring strata are alike. At each horizon a stratum whose
    follow-up cannot determine its risks is joined to a neighbour.
    """

    name = "strata"

    def __init__(self, stratum: Ints) -> None:
        self.stratum = stratum

    @classmethod
    def of(cls, scores: Sequence[Floats], n_strata: int) -> "CensoringStrata":
        """Cut at quantiles of one score or, within a few levels of a second one, of the first."""
        n_levels = int(np.sqrt(n_strata)) if len(scores) > 1 else 1
        count = n_strata // n_levels
        place, level = _quantile_group(scores[0], count), _quantile_group(scores[-1], n_levels)
        return cls((level * count + np.where(level % 2, count - 1 - place, place)).astype(np.int16))

    def supported(self, y: Outcome, horizon: float) -> Ints:
        """Each row's stratum at `horizon`, after joining."""
        exact, rows = unrounded(y)
        timeline = exact.timeline
        original, joined = self.stratum[rows], np.arange(self.stratum.max() + 1, dtype=np.int16)
        hazard = divide(timeline.weight * (timeline.code > 0), weight_at_risk(timeline))[: timeline.stop(horizon)]
        cumulative = head_sums(hazard)
        while n_left := int(joined[-1]):
            stratum = joined[original]
            limit = ProductLimit(timeline, horizon, stratum, n_left + 1)
            unseen = _unseen(stratum, n_left + 1, limit.weight, *timeline.entries, cumulative)
            faulty = np.flatnonzero(limit.emptied | (limit.undecided > 0) | (unseen > MOST_UNSEEN * cumulative[-1]))
            if not len(faulty):
                break
            worst = faulty[np.argmax(np.abs(faulty - n_left / 2))]  # the outermost joins the next one inwards
            joined -= joined >= (worst if 2 * worst > n_left else worst + 1)
        return joined[self.stratum]

    def weighting(self, y: Outcome, horizon: float) -> Weighting:
        """The weights of `y` at `horizon`."""
        return for_rows_of(y, _Stratified(self, y, horizon))


class _Stratified(Weighting):
    """A product limit in each stratum, times that stratum's share of the population at time 0.

    Someone who enters at L has survived to L, and so stands for 1/S(L) people of their stratum at time 0.
    """

    def __init__(self, model: CensoringStrata, y: Outcome, horizon: float) -> None:
        exact, rows = unrounded(y)
        self._model, self._y, self.timeline, self.horizon = model, y, exact.timeline, horizon
        timeline, entrant, first = self.timeline, *self.timeline.entries
        self._stratum = stratum = model.supported(y, horizon)[rows]
        self._n = n_strata = int(stratum.max()) + 1
        self._limit = self._to_entry = ProductLimit(timeline, horizon, stratum, n_strata)
        if len(first) and (last_entry := timeline.time[min(first[-1], len(timeline) - 1)]) > horizon:
            further = ProductLimit(timeline, last_entry, stratum, n_strata)  # later entrants tell the case mix too
            self._to_entry = self._limit if further.emptied.any() else further
        limit = self._to_entry
        survival, self._after_entry = np.ones(len(timeline)), np.empty(len(entrant), np.int64)
        _at_entry(
            timeline.code, limit.weight, stratum, n_strata, limit.others, entrant, first, survival, self._after_entry
        )
        stands_for = divide(limit.weight * ~timeline.sort(exact.joins[1]), survival)
        self._at_origin = stands_for / stands_for.sum()
        self._size = sums_by(stratum, self._at_origin, n_strata)[stratum]

    @cached_property
    def ipcw(self) -> Floats:
        return self._limit.ipcw * self._size

    @property
    def at_origin(self) -> Floats:
        return self._at_origin

    def at(self, horizon: float) -> Weighting:
        return _Stratified(self._model, self._y, horizon)

    def influence(self, gradient: Floats) -> Floats:
        mean = sums_by(self._stratum, gradient * self._limit.ipcw, self._n)[self._stratum]
        through_size = self._at_origin * (mean - self._at_origin @ mean)
        on_survival = sums_by(self._after_entry, through_size[self.timeline.entries[0]], len(mean))
        through_size -= self._to_entry.weight * self._to_entry.log_derivative(on_survival, np.zeros(len(mean)))
        return self._limit.influence(gradient * self._size) + through_size


def _quantile_group(score: Floats, count: int) -> Ints:
    """Cut at quantiles that crowd into the tails, where equal groups would span the widest range."""
    shares = special.ndtr(1.3 * special.ndtri(np.arange(1, count) / count))
    cuts = np.unique(np.quantile(score, shares, method="lower"))
    return np.searchsorted(cuts[cuts < score.max()], score)


@kernel
def _unseen(stratum: Ints, n_strata: int, weight: Floats, entrant: Ints, first: Ints, cumulative: Floats) -> Floats:
    """How much of the `cumulative` hazard passes while each stratum has nobody at risk and awaits an entrant."""
    unseen, reach = np.zeros(n_strata), np.zeros(n_strata, np.int64)  # those entered so far cover up to `reach`
    from_start, stop = weight > 0, len(cumulative) - 1
    from_start[entrant] = False
    for i in np.flatnonzero(from_start):
        reach[stratum[i]] = i + 1
    for e, i in enumerate(entrant):
        s = stratum[i]
        if weight[i] > 0:
            unseen[s] += max(cumulative[min(first[e], stop)] - cumulative[min(reach[s], stop)], 0.0)
            reach[s] = max(reach[s], i + 1)
    return unseen


@kernel
def _at_entry(
    code: Ints,
    weight: Floats,
    stratum: Ints,
    n_strata: int,
    others: Floats,
    entrant: Ints,
    first: Ints,
    survival: Floats,
    following: Ints,
) -> None:
    """Fill in the `survival` of each entrant's stratum at entry, and that stratum's `following` position."""
    so_far, i = np.ones(n_strata), 0
    for e in range(len(entrant)):
        while i < min(first[e], len(others)):
            if code[i] > 0 and weight[i] > 0:
                so_far[stratum[i]] *= others[i] / (others[i] + weight[i])
            i += 1
        survival[entrant[e]] = so_far[stratum[entrant[e]]]
    upcoming, i = np.zeros(n_strata, np.int64), len(code) - 1
    for e in range(len(entrant) - 1, -1, -1):
        while i >= first[e]:
            upcoming[stratum[i]] = i
            i -= 1
        following[e] = upcoming[stratum[entrant[e]]]
