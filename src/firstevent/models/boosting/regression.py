"""A smooth regression of one cause's log hazard, from which the trees start.

Trees need many events to learn a plain slope. Here each term has a level and a trend in time, shrunk by normal
priors whose variances are estimated from the data, so that features without an effect all but vanish.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from firstevent.core.types import Floats, Ints
from firstevent.estimation.newton import approach, climb
from firstevent.models.boosting.binning import Binning, Bins
from firstevent.models.boosting.likelihood import Spells
from firstevent.models.boosting.terms import PAIR, Terms

_MAX_ROWS = 40_000
_MAX_PAIRS = 24
_PRIOR_SD = np.array([0.1, 0.03, 0.15, 0.1, 0.03, 0.01, 0.045, 0.03, 0.3])
"""First guesses: for the levels of lines, curves, categories and products; for their trends; for baseline steps."""
_POOLING = 2.0
"""The degrees of freedom with which a variance is drawn towards that of its kind."""


@dataclass(frozen=True)
class SmoothHazard:
    """Fits to everyone, and then to all but each fold.

    Attributes
    ----------
    baselines : of shape (fits, bins of time)
    coefficients : of shape (fits, 2, terms): levels and trends
    gain : the deviance that each feature explains, a product's being shared between its two
    """

    terms: Terms
    baselines: Floats
    coefficients: Floats
    gain: Floats


def _sample(spells: Spells) -> tuple[Ints, Spells]:
    """Everyone or, in a large cohort, evenly spaced cases and others, weighted back to their proportions."""
    cases, others = np.flatnonzero(spells.case), np.flatnonzero(~spells.case)
    case_step, other_step = (1 + len(rows) // _MAX_ROWS for rows in (cases, others))
    rows = np.concatenate([cases[case_step // 2 :: case_step], others[other_step // 2 :: other_step]])
    sample = spells[rows]
    return rows, replace(sample, weight=sample.weight * np.where(sample.case, 1, other_step / case_step))


def _evident(bins: Bins, spells: Spells) -> Ints:
    """The features, clearest first, between whose coarse bins the rate of events differs beyond any chance."""
    expected = spells.weight * (spells.stop - spells.start)
    expected *= spells.events.sum() / expected.sum()
    excess, statistic, df = spells.weight * spells.case - expected, np.empty(len(bins)), np.empty(len(bins))
    for j, column in enumerate(bins):
        group = column // (1 + column.max() // 5)
        size = np.bincount(group, expected)
        statistic[j], df[j] = np.sum(np.bincount(group, excess)[size > 0] ** 2 / size[size > 0]), np.sum(size > 0) - 1
    order = np.argsort(df - statistic, kind="stable")
    return order[special.chdtrc(np.maximum(df, 1), statistic)[order] < 0.05 / len(bins)]


def fit_smooth_hazard(
    bins: Bins, spells: Spells, binning: Binning, categories: list[Any], fold: Ints, n_folds: int
) -> SmoothHazard:
    """Fit the single terms, add the products that the data clearly ask for, and fit again."""
    rows, spells = _sample(spells)
    bins, fold = bins[:, rows], fold[rows]
    terms = Terms.of(bins, binning, categories, _evident(bins, spells))
    problem, n_bins = _Problem(terms.design(bins), spells), len(spells.phi)
    beta: Floats = np.zeros(n_bins + 2 * len(terms.feature))
    beta[0] = np.log(spells.events.sum() / problem.exposure.sum())
    beta, penalty = _shrink(problem, terms, beta)
    if len(pairs := _promising_pairs(problem, terms, beta)):
        terms = replace(terms, pairs=pairs)
        problem = _Problem(terms.design(bins), spells)
        beta = np.append(beta[:n_bins], np.pad(beta[n_bins:].reshape(2, -1), [(0, 0), (0, len(pairs))]))
        beta, penalty = _shrink(problem, terms, beta)
    slope, curvature = problem.derivatives(problem.expected(beta))
    fits = [beta]
    for f in range(n_folds):  # one Newton step is enough to take a fold out
        part = problem[np.flatnonzero(fold == f)]
        own_slope, own_curvature = part.derivatives(part.expected(beta))
        step = np.linalg.solve(curvature - own_curvature + np.diag(penalty + 1e-6), slope - own_slope + penalty * beta)
        fits.append(beta - step)
    baselines, coefficients = np.hsplit(np.array(fits), [n_bins])
    gain = _gain(beta[n_bins:], curvature, terms, len(bins))
    return SmoothHazard(terms, baselines.cumsum(axis=1), coefficients.reshape(len(fits), 2, -1), gain)


class _Problem:
    """Minus the log likelihood. Its coefficients are the baseline's start and steps, then levels, then trends."""

    def __init__(self, design: Floats, spells: Spells) -> None:
        self.design, self.spells, self.phi, self.exposure = design, spells, spells.phi, spells.exposure
        self.steps, self.seen = np.tri(len(self.phi)), spells.weight * spells.case
        self.observed = np.concatenate(
            [spells.events @ self.steps, design @ self.seen, design @ (self.seen * self.phi[spells.last])]
        )

    def __getitem__(self, rows: Ints) -> _Problem:
        return _Problem(self.design[:, rows], self.spells[rows])

    def expected(self, beta: Floats) -> Floats:
        """Each person's expected events in each bin of time."""
        level, trend = beta[len(self.phi) :].reshape(2, -1) @ self.design
        log_hazard = np.cumsum(beta[: len(self.phi)]) + level[:, None] + trend[:, None] * self.phi
        return self.exposure * np.exp(np.minimum(log_hazard, 100))

    def derivatives(self, expected: Floats) -> tuple[Floats, Floats]:
        """The gradient and the Hessian where these events are `expected`."""
        by_bin = self.design @ expected
        m0, m1, m2 = ((self.design * (expected @ self.phi**power)) @ self.design.T for power in range(3))
        cross = np.vstack([by_bin, by_bin * self.phi]) @ self.steps
        baseline = (self.steps.T * expected.sum(axis=0)) @ self.steps
        hessian = np.block([[baseline, cross.T], [cross, np.block([[m0, m1], [m1, m2]])]])
        return hessian[0] - self.observed, hessian


