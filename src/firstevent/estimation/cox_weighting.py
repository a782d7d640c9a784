"""Censoring weights from a Cox model, and their influence values, in two sweeps of each period's risk set.

Everything is in time order. A period has coefficients β and a baseline step J_e at each of its censorings e. With r
the relative hazard and Λ_i the sum of the steps up to row i's end or the horizon, −log G_i sums r_i·Λ_i over periods.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from firstevent.core.arrays import head_sums
from firstevent.core.errors import NotEstimableError
from firstevent.core.jit import kernel, summing_kernel
from firstevent.core.timeline import Timeline
from firstevent.core.types import Floats, Ints
from firstevent.estimation.partial_likelihood import PartialLikelihood
from firstevent.estimation.weighting import Weighting

_BLOCK = 1024  # most rows outlast a period, and are taken this many at a time in vector steps


@dataclass(frozen=True, eq=False)
class Period:
    """What the weights need of one period's `PartialLikelihood`, under the names that it and its risk sets use.

    Attributes
    ----------
    start : the first position in any risk set; `relative` and `last` begin there
    last : the number of terms up to each row's end. It stops at the first row that has them all.
    shrinkage : the penalty's part of the score, per row
    """

    z: Floats
    start: int
    relative: Floats
    last: Ints
    events: Ints
    ties: Ints
    jumps: Floats
    size: Floats
    means: Floats
    information: Floats
    shrinkage: Floats

    @classmethod
    def of(cls, fit: PartialLikelihood) -> Period:
        """Keep that much of `fit`."""
        sets, z, start = fit.sets, fit.design.z, int(fit.sets.starts[0])
        relative, last = fit.relative[start:].copy(), sets.last[start : sets.starts[-1] + 1].copy()
        terms = sets.events.astype(np.int32), sets.ties, fit.jumps, fit.size, fit.means
        return cls(z, start, relative, last, *terms, fit.information, fit.penalty * fit.beta / z.shape[1])

    def _n_before(self, stop: int) -> int:
        """The number of terms before position `stop`."""
        return int(self.last[min(stop - self.start, len(self.last)) - 1]) if stop > self.start else 0

    def add_hazard(self, stop: int, hazard: Floats) -> None:
        """Add each row's r_i·Λ_i, counting only the terms before position `stop`."""
        n_terms, end = self._n_before(stop), self.start + len(self.last)
        baseline = head_sums(self.jumps[:n_terms])
        hazard[self.start : end] += self.relative[: len(self.last)] * baseline.take(self.last, mode="clip")
        hazard[end:] += self.relative[len(self.last) :] * baseline[-1]

    def add_influence(self, on_hazard: Floats, stop: int, weight: Floats, result: Floats) -> None:
        """Add the influence values of ``Σ on_hazard_i·r_i·Λ_i``, through the steps and through β.

        A step is J_e = w_e/S_e, S_e being the sum of w·r over its risk set. If the sum has the derivatives a_e in J_e
        and b in β, the change in β acts along d = I⁻¹(b − Σ a_e·J_e·z̄_e). Row i then gets ``w_i·r_i`` times
        ``Σ J_e·(d·z̄_e − a_e/S_e − d·z_i)`` over its risk sets. A censored one also gets w_i times
        ``d·z_i − d·z̄_e + a_e/S_e``.
        """
        rows, n_terms = (self.start, self.relative, self.last, self.z), self._n_before(stop)
        on_jumps, on_beta = _derivatives(on_hazard, *rows, self.jumps, n_terms)
        direction = np.linalg.solve(self.information, on_beta - self.means @ (on_jumps * self.jumps))
        centre = direction @ self.means - on_jumps / self.size
        _add_residuals(weight, *rows, self.events, self.ties, self.jumps, centre, direction, result)
        for z, factor in zip(self.z, direction * self.shrinkage, strict=True):
            if factor:  # the penalty is on the standardised scale, which depends on the weights too
                result -= factor * weight * z * z


class CoxWeighting(Weighting):
    """The `Weighting` of a Cox censoring model.

    The IPC weight is w/(n·G(T−|x)) for an event by the horizon, w/(n·G(h−|x)) for a row known to be event-free,
    and 0 for the rest. It is not renormalised, so its sum is only close to 1.
    """

    def __init__(self, timeline: Timeline, periods: list[Period], horizon: float) -> None:
        self.timeline, self.horizon, self._periods, self._stop = timeline, horizon, periods, timeline.stop(horizon)
        self._ipcw = timeline.weight / len(timeline)
        self._ipcw[: self._stop] *= timeline.code[: self._stop] > 0
        hazard = np.zeros(len(timeline))
        for period in periods:
            period.add_hazard(self._stop, hazard)
        hazard *= self._ipcw > 0
        if hazard.max() > 300:
            raise NotEstimableError("the Cox model of censoring gives someone who was observed no chance of it")
        self._ipcw *= np.exp(hazard, out=hazard)

    @property
    def ipcw(self) -> Floats:
        """The share of the population that each row stands for."""
        return self._ipcw

    def at(self, horizon: float) -> Weighting:
        """The weights at another horizon."""
        return CoxWeighting(self.timeline, self._periods, horizon)

    def influence(self, gradient: Floats) -> Floats:
        """The influence values of ``gradient @ ipcw``, the coefficients and the baseline included."""
        terms, weight = gradient * self._ipcw, self.timeline.weight
        result = weight * (-terms.sum() / len(terms))
        result += terms
        for period in self._periods:
            period.add_influence(terms, self._stop, weight, result)
        return result


