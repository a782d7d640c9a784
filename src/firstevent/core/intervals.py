"""Confidence limits from a value, its standard error and a critical value."""

from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import special

from firstevent.core.arguments import argument
from firstevent.core.arrays import kish_size
from firstevent.core.checks import check_level
from firstevent.core.errors import NotEstimableError
from firstevent.core.timeline import Timeline
from firstevent.core.types import Floats

DWARFING = 15
_known: WeakKeyDictionary[Timeline, tuple[float, float]] = WeakKeyDictionary()


def effective_people(timeline: Timeline) -> float:
    """Kish's effective number of rows under the sampling weights."""
    return kish_size(timeline.weight)


def has_dominant_weights(timeline: Timeline) -> bool:
    """Whether the sampling weights are so unequal that they cost more than half of the rows.

    A quarter is enough if the typical weight dwarfs the lower quartile, as when all cases and a few others are drawn.
    """
    if not timeline.is_weighted:
        return False
    weight = timeline.weight
    kept = effective_people(timeline) / np.count_nonzero(weight)
    if not 0.5 <= kept < 0.75:
        return bool(kept < 0.5)
    return bool(weight @ weight / weight.sum() > DWARFING * np.quantile(weight[weight > 0], 0.25))


def degrees_of_freedom(timeline: Timeline) -> float:
    """One less than the number of equal clusters, and fewer if they are unequal or if a few weights dominate.

    Without clusters or dominant weights they are infinite.
    """
    return _small_sample(timeline)[0]


def _small_sample(timeline: Timeline) -> tuple[float, float]:
    if timeline not in _known:
        is_plain = timeline.cluster is None and not has_dominant_weights(timeline)
        _known[timeline] = (np.inf, 1.0) if is_plain else _satterthwaite(timeline)
    return _known[timeline]


def _satterthwaite(timeline: Timeline) -> tuple[float, float]:
    """The degrees of freedom of a weighted mean's sandwich variance, and its expectation over the true variance.

    If the units have shares p of the weight and their sums have variances v, their residuals have the covariance
    ``C = diag(v) + p·bᵀ + b·pᵀ``, with ``b = p·Σv/2 − v``. The two figures are ``tr(C)²/tr(C²)`` and ``tr(C)/Σv``.
    For m equal units they are m − 1 and (m − 1)/m, so dividing by the second is what a jackknife does.
    """
    row_share = timeline.weight / timeline.weight.sum()
    p = timeline.unit_sums(row_share)
    if np.count_nonzero(p) < 2:
        raise NotEstimableError(
            f"{argument('cluster')} needs at least two labels with a positive weight to give any interval"
        )
    v = timeline.unit_sums(row_share**2)
    v /= v.sum()
    b = p / 2 - v
    trace = float(1 + 2 * p @ b)
    trace_of_square = float(v @ v + 4 * (v * p) @ b + 2 * (p @ b) ** 2 + 2 * (p @ p) * (b @ b))
    if trace < 1e-6:  # one unit has all but all the weight, and what is left of the sums is rounding error
        return 1.0, max(trace, 1e-16)
    return max(round(trace**2 / trace_of_square, 6), 1.0), trace


def t_quantile(level: float, df: Any = np.inf) -> Any:
    """Student's two-sided quantile for each of `df`; by default, the normal one."""
    tail = (1 + level) / 2
    return np.where(np.isinf(df), special.ndtri(tail), special.stdtrit(df, tail))[()]


_known_quantile = lru_cache(maxsize=256)(t_quantile)


def critical_value(timeline: Timeline, level: float) -> float:
    """The two-sided normal quantile; with clusters or dominant weights Student's, corrected for the sandwich's bias."""
    df, shrinkage = _small_sample(timeline)
    return float(_known_quantile(check_level(level), df)) / shrinkage**0.5


def wald_p_value(timeline: Timeline, statistic: float, df: int = 1) -> float:
    """The p-value of a Wald chi-squared statistic; with few degrees of freedom, by Hotelling's distribution."""
    units, shrinkage = _small_sample(timeline)
    return hotelling_p_value(shrinkage * statistic, df, units)


def joint_wald_p_value(timeline: Timeline, values: Floats, covariance: Floats) -> float:
    """Wald's test that all of `values`, which have this `covariance`, are truly 0."""
    return wald_p_value(timeline, float(values @ np.linalg.lstsq(covariance, values)[0]), len(values))


def hotelling_p_value(statistic: float, df: int, units: float) -> float:
    """The p-value of a Wald statistic whose covariance has `units` degrees of freedom, which may be infinite."""
    if np.isinf(units):
        return float(special.chdtrc(df, statistic))
    spare = units - df + 1
    return float(special.fdtrc(df, spare, statistic * spare / (df * units))) if spare > 0 else np.nan


def symmetric(value: Any, se: Any, z: float, low: float = -np.inf, high: float = np.inf) -> tuple[Any, Any]:
    """Limits at ``value ± z·se``, ending at the edges of the statistic's range."""
    return np.maximum(value - z * se, low), np.minimum(value + z * se, high)


def in_unit_range(value: Any, se: Any, z: float) -> tuple[Any, Any]:
    """`symmetric` limits for a statistic that lies in [0, 1]."""
    return symmetric(value, se, z, 0.0, 1.0)


def log_symmetric(value: Any, _se: Any, z: float, relative_se: float) -> tuple[Any, Any]:
    """Limits for a ratio, symmetric on the log scale."""
    factor = np.exp(np.minimum(z * relative_se, 100.0))
    return value / factor, value * factor


def logit_symmetric(value: float, se: float, z: float, size: float) -> tuple[float, float]:
    """Limits for a probability, symmetric on the logit scale. At 0 or 1 they are Wilson's, on `size`.

    `size` counts those whose spread gives `se`, such as the cases. So `z` is turned into Student's quantile, by its
    first-order expansion, and the variance is divided by one less than `size`.
    """
    if not 1e-12 < value < 1 - 1e-12:
        return wilson(np.clip(value, 0.0, 1.0), 0.0, z, size)
    df = max(size - 1, 1.0)
    half_width = z * (1 + (min(z, 4.0) ** 2 + 1) / (4 * df)) * np.sqrt(1 + 1 / df) * se / (value * (1 - value))
    return special.expit(special.logit(value) - half_width), special.expit(special.logit(value) + half_width)


def effective_size(risk: Any, se: Any, size: Any) -> Any:
    """The binomial sample size that would give `se`; `size` stands in where the risk is 0 or 1 and has no variance."""
    spread = risk * (1 - risk)
    informative = (spread > 1e-12) & (se > 1e-12)
    return np.where(informative, spread / np.where(informative, se, 1.0) ** 2, size)


def wilson(risk: Any, se: Any, z: Any, size: Any, undecided: Any = 0.0) -> tuple[Any, Any]:
    """Wilson's limits for a risk, on its effective size.

    `undecided` is the share whose follow-up ran out, any of whom may yet be a case.
    """
    excess = z * z / np.maximum(effective_size(risk, se, size), 1e-100)

    def lower(p: Any) -> Any:  # this form is exactly 0 at 0
        return p * p / (p + excess / 2 + np.sqrt(excess * p * (1 - p) + excess * excess / 4))

    return lower(risk), 1 - lower(np.maximum(1 - risk - undecided, 0.0))
