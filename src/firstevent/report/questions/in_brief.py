"""The answers, which come first."""

from firstevent.core.words import sentence
from firstevent.report import answers
from firstevent.report.contents import Contents, Target, joined
from firstevent.report.document import Block, Cell, Facts, Section, Table
from firstevent.report.measures import HEADLINE, estimate_text, short_label
from firstevent.report.questions.shared import by_target
from firstevent.report.text import imputation

MOST_OPEN_TARGETS, MOST_MODELS = 4, 8


def section(contents: Contents, anchors: set[str]) -> Section:
    """For each cause and horizon, a line on each question and the key figures. The sections `anchors` say more."""

    def blocks_of(target: Target) -> list[Block]:
        return [_answers(target, anchors), _key_figures(target)]

    blocks = by_target(contents, blocks_of, "answers and key figures", MOST_OPEN_TARGETS)
    return Section("answers", "Answers", "Answers", blocks)


def _answers(target: Target, anchors: set[str]) -> Facts:
    several = len(target.models) > 1
    lines = [
        ("Can I trust these risks?", "trust", answers.can_they_be_trusted(target)),
        ("Which model is best?", "comparison", answers.which_leads(target) if several else ""),
        ("For whom do they fail?", "subgroups", answers.for_whom_they_fail(target) * ("subgroups" in anchors)),
        ("What if I act on them?", "decisions", answers.what_acting_does(target)),
    ]
    links = {question: anchor for question, anchor, _ in lines if anchor in anchors}
    return Facts({question: answer for question, _, answer in lines if answer}, links)


def _key_figures(target: Target) -> Table:
    report, everyone = target.report, target.models
    models = everyone if len(everyone) <= MOST_MODELS else target.best_first[:MOST_MODELS]
    wanted = (*HEADLINE, "scaled_brier") if report.is_pooled else HEADLINE
    metrics = [metric for metric in wanted if target.rows("metrics", metric=metric)]
    rows: list[list[Cell]] = []
    for model in models:
        lines = [("", "metrics", "value")]
        if target.rows("optimism", model=model):
            lines = [("apparent", "optimism", "apparent"), ("corrected for optimism", "metrics", "value")]
        for how, table, column in lines:
            name = sentence(how or "estimate") if report.is_unnamed else f"{model}, {how}" if how else model
            found = (target.row(table, model=model, metric=metric) for metric in metrics)
            rows.append([name, *(estimate_text(row, column=column) for row in found)])
    note = joined(
        "With 95% intervals.",
        "O/E is observed over predicted risk; it and the calibration slope are ideally 1." * ("oe_ratio" in metrics),
        "A higher AUC and a lower Brier score are better." * ("brier" in metrics),
        "The figures are adjusted for follow-up that depends on risk or covariates." * report.is_adjusted,
        "The figures are pooled over the centres by random effects." * report.is_pooled,
        f"{imputation(report.about)}." * bool(imputation(report.about)),
        f"These are the {len(models)} leading models of {len(everyone):,}." * (len(models) < len(everyone)),
    )
    note *= target == report.targets[0] or len(models) < len(everyone)
    if target.may_be_biased:
        note = joined("These figures may be biased, as no weights can allow for how follow-up differs by risk.", note)
    header = ["" if report.is_unnamed else "Model", *map(short_label, metrics)]
    return Table(f"Key figures: {target.name}", header, rows, note, stacks=True)
