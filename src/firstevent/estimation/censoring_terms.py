"""The columns of an automatic censoring model: a few uncorrelated summaries of the risks and the covariates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from firstevent.core.arrays import row_blocks
from firstevent.core.covariates import Covariates
from firstevent.core.links import cloglog, off_boundary
from firstevent.core.types import Floats, Ints

SAMPLED_ROWS = 50_000
SCREENING_ALPHA = 0.001
_SAMPLED_CELLS, _WIDE = 10_000_000, 1_000  # so that the eigenproblem has at most _WIDE rows


def censoring_terms(
    risks: Sequence[Floats], X: tuple[Covariates, Floats] | None, budget: int, rows: Ints, residuals: Sequence[Floats]
) -> tuple[Floats, int]:
    """At most `budget` uncorrelated columns, in row order with those of the risks first, and how many those are.

    Their directions come from the sampled `rows`. If covariates outnumber the budget, those that clearly go with one
    of the `residuals` of those rows come first, as principal components would dilute them.
    """
    covariates = [] if X is None else _numeric_columns(*X, budget)
    scales = [risk_scales(risk) for risk in risks]
    columns = [pair[0] for pair in scales] + [pair[1] for pair in scales]
    terms = _components(columns, [], rows, -(-budget // 2) if covariates else budget)
    n_of_risks = len(terms)
    if len(covariates) > (room := budget - n_of_risks):
        terms += _components(_screened(covariates, rows, residuals)[: -(-room // 2)], terms, rows, room)
    terms += _components(covariates, terms, rows, budget - len(terms))
    return np.array(terms).T, n_of_risks


def risk_scales(risk: Floats) -> list[Floats]:
    """The two scales on which the log hazard of censoring may be linear in a risk."""
    return [cloglog(off_boundary(risk)), risk]


def as_risk(score: Floats) -> Floats:
    """`score` itself if it lies in [0, 1]. Otherwise only its order has a meaning, so its percentile ranks."""
    if score.min() >= 0 and score.max() <= 1:
        return score
    _, rank, count = np.unique(score, return_inverse=True, return_counts=True)
    return ((np.cumsum(count) - count / 2) / len(score))[rank]


def _numeric_columns(covariates: Covariates, codes: Floats, budget: int) -> list[Any]:
    """Numbers, with the mean for a missing value, and indicators of missingness and of common categories."""
    columns = []
    for column, labels in zip(codes.T, covariates.categories, strict=True):
        missing = np.isnan(column)
        if labels is not None:
            common = np.argsort(-np.bincount(column[~missing].astype(int)), kind="stable")[:budget]
            columns += [column == code for code in common]
        elif not missing.all():
            columns.append(np.where(missing, column[~missing].mean(), column) if missing.any() else column)
        if missing.any():
            columns.append(missing)
    return columns


def _screened(columns: list[Any], rows: Ints, residuals: Sequence[Floats]) -> list[Any]:
    """The columns whose score test against any of `residuals` passes Bonferroni's bound, the strongest first."""
    centred = np.array([residual - residual.mean() for residual in residuals])
    squared, strength = centred**2, np.zeros(len(columns))
    for j, column in enumerate(columns):
        x = column[rows] - column[rows].mean()
        strength[j] = np.max(np.abs(centred @ x) / np.sqrt(np.maximum(squared @ x**2, 1e-300)))
    bound = -ndtri(SCREENING_ALPHA / (2 * len(columns) * len(residuals)))
    return [columns[j] for j in np.argsort(-strength, kind="stable") if strength[j] > bound]


def _components(columns: list[Any], given: list[Floats], rows: Ints, most: int) -> list[Floats]:
    """The leading principal components of the standardised `columns`, after taking out the components `given`."""
    if not columns or most < 1:
        return []
    rows = rows[:: -(-len(rows) // (_WIDE if len(columns) > _WIDE else _SAMPLED_CELLS // len(columns)))]
    sample = np.array([column[rows] for column in columns], float)
    centre, scale = sample.mean(axis=1), sample.std(axis=1)
    scale = np.where(scale > 1e-9 * np.abs(sample).max(axis=1), scale, np.inf)
    sample = (sample - centre[:, None]) / scale[:, None]
    earlier = np.array([component[rows] for component in given]).reshape(len(given), len(rows))
    overlap = np.linalg.lstsq(earlier.T, sample.T)[0].T if given else np.empty((len(columns), 0))
    sample -= overlap @ earlier

    is_wide = len(columns) > len(rows)  # the same components then come from the smaller product
    variances, vectors = np.linalg.eigh((sample.T @ sample if is_wide else sample @ sample.T) / len(rows))
    leading = np.flatnonzero(variances > 1e-3)[::-1][:most]
    variances, vectors = variances[leading], vectors[:, leading]
    if is_wide:
        vectors = sample @ vectors / np.sqrt(variances * len(rows))
    loadings = (vectors / np.sqrt(variances)).T

    factors, inputs = np.hstack([loadings / scale, -loadings @ overlap]), [*columns, *given]
    components, block = np.empty((len(leading), len(columns[0]))), max(1_000_000 // len(inputs), 1_000)
    for part in row_blocks(components.shape[1], block):
        components[:, part] = factors @ np.array([column[part] for column in inputs], float)
    components -= (loadings @ (centre / scale))[:, None]
    return list(components)
