"""Findings that the risks are wrong.

Each test has a level well below 0.05, so that together they seldom accuse a true model.
"""

from contextlib import suppress
from itertools import permutations

import numpy as np
import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.core.types import Floats
from firstevent.core.words import listing, number, p_clause, percent, points
from firstevent.findings.evidence import Evidence
from firstevent.findings.finding import Finding, interval, severity_of, signed_points
from firstevent.metrics.grouped import is_sparse
from firstevent.metrics.scores import FEWEST_CASES

DISPLACEMENT_ALPHA, TREND_ALPHA, BEND_ALPHA, SUBGROUP_ALPHA = 0.02, 0.02, 0.01, 0.02
ECHO_Z = 1.645


def underprediction(evidence: Evidence) -> Finding | str:
    """The observed risk is clearly above the mean prediction."""
    return _displacement(evidence, 1)


def overprediction(evidence: Evidence) -> Finding | str:
    """The observed risk is clearly below the mean prediction."""
    return _displacement(evidence, -1)


def _displacement(evidence: Evidence, sign: int) -> Finding | str:
    difference, expected = evidence.metric("difference"), evidence.metric("expected").value
    verb, word = ("underpredicts", "low") if sign > 0 else ("overpredicts", "high")
    nearest, furthest = sorted([sign * difference.lower, sign * difference.upper])
    if sign * difference.value <= 0 or difference.p_value >= DISPLACEMENT_ALPHA:
        if furthest <= 0:
            return f"on average the risks are not too {word}"
        return (
            f"the data still allow risks that are too {word} by up to {points(furthest)} percentage points on average"
        )
    table = evidence.table("calibration")
    _require_echo(evidence, np.full(len(table), sign))
    limit = table["lower" if sign > 0 else "upper"]
    off = table["mean_predicted"][(sign * (limit - table["mean_predicted"]) > 0) & ~is_sparse(table)]
    where = "No single group shows it clearly; it is spread over the range of risk."
    if len(off):
        span = percent(off.min()) if len(off) == 1 else f"{percent(off.min())} to {percent(off.max())}"
        where = f"It is clear in {len(off)} of the {len(table)} groups, at mean predicted risks of {span}."
    size = f"{points(abs(difference.value))} percentage points"
    return Finding(
        severity_of(difference.value, expected),
        f"{verb} by {size} on average",
        f"The risks are too {word} by {size} on average (95% CI {points(nearest)} to {points(furthest)}): "
        f"{percent(expected + difference.value)} observed against {percent(expected)} predicted. {where}",
        "Check that the outcome and the time origin match the model's, then recalibrate before using the risks here.",
    )


def _centred_ranks(table: pd.DataFrame) -> Floats:
    share = table["n"].to_numpy() / table["n"].sum()
    return np.cumsum(share) - share / 2 - 0.5


def _require_echo(evidence: Evidence, contrast: Floats) -> None:
    """Where censoring depends on risk, claim an error only if the groups, which need no model of it, show it too."""
    dependence, table = evidence.about["dependence"], evidence.table("calibration")
    if not (evidence.about["censoring"] != "marginal" or dependence["left_in"]) or len(table) < 3:
        return
    weight = contrast * table["n"]
    if np.nansum(weight * table["difference"]) < ECHO_Z * np.linalg.norm(weight * table["se"]):
        raise NotEstimableError(
            f"the overall figures suggest this, but the groups of risk do not, and {dependence['driver']}"
        )


def ignores_competing_events(evidence: Evidence) -> Finding | str:
    """The risks are too high, and agree instead with one minus Kaplan–Meier."""
    if not evidence.table("weights")["n_competing"].item():
        return "nobody had a competing event by the horizon"
    if not isinstance(overprediction(evidence), Finding):
        return "the risks are not clearly too high"
    table, observed = evidence.table("net_risks"), evidence.metric("observed")
    share = table["n"] / table["n"].sum()
    expected, excess = evidence.metric("expected").value, float(share @ (table["net"] - table["observed"]))
    target = observed.value + excess
    comparison = f"{percent(expected)}, and one minus Kaplan–Meier is {percent(target)}"
    # The means can agree by coincidence, so one minus Kaplan–Meier also has to explain most of the groups' gaps.
    left, before = (share @ (table[f"{kind}difference"] ** 2 - table[f"{kind}se"] ** 2) for kind in ("net_", ""))
    allowed = max(2.5 * float(np.linalg.norm(share * table["net_se"])), 0.35 * excess)
    if excess < 0.5 * (expected - observed.value) or abs(expected - target) > allowed or left > before / 2:
        return f"one minus Kaplan–Meier, at {percent(target)}, does not explain the gap"
    return Finding(
        severity_of(expected - observed.value, observed.value),
        "its risks look as if competing events had been ignored",
        f"The mean prediction is {comparison}, while the cumulative incidence is only {percent(observed.value)}. "
        "Risks from a model that treats competing events as censoring look like this.",
        "Check how they were made, and predict the cumulative incidence with a competing-risks model.",
    )


