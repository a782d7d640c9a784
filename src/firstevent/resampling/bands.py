"""Simultaneous bands for a whole calibration pattern, from the joint distribution of its few estimates.

This is the limit of a multiplier bootstrap. It needs only their covariance, so no draw passes over the people.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, erf

from firstevent.core.arrays import divide
from firstevent.core.checks import check_count, check_level
from firstevent.core.intervals import critical_value
from firstevent.core.limits import MAX_RESAMPLES
from firstevent.core.outcome import OutcomeLike
from firstevent.core.roots import bisect
from firstevent.core.seeds import generator
from firstevent.core.timeline import Timeline
from firstevent.core.types import Cause, Floats
from firstevent.estimation.censoring_choice import Censoring
from firstevent.estimation.groups import Groups
from firstevent.metrics.curve_error import normal_factor
from firstevent.metrics.grouped import GroupedCalibration, Grouping, grouped_of, risk_groups
from firstevent.metrics.sample import sample_of
from firstevent.metrics.smooth import Knots, SmoothCalibration, SmoothCurve

MIN_RESAMPLES = 20


def bootstrap_calibration(
    y: OutcomeLike,
    risk: ArrayLike,
    *,
    cause: Cause | None = None,
    horizon: float,
    groups: Grouping = 10,
    n_resamples: int = 200,
    random_state: Any = 0,
    censoring: Censoring = None,
    level: float = 0.95,
) -> GroupedCalibration:
    """As `grouped_calibration`, with ``band_lower`` and ``band_upper``, which hold for all groups at once.

    The band is the pointwise interval, widened until the largest standardised deviation of any group lies within it
    with probability `level`. The deviations are drawn from their joint normal distribution, which is that of a
    multiplier bootstrap of the people or clusters. The risks and the cut points are taken as fixed.

    Parameters
    ----------
    y, risk, cause, horizon, groups, censoring, level
        As in `grouped_calibration`.
    n_resamples : int
        The number of draws. They cost next to nothing, however many the people.
    random_state : int or Generator
        Seeds the draws.

    Returns
    -------
    GroupedCalibration

    References
    ----------
    Lin DY. Stat Med 1997;16:901, for bands drawn from influence values.

    Examples
    --------
    >>> y = fe.Outcome([1, 9, 9, 9, 1, 1, 9, 9] * 50, [1, 0, 0, 0, 1, 1, 0, 0] * 50)
    >>> risk = ([0.2] * 4 + [0.6] * 4) * 50
    >>> table = fe.bootstrap_calibration(y, risk, cause=1, horizon=5).table
    >>> table[["band_lower", "lower", "upper", "band_upper"]].round(2)
       band_lower  lower  upper  band_upper
    0        0.19   0.20   0.31        0.32
    1        0.42   0.43   0.57        0.58
    """
    sample = sample_of(y, risk, cause, horizon, censoring)
    parts = risk_groups(sample, groups)
    return banded_groups(grouped_of(sample, parts, level), parts, parts.covariance(), n_resamples, random_state)


def bootstrap_smooth_calibration(
    y: OutcomeLike,
    risk: ArrayLike,
    *,
    cause: Cause | None = None,
    horizon: float,
    method: str = "spline",
    knots: Knots = "auto",
    n_resamples: int = 200,
    random_state: Any = 0,
    censoring: Censoring = None,
    level: float = 0.95,
) -> SmoothCalibration:
    """As `smooth_calibration`, with ``band_lower`` and ``band_upper``, which hold for the whole curve at once.

    The band is made as in `bootstrap_calibration`, from draws of the curve's coefficients.

    Parameters
    ----------
    y, risk, cause, horizon, method, knots, censoring, level
        As in `smooth_calibration`.
    n_resamples : int
        The number of draws. They cost next to nothing, however many the people.
    random_state : int or Generator
        Seeds the draws.

    Returns
    -------
    SmoothCalibration

    References
    ----------
    Lin DY. Stat Med 1997;16:901, for bands drawn from influence values.

    Examples
    --------
    >>> y = fe.Outcome([1, 9, 9, 9, 1, 1, 9, 9] * 50, [1, 0, 0, 0, 1, 1, 0, 0] * 50)
    >>> risk = ([0.2] * 4 + [0.6] * 4) * 50
    >>> table = fe.bootstrap_smooth_calibration(y, risk, cause=1, horizon=5).table
    >>> table[["band_lower", "observed", "band_upper"]].round(2)
       band_lower  observed  band_upper
    0        0.19      0.25        0.32
    1        0.42      0.50        0.58
    """
    curve = SmoothCurve(sample_of(y, risk, cause, horizon, censoring), method, knots)
    return banded_curve(curve, n_resamples, random_state, level)


def banded_groups(
    result: GroupedCalibration, groups: Groups, covariance: Floats, n_resamples: int, random_state: Any
) -> GroupedCalibration:
    """Give `result` the limits and the band that follow from the `covariance` of the groups' observed risks."""
    timeline, se = groups.status.timeline, np.sqrt(covariance.diagonal())
    lower, upper = groups.limits(se, groups.critical_values(result.level))
    band = groups.limits(se, band_z(timeline, covariance, n_resamples, random_state, result.level))
    table = result.table.assign(se=se, lower=lower, upper=upper, band_lower=band[0], band_upper=band[1])
    return replace(result, table=table)


