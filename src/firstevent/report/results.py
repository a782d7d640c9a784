"""The Results of a paper."""

from collections.abc import Iterator

from firstevent.core.variables import CENTRE, RARE
from firstevent.core.words import listing, plural
from firstevent.report import answers
from firstevent.report.contents import Contents, Row, Target, distinct, known, quoted
from firstevent.report.measures import difference_text, estimate_text, in_prose, measure, phrase, threshold_text
from firstevent.report.text import people

MOST_MODELS, MOST_THRESHOLDS = 4, 3
_AT_A_THRESHOLD = ("sensitivity", "specificity", "ppv", "net_benefit")

SMALL_CENTRES = (RARE, "(labels with fewer than 5 people)")
"""The level of the centres that are too small to name; some stored reports have the longer name."""


def results(contents: Contents) -> list[str]:
    """A paragraph on the cohort, and one on each cause and horizon; with several models, one on each of them too."""
    paragraphs = [list(_cohort(contents))]
    for target in contents.targets:
        everyone = target.models
        models = everyone if len(everyone) <= MOST_MODELS else target.best_first[:1]
        paragraphs.append([_observed(target, models[0])])
        if len(everyone) == 1:
            paragraphs[-1] += _one_model(target, models[0])
            continue
        paragraphs[-1] += _differences(target) if target.n_cases != 0 else []
        paragraphs += [list(_one_model(target, model)) for model in models]
    return [" ".join(sentences) for sentences in paragraphs]


def _cohort(contents: Contents) -> Iterator[str]:
    about = contents.about
    centres = distinct(contents.rows("metrics_by", variable=CENTRE), "level")
    named = [level for level in centres if level not in SMALL_CENTRES]
    others = " and some smaller ones" * any(level.endswith(SMALL_CENTRES) for level in centres)
    yield f"The cohort held {people(about)}{f' from {plural(len(named), CENTRE)}{others}' * bool(named)}."
    if about["median_follow_up"] is not None and not (about["delayed_entry"] and contents.version == 1):
        median = f"{about['median_follow_up']:,.10g} {contents.unit or ''}".strip()
        yield f"Median follow-up{' from entry' * about['delayed_entry']} was {median} (reverse Kaplan–Meier)."
    events = [
        f"{contents.cause_name(row['code'])} in {row['n']:,}" for row in about["events"] if row["meaning"] == "cause"
    ]
    if events:
        yield f"Over all of follow-up, the {'first ' * (len(contents.causes) > 1)}event was {listing(events)}."


def _observed(target: Target, model: str) -> str:
    name, cases = target.name, target.n_cases
    if not (observed := target.estimate(model, "observed")):
        return f"For {name}, the results were as follows."
    adjusted = ", adjusted for dependent follow-up," * target.report.is_adjusted
    count = f", from {plural(int(cases), 'event')}" if known(cases) else ""
    return f"The observed risk of {name}{adjusted} was {in_prose(estimate_text(observed))}{count}."


def _figures(rows: list[Row]) -> str:
    """Such as "the AUC was 0.7 (…), and the Brier score 0.2 (…)"."""
    return listing(f"the {phrase(r['metric'])} {'was ' * (r is rows[0])}{in_prose(estimate_text(r))}" for r in rows)


def _one_model(target: Target, model: str) -> Iterator[str]:
    metrics = ("expected", "oe_ratio", "slope", "auc", "brier", "scaled_brier")
    rows = [row for metric in metrics if (row := target.estimate(model, metric))]
    if rows and not target.report.is_pooled:
        corrected = ", after correction for optimism" * bool(target.rows("optimism", model=model))
        yield f"For {target.report.model_name(model)}{corrected}, {_figures(rows)}."
    found = (target.row("optimism", model=model, metric=metric) for metric in ("slope", "auc", "brier"))
    if apparent := [row for row in found if row and known(row["apparent"])]:
        values = (f"{measure(r['metric']).write(r['apparent'])} for the {phrase(r['metric'])}" for r in apparent)
        yield f"The apparent values were {listing(values)}."
    pooled = [row for row in target.rows("heterogeneity", model=model) if known(row["value"])]
    if clauses := [f"{answers.pooled_over_centres(r)} for the {phrase(r['metric'])}" for r in pooled]:
        yield f"Pooled over the centres, the estimates for {target.report.model_name(model)} were {listing(clauses)}."
    for threshold in target.report.thresholds[:MOST_THRESHOLDS]:
        rows = target.rows("classification", model=model, threshold=threshold)
        if rows := [row for row in rows if row["metric"] in _AT_A_THRESHOLD and known(row["value"])]:
            yield f"At a threshold of {threshold_text(threshold)}, {_figures(rows)}."


def _differences(target: Target) -> Iterator[str]:
    for metric, best in [("brier", "lowest"), ("auc", "highest")]:
        if len(rows := target.ranked(metric)) > 1 and rows[0]["value"] == rows[1]["value"]:
            yield f"No single model had the {best} {phrase(metric)}."
        elif len(rows) > 1:
            leader, *rivals = distinct(rows, "model")
            gaps = [
                f"from {quoted(rival)} by {in_prose(difference_text(found), found['p_value'])}"
                for rival in rivals[: MOST_MODELS - 1]
                if (found := target.contrast(leader, rival, metric)) and known(found["value"])
            ]
            more = f" among {len(rows):,} models" * (len(rows) > 2) + (f", differing {listing(gaps)}" if gaps else "")
            yield f"The {phrase(metric)} was {best} for {quoted(leader)}{more}."
