"""The length of follow-up."""

import numpy as np

from firstevent.core.arrays import sums_by
from firstevent.core.outcome import Outcome
from firstevent.core.timeline import Timeline
from firstevent.estimation.product_limit import weight_at_risk


def median_follow_up(y: Outcome) -> float | None:
    """The median time for which people are followed, by the reverse Kaplan–Meier method, to three figures.

    It counts from each person's entry, so it is a length of time on an age scale too. None if fewer than half would
    ever be censored.
    """
    timeline = y.timeline if y.entry is None and y.id is None else _by_person(y)
    lost = np.flatnonzero((timeline.code == 0) & (timeline.weight > 0))
    half = np.flatnonzero(np.cumprod(1 - timeline.weight[lost] / weight_at_risk(timeline)[lost]) <= 0.5 + 1e-12)
    if not half.size:
        return None
    middle = timeline.rounding.step / 2 if timeline.rounding else 0.0
    return float(f"{max(timeline.time[lost[half[0]]] - middle, 0.0):.3g}")


def _by_person(y: Outcome) -> Timeline:
    """Each person's time from their first entry to their last end, and whether that was an event."""
    start = np.zeros(len(y)) if y.entry is None else y.entry
    if y.id is None:
        return Timeline.of(y.duration - start, y.code, y.weight, None, None)
    first, last, code = np.full(y.n_people, np.inf), np.zeros(y.n_people), np.zeros(y.n_people, np.int8)
    np.minimum.at(first, y.id, start)
    np.maximum.at(last, y.id, y.duration)
    np.maximum.at(code, y.id, y.code * (y.duration == last[y.id]))
    weight = None if y.weight is None else sums_by(y.id, y.weight) / np.bincount(y.id)
    return Timeline.of(last - first, code, weight, None, None)
