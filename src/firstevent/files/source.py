"""What every file format is reduced to, and where its header is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import pyarrow as pa

from firstevent.core.errors import InputError
from firstevent.files.spelling import as_label, folded

HEAD_ROWS = 100
"""How many rows are searched for the header, and looked at to see how numbers are written."""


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
    return len({folded(str(cell)) for cell in row} & {folded(name) for name in expected})


def refuse_data_above(rows: Sequence[Sequence[object]], at: int, expected: Sequence[str]) -> None:
    """People above the header, as after sorting a sheet with its header, must not be skipped as titles."""
    needed = [j for j, name in enumerate(rows[at]) if count_names([name], expected)]
    for row in rows[:at]:
        numeric = any(not isinstance(as_label(row[j], numeric=True), str) for j in needed if j < len(row))
        if numeric and _filled(row) >= max(3, 0.75 * _filled(rows[at])):
            shown = ", ".join(map(str, row))[:80]
            raise InputError(f"a row above its header looks like data: {shown!r}. Move the header to the top")


def _filled(row: Sequence[object]) -> int:
    return sum(bool(str(cell).strip()) for cell in row)


def find_header(rows: Sequence[Sequence[object]], expected: Sequence[str]) -> int:
    """The position of the first row with most of the `expected` names; a title is narrower than the table below it."""
    filled = list(map(_filled, rows))
    usual = median([count for count in filled if count] or [1])
    wide = [count >= max(usual / 2, min(usual, 2)) for count in filled]
    return max(range(len(rows)), key=lambda i: (count_names(rows[i], expected), wide[i], -i))
