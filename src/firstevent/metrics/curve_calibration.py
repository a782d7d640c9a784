"""Summaries of the calibration of whole curves, after Alberge and colleagues (2026)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.checks import check_count, non_negative
from firstevent.core.curves import Curves
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.estimate import covariance
from firstevent.core.intervals import critical_value, symmetric, wald_p_value
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.outcome import Outcome, OutcomeLike, as_outcome
from firstevent.core.ties import count_before, count_through
from firstevent.core.types import Cause, Floats, Ints
from firstevent.estimation.incidence_in_time import gaps_in_time
from firstevent.estimation.status import status_at
from firstevent.metrics.accuracy import EVENT_FREE
from firstevent.metrics.result import TableResult

LEAST_AT_RISK = 0.05
CASES_PER_BIN = 30


def checked_curves(y: Outcome, curves: Any) -> Curves:
    """Return `curves`, which must be of the people of `y`."""
    if not isinstance(curves, Curves):
        raise InputError(
            f"curves needs Curves(values, times), got {type(curves).__name__}. For a model, values is "
            "model.predict_cumulative_incidence(X, times)"
        )
    return curves.matched_to(y)


def judged_times(y: Outcome, curves: Curves, times: Any = None, most: int = MAX_GROUPS) -> Floats:
    """The `times` that were asked for or, by default, at `most` so many of the curves' own, within follow-up."""
    if times is None:
        supported = curves.times[y.timeline.supports(curves.times)]
        if not len(supported):
            y.timeline.check_horizon(curves.times[0], "the curves' first time")
        return thinned(supported, most)
    times = np.unique(non_negative([times] if np.ndim(times) == 0 else times, "times"))
    if not 0 < len(times) <= most:
        raise InputError(f"times needs from 1 to {most:,} times, got {len(times):,}")
    for time in times[~y.timeline.supports(times)]:
        y.timeline.check_horizon(time, "times")
    return times


