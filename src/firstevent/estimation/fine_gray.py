"""Fine and Gray's regression of the subdistribution hazard, on arrays in time order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from firstevent.core.arrays import divide, sums_by
from firstevent.core.errors import NotEstimableError
from firstevent.core.jit import kernel
from firstevent.core.outcome import Outcome
from firstevent.core.timeline import Timeline
from firstevent.core.types import Bools, Floats, Ints
from firstevent.estimation.design import Design
from firstevent.estimation.partial_likelihood import PartialLikelihood, maximise
from firstevent.estimation.product_limit import ProductLimit
from firstevent.estimation.risk_sets import RiskSets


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
            self._competing = [_Competing(self, everyone, None, self.events)]
        else:
            self._competing = [_competing_in(self, groups == group) for group in np.unique(groups[timeline.weight > 0])]

    def reweighted(self, weight: Floats) -> "SubdistributionRiskSets":
        """The same risk sets under other case weights, with O estimated anew."""
        timeline = replace(self.timeline, weight=weight)
        return SubdistributionRiskSets(timeline, self.code, self.strata, efron=self.efron, groups=self.groups)

    def sums(self, a: Floats, b: Floats) -> Floats:
        """Sum ``a·b`` over each term's risk set."""
        total = super().sums(a, b)
        for competing in self._competing:
            competing.add_sums(a[competing.rows], b, total)
        return total

    def spread(self, terms: Floats, out: Floats | None = None) -> Floats:
        """For each row, sum the values of the terms in whose risk sets it is, times its weight there."""
        rows = super().spread(terms, out)
        for competing in self._competing:
            rows[competing.rows] += competing.spread(terms)
        return rows

    def estimation_term(self, risk: Floats, jumps: Floats) -> Callable[[Floats, Floats, Floats], None]:
        """As in `RiskSets`, for the estimation of O."""
        parts = [competing.estimation_term(risk, jumps) for competing in self._competing]

        def add(g: Floats, z: Floats, out: Floats) -> None:
            for competing, part in zip(self._competing, parts, strict=True):
                out[slice(None) if competing.positions is None else competing.positions] += part(g, z)

        return add


class _Competing:
    """The rows with a competing event that share one curve O.

    Parameters
    ----------
    limit : a product limit, whose share at an event is 1/O
    positions : where the rows of `limit` are among all the rows; None if they are all
    probes : for each term, an event among the rows of `limit` at which O is the same
    """

    def __init__(
        self, sets: SubdistributionRiskSets, limit: ProductLimit, positions: Ints | None, probes: Ints
    ) -> None:
        self.limit, self.positions, self._probes, self._bounds = limit, positions, probes, sets.bounds
        code = limit.timeline.code
        self._own = np.flatnonzero((code > 0) & (code != sets.code) & (limit.timeline.weight > 0))
        self.rows = self._own if positions is None else positions[self._own]
        self._interval, self._share, share = sets.last[self.rows], limit.share[self._own], limit.share[probes]
        self._observed = divide(1.0, share)

    def add_sums(self, a: Floats, b: Floats, total: Floats) -> Floats:
        """Add these rows' part of each risk set's sum to `total`; `a` has values for these rows only."""
        a, layout = a * self._share, (self.rows, self._interval, self._bounds, self._observed)
        _add_earlier(
            a, np.atleast_2d(b), *layout, np.empty(len(self._probes) + len(self._bounds)), np.atleast_2d(total)
        )
        return total

    def spread(self, terms: Floats) -> Floats:
        """The transpose of `add_sums`, for these rows."""
        later = _sum_later(terms, self._observed, self._bounds, np.empty(len(terms) + len(self._bounds)))
        return later[self._interval] * self._share

    def estimation_term(self, risk: Floats, jumps: Floats) -> Callable[[Floats, Floats], Floats]:
        """These rows' part of `RiskSets.estimation_term`, as a function that gives it for the rows of `limit`.

        The part is a sum of products O(t)/O(T), so its derivatives in log O are its own sums by term and by row.
        """
        own_risk, hazard = risk[self.rows], self.spread(jumps)
        size = self.add_sums(own_risk, np.ones(len(risk)), np.zeros(len(jumps)))

        def influence(g: Floats, z: Floats) -> Floats:
            on_terms = self.add_sums(own_risk, z, np.zeros(len(g))) * jumps - size * g
            on_log_share = sums_by(self._probes, on_terms, len(self.limit.share))
            on_log_share[self._own] += (self.spread(g) - hazard * z[self.rows]) * own_risk
            result = self.limit.log_derivative(on_log_share, on_log_share)
            result *= self.limit.timeline.weight
            return result

        return influence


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
    return _Competing(sets, ProductLimit(part, timeline.last_time), rows, np.searchsorted(rows, probe[stretch]))


@kernel
def _add_earlier(
    a: Floats,
    b: Floats,
    rows: Ints,
    interval: Ints,
    bounds: Ints,
    observed: Floats,
    ending: Floats,
    total: Floats,
) -> None:
    """Add to each term's total O(t) times the running sum of ``a·b[rows]`` over the `rows` that ended before it."""
    for j in range(len(b)):
        ending[:] = 0.0
        for i in range(len(rows)):
            ending[interval[i]] += a[i] * b[j, rows[i]]
        for s in range(len(bounds) - 1):
            so_far = 0.0
            for e in range(bounds[s], bounds[s + 1]):
                so_far += ending[e + s]
                total[j, e] += observed[e] * so_far


@kernel
def _sum_later(terms: Floats, observed: Floats, bounds: Ints, later: Floats) -> Floats:
    """For each interval, the sum of ``terms·O(t)`` over the later terms of its stratum."""
    for s in range(len(bounds) - 1):
        total = later[bounds[s + 1] + s] = 0.0
        for e in range(bounds[s + 1] - 1, bounds[s] - 1, -1):
            total += terms[e] * observed[e]
            later[e + s] = total
    return later


@dataclass(frozen=True, eq=False)
class FineGrayFit:
    """A fitted model: the risk at x by a horizon is ``1 − exp(−exp(log_baseline + x @ coef))``.

    Influence values are derivatives in the logarithm of each case weight, in time order, and include the
    estimation of censoring and entry. Sum them within clusters (`Timeline.unit_sums`) before squaring.
    """

    likelihood: PartialLikelihood

    @property
    def coef(self) -> Floats:
        """The (p,) coefficients."""
        return self.likelihood.coef

    @property
    def coef_influence(self) -> Floats:
        """The (n, p) influence values of the coefficients."""
        return self.likelihood.coef_influence

    def log_baseline(self, horizon: float, stratum: int = 0) -> tuple[float, Floats]:
        """The log cumulative subdistribution hazard by `horizon` at x = 0, and its (n,) influence values."""
        fit = self.likelihood
        reached = np.zeros(len(fit.jumps), bool)
        own = slice(*fit.sets.bounds[stratum : stratum + 2])
        reached[own] = fit.sets.events[own] < fit.sets.timeline.stop(horizon)
        if not reached.any():
            raise NotEstimableError(f"the Fine–Gray model has no event of its cause by horizon {horizon:.12g}")
        hazard = float(fit.jumps @ reached)
        return np.log(hazard) - fit.reference, fit.influence(reached / hazard, -fit.design.centre / fit.design.scale)


def fit_fine_gray(y: Outcome, code: int, X: Floats, names: Sequence[str] | None = None) -> FineGrayFit:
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
    return FineGrayFit(maximise(sets, design, 0.0, f"the Fine–Gray model of cause {y.causes[code - 1]!r}"))
