"""Multiply imputed data: several completed versions of one table, or the risks that each version gives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from firstevent.core.checks import as_array
from firstevent.core.errors import InputError
from firstevent.core.imputed_rows import PERSON_COLUMNS, long_rows
from firstevent.core.limits import MAX_IMPUTATIONS
from firstevent.core.tables import as_table, named_columns
from firstevent.core.types import Bools


class Imputed(Sequence[Any]):
    """Completed tables, or arrays of risks, for the same people in the same order: one for each imputation.

    Reports take it as `X` or as risks, and Cox and Fine–Gray models as `X`. They analyse each imputation and pool the
    results by Rubin's rules, which assumes that the imputations are proper and that they used the outcome.
    ``len`` gives the number of imputations, and indexing gives one of them.

    Parameters
    ----------
    items : sequence of tables or of arrays
        At least two. Tables need the same columns, which are matched by name.
    missing : table of bool, optional
        Which values were missing, with a row for each person and a column for each variable. Left out, it is taken to
        be the cells that differ between the imputations, which overlooks a category that was drawn alike in all.

    Attributes
    ----------
    items : tuple
        Data frames, if the columns have names, and otherwise arrays; a pandas Series stays one.
    n_rows : int
        The number of rows in each.
    inferred : bool
        Whether `missing` is inferred from the cells that differ.

    See Also
    --------
    impute : Draws the imputations.

    References
    ----------
    Rubin DB. Multiple Imputation for Nonresponse in Surveys. Wiley, 1987.

    Examples
    --------
    >>> tables = [{"age": [61, 70, 55], "psa": [4.0, psa, 9.1]} for psa in (5.2, 7.7)]
    >>> fe.Imputed(tables).missing.sum().to_dict()
    {'age': 0, 'psa': 1}
    """

    def __init__(self, items: Iterable[Any], missing: Any = None) -> None:
        if isinstance(items, Imputed) and missing is None and not items.inferred:
            missing = items.missing
        if isinstance(items, Mapping | str) or hasattr(items, "columns") or not isinstance(items, Iterable):
            raise InputError(
                f"Imputed needs a list with a table, or an array of risks, for each imputation, got "
                f"{type(items).__name__}. For one long table of all the imputations, use Imputed.from_long"
            )
        given = list(items)
        if not 2 <= len(given) <= MAX_IMPUTATIONS:
            raise InputError(f"Imputed needs from 2 to {MAX_IMPUTATIONS:,} imputations, got {len(given):,}")
        first = _item(given[0])
        self.items = (first, *(_like(first, _item(item), number) for number, item in enumerate(given[1:], 2)))
        self.n_rows = len(first)
        self.inferred: bool = missing is None
        if missing is not None:
            self.missing = self._checked_pattern(missing)
        if isinstance(first, pd.DataFrame):
            known = ~self.missing.any(axis=1).to_numpy() if missing is not None else slice(None)
            for number, item in enumerate(self.items[1:], 2):
                if _shuffled(first.iloc[known], item.iloc[known]):
                    raise InputError(
                        f"Imputed needs the same people in the same order in each, but imputation {number} agrees with "
                        "the first little more than by chance"
                    )

    @classmethod
    def from_long(cls, table: Any, imputation: str, id: str | None = None) -> Imputed:
        """Split one table that holds all the imputations, as mice, Stata and SAS write it.

        Parameters
        ----------
        table : table
            From mice's ``complete(imp, "long")``, Stata's styles ``flong`` and ``mlong``, or SAS's ``PROC MI``.
        imputation : str
            The column that numbers the imputations: ``".imp"``, ``"_mi_m"`` or ``"_Imputation_"``. If the rows
            numbered 0 have gaps they are the original data, which give `missing` and are no imputation.
        id : str, optional
            The column that identifies a row across imputations. By default it is ``.id`` or ``_mi_id``; without one,
            each imputation must list the people in the same order.

        Returns
        -------
        Imputed
            Tables without these bookkeeping columns, in the row order of the first. They still hold the outcome, if
            `table` did: see `select`.

        Examples
        --------
        >>> long = {".imp": [0, 0, 1, 1, 2, 2], "psa": [4, None, 4, 5.2, 4, 7.7]}
        >>> fe.Imputed.from_long(long, ".imp")
        Imputed(2 tables of 2 rows)
        """
        frame = as_table(table)
        names = list(getattr(frame, "columns", []))
        id = id or next((name for name in PERSON_COLUMNS if name in names), None)
        for role, name in (("imputation", imputation), ("id", id)):
            if name is not None and name not in names:
                raise InputError(f"{role} needs a column of the table, got {name!r}; its columns are {names[:30]}")
        values = frame.drop(columns=[imputation, id, "_mi_miss"], errors="ignore")
        gaps = values.isna()
        rows, original = long_rows(frame[imputation], None if id is None else frame[id], gaps.to_numpy())
        tables = [values.iloc[each].reset_index(drop=True) for each in rows]
        return cls(tables, None if original is None else gaps.iloc[original])

    @cached_property
    def missing(self) -> pd.DataFrame:
        """Which values were imputed: a row for each person, and a column for each variable or else one, ``risk``."""
        first, *others = map(_as_frame, self.items)
        differs = np.zeros(first.shape, bool)
        for other in others:
            differs |= _differences(first, other)
        return pd.DataFrame(differs, columns=first.columns)

    @property
    def patterns(self) -> pd.DataFrame:
        """The number of rows with each combination of imputed variables, the commonest first.

        The columns are ``missing``, a tuple of names that is empty for complete rows, ``n`` and ``share``.
        """
        incomplete = self.missing.loc[:, self.missing.any()]
        found, counts = np.unique(incomplete.to_numpy(bool), axis=0, return_counts=True)
        names = [tuple(map(str, incomplete.columns[pattern])) for pattern in found]
        table = pd.DataFrame({"missing": names, "n": counts, "share": counts / self.n_rows})
        return table.sort_values("n", ascending=False, kind="stable", ignore_index=True)

    def map(self, function: Callable[[Any], Any]) -> Imputed:
        """Apply a function to each imputation, keeping the record of what was missing.

        Parameters
        ----------
        function : callable
            From one imputation to a table or risks for the same rows, as when a score is computed.

        Returns
        -------
        Imputed

        Examples
        --------
        >>> tables = fe.Imputed([{"psa": [4.0, 5.2]}, {"psa": [4.0, 7.7]}])
        >>> tables.map(lambda X: X["psa"] / 100)
        Imputed(2 arrays of 2 rows)
        """
        items = [_item(function(item)) for item in self.items]
        if len(items[0]) != self.n_rows:
            raise InputError(f"function needs to keep the {self.n_rows:,} rows, got {len(items[0]):,}")
        result = Imputed(items, self.missing)
        result.inferred = self.inferred
        return result

    def select(self, columns: Sequence[str]) -> Imputed:
        """Keep some columns of each table.

        Parameters
        ----------
        columns : list of str

        Returns
        -------
        Imputed

        Examples
        --------
        >>> tables = fe.Imputed([{"id": [1, 2], "psa": [4.0, psa]} for psa in (5.2, 7.7)])
        >>> list(tables.select(["psa"])[0])
        ['psa']
        """
        names = list(getattr(self.items[0], "columns", []))
        if absent := [name for name in columns if name not in names]:
            raise InputError(f"columns needs names among {names[:30]}, got {absent[0]!r}")
        result = self.map(lambda table: table[list(columns)])
        result.missing = self.missing[[name for name in columns if name in self.missing]]
        return result

    def _checked_pattern(self, missing: Any) -> pd.DataFrame:
        pattern, first = _as_frame(_item(missing)).reset_index(drop=True), self.items[0]
        if len(pattern) != self.n_rows or any(kind.kind != "b" for kind in pattern.dtypes):
            raise InputError(f"missing needs True or False for each of the {self.n_rows:,} rows and each variable")
        if isinstance(first, pd.DataFrame) and not hasattr(missing, "columns") and pattern.shape == first.shape:
            pattern.columns = pattern.columns if isinstance(missing, Mapping) else first.columns
        return pattern

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number, slice):
            return Imputed(self.items[number], None if self.inferred else self.missing)
        if not isinstance(number, int | np.integer):
            raise InputError(f"Imputed is indexed by imputation, got {type(number).__name__}; for columns use select")
        return self.items[number]

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            "this call takes one table or one array, but got Imputed. validate, CauseSpecificCox and FineGray pool "
            "over imputations; otherwise pass one at a time. Averaging them first would overstate performance"
        )

    def __repr__(self) -> str:
        kind = "tables" if isinstance(self.items[0], pd.DataFrame) else "arrays"
        return f"Imputed({len(self)} {kind} of {self.n_rows:,} rows)"


def _item(item: Any) -> Any:
    if isinstance(item, pd.Series):
        return item
    array = as_array(item) if (frame := named_columns(item)) is None else frame
    if array.ndim == 0:
        raise InputError(f"Imputed needs a table, or an array of risks, for each imputation, got {type(item).__name__}")
    return array


def _like(first: Any, item: Any, number: int) -> Any:
    """`item`, which is imputation `number`, with its columns in the order of `first`."""
    need, this = "Imputed needs the same", f"imputation {number}"
    if len(item) != len(first):
        raise InputError(f"{need} rows in each, but {this} has {len(item):,} and the first has {len(first):,}")
    names = [set(getattr(each, "columns", ())) for each in (first, item)]
    if names[0] != names[1]:
        raise InputError(f"{need} columns in each, but {this} and the first differ in {list(names[0] ^ names[1])}")
    if item.shape != first.shape:
        raise InputError(f"{need} shape in each, but {this} has {item.shape} and the first has {first.shape}")
    if all(isinstance(each, pd.Series | pd.DataFrame) for each in (first, item)) and not item.index.equals(first.index):
        raise InputError(
            f"{need} index in each, but that of {this} differs from the first, so rows may be mismatched. "
            "Align them, or drop the index to match rows by position"
        )
    if not isinstance(item, pd.DataFrame):
        return item
    item = item if item.columns.equals(first.columns) else item[first.columns]
    if (unfilled := (item.isna().to_numpy() != first.isna().to_numpy()).any(axis=0)).any():
        raise InputError(
            f"Imputed needs completed tables, but {this} and the first lack different values of "
            f"{first.columns[unfilled.argmax()]!r}. Is one of them the original data?"
        )
    return item


def _shuffled(first: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Whether Cohen's kappa between the tables is low in every column, which observed values would not allow."""
    if len(first) < 50:
        return False
    tested = False
    for name in first.columns:
        chance = (first[name].value_counts(normalize=True, dropna=False) ** 2).sum()
        if chance < 0.7:
            tested, se = True, np.sqrt(chance / (1 - chance) / len(first))
            if 1 - _differences(first[[name]], other[[name]]).mean() / (1 - chance) > min(0.1 + 3 * se, 0.6):
                return False
    return tested


def _as_frame(item: Any) -> pd.DataFrame:
    if isinstance(item, pd.DataFrame):
        return item
    values = np.asarray(item).reshape(len(item), -1)
    return pd.DataFrame(values, columns=["risk"] if item.ndim == 1 else [f"x{j}" for j in range(values.shape[1])])


def _differences(first: pd.DataFrame, other: pd.DataFrame) -> Bools:
    differs = np.zeros(first.shape, bool)
    for j in range(first.shape[1]):
        one, two = first.iloc[:, j].to_numpy(), other.iloc[:, j].to_numpy()
        known = ~(pd.isna(one) | pd.isna(two))
        differs[known, j] = one[known] != two[known]
    return differs
