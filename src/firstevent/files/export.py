"""Writing a user's table again, with columns added."""

import csv
import io
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from firstevent.core.errors import InputError
from firstevent.files.column import MISSING, as_text

_FORMULA = r"^(\s*(?:[=@].|[+-].*[(|!]))"
"""The start of text that a spreadsheet would run. Signed numbers and labels such as ``+`` or ``-/-`` are not."""

_PLAIN_NUMBER = r"^(|0|-?[1-9]\d{0,14}|-?(0|[1-9]\d*)\.\d+([eE][+-]?\d\d?)?)$"
_COMMA = r"^\s*-?\d+(,\d+)?([eE][+-]?\d+)?\s*$"
_SHEET_ROWS = 1_048_575
_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".txt", ".parquet", ".xlsx")


def table_format(name: str) -> str:
    """The format that a file's `name` promises; without a suffix it is CSV."""
    suffix = next((suffix for suffix in _SUFFIXES if name.lower().endswith(suffix)), None)
    if suffix is None and Path(name).suffix:
        raise InputError(f"--out needs a name that ends in one of {', '.join(_SUFFIXES)}, got {name!r}")
    return suffix or ".csv"


def write_table(table: pa.Table, path: Path, suffix: str, *, from_text: bool) -> list[str]:
    """Write `table` in the format of `suffix`, and return what a user should know about the result."""
    if suffix not in (".parquet", ".xlsx"):
        return _write_text(table, path, "\t" if suffix == ".tsv" else ",", "gzip" if suffix == ".csv.gz" else None)
    if from_text:
        table = pa.table(list(map(_retyped, table.columns)), table.column_names)
    with path.open("wb") as file:
        (pyarrow.parquet.write_table if suffix == ".parquet" else _write_workbook)(table, file)
    return []


def with_decimal_points(table: pa.Table) -> tuple[pa.Table, list[str]]:
    """Respell the text columns that hold only numbers such as 6,76, to match the added ones; and name them."""
    changed = []
    for j, cells in enumerate(table.columns):
        filled = cells.filter(pc.invert(pc.is_in(cells, pa.array(MISSING))))
        if pc.any(pc.match_substring(filled, ",")).as_py() and pc.all(pc.match_substring_regex(filled, _COMMA)).as_py():
            table = table.set_column(j, table.column_names[j], pc.replace_substring(cells, ",", "."))
            changed.append(table.column_names[j])
    return table, changed


def _shown(cells: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    """Typed cells as text, without idle digits."""
    cells = cells.cast(pa.float32()) if pa.types.is_float16(cells.type) else cells
    if pa.types.is_floating(cells.type) and pc.all(pc.equal(pc.floor(cells), cells)).as_py():
        small = pc.max(pc.abs(cells)).as_py() < 2**53
        cells = cells.cast(pa.int64()) if small else cells  # identifiers would get an exponent
    if pa.types.is_timestamp(cells.type) and pc.all(pc.equal(pc.floor_temporal(cells, unit="second"), cells)).as_py():
        cells = cells.cast(pa.timestamp("s", cells.type.tz))
    return as_text(cells, name)


def _write_text(table: pa.Table, path: Path, separator: str, compression: str | None) -> list[str]:
    names, *columns = [
        pa.chunked_array([table.column_names], pa.string()),
        *map(_shown, table.columns, table.column_names),
    ]
    formulas, quoted = 0, False
    for j, cells in enumerate([*columns, names]):
        if pc.any(pc.match_substring_regex(cells, f'["\r\n{separator}=@(|!]')).as_py():
            quoted |= j < len(columns) and pc.any(pc.match_substring_regex(cells, f'["\r\n{separator}]')).as_py()
            formulas += pc.sum(pc.match_substring_regex(cells, _FORMULA)).as_py()
    if formulas:
        names, *columns = [pc.replace_substring_regex(cells, _FORMULA, r"'\1") for cells in (names, *columns)]
    header = io.StringIO()
    csv.writer(header, delimiter=separator).writerow(names.to_pylist())
    quoting = "needed" if quoted else "none"  # to Arrow, all text needs quotes
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting)
    with pa.output_stream(path.open("wb"), compression=compression) as stream:
        stream.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
        pyarrow.csv.write_csv(pa.table(columns, list(map(str, range(len(columns))))), stream, options)
    note = f"Put ' before {formulas:,} cells that a spreadsheet would run as formulas; .xlsx and .parquet need none."
    return [note] if formulas else []


def _retyped(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text that is plainly numbers, as numbers. Codes with leading zeros and long identifiers stay text."""
    if not pa.types.is_string(cells.type) or not pc.all(pc.match_substring_regex(cells, _PLAIN_NUMBER)).as_py():
        return cells
    whole = not pc.any(pc.match_substring(cells, ".")).as_py()
    return pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.int64() if whole else pa.float64())


def _write_workbook(table: pa.Table, file: BinaryIO) -> None:
    import xlsxwriter

    if len(table) > _SHEET_ROWS:
        raise InputError(f"a workbook holds {_SHEET_ROWS:,} rows, got {len(table):,}; choose --out FILE.csv")
    options = {"in_memory": True, "default_date_format": "yyyy-mm-dd", "nan_inf_to_errors": True}
    with xlsxwriter.Workbook(file, options) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, lambda sheet, row, j, text, *_: sheet.write_string(row, j, text) if text else 0)
        for j, (name, cells) in enumerate(zip(table.column_names, table.columns, strict=True)):
            if sheet.write_column(0, j, [name, *(cells if _fits_cells(cells) else _shown(cells, name)).to_pylist()]):
                raise InputError(f"column {name!r} has more text than a workbook's cell holds; choose --out FILE.csv")


def _fits_cells(cells: pa.ChunkedArray) -> bool:
    """Whether a workbook has the type of `cells`. It keeps only 15 digits of an identifier."""
    if pa.types.is_integer(cells.type):
        return all(abs(end or 0) < 10**15 for end in pc.min_max(cells).as_py().values())
    return pa.types.is_floating(cells.type) or pa.types.is_date(cells.type) or pa.types.is_boolean(cells.type)
