"""Random-effects meta-analysis."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from firstevent.core.checks import as_floats, check_level, common_index, refuse_rows
from firstevent.core.errors import InputError
from firstevent.core.intervals import t_quantile
from firstevent.core.roots import bisect
from firstevent.core.types import Floats


@dataclass(frozen=True)
class MetaAnalysis:
    """The result of `meta_analyse`, on the scale of its values.

    Attributes
    ----------
    value, se, lower, upper : float
        The mean over centres, with Hartung and Knapp's standard error and confidence limits.
    tau : float
        The standard deviation between the centres' true values.
    i2 : float
        The share, from 0 to 1, of the variation between the values that is not sampling error.
    prediction_lower, prediction_upper : float
        Limits for the true value in a new centre.
    p_value : float
        Of Cochran's Q, for the hypothesis that all centres have one true value.

    Examples
    --------
    >>> fe.meta_analyse([0.1, 0.2, 0.3], [0.5, 0.5, 0.5]).tau
    0.0
    """

    value: float
    se: float
    lower: float
    upper: float
    tau: float
    i2: float
    prediction_lower: float
    prediction_upper: float
    p_value: float


def meta_analyse(values: ArrayLike, ses: ArrayLike, *, level: float = 0.95, cautious: bool = False) -> MetaAnalysis:
    """Pool independent estimates whose true values vary normally between centres or studies.

    The variance between centres is estimated by restricted maximum likelihood. Both intervals use Hartung and Knapp's
    standard error and Student's distribution on one degree of freedom less than there are values, as R's
    ``metafor::rma(test="knha")`` does. Transform ratios and probabilities first, to the log or logit scale.

    Parameters
    ----------
    values : array-like of shape (k,)
        At least two estimates.
    ses : array-like of shape (k,)
        Their standard errors, which are taken as known.
    level : float
        The confidence level.
    cautious : bool
        For the prediction interval alone, take the variance between centres to be at least half the standard error
        that its estimate has when the centres are alike. With ten centres that matters if I² is below 19%. It is then
        often estimated as 0, and the usual interval holds a new centre as seldom as 84% of the time. Reports use it.

    Returns
    -------
    MetaAnalysis

    References
    ----------
    Hartung J, Knapp G. Stat Med 2001;20:1771. Higgins JPT, Thompson SG. Stat Med 2002;21:1539.
    Debray TPA et al. BMJ 2017;356:i6460.

    Examples
    --------
    >>> pooled = fe.meta_analyse([0.8, 1.0, 1.3, 0.9], [0.1, 0.1, 0.1, 0.1])
    >>> round(pooled.value, 3), round(pooled.tau, 3)
    (1.0, 0.191)
    """
    common_index(values=values, ses=ses)
    value, se = as_floats(values, "values"), as_floats(ses, "ses")
    if len(value) < 2 or len(se) != len(value):
        raise InputError(f"values and ses need the same length, at least 2, got {len(value):,} and {len(se):,}")
    refuse_rows(~np.isfinite(value), value, "values", "finite, non-missing numbers")
    refuse_rows(~((se > 0) & (se < np.inf)), se, "ses", "finite, positive numbers")
    variance, df = se**2, len(value) - 1
    between = _reml_variance(value, variance)
    weight = 1 / (variance + between)
    mean = float(np.average(value, weights=weight))
    mean_se = float(np.sqrt(weight @ (value - mean) ** 2 / (df * weight.sum())))
    t = float(t_quantile(check_level(level), df))

    precision = 1 / variance
    typical_variance = df / (precision.sum() - precision @ precision / precision.sum())
    least = typical_variance / np.sqrt(2 * df) if cautious else 0.0
    margin, prediction_margin = t * mean_se, t * float(np.sqrt(mean_se**2 + max(between, least)))
    return MetaAnalysis(
        value=mean,
        se=mean_se,
        lower=mean - margin,
        upper=mean + margin,
        tau=float(np.sqrt(between)),
        i2=float(between / (between + typical_variance)),
        prediction_lower=mean - prediction_margin,
        prediction_upper=mean + prediction_margin,
        p_value=float(special.chdtrc(df, cochran_q(value, variance))),
    )


def cochran_q(value: Floats, variance: Floats) -> float:
    """The sum of squared standardised deviations from the inverse-variance mean."""
    return float(np.sum((value - np.average(value, weights=1 / variance)) ** 2 / variance))


def _reml_variance(value: Floats, variance: Floats) -> float:
    """The restricted likelihood can have two peaks, so the highest is found on a grid, and then by bisection."""

    def likelihood_and_slope(between: float) -> tuple[float, float]:
        weight = 1 / (variance + between)
        total = weight.sum()
        residual = weight * (value - weight @ value / total)
        likelihood = np.log(weight).sum() - np.log(total) - residual**2 @ (variance + between)
        return likelihood, float(residual @ residual - total + weight @ weight / total)

    largest = 4 * max(float(np.ptp(value)) ** 2, variance.min())
    grid = np.append(0.0, np.geomspace(variance.min() / 1000, largest, 60))
    best = int(np.argmax([likelihood_and_slope(between)[0] for between in grid]))
    low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return float(bisect(lambda between: likelihood_and_slope(between)[1] > 0, low, high, 50)[0])
