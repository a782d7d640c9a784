"""The variation between bootstrap refits, and its addition to a report's intervals and bands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from firstevent.core.errors import NotEstimableError
from firstevent.core.estimate import Estimate
from firstevent.core.intervals import critical_value, log_symmetric, wald_p_value
from firstevent.core.links import BOUNDARY_MARGIN
from firstevent.core.outcome import Outcome
from firstevent.core.ties import is_after
from firstevent.core.timeline import Timeline
from firstevent.core.types import Floats, Ints
from firstevent.estimation.groups import divide
from firstevent.estimation.status import Status
from firstevent.metrics.sample import Sample
from firstevent.metrics.smooth import SmoothCurve
from firstevent.report.analysis import Analysis, scores_of
from firstevent.report.options import Key
from firstevent.resampling import bands
from firstevent.resampling.instability import watched_rows
from firstevent.resampling.refit import Target

LEVEL = 0.95


class Look(NamedTuple):
    """A refit's statistics on some people, under marginal censoring weights.

    Attributes
    ----------
    curve : the logits of some risks, and how far the smooth calibration curve lies above each
    """

    values: Mapping[str, float] = {}
    curve: tuple[Floats, Floats] | None = None


class Replicate(NamedTuple):
    """One bootstrap refit, seen on everyone, on its own sample and on those left out; its risks for `watched_rows`."""

    everyone: Look
    own: Look
    left_out: Look
    watched: Floats


def judge(y: Outcome, target: Target, risk: Floats, drawn: Ints) -> Replicate:
    """Sum up a refit where it was made, so that everyone's risks need not travel or be kept."""
    parts = np.repeat(np.arange(len(y)), drawn), np.flatnonzero(drawn == 0)
    counted = np.ones(len(y)) if y.weight is None else y.weight
    own, left_out = (_look(y[rows], target, risk[rows]) if counted[rows].any() else Look() for rows in parts)
    return Replicate(_look(y, target, risk), own, left_out, risk[watched_rows(y)].astype(np.float32))


def _look(y: Outcome, target: Target, risk: Floats) -> Look:
    if is_after(target[1], y.timeline.last_time) and not y.timeline.exhausted:
        return Look()
    try:
        scores, curve = scores_of(Sample(Status(y, *target, None), y.timeline.sort(risk)))
    except NotEstimableError:
        return Look()
    values = {name: float(score) for name, score in scores.items() if not isinstance(score, str)}
    return Look(values, (_logit(curve.grid), curve.coef @ curve.grid_design - _logit(curve.grid)) if curve else None)


def _logit(risk: Floats) -> Floats:
    return logit(np.clip(risk, BOUNDARY_MARGIN, 1 - BOUNDARY_MARGIN))


@dataclass(frozen=True)
class Replicates:
    """The bootstrap refits of one model, cause and horizon, in the order of the resamples; None if one failed.

    On the same people, refits differ by refitting alone. But a model that memorises its training rows looks far
    less stable there than it is, so no variation is taken to exceed that seen on the people whom each left out.
    """

    each: Sequence[Replicate | None]

    def _values(self, name: str, on: str) -> pd.Series:
        return pd.Series([getattr(refit, on).values.get(name) if refit else None for refit in self.each], dtype=float)

    def spread(self, name: str, minus: "Replicates | None" = None) -> float:
        """The standard deviation between refits of a statistic, or of its difference from another model's."""
        values = (self._values(name, on) - (minus._values(name, on) if minus else 0) for on in ("everyone", "left_out"))
        return float(np.nan_to_num(np.fmin(*(each.std() for each in values))))

    def optimism(self, name: str) -> float:
        """Harrell's: how much higher a statistic is on a refit's own sample than on the original people."""
        return float((self._values(name, "own") - self._values(name, "everyone")).mean())

    @property
    def watched(self) -> Floats:
        """One row of risks for each refit."""
        return np.array([refit.watched for refit in self.each if refit])

    def wobble(self, risk: Floats) -> Floats:
        """How far each refit's calibration curve lies from their mean at `risk`, on the logit scale."""
        everyone, left_out = self._gaps(risk, "everyone"), self._gaps(risk, "left_out")
        if len(everyone) < 2:
            return np.zeros((1, len(risk)))
        share = divide(left_out.std(axis=0), everyone.std(axis=0)) if len(left_out) > 1 else 1.0
        return (everyone - everyone.mean(axis=0)) * np.minimum(share, 1.0)

    def _gaps(self, risk: Floats, on: str) -> Floats:
        curves = [getattr(refit, on).curve for refit in self.each if refit]
        return np.array([np.interp(_logit(risk), *curve) for curve in curves if curve])


