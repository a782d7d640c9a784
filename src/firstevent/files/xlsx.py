"""What an .xlsx file says about its cells that their values do not show, and how text is kept text in one."""

import io
import re
import zipfile
from typing import Any
from xml.etree import ElementTree

from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_SHEET_CELLS
from firstevent.files.packing import ZIP

SHEET_ROWS, SHEET_COLUMNS, LONGEST_TEXT = 1_048_575, 16_384, 32_767

_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_FORMULA = re.compile(rb"<c r=\"([A-Z]+)(\d+)\"([^<>]*)><f\b[^<>]*(?:/>|>[^<]*</f>)(?:<v>([^<]*))?")


def uncalculated_cells(data: bytes, title: str) -> dict[int, str]:
    """For each column of a sheet with formulas that were never calculated, the first such cell.

    Programs that cannot calculate leave the value out, or write 0 and ask for a calculation on loading.
    """
    if not (archive := _archive(data)):
        return {}
    try:
        book, links = (ElementTree.fromstring(archive.read(name)) for name in (_BOOK, _LINKS))
        sheet = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == title)
        link = next(value for name, value in sheet.items() if name.endswith("}id"))
        target = next(each.get("Target", "") for each in links if each.get("Id") == link)
        text = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    except ElementTree.ParseError, StopIteration, KeyError:
        raise InputError("it is damaged: its list of sheets cannot be read") from None
    pending = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    absent, zero, calculated = dict[bytes, bytes](), dict[bytes, bytes](), set()
    for letters, row, attributes, value in _FORMULA.findall(text) if b"<f" in text else []:
        if not value and b't="str"' not in attributes:
            absent.setdefault(letters, row)
        elif value == b"0" and pending:
            zero.setdefault(letters, row)
        else:
            calculated.add(letters)
    found = {letters: row for letters, row in zero.items() if letters not in calculated} | absent
    return {_position(letters): (letters + row).decode() for letters, row in found.items()}


def refuse_far_cells(data: bytes) -> None:
    """A sheet is read as a full grid, so one stray value in a far corner would take all the memory."""
    if not (archive := _archive(data)):
        return
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            text = archive.read(name)
            rows = re.findall(rb"<row r=\"(\d+)\"", text[: text.rfind(b"</v>") + 1][-(2**20) :])
            far = set(re.findall(rb"<c r=\"([A-Z]{2,3})\d+\"[^<>/]*>", text))
            if rows and far and (size := int(rows[-1]) * (max(map(_position, far)) + 1)) > MAX_SHEET_CELLS:
                raise InputError(f"a sheet spans {size:,} cells, over the limit of {MAX_SHEET_CELLS:,}. Delete strays")


def write_text_cell(sheet: Any, row: int, column: int, text: str, owner: str, look: Any = None) -> None:
    """Write `text`, which is from `owner`, so that it becomes neither a formula, a link, a number nor markup."""
    if len(text) > LONGEST_TEXT:
        raise InputError(f"a workbook's cell holds {LONGEST_TEXT:,} characters, but {owner} has {len(text):,} in one")
    if text or look:
        sheet.write_string(row, column, text, look)


def _archive(data: bytes) -> zipfile.ZipFile | None:
    archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(ZIP) else None
    return archive if archive and _BOOK in archive.namelist() else None


def _position(letters: bytes) -> int:
    """The position of the column called `letters`: A is 0 and AA is 26."""
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1
