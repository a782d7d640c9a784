"""Summaries of the calibration of whole curves, after Alberge and colleagues (2026)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.checks import check_count, non_negative
from firstevent.core.curves import Curves
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.intervals import (
    critical_value,
    degrees_of_freedom,
    joint_wald_p_value,
    symmetric,
)
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.outcome import Outcome, OutcomeLike, as_outcome
from firstevent.core.ties import count_before
from firstevent.core.types import Bools, Cause, Floats, Ints
from firstevent.estimation.censoring_choice import Censoring
from firstevent.estimation.incidence_in_time import gaps_in_time
from firstevent.estimation.status import status_at
from firstevent.metrics.accuracy import EVENT_FREE
from firstevent.metrics.result import TableResult
from firstevent.metrics.sample import sample_of
from firstevent.metrics.scores import FEWEST_CASES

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
    y.timeline.check_horizons(times, "times")
    return times


def thinned(times: Floats, most: int) -> Floats:
    """At `most` so many of `times`, evenly spaced in rank, the last among them."""
    return times if len(times) <= most else times[np.arange(1, most + 1) * len(times) // most - 1]


def integrated_gap(y: Outcome, times: Floats, gap: Floats) -> float:
    """The trapezoid of the squared `gap` over the times with 5% of the rows at risk, divided by the last of them."""
    kept = _well_followed(y, times)
    if not times[kept].any():
        return np.nan
    return float(np.trapezoid(gap[kept] ** 2, times[kept]) / times[kept][-1])


def _well_followed(y: Outcome, times: Floats) -> Bools:
    return y.timeline.n_at_risk(times) / len(y) >= LEAST_AT_RISK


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
        The last time that is used.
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
    y: OutcomeLike,
    curves: Curves,
    *,
    cause: Cause | None = None,
    bins: int | None = None,
    censoring: Censoring = None,
    level: float = 0.95,
) -> DCalibration:
    """Test whether each person's event falls where their own curve says: D-calibration for competing risks.

    Each person's predicted risk by the last time is cut into equal bins, from the earliest part of their curve to
    the latest. If the curves are right, each bin holds as many cases as it holds risk. The last time is the last of
    the grid at which 5% of the people are at risk.

    A case is spread over the step of the grid in which it fell, and censoring is made up for by inverse probability
    weights. The published form spreads censored people over the rest of their curves, which needs the curves
    between the grid's times, and on a coarse grid would reject true ones.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
        Sampling weights, clusters and delayed entry count.
    curves : Curves
    cause : int or str, optional
        It may be left out if the curves are of one cause.
    bins : int, optional
        By default ten, or fewer so that each has 30 cases, a time of the grid and four of any clusters.
    censoring : None, "marginal", "auto" or a CoxCensoring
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
    cause, times = curves.one_cause(cause), judged_times(y, curves, most=len(curves.times))
    times = times[: np.flatnonzero(_well_followed(y, times)).max(initial=0) + 1]
    risks = curves.at(times, cause=cause)
    sample = sample_of(y, risks[:, -1], cause, times[-1], censoring)
    status, timeline = sample.status, y.timeline
    cases = np.flatnonzero(status.case * status.ipcw)
    affordable = min(len(cases) / CASES_PER_BIN, int(np.count_nonzero(times)), degrees_of_freedom(timeline) / 4, 10)
    n_bins = max(int(affordable), 1) if bins is None else check_count(bins, "bins", 1, 100)
    if len(cases) < FEWEST_CASES * n_bins:
        raise NotEstimableError(f"D-calibration needs {FEWEST_CASES} cases for each bin, but has {len(cases)} in all")
    step = np.minimum(count_before(times, timeline.time[cases]), len(times) - 1)
    in_bin = np.zeros((n_bins, len(y)))
    in_bin[:, cases] = _spread(risks[timeline.order[cases]], step, n_bins)
    observed = in_bin @ status.ipcw / (total := status.ipcw.sum())
    expected, of_expected = status.population_mean(sample.risk / n_bins)
    influence = [status.weighting.influence((row - mean) / total) for row, mean in zip(in_bin, observed, strict=True)]
    gap, variance = observed - expected, timeline.covariance(np.array(influence) - of_expected)
    se = np.sqrt(variance.diagonal())
    lower, upper = symmetric(gap, se, critical_value(timeline, level))
    columns = {"bin": np.arange(1, n_bins + 1), "observed": observed, "expected": expected, "difference": gap}
    table = pd.DataFrame(columns | {"se": se, "lower": lower, "upper": upper})
    # The test is on the scale of cube roots, where counts are nearly normal.
    root_gap = 3 * (np.cbrt(observed) - np.cbrt(expected)) * np.cbrt(observed) ** 2
    p_value = joint_wald_p_value(timeline, root_gap, variance) if observed.all() else 0.0
    return DCalibration(status.cause, status.horizon, table, p_value)


def _spread(risks: Floats, step: Ints, n_bins: int) -> Floats:
    """The share of each case in each bin, as (bins, cases), given their curves and the step in which each fell."""
    rows = np.arange(len(risks))
    start, end = risks[rows, step - 1] * (step > 0), risks[rows, step]
    edges = np.outer(np.arange(1, n_bins) / n_bins, risks[:, -1])
    below = np.clip((edges - start) / np.maximum(end - start, 1e-300), 0, 1)
    return np.diff(below, axis=0, prepend=0, append=1)
