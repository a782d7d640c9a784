"""Fitting a linear predictor and a baseline for each cause, to one table or to its imputations, and keeping them."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from firstevent.core.arguments import argument
from firstevent.core.errors import InputError
from firstevent.core.intervals import degrees_of_freedom
from firstevent.core.outcome import Outcome
from firstevent.core.tables import take_rows
from firstevent.core.types import Cause, Floats, Ints
from firstevent.core.variables import FEWEST_PEOPLE
from firstevent.estimation.baseline import Baseline, SubSteps
from firstevent.estimation.design import Design
from firstevent.estimation.elastic_net import check_elastic_net, choose_penalty, elastic_net
from firstevent.estimation.partial_likelihood import PartialLikelihood
from firstevent.estimation.risk_sets import RiskSets
from firstevent.models.base import RiskModel
from firstevent.models.formula import Predictors, Terms, fills_missing, learn_terms, used_columns
from firstevent.models.linear_predictor import LinearPredictor, Training
from firstevent.models.rare_categories import maximise_despite_rare_categories
from firstevent.models.risk_intervals import RiskErrors
from firstevent.models.strata import StrataSupport

MOST_COLUMNS_WITH_ERRORS = 2000

type MakeRiskSets = Callable[[int, Design, Ints | None], RiskSets]
"""From the number of a cause, a design and the strata, both in time order."""


class ProportionalFit(RiskModel):
    """A model with one linear predictor, and a baseline hazard in each stratum, for each predicted cause."""

    _encoding: ClassVar = "codes"
    _of_subdistribution: ClassVar[bool]
    formula: Any
    penalty: float | str
    l1_ratio: float
    missing: str

    def _prepare(self, y: Outcome) -> MakeRiskSets:
        """Check the arguments against `y`, and say how to make risk sets of its rows, or of their pieces if rounded."""
        raise NotImplementedError

    def _used_columns(self, table: Any) -> Any:
        return used_columns(self.formula, table)

    def _encode(self, X: Any) -> Floats:
        return self.covariates_.codes(X, allow_missing=fills_missing(self.missing))

    def _fit_tables(self, tables: list[Floats], y: Outcome) -> None:
        check_elastic_net(self.penalty, self.l1_ratio)
        make_sets, causes = self._prepare(y), self.predicted_causes_
        all_designs = self._designs(tables, y, causes)
        self.linear_predictors_ = [
            fit_predictor(cause, designs, make_sets, self.penalty, self.l1_ratio, self._of_subdistribution)
            for cause, designs in zip(causes, all_designs, strict=True)
        ]
        self.risk_errors_ = RiskErrors(self.linear_predictors_)
        self.strata_support_ = [designs.support for designs in all_designs]

    def _designs(self, tables: list[Floats], y: Outcome, causes: Sequence[Cause]) -> list[Designs]:
        """Those of each cause. Knots come from all the imputations together, so that coefficients mean the same."""
        stacked, repeated = tables[0], y
        if len(tables) > 1:
            stacked, repeated = np.vstack(tables), y[np.tile(np.arange(len(y)), len(tables))]
        all_terms = learn_terms(self.formula, self.missing, causes, self.covariates_, stacked, repeated)
        built = {terms: Designs.of(terms, tables, y) for terms in dict.fromkeys(all_terms)}
        return [built[terms] for terms in all_terms]

    def _predictors(self, codes: Floats) -> list[Predictors]:
        """Each cause's design matrix, strata and offset."""
        built = {terms: terms.build(codes) for terms in dict.fromkeys(each.terms for each in self.linear_predictors_)}
        predictors = [built[each.terms] for each in self.linear_predictors_]
        self._check_strata(predictors, 0.0, "time")
        return predictors

    def _check_rows_follow_up(self, X: Any, times: Floats | float, name: str) -> None:
        if any(support is not None and np.max(times) > support.ends.min() for support in self.strata_support_):
            self._check_strata(self._predictors(self._encode(X)), times, name)

    def _check_strata(self, predictors: list[Predictors], times: Floats | float, name: str) -> None:
        for each, own, support in zip(self.linear_predictors_, predictors, self.strata_support_, strict=True):
            if support is not None and own.strata is not None:
                support.check(own.strata, times, each.terms.strata_labels or [], name)

    def for_sharing(self) -> Self:
        """Round the baselines, whose exact steps would give away the training rows' covariates.

        Returns
        -------
        model
            A copy, whose risks differ by at most about 2.5% of one step of the person's curve.
        """
        check_is_fitted(self)
        for each, support in zip(self.linear_predictors_, self.strata_support_, strict=True):
            if support is not None and support.is_small.any():
                label = (each.terms.strata_labels or [])[support.is_small.argmax()]
                raise InputError(
                    f"the baseline of stratum {label!r} would reveal the events of fewer than {FEWEST_PEOPLE} people. "
                    f"Merge small strata, or save with {argument('exact', True)} for private use"
                )
        shared = copy.copy(self)
        shared.linear_predictors_ = [each.coarsened() for each in self.linear_predictors_]
        shared.risk_errors_ = RiskErrors(shared.linear_predictors_, self.risk_errors_.to_store)
        return shared

    def get_state(self) -> dict[str, Any]:
        """Gather everything that `fit` learnt, for `save_model`.

        Returns
        -------
        dict
        """
        return super().get_state() | {
            "linear_predictors_": [each.to_state() for each in self.linear_predictors_],
            "risk_errors_": (summary := self.risk_errors_.to_store) and vars(summary),
            "strata_support_": [support and vars(support) for support in self.strata_support_],
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Restore a fit, for `load_model`.

        Parameters
        ----------
        state : dict
        """
        super().set_state(state)
        fills_missing(self.missing)
        self.linear_predictors_, self.strata_support_ = [], []
        saved = state["linear_predictors_"], state["strata_support_"], self.predicted_causes_
        for parts, support, _ in zip(*saved, strict=True):
            predictor = LinearPredictor.from_state(parts, self.covariates_)
            for earlier in self.linear_predictors_:  # causes that share their terms build them once
                if earlier.terms.to_state() == predictor.terms.to_state():
                    predictor = replace(predictor, terms=earlier.terms)
            self.linear_predictors_.append(predictor)
            labels = predictor.terms.strata_labels
            self.strata_support_.append(StrataSupport.from_state(support, len(labels)) if labels else None)
        self.risk_errors_ = RiskErrors.from_state(self.linear_predictors_, state["risk_errors_"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "indicator"
        return tags


@dataclass(frozen=True, eq=False)
class Designs:
    """The matrix and the design of `terms` in each imputation, and the strata, in time order, with their support."""

    y: Outcome
    terms: Terms
    matrices: list[Floats]
    designs: list[Design]
    strata: Ints | None = None
    support: StrataSupport | None = None

    @classmethod
    def of(cls, terms: Terms, tables: list[Floats], y: Outcome) -> Designs:
        """Build them for the rows of `y` or, if its times are rounded, for their pieces."""
        if y.pieces is not None:
            tables, y = [take_rows(codes, y.pieces.rows) for codes in tables], y.pieces.y
        timeline, built = y.timeline, [terms.build(codes) for codes in tables]
        designs = [Design.of(timeline, each.matrix, terms.names, timeline.order, each.offset) for each in built]
        matrices = [each.matrix for each in built]
        if built[0].strata is None:
            return cls(y, terms, matrices, designs)
        if any(np.any(each.strata != built[0].strata) for each in built):
            raise InputError("strata(…) needs variables that are the same in every imputation; use them as predictors")
        strata = timeline.sort(built[0].strata)
        return cls(y, terms, matrices, designs, strata, StrataSupport.of(timeline, strata, terms.strata_labels or []))


def fit_predictor(
    cause: Cause, rows: Designs, make_sets: MakeRiskSets, penalty: float | str, l1_ratio: float, subdistribution: bool
) -> LinearPredictor:
    """Maximise the partial likelihood in each imputation, and average the coefficients."""
    y, subject = rows.y, f"the {'Fine–Gray ' * subdistribution}model of cause {cause!r}"
    fits, penalties = [], []
    for matrix, design in zip(rows.matrices, rows.designs, strict=True):
        sets, chosen = make_sets(y.cause_code(cause), design, rows.strata), 0.0
        if len(design.scale):
            chosen = choose_penalty(sets, design, l1_ratio, subject) if penalty == "cv" else float(penalty)
        if chosen and l1_ratio:
            fit = PartialLikelihood(sets, design, 0.0, elastic_net(sets, design, chosen, l1_ratio, subject))
        else:
            fit = maximise_despite_rare_categories(sets, design, matrix, chosen, subject)
        fit.release()
        fits.append(fit)
        penalties.append(chosen)
    coef = _mean([fit.coef for fit in fits])
    pooled = fits if len(fits) == 1 else [fit.at(coef * fit.design.scale) for fit in fits]
    reference, baseline = _mean_baseline(pooled, not subdistribution, len(rows.terms.strata_labels or [None]))
    too_wide = rows.designs[0].wide and len(coef) > min(len(y), MOST_COLUMNS_WITH_ERRORS)
    has_errors = not (too_wide or (any(penalties) and l1_ratio))
    return LinearPredictor(
        rows.terms,
        coef,
        reference,
        mean=_mean([_mean_predictor(fit) for fit in pooled]),
        baseline=baseline,
        log_likelihood=_mean([fit.log_likelihood for fit in pooled]),
        penalty=_mean(penalties),
        df=float(degrees_of_freedom(y.timeline)),
        training=_training(fits, y, subdistribution) if has_errors else None,
    )


def _training(fits: list[PartialLikelihood], y: Outcome, subdistribution: bool) -> Training:
    reweighted = subdistribution or y.weight is not None
    one_spell_each = y.n_clusters is None and np.count_nonzero(~y.joins[1]) == y.n_people
    return Training(fits, reweighted or y.cluster is not None, reweighted or not one_spell_each)


def _mean_baseline(fits: list[PartialLikelihood], share_ties: bool, n_strata: int) -> tuple[float, Baseline]:
    """The reference, and the mean over the imputations of the baseline for someone who has it."""
    reference = max(fit.reference for fit in fits)
    baselines = [Baseline.of(SubSteps.of(fit, share_ties=share_ties)) for fit in fits]
    steps = [each.steps * np.exp(reference - fit.reference) for each, fit in zip(baselines, fits, strict=True)]
    decline, bounds = _mean([each.decline for each in baselines]), baselines[0].bounds
    bounds = bounds.take(np.arange(n_strata + 1), mode="clip")
    return reference, replace(baselines[0], steps=_mean(steps), decline=decline, bounds=bounds)


def _mean(values: list[Any]) -> Any:
    """The mean over the imputations, of numbers or of arrays."""
    return sum(values) / len(values)


def _mean_predictor(fit: PartialLikelihood) -> float:
    offset = fit.design.offset
    mean_offset = 0.0 if offset is None else np.average(offset, weights=fit.sets.timeline.weight)
    return float(fit.design.centre @ fit.coef + mean_offset)
