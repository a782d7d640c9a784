"""The columns that are needed from a file: who lacks a value, and which are numbers and which categories."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from firstevent.core.arguments import argument
from firstevent.core.covariates import VALUE_LABELS, Covariates
from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.threads import side_by_side
from firstevent.core.types import Bools, Ints
from firstevent.files.atomic import PathLike
from firstevent.files.column import MISSING, Column, Rows
from firstevent.files.formats import Layout
from firstevent.files.numbers import mostly_numbers, numbers
from firstevent.files.spelling import Label, as_label, folded, label_key, tidy
from firstevent.files.table import Table


class Inputs:
    """A table, the columns read from it, and notes for the report on what was done to them.

    `say` is told each note, and how the file was read.
    """

    def __init__(
        self,
        path: PathLike,
        expected: Sequence[str] = (),
        layout: Layout | None = None,
        *,
        drop_missing: bool = False,
        say: Callable[[str], None] = lambda sentence: None,
    ) -> None:
        self._path, self._open = path, partial(Table, path, expected, layout)
        self.table = self._open()
        self._closed: tuple[Ints | None, int] = None, 0  # the positions and the number of the rows that were read
        self.drop_missing, self.say = drop_missing, say
        self.columns: dict[int, Column] = {}
        self.notes: list[str] = []
        self.n_left_out = 0
        self.imputable: set[str] = set()  # the columns for which imputation is a remedy
        self.not_imputed = ""  # why imputation, though asked for, is none
        self._say_how_read()

    def find(self, names: Sequence[str] | None, role: str) -> list[int]:
        """The positions of the columns in `names`, which may be lists with commas. They keep the user's spelling."""
        whole = set(map(folded, self.table.names))
        names = [part for name in names or [] for part in ([name] if folded(name) in whole else split([name]))]
        positions = [self.table.find(name, role) for name in names]
        if twice := [j for j, count in Counter(positions).items() if count > 1]:
            raise InputError(f"{role} names the column {self.table.names[twice[0]]!r} twice")
        for j, name in zip(positions, names, strict=True):
            self.table.names[j] = tidy(name)
        return positions

    def find_fitted(self, fitted: Covariates) -> list[int]:
        """The positions of the columns that a model was fitted to."""
        if fitted.names and not fitted.named:
            raise InputError("the model was fitted to an array, so its features have no names. Fit it to a data frame")
        return [self.table.find(name, "the model") for name in fitted.names]

    def read(self, complete: Iterable[int], others: Iterable[int] = (), action: str = "Dropped") -> Bools | None:
        """Read columns. Those in `complete` need a value in every row; see `require`."""
        complete = list(dict.fromkeys(complete))
        self.columns = self.table.columns([*complete, *others] or [0])
        return self.require({self.columns[j].name: self.columns[j].missing for j in complete}, action)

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
            impute = f", impute them with {argument('m', 20)}" if self.imputable >= missing.keys() else ""
            raise InputError(
                f"{count:,} of {len(lacking):,} rows {'has' if count == 1 else 'have'} a missing value in {where}: "
                f"{rows.named(np.flatnonzero(lacking))}. Fill in the values{impute}, or leave out the rows with "
                f"{argument('drop_missing', True)}{self.not_imputed}"
            )
        self.note(f"{action} {count:,} of {len(lacking):,} rows with missing values in {where}.")
        self.n_left_out += int(count)
        rows = rows.where(~lacking)
        self.columns = {j: column.where(~lacking, rows) for j, column in self.columns.items()}
        return ~lacking

    def check_same(self, positions: Iterable[int]) -> None:
        """Raise unless the columns at `positions` are the same in every imputation. Here there are none."""

    def by_imputation(self, read: Callable[[], pd.DataFrame]) -> Any:
        """The table that `read` makes of `columns`; from a long table, one for each imputation."""
        return read()

    def note(self, sentence: str) -> None:
        """Say something now, and again in the report."""
        self.notes.append(sentence)
        self.say(sentence)

    def close(self) -> None:
        """Say how the file was read, and let go of it."""
        self._say_how_read()
        for column in self.columns.values():
            self._closed = column.rows.positions, len(column.cells)
        self.columns = {}
        del self.table
        pa.default_memory_pool().release_unused()

    def row_name(self, row: int, n_rows: int) -> str | None:
        """The place in the file of one of the rows that were read, if they are `n_rows`. A closed file is reopened."""
        for column in self.columns.values():
            return column.rows.named([row]) if len(column.cells) == n_rows else None
        positions, count = self._closed
        if count != n_rows:
            return None
        if self._path == "-" or not (os.path.isfile(self._path) or os.path.isdir(self._path)):  # it is read only once
            return f"row {(row if positions is None else positions[row]) + 1} below the header"
        return Rows(self._open().source, positions).named([row])

    def _say_how_read(self) -> None:
        for sentence in dict.fromkeys(self.table.source.notes):
            self.say(sentence)
        self.table.source.notes.clear()

    def covariates(self, positions: Sequence[int], categorical: Sequence[int] | None = None) -> pd.DataFrame:
        """The columns at `positions`, each as numbers or as categories.

        `categorical` are those that the user says are categories; None if the user has no way to say.
        """

        def read(j: int) -> Any:
            column = self.columns[j]
            if j in (categorical or ()) or is_categorical(column):
                return categories(column.by_value_labels())
            return numbers(column, advice="" if categorical is None else categorical_advice(column))

        columns = [self.columns[j] for j in positions]
        values = side_by_side(read, positions, self._n_rows)
        return self.frame({column.name: each for column, each in zip(columns, values, strict=True)}, columns)

    def as_fitted(self, fitted: Covariates) -> pd.DataFrame:
        """A model's covariates, once read, as it knows them: numbers, or labels spelt as they were at fitting."""
        features = zip(fitted.names, self.find_fitted(fitted), fitted.categories, strict=True)
        columns = [(self.columns[j], own, fitted.value_labels.get(name, {})) for name, j, own in features]
        values = side_by_side(lambda each: _as_fitted(*each), columns, self._n_rows)
        return self.frame(dict(zip(fitted.names, values, strict=True)))

    @property
    def _n_rows(self) -> int:
        return len(next(iter(self.columns.values())).cells)

    def frame(self, values: dict[str, Any], sources: Iterable[Column] = ()) -> pd.DataFrame:
        """A frame of the rows in use, which remembers the codes behind the value labels of its `sources`."""
        frame = pd.DataFrame(values, pd.RangeIndex(self._n_rows), copy=False)
        coded = {
            column.name: {str(as_label(code)): str(as_label(label)) for code, label in column.value_labels.items()}
            for column in sources
            if column.value_labels and isinstance(values[column.name], pd.Categorical)
        }
        frame.attrs = {VALUE_LABELS: coded} if coded else {}
        return frame


