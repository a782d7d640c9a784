"""A table of hazards with few rows that gives the risks of a product limit over every event.

Reading the cumulative hazards off at a few times would not do: for someone at high risk, the order in which the causes'
events fell matters. So the rows before each horizon are fitted, by least squares, to the risks at that horizon of a
spread of imagined people. They stay close to the baseline, and none of them is anybody's event.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
lazy from scipy.optimize import least_squares

from firstevent.core.arrays import divide
from firstevent.core.errors import NotEstimableError
from firstevent.core.ties import count_through
from firstevent.core.types import Floats, Ints
from firstevent.estimation.absolute_risk import product_limit_risks
from firstevent.models.equation.tables import interval_risks, significant

TOLERANCE, PROMISED = 7e-4, 1e-3
"""The error among the imagined people at which no more rows are tried, and that above which a table is refused."""

N_FITTED, N_WORST = 200, 100
"""The imagined people to whom rows are fitted at first; and the worst served, who join them after each try."""

PLAIN_SIZES, SIZES = (1, 2, 3, 4, 6), (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
"""The numbers of rows that are tried before each horizon: first without steps, and then with them."""

type Correct = Callable[[int, Floats], Floats]
"""Recalibrates risks of shape (n, causes), at the horizon with a given number."""


@dataclass(frozen=True, eq=False)
class ShortTable:
    """At each of `times`, the causes' `cumulative` hazards and the `steps` of its interval, which may be infinite."""

    times: Floats
    cumulative: Floats
    steps: Floats


def shortened(times: Floats, jumps: Floats, horizons: Floats, highest: Floats, correct: Correct | None) -> ShortTable:
    """A short table whose risks at `horizons` are those of a baseline, or `NotEstimableError` if there is none.

    Parameters
    ----------
    times, jumps : when each step of the baseline comes, and the causes' hazards in it, of shape (steps, causes)
    highest : for each cause, the largest log relative hazard for which the tolerance has to hold
    correct : a recalibration, if it is to hold for the corrected risks
    """
    stops, n_causes = count_through(times, horizons), len(highest)
    n_people = min(250 * 2**n_causes, 4000)
    depths = np.maximum(np.random.default_rng(0).uniform(-0.1, 1.1, (n_people, n_causes)), 0)
    spread = np.maximum(highest + np.log(jumps[: stops[-1]].sum(axis=0) + 1e-9) + 3, 5)  # down to a small hazard
    log_relative = highest - np.where(depths > 1, 30, depths * spread)
    wanted = product_limit_risks(jumps, log_relative, stops) if stops[-1] else np.zeros((*depths.shape, len(stops)))
    risks, so_far, rows = np.zeros(depths.shape), np.zeros(n_causes), []
    for k, ((first, stop), ends) in enumerate(zip(pairwise([0, *stops]), pairwise([0.0, *horizons]), strict=True)):
        people = _People(np.exp(log_relative), risks, wanted[:, :, k], correct and partial(correct, k))
        cumulative, steps, error = _fewest_rows(people, jumps[first:stop], so_far)
        if not error <= PROMISED:
            raise NotEstimableError(
                f"no short table of hazards gives this model's risks at {ends[1]:.12g} to within {PROMISED}: the best "
                f"is off by {error:.2g} for those at the highest risk, whose risks turn on single events. Choose an "
                "earlier horizon, merge causes or set a penalty; or use save_model for the model itself"
            )
        rises = cumulative - so_far
        rows.append((_times_of(rises.sum(axis=1), times[first:stop], jumps[first:stop], *ends), cumulative, steps))
        risks, so_far = people.risks_after(np.diff(rises, axis=0, prepend=0), steps), cumulative[-1]
    return ShortTable(*(np.concatenate(each) for each in zip(*rows, strict=True)))


@dataclass(frozen=True, eq=False)
class _People:
    """Their `relative` hazards, their `risks` at the last horizon and those `wanted` at the next, by cause."""

    relative: Floats
    risks: Floats
    wanted: Floats
    correct: Callable[[Floats], Floats] | None

    def __getitem__(self, rows: Ints) -> _People:
        return replace(self, relative=self.relative[rows], risks=self.risks[rows], wanted=self.wanted[rows])

    def chances(self, rises: Floats, steps: Floats) -> Floats:
        """The risks within each row, which has these `rises` in the hazards; of shape (rows, people, causes)."""
        return interval_risks(rises[:, None] * self.relative, steps[:, None])

    def reached(self, chances: Floats) -> Floats:
        """The chance of being event-free at the start of each row."""
        return np.cumprod(np.vstack([1 - self.risks.sum(axis=1), 1 - chances[:-1].sum(axis=2)]), axis=0)

    def risks_after(self, rises: Floats, steps: Floats) -> Floats:
        """The risks after all the rows."""
        chances = self.chances(rises, steps)
        return self.risks + np.einsum("ri,rik->ik", self.reached(chances), chances)

    def gaps(self, risks: Floats) -> Floats:
        """How far `risks` are from those wanted, once both are corrected."""
        return self.correct(risks) - self.correct(self.wanted) if self.correct else risks - self.wanted


