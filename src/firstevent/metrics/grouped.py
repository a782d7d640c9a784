"""Calibration in groups of predicted risk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from firstevent.core.arguments import argument
from firstevent.core.checks import check_count, probabilities
from firstevent.core.cuts import Cuts
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.jit import kernel
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.outcome import OutcomeLike
from firstevent.core.types import Bools, Cause, Floats, Ints
from firstevent.estimation.censoring_choice import Censoring
from firstevent.estimation.groups import Groups
from firstevent.metrics.group_tests import GroupGaps
from firstevent.metrics.result import TableResult
from firstevent.metrics.sample import Sample, sample_of

type Grouping = int | Sequence[float]
"""A number of groups of equal size, or the inner cut points between groups."""

HISTOGRAM_BINS = 60
SMALL_GROUP = 20
FEW_AT_RISK = 10


@dataclass(frozen=True, eq=False, repr=False)
class GroupedCalibration(TableResult):
    """The result of `grouped_calibration`.

    Attributes
    ----------
    cause, horizon
        What was predicted.
    table : DataFrame
        One row per group, lowest risk first: ``mean_predicted``, ``observed`` with its ``se``, ``lower`` and ``upper``,
        their ``difference``, and counts. ``n_effective`` is Kish's size under the sampling weights.
    distribution : dict of arrays
        A histogram of the predictions: each bin's ``low`` and ``high`` ends and its ``n``.
    level : float
        The confidence level.
    p_value : float
        Of the joint test that observed and predicted risk agree in every group. Groups with an effective size below
        10, or whose follow-up runs out, are left out. It is NaN if none is left, or if the clusters are too few.

    Examples
    --------
    >>> y = fe.Outcome([1, 9, 9, 9, 1, 1, 9, 9] * 50, [1, 0, 0, 0, 1, 1, 0, 0] * 50)
    >>> risk = ([0.2] * 4 + [0.6] * 4) * 50
    >>> round(fe.grouped_calibration(y, risk, cause=1, horizon=5).p_value, 4)
    0.0032
    """

    distribution: Mapping[str, Any]
    level: float
    _groups: Groups
    _predicted: Floats  # apart from the table, which its user may change

    @cached_property
    def p_value(self) -> float:
        """Of the joint test that observed and predicted risk agree in every group."""
        try:
            return GroupGaps(self._groups, self._predicted).joint()[-1]
        except NotEstimableError:
            return np.nan


def grouped_calibration(
    y: OutcomeLike,
    risk: ArrayLike,
    *,
    cause: Cause | None = None,
    horizon: float,
    groups: Grouping = 10,
    censoring: Censoring = None,
    level: float = 0.95,
) -> GroupedCalibration:
    """Compare the mean prediction with the Aalen–Johansen risk in groups of predicted risk.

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
    groups : int or list of float
        A count cuts at quantiles of `risk`; with no more distinct risks than that, each is a group. A list
        gives the inner cut points. Intervals are (a, b], so equal risks stay together, and empty groups vanish.
    censoring : None, "marginal", "auto" or CoxCensoring
        By default censoring is taken to be independent of the outcome within each group.
    level : float
        The confidence level.

    Returns
    -------
    GroupedCalibration

    References
    ----------
    Gerds TA, Andersen PK, Kattan MW. Stat Med 2014;33:3191.

    Examples
    --------
    >>> y = fe.Outcome([1, 9, 9, 9, 1, 1, 9, 9] * 50, [1, 0, 0, 0, 1, 1, 0, 0] * 50)
    >>> risk = ([0.2] * 4 + [0.6] * 4) * 50
    >>> fe.grouped_calibration(y, risk, cause=1, horizon=5).table[["n", "mean_predicted", "observed"]]
         n  mean_predicted  observed
    0  200             0.2      0.25
    1  200             0.6      0.50
    """
    sample = sample_of(y, risk, cause, horizon, censoring)
    return grouped_of(sample, risk_groups(sample, groups), level)


def grouped_of(sample: Sample, groups: Groups, level: float = 0.95) -> GroupedCalibration:
    """See `grouped_calibration`."""
    status, columns = sample.status, calibration_columns(groups, sample.risk, level)
    table, predicted = pd.DataFrame(columns, copy=False), columns["mean_predicted"].copy()
    return GroupedCalibration(status.cause, status.horizon, table, _histogram(sample.ordered), level, groups, predicted)


def calibration_table(groups: Groups, risk: Floats, level: float = 0.95) -> pd.DataFrame:
    """Predicted and observed risk, with counts, for any groups."""
    return pd.DataFrame(calibration_columns(groups, risk, level), copy=False)


def calibration_columns(groups: Groups, risk: Floats, level: float = 0.95) -> dict[str, Any]:
    """The columns of `calibration_table`."""
    counts, predicted, se = groups.counts(), groups.mean(risk), groups.se()
    observed = np.where(np.isnan(predicted), np.nan, groups.observed)  # a group whose weights are all 0
    lower, upper = groups.limits(se, groups.critical_values(level))
    columns = {"group": np.arange(1, groups.n_groups + 1), "n": counts.pop("n"), "mean_predicted": predicted}
    estimates = {"observed": observed, "se": se, "lower": lower, "upper": upper, "difference": observed - predicted}
    return {**columns, **estimates, **counts, "n_effective": groups.n_effective}


def is_sparse(table: pd.DataFrame | Mapping[str, Any]) -> Bools:
    """Which groups of a calibration table are small, rest on a few heavy weights, or have few left at risk."""
    n, at_risk, censored = (np.asarray(table[name]) for name in ("n", "n_at_risk", "n_censored"))
    n = np.minimum(n, np.asarray(table["n_effective"], float) + 1e-9) if "n_effective" in table else n
    return (n < SMALL_GROUP) | ((at_risk < FEW_AT_RISK) & (censored > at_risk))


def risk_groups(sample: Sample, groups: Grouping) -> Groups:
    """Divide the sample by predicted risk."""
    ends = group_ends(sample, groups)
    return Groups(sample.status.in_risk_groups, assign(sample.risk, sample.ordered[ends[:-1] - 1]), len(ends))


def reported_groups(sample: Sample, groups: Grouping) -> Groups:
    """`risk_groups` for a report, which is shared: see `joined_groups`."""
    return joined_groups(sample, sample.ordered[group_ends(sample, groups)[:-1] - 1])


def joined_groups(sample: Sample, tops: Floats) -> Groups:
    """The groups up to each of `tops` and above the last. One of fewer than five people is joined to its neighbour."""
    y = sample.status.y
    cuts = Cuts(sample.ordered) if y.weight is None and y.id is None else Cuts.among(y, y.timeline.unsort(sample.risk))
    kept = np.array([top for top in tops if cuts.allow(cuts.place_of(top), again=False)])
    return Groups(sample.status.in_risk_groups, assign(sample.risk, kept), len(kept) + 1)


def check_grouping(groups: Grouping) -> int | Floats:
    """Return the number of groups, or the cut points."""
    if np.ndim(groups) == 0:
        return check_count(groups, "groups", 1, MAX_GROUPS)
    cuts = probabilities(groups, "groups")
    if len(cuts) >= MAX_GROUPS or np.any(np.diff(cuts) <= 0):
        raise InputError(f"{argument('groups')} needs fewer than {MAX_GROUPS:,} increasing cut points, got {cuts}")
    return cuts


def group_ends(sample: Sample, groups: Grouping) -> Ints:
    """The number of rows in each non-empty group and those below it."""
    ordered = sample.ordered
    count = cuts = check_grouping(groups)
    if isinstance(count, int):
        changes = ordered[1:] != ordered[:-1]
        if np.count_nonzero(changes) < count:
            cuts = ordered[:-1][changes]
        else:
            cuts = sample.quantiles(np.arange(1, count) / count)
            cuts = cuts[cuts > ordered[0]]  # the lowest interval is closed
    ends = np.unique(np.append(np.searchsorted(ordered, cuts, side="right"), len(ordered)))
    return ends[ends > 0]


def _histogram(ordered: Floats) -> dict[str, Any]:
    top = min(float(f"{ordered[-1] * 1.06:.2g}"), 1.0) or 1.0  # a round number, not anyone's own risk
    edges = np.arange(HISTOGRAM_BINS + 1) / HISTOGRAM_BINS * top
    through = ordered.searchsorted(edges, side="right")
    through[0] = 0  # the lowest bin is closed
    return {"low": edges[:-1], "high": edges[1:], "n": through[1:] - through[:-1]}


def assign(values: Floats, cuts: Floats) -> Ints:
    """Count the cuts below each value."""
    return _count_cuts(values, cuts, np.zeros(len(values), np.int16))


@kernel
def _count_cuts(values: Floats, cuts: Floats, group: Ints) -> Ints:
    """For a few cuts, comparing with all in vector steps beats a binary search."""
    for start in range(0, len(values), 2048):
        block, count = values[start : start + 2048], group[start : start + 2048]
        for cut in cuts:
            for i in range(len(block)):
                count[i] += block[i] > cut
    return group
