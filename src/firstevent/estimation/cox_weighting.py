"""Censoring weights from a Cox model, and their influence values, in two sweeps of each period's risk set.

Everything is in time order. A period has coefficients β and a baseline step J_e at each of its censorings e. With r
the relative hazard and Λ_i the sum of the steps up to row i's end or the horizon, −log G_i sums r_i·Λ_i over periods.
"""

from dataclasses import dataclass

import numpy as np

from firstevent.core.arrays import head_sums
from firstevent.core.errors import NotEstimableError
from firstevent.core.jit import summing_kernel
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
    relative : for the rows from ``starts[0]`` on, since earlier ones are in no risk set
    tie : for each term, the first of those tied with it
    shrinkage : the penalty's part of the score, per row
    """

    z: Floats
    relative: Floats
    events: Ints
    starts: Ints
    tie: Ints
    jumps: Floats
    size: Floats
    means: Floats
    information: Floats
    shrinkage: Floats

    @classmethod
    def of(cls, fit: PartialLikelihood) -> "Period":
        """Keep that much of `fit`."""
        sets, z = fit.sets, fit.design.z
        events, starts = sets.events.astype(np.int32), sets.starts.astype(np.int32)
        relative, tie = fit.relative[starts[0] :].copy(), np.searchsorted(starts, starts).astype(np.int32)
        shrinkage = fit.penalty * fit.beta / z.shape[1]
        return cls(z, relative, events, starts, tie, fit.jumps, fit.size, fit.means, fit.information, shrinkage)

    def baseline(self, stop: int) -> Floats:
        """Λ after each number of terms, counting only those before position `stop`."""
        return head_sums(self.jumps * (self.starts < stop))

    def add_influence(self, on_hazard: Floats, stop: int, weight: Floats, result: Floats) -> None:
        """Add the influence values of ``Σ on_hazard_i·r_i·Λ_i``, through the steps and through β.

        A step is J_e = w_e/S_e, S_e being the sum of w·r over its risk set. If the sum has the derivatives a_e in J_e
        and b in β, the change in β acts along d = I⁻¹(b − Σ a_e·J_e·z̄_e). Row i then gets ``w_i·r_i`` times
        ``Σ J_e·(d·z̄_e − a_e/S_e − d·z_i)`` over its risk sets. A censored one also gets w_i times
        ``d·z_i − d·z̄_e + a_e/S_e``.
        """
        on_jumps, on_beta = np.empty(len(self.jumps)), np.zeros(len(self.z))
        _sum_from_starts(on_hazard, self.relative, self.z, self.starts, self.baseline(stop), on_jumps, on_beta)
        on_jumps[self.starts >= stop] = 0.0
        direction = np.linalg.solve(self.information, on_beta - self.means @ (on_jumps * self.jumps))
        centre = direction @ self.means - on_jumps / self.size
        terms = self.jumps, centre, direction
        _add_residuals(weight, self.relative, self.z, self.starts, self.events, self.tie, *terms, result)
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
            spans = np.diff(period.starts, append=len(timeline))
            hazard[period.starts[0] :] += period.relative * period.baseline(self._stop)[1:].repeat(spans)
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
def _sum_from_starts(
    values: Floats, relative: Floats, z: Floats, starts: Ints, baseline: Floats, on_jumps: Floats, on_beta: Floats
) -> None:
    """Going backwards, a_e sums ``values·r`` from term e's start on, and b sums ``values·r·Λ·z``."""
    total, e, tail = 0.0, len(starts), starts[-1] + 1
    for begin in range(tail, len(values), _BLOCK):
        block, r = values[begin : begin + _BLOCK], relative[begin - starts[0] :]
        for i in range(len(block)):
            total += block[i] * r[i]
        for j in range(len(z)):
            column, part = z[j, begin:], 0.0
            for i in range(len(block)):
                part += block[i] * r[i] * column[i]
            on_beta[j] += part * baseline[e]
    for i in range(tail - 1, starts[0] - 1, -1):
        each = values[i] * relative[i - starts[0]]
        total += each
        for j in range(len(z)):
            on_beta[j] += each * baseline[e] * z[j, i]
        while e > 0 and starts[e - 1] == i:
            e -= 1
            on_jumps[e] = total


@summing_kernel
def _add_residuals(
    weight: Floats,
    relative: Floats,
    z: Floats,
    starts: Ints,
    events: Ints,
    tie: Ints,
    jumps: Floats,
    centre: Floats,
    direction: Floats,
    result: Floats,
) -> None:
    """Add each row's ``∫ (d·z_i − centre) dM_i``, M being its martingale of censoring.

    By Efron's rule the l-th of m tied terms has each of those m rows in its risk set with weight 1 − l/m, and each of
    them has the event in every one of these terms with weight 1/m.
    """
    hazard = centred = mean_centre = hazard_missed = centred_missed = 0.0
    e = own = 0
    for i in range(starts[0], events[-1] + 1):
        if e < len(starts) and starts[e] == i:
            first, m = e, 1
            while first + m < len(tie) and tie[first + m] == first:
                m += 1
            mean_centre = hazard_missed = centred_missed = 0.0
            for e in range(first, first + m):
                hazard, centred = hazard + jumps[e], centred + jumps[e] * centre[e]
                hazard_missed += (e - first) / m * jumps[e]
                centred_missed += (e - first) / m * jumps[e] * centre[e]
                mean_centre += centre[e] / m
            e = first + m
        along, r = 0.0, relative[i - starts[0]]
        for j in range(len(z)):
            along += direction[j] * z[j, i]
        residual = r * (centred - along * hazard)
        if own < len(events) and events[own] == i:
            residual += along - mean_centre - r * (centred_missed - along * hazard_missed)
            own += 1
        result[i] += weight[i] * residual
    residuals = np.empty(_BLOCK)
    for begin in range(events[-1] + 1, len(weight), _BLOCK):
        block, w, r_later = result[begin : begin + _BLOCK], weight[begin:], relative[begin - starts[0] :]
        residuals[:] = centred
        for j in range(len(z)):
            column, factor = z[j, begin:], direction[j] * hazard
            for i in range(len(block)):
                residuals[i] -= factor * column[i]
        for i in range(len(block)):
            block[i] += w[i] * r_later[i] * residuals[i]