def _fewest_rows(people: _People, jumps: Floats, so_far: Floats) -> tuple[Floats, Floats, float]:
    """The rounded cumulative hazards, on from those `so_far`, and the steps that give the wanted risks; their error."""
    if not jumps.any():
        return so_far[None], np.array([np.inf]), float(np.abs(people.gaps(people.risks)).max())
    reach = (1 - people.wanted.sum(axis=1)) * (people.relative**2 @ (jumps**2).sum(axis=0)) / 2
    sizes = [(size, False) for size in PLAIN_SIZES if reach.max() < TOLERANCE] + [(size, True) for size in SIZES]
    fitted, tried = np.arange(N_FITTED), []
    for size, in_steps in sizes:
        rises, steps = _Rows(people[fitted], jumps, size, in_steps).fit()
        cumulative = significant(so_far + np.cumsum(rises, axis=0), 5)
        steps = np.where(steps < 1e4, significant(steps, 4), np.inf)
        risks = people.risks_after(np.diff(cumulative, axis=0, prepend=so_far[None]), steps)
        errors = np.abs(people.gaps(risks)).max(axis=1)
        tried.append((cumulative, steps, float(errors.max())))
        if errors.max() <= TOLERANCE:
            break
        fitted = np.union1d(fitted, np.argsort(errors)[-N_WORST:])
    return min(tried, key=lambda each: each[2])


class _Rows:
    """Least squares for `size` rows. They start as the baseline's.

    Half of the rows go by the number of events, closest at the start, where those at the highest risk have theirs. The
    other half go by the hazard, which late in follow-up rises in a few large steps.

    A row has a parameter for each cause's rise and one for its steps. All start at 1, and a ridge keeps them near it.
    """

    def __init__(self, people: _People, jumps: Floats, size: int, in_steps: bool) -> None:
        sums = np.cumsum(np.vstack([0 * jumps[:1], jumps]), axis=0)
        passed, hazard = np.arange(len(sums)), divide(sums, sums[-1]).sum(axis=1)
        progress = (passed / passed[-1]) ** 0.7 + hazard / hazard[-1]
        ends = np.interp(np.linspace(0, 2, size + 1), progress, passed)
        start = np.diff([np.interp(ends, passed, column) for column in sums.T]).T
        self._people, self._scale = people, start + 0.05 * np.outer(np.diff(ends) / len(jumps), sums[-1])
        self._counts = np.maximum(np.diff(ends), 1) if in_steps else np.full(size, np.inf)

    def fit(self) -> tuple[Floats, Floats]:
        """The rises and the steps."""
        start = np.ones(self._scale.size + len(self._scale))
        return self._unpacked(
            least_squares(self._residuals, start, self._jacobian, ftol=1e-3, max_nfev=40, tr_solver="lsmr").x
        )

    def _unpacked(self, beta: Floats) -> tuple[Floats, Floats]:
        squares = beta.reshape(len(self._scale), -1) ** 2
        return squares[:, :-1] * self._scale, 1 + (self._counts - 0.99) / squares[:, -1]

    def _residuals(self, beta: Floats) -> Floats:
        gaps = self._people.gaps(self._people.risks_after(*self._unpacked(beta)))
        return np.concatenate([gaps.ravel() / TOLERANCE, beta - 1])

    def _jacobian(self, beta: Floats) -> Floats:
        people = self._people
        risks = people.risks_after(*self._unpacked(beta))
        nudged = risks - 0.01 * np.minimum(risks, 1 - risks)
        per_risk = divide(people.gaps(risks) - people.gaps(nudged), risks - nudged)
        slopes = (self._slopes(beta) * per_risk).reshape(len(beta), -1)
        return np.vstack([slopes.T / TOLERANCE, np.eye(len(beta))])

    def _slopes(self, beta: Floats) -> Floats:
        """The derivatives of the risks, of shape (rows, parameters of a row, people, causes).

        If a row's chances c move by dc, the risks move by S·(dc − G·Σdc). S is the chance of reaching that row, and G
        the risks from its end, ``G_r = c_{r+1} + (1 − Σc_{r+1})·G_{r+1}``.
        """
        people, size = self._people, len(self._scale)
        chances = people.chances(*self._unpacked(beta))
        later = np.zeros_like(chances)
        for r in range(size - 2, -1, -1):
            later[r] = chances[r + 1] + (1 - chances[r + 1].sum(axis=1, keepdims=True)) * later[r + 1]
        nudges = 1e-7 * np.tile(np.eye(len(beta) // size), size)
        moves = np.stack([people.chances(*self._unpacked(beta + nudge)) - chances for nudge in nudges], axis=1) / 1e-7
        return people.reached(chances)[:, None, :, None] * (moves - later[:, None] * moves.sum(axis=3, keepdims=True))


def _times_of(rises: Floats, times: Floats, jumps: Floats, start: float, end: float) -> Floats:
    """Round times, the last being `end`, by about which the baseline's hazards have risen by `rises` since `start`."""
    reached = np.interp(rises[:-1], np.append(0, jumps.sum(axis=1).cumsum()), np.append(start, times))
    marks = 0.95 * np.array([start, *reached, end]) + 0.05 * np.linspace(start, end, len(rises) + 1)
    inner = []
    for time, room in zip(marks[1:-1], np.minimum(np.diff(marks)[:-1], np.diff(marks)[1:]), strict=True):
        inner.append(round(float(time), math.ceil(-math.log10(room / 2))))
    return np.array([*inner, end])
