"""The columns that an equation reads from a table, and the checks that it means them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.checks import refuse_rows
from firstevent.core.covariates import Covariates
from firstevent.core.errors import InputError
from firstevent.core.labels import plain_list
from firstevent.core.tables import as_table, column_names
from firstevent.core.types import Floats
from firstevent.models.equation.tables import number_in
from firstevent.models.formula.arithmetic import Columns, compared_labels, require_columns
from firstevent.models.formula.expression import Node

ENOUGH_ROWS = 30
"""Fewer people than this may well lack a category by chance."""

_OTHER = "(any other)"


class Reading:
    """How the expressions `nodes` read a table.

    A column holds labels if it is compared with text, or if its `categories` are text. Otherwise it holds numbers.

    Attributes
    ----------
    covariates : the columns; one whose labels are not listed in `categories` has an empty list of them
    """

    def __init__(self, nodes: Sequence[Node], categories: Any, fill: Any) -> None:
        names = list(dict.fromkeys(name for node in nodes for name in node.columns))
        categories, self.fill = _by_column(categories, "categories", names), _by_column(fill, "fill", names)
        self._numbers: dict[str, list[float]] = {}
        listed: dict[str, list[str]] = {}
        for name, values in categories.items():
            values = plain_list(values) if isinstance(values, list | tuple) else []
            if not values or not all(isinstance(value, int | float | str) for value in values):
                raise InputError(f"categories needs a list of labels or numbers for {name!r}, such as ['I', 'II']")
            if any(isinstance(value, str) for value in values):
                listed[name] = list(dict.fromkeys(map(str, values)))
            else:
                self._numbers[name] = values
        self._named = {name: labels for name, labels in _compared(nodes).items() if name not in categories}
        self.covariates = Covariates(names, [[] if name in self._named else listed.get(name) for name in names], True)
        listed |= {name: [*labels, _OTHER] for name, labels in self._named.items()}
        for name, value in self.fill.items():
            if name not in listed:
                self.fill[name] = number_in(-np.inf, np.inf, "a number")(value, f"fill of {name!r}")
            elif (label := str(plain_list(value)[0])) in listed[name] or name in self._named:
                self.fill[name] = label if label in listed[name] else _OTHER
            else:
                raise InputError(f"fill of {name!r} needs one of its categories, {listed[name]}, got {value!r}")
        self._coding = Covariates(names, [listed.get(name) for name in names], True)
        for node in nodes:  # so that a label outside the categories is refused now
            self.columns(np.empty((0, len(names)))).evaluate(node)

    def codes(self, X: Any) -> Floats:
        """The checked columns of `X`, as numbers. An array's are called ``x0``, ``x1``, …."""
        table = as_table(X)
        table = pd.DataFrame(table).set_axis(column_names(table), axis=1)
        require_columns(self._coding.names, list(table.columns), "the equation")
        table = table[self._coding.names]
        for name, labels in self._named.items():
            table[name] = _with_others_pooled(table[name], labels)
        codes = self._coding.codes(table, allow_missing=True)
        for values, name in zip(codes.T, self._coding.names, strict=True):
            missing, where = np.isnan(values), f"column {name!r} of X"
            if name not in self.fill:
                refuse_rows(missing, values, where, "finite, non-missing values")
            if name in self._numbers:
                unknown = ~(missing | np.isin(values, self._numbers[name]))
                refuse_rows(unknown, values, where, f"the equation's categories, {self._numbers[name][:30]}")
        return codes

    def columns(self, codes: Floats) -> Columns:
        """What expressions are evaluated on."""
        return Columns(self._coding, codes, self.fill)


def _by_column(given: Any, name: str, names: list[str]) -> dict[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"{name} needs a table by column, got {given!r:.80}")
    if strays := [column for column in given or () if column not in names]:
        raise InputError(f"{name} needs columns that the equation uses, {names[:30]}, got {strays[0]!r}")
    return dict(given or {})


def _compared(nodes: Sequence[Node]) -> dict[str, list[str]]:
    """For each column that is compared with text, all that it is compared with."""
    values: dict[str, list[Any]] = {}
    for name, wanted in filter(None, (compared_labels(each) for node in nodes for each in node.walk())):
        values.setdefault(name, []).extend(wanted)
    return {
        name: list(dict.fromkeys(map(str, plain_list(wanted))))
        for name, wanted in values.items()
        if any(isinstance(value, str) for value in wanted)
    }


def _with_others_pooled(column: pd.Series, named: list[str]) -> Any:
    """Pool the labels that the equation does not name, unless it looks as if one of them was meant.

    One such label is the reference. With several, a named label that nobody has is probably spelt otherwise here.
    """
    rows, found = pd.factorize(column)
    present = [str(label) for label in plain_list(found)]
    others = [label for label in present if label not in named]
    known = {*present, *map(str, column.cat.categories)} if column.dtype == "category" else set(present)
    folded = {label.strip().casefold(): label for label in named}
    doubtful = [folded[key] for label in others if (key := label.strip().casefold()) in folded]
    if len(others) > 1 and len(column) >= ENOUGH_ROWS:
        doubtful += [label for label in named if label not in known]
    if doubtful:
        raise InputError(
            f"the equation compares column {column.name!r} with {doubtful[0]!r}, but X has the categories "
            f"{sorted(present)[:30]}. Mend the spelling or, if it is right, list all of them in the equation's "
            "categories"
        )
    place = [named.index(label) if label in named else len(named) for label in present]
    return pd.Categorical.from_codes(np.array([*place, -1])[rows], pd.Index([*named, _OTHER]))
