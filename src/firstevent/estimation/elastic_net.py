"""The lasso and the elastic net for any partial likelihood, and the choice of the penalty by cross-validation.

The objective is the log likelihood less ``penalty·(l1_ratio·Σ|β| + (1 − l1_ratio)·Σβ²/2)``, with β the coefficients of
the standardised columns and the weights averaging 1. So glmnet's λ is ``penalty / n``.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from firstevent.core.arguments import argument
from firstevent.core.checks import is_number, non_negative
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.types import Floats, Ints
from firstevent.estimation import newton
from firstevent.estimation.coordinate_descent import penalised_step, update_information
from firstevent.estimation.design import Design
from firstevent.estimation.partial_likelihood import PartialLikelihood
from firstevent.estimation.risk_sets import RiskSets

N_FOLDS, N_PENALTIES = 10, 100

FINAL, ON_PATH = 1e-14, 1e-2
"""The squared length, in standard errors, of a step that is small enough to be the last, and is taken unchecked."""


def check_elastic_net(penalty: Any, l1_ratio: Any) -> None:
    """Raise unless `penalty` and `l1_ratio` describe a penalty."""
    if not ((is_number(penalty) and penalty >= 0) or (isinstance(penalty, str) and penalty == "cv")):
        raise InputError(f"{argument('penalty')} needs a finite, non-negative number or 'cv', got {penalty!r}")
    if not (is_number(l1_ratio) and 0 <= l1_ratio <= 1):
        raise InputError(f"{argument('l1_ratio')} needs a number from 0 (ridge) to 1 (lasso), got {l1_ratio!r}")


def elastic_net(sets: RiskSets, design: Design, penalty: float, l1_ratio: float, subject: str) -> Floats:
    """The standardised coefficients at a positive `penalty`, approached from the largest that matters."""
    return _Path(sets, design, l1_ratio, subject).reach(penalty, FINAL)


def penalty_path(
    sets: RiskSets, design: Design, l1_ratio: float, subject: str, penalties: Any = None
) -> tuple[Floats, Floats]:
    """The `penalties`, by default those that cross-validation tries, and the standardised coefficients at each."""
    path = _Path(sets, design, l1_ratio, subject)
    penalties = path.grid() if penalties is None else non_negative(np.atleast_1d(penalties), "penalties")
    if not 0 < len(penalties) <= MAX_GROUPS or not penalties.all():
        raise InputError(f"penalties needs from 1 to {MAX_GROUPS:,} positive numbers")
    betas = np.empty((len(penalties), len(design.scale)))
    for k in np.argsort(-penalties):
        betas[k] = path.reach(float(penalties[k]), ON_PATH)
    return penalties, betas


def choose_penalty(sets: RiskSets, design: Design, l1_ratio: float, subject: str) -> float:
    """The penalty with the largest cross-validated partial likelihood (Verweij and van Houwelingen, 1993).

    A fold contributes the log likelihood of everyone less that of its training rows, both at the coefficients of the
    latter. The search goes down the grid until the criterion has clearly passed its peak.
    """
    penalties, weight = _Path(sets, design, l1_ratio, subject).grid(), sets.timeline.weight
    fold = _folds(sets, np.random.default_rng(0), subject)
    paths = [_Path(sets.reweighted(weight * (fold != k)), design, l1_ratio, subject) for k in range(fold.max() + 1)]
    shares = [path.sets.timeline.weight.sum() / weight.sum() for path in paths]
    criterion: list[float] = []
    for penalty in penalties.tolist():
        total = 0.0
        for path, share in zip(paths, shares, strict=True):
            fixed = _fixed(design, path.reach(penalty * share, ON_PATH))
            everyone, training = (PartialLikelihood(each, fixed, 0.0, np.empty(0)) for each in (sets, path.sets))
            total += everyone.log_likelihood - training.log_likelihood
        criterion.append(total if math.isfinite(total) else -math.inf)
        if max(criterion[-10:]) < max(criterion) and criterion[-1] < max(criterion) - 5:
            break
    return float(penalties[np.argmax(criterion)])


def _fixed(design: Design, beta: Floats) -> Design:
    """A design without columns, whose offset is the linear predictor at `beta`."""
    offset = design.combine(beta) + (0.0 if design.offset is None else design.offset)
    return Design(np.empty((0, len(offset))), np.empty(0), np.empty(0), (), offset)


def _folds(sets: RiskSets, rng: np.random.Generator, subject: str) -> Ints:
    """Deal the independent units among the folds, in time order and those with an event first; −1 if weightless."""
    timeline = sets.timeline
    unit = np.arange(len(timeline)) if timeline.cluster is None else timeline.cluster
    with_event = np.unique(unit[sets.events]).size
    if with_event < 3:
        raise NotEstimableError(
            f"{subject} cannot choose its penalty: cross-validation needs events in at least 3 people or clusters, got "
            f"{with_event}. Give {argument('penalty')} a number, or merge rare causes"
        )
    queue = np.concatenate([unit[np.sort(sets.events)], unit[timeline.weight > 0]])
    queue = queue[np.sort(np.unique(queue, return_index=True)[1])]
    n_folds = min(N_FOLDS, with_event)
    rounds = np.tile(np.arange(n_folds), (-(-len(queue) // n_folds), 1))
    fold = np.full(unit.max() + 1, -1)
    fold[queue] = rng.permuted(rounds, axis=1).ravel()[: len(queue)]
    return fold[unit]


class _Penalised(NamedTuple):
    """A likelihood, with its `value` less the elastic net's penalty."""

    likelihood: PartialLikelihood
    beta: Floats
    value: float


