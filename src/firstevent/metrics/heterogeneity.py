"""Performance over centres: its mean, its spread, and what a new centre can expect."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from firstevent.core.arrays import divide
from firstevent.core.estimate import Estimate
from firstevent.core.intervals import degrees_of_freedom
from firstevent.core.outcome import Outcome
from firstevent.core.scales import scale_of
from firstevent.core.types import Floats
from firstevent.core.variables import RARE
from firstevent.estimation.meta_analysis import cochran_q, meta_analyse
from firstevent.metrics.scores import Score

POOLED_METRICS = ("oe_ratio", "slope", "auc", "scaled_brier")
FEWEST_CASES_IN_CENTRE = 5
"""With fewer, the standard error of a slope, an AUC or a scaled Brier score can be so small as to swamp the rest."""

TOLERATED_BIAS = 0.5
"""In standard errors. Up to this a 95% interval still covers 92% of the time, and the usual figure is kept."""

MODEL_DF = 20
"""A centre's own variance counts for more than that fitted to all centres once it has more degrees of freedom."""

_UNBIASED = ("auc", "scaled_brier")  # their variances already divide by one less than the number of clusters
_ON_THE_SCALE = ("value", "lower", "upper", "prediction_lower", "prediction_upper")
_FIGURES = ("value", "se", "lower", "upper", "tau", "i2", "prediction_lower", "prediction_upper", "p_value")


class Clustered(NamedTuple):
    """The degrees of freedom between a centre's clusters, and what those add to the variances of its metrics."""

    df: float
    added: Mapping[str, float]


def between_clusters(scores: Mapping[str, Score], y: Outcome) -> Clustered:
    """How a centre's `scores` vary between the clusters of `y`, even if they are too few to give it intervals."""
    if len(y.timeline.cluster_shares) < 2:
        return Clustered(0.0, {})
    estimates = {name: score for name in POOLED_METRICS if isinstance(score := scores.get(name), Estimate)}
    added = {name: replace(each, y=y).se ** 2 - each.se**2 for name, each in estimates.items()}
    return Clustered(degrees_of_freedom(y.timeline), added)


def poolable(centres: pd.DataFrame) -> pd.DataFrame:
    """The centres' rows of ``metrics_by``, with a reason in place of each figure that is too unsteady to pool."""
    reasons = [_reason(row) for row in centres[["level", "metric", "n_events", "value", "se"]].itertuples()]
    table = centres.copy()
    unsteady = np.array([bool(reason) for reason in reasons])
    table.loc[unsteady, ["value", "se", "lower", "upper"]] = np.nan
    table["note"] = [reason or note for reason, note in zip(reasons, centres["note"], strict=True)]
    return table


def _reason(row: Any) -> str:
    if row.metric not in POOLED_METRICS or np.isnan(row.value):
        return ""
    if row.level == RARE:
        return "these are several small centres"
    if row.n_events < (1 if row.metric == "oe_ratio" else FEWEST_CASES_IN_CENTRE):
        return f"the centre has too few cases ({row.n_events:.0f}) for this figure to be pooled"
    return "" if row.se > 1e-10 else "this figure is at the edge of its range, and has no standard error"


def heterogeneity(centres: pd.DataFrame, clustered: Mapping[str, Clustered]) -> pd.DataFrame:
    """Pool the `poolable` rows of one model, cause and horizon. ``tau`` is on the scale that ``scale`` names."""
    metrics = [metric for metric in POOLED_METRICS if (centres["metric"] == metric).any()]
    return pd.DataFrame([_pooled(metric, centres, clustered) for metric in metrics])


def _pooled(metric: str, centres: pd.DataFrame, clustered: Mapping[str, Clustered]) -> dict[str, Any]:
    own, scale = centres[centres["metric"] == metric].dropna(subset=["value", "se"]), scale_of(metric)
    row = {"metric": metric, "n_centres": len(own), **dict.fromkeys(_FIGURES, np.nan), "scale": scale.name}
    if len(own) < 2:
        return row | {"note": "fewer than two centres have this figure"}
    value, se, cases = own[["value", "se", "n_events"]].to_numpy(float).T
    within = [clustered.get(level, Clustered(np.inf, {})) for level in own["level"]]
    df = np.array([each.df for each in within])
    variance, total_df, note = (se * scale.derivative(value)) ** 2, np.inf, None
    if np.isfinite(df).any() and np.median(df) > 0:  # else the clusters are the centres, or nearly so
        variance *= np.maximum(1 + np.array([each.added.get(metric, 0.0) for each in within]) / se**2, 1e-6)
        variance, total_df = _moderated(variance * (1 + divide(float(metric not in _UNBIASED), df)), df, cases)

    pooled = asdict(meta_analyse(scale.link(value), np.sqrt(variance), cautious=True))
    if np.isfinite(total_df):
        mean_square = cochran_q(scale.link(value), variance) / (len(own) - 1)
        pooled["p_value"] = float(fdtrc(len(own) - 1, total_df, mean_square))
    if metric == "oe_ratio":
        observed = centres[centres["metric"] == "observed"].set_index("level")["value"][own["level"]]
        bias = _log_ratio_bias(se / value, observed.to_numpy(float), pooled["tau"])
        if abs(bias) > TOLERATED_BIAS * pooled["se"]:
            pooled |= {name: pooled[name] - bias for name in _ON_THE_SCALE}
            note = f"the pooled ratio is multiplied by {np.exp(-bias):.3f}, to undo the bias from small centres"
    pooled |= {name: float(scale.inverse(pooled[name])) for name in _ON_THE_SCALE}
    pooled["se"] /= float(scale.derivative(pooled["value"]))
    return row | pooled | {"note": note}


def _moderated(variance: Floats, df: Floats, cases: Floats) -> tuple[Floats, float]:
    """Steadier versions of variances that have only `df` degrees of freedom each, and those that they have together.

    Each is drawn towards ``a/cases + b/clusters``, as people and clusters both vary, with a and b fitted to all the
    centres by maximum likelihood. A centre that is one cluster gets that variance, if it is more than its own.
    """
    weight, of_people, of_clusters = np.minimum(df, cases), 1 / cases, 1 / (df + 1)
    share = np.linspace(0.05, 0.95, 10)[:, None]
    models = share * of_people / of_people.mean() + (1 - share) * of_clusters / of_clusters.mean()
    models *= np.average(variance / models, axis=1, weights=weight)[:, None]
    model = models[np.argmin(np.log(models) @ weight)]
    moderated = variance + (model - variance) * MODEL_DF / (MODEL_DF + df)
    return np.where(df > 0, moderated, np.maximum(variance, model)), float(weight.sum())


def _log_ratio_bias(se: Floats, observed: Floats, tau: float) -> float:
    """The first-order bias of the weighted mean of log(observed/expected), from each centre's `se` on that scale.

    The logarithm lowers a centre's figure by v/2, where v = se². But v is in proportion to (1 − p)/p, for the observed
    risk p, so a centre that has more cases by chance also weighs more, which adds v²/((v + τ²)·(1 − p)). Neither
    shrinks as centres are added. Near p = 1 the variance has other sources, so p is held to 0.8.
    """
    variance = se**2
    weight = 1 / (variance + tau**2)
    return float(np.average(variance * (variance * weight / (1 - np.minimum(observed, 0.8)) - 0.5), weights=weight))


def as_metrics(pooled: pd.DataFrame) -> pd.DataFrame:
    """The rows of `heterogeneity`, with the columns of a report's ``metrics``."""
    return pooled.assign(censoring="by centre")[["metric", "value", "se", "lower", "upper", "censoring", "note"]]
