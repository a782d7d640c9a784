"""For the paper: Methods, Results, assumptions, references and the reporting checklist."""

from firstevent.report.contents import Contents
from firstevent.report.document import Block, Items, Paragraph, Part, Section
from firstevent.report.methods import methods
from firstevent.report.questions.shared import MOST_OPEN_TARGETS
from firstevent.report.references import Citations
from firstevent.report.results import results
from firstevent.report.tripod import checklist


def section(contents: Contents) -> Section:
    """The section."""
    cite = Citations()
    written = methods(contents, cite)
    many = len(contents.targets) > MOST_OPEN_TARGETS
    guideline = Paragraph(f"The items are those of TRIPOD+AI{cite('tripod')}, in short.", "note")
    blocks: list[Block] = [
        Part("Methods", [Paragraph(text, "paper") for text in written]),
        Part("Results", [Paragraph(text, "paper") for text in results(contents)], "folded" if many else "open"),
        Part("Assumptions and limits", [Items(_assumptions(contents))], "folded"),
        Part(
            "TRIPOD+AI", [*checklist(contents), guideline], "folded", "the items answered here, and those left to you"
        ),
        Part("References", [Items(cite.cited, numbered=True)], "folded"),
    ]
    return Section("paper", "For the paper", "For the paper", blocks)


def _assumptions(contents: Contents) -> list[str]:
    about = contents.about
    given = ", given what is in the censoring model, whose hazards are proportional" * (about["censoring"] == "cox")
    anew = ", and each prediction here has that chance anew" * (contents.n_keys > 1)
    units = "Clusters" if about["n_clusters"] else "People"
    items = [
        f"Those who were censored had the same outlook as those still followed{given}. The data can never "
        "confirm this.",
        "Those who entered late had the same outlook as others who were event-free at that time"
        f"{' and had like predicted risks' * bool(about.get('entry_adjusted'))}." * about["delayed_entry"],
        "The risks are cumulative incidences of a first event, from the same time origin and in the same unit as the "
        "follow-up.",
        f"{units} are independent of each other, and events are recorded rightly.",
        "Predictors are missing at random, given what the imputation used." * bool(about.get("n_imputations")),
        "Agreement is not causal: it does not show what a treatment would change.",
        "It holds for this population, event and horizon, and for groups, not for each person.",
        "A calibration plot shows where a gap lies, not why it arises.",
        f"A true model gets some finding of miscalibration in up to one validation in ten{anew}. A check that is clear "
        "may lack power.",
    ]
    return [item for item in items if item]
