"""For whom do they fail? Subgroups, periods and centres."""

from functools import partial

from firstevent.core.variables import CENTRE
from firstevent.core.words import listing, number, p_clause, sentence
from firstevent.report import answers
from firstevent.report.contents import Contents, Row, Target, distinct, joined, known
from firstevent.report.document import Beside, Block, Cell, Finding, Paragraph, Part, Section, Table, pruned
from firstevent.report.measures import counted, estimate_text, label_of, prediction_limits, short_label, threshold_text
from firstevent.report.questions.shared import (
    MOST_DETAILED_KEYS,
    among,
    by_target,
    contrast_table,
    group_table,
    pair,
    pivot,
    reasons,
    shared_figure,
)

MOST_THRESHOLDS_LISTED = 6
"""Net benefit by level is a table, or with more thresholds than this a figure."""

MOST_OPEN_ROWS, MOST_LEVELS_DRAWN, MOST_LEVELS_LISTED = 12, 12, 200
_IN_EACH_LEVEL = ("observed", "expected", "oe_ratio", "slope", "auc", "brier")
_DIFFERENCES = ("oe_ratio", "slope", "auc", "scaled_brier", "brier")


def section(contents: Contents) -> Section:
    """The section; it is empty if no subgroup was looked at."""
    blocks = by_target(contents, _one_target, "performance by subgroup")
    return Section("subgroups", "For whom", "For whom do they fail?", blocks)


def _one_target(target: Target) -> list[Block]:
    with_metrics = distinct(target.rows("metrics_by"), "variable")
    blocks: list[Block] = []
    for variable in dict.fromkeys([*with_metrics, *distinct(target.rows("subgroups"), "by")]):
        inside = (_with_metrics if variable in with_metrics else _calibration_alone)(target, variable)
        blocks.append(Part(f"By {variable}", inside))
    blocks += _search(target)
    return [Paragraph(answers.for_whom_they_fail(target), "answer"), *blocks] if pruned(blocks) else []


def _test(target: Target, variable: str, models: list[str]) -> str:
    """The test of a variable's levels, which stands by their table whatever the findings say."""
    tests, most_levels = [], 0
    for model in models:
        rows = target.rows("subgroups", model=model, by=variable)
        n_tested = sum(known(row.get("z")) and row["z"] != 0 for row in rows)
        if n_tested and known(rows[0]["p_value"]):
            tests.append(f"{f'{model}, ' * (len(models) > 1)}{p_clause(rows[0]['p_value'])}")
            most_levels = max(most_levels, n_tested)
    how = " (each level against the rest, with Bonferroni's correction for the number of levels)" * (most_levels > 2)
    return f"Test that, at equal predicted risk, the levels have equal risk{how}: {'; '.join(tests)}." * bool(tests)


def _calibration_alone(target: Target, variable: str) -> list[Block]:
    blocks: list[Block] = [Beside(shared_figure(target, "subgroups", "subgroups", by=variable))]
    for model in target.drawn("subgroups", by=variable):
        rows = target.rows("subgroups", model=model, by=variable)
        caption = f"Calibration by {variable}, {target.name_for(model)}"
        blocks.append(group_table(rows, "subgroup", variable, caption, _test(target, variable, [model])))
    return blocks


def _with_metrics(target: Target, variable: str) -> list[Block]:
    models = target.drawn("metrics_by", variable=variable)
    levels = distinct(target.rows("metrics_by", variable=variable), "level")
    pooled = _pooled(target, models) if variable == CENTRE else []
    figures: list[Block] = []
    for metric in ("oe_ratio", "auc", "slope", "scaled_brier") if pooled else ("oe_ratio", "auc"):
        if any(known(row["value"]) for row in target.rows("metrics_by", variable=variable, metric=metric)):
            figures += shared_figure(target, "forest", "metrics_by", variable=variable, metric=metric)
    more = Part("Forest plots of the calibration slope and the scaled Brier score", [Beside(figures[2:])], "folded")
    table = _levels_table(target, variable, models, levels)
    folded = Part(f"Performance in each of the {len(levels):,} levels of {variable}", [table], "folded")
    blocks: list[Block] = [*pooled, Beside(figures[:2]), more, folded if len(table.rows) > MOST_OPEN_ROWS else table]
    if target.report.n_keys <= MOST_DETAILED_KEYS:
        blocks += _level_figures(target, variable, levels)
    blocks += _own_findings(target, variable, models)
    if len(levels) <= MOST_LEVELS_LISTED:
        blocks += _level_differences(target, variable, models)
    return blocks


def _levels_table(target: Target, variable: str, models: list[str], levels: list[str]) -> Table:
    metrics = [metric for metric in _IN_EACH_LEVEL if target.rows("metrics_by", metric=metric)]
    several, listed = len(models) > 1, levels[:MOST_LEVELS_LISTED]
    find = partial(target.rows, "metrics_by", variable=variable)
    rows = [*find(level=level, model=model, metric=each) for level in listed for model in models for each in metrics]

    def labels(row: Row) -> list[str]:
        return [str(row["level"]), *[row["model"]] * several, counted(row["n"]), counted(row["n_events"])]

    header = [variable, *["Model"] * several, "People", "Events", *map(short_label, metrics)]
    note = joined(
        "Estimates with 95% intervals; censoring is estimated within each level.",
        _test(target, variable, models),
        reasons(rows, lambda row: str(row["level"])),
        f"The first {MOST_LEVELS_LISTED} of {len(levels):,} levels are listed." * (len(levels) > MOST_LEVELS_LISTED),
    )
    caption = f"Performance by {variable}, {target.name_for(*models)}"
    return Table(caption, header, pivot(rows, labels, "metric", metrics), note, rows, True, 1 + several)


