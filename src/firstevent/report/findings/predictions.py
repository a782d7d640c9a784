"""Findings about the predictions themselves."""

import numpy as np
from scipy.special import logit

from firstevent.core.errors import NotEstimableError
from firstevent.core.links import BOUNDARY_MARGIN
from firstevent.core.words import number, percent, plural, points
from firstevent.report.analysis import Analysis
from firstevent.report.findings.finding import Finding, interval, severity_of

REVERSAL_ALPHA = 0.01
NARROW_ODDS_RATIO = 2.0
ROUNDING = 1e-6


def in_sample(analysis: Analysis) -> Finding | str:
    """The model is judged on the people it was fitted to."""
    seen, source = analysis.options.fitted_here.get(analysis.key.model), analysis.options.source
    if seen:
        evidence = "The outcomes are the very ones that this model was fitted to"
    elif source == "apparent":
        evidence = "These are stated to be apparent predictions, made for the people that the model was fitted to"
    elif source == "cross-validated":
        return "each person's risk comes from a fit without them"
    elif seen is None:
        raise NotEstimableError("the data that the model was fitted to are not known")
    else:
        return "these outcomes are not the set that the model was fitted to; a partial overlap would go unseen"
    return Finding(
        "serious",
        "it is judged on its own training data, which flatters it",
        f"{evidence} ({len(analysis.options.y):,} people), so every figure is optimistic.",
        "Validate on other people, or cross-validate.",
    )


def reversed_order(analysis: Analysis) -> Finding | str:
    """Cases have clearly lower risks than non-cases."""
    auc = analysis.estimate("auc")
    evidence = f"AUC is {number(auc.value)} ({interval(auc)})"
    if auc.value >= 0.5 or not auc.excludes(0.5, REVERSAL_ALPHA) or analysis.n_cases < 5:
        return f"the {evidence}"
    return Finding(
        "serious" if auc.value < 0.45 else "warning",
        "its risks look reversed",
        f"Those who had the event were given lower risks than those who did not: the {evidence}.",
        "Check whether the column holds survival probabilities, or another cause's risks. Nothing was flipped.",
    )


def narrow(analysis: Analysis) -> Finding | str:
    """Nearly everyone has nearly the same risk."""
    sample = analysis.sample
    low, high = sample.quantiles([0.05, 0.95])
    evidence = f"90% of the risks lie between {percent(low)} and {percent(high)}"
    if np.diff(logit(sample.inside(np.array([low, high])))).item() >= np.log(NARROW_ODDS_RATIO):
        return evidence
    return Finding(
        "warning",
        "its risks hardly differ between people",
        f"{evidence}.",
        "Calibration is shown for that range only, and such risks will seldom change a decision.",
    )


def incoherent(analysis: Analysis) -> Finding | str:
    """A model's risks sum above 1 over causes, or fall as the horizon grows."""
    model, cause, horizon = analysis.key
    risks = {key[1:]: runs[0].risk for key, runs in analysis.predictions.items() if key.model == model}
    own = risks[cause, horizon]
    across_causes = [risk for (_, time), risk in risks.items() if time == horizon]
    falls = [
        (risk - own) * np.sign(horizon - time)
        for (each, time), risk in risks.items()
        if each == cause and time != horizon
    ]
    excesses = {"sum above 1 over the causes": sum(across_causes) - 1} if len(across_causes) > 1 else {}
    if falls:
        excesses["fall as the horizon grows"] = np.max(falls, axis=0)
    if not excesses:
        raise NotEstimableError("it needs this model's risks for a second cause or horizon")
    counts = {how: int(np.count_nonzero(excess > ROUNDING)) for how, excess in excesses.items()}
    if not any(counts.values()):
        return f"nobody's risks {' or '.join(excesses)}"
    largest = max(float(np.max(excess)) for excess in excesses.values())
    parts = [f"for {plural(count, 'person', 'people')} the risks {how}" for how, count in counts.items() if count]
    return Finding(
        severity_of(largest, 1.0),
        "some of its risks contradict each other",
        f"{' and '.join(parts).capitalize()}, by up to {points(largest)} percentage points.",
        "Separate models for each cause or horizon do this. Check the columns, or use one model for all of them.",
    )


def on_boundary(analysis: Analysis) -> Finding | str:
    """Some risks are exactly 0 or 1."""
    sample = analysis.sample
    if not sample.n_boundary:
        return "no risk is exactly 0 or 1"
    refuted = int(np.count_nonzero((np.abs(sample.status.case - sample.risk) == 1) & (sample.status.mass > 0)))
    return Finding(
        "warning" if refuted else "info",
        f"{plural(sample.n_boundary, 'risk is', 'risks are')} exactly 0 or 1",
        f"{plural(sample.n_boundary, 'risk is', 'risks are')} exactly 0 or 1, and the outcome refutes {refuted:,} of "
        f"them. Every row is kept. For the calibration line and the smooth curve alone they are moved inside by "
        f"{BOUNDARY_MARGIN:g}, or by half the way to the nearest other risk if that is less.",
        "If they come from rounding, validate the unrounded risks.",
    )
