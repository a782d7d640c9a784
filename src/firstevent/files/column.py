"""One column of a user's table, which knows where in the file each cell is."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from firstevent.core.errors import InputError
from firstevent.core.labels import MISSING_MARKS, in_order
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.types import Bools, Ints
from firstevent.files.cells import as_bools, as_text, decoded, factorised, is_text, matches, text_bytes, widened_cells
from firstevent.files.source import Source
from firstevent.files.spelling import Label, as_label, label_key, label_order, with_numerals_alike

MISSING = [spelt for mark in MISSING_MARKS for spelt in (mark, mark.lower(), mark.upper())]
MISSING += [f'"{mark}"' for mark in MISSING]
_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\x1a\u200b\ufeff"
_SHOWN = 5
_LONGEST_MARK = max(map(len, MISSING))


@dataclass(frozen=True)
class Rows:
    """The rows of `source` that are in use: those at `positions`, or all."""

    source: Source
    positions: Ints | None = None

    def where(self, keep: Bools) -> Rows:
        """Those of the rows that `keep` marks."""
        return Rows(self.source, np.flatnonzero(keep) if self.positions is None else self.positions[keep])

    def named(self, rows: Sequence[int] | Ints) -> str:
        """The first few of `rows` as people know them, such as ``lines 7, 12``."""
        first = np.asarray(rows[:_SHOWN])
        numbers = self.source.locate((first if self.positions is None else self.positions[first]).tolist())
        return f"{self.source.unit}{'s' * (len(rows) > 1)} {', '.join(map(str, numbers))}{', …' * (len(rows) > _SHOWN)}"


@dataclass(frozen=True)
class Column:
    """Cells without surrounding spaces, and null where they are missing.

    Attributes
    ----------
    levels : the categories that the file declares, in its order
    value_labels : the names that the file gives to codes
    decimal : the decimal mark, if the user named it
    """

    name: str
    cells: pa.ChunkedArray
    rows: Rows
    levels: list[Any]
    value_labels: dict[Any, str]
    decimal: str | None

    @classmethod
    def of(cls, name: str, cells: pa.ChunkedArray, rows: Rows, named: dict[Any, str], decimal: str | None) -> Column:
        """Make a column from cells as they are stored."""
        is_coded = pa.types.is_dictionary(cells.type)
        levels = cells.unify_dictionaries().chunk(0).dictionary.to_pylist() if is_coded else []
        cells = decoded(cells)
        if pa.types.is_decimal(cells.type):  # by way of its digits, which gives the nearest double
            cells = cells.cast(pa.string()).cast(pa.float64()) if cells.type.scale > 0 else cells
        if pa.types.is_floating(cells.type):
            cells = widened_cells(cells)
            cells = _nulled(cells, pc.is_nan(cells))
        elif not (pa.types.is_integer(cells.type) or pa.types.is_temporal(cells.type)):
            cells = as_text(cells, name)
            if any(np.frombuffer(text, np.int8).min(initial=127) <= ord(" ") for text in text_bytes(cells)):
                cells = pc.utf8_trim(cells, _PADDING)  # there are spaces, or characters beyond ASCII
            if (pc.min(pc.binary_length(cells)).as_py() or 0) <= _LONGEST_MARK:
                cells = _nulled(cells, pc.is_in(cells, pa.array(MISSING)))
        return cls(name, cells, rows, levels, named, decimal)

    @property
    def is_text(self) -> bool:
        """Whether the cells are stored as text."""
        return is_text(self.cells)

    @property
    def missing(self) -> Bools:
        """Which cells are empty, or say ``NA`` or the like."""
        return as_bools(self.cells.is_null()) if self.cells.null_count else np.zeros(len(self.cells), bool)

    @property
    def distinct(self) -> pa.Array:
        """Each value that occurs."""
        return self.cells.unique().drop_null()

    @property
    def is_labelled(self) -> bool:
        """Whether the file names two or more codes, and every code that occurs, so that they stand for categories."""
        named = self.value_labels.keys()
        return len(named) > 1 and set(self.distinct.to_pylist()) <= named

    def where(self, keep: Bools, rows: Rows) -> Column:
        """The cells that `keep` marks, which are those of `rows`."""
        return replace(self, cells=self.cells.filter(keep), rows=rows)

    def by_value_labels(self) -> Column:
        """The column with the names that the file gives to its codes, in the order of the codes."""
        if not self.value_labels:
            return self
        distinct = self.distinct.sort()
        names = [self.value_labels.get(code, str(as_label(code))) for code in distinct.to_pylist()]
        cells = pc.take(pa.array(names, pa.string()), pc.index_in(self.cells, distinct))
        return replace(self, cells=cells, levels=names, value_labels={})

    def quote(self, row: int) -> str:
        """A cell and its place, for a message."""
        return f"{str(self.cells[int(row)].as_py())[:60]!r} ({self.rows.named([row])})"

    def refuse(self, bad: Bools, need: str, advice: str = "") -> None:
        """Raise, with the count and the first offender, if any cell is `bad`."""
        if count := np.count_nonzero(bad):
            raise InputError(
                f"column {self.name!r} needs {need}, but {count:,} of {len(bad):,} values "
                f"{'is not:' if count == 1 else 'are not; the first is'} {self.quote(int(bad.argmax()))}{advice}"
            )

    def labels(self, known: Sequence[Label] = (), *, numeric: bool = False) -> pd.Categorical:
        """The cells as labels. The spellings of one label become that in `known`, or else the commonest."""
        distinct, places = factorised(self.cells)
        codes = places.fill_null(-1).to_numpy()
        if len(distinct) > MAX_GROUPS and not known and (plain := _identifiers(distinct)) is not None:
            return pd.Categorical.from_codes(codes, pd.Index(plain.to_pandas()), validate=False)
        found = with_numerals_alike([as_label(value, numeric=numeric) for value in distinct.to_pylist()], known)
        spelling = self._spellings(found, np.bincount(codes + 1)[1:].tolist())
        spelling |= {key: label for label in known if (key := label_key(label)) in spelling}
        declared = [spelling.get(label_key(as_label(level, numeric=numeric))) for level in self.levels]
        order = dict.fromkeys([label for label in declared if label is not None])
        order |= dict.fromkeys(sorted(spelling.values(), key=label_order))
        number = {label: k for k, label in enumerate(order)}
        recoded = np.array([*(number[spelling[label_key(label)]] for label in found), -1], np.int32)
        return pd.Categorical.from_codes(recoded[codes], pd.Index(list(order), dtype=object), validate=False)

    def _spellings(self, found: list[Label], counts: list[int]) -> dict[Label, Label]:
        uses: dict[Label, Counter[Label]] = defaultdict(Counter)
        for label, count in zip(found, counts, strict=True):
            uses[label_key(label)][label] += count
        mixed = [" = ".join(map(repr, in_order(spellings))) for spellings in uses.values() if len(spellings) > 1]
        if mixed:
            self.rows.source.notes.append(f"Read as one label in column {self.name!r}: {'; '.join(mixed[:_SHOWN])}.")
        return {key: max(in_order(spellings), key=spellings.__getitem__) for key, spellings in uses.items()}


def _identifiers(distinct: pa.Array) -> pa.Array | None:
    """Many distinct values as they are, if no two could be spellings of one; comparing each in Python is slow."""
    if pa.types.is_floating(distinct.type) or pa.types.is_integer(distinct.type):
        return distinct
    if not is_text(distinct) or not matches(distinct, "^[A-Za-z0-9_/:-]+$").all():
        return None
    return distinct if len(pc.unique(pc.ascii_lower(distinct))) == len(distinct) else None


def _nulled(cells: pa.ChunkedArray, missing: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(missing, None, cells) if pc.any(missing).as_py() else cells