def thinned(times: Floats, most: int) -> Floats:
    """At `most` so many of `times`, evenly spaced in rank, the last among them."""
    return times if len(times) <= most else times[np.arange(1, most + 1) * len(times) // most - 1]


def integrated_gap(y: Outcome, times: Floats, gap: Floats) -> float:
    """The trapezoid of the squared `gap` over the times with 5% of the rows at risk, divided by the last of them."""
    kept = y.timeline.n_at_risk(times) / len(y) >= LEAST_AT_RISK
    if not times[kept].any():
        return np.nan
    return float(np.trapezoid(gap[kept] ** 2, times[kept]) / times[kept][-1])


def aj_calibration(y: OutcomeLike, curves: Curves) -> pd.Series:
    """Summarise, for each cause, how far the mean predicted curve lies from Aalen–Johansen's.

    It is the integral of their squared difference over the curves' times, divided by the last of them. Times with
    under 5% of the people at risk are left out. It has no interval, and chance alone makes it positive;
    `calibration_in_time` has the test. Its mean over the states is hazardous's ``aj_calibration``.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
        Sampling weights and delayed entry count.
    curves : Curves

    Returns
    -------
    Series
        By cause, after "event-free" if the curves are of all the causes.

    References
    ----------
    Alberge, Haugomat, Varoquaux and Abécassis, On the calibration of survival models with competing risks, AISTATS
    2026.

    Examples
    --------
    >>> y, curves = fe.Outcome([1, 2, 3, 4], [1, 0, 1, 0]), fe.Curves([[0.25, 0.5]] * 4, [1, 3], causes=1)
    >>> fe.aj_calibration(y, curves).round(4).to_dict()
    {'event-free': 0.0052, 1: 0.0052}
    """
    y = as_outcome(y)
    curves = checked_curves(y, curves)
    times, gaps = judged_times(y, curves, most=len(curves.times)), {}
    for cause in curves.causes or ():
        status, risks = status_at(y, cause, times[-1]), curves.at(times, cause=cause)
        parts = np.array_split(np.arange(len(times)), -(-len(times) // 100))  # no covariance of them all is needed
        found = [gaps_in_time(status, risks[:, part], times[part]) for part in parts]
        gaps[cause] = np.concatenate([each.observed - each.expected for each in found])
    if set(gaps) == set(y.causes):
        gaps = {EVENT_FREE: -np.sum(list(gaps.values()), axis=0), **gaps}
    return pd.Series({state: integrated_gap(y, times, gap) for state, gap in gaps.items()}, name="aj_calibration")


@dataclass(frozen=True, eq=False, repr=False)
class DCalibration(TableResult):
    """The result of `d_calibration`.

    Attributes
    ----------
    cause
    horizon : float
        The last time of the curves.
    table : DataFrame
        For each ``bin``, the share of all people who are ``observed`` to fall in it, the share ``expected``, their
        ``difference``, and its ``se``, ``lower`` and ``upper``.
    p_value : float
        Wald's test of no difference in any bin.

    Examples
    --------
    >>> data, times = fe.datasets.make_synthetic_competing_weibull(n_samples=500, random_state=0), [200, 500, 1000]
    >>> curves = fe.Curves(data.true_incidence(data.data, times), times)
    >>> fe.d_calibration(data.target, curves, cause=1, bins=2).table["bin"].tolist()
    [1, 2]
    """

    p_value: float


def d_calibration(
    y: OutcomeLike, curves: Curves, *, cause: Cause | None = None, bins: int | None = None, level: float = 0.95
) -> DCalibration:
    """Test whether each person's event falls where their own curve says: D-calibration for competing risks.

    Each person's predicted risk by the last time is cut into equal bins, from the earliest part of their curve to
    the latest. If the curves are right, each bin holds as many cases as it holds risk. A case is spread over the
    step of the grid in which it fell. Someone censored is spread over the rest of their curve, divided by their
    predicted chance of being event-free then, so censoring may depend on whatever the model knows. The test uses
    the covariance of the people's contributions, and not Pearson's statistic, which censoring makes conservative.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
        Sampling weights and clusters count. Delayed entry and rounded times are refused.
    curves : Curves
        Of every cause. Censored people's risks are read between the grid's times, so it should be fine.
    cause : int or str, optional
        It may be left out if there is one.
    bins : int, optional
        By default ten, or fewer so that there are 30 cases for each.
    level : float
        Of the confidence intervals.

    Returns
    -------
    DCalibration

    References
    ----------
    Haider, Hoehn, Davis and Greiner, J Mach Learn Res 2020;21(85):1. Alberge, Haugomat, Varoquaux and Abécassis,
    AISTATS 2026.

    Examples
    --------
    >>> data = fe.datasets.make_synthetic_competing_weibull(n_samples=500, random_state=0)
    >>> times = np.linspace(50, 1000, 20)
    >>> fe.d_calibration(data.target, fe.Curves(data.true_incidence(data.data, times), times), cause=1).p_value > 0.05
    True
    """
    y = as_outcome(y)
    curves = checked_curves(y, curves)
    if y.entry is not None or y.rounding is not None:
        name = "entry" if y.entry is not None else "rounded"
        raise InputError(f"{name} is not supported by D-calibration; calibration_in_time allows for it")
    if lacking := [each for each in y.causes if each not in (curves.causes or ())]:
        raise InputError(f"curves needs every cause, to tell who stays event-free, but lacks {lacking}")
    code, times = y.cause_code(curves.one_cause(cause)), curves.times
    step = np.where(y.code > 0, count_before(times, y.duration), count_through(times, y.duration))
    case = (y.code == code) & (step < len(times))
    n_cases = int(np.count_nonzero(case if y.weight is None else case * y.weight))
    if bins is None and n_cases < CASES_PER_BIN:
        raise NotEstimableError(f"D-calibration needs {CASES_PER_BIN} cases, but there are {n_cases}")
    n_bins = min(n_cases // CASES_PER_BIN, 10) if bins is None else check_count(bins, "bins", 1, 100)
    observed, final = _spread(y, curves, y.causes[code - 1], case, step, n_bins)
    share = y.timeline.weight / len(y)
    residual = y.timeline.sort(observed - final[:, None] / n_bins)
    gap, expected = share @ residual, share @ y.timeline.sort(final) / n_bins
    variance = covariance(y, (share[:, None] * (residual - gap)).T)
    se = np.sqrt(variance.diagonal())
    lower, upper = symmetric(gap, se, critical_value(y.timeline, level))
    columns = {"bin": np.arange(1, n_bins + 1), "observed": expected + gap, "expected": expected, "difference": gap}
    table = pd.DataFrame(columns | {"se": se, "lower": lower, "upper": upper})
    # Scaling each bin's variance to its expected count keeps a bin with few cases from looking precise.
    scale = np.sqrt(expected / np.maximum(expected + gap, 1e-300)) if expected else np.ones(n_bins)
    statistic = gap @ np.linalg.pinv(variance * np.outer(scale, scale)) @ gap
    p_value = wald_p_value(y.timeline, float(statistic), n_bins) if se.any() else float(not gap.any())
    return DCalibration(y.causes[code - 1], float(times[-1]), table, p_value)


def _spread(y: Outcome, curves: Curves, cause: Cause, case: Any, step: Ints, n_bins: int) -> tuple[Floats, Floats]:
    """How much of a case each person is in each bin, as (n, bins), and their risk by the last time."""
    times, everyone = np.append(0.0, curves.times), np.arange(len(y))
    within = np.minimum(step, len(curves.times) - 1)
    passed = np.clip((y.duration - times[within]) / np.maximum(np.diff(times)[within], 1e-300), 0, 1)
    at_exit = {}
    for k, label in enumerate(curves.causes or ()):
        before, after = curves.values[everyone, k, within - 1] * (within > 0), curves.values[everyone, k, within]
        at_exit[label] = before + passed * (after - before) * (curves.between == "linear")
        if label == cause:
            start, end = before, after
    final = curves.at(times[-1], cause=cause)
    censored = (y.code == 0) & (step < len(curves.times))
    start, end = np.where(censored, at_exit[cause], start), np.where(censored, final, end)
    to_come = np.maximum(final - start, 0)
    amount = case + censored * to_come / np.maximum(np.maximum(1 - sum(at_exit.values()), to_come), 1e-300)
    edges = np.outer(final, np.arange(1, n_bins) / n_bins)
    below = np.clip((edges - start[:, None]) / np.maximum(end - start, 1e-300)[:, None], 0, 1)
    return amount[:, None] * np.diff(below, axis=1, prepend=0, append=1), final
