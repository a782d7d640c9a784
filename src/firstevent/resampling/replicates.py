"""The variation between bootstrap refits, and its addition to a report's intervals and bands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from firstevent.core.arrays import divide
from firstevent.core.errors import NotEstimableError
from firstevent.core.links import off_boundary
from firstevent.core.outcome import Outcome, case_weights
from firstevent.core.types import Cause, Floats, Ints
from firstevent.estimation.status import Status
from firstevent.metrics.sample import Sample
from firstevent.metrics.scores import scores_of
from firstevent.metrics.smooth import SmoothCurve
from firstevent.resampling.instability import watched_rows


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


def judge(y: Outcome, target: tuple[Cause, float], risk: Floats, drawn: Ints) -> Replicate:
    """Sum up a refit where it was made, so that everyone's risks need not travel or be kept."""
    parts = np.repeat(np.arange(len(y)), drawn), np.flatnonzero(drawn == 0)
    counted = case_weights(y)
    own, left_out = (_look(y[rows], target, risk[rows]) if counted[rows].any() else Look() for rows in parts)
    return Replicate(_look(y, target, risk), own, left_out, risk[watched_rows(y)].astype(np.float32))


def _look(y: Outcome, target: tuple[Cause, float], risk: Floats) -> Look:
    if not y.timeline.supports(np.array([target[1]]))[0]:
        return Look()
    try:
        scores, curve = scores_of(Sample(Status(y, *target, None), y.timeline.sort(risk)), limits=False)
    except NotEstimableError:
        return Look()
    values = {name: float(score) for name, score in scores.items() if not isinstance(score, str)}
    return Look(values, (_logit(curve.grid), curve.coef @ curve.grid_design - _logit(curve.grid)) if curve else None)


def _logit(risk: Floats) -> Floats:
    return logit(off_boundary(risk))


@dataclass(frozen=True)
class Replicates:
    """The bootstrap refits of one model, cause and horizon, in the order of the resamples; None if one failed.

    On the same people, refits differ by refitting alone. But a model that memorises its training rows looks far
    less stable there than it is, so no variation is taken to exceed that seen on the people whom each left out.
    """

    each: Sequence[Replicate | None]
    apparent: Floats
    """Everyone's risks from the model fitted to them all."""

    def _values(self, name: str, on: str) -> pd.Series:
        return pd.Series([getattr(refit, on).values.get(name) if refit else None for refit in self.each], dtype=float)

    def spread(self, name: str, minus: Replicates | None = None) -> float:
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

    def curve_covariance(self, risk: Floats) -> Floats:
        """The covariance between refits of the calibration curve at `risk`, on the logit scale."""
        deviations = self._deviations(risk)
        return deviations.T @ deviations / len(deviations)

    def group_covariance(self, predicted: Floats, curve: SmoothCurve | None) -> Floats:
        """A group moves as the curve does at its mean risk. Regrouping each refit would count sampling twice."""
        height = _logit(np.interp(predicted, curve.grid, curve.shifted(0.0)) if curve else predicted)
        deviations = expit(height + self._deviations(predicted)) - expit(height)
        return deviations.T @ deviations / len(deviations)

    def _deviations(self, risk: Floats) -> Floats:
        """How far each refit's calibration curve lies from their mean at `risk`, on the logit scale."""
        everyone, left_out = self._gaps(risk, "everyone"), self._gaps(risk, "left_out")
        if len(everyone) < 2:
            return np.zeros((1, len(risk)))
        share = divide(left_out.std(axis=0), everyone.std(axis=0)) if len(left_out) > 1 else 1.0
        return (everyone - everyone.mean(axis=0)) * np.minimum(share, 1.0)

    def _gaps(self, risk: Floats, on: str) -> Floats:
        curves = [getattr(refit, on).curve for refit in self.each if refit]
        return np.array([np.interp(_logit(risk), *curve) for curve in curves if curve])
