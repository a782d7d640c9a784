"""A report in words: the terminal summary, and the phrases that the page shares with it."""

import re
import textwrap
from typing import Any

from firstevent.core.predictions import Key
from firstevent.core.words import cause_name, listing, number, p_clause, percent, plural, points, target_name, time_name
from firstevent.estimation.censoring_choice import ALPHA
from firstevent.report.report import Report

METRICS = {
    "observed": ("Observed risk", ""),
    "expected": ("Mean predicted risk", ""),
    "difference": ("Observed − predicted, points", "0"),
    "oe_ratio": ("Observed/expected", "1"),
    "intercept": ("Calibration intercept", "0"),
    "slope": ("Calibration slope", "1"),
    "gap_trend": ("Trend of the gap, points", "0"),
    "gap_bend": ("Bend of the gap, points", "0"),
    "ici": ("Mean error (ICI), points", "0"),
    "e50": ("Median error (E50), points", "0"),
    "e90": ("90th percentile (E90), points", "0"),
    "emax": ("Largest error (Emax), points", "0"),
    "auc": ("AUC", "1"),
    "c_index": ("C-index", "1"),
    "brier": ("Brier score", "0"),
    "scaled_brier": ("Scaled Brier score", "100%"),
}
"""Each metric's label and its ideal value, in the order shown."""

SUMMARY_METRICS = ("observed", "expected", "oe_ratio", "slope", "ici", "auc", "brier")
CORRECTED_METRICS = ("oe_ratio", "intercept", "slope", "ici", "auc", "c_index", "brier", "scaled_brier")
SOURCES = {
    "external": "External: made by a model developed on other data",
    "held-out": "Held out: these people were set aside when the model was fitted",
    "cross-validated": "Cross-validated: each person's risk is from a fit without them",
    "apparent": "Apparent: the model was fitted to these same people",
    "corrected": "The model was developed on these same people; its optimism is measured by refitting and taken off",
    "not stated": "Not stated",
}
WIDTH = 100


def metric_value(metric: str, value: float) -> str:
    """A metric in the unit of its label."""
    if metric in ("observed", "expected", "scaled_brier"):
        return percent(value)
    if METRICS.get(metric, ("",))[0].endswith("points"):
        return points(value)
    return number(value, 4 if metric == "brier" else 3 if metric in ("auc", "c_index") else 2)


def metric_interval(metric: str, lower: float, upper: float) -> str:
    """A metric's limits; empty if it has none."""
    return "" if lower != lower else f"{metric_value(metric, lower)} to {metric_value(metric, upper)}"


def title(report: Report) -> str:
    """Such as "Risks of relapse and of death by 5 years"."""
    return f"{'Risks' if len({key.cause for key in report.keys}) > 1 else 'Risk'} {_targets(report)}"


def _targets(report: Report) -> str:
    keys, unit = report.keys, report.about["time_unit"]
    causes = listing(dict.fromkeys(f"of {cause_name(key.cause)}" for key in keys))
    return f"{causes} by {listing(time_name(time, unit) for time in sorted({key.horizon for key in keys}))}"


def heading(report: Report, key: Key) -> str:
    """What is predicted and, if it has a name, by which model."""
    target = target_name(key.cause, key.horizon, report.about["time_unit"])
    return target if {each.model for each in report.keys} == {"model"} else f"{key.model}: {target}"


def facts(report: Report) -> dict[str, str]:
    """Who was followed, how that ended, and where the predictions came from."""
    about = report.about
    design = [
        *(["sampling weights"] if about["weighted"] else []),
        *(["delayed entry"] if about["delayed_entry"] else []),
        *([plural(about["n_clusters"], "cluster")] if about["n_clusters"] else []),
    ]
    people = plural(about["n"], "person", "people") + (f", with {listing(design)}" if design else "")
    ends = [f"{row['n']:,} {cause_name(row['code'])}" for row in about["events"] if row["meaning"] == "cause"]
    for row in (row for row in about["events"] if row["meaning"] == "censored"):
        ends.append(f"{row['n']:,} censored" + (f" (coded {row['code']})" if row["code"] != "censored" else ""))
    unit = f" {about['time_unit']}" if about["time_unit"] else ""
    median = about["median_follow_up"]
    follow_up = f"Up to about {about['last_follow_up']:,.10g}{unit}"
    return {
        "Population": f"{about['population']}; {people}" if about["population"] else people,
        "Follow-up": follow_up if median is None else f"{follow_up}, median {median:,.10g} (reverse Kaplan–Meier)",
        "First events": "; ".join(ends),
        "Predictions": SOURCES["corrected" if "optimism" in report.tables else about["source"]],
        "Censoring": _censoring(about),
        "Uncertainty": about["uncertainty"],
    }


