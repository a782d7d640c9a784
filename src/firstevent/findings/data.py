"""Findings about what the follow-up can and cannot show."""

import math
from typing import Any

import numpy as np

from firstevent.core.words import listing, percent, plural
from firstevent.estimation.status import EXTREME_WEIGHT
from firstevent.findings.evidence import Evidence
from firstevent.findings.finding import (
    CHECK_THE_UNIT,
    VERY_FEW_EVENTS,
    Finding,
    people,
)
from firstevent.metrics.grouped import FEW_AT_RISK, SMALL_GROUP, is_sparse
from firstevent.metrics.scores import FEWEST_CASES

ENOUGH_EVENTS = 100
THIN_FOLLOW_UP, FEW_LEFT = 0.25, 20


def few_events(evidence: Evidence) -> Finding | str:
    """Too few people are cases, or non-cases, for a precise answer."""
    row = evidence.row("weights")
    cases, others = evidence.n_cases, row["n_non_cases"]
    count, noun = (cases, "case") if cases <= others else (others, "known non-case")
    if count >= ENOUGH_EVENTS:
        return f"{plural(cases, 'case')} by the horizon"
    fewest = plural(count, noun) if count else f"no {noun}s"
    shown = f"The data hold {'only ' * bool(count)}{fewest} by the horizon"
    purpose = "for a precise answer" if evidence.key.model in evidence.about["rankings"] else "to judge calibration"
    shown += f"; about {ENOUGH_EVENTS} are needed {purpose}."
    step = "Read the intervals, not the points, and validate on more people before relying on the model."
    if row["before_every_event"]:
        step = CHECK_THE_UNIT
    elif not cases:
        step = "Check the coding of the event, and validate on more people or at a later horizon."
    elif 0 < count < FEWEST_CASES:
        shown += " With so few, even the intervals of the slope, the AUC and the C-index can be far too narrow."
    if count:
        more = row["n"] * (ENOUGH_EVENTS / count - 1)
        shown += f" At this rate it would take roughly {people(math.ceil(float(f'{more:.2g}')))} more."
    severity = "serious" if count < VERY_FEW_EVENTS else "warning"
    return Finding(severity, f"with {fewest} the evidence is weak", shown, step)


def short_follow_up(evidence: Evidence) -> Finding | str:
    """Few people are followed to the horizon, or a few carry extreme weights.

    With delayed entry, as on an age scale, most people are seen for only part of the time. The chance of being under
    observation at the horizon is then low by design and is not judged. A weight is judged against the typical one.
    """
    row, enter_late = evidence.row("weights"), evidence.about["delayed_entry"]
    at_risk, fault = int(row["n_at_risk"]), row["fault"]
    if enter_late and row["largest_weight"] * row["effective_n"] / row["n"] < EXTREME_WEIGHT / 2:
        fault = ""
    chance = 1.0 if enter_late else row["under_observation"]
    shown = f"{at_risk:,} of {people(int(row['n']))} {'is' if at_risk == 1 else 'are'} at risk at the horizon"
    if not enter_late and not np.isnan(chance):
        shown += f", someone event-free has a chance of {percent(chance)} of being under observation then,"
    shown += f" and the largest {'' if enter_late else 'censoring '}weight is {row['largest_weight']:,.1f}"
    few_left = at_risk < FEW_LEFT and row["n_censored"] > at_risk
    if not (chance < THIN_FOLLOW_UP or few_left or fault):
        return shown
    step = "Validate at an earlier horizon too." if earlier_may_help(evidence) else "Longer follow-up is needed."
    if enter_late:
        step = "Choose an origin and a horizon between which many people are under observation throughout."
    return Finding(
        "serious" if chance < THIN_FOLLOW_UP / 2.5 or (few_left and at_risk < FEW_AT_RISK) else "warning",
        "few people are under observation at some times" if enter_late else "follow-up is thin at this horizon",
        f"{shown}. No weight is capped{f', though {fault}' if fault else ''}. The result leans on those who are under "
        "observation being like those who are not.",
        step,
    )


def earlier_may_help(evidence: Evidence) -> bool:
    """Whether an earlier horizon is worth advising."""
    return evidence.n_cases >= VERY_FEW_EVENTS and not evidence.about["delayed_entry"]


def sparse_group(evidence: Evidence) -> Finding | str:
    """Some groups are too small, or have too few left at risk, for their points to be read."""
    table = evidence.table("calibration")
    sparse = table[is_sparse(table)]
    if sparse.empty:
        return f"every group counts as {people(SMALL_GROUP)} or more, and censoring leaves none nearly empty"
    row = sparse.iloc[int(np.argmax(sparse["difference"].abs().fillna(0)))]
    which = f"Group {int(row['group'])} is" if len(sparse) == 1 else f"{len(sparse)} groups are"
    which = f"Groups {listing(sparse['group'])} are" if 1 < len(sparse) <= 5 else which
    subject = "It" if len(sparse) == 1 else f"The furthest from the line, group {int(row['group'])},"
    effective = max(row["n_effective"], 1) if row["n_effective"] else 0
    weighted = f", who count as {effective:,.0f} under the weights," * bool(effective < row["n"] - 0.5)
    shown = f"{which} sparse. {subject} has {people(int(row['n']))}{weighted}"
    shown += f" and {int(row['n_at_risk']):,} at risk at the horizon"
    if not np.isnan(row["observed"]):
        shown += (
            f"; the 95% interval of its observed risk is {percent(row['lower'])} to {percent(row['upper'])}, against "
            f"{percent(row['mean_predicted'])} predicted"
        )
    ran_out = " Follow-up ran out there, so its last value is carried forward." if _ran_out(row) else ""
    thinned = earlier_may_help(evidence) and (sparse["n_effective"] >= SMALL_GROUP).any()
    firmer = " An earlier horizon gives firmer points." if thinned else " Fewer groups give firmer points."
    return Finding(
        "warning" if _ran_out(sparse).any() else "info",
        f"{plural(len(sparse), 'group is', 'groups are')} imprecise",
        f"{shown}.{ran_out}",
        f"Read such a point as imprecise, not as wrong.{firmer * bool(thinned or len(table) > 1)}",
    )


def _ran_out(groups: Any) -> Any:
    return (groups["n_at_risk"] == 0) & (groups["n_censored"] > 0)
