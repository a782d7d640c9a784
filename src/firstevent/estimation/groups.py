"""The observed risk within each group of a partition of the rows."""

from functools import cached_property

import numpy as np

from firstevent.core.arrays import divide, sums_by
from firstevent.core.intervals import critical_value, t_quantile, wilson
from firstevent.core.jit import kernel
from firstevent.core.timeline import lacks_clusters
from firstevent.core.types import Bools, Floats, Ints
from firstevent.estimation.status import Status
from firstevent.estimation.weighting import GroupWeighting, group_sums

_MOST_INFLUENCE_VALUES = 30_000_000
_DECIMALS_OF_SIZES = 10  # sizes are compared with whole numbers, which they often equal but for rounding error


class Groups:
    """Aalen–Johansen within each group, or the weighted share of cases under a censoring model.

    `group` numbers the rows in time order.

    Attributes
    ----------
    observed : each group's risk, carried forward if its follow-up runs out before the horizon
    undecided : the share of each group that was then still event-free
    """

    def __init__(self, status: Status, group: Ints | Bools, n_groups: int) -> None:
        self.status, self.group, self.n_groups = status, group.astype(np.int16, copy=False), n_groups
        self._weighting = status.weighting.within(self.group, n_groups)
        self.undecided = self._weighting.undecided
        cases = group_sums(self.group[: status.stop], n_groups, self._weighting.ipcw, status.case)
        self.observed = np.minimum(cases, 1.0)

    def sums(self, a: Floats, b: Floats | None = None) -> Floats:
        """Sum ``a·b`` within each group."""
        return group_sums(self.group, self.n_groups, a, b)

    @cached_property
    def _marginal(self) -> GroupWeighting:
        if self.status.censoring is None:
            return self._weighting
        return self.status.marginal.weighting.within(self.group, self.n_groups)

    @cached_property
    def _population(self) -> tuple[Floats, Floats]:
        """Each row's weight in its group's mean prediction, and their sums."""
        weight = self.status.timeline.weight
        if self.status.timeline.entry is not None:
            ipcw = self._weighting.ipcw
            weight = np.where((self.sums(ipcw) > 0)[self.group], ipcw, weight)
        return weight, self.sums(weight)

    def mean(self, values: Floats) -> Floats:
        """Each group's mean of something known for everyone; with delayed entry, weighted as the outcomes are."""
        weight, total = self._population
        return np.where(total > 0, divide(self.sums(weight, values), total), np.nan)

    def _parts(self, minus: Floats | None) -> tuple[Floats, Floats | None]:
        """The gradient in the IPC weights of each group's risk less its mean of `minus`, and the direct part."""
        if minus is None:
            return self.status.case, None
        weight, total = self._population
        centred = (minus - np.nan_to_num(self.mean(minus))[self.group]) * divide(1.0, total)[self.group]
        if self.status.timeline.entry is not None:
            return self.status.case - centred, None
        return self.status.case, weight * centred

    def influence(self, which: int | None = None, minus: Floats | None = None) -> Floats:
        """The influence values of group `which`'s risk, less its mean of `minus`; with None, of the sum over groups."""
        return self._influence(*self._parts(minus), None if which is None else self.group == which)

    def _influence(self, gradient: Floats, direct: Floats | None, inside: Bools | None) -> Floats:
        influence = self._weighting.influence(gradient if inside is None else gradient * inside)
        return influence if direct is None else influence - (direct if inside is None else direct * inside)

    @cached_property
    def lacks_clusters(self) -> Bools:
        """Which groups lie in too few of the clusters for those to give a standard error, as when one is a centre."""
        timeline = self.status.timeline
        if self.status.y.n_clusters is None or timeline.cluster is None:
            return np.zeros(self.n_groups, bool)
        parts = (timeline.unit_sums(timeline.weight * (self.group == g)) for g in range(self.n_groups))
        return np.array([lacks_clusters(part, timeline.cluster_shares) for part in parts])

    def se(self, minus: Floats | None = None) -> Floats:
        """The standard error of each group's risk, less its mean of `minus`."""
        return np.sqrt(self.covariance(minus).diagonal())

    def covariance(self, minus: Floats | None = None) -> Floats:
        """The covariance of the groups' risks, less their means of `minus`. Very many groups get only variances.

        A group that `lacks_clusters` has at least the variance that it would have without them.
        """
        return self._covariance_of_risks if minus is None else _without_noise(self._covariance(minus))

    @cached_property
    def _covariance_of_risks(self) -> Floats:
        return _without_noise(self._covariance(None))

    def _covariance(self, minus: Floats | None) -> Floats:
        timeline, parts = self.status.timeline, self._parts(minus)
        together = self._influence(*parts, None) if self._weighting.separable else None
        if together is not None and timeline.cluster is None:
            return np.diag(self.sums(together, together))
        n_kept = timeline.n_units if self.n_groups * timeline.n_units <= _MOST_INFLUENCE_VALUES else 0
        variance, kept = np.empty(self.n_groups), np.empty((self.n_groups, n_kept))
        for g in range(self.n_groups):
            inside = self.group == g
            influence = self._influence(*parts, inside) if together is None else together * inside
            sums = timeline.unit_sums(influence)
            variance[g], kept[g] = sums @ sums, sums[:n_kept]
            if self.lacks_clusters[g]:
                people = influence if timeline.person is None else sums_by(timeline.person, influence)
                variance[g] = max(variance[g], people @ people)
        covariance = kept @ kept.T
        np.fill_diagonal(covariance, variance)
        return covariance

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
        size = np.where(self.observed * (1 - self.observed) > 1e-12, kish, np.minimum(kish, total / typical))
        return size.round(_DECIMALS_OF_SIZES)

    @cached_property
    def size(self) -> Floats:
        """Kish's effective number of people of known status in each group."""
        ipcw = self._weighting.ipcw
        return divide(self.sums(ipcw) ** 2, self.sums(ipcw, ipcw)).round(_DECIMALS_OF_SIZES)

    def critical_values(self, level: float) -> Floats:
        """Each group's two-sided quantile: the sample's, or the normal one if the group `lacks_clusters`."""
        z = np.full(self.n_groups, critical_value(self.status.timeline, level))
        z[self.lacks_clusters] = t_quantile(level)
        return z

    def limits(self, se: Floats, z: float | Floats) -> tuple[Floats, Floats]:
        """Limits for each group's risk. They are 0 and 1 where delayed entry emptied the risk set early."""
        size = self.size if self.status.y.weight is None else np.minimum(self.size, self.n_effective)
        lower, upper = wilson(self.observed, se, z, size, self.undecided)
        return np.where(self._weighting.emptied, 0.0, lower), np.where(self._weighting.emptied, 1.0, upper)

    def observation_chance(self) -> Floats:
        """The chance that someone event-free is still under observation at the horizon, in each group."""
        status, timeline = self.status, self.status.timeline
        ipcw, followed = self._marginal.ipcw.copy(), timeline.weight_entered(status.horizon) * (self._marginal.ipcw > 0)
        ipcw[: status.stop] = followed[: status.stop] = 0.0
        everyone = timeline.weight if timeline.person is None else timeline.weight * ~timeline.sort(status.y.joins[1])
        event_free = (self.sums(ipcw) + self._marginal.undecided) * self.sums(everyone)
        return np.where(event_free > 0, np.minimum(divide(self.sums(followed), event_free), 1.0), np.nan)

    def counts(self) -> dict[str, Ints]:
        """People in each group: all, by how they ended before the horizon, and at risk at the horizon."""
        status, timeline = self.status, self.status.timeline
        cause = status.y.cause_code(status.cause)
        if timeline.person is not None:
            return self._count_people(timeline.person, cause)
        ends = _count_ends(self.group, self.n_groups, timeline.code, cause, status.stop)
        gone = timeline.n_before(status.horizon)
        at_risk = ends[3] + np.bincount(self.group[gone : status.stop], minlength=self.n_groups)
        if timeline.entry is not None:
            at_risk -= np.bincount(self.group[~timeline.entered(status.horizon)], minlength=self.n_groups)
        n = ends.sum(axis=0)
        return {"n": n, "n_events": ends[2], "n_competing": ends[1], "n_censored": ends[0], "n_at_risk": at_risk}

    def _count_people(self, person: Ints, cause: int) -> dict[str, Ints]:
        """Someone with several rows counts once in each count of each group to which any of those rows belongs."""
        status, timeline = self.status, self.status.timeline
        position, code = np.arange(len(timeline)), timeline.code
        ended, pair = position < status.stop, person.astype(np.int64) * self.n_groups + self.group
        marks = {
            "n": position >= 0,
            "n_events": ended & (code == cause),
            "n_competing": ended & (code > 0) & (code != cause),
            "n_censored": ended & (code == 0) & ~timeline.sort(status.y.joins[0]),
            "n_at_risk": (position >= timeline.n_before(status.horizon)) & timeline.entered(status.horizon),
        }
        return {
            name: np.bincount(np.unique(pair[marked]) % self.n_groups, minlength=self.n_groups)
            for name, marked in marks.items()
        }


def _without_noise(covariance: Floats) -> Floats:
    """A group that is all cases has no variance. What rounding error leaves of one would give it correlations."""
    varies = covariance.diagonal() > 1e-24
    return covariance * varies * varies[:, None]


@kernel
def _count_ends(group: Ints, n_groups: int, code: Ints, cause: int, stop: int) -> Ints:
    """Count the censored, competing, case and later rows of each group."""
    count = np.zeros((4, n_groups), np.int64)
    for i in range(len(group)):
        count[np.int64(code[i] > 0) + np.int64(code[i] == cause) if i < stop else 3, group[i]] += 1
    return count
