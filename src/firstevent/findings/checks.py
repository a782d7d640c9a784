"""Reading the results as a statistician would: each check raises a finding, comes out clear, or cannot run."""

from collections.abc import Callable, Mapping

import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.findings import calibration, data, design, predictions, rounding, subgroups
from firstevent.findings.censoring import censoring_depends_on_risk
from firstevent.findings.centres import centres_differ
from firstevent.findings.evidence import Evidence
from firstevent.findings.finding import SEVERITIES, Finding
from firstevent.findings.in_time import error_changes_with_time
from firstevent.findings.missing import missing_predictors
from firstevent.findings.verdict import verdict

type Check = Callable[[Evidence], Finding | str]

CHECKS: dict[str, Check] = {
    "in-sample-predictions": predictions.in_sample,
    "reversed-predictions": predictions.reversed_order,
    "underprediction": calibration.underprediction,
    "overprediction": calibration.overprediction,
    "ignores-competing-events": calibration.ignores_competing_events,
    "error-changes-with-risk": calibration.error_changes_with_risk,
    "uneven-errors": calibration.uneven_errors,
    "error-changes-with-time": error_changes_with_time,
    "subgroup-miscalibration": subgroups.subgroup_miscalibration,
    "centres-differ": centres_differ,
    "unstable-grouping": calibration.unstable_grouping,
    "censoring-depends-on-risk": censoring_depends_on_risk,
    "missing-predictors": missing_predictors,
    "coarse-times": rounding.coarse_times,
    "few-events": data.few_events,
    "few-clusters": design.few_clusters,
    "dominant-weights": design.dominant_weights,
    "short-follow-up": data.short_follow_up,
    "sparse-group": data.sparse_group,
    "narrow-predictions": predictions.narrow,
    "incoherent-predictions": predictions.incoherent,
    "boundary-risks": predictions.on_boundary,
}
"""Each returns a `Finding`, or the evidence that it is clear, or raises `NotEstimableError` if it cannot run."""


def check(
    evidence: Evidence,
    chosen: Mapping[str, Check] = CHECKS,
    conclude: Callable[[Evidence, Mapping[str, Finding]], str] = verdict,
) -> dict[str, pd.DataFrame]:
    """The ``checks`` of one key, its ``findings``, the gravest first, and its verdict."""
    checks, findings, raised = [], [], {}
    for code, run in chosen.items():
        try:
            result = run(evidence)
        except NotEstimableError as error:
            checks.append((code, "not-run", str(error)))
            continue
        if isinstance(result, Finding):
            raised[code] = result
            checks.append((code, "raised", result.brief))
            findings.append((code, result.severity, f"{result.evidence} {result.next_step}"))
        else:
            checks.append((code, "clear", result))
    findings.sort(key=lambda row: -SEVERITIES.index(row[1]))
    return {
        "findings": pd.DataFrame(findings, columns=["code", "severity", "message"]),
        "checks": pd.DataFrame(checks, columns=["code", "status", "note"]),
        "verdicts": pd.DataFrame({"verdict": [conclude(evidence, raised)]}),
    }
