"""Writing a table, or a copy of a user's file with columns added."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from xopen import xopen
lazy import pyarrow.parquet

from firstevent.core.arguments import argument
from firstevent.core.errors import InputError
from firstevent.core.tables import named_columns
from firstevent.core.words import listing
from firstevent.files.atomic import PathLike, check_outputs, staged
from firstevent.files.cells import holds_any
from firstevent.files.column import MISSING
from firstevent.files.export import write_text_table, write_workbook
from firstevent.files.formats import Layout
from firstevent.files.spelling import folded
from firstevent.files.table import Table

_PLAIN_NUMBER = r"^(|0|-?[1-9]\d{0,14}|-?(0|[1-9]\d*)\.\d+([eE][+-]?\d\d?)?)$"
_COMMA = r"^\s*-?\d+(,\d+)?([eE][+-]?\d+)?\s*$"
_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".txt", ".parquet", ".xlsx")


def write_table(table: Any, path: PathLike) -> list[str]:
    """Write a table, whole or not at all, in the format that the name of `path` ends in.

    Text is UTF-8, with numbers in full precision. Text that a spreadsheet would run as a formula stays text.

    Parameters
    ----------
    table : frame, dict or structured array
        A frame's index is not written.
    path : str or path
        Ends in ``.csv``, ``.csv.gz``, ``.tsv``, ``.txt``, ``.parquet`` or ``.xlsx``.

    Returns
    -------
    list of str
        A sentence for each change that the format needed; usually none.

    See Also
    --------
    read_table, copy_table

    Examples
    --------
    >>> fe.write_table({"id": ["007", "012"], "risk": [0.1, 0.25]}, "risks.parquet")
    []
    >>> fe.read_table("risks.parquet")
        id  risk
    0  007  0.10
    1  012  0.25
    """
    return _write(pa.table(_arrow_columns(table, "table")), path)


def copy_table(
    source: PathLike,
    path: PathLike,
    add: Any,
    *,
    columns: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> list[str]:
    """Copy the table in a file with columns added, as ``firstevent predict`` does.

    The file's own cells are copied as they are stored, leading zeros and spellings included. Titles and empty rows
    are left out.

    Parameters
    ----------
    source : str or path
        Any file that `read_table` reads.
    path : str or path
        Where to write, as for `write_table`. It cannot be `source`.
    add : frame or dict
        The new columns, with one value for each row that `read_table` gives, in that order.
    columns : list of str, optional
        Names that help to find the header and the sheet. Every column is copied.
    sheet, encoding, separator, decimal : str, optional
        As for `read_table`.

    Returns
    -------
    list of str
        A sentence for each change that the format needed; usually none.

    Examples
    --------
    >>> with open("people.csv", "w") as file:
    ...     print("id,age", "007,61", "012,NA", sep="\\n", file=file)
    >>> fe.copy_table("people.csv", "risks.csv", {"risk": [0.1, None]})
    []
    >>> with open("risks.csv") as file:
    ...     print(file.read())
    id,age,risk
    007,61,0.1
    012,NA,
    """
    added = _arrow_columns(add, "add")
    table = Table(source, columns, Layout(sheet, encoding, separator, decimal))
    check_outputs([path], [source])
    return Copy(table, added).write(path, added)


class Copy:
    """The cells of `table` as they are stored, to be written again beside the columns called `added`."""

    def __init__(self, table: Table, added: Iterable[str], advice: str = "") -> None:
        taken = set(map(folded, added))
        if clash := [name for name in table.names if folded(name) in taken]:
            raise InputError(f"{table.title} already has a column {clash[0]!r}{advice}")
        cells, _ = table.cells(range(len(table.names)))
        self._stored = pa.table(list(cells.values()), table.source.names)
        self._from_text = bool(table.source.separator)
        decimal = table.layout.decimal or ("," if table.source.separator == ";" else ".")
        self._decimal_commas = self._from_text and decimal == ","

    def __len__(self) -> int:
        return len(self._stored)

    def write(self, out: PathLike | IO[bytes], added: Mapping[str, Any]) -> list[str]:
        """Write to a path, or as CSV to a stream, and return what a user should know. NaN is added as missing."""
        columns, respelt = self._stored.columns, []
        for j, cells in enumerate(columns):
            if self._decimal_commas and _has_decimal_commas(cells):  # to match the added numbers
                columns[j] = pc.replace_substring(cells, ",", ".")
                respelt.append(self._stored.column_names[j])
        if self._from_text and isinstance(out, str | os.PathLike) and table_format(out) in (".parquet", ".xlsx"):
            columns = list(map(_retyped, columns))
        for name, values in added.items():
            if len(values) != len(self):
                raise InputError(f"column {name!r} needs one value per row, {len(self):,}, got {len(values):,}")
            columns.append(pa.array(values, from_pandas=True) if isinstance(values, np.ndarray) else values)
        notes = [f"Decimal commas are written as points in {listing(map(repr, respelt))}."] if respelt else []
        return notes + _write(pa.table(columns, [*self._stored.column_names, *added]), out)


def table_format(path: PathLike, name: str = "path") -> str:
    """The format that a file's name promises; without a suffix it is CSV. `name` is the argument that gave it."""
    suffix = next((suffix for suffix in _SUFFIXES if os.fspath(path).lower().endswith(suffix)), None)
    if suffix is None and Path(path).suffix:
        raise InputError(f"{argument(name)} needs a name that ends in one of {', '.join(_SUFFIXES)}, got {str(path)!r}")
    return suffix or ".csv"


def _write(table: pa.Table, out: Any) -> list[str]:
    if hasattr(out, "write"):
        return write_text_table(table, out, ",")
    with staged([out]) as (draft,), draft.open("wb") as file:
        suffix = table_format(out)
        if suffix == ".parquet":
            pyarrow.parquet.write_table(table, file)
        elif suffix == ".xlsx":
            write_workbook(table, file)
        else:
            with xopen(file, "wb", threads=0, format="gz" if suffix == ".csv.gz" else None) as stream:
                return write_text_table(table, stream, "\t" if suffix == ".tsv" else ",")
    return []


def _arrow_columns(table: Any, name: str) -> dict[str, Any]:
    if (frame := named_columns(table, name)) is None or not frame.shape[1]:
        raise InputError(f"{name} needs a table with named columns, got {type(table).__name__}")
    return {str(label): _arrow_column(column) for label, column in frame.items()}


def _arrow_column(column: pd.Series) -> Any:
    try:
        return pa.array(column, from_pandas=True)
    except pa.ArrowInvalid, pa.ArrowTypeError:  # numbers among text
        return pa.array([None if missing else str(cell) for cell, missing in zip(column, column.isna(), strict=True)])


def _has_decimal_commas(cells: pa.ChunkedArray) -> bool:
    """Whether the cells are only numbers such as 6,76."""
    if not holds_any(cells, ","):
        return False
    return pc.all(pc.or_(pc.is_in(cells, pa.array(MISSING)), pc.match_substring_regex(cells, _COMMA))).as_py()


def _retyped(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text that is plainly numbers, as numbers. Codes with leading zeros and long identifiers stay text."""
    if not pc.all(pc.match_substring_regex(cells, _PLAIN_NUMBER)).as_py():
        return cells
    return pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.float64() if holds_any(cells, ".") else pa.int64())
