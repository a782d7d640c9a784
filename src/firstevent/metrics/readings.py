"""How much calibration depends on the reading of coarse times: as they are, rounded up, or rounded down."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.core.estimate import Estimate
from firstevent.core.outcome import Outcome
from firstevent.core.rounding import READINGS, apparent_step, is_whole
from firstevent.estimation.status import Status
from firstevent.estimation.weighting import CensoringModel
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


type Weights = Callable[[Outcome, float], CensoringModel | None]
"""Chooses the censoring model of an outcome, up to a horizon."""


def readings_of(sample: Sample, weights: Weights) -> pd.DataFrame:
    """Each statistic, and its p-value against 0, under each ``reading`` that the times allow.

    Rounding can itself make censoring seem to depend on risk, so each reading has its own `weights`.
    """
    step, rows = coarse_step(sample.status), []
    for reading in _possible(sample.status.y, step):
        with suppress(NotEstimableError):
            parts = [(1.0, sample)] if reading == "no" else _read_as(sample, reading, step, weights)
            for name, statistic in _STATISTICS.items():
                with suppress(NotEstimableError):
                    rows.append((reading, name, _interpolated([(share, statistic(part)) for share, part in parts])))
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
    return ["no", "up"] if first == 0 and second >= ENOUGH_IN_FIRST_STEP else list(READINGS)


def _read_as(sample: Sample, reading: str, step: float, weights: Weights) -> list[tuple[float, Sample]]:
    """The sample under one reading, at the horizon or, with their shares, at the whole steps on either side."""
    status = sample.status
    whole, part = divmod(round(status.horizon / step, 2), 1)
    horizons = {horizon: share for horizon, share in [(whole * step, 1 - part), ((whole + 1) * step, part)] if share}
    y = status.y.replace(rounded=reading, step=step)
    model = weights(y, y.timeline.check_horizon(max(horizons)))
    risk = y.timeline.sort(status.timeline.unsort(sample.risk))
    return [(share, Sample(Status(y, status.cause, horizon, model), risk)) for horizon, share in horizons.items()]


def _interpolated(parts: list[tuple[float, Estimate]]) -> Estimate:
    value = sum(share * estimate.value for share, estimate in parts)
    influence = sum(share * estimate.sorted_influence for share, estimate in parts)
    return replace(parts[0][1], value=value, sorted_influence=np.asarray(influence))
