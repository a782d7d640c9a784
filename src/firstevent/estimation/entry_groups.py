"""Groups of people who enter at much the same times, in each of which Fine–Gray estimates its own curve.

Someone with a competing event stays in the risk sets as long as people like them are under observation. If those at
high risk enter later, as on an age scale, one curve for everyone gives them too little weight at later times.
"""

import numpy as np
from scipy import special

from firstevent.core.outcome import Outcome
from firstevent.core.timeline import Timeline
from firstevent.core.types import Floats, Ints
from firstevent.estimation.censoring_groups import ALPHA, MIN_CENSORINGS, MOST_COLUMNS, censoring_groups
from firstevent.estimation.censoring_tests import Dependence, entering
from firstevent.estimation.design import Design
from firstevent.estimation.product_limit import ProductLimit

ALIKE = 0.9
"""Scores that are more closely correlated than this put people in the same groups."""


def entry_score(y: Outcome, design: Design, strata: Ints | None) -> Floats | None:
    """Each row's tendency to enter late, in time order, or None if no column and no stratum clearly affects it.

    Each column, and the strata together, get a robust score test in reversed time, with Bonferroni's correction.
    """
    timeline = y.timeline
    if timeline.entry is None or (process := entering(y, timeline.last_time)).n_events < MIN_CENSORINGS:
        return None
    residual = timeline.sort(process.residuals(len(y)))
    variance = residual**2
    spread = np.array([np.einsum("i,i,i", column, column, variance) for column in design.columns()])
    p_values = special.chdtrc(1, design.project(residual) ** 2 / np.maximum(spread, 1e-12))
    level = ALPHA / max(len(p_values) + (strata is not None), 1)
    chosen = set(np.argsort(p_values, kind="stable")[:MOST_COLUMNS].tolist())
    columns = [column for j, column in enumerate(design.columns()) if j in chosen]
    is_clear = p_values.min(initial=1.0) < level
    if strata is not None:
        excess, spread = np.bincount(strata, residual), np.bincount(strata, variance)
        if special.chdtrc(max(np.count_nonzero(spread) - 1, 1), excess @ (excess / (spread + 1e-12))) < level:
            is_clear = True
            columns.append((excess / (np.bincount(strata, timeline.weight) + 1))[strata])
    if not is_clear:
        return None
    terms = np.column_stack([timeline.unsort(column) for column in columns])
    score = terms @ Dependence.of(process, terms).coef
    follows = y.joins[1]
    if y.id is not None and follows.any():  # nobody may move between groups from one start–stop row to the next
        first = np.zeros(y.id.max() + 1)
        first[y.id[~follows]] = score[~follows]
        score = np.where(follows, first[y.id], score)
    return timeline.sort(score)


def observation_groups(timeline: Timeline, of_censoring: Floats | None, of_entry: Floats | None) -> Ints | None:
    """Groups by whichever score there is, or by both if they differ; None for one curve for everyone."""
    by_censoring, by_entry = (
        None if score is None else censoring_groups(timeline, score) for score in (of_censoring, of_entry)
    )
    if by_censoring is None or by_entry is None:
        return by_entry if by_censoring is None else by_censoring
    if abs(np.corrcoef(by_censoring, by_entry)[0, 1]) > ALIKE:
        return by_entry
    at_events = (timeline.weight > 0) & (timeline.code > 0)
    n_standing = np.count_nonzero(ProductLimit(timeline, timeline.last_time).share[at_events])
    for count in (4, 3, 2):  # delayed entry can empty a small group early
        first, second = (each * count // (each.max() + 1) for each in (by_censoring, by_entry))
        groups = (first * count + second).astype(np.int16)
        share = ProductLimit(timeline, timeline.last_time, groups, count**2).share
        if np.count_nonzero(share[at_events]) >= 0.99 * n_standing:
            return groups
    return by_entry