@dataclass(frozen=True, eq=False, repr=False)
class WithRefitting(Estimate):
    """An estimate whose standard error includes `refit_sd`, which its influence values do not."""

    refit_sd: float = 0.0

    @cached_property
    def se(self) -> float:
        """The root of the sum of the two variances."""
        return float(np.hypot(Estimate.se.func(self), self.refit_sd))  # type: ignore[attr-defined]


def widen(analysis: Analysis, replicates: Replicates) -> None:
    """Add the variation between refits to the scores, the groups and the smooth curve."""
    for name, score in analysis.scores.items():
        if isinstance(score, Estimate):
            analysis.scores[name] = _widened(score, replicates.spread(name))
    _widen_groups(analysis, replicates)
    if analysis.smooth is not None:
        curve = SmoothCurve(analysis.sample)
        wobble = replicates.wobble(curve.grid)
        curve.grid_se = np.hypot(curve.grid_se, wobble.std(axis=0))
        z = _band_z(analysis, bands.smooth_pattern(curve), wobble)
        analysis.smooth = bands.with_smooth_band(curve.result(), curve, z)


def _widened(score: Estimate, sd: float) -> Estimate:
    parts = {field.name: getattr(score, field.name) for field in fields(score)}
    if getattr(score.limits, "func", None) is log_symmetric:
        relative_se = np.log(score.upper / score.value) / critical_value(score.y.timeline, score.level)
        parts["limits"] = partial(log_symmetric, relative_se=np.hypot(relative_se, sd / score.value))
    return WithRefitting(**parts, refit_sd=sd)


def _widen_groups(analysis: Analysis, replicates: Replicates) -> None:
    """A group moves as the curve does at its mean risk. Regrouping each refit would count sampling twice."""
    groups, table = analysis.groups, analysis.grouped.table
    predicted = table["mean_predicted"].fillna(0.5).to_numpy()
    height = _logit(predicted)
    if analysis.smooth is not None:
        height = _logit(np.interp(predicted, analysis.smooth.table["predicted"], analysis.smooth.table["observed"]))
    wobble = expit(height + replicates.wobble(predicted)) - expit(height)
    se = np.hypot(table["se"].to_numpy(), wobble.std(axis=0))
    lower, upper = groups.limits(se, critical_value(groups.status.timeline, LEVEL))
    z = _band_z(analysis, bands.grouped_pattern(analysis.grouping_sample, analysis.options.groups), wobble)
    grouped = replace(analysis.grouped, table=table.assign(se=se, lower=lower, upper=upper))
    analysis.grouped = bands.with_grouped_band(grouped, groups, z)


def _band_z(analysis: Analysis, pattern: bands.Pattern, wobble: Floats) -> float:
    """Each resample of the people is paired with one refit."""
    options, refits = analysis.options, cycle(wobble)
    both = [lambda drawn: pattern(drawn) + next(refits)]
    return bands.simultaneous_z(options.y.timeline, both, options.n_resamples, options.random_state)[0]


def widen_contrasts(table: pd.DataFrame, replicates: Mapping[Key, Replicates], timeline: Timeline) -> None:
    """Add, in place, the variation of each difference between two models refitted to the same resamples."""
    z = critical_value(timeline, LEVEL)
    for label, row in table.dropna(subset="se").iterrows():
        first, second = (replicates[Key(row[who], row["cause"], row["horizon"])] for who in ("model", "reference"))
        sd = first.spread(row["metric"], minus=second)
        if sd > 1e-14:
            value, se = row["value"], float(np.hypot(row["se"], sd))
            p_value = wald_p_value(timeline, (value / se) ** 2)
            for column, number in {
                "se": se,
                "lower": value - z * se,
                "upper": value + z * se,
                "p_value": p_value,
            }.items():
                table.at[label, column] = number