class _Path:
    """Fits at one penalty after another, each starting from the last.

    Only a working set of columns is fitted, and it is chosen anew whenever the score of another exceeds the lasso's
    threshold. The information of that set is kept from step to step, and corrected by what each step shows of it.

    Attributes
    ----------
    largest : the smallest lasso penalty at which every coefficient is 0
    """

    def __init__(self, sets: RiskSets, design: Design, l1_ratio: float, subject: str) -> None:
        self.sets, self.design, self.l1_ratio, self.subject = sets, design, l1_ratio, subject
        self._point = PartialLikelihood(sets, design, 0.0, np.zeros(len(design.scale)))
        if not len(sets.events) or self._point.value == -math.inf:
            reason = "the offsets or weights differ too much" if len(sets.events) else "there is no such event"
            raise NotEstimableError(f"{subject} cannot be fitted: {reason}")
        self._events = sets.timeline.weight * sets.is_event
        self._working = np.arange(len(design.scale))
        self._chosen_at = math.nan
        self._score = self._scores(design)
        self.largest = float(np.abs(self._score).max(initial=0))
        self._penalty = self.largest / max(l1_ratio, 1e-3)
        if design.wide and l1_ratio:
            self._choose_working_set(self._point.beta, self._score, math.inf)
        elif not design.wide:
            self._information = self._point.information

    def grid(self) -> Floats:
        """Penalties evenly spaced on the log scale, over the range that glmnet uses for the lasso."""
        largest, is_tall = self.largest * (1 + 1e-9) or 1.0, len(self.sets.timeline) >= len(self.design.scale)
        return np.geomspace(largest / max(self.l1_ratio, 1e-3), largest * (1e-4 if is_tall else 1e-2), N_PENALTIES)

    def reach(self, penalty: float, tolerance: float) -> Floats:
        """All the coefficients at `penalty`, by way of others if it is far below the last."""
        try:
            while self._penalty * 0.7 > max(penalty, 1e-6 * self.largest):
                self._solve(self._penalty * 0.7, ON_PATH)
            return self._solve(penalty, tolerance)
        except newton.NoMaximumError:
            raise NotEstimableError(
                f"{self.subject} did not converge. Raise the penalty, or mend extreme values"
            ) from None

    def _solve(self, penalty: float, tolerance: float) -> Floats:
        self._penalty = penalty
        if self.design.wide and not self.l1_ratio:
            return self._solve_wide_ridge(penalty)
        lasso, ridge = penalty * self.l1_ratio, penalty * (1 - self.l1_ratio)
        while True:
            beta = np.zeros(len(self.design.scale))
            beta[self._working] = self._climb(lasso, ridge, tolerance)
            if len(self._working) == len(beta):
                return beta
            score = self._all_scores(tolerance)
            score[self._working] = np.clip(score[self._working], -lasso, lasso)
            if np.abs(score).max() <= lasso * (1 + 1e-9):
                return beta
            self._choose_working_set(beta, score, lasso)

    def _solve_wide_ridge(self, penalty: float) -> Floats:
        start = PartialLikelihood(self.sets, self.design, penalty, self._point.beta)

        def next_step(point: PartialLikelihood) -> tuple[Floats, bool]:
            step = point.step_by_conjugate_gradients()
            return step, point is not start and float(step @ point.score) < ON_PATH  # one rough step is never enough

        self._point, step = newton.approach(start.at, start, next_step)
        return self._point.beta + step

    def _scores(self, design: Design) -> Floats:
        return design.project(self._events - self._point.exposure)

    def _all_scores(self, tolerance: float) -> Floats:
        """Reading every column is most of a wide path's time, and on the way single precision is enough."""
        if self.design.sparse or tolerance < ON_PATH:
            return self._scores(self.design)
        return (self.design.single @ (self._events - self._point.exposure).astype(np.float32)).astype(float)

    def _choose_working_set(self, beta: Floats, score: Floats, lasso: float) -> None:
        """Take the columns in the model, and those with the largest scores, which are the next to enter."""
        kept = beta != 0
        if lasso == self._chosen_at:  # at one penalty the set may only grow, so that the search ends
            kept[self._working] = True
        self._chosen_at = lasso
        size = int(1.4 * np.count_nonzero(kept)) + 50
        self._working = np.sort(np.argsort(-np.where(kept, np.inf, np.abs(score)), kind="stable")[:size])
        whole, part = self.design, self._working
        design = replace(whole, stored=whole.stored[part], centre=whole.centre[part], scale=whole.scale[part], names=())
        self._point = PartialLikelihood(self.sets, design, 0.0, beta[part])
        self._score, self._information = self._scores(design), self._point.information

    def _climb(self, lasso: float, ridge: float, tolerance: float) -> Floats:
        """Proximal Newton steps among the working columns."""

        def penalised(point: PartialLikelihood) -> _Penalised:
            beta = point.beta
            return _Penalised(point, beta, point.value - lasso * np.abs(beta).sum() - ridge * (beta @ beta) / 2)

        def next_step(level: _Penalised) -> tuple[Floats, bool]:
            if level.likelihood is not self._point:
                self._move_to(level.likelihood, exactly=tolerance < ON_PATH)
            step = penalised_step(self._information, self._score, level.beta, lasso, ridge, tolerance / 1000)
            return step, float(step @ self._information @ step + ridge * (step @ step)) < tolerance

        level, step = newton.approach(lambda beta: penalised(self._point.at(beta)), penalised(self._point), next_step)
        return level.beta + step

    def _move_to(self, point: PartialLikelihood, *, exactly: bool) -> None:
        """Unless it is wanted `exactly`, the information is only updated if it foretold the fall in the score well."""
        step, before = point.beta - self._point.beta, self._score
        self._point = point
        self._score = self._scores(point.design)
        fall, expected = before - self._score, self._information @ step
        if not exactly and abs(step @ (fall - expected)) < 0.3 * (step @ expected):
            update_information(self._information, step, expected, fall)
        else:
            self._information = point.information
