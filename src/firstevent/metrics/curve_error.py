"""Intervals for the ICI and its kin, which are distances and so are pushed up by noise.

A Wald interval around such a distance never holds 0, the value for true risks. These come instead from simulating
the curve's coefficients, which takes no pass over the people.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from firstevent.core.estimate import Estimate
from firstevent.core.intervals import critical_value, t_quantile
from firstevent.core.outcome import Outcome
from firstevent.core.types import Floats

SUMMARIES = ("ici", "e50", "e90", "emax")
_DRAWS = 400
_SHARES = np.array([0.0, 0.3, 0.55, 0.8, 1.0])


@dataclass(frozen=True, eq=False, repr=False)
class CurveError(Estimate):
    """A summary of a curve's distance from the identity. It has no influence values, since it is not linear near 0.

    Attributes
    ----------
    noise : its mean if the risks are true
    """

    noise: float = np.nan


def normal_factor(covariance: Floats) -> Floats:
    """The symmetric square root of `covariance`, which turns independent normal draws into draws that have it."""
    variances, directions = np.linalg.eigh(covariance)
    variances[variances < 1e-12 * variances[-1]] = 0.0  # the root would magnify this rounding error
    return directions * np.sqrt(variances.clip(0.0)) @ directions.T * (covariance.diagonal() > 0)


def curve_errors(
    y: Outcome,
    values: Sequence[float],
    identity: Floats,
    curve: Floats,
    design: Floats,
    covariance: Floats,
    inverse: Callable[[Floats], Floats],
    level: float,
) -> list[CurveError]:
    """The limits and noise of each of `SUMMARIES`, whose estimates are `values`.

    The lower limit inverts a test: it is the summary of the curve that lies just so far from the identity, towards
    the estimate, that noise carries it as far as the estimate with probability (1 − level)/2. The upper limit is the
    upper quantile of the summary when noise is added to the estimate.

    Parameters
    ----------
    identity, curve : on the transformed scale, at evenly spaced quantiles of the risks, and then at their two ends
    design, covariance : the curve's terms at those points, and the covariance of their coefficients
    inverse : from the transformed scale to risks
    """
    draws = np.random.default_rng(0).standard_normal((_DRAWS // 2, len(design))) @ normal_factor(covariance) @ design
    predicted, high, z = inverse(identity), (1 + level) / 2, critical_value(y.timeline, level)
    widening = z / t_quantile(level)
    noise = widening * np.vstack([np.zeros(len(curve)), draws, -draws])
    simulated = np.array([_summaries(inverse(identity + t * (curve - identity) + noise) - predicted) for t in _SHARES])
    truths, noisy = simulated[:, :, 0], simulated[:, :, 1:]
    reach = np.quantile(noisy, high, axis=2)
    errors = []
    for j, value in enumerate(values):
        scale = value / truths[-1, j] if truths[-1, j] > 1e-12 else 1.0  # from the quantiles to all the people
        lower = np.interp(truths[-1, j], np.maximum.accumulate(reach[:, j]), truths[:, j]) * scale
        se = max(float(noisy[-1, j].std() / widening), 1e-15)
        below, above = (max(way, 0.0) / (z * se) for way in (value - lower, reach[-1, j] * scale - value))
        limits = partial(_uneven_limits, below=below if lower > 1e-12 else max(1.001 * below, 1.0), above=above)
        rest: dict[str, Any] = {"further_variance": se**2, "noise": float(noisy[0, j].mean() / widening)}
        errors.append(CurveError(SUMMARIES[j], value, y, np.empty(0), level, limits, **rest))
    return errors


def _uneven_limits(value: float, se: float, z: float, below: float, above: float) -> tuple[float, float]:
    return max(value - below * z * se, 0.0), min(value + above * z * se, 1.0)


def _summaries(gaps: Floats) -> Floats:
    """One column of `SUMMARIES` for each row of gaps, of which the last two count only towards the maximum."""
    gaps = np.abs(gaps)
    ordered, n = np.sort(gaps[:, :-2], axis=1), gaps.shape[1] - 2
    e50, e90 = ((ordered[:, place - 1] + ordered[:, place]) / 2 for place in (n // 2, 9 * n // 10))
    return np.array([ordered.mean(axis=1), e50, e90, gaps.max(axis=1)])
