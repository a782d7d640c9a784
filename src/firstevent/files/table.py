"""The one reader of users' tables."""

import csv
import difflib
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_COLUMNS, MAX_ROWS
from firstevent.core.types import Bools
from firstevent.files.column import Column, Rows, as_bools
from firstevent.files.formats import Layout, open_source
from firstevent.files.spelling import folded, tidy

_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}
_DAMAGE = (ValueError, EOFError, csv.Error, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


class Table:
    """A table in a text, Excel, Parquet, Stata, SAS or SPSS file; ``-`` is standard input.

    The `expected` column names tell the header from titles above it, and the sheet from others.
    """

    def __init__(self, path: str, expected: Sequence[str] = (), layout: Layout | None = None) -> None:
        self.title = "standard input" if path == "-" else path
        self.layout = layout or Layout()
        if self.layout.decimal not in (None, ".", ","):
            raise InputError(f"--decimal needs . or , but got {self.layout.decimal!r}")
        with self._reading():
            self.source = open_source(path, expected, self.layout)
            if len(self.source.names) > MAX_COLUMNS:
                raise InputError(f"it has {len(self.source.names):,} columns, and the limit is {MAX_COLUMNS:,}")
        self.names = [tidy(name) for name in self.source.names]

    def find(self, name: str, role: str) -> int:
        """The position of the column `name`, whatever its letter case; `role` says what asked for it."""
        found = [j for j, each in enumerate(self.names) if each == tidy(name)]
        found = found or [j for j, each in enumerate(self.names) if folded(each) == folded(name)]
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
            return f"Its only column is {self.names[0][:80]!r}; if that is several, name the --separator"
        return f"Its columns are {_listed(self.names[:30])}{', …' * (len(self.names) > 30)}"

    def cells(self, positions: Iterable[int]) -> tuple[dict[int, pa.ChunkedArray], Rows]:
        """The columns at `positions` as they are stored, without the rows that are empty throughout."""
        wanted = list(dict.fromkeys(positions))
        with self._reading():
            cells, rows = dict(zip(wanted, self.source.read(wanted), strict=True)), Rows(self.source)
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

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, *_DAMAGE) as error:
            raise InputError(f"cannot read {self.title}: {getattr(error, 'strerror', None) or error}") from None


def _listed(names: Iterable[str]) -> str:
    return ", ".join(repr(name[:80]) for name in names)


def _is_text(cells: pa.ChunkedArray) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def _blank(columns: Iterable[pa.ChunkedArray]) -> Bools:
    blank = None
    for cells in columns:
        empty = as_bools(cells.is_null(nan_is_null=True))
        if _is_text(cells):
            empty = empty | as_bools(pc.equal(pc.utf8_trim_whitespace(cells), ""))
        blank = empty if blank is None else blank & empty
        if not blank.any():
            break
    return np.asarray(blank)


def _refuse_summary_row(columns: Iterable[pa.ChunkedArray], rows: Rows) -> None:
    """A row of totals under the table would pass for a person."""
    for cells in filter(_is_text, columns):
        last = cells[-1].as_py() or ""
        if folded(last).rstrip(":") in _SUMMARIES and pc.sum(pc.equal(cells, last)).as_py() == 1:
            raise InputError(f"{rows.named([len(cells) - 1])} says {last!r}, so it is a total, not a person. Delete it")
