"""Cause-specific risk sets when times are rounded, so that events of different causes share a step."""

from dataclasses import replace

import numpy as np

from firstevent.core.arrays import sums_by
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
        self._competing = np.flatnonzero((timeline.code > 0) & ~self.is_event)
        rows = np.append(self.events, self._competing)
        step = np.searchsorted(timeline.time, timeline.time[rows])
        stratum = 0 if strata is None else strata[rows].astype(np.int64)
        cells, cell = np.unique(stratum * len(timeline) + step, return_inverse=True)
        self._n_cells, (self._of_term, self._of_competing) = len(cells), np.split(cell, [len(self.events)])

    def reweighted(self, weight: Floats) -> RoundedRiskSets:
        """The same risk sets under other case weights."""
        return RoundedRiskSets(replace(self.timeline, weight=weight), self.code, self.strata)

    def sums(self, a: Floats, b: Floats) -> Floats:
        """Sum ``a·b`` over each term's risk set."""
        total, half = super().sums(a, b), a[self._competing] / 2
        for column, sums in zip(np.atleast_2d(b), np.atleast_2d(total), strict=True):
            sums -= sums_by(self._of_competing, half * column[self._competing], self._n_cells)[self._of_term]
        return total

    def spread(self, terms: Floats, out: Floats | None = None) -> Floats:
        """For each row, sum the values of the terms in whose risk sets it is, times its weight there."""
        total = super().spread(terms, out)
        for values, rows in zip(np.atleast_2d(terms), np.atleast_2d(total), strict=True):
            rows[self._competing] -= sums_by(self._of_term, values, self._n_cells)[self._of_competing] / 2
        return total
