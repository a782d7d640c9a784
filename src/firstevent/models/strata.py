"""How far each stratum was followed, and the rows that share their strata."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from firstevent.core.arguments import argument
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.ties import is_after
from firstevent.core.timeline import Timeline
from firstevent.core.types import Floats, Ints
from firstevent.core.variables import FEWEST_PEOPLE
from firstevent.estimation.product_limit import ProductLimit
from firstevent.models.conditional import or_extrapolate
from firstevent.models.stored import require


@dataclass(frozen=True, eq=False)
class StrataSupport:
    """What the training rows allow in each stratum.

    Attributes
    ----------
    ends : the last time with an estimate: infinite if nobody was left at risk, and −1 if nobody was there at all
    is_small : whether its baseline tells of an event among fewer than five people
    """

    ends: Floats
    is_small: Any

    @classmethod
    def of(cls, timeline: Timeline, strata: Ints, labels: Sequence[str]) -> StrataSupport:
        """Refuse a stratum whose risk set delayed entry empties before most of its events."""
        rows, count = np.flatnonzero(timeline.weight), len(labels)
        last = np.full(count, -1)
        last[strata[rows]] = rows
        ends = np.where(last < 0, -1.0, np.where(timeline.code[last] > 0, np.inf, timeline.time[last]))
        events = rows[timeline.code[rows] > 0]
        n_events = np.bincount(strata[events], minlength=count)
        if timeline.entry is not None:
            wasted = events[ProductLimit(timeline, timeline.last_time, strata, count).share[events] == 0]
            np.minimum.at(ends, strata[wasted], timeline.entry[wasted])
            if (emptied := np.flatnonzero(2 * np.bincount(strata[wasted], minlength=count) > n_events)).size:
                raise NotEstimableError(
                    f"{argument('entry')} leaves nobody at risk in stratum {labels[emptied[0]]!r} before time "
                    f"{ends[emptied[0]]:.12g}, although others enter later, so its risks cannot be estimated. "
                    "Move the origin to a later time, or merge strata"
                )
        if timeline.person is not None:
            rows = rows[np.unique(timeline.person[rows].astype(np.int64) * count + strata[rows], return_index=True)[1]]
        return cls(ends, (np.bincount(strata[rows], minlength=count) < FEWEST_PEOPLE) & (n_events > 0))

    @classmethod
    def from_state(cls, state: dict[str, Any], count: int) -> StrataSupport:
        """Check what a file holds about `count` strata."""
        require(state["ends"], "ends", (count,), -1.0, np.inf)
        require(state["is_small"], "is_small", (count,), False, True)
        return cls(**state)

    def check(self, strata: Ints, times: Floats | float, labels: Sequence[str], name: str) -> None:
        """Raise if a row's time is past the follow-up of its stratum."""
        if (past := is_after(times, self.ends[strata])).any():
            row = int(past.argmax())
            label, end = labels[strata[row]], self.ends[strata[row]]
            if end < 0:
                raise InputError(f"X holds the stratum {label!r}, which had nobody at fitting and so has no baseline")
            raise InputError(
                f"{argument(name)} {np.broadcast_to(times, past.shape)[row]:.12g} is past the last follow-up time "
                f"in the training data of stratum {label!r}, {end:.12g}. Merge strata or choose an earlier one"
                f"{or_extrapolate(name)}"
            )


def by_strata(strata: Sequence[Ints | None]) -> Iterator[tuple[Any, list[int]]]:
    """The rows that are in the same stratum under each cause, with those strata."""
    given = [each for each in strata if each is not None]
    if not given:
        yield slice(None), [0] * len(strata)
        return
    order = np.lexsort(given)
    changes = np.flatnonzero(np.diff(np.array(given)[:, order]).any(axis=0)) + 1
    for rows in np.split(order, changes) if len(order) else ():
        yield rows, [0 if each is None else int(each[rows[0]]) for each in strata]
