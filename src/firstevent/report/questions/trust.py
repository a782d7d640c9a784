"""Can I trust these risks? Calibration, the findings and the checks behind them."""

from collections.abc import Sequence
from math import ceil
from typing import Literal

from firstevent.core.words import number, p_clause, plural, sentence
from firstevent.metrics.scores import FEWEST_CASES
from firstevent.report import answers
from firstevent.report.contents import MOST_IN_A_FIGURE, Contents, Target, distinct, joined, known
from firstevent.report.document import Beside, Block, Cell, Figure, Finding, Paragraph, Part, Section, Table, Words
from firstevent.report.measures import PERFORMANCE, SCORES, counted, estimate_text, label_of, measure
from firstevent.report.questions.shared import MOST_DETAILED_KEYS, by_target, group_table, pivot, reasons, shared_figure

MOST_PRINTED_KEYS = 2
"""In a report on more columns of risks than this, each one's groups are left off paper."""

_FOR_ONE_MODEL = ("difference", "e50", "e90", "emax")
_CORRECTED = ("oe_ratio", "intercept", "slope", "ici", *SCORES)


def section(contents: Contents) -> Section:
    """The section."""
    blocks = by_target(contents, _one_target, "calibration plot, performance and findings")
    return Section("trust", "Trust", "Can I trust these risks?", blocks + _over_time(contents))


def _one_target(target: Target) -> list[Block]:
    models = target.models
    shown = target.drawn("metrics")
    figure = shared_figure(target, "calibration", "calibration", _calibration_caption(target))
    blocks: list[Block] = [Beside([*figure, _performance(target, shown)])]
    if len(shown) < len(models):
        blocks.append(Part(f"All {len(models):,} models", [_all_models(target)], "folded", "key figures"))
    blocks += _optimism(target, shown)
    for model in models:
        found = _findings(target, model, with_verdict=len(models) > 1)
        details = _details(target, model)
        if len(models) == 1:
            blocks += found + details
        else:
            shown_as: Literal["folded", "detail"] = "folded" if len(models) <= MOST_IN_A_FIGURE else "detail"
            count = len(target.rows("findings", model=model))
            inside = f"verdict, {plural(count, 'finding')} and details" if count else "verdict and details"
            blocks.append(Part(target.name_for(model), found + details, shown_as, inside))
    return blocks


def _calibration_caption(target: Target) -> str:
    competing = " and for competing events" * (len(target.report.causes) > 1)
    rows = target.rows("calibration")
    has_bands = len(distinct(rows, "model")) == 1 and known(rows[0].get("band_lower"))
    return joined(
        "Points are groups of predicted risk, with 95% intervals; those above the dashed line were predicted too low. "
        f"The observed risk allows for censoring{competing}.",
        "Simultaneous limits hold at all risks at once." * has_bands,
    )


def _performance(target: Target, models: list[str]) -> Table:
    how = ", corrected for optimism" * target.report.has("optimism")
    how += ", pooled over the centres" * target.report.is_pooled
    how += ", adjusted for dependent follow-up" * target.report.is_adjusted
    rows = [row for model in models for row in target.rows("metrics", model=model)]
    noise = [r["value"] for r in target.rows("noise", metric="ici") if r["model"] in models and known(r["value"])]
    missing = [row["missing_information"] for row in rows if known(row.get("missing_information"))]
    note = joined(
        "“Points” are percentage points." * target.report.estimated("difference"),
        f"Chance alone would give a mean error of about {measure('ici').write(max(noise))} points." if noise else "",
        f"At most {ceil(100 * max(missing))}% of the information on a figure is missing." if any(missing) else "",
        "With so few cases, the intervals of the slope, the AUC and the C-index can be far too narrow."
        * (0 < target.n_cases < FEWEST_CASES),
    )
    caption = f"Performance{target.report.whose(models)}: {target.name}{how}"
    metrics = PERFORMANCE if len(models) == 1 else [each for each in PERFORMANCE if each not in _FOR_ONE_MODEL]
    return _metric_table(target, "metrics", models, metrics, caption, note)


