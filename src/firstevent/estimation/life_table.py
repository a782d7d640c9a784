"""Life tables of strata under delayed entry, in which a stratum with few people at risk borrows from the others.

Tables are indexed by cause, stratum and period, and a hazard is constant within a period. Each ``on_x`` is the
gradient of some statistic in ``x``.
"""

from functools import partial

import numpy as np
from scipy.special import xlogy

from firstevent.core.arrays import divide, sums_by
from firstevent.core.types import Floats, Ints
from firstevent.estimation.newton import approach

PRIOR_EVENTS = 1.0
"""Each coefficient of the model has a normal prior worth this many events, which keeps it finite."""


class TimeInPeriods:
    """How long each row spends in each period of its stratum, from the first of the `edges` up to its `time`."""

    def __init__(self, time: Floats, edges: Floats, stratum: Ints, n_strata: int) -> None:
        self._width, self._shape = np.diff(edges), (n_strata, len(edges) - 1)
        time = np.clip(time, edges[0], edges[-1])
        period = np.searchsorted(edges[1:], time)
        self.cell, self._part = stratum.astype(np.int64) * len(self._width) + period, time - edges[period]

    def integral(self, rate: Floats) -> Floats:
        """Each row's integral of its stratum's `rate`."""
        whole = rate * self._width
        return (whole.cumsum(axis=1) - whole).take(self.cell) + rate.take(self.cell) * self._part

    def total(self, weight: Floats) -> Floats:
        """The weighted sum of the rows' times, by stratum and period."""
        size = self._shape[0] * self._shape[1]
        ending, part = (sums_by(self.cell, each, size).reshape(self._shape) for each in (weight, weight * self._part))
        return _later(ending) * self._width + part


class Hazards:
    """``rate = own·events/exposure + borrowed·fitted``, where ``fitted`` is from a Poisson regression for each cause.

    `terms` are indexed by stratum, period and coefficient. `unit` is the weight of a typical event.
    """

    def __init__(
        self, events: Floats, exposure: Floats, terms: Floats, own: Floats, borrowed: Floats, unit: float
    ) -> None:
        self._fits = [_Poisson.fit(each, exposure, terms, PRIOR_EVENTS * unit) for each in events]
        self._fitted, self._borrowed = np.array([fit.rate for fit in self._fits]), borrowed
        self._crude, self._per_event = divide(events, exposure), divide(own, exposure)
        self.rate = own * self._crude + borrowed * self._fitted

    def gradients(self, on_rate: Floats) -> tuple[Floats, Floats, float]:
        """The gradients in the events, the exposure and the unit."""
        parts = [fit.gradients(on) for fit, on in zip(self._fits, on_rate * self._borrowed, strict=True)]
        through_fit, direct = np.array([on_events for on_events, _ in parts]), on_rate * self._per_event
        on_exposure = -(through_fit * self._fitted + direct * self._crude).sum(axis=0)
        return through_fit + direct, on_exposure, PRIOR_EVENTS * sum(on_prior for _, on_prior in parts)


class _Poisson:
    """``log rate = baseline[period] + terms @ beta``, with the baseline profiled out and a normal prior on `beta`."""

    def __init__(self, events: Floats, exposure: Floats, terms: Floats, prior: float, beta: Floats) -> None:
        predictor, by_period = terms @ beta, events.sum(axis=0)
        ratio = np.exp(predictor)
        at_risk = (ratio * exposure).sum(axis=0)
        self.beta, self.rate, self._per_period = beta, ratio * divide(by_period, at_risk), divide(1.0, by_period)
        self.value = np.vdot(events, predictor) - xlogy(by_period, at_risk).sum() - prior * (beta @ beta) / 2
        expected = self.rate * exposure
        self._centred = terms - np.einsum("sp,spj->pj", expected * self._per_period, terms)
        flat = self._centred.reshape(-1, len(beta))
        self._information = flat.T * expected.ravel() @ flat + prior * np.eye(len(beta))
        self._score = events.ravel() @ flat - prior * beta

    @classmethod
    def fit(cls, events: Floats, exposure: Floats, terms: Floats, prior: float) -> _Poisson:
        """The regression at its maximum."""

        def next_step(point: _Poisson) -> tuple[Floats, bool]:
            step = np.linalg.solve(point._information, point._score)
            return step, np.abs(terms @ step).max() < 1e-11

        at = partial(cls, events, exposure, terms, prior)
        return approach(at, at(np.zeros(terms.shape[2])), next_step)[0]

    def gradients(self, on_rate: Floats) -> tuple[Floats, float]:
        """The gradients in the events and in the prior, from the score equations."""
        on_log = on_rate * self.rate
        on_score = np.linalg.solve(self._information, np.einsum("sp,spj->j", on_log, self._centred))
        return self._centred @ on_score + on_log.sum(axis=0) * self._per_period, -float(on_score @ self.beta)


class LifeTable:
    """The chance of `failing` from each cause in each period, and of `surviving` them all, from cumulative hazards."""

    def __init__(self, hazard: Floats) -> None:
        total = hazard.sum(axis=0)
        self._share, self._at_end = divide(hazard, total), np.exp(-total.cumsum(axis=1))
        self._per_hazard = np.exp(total - total.cumsum(axis=1)) * divide(-np.expm1(-total), total)
        self.failing, self.surviving = hazard * self._per_hazard, np.exp(-total.sum(axis=1))

    def gradient(self, on_failing: Floats, on_surviving: Floats) -> Floats:
        """The gradient in the hazards that are not 0."""
        mean = (on_failing * self._share).sum(axis=0)
        afterwards = _later((on_failing * self.failing).sum(axis=0)) + (on_surviving * self.surviving)[:, None]
        return (on_failing - mean) * self._per_hazard + mean * self._at_end - afterwards


def _later(table: Floats) -> Floats:
    """The sums over later periods."""
    sums = np.zeros_like(table)
    sums[:, :-1] = table[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return sums
