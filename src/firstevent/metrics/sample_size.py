"""How many people a validation needs for confidence intervals of a given width."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from firstevent.core.arguments import argument
from firstevent.core.checks import check_level, is_number, probabilities
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.estimate import Estimate
from firstevent.core.intervals import t_quantile
from firstevent.core.outcome import Outcome
from firstevent.core.precision import widened_scalar
from firstevent.core.roots import bisect
from firstevent.core.types import Floats
from firstevent.estimation.status import Status
from firstevent.metrics.brier import brier_of, scaled_brier_of
from firstevent.metrics.line import LineFitter
from firstevent.metrics.roc import auc_of
from firstevent.metrics.sample import Sample
from firstevent.metrics.treatment_rule import METRICS, TreatmentRule, check_thresholds

_STATISTICS: dict[str, Callable[[Sample], Estimate]] = {
    "oe_ratio": lambda sample: sample.status.observed(),  # its limits take the mean prediction as fixed
    "intercept": lambda sample: LineFitter(sample).intercept(),
    "slope": lambda sample: LineFitter(sample).free()[1],
    "auc": auc_of,
    "brier": brier_of,
    "scaled_brier": scaled_brier_of,
}
_N_RISKS, _N_STEPS = 2000, 20


@dataclass(frozen=True, eq=False, repr=False)
class SampleSize:
    """The result of `sample_size`.

    Attributes
    ----------
    n : int
        The people needed to meet every width.
    n_cases : int
        How many of them are expected to be seen to have the event by the horizon.
    table : DataFrame
        For each ``metric`` and, if it has one, ``threshold``: the ``value`` expected, the ``width`` wanted, the
        ``n`` and ``n_cases`` that this alone needs, and the ``width_at_n`` in a study of the full size.

    Examples
    --------
    >>> plan = fe.sample_size([0.1, 0.2, 0.3], competing=0.1, censored=0, widths={"oe_ratio": 0.2})
    >>> plan.n, plan.n_cases
    (1542, 308)
    """

    n: int
    n_cases: int
    table: pd.DataFrame

    def __repr__(self) -> str:
        return f"SampleSize(n={self.n:,}, n_cases={self.n_cases:,})\n{self.table}"


def sample_size(
    risk: ArrayLike,
    *,
    competing: float,
    censored: float,
    widths: Mapping[str, float],
    threshold: ArrayLike | None = None,
    level: float = 0.95,
) -> SampleSize:
    """Work out how many people a validation needs for confidence intervals of the wanted widths.

    It takes the risks to be right, the people to be independent, each person's hazards to be constant, and
    censoring to come at a constant rate, independently of the risks. The variances are those of this package's own
    estimators in that population, found without simulation. They hold for large samples, so treat a plan with
    under about 50 cases as rough.

    Parameters
    ----------
    risk : array-like
        A sample of the risks expected by the horizon, such as the model's predictions for a pilot cohort.
    competing : float
        The share of people who have a competing event first by the horizon: its cumulative incidence.
    censored : float
        The share whose status at the horizon is unknown, because they are censored before it.
    widths : dict
        The full width wanted of each metric's interval. The metrics are "oe_ratio", "intercept", "slope", "auc",
        "brier" and "scaled_brier", and "net_benefit" and the others of `classification`.
    threshold : float or list of float, optional
        For the metrics of `classification`. By default it is the mean risk, to two figures.
    level : float
        Of the intervals.

    Returns
    -------
    SampleSize

    References
    ----------
    Riley, Collins, Ensor and others, Stat Med 2022;41:1280, who find the same widths by simulation.

    Examples
    --------
    >>> risk = np.linspace(0.05, 0.45, 100)
    >>> plan = fe.sample_size(risk, competing=0.2, censored=0.25, widths={"oe_ratio": 0.2, "slope": 0.3, "auc": 0.1})
    >>> plan.table.set_index("metric")["n"].idxmax()
    'slope'
    """
    risks, z = probabilities(risk), float(t_quantile(check_level(level)))
    if not len(risks) or not 0 < (mean := float(risks.mean())) < 1:
        raise InputError("risk needs a sample of risks whose mean is above 0 and below 1")
    competing, censored = _share(competing, "competing"), _share(censored, "censored")
    if mean + competing >= 1:
        raise InputError(
            f"{argument('competing')} and the mean risk need a sum below 1, got {competing:g} and {mean:.3g}"
        )
    wanted = _checked_widths(widths)
    if threshold is not None and not set(wanted) & set(METRICS):
        raise InputError(f"{argument('threshold')} is used only by {list(METRICS)}, but none of them has a width")
    thresholds = [min(float(f"{mean:.2g}"), 0.99)] if threshold is None else check_thresholds(threshold, "threshold")
    sample, rows = _population(risks, competing, censored), []
    share = sample.status.population
    for metric, width in wanted.items():
        for cut in map(float, thresholds if metric in METRICS else [np.nan]):
            estimate = (
                TreatmentRule.of(sample, cut).estimate(metric) if metric in METRICS else _STATISTICS[metric](sample)
            )
            sd = math.sqrt(np.sum(estimate.sorted_influence**2 / share))  # of one person's influence value
            if sd < 1e-9:
                raise NotEstimableError(f"{metric} does not vary with these risks, so no size follows from its width")
            value, half = estimate.value, width / 2
            if metric == "oe_ratio":  # its interval is symmetric on the log scale
                value, sd, half = 1.0, sd / value, math.asinh(half)
            rows.append((metric, cut, value, width, math.ceil((z * sd / half) ** 2), z * sd))
    table = pd.DataFrame(rows, columns=["metric", "threshold", "value", "width", "n", "spread"])
    n, seen = int(table["n"].max()), float(share @ sample.status.case)
    half_width = table.pop("spread") / math.sqrt(n)
    table["n_cases"] = (table["n"] * seen).round().astype(int)
    table["width_at_n"] = 2 * half_width.mask(table["metric"] == "oe_ratio", np.sinh(half_width))
    return SampleSize(n, round(n * seen), table)


def _share(value: Any, name: str) -> float:
    if not (is_number(value) and 0 <= value < 1):
        raise InputError(f"{argument(name)} needs a share from 0 to below 1, such as 0.2, got {value!r}")
    return float(widened_scalar(value))


def _checked_widths(widths: Any) -> dict[str, float]:
    known = [*_STATISTICS, *METRICS]
    if not isinstance(widths, Mapping) or not widths or not set(widths) <= set(known):
        raise InputError(f"{argument('widths')} needs a width for some of {known}, got {widths!r}")
    for metric, width in widths.items():
        if not (is_number(width) and float(width) >= 1e-6):
            raise InputError(f"the width of {metric} needs a number of at least 0.000001, got {width!r}")
    return {metric: float(widened_scalar(width)) for metric, width in widths.items()}


def _population(risks: Floats, competing: float, censored: float) -> Sample:
    """A row for each risk, time and way to end follow-up, weighted by its probability. The horizon is 1."""
    ordered = np.sort(risks)
    starts = np.unique(np.arange(_N_RISKS) * len(ordered) // _N_RISKS)
    count = np.diff(starts, append=len(ordered))
    risk = np.add.reduceat(ordered, starts) / count
    risk = np.where(ordered[starts] == ordered[starts + count - 1], ordered[starts], risk)  # equal risks stay equal
    other = competing * (1 - risk) / (1 - risks.mean())
    either = np.clip(risk + other, 1e-300, 1 - 1e-12)
    middles = (np.arange(_N_STEPS) + 0.5) / _N_STEPS
    event_free = (1 - either[:, None]) ** np.linspace(0, 1, _N_STEPS + 1)

    def lost(to_horizon: float) -> tuple[Floats, Floats]:
        """The chance of being followed at the middle of each step, and of being censored between the middles."""
        followed = to_horizon ** np.concatenate([[0.0], middles, [1.0]])
        return followed[1:], event_free * -np.diff(followed)

    def loses_too_many(to_horizon: float) -> bool:
        return float(count @ lost(to_horizon)[1].sum(axis=1)) > censored * len(risks)

    followed, censorings = lost(bisect(loses_too_many, 0.0, 1.0, 40)[1])
    events = -np.diff(event_free) * followed[:-1] / either[:, None]
    chance = np.hstack([events * risk[:, None], events * other[:, None], censorings, event_free[:, -1:] * followed[-1]])
    time = np.concatenate([middles, middles, np.linspace(0, 0.99, _N_STEPS + 1), [2.0]])
    event = np.repeat([1, 2, 0], [_N_STEPS, _N_STEPS, _N_STEPS + 2])
    person, way = np.nonzero(chance > 1e-100)
    y = Outcome(time[way], event[way], censored=0, weight=chance[person, way] * count[person], causes=[1, 2])
    return Sample(Status(y, 1, 1.0, None), y.timeline.sort(risk[person]))
