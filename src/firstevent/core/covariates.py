"""Tables of covariates, turned into numbers in the same way at fitting and at prediction."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from firstevent.core.checks import as_floats, refuse_rows
from firstevent.core.errors import InputError
from firstevent.core.labels import in_order, plain
from firstevent.core.limits import MAX_COLUMNS, MAX_GROUPS, MAX_PREDICTION_CELLS
from firstevent.core.types import Floats


@dataclass(frozen=True)
class Covariates:
    """The columns that a model was fitted to.

    Attributes
    ----------
    names : one per column; ``x0``, ``x1``, … for an array
    categories : for a text or categorical column, the labels that occurred, the reference first; else None
    named : whether the names came with the data, so that later tables are matched by name
    """

    names: list[str]
    categories: list[list[str] | None]
    named: bool

    @classmethod
    def of(cls, X: Any) -> "Covariates":
        """Learn the columns of an array, a pandas or Polars frame, a dict or a structured array."""
        table = as_table(X)
        if not 0 < table.shape[1] <= MAX_COLUMNS:
            raise InputError(f"X needs from 1 to {MAX_COLUMNS:,} columns, got {table.shape[1]:,}")
        named = isinstance(table, pd.DataFrame)
        names = [str(name) for name in table.columns] if named else [f"x{j}" for j in range(table.shape[1])]
        return cls(names, [_categories(_column(table, j), name) for j, name in enumerate(names)], named)

    def codes(self, X: Any, *, allow_missing: bool = False) -> Floats:
        """One column per covariate, categories numbered from 0 and missing values NaN. It may be `X` itself."""
        table = as_table(X)
        positions = self._positions(table)
        if isinstance(table, np.ndarray) and table.dtype.kind in "biuf" and not any(self.categories):
            matrix = table.astype(np.float64, copy=False)
        else:
            matrix = np.empty((len(table), len(positions)), order="F")
            for j, (name, labels) in enumerate(zip(self.names, self.categories, strict=True)):
                column, where = _column(table, positions[j]), f"column {name!r} of X"
                matrix[:, j] = as_floats(column, where) if labels is None else _numbered(column, labels, where)
        bad = np.isinf(matrix) if allow_missing else ~np.isfinite(matrix)
        if bad.any():
            j = int(bad.any(axis=0).argmax())
            need = "finite values" if allow_missing else "finite, non-missing values"
            refuse_rows(bad[:, j], matrix[:, j], f"column {self.names[j]!r} of X", need)
        return matrix

    def dummies(self, X: Any) -> Floats:
        """The columns of `dummy_names`: numbers as they are, and an indicator for each category but the first."""
        codes = self.codes(X)
        if not any(self.categories):
            return codes
        if len(codes) * len(self.dummy_names) > MAX_PREDICTION_CELLS:
            raise InputError(
                f"X needs fewer categories: they make {len(self.dummy_names):,} columns of {len(codes):,} rows"
            )
        return np.column_stack(
            [
                column if labels is None else column[:, None] == np.arange(len(labels))[_indicated(labels)]
                for column, labels in zip(codes.T, self.categories, strict=True)
            ]
        ).astype(np.float64, copy=False)

    @property
    def dummy_names(self) -> list[str]:
        """The names of the columns of `dummies`, such as ``age`` and ``stage=II``."""
        return [
            term
            for name, labels in zip(self.names, self.categories, strict=True)
            for term in ([name] if labels is None else [f"{name}={label}" for label in labels[_indicated(labels)]])
        ]

    def _positions(self, table: Any) -> list[int]:
        if not (self.named and isinstance(table, pd.DataFrame)):
            if table.shape[1] != len(self.names):
                raise InputError(f"X needs the {len(self.names)} columns seen at fitting, got {table.shape[1]}")
            return list(range(len(self.names)))
        found = {str(name): j for j, name in enumerate(table.columns)}
        if absent := [name for name in self.names if name not in found]:
            raise InputError(f"X needs the columns seen at fitting, but lacks {absent}; it has {list(found)}")
        return [found[name] for name in self.names]


def as_table(X: Any) -> Any:
    """Return `X` as a pandas frame if its columns have names, and otherwise as a 2-dimensional array."""
    if sparse.issparse(X):
        X = X.toarray()
    if isinstance(X, dict) or getattr(getattr(X, "dtype", None), "names", None):
        X = pd.DataFrame(X)
    elif hasattr(X, "get_columns"):
        X = pd.DataFrame({column.name: _from_polars(column) for column in X.get_columns()}, copy=False)
    if isinstance(X, pd.DataFrame):
        if twice := [name for name, count in Counter(map(str, X.columns)).items() if count > 1]:
            raise InputError(f"X needs distinct column names, got {twice} more than once")
        return X
    array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if array.ndim != 2:
        arrived = f"shape {array.shape}" if array.ndim else type(X).__name__
        raise InputError(f"X needs a table with one row per person and one column per covariate, got {arrived}")
    return np.where(np.ma.getmaskarray(X), np.nan, array) if np.ma.is_masked(X) else array


def _from_polars(column: Any) -> Any:
    if type(column.dtype).__name__ == "Enum":  # its order names the reference category
        return pd.Categorical(column.to_numpy(), categories=column.dtype.categories.to_list())
    return column.to_numpy()


def _column(table: Any, j: int) -> Any:
    return table.iloc[:, j] if isinstance(table, pd.DataFrame) else table[:, j]


def _indicated(labels: list[str]) -> slice:
    """A lone category keeps its indicator, so that it is reported as a constant column instead of vanishing."""
    return slice(len(labels) > 1, None)


def _categories(column: Any, name: str) -> list[str] | None:
    if isinstance(column.dtype, pd.CategoricalDtype):
        labels = list(column.cat.remove_unused_categories().cat.categories)
    elif column.dtype.kind in "OUT":
        labels = list(pd.factorize(column)[1])
        text = [label for label in labels if isinstance(label, str)]
        if not text:
            return None
        if len(text) < len(labels):
            raise InputError(f"column {name!r} of X needs numbers or text, got both; the first text is {text[0]!r}")
        labels = in_order(labels)
    else:
        return None
    if len(labels) > MAX_GROUPS:
        raise InputError(
            f"column {name!r} of X needs at most {MAX_GROUPS:,} categories, got {len(labels):,}. "
            "Does it hold identifiers, or numbers read as text?"
        )
    return [str(plain(label)) for label in labels] or None


def _numbered(column: Any, labels: list[str], where: str) -> Floats:
    rows, found = pd.factorize(column)
    number = {label: float(k) for k, label in enumerate(labels)}
    spelt = [str(plain(label)) for label in found]
    if unseen := [label for label in spelt if label not in number]:
        raise InputError(f"{where} holds {unseen[:5]}, not seen at fitting; its categories are {labels}")
    return np.array([*(number[label] for label in spelt), np.nan])[rows]
