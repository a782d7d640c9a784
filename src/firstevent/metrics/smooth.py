"""A smooth calibration curve, and summaries of its distance from the identity."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from firstevent.core.checks import check_count, probabilities
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.estimate import covariance
from firstevent.core.intervals import critical_value
from firstevent.core.links import cloglog, inverse_cloglog
from firstevent.core.outcome import OutcomeLike
from firstevent.core.sorting import sort_with_order
from firstevent.core.types import Cause, Floats
from firstevent.estimation.fine_gray import fit_fine_gray
from firstevent.estimation.status import Censoring
from firstevent.metrics.regression import logistic_loss, minimise
from firstevent.metrics.result import TableResult
from firstevent.metrics.sample import Sample, sample_of

Knots = int | Sequence[float]
"""A number of knots at quantiles of the risks, or the risks at which they lie."""

MAX_KNOTS = 20
_SCALES: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = {
    "spline": (logit, expit),
    "fine-gray": (cloglog, inverse_cloglog),
}


@dataclass(frozen=True, eq=False, repr=False)
class SmoothCalibration(TableResult):
    """The curve at up to 200 of the predicted risks.

    Attributes
    ----------
    ici, e50, e90, emax : the mean, median, 90% quantile and maximum over people of ``|curve − risk|``
    n_boundary : the number of risks of exactly 0 or 1, which were moved just inside for the fit
    """

    ici: float
    e50: float
    e90: float
    emax: float
    n_boundary: int


def smooth_calibration(
    y: OutcomeLike,
    risk: ArrayLike,
    *,
    cause: Cause,
    horizon: float,
    method: str = "spline",
    knots: Knots = 3,
    censoring: Censoring = None,
    level: float = 0.95,
) -> SmoothCalibration:
    """Estimate the true risk as a smooth function of the predicted one, with pointwise limits.

    Parameters
    ----------
    method : "spline" or "fine-gray"
        "spline" is a censoring-weighted logistic regression of case status on a natural cubic spline of
        ``logit(risk)``, which can follow the identity exactly. "fine-gray" is the published Fine–Gray fit on a
        spline of ``cloglog(risk)``. It assumes proportional subdistribution hazards over all of follow-up, and
        can make true risks look wrong where that fails.
    knots : int or list of float
        Three knots lie at the 10%, 50% and 90% quantiles; more are spread evenly from 5% to 95%. Two give a line.
    """
    return SmoothCurve(sample_of(y, risk, cause, horizon, censoring), method, knots).result(level)


class SmoothCurve:
    """A regression on a spline of the transformed risk: ``coef``, a row of ``influence`` for each, and ``fitted``."""

    def __init__(self, sample: Sample, method: str = "spline", knots: Knots = 3) -> None:
        if not isinstance(method, str) or method not in _SCALES:
            raise InputError(f"method needs one of {list(_SCALES)}, got {method!r}")
        if method == "fine-gray" and sample.status.censoring is not None:
            raise InputError("censoring models are not supported by method='fine-gray'; use method='spline'")
        self.sample = sample
        self._link, self._inverse = _SCALES[method]
        self._knots = self._place(knots)
        sample.status.require_both_classes("the smooth calibration curve")
        x = self._scale(sample.risk)
        self._centre, self._spread = x.mean(), x.std() or 1.0
        design = self._basis(x)
        del x
        self.coef, self.influence = self._logistic(design) if method == "spline" else self._fine_gray(design)
        self.fitted = self._inverse(self.coef @ design)

    def _scale(self, risk: Floats) -> Floats:
        return self._link(self.sample.inside(risk))

    def _place(self, knots: Knots) -> Floats:
        """The knots on the transformed scale; ties merge, and there are never more than distinct risks."""
        if np.ndim(knots) == 0:
            count = check_count(knots, "knots", 2, MAX_KNOTS)
            shares = np.linspace(0.1, 0.9, count) if count <= 3 else np.linspace(0.05, 0.95, count)
            placed = np.unique(self.sample.quantiles(shares, self._scale))
        else:
            risks = probabilities(knots, "knots")
            if not 2 <= len(risks) <= MAX_KNOTS or np.any(np.diff(np.concatenate([[0], risks, [1]])) <= 0):
                raise InputError(f"knots needs 2 to {MAX_KNOTS} increasing risks strictly between 0 and 1, got {risks}")
            placed = self._link(risks)
        ordered = self.sample.ordered
        n_distinct = 1 + np.count_nonzero(np.diff(ordered) > 1e-12 * ordered[1:])
        if n_distinct > 1 and len(placed) < 2:
            return self._scale(ordered[[0, -1]])
        return placed if len(placed) <= n_distinct else placed[np.linspace(0, len(placed) - 1, n_distinct).astype(int)]

    def _basis(self, x: Floats) -> Floats:
        """One row per knot: 1, x, and the cubic terms that stay linear beyond the outer knots."""
        design = np.ones((len(self._knots), len(x)))
        if len(design) > 1:
            design[1] = (x - self._centre) / self._spread
        knots = (self._knots - self._centre) / self._spread

        def cube(j: int) -> Floats:
            beyond = design[1] - knots[j]
            np.maximum(beyond, 0.0, out=beyond)
            beyond *= beyond * beyond
            return beyond

        if len(design) > 2:
            last = cube(-1)
            closing = (cube(-2) - last) / (knots[-1] - knots[-2])
            for j in range(len(knots) - 2):
                design[j + 2] = ((cube(j) - last) / (knots[-1] - knots[j]) - closing) / (knots[-1] - knots[0])
        return design

    def _logistic(self, design: Floats) -> tuple[Floats, Floats]:
        status = self.sample.status
        start = np.zeros(len(design))  # a damped identity: near the answer for good risks, and safe for bad ones
        start[0], start[1:2] = logit(status.risk), min(self._spread, 1.0)
        fit = minimise(logistic_loss, status.case, design, status.mass, start @ design, "the smooth calibration curve")
        influence = np.empty_like(design)
        for j, row in enumerate(np.linalg.inv(fit.hessian)):
            influence[j] = status.weighting.influence(row @ design * fit.score)
        return start + fit.coef, influence

    def _fine_gray(self, design: Floats) -> tuple[Floats, Floats]:
        status = self.sample.status
        if len(design) == 1:
            raise NotEstimableError("method='fine-gray' needs risks that differ, but everyone has the same risk")
        names = [f"spline term {j}" for j in range(1, len(design))]
        fit = fit_fine_gray(status.y, status.y.cause_code(status.cause), design[1:].T, names)
        baseline, baseline_influence = fit.log_baseline(status.horizon)
        return np.append(baseline, fit.coef), np.vstack([baseline_influence, fit.coef_influence.T])

    @cached_property
    def grid(self) -> Floats:
        """Predicted risks that occur, spread evenly both by rank and by value, and rounded inwards to be nobody's."""
        ordered = self.sample.ordered
        by_value = np.searchsorted(ordered, np.linspace(ordered[0], ordered[-1], 100)[:-1])
        by_rank = np.linspace(0, len(ordered) - 1, 101).astype(int)
        risks = ordered[np.concatenate([by_value, by_rank])]
        if (span := ordered[-1] - ordered[0]) < 1e-12:
            return risks[:1]
        scale = 10.0 ** (4 - np.floor(np.log10(span)))
        return (
            np.unique(np.clip(np.round(risks * scale), np.ceil(risks[0] * scale), np.floor(risks[-1] * scale))) / scale
        )

    @cached_property
    def grid_design(self) -> Floats:
        """The spline's terms at `grid`."""
        return self._basis(self._scale(self.grid))

    @cached_property
    def grid_se(self) -> Floats:
        """The standard error of the curve at `grid`, on the transformed scale."""
        variance = covariance(self.sample.status.y, self.influence)
        return np.sqrt(np.maximum(np.sum(self.grid_design * (variance @ self.grid_design), axis=0), 0.0))

    def shifted(self, z: float) -> Floats:
        """The curve at `grid`, moved by `z` standard errors."""
        return self._inverse(self.coef @ self.grid_design + z * self.grid_se)

    @cached_property
    def summaries(self) -> tuple[float, float, float, float]:
        """The mean, median, 90% quantile and maximum over people of the curve's distance from the identity."""
        gap, population = np.abs(self.fitted - self.sample.risk), self.sample.status.population
        e50, e90, emax = _weighted_quantiles(gap, population, np.array([0.5, 0.9, 1.0])).tolist()
        return float(population @ gap), e50, e90, emax

    def result(self, level: float = 0.95) -> SmoothCalibration:
        """The curve and its summaries."""
        sample, status = self.sample, self.sample.status
        z = critical_value(status.timeline, level)
        columns = {"observed": self.shifted(0.0), "lower": self.shifted(-z), "upper": self.shifted(z)}
        table = pd.DataFrame({"predicted": self.grid, **columns})
        return SmoothCalibration(status.cause, status.horizon, table, *self.summaries, sample.n_boundary)


def _weighted_quantiles(values: Floats, weight: Floats, shares: Floats) -> Floats:
    """The usual interpolated quantiles, of rows repeated in proportion to their weight, the lightest once."""
    if weight.min() == weight.max():
        return np.quantile(values, shares)
    if weight.min() == 0:
        values, weight = values[weight > 0], weight[weight > 0]
    ordered, order = sort_with_order(values)
    ends = np.cumsum(weight.take(order)) / weight.min()
    place = shares * (ends[-1] - 1)
    row = np.minimum(np.searchsorted(ends, place, side="right"), len(ends) - 1)
    following = ordered[np.minimum(row + 1, len(ends) - 1)]
    return ordered[row] + (following - ordered[row]) * np.maximum(place - ends[row] + 1, 0.0)
