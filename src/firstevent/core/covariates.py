"""Tables of covariates, turned into numbers in the same way at fitting and at prediction."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.checks import as_floats, refuse_rows
from firstevent.core.errors import InputError
from firstevent.core.labels import MISSING_MARKS, in_order, plain_list
from firstevent.core.limits import MAX_COLUMNS, MAX_GROUPS, MAX_PREDICTION_CELLS
from firstevent.core.tables import as_table, column_names
from firstevent.core.types import Floats

VALUE_LABELS = "value_labels"
"""The key, in a frame's ``attrs``, of the codes that its categories had in their file."""

_MOST_CODES = 20
_MISSING = {mark.lower() for mark in MISSING_MARKS}
_NUMBER = re.compile(r"\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*%?\s*")


@dataclass(frozen=True)
class Covariates:
    """The columns that a model was fitted to.

    Attributes
    ----------
    names : one per column; ``x0``, ``x1``, … for an array
    categories : for a text or categorical column, the labels that occurred, the reference first; else None
    named : whether the names came with the data, so that later tables are matched by name
    value_labels : for a column from a Stata or SPSS file, each code's category, so that bare codes can be read later
    """

    names: list[str]
    categories: list[list[str] | None]
    named: bool
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)

    @classmethod
    def of(cls, X: Any) -> Covariates:
        """Learn the columns of anything that `as_table` takes."""
        table = as_table(X)
        if not 0 < table.shape[1] <= MAX_COLUMNS:
            raise InputError(f"X needs from 1 to {MAX_COLUMNS:,} columns, got {table.shape[1]:,}")
        named = isinstance(table, pd.DataFrame)
        names = column_names(table)
        dtypes = list(table.dtypes) if named else [table.dtype] * len(names)
        categories = [
            None if dtype.kind in "biuf" else _categories(_column(table, j), name)
            for j, (name, dtype) in enumerate(zip(names, dtypes, strict=True))
        ]
        coded = table.attrs.get(VALUE_LABELS, {}) if named else {}
        value_labels = {
            name: dict(coded[name]) for name, labels in zip(names, categories, strict=True) if labels and name in coded
        }
        return cls(names, categories, named, value_labels)

    def codes(self, X: Any, *, allow_missing: bool = False) -> Floats:
        """One column per covariate, categories numbered from 0 and missing values NaN. It may be `X` itself."""
        table = as_table(X)
        positions = self._positions(table)
        if isinstance(table, np.ndarray) and table.dtype.kind in "biuf" and not any(self.categories):
            matrix = as_floats(table, "X", ndim=2)
        else:
            matrix = np.empty((len(table), len(positions)), order="F")
            for j, (name, labels) in enumerate(zip(self.names, self.categories, strict=True)):
                column, where = _column(table, positions[j]), f"column {name!r} of X"
                if labels is None:
                    matrix[:, j] = as_floats(column, where)
                else:
                    matrix[:, j] = _numbered(column, labels, self.value_labels.get(name, {}), where)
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


def _column(table: Any, j: int) -> Any:
    return table.iloc[:, j] if isinstance(table, pd.DataFrame) else table[:, j]


def _indicated(labels: list[str]) -> slice:
    """A lone category keeps its indicator, so that it is reported as a constant column instead of vanishing."""
    return slice(len(labels) > 1, None)


def _categories(column: Any, name: str) -> list[str] | None:
    """A column's labels, or None for numbers.

    The kind follows from the column's type, and a refusal from the labels that are present, never from their shares.
    So if a table is accepted, each of its folds is.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        declared = column.cat.categories
        counts = np.bincount(column.cat.codes.astype(int) + 1, minlength=len(declared) + 1)[1:]
        labels = plain_list(declared[counts > 0] if counts.any() else declared[:1])
    elif column.dtype.kind in "OUT":
        codes, found = pd.factorize(column)
        labels = list(found)
        if not any(isinstance(label, str) for label in labels):
            return None
        _refuse_numbers_as_text(column, codes, labels, f"column {name!r} of X")
        labels = in_order(labels)
    else:
        return None
    if len(labels) > MAX_GROUPS:
        raise InputError(
            f"column {name!r} of X needs at most {MAX_GROUPS:,} categories, got {len(labels):,}. "
            "Does it hold identifiers?"
        )
    return [str(label) for label in labels] or None


def _refuse_numbers_as_text(column: Any, codes: Any, labels: list[Any], where: str) -> None:
    """One stray cell turns a column of measurements into text, which would pass for hundreds of categories.

    A few whole numbers among other labels, such as ``"1"``, ``"2"`` and ``"3+"``, are categories.
    """
    is_text = np.array([isinstance(label, str) for label in labels])
    is_word = np.array([isinstance(label, str) and not _NUMBER.fullmatch(label) for label in labels])
    numbers = [str(label).strip() for label, word in zip(labels, is_word, strict=True) if not word]
    measured = len(numbers) > _MOST_CODES or not is_text.all()
    fractions = not all(number.lstrip("+-").isdigit() for number in numbers)
    gaps = any(str(label).strip().lower() in _MISSING for label in labels)
    advice = '. Convert it to numbers, with NaN where missing; or, if it holds categories, use .astype("category")'
    if measured or fractions or (numbers and gaps):
        refuse_rows(np.append(is_word, False)[codes], column, where, "numbers", advice)
    if measured:
        refuse_rows(np.append(is_text, False)[codes], column, where, "numbers that are not held as text", advice)


def _numbered(column: Any, labels: list[str], value_labels: dict[str, str], where: str) -> Floats:
    rows, found = pd.factorize(column)
    number = {label: float(k) for k, label in enumerate(labels)}
    spelt = [str(label) for label in plain_list(found)]
    if not number.keys() >= set(spelt) and value_labels.keys() >= set(spelt):
        spelt = [value_labels[code] for code in spelt]
    if unseen := [label for label in spelt if label not in number]:
        raise InputError(f"{where} holds {unseen[:5]}, not seen at fitting; its categories are {labels}")
    return np.array([*(number[label] for label in spelt), np.nan])[rows]
