"""Inverse probability of censoring weights at a horizon: the one interface behind every statistic.

Everything is in time order. An influence value is a derivative in the logarithm of one row's case weight.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from firstevent.core.arrays import divide, sums_by
from firstevent.core.jit import kernel
from firstevent.core.outcome import Outcome, Pieces
from firstevent.core.timeline import Timeline
from firstevent.core.types import Bools, Floats, Ints


class PairWeights(NamedTuple):
    """A case i and someone j who outlasts it form a pair of weight ``as_case[i]·as_later[j]``.

    If `first` is given, j counts only for the cases from position ``first[j]`` on.
    """

    as_case: Floats
    as_later: Floats
    first: Ints | None = None


class GroupWeighting(Protocol):
    """Weights by which each group's people of known status stand for that group."""

    @property
    def ipcw(self) -> Floats:
        """The share of its group that each row stands for."""

    @property
    def undecided(self) -> Floats:
        """The share of each group left event-free when its follow-up ran out before the horizon."""

    @property
    def emptied(self) -> Bools:
        """Whether an event took each group's last person at risk while others had yet to enter."""

    @property
    def separable(self) -> bool:
        """Whether a row moves only its own group, so that one call of `influence` serves them all."""

    def influence(self, gradient: Floats) -> Floats:
        """The influence values of ``gradient @ ipcw``."""


class Weighting(ABC):
    """How the people whose status at `horizon` is known stand for everyone.

    A subclass supplies `ipcw`, `influence` and `at`. The rest follows from those, unless it knows a better way.
    """

    timeline: Timeline
    horizon: float

    @property
    @abstractmethod
    def ipcw(self) -> Floats:
        """The IPC weight of each row, as the share of the population that it stands for; 0 if its status is unknown."""

    @abstractmethod
    def influence(self, gradient: Floats) -> Floats:
        """The influence values of ``gradient @ ipcw``, the estimation of the weights included."""

    @abstractmethod
    def at(self, horizon: float) -> Weighting:
        """The weights of the same kind at another horizon."""

    @property
    def at_origin(self) -> Floats:
        """The share of the population at time 0 that each row stands for, whether or not its status is known."""
        return self.timeline.weight / len(self.timeline)

    def within(self, group: Ints, n_groups: int) -> GroupWeighting:
        """The weights within each of the groups numbered by `group`."""
        return _Rescaled(self, group, n_groups)

    def pair_weights(self) -> PairWeights:
        """The weights of the pairs of a case and someone who outlasts it."""
        return PairWeights(self.ipcw, self.ipcw)

    def pair_influence(self, on_case: Floats, on_later: Floats, on_ipcw: Floats) -> Floats:
        """The influence values of ``on_case @ as_case + on_later @ as_later + on_ipcw @ ipcw``.

        `on_case` and `on_ipcw` cover just the rows that end by the horizon.
        """
        gradient = on_later.copy()
        gradient[: len(on_case)] += on_case + on_ipcw
        return self.influence(gradient)

    def squared_error(self, case: Floats, risks: Floats, times: Floats, width: Floats) -> tuple[float, Floats]:
        """``Σ_t width[t]·E[(case by times[t] − risks[:, t])²]``, and its influence values.

        `times` ascend to the horizon, and `risks` are in row order.
        """
        value, influence = 0.0, np.zeros(len(case))
        for t, stop in enumerate(self.timeline.stops(times)):
            error = self.timeline.sort(risks[:, t])
            error[:stop] -= case[:stop]
            loss, weighting = width[t] * error**2, self.at(times[t])
            value += float(weighting.ipcw @ loss)
            influence += weighting.influence(loss)
        return value, influence


class CensoringModel(Protocol):
    """A way to estimate the weights other than the marginal product limit."""

    @property
    def name(self) -> str:
        """What tables call it."""

    def weighting(self, y: Outcome, horizon: float) -> Weighting:
        """The weights of `y` at `horizon`."""


