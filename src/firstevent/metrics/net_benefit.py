"""Decision curves: the net benefit of treating those whose risk is above a threshold."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from firstevent.core.outcome import OutcomeLike
from firstevent.core.types import Cause, Floats
from firstevent.estimation.censoring_choice import Censoring
from firstevent.metrics.classification import ThresholdResult
from firstevent.metrics.sample import Sample, sample_of
from firstevent.metrics.treatment_rule import TreatmentRule, check_thresholds, rules_at


@dataclass(frozen=True, eq=False, repr=False)
class DecisionCurve(ThresholdResult):
    """The result of `net_benefit`. `compare` takes two of them.

    Attributes
    ----------
    cause, horizon, thresholds
    table : DataFrame
        ``threshold``, ``net_benefit``, ``se``, ``lower``, ``upper``, ``treat_all`` and ``share_treated``.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 6, 6], [1, 1, 2, 0, 0])
    >>> round(fe.net_benefit(y, [0.4, 0.1, 0.3, 0.1, 0.1], cause=1, horizon=5).at(0.2).value, 3)
    0.15
    """

    _metrics: ClassVar[tuple[str, ...]] = ("net_benefit",)


def net_benefit(
    y: OutcomeLike,
    risk: ArrayLike,
    *,
    cause: Cause | None = None,
    horizon: float,
    thresholds: ArrayLike | None = None,
    censoring: Censoring = None,
    level: float = 0.95,
) -> DecisionCurve:
    """Estimate, at each threshold p, ``share treated × (F − (1 − F)·p/(1 − p))``.

    Those with a risk strictly above p are treated, and F is their Aalen–Johansen risk, so censoring must be
    independent of the outcome among them. The unit is cases found per person, less the non-cases treated, each of
    whom counts as p/(1 − p) of a case. Treating nobody gives 0; ``treat_all`` is the figure with everyone treated.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
        Sampling weights, clusters and delayed entry count.
    risk : array-like of shape (n,)
    cause : int or str, optional
        It may be left out if `y` has one cause.
    horizon : float
    thresholds : float or list of float, optional
        By default, about twenty round numbers that span the risks.
    censoring : None, "marginal", "auto" or a CoxCensoring
    level : float
        Of the confidence intervals.

    Returns
    -------
    DecisionCurve

    References
    ----------
    Vickers, Cronin, Elkin and Gonen, BMC Med Inform Decis Mak 2008;8:53.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 6, 6], [1, 1, 2, 0, 0])
    >>> curve = fe.net_benefit(y, [0.4, 0.1, 0.3, 0.1, 0.1], cause=1, horizon=5, thresholds=[0.2])
    >>> curve.table[["net_benefit", "treat_all"]].round(2).to_dict("records")
    [{'net_benefit': 0.15, 'treat_all': 0.25}]
    """
    sample = sample_of(y, risk, cause, horizon, censoring)
    if thresholds is None:
        return net_benefit_of(sample, default_thresholds(float(sample.quantiles(0.99))), level)
    return net_benefit_of(sample, check_thresholds(thresholds), level)


def default_thresholds(top: float) -> Floats:
    """At most 25 round thresholds that reach `top`."""
    step = next(step for step in (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05) if top <= 25 * step)
    thresholds = np.round(step * np.arange(1, max(np.ceil(top / step), 2) + 1), 4)
    return thresholds[thresholds < 1]


def net_benefit_of(sample: Sample, thresholds: Floats, level: float = 0.95) -> DecisionCurve:
    """See `net_benefit`."""
    status = sample.status

    def row(rule: TreatmentRule) -> tuple[float, ...]:
        benefit, treat_all = rule.estimate("net_benefit"), (status.risk - rule.threshold) / (1 - rule.threshold)
        return rule.threshold, benefit.value, benefit.se, benefit.lower, benefit.upper, treat_all, rule.shares[0].value

    rows = list(map(row, rules_at(sample, thresholds, level, treated_only=True)))  # holds one rule at a time
    table = pd.DataFrame(
        rows, columns=["threshold", "net_benefit", "se", "lower", "upper", "treat_all", "share_treated"]
    )
    return DecisionCurve(status.cause, status.horizon, table, thresholds, sample, level)
