"""Weights for delayed entry, and censoring with it, that depend on the risks: life tables within strata."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import special

from firstevent.core.arrays import divide, head_sums, sums_by
from firstevent.core.jit import kernel
from firstevent.core.outcome import Outcome, unrounded
from firstevent.core.types import Floats, Ints
from firstevent.estimation.life_table import Hazards, LifeTable, TimeInPeriods
from firstevent.estimation.product_limit import weight_at_risk
from firstevent.estimation.weighting import Weighting, for_rows_of

MOST_UNSEEN = 0.1
"""The largest share of everyone's cumulative hazard that may pass, on average, while a stratum has nobody at risk."""

ENOUGH_AT_RISK = 10
"""A stratum with fewer at risk in a period is made up to this many from the model. More would lean on its form."""

MOST_PERIODS = 50


class CensoringStrata:
    """A `CensoringModel` that takes entry and censoring to be independent of the outcome within strata.

    `stratum` numbers the rows, in row order, so that neighbouring strata are alike. At each horizon a stratum whose
    follow-up cannot determine its risks is joined to a neighbour.
    """

    name = "strata"

    def __init__(self, stratum: Ints) -> None:
        self.stratum = stratum

    @classmethod
    def of(cls, scores: Sequence[Floats], n_strata: int) -> CensoringStrata:
        """Cut at quantiles of one score or, within a few levels of a second one, of the first."""
        n_levels = int(np.sqrt(n_strata)) if len(scores) > 1 else 1
        count = n_strata // n_levels
        place, level = _quantile_group(scores[0], count), _quantile_group(scores[-1], n_levels)
        return cls((level * count + np.where(level % 2, count - 1 - place, place)).astype(np.int16))

    def supported(self, y: Outcome, horizon: float) -> Ints:
        """Each row's stratum at `horizon`, after joining."""
        exact, rows = unrounded(y)
        timeline = exact.timeline
        original, joined = self.stratum[rows], np.arange(self.stratum.max() + 1, dtype=np.int16)
        hazard = divide(timeline.weight * (timeline.code > 0), weight_at_risk(timeline))[: timeline.stop(horizon)]
        cumulative = head_sums(hazard)
        weight, stop = timeline.weight_entered(horizon), timeline.stop(horizon)
        while n_left := int(joined[-1]):
            stratum = joined[original]
            unseen = _unseen(stratum, n_left + 1, weight, *timeline.entries, cumulative)
            too_long = unseen > MOST_UNSEEN * cumulative[-1]
            too_long &= np.mean(unseen[stratum[timeline.weight > 0]]) > MOST_UNSEEN * cumulative[-1]
            faulty = np.flatnonzero((sums_by(stratum[stop:], weight[stop:], n_left + 1) == 0) | too_long)
            if not len(faulty):
                break
            worst = faulty[np.argmax(np.abs(faulty - n_left / 2))]  # the outermost joins the next one inwards
            joined -= joined >= (worst if 2 * worst > n_left else worst + 1)
        return joined[self.stratum]

    def weighting(self, y: Outcome, horizon: float) -> Weighting:
        """The weights of `y` at `horizon`."""
        return for_rows_of(y, _Stratified(self, y, horizon))


