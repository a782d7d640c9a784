"""The document of a report: its answers first, and then a section for each of the reader's questions."""

from dataclasses import replace

from firstevent.report.contents import Contents, some
from firstevent.report.document import Document, pruned
from firstevent.report.questions import cohort, comparison, decisions, in_brief, paper, subgroups, trust
from firstevent.report.text import people, source

LONGEST_HEAD = 130
_DESIGNS = {
    "external": "external validation",
    "held-out": "held-out validation",
    "cross-validated": "cross-validation",
    "apparent": "apparent performance",
    "corrected": "corrected for optimism",
}


def outline(contents: Contents) -> Document:
    """Describe the whole document."""
    sections = [each.section(contents) for each in (trust, comparison, subgroups, decisions, cohort, paper)]
    sections = [replace(section, blocks=blocks) for section in sections if (blocks := pruned(section.blocks))]
    models = contents.models
    parts = [
        "" if contents.is_unnamed else f"Model {models[0]}" if len(models) == 1 else f"{len(models):,} models",
        contents.about["population"],
        people(contents.about),
        _DESIGNS.get(source(contents)),
    ]
    answers = in_brief.section(contents, {section.anchor for section in sections})
    head = contents.title if contents.is_unnamed else f"{some(models, 4)} · {contents.title}"
    head = head if len(head) <= LONGEST_HEAD else f"{head[: LONGEST_HEAD - 1]}…"
    return Document(contents.title, " · ".join(filter(None, parts)), head, [answers, *sections])
