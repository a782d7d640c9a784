"""Calibration in the large: the observed risk against the mean prediction."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from firstevent.core.errors import NotEstimableError
from firstevent.core.estimate import Estimate
from firstevent.core.intervals import in_unit_range, log_symmetric, wilson
from firstevent.core.outcome import OutcomeLike
from firstevent.core.types import Cause
from firstevent.estimation.censoring_choice import Censoring
from firstevent.metrics.sample import Sample, sample_of


def observed_expected_ratio(
    y: OutcomeLike,
    risk: ArrayLike,
    *,
    cause: Cause | None = None,
    horizon: float,
    censoring: Censoring = None,
    level: float = 0.95,
) -> Estimate:
    """Estimate the risk of `cause` by `horizon`, divided by the mean of `risk`; above 1, the risks are too low.

    The influence values, and so ``se`` and `compare`, include the mean prediction. The limits are the
    published ``ratio·exp(±z·se(observed)/observed)``, which take it as fixed and so are somewhat wide. Under
    weights, clusters or delayed entry they are at least as wide as ``se`` makes them. With no case,
    the ratio is 0 and its upper limit comes from that of the observed risk.

    Parameters
    ----------
    y : Outcome
        The follow-up. Its weights, clusters and delayed entry are honoured.
    risk : array-like of shape (n,)
        Predicted risks of `cause` by `horizon`.
    cause : int or str, optional
        The event code that is predicted. It may be left out if `y` has one cause.
    horizon : float
        In the unit of the durations.
    censoring : None, "marginal", "auto" or CoxCensoring
        By default censoring is taken to be independent of the outcome and of `risk`.
    level : float
        The confidence level.

    Returns
    -------
    Estimate

    References
    ----------
    van Geloven et al. (2022). Validation of prediction models in the presence of competing risks. BMJ 377, e069249.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 9, 9], [1, 2, 1, 0, 0])
    >>> round(fe.observed_expected_ratio(y, [0.2] * 5, cause=1, horizon=5).value, 3)
    2.0
    """
    return ratio_of(sample_of(y, risk, cause, horizon, censoring), level)


def expected_of(sample: Sample) -> Estimate:
    """The mean prediction."""
    mean, influence = sample.status.population_mean(sample.risk)
    return Estimate("expected", mean, sample.status.y, influence, limits=in_unit_range)


def difference_of(sample: Sample) -> Estimate:
    """The observed risk minus the mean prediction, with limits skewed as those of a risk are."""
    observed, expected = sample.status.observed(), expected_of(sample)
    influence = observed.sorted_influence - expected.sorted_influence
    limits = partial(_shifted_wilson, expected=expected.value, size=sample.status.size)
    return sample.status.estimate("difference", observed.value - expected.value, influence, limits=limits)


def _shifted_wilson(difference: float, se: float, z: float, expected: float, size: float) -> tuple[float, float]:
    risk = np.clip(expected + difference, 0, 1)  # a mean over repeats has another `expected` than the first one
    lower, upper = wilson(risk, se, z, size)
    return difference + (lower - risk), difference + (upper - risk)


def ratio_of(sample: Sample, level: float = 0.95) -> Estimate:
    """See `observed_expected_ratio`."""
    observed, expected = sample.status.observed(level), expected_of(sample)
    if expected.value == 0:
        raise NotEstimableError("the observed/expected ratio needs a positive mean prediction, but every risk is 0")
    ratio = observed.value / expected.value
    influence = (observed.sorted_influence - ratio * expected.sorted_influence) / expected.value
    if 0 < observed.value < 1:
        y, relative_se = sample.status.y, observed.se / observed.value
        if y.weight is not None or y.entry is not None or y.cluster is not None:  # the mean may be the less precise
            relative_se = max(relative_se, Estimate("oe_ratio", ratio, y, influence).se / ratio)
        limits = partial(log_symmetric, relative_se=relative_se)
    else:
        limits = partial(_fixed, limits=(observed.lower / expected.value, observed.upper / expected.value))
    return sample.status.estimate("oe_ratio", ratio, influence, level, limits)


def _fixed(*_: float, limits: tuple[float, float]) -> tuple[float, float]:
    return limits
