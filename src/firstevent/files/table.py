"""The one reader of users' tables."""

import difflib
import os
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstevent.core.arguments import argument
from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_COLUMNS, MAX_ROWS
from firstevent.core.types import Bools
from firstevent.files.atomic import PathLike
from firstevent.files.cells import as_bools, is_text
from firstevent.files.column import Column, Rows
from firstevent.files.formats import Layout, open_source
from firstevent.files.spelling import folded, tidy

_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}
_DAMAGE = (OSError, InputError, UnicodeDecodeError, NotImplementedError, zipfile.BadZipFile, pa.ArrowException)


class Table:
    """A table in a text, Excel, Parquet, Feather, Stata, SAS or SPSS file; ``-`` is standard input.

    The `expected` column names tell the header from titles above it, and the sheet from others.
    """

    def __init__(self, path: PathLike, expected: Sequence[str] = (), layout: Layout | None = None) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"path needs the name of a file, got {type(path).__name__}")
        self.title = "standard input" if path == "-" else os.fspath(path)
        self.layout = layout or Layout()
        with self._reading():
            self.source = open_source(os.fspath(path), expected, self.layout)
            if len(self.source.names) > MAX_COLUMNS:
                raise InputError(f"it has more columns than the limit of {MAX_COLUMNS:,}")
        self.names = [tidy(name) for name in self.source.names]
        self._positions: dict[str, list[int]] = {}
        for j, name in enumerate(self.names):
            self._positions.setdefault(folded(name), []).append(j)
        # Each reading of a text file parses all of it, so the first takes every column that is likely to be wanted.
        likely = [0, *(j for name in expected for j in self._positions.get(folded(name), []))]
        self._likely = likely if self.source.separator else []
        self._stored: dict[int, pa.ChunkedArray] = {}

    def find(self, name: str, role: str) -> int:
        """The position of the column `name`, whatever its letter case; `role` says what asked for it."""
        found = self._positions.get(folded(name), [])
        found = [j for j in found if self.names[j] == tidy(name)] or found
        if len(found) > 1:
            raise InputError(f"{role} needs one column {name!r}, but {self.title} has {len(found)}. Rename the others")
        if not found:
            raise InputError(f"{role} needs a column {name!r}, which {self.title} lacks. {self.suggestion(name)}")
        return found[0]

    def suggestion(self, name: str) -> str:
        """A sentence with the names nearest to `name`."""
        spelt = {folded(each): each for each in self.names}
        if near := difflib.get_close_matches(folded(name), spelt):
            return f"The nearest {'names are' if len(near) > 1 else 'name is'} {_listed(spelt[key] for key in near)}"
        if len(self.names) == 1 and self.source.separator:
            return f"Its only column is {self.names[0][:80]!r}; if that is several, name the {argument('separator')}"
        return f"Its columns are {_listed(self.names[:30])}{', …' * (len(self.names) > 30)}"

    def cells(self, positions: Iterable[int]) -> tuple[dict[int, pa.ChunkedArray], Rows]:
        """The columns at `positions` as they are stored, without the rows that are empty throughout."""
        wanted = list(dict.fromkeys(positions))
        with self._reading():
            cells, rows = self._read(wanted), Rows(self.source)
            if (blank := _blank(cells.values())).any():
                if others := [j for j in range(len(self.names)) if j not in cells]:
                    blank = blank & _blank(self.source.read(others))
                cells, rows = {j: column.filter(~blank) for j, column in cells.items()}, rows.where(~blank)
            if not 0 < (n := len(cells[wanted[0]])) <= MAX_ROWS:
                raise InputError(f"it has {n:,} rows, over the limit" if n else "it has no rows below its header")
            if self.source.head:
                _refuse_summary_row(cells.values(), rows)
        return cells, rows

    def columns(self, positions: Iterable[int]) -> dict[int, Column]:
        """Read the columns at `positions`, and no others."""
        wanted = list(positions)
        cells, rows = self.cells([*wanted, 0] if self.source.head else wanted)  # the first may say "Total"
        return {j: self.column(j, cells[j], rows) for j in dict.fromkeys(wanted)}

    def column(self, position: int, cells: pa.ChunkedArray, rows: Rows) -> Column:
        """Make a `Column` of what `cells` returned."""
        value_labels = self.source.value_labels.get(position, {})
        return Column.of(self.names[position], cells, rows, value_labels, self.layout.decimal)

    def _read(self, positions: list[int]) -> dict[int, pa.ChunkedArray]:
        if unread := [j for j in dict.fromkeys([*positions, *self._likely]) if j not in self._stored]:
            self._stored |= zip(unread, self.source.read(unread), strict=True)
        return {j: self._stored[j] for j in positions}

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise InputError(f"cannot read {self.title}: {getattr(error, 'strerror', None) or error}") from None


def _listed(names: Iterable[str]) -> str:
    return ", ".join(repr(name[:80]) for name in names)


def _blank(columns: Iterable[pa.ChunkedArray]) -> Bools:
    blank = None
    for cells in columns:
        empty = as_bools(cells.is_null(nan_is_null=True))
        if is_text(cells):
            empty = empty | as_bools(pc.or_(pc.equal(pc.binary_length(cells), 0), pc.utf8_is_space(cells)))
        blank = empty if blank is None else blank & empty
        if not blank.any():
            break
    return np.asarray(blank)


def _refuse_summary_row(columns: Iterable[pa.ChunkedArray], rows: Rows) -> None:
    """A row of totals under the table would pass for a person."""
    for cells in filter(is_text, columns):
        last = cells[-1].as_py() or ""
        if folded(last).rstrip(":") in _SUMMARIES and pc.sum(pc.equal(cells, last)).as_py() == 1:
            raise InputError(f"{rows.named([len(cells) - 1])} says {last!r}, so it is a total, not a person. Delete it")
