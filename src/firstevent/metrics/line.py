"""The calibration intercept and slope."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from firstevent.core.arrays import divide, sums_by
from firstevent.core.checks import check_choice
from firstevent.core.errors import NotEstimableError
from firstevent.core.estimate import Estimate, joint_p_value
from firstevent.core.links import cloglog
from firstevent.core.outcome import OutcomeLike
from firstevent.core.types import Cause, Floats
from firstevent.estimation.censoring_choice import Censoring
from firstevent.estimation.pseudo import Responses, pseudo_responses
from firstevent.metrics.regression import binomial_cloglog, least_squares_cloglog, regress
from firstevent.metrics.sample import Sample, sample_of

FAMILIES = {"binomial": binomial_cloglog, "pseudo-values": least_squares_cloglog}


@dataclass(frozen=True)
class CalibrationLine:
    """The result of `calibration_line`.

    Attributes
    ----------
    intercept : Estimate
        Fitted with the slope held at 1. Above 0, the risks are too low.
    slope : Estimate
        Below 1, the risks are too extreme; above 1, they are not spread widely enough.
    p_value : float
        Of the Wald test that the line with both terms free is the identity.

    Examples
    --------
    >>> y = fe.Outcome([1, 9, 9, 9, 1, 1, 9, 9], [1, 0, 0, 0, 1, 1, 0, 0])
    >>> line = fe.calibration_line(y, [0.25] * 4 + [0.5] * 4, cause=1, horizon=5)
    >>> round(line.slope.value, 3), round(line.p_value, 3)
    (1.0, 1.0)
    """

    intercept: Estimate
    slope: Estimate
    p_value: float


def calibration_line(
    y: OutcomeLike,
    risk: ArrayLike,
    *,
    cause: Cause | None = None,
    horizon: float,
    method: str = "binomial",
    censoring: Censoring = None,
    level: float = 0.95,
) -> CalibrationLine:
    """Fit ``cloglog(true risk) = a + b·cloglog(risk)``, where ``cloglog(p) = log(−log(1 − p))``.

    True risks have a = 0 and b = 1. For a Fine–Gray model, b is the factor by which its coefficients are off.
    Standard errors are of the sandwich form.

    Parameters
    ----------
    y : Outcome
        The follow-up. Its weights, clusters and delayed entry are honoured.
    risk : array-like of shape (n,)
        Predicted risks of `cause` by `horizon`. Those of exactly 0 or 1 are moved just inside.
    cause : int or str, optional
        The event code that is predicted. It may be left out if `y` has one cause.
    horizon : float
        In the unit of the durations.
    method : {"binomial", "pseudo-values"}
        "binomial" is a binomial regression of case status, weighted by the inverse probability of remaining
        uncensored. "pseudo-values" is the published least-squares fit to jackknife pseudo-values, which is much less
        precise for rare events. Where those are biased, under delayed entry or a censoring model, it fits the
        weighted case status by least squares instead.
    censoring : None, "marginal", "auto" or CoxCensoring
        By default censoring is taken to be independent of the outcome and of `risk`.
    level : float
        The confidence level.

    Returns
    -------
    CalibrationLine

    References
    ----------
    van Geloven et al. (2022). Validation of prediction models in the presence of competing risks. BMJ 377, e069249.

    Examples
    --------
    >>> y = fe.Outcome([1, 9, 9, 9, 1, 1, 9, 9], [1, 0, 0, 0, 1, 1, 0, 0])
    >>> line = fe.calibration_line(y, [0.1] * 4 + [0.7] * 4, cause=1, horizon=5)
    >>> round(line.slope.value, 3)
    0.361
    """
    check_choice(method, "method", FAMILIES)
    fitter = LineFitter(sample_of(y, risk, cause, horizon, censoring), level, method)
    shift, slope = fitter.free()
    return CalibrationLine(fitter.intercept(), slope, joint_p_value([shift, slope], [0.0, 1.0]))


class LineFitter:
    """The two regressions behind `calibration_line`, each of which may be estimable without the other."""

    def __init__(self, sample: Sample, level: float = 0.95, method: str = "binomial") -> None:
        status, inside = sample.status, sample.inside(sample.risk)
        status.require_both_classes("the calibration line")
        self._sample, self._level, self._family = sample, level, FAMILIES[method]
        self._x = cloglog(inside)
        responses = pseudo_responses(status) if method == "pseudo-values" else Responses(status.case, status.ipcw)
        self._response, self._weight, self._on_pseudo_values = responses
        self._overall = float(cloglog(np.asarray(status.risk)))
        self._shift = self._overall - float(cloglog(self._weight @ inside / self._weight.sum()))

    def intercept(self) -> Estimate:
        """The intercept, with the slope held at 1."""
        design, offset = np.ones((1, len(self._x))), self._x + self._shift
        beta, influence = self._fit(design, offset, [np.zeros(1)], "the calibration intercept")
        return self._sample.status.estimate("intercept", float(beta[0]) + self._shift, influence[0], self._level)

    def free(self) -> tuple[Estimate, Estimate]:
        """The shift at the mean transformed risk, and the slope, both free."""
        sample, x, weight = self._sample, self._x, self._weight
        centre = float(weight @ x / weight.sum())
        design = np.ones((2, len(x)))
        design[1] = x - centre
        between = 0.0
        if sample.fold is not None:  # differences between folds get a term of their own
            fold_mean = divide(sums_by(sample.fold, weight * x), sums_by(sample.fold, weight))[sample.fold]
            design[1] = x - fold_mean
            if (between := float(np.sqrt(weight @ (fold_mean - centre) ** 2))) > 1e-9:
                design = np.vstack([design, (fold_mean - centre) / between])
        spread = float(np.sqrt(weight @ design[1] ** 2))
        if spread < 1e-9:
            raise NotEstimableError("the calibration slope needs risks that differ, but everyone has the same risk")
        design[1] /= spread
        # From risks that are far too extreme or reversed, the flat line is a better start than the identity.
        starts = np.array([[centre + self._shift, spread, between], [self._overall, 0, 0]])[:, : len(design)]
        beta, influence = self._fit(design, None, list(starts), "the calibration slope")
        status, level = sample.status, self._level
        return (
            status.estimate("shift", float(beta[0]) - centre, influence[0], level),
            status.estimate("slope", float(beta[1]) / spread, influence[1] / spread, level),
        )

    def _fit(
        self, design: Floats, offset: Floats | None, starts: list[Floats], what: str
    ) -> tuple[Floats, list[Floats]]:
        """The coefficients, and the influence values of the first two."""
        fit = regress(self._family, self._response, design, self._weight, offset, starts, what)
        if self._on_pseudo_values:  # the sandwich of estimating equations, which is the published convention
            return fit.beta, [row @ design * fit.row_scores * self._weight for row in np.linalg.inv(fit.expected)[:2]]
        influence = self._sample.status.weighting.influence
        return fit.beta, [influence(row @ design * fit.row_scores) for row in np.linalg.inv(fit.observed)[:2]]
