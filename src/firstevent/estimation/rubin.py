"""Rubin's rules, for estimates from m imputations.

With W the mean of the squared standard errors and B the variance between the estimates, the pooled variance is
``W + (1 + 1/m)·B``, and the degrees of freedom are those of Barnard and Rubin (Biometrika 1999;86:948). Each side of
an interval takes its own W, from the imputations' limits, so that a skewed interval stays skewed, and imputations
that agree give back the complete-data interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from firstevent.core.estimate import Estimate
from firstevent.core.intervals import critical_value, degrees_of_freedom, t_quantile
from firstevent.core.scales import IDENTITY, Scale
from firstevent.core.types import Floats


def between_variance(estimates: Floats) -> Floats:
    """``(1 + 1/m)·B``, from a row of `estimates` for each imputation."""
    return (1 + 1 / len(estimates)) * estimates.var(axis=0, ddof=1)


def between_covariance(estimates: Sequence[Floats]) -> Floats:
    """`between_variance` as a matrix."""
    return (1 + 1 / len(estimates)) * np.atleast_2d(np.cov(estimates, rowvar=False))


def barnard_rubin(within: Floats, between: Floats, m: int, complete_df: float) -> tuple[Floats, Floats]:
    """The degrees of freedom, and the share of information that is missing. `between` is `between_variance`."""
    share = np.divide(between, within + between, out=np.zeros(np.shape(between)), where=between > 1e-14 * within)
    inverse_df = share**2 / (m - 1)
    if np.isfinite(complete_df):
        observed_df = complete_df * (complete_df + 1) / (complete_df + 3) * np.maximum(1 - share, 1e-6)
        inverse_df = np.where(share > 0, inverse_df + 1 / observed_df, 1 / complete_df)
    with np.errstate(divide="ignore"):
        df = 1 / inverse_df
    return df, np.where(share > 0, share + (1 - share) * 2 / (df + 3), 0.0)


@dataclass(frozen=True, eq=False)
class Pooled:
    """Pooled estimates.

    Attributes
    ----------
    centre : the mean of the estimates, on `scale`
    between : the variance that the imputations add to it
    below, above : the standard errors, on that scale, that set the lower and the upper limit
    """

    scale: Scale
    centre: Floats
    between: Floats
    below: Floats
    above: Floats
    se: Floats
    df: Floats
    missing_information: Floats

    @property
    def value(self) -> Floats:
        """The pooled estimates, on their own scale."""
        return self.scale.inverse(self.centre)

    def limits(self, t: Floats | float) -> tuple[Floats, Floats]:
        """The confidence limits for the critical value `t`."""
        return self.scale.back(self.centre - t * self.below), self.scale.back(self.centre + t * self.above)

    def critical_value(self, level: float = 0.95) -> Floats:
        """Student's two-sided quantile."""
        return t_quantile(level, self.df)

    def p_value(self) -> Floats:
        """Two-sided, for a true value of 0; 1 where nothing varies."""
        spread = np.where(self.centre > 0, self.below, self.above)
        t = np.divide(np.abs(self.centre), spread, out=np.zeros(np.shape(spread)), where=spread > 1e-14)
        return 2 * special.stdtr(self.df, -t)


def pool_intervals(
    value: Floats,
    lower: Floats,
    upper: Floats,
    se: Floats | None,
    scale: Scale,
    complete_df: float,
    level: float = 0.95,
) -> Pooled:
    """Pool arrays that have a row for each imputation. If any touches the edge of `scale`, they stay on their own."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ends = np.array([value, lower, upper])
        if (np.isfinite(ends) & ~np.isfinite(scale.link(ends))).any():
            scale = IDENTITY._replace(bounds=scale.bounds)
        estimate, low, high = scale.link(ends)
    m, t = len(value), t_quantile(level, complete_df)
    centre, between = estimate.mean(axis=0), between_variance(estimate)
    below, above = (np.mean((side / t) ** 2, axis=0) for side in (estimate - low, high - estimate))
    within = (below + above) / 2 if se is None else np.mean((se * scale.derivative(value)) ** 2, axis=0)
    pooled_se = np.sqrt(within + between) / scale.derivative(scale.inverse(centre))
    df, missing = barnard_rubin(within, between, m, complete_df)
    return Pooled(scale, centre, between, np.sqrt(below + between), np.sqrt(above + between), pooled_se, df, missing)


def pool_estimates(estimates: Sequence[Estimate], scale: Scale) -> Estimate:
    """Pool one statistic. The result has no influence values."""
    first = estimates[0]
    value, lower, upper, se = np.array([(each.value, each.lower, each.upper, each.se) for each in estimates]).T
    complete_df = degrees_of_freedom(first.y.timeline)
    pooled = pool_intervals(value, lower, upper, se, scale, complete_df, first.level)
    correction = critical_value(first.y.timeline, first.level) / t_quantile(first.level, complete_df)

    def limits(_value: float, _se: float, t: float) -> tuple[Floats, Floats]:
        own = np.array([each.limits(each.value, each.se, t * correction) for each in estimates], float)
        with np.errstate(divide="ignore"):
            centres, sides = pooled.scale.link(value), pooled.scale.link(own.T)
        below, above = np.sqrt(np.mean((sides - centres) ** 2, axis=1) + t**2 * pooled.between)
        return pooled.scale.back(pooled.centre - below), pooled.scale.back(pooled.centre + above)

    return replace(
        first,
        value=float(pooled.value),
        sorted_influence=np.empty(0),
        further_variance=float(pooled.se**2),
        limits=limits,
        df=float(pooled.df),
        missing_information=float(pooled.missing_information),
    )


def pool_p_values(p_values: Floats) -> Floats:
    """Pool tests that have no estimate, by Rubin's rules on their normal scores (Licht 2010)."""
    m = len(p_values)
    score = special.ndtri(np.clip(p_values, 1e-300, 1 - 1e-9))
    between = between_variance(score)
    df = barnard_rubin(np.ones_like(between), between, m, np.inf)[0]
    return special.stdtr(df, score.mean(axis=0) / np.sqrt(1 + between))
