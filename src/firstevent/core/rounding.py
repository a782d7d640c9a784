"""Times recorded in whole steps, such as years, and the interval in which each really lies."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from firstevent.core.arguments import argument
from firstevent.core.checks import is_number, refuse_rows
from firstevent.core.errors import InputError
from firstevent.core.precision import widened_scalar
from firstevent.core.types import Bools, Floats, Ints

READINGS = ("no", "up", "down")
_SLACK = 0.05  # of a step: months written in years with two decimals are still whole months
_SLACK_OF_HORIZON = 0.005  # of the horizon: 365.25 days are as good as 365


@dataclass(frozen=True)
class Rounding:
    """A time t lies in (t − step, t] if it was rounded up, and in [t, t + step) if it was rounded down."""

    down: bool
    step: float

    @classmethod
    def of(cls, rounded: Any, step: Any) -> Rounding | None:
        """Check the arguments of `Outcome`; None if the times are exact."""
        if rounded is not None and not (isinstance(rounded, str) and rounded in READINGS):
            raise InputError(f"{argument('rounded')} needs 'up', 'down' or 'no', got {rounded!r}")
        if rounded not in ("up", "down"):
            if step is not None:
                raise InputError(
                    f"{argument('step')} needs {argument('rounded')} to be 'up' or 'down', got {rounded!r}"
                )
            return None
        step = 1.0 if step is None else step
        if not (is_number(step) and step > 0):
            raise InputError(f"{argument('step')} needs one finite, positive number, got {step!r}")
        return cls(rounded == "down", float(widened_scalar(step)))

    def check(self, times: Floats, name: str) -> None:
        """Raise unless `times` are whole steps."""
        advice = f". Give as {argument('step')} the unit to which they were rounded"
        refuse_rows(~is_whole(times, self.step), times, name, f"multiples of the step, {self.step:.12g}", advice)

    def ends(self, times: Floats) -> Floats:
        """The end of each time's interval."""
        return (np.rint(times / self.step) + self.down) * self.step

    def starts(self, times: Floats) -> Floats:
        """The start of each time's interval."""
        return np.maximum(np.rint(times / self.step) + self.down - 1, 0) * self.step

    def splits_a_step(self, horizons: Floats) -> Bools:
        """Whether each horizon falls inside an interval, so that nobody can tell which of its events came first."""
        whole = np.floor(horizons / self.step + 1e-9) * self.step
        return horizons - whole > _SLACK_OF_HORIZON * horizons

    def interpolated(self, predict: Callable[[Floats], Floats], times: Floats) -> Floats:
        """Risks at ascending `times`, on the last axis, from those that `predict` gives at the ends of whole steps."""
        if not (inside := self.splits_a_step(times)).any():
            return predict(times)
        whole, part = np.divmod(times / self.step, 1)
        lower, upper = np.where(inside, whole * self.step, times), np.where(inside, (whole + 1) * self.step, times)
        asked, place = np.unique(np.append(lower, upper), return_inverse=True)
        risks = predict(asked)
        before, after = risks[..., place[: len(times)]], risks[..., place[len(times) :]]
        return before + part * (after - before)

    def pieces(self, duration: Floats, censored: Bools, entry: Floats | None) -> tuple[Ints, Floats, Floats, Floats]:
        """The actuarial rule: a censoring, or a late entry, counts half at each end of its interval.

        Returns each piece's row, share of that row's weight, entry and duration. Events stay at the end of their
        interval. Someone who has one in the interval in which they entered is at risk for all of it. If times are
        rounded up, those censored at the very last one are followed to its end, as when a study closes.
        """
        end = self.ends(duration)
        leaves_early = censored if self.down else censored & (end < end.max())
        early_end = np.where(leaves_early, self.starts(duration), end)
        early_entry: Floats = np.zeros(len(end))
        late_entry = early_entry
        if entry is not None:
            early_entry, late_entry = self.starts(entry), self.ends(entry) * (entry > 0)
            late_entry = np.where((late_entry == end) & ~leaves_early, early_entry, late_entry)
        halved = (early_end != end) | (early_entry != late_entry)
        rows = np.concatenate([np.arange(len(end)), np.flatnonzero(halved)])
        start, stop = np.append(late_entry, early_entry[halved]), np.append(end, early_end[halved])
        kept = (start < stop) | (start == 0)
        return rows[kept], np.where(halved, 0.5, 1.0)[rows[kept]], start[kept], stop[kept]


def is_whole(times: Floats, step: float) -> Bools:
    """Whether each time is a whole number of steps."""
    steps = times / step
    return np.abs(steps - np.rint(steps)) <= _SLACK


def apparent_step(ascending: Floats, smallest: float) -> float | None:
    """The step, if it is at least `smallest`, of which all the times are multiples and at which most of them tie."""
    probe = ascending[:: len(ascending) // 1_000 + 1]
    gaps = np.diff(probe, prepend=0.0)
    if not (gaps.any() and smallest):
        return None
    if (least := gaps[gaps > 0].min()) < smallest or 2 * np.count_nonzero(gaps) > len(probe):
        return None
    times = ascending[np.diff(ascending, prepend=0.0) > 0]
    for rough in least / np.arange(1, min(int(least / smallest), 60) + 1):
        step = rough  # times may have lost decimals, so the step is refined on ever longer ones
        for time in times[np.unique(np.geomspace(1, len(times), 12).astype(int)) - 1]:
            step = time / max(np.rint(time / step), 1)
        if is_whole(times, step).all():
            return float(f"{step:.12g}")
    return None
