"""Wolbers' concordance index, in n log n time."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from firstevent.core.arrays import count_passed, sums_by
from firstevent.core.errors import NotEstimableError
from firstevent.core.estimate import Estimate
from firstevent.core.intervals import logit_symmetric
from firstevent.core.jit import kernel, prefetch
from firstevent.core.outcome import OutcomeLike
from firstevent.core.sorting import sort_with_order
from firstevent.core.types import Cause, Floats, Ints
from firstevent.estimation.censoring_choice import Censoring
from firstevent.estimation.weighting import PairWeights
from firstevent.metrics.sample import Sample, sample_of

type Signs = tuple[float, float]

_COUNTED = 2.0 * np.triu(np.ones((16, 16)), 1) + np.array([np.eye(16), np.zeros((16, 16))])
"""How often an entry counts for each of its siblings in the tree: at the leaves, and above them."""

_AHEAD = 16
"""The leaves of a large tree outgrow the processor's cache, so each is asked for this many steps before its use. That
makes the C-index of 6,000,000 people three times as fast."""


def concordance_index(
    y: OutcomeLike,
    risk: ArrayLike,
    *,
    cause: Cause | None = None,
    horizon: float,
    censoring: Censoring = None,
    level: float = 0.95,
) -> Estimate:
    """Estimate the chance that a case by `horizon` has a higher risk than someone who is not a case by then.

    "By then" is the case's own time: the comparator is still event-free and has entered, or has had a
    competing event. Two cases at one time form no pair, and equal risks count a half. Under a censoring model,
    or with rounded times, a pair weighs the product of the two people's weights at the horizon. Two cases in one
    step of rounded time count a half. The limits are symmetric on the logit scale.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
    risk : array-like of shape (n,)
        Predicted risks, or any finite numbers that rise with the risk.
    cause : int or str
        May be left out if `y` has one cause.
    horizon : float
        In the time unit of `y`. An event at exactly this time counts.
    censoring : "marginal", "auto" or CoxCensoring, optional
        By default censoring is taken to be independent of the outcome and of `risk`. "auto" allows for a clear
        dependence on `risk`, and gives the figure that `validate` gives for this column.
    level : float
        The confidence level of the limits.

    Returns
    -------
    Estimate

    References
    ----------
    Wolbers, Blanche, Koller, Witteman and Gerds, Biostatistics 2014;15:526.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 4, 5], [1, 0, 2, 1, 0])
    >>> risk = [0.7, 0.4, 0.5, 0.45, 0.1]
    >>> round(fe.concordance_index(y, risk, cause=1, horizon=4).value, 3)
    0.765
    """
    return concordance_of(sample_of(y, risk, cause, horizon, censoring, any_scale=True), level)


def concordance_of(sample: Sample, level: float = 0.95) -> Estimate:
    """See `concordance_index`."""
    status = sample.status
    somers, derivatives = _somers(sample)
    influence = status.weighting.pair_influence(*derivatives)
    limits = partial(logit_symmetric, size=status.smaller_class or 1.0)
    return status.estimate("c_index", (1 + somers) / 2, influence, level, limits, sample_variance=True)


def _somers(sample: Sample) -> tuple[float, list[Floats]]:
    """Somers' D, and the C-index's derivatives in each row's weight as a case, as someone later, and in the rest."""
    status = sample.status
    ipcw, weights, stop = status.ipcw, status.weighting.pair_weights(), status.stop
    as_case = weights.as_case

    # Sums over each row's pairs, of +1, 0 or −1 for their order and of 1, in the three parts that it can play.
    later, (first, competing) = np.zeros((2, len(ipcw))), np.zeros((2, 2, stop))
    for rows in sample.folds:
        fold = _Fold(sample, np.arange(len(ipcw), dtype=np.int32)[rows], *sample.ranks_within(rows))
        fold.pair_with_later(weights, first, later)
        fold.pair_with_competing(ipcw, competing)
        if status.timeline.rounding:
            fold.pair_within_steps(ipcw, competing)
        del fold
    ordered, pairs = first @ as_case[:stop] + competing @ ipcw[:stop] / 2
    if pairs < 1e-14 * (as_case @ status.case) or pairs == 0:
        raise NotEstimableError(
            f"the C-index needs a case of cause {status.cause!r} by horizon {status.horizon:.12g} "
            "and someone to compare them with, but there is no such pair"
        )
    somers = float(ordered / pairs)
    centre = np.array([1.0, -somers]) / (2 * pairs)
    return somers, [centre @ part for part in (first, later, competing)]


