"""Whether the gap between observed and predicted risk changes with the prediction."""

from collections.abc import Callable
from functools import partial

import numpy as np

from firstevent.core.arrays import kish_size
from firstevent.core.errors import NotEstimableError
from firstevent.core.estimate import Estimate
from firstevent.core.intervals import symmetric
from firstevent.core.types import Floats
from firstevent.metrics.grouped import SMALL_GROUP
from firstevent.metrics.sample import Sample


def gap_trend_of(sample: Sample) -> Estimate:
    """How much observed minus predicted risk rises from the 10th to the 90th percentile of the predictions.

    It is the slope of a line through the gap against the predictions' ranks, so a few extreme ones cannot set it.
    """
    return _last_coefficient(sample, "gap_trend", lambda rank: [rank / 0.8], lambda rank: 1 / 0.8)


def gap_bend_of(sample: Sample) -> Estimate:
    """How far the gap at the median prediction lies above a straight line through the 10th and 90th percentiles."""
    bend = -1 / 0.4**2
    return _last_coefficient(
        sample, "gap_bend", lambda rank: [sample.risk, bend * rank**2], lambda rank: 2 * bend * rank
    )


def _centred_rank(sample: Sample) -> Floats:
    """The share of the population with a lower risk, ties counting half, less one half."""
    population, n = sample.status.population, len(sample.risk)
    if len(sample.distinct) == n and population.min() == population.max():
        return (sample.rank + 0.5) / n - 0.5
    return _share_below(sample, population) - 0.5


def _share_below(sample: Sample, values: Floats) -> Floats:
    """For each row, the sum of `values` over those with a lower risk, and half that over those with the same."""
    sums = sample.by_rank(values)
    below = np.cumsum(sums)
    below -= np.divide(sums, 2, out=sums)
    return below.take(sample.rank)


def _last_coefficient(
    sample: Sample, kind: str, terms: Callable[[Floats], list[Floats]], on_rank: Callable[[Floats], Floats | float]
) -> Estimate:
    """Regress case status less the prediction on a constant and `terms`, by censoring-weighted least squares.

    The last term is a function of the ranks, with the derivative `on_rank`. Arrays are let go as soon as they can be.
    """
    status, ipcw, rank = sample.status, sample.status.ipcw, _centred_rank(sample)
    columns = np.array([*terms(rank), status.case - sample.risk])
    columns -= (columns @ ipcw / ipcw.sum())[:, None]
    products = np.array([columns @ (ipcw * term) for term in columns[:-1]])
    squares = products[:, :-1]
    if squares.diagonal().min() < 1e-20 or np.linalg.det(squares) < 1e-12 * squares.diagonal().prod():
        raise NotEstimableError(f"this needs more than {len(squares)} distinct risks among those of known status")
    inverse = np.linalg.inv(squares)
    coef = inverse @ products[:, -1]
    # The coefficient is Σ ipcw·contrast·response.
    contrast, residual = np.dot(inverse[-1], columns[:-1]), np.append(-coef, 1.0) @ columns
    del columns
    weighted = ipcw * contrast
    if kish_size(weighted * contrast) < SMALL_GROUP:  # the leverages
        raise NotEstimableError(f"this would rest on fewer than {SMALL_GROUP} people")
    # With few cases the sandwich can be far too small, so the limits never use less than true risks would give.
    least_se = float(np.sqrt((weighted * weighted) @ (sample.risk * (1 - sample.risk))))
    # More weight on a row raises the ranks of those above it, and lowers those below.
    through_ranks = (ipcw * residual * inverse[-1, -1] - coef[-1] * weighted) * on_rank(rank)
    gradient = contrast * residual
    del rank, weighted, contrast, residual
    influence = status.weighting.influence(gradient)
    influence -= status.population_mean(_share_below(sample, through_ranks))[1]
    return status.estimate(kind, float(coef[-1]), influence, limits=partial(_at_least, least_se=least_se))


def _at_least(value: float, se: float, z: float, least_se: float) -> tuple[float, float]:
    return symmetric(value, max(se, least_se), z)
