"""Performance over centres: its mean, its spread, and what a new centre can expect."""

from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from firstevent.core.scales import scale_of
from firstevent.core.types import Floats
from firstevent.core.variables import RARE
from firstevent.estimation.meta_analysis import meta_analyse

POOLED_METRICS = ("oe_ratio", "slope", "auc", "scaled_brier")
FEWEST_CASES_IN_CENTRE = 5
"""With fewer, the standard error of a slope, an AUC or a scaled Brier score can be so small as to swamp the rest."""

TOLERATED_BIAS = 0.5
"""In standard errors. Up to this a 95% interval still covers 92% of the time, and the usual figure is kept."""

_ON_THE_SCALE = ("value", "lower", "upper", "prediction_lower", "prediction_upper")
_FIGURES = ("value", "se", "lower", "upper", "tau", "i2", "prediction_lower", "prediction_upper", "p_value")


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


def heterogeneity(centres: pd.DataFrame, clustered: Collection[str] = ()) -> pd.DataFrame:
    """Pool the `poolable` rows of one model, cause and horizon. ``tau`` is on the scale that ``scale`` names.

    The standard error of a centre that is `clustered` may rest on a few clusters, and be far too small by chance. Its
    interval is then wider than the error implies. So it gets a further variance: from none, if the two agree, up to
    that which the centres have on average for as many cases.
    """
    rows: list[Mapping[str, Any]] = []
    for metric in (metric for metric in POOLED_METRICS if (centres["metric"] == metric).any()):
        own = centres[centres["metric"] == metric].dropna(subset=["value", "se"])
        value, se, lower, upper = own[["value", "se", "lower", "upper"]].to_numpy(float).T
        scale, figures = scale_of(metric), dict.fromkeys(_FIGURES, np.nan)
        note = None if len(value) > 1 else "fewer than two centres have this figure"
        if len(value) > 1:
            with np.errstate(divide="ignore"):
                implied = (scale.link(upper) - scale.link(lower)) / (2 * ndtri(0.975))
            on_scale, cases = se * scale.derivative(value), own["n_events"].to_numpy(float)
            is_unsure = own["level"].isin(clustered).to_numpy() & np.isfinite(implied) & (implied > on_scale)
            doubt = 1 - (on_scale / np.where(is_unsure, implied, on_scale)) ** 2
            on_scale = np.sqrt(on_scale**2 + doubt * np.mean(on_scale**2 * cases) / cases)
            pooled = asdict(meta_analyse(scale.link(value), on_scale, cautious=True))
            if metric == "oe_ratio":
                observed = centres[centres["metric"] == "observed"].set_index("level")["value"][own["level"]]
                bias = _log_ratio_bias(se / value, observed.to_numpy(float), pooled["tau"])
                if abs(bias) > TOLERATED_BIAS * pooled["se"]:
                    pooled |= {name: pooled[name] - bias for name in _ON_THE_SCALE}
                    note = f"the pooled ratio is multiplied by {np.exp(-bias):.3f}, to undo the bias from small centres"
            as_they_are = ("tau", "i2", "p_value")
            figures = {
                name: pooled[name] if name in as_they_are else float(scale.inverse(pooled[name])) for name in figures
            }
            figures["se"] = pooled["se"] / float(scale.derivative(figures["value"]))
        rows.append({"metric": metric, "n_centres": len(value), **figures, "scale": scale.name, "note": note})
    return pd.DataFrame(rows)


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
