"""Performance over centres: its mean, its spread, and what a new centre can expect."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.scales import scale_of
from firstevent.core.variables import RARE
from firstevent.estimation.meta_analysis import meta_analyse

POOLED_METRICS = ("oe_ratio", "slope", "auc", "scaled_brier")
FEWEST_CASES_IN_CENTRE = 5
"""With fewer, the standard error of a slope, an AUC or a scaled Brier score can be so small as to swamp the rest."""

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


def heterogeneity(centres: pd.DataFrame) -> pd.DataFrame:
    """Pool the `poolable` rows of one model, cause and horizon. ``tau`` is on the scale that ``scale`` names."""
    rows: list[Mapping[str, Any]] = []
    for metric in (metric for metric in POOLED_METRICS if (centres["metric"] == metric).any()):
        value, se = centres.loc[centres["metric"] == metric, ["value", "se"]].dropna().to_numpy(float).T
        scale, figures = scale_of(metric), dict.fromkeys(_FIGURES, np.nan)
        if len(value) > 1:
            pooled = asdict(meta_analyse(scale.link(value), se * scale.derivative(value), cautious=True))
            as_they_are = ("tau", "i2", "p_value")
            figures = {
                name: pooled[name] if name in as_they_are else float(scale.inverse(pooled[name])) for name in figures
            }
            figures["se"] = pooled["se"] / float(scale.derivative(figures["value"]))
        note = None if len(value) > 1 else "fewer than two centres have this figure"
        rows.append({"metric": metric, "n_centres": len(value), **figures, "scale": scale.name, "note": note})
    return pd.DataFrame(rows)


def as_metrics(pooled: pd.DataFrame) -> pd.DataFrame:
    """The rows of `heterogeneity`, with the columns of a report's ``metrics``."""
    return pooled.assign(censoring="by centre")[["metric", "value", "se", "lower", "upper", "censoring", "note"]]
