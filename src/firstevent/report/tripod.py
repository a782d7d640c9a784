"""Which items of the TRIPOD+AI checklist a report helps to answer, and which only the authors can."""

from firstevent.report.contents import Contents
from firstevent.report.document import Block, Cell, Table, Words

TOPICS = {
    "1, 2": "Title and abstract",
    "3a–c, 4": "Background, intended use, inequalities and objectives",
    "5a–b": "Sources and dates of the data",
    "6a–c": "Setting, eligibility and treatments",
    "7": "Preparation of the data",
    "8a": "Outcome and time horizon",
    "8b–c": "Assessors of the outcome, and blinding",
    "9a–c": "Choice, definition and assessment of predictors",
    "10": "Sample size",
    "11": "Missing data",
    "12a": "Use and partition of the data",
    "12b": "Handling of predictors",
    "12c": "Model building and internal validation",
    "12d": "Methods for heterogeneity between clusters",
    "12e": "Measures and plots of performance",
    "12f, 24": "Updating of the model",
    "12g": "How predictions were calculated",
    "13": "Class imbalance",
    "14": "Fairness",
    "15": "Output of the model, and thresholds",
    "16, 20c": "Differences from the development data",
    "17": "Ethical approval",
    "18a–f": "Funding, interests, protocol, registration, data and code",
    "19": "Involvement of patients and the public",
    "20a": "Flow of participants, outcomes and follow-up",
    "20b": "Characteristics of participants",
    "21": "Participants and events in each analysis",
    "22": "The full model",
    "23a": "Performance, with intervals and in subgroups",
    "23b": "Heterogeneity between clusters",
    "25, 26, 27a–c": "Interpretation, limitations, usability and next steps",
}


def checklist(contents: Contents) -> list[Block]:
    """Two tables, which between them hold every item."""
    answered = _answered(contents)
    here: list[list[Cell]] = [
        [item, Words(TOPICS[item]), *map(Words, answered[item])] for item in TOPICS if item in answered
    ]
    left: list[list[Cell]] = [[item, Words(topic)] for item, topic in TOPICS.items() if item not in answered]
    return [
        Table("TRIPOD+AI items that this report answers", ["Item", "Topic", "Where", "Still to add"], here),
        Table("TRIPOD+AI items left to the authors", ["Item", "Topic"], left, "Some may not apply to your study."),
    ]


def _answered(contents: Contents) -> dict[str, tuple[str, str]]:
    """Where the report answers each item, and what the authors still have to add."""
    about, has = contents.about, contents.has
    by_subgroup = has("metrics_by")
    answered = {
        "8a": ("Methods", "How and when the outcome was assessed, and why it was chosen"),
        "12e": ("Methods", "Why these measures"),
        "20a": ("Who was studied?; Results", "Who was excluded, and why"),
        "21": ("Results", "The numbers used in development, if it was on other people"),
        "23a": ("Results, and the tables of performance", "" if by_subgroup else "Performance in key subgroups"),
    }
    if about.get("n_imputations"):
        answered["11"] = ("Methods; Missing predictors", "The imputation model, and why any people were left out")
    if has("refits"):
        answered["12a"] = ("Methods", "")
        answered["12c"] = ("Methods (internal validation)", "The type of model, and how it was built and tuned")
    if has("heterogeneity"):
        answered |= {"12d": ("Methods", ""), "23b": ("For whom do they fail?; Results", "")}
    if by_subgroup:
        answered["14"] = ("For whom do they fail?", "Why these groups, and what else was done about fairness")
    if contents.thresholds:
        answered["15"] = ("Methods; What happens if I act on them?", "Why these thresholds")
    if has("characteristics"):
        to_add = "Dates, treatments, and differences between groups or settings"
        answered["20b"] = ("Characteristics of the cohort", to_add)
    return answered
