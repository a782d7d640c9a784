"""The length of follow-up."""

import numpy as np

from firstevent.core.timeline import Timeline, sums_by, tail_sums


def median_follow_up(timeline: Timeline) -> float | None:
    """By the reverse Kaplan–Meier method, to three figures; None if fewer than half would ever be censored."""
    at_risk = tail_sums(timeline.weight)[:-1]
    if timeline.entry is not None:
        at_risk = at_risk - tail_sums(sums_by(timeline.first, timeline.weight, len(timeline)))[1:]
    lost = np.flatnonzero((timeline.code == 0) & (timeline.weight > 0))
    half = np.flatnonzero(np.cumprod(1 - timeline.weight[lost] / at_risk[lost]) <= 0.5 + 1e-12)
    return float(f"{timeline.time[lost[half[0]]]:.3g}") if half.size else None
