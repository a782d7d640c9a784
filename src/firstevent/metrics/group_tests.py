"""Tests of calibration that use only the groups of risk, and so need no model of censoring or entry between them."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from firstevent.core.arrays import divide
from firstevent.core.errors import NotEstimableError
from firstevent.core.intervals import (
    critical_value,
    degrees_of_freedom,
    effective_size,
    has_dominant_weights,
    joint_wald_p_value,
    wald_p_value,
)
from firstevent.core.links import cloglog, inverse_cloglog, off_boundary
from firstevent.core.types import Bools, Floats
from firstevent.estimation.groups import Groups
from firstevent.metrics.regression import binomial_cloglog, regress

SMALLEST_TESTED = 10
"""Below this effective size a group's gap is too far from normal to be tested alone."""

FEWEST_EXPECTED = 4
"""A group's variance is at least that of so many cases, since a smaller count has too long a tail."""

COLUMNS = ("test", "n_groups", "value", "se", "lower", "upper", "p_value")


def group_tests(groups: Groups, predicted: Floats, covariance: Floats | None = None) -> pd.DataFrame:
    """One row for each test that can be made, named in ``test``.

    ========  =================================================================================================
    all       every gap is 0; the value is their root mean square, less the part due to noise
    mean      the mean gap is 0
    trend     as `gap_trend_of`
    bend      as `gap_bend_of`
    uneven    the groups lie on a parabola, on the complementary log–log scale; the value is as for "all"
    ========  =================================================================================================

    `covariance` is that of the groups' observed risks, if it is more than their sampling variation.
    """
    gaps = GroupGaps(groups, predicted, covariance)
    tests = {"all": gaps.joint, "mean": gaps.mean, "trend": gaps.trend, "bend": gaps.bend, "uneven": gaps.uneven}
    rows, z = [], critical_value(groups.status.timeline, 0.95)
    for name, test in tests.items():
        with suppress(NotEstimableError):
            n_groups, value, se, p_value = test()
            rows.append((name, n_groups, value, se, value - z * se, value + z * se, p_value))
    return pd.DataFrame(rows, columns=COLUMNS)


type Test = tuple[int, float, float, float]
"""The number of groups used, a value, its standard error and a p-value."""


