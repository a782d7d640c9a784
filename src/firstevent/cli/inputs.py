"""The columns that a command needs from its file."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa

from firstevent.cli.options import FileOptions
from firstevent.cli.terminal import say
from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.types import Bools
from firstevent.files.column import Column
from firstevent.files.formats import Layout
from firstevent.files.numbers import mostly_numbers, numbers
from firstevent.files.spelling import Label, as_label, folded, label_key, tidy
from firstevent.files.table import Table


class Inputs:
    """A table, the columns read from it, and notes for the report on what was done to them."""

    def __init__(self, file: str, expected: Sequence[str], options: FileOptions) -> None:
        self.table = Table(file, expected, Layout(options.sheet, options.encoding, options.separator, options.decimal))
        self.drop_missing = options.drop_missing
        self.columns: dict[int, Column] = {}
        self.notes: list[str] = []
        self._say_how_read()

    def find(self, names: Sequence[str] | None, role: str) -> list[int]:
        """The positions of the columns in `names`, which may be lists with commas. They keep the user's spelling."""
        whole = set(map(folded, self.table.names))
        names = [part for name in names or [] for part in ([name] if folded(name) in whole else split([name]))]
        positions = [self.table.find(name, role) for name in names]
        if twice := [j for j in positions if positions.count(j) > 1]:
            raise InputError(f"{role} names the column {self.table.names[twice[0]]!r} twice")
        for j, name in zip(positions, names, strict=True):
            self.table.names[j] = tidy(name)
        return positions

    def read(self, complete: Iterable[int], others: Iterable[int] = ()) -> None:
        """Read columns. Those in `complete` need a value in every row."""
        complete = list(dict.fromkeys(complete))
        self.columns = self.table.columns([*complete, *others])
        self.require({self.columns[j].name: self.columns[j].missing for j in complete})

    def require(self, missing: dict[str, Bools], action: str = "Dropped") -> Bools | None:
        """Refuse the rows that are `missing` in some column; or, if so asked, drop them and return who is kept."""
        if not (missing := {name: gaps for name, gaps in missing.items() if gaps.any()}):
            return None
        lacking = reduce(np.logical_or, missing.values())
        count, rows = np.count_nonzero(lacking), next(iter(self.columns.values())).rows
        where = ", ".join(f"{name!r} ({np.count_nonzero(gaps):,})" for name, gaps in missing.items())
        if count == len(lacking):
            raise InputError(f"every row lacks a needed value, in {where}")
        if not self.drop_missing:
            raise InputError(
                f"{count:,} of {len(lacking):,} rows {'has' if count == 1 else 'have'} a missing value in {where}: "
                f"{rows.named(np.flatnonzero(lacking))}. Fill in the values, or leave out the rows with --drop-missing"
            )
        self.note(f"{action} {count:,} of {len(lacking):,} rows with missing values in {where}.")
        rows = rows.where(~lacking)
        self.columns = {j: column.where(~lacking, rows) for j, column in self.columns.items()}
        return ~lacking

    def note(self, sentence: str) -> None:
        """Say something now, and again in the report."""
        self.notes.append(sentence)
        say(sentence)

    def close(self) -> None:
        """Say how the file was read, and let go of it."""
        self._say_how_read()
        self.columns = {}
        del self.table
        pa.default_memory_pool().release_unused()

    def _say_how_read(self) -> None:
        for sentence in dict.fromkeys(self.table.source.notes):
            say(sentence)
        self.table.source.notes.clear()

    def covariates(self, positions: Sequence[int], categorical: Sequence[int] = (), advice: str = "") -> pd.DataFrame:
        """The columns at `positions`, each as numbers or as categories."""
        return pd.DataFrame(
            {self.columns[j].name: _covariate(self.columns[j], j in categorical, advice) for j in positions}, copy=False
        )


def input_files(*names: str) -> list[str]:
    """The files among `names` and behind standard input, none of which may be written over."""
    return ["/dev/stdin" if name == "-" else name for name in names]


def split(lists: Sequence[str] | None) -> list[str]:
    """The items of options that are repeated, or hold commas, or both."""
    return [item.strip() for each in lists or [] for item in each.split(",") if item.strip()]


def spelt_as(name: str, labels: Iterable[Label]) -> Label | None:
    """The one of `labels` that a user means by `name`."""
    key = label_key(as_label(name, numeric=True))
    return next((label for label in labels if label_key(as_label(label, numeric=True)) == key), None)


def categories(column: Column, known: Sequence[Label] = ()) -> pd.Categorical:
    """The labels of a covariate or of subgroups."""
    labels = column.labels(known)
    if len(labels.categories) > MAX_GROUPS:
        raise InputError(
            f"column {column.name!r} needs at most {MAX_GROUPS:,} categories, got {len(labels.categories):,}. "
            "Does it hold identifiers or measurements?"
        )
    return labels


def _covariate(column: Column, categorical: bool, advice: str) -> object:
    """A column that is mostly numbers is numeric, so that a slip in one cell cannot turn it into categories."""
    named = column.value_labels.keys()
    labelled = len(named) > 2 and set(column.cells.unique().drop_null().to_pylist()) <= named
    if categorical or column.levels or labelled or not mostly_numbers(column):
        return categories(column)
    return numbers(column, advice=advice.replace("COL", column.name))
