"""The weighted partial likelihood behind the Cox, Fine–Gray and censoring models, and its derivatives.

An iteration costs O(n·p²). Everything is in time order, and covariates are standardised inside.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
lazy from scipy.sparse import linalg

from firstevent.core.errors import NotEstimableError
from firstevent.core.jit import kernel
from firstevent.core.types import Bools, Floats, Ints
from firstevent.estimation import newton
from firstevent.estimation.design import Design, gram
from firstevent.estimation.risk_sets import RiskSets

_MOST_EQUATIONS = 3000


class PartialLikelihood:
    """The log partial likelihood, less ``Σ penalty·β²/2``, at the standardised coefficients `beta`.

    Parameters
    ----------
    penalty : one for all the coefficients, or one for each
    observed : the weighted sum of the covariates over the events, if it is at hand

    Attributes
    ----------
    log_likelihood, value : without and with the penalty; −inf if a risk set's hazard underflows
    shift : the largest linear predictor; the baseline is that of a person who has it
    relative : each row's hazard relative to the baseline
    size : the weighted sum of `relative` over each term's risk set
    jumps : each term's step in the baseline cumulative hazard
    """

    def __init__(
        self, sets: RiskSets, design: Design, penalty: float | Floats, beta: Floats, observed: Floats | None = None
    ) -> None:
        self.sets, self.design, self.penalty, self.beta = sets, design, penalty, beta
        self._observed = design.project(sets.timeline.weight * sets.is_event) if observed is None else observed
        predictor, of_events = design.combine(beta), beta @ self._observed
        if design.offset is not None:
            predictor += design.offset
            of_events += design.offset[sets.events] @ sets.event_weight
        self.shift = float(predictor.max())
        predictor -= self.shift
        self.relative = np.exp(predictor, out=predictor)
        self.size = sets.sums(self.relative, sets.timeline.weight)
        self.value = self.log_likelihood = -math.inf
        if self.size.min(initial=1.0) > 1e-280:
            self.log_likelihood = float(of_events - sets.count @ np.log(self.size) - sets.count.sum() * self.shift)
            self.value = self.log_likelihood - float((penalty * beta) @ beta) / 2
            self.jumps = sets.count / self.size

    def at(self, beta: Floats) -> PartialLikelihood:
        """The same likelihood at other coefficients."""
        return PartialLikelihood(self.sets, self.design, self.penalty, beta, self._observed)

    def release(self) -> None:
        """Free the large arrays that are quickly made again."""
        for name in ("risk", "exposure", "means", "score_influence", "coef_influence"):
            vars(self).pop(name, None)

    @cached_property
    def risk(self) -> Floats:
        """Each row's weight times its relative hazard."""
        return self.relative * self.sets.timeline.weight

    @cached_property
    def exposure(self) -> Floats:
        """Each row's weighted, expected number of events."""
        return self.expected(self.jumps)

    def expected(self, jumps: Floats) -> Floats:
        """`exposure` under another baseline."""
        rows = self.sets.spread(jumps)
        rows *= self.risk
        return rows

    @cached_property
    def means(self) -> Floats:
        """The mean covariates of each term's risk set, of shape (p, terms)."""
        means = self.sets.sums(self.risk, self.design.z)
        means /= self.size
        return means

    @cached_property
    def score(self) -> Floats:
        """The gradient of `value`."""
        return self._observed - self.design.project(self.exposure) - self.penalty * self.beta

    @cached_property
    def information(self) -> Floats:
        """Minus the Hessian of `value`."""
        if self.design.sparse:
            information = np.array([self._covariance_with(column) for column in self.design.columns()])
        else:
            information = gram(self.design.z, self.exposure) - gram(self.means, self.sets.count)
        information.flat[:: len(information) + 1] += self.penalty
        return information

    def _covariance_with(self, values: Floats) -> Floats:
        """Sum, over the terms, the covariance within the risk set of each covariate with `values`."""
        return self.design.project(self._curvature(values))

    def _curvature(self, values: Floats) -> Floats:
        """W·values, where −W is the Hessian of the log likelihood in the linear predictors."""
        return self.exposure * values - self.expected(self.jumps * self.sets.sums(self.risk, values) / self.size)

    def wide_step(self) -> Floats:
        """Newton's step under a penalty λ, without forming `information`, which is z·W·zᵀ + λ.

        With fewer rows than columns, Woodbury's identity leaves one equation for each row. Otherwise it is found by
        conjugate gradients, from products that each cost O(n·p).
        """
        design, n = self.design, len(self.relative)
        if n <= min(len(self.beta), _MOST_EQUATIONS) and np.ndim(self.penalty) == 0:
            system = np.array([self._curvature(row) for row in design.row_products]).T
            system.flat[:: n + 1] += self.penalty
            dual = np.linalg.solve(system, self._curvature(design.combine(self.score)))
            return (self.score - design.project(dual)) / self.penalty
        return self.step_by_conjugate_gradients()

    def step_by_conjugate_gradients(self) -> Floats:
        """Newton's step, roughly. It takes few products where the penalty is large, as along a path of penalties."""

        def product(vector: Floats) -> Floats:
            return self._covariance_with(self.design.combine(vector)) + self.penalty * vector

        operator = linalg.LinearOperator((len(self.beta),) * 2, product, dtype=float)
        return linalg.cg(operator, self.score, rtol=0.03)[0]

    @cached_property
    def _inverse(self) -> Floats:
        return np.linalg.inv(self.information)

    @property
    def coef(self) -> Floats:
        """The coefficients of the covariates in their own units."""
        return self.beta / self.design.scale

    @property
    def reference(self) -> float:
        """The baseline is the hazard of a person for whom ``x @ coef``, plus any offset, is this."""
        return float(self.design.centre @ self.coef) + self.shift

    @cached_property
    def score_influence(self) -> Floats:
        """The derivative of `score` in the logarithm of each case weight, of shape (p, n)."""
        result = self.column_influence(self.design.z, self.means)
        if np.any(self.penalty):
            for j in range(len(result)):
                result[j] -= self._penalty_influence(j)
        return result

    def column_influence(
        self, columns: Floats, means: Floats, *, factor: Floats | None = None, on_size: Floats | float = 0.0
    ) -> Floats:
        """The influence values of the scores of some `columns`, whose means in the risk sets are `means`.

        Each term counts `factor` times, tied terms alike. The influence values of ``on_size @ size`` are added.
        """
        sets, result = self.sets, np.empty_like(columns)
        jumps, weight, exposure = self.jumps, sets.event_weight, self.exposure
        if factor is not None:
            jumps, weight, exposure = jumps * factor, weight * factor, self.expected(jumps * factor)
        for z, mean, out in zip(columns, means, result, strict=True):
            on_risk = jumps * mean + on_size
            _residuals(sets.spread(on_risk, out), self.risk, z, exposure, sets.events, weight, sets.tie_mean(mean))
            sets.add_estimation_term(self.risk, jumps, on_risk, z, out)
        return result

    def _penalty_influence(self, j: int) -> Floats:
        """The penalty is on the standardised scale, which depends on the weights too."""
        z = self.design.z[j]
        return (self.penalty * self.beta)[j] / len(z) * self.sets.timeline.weight * z * z

    @cached_property
    def coef_influence(self) -> Floats:
        """The influence values of `coef`, of shape (n, p)."""
        return ((self._inverse / self.design.scale[:, None]) @ self.score_influence).T

    def covariance(self, *, sandwich: bool) -> Floats:
        """The covariance of `coef`: the inverse information, or the sum of squared influence values."""
        inverse = self._inverse / self.design.scale[:, None]
        if not (sandwich and len(inverse)):
            return inverse / self.design.scale
        return inverse @ self.sets.timeline.covariance(self.score_influence) @ inverse.T

    def influence(self, on_jumps: Floats, on_beta: Floats) -> Floats:
        """The influence values of ``on_jumps @ jumps + on_beta @ beta``, with `shift` held fixed."""
        sets, per_event = self.sets, on_jumps / self.size
        direction = self._inverse @ (on_beta - self.design.project(self.expected(per_event * self.jumps)))
        z = self.design.combine(direction)[None]
        result = self.column_influence(z, sets.sums(self.risk, z) / self.size, on_size=-per_event * self.jumps)[0]
        if np.any(self.penalty):
            for j in range(len(direction)):
                result -= direction[j] * self._penalty_influence(j)
        result[sets.events] += sets.event_weight * sets.tie_mean(per_event)
        return result


