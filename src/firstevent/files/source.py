"""What every file format is reduced to, and where its header is."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import pyarrow as pa

from firstevent.core.errors import InputError
from firstevent.core.labels import MISSING_MARKS
from firstevent.files.spelling import folded

HEAD_ROWS = 100
"""How many rows are searched for the header, and looked at to see how numbers are written."""

_NUMBER = re.compile(r"\s*[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?\s*")


@dataclass(frozen=True)
class Source:
    """A table whose columns are read on demand.

    Attributes
    ----------
    read : the cells, as stored, of the columns at the given positions
    locate : the numbers by which people know the rows at the given positions
    unit : what those numbers count
    head : for a format that people type into, the cells of the first rows as text
    separator : that of a text file
    value_labels : for a column's position, the names that the file gives to its codes
    notes : what a user should know about how the file was read
    """

    names: list[str]
    read: Callable[[list[int]], list[pa.ChunkedArray]]
    locate: Callable[[list[int]], list[int]] = lambda rows: [row + 1 for row in rows]
    unit: str = "row"
    head: list[str] = field(default_factory=list)
    separator: str = ""
    value_labels: dict[int, dict[Any, str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def count_names(row: Sequence[object], expected: Sequence[str]) -> int:
    """How many of the `expected` column names are in `row`."""
    if not expected:
        return 0
    names = set(expected)
    words = [text for text in map(str, row) if not _NUMBER.fullmatch(text) or text in names]
    return len(set(map(folded, words)) & set(map(folded, names))) if words else 0


def count_numbers(row: Sequence[object]) -> int:
    """How many cells of `row` are plainly numbers."""
    return sum(bool(_NUMBER.fullmatch(str(cell))) for cell in row)


def refuse_data_above(rows: Sequence[Sequence[object]], at: int, expected: Sequence[str]) -> None:
    """People above the header, as after sorting a sheet with its header, must not be skipped as titles."""
    names = set(map(folded, expected))
    needed = [j for j, name in enumerate(rows[at]) if folded(str(name)) in names or not expected]
    for row in rows[:at]:
        if count_numbers([row[j] for j in needed if j < len(row)]) and _filled(row) >= max(3, 0.75 * _filled(rows[at])):
            shown = ", ".join(map(str, row))[:80]
            raise InputError(f"a row above its header looks like data: {shown!r}. Move the header to the top")


def _filled(row: Sequence[object]) -> int:
    return sum(bool(str(cell).strip()) for cell in row)


def find_header(rows: Sequence[Sequence[object]], expected: Sequence[str]) -> int:
    """The position of the first row with most of the `expected` names; a title is narrower than the table below it."""
    filled = list(map(_filled, rows))
    usual = median([count for count in filled if count] or [1])
    wide = [count >= max(usual / 2, min(usual, 2)) for count in filled]
    if expected:
        return max(range(len(rows)), key=lambda i: (count_names(rows[i], expected), wide[i], -i))
    # With no name to go by, it is the first wide row, unless a row above the data has clearly more names.
    at = wide.index(True) if any(wide) else 0
    data = (i for i in range(at + 1, len(rows)) if filled[i] >= 0.75 * usual and _holds_values(rows[i]))
    above = range(at, next(data, at + 1))
    names = {i: len({str(cell).strip() for cell in rows[i]} - {""}) for i in above}
    best = max(above, key=names.__getitem__)
    return best if names[best] > names[at] + (names[at] > 3) else at


def _holds_values(row: Sequence[object]) -> bool:
    cells = [str(cell).strip() for cell in row[:100]]
    return any(cell.lstrip("+-.")[:1].isdigit() or cell in MISSING_MARKS[1:] for cell in cells)
