"""Whether the gap between observed and predicted risk changes with the prediction."""

from functools import partial

import numpy as np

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
    return _last_coefficient(sample, [_centred_rank(sample) / 0.8], "gap_trend")


def gap_bend_of(sample: Sample) -> Estimate:
    """How far the gap at the median prediction lies above a straight line through the 10th and 90th percentiles."""
    return _last_coefficient(sample, [sample.risk, -((_centred_rank(sample) / 0.4) ** 2)], "gap_bend")


def _centred_rank(sample: Sample) -> Floats:
    share = sample.by_rank(sample.status.population)
    return (np.cumsum(share) - share / 2 - 0.5).take(sample.rank)


def _last_coefficient(sample: Sample, terms: list[Floats], kind: str) -> Estimate:
    """Regress case status less the prediction on a constant and `terms`, by censoring-weighted least squares."""
    status = sample.status
    mass = status.mass
    done: list[Floats] = [np.broadcast_to(1.0, len(mass))]
    for term in [
        *terms,
        status.case - sample.risk,
    ]:  # Gram–Schmidt: the last term is left with what the others cannot say
        for earlier in done:
            weighted = mass * earlier
            if (square := weighted @ earlier) < 1e-20:
                raise NotEstimableError(f"this needs more than {len(terms)} distinct risks among those of known status")
            coefficient = weighted @ term / square
            term = term - np.multiply(coefficient, earlier, out=weighted)
        done.append(term)
    lever, residual = done[-2] / square, done[-1]
    del done, weighted
    leverage = mass * lever**2
    if leverage.sum() ** 2 < SMALL_GROUP * (leverage @ leverage):
        raise NotEstimableError(f"this would rest on fewer than {SMALL_GROUP} people")
    influence = status.weighting.influence(lever * residual)
    # With few cases the sandwich can be far too small, so the limits never use less than true risks would give.
    least_se = float(np.sqrt((mass * lever) ** 2 @ (sample.risk * (1 - sample.risk))))
    return Estimate(kind, float(coefficient), status.y, influence, limits=partial(_at_least, least_se=least_se))


def _at_least(value: float, se: float, z: float, least_se: float) -> tuple[float, float]:
    return symmetric(value, max(se, least_se), z)
