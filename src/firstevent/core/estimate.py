"""A statistic with its influence values, from which intervals and paired contrasts follow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtr

from firstevent.core.checks import check_level
from firstevent.core.errors import InputError
from firstevent.core.intervals import critical_value, joint_wald_p_value, symmetric, t_quantile, wald_p_value
from firstevent.core.outcome import Outcome
from firstevent.core.roots import secant_root
from firstevent.core.types import Floats

_LARGEST_CRITICAL_VALUE = 40.0


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """A statistic with its standard error and confidence limits. Statistics return it; it cannot be changed.

    The standard error is the infinitesimal jackknife: the root of the sum of the squared influence values, which are
    first summed within clusters. Keeping those values lets `compare` contrast two estimates on the same people.

    Attributes
    ----------
    kind : str
        Which statistic this is; `compare` takes two of a kind.
    value, se, lower, upper : float
        The estimate, its standard error and its confidence limits.
    y : Outcome
        The people it is about.
    influence, sorted_influence : array of shape (n,)
        The influence values, in row order and in time order.
    level : float
        The confidence level.
    limits : function
        Turns the value, the standard error and a critical value into confidence limits.
    sample_variance : bool
        Whether the variance of the influence values divides by n − 1, as is usual for scores.
    further_variance : float
        Variance that the influence values do not hold, such as that between imputations or refits.
    df : float or None
        The degrees of freedom of a pooled estimate. Without them, those of the clusters and weights of `y` apply.
    missing_information : float or None
        For an estimate pooled over imputations, the share of information that is missing.

    References
    ----------
    Efron B. The Jackknife, the Bootstrap and Other Resampling Plans. SIAM, 1982.

    Examples
    --------
    >>> risk = fe.aalen_johansen(fe.Outcome([1, 2, 3, 4], [1, 2, 1, 0])).at(3, cause=1)
    >>> risk.value, risk.se
    (0.5, 0.25)
    """

    kind: str
    value: float
    y: Outcome
    sorted_influence: Floats
    level: float = 0.95
    limits: Callable[[float, float, float], tuple[Any, Any]] = field(default=symmetric)
    sample_variance: bool = False
    further_variance: float = 0.0
    df: float | None = None
    missing_information: float | None = None

    def __post_init__(self) -> None:
        check_level(self.level)

    @property
    def influence(self) -> Floats:
        """The derivative of the value in the logarithm of each row's weight, in row order."""
        return self.y.timeline.unsort(self.sorted_influence)

    @cached_property
    def se(self) -> float:
        """The root of `further_variance` plus the squared influence values, first summed within clusters."""
        if not self.sorted_influence.size:
            return float(np.sqrt(self.further_variance))
        sums = self.y.timeline.unit_sums(self.sorted_influence)
        correction = len(sums) / max(len(sums) - 1, 1) if self.sample_variance else 1.0
        return float(np.sqrt(sums @ sums * correction + self.further_variance))

    @cached_property
    def _interval(self) -> tuple[Any, Any]:
        if self.df is None:
            return self.limits(self.value, self.se, critical_value(self.y.timeline, self.level))
        return self.limits(self.value, self.se, float(t_quantile(self.level, self.df)))

    @property
    def lower(self) -> float:
        """The lower confidence limit."""
        return float(self._interval[0])

    @property
    def upper(self) -> float:
        """The upper confidence limit."""
        return float(self._interval[1])

    def without_influence(self) -> Estimate:
        """Give the same figures in constant memory.

        Returns
        -------
        Estimate
            It can no longer be compared or averaged.
        """
        return replace(self, sorted_influence=np.empty(0), further_variance=self.se**2)

    def p_value_against(self, null: float) -> float:
        """Test a true value, by finding the level at which the confidence interval just reaches it.

        Parameters
        ----------
        null : float

        Returns
        -------
        float
            The two-sided p-value.
        """
        distance, side = abs(null - self.value), int(null > self.value)

        def shortfall(z: float) -> float:
            return distance - abs(float(self.limits(self.value, self.se, z)[side]) - self.value)

        guess = distance / max(self.se, 1e-300)
        z = 0.0 if distance < 1e-12 else secant_root(shortfall, distance, guess, _LARGEST_CRITICAL_VALUE)
        return wald_p_value(self.y.timeline, z**2) if self.df is None else float(2 * stdtr(self.df, -z))

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        numbers = ", ".join(f"{name}={getattr(self, name):.4g}" for name in ("value", "se", "lower", "upper"))
        return f"{type(self).__name__}({self.kind}: {numbers})"


