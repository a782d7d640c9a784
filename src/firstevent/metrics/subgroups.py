"""Errors that cancel inside groups of risk: whether subgroups depart from the common calibration curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from firstevent.core.arrays import divide
from firstevent.core.covariates import Covariates
from firstevent.core.intervals import wald_p_value
from firstevent.core.seeds import generator
from firstevent.core.timeline import Timeline
from firstevent.core.types import Bools, Floats, Ints
from firstevent.estimation.groups import Groups
from firstevent.estimation.status import Status
from firstevent.metrics.group_tests import SMALLEST_TESTED

MOST_IN_KEY = 10
SEARCHED_ROWS = 100_000
SMALLEST_SHARE = 0.05
SMALLEST_SIZE = 30


def gaps(groups: Groups, fitted: Floats) -> tuple[Floats, Floats, Bools]:
    """Each group's gap from the `fitted` risks, its variance, and whether the group is fit to be tested."""
    gap = np.nan_to_num(groups.observed - groups.mean(fitted))
    # The binomial variance is a floor, since the sandwich shrinks in a group with few cases or few clusters.
    variance = np.maximum(groups.se(minus=fitted) ** 2, divide(groups.mean(fitted * (1 - fitted)), groups.size))
    usable = (np.minimum(groups.size, groups.n_effective) >= SMALLEST_TESTED) & (groups.undecided == 0)
    return gap, variance, usable


def departures(gap: Floats, variance: Floats, usable: Bools) -> tuple[Floats, Floats]:
    """Each of the `gaps` less that of the other groups, and its standardised value."""
    precision = divide(1.0, np.where(usable, variance, 0.0))
    others = precision.sum() - precision
    difference = np.where(usable & (others > 0), gap - divide(precision @ gap - precision * gap, others), 0.0)
    return difference, divide(difference, np.sqrt(variance + divide(1.0, others)))


def any_departure_p_value(timelines: Sequence[Timeline], z: Floats) -> float:
    """Bonferroni's p-value for the largest standardised departure. Two groups make one comparison."""
    tested = np.count_nonzero(z)
    comparisons = tested if tested > 2 else 1
    least = min(wald_p_value(timeline, each**2) for timeline, each in zip(timelines, z, strict=True))
    return min(1.0, comparisons * least)


@dataclass(frozen=True)
class Condition:
    """A test of one covariate, whose `relation` to `value` is "≤", ">", "=" or "is missing"."""

    column: int
    relation: str
    value: float

    def holds(self, values: Floats) -> Bools:
        """Which of its column's coded values meet it."""
        if self.relation == "is missing":
            return np.isnan(values)
        return {"≤": np.less_equal, ">": np.greater, "=": np.equal}[self.relation](values, self.value)

    def describe(self, covariates: Covariates) -> str:
        """The condition in words."""
        name, labels = covariates.names[self.column], covariates.categories[self.column]
        if self.relation == "is missing":
            return f"{name} is missing"
        return f"{name} {self.relation} {f'{self.value:.10g}' if labels is None else labels[int(self.value)]}"


@dataclass(frozen=True)
class Suspect:
    """The subgroup that stood out in one part of the data, and how it fared in the rest.

    Attributes
    ----------
    groups : in the confirming part, those outside (0) and inside (1) the subgroup; the searched part is group 2
    p_value : one-sided, for a departure in the direction that was found
    """

    conditions: list[Condition]
    groups: Groups
    departure: float
    p_value: float


def find_suspect(
    status: Status, fitted: Floats, X: Floats, covariates: Covariates, random_state: Any
) -> Suspect | None:
    """Search half of the people for a subgroup defined by one or two covariates, and test it on the others.

    `fitted` is in time order and the coded covariates `X` in row order. Clusters are not split.
    """
    timeline = status.timeline
    share = min(0.5, SEARCHED_ROWS / len(timeline))
    searched = generator(random_state).permutation(timeline.n_units) < share * timeline.n_units
    if timeline.cluster is not None or (timeline.time[1:] == timeline.time[:-1]).any():
        searched[_order_of_units(status, fitted, X)] = searched.copy()
    searched = searched if timeline.cluster is None else searched[timeline.cluster]
    rows = np.flatnonzero(searched)
    conditions, sign = _search(
        X[timeline.order[rows]], covariates, status.ipcw[rows], (status.case - fitted)[rows], fitted[rows]
    )
    if not conditions:
        return None
    inside = timeline.sort(np.logical_and.reduce([condition.holds(X[:, condition.column]) for condition in conditions]))
    groups = Groups(status, np.where(searched, 2, inside), 3)
    gap, size = groups.observed - groups.mean(fitted), groups.size
    if min(size[:2]) < SMALLEST_TESTED or groups.undecided[:2].any():
        return None
    influence = timeline.unit_sums(groups.influence(1, fitted) - groups.influence(0, fitted))
    binomial = np.sum(groups.mean(fitted * (1 - fitted))[:2] / size[:2])
    variance = max(float(influence @ influence), float(binomial), 1e-300)
    departure = float(gap[1] - gap[0])
    return Suspect(conditions, groups, departure, float(ndtr(-sign * departure / np.sqrt(variance))))