def _pooled(target: Target, models: list[str]) -> list[Block]:
    found = [row for model in models for row in target.rows("heterogeneity", model=model)]
    rows: list[list[Cell]] = []
    for row in found:
        labels = [*[row["model"]] * (len(models) > 1), label_of(row)]
        scale = f" ({row['scale']})" if row.get("scale") in ("log", "logit") and known(row["tau"]) else ""
        spread = number(row["tau"], 3) + scale, f"{number(100 * row['i2'], 0)}%" if known(row["i2"]) else "–"
        rows.append([*labels, counted(row["n_centres"]), estimate_text(row), prediction_limits(row) or "–", *spread])
    heading = ["Model", "Measure"] if len(models) > 1 else ["Measure"]
    header = [*heading, "Centres", "Pooled (95% interval)", "In a new centre", "τ", "I²"]
    whose = {model: f" ({model})" * (len(models) > 1) for model in models}
    note = joined(
        "Pooled by random effects. A new centre's true value should lie in the range given, 19 times in 20. τ is the "
        "standard deviation between centres, and I² the share of the variation that is not chance.",
        reasons(found, label_of),
        *(f"{sentence(row['note'])}{whose[row['model']]}." for row in found if known(row["value"]) and row.get("note")),
    )
    name = target.name_for(*models)
    return [Table(f"Pooled over the centres, {name}", header, rows, note, found, True, len(heading))] if rows else []


def _own_findings(target: Target, variable: str, models: list[str]) -> list[Block]:
    """What the centres' own reports found, in a report pooled from them."""
    rows = [row for row in target.rows("findings_by", variable=variable) if row["model"] in models]
    whose = {model: f", {model}" * (len(models) > 1) for model in models}
    found = [Finding(r["severity"], r["code"], f"{r['level']}{whose[r['model']]}: {r['message']}") for r in rows]
    return [Part("The findings of each centre's own report", found, "detail")]


def _level_figures(target: Target, variable: str, levels: list[str]) -> list[Block]:
    if len(levels) > MOST_LEVELS_DRAWN:
        return []
    blocks: list[Block] = []
    kinds = [("calibration", "calibration_by", "Calibration plot")]
    if len(distinct(target.rows("net_benefit_by", variable=variable), "threshold")) > MOST_THRESHOLDS_LISTED:
        kinds.append(("decision_curve", "net_benefit_by", "Decision curve"))
    for name, table, title in kinds:
        drawn = [f for level in levels for f in shared_figure(target, name, table, variable=variable, level=level)]
        blocks += [Part(f"{title} in each level of {variable}", [Beside(drawn)], "detail")]
    return blocks


def _level_differences(target: Target, variable: str, models: list[str]) -> list[Block]:
    name, several = target.name, len(models) > 1
    rows = [row for row in target.rows("level_contrasts", variable=variable) if row["model"] in models]

    def of_levels(row: Row) -> list[str]:
        return [f"{row['level']} − {row['reference']}", *[row["model"]] * several]

    caption, heading = f"Differences between levels of {variable}: {name}", [variable, *["Model"] * several]
    found = {"differences between levels": contrast_table(caption, heading, rows, of_levels, _DIFFERENCES)}
    caption, heading = f"Differences between models, by {variable}: {name}", [variable, "Models"]
    rows, scores = among(target.rows("contrasts_by", variable=variable), models), ("brier", "auc", "c_index")
    found["differences between models"] = contrast_table(
        caption, heading, rows, lambda row: [str(row["level"]), *pair(row)], scores
    )
    found["net benefit"] = _net_benefit(target, variable, models)
    labels = [label for label, table in found.items() if table.rows]
    return [Part(f"By {variable}: {listing(labels)}", list(found.values()), "detail")] if labels else []


def _net_benefit(target: Target, variable: str, models: list[str]) -> Table:
    rows = target.rows("net_benefit_by", variable=variable)
    rows = [row for row in rows if row["model"] in models and known(row.get("threshold"))]
    thresholds, several = distinct(rows, "threshold"), len(models) > 1
    rows = rows if len(thresholds) <= MOST_THRESHOLDS_LISTED else []
    write = partial(estimate_text, metric="net_benefit", column="net_benefit")
    cells = pivot(rows, lambda row: [str(row["level"]), *[row["model"]] * several], "threshold", thresholds, write)
    header = [variable, *["Model"] * several, *(f"At {threshold_text(threshold)}" for threshold in thresholds)]
    caption = f"Net benefit by {variable}: {target.name}"
    return Table(caption, header, cells, "Estimates with 95% intervals.", rows, True, 1 + several)


def _search(target: Target) -> list[Block]:
    tables: list[Block] = []
    models = target.drawn("subgroup_search")
    for model in models:
        rows = target.rows("subgroup_search", model=model)
        test = f", where its one-sided test gives {p_clause(rows[0]['p_value'])}" if known(rows[0]["p_value"]) else ""
        note = f"It was chosen on one part of the people, and is shown on the others{test}."
        caption = f"The most suspect subgroup of the covariates, {target.name_for(model)}"
        tables.append(group_table(rows, "subgroup", "Subgroup", caption, note))
    if any(target.raised(model, "subgroup-miscalibration") for model in models):
        return tables
    return [Part("The most suspect subgroup in a search of the covariates", tables, "detail")]
