"""A table of hazards with few rows that gives the risks of a product limit over every event.

Reading the cumulative hazards off at a few times would not do: for someone at high risk, the order in which the causes'
events fell matters. So the rows before each horizon are fitted, by least squares, to the risks at that horizon of a
spread of imagined people. They stay close to the baseline, and none of them is anybody's event.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from firstevent.core.ties import count_through
from firstevent.core.types import Floats
from firstevent.estimation.absolute_risk import product_limit_risks
from firstevent.models.equation.tables import interval_risks, significant

TOLERANCE = 7e-4
N_PEOPLE = 400

PLAIN_SIZES, SIZES = (1, 2, 3, 4, 6), (1, 2, 3, 4, 6, 8, 12, 16, 24)
"""The numbers of rows that are tried before each horizon: first without steps, and then with them."""


@dataclass(frozen=True, eq=False)
class ShortTable:
    """At each of `times`, the causes' `cumulative` hazards and the `steps` of its interval, which may be infinite.

    Attributes
    ----------
    error : the largest gap between its risks and the product limit's
    """

    times: Floats
    cumulative: Floats
    steps: Floats
    error: float


def shortened(times: Floats, jumps: Floats, horizons: Floats, highest: Floats) -> ShortTable:
    """A short table whose risks at `horizons` are within `TOLERANCE` of those of a baseline, if there is one.

    Parameters
    ----------
    times, jumps : when each step of the baseline comes, and the causes' hazards in it, of shape (steps, causes)
    highest : for each cause, the largest log relative hazard for which the tolerance has to hold
    """
    stops, n_causes = count_through(times, horizons), len(highest)
    depths = np.maximum(np.random.default_rng(0).uniform(-0.1, 1.1, (N_PEOPLE, n_causes)), 0)
    spread = np.maximum(highest + np.log(jumps[: stops[-1]].sum(axis=0) + 1e-9) + 3, 5)  # down to a small hazard
    log_relative = highest - np.where(depths > 1, 30, depths * spread)
    wanted = product_limit_risks(jumps, log_relative, stops) if stops[-1] else np.zeros((*depths.shape, len(stops)))
    span, rows, error = _Span(np.exp(log_relative), np.zeros(depths.shape), np.zeros(n_causes)), [], 0.0
    for k, ((first, stop), ends) in enumerate(zip(pairwise([0, *stops]), pairwise([0.0, *horizons]), strict=True)):
        cumulative, steps, gap = span.shortest(jumps[first:stop], wanted[:, :, k])
        rises = cumulative - span.cumulative
        rows.append((_times_of(rises.sum(axis=1), times[first:stop], jumps[first:stop], *ends), cumulative, steps))
        span = _Span(span.relative, span.risks_after(np.diff(rises, axis=0, prepend=0), steps), cumulative[-1])
        error = max(error, gap)
    labels, cumulative, steps = (np.concatenate(each) for each in zip(*rows, strict=True))
    return ShortTable(labels, cumulative, steps, error)


@dataclass(frozen=True, eq=False)
class _Span:
    """The rows from one horizon to the next, given the people's `risks` and the `cumulative` hazards so far."""

    relative: Floats
    risks: Floats
    cumulative: Floats

    def risks_after(self, rises: Floats, steps: Floats) -> Floats:
        """The people's risks after rows with these `rises` in the hazards."""
        chances = interval_risks(rises[:, None] * self.relative, steps[:, None])
        reached = np.cumprod(np.vstack([1 - self.risks.sum(axis=1), 1 - chances[:-1].sum(axis=2)]), axis=0)
        return self.risks + np.einsum("ri,rik->ik", reached, chances)

    def shortest(self, jumps: Floats, wanted: Floats) -> tuple[Floats, Floats, float]:
        """The rounded cumulative hazards and steps of the fewest rows that give the `wanted` risks; and their error."""
        if not jumps.any():
            return self.cumulative[None], np.array([np.inf]), 0.0
        reach = (1 - wanted.sum(axis=1)) * (self.relative**2 @ (jumps**2).sum(axis=0)) / 2
        sizes = [(size, False) for size in PLAIN_SIZES if reach.max() < TOLERANCE] + [(size, True) for size in SIZES]
        tried = []
        for size, in_steps in sizes:
            rises, steps = self._fitted(jumps, wanted, size, in_steps)
            cumulative = significant(self.cumulative + np.cumsum(rises, axis=0), 4)
            steps = np.where(steps < 1e4, significant(steps, 3), np.inf)
            risks = self.risks_after(np.diff(cumulative, axis=0, prepend=self.cumulative[None]), steps)
            tried.append((cumulative, steps, float(np.abs(risks - wanted).max())))
            if tried[-1][2] <= TOLERANCE:
                break
        return min(tried, key=lambda each: each[2])

    def _fitted(self, jumps: Floats, wanted: Floats, size: int, in_steps: bool) -> tuple[Floats, Floats]:
        """The rises and steps of `size` rows. They start as the baseline's, over intervals that grow longer."""
        from scipy.optimize import least_squares

        sums, ends = np.cumsum(np.vstack([0 * jumps[:1], jumps]), axis=0), len(jumps) * np.linspace(0, 1, size + 1) ** 2
        start = np.diff([np.interp(ends, np.arange(len(sums)), column) for column in sums.T]).T
        scale = start + 0.05 * np.outer(np.diff(ends) / len(jumps), sums[-1])
        counts = np.maximum(np.diff(ends), 1)

        def unpacked(x: Floats) -> tuple[Floats, Floats]:
            steps = 1 + (counts - 0.99) / x[start.size :] ** 2 if in_steps else np.full(size, np.inf)
            return x[: start.size].reshape(start.shape) ** 2 * scale, steps

        def residuals(x: Floats) -> Floats:
            gaps = (self.risks_after(*unpacked(x)) - wanted).ravel() / TOLERANCE
            return np.concatenate([gaps, x - 1])  # the second part keeps the rows near the baseline

        x = np.ones(start.size + size * in_steps)
        return unpacked(least_squares(residuals, x, ftol=1e-3, max_nfev=40).x)


def _times_of(rises: Floats, times: Floats, jumps: Floats, start: float, end: float) -> Floats:
    """Round times, the last being `end`, by about which the baseline's hazards have risen by `rises` since `start`."""
    reached = np.interp(rises[:-1], np.append(0, jumps.sum(axis=1).cumsum()), np.append(start, times))
    marks = 0.95 * np.array([start, *reached, end]) + 0.05 * np.linspace(start, end, len(rises) + 1)
    inner = []
    for time, room in zip(marks[1:-1], np.minimum(np.diff(marks)[:-1], np.diff(marks)[1:]), strict=True):
        inner.append(round(float(time), math.ceil(-math.log10(room / 2))))
    return np.array([*inner, end])
