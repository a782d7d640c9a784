"""Fine and Gray's regression of the subdistribution hazard, on arrays in time order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from firstevent.core.arrays import divide
from firstevent.core.errors import NotEstimableError
from firstevent.core.jit import kernel
from firstevent.core.outcome import Outcome
from firstevent.core.timeline import Timeline
from firstevent.core.types import Bools, Floats, Ints
from firstevent.estimation.design import Design
from firstevent.estimation.partial_likelihood import PartialLikelihood, maximise
from firstevent.estimation.product_limit import ProductLimit
from firstevent.estimation.risk_sets import RiskSets

type _Layout = tuple[Ints, Ints, Floats, Ints, Floats]
"""The position, interval and 1/O of each row with a competing event; the strata's bounds; O at each term."""


class SubdistributionRiskSets(RiskSets):
    """Risk sets in which a person stays after a competing event at T, with the weight O(t)/O(T).

    O(t) = Y(t)/S(t−), the weight at risk over the all-cause Kaplan–Meier curve, is proportional to the chance of
    being under observation. Without delayed entry it is the censoring curve G(t−); with it, these are Geskus's weights.

    Parameters
    ----------
    code : the number of the cause
    groups : numbers from 0 for the rows, if O is to be estimated in each group apart
    """

    def __init__(
        self,
        timeline: Timeline,
        code: int,
        strata: Ints | None = None,
        *,
        efron: bool = False,
        groups: Ints | None = None,
    ) -> None:
        self.code, self.groups = code, groups
        everyone = ProductLimit(timeline, timeline.last_time)
        # Once delayed entry has let S reach 0, O is infinite and later events say nothing.
        super().__init__(timeline, (timeline.code == code) & (everyone.share > 0), strata, efron=efron)
        if groups is None:
            self._competing = [_Competing.of(self, everyone, slice(None), self.events)]
        else:
            self._competing = [_competing_in(self, groups == group) for group in np.unique(groups[timeline.weight > 0])]

    def reweighted(self, weight: Floats) -> SubdistributionRiskSets:
        """The same risk sets under other case weights, with O estimated anew."""
        timeline = replace(self.timeline, weight=weight)
        return SubdistributionRiskSets(timeline, self.code, self.strata, efron=self.efron, groups=self.groups)

    def sums(self, a: Floats, b: Floats) -> Floats:
        """Sum ``a·b`` over each term's risk set."""
        total = super().sums(a, b)
        for each in self._competing:
            _add_earlier(a, np.atleast_2d(b), each.layout, self._per_interval(), np.atleast_2d(total))
        return total

    def spread(self, terms: Floats, out: Floats | None = None) -> Floats:
        """For each row, sum the values of the terms in whose risk sets it is, times its weight there."""
        rows = super().spread(terms, out)
        for each in self._competing:
            _add_later(terms, each.layout, self._per_interval(), rows)
        return rows

    def add_estimation_term(self, risk: Floats, jumps: Floats, g: Floats, z: Floats, out: Floats) -> None:
        """As in `RiskSets`, for the estimation of O."""
        for each in self._competing:
            on_log_share, work = np.zeros(len(each.limit.share)), np.zeros((2, len(g) + len(self.bounds)))
            _on_log_share(risk, jumps, g, z, each.layout, each.own, each.probes, work, on_log_share)
            influence = each.limit.log_derivative(on_log_share, on_log_share)
            influence *= each.limit.timeline.weight
            out[each.positions] += influence


class _Competing(NamedTuple):
    """The rows with a competing event that share one curve O.

    Attributes
    ----------
    limit : a product limit, whose share at an event is 1/O
    positions : where the rows of `limit` are among all the rows
    own : the rows of `limit` that have a competing event
    probes : for each term, an event among the rows of `limit` at which O is the same
    """

    limit: ProductLimit
    positions: Ints | slice
    own: Ints
    probes: Ints
    layout: _Layout

    @classmethod
    def of(
        cls, sets: SubdistributionRiskSets, limit: ProductLimit, positions: Ints | slice, probes: Ints
    ) -> _Competing:
        code = limit.timeline.code
        own = np.flatnonzero((code > 0) & (code != sets.code) & (limit.timeline.weight > 0))
        rows = own if isinstance(positions, slice) else positions[own]
        layout = rows, sets.last[rows], limit.share[own], sets.bounds, divide(1.0, limit.share[probes])
        return cls(limit, positions, own, probes, layout)


def _competing_in(sets: SubdistributionRiskSets, member: Bools) -> _Competing:
    """Estimate O among a group's own rows, joined at weight 0 by one term from each stretch in which O is constant."""
    timeline = sets.timeline
    member = member & (timeline.weight > 0)
    own, terms = np.flatnonzero(member), sets.events
    if timeline.code[own[-1]] > 0:  # the group ends with an event, after which O is carried forward
        terms = np.minimum(terms, own[-1])
    stretch = np.searchsorted(own, terms)
    if timeline.entry is not None:
        stretch += np.searchsorted(np.sort(timeline.first[own]), terms, side="right")
    probe = np.zeros(2 * len(own) + 1, np.intp)
    probe[stretch] = terms
    wanted = member.copy()
    wanted[probe[stretch]] = True
    rows = np.flatnonzero(wanted)
    entry = None if timeline.entry is None else timeline.entry[rows]
    weight = timeline.weight[rows] * member[rows]
    part = Timeline(timeline.order[rows], timeline.time[rows], timeline.code[rows], weight, entry, None)
    return _Competing.of(sets, ProductLimit(part, timeline.last_time), rows, np.searchsorted(rows, probe[stretch]))