class _Rescaled:
    """The weights of the whole population, divided by their sum in each group."""

    separable = False

    def __init__(self, whole: Weighting, group: Ints, n_groups: int) -> None:
        self._whole, self._group = whole, group
        ipcw, stop = whole.ipcw, whole.timeline.stop(whole.horizon)
        total = known = group_sums(group, n_groups, ipcw, None)
        if (ran_out := group_sums(group[stop:], n_groups, ipcw[stop:], None) == 0).any():
            total = np.where(ran_out, np.maximum(known, sums_by(group, whole.at_origin, n_groups)), known)
        self._scale = divide(1.0, total)
        self.ipcw = _standardised(ipcw, group, np.zeros(n_groups), self._scale, np.empty(len(ipcw)))
        self.undecided, self.emptied = 1 - divide(known, total), np.zeros(n_groups, bool)

    def influence(self, gradient: Floats) -> Floats:
        mean = group_sums(self._group, len(self._scale), gradient, self.ipcw)
        return self._whole.influence(_standardised(gradient, self._group, mean, self._scale, np.empty(len(gradient))))


class _Summed:
    """Weights of the pieces of rounded follow-up, summed over each row's pieces."""

    def __init__(self, of_pieces: Weighting | GroupWeighting, row: Ints, n: int) -> None:
        self._of_pieces, self._row, self._n = of_pieces, row, n

    @cached_property
    def ipcw(self) -> Floats:
        return sums_by(self._row, self._of_pieces.ipcw, self._n)

    def influence(self, gradient: Floats) -> Floats:
        return sums_by(self._row, self._of_pieces.influence(gradient.take(self._row)), self._n)


class _SummedGroups(_Summed):
    def __init__(self, of_pieces: GroupWeighting, row: Ints, n: int) -> None:
        super().__init__(of_pieces, row, n)
        self.undecided, self.emptied, self.separable = of_pieces.undecided, of_pieces.emptied, of_pieces.separable


class Actuarial(_Summed, Weighting):
    """The `Weighting` of an outcome with rounded times, from any weighting of its `Outcome.pieces`."""

    _of_pieces: Weighting

    def __init__(self, timeline: Timeline, pieces: Pieces, of_pieces: Weighting) -> None:
        position = timeline.unsort(np.arange(len(timeline)))
        super().__init__(of_pieces, position.take(of_pieces.timeline.sort(pieces.rows)), len(timeline))
        self.timeline, self.horizon, self._pieces = timeline, of_pieces.horizon, pieces

    def at(self, horizon: float) -> Weighting:
        """The weights of the same kind at another horizon."""
        return Actuarial(self.timeline, self._pieces, self._of_pieces.at(horizon))

    @property
    def at_origin(self) -> Floats:
        """The share of the population at time 0 that each row stands for."""
        return sums_by(self._row, self._of_pieces.at_origin, self._n)

    def within(self, group: Ints, n_groups: int) -> GroupWeighting:
        """The weights within each of the groups numbered by `group`."""
        inner = self._of_pieces.within(group[self._row], n_groups)
        return _SummedGroups(inner, self._row, self._n)


def for_rows_of(y: Outcome, weighting: Weighting) -> Weighting:
    """The weights of the rows of `y`, from those of its `unrounded` follow-up."""
    return weighting if y.pieces is None else Actuarial(y.timeline, y.pieces, weighting)


@kernel
def group_sums(group: Ints, n_groups: int, a: Floats, b: Floats | None) -> Floats:
    """Sum ``a·b``, or just `a`, within each group."""
    totals = np.zeros((4, n_groups))  # taken in turn, so that an addition need not wait for the one before
    for i in range(len(group)):
        totals[i & 3, np.uint16(group[i])] += a[i] if b is None else a[i] * b[i]
    return totals[0] + totals[1] + totals[2] + totals[3]


@kernel
def _standardised(values: Floats, group: Ints, centre: Floats, scale: Floats, out: Floats) -> Floats:
    for i in range(len(group)):
        out[i] = (values[i] - centre[group[i]]) * scale[group[i]]
    return out