@summing_kernel
def _derivatives(
    values: Floats, start: int, relative: Floats, last: Ints, z: Floats, jumps: Floats, n_terms: int
) -> tuple[Floats, Floats]:
    """For the first `n_terms`, a_e sums ``values·r`` over the rows that reach term e; b sums ``values·r·Λ·z``."""
    baseline, ending = np.zeros(n_terms + 1), np.zeros(n_terms + 1)
    for e in range(n_terms):
        baseline[e + 1] = baseline[e] + jumps[e]
    on_jumps, on_beta, scratch = np.zeros(len(jumps)), np.zeros(len(z)), np.empty(_BLOCK)
    for begin in range(0, len(relative), _BLOCK):
        r, own, reached = relative[begin : begin + _BLOCK], values[start + begin :], last[begin : begin + _BLOCK]
        each, total = scratch[: len(r)], 0.0
        for i in range(len(reached)):
            counted = min(reached[i], np.uint32(n_terms))
            ending[counted] += own[i] * r[i]
            each[i] = own[i] * r[i] * baseline[counted]
        for i in range(np.uint64(len(reached)), np.uint64(len(r))):  # unsigned indices need no wrap-around check
            total += own[i] * r[i]
            each[i] = own[i] * r[i] * baseline[n_terms]
        ending[n_terms] += total
        for j in range(len(z)):
            column, part = z[j, start + begin :], 0.0
            for i in range(len(r)):
                part += each[i] * column[i]
            on_beta[j] += part
    total = 0.0
    for e in range(n_terms - 1, -1, -1):
        total += ending[e + 1]
        on_jumps[e] = total
    return on_jumps, on_beta


@summing_kernel
def _add_residuals(
    weight: Floats,
    start: int,
    relative: Floats,
    last: Ints,
    z: Floats,
    events: Ints,
    ties: Ints,
    jumps: Floats,
    centre: Floats,
    direction: Floats,
    result: Floats,
) -> None:
    """Add each row's ``∫ (d·z_i − centre) dM_i``, M being its martingale of censoring.

    By Efron's rule the l-th of m tied terms has each of those m rows in its risk set with weight 1 − l/m, and each of
    them has the mean of their `centre`.
    """
    hazard, centred = np.zeros(len(jumps) + 1), np.zeros(len(jumps) + 1)  # ΣJ and ΣJ·centre, after each term
    total = total_centred = 0.0
    for e in range(len(jumps)):
        total, total_centred = total + jumps[e], total_centred + jumps[e] * centre[e]
        hazard[e + 1], centred[e + 1] = total, total_centred
        row = np.uint32(events[e])
        result[row] += weight[row] * (_along(direction, z, row) - centre[e])
    for first, stop in ties:
        mean_centre, hazard_missed, centred_missed = centre[first:stop].mean(), 0.0, 0.0
        for e in range(first, stop):
            hazard_missed += (e - first) / (stop - first) * jumps[e]
            centred_missed += (e - first) / (stop - first) * jumps[e] * centre[e]
        for e in range(first, stop):
            missed = relative[events[e] - start] * (centred_missed - _along(direction, z, events[e]) * hazard_missed)
            result[events[e]] += weight[events[e]] * (centre[e] - mean_centre - missed)
    along = np.empty(_BLOCK)  # d·z
    for begin in range(0, len(relative), _BLOCK):
        r, reached = relative[begin : begin + _BLOCK], last[begin : begin + _BLOCK]
        w, block = weight[start + begin :], result[start + begin :]
        along[:] = 0.0
        for j in range(len(z)):
            column, factor = z[j, start + begin :], direction[j]
            for i in range(len(r)):
                along[i] += factor * column[i]
        for i in range(len(reached)):
            block[i] += w[i] * r[i] * (centred[reached[i]] - along[i] * hazard[reached[i]])
        all_centred, all_hazard = centred[-1], hazard[-1]
        for i in range(np.uint64(len(reached)), np.uint64(len(r))):
            block[i] += w[i] * r[i] * (all_centred - along[i] * all_hazard)


@kernel
def _along(direction: Floats, z: Floats, row: Any) -> float:
    total = 0.0
    for j in range(len(z)):
        total += direction[j] * z[j, row]
    return total
