"""The answers, which come first."""

from firstevent.core.words import sentence
from firstevent.report import answers
from firstevent.report.contents import Contents, Target
from firstevent.report.document import Block, Cell, Facts, Part, Section, Table
from firstevent.report.measures import HEADLINE, estimate_text, short_label
from firstevent.report.questions.shared import joined
from firstevent.report.text import imputation

MOST_OPEN_TARGETS, MOST_MODELS = 4, 8


def section(contents: Contents, anchors: set[str]) -> Section:
    """For each cause and horizon, a line on each question and the key figures. The sections `anchors` say more."""
    blocks: list[Block] = []
    for number, target in enumerate(contents.targets):
        inside: list[Block] = [_answers(target, anchors), _key_figures(target)]
        name = sentence(target.name)
        if len(contents.targets) == 1:
            blocks += inside
        elif number == 0 or len(contents.targets) <= MOST_OPEN_TARGETS:
            blocks.append(Part(name, inside))
        else:
            blocks.append(Part(name, inside, "folded", "answers and key figures"))
    return Section("answers", "Answers", "Answers", blocks)


def _answers(target: Target, anchors: set[str]) -> Facts:
    several = len(target.models) > 1
    lines = [
        ("Can I trust these risks?", "trust", answers.can_they_be_trusted(target)),
        ("Which model is best?", "comparison", answers.which_leads(target) if several else ""),
        (
            "For whom do they fail?",
            "subgroups",
            answers.for_whom_they_fail(target) * ("subgroups" in anchors),
        ),
        ("What if I act on them?", "decisions", answers.what_acting_does(target)),
    ]
    links = {question: anchor for question, anchor, _ in lines if anchor in anchors}
    return Facts({question: answer for question, _, answer in lines if answer}, links)


def _key_figures(target: Target) -> Table:
    everyone = target.models
    models = everyone if len(everyone) <= MOST_MODELS else target.best_first[:MOST_MODELS]
    wanted = (*HEADLINE, "scaled_brier") if target.report.is_pooled else HEADLINE
    metrics = [metric for metric in wanted if target.rows("metrics", metric=metric)]
    rows: list[list[Cell]] = []
    for model in models:
        name = "" if target.report.is_unnamed else f"{model}, "
        found = [estimate_text(target.row("metrics", model=model, metric=metric)) for metric in metrics]
        if target.rows("optimism", model=model):
            apparent = (target.row("optimism", model=model, metric=metric) for metric in metrics)
            rows.append(
                [f"{name}apparent" if name else "Apparent", *(estimate_text(r, column="apparent") for r in apparent)]
            )
            rows.append([f"{name}corrected for optimism" if name else "Corrected for optimism", *found])
        else:
            rows.append(["Estimate" if target.report.is_unnamed else model, *found])
    note = joined(
        "With 95% intervals.",
        "O/E is observed over predicted risk; it and the calibration slope are ideally 1." * ("oe_ratio" in metrics),
        "A higher AUC and a lower Brier score are better." * ("brier" in metrics),
        "The figures are adjusted for follow-up that depends on risk or covariates." * target.report.is_adjusted,
        "The figures are pooled over the centres by random effects." * target.report.is_pooled,
        f"{imputation(target.report.about)}." * bool(imputation(target.report.about)),
        f"These are the {len(models)} leading models of {len(everyone):,}." * (len(models) < len(everyone)),
    )
    header = ["" if target.report.is_unnamed else "Model", *map(short_label, metrics)]
    return Table(
        f"Key figures: {target.name}",
        header,
        rows,
        note * (target == target.report.targets[0] or len(models) < len(everyone)),
        stacks=True,
    )
