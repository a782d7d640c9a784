"""The rule "treat those whose risk is above a threshold", and its two-by-two table against the outcome.

Every figure is a function of three shares: s, of the people who are treated; F₁, the observed risk among them; and
F₀, that among the rest. So the figures agree with each other, and one delta method serves them all.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from firstevent.core.arrays import divide
from firstevent.core.checks import probabilities, refuse_rows
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.estimate import Estimate
from firstevent.core.intervals import wilson
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.threads import side_by_side
from firstevent.core.types import Floats
from firstevent.estimation.groups import Groups
from firstevent.estimation.risk_ranges import sums_in_ranges
from firstevent.estimation.status import Status
from firstevent.metrics.sample import Sample

METRICS = ("share_treated", "sensitivity", "specificity", "ppv", "npv", "net_benefit")
COUNTS = ("treated", "cases_found", "cases_missed")
"""These are in people per 1,000."""

type Gradient = tuple[float, float, float]


def check_thresholds(thresholds: Any, name: str = "thresholds") -> Floats:
    """Return one threshold, or several, as an array."""
    chosen = probabilities([thresholds] if np.ndim(thresholds) == 0 else thresholds, name)
    refuse_rows(chosen == 1, chosen, name, "probabilities below 1", ". If this is 1%, write 0.01")
    if not 0 < len(chosen) <= MAX_GROUPS:
        raise InputError(f"{name} needs from 1 to {MAX_GROUPS:,} values, got {len(chosen):,}")
    return chosen


@dataclass(frozen=True, eq=False)
class TreatmentRule:
    """Treating those whose risk is strictly above `threshold`.

    Attributes
    ----------
    shares : s, F₁ and F₀
    covariance : that of the three, if they come without influence values; so then do the rule's estimates
    """

    status: Status
    threshold: float
    shares: tuple[Estimate, Estimate, Estimate]
    covariance: Floats | None = None

    @classmethod
    def of(cls, sample: Sample, threshold: float, level: float = 0.95, *, treated_only: bool = False) -> TreatmentRule:
        """The rule with influence values, which paired differences need; if `treated_only`, F₀ has none."""
        status, treated = sample.status, sample.risk > threshold
        groups, (share, influence) = Groups(status, treated, 2), status.population_mean(treated.astype(float))
        share = min(share, 1.0) if groups.sums(status.population)[0] else 1.0
        estimate = Estimate("share_treated", share, status.y, influence, level, partial(wilson, size=status.size))
        if treated_only:
            others = Estimate("observed", groups.observed[0], status.y, np.empty(0))
        else:
            others = observed_in(groups, 0, level)
        return cls(status, threshold, (estimate, observed_in(groups, 1, level), others))

    def without_influence(self) -> TreatmentRule:
        """The same rule in constant memory."""
        known = [share.sorted_influence for share in self.shares if share.sorted_influence.size]
        covariance = np.zeros((3, 3))
        covariance[: len(known), : len(known)] = self.status.timeline.covariance(known)
        s, f1, f0 = (share.without_influence() for share in self.shares)
        return TreatmentRule(self.status, self.threshold, (s, f1, f0), covariance)

    def estimate(self, metric: str) -> Estimate:
        """One of `METRICS` or `COUNTS`."""
        value, gradient = self._formula(metric)
        parts = [(slope, part) for slope, part in zip(gradient, self.shares, strict=True) if slope]
        bounds = (-np.inf, 1.0) if metric == "net_benefit" else (0.0, 1000.0 if metric in COUNTS else 1.0)
        limits = partial(_from_parts, parts=[(slope, part.without_influence()) for slope, part in parts], bounds=bounds)
        influence = sum((slope * part.sorted_influence for slope, part in parts), 0 * self.shares[0].sorted_influence)
        variance = 0.0 if self.covariance is None else max(float(gradient @ self.covariance @ gradient), 0.0)
        y, level = self.status.y, self.shares[0].level
        return Estimate(metric, float(value), y, influence, level, limits, further_variance=variance)

    def _formula(self, metric: str) -> tuple[float, Gradient]:
        """The value of `metric`, and its derivatives in s, F₁ and F₀."""
        (s, f1, f0), p = (share.value for share in self.shares), self.threshold
        if metric == "sensitivity":
            return self._ratio("cases", s * f1, (f1, s, 0), (1 - s) * f0, (-f0, 0, 1 - s))
        if metric == "specificity":
            return self._ratio("non-cases", (1 - s) * (1 - f0), (f0 - 1, 0, s - 1), s * (1 - f1), (1 - f1, -s, 0))
        if (metric, s) in [("ppv", 0), ("npv", 1)]:
            raise NotEstimableError(f"{'everyone' if s else 'nobody'} has a risk above {p:.12g}")
        gain = (f1 - p) / (1 - p) if s else 0.0
        formulas: dict[str, tuple[float, Gradient]] = {
            "share_treated": (s, (1, 0, 0)),
            "ppv": (f1, (0, 1, 0)),
            "npv": (1 - f0, (0, 0, -1)),
            "net_benefit": (s * gain, (gain, s / (1 - p), 0)),
            "treated": (1000 * s, (1000, 0, 0)),
            "cases_found": (1000 * s * f1, (1000 * f1, 1000 * s, 0)),
            "cases_missed": (1000 * (1 - s) * f0, (-1000 * f0, 0, 1000 * (1 - s))),
        }
        if metric not in formulas:
            raise InputError(f"metric needs one of {[*METRICS, *COUNTS]}, got {metric!r}")
        return formulas[metric]

    def _ratio(self, who: str, right: float, of_right: Gradient, wrong: float, of_wrong: Gradient) -> tuple[float, Any]:
        """``right/(right + wrong)`` and its derivatives, from those of the two."""
        if (total := right + wrong) < 1e-14:
            raise NotEstimableError(f"there are no {who} by horizon {self.status.horizon:.12g}")
        return right / total, (wrong * np.array(of_right) - right * np.array(of_wrong)) / total**2


def rules_at(
    sample: Sample, thresholds: Floats, level: float = 0.95, *, treated_only: bool = False
) -> Iterator[TreatmentRule]:
    """The rule at each threshold, for tables: they have no influence values."""
    status, everyone = sample.status, np.full(len(thresholds), np.inf)
    sums = sums_in_ranges(status, sample.risk, np.append(thresholds, -everyone), np.append(everyone, thresholds))

    if sums is None:
        rule = partial(TreatmentRule.of, sample, level=level, treated_only=treated_only)
        yield from side_by_side(lambda each: rule(each).without_influence(), thresholds.tolist(), len(sample.risk))
        return

    def share_of(value: float, variance: float, **limits: float) -> Estimate:
        rest = np.empty(0), level, partial(wilson, **limits)
        return Estimate("observed", min(float(value), 1.0), status.y, *rest, further_variance=max(variance, 0.0))

    by_side = np.reshape(sums, (len(sums), 2, len(thresholds)))  # the treated, and then the others
    for j, threshold in enumerate(thresholds.tolist()):
        weight, squares, observed, variance, with_weight, squared_ipcw, undecided = by_side[:, :, j]
        share, size = weight[0] / weight.sum(), divide((1 - undecided) ** 2, squared_ipcw)
        on_share = np.array([1 - share, -share]) / weight.sum()  # per unit of weight, for the treated and the others
        covariance = np.diag([on_share**2 @ squares, *variance])
        covariance[0, 1:] = covariance[1:, 0] = on_share * with_weight
        treated, others = (share_of(observed[g], variance[g], size=size[g], undecided=undecided[g]) for g in (0, 1))
        shares = share_of(share, covariance[0, 0], size=status.size), treated, others
        yield TreatmentRule(status, threshold, shares, covariance)


def observed_in(groups: Groups, which: int, level: float = 0.95) -> Estimate:
    """The observed risk of one group, with the limits that `Groups.limits` gives it."""
    lower, upper = groups.limits(np.zeros(groups.n_groups), 1e-3)
    limits: Callable[..., Any] = partial(wilson, size=groups.size[which], undecided=groups.undecided[which])
    if lower[which] == 0 and upper[which] == 1:  # its follow-up says nothing
        limits = partial(wilson, size=0.0, undecided=1.0)
    return Estimate("observed", float(groups.observed[which]), groups.status.y, groups.influence(which), level, limits)


def _from_parts(
    value: float, se: float, z: float, parts: Sequence[tuple[float, Estimate]], bounds: tuple[float, float]
) -> tuple[float, float]:
    """Limits in which the part of each half-width that is due to a share takes that share's skewed limits.

    This is the method of variance estimates recovery (Zou and Donner, Stat Med 2008;27:1693).
    """
    below = above = z * z * (se**2 - sum((slope * part.se) ** 2 for slope, part in parts))
    for slope, part in parts:
        down, up = sorted(slope * (limit - part.value) for limit in part.limits(part.value, part.se, z))
        below, above = below + down**2, above + up**2
    return max(value - np.sqrt(max(below, 0.0)), bounds[0]), min(value + np.sqrt(max(above, 0.0)), bounds[1])