def banded_curve(
    curve: SmoothCurve, n_resamples: int, random_state: Any, level: float = 0.95, further: Floats | None = None
) -> SmoothCalibration:
    """The curve with its band. `further` is a covariance to add, of the curve at its grid on the transformed scale."""
    timeline, design, result = curve.sample.status.timeline, curve.grid_design, curve.result(level)
    if further is None:
        se, z = curve.grid_se, band_z(timeline, curve.covariance, n_resamples, random_state, level, design)
    else:
        covariance = design.T @ curve.covariance @ design + further
        se, z = np.sqrt(covariance.diagonal()), band_z(timeline, covariance, n_resamples, random_state, level)
    pointwise = critical_value(timeline, level)
    sides = {"lower": -pointwise, "upper": pointwise, "band_lower": -z, "band_upper": z}
    return replace(result, table=result.table.assign(**{name: curve.shifted(by * se) for name, by in sides.items()}))


def band_z(
    timeline: Timeline,
    covariance: Floats,
    n_resamples: int,
    random_state: Any,
    level: float = 0.95,
    design: Floats | None = None,
) -> float:
    """The critical value that makes pointwise limits simultaneous, for estimates with this `covariance`.

    With `design`, the points are the products of its columns with those estimates.
    """
    return z_of(timeline, exceedance_of(covariance, n_resamples, random_state, design), check_level(level))


def exceedance_of(
    covariance: Floats, n_resamples: int, random_state: Any, design: Floats | None = None
) -> Callable[[float], float]:
    """The function that gives the chance of any point lying more than z standard errors from its mean.

    A normal vector is a direction times a length. Only the directions are drawn, since the length's distribution is
    known, and that leaves little Monte Carlo error.
    """
    check_count(n_resamples, "n_resamples", MIN_RESAMPLES, MAX_RESAMPLES)
    loadings = normal_factor(covariance) if design is None else normal_factor(covariance) @ design
    loadings = loadings * divide(1.0, np.linalg.norm(loadings, axis=0))
    if design is None:  # a group without a case has no variance, but still has limits that may miss
        loadings += np.diag(~loadings.any(axis=0))
    directions = generator(random_state).standard_normal((n_resamples, len(loadings)))
    reach = np.maximum(np.abs(directions @ loadings).max(axis=1) / np.linalg.norm(directions, axis=1), 1e-9)
    return lambda z: float(chdtrc(len(loadings), (z / reach) ** 2).mean())


def z_of(timeline: Timeline, exceedance: Callable[[float], float], level: float) -> float:
    """The critical value that is exceeded with the chance 1 − `level`."""
    z = sum(bisect(lambda z: exceedance(z) > 1 - level, 0.0, 10.0, 15)) / 2
    # Going through the normal tail lets few clusters widen a band as they widen an interval.
    return critical_value(timeline, float(np.clip(erf(z / np.sqrt(2)), level, 1 - 1e-12)))