class _Stratified(Weighting):
    """A life table in each stratum, times that stratum's share of the population at time 0.

    Someone who enters at L has survived to L, and so stands for 1/S(L) people of their stratum at time 0. The rows of
    known status fall in classes: the events of each cause, stratum and period, then each stratum's event-free.
    A period's chance of failing is carried by its own events or, if it has none, by the next ones.
    """

    def __init__(self, model: CensoringStrata, y: Outcome, horizon: float) -> None:
        exact, rows = unrounded(y)
        self._model, self._y, self.timeline, self.horizon = model, y, exact.timeline, horizon
        timeline, weight = self.timeline, self.timeline.weight
        self._stratum = stratum = model.supported(y, horizon)[rows]
        n_strata, stop = int(stratum.max()) + 1, timeline.stop(horizon)
        start, end, edges, n_periods = _periods(exact, horizon)
        self._entry, self._exit = (TimeInPeriods(time, edges, stratum, n_strata) for time in (start, end))
        self._width = np.diff(edges)[:n_periods]

        shape = int(timeline.code.max(initial=1)), n_strata, len(edges) - 1
        self._failed = failed = np.flatnonzero((timeline.code > 0) & (weight > 0) & (end <= edges[-1]))
        self._cell = (timeline.code[failed].astype(np.int64) - 1) * shape[1] * shape[2] + self._exit.cell[failed]
        events = sums_by(self._cell, weight[failed], int(np.prod(shape))).reshape(shape)
        at_risk = self._exposure((weight > 0).astype(float)) / np.diff(edges)
        own = np.where(at_risk > 1e-9, np.minimum(at_risk / ENOUGH_AT_RISK, 1), 0)
        borrowed = (1 - own) * events[:, :, :n_periods].any(axis=2, keepdims=True)  # some row must carry the risk
        unit = weight[failed].mean() if len(failed) else 1.0
        is_first_row = ~timeline.sort(exact.joins[1])
        terms = _terms(sums_by(stratum, (weight > 0).astype(float) * is_first_row), edges, n_periods)
        self._hazards = Hazards(events, self._exposure(weight), terms, own, borrowed, unit)
        self._table = LifeTable(self._hazards.rate[:, :, :n_periods] * self._width)

        stands_for = weight * is_first_row * np.exp(self._entry.integral(self._hazards.rate.sum(axis=0)))
        self._at_origin = stands_for / stands_for.sum()
        self._size = sums_by(stratum, self._at_origin, n_strata)

        self._class = events.size + stratum.astype(np.int64)
        self._class[failed[failed < stop]] = self._cell[failed < stop]
        known = timeline.weight_entered(horizon) * ((timeline.code > 0) | (np.arange(len(weight)) >= stop))
        self._within_class = divide(known, sums_by(self._class, known, events.size + n_strata)[self._class])
        self._carrier = np.arange(events.size).reshape(shape)[:, :, :1] + _next_with_events(events[:, :, :n_periods])

    def _exposure(self, weight: Floats) -> Floats:
        return self._exit.total(weight) - self._entry.total(weight)

    @cached_property
    def ipcw(self) -> Floats:
        failing = self._table.failing * self._size[:, None]
        of_events = sums_by(self._carrier.ravel(), failing.ravel(), self._hazards.rate.size)
        return np.append(of_events, self._table.surviving * self._size)[self._class] * self._within_class

    @property
    def at_origin(self) -> Floats:
        return self._at_origin

    def at(self, horizon: float) -> Weighting:
        return _Stratified(self._model, self._y, horizon)

    def influence(self, gradient: Floats) -> Floats:
        table, rate, size, weight = self._table, self._hazards.rate, self._size, self.timeline.weight
        of_class = sums_by(self._class, gradient * self._within_class, rate.size + len(size))
        on_failing, on_surviving = of_class[self._carrier], of_class[rate.size :]
        of_stratum = (on_failing * table.failing).sum(axis=(0, 2)) + on_surviving * table.surviving
        through_size = self._at_origin * (of_stratum - size @ of_stratum)[self._stratum]

        on_rate = np.zeros(rate.shape) + self._entry.total(through_size)
        on_rate[:, :, : len(self._width)] += table.gradient(on_failing, on_surviving) * size[:, None] * self._width
        on_events, on_exposure, on_unit = self._hazards.gradients(on_rate)
        through_rates = self._exit.integral(on_exposure) - self._entry.integral(on_exposure)
        through_rates[self._failed] += on_events.take(self._cell) + on_unit / (len(self._failed) or 1)
        return self.ipcw * (gradient - of_class[self._class]) + through_size + weight * through_rates


