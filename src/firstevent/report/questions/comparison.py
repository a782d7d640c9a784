"""Which model is best? Paired differences, the ROC curve and the scores over time."""

from dataclasses import replace

from firstevent.core.words import number, time_name
from firstevent.report import answers
from firstevent.report.contents import MOST_IN_A_FIGURE, Contents, Target, distinct
from firstevent.report.document import Beside, Block, Cell, Figure, Paragraph, Part, Section, Table
from firstevent.report.measures import estimate_text
from firstevent.report.questions.shared import by_target, contrast_table, pair, shared_figure

MOST_RIVALS_OPEN = 8


def section(contents: Contents) -> Section:
    """The section; with nothing to compare, it is about ranking alone."""
    compared = any(len(target.models) > 1 for target in contents.targets)
    inside = "differences between the models, and ROC curves" if compared else "ROC curve"
    blocks = by_target(contents, _one_target, inside) + _over_time(contents)
    if compared:
        return Section("comparison", "Best model", "Which model is best?", blocks)
    return Section("comparison", "Ranking", "How well do they tell people apart?", blocks)


def _one_target(target: Target) -> list[Block]:
    models, name = target.models, target.name
    blocks: list[Block] = []
    if len(models) > 1:
        blocks.append(Paragraph(answers.which_leads(target), "answer"))
        leader, *rivals = target.best_first
        rows = [*target.contrasts(rival, leader) for rival in rivals]
        scores = ("brier", "scaled_brier", "auc", "c_index")
        table = contrast_table(f"Each model less the leading one: {name}", ["Models"], rows, pair, scores)
        folded = Part(f"The other {len(table.rows):,} models against the leading one", [table], "folded")
        blocks.append(folded if len(table.rows) > MOST_RIVALS_OPEN else table)
    competing = " or had a competing event" * (len(target.report.causes) > 1)
    caption = f"Cases by the horizon against those who were event-free{competing}."
    figure = shared_figure(target, "roc", "roc", caption)
    if not figure and (row := target.row("metrics", metric="auc")) and row.get("note"):
        blocks.append(Paragraph(f"There is no ROC curve or AUC: {row['note'].rstrip('.')}."))
    blocks.append(Beside(figure + _brier_parts(target)))
    if 1 < len(models) <= MOST_IN_A_FIGURE:
        every = ("oe_ratio", "intercept", "slope", "brier", "auc")
        table = contrast_table(f"Every pair of models: {name}", ["Models"], target.rows("contrasts"), pair, every)
        note = f"{table.note} A higher O/E, intercept or slope is not better: the ideal values are 1, 0 and 1."
        title = "Every pair of models, with differences in calibration"
        blocks.append(Part(title, [replace(table, note=note)], "detail"))
    return blocks


def _brier_parts(target: Target) -> list[Block]:
    models = target.drawn("brier_decomposition") if target.n_cases else []
    parts = {
        "uncertainty": "Uncertainty",
        "discrimination": "Less discrimination",
        "miscalibration": "Plus miscalibration",
    }
    found = [target.rows("brier_decomposition", model=model)[0] for model in models]
    rows: list[list[Cell]] = [[label, *(number(row[part], 4) for row in found)] for part, label in parts.items()]
    note = "Uncertainty is the score of giving everyone the observed risk. Chance alone keeps miscalibration above 0."
    header = ["Part", *(["Estimate"] if target.report.is_unnamed else models)]
    caption = f"What makes up the Brier score: {target.name}"
    return [Table(caption, header, rows, note, found)] if models else []


def _over_time(contents: Contents) -> list[Block]:
    figures: list[Block] = []
    for cause in distinct(contents.rows("scores_in_time"), "cause"):
        for metric in distinct(contents.rows("scores_in_time", cause=cause), "metric"):
            models = distinct(contents.rows("scores_in_time", cause=cause, metric=metric), "model")
            caption = f"Only the first {MOST_IN_A_FIGURE} models are drawn." * (len(models) > MOST_IN_A_FIGURE)
            key = {"model": models[:MOST_IN_A_FIGURE], "cause": cause, "metric": metric}
            figures.append(Figure("scores_in_time", key, caption))
    inside: list[Block] = [Beside(figures)]
    if rows := contents.rows("integrated_brier"):
        cells: list[list[Cell]] = []
        for row in rows:
            name = ("" if contents.is_unnamed else f"{row['model']}: ") + contents.event_name(row["cause"])
            end = time_name(row["horizon"], contents.unit).removeprefix("time ")
            cells.append([name, f"{row['start']:.4g} to {end}", estimate_text(row, "brier")])
        header = ["Prediction", "Times", "Score (95% interval)"]
        inside.append(Table("Integrated Brier score", header, cells, source=rows))
    blocks: list[Block] = [Part("AUC and Brier score over time", inside, "detail")]
    if rows := contents.rows("accuracy"):
        *models, baseline = distinct(rows, "model")
        key = {"model": [*models[:MOST_IN_A_FIGURE], baseline]}
        captions = {
            "accuracy": "The published measure. It is biased, because it leaves out the censored.",
            "weighted_accuracy": "This takes censoring to be independent of risk.",
        }
        figures = [Figure(name, key, text) for name, text in captions.items() if any(row[name] >= 0 for row in rows)]
        blocks.append(Part("How often the most probable state is the true one", [Beside(figures)], "detail"))
    return blocks
