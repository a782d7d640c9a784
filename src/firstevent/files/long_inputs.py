"""A long table of imputations, from mice, Stata or SAS, read as one row per person."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from firstevent.core.arguments import argument
from firstevent.core.errors import InputError
from firstevent.core.imputed import Imputed
from firstevent.core.imputed_rows import PERSON_COLUMNS, long_rows
from firstevent.core.types import Bools, Ints
from firstevent.files.cells import as_bools
from firstevent.files.column import Column, Rows
from firstevent.files.inputs import Inputs


class LongInputs(Inputs):
    """Its `columns` are those of the first imputation, and `by_imputation` gives what differs between imputations.

    `imputation` is the column that numbers them. Rows are matched by mice's or Stata's own identifier, or else by the
    column `id` if that names each row once, or else by their order.
    """

    def __init__(self, *arguments: Any, imputation: str, id: str | None, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._number = self.table.find(imputation, argument("imputation"))
        own = next((name for name in PERSON_COLUMNS if name in self.table.names), None)
        self._is_own, person = own is not None, own or id
        self._person = [] if person is None else [self.table.find(person, argument("id"))]

    def read(self, complete: Iterable[int], others: Iterable[int] = (), action: str = "Dropped") -> Bools | None:
        """Read columns. Those in `complete` need a value for every person in every imputation."""
        complete = list(dict.fromkeys(complete))
        self._long = self.table.columns([*complete, *others, self._number, *self._person])
        number = np.asarray(self._long[self._number].labels(numeric=True))
        person = self._long[self._person[0]].labels().codes if self._person else None
        if person is not None and not self._is_own and pd.MultiIndex.from_arrays([number, person]).has_duplicates:
            person = None
        gaps = {j: column.missing for j, column in self._long.items()}
        self._rows, self._original = long_rows(number, person, np.column_stack(list(gaps.values())))
        self.say(f"Read {len(self._rows)} imputations, as numbered in column {self._long[self._number].name!r}.")
        self.columns = self._columns_at(self._rows[0])
        return self.require({self._long[j].name: np.any(gaps[j][self._rows], axis=0) for j in complete}, action)

    def require(self, missing: dict[str, Bools], action: str = "Dropped") -> Bools | None:
        """As for `Inputs`; a person is left out of every imputation."""
        if (kept := super().require(missing, action)) is not None:
            self._rows, self._original = self._rows[:, kept], None if self._original is None else self._original[kept]
        return kept

    def check_same(self, positions: Iterable[int]) -> None:
        """Raise unless the columns at `positions` are the same in every imputation."""
        first, rows = np.tile(self._rows[0], len(self._rows)), self._rows.ravel()
        for column in map(self._long.__getitem__, positions):
            differs = as_bools(pc.not_equal(column.cells.take(first), column.cells.take(rows)))
            if (differs := differs | (column.missing[first] != column.missing[rows])).any():
                at = differs.argmax()
                raise InputError(
                    f"column {column.name!r} needs to be the same in every imputation, but holds "
                    f"{column.quote(first[at])} and {column.quote(rows[at])} for one person. The outcome, subgroups, "
                    "centres, scores and curves cannot be imputed. "
                    f"If the people are in another order, name their identifier with {argument('id')}"
                )

    def by_imputation(self, read: Callable[[], pd.DataFrame]) -> Imputed:
        """Split by imputation the table that `read` makes of `columns`, which then hold all the imputations."""
        first, self.columns = self.columns, self._columns_at(self._rows.ravel())
        stacked, self.columns = read(), first
        n = self._rows.shape[1]
        tables = [stacked.iloc[start : start + n].reset_index(drop=True) for start in range(0, len(stacked), n)]
        named = {column.name: column for column in self._long.values()}
        if self._original is None or not set(stacked) <= set(named):
            return Imputed(tables)
        return Imputed(tables, {name: named[name].missing[self._original] for name in stacked.columns})

    def close(self) -> None:
        """Let go of the file."""
        self._long = {}
        super().close()

    def _columns_at(self, rows: Ints) -> dict[int, Column]:
        every = self._long[self._number].rows
        chosen = Rows(every.source, rows if every.positions is None else every.positions[rows])
        return {j: replace(column, cells=column.cells.take(rows), rows=chosen) for j, column in self._long.items()}
