"""Wider limits for statistics that lean on a few events, as they do where few people have yet entered a study.

A sample that happens to lack such events has too low a hazard and too small a standard error at once, so the usual
limits nearly always miss on the same side. With U the influence values, the skewness is γ = ΣU³/se³, and the variance
has Satterthwaite's ν = 2·se⁴/ΣU⁴ degrees of freedom. The first terms of the Cornish–Fisher expansion then put the
limits at

    value ± se·[z + (z³ + z)/(4ν) ± γ·(2z² + 1)/6].
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from firstevent.core.arrays import sums_by
from firstevent.core.estimate import Estimate


def with_long_tails(estimate: Estimate) -> Estimate:
    """The same estimate, with each limit moved out to the expansion's if that is further."""
    person, influence = estimate.y.timeline.person, estimate.sorted_influence
    if person is not None:
        influence = sums_by(person, influence)
    squares = influence**2
    variance = max(float(squares.sum()), estimate.se**2)
    if variance < 1e-24:
        return estimate
    skewness, df = squares @ influence / variance**1.5, 2 * variance**2 / (squares @ squares)
    return replace(estimate, limits=partial(_widened, estimate.limits, float(skewness), float(df)))


def _widened(
    limits: Callable[[float, float, float], tuple[Any, Any]],
    skewness: float,
    df: float,
    value: float,
    se: float,
    z: float,
) -> tuple[Any, Any]:
    """A statistic's own `limits` may be skewed already, so the two are not added up; nor is its range ever left."""
    t = z + (z**3 + z) / (4 * df)
    shift = skewness * (2 * z**2 + min(z, 1.0)) / 6  # none at z = 0, where an interval is a point
    below, above = max(t - shift, z), max(t + shift, z)
    lower, upper = limits(value, se, z)
    return (
        min(lower, max(value - below * se, limits(value, se, below)[0])),
        max(upper, min(value + above * se, limits(value, se, above)[1])),
    )
