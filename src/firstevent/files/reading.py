"""Reading a file into a data frame."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_GROUPS
from firstevent.files.atomic import PathLike
from firstevent.files.cells import holds_any
from firstevent.files.column import Column
from firstevent.files.dates import seconds
from firstevent.files.formats import Layout
from firstevent.files.inputs import Inputs, categorical_advice, is_categorical, split
from firstevent.files.numbers import UnclearMarkError, numbers
from firstevent.files.source import count_numbers

_DATE = re.compile(r"\d{1,4}([-/. ])\w{1,9}\1\d{1,4}(\s|T|$)|\d\d?[A-Za-z]{3,9}\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4}")


def read_table(
    path: PathLike,
    columns: Sequence[str] | None = None,
    *,
    categorical: Sequence[str] = (),
    dates: Sequence[str] = (),
    date_format: str | None = None,
    value_labels: bool = True,
    drop_missing: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read a table of people as the command line does.

    The content tells the format: separated text, Excel, OpenDocument, Parquet, Feather, Stata, SAS or SPSS, packed or
    not. Titles and empty rows are skipped. Numbers are read to the last bit, with either decimal mark. Where a file
    could be read in two ways, the error gives the line, the value and the argument that settles it.

    Parameters
    ----------
    path : str or path
        A file, or a folder of Parquet files.
    columns : list of str, optional
        The columns to read, in any letter case; by default all. They help to find the header and the sheet. In a
        named column that is mostly numbers, any other value is an error. Without `columns`, such a column is left
        as text, which models and statistics refuse.
    categorical : list of str, optional
        Columns to read as categories although they hold numbers.
    dates : list of str, optional
        Columns that must be dates. Others become dates if every cell is one and the order of day and month is clear.
    date_format : str, optional
        How dates are written, such as ``"%d/%m/%y"``.
    value_labels : bool, default True
        Whether a Stata or SPSS column whose codes all have labels gives the labels, as categories, or the codes.
    drop_missing : bool, default False
        Leave out the rows that lack a value in any column read. Otherwise missing values are NaN.
    sheet : str, optional
        The sheet of a workbook, if several could hold the table.
    encoding : str, optional
        That of the text, if it is not UTF-8, UTF-16 or Windows-1252.
    separator : str, optional
        The character between fields, if it is not a comma, semicolon, tab, bar or space.
    decimal : {".", ","}, optional
        The decimal mark, where the file does not show whether 1.234 is a thousand or one.

    Returns
    -------
    pandas.DataFrame
        Numbers as int64 or float64, labels as categories, dates as datetime64, and identifiers as text. Its
        ``attrs["notes"]`` lists what was done on the way, such as spellings of one label that were joined.

    See Also
    --------
    write_table, copy_table

    Examples
    --------
    >>> with open("cohort.csv", "w") as file:
    ...     print("Exported in March", "Duration;event;risk", "1,5;relapse;12%", "4;alive;NA", sep="\\n", file=file)
    >>> fe.read_table("cohort.csv", ["duration", "event", "risk"])
       duration    event  risk
    0       1.5  relapse  0.12
    1       4.0    alive   NaN
    """
    named, categorical, dates = _names(columns, "columns"), _names(categorical, "categorical"), _names(dates, "dates")
    if columns is not None and not named:
        raise InputError("columns needs at least one name, got none")
    notes: list[str] = []
    expected, layout = [*named, *split(named), *categorical, *dates], Layout(sheet, encoding, separator, decimal)
    inputs = Inputs(path, expected, layout, drop_missing=drop_missing, say=notes.append)
    declared, dated = inputs.find(categorical, "categorical"), inputs.find(dates, "dates")
    positions = inputs.find(named, "columns") if named else _every_column(inputs)
    if strays := [j for j in (*declared, *dated) if j not in positions or (j in declared and j in dated)]:
        stray = inputs.table.names[strays[0]]
        raise InputError(f"categorical and dates need distinct names among columns, got {stray!r}")
    inputs.read(positions if drop_missing else [], positions)
    found = {j: inputs.columns[j] for j in positions}
    if not value_labels:
        found = {j: replace(column, value_labels={}) for j, column in found.items()}
    likely = [j for j in positions if j not in declared and _looks_dated(found[j])]
    values = _dates(inputs, dated, likely, date_format)
    for j in (j for j in positions if j not in values):
        values[j] = found[j].by_value_labels().labels() if j in declared else _values(inputs, found[j], bool(named))
    frame = inputs.frame({found[j].name: values[j] for j in positions}, found.values())
    inputs.close()
    frame.attrs["notes"] = notes
    return frame


