"""Where a report may cut people apart, by their risks or their times, so that no part describes a handful of them."""

from bisect import bisect_left
from itertools import pairwise, starmap

import numpy as np

from firstevent.core.outcome import Outcome
from firstevent.core.types import Bools, Floats, Ints
from firstevent.core.variables import FEWEST_PEOPLE


class Cuts:
    """The cuts made so far among some rows. Each further one must leave five people between itself and the others.

    A cut is given by its place, which is the number of rows below it.

    Attributes
    ----------
    ordered : the rows' values, in ascending order
    person : whose each of those rows is, if people have several
    places : the cuts made, in ascending order. They start as the two ends, or the lower alone if `open_ended`.
    """

    def __init__(self, ordered: Floats, person: Ints | None = None, *, open_ended: bool = False) -> None:
        self.ordered, self.person = ordered, person
        self.places = [0] if open_ended else [0, len(ordered)]

    @classmethod
    def among(cls, y: Outcome, values: Floats, rows: Bools | None = None, *, open_ended: bool = False) -> Cuts:
        """Among the `values` of all of `y`'s rows, or of some. Those of weight 0 are in no figure, and hide nobody."""
        if y.weight is not None:
            rows = y.weight > 0 if rows is None else rows & (y.weight > 0)
        counted = slice(None) if rows is None else rows
        if y.id is None:
            return cls(np.sort(values[counted]), open_ended=open_ended)
        order = np.argsort(values[counted])
        return cls(values[counted][order], y.id[counted][order], open_ended=open_ended)

    def afresh(self) -> Cuts:
        """The same rows, uncut."""
        return Cuts(self.ordered, self.person)

    def impose(self, place: int) -> None:
        """Cut here, however few people that sets apart."""
        self.places = sorted({*self.places, place})

    def allow(self, place: int, *, again: bool = True) -> bool:
        """Cut here if that sets no handful apart, and say whether. One made already must also be let come `again`."""
        j = bisect_left(self.places, place)
        is_made = self.places[j : j + 1] == [place]
        below, above = self.places[:j][-1:], self.places[j + is_made :][:1]
        if (is_made and not again) or not all(starmap(self.holds_enough, pairwise([*below, place, *above]))):
            return False
        if not is_made:
            self.places.insert(j, place)
        return True

    def place_of(self, value: float) -> int:
        """The number of rows that are not above `value`."""
        return int(self.ordered.searchsorted(value, side="right"))

    def holds_enough(self, start: int, stop: int) -> bool:
        """Whether the rows between two places are those of five people or more."""
        if self.person is None:
            return stop - start >= FEWEST_PEOPLE
        people = set()
        for person in self.person[start:stop]:
            people.add(person)
            if len(people) == FEWEST_PEOPLE:
                return True
        return False