def _censoring(about: dict[str, Any]) -> str:
    p = about["censoring_p_value"]
    test = "" if p is None or p == 1 else f" (test of dependence, at level {ALPHA}: {p_clause(p)})"
    if about["censoring"] == "cox":
        return f"Figures are adjusted by a Cox model of censoring{test}; unadjusted ones are kept beside them"
    if p is not None and p < ALPHA:
        return f"Follow-up depends on risk or covariates{test}, but the figures are not adjusted for it"
    return f"Taken to be independent of risk{test}"


def methods(report: Report) -> str:
    """A paragraph for a paper."""
    about = report.about
    counts = sorted(set(report.calibration.groupby(list(Key._fields), sort=False).size()))
    groups = plural(counts[0], "group") if len(counts) == 1 else f"up to {counts[-1]} groups"
    adjusted, entry = about["censoring"] == "cox", about["delayed_entry"]
    in_groups = (
        "the censoring-weighted share of cases"
        if about["censoring_in_groups"] == "cox"
        else "the Aalen–Johansen estimate"
    )
    if not adjusted:
        weights = "the product-limit estimate" + (", allowing for delayed entry" if entry else "")
    elif about["censoring_choice"] == "given":
        weights = "a prespecified Cox model of censoring"
    else:
        weights = "a Cox model of censoring on the risks and any covariates, chosen because its test gave p < 0.01"
    versions = ", ".join(f"{name} {number}" for name, number in about["versions"].items())
    sentences = [
        f"Predicted risks {_targets(report)} were evaluated in {plural(about['n'], 'person', 'people')}, with "
        "all other first events treated as competing events.",
        *about["methods"],
        f"The mean prediction was compared with {in_groups} in {groups} of predicted risk, with Wilson intervals "
        "on the effective sample size.",
        "The calibration intercept and slope were estimated by least squares on the complementary log–log scale, from "
        + ("weighted case status." if adjusted or entry else "jackknife pseudo-values."),
        "A smooth calibration curve was fitted by weighted logistic regression on a natural cubic spline of the "
        "logit of the risk, with three knots, and summarised by the integrated calibration index.",
        "Discrimination was measured by the cumulative/dynamic AUC, with competing events counted as non-cases, and by "
        "Wolbers' concordance index; prediction error by the Brier score; and clinical usefulness by net benefit.",
        f"Inverse probability of censoring weights came from {weights}.",
        "Sampling weights were applied throughout." if about["weighted"] else "",
        "Standard errors are from influence functions that include the estimation of those weights"
        + (f", summed within {about['n_clusters']:,} clusters" if about["n_clusters"] else "")
        + "; intervals are at the 95% level.",
        f"Simultaneous bands are from {about['n_resamples']:,} bootstrap resamples." if about["n_resamples"] else "",
        f"Software: {versions}; random seed {about['random_state']}.",
    ]
    return " ".join(filter(None, sentences))


def summary(report: Report) -> str:
    """The report for a terminal."""
    lines = [_wrapped(f"{name + ':':<14}{fact}", 14) for name, fact in facts(report).items()]
    lines += [_wrapped(f"{'Note:':<14}{note}", 14) for note in report.about["notes"]]
    for key in report.keys:
        name = heading(report, key)
        lines += ["", name, "-" * min(len(name), WIDTH), _wrapped(report.rows("verdicts", key)["verdict"].item()), ""]
        rows = report.rows("metrics", key).set_index("metric").to_dict("index")
        for metric in SUMMARY_METRICS:
            row = rows[metric]
            limits = row["note"] or metric_interval(metric, row["lower"], row["upper"])
            lines.append(_wrapped(f"  {METRICS[metric][0]:<26}{metric_value(metric, row['value']):>8}   {limits}", 39))
        findings = report.rows("findings", key).to_dict("records")
        lines += [""] * bool(findings)
        lines += [_wrapped(f"  [{row['severity']}] {row['code']}: {row['message']}", 4) for row in findings]
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", "\n".join(lines))  # a label must not steer the terminal


def _wrapped(line: str, indent: int = 0) -> str:
    return textwrap.fill(line, WIDTH, subsequent_indent=" " * indent, break_on_hyphens=False)
