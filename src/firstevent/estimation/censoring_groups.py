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
    """Each row's log hazard of censoring, in time order, or None if no column and no stratum clearly affects it."""
    timeline = y.timeline
    lost = (timeline.code == 0) & (timeline.time < timeline.last_time) & ~timeline.sort(y.joins[0])
    if np.count_nonzero(timeline.weight[lost]) < MIN_CENSORINGS:
        return None
    sets, weight = RiskSets(timeline, lost, censorings=True), timeline.weight
    hazard = sets.nelson_aalen()
    columns, excess = screened(design, strata, weight * (lost - hazard), weight * weight * hazard)
    if strata is not None and excess is not None:
        columns.append(np.log1p(excess / (sums_by(strata, weight * hazard) + 1))[strata])
    if not columns:
        return None
    terms = Design.of(timeline, np.array(columns).T, [f"term {j}" for j in range(len(columns))])
    score = terms.combine(maximise(sets, terms, 1.0, "the model of censoring").beta)
    return at_first_interval(y, score)


def screened(
    design: Design, strata: Ints | None, residual: Floats, variance: Floats
) -> tuple[list[Floats], Floats | None]:
    """Give each column, and the strata together, a score test against `residual`, with Bonferroni's correction.

    Returns the strongest columns if any test is clear, and each stratum's summed residuals if their test is.
    """
    spread = np.array([np.einsum("i,i,i", column, column, variance) for column in design.columns()])
    p_values = special.chdtrc(1, design.project(residual) ** 2 / np.maximum(spread, 1e-12))
    level, excess = ALPHA / max(len(p_values) + (strata is not None), 1), None
    if strata is not None:
        sums, spread = sums_by(strata, residual), sums_by(strata, variance)
        if special.chdtrc(max(np.count_nonzero(spread) - 1, 1), sums @ (sums / (spread + 1e-12))) < level:
            excess = sums
    if excess is None and not (p_values < level).any():
        return [], None
    chosen = set(np.argsort(p_values, kind="stable")[:MOST_COLUMNS].tolist())
    return [column for j, column in enumerate(design.columns()) if j in chosen], excess


def keeps_events(timeline: Timeline, groups: Ints) -> bool:
    """Whether nearly all events still count within `groups`. Delayed entry can empty a small group early."""
    at_events, end = (timeline.weight > 0) & (timeline.code > 0), timeline.last_time
    together, apart = ProductLimit(timeline, end), ProductLimit(timeline, end, groups, int(groups.max()) + 1)
    return bool(np.count_nonzero(apart.share[at_events]) >= 0.99 * np.count_nonzero(together.share[at_events]))


def censoring_groups(timeline: Timeline, score: Floats) -> Ints | None:
    """Cut `score` into about as many groups as the cube root of the censorings; None if there can be only one."""
    counted = timeline.weight > 0
    ordered = np.sort(score[counted])
    n_groups = int(np.clip(round(np.count_nonzero(timeline.code[counted] == 0) ** (1 / 3)), 2, MOST_GROUPS))
    while len(cuts := _k_means_cuts(ordered, n_groups)):
        groups = np.searchsorted(cuts, score).astype(np.int16)
        if keeps_events(timeline, groups):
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


def at_first_interval(y: Outcome, score: Floats) -> Floats:
    """Give a person's start–stop rows the score of the first, so that nobody moves between groups."""
    follows = y.timeline.sort(y.joins[1])
    if y.id is None or not follows.any():
        return score
    person = y.timeline.sort(y.id)
    first = np.zeros(person.max() + 1)
    first[person[~follows]] = score[~follows]
    return np.where(follows, first[person], score)
