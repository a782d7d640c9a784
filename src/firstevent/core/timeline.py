"""An outcome's rows in time order."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firstevent.core.arguments import argument
from firstevent.core.arrays import kish_size, row_blocks, sums_by, tail_sums
from firstevent.core.checks import check_time
from firstevent.core.errors import NotEstimableError
from firstevent.core.jit import kernel
from firstevent.core.rounding import Rounding
from firstevent.core.sorting import sort_with_order
from firstevent.core.ties import count_before, count_through, earliest_tied, is_after, latest_tied
from firstevent.core.types import Bools, Floats, Ints

FEW_CLUSTERS = 5


@dataclass(frozen=True, eq=False)
class Timeline:
    """Rows sorted by time, events before the censorings that they tie with.

    A *position* is a row's place in this order. The row at position ``i`` is at risk at the positions
    ``first[i]`` to ``i``, so sums over risk sets are prefix sums.

    Attributes
    ----------
    order : the original row at each position
    time : durations; times equal up to rounding error have been made identical
    code : 0 for a censoring, k for the k-th cause
    weight : case weights, scaled to average 1
    entry : entry times, -inf for those followed from the start; None if everyone was
    cluster : the independent units' numbers from 0, or None if each row is one
    person : the people's numbers from 0, or None if each row is one
    rounding : how the times were rounded; `time` is then the end of an interval, and `entry` the start of one
    """

    order: Ints
    time: Floats
    code: Ints
    weight: Floats
    entry: Floats | None
    cluster: Ints | None
    person: Ints | None = None
    rounding: Rounding | None = None

    @classmethod
    def of(
        cls,
        duration: Floats,
        code: Ints,
        weight: Floats | None,
        entry: Floats | None,
        cluster: Ints | None,
        person: Ints | None = None,
        rounding: Rounding | None = None,
    ) -> Timeline:
        """Sort checked columns."""
        time, order = sort_with_order(duration)
        code = code.take(order)
        _settle_ties(time, code, order, latest_tied(1.0))
        return cls(
            order,
            time,
            code,
            np.ones(len(time)) if weight is None else weight.take(order) / weight.mean(),
            None if entry is None else np.where(entry > 0, entry, -np.inf).take(order),
            None if cluster is None else cluster.take(order),
            None if person is None else person.take(order),
            rounding,
        )

    def __len__(self) -> int:
        return len(self.time)

    def sort(self, values: NDArray[Any]) -> NDArray[Any]:
        """Put values given in row order into time order."""
        return values.take(self.order, axis=0)

    def unsort(self, values: NDArray[Any]) -> NDArray[Any]:
        """Put values given in time order back into row order."""
        result = np.empty_like(values)
        result[self.order] = values
        return result

    @cached_property
    def is_weighted(self) -> bool:
        """Whether any case weight differs from 1."""
        return bool(np.count_nonzero(self.weight != 1))

    @cached_property
    def starts(self) -> Ints:
        """The first position of each distinct time, then the number of rows."""
        is_new = np.ones(len(self) + 1, bool)
        np.not_equal(self.time[1:], self.time[:-1], out=is_new[1:-1])
        return is_new.nonzero()[0]

    @cached_property
    def entries(self) -> tuple[Ints, Ints]:
        """The late entrants' positions in order of entry, and the first position at which each is at risk."""
        if self.entry is None:
            return np.empty(0, np.int64), np.empty(0, np.int64)
        late = np.flatnonzero(self.entry > 0)
        entry, order = sort_with_order(self.entry[late])
        return late[order], count_through(self.time, entry)

    @cached_property
    def first(self) -> Ints:
        """The first position at which each row is at risk."""
        first = np.zeros(len(self), np.int64)
        first[self.entries[0]] = self.entries[1]
        return first

    @cached_property
    def n_units(self) -> int:
        """The number of independent units: clusters, or else rows."""
        return len(self) if self.cluster is None else int(self.cluster.max()) + 1

    @cached_property
    def cluster_shares(self) -> Floats:
        """Each cluster's share of the weight, leaving out those that have none."""
        weight = self.unit_sums(self.weight)
        return weight[weight > 0] / weight.sum()

    def unit_sums(self, values: Floats) -> Floats:
        """Sum values in time order, one per row or a column of them, within each independent unit."""
        if self.cluster is None:
            return values
        if values.ndim == 2:
            return np.column_stack([self.unit_sums(column) for column in values.T])
        return sums_by(self.cluster, values, self.n_units)

    def covariance(self, influence: Floats | list[Floats]) -> Floats:
        """The covariance of several statistics, from a row of influence values for each."""
        sums, total = [self.unit_sums(row) for row in influence], np.zeros((len(influence),) * 2)
        for rows in row_blocks(self.n_units):
            block = np.array([each[rows] for each in sums]).reshape(len(sums), -1)
            total += block @ block.T
        return total

    def count_people(self, marked: Bools) -> int:
        """Count the people who have any of the `marked` rows."""
        return int(np.count_nonzero(marked if self.person is None else np.bincount(self.person[marked])))

    @cached_property
    def _last(self) -> int:
        return len(self) - 1 if self.weight[-1] > 0 else int(np.flatnonzero(self.weight)[-1])

    @property
    def last_time(self) -> float:
        """The end of follow-up. Someone censored in a step that was rounded down is seen only to its start."""
        unseen = self.rounding.step if self.rounding and self.rounding.down and not self.exhausted else 0.0
        return float(self.time[self._last]) - unseen

    @property
    def exhausted(self) -> bool:
        """Whether follow-up ends with nobody left event-free, so that the risks stay as they are for ever."""
        return bool(self.code[self._last] > 0)

    @cached_property
    def _emptied(self) -> tuple[float, float]:
        """When an event first takes the last person at risk although others enter later, and when the next one does.

        The product limit is 0 from then on, whatever happens to those others. Both are infinite if it never happens.
        """
        if self.entry is None:
            return np.inf, np.inf
        counted = self.weight > 0
        n_entered = np.cumsum(np.bincount(self.first[counted], minlength=len(self)))[: len(self)]
        alone = np.flatnonzero((n_entered == np.cumsum(counted)) & counted & (self.code > 0))
        if not len(alone) or alone[0] == self._last:
            return np.inf, np.inf
        return float(self.time[alone[0]]), float(self.entry[counted & (self.first > alone[0])].min())

    def _faults(self, horizons: Floats) -> dict[str, Bools]:
        """Each way in which follow-up can fail to determine the risks, for each of `horizons`."""
        emptied, resumed = self._emptied
        over = self.exhausted & ~is_after(self.last_time, horizons) | ~is_after(emptied, horizons)
        faults = {"past": is_after(horizons, self.last_time) & ~over, "emptied": is_after(horizons, resumed)}
        if self.entry is not None:
            faults["unobserved"] = (self.event_free((self.weight > 0).astype(float), horizons) < 0.5) & ~over
        if self.rounding:
            faults["rounded"] = self.rounding.splits_a_step(horizons) & ~over
        return faults

    def supports(self, horizons: Any) -> Bools:
        """Whether `check_horizon` accepts each of `horizons`."""
        return ~np.logical_or.reduce(list(self._faults(np.atleast_1d(np.asarray(horizons, float))).values()))

    def check_horizon(self, horizon: Any, name: str = "horizon") -> float:
        """Return `horizon` if follow-up determines the risks by then. Nothing that happens after it matters."""
        horizon = check_time(horizon, name)
        if self.entry is None and self.rounding is None and horizon <= self.last_time:
            return horizon
        faults = [fault for fault, found in self._faults(np.array([horizon])).items() if found[0]]
        if faults:
            raise NotEstimableError(self._explain(faults[0], f"{argument(name)} {horizon:.12g}"))
        return horizon

    def check_horizons(self, horizons: Floats, name: str) -> None:
        """`check_horizon` for each of `horizons`."""
        for horizon in horizons[~self.supports(horizons)]:
            self.check_horizon(horizon, name)

    def check_fit(self) -> float:
        """Return the last time for which a model of this follow-up can give risks.

        Raise if the risk set empties so early that half of the events would count for nothing.
        """
        resumed = self._emptied[1]
        if resumed < np.inf and 2 * np.count_nonzero(self.code[: self.stop(resumed)]) <= np.count_nonzero(self.code):
            raise NotEstimableError(self._explain("emptied", ""))
        return min(self.last_time, resumed)

    def _explain(self, fault: str, horizon: str) -> str:
        if fault == "past":
            return (
                f"{horizon} is past the last follow-up time, {self.last_time:.12g}. "
                "Choose an earlier one, in the unit of the durations"
            )
        if fault == "emptied":
            emptied, resumed = self._emptied
            return (
                f"{argument('entry')} leaves nobody at risk after the event at time {emptied:.12g}, although "
                "others enter later, so risks from time 0 cannot be estimated. Move the origin to a later time: leave "
                f"out those whose follow-up ends by {resumed:.12g}, and the risks are those of people who are "
                "event-free then"
            )
        if fault == "rounded" and self.rounding:
            return f"{horizon} falls inside a step of the rounded times. Choose a multiple of {self.rounding.step:.12g}"
        return f"entry leaves nobody under observation at {horizon}. Choose a time at which people are followed"

    def n_before(self, time: float) -> int:
        """Count the rows that end strictly before `time`."""
        return int(count_before(self.time, time))

    def stop(self, horizon: float) -> int:
        """Count the rows that end by `horizon`; a censoring at the horizon itself comes just after it."""
        return _pass_events(self.time, self.code, self.n_before(horizon), latest_tied(horizon))

    def stops(self, horizons: Floats) -> Ints:
        """`stop` for each of `horizons`."""
        return _pass_each(self.time, self.code, count_before(self.time, horizons), latest_tied(horizons))

    def event_free(self, values: Floats, horizons: Floats) -> Floats:
        """Sum `values` over the rows under observation and event-free at each of `horizons`."""
        total = tail_sums(values)[self.stops(horizons)]
        if self.entry is not None:
            entrant = self.entries[0]
            total -= tail_sums(values[entrant])[count_before(self.entry[entrant], horizons)]
        return total

    def entered(self, horizon: float) -> Bools:
        """Whether each row entered before `horizon`."""
        return np.ones(len(self), bool) if self.entry is None else self.entry < earliest_tied(horizon)

    def times_before_entry(self, times: Floats) -> Ints:
        """For each row, the number of the ascending `times` at which it has not yet entered."""
        if self.entry is None:
            return np.zeros(len(self), np.int32)
        return np.searchsorted(earliest_tied(times), self.entry, side="right").astype(np.int32)

    def weight_entered(self, horizon: float) -> Floats:
        """The case weights, with 0 for those who enter at `horizon` or later."""
        return self.weight if self.entry is None else self.weight * self.entered(horizon)

    def n_at_risk(self, times: Any) -> Ints:
        """Count the rows that entered before each of `times` and end at it or later."""
        times = np.asarray(times, dtype=float)
        count = len(self) - count_before(self.time, times)
        if self.entry is not None:
            entry = self.entry[self.entries[0]]
            count -= len(entry) - count_before(entry, times)
        return count


