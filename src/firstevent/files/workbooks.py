"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from firstevent.core.arguments import argument
from firstevent.core.errors import InputError
from firstevent.files.source import HEAD_ROWS, Source, count_names, count_numbers, find_header, refuse_data_above
from firstevent.files.spelling import folded
from firstevent.files.xlsx import refuse_far_cells, uncalculated_cells


def workbook_source(data: bytes, expected: Sequence[str], sheet: str | None) -> Source:
    """Find the table in `sheet`, or in the one that has the `expected` columns; a hidden sheet loses a tie."""
    try:
        refuse_far_cells(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        titles = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        title = _choose(book, titles, expected, sheet)
        grid = _grid(book, title)
    except CalamineError as error:
        raise InputError(f"it is damaged, protected by a password, or not a workbook ({error})") from None
    if not grid:
        raise InputError(f"its sheet {title!r} is empty")
    at = find_header(grid[:HEAD_ROWS], expected)
    refuse_data_above(grid, at, expected)
    first = min((j for row in grid[at:][:HEAD_ROWS] for j, cell in enumerate(row) if cell != ""), default=0)
    first = first if all(cell == "" for row in grid[at:] for cell in row[:first]) else 0
    rows, uncalculated = grid[at + 1 :], uncalculated_cells(data, title)

    def read(positions: list[int]) -> list[pa.ChunkedArray]:
        if cells := [uncalculated[first + j] for j in positions if first + j in uncalculated]:
            raise InputError(
                f"the formula in cell {cells[0]} has never been calculated, so its value is not in the file. "
                "Open the workbook in a spreadsheet program, recalculate it and save it"
            )
        return [_column([row[first + j] for row in rows]) for j in positions]

    return Source(
        [_text(cell) or "" for cell in grid[at][first:]],
        read,
        lambda positions: [at + 2 + row for row in positions],
        head=[str(cell) for row in rows[:HEAD_ROWS] for cell in map(_plain, row)],
        notes=[f"Read the sheet {title!r}."] if sheet is None and len(titles) > 1 else [],
    )


def _grid(book: CalamineWorkbook, title: str, n_rows: int | None = None) -> list[list[Any]]:
    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    return sheet.to_python(skip_empty_area=False, nrows=n_rows, preserve_errors=True)


def _choose(book: CalamineWorkbook, titles: list[str], expected: Sequence[str], sheet: str | None) -> str:
    best = titles if sheet is None else [title for title in titles if folded(title) == folded(sheet)]
    if sheet is None and len(titles) > 1:
        heads = [_grid(book, title, HEAD_ROWS) for title in titles]
        visible = {each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible}
        scores = [(_merit(head, expected), title in visible) for title, head in zip(titles, heads, strict=True)]
        best = [title for title, score in zip(titles, scores, strict=True) if score == max(scores)]
    if not best:
        raise InputError(f"it has no sheet {sheet!r}; its sheets are {titles}")
    if len(best) > 1:
        raise InputError(f"the table could be in any of the sheets {best}. Name the {argument('sheet')}")
    return best[0]


def _merit(head: list[list[Any]], expected: Sequence[str]) -> int:
    """How many of the `expected` names a sheet has; with none expected, whether it holds numbers in several columns."""
    if expected:
        return max((count_names(row, expected) for row in head), default=-1)
    return any(count_numbers(row) and sum(cell != "" for cell in row) > 1 for row in head) if head else -1


def _plain(cell: Any) -> Any:
    """A workbook stores whole numbers as floats, and empty cells as text."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    if isinstance(cell, CellError):
        return cell.value
    return None if cell == "" else cell


def _text(cell: Any) -> str | None:
    return None if (cell := _plain(cell)) is None else str(cell)


def _column(cells: list[Any]) -> pa.ChunkedArray:
    """Cells of one type keep it; a mixture becomes text."""
    values = [_plain(cell) for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {date, datetime}:
        values = [datetime.combine(value, time()) if type(value) is date else value for value in values]
    elif len(kinds) > 1 and kinds != {int, float}:
        values = [_text(value) for value in values]
    return pa.chunked_array([pa.array(values)])