def _periods(y: Outcome, horizon: float) -> tuple[Floats, Floats, Floats, int]:
    """When each row's time at risk starts and ends, the edges of the periods, and how many end by the horizon.

    Periods are short both in time and in events, and go on to the last entry, as later entrants tell the case mix
    too. An event falls midway since the last recorded time, which matters if times are coarse. Those followed from
    time 0 start at −1, so that events at time 0 have a period of their own.
    """
    timeline, entrant = y.timeline, y.timeline.entries[0]
    time, counted, start = timeline.time, timeline.weight > 0, np.full(len(timeline), -1.0)
    horizon = time[: timeline.stop(horizon)].max(initial=horizon)  # times within rounding error of it count
    if timeline.entry is not None:
        start[entrant] = timeline.entry[entrant]
    entries, exits = start[counted & ~timeline.sort(y.joins[1])], time[counted & ~timeline.sort(y.joins[0])]
    first, failed = max(entries.min(), 0.0), counted & (timeline.code > 0)
    recorded = np.unique(np.concatenate([[-1.0, min(first, horizon)], entries, exits]))
    end = np.where(failed, (time + recorded[np.searchsorted(recorded, time) - 1]) / 2, time)

    event_times = time[failed & (time <= horizon)]
    shares = np.linspace(0, 1, int(np.clip(np.cbrt(len(event_times)), 2, MOST_PERIODS)) + 1)
    cuts = [[-1.0, horizon], first + shares * (horizon - first), horizon + shares * max(entries.max() - horizon, 0)]
    if len(event_times):
        cuts.append(np.quantile(event_times, shares[1:-1] ** 2, method="lower"))
    edges = np.unique(recorded[np.searchsorted(recorded, np.concatenate(cuts), side="right") - 1])
    return start, end, edges, int(np.count_nonzero(edges[1:] <= horizon))


def _terms(size: Floats, edges: Floats, n_periods: int) -> Floats:
    """Each stratum's indicator, and its normal score with a slope that is quadratic in time up to the horizon."""
    score = special.ndtri((size.cumsum() - size / 2 + 0.5) / (size.sum() + 1))
    time = np.interp((edges[:-1] + edges[1:]) / 2, [edges[1], edges[n_periods]], [-1, 1])
    indicators = np.repeat(np.eye(len(size))[:, None], len(time), axis=1)
    return np.dstack([indicators, score[:, None, None] * np.vander(time, 3)])


def _next_with_events(events: Floats) -> Ints:
    """For each cell, the first period from then on with an event of its cause and stratum, or else the last such."""
    period = np.arange(events.shape[2])
    last = np.where(events > 0, period, 0).max(axis=2, keepdims=True)
    return np.minimum.accumulate(np.where(events > 0, period, last)[:, :, ::-1], axis=2)[:, :, ::-1]


def _quantile_group(score: Floats, count: int) -> Ints:
    """Cut at quantiles that crowd into the tails, where equal groups would span the widest range."""
    shares = special.ndtr(1.3 * special.ndtri(np.arange(1, count) / count))
    cuts = np.unique(np.quantile(score, shares, method="lower"))
    return np.searchsorted(cuts[cuts < score.max()], score)


@kernel
def _unseen(stratum: Ints, n_strata: int, weight: Floats, entrant: Ints, first: Ints, cumulative: Floats) -> Floats:
    """How much of the `cumulative` hazard passes while each stratum has nobody at risk and awaits an entrant."""
    unseen, reach = np.zeros(n_strata), np.zeros(n_strata, np.int64)  # those entered so far cover up to `reach`
    from_start, stop = weight > 0, len(cumulative) - 1
    from_start[entrant] = False
    for i in np.flatnonzero(from_start):
        reach[stratum[i]] = i + 1
    for e, i in enumerate(entrant):
        s = stratum[i]
        if weight[i] > 0:
            unseen[s] += max(cumulative[min(first[e], stop)] - cumulative[min(reach[s], stop)], 0.0)
            reach[s] = max(reach[s], i + 1)
    return unseen
