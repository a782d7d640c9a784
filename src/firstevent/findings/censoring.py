"""The finding that who is under observation depends on the risks or on covariates."""

import numpy as np

from firstevent.core.errors import NotEstimableError
from firstevent.core.words import listing, number, p_clause, percent
from firstevent.estimation.censoring_choice import ALPHA
from firstevent.findings.data import earlier_may_help
from firstevent.findings.evidence import Evidence
from firstevent.findings.finding import (
    NO_ACTION,
    Finding,
    is_negligible,
    severity_of,
)
from firstevent.report.contents import MAY_BE_BIASED

NEGLIGIBLE_IN_AUC, MARKED_IN_AUC = 0.01, 0.03


def censoring_depends_on_risk(evidence: Evidence) -> Finding | str:
    """Who is lost to follow-up depends on the predicted risks or on covariates."""
    about, dependence = evidence.about, evidence.about["dependence"]
    p_value, is_adjusted = about["censoring_p_value"], about["censoring"] != "marginal"
    if p_value is None:
        raise NotEstimableError(dependence["note"])
    if p_value >= ALPHA:
        if about["delayed_entry"]:
            return f"neither censoring nor the time of entry shows a clear dependence ({p_clause(p_value)})"
        if not evidence.row("weights")["n_censored"]:
            return "nobody was censored before the horizon"
        return f"a Cox model of censoring finds no clear dependence ({p_clause(p_value)})"
    driver = dependence["driver"]
    sentences = [f"{driver.capitalize()} ({p_clause(p_value)})."]
    by_group = evidence.tables.get("censoring_by_group")
    if (
        by_group is not None
        and len(chance := by_group["under_observation"].dropna()) > 1
        and not about["delayed_entry"]
    ):
        sentences.append(
            "Across the groups of risk, the chance of being under observation at the horizon runs from "
            f"{percent(chance.min())} to {percent(chance.max())}."
        )
    shown = " ".join([*sentences, dependence["note"]]).strip()
    if evidence.may_be_biased:
        return _beyond_weights(evidence, driver, shown)
    if "other_censoring" not in evidence.tables:
        step = "The figures assume that those people fare as others of the same risk do."
        return Finding("info", f"{driver}, which the figures do not allow for", shown, step)
    return _effect_of_adjusting(evidence, is_adjusted, driver, shown)


def _beyond_weights(evidence: Evidence, driver: str, shown: str) -> Finding:
    """Say whom the figures cannot stand for, and what can still be learnt."""
    step = "Trust the groups, within which risks are alike, more than the overall figures and the smooth curve."
    if lost := evidence.lost_groups:
        shown += (
            f" Nobody in group{'s' * (len(lost) > 1)} {listing(lost)} is followed to the horizon, and weights cannot "
            "make up for that."
        )
        step = "For overall figures, validate in just the kinds of people who are followed to the horizon"
        step += ", or at an earlier horizon." if earlier_may_help(evidence) else "."
    if evidence.hides_lost_tenth:
        shown += " In one of ten equal groups of risk nobody is followed to the horizon, which these wider groups hide."
        step = "Validate in ten groups, to judge the risks of those who are followed."
    elif evidence.groups_may_be_biased:
        shown += " The groups of risk take the same weights, so they may be biased too."
    return Finding("warning", f"{driver}, {MAY_BE_BIASED}", f"{shown} No verdict rests on the overall figures.", step)


def _effect_of_adjusting(evidence: Evidence, is_adjusted: bool, driver: str, shown: str) -> Finding:
    """Grade a dependence by how far allowing for it moves the observed risk and the AUC."""
    headline, other = (evidence.table(name).set_index("metric")["value"] for name in ("metrics", "other_censoring"))
    adjusted, marginal = (headline, other) if is_adjusted else (other, headline)
    risk, moved = adjusted["observed"], adjusted["observed"] - marginal["observed"]
    shown += f" The observed risk is {percent(risk)} adjusted and {percent(marginal['observed'])} unadjusted"
    in_auc = np.nan_to_num(abs(adjusted["auc"] - marginal["auc"]))
    shown += f", and the AUC {number(adjusted['auc'])} and {number(marginal['auc'])}." if in_auc >= 0.005 else "."
    if is_adjusted:
        brief = f"{driver}, so the figures are adjusted"
        shown += " The adjusted figures are the headline, and both are kept."
        step = "Find out why follow-up differs between these people, since no weights allow for unrecorded reasons."
    else:
        brief = f"{driver}, so these unadjusted figures may be biased"
        shown += " The headline is unadjusted, as was asked."
        step = "Compare the adjusted figures, which are kept beside the unadjusted ones."
    if is_negligible(moved, risk) and in_auc < NEGLIGIBLE_IN_AUC:
        return Finding("info", brief, shown, NO_ACTION.replace("That", "The difference"), negligible=True)
    severity = severity_of(moved, risk)
    return Finding("warning" if severity == "info" and in_auc >= MARKED_IN_AUC else severity, brief, shown, step)