def split(lists: Sequence[str] | None) -> list[str]:
    """The items of options that are repeated, or hold commas, or both."""
    return [item.strip() for each in lists or [] for item in each.split(",") if item.strip()]


def spelt_as(name: str, labels: Iterable[Label]) -> Label | None:
    """The one of `labels` that a user means by `name`."""
    key = label_key(as_label(name, numeric=True))
    return next((label for label in labels if label_key(as_label(label, numeric=True)) == key), None)


def is_categorical(column: Column) -> bool:
    """A column that is mostly numbers is numeric, so that a slip in one cell cannot turn it into categories."""
    return bool(column.levels) or column.is_labelled or not mostly_numbers(column)


def categorical_advice(column: Column) -> str:
    """What to add to the refusal of a cell that is not a number."""
    return f". If it holds categories, give {argument('categorical', column.name)}"


def categories(column: Column, known: Sequence[Label] = ()) -> pd.Categorical:
    """The labels of a covariate or of subgroups."""
    if (count := len(column.cells.unique())) <= 10 * MAX_GROUPS:
        count = len((labels := column.labels(known)).categories)
    if count > MAX_GROUPS:
        raise InputError(
            f"column {column.name!r} needs at most {MAX_GROUPS:,} categories, got {count:,}. "
            "Does it hold identifiers or measurements?"
        )
    return labels


def _as_fitted(column: Column, fitted: list[str] | None, fitted_codes: dict[str, str]) -> Any:
    """Value labels are matched by label. Codes that have none mean what they meant in the file that was fitted to."""
    if fitted is None:
        return numbers(column, advice=". The model was fitted to numbers")
    if not fitted:  # an equation that does not list its categories checks them itself
        return categories(column.by_value_labels()).remove_unused_categories()
    own = {as_label(label): label for label in fitted}
    keys = set(map(label_key, own))
    if len(keys) < len(fitted) or (own.keys() & MISSING and not fitted_codes):
        raise InputError(
            f"the model's categories of {column.name!r} differ only in spelling, or look like missing values, "
            f"so a file cannot tell them apart: {fitted[:20]}. Rename them and fit again"
        )
    if fitted_codes and not column.value_labels:
        found = {cell: as_label(cell) for cell in column.distinct[: 10 * MAX_GROUPS].to_pylist()}
        if not keys >= set(map(label_key, found.values())):
            named = {cell: fitted_codes.get(str(code), str(code)) for cell, code in found.items()}
            column = replace(column, value_labels=named)
    if fitted_codes or keys & {label_key(as_label(label)) for label in column.value_labels.values()}:
        column = column.by_value_labels()
    labels = categories(column, list(own))
    unseen = [k for k, label in enumerate(labels.categories) if label not in own]
    column.refuse(np.isin(labels.codes, unseen), f"the categories seen at fitting, {', '.join(map(repr, fitted[:20]))}")
    return labels.rename_categories(own.__getitem__)