def _metric_table(
    target: Target, table: str, models: Sequence[str], metrics: Sequence[str], caption: str, note: str
) -> Table:
    """A row for each of `metrics` and a column for each of `models`."""
    rows: list[list[Cell]] = []
    lacking = []
    for metric in metrics:
        kind, found = measure(metric), [target.row(table, model=model, metric=metric) for model in models]
        if not any(found):
            continue
        if len(models) > 1:
            rows.append([kind.label, *map(estimate_text, found)])
            lacking += found
        elif found[0] and known(found[0]["value"]):
            rows.append([kind.label, *estimate_text(found[0]), "" if kind.ideal is None else kind.tick(kind.ideal)])
        elif found[0] and metric not in ("e50", "e90", "emax"):  # these lack a value whenever the ICI does
            rows.append([kind.label, Words(f"Not estimable: {found[0].get('note') or 'no reason is recorded'}", 3)])
    header = ["Measure", *models] if len(models) > 1 else ["Measure", "Estimate", "95% interval", "Ideal"]
    note = joined("Estimates with 95% intervals." * (len(models) > 1), note, reasons(lacking, label_of))
    source = [row for model in models for row in target.rows(table, model=model)]
    return Table(caption, header, rows, note, source, stacks=len(models) > 2)


def _all_models(target: Target) -> Table:
    metrics = ("oe_ratio", "slope", "ici", "auc", "brier")
    found = [*target.rows("metrics", model=model) for model in target.best_first]
    rows = pivot(found, lambda row: [row["model"]], "metric", metrics)
    caption = f"Every model, from the lowest Brier score: {target.name}"
    header = ["Model", *(measure(metric).label for metric in metrics)]
    return Table(caption, header, rows, "Estimates with 95% intervals.", target.rows("metrics"), stacks=True)


def _optimism(target: Target, models: list[str]) -> list[Block]:
    blocks: list[Block] = []
    for model in models:
        found = [target.row("optimism", model=model, metric=metric) for metric in _CORRECTED]
        rows: list[list[Cell]] = []
        for row in filter(None, found):
            values = row["apparent"], row["apparent"] - row["corrected"], row["corrected"], row["harrell"]
            rows.append([label_of(row), *map(measure(row["metric"]).write, values)])
        note = (
            "The corrected figures are the headline. Harrell's method corrects too little for a model that memorises "
            "its data."
        )
        header = ["Measure", "Apparent", "Optimism", "Corrected", "By Harrell's method"]
        caption = f"Optimism of {target.report.model_name(model)}: {target.name}"
        blocks.append(Table(caption, header, rows, note, target.rows("optimism", model=model), stacks=True))
    caption = "How far a person's risk moves when the model is refitted to a bootstrap sample."
    blocks += shared_figure(target, "instability", "instability", caption)
    return [Beside(blocks)]


def _findings(target: Target, model: str, with_verdict: bool) -> list[Block]:
    blocks: list[Block] = [Paragraph(answers.verdict(target, model))] * with_verdict
    rows = target.rows("findings", model=model)
    blocks += [Finding(row["severity"], row["code"], row["message"]) for row in rows]
    if not rows and target.rows("calibration", model=model):
        text = (
            "No check raised a finding. That is not proof that the risks are right: each check says what the data "
            "still allow."
        )
        blocks.append(Paragraph(text, "note"))
    return blocks


