"""The calibration intercept and slope."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from firstevent.core.errors import NotEstimableError
from firstevent.core.estimate import Estimate, joint_p_value
from firstevent.core.links import cloglog
from firstevent.core.outcome import OutcomeLike
from firstevent.core.timeline import sums_by
from firstevent.core.types import Cause, Floats
from firstevent.estimation.groups import divide
from firstevent.estimation.pseudo import sorted_pseudo_values
from firstevent.estimation.status import Censoring
from firstevent.metrics.regression import cloglog_squared_error, minimise
from firstevent.metrics.sample import Sample, sample_of


@dataclass(frozen=True)
class CalibrationLine:
    """`intercept` is fitted with the slope held at 1. `p_value` tests an intercept of 0 and a slope of 1 together."""

    intercept: Estimate
    slope: Estimate
    p_value: float


def calibration_line(
    y: OutcomeLike, risk: ArrayLike, *, cause: Cause, horizon: float, censoring: Censoring = None, level: float = 0.95
) -> CalibrationLine:
    """Fit ``cloglog(true risk) = a + b·cloglog(risk)`` by least squares, with sandwich standard errors.

    The response is the pseudo-values or, under delayed entry or a censoring model, the weighted case status.
    A positive intercept means that the risks are too low, and a slope below 1 that they are too extreme.
    """
    fitter = LineFitter(sample_of(y, risk, cause, horizon, censoring), level)
    shift, slope = fitter.free()
    return CalibrationLine(fitter.intercept(), slope, joint_p_value([shift, slope], [0.0, 1.0]))


class LineFitter:
    """The two regressions behind `calibration_line`, each of which may be estimable without the other."""

    def __init__(self, sample: Sample, level: float = 0.95) -> None:
        status = sample.status
        status.require_both_classes("the calibration line")
        self._sample, self._level = sample, level
        self._x = cloglog(sample.inside(sample.risk))
        self._on_pseudo_values = status.censoring is None and status.y.entry is None
        self._response = sorted_pseudo_values(status) if self._on_pseudo_values else status.case
        self._weight = status.population if self._on_pseudo_values else status.mass
        self._start = float(
            cloglog(np.asarray(status.risk)) - cloglog(self._weight @ sample.inside(sample.risk) / self._weight.sum())
        )

    def intercept(self) -> Estimate:
        """The intercept, with the slope held at 1."""
        coef, influence = self._fit(np.ones((1, len(self._x))), self._x + self._start, "the calibration intercept")
        return Estimate("intercept", float(coef[0]) + self._start, self._sample.status.y, influence[0], self._level)

    def free(self) -> tuple[Estimate, Estimate]:
        """The shift at the mean transformed risk, and the slope, both free."""
        sample, x, weight = self._sample, self._x, self._weight
        centre = weight @ x / weight.sum()
        design = np.ones((2, len(x)))
        design[1] = x - centre
        if sample.fold is not None:  # differences between folds get a term of their own
            fold_mean = divide(sums_by(sample.fold, weight * x), sums_by(sample.fold, weight))[sample.fold]
            design[1] = x - fold_mean
            if (between := np.sqrt(weight @ (fold_mean - centre) ** 2)) > 1e-9:
                design = np.vstack([design, (fold_mean - centre) / between])
        spread = float(np.sqrt(weight @ design[1] ** 2))
        if spread < 1e-9:
            raise NotEstimableError("the calibration slope needs risks that differ, but everyone has the same risk")
        design[1] /= spread
        try:
            start = 1.0
            coef, influence = self._fit(design, x + self._start, "the calibration slope")
        except NotEstimableError:  # from risks far too extreme or reversed, the flat line is the better start
            start = 0.0
            coef, influence = self._fit(design, x - design[1] * spread + self._start, "the calibration slope")
        y, level = sample.status.y, self._level
        return (
            Estimate("shift", float(coef[0]) + self._start, y, influence[0], level),
            Estimate("slope", start + float(coef[1]) / spread, y, influence[1] / spread, level),
        )

    def _fit(self, design: Floats, offset: Floats, what: str) -> tuple[Floats, list[Floats]]:
        fit = minimise(cloglog_squared_error, self._response, design, self._weight, offset, what)
        if self._on_pseudo_values:  # the sandwich of estimating equations, which is the published convention
            return fit.coef, [row @ design * fit.score * self._weight for row in np.linalg.inv(fit.information)]
        influence = self._sample.status.weighting.influence
        return fit.coef, [influence(row @ design * fit.score) for row in np.linalg.inv(fit.hessian)]
