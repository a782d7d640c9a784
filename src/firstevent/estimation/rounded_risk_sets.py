"""Cause-specific risk sets when times are rounded, so that events of different causes share a step."""

from dataclasses import replace

import numpy as np
import pandas as pd

from firstevent.core.jit import kernel
from firstevent.core.timeline import Timeline
from firstevent.core.types import Floats, Ints
from firstevent.estimation.risk_sets import RiskSets


class RoundedRiskSets(RiskSets):
    """Risk sets in which a competing event counts a half in its own step, as it may have come before or after.

    Efron's rule alone keeps such a person at risk to the end of the step. That draws the coefficients towards 0 when
    the same covariates raise both hazards.

    Parameters
    ----------
    code : the number of the cause
    """

    def __init__(self, timeline: Timeline, code: int, strata: Ints | None = None) -> None:
        super().__init__(timeline, timeline.code == code, strata)
        self.code = code
        time, competing = timeline.time, np.flatnonzero((timeline.code > 0) & ~self.is_event)
        cell = np.cumsum(np.diff(time, prepend=time[0]) > 0)  # numbers the steps, or those of each stratum
        if strata is not None:
            cell = pd.factorize(cell + len(time) * strata.astype(np.int64))[0]
        self._cells = competing, cell[competing], cell[self.events], int(cell.max()) + 1

    def reweighted(self, weight: Floats) -> RoundedRiskSets:
        """The same risk sets under other case weights."""
        return RoundedRiskSets(replace(self.timeline, weight=weight), self.code, self.strata)

    def sums(self, a: Floats, b: Floats) -> Floats:
        """Sum ``a·b`` over each term's risk set."""
        total = super().sums(a, b)
        _take_from_terms(a, np.atleast_2d(b), *self._cells, np.atleast_2d(total))
        return total

    def spread(self, terms: Floats, out: Floats | None = None) -> Floats:
        """For each row, sum the values of the terms in whose risk sets it is, times its weight there."""
        rows = super().spread(terms, out)
        _take_from_rows(np.atleast_2d(terms), *self._cells, np.atleast_2d(rows))
        return rows


@kernel
def _take_from_terms(a: Floats, b: Floats, rows: Ints, of_row: Ints, of_term: Ints, n_cells: int, out: Floats) -> None:
    """From each term, take half the sum of ``a·b`` over the `rows` in its cell."""
    for j in range(len(b)):
        in_cell = np.zeros(n_cells)
        for r, i in enumerate(rows):
            in_cell[of_row[r]] += a[i] * b[j, i]
        for e, cell in enumerate(of_term):
            out[j, e] -= in_cell[cell] / 2


@kernel
def _take_from_rows(terms: Floats, rows: Ints, of_row: Ints, of_term: Ints, n_cells: int, out: Floats) -> None:
    """The transpose: from each of the `rows`, take half the sum of the `terms` in its cell."""
    for j in range(len(terms)):
        in_cell = np.zeros(n_cells)
        for e, cell in enumerate(of_term):
            in_cell[cell] += terms[j, e]
        for r, i in enumerate(rows):
            out[j, i] -= in_cell[of_row[r]] / 2
