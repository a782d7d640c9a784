"""Fitting one cause's linear predictor and baseline, to one table or to each of its imputations."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from firstevent.core.errors import InputError
from firstevent.core.intervals import degrees_of_freedom
from firstevent.core.outcome import Outcome
from firstevent.core.tables import take_rows
from firstevent.core.types import Cause, Floats, Ints
from firstevent.estimation.baseline import Baseline, SubSteps
from firstevent.estimation.design import Design
from firstevent.estimation.elastic_net import choose_penalty, elastic_net
from firstevent.estimation.partial_likelihood import PartialLikelihood
from firstevent.estimation.risk_sets import RiskSets
from firstevent.models.formula import Terms
from firstevent.models.linear_predictor import LinearPredictor, Training
from firstevent.models.rare_categories import maximise_despite_rare_categories
from firstevent.models.strata import StrataSupport

MOST_COLUMNS_WITH_ERRORS = 2000

type MakeRiskSets = Callable[[int, Design, Ints | None], RiskSets]
"""From the number of a cause, a design and the strata, both in time order."""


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
