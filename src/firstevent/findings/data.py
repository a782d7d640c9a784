"""Findings about what the follow-up can and cannot show."""

from typing import Any

import numpy as np

from firstevent.core.errors import NotEstimableError
from firstevent.core.words import listing, p_clause, percent, plural
from firstevent.estimation.censoring_choice import ALPHA
from firstevent.findings.evidence import Evidence
from firstevent.findings.finding import Finding, severity_of
from firstevent.metrics.grouped import FEW_AT_RISK, SMALL_GROUP, is_sparse
from firstevent.metrics.scores import FEWEST_CASES

ENOUGH_EVENTS, VERY_FEW_EVENTS = 100, 20
THIN_FOLLOW_UP, FEW_LEFT = 0.25, 20


def censoring_depends_on_risk(evidence: Evidence) -> Finding | str:
    """Who is lost to follow-up depends on the predicted risks or on covariates."""
    about, dependence = evidence.about, evidence.about["dependence"]
    p_value, is_adjusted = about["censoring_p_value"], about["censoring"] != "marginal"
    if p_value is None:
        raise NotEstimableError(dependence["note"])
    if p_value >= ALPHA:
        if not evidence.table("weights")["n_censored"].item():
            return "nobody was censored before the horizon"
        return f"a Cox model of censoring finds no clear dependence ({p_clause(p_value)})"
    chance, driver = evidence.table("censoring_by_group")["under_observation"], dependence["driver"]
    shown = (
        f"{driver.capitalize()} ({p_clause(p_value)}). Across the groups of risk, the chance of being under "
        f"observation at the horizon runs from {percent(chance.min())} to {percent(chance.max())}. {dependence['note']}"
    ).strip()
    if dependence["left_in"]:
        step = "Trust the groups, within which risks are alike, more than the overall figures and the smooth curve."
        return Finding("warning", f"{driver}, so the overall figures may be biased", shown, step)
    if "other_censoring" not in evidence.tables:
        step = "The figures assume that those people fare as others of the same risk do. An earlier horizon needs less."
        return Finding("info", f"{driver}, which the figures do not allow for", shown, step)
    headline = evidence.metric("observed").value
    other = evidence.table("other_censoring").set_index("metric")["value"]["observed"]
    adjusted, marginal = (headline, other) if is_adjusted else (other, headline)
    shown += f" The observed risk is {percent(adjusted)} adjusted and {percent(marginal)} unadjusted."
    if is_adjusted:
        brief = f"{driver}, so the figures are adjusted"
        step = "The adjusted figures are the headline and both are kept. Find out why these people leave earlier."
    else:
        brief = f"{driver}, so these unadjusted figures may be biased"
        step = "The headline is unadjusted, as was asked. Compare the adjusted figures, which are kept beside it."
    return Finding(severity_of(adjusted - marginal, adjusted), brief, shown, step)


def few_events(evidence: Evidence) -> Finding | str:
    """There are too few cases, or non-cases, for a precise answer."""
    cases = evidence.n_cases
    others = evidence.row("weights")["n_non_cases"]
    fewest = plural(cases, "case") if cases <= others else plural(others, "known non-case")
    if min(cases, others) >= ENOUGH_EVENTS:
        return f"{plural(cases, 'case')} by the horizon"
    advice = "Read the intervals, not the points."
    if evidence.row("weights")["before_every_event"]:
        advice = "Nobody has any event by then, so check that the horizon is in the unit of the durations."
    elif min(cases, others) < FEWEST_CASES:
        advice = "With so few, even the intervals of the slope, the AUC and the C-index can be far too narrow."
    return Finding(
        "serious" if min(cases, others) < VERY_FEW_EVENTS else "warning",
        f"with {fewest} the evidence is weak",
        f"The data hold only {fewest} by the horizon; about {ENOUGH_EVENTS} are needed to judge calibration.",
        f"{advice} Validate on more people before relying on the model.",
    )


def short_follow_up(evidence: Evidence) -> Finding | str:
    """Few people are followed to the horizon, or a few carry extreme weights."""
    row = evidence.row("weights")
    at_risk, chance = int(row["n_at_risk"]), row["under_observation"]
    shown = (
        f"{at_risk:,} of {int(row['n']):,} people are at risk at the horizon; the chance of being under observation "
        f"then is {percent(chance)}, and the largest censoring weight is {row['largest_weight']:,.1f}"
    )
    fault = row["fault"]
    few_left = at_risk < FEW_LEFT and row["n_censored"] > at_risk
    if not (chance < THIN_FOLLOW_UP or few_left or fault):
        return shown
    return Finding(
        "serious" if chance < THIN_FOLLOW_UP / 2.5 or (few_left and at_risk < FEW_AT_RISK) else "warning",
        "follow-up is thin at this horizon",
        f"Only {shown}. No weight is capped{f', though {fault}' if fault else ''}.",
        "The result leans on those few being like those who left. Validate at an earlier horizon too.",
    )


def sparse_group(evidence: Evidence) -> Finding | str:
    """Some groups are too small, or have too few left at risk, for their points to be read."""
    table = evidence.table("calibration")
    weighted = evidence.table("censoring_by_group")["n_weighted"]
    sparse = table[is_sparse(table) | (weighted < SMALL_GROUP)]
    if sparse.empty:
        return f"every group has {SMALL_GROUP} people or more, and censoring leaves none nearly empty"
    row = sparse.iloc[int(np.argmax(sparse["difference"].abs().fillna(0)))]
    which = f"Group {int(row['group'])} is" if len(sparse) == 1 else f"{len(sparse)} groups are"
    which = f"Groups {listing(sparse['group'])} are" if 1 < len(sparse) <= 5 else which
    subject = "It" if len(sparse) == 1 else f"The furthest from the line, group {int(row['group'])},"
    ran_out = " Follow-up ran out there, so its last value is carried forward." if _ran_out(row) else ""
    return Finding(
        "warning" if _ran_out(sparse).any() else "info",
        f"{plural(len(sparse), 'group is', 'groups are')} imprecise",
        f"{which} sparse. {subject} has {plural(int(row['n']), 'person', 'people')} and {int(row['n_at_risk']):,} at "
        f"risk at the horizon; its observed risk may be anywhere from {percent(row['lower'])} to "
        f"{percent(row['upper'])}, against {percent(row['mean_predicted'])} predicted.{ran_out}",
        "Read such a point as imprecise, not as wrong. Fewer groups or an earlier horizon give firmer points.",
    )


def _ran_out(groups: Any) -> Any:
    return (groups["n_at_risk"] == 0) & (groups["n_censored"] > 0)
