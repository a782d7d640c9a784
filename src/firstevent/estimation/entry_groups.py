"""Groups of people who enter at much the same times, in each of which Fine–Gray estimates its own curve.

Someone with a competing event stays in the risk sets as long as people like them are under observation. If those at
high risk enter later, as on an age scale, one curve for everyone gives them too little weight at later times.
"""

import numpy as np

from firstevent.core.arrays import sums_by
from firstevent.core.outcome import Outcome
from firstevent.core.timeline import Timeline
from firstevent.core.types import Floats, Ints
from firstevent.estimation.censoring_groups import (
    MIN_CENSORINGS,
    at_first_interval,
    censoring_groups,
    keeps_events,
    screened,
)
from firstevent.estimation.censoring_tests import Dependence, entering
from firstevent.estimation.design import Design

ALIKE = 0.9
"""Scores that are more closely correlated than this put people in the same groups."""


def entry_score(y: Outcome, design: Design, strata: Ints | None) -> Floats | None:
    """Each row's tendency to enter late, in time order, or None if no column and no stratum clearly affects it.

    The score tests are robust ones, in reversed time.
    """
    timeline = y.timeline
    if timeline.entry is None or (process := entering(y, timeline.last_time)).n_events < MIN_CENSORINGS:
        return None
    residual = timeline.sort(process.residuals(len(y)))
    columns, excess = screened(design, strata, residual, residual**2)
    if strata is not None and excess is not None:
        columns.append((excess / (sums_by(strata, timeline.weight) + 1))[strata])
    if not columns:
        return None
    terms = np.column_stack([timeline.unsort(column) for column in columns])
    return at_first_interval(y, timeline.sort(terms @ Dependence.of(process, terms).coef))


def observation_groups(timeline: Timeline, of_censoring: Floats | None, of_entry: Floats | None) -> Ints | None:
    """Groups by whichever score there is, or by both if they differ; None for one curve for everyone."""
    by_censoring, by_entry = (
        None if score is None else censoring_groups(timeline, score) for score in (of_censoring, of_entry)
    )
    if by_censoring is None or by_entry is None:
        return by_entry if by_censoring is None else by_censoring
    if abs(np.corrcoef(by_censoring, by_entry)[0, 1]) > ALIKE:
        return by_entry
    for count in (4, 3, 2):
        first, second = (each * count // (each.max() + 1) for each in (by_censoring, by_entry))
        groups = (first * count + second).astype(np.int16)
        if keeps_events(timeline, groups):
            return groups
    return by_entry
