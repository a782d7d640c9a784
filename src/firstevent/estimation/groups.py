"""The observed risk within each group of a partition of the rows."""

from functools import cached_property

import numpy as np

from firstevent.core.intervals import wilson
from firstevent.core.jit import kernel
from firstevent.core.types import Bools, Floats, Ints
from firstevent.estimation.status import Status
from firstevent.estimation.weighting import ProductLimit, Weighting

_MOST_INFLUENCE_VALUES = 30_000_000


class Groups:
    """Aalen–Johansen within each group, or the weighted share of cases under a censoring model.

    `group` numbers the rows in time order. `multiplier` resamples them; a censoring model is not refitted for it.

    Attributes
    ----------
    observed : each group's risk, carried forward if its follow-up runs out before the horizon
    undecided : the share of each group that was then still event-free
    """

    def __init__(self, status: Status, group: Ints | Bools, n_groups: int, multiplier: Floats | None = None) -> None:
        self.status, self.group, self.n_groups = status, group.astype(np.int16, copy=False), n_groups
        timeline = status.timeline
        self._weighting: Weighting
        self._per_weight: Floats
        if status.censoring is None:
            self._weighting = limit = ProductLimit(timeline, status.horizon, self.group, n_groups, multiplier)
            self._weight, self._per_weight = limit.weight, limit.share
            self._total, self.undecided = np.ones(n_groups), limit.undecided
            self._unknown = np.bincount(self.group[limit.emptied_at], minlength=n_groups) > 0
        else:
            self._weighting = status.weighting
            self._weight = timeline.weight if multiplier is None else timeline.weight * multiplier
            self._per_weight = divide(status.mass, timeline.weight)
            known = self.sums(self._per_weight, self._weight)
            ran_out = self.sums(self._per_weight, self._weight, start=status.stop) == 0
            self._total = np.where(ran_out, np.maximum(known, self._weight_sums / len(timeline)), known)
            self.undecided = 1 - divide(known, self._total)
            self._unknown = np.zeros(n_groups, bool)
        cases = _sums(self.group[: status.stop], n_groups, self._per_weight, self._weight, status.case)
        self.observed = np.minimum(divide(cases, self._total), 1.0)

    def sums(self, a: Floats, b: Floats | None = None, start: int = 0) -> Floats:
        """Sum ``a·b`` within each group, over the positions from `start`."""
        return _sums(self.group[start:], self.n_groups, a[start:], None if b is None else b[start:], None)

    @cached_property
    def _weight_sums(self) -> Floats:
        return self.sums(self._weight)

    @cached_property
    def _population(self) -> tuple[Floats, Floats]:
        """Each row's weight in its group's mean prediction, and their sums."""
        if self.status.y.entry is None:
            return self._weight, self._weight_sums
        mass = self._per_weight * self._weight
        mass = np.where((self.sums(mass) > 0)[self.group], mass, self.status.timeline.weight)
        return mass, self.sums(mass)

    def mean(self, values: Floats) -> Floats:
        """Each group's mean of something known for everyone; with delayed entry, weighted as the outcomes are."""
        weight, total = self._population
        return np.where(total > 0, divide(self.sums(weight, values), total), np.nan)

    def influence(self, which: int | None = None, minus: Floats | None = None) -> Floats:
        """The influence values of group `which`'s risk, less its mean of `minus`.

        Without a censoring model a row moves only its own group, so `which` may be None for all at once.
        """
        status, group = self.status, self.group
        inside: Bools | None = None if which is None else group == which
        gradient, direct = status.case, None
        if status.censoring is not None:
            gradient = (gradient - self.observed[group]) * divide(1.0, self._total)[group]
        if minus is not None:
            weight, total = self._population
            centred = (minus - np.nan_to_num(self.mean(minus))[group]) * divide(1.0, total)[group]
            gradient, direct = (gradient, weight * centred) if status.y.entry is None else (gradient - centred, None)
        influence = self._weighting.influence(gradient if inside is None else gradient * inside)
        return influence if direct is None else influence - (direct if inside is None else direct * inside)

    def se(self, minus: Floats | None = None) -> Floats:
        """The standard error of each group's risk, less its mean of `minus`."""
        return np.sqrt(self.covariance(minus).diagonal())

    def covariance(self, minus: Floats | None = None) -> Floats:
        """The covariance of the groups' risks, less their means of `minus`. Very many groups get only variances."""
        return self._covariance_of_risks if minus is None else self._covariance(minus)

    @cached_property
    def _covariance_of_risks(self) -> Floats:
        return self._covariance(None)

    def _covariance(self, minus: Floats | None) -> Floats:
        timeline, groups = self.status.timeline, range(self.n_groups)
        if self.status.censoring is not None:
            sums = (timeline.unit_sums(self.influence(g, minus)) for g in groups)
        else:
            influence = self.influence(None, minus)
            if timeline.cluster is None:
                return np.diag(self.sums(influence, influence))
            sums = (timeline.unit_sums(influence * (self.group == g)) for g in groups)
        if self.n_groups * timeline.n_units > _MOST_INFLUENCE_VALUES:
            return np.diag([each @ each for each in sums])
        stacked = np.fromiter(sums, (float, timeline.n_units), self.n_groups)
        return stacked @ stacked.T

    @cached_property
    def n_effective(self) -> Floats:
        """Kish's effective number of rows in each group, under the sampling weights alone.

        Where sampling depends on the outcome, a group may hold only cases because no heavy non-case happened to be
        drawn. So a group of one class counts for no more than the number of typical weights that it makes up.
        """
        weight = self.status.timeline.weight
        total = self.sums(weight)
        if self.status.y.weight is None:
            return total
        kish, typical = divide(total**2, self.sums(weight, weight)), weight @ weight / weight.sum()
        return np.where(self.observed * (1 - self.observed) > 1e-12, kish, np.minimum(kish, total / typical))

    @cached_property
    def size(self) -> Floats:
        """Kish's effective number of people of known status in each group."""
        mass = self._weighting.mass
        return divide(self.sums(mass) ** 2, self.sums(mass, mass))

    def limits(self, se: Floats, z: float) -> tuple[Floats, Floats]:
        """Limits for each group's risk. They are 0 and 1 where delayed entry emptied the risk set early."""
        lower, upper = wilson(self.observed, se, z, np.minimum(self.size, self.n_effective), self.undecided)
        return np.where(self._unknown, 0.0, lower), np.where(self._unknown, 1.0, upper)

    def observation_chance(self) -> Floats:
        """The chance that someone event-free is still under observation at the horizon, in each group."""
        timeline = self.status.timeline
        limit = ProductLimit(timeline, self.status.horizon, self.group, self.n_groups)
        event_free = limit.survival * self.sums(timeline.weight)
        return np.where(event_free > 0, np.minimum(divide(limit.staying, event_free), 1.0), np.nan)

    def counts(self) -> dict[str, Ints]:
        """Rows in each group: all, by how they ended before the horizon, and at risk at the horizon."""
        status, timeline = self.status, self.status.timeline
        cause = status.y.cause_code(status.cause)
        ends = _count_ends(self.group, self.n_groups, timeline.code, cause, status.stop)
        n = ends.sum(axis=0)
        gone = timeline.n_before(status.horizon)
        at_risk = ends[3] + np.bincount(self.group[gone : status.stop], minlength=self.n_groups)
        if timeline.entry is not None:
            at_risk -= np.bincount(self.group[~timeline.entered(status.horizon)], minlength=self.n_groups)
        return {"n": n, "n_events": ends[2], "n_competing": ends[1], "n_censored": ends[0], "n_at_risk": at_risk}


def divide(a: Floats | float, b: Floats) -> Floats:
    """``a / b``, and 0 where `b` is 0."""
    return np.divide(a, b, out=np.zeros(len(b)), where=b > 0)


@kernel
def _sums(group: Ints, n_groups: int, a: Floats, b: Floats | None, c: Floats | None) -> Floats:
    total = np.zeros(n_groups)
    for i in range(len(group)):
        term = a[i]
        if b is not None:
            term *= b[i]
        if c is not None:
            term *= c[i]
        total[group[i]] += term
    return total


@kernel
def _count_ends(group: Ints, n_groups: int, code: Ints, cause: int, stop: int) -> Ints:
    """Count the censored, competing, case and later rows of each group."""
    count = np.zeros((4, n_groups), np.int64)
    for i in range(len(group)):
        count[np.int64(code[i] > 0) + np.int64(code[i] == cause) if i < stop else 3, group[i]] += 1
    return count
