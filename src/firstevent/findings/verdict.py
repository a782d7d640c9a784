"""A few sentences that read ranking and calibration apart, weigh each error by its size, and name the next step."""

from collections.abc import Mapping

from firstevent.core.errors import NotEstimableError
from firstevent.core.words import number, percent, points
from firstevent.findings.calibration import spread_fault, trusted_slope
from firstevent.findings.claims import claim
from firstevent.findings.evidence import Evidence
from firstevent.findings.finding import SEVERITIES, Finding, full_sentence, interval, is_negligible
from firstevent.metrics.scores import FEWEST_CASES

ON_AVERAGE = ("underprediction", "overprediction")
OTHER_ERRORS = (
    "error-changes-with-risk",
    "uneven-errors",
    "unstable-grouping",
    "error-changes-with-time",
    "subgroup-miscalibration",
    "centres-differ",
)
EXPLANATIONS = ("reversed-predictions", "in-sample-predictions", "ignores-competing-events")
"""These come before any other next step, since they would explain the errors."""

LIMITS = (
    "few-events",
    "dominant-weights",
    "few-clusters",
    "coarse-times",
    "missing-predictors",
    "short-follow-up",
    "censoring-depends-on-risk",
)
RANKINGS = ((0.75, "ranks people well"), (0.68, "ranks people fairly well"), (0.6, "ranks people only modestly"))


def verdict(evidence: Evidence, raised: Mapping[str, Finding]) -> str:
    """Say how the model ranks, how its risks err or may still err, what qualifies that, and what to do next."""
    if "uneven-errors" in raised:  # which says the same more plainly
        raised = {code: finding for code, finding in raised.items() if code != "unstable-grouping"}
    weighty = {code: finding for code, finding in raised.items() if not finding.negligible}
    sentences = _on_average(evidence, raised)
    displaced = any(code in weighty for code in ON_AVERAGE)
    if others := [weighty[code].brief for code in OTHER_ERRORS if code in weighty]:
        sentences.append(f"{'Beyond that' if displaced else 'However'}, {_joined(others)}.")
    elif slight := [raised[code].brief for code in OTHER_ERRORS if code in raised]:
        sentences.append(full_sentence(f"{_joined(slight)}, which is negligible"))
    if not displaced and "error-changes-with-risk" not in raised and (slope := trusted_slope(evidence)):
        fault = spread_fault(slope) if _trend_was_tested(evidence) else ""
        hint = fault and f", which hints that the risks are {fault}"
        sentences.append(f"The calibration slope is {number(slope.value)} ({interval(slope)}){hint}.")
    sentences += [full_sentence(weighty[code].brief) for code in (*EXPLANATIONS[1:], *LIMITS) if code in weighty]
    if evidence.row("weights")["before_every_event"]:
        opening = "The horizon comes before every event of any kind: is it in the unit of the durations?"
        return " ".join([opening, *sentences])
    return " ".join([*sentences, _next_step(evidence, weighty)])


def _trend_was_tested(evidence: Evidence) -> bool:
    try:
        claim(evidence, "gap_trend")
    except NotEstimableError:
        return False
    return True


def _joined(clauses: list[str]) -> str:
    return "; ".join(clauses) if len(clauses) > 2 else ", and ".join(clauses)


def _on_average(evidence: Evidence, raised: Mapping[str, Finding]) -> list[str]:
    """The ranking, and the error on average."""
    ranking, ranks_well = how_it_ranks(evidence, "reversed-predictions" in raised)
    but, observed, expected = "but" if ranks_well else "and", evidence.metric("observed"), evidence.metric("expected")
    both = f" ({percent(observed.value)} observed, {percent(expected.value)} predicted)" * (not evidence.may_be_biased)
    try:
        difference, _, from_groups = claim(evidence, "difference")
    except NotEstimableError as error:
        return [f"The model {ranking}.", f"Whether its risks are right on average{both} is left open: {error}."]
    both = "" if from_groups else both
    if finding := raised.get(ON_AVERAGE[0]) or raised.get(ON_AVERAGE[1]):
        if finding.negligible:
            return [f"The model {ranking}.", f"It {finding.brief}{both}, which is negligible."]
        return [f"The model {ranking}{'. It' if evidence.may_be_biased else f', {but}'} {finding.brief}{both}."]
    where, allowed = from_groups and f" within {from_groups}", _allowed(difference.lower, difference.upper)
    if difference.p_value < 0.05 and not is_negligible(difference.value, expected.value):
        verb = "underpredict" if difference.value > 0 else "overpredict"
        return [
            f"The model {ranking}, {but} may {verb}{where}{both}.",
            f"That falls just short of this report's test, and the data allow risks that are, on average, {allowed}.",
        ]
    return [
        f"The model {ranking}{', and' if ranks_well else '. It'} shows no clear error on average{where}{both}.",
        f"The data still allow risks that are, on average, {allowed}.",
    ]


def how_it_ranks(evidence: Evidence, is_reversed: bool) -> tuple[str, bool]:
    """A clause on the AUC, and whether it is praise."""
    try:
        auc = evidence.metric("auc")
    except NotEstimableError:
        return "cannot be judged on how it ranks people", False
    if evidence.may_be_biased and not is_reversed:
        return "cannot be judged here on how it ranks people", False
    words = next((words for least, words in RANKINGS if auc.value >= least), "barely tells people apart")
    if is_reversed:
        words = "ranks people in reverse"
    elif (fewest := min(evidence.n_cases, evidence.row("weights")["n_non_cases"])) < FEWEST_CASES:
        return f"has too few {'non-' * (fewest < evidence.n_cases)}cases here for its ranking to be judged", False
    elif auc.lower < 0.5 and (auc.value >= RANKINGS[-1][0] or auc.upper > RANKINGS[1][0]):
        words = "may rank people no better than chance"
    return f"{words} (AUC {number(auc.value)}, {interval(auc)})", words.endswith("well")


def _allowed(lower: float, upper: float) -> str:
    """Limits of observed minus predicted risk, as errors of the predictions."""
    if lower < 0 < upper:
        return f"from {points(-lower)} percentage points too high to {points(upper)} too low"
    least, most = sorted([abs(lower), abs(upper)])
    return f"from {points(least)} to {points(most)} percentage points too {'low' if upper > 0 else 'high'}"


def _next_step(evidence: Evidence, weighty: Mapping[str, Finding]) -> str:
    """The step of an explanation, or else of the gravest finding; among equals, errors come before limits."""
    codes = [code for code in EXPLANATIONS if code in weighty] or sorted(
        (code for code in (*ON_AVERAGE, *OTHER_ERRORS, *LIMITS, "narrow-predictions") if code in weighty),
        key=lambda code: -SEVERITIES.index(weighty[code].severity),
    )
    if codes and (weighty[codes[0]].severity != "info" or codes[0] not in LIMITS):
        return weighty[codes[0]].next_step
    if evidence.is_internal:
        return "The next step is to validate the model in another population."
    return "The next step is to see whether the risks improve decisions, by the net benefit at your thresholds."
