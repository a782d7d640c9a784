"""The weighted partial likelihood behind the Cox, Fine–Gray and censoring models, and its derivatives.

An iteration costs O(n·p²). Everything is in time order, and covariates are standardised inside.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np

from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.timeline import Timeline
from firstevent.core.types import Bools, Floats, Ints
from firstevent.estimation.risk_sets import RiskSets

MAX_ITERATIONS = 60
_BLOCK = 8192  # rows at a time, so that temporaries stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Design:
    """Covariates in time order, standardised by their weighted mean and standard deviation.

    Attributes
    ----------
    z : array of shape (p, n); a constant column is all 0
    """

    z: Floats
    centre: Floats
    scale: Floats
    names: Sequence[str]

    @classmethod
    def of(cls, timeline: Timeline, X: Floats, names: Sequence[str], order: Ints | None = None) -> "Design":
        """Standardise the finite (n, p) matrix `X`, whose rows are in time order or are put there by `order`."""
        n, p = X.shape
        z = np.empty((p, n))
        if order is None:
            z[:] = X.T
        elif X.flags.c_contiguous:
            for i in range(0, n, _BLOCK):
                z[:, i : i + _BLOCK] = X.take(order[i : i + _BLOCK], axis=0).T
        else:
            for j in range(p):
                z[j] = X[:, j].take(order)
        weight = timeline.weight
        centre, scale = z @ weight / n, np.empty(p)
        for j, column in enumerate(z):
            column -= centre[j]
            with np.errstate(over="ignore", invalid="ignore"):
                scale[j] = math.sqrt(np.einsum("i,i,i", column, column, weight) / n)
            if not math.isfinite(scale[j]):
                raise InputError(f"column {names[j]!r} of X needs values whose squares are finite; rescale it")
            varies = scale[j] > 1e-11 * abs(centre[j])
            scale[j] = scale[j] if varies else 1.0
            column *= varies / scale[j]
        z[:, weight == 0] = 0.0  # however extreme, these rows must not overflow
        return cls(z, centre, scale, names)


class PartialLikelihood:
    """The log partial likelihood, less ``penalty·Σβ²/2``, at the standardised coefficients `beta`.

    Attributes
    ----------
    shift : the largest linear predictor; the baseline is that of a person who has it
    relative : each row's hazard relative to the baseline
    jumps : each term's step in the baseline cumulative hazard
    """

    def __init__(self, sets: RiskSets, design: Design, penalty: float, observed: Floats, beta: Floats) -> None:
        """`observed` is the weighted sum of the covariates over the events."""
        self.sets, self.design, self.penalty, self._observed, self.beta = sets, design, penalty, observed, beta
        predictor = beta @ design.z
        self.shift = float(predictor.max())
        predictor -= self.shift
        self.relative = np.exp(predictor, out=predictor)
        self._size = sets.sums(self.relative, sets.timeline.weight)
        self.value = -math.inf
        if self._size.min() > 1e-280:
            log_size = sets.count @ np.log(self._size) + sets.count.sum() * self.shift
            self.value = beta @ observed - log_size - penalty * (beta @ beta) / 2
            self.jumps = sets.count / self._size

    def at(self, beta: Floats) -> "PartialLikelihood":
        """The same likelihood at other coefficients."""
        return PartialLikelihood(self.sets, self.design, self.penalty, self._observed, beta)

    def release(self) -> None:
        """Free the arrays with a value for each row that are quickly made again."""
        for name in ("_risk", "_exposure", "_score_influence"):
            vars(self).pop(name, None)

    @cached_property
    def _risk(self) -> Floats:
        return self.relative * self.sets.timeline.weight

    @cached_property
    def _exposure(self) -> Floats:
        """Each row's weighted, expected number of events."""
        exposure = self.sets.spread(self.jumps)
        exposure *= self._risk
        return exposure

    @cached_property
    def _means(self) -> Floats:
        """The mean covariates of each term's risk set, of shape (p, terms)."""
        means = np.empty((len(self.beta), len(self._size)))
        for column, mean in zip(self.design.z, means, strict=True):
            np.divide(self.sets.sums(self._risk, column), self._size, out=mean)
        return means

    @cached_property
    def score(self) -> Floats:
        """The gradient of `value`."""
        return self._observed - self._means @ self.sets.count - self.penalty * self.beta

    @cached_property
    def information(self) -> Floats:
        """Minus the Hessian of `value`."""
        spread = _gram(self.design.z, self._exposure) - _gram(self._means, self.sets.count)
        spread.flat[:: len(spread) + 1] += self.penalty
        return spread

    @cached_property
    def _inverse(self) -> Floats:
        return np.linalg.inv(self.information)

    @property
    def coef(self) -> Floats:
        """The coefficients of the covariates in their own units."""
        return self.beta / self.design.scale

    @property
    def offset(self) -> float:
        """``x @ coef − offset`` is the log hazard relative to the baseline."""
        return float(self.design.centre @ self.coef) + self.shift

    @cached_property
    def _score_influence(self) -> Floats:
        """The derivative of `score` in the logarithm of each case weight, of shape (p, n)."""
        result = np.empty_like(self.design.z)
        for j, (z, mean, out) in enumerate(zip(self.design.z, self._means, result, strict=True)):
            self._along(z, mean, 0.0, out)
            if self.penalty:
                out -= self._penalty_influence(j)
        return result

    def _along(self, z: Floats, mean: Floats, on_size: Floats | float, out: Floats) -> Floats:
        """The influence values of the score of one column `z`, plus those of ``on_size @`` the risk sets' sizes."""
        sets = self.sets
        pulled = self.jumps * mean + on_size
        np.multiply(sets.spread(pulled, out), self._risk, out=out)
        out -= z * self._exposure
        out[sets.events] += sets.event_weight * (z[sets.events] - sets.tie_mean(mean))
        out += sets.estimation_term([(pulled, self.relative, sets.timeline.weight), (-self.jumps, self._risk, z)])
        return out

    def _penalty_influence(self, j: int) -> Floats:
        """The penalty is on the standardised scale, which depends on the weights too."""
        z = self.design.z[j]
        return self.penalty * self.beta[j] / len(z) * self.sets.timeline.weight * z * z

    @cached_property
    def coef_influence(self) -> Floats:
        """The influence values of `coef`, of shape (n, p)."""
        return ((self._inverse / self.design.scale[:, None]) @ self._score_influence).T

    def covariance(self, *, sandwich: bool) -> Floats:
        """The covariance of `coef`: the inverse information, or the sum of squared influence values."""
        inverse = self._inverse / self.design.scale[:, None]
        if not sandwich:
            return inverse / self.design.scale
        sums = self.sets.timeline.unit_sums(self._score_influence.T)
        return inverse @ (sums.T @ sums) @ inverse.T

    def influence(self, on_jumps: Floats, on_beta: Floats) -> Floats:
        """The influence values of ``on_jumps @ jumps + on_beta @ beta``, with `shift` held fixed."""
        sets, per_event = self.sets, on_jumps / self._size
        direction = self._inverse @ (on_beta - self._means @ (on_jumps * self.jumps))
        z = np.dot(direction, self.design.z)
        result = self._along(z, direction @ self._means, -per_event * self.jumps, np.empty(len(z)))
        for j in range(len(direction)) if self.penalty else ():
            result -= direction[j] * self._penalty_influence(j)
        result[sets.events] += sets.event_weight * sets.tie_mean(per_event)
        return result


