"""A report in plain text: the facts of the study, and the summary for a terminal."""

import textwrap
from collections.abc import Mapping
from typing import Any

from firstevent.core.words import listing, p_clause, plural, printable
from firstevent.report import answers
from firstevent.report.contents import Contents, Target, known, some
from firstevent.report.measures import estimate_text, label_of, measure

SUMMARY_METRICS = ("observed", "expected", "oe_ratio", "slope", "ici", "auc", "brier")
SOURCES = {
    "external": "External: made by a model developed on other data",
    "held-out": "Held out: these people were set aside when the model was fitted",
    "cross-validated": "Cross-validated: each person's risk is from a fit without them",
    "apparent": "Apparent: the model was fitted to these same people",
    "corrected": "The model was developed on these same people; its optimism is measured by refitting and taken off",
    "not stated": "Not stated",
}
ROUNDINGS = {
    "up": "times were rounded up, which the figures allow for",
    "down": "times were rounded down, which the figures allow for",
    "no": "people were seen only at the recorded times",
}
DEPENDENCE_LEVEL = 0.01
"""The level at which reports of formats 1 and 2 test whether censoring is independent."""

WIDTH = 100


def people(about: Mapping[str, Any]) -> str:
    """Such as "312 people (1,552 rows)"."""
    return plural(about["n"], "person", "people") + (f" ({about['n_rows']:,} rows)" if has_repeats(about) else "")


def has_repeats(about: Mapping[str, Any]) -> bool:
    """Whether some people have several rows."""
    return (about.get("n_rows") or 0) > about["n"]


def source(contents: Contents) -> str:
    """Where the predictions came from, as a key of `SOURCES`."""
    return "corrected" if contents.has("optimism") else contents.about["source"]


def facts(contents: Contents) -> dict[str, str]:
    """Who was followed, how that ended, and where the predictions came from."""
    about = contents.about
    design = ["sampling weights"] * about["weighted"] + ["delayed entry"] * about["delayed_entry"]
    design += [plural(about["n_clusters"], "cluster")] if about["n_clusters"] else []
    who = people(about) + (f", with {listing(design)}" if design else "")
    ends = [f"{row['n']:,} {contents.cause_name(row['code'])}" for row in about["events"] if row["meaning"] == "cause"]
    for row in (row for row in about["events"] if row["meaning"] == "censored"):
        ends.append(f"{row['n']:,} censored" + (f" (coded {row['code']})" if row["code"] != "censored" else ""))
    found = {
        "Population": f"{about['population']}; {who}" if about["population"] else who,
        "Centres": f"Pooled from the reports of {some(about['pooled_from'])}" if about.get("pooled_from") else "",
        "Time scale" if about["delayed_entry"] else "Follow-up": _follow_up(contents),
        "First events" if len(contents.causes) > 1 else "Events": "; ".join(ends),
        "Predictions": SOURCES[source(contents)],
        "Imputation": imputation(about),
        "Censoring": _censoring(about),
        "Uncertainty": about["uncertainty"],
    }
    return {name: fact for name, fact in found.items() if fact}


def imputation(about: Mapping[str, Any]) -> str:
    """What the figures mean under multiple imputation; empty without it."""
    if not about.get("n_imputations"):
        return ""
    return (
        f"Pooled over {plural(about['n_imputations'], 'imputation')}. The figures describe the model with its "
        "predictors measured, not as it would work with some of them missing"
    )


def _follow_up(contents: Contents) -> str:
    about, unit = contents.about, f" {contents.unit}" if contents.unit else ""
    median, last = about["median_follow_up"], f"{about['last_follow_up']:,.10g}{unit}"
    rounding = f"; {ROUNDINGS[about['rounded']]}" if about.get("rounded") else ""
    if about["delayed_entry"]:
        since_entry = median is not None and contents.version > 1  # format 1 has a point on the scale instead
        return (
            "People entered at different times, so a time is a point on the scale, such as an age, and not a length "
            f"of follow-up. The last is about {last}"
            + (f". Median follow-up from entry is {median:,.10g}{unit}" if since_entry else "")
            + rounding
        )
    return f"Up to about {last}{'' if median is None else f', median {median:,.10g} (reverse Kaplan–Meier)'}{rounding}"


def _censoring(about: Mapping[str, Any]) -> str:
    if about.get("pooled_from"):
        return "As in each centre's own report"
    p = about["censoring_p_value"]
    test = "" if p is None or p == 1 else f" (test of dependence, at level {DEPENDENCE_LEVEL}: {p_clause(p)})"
    if about["censoring"] == "cox":
        covariates = f" that includes {some(names)}" if (names := about.get("censoring_covariates")) else ""
        return f"Figures are adjusted by a Cox model of censoring{covariates}{test}; unadjusted ones are labelled so"
    if about["censoring"] == "strata":
        return (
            f"Figures are adjusted for entry or censoring that depends on risk or covariates{test}; unadjusted "
            "ones are labelled so"
        )
    if p is not None and p < DEPENDENCE_LEVEL:
        return f"Follow-up depends on risk or covariates{test}, but the figures are not adjusted for it"
    return f"Taken to be independent of risk{test}"


def summary(contents: Contents) -> str:
    """The report for a terminal."""
    lines = [_wrapped(f"{name + ':':<14}{fact}", 14) for name, fact in facts(contents).items()]
    lines += [_wrapped(f"{'Note:':<14}{note}", 14) for note in contents.about["notes"]]
    for target in contents.targets:
        if len(target.models) > 1:
            lines += _headed(f"Which model is best for {target.name}?")
            lines.append(_wrapped(answers.which_leads(target)))
    for target in contents.targets:
        for model in target.models:
            lines += _headed(target.name_for(model)) + _one_model(target, model)
    return "\n".join(lines)


def _one_model(target: Target, model: str) -> list[str]:
    lines = [_wrapped(answers.verdict(target, model))] + [""] * (not target.report.is_pooled)
    for metric in () if target.report.is_pooled else SUMMARY_METRICS:  # a pooled report has only the figures below
        if row := target.row("metrics", model=model, metric=metric):
            value, limits = estimate_text(row)
            if not known(row["value"]):
                limits = row.get("note") or ""
            elif apparent := target.row("optimism", model=model, metric=metric):
                limits = f"{limits:<20}apparent {estimate_text(apparent, column='apparent').value}"
            lines.append(_wrapped(f"  {measure(metric).label:<26}{value:>8}   {limits}", 39))
    pooled = [row for row in target.rows("heterogeneity", model=model) if known(row["value"])]
    lines += ["", "  Pooled over the centres:"] * bool(pooled)
    for row in pooled:
        clause = f"{answers.pooled_over_centres(row)} in {row['n_centres']:,} centres"
        lines.append(_wrapped(f"  {label_of(row):<26}{clause}", 28))
    acting = [text for each in target.report.thresholds if (text := answers.per_thousand(target, model, each))]
    lines += [""] * bool(acting) + [_wrapped(f"  {text}", 4) for text in acting]
    findings = target.rows("findings", model=model)
    lines += [""] * bool(findings)
    return lines + [_wrapped(f"  [{row['severity']}] {row['code']}: {row['message']}", 4) for row in findings]


def _headed(name: str) -> list[str]:
    return ["", printable(name), "-" * min(len(name), WIDTH)]


def _wrapped(line: str, indent: int = 0) -> str:
    return textwrap.fill(printable(line), WIDTH, subsequent_indent=" " * indent, break_on_hyphens=False)
