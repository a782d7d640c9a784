"""The variance of a person's predicted risk, from the influence of each training row on the baselines and on β."""

from collections.abc import Sequence

import numpy as np

from firstevent.core.arrays import row_blocks
from firstevent.core.types import Floats
from firstevent.estimation.baseline import SubSteps, merge
from firstevent.estimation.fine_gray import log_baseline
from firstevent.estimation.partial_likelihood import PartialLikelihood

_CELLS = 2**16  # people times training rows at once, so that temporaries stay in the processor's cache

type People = Sequence[tuple[Floats, Floats | float]]
"""Each cause's design matrix and offset, for people who share their strata."""


def risk_gradients(relative: Floats, steps: Floats, index: int) -> tuple[Floats, list[Floats]]:
    """The risks F_k(h) of the cause at `index`, and their gradients in each cause's baseline `steps`, up to h.

    To first order, F_k(h) changes with the step of cause j at u by ``e_j·[1{j = k}·S(u−) − (F_k(h) − F_k(u))]``, with
    e the person's `relative` hazards.
    """
    hazard = relative @ steps
    survival = np.ones_like(hazard)
    np.cumprod(np.maximum(1 - hazard[:, :-1], 0), axis=1, out=survival[:, 1:])
    incidence = np.cumsum(survival * relative[:, index, None] * steps[index] / np.maximum(hazard, 1), axis=1)
    lost = incidence - incidence[:, -1:]
    return incidence[:, -1], [(survival + lost if j == index else lost) * e[:, None] for j, e in enumerate(relative.T)]


class CoxRiskVariance:
    """The variance of risks from cause-specific Cox models, as in Ozenne et al., The R Journal 2017;9(2):440.

    The work is the people times the training rows.
    """

    def __init__(self, fits: Sequence[PartialLikelihood]) -> None:
        self._fits, self._timeline = fits, fits[0].sets.timeline
        self._baselines = [SubSteps.of(fit, share_ties=True) for fit in fits]
        self._phases = [baseline.phases for baseline in self._baselines]
        self._means = [
            baseline.sets.sums(fit.risk, fit.design.z) / baseline.size
            for fit, baseline in zip(fits, self._baselines, strict=True)
        ]

    def __call__(self, index: int, horizon: float, strata: Sequence[int], people: People) -> tuple[Floats, Floats]:
        """The risks of the cause at `index`, and their variances."""
        terms = [self._terms_by(baseline, s, horizon) for baseline, s in zip(self._baselines, strata, strict=True)]
        times, places = merge(
            [self._timeline.time[each.sets.events[own]] for each, own in zip(self._baselines, terms, strict=True)],
            [phases[own] for phases, own in zip(self._phases, terms, strict=True)],
        )
        steps = np.zeros((len(self._fits), len(times)))
        for j, baseline in enumerate(self._baselines):
            steps[j, places[j]] = baseline.steps[terms[j]]
        predictors = [x @ fit.coef + offset for fit, (x, offset) in zip(self._fits, people, strict=True)]
        relative = np.exp(np.minimum(np.column_stack(predictors) - [fit.reference for fit in self._fits], 100.0))
        risk, variance = np.zeros((2, len(relative)))
        if not len(times):
            return risk, variance
        for rows in row_blocks(len(relative), max(_CELLS // len(self._timeline), 4)):
            risk[rows], gradients = risk_gradients(relative[rows], steps, index)
            influence = np.zeros((len(gradients[0]), len(self._timeline)))
            for j, on_steps in enumerate(gradients):
                self._add_influence(j, terms[j], on_steps[:, places[j]], people[j][0][rows], influence)
            sums = self._timeline.unit_sums(influence.T)
            variance[rows] = np.einsum("ij,ij->j", sums, sums)
        return risk, variance

    def _terms_by(self, baseline: SubSteps, stratum: int, horizon: float) -> slice:
        first, last = baseline.sets.bounds[stratum : stratum + 2]
        return slice(first, first + np.searchsorted(baseline.sets.events[first:last], self._timeline.stop(horizon)))

    def _add_influence(self, j: int, terms: slice, on_steps: Floats, X: Floats, influence: Floats) -> None:
        """Add the influence values, through cause j, of ``on_steps @ steps``, whose hazard ratio is that of `X`."""
        fit, baseline = self._fits[j], self._baselines[j]
        sets, design = baseline.sets, fit.design
        on_log_steps = on_steps * baseline.steps[terms]
        on_coef = on_log_steps.sum(axis=1)[:, None] * (X - design.centre)
        on_coef -= on_log_steps @ self._means[j][:, terms].T * design.scale
        influence += on_coef @ fit.coef_influence.T
        per_event = np.zeros((len(X), len(baseline.size)))
        per_event[:, terms] = on_steps / baseline.size[terms]
        influence -= sets.spread(per_event * baseline.steps) * fit.risk
        influence[:, sets.events] += sets.tie_mean(per_event) * (sets.event_weight * fit.sets.is_event[sets.events])


class FineGrayRiskVariance:
    """The variance of risks from one Fine–Gray model, by the delta method on the log cumulative hazard."""

    def __init__(self, fits: Sequence[PartialLikelihood]) -> None:
        (self._fit,) = fits

    def __call__(self, index: int, horizon: float, strata: Sequence[int], people: People) -> tuple[Floats, Floats]:
        """As in `CoxRiskVariance`."""
        fit, sets, stratum, (X, offset) = self._fit, self._fit.sets, strata[index], people[index]
        if not (sets.events[slice(*sets.bounds[stratum : stratum + 2])] < sets.timeline.stop(horizon)).any():
            return np.zeros(len(X)), np.zeros(len(X))
        baseline, influence = log_baseline(fit, horizon, stratum)
        influence += fit.coef_influence @ fit.design.centre
        covariance = sets.timeline.covariance(np.vstack([influence, fit.coef_influence.T]))
        gradient = np.column_stack([np.ones(len(X)), X - fit.design.centre])
        hazard = np.exp(np.minimum(baseline + X @ fit.coef + offset, 100.0))
        of_log_hazard = np.maximum(np.sum(gradient @ covariance * gradient, axis=1), 0)
        return -np.expm1(-hazard), (hazard * np.exp(-hazard)) ** 2 * of_log_hazard
