"""Time measured by the cohort's own cumulative hazard.

On this clock the marginal hazard is 1 whatever the unit or the shape of the real one, and a time shared by many
events, 0 included, is a stretch of its own. So a few bins serve every data set.
"""

from dataclasses import dataclass

import numpy as np

from firstevent.core.arrays import tail_sums
from firstevent.core.ties import count_through, is_after
from firstevent.core.timeline import Timeline
from firstevent.core.types import Floats, Ints
from firstevent.estimation.status import marginal_weighting
from firstevent.models.stored import require, require_ascending

KNOTS = 200


@dataclass(frozen=True)
class Clock:
    """Minus the logarithm of the Kaplan–Meier curve: exact at its knots, and linear between them.

    Attributes
    ----------
    times : the knots, ascending from 0
    before, after : the clock's reading just before each, and once its events have happened
    """

    times: Floats
    before: Floats
    after: Floats

    @classmethod
    def of(cls, timeline: Timeline) -> Clock:
        """Put knots at quantiles of the event times, and more where the hazard accumulates fastest."""
        ipcw = marginal_weighting(timeline, timeline.last_time).ipcw
        left = tail_sums(ipcw)
        events = np.flatnonzero((timeline.code > 0) & (ipcw > 0))
        time = timeline.time[events]
        last = np.append(time[1:] > time[:-1], True)
        final = left[events[-1]] - ipcw[events[-1]]
        survival = np.append(left[events], final if final > 0 else ipcw[events[-1]] / 2)  # keeps the end finite
        after = np.log(survival[0] / survival[1:][last])
        before, time = np.append(0.0, after[:-1]), time[last]
        levels = np.linspace(0, 1, KNOTS)
        readings = np.concatenate([-np.log1p(levels * np.expm1(-after[-1])), levels[::4] * after[-1]])
        knots = np.unique(np.append(np.searchsorted(after[:-1], readings), len(after) - 1))
        origin = [0.0] if time[0] > 0 else []
        return cls(*(np.concatenate([origin, values[knots]]) for values in (time, before, after)))

    def check(self) -> None:
        """Raise unless these arrays, read from a file, are sound."""
        require_ascending(self.times, "times")
        require_ascending(np.column_stack([self.before, self.after]).ravel(), "readings")
        require(np.diff(self.times), "times", (len(self.after) - 1,), np.finfo(float).smallest_subnormal, np.inf)

    def __call__(self, times: Floats) -> Floats:
        """The reading at each of `times`, after any events at it."""
        knot = self._knot(times)
        slope = np.append((self.before[1:] - self.after[:-1]) / np.diff(self.times), 0.0)
        return self.after[knot] + slope[knot] * np.maximum(times - self.times[knot], 0)

    def of_events(self, times: Floats) -> Floats:
        """The reading at which events happen. Those at a knot are put at the mean of an event within its stretch."""
        knot, jump = self._knot(times), self.after - self.before
        long = np.maximum(jump, 1e-4)
        mean = self.before + jump * (1 / long - 1 / np.expm1(long))
        return np.where(is_after(times, self.times[knot]), self(times), mean[knot])

    def edges(self, n_bins: int, n_events: float) -> Floats:
        """Readings from 0 that cut the events into at most about `n_bins` bins, narrower at both ends.

        Tied events stay together, and a time with many of them has a bin to itself.
        """
        share, earlier = (np.expm1(-readings) / np.expm1(-self.after[-1]) for readings in (self.after, self.before))
        knots = np.searchsorted(share[:-1], np.sin(np.linspace(0, np.pi / 2, n_bins + 1)[1:-1]) ** 2)
        crowded = share - earlier > max(0.5 / n_bins, 5 / n_events)
        ends = [0.0, self.after[-1]]
        return np.unique(np.concatenate([ends, self.after[knots], self.before[crowded], self.after[crowded]]))

    def _knot(self, times: Floats) -> Ints:
        return count_through(self.times, times) - 1
