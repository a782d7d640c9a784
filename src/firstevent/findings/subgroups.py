"""The finding that, at equal predictions, a subgroup fares differently from the others."""

import numpy as np
import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.core.words import p_clause, percent, points
from firstevent.findings.claims import LEVELS
from firstevent.findings.evidence import Evidence
from firstevent.findings.finding import Finding, graded, people, signed_points


def subgroup_miscalibration(evidence: Evidence) -> Finding | str:
    """A named subgroup, or one found by search and confirmed, departs from the calibration of the others."""
    evidence.require_sound_weights()
    found, clear, reasons = [], [], []
    for name, describe in [("subgroups", _named_subgroup), ("subgroup_search", _found_subgroup)]:
        try:
            row, label, source = describe(evidence.table(name))
        except NotEstimableError as error:
            reasons.append(str(error))
            continue
        p, departure = p_clause(row.p_value), signed_points(row.departure)
        if not row.p_value < LEVELS["subgroups"]:
            clear.append(f"where {label}, the gap departs from the others' by {departure} points ({p})")
            continue
        shown = (
            f"Where {label} ({people(int(row.n))}{source}), {percent(row.observed)} was observed (95% CI "
            f"{percent(row.lower)} to {percent(row.upper)}) against {percent(row.mean_predicted)} predicted. At equal "
            f"predictions their risk differs from the others' by {departure} percentage points ({p})."
        )
        found.append((abs(row.departure), row.mean_predicted, label, shown))
    if not found and not clear:
        raise NotEstimableError(", and ".join(dict.fromkeys(reasons)))
    if not found:
        return "; ".join(clear + reasons)
    size, base, label, _ = max(found)
    brief = f"its errors differ between subgroups, by {points(size)} percentage points where {label}"
    step = "Add what defines the subgroup to the model, or recalibrate within it."
    shown = " ".join([*(shown for *_, shown in found), "Such errors can cancel in the overall plot."])
    return graded(evidence, size, base, brief, shown, step)


def _named_subgroup(table: pd.DataFrame) -> tuple[pd.Series, str, str]:
    """The subgroup that stands out most, with its p-value corrected for the number of variables.

    Of two subgroups, which depart from each other alike, the one further from its predictions is named.
    """
    tested = table[table["z"].abs() > 0]
    if tested.empty:
        raise NotEstimableError("fewer than two subgroups have enough people followed to the horizon")
    n_variables = tested["by"].nunique()
    tested = tested[tested["by"] == tested.sort_values("p_value", kind="stable")["by"].iloc[0]]
    row = tested.iloc[int(np.argmax(tested["z" if len(tested) > 2 else "difference"].abs()))].copy()
    row["p_value"] = min(1.0, n_variables * row["p_value"])
    return row, f"{row['by']} = {row['subgroup']}", ""


def _found_subgroup(table: pd.DataFrame) -> tuple[pd.Series, str, str]:
    row = table.iloc[0]
    return row, row["subgroup"], " not used to find this subgroup"
