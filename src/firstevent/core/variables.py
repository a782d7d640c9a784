"""Variables that divide a cohort into slices: subgroups, periods and centres."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from firstevent.core.arrays import positions_by
from firstevent.core.outcome import Outcome
from firstevent.core.types import Ints

CENTRE = "centre"
FEWEST_PEOPLE = 5
MISSING, RARE = "(missing)", "(rare)"


@dataclass(frozen=True, eq=False)
class Variable:
    """A division of the rows of `y` into levels.

    Attributes
    ----------
    labels : for each level, the labels that it holds
    number : each row's level, in row order
    has_order : whether the labels have an order, as years do; `MISSING` has no place in it
    is_centre : whether the levels are centres, whose figures are pooled
    notes : sentences on the labels that were joined to keep people from being identified
    """

    y: Outcome
    name: str
    labels: list[list[str]]
    number: Ints
    has_order: bool = False
    is_centre: bool = False
    notes: Sequence[str] = ()

    @cached_property
    def levels(self) -> list[str]:
        """The levels' names, such as "north or south" and, of labels that have an order, "23 to 40"."""
        names = []
        for labels in self.labels:
            known = [label for label in labels if label != MISSING]
            if self.has_order and len(known) > 1:
                labels = [f"{known[0]} to {known[-1]}", *[MISSING] * (MISSING in labels)]
            names.append(" or ".join(labels))
        return names

    @property
    def is_ordered(self) -> bool:
        """Whether every level has its place in an order, so that they can be drawn as a trend."""
        return self.has_order and not any(MISSING in labels for labels in self.labels)

    @cached_property
    def rows(self) -> list[Ints]:
        """The rows of each level."""
        return positions_by(self.number)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """The follow-up of each level."""
        return [self.y.subgroup(rows) for rows in self.rows]

    def joined(self, level: Ints) -> Variable:
        """Make one level of those that have the same entry in `level`."""
        order = list(dict.fromkeys(level.tolist()))
        labels = [[*self.labels[k] for k in np.flatnonzero(level == each)] for each in order]
        place = np.array([order.index(each) for each in level], np.int16)
        return replace(self, labels=labels, number=place[self.number])