class _Priors:
    """The coefficients' prior variances. The terms of one kind and feature share one, drawn towards that of the kind.

    Attributes
    ----------
    penalty : the precision of each coefficient with which the last step was found
    """

    def __init__(self, terms: Terms, n_steps: int) -> None:
        kind = np.append(terms.kind, np.full(len(terms.pairs), PAIR))
        labels = np.column_stack([np.append(kind, kind + PAIR + 1), np.tile(np.sort(terms.owners), (2, 1))])
        labels = np.vstack([np.full((n_steps, 3), len(_PRIOR_SD) - 1), labels])
        labels, group = np.unique(labels, axis=0, return_inverse=True)
        self._family, self._group, self._n_rounds = labels[:, 0], group, 0
        sharing = np.maximum(np.bincount(self._family, minlength=len(_PRIOR_SD)) / 10, 1)  # many share one budget
        self._guess = _PRIOR_SD**2 / sharing
        self._variance = self._guess[self._family]

    def next_step(self, point: _Posterior) -> tuple[Floats, bool]:
        """Newton's step, after Fellner–Schall updates of the variances; and whether both have settled."""
        slope, curvature = point.problem.derivatives(point.expected)
        working, family, group = curvature @ point.beta - slope, self._family, self._group
        for _ in range(3):
            self.penalty = np.append(0.0, 1 / self._variance[group])
            covariance = np.linalg.inv(curvature + np.diag(self.penalty))
            target = covariance @ working
            squares = np.bincount(group, target[1:] ** 2)
            freedom = np.bincount(group, 1 - (np.diag(covariance) * self.penalty)[1:])
            pooled = np.bincount(family, squares, len(self._guess)) + self._guess
            pooled /= np.bincount(family, freedom, len(self._guess)) + 1
            self._variance = (squares + _POOLING * pooled[family]) / (freedom + _POOLING)
        step = target - point.beta
        self._n_rounds += 1
        return step, self._n_rounds == 50 or (self._n_rounds >= 3 and float(step @ curvature @ step) < 1)


class _Posterior:
    """The log likelihood at `beta`, less the penalty of the `priors` as they now stand."""

    def __init__(self, problem: _Problem, priors: _Priors, beta: Floats) -> None:
        self.problem, self.priors, self.beta, self.expected = problem, priors, beta, problem.expected(beta)

    @property
    def value(self) -> float:
        return float(self.problem.observed @ self.beta - self.expected.sum() - self.priors.penalty @ self.beta**2 / 2)


def _shrink(problem: _Problem, terms: Terms, beta: Floats) -> tuple[Floats, Floats]:
    """Fit the coefficients and their prior variances together; return the coefficients and penalties."""
    priors = _Priors(terms, len(problem.phi) - 1)
    at = partial(_Posterior, problem, priors)
    point, step = approach(at, at(beta), priors.next_step)
    return (climb(at, point, step) or point).beta, priors.penalty


def _promising_pairs(problem: _Problem, terms: Terms, beta: Floats) -> Ints:
    """The products whose score statistics are well beyond the largest that chance would give."""
    design, expected = problem.design, problem.expected(beta).sum(axis=1)
    residual = problem.seen - expected
    score = (design * residual) @ design.T
    variance = (design**2 * ((residual**2 + expected) / 2)) @ (design**2).T
    a, b = np.nonzero((terms.feature[:, None] < terms.feature) & (variance > 1e-9))
    statistic = score[a, b] ** 2 / variance[a, b]
    best = np.argsort(-statistic, kind="stable")[:_MAX_PAIRS]
    best = best[statistic[best] > 2 * np.log(len(a) + 10) + 5]
    return np.column_stack([a[best], b[best]])


def _gain(beta: Floats, curvature: Floats, terms: Terms, n_features: int) -> Floats:
    """The variance of each effect on the log hazard, weighted by the expected events."""
    owners, own = np.tile(terms.owners, (2, 1)), slice(-len(beta), None)
    spread = curvature[own, own] - np.outer(curvature[0, own], curvature[0, own]) / curvature[0, 0]
    share = beta * ((spread * (owners[:, None] == owners).all(axis=2)) @ beta)
    return np.maximum(np.bincount(owners.ravel(), share.repeat(2) / 2, n_features), 0)