class Contrast(Estimate):
    """The difference of two estimates, as `compare` returns it: an `Estimate` with a p-value.

    Attributes
    ----------
    p_value : float
        Two-sided, for no difference.
    kind, value, y, sorted_influence, level, limits, sample_variance, further_variance, df, missing_information
        As in `Estimate`.

    Examples
    --------
    >>> risk = fe.aalen_johansen(fe.Outcome([1, 2, 3, 4], [1, 2, 1, 0])).at(3, cause=1)
    >>> fe.compare(risk, risk).p_value
    1.0
    """

    @property
    def p_value(self) -> float:
        """Two-sided, for no difference."""
        if self.se < 1e-14:  # only rounding error is left
            return float(abs(self.value) < 1e-12)
        if self.df is not None:
            return self.p_value_against(0.0)
        return wald_p_value(self.y.timeline, (self.value / self.se) ** 2)


def compare(a: Any, b: Any, *, level: float | None = None) -> Any:
    """Estimate ``a − b``, for two estimates of one kind on the same people in the same row order.

    The difference is paired: its influence values are the differences of theirs. The predictions are taken as fixed.

    Parameters
    ----------
    a, b : Estimate, or results of `net_benefit` or of `classification`
    level : float, optional
        The confidence level; by default theirs.

    Returns
    -------
    Contrast, or ThresholdContrasts for results at thresholds

    References
    ----------
    Blanche P, Dartigues JF, Jacqmin-Gadda H. Stat Med 2013;32:5381.

    Examples
    --------
    >>> y, at = fe.Outcome([1, 2, 3, 4], [1, 2, 1, 0]), {"cause": 1, "horizon": 3}
    >>> sharp, flat = fe.brier_score(y, [0.9, 0.1, 0.9, 0.1], **at), fe.brier_score(y, [0.5] * 4, **at)
    >>> round(fe.compare(sharp, flat).value, 2)
    -0.24
    """
    if hasattr(a, "minus"):  # tables of figures at thresholds
        return a.minus(b, level=level)
    if not isinstance(a, Estimate) or not isinstance(b, Estimate):
        raise InputError(f"compare needs two Estimates, got {type(a).__name__} and {type(b).__name__}")
    if a.kind != b.kind:
        raise InputError(f"compare needs two estimates of one kind, got {a.kind} and {b.kind}")
    if not a.y.same_people(b.y):
        raise InputError("compare needs estimates on the same people in the same row order, but the outcomes differ")
    if a.further_variance or b.further_variance:
        raise InputError("compare needs estimates that have not been pooled; compare within each draw, and pool that")
    if level is None and a.level != b.level:
        raise InputError(f"level is needed, because the estimates have levels {a.level} and {b.level}")
    influence = a.sorted_influence - b.sorted_influence
    level = a.level if level is None else level
    return Contrast(a.kind, a.value - b.value, a.y, influence, level, sample_variance=a.sample_variance)


def joint_p_value(estimates: Sequence[Estimate], null: Sequence[float]) -> float:
    """Test that the estimates, on the same people, all have their `null` values."""
    y = estimates[0].y
    gap = np.array([estimate.value for estimate in estimates]) - null
    variance = y.timeline.covariance([estimate.sorted_influence for estimate in estimates])
    return joint_wald_p_value(y.timeline, gap, variance)
