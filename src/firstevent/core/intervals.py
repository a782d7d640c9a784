"""Confidence limits from a value, its standard error and a critical value."""

from typing import Any

import numpy as np
from scipy import special

from firstevent.core.checks import check_level
from firstevent.core.errors import NotEstimableError
from firstevent.core.timeline import Timeline


def degrees_of_freedom(timeline: Timeline) -> float:
    """Infinite without clusters; one less than their number if they are equal in weight, and fewer if not."""
    return _small_sample(timeline)[0]


def _small_sample(timeline: Timeline) -> tuple[float, float]:
    """Satterthwaite's degrees of freedom for a mean, and how much unequal clusters shrink its sandwich variance."""
    if timeline.cluster is None:
        return np.inf, 1.0
    share = timeline.cluster_shares
    if len(share) < 2:
        raise NotEstimableError("cluster needs at least two labels with a positive weight to give any interval")
    squares, cubes = float(share @ share), float(share**2 @ share)
    return round((1 - squares) ** 2 / (squares - 2 * cubes + squares**2), 6), (1 - squares) / (1 - 1 / len(share))


def critical_value(timeline: Timeline, level: float) -> float:
    """The two-sided normal quantile, or Student's with clusters."""
    tail, (df, shrinkage) = (1 + check_level(level)) / 2, _small_sample(timeline)
    return float(special.ndtri(tail) if np.isinf(df) else special.stdtrit(df, tail) / np.sqrt(shrinkage))


def wald_p_value(timeline: Timeline, statistic: float, df: int = 1) -> float:
    """The p-value of a Wald chi-squared statistic; with clusters, by Hotelling's distribution."""
    units, shrinkage = _small_sample(timeline)
    if np.isinf(units):
        return float(special.chdtrc(df, statistic))
    spare = units - df + 1
    return float(special.fdtrc(df, spare, shrinkage * statistic * spare / (df * units))) if spare > 0 else np.nan


def symmetric(value: Any, se: Any, z: float, low: float = -np.inf, high: float = np.inf) -> tuple[Any, Any]:
    """Limits at ``value ± z·se``, ending at the edges of the statistic's range."""
    return np.maximum(value - z * se, low), np.minimum(value + z * se, high)


def log_symmetric(value: Any, _se: Any, z: float, relative_se: float) -> tuple[Any, Any]:
    """Limits for a ratio, symmetric on the log scale."""
    return value * np.exp(-z * relative_se), value * np.exp(z * relative_se)


def effective_size(risk: Any, se: Any, size: Any) -> Any:
    """The binomial sample size that would give `se`; `size` stands in where the risk is 0 or 1 and has no variance."""
    spread = risk * (1 - risk)
    informative = (spread > 1e-12) & (se > 1e-12)
    return np.where(informative, spread / np.where(informative, se, 1.0) ** 2, size)


def wilson(risk: Any, se: Any, z: float, size: Any, undecided: Any = 0.0) -> tuple[Any, Any]:
    """Wilson's limits for a risk, on its effective size.

    `undecided` is the share whose follow-up ran out, any of whom may yet be a case.
    """
    pull = z * z / np.maximum(effective_size(risk, se, size), 1e-100)

    def lower(p: Any) -> Any:  # this form is exactly 0 at 0
        return p * p / (p + pull / 2 + np.sqrt(pull * p * (1 - p) + pull * pull / 4))

    return lower(risk), 1 - lower(np.maximum(1 - risk - undecided, 0.0))
