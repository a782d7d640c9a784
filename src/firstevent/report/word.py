"""A report's document as a Word file, with real tables and with figures at print resolution."""

import io
from collections import Counter
from collections.abc import Sequence
from typing import Any

import docx
import numpy as np
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from firstevent.core.words import printable
from firstevent.plots.axes import as_file
from firstevent.plots.text import text_width
from firstevent.report.contents import Contents
from firstevent.report.document import Block, Cell, Figure, Items, Part, Table, Words, labelled_rows, prose, walk
from firstevent.report.figures import chart_of, description
from firstevent.report.measures import Figures
from firstevent.report.outline import outline

TEXT_WIDTH, FIGURE_WIDTH, TALLEST_FIGURE = 170, 100, 215  # mm
CELL_MARGIN, EM, SMALL_EM = 1.0, 2.6, 2.28  # mm; the last two are a unit of `text_width` at 8 and 7 points
MOST_COLUMNS, BOLD = 7, 1.2
"""A table of more columns is set smaller. A heading is this much wider than plain text."""

DPI, LONGEST_UNBROKEN_TABLE = 300, 22


def as_docx(contents: Contents) -> bytes:
    """The content of the file. It holds what the page prints: all but the folded details."""
    document = outline(contents)
    writer = _Writer(contents, document.running_head)
    writer.file.core_properties.title = printable(document.title)[:255]
    writer.add(document.title, "Title")
    writer.add(document.subtitle, "Subtitle")
    for section in document.sections:
        writer.add(section.title, "Heading 1")
        for block, depth in walk(section.blocks, details=False):
            writer.write(block, depth)
    writer.file.save(content := io.BytesIO())
    return content.getvalue()


class _Writer:
    """Appends blocks to an A4 document, numbering its tables and figures."""

    def __init__(self, contents: Contents, running_head: str) -> None:
        self.contents, self.file = contents, docx.Document()
        self.numbers: Counter[str] = Counter()
        properties, page = self.file.core_properties, self.file.sections[0]
        properties.author = properties.comments = properties.last_modified_by = ""
        page.page_width, page.page_height = Mm(210), Mm(297)
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(20)
        self._set_styles()
        page.header.paragraphs[0].text = printable(running_head)
        page.footer.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT
        _field(page.footer.paragraphs[0], "PAGE", "1")

    def _set_styles(self) -> None:
        styles: Any = self.file.styles
        for name in ("Note", "Table Text", "Wide Table Text"):
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        looks = {  # the size, and the space before and after, in points
            "Normal": (10, 0, 6),
            "Title": (20, 0, 4),
            "Subtitle": (10, 0, 6),
            "Heading 1": (14, 16, 6),
            "Heading 2": (11.5, 12, 4),
            "Heading 3": (10, 10, 3),
            "Caption": (9, 8, 3),
            "Note": (8, 3, 8),
            "Table Text": (8, 1.5, 1.5),
            "Wide Table Text": (7, 1.5, 1.5),
            "Header": (8, 0, 0),
            "Footer": (8, 0, 0),
        }
        for name, (size, before, after) in looks.items():
            style = styles[name]
            style.font.size, style.font.color.rgb = Pt(size), RGBColor(0, 0, 0)
            style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(before), Pt(after)
            style.paragraph_format.line_spacing = 1.1 if name == "Normal" else 1
            style.element.get_or_add_rPr().get_or_add_rFonts().attrib.clear()  # a theme's font would override ours
            style.font.name = "Arial"
        self._style_ids = {name: styles[name].style_id for name in [*looks, "List Bullet", "List Number"]}

    def add(self, text: str, style: str = "Normal", lead: str = "") -> Any:
        """Append a paragraph, which starts with `lead` in bold."""
        paragraph = self.file.add_paragraph()
        paragraph._p.style = self._style_ids[style]  # setting it by name searches every style each time
        if lead:
            paragraph.add_run(f"{printable(lead)} ").bold = True
        paragraph.add_run(_lines(text))
        return paragraph

    def write(self, block: Block, depth: int) -> None:
        """Append a block that lies in `depth` parts, but not the blocks inside it."""
        style = getattr(block, "style", "plain")
        for lead, text in prose(block):
            paragraph = self.add(text, "Note" if style == "note" else "Normal", lead)
            paragraph.paragraph_format.keep_with_next = style == "answer" or None
        match block:
            case Items(items, numbered):
                for item in items:
                    self.add(item, "List Number" if numbered else "List Bullet")
            case Table():
                self._table(block)
            case Figure():
                self._figure(block)
            case Part(title):
                self.add(title, "Heading 3" if depth else "Heading 2")

    def _caption(self, kind: str, text: str) -> Any:
        """Its number is a field, which Word keeps right when it is pasted into a manuscript."""
        self.numbers[kind] += 1
        paragraph = self.add(f"{kind} ", "Caption")
        _field(paragraph, f"SEQ {kind} \\* ARABIC", str(self.numbers[kind]))
        paragraph.add_run(f". {printable(text)}")
        return paragraph

    def _figure(self, figure: Figure) -> None:
        chart = chart_of(self.contents, figure.name, **figure.key)
        paragraph = self.add("")
        paragraph.paragraph_format.keep_with_next = True
        content = as_file(chart, "png", FIGURE_WIDTH / 25.4, DPI)
        picture = paragraph.add_run().add_picture(io.BytesIO(content), width=Mm(FIGURE_WIDTH))
        if picture.height > Mm(TALLEST_FIGURE):
            picture.width, picture.height = picture.width * Mm(TALLEST_FIGURE) // picture.height, Mm(TALLEST_FIGURE)
        picture._inline.docPr.set("descr", printable(description(chart)))
        self._caption("Figure", f"{chart.title}.").add_run(f" {printable(figure.caption)}").bold = False

    def _table(self, table: Table) -> None:
        self._caption("Table", table.caption).paragraph_format.keep_with_next = True
        made = self.file.add_table(0, len(table.header))
        made.autofit = False
        widths, is_tight = _widths(table)
        for column, width in zip(made.columns, widths, strict=True):
            column.width = Mm(width)
        _rules(made._tbl.tblPr, "w:tblBorders", ("top", "bottom"))
        made._tbl.tblPr.insert_element_before(_margins(), "w:tblLook")
        first = table.rows[0] if table.rows and len(table.rows[0]) == len(table.header) else table.header
        header = [
            Words(name) if isinstance(cell, Words) else name for name, cell in zip(table.header, first, strict=True)
        ]
        rows = [header] + [
            ["" if j < table.n_labels and repeats[j] else cell for j, cell in enumerate(row)]
            for repeats, row in labelled_rows(table)
        ]
        for number, row in enumerate(rows):
            is_last = number == len(rows) - 1
            stays = bool(table.note) if is_last else number < 2 or len(rows) <= LONGEST_UNBROKEN_TABLE
            row = [_on_two_lines(cell) if is_tight else cell for cell in row]
            self._row(made.add_row(), row, table.n_labels, is_header=number == 0, stays_with_next=stays)
        self.add(table.note, "Note")

    def _row(self, made: Any, row: Sequence[Cell], n_labels: int, is_header: bool, stays_with_next: bool) -> None:
        made._tr.get_or_add_trPr().extend(OxmlElement(name) for name in ["w:cantSplit", *["w:tblHeader"] * is_header])
        cells = made.cells
        for j, cell in enumerate(row):
            place = cells[j].merge(cells[j + cell.span - 1]) if isinstance(cell, Words) and cell.span > 1 else cells[j]
            paragraph = place.paragraphs[0]
            paragraph._p.style = self._style_ids["Table Text" if len(cells) <= MOST_COLUMNS else "Wide Table Text"]
            paragraph.paragraph_format.keep_with_next = stays_with_next
            if j >= n_labels and not isinstance(cell, Words):
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            paragraph.add_run(_lines(str(cell))).bold = is_header or None
            if is_header:
                _rules(place._tc.get_or_add_tcPr(), "w:tcBorders", ("bottom",))


