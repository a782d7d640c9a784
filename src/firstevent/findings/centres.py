"""Findings about centres, and the verdict on their pooled reports."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.core.words import listing, number, p_clause, plural
from firstevent.findings.evidence import Evidence
from firstevent.findings.finding import SEVERITIES, Finding
from firstevent.report.contents import MAY_BE_BIASED

HETEROGENEITY_ALPHA = 0.01
TESTED = {"oe_ratio": "the observed/expected ratio", "slope": "the calibration slope", "auc": "the AUC"}
GRAVE_TAU = (0.1, 0.25)
"""The standard deviations between centres, on a metric's pooling scale, that are a warning and serious."""


def centres_differ(evidence: Evidence) -> Finding | str:
    """Calibration or discrimination varies between centres by more than chance, by Cochran's Q."""
    if "heterogeneity" not in evidence.tables:
        raise NotEstimableError("no centres were given")
    evidence.require_sound_weights()
    table = evidence.table("heterogeneity").dropna(subset="p_value")
    rows = [row for row in table.to_dict("records") if row["metric"] in TESTED]
    if not rows:
        raise NotEstimableError("fewer than two centres are large enough to compare")
    differing = [row for row in rows if row["p_value"] * len(rows) < HETEROGENEITY_ALPHA]
    spans = [
        f"{TESTED[row['metric']]} would lie between {number(row['prediction_lower'])} and "
        f"{number(row['prediction_upper'])} (I² {row['i2']:.0%}, {p_clause(row['p_value'])})"
        for row in differing or rows
    ]
    if not differing:
        return f"no difference is clear; in a new centre {listing(spans)}"
    grade = np.searchsorted(GRAVE_TAU, max(row["tau"] for row in differing), side="right")
    names = listing(TESTED[row["metric"]] for row in differing)
    return Finding(
        SEVERITIES[grade],
        f"{names} {'differs' if len(differing) == 1 else 'differ'} between centres",
        f"Centres differ by more than chance. By the 95% prediction interval, in a new centre {listing(spans)}.",
        "Look in the forest plots for the centres that stand out, and for differences in case mix or recording. "
        "Check the risks locally, and recalibrate if need be, before using them in a new centre.",
    )


def centres_biased(evidence: Evidence) -> Finding | str:
    """Some centre's own report says that no weights can allow for its follow-up."""
    if not (centres := evidence.biased_centres):
        return "no centre's report says that its figures may be biased"
    return Finding(
        "warning",
        f"follow-up depends on risk in {listing(centres)}, {MAY_BE_BIASED}",
        f"In {listing(centres)}, no weights can allow for how follow-up depends on risk.",
        "Pool the other centres, or take an earlier horizon.",
    )


def pooled_verdict(evidence: Evidence, raised: Mapping[str, Finding]) -> str:
    """What the centres' own reports say together."""
    table = evidence.table("heterogeneity").dropna(subset="value")
    clauses = [
        f"{TESTED[row['metric']]} is {number(row['value'])} (95% CI {number(row['lower'])} to {number(row['upper'])})"
        for row in table.to_dict("records")
        if row["metric"] in TESTED
    ]
    if not clauses:
        return "Fewer than two of the centres are large enough for their figures to be pooled."
    n_centres = len(pd.unique(evidence.table("metrics_by")["level"]))
    sentences = [f"On average over {plural(n_centres, 'centre')}, {listing(clauses)}."]
    if biased := raised.get("censoring-depends-on-risk"):
        return f"{sentences[0]} But {biased.brief}."
    for row in table[table["metric"] == "oe_ratio"].to_dict("records"):
        if not row["lower"] <= 1 <= row["upper"]:
            sentences.append(f"So in the average centre the risks are too {'low' if row['value'] > 1 else 'high'}.")
    differ = raised.get("centres-differ")
    return " ".join(
        [*sentences, f"Beyond chance, {differ.brief}." if differ else "No difference between the centres is clear."]
    )
