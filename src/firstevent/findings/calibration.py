"""Findings that the risks are wrong on average, or along their range."""

from contextlib import suppress
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import chdtri, rel_entr

from firstevent.core.errors import NotEstimableError
from firstevent.core.intervals import effective_size
from firstevent.core.types import Bools
from firstevent.core.words import listing, number, p_clause, percent, points
from firstevent.findings.claims import LEVELS, claim
from firstevent.findings.evidence import Evidence, Metric
from firstevent.findings.finding import Finding, full_sentence, graded, interval, is_negligible, signed_points
from firstevent.metrics.grouped import is_sparse
from firstevent.metrics.groupings import ALPHA
from firstevent.metrics.scores import FEWEST_CASES

NEAR_ONE = 0.05
"""A slope within this of 1 is not put into words."""


def underprediction(evidence: Evidence) -> Finding | str:
    """The observed risk is clearly above the mean prediction."""
    return _displacement(evidence, 1)


def overprediction(evidence: Evidence) -> Finding | str:
    """The observed risk is clearly below the mean prediction."""
    return _displacement(evidence, -1)


def _displacement(evidence: Evidence, sign: int) -> Finding | str:
    difference, holds, from_groups = claim(evidence, "difference")
    expected = evidence.metric("expected").value
    verb, word = ("underpredicts", "low") if sign > 0 else ("overpredicts", "high")
    nearest, furthest = sorted([sign * difference.lower, sign * difference.upper])
    average = f"on average within {from_groups}" if from_groups else "on average"
    if sign * difference.value <= 0 or not holds:
        if furthest <= 0:
            return f"{average} the risks are not too {word}"
        return f"the data still allow risks that are too {word} by up to {points(furthest)} percentage points {average}"
    table = evidence.table("calibration")
    limit = table["lower" if sign > 0 else "upper"]
    off = table["mean_predicted"][(sign * (limit - table["mean_predicted"]) > 0) & ~is_sparse(table)]
    where = " No single group shows it clearly." if len(table) > 1 else ""
    if len(off) and len(table) > 1:
        span = f"a mean predicted risk of {percent(off.min())}"
        span = span if len(off) == 1 else f"mean predicted risks of {percent(off.min())} to {percent(off.max())}"
        where = f" It is clear in {len(off)} of the {len(table)} groups, at {span}."
    size = f"{points(abs(difference.value))} percentage points {average}"
    both = f": {percent(expected + difference.value)} observed against {percent(expected)} predicted"
    shown = f"The risks are too {word} by {size} (95% CI {points(nearest)} to {points(furthest)})"
    step = "Check that the outcome and the time origin match the model's, then recalibrate before using the risks here."
    if evidence.is_internal:
        step = "The model is off even in the population that it was fitted in, so revise it before using the risks."
    shown += f"{'' if from_groups else both}.{where}"
    return graded(evidence, difference.value, expected, f"{verb} by {size}", shown, step)


def ignores_competing_events(evidence: Evidence) -> Finding | str:
    """The risks are too high, and agree instead with one minus Kaplan–Meier."""
    if sum(event["meaning"] == "cause" for event in evidence.about["events"]) < 2:
        raise NotEstimableError("the data hold only one kind of event")
    if not evidence.row("weights")["n_competing"]:
        return "nobody had a competing event by the horizon"
    if not isinstance(overprediction(evidence), Finding):
        return "the risks are not clearly too high"
    evidence.require_sound_weights()
    table, observed = evidence.table("net_risks"), evidence.metric("observed")
    share = table["n"] / table["n"].sum()
    expected, excess = evidence.metric("expected").value, float(share @ (table["net"] - table["observed"]))
    target = observed.value + excess
    # The means can agree by coincidence, so one minus Kaplan–Meier also has to explain most of the groups' gaps.
    left, before = (share @ (table[f"{kind}difference"] ** 2 - table[f"{kind}se"] ** 2) for kind in ("net_", ""))
    allowed = max(2.5 * float(np.linalg.norm(share * table["net_se"])), 0.35 * excess)
    explains = excess >= 0.5 * (expected - observed.value) and abs(expected - target) <= allowed and left <= before / 2
    of_one_event = evidence.key.model in evidence.about["of_one_event"]  # then it need only explain a fair part
    if not (explains or (of_one_event and excess >= 0.25 * (expected - observed.value))):
        return f"one minus Kaplan–Meier, at {percent(target)}, does not explain the gap"
    brief = "its risks look as if competing events had been ignored"
    shown = (
        f"The mean prediction is {percent(expected)}, and one minus Kaplan–Meier is {percent(target)}, while the "
        f"cumulative incidence is {percent(observed.value)}. Risks from a model that treats competing events as "
        "censoring look like this."
    )
    shown += " This is a model of one event." * of_one_event
    step = "Check how the risks were made, and predict the cumulative incidence with a competing-risks model."
    finding = graded(evidence, expected - observed.value, expected, brief, shown, step)
    return finding if finding.negligible else finding._replace(next_step=step)


