"""A few sentences that read ranking and calibration apart."""

from contextlib import suppress

from firstevent.core.errors import NotEstimableError
from firstevent.core.words import listing, number, percent, points
from firstevent.findings.evidence import Evidence, Metric
from firstevent.findings.finding import interval
from firstevent.metrics.scores import FEWEST_CASES

ERRORS = ("underprediction", "overprediction", "error-changes-with-risk", "subgroup-miscalibration")
WARNINGS = (
    "in-sample-predictions",
    "ignores-competing-events",
    "few-events",
    "short-follow-up",
    "censoring-depends-on-risk",
)
RANKINGS = ((0.75, "ranks people well"), (0.68, "ranks people fairly well"), (0.6, "ranks people only modestly"))


def verdict(evidence: Evidence, raised: dict[str, str]) -> str:
    """Say how the model ranks, how its risks err or may still err, and what qualifies that."""
    displaced, *others = [
        raised.get(ERRORS[0]) or raised.get(ERRORS[1]),
        *(raised[c] for c in ERRORS[2:] if c in raised),
    ]
    trusted = evidence.n_cases >= FEWEST_CASES and not evidence.about["dependence"]["left_in"]
    ranking, ranks_well = _ranking(evidence, "reversed-predictions" in raised)
    difference, expected = evidence.metric("difference"), evidence.metric("expected").value
    comparison = f"{percent(expected + difference.value)} observed, {percent(expected)} predicted"
    allowed = _allowed(difference.lower, difference.upper)
    if displaced:
        sentences = [f"The model {ranking}, {'but' if ranks_well else 'and'} {displaced} ({comparison})."]
    elif evidence.about["dependence"]["left_in"]:
        sentences = [f"The model {ranking}. Its groups of risk show no clear error on average."]
    elif difference.p_value < 0.05:
        verb = "underpredict" if difference.value > 0 else "overpredict"
        sentences = [
            f"The model {ranking}, {'but' if ranks_well else 'and'} may {verb} ({comparison}).",
            f"That falls just short of this report's test, and the data allow risks that are, on average, {allowed}.",
        ]
    else:
        sentences = [
            f"The model {ranking}{', and' if ranks_well else '. It'} shows no clear error on average ({comparison}).",
            f"The data still allow risks that are, on average, {allowed}.",
        ]
    if others:
        sentences.append(f"{'Beyond that' if displaced else 'However'}, {listing(others)}.")
    elif not displaced and trusted:
        with suppress(NotEstimableError):
            sentences.append(_slope(evidence.metric("slope")))
    sentences += [f"{raised[code][0].upper()}{raised[code][1:]}." for code in WARNINGS if code in raised]
    if evidence.row("weights")["before_every_event"]:
        sentences.insert(0, "The horizon comes before every event of any kind: is it in the unit of the durations?")
    return " ".join(sentences)


def _slope(slope: Metric) -> str:
    span = f"from {number(slope.lower)} to {number(slope.upper)}"
    if slope.p_value >= 0.05:
        return f"The calibration slope may be anywhere {span}."
    return f"The calibration slope, {span}, hints that the risks are too {'extreme' if slope.value < 1 else 'modest'}."


def _ranking(evidence: Evidence, is_reversed: bool) -> tuple[str, bool]:
    try:
        auc = evidence.metric("auc")
    except NotEstimableError:
        return "cannot be judged on how it ranks people", False
    if evidence.n_cases < FEWEST_CASES:
        return "has too few cases here for its ranking to be judged", False
    words = next((words for least, words in RANKINGS if auc.value >= least), "barely tells people apart")
    if is_reversed:
        words = "ranks people in reverse"
    elif auc.lower < 0.5 and (auc.value >= RANKINGS[-1][0] or auc.upper > RANKINGS[1][0]):
        words = "may rank people no better than chance"
    return f"{words} (AUC {number(auc.value)}, {interval(auc)})", words.endswith("well")


def _allowed(lower: float, upper: float) -> str:
    """Limits of observed minus predicted risk, as errors of the predictions."""
    if lower < 0 < upper:
        return f"from {points(-lower)} percentage points too high to {points(upper)} too low"
    least, most = sorted([abs(lower), abs(upper)])
    return f"from {points(least)} to {points(most)} percentage points too {'low' if upper > 0 else 'high'}"
