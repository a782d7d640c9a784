"""Reports are shared, so no level of a variable, and no difference between levels, may be fewer than five people."""

from dataclasses import replace

import numpy as np
lazy from scipy.sparse import coo_array, csgraph

from firstevent.core.cuts import Cuts
from firstevent.core.outcome import Outcome
from firstevent.core.types import Bools, Ints
from firstevent.core.variables import FEWEST_PEOPLE, MISSING, RARE, Variable
from firstevent.core.words import listing, plural


def _people_in(y: Outcome, cell: Ints, n_cells: int) -> Ints:
    """Count the people in each cell. Those of weight 0 add nothing to any figure, and so hide nobody."""
    counted = slice(None) if y.weight is None else y.weight > 0
    cell = cell[counted].astype(np.int64)
    if y.id is not None:
        cell = np.unique(y.id[counted] * np.int64(n_cells) + cell) % n_cells
    return np.bincount(cell, minlength=n_cells)


def without_rare_labels(variable: Variable) -> Variable:
    """Join rare labels to their neighbours if they have an order, and otherwise to each other.

    The one level that may then still be too small counts with the smallest other.
    """
    rare = _sizes(variable) < FEWEST_PEOPLE
    if not rare.any():
        return variable
    several = rare.sum() > 1
    if variable.is_centre:
        which = f"{'Centres' if several else 'Centre'} {listing(np.array(variable.levels, object)[rare])}"
    else:
        which = f"{plural(int(rare.sum()), 'label')} of {variable.name}"
    fact = f"{which} had fewer than {FEWEST_PEOPLE} people{' each' * bool(several)}, too few to report alone"
    if variable.has_order:
        variable, remedy = _with_neighbours(variable), "neighbouring labels are joined"
    else:
        variable, remedy = _pooled(variable, rare), f"they are shown {'together ' * bool(several)}as {RARE}"
    size = _sizes(variable)
    if size.min() < FEWEST_PEOPLE and len(size) > 1:
        small, host = np.argsort(size, kind="stable")[:2]
        counted = f"are counted with {variable.levels[host]}"
        if not variable.has_order:
            remedy = f"those people {counted}"
        elif not several and variable.labels[small] == [MISSING]:
            remedy = f"the people with no value {counted}"
        else:
            remedy += f", and {variable.levels[small]} is counted with {variable.levels[host]}"
        variable = variable.joined(np.where(np.arange(len(size)) == small, host, np.arange(len(size))))
    return replace(variable, notes=[f"{fact}, so {remedy}."])


def _sizes(variable: Variable) -> Ints:
    return _people_in(variable.y, variable.number, len(variable.labels))


def _with_neighbours(variable: Variable) -> Variable:
    """From the lowest label up, a level ends as soon as it holds five people and leaves five above it."""
    is_known = np.array(variable.levels) != MISSING
    cuts = Cuts.among(variable.y, variable.number.astype(float), is_known[variable.number])
    starts = [cuts.allow(cuts.place_of(k - 1), again=False) for k in range(len(is_known))]
    return variable.joined(np.where(is_known, np.cumsum(starts), -1))


def _pooled(variable: Variable, rare: Bools) -> Variable:
    """The `rare` labels become the last level, which does not name them."""
    rare = rare | (np.array(variable.levels) == RARE)
    number = np.where(rare, np.count_nonzero(~rare), np.cumsum(~rare) - 1).astype(np.int16)[variable.number]
    return replace(variable, labels=[*(variable.labels[k] for k in np.flatnonzero(~rare)), [RARE]], number=number)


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
        level = np.arange(shape[0])
        together, between = np.isin(level, [i, partner]), ""
        if variable.has_order and [MISSING] not in (variable.labels[i], variable.labels[partner]):
            together = (min(i, partner) <= level) & (level <= max(i, partner))
            between = ", with those between them" * bool(together.sum() > 2)
        note = (
            f"Levels {variable.levels[i]} and {variable.levels[partner]} of {variable.name} are joined{between}, "
            f"because beside {earlier.name} they would single out fewer than {FEWEST_PEOPLE} people."
        )
        variable = replace(variable.joined(np.where(together, partner, level)), notes=[*variable.notes, note])


def _blocks(linked: Bools) -> tuple[Ints, Ints]:
    """Number the rows and the columns of `linked` so that those which are linked, however indirectly, agree."""
    i, j = np.nonzero(linked)
    graph = coo_array((np.ones(len(i)), (i, len(linked) + j)), shape=(sum(linked.shape),) * 2)
    block = csgraph.connected_components(graph, directed=False)[1]
    return block[: len(linked)], block[len(linked) :]