@kernel
def _settle_ties(time: Floats, code: Ints, order: Ints, tied_ratio: float) -> None:
    """Give rows within `tied_ratio` of each other one time, and move their events to the front, in place."""
    start = front = 0
    for i in range(len(time)):
        if time[i] > time[start] * tied_ratio:
            start = front = i
        time[i] = time[start]
        if code[i] > 0:
            code[front], code[i] = code[i], code[front]
            order[front], order[i] = order[i], order[front]
            front += 1


@kernel
def _pass_events(time: Floats, code: Ints, position: int, limit: float) -> int:
    """Move `position` past the events up to `limit`, by steps that double and then halve."""
    step, growing = 1, True
    while step:
        last = position + step - 1
        passes = last < len(time) and code[last] > 0 and time[last] <= limit
        position += step * passes
        growing = growing and passes
        step = 2 * step if growing else step // 2
    return position


@kernel
def _pass_each(time: Floats, code: Ints, position: Ints, limit: Floats) -> Ints:
    for j in range(len(position)):
        position[j] = _pass_events(time, code, position[j], limit[j])
    return position


def lacks_clusters(part: Floats, whole: Floats) -> bool:
    """Whether a subgroup lies in too few of the clusters for them to give it a standard error.

    `part` and `whole` are the clusters' weights in the subgroup and in all; unequal clusters count for fewer.
    """
    if np.count_nonzero(part) <= 1:
        return True
    return kish_size(part) < min(FEW_CLUSTERS, 0.75 * kish_size(whole))