def _order_of_units(status: Status, fitted: Floats, X: Floats) -> Ints:
    """Order the people or clusters by their values alone, so that neither sorting nor recoding changes the search."""
    timeline, key = status.timeline, np.zeros(len(X))
    for j, column in enumerate(X.T[:MOST_IN_KEY]):
        key += np.sqrt(j + 0.3) * np.nan_to_num(column, nan=-0.7)
    ending = 2 * (timeline.code > 0) - (timeline.code == status.y.cause_code(status.cause))
    key = timeline.sort(key) + np.exp(1) * fitted + np.pi * ending + timeline.time / (timeline.time[-1] or 1.0)
    return np.argsort(timeline.unit_sums(key + timeline.weight / timeline.weight.max()))


def _search(
    X: Floats, covariates: Covariates, ipcw: Floats, residual: Floats, fitted: Floats
) -> tuple[list[Condition], float]:
    """Add conditions greedily while the subgroup's standardised residual grows clearly."""
    if not ipcw.any():
        return [], 0.0
    residual = residual - ipcw @ residual / ipcw.sum()
    parts = np.array([np.ones(len(ipcw)), ipcw * residual, ipcw**2 * (fitted * (1 - fitted) + 1e-4)])
    total = parts.sum(axis=1)
    smallest = max(SMALLEST_SIZE, SMALLEST_SHARE * len(ipcw))
    cuts = [_candidates(X[:, j], j, labels is not None) for j, labels in enumerate(covariates.categories)]
    conditions = [condition for column_conditions, _, _ in cuts for condition in column_conditions]
    chosen: list[Condition] = []
    best = 0.0
    for _ in range(2):
        n, excess, variance = np.hstack([_sums(parts, bins, members) for _, bins, members in cuts])
        allowed = (n >= smallest) & (n <= total[0] - smallest)
        z = divide(excess * allowed, np.sqrt(np.maximum(variance * (1 - variance / total[2]), 0.0)))
        if not allowed.any() or (z**2).max() <= best**2 + 6 * bool(chosen):
            break
        winner = int(np.argmax(np.round(z**2, 6)))
        best = float(z[winner])
        chosen.append(conditions[winner])
        parts = parts * chosen[-1].holds(X[:, chosen[-1].column])
    return chosen, float(np.sign(best))


def _sums(parts: Floats, bins: Ints, members: Bools) -> Floats:
    return np.array([np.bincount(bins, part, members.shape[1]) for part in parts]) @ members.T


def _candidates(column: Floats, j: int, is_category: bool) -> tuple[list[Condition], Ints, Bools]:
    """A column's conditions, each row's bin, and which bins meet each condition. Missing values have the last bin."""
    missing = np.isnan(column)
    cuts = np.unique(column[~missing])
    if is_category or len(cuts) <= 2:
        conditions = [Condition(j, "=", value) for value in cuts]
    else:
        deciles = np.quantile(column[~missing], np.linspace(0.1, 0.9, 9), method="lower")
        decimals = 1 - int(np.floor(np.log10(deciles[-1] - deciles[0] or cuts[-1] - cuts[0])))
        cuts = np.unique(np.round(deciles, decimals))
        conditions = [Condition(j, relation, value) for value in cuts for relation in (">", "≤")]
    conditions.append(Condition(j, "is missing", np.nan))
    examples = np.append(cuts, [np.inf, np.nan])
    bins = np.where(missing, len(cuts) + 1, np.searchsorted(cuts, column))
    return conditions, bins, np.array([condition.holds(examples) for condition in conditions])