class _Fold:
    """The people, at ascending `positions`, who are compared with each other."""

    def __init__(self, sample: Sample, positions: Ints, rank: Ints, n_ranks: int) -> None:
        status = sample.status
        self.timeline, self.positions = status.timeline, positions
        is_case = status.case[positions] > 0
        self.cases = np.flatnonzero(is_case)
        self.competitors = np.flatnonzero(~is_case & (self.timeline.code[positions] > 0) & (positions < status.stop))
        self.case_end = self.timeline.stops(self.timeline.time[positions[self.cases]])
        # Only the order against cases matters: odd ranks are those of cases, and even ones the gaps between.
        held = np.zeros(n_ranks, np.int32)
        held[rank[self.cases]] = 1
        self.rank = (2 * np.cumsum(held, dtype=np.int32) - held).take(rank)
        top = 2 * int(held.sum())
        self.level_starts = np.cumsum([0, *((top >> bits + 4) + 1 for bits in range(0, top.bit_length() or 1, 4))])

    def _compare(self, others: Ints, weight: Floats, askers: Ints, n_seen: Ints, sums: Floats, signs: Signs) -> None:
        """Add each asker's comparison with its first `n_seen` of `others`, times `signs`, to its column of `sums`."""
        asker, rank, seen = (
            np.ascontiguousarray(each, np.int32) for each in (self.positions[askers], self.rank[askers], n_seen)
        )
        entered = weight[self.positions[others]]
        tree = np.zeros((self.level_starts[-1], 16))
        _running_comparison(self.rank[others], entered, tree, self.level_starts, asker, rank, seen, sums, *signs)

    def pair_with_later(self, weights: PairWeights, first: Floats, later: Floats) -> None:
        """Add the pairs of a case and someone still at risk after the events at its time."""
        positions, cases, (as_case, as_later, entered) = self.positions, self.cases, weights
        everyone, last_first = np.arange(len(positions), dtype=np.int32), cases[::-1]
        n_before = np.searchsorted(positions, self.case_end.astype(np.int32))
        self._compare(everyone[::-1], as_later, last_first, len(positions) - n_before[::-1], first, (1.0, 1.0))
        n_ended = count_passed(n_before, len(positions))
        self._compare(cases, as_case, everyone, n_ended, later, (-1.0, 1.0))
        if entered is not None:  # take back the pairs in which the comparator had not yet entered
            start = entered[positions]
            entrants = np.flatnonzero(start)
            entrants = entrants[sort_with_order(start[entrants].astype(float))[1]]
            start = start[entrants]
            n_waiting = len(entrants) - np.searchsorted(start, positions[cases], side="right")[::-1]
            self._compare(entrants[::-1], as_later, last_first, n_waiting, first, (-1.0, -1.0))
            self._compare(cases, as_case, entrants, np.searchsorted(positions[cases], start), later, (1.0, -1.0))

    def pair_with_competing(self, ipcw: Floats, competing: Floats) -> None:
        """Add the pairs of a case and someone with a competing event at its time or before."""
        cases, competitors, ends = self.cases, self.competitors, self.positions[self.competitors]
        self._compare(competitors, ipcw, cases, np.searchsorted(ends, self.case_end), competing, (1.0, 1.0))
        n_later = len(cases) - np.searchsorted(self.case_end, ends, side="right")
        self._compare(cases[::-1], ipcw, competitors[::-1], n_later[::-1], competing, (-1.0, 1.0))

    def pair_within_steps(self, ipcw: Floats, competing: Floats) -> None:
        """Add the pairs of two cases in one step of rounded time. Either may have come first, so they count a half."""
        cases = self.positions[self.cases]
        step = np.unique(self.case_end, return_inverse=True)[1]
        competing[1, cases] += sums_by(step, ipcw[cases])[step] - ipcw[cases]


@kernel
def _running_comparison(
    rank: Ints,
    weight: Floats,
    tree: Floats,
    starts: Ints,
    asker: Ints,
    asker_rank: Ints,
    n_seen: Ints,
    sums: Floats,
    lead_sign: float,
    total_sign: float,
) -> None:
    """Compare each asker with the first `n_seen` others: the weight ranked lower less that ranked higher, and all.

    `n_seen` never falls, so the others enter a tree of partial sums once. Write a rank in base 16: level l has a node
    for each value of the digits above the l-th, with a cell for each l-th digit. A lower rank first differs from r at
    just one level, so with

        cell[l, r] = 2·(weight in r's node at level l whose l-th digit is lower) + (at level 0, weight of rank r),

    lower − higher = Σ_l cell[l, r] − total. Entering a weight adds to one node of each level, which is a few vector
    additions, and a question reads one cell of each.
    """
    depth = len(starts) - 1
    seen, total = 0, 0.0
    for i in range(len(asker)):
        while seen < n_seen[i]:
            each, node = weight[seen], rank[seen]
            for cell in (0, 8, 15):  # a node spans up to three lines of the cache
                prefetch(tree, rank[min(seen + _AHEAD, len(rank) - 1)] // 16 * 16 + cell)
            total += each
            for level in range(depth):
                siblings, counted = tree[starts[level] + (node >> 4)], _COUNTED[min(level, 1), node & 15]
                for j in range(len(siblings)):
                    siblings[j] += each * counted[j]
                node >>= 4
            seen += 1
        lead, node = -total, asker_rank[i]
        prefetch(tree, asker_rank[min(i + _AHEAD, len(asker) - 1)])
        for level in range(depth):
            lead += tree[starts[level] + (node >> 4), node & 15]
            node >>= 4
        sums[0, asker[i]] += lead_sign * lead
        sums[1, asker[i]] += total_sign * total
