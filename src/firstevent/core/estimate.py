"""A statistic with its influence values, from which intervals and paired contrasts follow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from firstevent.core.checks import check_level
from firstevent.core.errors import InputError
from firstevent.core.intervals import critical_value, symmetric, wald_p_value
from firstevent.core.outcome import Outcome
from firstevent.core.types import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """A statistic, with ``value``, ``se``, ``lower``, ``upper`` and ``influence``.

    Attributes
    ----------
    kind : which statistic this is; `compare` takes two of a kind
    sorted_influence : the influence values in the time order of `y`
    limits : turns the value, the standard error and a critical value into confidence limits
    sample_variance : whether the variance of the influence values divides by n − 1, as is usual for scores
    """

    kind: str
    value: float
    y: Outcome
    sorted_influence: Floats
    level: float = 0.95
    limits: Callable[[float, float, float], tuple[Any, Any]] = field(default=symmetric)
    sample_variance: bool = False

    def __post_init__(self) -> None:
        check_level(self.level)

    @property
    def influence(self) -> Floats:
        """The derivative of the value in the logarithm of each row's weight, in row order."""
        return self.y.timeline.unsort(self.sorted_influence)

    @cached_property
    def se(self) -> float:
        """The root of the sum of squared influence values, which are first summed within clusters."""
        sums = self.y.timeline.unit_sums(self.sorted_influence)
        correction = len(sums) / max(len(sums) - 1, 1) if self.sample_variance else 1.0
        return float(np.sqrt(sums @ sums * correction))

    @cached_property
    def _interval(self) -> tuple[Any, Any]:
        return self.limits(self.value, self.se, critical_value(self.y.timeline, self.level))

    @property
    def lower(self) -> float:
        """The lower confidence limit."""
        return float(self._interval[0])

    @property
    def upper(self) -> float:
        """The upper confidence limit."""
        return float(self._interval[1])

    def without_influence(self) -> "Estimate":
        """The same figures in constant memory; it can no longer be compared or averaged."""
        light = replace(self, sorted_influence=np.empty(0))
        vars(light)["se"] = self.se
        return light

    def excludes(self, null: float, alpha: float) -> bool:
        """Whether `null` lies outside the interval of level 1 − `alpha`, by more than rounding error."""
        lower, upper = self.limits(self.value, self.se, critical_value(self.y.timeline, 1 - alpha))
        return bool(null < lower - 1e-12 or null > upper + 1e-12)

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        numbers = ", ".join(f"{name}={getattr(self, name):.4g}" for name in ("value", "se", "lower", "upper"))
        return f"{type(self).__name__}({self.kind}: {numbers})"


class Contrast(Estimate):
    """The difference of two estimates on the same people."""

    @property
    def p_value(self) -> float:
        """Two-sided, for no difference."""
        if self.se < 1e-14:  # only rounding error is left
            return float(abs(self.value) < 1e-12)
        return wald_p_value(self.y.timeline, (self.value / self.se) ** 2)


def compare(a: Estimate, b: Estimate, *, level: float | None = None) -> Contrast:
    """Estimate ``a − b``, for two estimates of one kind on the same people in the same row order."""
    if not isinstance(a, Estimate) or not isinstance(b, Estimate):
        raise InputError(f"compare needs two Estimates, got {type(a).__name__} and {type(b).__name__}")
    if a.kind != b.kind:
        raise InputError(f"compare needs two estimates of one kind, got {a.kind} and {b.kind}")
    if not a.y.same_people(b.y):
        raise InputError("compare needs estimates on the same people in the same row order, but the outcomes differ")
    if level is None and a.level != b.level:
        raise InputError(f"level is needed, because the estimates have levels {a.level} and {b.level}")
    influence = a.sorted_influence - b.sorted_influence
    level = a.level if level is None else level
    return Contrast(a.kind, a.value - b.value, a.y, influence, level, sample_variance=a.sample_variance)


def average(estimates: Sequence[Estimate]) -> Estimate:
    """Average repeats on the same people: each person's influence values are averaged, so nobody counts twice."""
    if len(estimates) == 1:
        return estimates[0]
    influence = sum(estimate.sorted_influence for estimate in estimates) / len(estimates)
    value = float(np.mean([estimate.value for estimate in estimates]))
    return replace(estimates[0], value=value, sorted_influence=np.asarray(influence))


def covariance(y: Outcome, influence: Floats) -> Floats:
    """The covariance of several statistics, from one row of influence values in time order for each."""
    sums = y.timeline.unit_sums(influence.T)
    return sums.T @ sums


def joint_p_value(estimates: Sequence[Estimate], null: Sequence[float]) -> float:
    """Test that the estimates, on the same people, all have their `null` values."""
    y = estimates[0].y
    gap = np.array([estimate.value for estimate in estimates]) - null
    variance = covariance(y, np.array([estimate.sorted_influence for estimate in estimates]))
    return wald_p_value(y.timeline, float(gap @ np.linalg.pinv(variance) @ gap), len(gap))
