"""Fine and Gray's regression of the subdistribution hazard, on arrays in time order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from firstevent.core.errors import NotEstimableError
from firstevent.core.jit import kernel
from firstevent.core.outcome import Outcome
from firstevent.core.timeline import Timeline
from firstevent.core.types import Floats, Ints
from firstevent.estimation.partial_likelihood import Design, PartialLikelihood, maximise
from firstevent.estimation.risk_sets import RiskSets, head_sums
from firstevent.estimation.status import marginal_weighting


class SubdistributionRiskSets(RiskSets):
    """Risk sets in which a person stays after a competing event, with the chance of still being observed.

    That chance at t is proportional to Y(t)/S(t−), the inverse of the product limit's share. Without delayed
    entry this is the censoring curve G(t−); with it, these are Geskus's weights.
    """

    def __init__(self, timeline: Timeline, code: int) -> None:
        super().__init__(timeline, timeline.code == code, efron=False)
        self._limit = marginal_weighting(timeline, timeline.last_time)
        self._kept = np.flatnonzero((timeline.code > 0) & (timeline.code != code))
        self._kept_share = self._limit.share[self._kept]
        self._n_later = len(self.events) - self.last[self._kept].astype(np.intp)
        self._observed = 1 / self._limit.share[self.events]
        self._n_kept = np.searchsorted(self._kept, self.starts)
        self._on_log_share, self._running = np.zeros(len(timeline)), np.zeros(len(self._kept) + 1)  # scratch space

    def sums(self, a: Floats, b: Floats) -> Floats:
        """Sum ``a·b`` over each term's risk set."""
        return self._add_kept(a, b, super().sums(a, b))

    def spread(self, terms: Floats, out: Floats | None = None) -> Floats:
        """For each row, sum the values of the terms in whose risk sets it is, times its weight there."""
        rows = super().spread(terms, out)
        rows[self._kept] += self._kept_spread(terms)
        return rows

    def estimation_term(self, pairs: Sequence[tuple[Floats, Floats, Floats]]) -> Floats:
        """The influence on ``Σ terms @ sums(a, b)`` of estimating the chance of being observed."""
        on_kept, on_events = np.zeros(len(self._kept)), np.zeros(len(self.events))
        for terms, a, b in pairs:
            on_kept += self._kept_spread(terms) * a[self._kept] * b[self._kept]
            on_events -= self._add_kept(a, b, np.zeros(len(terms))) * terms
        self._on_log_share[self._kept], self._on_log_share[self.events] = on_kept, on_events
        result = self._limit.pull(self._on_log_share, self._on_log_share)
        result *= self.timeline.weight
        return result

    def _add_kept(self, a: Floats, b: Floats, total: Floats) -> Floats:
        return _add_earlier(a, b, self._kept, self._kept_share, self._n_kept, self._observed, self._running, total)

    def _kept_spread(self, terms: Floats) -> Floats:
        return head_sums(terms[::-1] * self._observed[::-1])[self._n_later] * self._kept_share


@kernel
def _add_earlier(
    a: Floats, b: Floats, rows: Ints, share: Floats, count: Ints, factor: Floats, running: Floats, total: Floats
) -> Floats:
    """Add to each ``total[e]`` its `factor` times the sum of ``a·b·share`` over the first ``count[e]`` of `rows`."""
    so_far = 0.0
    for j in range(len(rows)):
        so_far += a[rows[j]] * b[rows[j]] * share[j]
        running[j + 1] = so_far
    for e in range(len(total)):
        total[e] += factor[e] * running[count[e]]
    return total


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

    def log_baseline(self, horizon: float) -> tuple[float, Floats]:
        """The log cumulative subdistribution hazard by `horizon` at x = 0, and its (n,) influence values."""
        fit = self.likelihood
        reached = fit.sets.events < fit.sets.timeline.stop(horizon)
        if not reached.any():
            raise NotEstimableError(f"the Fine–Gray model has no event of its cause by horizon {horizon:.12g}")
        hazard = float(fit.jumps @ reached)
        return np.log(hazard) - fit.offset, fit.influence(reached / hazard, -fit.design.centre / fit.design.scale)


def fit_fine_gray(y: Outcome, code: int, X: Floats, names: Sequence[str] | None = None) -> FineGrayFit:
    """Fit the Fine–Gray model, with Breslow's ties, honouring the weights and delayed entry of `y`.

    Censoring and entry are taken to be independent of the outcome and of `X`. Collinear or constant columns,
    separation and failure to converge raise `NotEstimableError`.

    Parameters
    ----------
    code : the number of the cause, from 1, as `Outcome.cause_code` gives it
    X : finite float array of shape (n, p), **in time order**, without an intercept
    names : what errors call the columns
    """
    names = names or [f"x{j}" for j in range(X.shape[1])]
    return FineGrayFit(maximise_subdistribution(y, code, Design.of(y.timeline, X, names), 0.0))


def maximise_subdistribution(y: Outcome, code: int, design: Design, penalty: float) -> PartialLikelihood:
    """The maximum of the Fine–Gray likelihood of the cause numbered `code`."""
    sets = SubdistributionRiskSets(y.timeline, code)
    return maximise(sets, design, penalty, f"the Fine–Gray model of cause {y.causes[code - 1]!r}")