@kernel
def _residuals(
    rows: Floats, risk: Floats, z: Floats, exposure: Floats, events: Ints, weight: Floats, mean: Floats
) -> None:
    """Turn ``rows = ∫ mean dΛ`` into the score residuals, ``∫ (z − mean)·(w·dN − risk·dΛ)``, in place."""
    for i in range(len(rows)):
        rows[i] = rows[i] * risk[i] - z[i] * exposure[i]
    for e in range(len(events)):
        rows[events[e]] += weight[e] * (z[events[e]] - mean[e])


def maximise(
    sets: RiskSets, design: Design, penalty: float | Floats, subject: str, guess: Floats | None = None
) -> PartialLikelihood:
    """Maximise the likelihood by Newton's method, or raise `NotEstimableError` about `subject`, naming the columns.

    A `guess` of the coefficients, in their own units, only saves steps: if it leads nowhere, they start again from 0.
    """
    if guess is not None:
        with suppress(NotEstimableError):
            return _maximise_from(guess * design.scale, sets, design, penalty, subject)
    return _maximise_from(np.zeros(len(design.scale)), sets, design, penalty, subject)


def _maximise_from(
    beta: Floats, sets: RiskSets, design: Design, penalty: float | Floats, subject: str
) -> PartialLikelihood:
    if not len(sets.events):
        raise NotEstimableError(f"{subject} cannot be fitted: there is no such event with a positive weight")
    p, n = len(design.scale), len(sets.timeline)
    start = PartialLikelihood(sets, design, penalty, beta)
    if start.value == -math.inf:
        culprit = "weights" if design.offset is None else "offsets or weights"
        raise NotEstimableError(f"{subject} cannot be fitted: the {culprit} differ by too many orders of magnitude")
    solve = PartialLikelihood.wide_step if design.wide and np.all(penalty) else None
    if p >= n and design.wide and solve is None:
        raise NotEstimableError(f"{subject} cannot be fitted to {p:,} columns with {n:,} rows. Set a penalty")
    tolerance = min(max(1e-21 * n**2, 1e-18), 1e-9)  # with many rows, 0.00003 standard errors
    try:
        if solve is None and (flat := start.information.diagonal() < 1e-12 * sets.count.sum()).any():
            raise newton.NoMaximumError("constant", flat)
        return newton.maximise(start.at, start, tolerance=tolerance, solve=solve)
    except newton.NoMaximumError as error:
        columns = _columns(error.involved, design.names)
        raise NotEstimableError(f"{subject} {_FAULTS[error.fault].format(columns)}") from None


_SEPARATION = (
    "{} separating those with the event from the others at risk, as a category without events or an extreme value "
    "does. Merge rare categories or causes, drop the column or set a penalty"
)
_FAULTS = {
    "constant": "cannot be fitted: {} constant among those at risk. Drop the column, or set a penalty",
    "collinear": "cannot be fitted: {} collinear among those at risk. Drop one, or set a penalty",
    "unbounded": f"has no finite estimate: {_SEPARATION}",
    "unconverged": f"did not converge: {_SEPARATION}",
}


def _columns(chosen: Bools, names: Sequence[str]) -> str:
    listed = [repr(name) for name, is_chosen in zip(names, chosen, strict=True) if is_chosen]
    more = f" and {len(listed) - 10:,} more" if len(listed) > 10 else ""
    return f"column {listed[0]} is" if len(listed) == 1 else f"columns {', '.join(listed[:10])}{more} are"
