"""A report as an Excel workbook: its document's text and tables on one sheet, and each table's numbers on another."""

import io
import math
import re
from typing import Any

import xlsxwriter

from firstevent.core.errors import InputError
from firstevent.core.words import printable
from firstevent.files.xlsx import SHEET_ROWS, write_text_cell
from firstevent.report.contents import Contents, joined, known
from firstevent.report.document import Block, Items, Part, Table, prose, walk
from firstevent.report.outline import outline

LONGEST_NAME = 31
N_COLUMNS, COLUMN_WIDTH, LINE_HEIGHT = 8, 26, 15
FIRST_SHEET = "Report"


def as_xlsx(contents: Contents) -> bytes:
    """The content of the file. Text is only ever written as text, so none becomes a formula, a link or a number."""
    with xlsxwriter.Workbook(content := io.BytesIO(), {"in_memory": True}) as book:
        _ReportSheet(book).write(contents)
        taken = {FIRST_SHEET.lower(), "history"}  # Excel keeps the last name for itself
        bold = book.add_format({"bold": True, "bottom": 1})
        for name in filter(contents.has, contents.tables):
            _table_sheet(book.add_worksheet(_sheet_name(name, taken)), name, contents.rows(name), bold)
    return content.getvalue()


def _sheet_name(name: str, taken: set[str]) -> str:
    stem = re.sub(r"[^\w ]", "_", name) or "table"
    name, number = stem[:LONGEST_NAME], 1
    while name.lower() in taken:
        name = f"{stem[: LONGEST_NAME - 6]} {(number := number + 1)}"
    taken.add(name.lower())
    return name


def _text(sheet: Any, row: int, column: int, text: str, look: Any = None) -> None:
    write_text_cell(sheet, row, column, printable(text), "the report", look)


def _table_sheet(sheet: Any, name: str, rows: list[dict[str, Any]], bold: Any) -> None:
    if len(rows) > SHEET_ROWS:
        raise InputError(f"a workbook's sheet holds {SHEET_ROWS:,} rows, but the table {name!r} has {len(rows):,}")
    for j, column in enumerate(rows[0]):
        _text(sheet, 0, j, column, bold)
        longest = max(len(column), *(len(row[column]) if isinstance(row[column], str) else 9 for row in rows))
        sheet.set_column(j, j, min(longest + 2, 80))
        for i, row in enumerate(rows, 1):
            if isinstance(cell := row[column], str):
                _text(sheet, i, j, cell)
            elif isinstance(cell, bool):
                sheet.write_boolean(i, j, cell)
            elif known(cell):
                sheet.write_number(i, j, cell)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(rows), len(rows[0]) - 1)


class _ReportSheet:
    """The document without its figures and folded details, with numbers rounded as a paper would give them."""

    def __init__(self, book: Any) -> None:
        self.sheet, self.row = book.add_worksheet(FIRST_SHEET), 0
        self.sheet.set_column(0, N_COLUMNS + 3, COLUMN_WIDTH)
        self.sheet.hide_gridlines(2)
        looks: dict[str, dict[str, Any]] = {
            "title": {"bold": True, "font_size": 15},
            "heading": {"bold": True, "font_size": 12},
            "caption": {"bold": True},
            "prose": {"text_wrap": True},
            "header": {"bold": True, "top": 1, "bottom": 1, "text_wrap": True},
        }
        self.looks = {name: book.add_format({"valign": "top", **look}) for name, look in looks.items()}

    def write(self, contents: Contents) -> None:
        """Fill the sheet."""
        document = outline(contents)
        self._heading(document.title, "title")
        self._prose(document.subtitle)
        for section in document.sections:
            self._heading(section.title, "title")
            for block, _ in walk(section.blocks, details=False):
                self._block(block)

    def _block(self, block: Block) -> None:
        for lead, text in prose(block):
            self._prose(joined(lead, text))
        match block:
            case Part(title):
                self._heading(title, "heading")
            case Items(items, numbered):
                for number, item in enumerate(items, 1):
                    self._prose(f"{number}. {item}" if numbered else item)
            case Table(caption, header, rows, note):
                self._heading(caption, "caption")
                for cells in [header, *rows]:
                    for j, cell in enumerate(cells):
                        _text(self.sheet, self.row, j, str(cell), self.looks["header" if cells is header else "prose"])
                    self.row += 1
                if note:
                    self._prose(note)

    def _heading(self, text: str, look: str) -> None:
        self.row += bool(self.row)
        _text(self.sheet, self.row, 0, text, self.looks[look])
        self.row += 1

    def _prose(self, text: str) -> None:
        """Excel does not fit a row to merged cells, so its height is set from the length of the text."""
        span = N_COLUMNS - 3
        self.sheet.merge_range(self.row, 0, self.row, span - 1, "", self.looks["prose"])
        _text(self.sheet, self.row, 0, text, self.looks["prose"])
        self.sheet.set_row(self.row, min(LINE_HEIGHT * math.ceil((len(text) + 1) / (span * COLUMN_WIDTH)), 409))
        self.row += 1