def error_changes_with_risk(evidence: Evidence) -> Finding | str:
    """The gap between observed and predicted risk has a trend or a bend."""
    trend, mean_gap = evidence.metric("gap_trend"), evidence.metric("difference").value
    if (n_cases := evidence.n_cases) < FEWEST_CASES:
        raise NotEstimableError(f"it needs {FEWEST_CASES} cases, and there are {n_cases}")
    changes = (
        f"from the 10th to the 90th percentile of risk, observed minus predicted changes by "
        f"{signed_points(trend.value)} percentage points ({interval(trend, signed_points)})"
    )
    sentences, sizes, brief = [], [], ""
    centred = _centred_ranks(evidence.table("calibration"))
    if trend.p_value < TREND_ALPHA:
        _require_echo(evidence, np.sign(trend.value) * centred)
        widens = trend.value * mean_gap > 0 and abs(mean_gap) > abs(trend.value) / 3
        narrows = trend.value * mean_gap < 0 and abs(mean_gap) > abs(trend.value) / 3
        brief = f"the gap {'widens' if widens else 'narrows' if narrows else 'changes'} as the risk rises"
        sentences.append(f"{brief.capitalize()}: {changes}.")
        sizes.append(trend.value / 2)
    with suppress(NotEstimableError):
        if (bend := evidence.metric("gap_bend")).p_value < BEND_ALPHA:
            _require_echo(evidence, np.sign(bend.value) * (1 / 12 - centred**2))
            brief = brief or "its calibration curve bends"
            sentences.append(
                f"The curve bends: at middling risks the gap lies {signed_points(bend.value)} percentage points "
                f"from a straight line ({interval(bend, signed_points)})."
            )
            sizes.append(bend.value)
    if not sentences:
        return changes
    with suppress(NotEstimableError):
        slope = evidence.metric("slope")
        reading = ""
        if slope.p_value < 0.05 and slope.value > 0:
            brief = f"its risks are too {'extreme' if slope.value < 1 else 'modest'}"
            reading = f", so {brief.replace('its', 'the')}"
        sentences.append(f"The calibration slope is {number(slope.value)} ({interval(slope)}){reading}.")
    return Finding(
        severity_of(max(sizes, key=abs), evidence.metric("expected").value),
        brief,
        " ".join(sentences),
        "One added constant will not mend this: recalibrate with a slope or a curve, and look at the risks near "
        "your decision thresholds.",
    )


def subgroup_miscalibration(evidence: Evidence) -> Finding | str:
    """A named subgroup, or one found by search and confirmed, departs from the calibration of the others."""
    found, clear, reasons = [], [], []
    for name, describe in [("subgroups", _named_subgroup), ("subgroup_search", _found_subgroup)]:
        try:
            row, label, source = describe(evidence.table(name))
        except NotEstimableError as error:
            reasons.append(str(error))
            continue
        p = p_clause(row.p_value)
        if row.p_value >= SUBGROUP_ALPHA:
            clear.append(
                f"where {label}, the gap departs from the others' by {signed_points(row.departure)} points ({p})"
            )
            continue
        shown = (
            f"Where {label} ({row.n:,} people{source}), {percent(row.observed)} was observed (95% CI "
            f"{percent(row.lower)} to {percent(row.upper)}) against {percent(row.mean_predicted)} predicted. At equal "
            f"predictions their risk differs from the others' by {signed_points(row.departure)} percentage points "
            f"({p})."
        )
        found.append((abs(row.departure), row.mean_predicted, label, shown))
    if not found and not clear:
        raise NotEstimableError(", and ".join(dict.fromkeys(reasons)))
    if not found:
        return "; ".join(clear + reasons)
    size, base, label, _ = max(found)
    return Finding(
        severity_of(size, base),
        f"its errors differ between subgroups ({label})",
        " ".join(shown for *_, shown in found),
        "Such errors can cancel in the overall plot. Add what defines the subgroup to the model, or recalibrate "
        "within it.",
    )


def _named_subgroup(table: pd.DataFrame) -> tuple[pd.Series, str, str]:
    """Of two subgroups, which depart from each other alike, the one further from its predictions is named."""
    tested = table[table["z"].abs() > 0]
    if tested.empty:
        raise NotEstimableError("fewer than two subgroups have enough people followed to the horizon")
    row = tested.iloc[int(np.argmax(tested["z" if len(tested) > 2 else "difference"].abs()))]
    return row, f"{row['by']} = {row['subgroup']}", ""


def _found_subgroup(table: pd.DataFrame) -> tuple[pd.Series, str, str]:
    row = table.iloc[0]
    return row, row["subgroup"], ", none of whom was used to find this subgroup"


def unstable_grouping(evidence: Evidence) -> Finding | str:
    """A gap that is clear in one grouping has no echo among the same people in another."""
    groupings = evidence.table("groupings")
    suspects = groupings.groupby("n_groups") if groupings["clearly_off"].any() else ()
    for (_, table), (_, other) in permutations(suspects, 2):
        ends, other_ends = (np.append(0, each["n"].cumsum()) for each in (table, other))
        through = np.append(0, (other["n"] * other["difference"].fillna(0)).cumsum())
        echo = np.diff(np.interp(ends, other_ends, through)) / table["n"]
        lost = table[table["clearly_off"] & (echo * table["difference"] < table["difference"] ** 2 / 3)]
        # Where a clear trend passes through 0, wider groups mix the two signs without hiding anything.
        lost = lost[lost["difference"].abs() > other["difference"].abs().max()]
        if len(lost):
            row = lost.loc[lost["difference"].abs().idxmax()]
            return Finding(
                severity_of(row.difference, row.mean_predicted),
                "the pattern depends on the number of groups",
                f"With {len(table)} groups there is a clear gap of {signed_points(row.difference)} percentage points "
                f"at a predicted risk of {percent(row.mean_predicted)}. With {len(other)} groups the same people "
                f"show {signed_points(echo[row.name])}.",
                "Errors of opposite sign cancel inside the wider groups, so do not rely on one grouping.",
            )
    return f"no clear gap vanishes among groupings of {listing(groupings['n_groups'].unique())}"