def error_changes_with_risk(evidence: Evidence) -> Finding | str:
    """The gap between observed and predicted risk has a trend or a bend."""
    evidence.require_cases()
    trend, has_trend, from_groups = claim(evidence, "gap_trend")
    span = "from the 10th to the 90th percentile of risk" + (from_groups and f", judged by {from_groups}")
    changes = (
        f"{span}, observed minus predicted changes by {signed_points(trend.value)} percentage points "
        f"({interval(trend, signed_points)})"
    )
    sentences, sizes, brief, bends = [], [], "", False
    if has_trend:
        verb = _trend_verb(trend.value, evidence.metric("difference").value)
        brief = f"the gap {verb} by {points(abs(trend.value))} percentage points from low to high risks"
        sentences.append(f"The gap {verb} as the risk rises: {changes}.")
        sizes.append(trend.value / 2)
    with suppress(NotEstimableError):
        bend, bends, _ = claim(evidence, "gap_bend")
        if bends:
            if not sizes or abs(bend.value) > 2 * abs(sizes[0]):
                brief = f"its calibration curve bends by {points(abs(bend.value))} percentage points"
            sentences.append(
                f"The curve bends: at middling risks the gap lies {signed_points(bend.value)} percentage points "
                f"from a straight line ({interval(bend, signed_points)})."
            )
            sizes.append(bend.value)
    slope = trusted_slope(evidence)
    is_overfitted = evidence.about["refitted"] and slope is not None and slope.upper < 1 and slope.value < 1 - NEAR_ONE
    if is_overfitted and not sentences:  # a model's own fit holds its slope at 1, so chance seldom takes it below
        brief, sentences, sizes = "its risks are too extreme", [full_sentence(changes)], [trend.value / 2]
    if not sentences:
        return changes
    size, expected = max(sizes, key=abs), evidence.metric("expected").value
    step = f"Recalibrate with {'a curve' if bends else 'a slope'}, and look at the risks near your decision thresholds."
    if slope:
        fault = "" if is_negligible(size, expected) else spread_fault(slope)
        brief = f"{f'its risks are {fault}' if fault else brief} (calibration slope {number(slope.value)})"
        reading = f", so the risks are {fault}" if fault else ""
        sentences.append(f"The calibration slope is {number(slope.value)} ({interval(slope)}){reading}.")
        if is_overfitted or (evidence.is_internal and fault and slope.value < 1):
            step = "That is the mark of overfitting: fit fewer terms, or shrink them with a penalty."
        elif slope.value <= 0:
            step = "Higher risks do not go with more events here, which no recalibration can mend: refit the model."
    return graded(evidence, size, expected, brief, " ".join(sentences), step)


def _trend_verb(trend: float, mean_gap: float) -> str:
    if abs(mean_gap) <= abs(trend) / 3:
        return "changes"
    return "widens" if trend * mean_gap > 0 else "narrows"


def trusted_slope(evidence: Evidence) -> Metric | None:
    """The calibration slope, unless it is missing, rests on a handful of cases or is known to be biased."""
    if evidence.n_cases >= FEWEST_CASES and not evidence.may_be_biased:
        with suppress(NotEstimableError):
            return evidence.metric("slope")
    return None


def spread_fault(slope: Metric) -> str:
    """What a slope that is clearly off says of the risks; nothing if it is near 1, or not positive."""
    if slope.p_value >= 0.05 or slope.value <= 0 or abs(slope.value - 1) < NEAR_ONE:
        return ""
    return "too extreme" if slope.value < 1 else "not spread widely enough"


