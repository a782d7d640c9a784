"""What the variance of a predicted risk needs, without the training rows.

Each baseline is cut into a few blocks of at least ten events. The parameters are each cause's β, and the mean
logarithm of each block's steps for someone with the mean covariates. Their covariance comes from the influence values,
so it allows for weights, clusters and censoring curves. Within a block, steps vary about that mean as Poisson counts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from firstevent.core.arrays import row_blocks, sums_by
from firstevent.core.ties import count_through
from firstevent.core.types import Floats, Ints
from firstevent.estimation.partial_likelihood import PartialLikelihood
from firstevent.estimation.rubin import between_covariance

MOST_BLOCKS, EVENTS_PER_BLOCK, MOST_PARAMETERS = 12, 10, 600
_CELLS, _ROWS = 100, 1024  # the stretches of time over which gradients are taken as constant; people at once

type People = tuple[Sequence[Floats], Floats]
"""Each cause's design matrix, and the log relative hazards, of shape (n, K)."""


@dataclass(frozen=True, eq=False)
class CoarseCovariance:
    """The covariance of the parameters, cause after cause: β, and then the blocks of each stratum.

    Attributes
    ----------
    centres : each cause's mean covariates
    ends, n_events : for each cause, the time at which each block ends, and its number of events
    bounds : for each cause, the first block of each stratum, then the number of blocks
    """

    covariance: Floats
    centres: list[Floats]
    ends: list[Floats]
    n_events: list[Ints]
    bounds: list[Ints]

    @classmethod
    def of(cls, fits: Sequence[Sequence[PartialLikelihood]]) -> CoarseCovariance | None:
        """From the fits of each cause to each imputation; None if columns and strata are too many."""
        room = MOST_PARAMETERS - sum(len(own[0].beta) for own in fits)
        most = min(room // sum(len(own[0].sets.bounds) - 1 for own in fits), MOST_BLOCKS)
        if most < 2:
            return None
        blocks, centres = [_blocks(own[0], most) for own in fits], [own[0].design.centre for own in fits]
        values, within = [], []
        for one in zip(*fits, strict=True):
            parts = [_parameters(*each) for each in zip(one, blocks, centres, strict=True)]
            values.append(np.concatenate([value for value, _ in parts]))
            within.append(one[0].sets.timeline.covariance(np.vstack([influence for _, influence in parts])))
        between = between_covariance(values) if len(values) > 1 else 0.0
        sets = [own[0].sets for own in fits]
        ends = [each.timeline.time[each.events[own[1:] - 1]] for each, own in zip(sets, blocks, strict=True)]
        bounds = [np.searchsorted(own, each.bounds) for each, own in zip(sets, blocks, strict=True)]
        return cls(np.mean(within, axis=0) + between, centres, ends, [np.diff(own) for own in blocks], bounds)

    def variance(
        self, index: int, horizon: float, strata: Sequence[int], steps: tuple[Floats, Floats], people: People
    ) -> Floats:
        """The variance of the risk of the cause at `index`, for `people` who share their `strata`.

        `steps` are the times and the hazards of the baselines' sub-steps, as from `merged_jumps`.
        """
        (times, jumps), (X, log_relative) = steps, people
        if not (stop := int(count_through(times, horizon))):
            return np.zeros(len(log_relative))
        n_cells, variance = min(stop, _CELLS), np.zeros(len(log_relative))
        cell = np.minimum(np.arange(len(times)) * n_cells // stop, n_cells)  # the last is past the horizon
        tables = [self._table(j, s, times, jumps[:, j], cell, n_cells) for j, s in enumerate(strata)]
        chosen = np.concatenate([table.places for table in tables])
        covariance, hazards = self.covariance[np.ix_(chosen, chosen)], np.array([t.steps.sum(axis=1) for t in tables])
        for rows in row_blocks(len(variance), _ROWS):
            gradient = []
            on_steps = _gradients(np.exp(np.minimum(log_relative[rows], 100.0)), hazards, index)
            for g, x, centre, table in zip(on_steps, X, self.centres, tables, strict=True):
                on_blocks = g @ table.steps
                gradient += [on_blocks.sum(axis=1)[:, None] * (x[rows] - centre), on_blocks]
                variance[rows] += (g**2 @ table.squares - on_blocks**2) @ (1 / table.n_events)
            stacked = np.hstack(gradient)
            variance[rows] += np.sum(stacked @ covariance * stacked, axis=1)
        return np.maximum(variance, 0)

    def _table(self, j: int, stratum: int, times: Floats, steps: Floats, cell: Ints, n_cells: int) -> _Table:
        start, p = sum(len(self.centres[k]) + len(self.ends[k]) for k in range(j)), len(self.centres[j])
        blocks = np.arange(*self.bounds[j].take([stratum, stratum + 1], mode="clip"))
        own, shape = (steps > 0) & (len(blocks) > 0), (n_cells + 1, len(blocks))
        key = cell[own] * len(blocks) + np.searchsorted(self.ends[j][blocks[:-1]], times[own])
        counts, sums, squares = (
            sums_by(key, steps[own] ** power, math.prod(shape)).reshape(shape) for power in range(3)
        )
        # A step's variance is its square over its events, which are not kept. Either these are even over the block's
        # steps, or the risk set is even and they go with the steps. The wrong guess overstates the variance.
        even_events, even_risk_set = squares[:-1] * counts.sum(axis=0), sums[:-1] * sums.sum(axis=0)
        squares = np.where(even_events.sum(axis=0) < even_risk_set.sum(axis=0), even_events, even_risk_set)
        places = start + np.append(np.arange(p), p + blocks)
        return _Table(places, sums[:-1], squares, self.n_events[j][blocks])


class _Table(NamedTuple):
    """One cause in one stratum. By cell and block: its steps, and their variances times the block's events."""

    places: Ints
    steps: Floats
    squares: Floats
    n_events: Ints


def _gradients(relative: Floats, hazards: Floats, index: int) -> list[Floats]:
    """As `risk_variance.risk_gradients`, but at the middle of cells of time within which `hazards` are constant."""
    total = relative @ hazards
    survival = np.exp(total - np.cumsum(total, axis=1))
    leaving = -np.expm1(-total) * survival
    rise = leaving * relative[:, index, None] * hazards[index] / np.maximum(total, 1e-300)
    lost = np.cumsum(rise, axis=1) - rise / 2 - rise.sum(axis=1, keepdims=True)
    return [(survival - leaving / 2 + lost if j == index else lost) * e[:, None] for j, e in enumerate(relative.T)]


def _blocks(fit: PartialLikelihood, most: int) -> Ints:
    """The first term of each block, then the number of terms. Tied events stay together."""
    sets, firsts = fit.sets, [fit.sets.bounds]
    for first, last in pairwise(sets.bounds):
        count = min((last - first) // EVENTS_PER_BLOCK, most)
        starts = sets.starts[first:last]
        firsts.append(first + np.searchsorted(starts, starts[np.arange(1, count) * (last - first) // max(count, 1)]))
    return np.unique(np.concatenate(firsts))


def _parameters(fit: PartialLikelihood, blocks: Ints, centre: Floats) -> tuple[Floats, Floats]:
    """One cause's parameters, and their influence values, of shape (parameters, n)."""
    share = fit.sets.count / np.add.reduceat(fit.sets.count, blocks[:-1]).repeat(np.diff(blocks))
    influence = [fit.coef_influence.T]
    for first, last in pairwise(blocks):
        on_jumps = np.zeros(len(share))
        on_jumps[first:last] = share[first:last] / fit.jumps[first:last]
        influence.append(fit.influence(on_jumps, (centre - fit.design.centre) / fit.design.scale)[None])
    fit.release()
    levels = np.add.reduceat(share * np.log(fit.jumps), blocks[:-1]) + centre @ fit.coef - fit.reference
    return np.append(fit.coef, levels), np.vstack(influence)
