"""One table from the versions that several imputations give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.imputed import Imputed
from firstevent.core.scales import IDENTITY, LOGIT, Scale, scale_of
from firstevent.core.types import Floats
from firstevent.core.variables import FEWEST_PEOPLE
from firstevent.estimation.rubin import pool_intervals, pool_p_values


@dataclass(frozen=True)
class Shape:
    """How to read a table.

    Attributes
    ----------
    rows : the columns that say what a row is about; those that a table lacks are passed over
    estimate : the column that ``se``, ``lower`` and ``upper`` belong to
    scale : that on which it is pooled, unless a column ``metric`` says
    along : where imputations have different rows, the column along which they are read off at the first one's
    """

    rows: Sequence[str] = ("model", "cause", "horizon", "reference", "threshold", "metric", "test", "time", "fault")
    estimate: str = "value"
    scale: Scale = IDENTITY
    along: str | None = None


MOST_PATTERNS = 15
_GROUPS = Shape(["group"], "observed", along="mean_predicted")
SHAPES = {
    "calibration": _GROUPS,
    "censoring_by_group": _GROUPS,
    "net_risks": _GROUPS,
    "groupings": Shape(["n_groups", "group"], "observed"),
    "subgroups": Shape(["by", "subgroup"], "observed"),
    "smooth": Shape(["predicted"], "observed", LOGIT, along="predicted"),
    "roc": Shape(["threshold"], along="threshold"),
    "net_benefit": Shape(["threshold"], "net_benefit"),
    "reclassification": Shape(["model", "cause", "horizon", "reference", "threshold", "move"], "observed"),
    "ranking_levels": Shape(["level"], "observed", along="high"),
    "calibration_in_time": Shape(["model", "cause", "horizon", "time"], "difference"),
    "incidence": Shape(["cause", "time"], "incidence"),
}
"""Any other table has the default `Shape`."""


def pool_table(name: str, tables: Sequence[pd.DataFrame], complete_df: float) -> pd.DataFrame:
    """Pool estimates and tests by Rubin's rules, and average the other numbers. Flags take the majority."""
    if name == "distribution":
        return _pool_histograms(tables)
    shape = SHAPES.get(name, Shape())
    first, values = _aligned(tables, shape)
    pooled: dict[Any, Any] = {column: first[column] for column in first}
    for column, each in values.items():
        kind, mean = first[column].to_numpy().dtype, np.where((each == each[0]).all(axis=0), each[0], each.mean(axis=0))
        pooled[column] = mean if kind.kind == "f" or np.isnan(mean).any() else np.round(mean).astype(kind)
        if column.startswith("p_value"):
            pooled[column] = pool_p_values(each)
    if {shape.estimate, "lower", "upper"} <= values.keys():
        by_metric = "metric" in first and "reference" not in first
        scales = [scale_of(metric) for metric in first["metric"]] if by_metric else [shape.scale] * len(first)
        for scale in dict.fromkeys(scales):
            rows = np.array([each is scale for each in scales]) & np.isfinite(pooled["lower"] + pooled["upper"])
            part = {column: each[:, rows] for column, each in values.items()}
            for column, numbers in _pool_estimates(part, shape.estimate, scale, complete_df).items():
                pooled[column][rows] = numbers
    return pd.DataFrame(pooled).reset_index(drop=True)


def _pool_estimates(values: dict[str, Floats], name: str, scale: Scale, complete_df: float) -> dict[str, Floats]:
    """A band is the pooled interval, widened on each side by as much as the imputations' own bands are."""
    pooled = pool_intervals(values[name], values["lower"], values["upper"], values.get("se"), scale, complete_df)
    t = pooled.critical_value()
    columns = dict(zip((name, "lower", "upper"), (pooled.value, *pooled.limits(t)), strict=True))
    for side, limit in enumerate(("lower", "upper")):
        if f"band_{limit}" not in values:
            continue
        ends = np.array([values[name], values[limit], values[f"band_{limit}"]])
        ends = np.clip(ends, 1e-15, 1 - 1e-15) if scale is LOGIT else ends
        centre, interval, band = pooled.scale.link(ends).sum(axis=1)
        widening = np.divide(band - centre, interval - centre, out=np.ones(len(t)), where=interval != centre)
        columns[f"band_{limit}"] = pooled.limits(t * widening)[side]
    if name == "observed":
        columns = {column: np.clip(numbers, 0, 1) for column, numbers in columns.items()}
    if "se" in values:
        columns["se"] = pooled.se
    if "p_value" in values and name == "value":
        columns["p_value"] = pooled.p_value()
    return columns


def _aligned(tables: Sequence[pd.DataFrame], shape: Shape) -> tuple[pd.DataFrame, dict[str, Floats]]:
    """The first table's rows that all can supply, and for each column of numbers an array with a row per imputation."""
    first = tables[0]
    labels = [column for column in shape.rows if column in first]
    numbers = [str(name) for name, kind in first.dtypes.items() if kind.kind in "biuf" and name not in labels]
    columns = first.columns.tolist()
    cells = [
        (table if table.columns.equals(first.columns) else table.reindex(columns=columns)).to_numpy(object)
        for table in tables
    ]
    keys = [list(map(tuple, each[:, [columns.index(name) for name in labels]].tolist())) for each in cells]
    values = [each[:, [columns.index(name) for name in numbers]].astype(float) for each in cells]
    if any(each != keys[0] for each in keys):
        if shape.along:
            places = [np.maximum(table[shape.along].to_numpy(float), -1e300) for table in tables]
            values = [_read_off(each, place, places[0]) for each, place in zip(values, places, strict=True)]
        else:
            positions = [{key: row for row, key in enumerate(each)} for each in keys]
            common = [key for key in keys[0] if all(key in each for each in positions)]
            first = first.iloc[[positions[0][key] for key in common]]
            values = [each[[place[key] for key in common]] for each, place in zip(values, positions, strict=True)]
    return first, dict(zip(numbers, np.array(values).transpose(2, 0, 1), strict=True))


def _read_off(values: Floats, places: Floats, wanted: Floats) -> Floats:
    order = np.argsort(places)
    return np.column_stack([np.interp(wanted, places[order], column[order]) for column in values.T])


def _pool_histograms(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The mean counts, in the bins of the histogram that reaches highest."""
    widest = max(tables, key=lambda table: table["high"].iloc[-1])
    through = [np.interp(widest["high"], table["high"], table["n"].cumsum()) for table in tables]
    return widest.assign(n=np.diff(np.round(np.mean(through, axis=0)), prepend=0).astype(int))


def missingness_tables(imputed: Imputed | None) -> dict[str, list[dict[str, Any]]]:
    """How often each variable, and each combination of them, was imputed. Rare combinations are counted together."""
    if imputed is None:
        return {}
    counts, patterns = imputed.missing.sum(), imputed.patterns
    shown = (patterns["n"] >= FEWEST_PEOPLE) & (patterns.index < MOST_PATTERNS)
    found = [
        (", ".join(names) or "(none)", n)
        for names, n in zip(patterns["missing"][shown], patterns["n"][shown], strict=True)
    ]
    found += [("(other combinations)", patterns["n"][~shown].sum())] if not shown.all() else []
    return {
        "missingness": [
            {"variable": str(name), "n_missing": int(n), "share": n / imputed.n_rows} for name, n in counts.items()
        ],
        "missing_patterns": [{"missing": names, "n": int(n), "share": n / imputed.n_rows} for names, n in found],
    }