def uneven_errors(evidence: Evidence) -> Finding | str:
    """The groups of risk depart from any shift, slope and single bend, as they do along an S."""
    evidence.require_cases()
    evidence.require_sound_groups()
    if (test := evidence.group_test("uneven")) is None:
        raise NotEstimableError("it needs four groups of risk, each with enough people followed to the horizon")
    if not test.p_value < LEVELS["uneven"]:
        return f"the groups of risk do not clearly depart from a line or a single bend ({p_clause(test.p_value)})"
    table = evidence.table("calibration").dropna(subset="difference")
    table = table if (sparse := is_sparse(table)).all() else table[~sparse]
    ends = table.loc[[table["difference"].idxmin(), table["difference"].idxmax()]].sort_values("mean_predicted")
    pairs = zip(ends["difference"], ends["mean_predicted"], strict=True)
    gaps = [f"{signed_points(gap)} at a predicted risk of {percent(risk)}" for gap, risk in pairs]
    shown = (
        f"The groups of risk depart from any line or single bend, by about {points(test.value)} percentage points "
        f"({p_clause(test.p_value)}). Observed minus predicted risk is {listing(gaps)}."
    )
    brief = f"its errors rise and fall along the range of risk, by about {points(test.value)} percentage points"
    step = "No intercept or slope will correct this: recalibrate with a spline, or look for a missing non-linear term."
    return graded(evidence, test.value, evidence.metric("expected").value, brief, shown, step)


def unstable_grouping(evidence: Evidence) -> Finding | str:
    """A gap that is clear in one grouping is absent among the same people in another."""
    evidence.require_sound_groups()
    groupings = evidence.table("groupings")
    if is_sparse(groupings).all():
        raise NotEstimableError("every group is sparse")
    gap = "gap"
    if evidence.about["delayed_entry"]:  # a narrow group misses the events before it has members, and so falls short
        groupings = groupings.assign(clearly_off=groupings["clearly_off"] & (groupings["difference"] > 0))
        gap = "excess of observed risk"
    suspects = groupings.groupby("n_groups") if groupings["clearly_off"].any() else ()
    for (_, table), (_, other) in permutations(suspects, 2):
        ends, other_ends = (np.append(0, each["n"].cumsum()) for each in (table, other))
        through = np.append(0, (other["n"] * other["difference"].fillna(0)).cumsum())
        elsewhere = np.diff(np.interp(ends, other_ends, through)) / table["n"]
        lost = table[table["clearly_off"] & (elsewhere * table["difference"] < table["difference"] ** 2 / 3)]
        # Where a clear trend passes through 0, wider groups mix the two signs without hiding anything.
        lost = lost[lost["difference"].abs() > other["difference"].abs().max()]
        lost = lost[_departs(lost, elsewhere[lost.index], ALPHA / len(table))]
        if len(lost):
            row = lost.loc[lost["difference"].abs().idxmax()]
            size = f"{signed_points(row.difference)} percentage points"
            brief = f"a gap of {size} in one of {len(table)} groups is absent with {len(other)}"
            shown = (
                f"With {len(table)} groups there is a clear gap of {size} at a predicted risk of "
                f"{percent(row.mean_predicted)}. With {len(other)} groups the same people show "
                f"{signed_points(elsewhere[row.name])}."
            )
            step = "Errors of opposite sign can cancel inside a group, so do not rely on one grouping."
            base = max(row.mean_predicted, evidence.metric("expected").value)
            return graded(evidence, row.difference, base, brief, shown, step)
    return f"no clear {gap} vanishes among groupings of {listing(groupings['n_groups'].unique())}"


def _departs(groups: pd.DataFrame, gap: pd.Series, alpha: float) -> Bools:
    """Which groups clearly differ from `gap`. An error that their neighbours share makes a chance excess look clear."""
    observed, supposed = groups["observed"].to_numpy(), np.clip((groups["mean_predicted"] + gap).to_numpy(), 0, 1)
    size = effective_size(observed, groups["se"].to_numpy(), groups["n_effective"].to_numpy())
    deviance = 2 * size * (rel_entr(observed, supposed) + rel_entr(1 - observed, 1 - supposed))
    return np.asarray(deviance > chdtri(1, alpha))
