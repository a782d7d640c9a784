"""The piecewise-exponential likelihood of one cause, whose log hazard is ``baseline[j] + level + trend·phi[j]``."""

from dataclasses import dataclass, replace

import numpy as np

from firstevent.core.jit import kernel
from firstevent.core.types import Bools, Floats, Ints, Singles

_PSEUDO_EVENTS = 10

type _People = tuple[Floats, Floats, Ints, Bools, Floats, Floats, Floats, Floats]
type _Derivatives = tuple[Singles, Singles, Floats, Floats]


@dataclass(frozen=True)
class Spells:
    """Each person's time at risk on the clock, and whether it ended in the cause.

    Attributes
    ----------
    edges : the readings between which hazards are constant
    phi : for each bin, a line in its number that is 0 at the cause's average event
    last : the bin in which each spell stops
    """

    edges: Floats
    phi: Floats
    start: Floats
    stop: Floats
    last: Ints
    case: Bools
    weight: Floats

    @classmethod
    def of(cls, edges: Floats, start: Floats, stop: Floats, case: Bools, weight: Floats) -> Spells:
        """Place the spells in their bins; at least one must be a case."""
        last = np.searchsorted(edges[1:-1], stop)
        number = np.arange(len(edges) - 1)
        phi = (number - np.average(last[case], weights=weight[case])) * (4 / max(len(number), 3))
        return cls(edges, phi, start, stop, last, case, weight)

    def __getitem__(self, rows: Ints | slice) -> Spells:
        return replace(
            self, **{name: getattr(self, name)[rows] for name in ("start", "stop", "last", "case", "weight")}
        )

    @property
    def events(self) -> Floats:
        """The weight of the cases in each bin."""
        return np.bincount(self.last, self.weight * self.case, len(self.phi)).astype(float)

    @property
    def exposure(self) -> Floats:
        """Each person's weighted time at risk in each bin."""
        reached = np.minimum(self.stop[:, None], self.edges[1:]) - np.maximum(self.start[:, None], self.edges[:-1])
        return np.maximum(reached, 0) * self.weight[:, None]

    def expected(self, baseline: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """Each person's loss and the expected events in each bin, without the derivatives."""
        unused = np.empty(scores.shape, np.float32)
        return self.derivatives(baseline, scores, unused, unused)

    def calibrated(self, baseline: Floats, scores: Floats) -> Floats:
        """Correct `baseline` so that the expected events match those seen: in all, and in each bin that has many."""
        events, expected = self.events, self.expected(baseline, scores)[1]
        ratio = (events + _PSEUDO_EVENTS) / (expected * (events.sum() / expected.sum()) + _PSEUDO_EVENTS)
        return baseline + np.log(ratio * (events.sum() / (ratio @ expected)))

    def derivatives(
        self, baseline: Floats, scores: Floats, gradient: Singles, hessian: Singles
    ) -> tuple[Floats, Floats]:
        """Fill in the derivatives of the loss in `scores`, all of shape (2, people): level, then trend.

        Returns each person's loss, apart from a term in the baseline, and the expected events in each bin.
        """
        loss, expected = np.empty(len(self.stop)), np.zeros(len(self.phi))
        first, growth = geometric(scores, self.phi)
        people = self.start, self.stop, self.last, self.case, self.weight, scores, first, growth
        _derivatives(self.edges, self.phi, np.exp(baseline), people, (gradient, hessian, loss, expected))
        return loss, expected


def geometric(scores: Floats, phi: Floats) -> tuple[Floats, Floats]:
    """``exp(level + trend·phi)`` as a geometric series: its value in the first bin, and its ratio from bin to bin."""
    level, trend = np.clip(scores, -50, 50)  # far beyond certainty, and short of overflow
    return np.exp(level + trend * phi[0]), np.exp(trend * (phi[1] - phi[0] if len(phi) > 1 else 0.0))


@kernel
def _derivatives(edges: Floats, phi: Floats, hazard: Floats, people: _People, out: _Derivatives) -> None:
    """With μᵢⱼ person i's expected events in bin j and mₖ = Σⱼ μᵢⱼ·φⱼᵏ, the loss is m₀ − case·(level + trend·φ).

    Its gradient is (m₀, m₁) − case·(1, φ), and the diagonal of its Hessian (m₀, m₂).
    """
    start, stop, last, case, weight, scores, first, growth = people
    gradient, hessian, loss, expected = out
    for i in range(len(stop)):
        factor, m0, m1, m2 = first[i] * weight[i], 0.0, 0.0, 0.0
        for j in range(last[i] + 1):
            mean = factor * hazard[j] * max(min(stop[i], edges[j + 1]) - max(start[i], edges[j]), 0.0)
            expected[j] += mean
            m0, m1, m2 = m0 + mean, m1 + mean * phi[j], m2 + mean * phi[j] * phi[j]
            factor *= growth[i]
        seen, at = weight[i] * case[i], phi[last[i]]
        gradient[0, i], gradient[1, i] = m0 - seen, m1 - seen * at
        hessian[0, i], hessian[1, i] = m0, m2
        loss[i] = m0 - seen * (scores[0, i] + scores[1, i] * at)
