"""Variables that divide a cohort into slices: subgroups, periods and centres.

Reports are shared, so no slice, and no difference between slices, may be fewer than five people.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.arguments import argument
from firstevent.core.arrays import positions_by
from firstevent.core.checks import common_index
from firstevent.core.errors import InputError
from firstevent.core.labels import factorise, in_order, plain_list
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.outcome import Outcome
from firstevent.core.tables import named_columns
from firstevent.core.types import Bools, Ints
from firstevent.core.words import listing, plural

CENTRE = "centre"
FEWEST_PEOPLE = 5
RARE = f"(labels with fewer than {FEWEST_PEOPLE} people)"
MAX_VARIABLES = 100


@dataclass(frozen=True, eq=False)
class Variable:
    """A division of the rows of `y` into levels.

    Attributes
    ----------
    number : each row's place among `levels`, in row order
    is_ordered : whether the levels have an order, as years do
    is_centre : whether the levels are centres, whose figures are pooled
    notes : sentences on the labels that were joined to keep people from being identified
    """

    y: Outcome
    name: str
    levels: list[str]
    number: Ints
    is_ordered: bool = False
    is_centre: bool = False
    notes: Sequence[str] = ()

    @cached_property
    def rows(self) -> list[Ints]:
        """The rows of each level."""
        return positions_by(self.number)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """The follow-up of each level."""
        return [self.y.subgroup(rows) for rows in self.rows]

    def joined(self, level: Ints, note: str) -> "Variable":
        """Make one level of those that have the same entry in `level`."""
        order = list(dict.fromkeys(level.tolist()))
        names = [" or ".join(np.array(self.levels, object)[level == each]) for each in order]
        place = np.array([order.index(each) for each in level], np.int16)
        return replace(self, levels=names, number=place[self.number], notes=[*self.notes, note])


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
        variable = _without_rare_labels(_variable(y, role, name, labels))
        for earlier in variables:
            variable = _without_slivers(variable, earlier)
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
    number, found = factorise(values, what)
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
    number = np.array([place[label] for label in labels], np.int16)[number]
    return Variable(y, name, list(map(str, levels)), number, is_ordered and role != CENTRE, role == CENTRE)


def _people_in(y: Outcome, cell: Ints, n_cells: int) -> Ints:
    """Count the people in each cell. Those of weight 0 add nothing to any figure, and so hide nobody."""
    counted = slice(None) if y.weight is None else y.weight > 0
    cell = cell[counted].astype(np.int64)
    if y.id is not None:
        cell = np.unique(y.id[counted] * np.int64(n_cells) + cell) % n_cells
    return np.bincount(cell, minlength=n_cells)


def _without_rare_labels(variable: Variable) -> Variable:
    """Make one level of the rare labels, and join it to the smallest other if it is itself too small."""
    rare = _people_in(variable.y, variable.number, len(variable.levels)) < FEWEST_PEOPLE
    if not rare.any():
        return variable
    levels = np.array(variable.levels, object)
    number = np.where(rare, np.count_nonzero(~rare), np.cumsum(~rare) - 1).astype(np.int16)[variable.number]
    pooled = replace(variable, levels=[*levels[~rare], RARE], number=number)
    if variable.is_centre:
        which = f"{'Centres' if rare.sum() > 1 else 'Centre'} {listing(levels[rare])}"
    else:
        which = f"{plural(int(rare.sum()), 'label')} of {variable.name}"
    note = f"{which} had fewer than {FEWEST_PEOPLE} people"
    size = _people_in(variable.y, number, len(pooled.levels))
    if size[-1] >= FEWEST_PEOPLE or len(size) == 1:
        return replace(pooled, notes=[f"{note} each, too few to report by themselves; they are shown together."])
    level = np.append(np.arange(len(size) - 1), host := int(size[:-1].argmin()))
    return pooled.joined(level, f"{note}, too few to report by themselves; they count with {pooled.levels[host]}.")


def _without_slivers(variable: Variable, earlier: Variable) -> Variable:
    """Join levels until none, alone or with others, is within a few people of some levels of `earlier`.

    Levels of the two variables that share five people or more form blocks. If one to four people link a block to
    the rest, its levels of one variable less those of the other describe those people.
    """
    while True:
        shape = len(variable.levels), len(earlier.levels)
        cell = variable.number.astype(np.int64) * shape[1] + earlier.number
        shared = _people_in(variable.y, cell, shape[0] * shape[1]).reshape(shape)
        if not ((shared > 0) & (shared < FEWEST_PEOPLE)).any():
            return variable
        own, other = _blocks(shared >= FEWEST_PEOPLE)
        crossing = shared * (own[:, None] != other)
        links = np.bincount(np.append(own, other), np.append(crossing.sum(axis=1), crossing.sum(axis=0)))
        if not (exposed := np.flatnonzero((links > 0) & (links < FEWEST_PEOPLE))).size:
            return variable
        i, j = np.argwhere((crossing > 0) & ((own == exposed[0])[:, None] | (other == exposed[0])))[0]
        partner = np.argmax(shared[:, j] * (np.arange(shape[0]) != i))
        if not shared[partner, j] or partner == i:
            return variable
        note = (
            f"Levels {variable.levels[i]} and {variable.levels[partner]} of {variable.name} are joined, because beside "
            f"{earlier.name} they would single out fewer than {FEWEST_PEOPLE} people."
        )
        variable = variable.joined(np.where(np.arange(shape[0]) == i, partner, np.arange(shape[0])), note)


def _blocks(linked: Bools) -> tuple[Ints, Ints]:
    """Number the rows and the columns of `linked` so that those which are linked, however indirectly, agree."""
    from scipy.sparse import coo_array, csgraph

    i, j = np.nonzero(linked)
    graph = coo_array((np.ones(len(i)), (i, len(linked) + j)), shape=(sum(linked.shape),) * 2)
    block = csgraph.connected_components(graph, directed=False)[1]
    return block[: len(linked)], block[len(linked) :]