def _names(names: Any, name: str) -> list[str]:
    listed = [] if names is None else list(names) if pd.api.types.is_list_like(names) else [names]
    if not all(isinstance(each, str) for each in listed):
        raise InputError(f"{name} needs names of columns, got {names!r}")
    return listed


def _every_column(inputs: Inputs) -> list[int]:
    """The columns that have a name or hold values. Those without a name get one from their place."""
    table = inputs.table
    names = table.names
    numbered = [name for name in names if name] == list(map(str, range(count_numbers(names))))
    if 0 < count_numbers(table.source.head[: len(names)]) <= count_numbers(names) and not numbered:
        raise InputError(
            f"{table.title} seems to lack a header: its first row is {names[:8]}. "
            "Add a row of names; or, if those are the names, give them as columns"
        )
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{table.title} has several columns {twice[0]!r}. Rename them, or name the columns to read")
    cells, rows = table.cells(range(len(names)))
    nested = [j for j, each in cells.items() if pa.types.is_nested(each.type) or pa.types.is_binary(each.type)]
    if nested:
        inputs.note(f"Left out {[names[j] for j in nested]}, whose cells are not single numbers, dates or texts.")
    positions = [
        j for j in cells if j not in nested and (names[j] or not table.column(j, cells[j], rows).missing.all())
    ]
    table.names = [name or f"Unnamed: {j}" for j, name in enumerate(names)]
    return positions


def _looks_dated(column: Column) -> bool:
    first = column.cells.drop_null()[:1].to_pylist() if column.is_text else []
    return bool(first and _DATE.match(first[0]) and not re.fullmatch(r"\d{1,3}([. ]\d{3})+", first[0]))


def _dates(inputs: Inputs, declared: list[int], likely: list[int], date_format: str | None) -> dict[int, Any]:
    """The `declared` columns as dates, and those of the `likely` that are. One's clear dates settle another's."""

    def parsed(positions: list[int]) -> dict[int, Any]:
        times = seconds([inputs.columns[j] for j in positions], date_format)
        return {j: np.rint(time * 1e6).astype("datetime64[us]") for j, time in zip(positions, times, strict=True)}

    if date_format is not None and not declared and not likely:
        raise InputError("date_format is given, but no column holds dates as text. Name them with dates")
    try:
        return parsed(list(dict.fromkeys([*declared, *likely])))
    except InputError:
        found = parsed(declared)
    text = {}
    for j in (j for j in likely if j not in declared):
        try:
            found = parsed([*found, j])
        except InputError as error:
            text[j] = _left_as_text(inputs, inputs.columns[j], error)
    return found | text


def _values(inputs: Inputs, column: Column, strict: bool) -> Any:
    cells = column.cells
    if pa.types.is_temporal(cells.type):
        return (cells.cast(pa.timestamp("us")) if pa.types.is_date(cells.type) else cells).to_pandas().array
    if is_categorical(column):
        is_text = column.is_text and not column.levels and len(cells.unique()) > MAX_GROUPS
        return cells.to_pandas().array if is_text else column.by_value_labels().labels()
    if _holds_identifiers(column):
        return cells.to_pandas().array
    if pa.types.is_integer(cells.type) and not cells.null_count:
        return cells.to_numpy().astype(np.uint64 if pa.types.is_uint64(cells.type) else np.int64)
    try:
        values = np.require(numbers(column, advice=categorical_advice(column)), requirements="W")
    except InputError as error:
        if strict or isinstance(error, UnclearMarkError):
            raise
        return _left_as_text(inputs, column, error)
    is_whole = values[0] % 1 == 0 and np.array_equal(values, np.rint(values)) and np.abs(values).max() < 2**53
    return values.astype(np.int64) if is_whole else values


def _holds_identifiers(column: Column) -> bool:
    """Whether reading the digits as numbers would lose some: those past the 15th, or the zeros before an identifier."""
    if not column.is_text or holds_any(column.cells, ".") or not pc.all(pc.ascii_is_decimal(column.cells)).as_py():
        return False
    length = pc.binary_length(column.cells)
    padded = pc.any(pc.and_(pc.starts_with(column.cells, "0"), pc.greater(length, 1))).as_py()
    return bool(pc.max(length).as_py() > 15 or (padded and 2 * len(column.cells.unique()) > len(column.cells)))


def _left_as_text(inputs: Inputs, column: Column, error: InputError) -> Any:
    inputs.note(f"Left as text: {error}.")
    return column.cells.to_pandas().array