def _lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def _on_two_lines(cell: Cell) -> Cell:
    return f"{cell.value}\n({cell.limits})" if isinstance(cell, Figures) and cell.limits else cell


def _margins() -> Any:
    margins = OxmlElement("w:tblCellMar")
    for side in ("left", "right"):
        margins.append(OxmlElement(f"w:{side}", {qn("w:w"): str(Mm(CELL_MARGIN).twips), qn("w:type"): "dxa"}))
    return margins


def _widths(table: Table) -> tuple[list[float], bool]:
    """The columns' widths in mm, and whether intervals need a line of their own to fit.

    Every column first gets room for its longest word, then for its longest interval, and then for whole cells.
    """
    needs, em = [], EM if len(table.header) <= MOST_COLUMNS else SMALL_EM
    for j, name in enumerate(table.header):
        cells = [row[j] for row in table.rows if j < len(row) and getattr(row[j], "span", 1) == 1]
        words = [word for cell in cells for word in str(cell).split()]
        intervals = [f"({cell.limits.partition('; ')[0]};" for cell in cells if isinstance(cell, Figures)]
        longest = [max(map(text_width, texts), default=0) for texts in (words, intervals, map(str, cells))]
        longest[0] = max(longest[0], BOLD * max(map(text_width, name.split()), default=0))
        needs.append(2 * CELL_MARGIN + em * np.maximum.accumulate(np.minimum(longest, [12, 12, 40])))
    widths = np.zeros(len(needs))
    for need in np.array(needs).T:
        if need.sum() > TEXT_WIDTH:
            return (widths + (need - widths) * (TEXT_WIDTH - widths.sum()) / (need - widths).sum()).tolist(), True
        widths = need
    return (widths * TEXT_WIDTH / widths.sum()).tolist(), False


def _rules(properties: Any, tag: str, sides: Sequence[str]) -> None:
    """Rule a table or a cell as journals do."""
    borders = OxmlElement(tag)
    for side in sides:
        borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6", qn("w:color"): "000000"}))
    properties.insert_element_before(borders, "w:shd", "w:tblLayout", "w:tblCellMar", "w:tblLook", "w:vAlign")


def _field(paragraph: Any, instruction: str, shown: str) -> None:
    run = paragraph.add_run(shown)._r
    run.addprevious(field := OxmlElement("w:fldSimple", {qn("w:instr"): instruction}))
    field.append(run)
