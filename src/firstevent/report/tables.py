"""A report's tables as pandas frames and as rows, and the columns that each is known to have."""

import math
from typing import Any

import numpy as np
import pandas as pd

KEY = ("model", "cause", "horizon")

_ESTIMATE = "value se lower upper"
_GROUP = "n mean_predicted observed lower upper difference n_events n_competing n_censored n_at_risk"
_CURVE = "predicted observed lower upper"
_METRICS = f"metric {_ESTIMATE}"
_CONTRASTS = f"reference metric {_ESTIMATE} p_value"
_NET_BENEFIT = "threshold net_benefit lower upper treat_all"
COLUMNS = {
    name: tuple(columns.split())
    for name, columns in {
        "metrics": _METRICS,
        "calibration": f"group {_GROUP}",
        "contrasts": _CONTRASTS,
        "findings": "code severity message",
        "checks": "code status note",
        "verdicts": "verdict",
        "noise": "metric value",
        "group_tests": "test p_value",
        "smooth": _CURVE,
        "distribution": "low high n",
        "groupings": f"n_groups group {_GROUP}",
        "subgroups": f"by subgroup {_GROUP} p_value",
        "subgroup_search": f"subgroup {_GROUP} p_value",
        "censoring_by_group": "group under_observation",
        "weights": "n n_events largest_weight effective_n",
        "other_censoring": _METRICS,
        "roc": "sensitivity specificity",
        "net_benefit": _NET_BENEFIT,
        "brier_decomposition": "miscalibration discrimination uncertainty",
        "scores_in_time": _METRICS,
        "integrated_brier": f"start n_times {_ESTIMATE}",
        "accuracy": "accuracy weighted_accuracy",
        "incidence": "time incidence lower upper n_at_risk",
        "optimism": "metric apparent corrected harrell",
        "apparent_metrics": _METRICS,
        "apparent_calibration": f"group {_GROUP}",
        "apparent_smooth": _CURVE,
        "instability": "predicted lower lower_quartile median upper_quartile upper",
        "metrics_by": f"variable level n n_events {_METRICS}",
        "calibration_by": f"variable level group {_GROUP}",
        "net_benefit_by": f"variable level {_NET_BENEFIT}",
        "contrasts_by": f"variable level {_CONTRASTS}",
        "findings_by": "variable level code severity message",
        "level_contrasts": f"variable level {_CONTRASTS}",
        "heterogeneity": "metric n_centres value lower upper tau i2 prediction_lower prediction_upper",
        "classification": f"threshold {_METRICS}",
        "per_thousand": f"threshold {_METRICS}",
        "classification_contrasts": f"threshold {_CONTRASTS}",
        "reclassification": "reference threshold move n share observed lower upper",
        "calibration_in_time": "time observed expected difference lower upper",
        "calibration_in_time_tests": "p_value",
        "ranking_levels": "level n n_events observed lower upper",
        "missingness": "variable n_missing share",
        "missing_patterns": "missing n share",
        "characteristics": "variable level n share median lower_quartile upper_quartile n_missing",
    }.items()
}
"""The columns, after the key, that a report's written forms rely on. A table may have more."""

_OBJECT_COLUMNS = {"model", "cause", "note"}


def as_table(name: str, rows: Any) -> pd.DataFrame:
    """A list of dicts as a report's table: the key's columns first, and NaN for a missing number."""
    names = dict.fromkeys([*KEY, *(() if rows else COLUMNS.get(name, ()))])
    for row in rows:
        names.update(row)
    columns: dict[str, Any] = {}
    for column in names:
        cells = [row.get(column) for row in rows]
        kinds = set(map(type, cells))
        has_text = any(issubclass(kind, str) for kind in kinds)
        if column in _OBJECT_COLUMNS or (has_text and len(kinds) > 1):
            columns[column] = pd.Series(np.array([plain(cell) for cell in cells], object), dtype=object, copy=False)
        elif has_text:
            columns[column] = cells
        else:
            columns[column] = np.array([np.nan if cell is None or cell == -math.inf else cell for cell in cells])
    return pd.DataFrame(columns, copy=False)


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows of `table` as dicts of built-in values."""
    names = table.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in table.to_numpy(object).tolist()]


def plain(cell: Any) -> Any:
    """A cell as a built-in value; None if it is missing or infinite."""
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell
