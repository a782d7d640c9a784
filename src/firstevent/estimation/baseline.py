"""Baseline hazards, with tied events taken one at a time.

A product limit over Efron's summed steps overstates risks when many events tie. So the m events at one time, of
whatever causes, make m *sub-steps*. At the l-th, from 0, cause k has the hazard

    (W_k/m) / (R_k − (l/m)·R_k^tied)

with W_k the weight of its events, R_k the sum of w·exp(xβ_k) over the risk set, and R_k^tied that sum over all m
events. With β = 0 this gives the Aalen–Johansen estimate exactly, and without ties it is Breslow's baseline.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from firstevent.core.arrays import head_sums
from firstevent.core.jit import kernel
from firstevent.core.ties import count_through
from firstevent.core.types import Floats, Ints
from firstevent.estimation.partial_likelihood import PartialLikelihood
from firstevent.estimation.risk_sets import RiskSets

COARSENESS = 0.05
"""The relative spacing of the values to which `coarsen` rounds."""


@dataclass(frozen=True, eq=False)
class SubSteps:
    """One cause's baseline at each term of `sets`, whose ties are the events that share their sub-steps.

    Attributes
    ----------
    size : each term's denominator
    steps : each term's hazard
    """

    sets: RiskSets
    size: Floats
    steps: Floats

    @classmethod
    def of(cls, fit: PartialLikelihood, *, share_ties: bool) -> SubSteps:
        """The baseline of `fit`; if it is to `share_ties`, events of the other causes take part in them."""
        own, timeline = fit.sets, fit.sets.timeline
        time, code = timeline.time, timeline.code
        if not (share_ties and ((time[1:] == time[:-1]) & (code[1:] != code[:-1]) & (code[1:] > 0)).any()):
            return cls(own, fit.size, fit.jumps)
        sets = RiskSets(timeline, code > 0, own.strata)
        size = np.maximum(sets.sums(fit.relative, timeline.weight), 1e-300)
        return cls(sets, size, sets.tie_mean(sets.event_weight * own.is_event[sets.events]) / size)

    @property
    def phases(self) -> Floats:
        """How far through its tie each term is: (l + ½)/m."""
        terms = np.arange(len(self.steps), dtype=float)
        return _phases(np.unique(self.sets.tie_mean(terms), return_counts=True)[1])


@dataclass(frozen=True, eq=False)
class Baseline:
    """One cause's baseline hazard in each stratum.

    Attributes
    ----------
    times : the times at which it steps, by stratum and then ascending
    steps : the whole step at each
    counts : the number of sub-steps in each, m
    decline : R^tied/R, so that the l-th sub-step is proportional to 1/(1 − decline·l/m)
    bounds : where each stratum's times begin, then their number
    """

    times: Floats
    steps: Floats
    counts: Ints
    decline: Floats
    bounds: Ints

    @classmethod
    def of(cls, sub_steps: SubSteps) -> Baseline:
        """Gather the sub-steps of each time."""
        sets, room = sub_steps.sets, len(sub_steps.steps)
        parts: tuple[Any, ...] = np.empty(room), np.empty(room), np.empty(room, np.int64), np.empty(room)
        bounds = _gather(sets.timeline.time[sets.events], sub_steps.steps, sub_steps.size, sets.bounds, *parts)
        times, steps, counts, decline = (part[: bounds[-1]].copy() for part in parts)
        return cls(times, steps, counts, decline, bounds)

    def cumulative(self, times: Floats, stratum: int = 0) -> Floats:
        """The cumulative hazard at each of `times`."""
        own = slice(*self.bounds[stratum : stratum + 2])
        return head_sums(self.steps[own])[count_through(self.times[own], times)]

    def sub_steps(self, stratum: int) -> tuple[Floats, Floats, Floats]:
        """The time, phase and hazard of each sub-step in `stratum`."""
        own = slice(*self.bounds[stratum : stratum + 2])
        times, steps, counts = self.times[own], self.steps[own], self.counts[own]
        if counts.max(initial=1) == 1:
            return times, np.full(len(times), 0.5), steps
        phases = _phases(counts)
        shape = 1 / (1 - self.decline[own].repeat(counts) * (phases - 0.5 / counts.repeat(counts)))
        shape *= (steps / np.add.reduceat(shape, np.cumsum(counts) - counts)).repeat(counts)
        return times.repeat(counts), phases, shape

    def coarsened(self, factor: float) -> Baseline:
        """This baseline times `factor`, too coarse to tell the relative hazard of any one person."""
        steps = coarsen(self.steps * factor, self.counts, self.bounds)
        return replace(self, steps=steps, decline=np.round(self.decline * 200) / 200)


def merge(times: Sequence[Floats], phases: Sequence[Floats]) -> tuple[Floats, list[Ints]]:
    """Put the sub-steps of several causes in one sequence: its times, and each cause's places in it."""
    time, phase = np.concatenate(times), np.concatenate(phases)
    order = np.argsort(time, kind="stable")
    time = time[order]
    key = np.cumsum(np.diff(time, prepend=-1.0) > 0) + phase[order]
    within = np.argsort(key, kind="stable")
    is_new, place = np.diff(key[within], prepend=-1.0) > 0, np.empty(len(time), np.intp)
    place[order[within]] = np.cumsum(is_new) - 1
    return time[is_new], np.split(place, np.cumsum([len(each) for each in times[:-1]], dtype=np.intp))


def merged_jumps(baselines: Sequence[Baseline], strata: Sequence[int]) -> tuple[Floats, Floats]:
    """The times of all the causes' sub-steps, each in its stratum, and their hazards, of shape (sub-steps, causes)."""
    sub_steps = [baseline.sub_steps(stratum) for baseline, stratum in zip(baselines, strata, strict=True)]
    times, places = merge([each[0] for each in sub_steps], [each[1] for each in sub_steps])
    jumps = np.zeros((len(times), len(baselines)))
    for k, (_, _, steps) in enumerate(sub_steps):
        jumps[places[k], k] = steps
    return times, jumps


@kernel
def coarsen(steps: Floats, counts: Ints, bounds: Ints) -> Floats:
    """Round each step to within 2.5% of one of its sub-steps, and carry the remainder into the next.

    The reciprocals of two neighbouring exact steps differ by one person's w·exp(xβ). Rounding hides that, and the
    carrying keeps every cumulative sum within one rounding error of the exact one.
    """
    result = np.zeros(len(steps))
    for s in range(len(bounds) - 1):
        remainder = 0.0
        for u in range(bounds[s], bounds[s + 1]):
            wanted, spacing = steps[u] + remainder, COARSENESS / counts[u]
            if wanted > 0:
                result[u] = np.exp(np.rint(np.log(wanted) / spacing) * spacing)
            remainder = wanted - result[u]
    return result


@kernel
def _gather(
    time: Floats, hazard: Floats, size: Floats, terms: Ints, times: Floats, steps: Floats, counts: Ints, decline: Floats
) -> Ints:
    """Fill in the parts of a `Baseline`, from the sub-steps and the first of the `terms` of each stratum.

    Returns its bounds. Times at which only other causes have events are left out.
    """
    bounds, u = np.zeros(len(terms), np.int64), 0
    for s in range(len(terms) - 1):
        first, step = terms[s], 0.0
        for e in range(terms[s], terms[s + 1]):
            step += hazard[e]
            if e + 1 == terms[s + 1] or time[e + 1] != time[e]:
                times[u], steps[u], counts[u] = time[e], step, e + 1 - first
                decline[u] = min(max((1 - size[e] / size[first]) * counts[u] / max(counts[u] - 1, 1), 0), 1)
                first, step, u = e + 1, 0.0, u + (step > 0)
        bounds[s + 1] = u
    return bounds


def _phases(counts: Ints) -> Floats:
    rank = np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts)
    return (rank + 0.5) / counts.repeat(counts)
