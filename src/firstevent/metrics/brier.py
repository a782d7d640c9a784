"""Prediction error: the Brier score, scaled and decomposed."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from firstevent.core.arrays import divide, sums_by
from firstevent.core.errors import NotEstimableError
from firstevent.core.estimate import Estimate
from firstevent.core.intervals import in_unit_range, symmetric
from firstevent.core.outcome import OutcomeLike
from firstevent.core.types import Cause, Floats
from firstevent.estimation.censoring_choice import Censoring
from firstevent.estimation.isotonic import isotonic_shares
from firstevent.metrics.result import TableResult
from firstevent.metrics.sample import Sample, sample_of


def brier_score(
    y: OutcomeLike,
    risk: ArrayLike,
    *,
    cause: Cause | None = None,
    horizon: float,
    censoring: Censoring = None,
    level: float = 0.95,
) -> Estimate:
    """Estimate ``E[(1{T <= horizon, D = cause} − risk)²]``; lower is better.

    A competing event is an observed non-case. A person censored before the horizon hands their weight to those
    still under observation, and the standard error includes the estimation of those weights.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
    risk : array-like of shape (n,)
        Predicted cumulative incidence of `cause` by `horizon`.
    cause : int or str
        May be left out if `y` has one cause.
    horizon : float
        In the time unit of `y`. An event at exactly this time counts.
    censoring : "marginal", "auto" or CoxCensoring, optional
        By default censoring is taken to be independent of the outcome and of `risk`. "auto" allows for a clear
        dependence on `risk`, and gives the figure that `validate` gives for this column.
    level : float
        The confidence level of the limits.

    Returns
    -------
    Estimate

    References
    ----------
    Schoop, Beyersmann, Schumacher and Binder, Biom J 2011;53:88.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 4, 5], [1, 0, 2, 1, 0])
    >>> risk = [0.7, 0.4, 0.5, 0.45, 0.1]
    >>> round(fe.brier_score(y, risk, cause=1, horizon=4).value, 4)
    0.168
    """
    return brier_of(sample_of(y, risk, cause, horizon, censoring), level)


def scaled_brier_score(
    y: OutcomeLike,
    risk: ArrayLike,
    *,
    cause: Cause | None = None,
    horizon: float,
    censoring: Censoring = None,
    level: float = 0.95,
) -> Estimate:
    """Estimate ``1 − Brier / null Brier``, where the null model gives everyone the Aalen–Johansen risk.

    It is 1 for perfect predictions, and below 0 for ones that do worse than the null model. It is also called the
    index of prediction accuracy.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
    risk : array-like of shape (n,)
        Predicted cumulative incidence of `cause` by `horizon`.
    cause : int or str
        May be left out if `y` has one cause.
    horizon : float
        In the time unit of `y`. An event at exactly this time counts.
    censoring : "marginal", "auto" or CoxCensoring, optional
        By default censoring is taken to be independent of the outcome and of `risk`. "auto" allows for a clear
        dependence on `risk`, and gives the figure that `validate` gives for this column.
    level : float
        The confidence level of the limits.

    Returns
    -------
    Estimate

    References
    ----------
    Kattan and Gerds, Diagn Progn Res 2018;2:7.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 4, 5], [1, 0, 2, 1, 0])
    >>> risk = [0.7, 0.4, 0.5, 0.45, 0.1]
    >>> round(fe.scaled_brier_score(y, risk, cause=1, horizon=4).value, 3)
    0.325
    """
    return scaled_brier_of(sample_of(y, risk, cause, horizon, censoring), level)


def brier_decomposition(
    y: OutcomeLike, risk: ArrayLike, *, cause: Cause | None = None, horizon: float, censoring: Censoring = None
) -> TableResult:
    """Split the Brier score into ``miscalibration − discrimination + uncertainty``, in a table of one row.

    Miscalibration is what the best monotone correction of the risks would remove; discrimination is what those
    corrected risks gain over one risk for everyone. The correction is fitted to these same people, so both are
    a little too large in small samples.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
    risk : array-like of shape (n,)
        Predicted cumulative incidence of `cause` by `horizon`.
    cause : int or str
        May be left out if `y` has one cause.
    horizon : float
        In the time unit of `y`. An event at exactly this time counts.
    censoring : "marginal", "auto" or CoxCensoring, optional
        By default censoring is taken to be independent of the outcome and of `risk`. "auto" allows for a clear
        dependence on `risk`, and gives the figure that `validate` gives for this column.

    Returns
    -------
    TableResult
        Its ``table`` has ``brier``, ``miscalibration``, ``discrimination`` and ``uncertainty``.

    References
    ----------
    Dimitriadis, Gneiting and Jordan, PNAS 2021;118:e2016191118.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 4, 5], [1, 0, 2, 1, 0])
    >>> risk = [0.7, 0.4, 0.5, 0.45, 0.1]
    >>> fe.brier_decomposition(y, risk, cause=1, horizon=4).table.round(3)
       brier  miscalibration  discrimination  uncertainty
    0  0.168           0.035           0.116        0.249
    """
    return decomposition_of(sample_of(y, risk, cause, horizon, censoring))


def brier_of(sample: Sample, level: float = 0.95) -> Estimate:
    """See `brier_score`."""
    status = sample.status
    loss = (status.case - sample.risk) ** 2
    value, influence = float(status.ipcw @ loss), status.weighting.influence(loss)
    return status.estimate("brier", value, influence, level, in_unit_range, sample_variance=True)


def scaled_brier_of(sample: Sample, level: float = 0.95) -> Estimate:
    """See `scaled_brier_score`."""
    status = sample.status
    status.require_both_classes("the scaled Brier score")
    brier = brier_of(sample)
    null, null_influence = _null_brier(sample)
    if null < 1e-14:
        raise NotEstimableError("the scaled Brier score needs cases and non-cases within a fold, but no fold has both")
    ratio = brier.value / null
    influence = (ratio * null_influence - brier.sorted_influence) / null
    limits = partial(symmetric, high=1.0)
    return status.estimate("scaled_brier", 1 - ratio, influence, level, limits, sample_variance=True)


def _null_brier(sample: Sample) -> tuple[float, Floats]:
    status = sample.status
    if sample.fold is not None:  # each fold's weighted share of cases minimises the score, so it adds no influence
        share = divide(sums_by(sample.fold, status.ipcw * status.case), sums_by(sample.fold, status.ipcw))
        null = brier_of(Sample(status, share[sample.fold]))
        return null.value, null.sorted_influence
    overall = status.null_risk()
    null = brier_of(Sample(status, np.full(len(status.y), overall.value)))
    slope = 2 * float(status.ipcw @ (overall.value - status.case))
    return null.value, null.sorted_influence + slope * overall.sorted_influence


def decomposition_of(sample: Sample) -> TableResult:
    """See `brier_decomposition`."""
    status = sample.status
    ipcw, cases = sample.by_rank(status.ipcw), sample.by_rank(status.ipcw * status.case)
    ipcw, cases = ipcw[ipcw > 0], cases[ipcw > 0]
    corrected = isotonic_shares(cases, ipcw)
    brier = float(status.ipcw @ (status.case - sample.risk) ** 2)
    best, uncertainty = float(cases @ (1 - corrected)), float(cases.sum() * (1 - status.risk))
    parts = {"miscalibration": max(brier - best, 0.0), "discrimination": max(uncertainty - best, 0.0)}
    table = pd.DataFrame([{"brier": brier, **parts, "uncertainty": uncertainty}])
    return TableResult(status.cause, status.horizon, table)
