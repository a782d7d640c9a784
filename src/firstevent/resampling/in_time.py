"""Calibration in time: the mean predicted curve against the observed one, with a simultaneous band and one test."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from firstevent.core.checks import check_level
from firstevent.core.curves import Curves
from firstevent.core.errors import NotEstimableError
from firstevent.core.intervals import critical_value, wald_p_value
from firstevent.core.outcome import OutcomeLike, as_outcome
from firstevent.core.timeline import Timeline
from firstevent.core.types import Cause, Floats
from firstevent.estimation.censoring_choice import Censoring
from firstevent.estimation.incidence_in_time import Gaps, gaps_in_time
from firstevent.estimation.status import Status
from firstevent.metrics.curve_calibration import checked_curves, integrated_gap, judged_times
from firstevent.metrics.result import TableResult
from firstevent.metrics.sample import sample_of
from firstevent.resampling.bands import exceedance_of, z_of

N_DRAWS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class CalibrationInTime(TableResult):
    """The result of `calibration_in_time`.

    Attributes
    ----------
    cause
    horizon : float
        The last time.
    table : DataFrame
        ``time``, ``observed``, ``expected``, their ``difference`` and its ``se``. ``lower`` and ``upper`` hold the
        true difference at one time, and ``band_lower`` and ``band_upper`` at all of them at once.
    p_value : float
        For no difference at any time. It is below 1 − level just when the band leaves out 0 somewhere.
    aj_calibration : float
        The mean squared difference over time, as the function `aj_calibration` gives it.

    Examples
    --------
    >>> y, curves = fe.Outcome([1, 2, 3, 4], [1, 0, 1, 0]), fe.Curves([[0.25, 0.5]] * 4, [1, 3], causes=1)
    >>> fe.calibration_in_time(y, curves).table["difference"].round(3).tolist()
    [0.0, 0.125]
    """

    p_value: float
    aj_calibration: float


def calibration_in_time(
    y: OutcomeLike,
    curves: Curves,
    *,
    cause: Cause | None = None,
    times: ArrayLike | None = None,
    censoring: Censoring = None,
    level: float = 0.95,
    random_state: Any = 0,
) -> CalibrationInTime:
    """Compare the mean predicted cumulative incidence with the observed one at every time.

    This shows a model that is right at five years and wrong at one. It does not show whether the right people get
    the high risks. The observed incidence is Aalen–Johansen's. The test takes the time at which the difference is
    least likely, and allows for the search. Limits are of the Clopper–Pearson kind, so they hold where events are
    few, and are somewhat wide there.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
        Sampling weights, clusters and delayed entry count.
    curves : Curves
    cause : int or str, optional
        It may be left out if the curves are of one cause.
    times : array-like, optional
        By default, the times of `curves` that lie within follow-up; 1,000 of them if there are more.
    censoring : None, "marginal", "auto" or a CoxCensoring
    level : float
        Of the intervals and the band.
    random_state : int, NumPy generator or None
        For the normal draws behind the band and the test.

    Returns
    -------
    CalibrationInTime

    References
    ----------
    Lin, Stat Med 1997;16:901, for the band. Fay and Feuer, Stat Med 1997;16:791, for limits that allow for one more
    event. Alberge, Haugomat, Varoquaux and Abécassis, AISTATS 2026, for the summary.

    Examples
    --------
    >>> data = fe.datasets.make_synthetic_competing_weibull(n_samples=500, random_state=0)
    >>> times = [200, 500, 1000]
    >>> curves = fe.Curves(data.true_incidence(data.data, times), times)
    >>> fe.calibration_in_time(data.target, curves, cause=1).p_value > 0.05
    True
    """
    y, level = as_outcome(y), check_level(level)
    curves = checked_curves(y, curves)
    cause, grid = curves.one_cause(cause), judged_times(y, curves, times)
    risks = curves.at(grid, cause=cause)
    status = sample_of(y, risks[:, -1], cause, grid[-1], censoring).status
    return in_time_of(status, grid, gaps_in_time(status, risks, grid), level, random_state)


def in_time_of(
    status: Status, times: Floats, gaps: Gaps, level: float, random_state: Any, n_draws: int = 0
) -> CalibrationInTime:
    """See `calibration_in_time`. The band takes `n_draws` if they are more than its own number."""
    timeline, (observed, expected, covariance, next_event) = status.timeline, gaps
    share = _Shares(observed, np.sqrt(covariance.diagonal()), next_event)
    exceedance = exceedance_of(covariance, max(N_DRAWS, n_draws), random_state)
    columns = {"time": times, "observed": observed, "expected": expected, "difference": observed - expected}
    columns["se"] = share.se
    for prefix, z in [("", critical_value(timeline, level)), ("band_", z_of(timeline, exceedance, level))]:
        columns[f"{prefix}lower"], columns[f"{prefix}upper"] = (limit - expected for limit in share.limits(z))
    p_value = _allowing_for_search(timeline, share.z_against(expected).max(), exceedance)
    summary = integrated_gap(status.y, times, observed - expected)
    return CalibrationInTime(status.cause, status.horizon, pd.DataFrame(columns), p_value, summary)


def change_in_time(status: Status, risks: Floats, times: Floats, gaps: Gaps, random_state: Any) -> Floats:
    """For each time, the p-value of its observed/expected ratio being that of the last, allowing for the search.

    The ratios are equal if the share of the cases that have come by that time is the predicted share. The last
    time's p-value is 1.
    """
    observed, expected = gaps.observed[-1], gaps.expected[-1]
    if not (observed > 0 and expected > 0):
        raise NotEstimableError("there are no cases" if expected else "every risk is 0")
    predicted = gaps.expected / expected
    covariance = gaps_in_time(status, risks * (observed / expected), times).covariance
    change = (np.eye(len(times)) - np.outer(predicted, np.arange(len(times)) == len(times) - 1))[:-1] / observed
    covariance = change @ covariance @ change.T
    se = np.sqrt(np.maximum(covariance.diagonal(), 0))
    share = _Shares(np.minimum(gaps.observed[:-1] / observed, 1), se, gaps.next_event[:-1] / observed)
    exceedance = exceedance_of(covariance, N_DRAWS, random_state)
    z = share.z_against(np.minimum(predicted[:-1], 1), gaps.next_event[-1] / observed)
    return np.array([*(_allowing_for_search(status.timeline, each, exceedance) for each in z), 1.0])


def _allowing_for_search(timeline: Timeline, z: float, exceedance: Callable[[float], float]) -> float:
    """The chance that any time gives so large a standardised deviation. It is at least that for one time."""
    alone = wald_p_value(timeline, z * z)
    return max(exceedance(float(-special.ndtri(alone / 2))), alone) if alone < 1 else 1.0


@dataclass(frozen=True)
class _Shares:
    """Estimated shares, each with beta distributions for its lower and its upper limit.

    Those have the mean and variance of the share after one more non-event, or one more event, of size `step`. For a
    binomial share that gives nearly Clopper and Pearson's limits.
    """

    value: Floats
    se: Floats
    step: Floats

    def _beta(self, event: bool, step: Any = None) -> tuple[Floats, Floats]:
        step = self.step if step is None else step
        mean = np.clip((self.value + step * event) / (1 + step), 1e-12, 1 - 1e-12)
        variance = (self.se**2 + (step * (event - self.value)) ** 2) / (1 + step) ** 2
        size = np.clip(mean * (1 - mean) / np.maximum(variance, 1e-300) - 1, 1e-3, 1e12)
        return mean * size, (1 - mean) * size

    def limits(self, z: float) -> tuple[Floats, Floats]:
        tail = special.ndtr(-z)
        lower, upper = special.betaincinv(*self._beta(False), tail), special.betainccinv(*self._beta(True), tail)
        lower, upper = np.where(self.value > 0, lower, 0.0), np.where(self.value < 1, upper, 1.0)
        return np.minimum(lower, self.value), np.maximum(upper, self.value)

    def z_against(self, null: Floats, non_event: float | None = None) -> Floats:
        """The critical value at which each interval just reaches `null`; `non_event` replaces `step` for those."""
        null = np.clip(null, 0, 1)
        below, above = special.betainc(*self._beta(False, non_event), null), special.betaincc(*self._beta(True), null)
        tail = np.select([null < self.value - 1e-12, null > self.value + 1e-12], [below, above], 0.5)
        return -special.ndtri(np.clip(tail, 1e-300, 0.5))
