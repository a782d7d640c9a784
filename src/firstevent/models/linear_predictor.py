"""One cause's proportional-hazards model: its coefficients, baseline and covariance."""

import math
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from firstevent.core.checks import refuse_rows
from firstevent.core.covariates import Covariates
from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_ROWS
from firstevent.core.types import Floats
from firstevent.estimation.baseline import Baseline
from firstevent.estimation.jackknife import coef_covariance, coef_df
from firstevent.estimation.partial_likelihood import PartialLikelihood
from firstevent.estimation.rubin import barnard_rubin, between_covariance
from firstevent.models.formula import Predictors, Terms
from firstevent.models.stored import require

_HUGE = float(np.finfo(float).max)


@dataclass(frozen=True, eq=False)
class Training:
    """What ties a model to the rows of its training data. It is kept in memory only, never in a file or a pickle.

    Attributes
    ----------
    fits : the likelihood at its maximum, for each imputation
    sandwich : whether the covariance is the sandwich, or else the inverse information
    robust_tests : likewise for the variance of a score test
    """

    fits: list[PartialLikelihood]
    sandwich: bool
    robust_tests: bool


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The covariance of the coefficients, and the degrees of freedom of Student's distribution for each."""

    covariance: Floats
    df: Floats


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    """A person's hazard is ``baseline · exp(x @ coef + offset − reference)``.

    Attributes
    ----------
    reference, mean : the largest ``x @ coef + offset`` in training, rounded up in a shared file, and its weighted mean
    penalty : as given, or as cross-validation chose it
    df : the degrees of freedom that the clusters or weights allow; often infinite
    training : None after saving or pickling, and for a fit without standard errors
    """

    terms: Terms
    coef: Floats
    reference: float
    mean: float
    baseline: Baseline
    log_likelihood: float
    penalty: float
    df: float
    training: Training | None = field(default=None, repr=False)
    stored_uncertainty: Uncertainty | None = field(default=None, repr=False)

    def log_relative(self, predictors: Predictors) -> Floats:
        """Each row's log hazard relative to the baseline."""
        with np.errstate(over="ignore", invalid="ignore"):
            predictor = predictors.matrix @ self.coef - self.reference
            if predictors.offset is not None:
                predictor += predictors.offset
        refuse_rows(~np.isfinite(predictor), predictor, "X", "values small enough for a finite linear predictor")
        return predictor

    @cached_property
    def uncertainty(self) -> Uncertainty | None:
        """Worked out when first needed, since refits never need it. Imputations are pooled by Rubin's rules."""
        if self.training is None:
            return self.stored_uncertainty
        fits = self.training.fits
        within = np.mean([coef_covariance(fit, sandwich=self.training.sandwich) for fit in fits], axis=0)
        df = coef_df(fits[0], self.df)
        for fit in fits:
            fit.release()
        if len(fits) == 1 or not len(self.coef):
            return Uncertainty(within, df)
        between = between_covariance([fit.coef for fit in fits])
        complete = min(self.df, max(len(fits[0].sets.events) - len(self.coef), 1))
        df = np.minimum(df, barnard_rubin(within.diagonal(), between.diagonal(), len(fits), complete)[0])
        return Uncertainty(within + between, df)

    def coarsened(self) -> LinearPredictor:
        """A copy from which nobody's relative hazard can be worked out."""
        reference = float(math.ceil(self.reference))
        baseline = self.baseline.coarsened(math.exp(reference - self.reference))
        return replace(self, reference=reference, baseline=baseline, training=None, stored_uncertainty=self.uncertainty)

    def __getstate__(self) -> dict[str, Any]:
        return vars(replace(self, training=None, stored_uncertainty=self.uncertainty))

    def __deepcopy__(self, _: Any) -> LinearPredictor:
        return self

    def to_state(self) -> dict[str, Any]:
        """Everything but the training rows, as plain data."""
        uncertainty = self.uncertainty and vars(self.uncertainty)
        parts = {"terms": self.terms.to_state(), "baseline": asdict(self.baseline), "uncertainty": uncertainty}
        return parts | {name: getattr(self, name) for name in ("coef", *_NUMBERS)}

    @classmethod
    def from_state(cls, state: dict[str, Any], covariates: Covariates) -> LinearPredictor:
        """Undo `to_state`, checking what compiled loops will trust."""
        terms, baseline = Terms.from_state(state["terms"], covariates), Baseline(**state["baseline"])
        _try_out(terms)
        p, numbers = len(terms.names), {name: float(state[name]) for name in _NUMBERS}
        require(state["coef"], "coef", (p,), -_HUGE, _HUGE)
        require(np.array([numbers["reference"], numbers["mean"]]), "reference", (2,), -_HUGE, _HUGE)
        _check_baseline(baseline, len(terms.strata_labels or [None]))
        uncertainty = None if state["uncertainty"] is None else Uncertainty(**state["uncertainty"])
        if uncertainty is not None:
            require(uncertainty.covariance, "covariance", (p, p), -np.inf, np.inf)
            require(uncertainty.df, "df", (p,), 0.0, np.inf)
        return cls(terms, state["coef"], baseline=baseline, training=None, stored_uncertainty=uncertainty, **numbers)


_NUMBERS = ("reference", "mean", "log_likelihood", "penalty", "df")


def _try_out(terms: Terms) -> None:
    """Build the predictors of made-up rows, so that damaged terms fail now and not at some later prediction."""
    if not (isinstance(terms.fill, dict) and (terms.strata is None or terms.strata_labels)):
        raise InputError("its formula is incomplete")
    rows = np.zeros((2, len(terms.covariates.names)))
    rows[:, [not labels for labels in terms.covariates.categories]] = 1.0
    rows[1, [name in terms.fill for name in terms.covariates.names]] = np.nan
    with suppress(InputError):  # such rows may well lie outside a function's domain, or a factor's levels
        terms.build(rows)


def _check_baseline(baseline: Baseline, n_strata: int) -> None:
    require(baseline.times, "times", (None,), 0.0, _HUGE)
    shape = baseline.times.shape
    require(baseline.steps, "steps", shape, 0.0, _HUGE)
    require(baseline.decline, "decline", shape, 0.0, 1.0)
    require(baseline.counts, "counts", shape, 1, MAX_ROWS)
    require(baseline.bounds, "bounds", (n_strata + 1,), 0, shape[0])
    bounds, falls = baseline.bounds, np.flatnonzero(np.diff(baseline.times) <= 0) + 1
    in_order = bounds[0] == 0 and bounds[-1] == shape[0] and (np.diff(bounds) >= 0).all()
    if not (in_order and np.isin(falls, bounds).all() and baseline.counts.sum() <= MAX_ROWS):
        raise InputError("its baseline is out of order")
