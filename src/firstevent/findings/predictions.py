"""Findings about the predictions themselves."""

from functools import partial

import numpy as np

from firstevent.core.errors import NotEstimableError
from firstevent.core.links import BOUNDARY_MARGIN
from firstevent.core.words import number, percent, plural, points
from firstevent.findings.evidence import Evidence
from firstevent.findings.finding import Finding, interval, people, severity_of

REVERSAL_ALPHA, FEWEST_TO_REVERSE = 0.01, 5
NARROW_ODDS_RATIO = 2.0


def in_sample(evidence: Evidence) -> Finding | str:
    """The model is judged on the people it was fitted to."""
    seen, source = evidence.about["fitted_to_these_people"][evidence.key.model], evidence.about["source"]
    if seen:
        shown = "The outcomes are the very ones that this model was fitted to"
    elif source == "apparent":
        shown = "These are stated to be apparent predictions, made for the people that the model was fitted to"
    elif source == "cross-validated":
        return "each person's risk comes from a fit without them"
    elif seen is None:
        raise NotEstimableError("the data that the model was fitted to are not known")
    else:
        return "these outcomes are not the set that the model was fitted to; a partial overlap would go unseen"
    return Finding(
        "serious",
        "it is judged on its own training data, which flatters it",
        f"{shown} ({evidence.about['n']:,} people), so every figure is optimistic.",
        "Validate on other people, or cross-validate.",
    )


def reversed_order(evidence: Evidence) -> Finding | str:
    """Cases have clearly lower risks than non-cases."""
    auc = evidence.metric("auc")
    shown = f"AUC is {number(auc.value)} ({interval(auc)})"
    if min(evidence.n_cases, evidence.row("weights")["n_non_cases"]) < FEWEST_TO_REVERSE:
        raise NotEstimableError(f"it needs {FEWEST_TO_REVERSE} cases and as many known non-cases")
    if auc.value >= 0.5 or not auc.p_value < REVERSAL_ALPHA:
        return f"the {shown}"
    if evidence.may_be_biased and not _groups_fall(evidence):
        evidence.require_sound_weights()
    return Finding(
        "serious" if auc.value < 0.45 else "warning",
        "its risks look reversed",
        f"Those who had the event were given lower risks than those who did not: the {shown}. Nothing was flipped.",
        "Check whether the column holds survival probabilities, or the risks of another event.",
    )


def _groups_fall(evidence: Evidence) -> bool:
    """Whether, of the groups that are followed to the horizon, the highest clearly fares better than the lowest."""
    followed = evidence.groups[~evidence.groups["is_lost"]]
    return len(followed) > 1 and followed["upper"].iloc[-1] < followed["lower"].iloc[0]


def narrow(evidence: Evidence) -> Finding | str:
    """Nearly everyone has nearly the same risk."""
    row = evidence.row("risk_range")
    shown = f"90% of the risks lie between {percent(row['low'])} and {percent(row['high'])}"
    if row["low"] == row["high"]:
        shown = f"At least 90% of the risks are {percent(row['low'])}"
    if row["log_odds_ratio"] >= np.log(NARROW_ODDS_RATIO):
        return shown
    return Finding(
        "warning",
        "its risks hardly differ between people",
        f"{shown}.",
        "Calibration is shown for that range only, and such risks will seldom change a decision.",
    )


def incoherent(evidence: Evidence) -> Finding | str:
    """A model's risks sum above 1 over causes, or fall as the horizon grows."""
    table = evidence.table("coherence")
    counts, largest = dict(zip(table["fault"], table["n"], strict=True)), table["largest"].max()
    if not any(counts.values()):
        return f"nobody's risks {' or '.join(counts)}"
    who = people if evidence.about["n_rows"] == evidence.about["n"] else partial(plural, noun="row")
    parts = [f"for {who(count)} the risks {how}" for how, count in counts.items() if count]
    return Finding(
        severity_of(largest, 1.0),
        "some of its risks contradict each other",
        f"{' and '.join(parts).capitalize()}, by up to {points(largest)} percentage points.",
        "Separate models for each cause or horizon do this. Check the columns, or use one model for all of them.",
    )


def on_boundary(evidence: Evidence) -> Finding | str:
    """Some risks are exactly 0 or 1."""
    row = evidence.row("risk_range")
    n_boundary, refuted = row["n_boundary"], row["n_refuted"]
    if not n_boundary:
        return "no risk is exactly 0 or 1"
    return Finding(
        "warning" if refuted else "info",
        f"{plural(n_boundary, 'risk is', 'risks are')} exactly 0 or 1",
        f"{plural(n_boundary, 'risk is', 'risks are')} exactly 0 or 1, and the outcome refutes "
        f"{f'{refuted:,}' if refuted else 'none'}. Every row is kept. For the calibration line and the smooth "
        "curve alone they are moved inside by "
        f"{BOUNDARY_MARGIN:g}, or by half the way to the nearest other risk if that is less.",
        "If they come from rounding, validate the unrounded risks.",
    )
