"""What happens if I act on them? The decision curve, and who is treated at each threshold."""

from firstevent.core.words import percent
from firstevent.report import answers
from firstevent.report.contents import Contents, Target, distinct
from firstevent.report.document import Beside, Block, Cell, Paragraph, Part, Section, Table
from firstevent.report.measures import counted, estimate_text, short_label, threshold_text
from firstevent.report.questions.shared import among, by_target, contrast_table, pair, pivot, shared_figure

_CLASSIFICATION = ("share_treated", "sensitivity", "specificity", "ppv", "npv", "net_benefit")
_PER_THOUSAND = ("treated", "cases_found", "cases_missed")


def section(contents: Contents) -> Section:
    """The section."""
    blocks = by_target(contents, _one_target, "decision curve and thresholds")
    return Section("decisions", "Decisions", "What happens if I act on them?", blocks)


def _one_target(target: Target) -> list[Block]:
    caption = "A model is worth using at the thresholds where it lies above both treating all and treating none."
    figure = shared_figure(target, "decision_curve", "net_benefit", caption)
    models = target.drawn("classification")
    note = "People are treated if their risk is above the threshold. With 95% intervals."
    people = _at_thresholds(target, models, "per_thousand", _PER_THOUSAND, "Per 1,000 people", note)
    note += " PPV and NPV are the positive and negative predictive values."
    rates = _at_thresholds(target, models, "classification", _CLASSIFICATION, "Classification", note)
    if not figure and not rates:
        return []
    if target.report.n_keys > 1 and not target.report.thresholds:
        rates = [Part("Sensitivity, specificity and predictive values at each threshold", rates, "detail")]
    answer = Paragraph(answers.what_acting_does(target), "answer")
    return [answer, Beside(figure + people), *rates, *_between_models(target, models)]


def _at_thresholds(
    target: Target, models: list[str], table: str, metrics: tuple[str, ...], title: str, note: str
) -> list[Block]:
    several, source = len(models) > 1, [row for row in target.rows(table) if row["model"] in models]
    order = distinct(target.rows(table), "threshold")
    rows = [*target.rows(table, model=model, threshold=threshold) for threshold in order for model in models]
    cells = pivot(rows, lambda row: [threshold_text(row["threshold"]), *[row["model"]] * several], "metric", metrics)
    header, caption = (
        ["Threshold", *["Model"] * several, *map(short_label, metrics)],
        f"{title}, {target.name_for(*models)}",
    )
    return [Table(caption, header, cells, note, source, several or len(metrics) > 3, 1 + several)] if rows else []


def _between_models(target: Target, models: list[str]) -> list[Block]:
    name, heading = target.name, ["Threshold", "Models"]
    rows = among(target.rows("classification_contrasts"), models)
    metrics = ("net_benefit", "share_treated", "sensitivity", "specificity")
    caption = f"Differences between the models at each threshold: {name}"
    differences = contrast_table(caption, heading, rows, lambda r: [threshold_text(r["threshold"]), *pair(r)], metrics)
    moves = among(target.rows("reclassification"), models)
    cells: list[list[Cell]] = []
    for row in moves:
        model, reference = row["model"], row["reference"]
        who = {"neither": "neither", "up": f"{model} only", "down": f"{reference} only", "both": "both"}[row["move"]]
        labels = threshold_text(row["threshold"]), f"{model}, {reference}", who
        cells.append([*labels, counted(row["n"]), percent(row["share"]), estimate_text(row, "observed", "observed")])
    header = [*heading, "Treated by", "People", "Share", "Observed risk (95% interval)"]
    note = "A model is right to add people whose observed risk is above the threshold. A dash withholds a small group."
    tables = [differences, Table(f"Who moves across each threshold: {name}", header, cells, note, moves, True, 3)]
    title = "Differences between the models at each threshold, and who moves across it"
    return [Part(title, tables, "folded" if target.report.thresholds else "detail")]
