"""The arguments ``by`` and ``centre``, in any of their forms, as checked variables."""

from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.arguments import argument
from firstevent.core.checks import common_index
from firstevent.core.errors import InputError
from firstevent.core.labels import factorise, in_order, plain_list
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.outcome import Outcome
from firstevent.core.small_levels import without_rare_labels, without_slivers
from firstevent.core.tables import named_columns
from firstevent.core.variables import CENTRE, MISSING, Variable

MAX_VARIABLES = 100


def variables_of(y: Outcome, by: Any, centre: Any, X: Any, index: Any) -> list[Variable]:
    """Check the arguments `by` and `centre` of a report. Text names a column of `X`; a series needs `index`."""
    given = [] if centre is None else [(CENTRE, CENTRE, labels_of(centre, CENTRE, X))]
    given += [("by", name, labels) for name, labels in _by_name(y, by, X).items()]
    if len(given) > MAX_VARIABLES:
        raise InputError(f"{argument('by')} needs at most {MAX_VARIABLES} variables, got {len(given):,}")
    if centre is not None and [name for _, name, _ in given].count(CENTRE) > 1:
        raise InputError(f"{argument('by')} has a variable named {CENTRE!r}, which {argument(CENTRE)} gives already")
    common_index(index, **{f"{role} {name!r}": labels for role, name, labels in given})
    variables: list[Variable] = []
    for role, name, labels in given:
        variable = without_rare_labels(_variable(y, role, name, labels))
        for earlier in variables:
            variable = without_slivers(variable, earlier)
        variables.append(variable)
    return variables


def labels_of(labels: Any, role: str, X: Any) -> Any:
    """One label per person: `labels` itself, the only column of that table, or the column of `X` that it names."""
    if isinstance(labels, str):
        if (table := named_columns(X)) is None or labels not in table.columns:
            raise InputError(
                f"{argument(role)} needs one label per person, or the name of a column of X, got the text {labels!r}"
            )
        return table[labels] if isinstance(X, pd.DataFrame) else table[labels].array
    if getattr(labels, "shape", ())[1:] == (1,):
        return labels.iloc[:, 0] if isinstance(labels, pd.DataFrame) else np.asarray(labels)[:, 0]
    return labels


def _by_name(y: Outcome, by: Any, X: Any) -> dict[str, Any]:
    if by is None:
        return {}
    if isinstance(by, str):
        return {by: labels_of(by, "by", X)}
    if isinstance(by, list | tuple) and len(by) != len(y) and by:
        if all(isinstance(name, str) for name in by) and X is not None and len(set(by)) == len(by):
            return {name: labels_of(name, "by", X) for name in by}
        if all(isinstance(column, pd.Series) for column in by):
            by = pd.concat(by, axis=1)
    if isinstance(by, dict):
        return {str(name): labels for name, labels in by.items()}
    if isinstance(by, pd.Series) or (table := named_columns(by, "by")) is None:
        return {str(getattr(by, "name", None) or "subgroup"): by}
    return {str(name): column if isinstance(by, pd.DataFrame) else column.array for name, column in table.items()}


def _variable(y: Outcome, role: str, name: str, values: Any) -> Variable:
    what = argument(role) if name in ("subgroup", role) else f"{argument(role)} {name!r}"
    y.check_rows(values, what)
    number, found = factorise(values, what, allow_missing=role != CENTRE)
    if len(found) > MAX_GROUPS:
        raise InputError(f"{what} needs at most {MAX_GROUPS:,} distinct labels, got {len(found):,}")
    if role == CENTRE and len(found) < 2:
        raise InputError(f"{what} needs at least two distinct labels, got one")
    labels, kind = plain_list(found), getattr(values, "dtype", None)
    if isinstance(kind, pd.CategoricalDtype):
        present = set(labels)
        levels, is_ordered = [label for label in plain_list(kind.categories) if label in present], bool(kind.ordered)
    else:
        levels = in_order(labels)
        is_ordered = len(levels) > 2 and not any(isinstance(label, str) for label in levels)
    place = {label: i for i, label in enumerate(levels)}
    has_gaps = bool((number < 0).any())
    number = np.array([*(place[label] for label in labels), place.get(MISSING, len(levels))], np.int16)[number]
    names = [*map(str, levels), *([MISSING] if has_gaps and MISSING not in place else [])]
    return Variable(y, name, [[each] for each in names], number, is_ordered and role != CENTRE, role == CENTRE)