class GroupGaps:
    """Observed less predicted risk in each group, with the variance that it has if the hypothesis holds."""

    def __init__(self, groups: Groups, predicted: Floats, covariance: Floats | None = None) -> None:
        timeline = self._timeline = groups.status.timeline
        covariance = groups.covariance() if covariance is None else covariance
        se, size = np.sqrt(covariance.diagonal()), np.minimum(groups.size, groups.n_effective)
        self._correlation = covariance * np.outer(divide(1.0, se), divide(1.0, se))
        np.fill_diagonal(self._correlation, 1.0)
        self._size = effective_size(groups.observed, se, size)
        if not has_dominant_weights(timeline) and size.any():
            # Under heavy censoring, a group that happens to lack late events has too low a risk and too small a
            # variance at once. So none is taken to be more precise, for its size, than the groups are on average.
            self._size = np.minimum(self._size, size * size.sum() / (size @ divide(size, self._size)))
        if timeline.cluster is not None:  # few clusters can give a group too small a variance by chance
            self._size = np.minimum(self._size, size)
        self._observed, self._predicted = groups.observed, predicted
        self._share = groups.sums(timeline.weight) / timeline.weight.sum()
        self._rank = np.cumsum(self._share) - self._share / 2 - 0.5
        lower, upper = groups.limits(se, 1.0)
        self._followed = (size > 0) & (groups.undecided == 0) & (upper - lower < 1) & ~np.isnan(predicted)
        self._large = self._followed & (size >= SMALLEST_TESTED)

    def z(self) -> Floats:
        """Each group's signed root of the binomial deviance, whose tails are near normal; 0 where there is no test."""
        observed, predicted = self._observed, np.where(self._large, self._predicted, self._observed)
        divergence = rel_entr(observed, predicted) + rel_entr(1 - observed, 1 - predicted)
        return np.sign(observed - predicted) * np.sqrt(2 * np.maximum(divergence, 0.0) * self._size)

    def joint(self) -> Test:
        """That every group's gap is 0."""
        used = self._enough(self._large, 1)
        gap, sd = (self._observed - self._predicted)[used], self._sd(self._predicted[used], used)
        return len(gap), self._excess(gap, sd**2, used), np.nan, self._p_value(gap / sd, np.eye(len(gap)), used)

    def mean(self) -> Test:
        """That the mean gap is 0."""
        return self._last_coefficient([])

    def trend(self) -> Test:
        """That the gap has no trend across the ranks."""
        return self._last_coefficient([self._rank / 0.8])

    def bend(self) -> Test:
        """That the gap has no bend."""
        return self._last_coefficient([self._predicted, -((self._rank / 0.4) ** 2)])

    def uneven(self) -> Test:
        """That a shift, a slope and a bend explain the groups.

        It is the better of two score tests, with Bonferroni's correction: one for an S and one for any pattern.
        """
        used = self._enough(self._large, 4)
        x = cloglog(off_boundary(self._predicted[used]))
        observed, weight = self._observed[used], self._size[used] / self._size[used].sum()
        powers = np.vander((x - x.mean()) / (x.std() or 1.0), 4, increasing=True).T
        start = np.array([cloglog(np.clip(weight @ observed, 1e-9, 1 - 1e-9)), 0.0, 0.0])
        eta = regress(binomial_cloglog, observed, powers[:3], weight, None, [start], "the curve").beta @ powers[:3]
        fitted = inverse_cloglog(eta)
        gap, sd = observed - fitted, self._sd(fitted, used)
        tangents = powers * (np.exp(eta) * (1 - fitted) / sd)
        unexplained = np.linalg.qr(tangents.T, mode="complete")[0][:, 3:]  # its first column is the cubic's
        p_values = [self._p_value(gap / sd, unexplained[:, :1], used)]
        if len(gap) > 4:
            with suppress(NotEstimableError):
                p_values.append(self._p_value(gap / sd, unexplained, used))
        noise = sd**2 * np.sum(unexplained**2, axis=1)
        return len(gap), self._excess(gap, noise, used), np.nan, min(1.0, len(p_values) * min(p_values))

    def _enough(self, used: Bools, least: int) -> Bools:
        if np.count_nonzero(used) < least:
            raise NotEstimableError(f"it needs {least} groups with enough people followed to the horizon")
        return used

    def _sd(self, risk: Floats, used: Bools) -> Floats:
        size = self._size[used]
        least = np.minimum(FEWEST_EXPECTED / size, 0.5)
        return np.sqrt(np.maximum(risk * (1 - risk), least * (1 - least)) / size)

    def _excess(self, gap: Floats, variance: Floats, used: Bools) -> float:
        return float(np.sqrt(max(np.average(gap**2 - variance, weights=self._share[used]), 0.0)))

    def _p_value(self, z: Floats, directions: Floats, used: Bools) -> float:
        """For standardised gaps `z`, that their mean is 0 along each column of `directions`."""
        if 2 * directions.shape[1] > max(degrees_of_freedom(self._timeline), 2):
            raise NotEstimableError("the clusters are too few for this test")
        along, variance = z @ directions, directions.T @ self._correlation[np.ix_(used, used)] @ directions
        return joint_wald_p_value(self._timeline, along, variance)

    def _last_coefficient(self, terms: list[Any]) -> Test:
        """Regress the gaps on a constant and `terms`, weighting each group by its share of the people."""
        used = self._enough(self._followed, len(terms) + 1)
        design = np.array([np.ones(len(used)), *terms])[:, used]
        weighted = design * self._share[used]
        contrast = (np.linalg.pinv(weighted @ design.T) @ weighted)[-1]
        predicted, observed = self._predicted[used], self._observed[used]
        spread = contrast * np.maximum(self._sd(predicted, used), self._sd(observed, used))
        value = float(contrast @ (observed - predicted))
        se = float(np.sqrt(max(spread @ self._correlation[np.ix_(used, used)] @ spread, 1e-30)))
        return len(contrast), value, se, wald_p_value(self._timeline, (value / se) ** 2)