def check_penalty(penalty: object) -> float:
    """Return a ridge penalty."""
    if isinstance(penalty, bool) or not isinstance(penalty, Real) or not 0 <= float(penalty) < math.inf:
        raise InputError(f"penalty needs a finite, non-negative number, got {penalty!r}")
    return float(penalty)


def maximise(sets: RiskSets, design: Design, penalty: float, subject: str) -> PartialLikelihood:
    """Maximise the likelihood by Newton's method, or raise `NotEstimableError` about `subject`, naming the columns."""
    if not len(sets.events):
        raise NotEstimableError(f"{subject} cannot be fitted: there is no such event with a positive weight")
    observed = np.array([column[sets.events] @ sets.event_weight for column in design.z])
    fit = PartialLikelihood(sets, design, penalty, observed, np.zeros(len(observed)))
    if fit.value == -math.inf:
        raise NotEstimableError(f"{subject} cannot be fitted: the weights differ by too many orders of magnitude")
    basis = _whitening(fit.information, float(sets.count.sum()), design.names, subject)
    previous = math.inf
    enough = min(max(1e-21 * len(sets.timeline) ** 2, 1e-18), 1e-9)  # with many rows, 0.00003 standard errors
    for _ in range(MAX_ITERATIONS):
        curvature, rotation = np.linalg.eigh(basis.T @ fit.information @ basis)  # as a share of that at β = 0
        directions = basis @ rotation
        step = directions @ (fit.score @ directions / np.maximum(curvature, 1e-13))
        gain = float(step @ fit.score)  # the squared length of the step, in standard errors
        if gain < 1e-4 and curvature[0] < 1e-8:  # the likelihood has levelled off instead of peaking
            flat = np.linalg.norm(directions[:, curvature < 1e-8], axis=1)
            raise _diverged(flat, design.names, subject, "has no finite estimate")
        if (gain < enough or previous < 1e-10) and np.abs(step).max() < 1e-4 * (1 + np.abs(fit.beta).max()):
            return fit
        if (better := _climb(fit, step)) is None:
            break
        fit, previous = better, gain
    raise _diverged(fit.beta, design.names, subject, "did not converge")


