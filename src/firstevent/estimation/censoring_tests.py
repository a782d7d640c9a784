"""Cox models of who leaves a study and of who joins it, to test whether that is independent of given terms."""

from dataclasses import dataclass

import numpy as np

from firstevent.core.arrays import divide, head_sums, sums_by
from firstevent.core.errors import NotEstimableError
from firstevent.core.intervals import joint_wald_p_value
from firstevent.core.outcome import Outcome, unrounded
from firstevent.core.timeline import Timeline
from firstevent.core.types import Bools, Floats, Ints
from firstevent.estimation.design import Design
from firstevent.estimation.partial_likelihood import maximise
from firstevent.estimation.product_limit import weight_at_risk
from firstevent.estimation.risk_sets import RiskSets


@dataclass(frozen=True, eq=False)
class Process:
    """Censoring or entry as the event of a `timeline`, whose positions hold the outcome's `rows`."""

    name: str
    timeline: Timeline
    rows: Ints
    is_event: Bools
    weighted: bool

    @property
    def n_events(self) -> int:
        """The number of rows that have the event."""
        return int(np.count_nonzero(self.is_event))

    def residuals(self, n: int) -> Floats:
        """Each of the `n` rows' martingale residual, if nothing has any effect."""
        timeline = self.timeline
        hazard = head_sums(divide(timeline.weight * self.is_event, weight_at_risk(timeline)))
        return sums_by(self.rows, timeline.weight * (self.is_event - hazard[1:] + hazard[timeline.first]), n)


def leaving(y: Outcome, until: float) -> Process:
    """Censoring before `until`. A start–stop row that goes on in another is not censored."""
    exact, rows = unrounded(y)
    timeline = exact.timeline
    lost = (timeline.code == 0) & (timeline.weight > 0)
    lost[timeline.stop(until) :] = False
    if exact.id is not None:
        lost &= ~timeline.sort(exact.joins[0])
    return Process("censoring", timeline, rows, lost, y.weight is not None)


def entering(y: Outcome, until: float) -> Process:
    """Entry before `until`, with time reversed: each entrant is compared with everyone then under observation."""
    exact, rows = unrounded(y)
    timeline = exact.timeline
    n, weight = len(timeline), timeline.weight_entered(until)
    enters = (timeline.first > 0) & (weight > 0) & ~timeline.sort(exact.joins[1])
    duration, entry = n - timeline.first.astype(float), np.arange(n - 1.0, -1, -1)
    reverse = Timeline.of(duration, enters.astype(np.int8), weight, entry, timeline.cluster)
    weighted = y.weight is not None
    return Process("the time of entry", reverse, reverse.sort(rows), reverse.code > 0, weighted)


@dataclass(frozen=True, eq=False)
class Dependence:
    """The coefficients of a Cox model of one `process`, and their covariance."""

    process: Process
    coef: Floats
    covariance: Floats

    @classmethod
    def of(cls, process: Process, terms: Floats) -> Dependence:
        """Fit to the columns `terms`, which are in row order."""
        timeline = process.timeline
        design = Design.of(timeline, terms, [f"term {j}" for j in range(terms.shape[1])], process.rows)
        sets = RiskSets(timeline, process.is_event, censorings=process.name == "censoring")
        try:
            fit = maximise(sets, design, 0.0, f"the model of {process.name}")
        except NotEstimableError:  # some terms fix who has the event, or are constant among those at risk
            fit = maximise(sets, design, 1.0, f"the model of {process.name}")
        return cls(process, fit.coef, fit.covariance(sandwich=process.weighted or timeline.cluster is not None))

    def p_value(self, contrasts: Floats) -> float:
        """Wald's test that each row of `contrasts` has the product 0 with the coefficients; 1 if there is no test."""
        if not len(contrasts):
            return 1.0
        values, covariance = contrasts @ self.coef, contrasts @ self.covariance @ contrasts.T
        return float(np.nan_to_num(joint_wald_p_value(self.process.timeline, values, covariance), nan=1.0))
