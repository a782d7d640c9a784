"""Decision curves: the net benefit of treating those whose risk is above a threshold."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from firstevent.core.checks import probabilities, refuse_rows
from firstevent.core.errors import InputError
from firstevent.core.estimate import Estimate
from firstevent.core.intervals import critical_value
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.outcome import OutcomeLike
from firstevent.core.types import Cause, Floats
from firstevent.estimation.groups import Groups
from firstevent.estimation.status import Censoring
from firstevent.metrics.result import TableResult
from firstevent.metrics.sample import Sample, sample_of


def net_benefit(
    y: OutcomeLike,
    risk: ArrayLike,
    *,
    cause: Cause,
    horizon: float,
    thresholds: ArrayLike | None = None,
    censoring: Censoring = None,
    level: float = 0.95,
) -> TableResult:
    """Estimate, at each threshold p, ``share treated × (F − (1 − F)·p/(1 − p))``.

    Those with a risk strictly above p are treated, and F is their observed risk. ``treat_all`` is the same with
    everyone treated. By default the thresholds are about twenty round numbers that span the predictions.
    """
    sample = sample_of(y, risk, cause, horizon, censoring)
    if thresholds is None:
        return net_benefit_of(sample, default_thresholds(float(sample.quantiles(0.99))), level)
    chosen = probabilities(np.atleast_1d(thresholds), "thresholds")
    refuse_rows(chosen == 1, chosen, "thresholds", "probabilities below 1")
    if not 0 < len(chosen) <= MAX_GROUPS:
        raise InputError(f"thresholds needs from 1 to {MAX_GROUPS:,} values, got {len(chosen):,}")
    return net_benefit_of(sample, chosen, level)


def default_thresholds(top: float) -> Floats:
    """At most 25 round thresholds that reach `top`."""
    step = next(step for step in (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05) if top <= 25 * step)
    thresholds = np.round(step * np.arange(1, max(np.ceil(top / step), 2) + 1), 4)
    return thresholds[thresholds < 1]


def net_benefit_of(sample: Sample, thresholds: Floats, level: float = 0.95) -> TableResult:
    """See `net_benefit`."""
    status = sample.status
    z = critical_value(status.timeline, level)
    rows = np.array([_at_threshold(sample, threshold, z) for threshold in thresholds.tolist()])
    columns = dict(zip(("net_benefit", "se", "lower", "upper"), rows[:, :4].T, strict=True))
    treat_all = (status.risk - thresholds) / (1 - thresholds)
    table = pd.DataFrame({"threshold": thresholds, **columns, "treat_all": treat_all, "share_treated": rows[:, 4]})
    return TableResult(status.cause, status.horizon, table)


def _at_threshold(sample: Sample, threshold: float, z: float) -> tuple[float, float, float, float, float]:
    status = sample.status
    treated = sample.risk > threshold
    share, share_influence = status.population_mean(treated.astype(float))
    if share == 0:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    groups = Groups(status, treated, 2)
    risk = Estimate("observed", groups.observed[1], status.y, groups.influence(1))
    gain, scale = (risk.value - threshold) / (1 - threshold), share / (1 - threshold)
    benefit = Estimate("net_benefit", share * gain, status.y, gain * share_influence + scale * risk.sorted_influence)

    # The part of each half-width that is due to the observed risk takes that risk's skewed limits.
    others = z * z * (benefit.se**2 - (scale * risk.se) ** 2)
    below, above = (
        np.sqrt(max(others + (scale * (limit[1] - risk.value)) ** 2, 0.0))
        for limit in groups.limits(np.full(2, risk.se), z)
    )
    return benefit.value, benefit.se, benefit.value - below, benefit.value + above, share