@kernel
def _add_earlier(a: Floats, b: Floats, layout: _Layout, ending: Floats, total: Floats) -> None:
    """Add to each term's total O(t) times the running sum of ``a·b/O(T)`` over the `rows` that ended before it."""
    rows, interval, share, bounds, observed = layout
    weighted = a[rows] * share
    for j in range(len(b)):
        ending[:] = 0.0
        for i in range(len(rows)):
            ending[interval[i]] += weighted[i] * b[j, rows[i]]
        for s in range(len(bounds) - 1):
            so_far = 0.0
            for e in range(bounds[s], bounds[s + 1]):
                so_far += ending[e + s]
                total[j, e] += observed[e] * so_far


@kernel
def _add_later(terms: Floats, layout: _Layout, later: Floats, out: Floats) -> None:
    """The transpose of `_add_earlier`: each of the `rows` gets the sum of ``terms·O(t)/O(T)`` over the later terms."""
    rows, interval, share, bounds, observed = layout
    for s in range(len(bounds) - 1):
        total = later[bounds[s + 1] + s] = 0.0
        for e in range(bounds[s + 1] - 1, bounds[s] - 1, -1):
            total += terms[e] * observed[e]
            later[e + s] = total
    for i in range(len(rows)):
        out[rows[i]] += later[interval[i]] * share[i]


@kernel
def _on_log_share(
    risk: Floats,
    jumps: Floats,
    g: Floats,
    z: Floats,
    layout: _Layout,
    own: Ints,
    probes: Ints,
    work: Floats,
    out: Floats,
) -> None:
    """Differentiate ``Σ risk_i·(g_e − jumps_e·z_i)·O(t_e)/O(T_i)``, over the `rows` i and later terms e, in −log O.

    At T_i that is row i's part of the sum, and at t_e it is minus term e's part. `work` starts as 0. It holds each
    interval's sums over the rows that end in it, and then those over the later terms.
    """
    rows, interval, share, bounds, observed = layout
    for i in range(len(rows)):
        work[0, interval[i]] += risk[rows[i]] * share[i]
        work[1, interval[i]] += risk[rows[i]] * share[i] * z[rows[i]]
    for s in range(len(bounds) - 1):
        size = of_z = 0.0
        for e in range(bounds[s], bounds[s + 1]):
            size, of_z = size + work[0, e + s], of_z + work[1, e + s]
            out[probes[e]] -= observed[e] * (g[e] * size - jumps[e] * of_z)
        of_g = hazard = work[0, bounds[s + 1] + s] = work[1, bounds[s + 1] + s] = 0.0
        for e in range(bounds[s + 1] - 1, bounds[s] - 1, -1):
            of_g, hazard = of_g + observed[e] * g[e], hazard + observed[e] * jumps[e]
            work[0, e + s], work[1, e + s] = of_g, hazard
    for i in range(len(rows)):
        out[own[i]] += risk[rows[i]] * share[i] * (work[0, interval[i]] - work[1, interval[i]] * z[rows[i]])


def log_baseline(fit: PartialLikelihood, horizon: float, stratum: int = 0) -> tuple[float, Floats]:
    """The log cumulative subdistribution hazard by `horizon` at x = 0, and its influence values.

    The risk at x is ``1 − exp(−exp(log_baseline + x @ coef))``. The influence values are in time order, and include
    the estimation of censoring and entry.
    """
    reached = np.zeros(len(fit.jumps), bool)
    own = slice(*fit.sets.bounds[stratum : stratum + 2])
    reached[own] = fit.sets.events[own] < fit.sets.timeline.stop(horizon)
    if not reached.any():
        raise NotEstimableError(f"the Fine–Gray model has no event of its cause by horizon {horizon:.12g}")
    hazard = float(fit.jumps @ reached)
    return np.log(hazard) - fit.reference, fit.influence(reached / hazard, -fit.design.centre / fit.design.scale)


def fit_fine_gray(y: Outcome, code: int, X: Floats, names: Sequence[str] | None = None) -> PartialLikelihood:
    """Fit the Fine–Gray model with Breslow's ties, honouring the weights and delayed entry of `y`.

    Censoring and entry are taken to be independent of the outcome and of `X`. Collinear or constant columns,
    separation and failure to converge raise `NotEstimableError`.

    Parameters
    ----------
    code : the number of the cause, from 1, as `Outcome.cause_code` gives it
    X : finite float array of shape (n, p), **in time order**, without an intercept
    names : what errors call the columns
    """
    design = Design.of(y.timeline, X, names or [f"x{j}" for j in range(X.shape[1])])
    sets = SubdistributionRiskSets(y.timeline, code)
    return maximise(sets, design, 0.0, f"the Fine–Gray model of cause {y.causes[code - 1]!r}")
