"""Grambsch and Therneau's test of proportional hazards, and the scaled Schoenfeld residuals behind it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from firstevent.core.checks import check_choice
from firstevent.core.errors import InputError
from firstevent.core.types import Floats
from firstevent.estimation.design import gram
from firstevent.estimation.partial_likelihood import PartialLikelihood
from firstevent.estimation.risk_sets import RiskSets

TRANSFORMS = ("km", "rank", "identity", "log")


def transformed_times(sets: RiskSets, transform: str) -> Floats:
    """Each term's time on the scale against which trends are tested.

    For "km" that is 1 less the Kaplan–Meier curve of these events just before it, without weights or strata.
    """
    check_choice(transform, "transform", TRANSFORMS)
    timeline = sets.timeline
    time = timeline.time[sets.events]
    if transform == "identity":
        return time
    if transform == "log":
        if not time.all():
            raise InputError("transform 'log' needs every event to be after time 0; use 'km'")
        return np.log(time)
    if transform == "rank":
        return (np.searchsorted(timeline.time, time) + np.searchsorted(timeline.time, time, side="right") + 1) / 2
    counted = (timeline.weight > 0).astype(float)
    pooled = RiskSets(replace(timeline, weight=counted), sets.is_event)
    survival = np.append(1.0, np.cumprod(1 - 1 / pooled.sums(counted, counted)))
    return 1 - survival[np.searchsorted(pooled.starts, sets.starts)]


def trend_statistics(fit: PartialLikelihood, time: Floats, blocks: Sequence[list[int]], *, robust: bool) -> list[float]:
    """For each block of columns, the score statistic for θ = 0 where their coefficients are β + θ·`time`.

    Its variance is the information for θ that is left once β is estimated or, if `robust`, the sandwich. It is NaN
    where that variance is singular, as when all the events tie.
    """
    if not blocks:
        return []
    sets, z, means = fit.sets, fit.design.z, fit.means
    time = (time - time.mean()) / (time.std() or 1.0)
    cross, square = (gram(z, fit.expected(fit.jumps * g)) - gram(means, sets.count * g) for g in (time, time**2))
    adjustment = np.linalg.solve(fit.information, cross).T
    score = z[:, sets.events] @ (sets.event_weight * time) - means @ (sets.count * time)
    variance: Floats = square - adjustment @ cross
    scale = square.diagonal().max(initial=0)
    if robust:
        influence = fit.column_influence(z, means, factor=time)
        variance = sets.timeline.covariance(influence - adjustment @ fit.score_influence)
    statistics = []
    for block in blocks:
        values, vectors = np.linalg.eigh(variance[np.ix_(block, block)])
        statistics.append(float((score[block] @ vectors) ** 2 @ (1 / values)) if values[0] > 1e-13 * scale else np.nan)
    return statistics


def scaled_residuals(fit: PartialLikelihood) -> Floats:
    """An estimate of each coefficient at each term's time, of shape (p, terms): β + d·I⁻¹·(x − x̄), with d events."""
    sets = fit.sets
    residuals = fit.design.z[:, sets.events] - sets.tie_mean(fit.means)
    scaled = fit.beta[:, None] + np.linalg.solve(fit.information, residuals) * sets.event_weight.sum()
    return scaled / fit.design.scale[:, None]
