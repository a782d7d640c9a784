"""The parts of a report's document. The page, the Word file and the workbook are all written from these."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from firstevent.report.contents import Row
from firstevent.report.measures import Figures


class Words(NamedTuple):
    """A table's cell of prose, which takes up `span` columns."""

    text: str
    span: int = 1

    def __str__(self) -> str:
        return self.text


type Cell = str | Figures | Words


@dataclass(frozen=True)
class Paragraph:
    """Prose. An "answer" stands out, a "note" is small, and "paper" is for pasting into one."""

    text: str
    style: Literal["plain", "answer", "note", "paper"] = "plain"
    lead: str = ""


@dataclass(frozen=True)
class Finding:
    """A check's message."""

    severity: str
    code: str
    message: str


@dataclass(frozen=True)
class Facts:
    """Labelled lines. `links` maps some labels to the sections that they lead to."""

    lines: Mapping[str, str]
    links: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Items:
    """A list."""

    items: Sequence[str]
    numbered: bool = False


@dataclass(frozen=True)
class Table:
    """Rows whose first `n_labels` cells name them.

    Attributes
    ----------
    source : the rows of the report's tables that hold these numbers in full
    stacks : whether each row becomes a card on a narrow screen, so that no number is out of sight
    """

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    source: Sequence[Row] = ()
    stacks: bool = False
    n_labels: int = 1


@dataclass(frozen=True)
class Figure:
    """The figure that ``report.plot(name, **key)`` draws."""

    name: str
    key: Mapping[str, Any]
    caption: str = ""

    @property
    def models(self) -> list[str]:
        """The models that it shows."""
        models = self.key.get("model", [])
        return [models] if isinstance(models, str) else models


@dataclass(frozen=True)
class Beside:
    """Blocks that stand side by side where there is room."""

    blocks: Sequence[Block]


@dataclass(frozen=True)
class Part:
    """Blocks under a heading.

    On the page a "folded" part opens on request, and so does a "detail"; but a detail is left off paper.
    """

    title: str
    blocks: Sequence[Block]
    shown: Literal["open", "folded", "detail"] = "open"
    contents: str = ""


type Block = Paragraph | Finding | Facts | Items | Table | Figure | Beside | Part


@dataclass(frozen=True)
class Section:
    """One of the reader's questions; `label` is its name in the list of contents."""

    anchor: str
    label: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    """A whole report. On paper, `running_head` tops every page."""

    title: str
    subtitle: str
    running_head: str
    sections: Sequence[Section]

    def figures(self) -> list[Figure]:
        """Every figure, in order."""
        return [block for section in self.sections for block, _ in walk(section.blocks) if isinstance(block, Figure)]


def walk(blocks: Iterable[Block], details: bool = True, depth: int = 0) -> Iterator[tuple[Block, int]]:
    """Each block, and then those inside it, with the number of parts that it lies in."""
    for block in blocks:
        if details or not (isinstance(block, Part) and block.shown == "detail"):
            yield block, depth
            if isinstance(block, Part | Beside):
                yield from walk(block.blocks, details, depth + isinstance(block, Part))


def prose(block: Block) -> list[tuple[str, str]]:
    """The paragraphs of a block of text, each after its lead-in; none for any other block."""
    match block:
        case Paragraph(text, _, lead):
            return [(lead and f"{lead}.", text)]
        case Finding(severity, code, message):
            return [(f"{severity.capitalize()} ({code}).", message)]
        case Facts(lines):
            return [(label if label.endswith("?") else f"{label}:", text) for label, text in lines.items()]
    return []


def pruned(blocks: Iterable[Block]) -> list[Block]:
    """`blocks`, less those that hold nothing, so that a section need not ask which tables a report has."""
    kept: list[Block] = []
    for block in blocks:
        match block:
            case Part() | Beside():
                if inside := pruned(block.blocks):
                    kept.append(replace(block, blocks=inside))
            case Table(rows=[]) | Paragraph(text=""):
                pass
            case _:
                kept.append(block)
    return kept


def labelled_rows(table: Table) -> Iterator[tuple[list[bool], Sequence[Cell]]]:
    """Each row, and which of its labels only repeat those above, and so need not be shown."""
    above: Sequence[Cell] = ()
    for row in table.rows:
        outer = range(table.n_labels - 1)
        yield [*(list(row[: j + 1]) == list(above[: j + 1]) for j in outer), False], row
        above = row


class FileNames:
    """Gives each figure or table a name that says what it shows, that any file system takes, and that no other has."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def of(self, title: str, models: Sequence[str] = ()) -> str:
        """The name, less its suffix, for a figure or a table with this title, which several `models` may share."""
        title = " ".join([title, *models]) if len(models) > 1 else title
        words = re.findall(r"[^\W_]+(?:\.\d+)?", unicodedata.normalize("NFKC", title).casefold().replace(",000", "000"))
        stem = "-".join(word[:40] for word in words if word not in ("of", "the")).encode()[:180].decode(errors="ignore")
        name, number = stem, 1
        while name in self._taken:
            name = f"{stem}-{(number := number + 1)}"
        self._taken.add(name)
        return name
