"""How much calibration depends on the reading of coarse times: as they are, rounded up, or rounded down."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.core.estimate import Estimate
from firstevent.core.outcome import Outcome
from firstevent.core.rounding import apparent_step, is_whole
from firstevent.estimation.status import Status
from firstevent.metrics.overall import difference_of
from firstevent.metrics.sample import Sample
from firstevent.metrics.shape import gap_bend_of, gap_trend_of

MOST_STEPS = 200
"""With more steps to the horizon, no reading moves a risk by more than about a two-hundredth of itself."""

ENOUGH_IN_FIRST_STEP = 10

_STATISTICS: dict[str, Callable[[Sample], Estimate]] = {
    "observed": lambda sample: sample.status.observed(),
    "difference": difference_of,
    "gap_trend": gap_trend_of,
    "gap_bend": gap_bend_of,
}


def readings_of(sample: Sample) -> pd.DataFrame:
    """Each statistic, and its p-value against 0, under each ``reading`` that the times allow.

    A reading moves the sample's own estimate by as much as it moves the one under marginal weights.
    """
    status = sample.status
    y, step = status.y, coarse_step(status)
    marginal, rows = sample.under(status.marginal), []
    others = {reading: _read_as(sample, reading, step) for reading in _possible(y, step)}
    for name, statistic in _STATISTICS.items():
        with suppress(NotEstimableError):
            estimate = statistic(sample)
            unmoved = (estimate if status.censoring is None else statistic(marginal)).value
            rows.append(("no", name, estimate))
            for reading, parts in others.items():
                with suppress(NotEstimableError):
                    moved = sum(share * statistic(part).value for share, part in parts) - unmoved
                    rows.append((reading, name, replace(estimate, value=estimate.value + moved)))
    return pd.DataFrame(
        {"reading": reading, "step": step, "metric": name, "value": each.value, "p_value": each.p_value_against(0.0)}
        for reading, name, each in rows
    )


def coarse_step(status: Status) -> float:
    """The step of the times; raises `NotEstimableError`, with the reason, unless their rounding is in doubt."""
    if status.y.rounded is not None:
        raise NotEstimableError("the outcome says how its times were rounded")
    step, entry = apparent_step(status.timeline.time, status.horizon / MOST_STEPS), status.y.entry
    if step is None or step > status.horizon * 1.001 or (entry is not None and not is_whole(entry, step).all()):
        raise NotEstimableError("the times are not in coarse steps")
    return step


def _possible(y: Outcome, step: float) -> list[str]:
    """Rounding down would have left durations of 0, if many are of one step."""
    first, second = np.searchsorted(y.timeline.time, [step / 2, 3 * step / 2])
    return ["up"] if first == 0 and second >= ENOUGH_IN_FIRST_STEP else ["up", "down"]


def _read_as(sample: Sample, reading: str, step: float) -> list[tuple[float, Sample]]:
    """The sample under one reading, at the horizon or, with their shares, at the whole steps on either side."""
    status = sample.status
    whole, part = divmod(round(status.horizon / step, 2), 1)
    horizons = {horizon: share for horizon, share in [(whole * step, 1 - part), ((whole + 1) * step, part)] if share}
    y = status.y.replace(rounded=reading, step=step)
    risk = y.timeline.sort(status.timeline.unsort(sample.risk))
    return [(share, Sample(Status(y, status.cause, horizon), risk)) for horizon, share in horizons.items()]
