"""What happens to people if those above a threshold of risk are treated, under one model or two."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.estimate import Contrast, Estimate, compare
from firstevent.core.outcome import OutcomeLike
from firstevent.core.types import Cause, Floats
from firstevent.estimation.censoring_choice import Censoring
from firstevent.estimation.groups import Groups
from firstevent.metrics.result import TableResult
from firstevent.metrics.sample import Sample, sample_of
from firstevent.metrics.scores import Score, figures
from firstevent.metrics.treatment_rule import COUNTS, METRICS, TreatmentRule, check_thresholds, observed_in, rules_at

MOVES = ("neither", "up", "down", "both")
_ROUND = np.array([0.1, 0.2, 0.5, 1, 2, 3, 5, 7.5, 10, 15, 20, 25, 30, 40, 50, 60, 70, 80, 90, 95]).round(1)


def classification(
    y: OutcomeLike,
    risk: ArrayLike,
    *,
    cause: Cause | None = None,
    horizon: float,
    thresholds: ArrayLike | None = None,
    censoring: Censoring = None,
    level: float = 0.95,
) -> Classification:
    """Estimate how well "treat if the risk is above a threshold" picks out the cases.

    A case has `cause` by `horizon`; everyone else, with or without a competing event, is a non-case. The predictive
    values are the Aalen–Johansen risks among the treated and the untreated, and sensitivity and specificity follow
    by Bayes' rule. So censoring need only be independent of the outcome on each side of the threshold.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
        Sampling weights, clusters and delayed entry count.
    risk : array-like of shape (n,)
    cause : int or str, optional
        It may be left out if `y` has one cause.
    horizon : float
    thresholds : float or list of float, optional
        Those with a risk strictly above one are treated. By default, up to four round numbers that suit the risks.
    censoring : None, "marginal", "auto" or a CoxCensoring
    level : float
        Of the confidence intervals.

    Returns
    -------
    Classification

    References
    ----------
    Saha and Heagerty, Biometrics 2010;66:999. Zheng, Cai, Jin and Feng, Biometrics 2012;68:388.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 6, 6], [1, 1, 2, 0, 0])
    >>> result = fe.classification(y, [0.4, 0.1, 0.3, 0.1, 0.1], cause=1, horizon=5, thresholds=0.2)
    >>> result.table.set_index("metric")["value"].round(2).to_dict()
    {'share_treated': 0.4, 'sensitivity': 0.5, 'specificity': 0.67, 'ppv': 0.5, 'npv': 0.67, 'net_benefit': 0.15}
    """
    sample = sample_of(y, risk, cause, horizon, censoring)
    chosen = round_thresholds([sample.risk]) if thresholds is None else check_thresholds(thresholds)
    rows = [
        {"threshold": rule.threshold, "metric": name, **figures(score)}
        for rule in rules_at(sample, chosen, level)
        for name, score in scores_at(rule, (*METRICS, *COUNTS)).items()
    ]
    table, counts = (pd.DataFrame(row for row in rows if row["metric"] in names) for names in (METRICS, COUNTS))
    return Classification(sample.status.cause, sample.status.horizon, table, chosen, sample, level, counts)


def round_thresholds(risks: Sequence[Floats]) -> Floats:
    """The round numbers nearest to the quartiles and the 90th percentile of the risks."""
    quantiles = np.mean([np.quantile(risk, [0.25, 0.5, 0.75, 0.9]) for risk in risks], axis=0)
    nearest = np.abs(np.log(np.maximum(100 * quantiles, 1e-9))[:, None] - np.log(_ROUND)).argmin(axis=1)
    return np.round(_ROUND[np.unique(nearest)] / 100, 4)


def scores_at(rule: TreatmentRule, metrics: Sequence[str]) -> dict[str, Score]:
    """Each of `metrics` at one threshold, or why it cannot be estimated."""
    scores: dict[str, Score] = {}
    for metric in metrics:
        try:
            scores[metric] = rule.estimate(metric)
        except NotEstimableError as error:
            scores[metric] = str(error)
    return scores


def difference(score: Score, reference: Score, level: float | None = None) -> Score:
    """`compare`, unless one of the two is lacking."""
    if isinstance(score, Estimate) and isinstance(reference, Estimate):
        return compare(score, reference, level=level)
    return "one of the models lacks this statistic"


def moves_across(sample: Sample, reference: Sample, threshold: float, level: float = 0.95) -> list[dict[str, Any]]:
    """For each of `MOVES`, the people in it, their share and their observed risk, as a `Score`."""
    status = sample.status
    move = (sample.risk > threshold) + 2 * (reference.risk > threshold).astype(np.int16)
    groups = Groups(status, move, len(MOVES))
    n, shares = groups.counts()["n"], groups.sums(status.population)
    observed = [observed_in(groups, g, level) if groups.size[g] else "nobody is followed" for g in range(len(MOVES))]
    return [{"move": name, "n": int(n[g]), "share": shares[g], "observed": observed[g]} for g, name in enumerate(MOVES)]


def move_row(move: dict[str, Any]) -> dict[str, Any]:
    """An item of `moves_across` as the row of a table."""
    numbers = figures(move["observed"])
    return move | {"observed": numbers.pop("value")} | numbers


@dataclass(frozen=True, eq=False, repr=False)
class ThresholdResult(TableResult):
    """A table of figures at several thresholds, each of which can be had as an `Estimate`."""

    thresholds: Floats
    _sample: Sample = field(repr=False)
    _level: float
    _metrics: ClassVar[tuple[str, ...]] = METRICS

    def at(self, threshold: float, metric: str = "net_benefit") -> Estimate:
        """Give one figure with its influence values.

        Parameters
        ----------
        threshold : float
            Any threshold, whether or not it is in the table.
        metric : str
            One of those of `classification`.

        Returns
        -------
        Estimate
        """
        checked = float(check_thresholds([threshold], "threshold")[0])
        return TreatmentRule.of(self._sample, checked, self._level).estimate(metric)

    def minus(self, other: ThresholdResult, *, level: float | None = None) -> ThresholdContrasts:
        """Take away another model's figures, as `compare` does.

        Parameters
        ----------
        other : a result of the same kind, on the same people and at the same thresholds
        level : float, optional
            By default, that of the two results.

        Returns
        -------
        ThresholdContrasts
        """
        if type(other) is not type(self):
            raise InputError(
                f"compare needs two results of one kind, got {type(self).__name__} and {type(other).__name__}"
            )
        if not np.array_equal(self.thresholds, other.thresholds):
            raise InputError(
                f"compare needs results at the same thresholds, got {self.thresholds.tolist()} and "
                f"{other.thresholds.tolist()}. Give both the same thresholds"
            )
        if (self.cause, self.horizon) != (other.cause, other.horizon):
            raise InputError("compare needs results for the same cause and horizon, but they differ")
        rows = []
        for threshold in self.thresholds.tolist():
            rules = (TreatmentRule.of(each._sample, threshold, each._level) for each in (self, other))
            ours, theirs = (scores_at(rule, self._metrics) for rule in rules)
            for name in self._metrics:
                rows.append(contrast_row(threshold, name, difference(ours[name], theirs[name], level)))
        pair = self._sample, other._sample
        return ThresholdContrasts(self.cause, self.horizon, pd.DataFrame(rows), pair, level or self._level)


def contrast_row(threshold: float, metric: str, contrast: Score) -> dict[str, Any]:
    """A paired difference as the row of a table."""
    p_value = contrast.p_value if isinstance(contrast, Contrast) else np.nan
    return {"threshold": threshold, "metric": metric, **figures(contrast), "p_value": p_value}


@dataclass(frozen=True, eq=False, repr=False)
class Classification(ThresholdResult):
    """The result of `classification`. `compare` takes two of them.

    Attributes
    ----------
    cause, horizon, thresholds
    table : DataFrame
        ``threshold``, ``metric``, ``value``, ``se``, ``lower`` and ``upper``. The metrics are ``share_treated``,
        ``sensitivity``, ``specificity``, ``ppv``, ``npv`` and ``net_benefit``. One that does not exist, such as the
        ``ppv`` when nobody is treated, is NaN.
    per_thousand : DataFrame
        The same columns, for the ``treated``, ``cases_found`` and ``cases_missed`` among 1,000 people.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 6, 6], [1, 1, 2, 0, 0])
    >>> result = fe.classification(y, [0.4, 0.1, 0.3, 0.1, 0.1], cause=1, horizon=5, thresholds=0.2)
    >>> result.per_thousand["value"].round().tolist()
    [400.0, 200.0, 200.0]
    """

    per_thousand: pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class ThresholdContrasts(TableResult):
    """What `compare` gives for two results of `classification` or of `net_benefit`: the first minus the second.

    Attributes
    ----------
    cause, horizon
    table : DataFrame
        ``threshold``, ``metric``, ``value``, ``se``, ``lower``, ``upper`` and ``p_value``.
    value, se, lower, upper, p_value : float or array
        Those columns; numbers if the table has one row, as it has for net benefits at one threshold.
    reclassification : DataFrame
        At each ``threshold``, the people whom ``neither`` model treats, who move ``up`` (only the first treats them)
        or ``down``, and whom ``both`` treat: ``move``, ``n``, ``share``, ``observed``, ``se``, ``lower``, ``upper``.

    Examples
    --------
    >>> y, at = fe.Outcome([1, 2, 3, 6, 6], [1, 1, 2, 0, 0]), {"cause": 1, "horizon": 5, "thresholds": 0.2}
    >>> new, old = (fe.net_benefit(y, [0.4, second, 0.3, 0.1, 0.1], **at) for second in (0.3, 0.1))
    >>> round(fe.compare(new, old).value, 3), fe.compare(new, old).reclassification["n"].tolist()
    (0.2, [2, 1, 0, 2])
    """

    _samples: tuple[Sample, Sample]
    _level: float

    @cached_property
    def reclassification(self) -> pd.DataFrame:
        """Who moves across each threshold, with their observed risks."""
        return pd.DataFrame(
            {"threshold": threshold} | move_row(move)
            for threshold in self.table["threshold"].unique().tolist()
            for move in moves_across(*self._samples, threshold, self._level)
        )

    def __getattr__(self, name: str) -> Any:
        if name not in ("value", "se", "lower", "upper", "p_value"):
            raise AttributeError(name)
        column = self.table[name].to_numpy()
        return float(column[0]) if len(column) == 1 else column