def _details(target: Target, model: str) -> list[Block]:
    report, key, name = target.report, {"model": model, **target.key}, target.name_for(model)
    blocks: list[Block] = []
    if rows := target.rows("calibration", model=model):
        alone = target.drawn("calibration") == [model]
        kind = report.estimator if report.about["censoring_in_groups"] == "marginal" else "censoring-weighted"
        note = f"Observed risks are {kind} estimates in each group."
        if (test := target.row("group_tests", model=model, test="all")) and known(test["p_value"]):
            note += f" Joint test of no gap in any group: {p_clause(test['p_value'])}."
        inside: list[Block] = [Figure("calibration", key)] * (not alone)
        inside.append(group_table(rows, "group", "Group", f"Groups of predicted risk, {name}", note))
        title = "Groups of predicted risk" if alone else "Its own calibration plot, with bands, and its groups"
        blocks.append(Part(title, inside, "folded" if report.n_keys <= MOST_PRINTED_KEYS else "detail"))
    if rows := target.rows("ranking_levels", model=model):
        cells: list[list[Cell]] = [
            [str(row["level"]), counted(row["n"]), counted(row["n_events"]), estimate_text(row, "observed", "observed")]
            for row in rows
        ]
        header = ["Level", "People", "Events", "Observed (95% interval)"]
        note = "A ranking gives no risks, so it has no calibration."
        table = Table(f"Observed risk by level, {name}", header, cells, note, rows)
        blocks.append(Beside([Figure("ranking_levels", key), table]))
    if report.n_keys <= MOST_DETAILED_KEYS:
        blocks += _other_views(target, model)
    return blocks + _censoring(target, model) + _checks(target, model)


def _other_views(target: Target, model: str) -> list[Block]:
    key, counts = {"model": model, **target.key}, distinct(target.rows("groupings", model=model), "n_groups")
    groupings = Beside([Figure("groupings", key | {"n_groups": count}) for count in counts])
    figure = Figure("apparent_calibration", key, "The model on the people it was fitted to, which flatters it.")
    apparent = Beside([figure] if target.rows("apparent_calibration", model=model) else [])
    return [
        Part("Calibration in fewer and in more groups", [groupings], "detail"),
        Part("Apparent calibration, before the correction for optimism", [apparent], "detail"),
    ]


def _censoring(target: Target, model: str) -> list[Block]:
    inside: list[Block] = []
    if target.report.n_keys <= MOST_DETAILED_KEYS and target.rows("censoring_by_group", model=model):
        caption = (
            "The chance that someone who stays event-free is still followed at the horizon. Level bars suggest that "
            "censoring does not depend on the predicted risk."
        )
        inside.append(Figure("censoring", {"model": model, **target.key}, caption))
    title = "Censoring and its weights"
    if target.rows("other_censoring", model=model):
        other = "not adjusted" if target.report.is_adjusted else "adjusted"
        title += f", and the figures {other} for it"
        caption = f"Performance {other} for dependent follow-up, {target.name_for(model)}"
        inside.append(_metric_table(target, "other_censoring", [model], PERFORMANCE, caption, ""))
    blocks: list[Block] = [Beside(inside)]
    if row := target.row("weights", model=model):
        text = (
            f"The largest censoring weight is {number(row['largest_weight'], 1)}, and none is capped. The weights "
            f"leave an effective sample of {counted(row['effective_n'])} out of {counted(row['n'])}."
        )
        blocks.append(Paragraph(text, "note"))
    return [Part(title, blocks, "detail")]


def _checks(target: Target, model: str) -> list[Block]:
    rows = target.rows("checks", model=model)
    cells: list[list[Cell]] = [
        [row["code"], Words(row["status"].replace("-", "\N{NO-BREAK SPACE}")), Words(f"{sentence(row['note'] or '')}.")]
        for row in rows
    ]
    table = Table(f"Checks, {target.name_for(model)}", ["Check", "Result", "Evidence"], cells, source=rows)
    return [Part(f"All {len(rows)} checks, with their evidence", [table], "detail")]


def _over_time(contents: Contents) -> list[Block]:
    figures: list[Block] = []
    for cause in distinct(contents.rows("calibration_in_time"), "cause"):
        models = distinct(contents.rows("calibration_in_time", cause=cause), "model")[:MOST_IN_A_FIGURE]
        tests = [
            f"{'' if len(models) == 1 else f'{model}, '}{p_clause(row['p_value'])}"
            for model in models
            if (row := contents.row("calibration_in_time_tests", model=model, cause=cause)) and known(row["p_value"])
        ]
        caption = "Above 0, the mean prediction is too low at that time."
        caption += f" Test of no gap at any time: {'; '.join(tests)}." if tests else ""
        figures.append(Figure("calibration_in_time", {"model": models, "cause": cause}, caption))
    return [Part("At earlier times", [Beside(figures)])]
