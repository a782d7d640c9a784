"""Cells as separated text and as a workbook's, with every value unchanged."""

import io
import math
from datetime import date, datetime, timedelta
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
lazy import xlsxwriter

from firstevent.core.errors import InputError
from firstevent.core.threads import side_by_side
from firstevent.core.words import plural
from firstevent.files.cells import as_text, decoded, factorised, holds_any, text_bytes, widened_cells
from firstevent.files.spelling import FORMULA
from firstevent.files.xlsx import SHEET_COLUMNS, SHEET_ROWS, write_text_cell

_BATCH_CELLS = 2**17  # few enough to stay in the processor's cache
_FIRST_DAY, _LAST_DAY = datetime(1900, 3, 1), datetime(9999, 12, 31, 23, 59, 59)
"""Spreadsheets disagree about earlier days, and have no later ones."""


def write_text_table(table: pa.Table, stream: IO[bytes], separator: str) -> list[str]:
    """Write `table` as UTF-8 text, and return what a user should know about the result."""
    header = pa.table([[name] for name in table.column_names], table.column_names)
    named = zip(table.columns, table.column_names, strict=True)
    body = pa.table(side_by_side(lambda each: _shown(*each), named, len(table)), table.column_names)
    step, formulas = max(1000, _BATCH_CELLS // table.num_columns), 0
    for part in (header, *(body.slice(start, step) for start in range(0, len(body), step))):
        fields, counts = zip(*(_fields(cells, separator) for cells in part.columns), strict=True)
        formulas += sum(counts)
        last = pc.binary_join_element_wise(fields[-1], "\n", "", null_handling="replace")
        for lines in text_bytes(pc.binary_join_element_wise(*fields[:-1], last, separator, null_handling="replace")):
            stream.write(lines)
    cells = plural(formulas, "cell")
    note = f"Put ' before {cells} that a spreadsheet would run as formulas; .xlsx and .parquet need none."
    return [note] if formulas else []


def _fields(cells: pa.ChunkedArray, separator: str) -> tuple[pa.ChunkedArray, int]:
    """Text with the quotes that it needs, and the number of formulas that were made harmless."""
    special = f'"\r\n{separator}'
    if not holds_any(cells, special + "=@(|!"):
        return cells, 0
    if formulas := pc.sum(pc.match_substring_regex(cells, FORMULA)).as_py() or 0:
        cells = pc.replace_substring_regex(cells, FORMULA, r"'\1")
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, f"[{special}]"), quoted, cells), formulas


def _shown(cells: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    """Typed cells as text, without idle digits."""
    cells = widened_cells(decoded(cells))
    if pa.types.is_floating(cells.type) and pc.all(pc.equal(pc.floor(cells), cells)).as_py():
        small = pc.max(pc.abs(cells)).as_py() < 2**53
        cells = cells.cast(pa.int64()) if small else cells  # identifiers would get an exponent
    if pa.types.is_timestamp(cells.type):
        whole = cells.cast(pa.timestamp("s", cells.type.tz), safe=False)
        cells = whole if whole.cast(cells.type).equals(cells) else cells
    if pa.types.is_duration(cells.type):
        distinct, places = factorised(cells)
        cells = pc.take(pa.array([str(pd.Timedelta(length)) for length in distinct.to_pylist()], pa.string()), places)
    return as_text(cells, name)


def write_workbook(table: pa.Table, file: IO[bytes]) -> None:
    """Write `table` as one sheet. What a workbook has no exact type for is written as text."""
    if len(table) > SHEET_ROWS or table.num_columns > SHEET_COLUMNS:
        raise InputError(
            f"a workbook holds {SHEET_ROWS:,} rows of {SHEET_COLUMNS:,} columns, got {len(table):,} of "
            f"{table.num_columns:,}; write a .csv or .parquet file"
        )
    content = io.BytesIO()  # so that a full disk is met by a plain write
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        shapes = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", timedelta: "[h]:mm:ss"}
        formats = {kind: book.add_format({"num_format": shape}) for kind, shape in shapes.items()}
        for j, (name, cells) in enumerate(zip(table.column_names, table.columns, strict=True)):
            for row, value in enumerate([name, *_sheet_values(widened_cells(decoded(cells)), name)]):
                if isinstance(value, str):
                    write_text_cell(sheet, row, j, value, f"column {name!r}")
                elif isinstance(value, timedelta):
                    sheet.write_number(row, j, value / timedelta(days=1), formats[timedelta])
                elif value is not None:
                    sheet.write(row, j, value, formats.get(type(value)))
    file.write(content.getbuffer())


def _sheet_values(cells: pa.ChunkedArray, name: str) -> list[Any]:
    """Each cell as a value that a workbook holds exactly, or else as text."""
    kind = cells.type
    if pa.types.is_floating(kind):
        return [None if x is None or math.isnan(x) else str(x) if math.isinf(x) else x for x in cells.to_pylist()]
    if pa.types.is_boolean(kind) or (pa.types.is_integer(kind) and _is_short(cells)):
        return cells.to_pylist()
    texts = _shown(cells, name).to_pylist()
    if pa.types.is_decimal(kind):
        return [float(text) if text and len(text.strip("-0.").replace(".", "")) <= 15 else text for text in texts]
    if not (pa.types.is_date(kind) or pa.types.is_duration(kind) or (pa.types.is_timestamp(kind) and not kind.tz)):
        return texts
    moments = cells.cast(pa.duration("ms") if pa.types.is_duration(kind) else pa.timestamp("ms"), safe=False)
    ends = (timedelta(0), _LAST_DAY - _FIRST_DAY) if pa.types.is_duration(kind) else (_FIRST_DAY, _LAST_DAY)
    low, high = pa.array(ends, moments.type)
    within = pc.and_(pc.greater_equal(moments, low), pc.less_equal(moments, high))
    exact = pc.and_(within, pc.equal(moments.cast(kind, safe=False), cells))
    values = pc.if_else(exact, cells if pa.types.is_date(kind) else moments, None).to_pylist()
    return [text if value is None else value for value, text in zip(values, texts, strict=True)]


def _is_short(cells: pa.ChunkedArray) -> bool:
    """A workbook keeps only 15 digits of an identifier."""
    return all(abs(end or 0) < 10**15 for end in pc.min_max(cells).as_py().values())
