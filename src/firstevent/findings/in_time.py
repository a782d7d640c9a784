"""The finding that a model's error is not the same at all times."""

from typing import Any

import numpy as np

from firstevent.core.errors import NotEstimableError
from firstevent.core.words import number, p_clause, percent, time_name
from firstevent.findings.evidence import Evidence
from firstevent.findings.finding import SEVERITIES, Finding, graded

LEVEL = 0.01


def error_changes_with_time(evidence: Evidence) -> Finding | str:
    """At some earlier time, the ratio of observed to expected risk is not what it is at the horizon."""
    table = evidence.table("calibration_in_time")
    evidence.require_cases()
    evidence.require_sound_weights()
    last, p_value = table.iloc[-1], evidence.row("calibration_in_time_tests")["p_value_change"]
    if np.isnan(p_value):
        raise NotEstimableError("every risk is 0")
    if p_value >= LEVEL:
        return f"the ratio of observed to expected risk shows no clear change with time ({p_clause(p_value)})"
    table = table.assign(in_proportion=table["expected"] * last["observed"] / last["expected"])
    clear = table[table["p_value_change"] < LEVEL]
    if "readings" in evidence.tables:  # moving the events by one step could change an early risk by this factor
        factor = 1 + evidence.table("readings")["step"].iloc[0] / clear["time"]
        clear = clear[~clear["observed"].between(clear["in_proportion"] / factor, clear["in_proportion"] * factor)]
    if clear.empty:
        raise NotEstimableError("the answer depends on how the times were rounded")

    def finding(row: dict[Any, Any]) -> Finding:
        early, late = (time_name(each["time"], evidence.about["time_unit"]) for each in (row, last))
        sooner = "earlier" if row["observed"] > row["in_proportion"] else "later"
        brief = (
            f"events come {sooner} than it predicts ({percent(row['observed'])} observed and "
            f"{percent(row['expected'])} predicted by {early})"
        )
        if (row["observed"] > row["expected"]) != (sooner == "earlier"):  # only the change of the ratio shows it
            brief = (
                f"its error changes with time ({percent(row['observed'])} observed and {percent(row['expected'])} "
                f"predicted by {early}, but {percent(last['observed'])} and {percent(last['expected'])} by {late})"
            )
        shown = (
            f"The error changes with time ({p_clause(row['p_value_change'])}). By {early} the observed risk is "
            f"{percent(row['observed'])} and the mean prediction {percent(row['expected'])}; by {late} they are "
            f"{percent(last['observed'])} and {percent(last['expected'])}, a ratio of "
            f"{number(last['observed'] / last['expected'])}."
        )
        step = "Judge the model at each horizon at which it will be used, and correct it at each, as Recalibrated does."
        return graded(evidence, row["observed"] - row["in_proportion"], row["in_proportion"], brief, shown, step)

    rows = sorted(clear.to_dict("records"), key=lambda row: -abs(row["observed"] - row["in_proportion"]))
    return min(map(finding, rows), key=lambda each: (each.negligible, -SEVERITIES.index(each.severity)))