def _climb(fit: PartialLikelihood, step: Floats) -> PartialLikelihood | None:
    """Take `step`, but no more than doubling large coefficients, and halve it until the likelihood does not fall."""
    step = step / max(np.abs(step).max() / (5 + np.abs(fit.beta).max()), 1.0)
    for halvings in range(25):
        trial = fit.at(fit.beta + step / 2**halvings)
        if trial.value >= fit.value - 1e-11 * (1 + abs(fit.value)):
            return trial
    return None


def _whitening(information: Floats, n_events: float, names: Sequence[str], subject: str) -> Floats:
    """A basis in which `information` is the identity; without one, the columns at fault are named."""
    spread = information.diagonal()
    if (flat := spread < 1e-12 * n_events).any():
        raise NotEstimableError(
            f"{subject} cannot be fitted: {_columns(flat, names)} constant among those at risk. "
            "Drop the column, or set a penalty"
        )
    root = np.sqrt(spread)
    values, vectors = np.linalg.eigh(information / root / root[:, None])
    if values[0] < 1e-11:
        raise NotEstimableError(
            f"{subject} cannot be fitted: {_columns(np.abs(vectors[:, 0]) > 1e-4, names)} collinear among those at "
            "risk. Drop one, or set a penalty"
        )
    return vectors / np.sqrt(values) / root[:, None]


def _diverged(direction: Floats, names: Sequence[str], subject: str, fault: str) -> NotEstimableError:
    involved = np.abs(direction) >= 0.05 * np.abs(direction).max()
    return NotEstimableError(
        f"{subject} {fault}: {_columns(involved, names)} separating those with the event from the others at risk, as "
        "a category without events or an extreme value does. Merge rare categories or causes, "
        "drop the column or set a penalty"
    )


def _columns(chosen: Bools, names: Sequence[str]) -> str:
    listed = [repr(name) for name, is_chosen in zip(names, chosen, strict=True) if is_chosen]
    more = f" and {len(listed) - 10:,} more" if len(listed) > 10 else ""
    return f"column {listed[0]} is" if len(listed) == 1 else f"columns {', '.join(listed[:10])}{more} are"


def _gram(z: Floats, weight: Floats) -> Floats:
    total = np.zeros((len(z), len(z)))
    for i in range(0, len(weight), _BLOCK):
        block = z[:, i : i + _BLOCK]
        total += (block * weight[i : i + _BLOCK]) @ block.T
    return total
