"""Variables that divide a cohort into slices: subgroups, periods and centres.

Reports are shared, so no slice, and no difference between slices, may be fewer than five people.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
lazy from scipy.sparse import coo_array, csgraph

from firstevent.core.arrays import positions_by
from firstevent.core.outcome import Outcome
from firstevent.core.types import Bools, Ints
from firstevent.core.words import listing, plural

CENTRE = "centre"
FEWEST_PEOPLE = 5
RARE = f"(labels with fewer than {FEWEST_PEOPLE} people)"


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

    def joined(self, level: Ints, note: str) -> Variable:
        """Make one level of those that have the same entry in `level`."""
        order = list(dict.fromkeys(level.tolist()))
        names = [" or ".join(np.array(self.levels, object)[level == each]) for each in order]
        place = np.array([order.index(each) for each in level], np.int16)
        return replace(self, levels=names, number=place[self.number], notes=[*self.notes, note])


def _people_in(y: Outcome, cell: Ints, n_cells: int) -> Ints:
    """Count the people in each cell. Those of weight 0 add nothing to any figure, and so hide nobody."""
    counted = slice(None) if y.weight is None else y.weight > 0
    cell = cell[counted].astype(np.int64)
    if y.id is not None:
        cell = np.unique(y.id[counted] * np.int64(n_cells) + cell) % n_cells
    return np.bincount(cell, minlength=n_cells)


def without_rare_labels(variable: Variable) -> Variable:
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


def without_slivers(variable: Variable, earlier: Variable) -> Variable:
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
    i, j = np.nonzero(linked)
    graph = coo_array((np.ones(len(i)), (i, len(linked) + j)), shape=(sum(linked.shape),) * 2)
    block = csgraph.connected_components(graph, directed=False)[1]
    return block[: len(linked)], block[len(linked) :]
