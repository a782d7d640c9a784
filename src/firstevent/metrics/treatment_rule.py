"""The rule "treat those whose risk is above a threshold", and its two-by-two table against the outcome.

Every figure is a function of three shares: s, of the people who are treated; F₁, the observed risk among them; and
F₀, that among the rest. So the figures agree with each other, and one delta method serves them all.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from firstevent.core.checks import probabilities, refuse_rows
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.estimate import Estimate
from firstevent.core.intervals import wilson
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.types import Floats
from firstevent.estimation.groups import Groups
from firstevent.metrics.sample import Sample

METRICS = ("share_treated", "sensitivity", "specificity", "ppv", "npv", "net_benefit")
COUNTS = ("treated", "cases_found", "cases_missed")
"""These are in people per 1,000."""

Gradient = tuple[float, float, float]


def check_thresholds(thresholds: Any, name: str = "thresholds") -> Floats:
    """Return one threshold, or several, as an array."""
    chosen = probabilities([thresholds] if np.ndim(thresholds) == 0 else thresholds, name)
    refuse_rows(chosen == 1, chosen, name, "probabilities below 1", ". If this is 1%, write 0.01")
    if not 0 < len(chosen) <= MAX_GROUPS:
        raise InputError(f"{name} needs from 1 to {MAX_GROUPS:,} values, got {len(chosen):,}")
    return chosen


class TreatmentRule:
    """Treating those of `sample` whose risk is strictly above `threshold`."""

    def __init__(self, sample: Sample, threshold: float, level: float = 0.95) -> None:
        self.status, self.threshold, self.level = sample.status, threshold, level
        self.treated = sample.risk > threshold
        self.groups = Groups(self.status, self.treated, 2)

    @cached_property
    def share(self) -> Estimate:
        """The share treated."""
        status = self.status
        share, influence = status.population_mean(self.treated)
        share = 1.0 if not status.population[~self.treated].any() else min(share, 1.0)
        return Estimate("share_treated", share, status.y, influence, self.level, partial(wilson, size=status.size))

    @cached_property
    def _risk_if_treated(self) -> Estimate:
        return observed_in(self.groups, 1, self.level)

    @cached_property
    def _risk_if_untreated(self) -> Estimate:
        return observed_in(self.groups, 0, self.level)

    def estimate(self, metric: str) -> Estimate:
        """One of `METRICS` or `COUNTS`."""
        value, gradient = self._formula(metric)
        shares = ("share", "_risk_if_treated", "_risk_if_untreated")
        parts = [(slope, getattr(self, name)) for slope, name in zip(gradient, shares, strict=True) if slope]
        influence = np.zeros(len(self.treated))
        for slope, part in parts:
            influence += slope * part.sorted_influence
        bounds = (-np.inf, 1.0) if metric == "net_benefit" else (0.0, 1000.0 if metric in COUNTS else 1.0)
        limits = partial(_from_parts, parts=[(slope, part.without_influence()) for slope, part in parts], bounds=bounds)
        return Estimate(metric, float(value), self.status.y, influence, self.level, limits)

    def _formula(self, metric: str) -> tuple[float, Gradient]:
        """The value of `metric`, and its derivatives in s, F₁ and F₀."""
        s, (f0, f1), p = self.share.value, self.groups.observed, self.threshold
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
