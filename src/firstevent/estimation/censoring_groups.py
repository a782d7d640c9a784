"""Groups of people with much the same hazard of censoring, in each of which Fine–Gray estimates its own curve.

Curves by group need no proportional hazards of censoring, which a closing date with staggered entry never gives. The
Cox model here only puts people in order.
"""

import numpy as np
from scipy import special

from firstevent.core.arrays import head_sums, sums_by
from firstevent.core.outcome import Outcome
from firstevent.core.timeline import Timeline
from firstevent.core.types import Floats, Ints
from firstevent.estimation.design import Design
from firstevent.estimation.partial_likelihood import maximise
from firstevent.estimation.product_limit import ProductLimit
from firstevent.estimation.risk_sets import RiskSets

ALPHA = 0.01
MIN_CENSORINGS, MOST_COLUMNS, MOST_GROUPS = 10, 40, 16


def censoring_score(y: Outcome, design: Design, strata: Ints | None) -> Floats | None:
    """Each row's log hazard of censoring, in time order, or None if no column and no stratum clearly affects it.

    Each column, and the strata together, get a score test, with Bonferroni's correction.
    """
    timeline = y.timeline
    lost = (timeline.code == 0) & (timeline.time < timeline.last_time) & ~timeline.sort(y.joins[0])
    if np.count_nonzero(timeline.weight[lost]) < MIN_CENSORINGS:
        return None
    sets, weight = RiskSets(timeline, lost, censorings=True), timeline.weight
    hazard = sets.spread(sets.count / sets.sums(weight, np.ones(len(y))))
    residual, variance = weight * (lost - hazard), weight * weight * hazard
    spread = np.array([np.einsum("i,i,i", column, column, variance) for column in design.columns()])
    p_values = special.chdtrc(1, design.project(residual) ** 2 / np.maximum(spread, 1e-12))
    p_of_strata, of_strata = 1.0, np.zeros(len(y))
    if strata is not None:
        excess, spread = sums_by(strata, residual), sums_by(strata, variance)
        p_of_strata = special.chdtrc(max(np.count_nonzero(spread) - 1, 1), excess @ (excess / (spread + 1e-12)))
        of_strata = np.log1p(excess / (sums_by(strata, weight * hazard) + 1))[strata]
    level = ALPHA / max(len(p_values) + (strata is not None), 1)
    if min(p_values.min(initial=1.0), p_of_strata) >= level:
        return None
    chosen = set(np.argsort(p_values, kind="stable")[:MOST_COLUMNS].tolist())
    columns = [column for j, column in enumerate(design.columns()) if j in chosen]
    columns += [of_strata] if p_of_strata < level else []
    terms = Design.of(timeline, np.array(columns).T, [f"term {j}" for j in range(len(columns))])
    score = terms.combine(maximise(sets, terms, 1.0, "the model of censoring").beta)
    return _at_first_interval(y, score)


def censoring_groups(timeline: Timeline, score: Floats) -> Ints | None:
    """Cut `score` into about as many groups as the cube root of the censorings; None if there can be only one."""
    counted = timeline.weight > 0
    ordered, at_events = np.sort(score[counted]), counted & (timeline.code > 0)
    n_groups = int(np.clip(round(np.count_nonzero(counted & ~at_events) ** (1 / 3)), 2, MOST_GROUPS))
    n_standing = np.count_nonzero(ProductLimit(timeline, timeline.last_time).share[at_events])
    while len(cuts := _k_means_cuts(ordered, n_groups)):
        groups = np.searchsorted(cuts, score).astype(np.int16)
        share = ProductLimit(timeline, timeline.last_time, groups, len(cuts) + 1).share
        if np.count_nonzero(share[at_events]) >= 0.99 * n_standing:  # delayed entry can empty a small group early
            return groups
        n_groups = (len(cuts) + 1) // 2
    return None


def _k_means_cuts(ordered: Floats, n_groups: int) -> Floats:
    """Lloyd's algorithm from equal widths, so that cuts settle in the gaps between categories."""
    running = head_sums(ordered)
    low, high = np.quantile(ordered, [0.005, 0.995])
    cuts = np.linspace(low, high, n_groups + 1)[1:-1]
    for _ in range(20):
        edges = np.unique(np.concatenate([[0, len(ordered)], np.searchsorted(ordered, cuts, side="right")]))
        means = np.diff(running[edges]) / np.diff(edges)
        cuts = (means[1:] + means[:-1]) / 2
    return cuts


def _at_first_interval(y: Outcome, score: Floats) -> Floats:
    """Give a person's start–stop rows the score of the first, so that nobody moves between groups."""
    follows = y.timeline.sort(y.joins[1])
    if y.id is None or not follows.any():
        return score
    person = y.timeline.sort(y.id)
    first = np.zeros(person.max() + 1)
    first[person[~follows]] = score[~follows]
    return np.where(follows, first[person], score)
