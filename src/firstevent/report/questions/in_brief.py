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
        inside: list[Block] = [_answers(contents, target, anchors), _key_figures(contents, target)]
        name = sentence(contents.target_name(target))
        if len(contents.targets) == 1:
            blocks += inside
        elif number == 0 or len(contents.targets) <= MOST_OPEN_TARGETS:
            blocks.append(Part(name, inside))
        else:
            blocks.append(Part(name, inside, "folded", "answers and key figures"))
    return Section("answers", "Answers", "Answers", blocks)


def _answers(contents: Contents, target: Target, anchors: set[str]) -> Facts:
    several = len(contents.models(target)) > 1
    lines = [
        ("Can I trust these risks?", "trust", answers.can_they_be_trusted(contents, target)),
        ("Which model is best?", "comparison", answers.which_leads(contents, target) if several else ""),
        (
            "For whom do they fail?",
            "subgroups",
            answers.for_whom_they_fail(contents, target) * ("subgroups" in anchors),
        ),
        ("What if I act on them?", "decisions", answers.what_acting_does(contents, target)),
    ]
    links = {question: anchor for question, anchor, _ in lines if anchor in anchors}
    return Facts({question: answer for question, _, answer in lines if answer}, links)


def _key_figures(contents: Contents, target: Target) -> Table:
    everyone = contents.models(target)
    models = everyone if len(everyone) <= MOST_MODELS else answers.best_first(contents, target)[:MOST_MODELS]
    wanted = (*HEADLINE, "scaled_brier") if contents.is_pooled else HEADLINE
    metrics = [metric for metric in wanted if contents.rows("metrics", target, metric=metric)]
    rows: list[list[Cell]] = []
    for model in models:
        name = "" if contents.is_unnamed else f"{model}, "
        found = [estimate_text(contents.row("metrics", target, model=model, metric=metric)) for metric in metrics]
        if contents.rows("optimism", target, model=model):
            apparent = (contents.row("optimism", target, model=model, metric=metric) for metric in metrics)
            rows.append(
                [f"{name}apparent" if name else "Apparent", *(estimate_text(r, column="apparent") for r in apparent)]
            )
            rows.append([f"{name}corrected for optimism" if name else "Corrected for optimism", *found])
        else:
            rows.append(["Estimate" if contents.is_unnamed else model, *found])
    note = joined(
        "With 95% intervals.",
        "O/E is observed over predicted risk; it and the calibration slope are ideally 1." * ("oe_ratio" in metrics),
        "A higher AUC and a lower Brier score are better." * ("brier" in metrics),
        "The figures are adjusted for follow-up that depends on risk or covariates." * contents.is_adjusted,
        "The figures are pooled over the centres by random effects." * contents.is_pooled,
        f"{imputation(contents.about)}." * bool(imputation(contents.about)),
        f"These are the {len(models)} leading models of {len(everyone):,}." * (len(models) < len(everyone)),
    )
    header = ["" if contents.is_unnamed else "Model", *map(short_label, metrics)]
    return Table(
        f"Key figures: {contents.target_name(target)}",
        header,
        rows,
        note * (target == contents.targets[0] or len(models) < len(everyone)),
        stacks=True,
    )
