"""A smooth calibration curve, and summaries of its distance from the identity."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logit

from firstevent.core.arrays import row_blocks
from firstevent.core.checks import check_choice, check_count, probabilities
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.intervals import critical_value, joint_wald_p_value
from firstevent.core.links import LINKS
from firstevent.core.outcome import OutcomeLike
from firstevent.core.quantiles import weighted_quantiles
from firstevent.core.types import Cause, Floats
from firstevent.estimation.censoring_choice import Censoring
from firstevent.estimation.fine_gray import fit_fine_gray, log_baseline
from firstevent.estimation.splines import natural_spline
from firstevent.metrics.curve_error import SUMMARIES, CurveError, curve_errors
from firstevent.metrics.regression import binomial_logit, regress
from firstevent.metrics.result import TableResult
from firstevent.metrics.sample import Sample, sample_of

type Knots = int | Sequence[float] | str
"""A number of knots at quantiles of the risks, the risks at which they lie, or "auto"."""

MAX_KNOTS = 20
CASES_FOR_KNOTS = {4: 100, 5: 200}
"""The effective number of cases, and of non-cases, from which "auto" takes so many knots in place of three."""

FINE_SHARES = (0.005, 0.03, 0.15, 0.37, 0.63, 0.85, 0.97, 0.995)
CASES_FOR_FINE, CASES_FOR_ALWAYS_FINE, CURVED_ALPHA = 500, 5000, 0.01
"""Five knots leave a curved truth outside the band near the ends, where the spline is straight. So if the curve is
clearly not a line, or the cases are many, "auto" takes knots at these quantiles."""

_LINK_OF_METHOD = {"spline": "logit", "fine-gray": "cloglog"}
_ERROR_POINTS = 100


@dataclass(frozen=True, eq=False, repr=False)
class SmoothCalibration(TableResult):
    """The result of `smooth_calibration`.

    Attributes
    ----------
    cause, horizon
        What was predicted.
    table : DataFrame
        The curve at up to 200 of the risks: ``predicted``, ``observed``, ``lower`` and ``upper``.
    ici, e50, e90, emax : float
        The mean, median, 90% quantile and maximum over people of ``|curve − risk|``.
    n_boundary : int
        The number of risks of exactly 0 or 1, which were moved just inside for the fit.
    n_knots : int
        The number of knots that the curve has.
    errors : DataFrame
        A row for each ``metric`` from "ici" to "emax", with its ``value``, ``se``, ``lower`` and ``upper``, and the
        ``noise``: the value that true risks would give on average in a study like this one.

    Examples
    --------
    >>> y = fe.Outcome([1, 9, 9, 9, 1, 1, 9, 9] * 50, [1, 0, 0, 0, 1, 1, 0, 0] * 50)
    >>> curve = fe.smooth_calibration(y, ([0.2] * 4 + [0.6] * 4) * 50, cause=1, horizon=5)
    >>> round(curve.ici, 3), list(curve.errors.columns)
    (0.075, ['metric', 'value', 'se', 'lower', 'upper', 'noise'])
    """

    ici: float
    e50: float
    e90: float
    emax: float
    n_boundary: int
    n_knots: int = 0
    errors: pd.DataFrame = field(default_factory=pd.DataFrame)


def smooth_calibration(
    y: OutcomeLike,
    risk: ArrayLike,
    *,
    cause: Cause | None = None,
    horizon: float,
    method: str = "spline",
    knots: Knots = "auto",
    censoring: Censoring = None,
    level: float = 0.95,
) -> SmoothCalibration:
    """Estimate the true risk as a smooth function of the predicted one, with pointwise limits.

    Parameters
    ----------
    y : Outcome
        The follow-up. Its weights, clusters and delayed entry are honoured.
    risk : array-like of shape (n,)
        Predicted risks of `cause` by `horizon`.
    cause : int or str, optional
        The event code that is predicted. It may be left out if `y` has one cause.
    horizon : float
        In the unit of the durations.
    method : {"spline", "fine-gray"}
        "spline" is a censoring-weighted logistic regression of case status on a natural cubic spline of
        ``logit(risk)``, which can follow the identity exactly. "fine-gray" is the published Fine–Gray fit on a
        spline of ``cloglog(risk)``. It assumes proportional subdistribution hazards over all of follow-up, and
        can make true risks look wrong where that fails.
    knots : "auto", int or list of float
        How many knots, or the risks at which they lie. Two give a line. Three lie at the 10%, 50% and 90% quantiles,
        and more are spread evenly from 5% to 95%. "auto" takes three, four from 100 cases, and five from 200. It takes
        eight, which reach further into the tails, from 5,000 cases, or from 500 if the curve is clearly not a line.
        For "fine-gray" it takes three.
    censoring : None, "marginal", "auto" or CoxCensoring
        By default censoring is taken to be independent of the outcome and of `risk`.
    level : float
        The confidence level.

    Returns
    -------
    SmoothCalibration

    References
    ----------
    van Geloven et al. (2022). Validation of prediction models in the presence of competing risks. BMJ 377, e069249.

    Examples
    --------
    >>> y = fe.Outcome([1, 9, 9, 9, 1, 1, 9, 9] * 50, [1, 0, 0, 0, 1, 1, 0, 0] * 50)
    >>> curve = fe.smooth_calibration(y, ([0.2] * 4 + [0.6] * 4) * 50, cause=1, horizon=5)
    >>> curve.table[["predicted", "observed"]].round(2)
       predicted  observed
    0        0.2      0.25
    1        0.6      0.50
    """
    return SmoothCurve(sample_of(y, risk, cause, horizon, censoring), method, knots).result(level)


class SmoothCurve:
    """A regression on a spline of the transformed risk.

    Attributes
    ----------
    coef, covariance : the spline's coefficients, and their covariance
    fitted : each person's risk on the curve, in time order
    """

    def __init__(self, sample: Sample, method: str = "spline", knots: Knots = "auto") -> None:
        check_choice(method, "method", _LINK_OF_METHOD)
        if method == "fine-gray":
            sample.status.require_marginal("method='fine-gray'", "method='spline'")
        self.sample = sample
        self._errors: dict[float, list[CurveError]] = {}
        self._link, self._inverse = LINKS[_LINK_OF_METHOD[method]]
        if isinstance(knots, str) and knots != "auto":
            raise InputError(f"knots needs 'auto', a number of knots or a list of risks, got {knots!r}")
        cases = sample.status.smaller_class + 0.5 if isinstance(knots, str) and method == "spline" else 0
        counts = [count for count, needed in CASES_FOR_KNOTS.items() if cases > needed]
        choices = [self._place(each) for each in (*counts[::-1], 3 if isinstance(knots, str) else knots)]
        sample.status.require_both_classes("the smooth calibration curve")
        x = self._scale(sample.risk)
        self._centre, self._spread = x.mean(), x.std() or 1.0
        x = self._standardised(x)
        self._fit(x, [self._fine_knots(), *choices] if cases > CASES_FOR_ALWAYS_FINE else choices, method)
        if CASES_FOR_FINE < cases <= CASES_FOR_ALWAYS_FINE and self._is_curved():
            self._fit(x, [self._fine_knots(), self._knots], method)
        self.fitted = np.concatenate([self._inverse(self.coef @ self._spline(x[rows])) for rows in row_blocks(len(x))])

    def _fit(self, x: Floats, choices: list[Floats], method: str) -> None:
        """Take the first of the `choices` of knots that can be fitted."""
        fit = self._logistic if method == "spline" else self._fine_gray
        for placed in choices:
            self._knots = placed
            try:
                self.coef, self.covariance = fit(x)
                return
            except NotEstimableError:  # a stretch between knots may have only cases, or none
                if placed is choices[-1]:
                    raise

    def _is_curved(self) -> bool:
        cubic, variance = self.coef[2:], self.covariance[2:, 2:]
        return len(cubic) > 0 and joint_wald_p_value(self.sample.status.timeline, cubic, variance) < CURVED_ALPHA

    def _fine_knots(self) -> Floats:
        return self._distinct_enough(np.unique(self.sample.quantiles(FINE_SHARES, self._scale)))

    def _scale(self, risk: Floats) -> Floats:
        return self._link(self.sample.inside(risk))

    def _place(self, knots: Knots) -> Floats:
        """The knots on the transformed scale; ties merge."""
        if np.ndim(knots) == 0:
            count = check_count(knots, "knots", 2, MAX_KNOTS)
            tail = 0.1 if count <= 3 else 0.05
            placed = np.unique(self.sample.quantiles(np.linspace(tail, 1 - tail, count), self._scale))
        else:
            risks = probabilities(knots, "knots")
            if not 2 <= len(risks) <= MAX_KNOTS or np.any(np.diff(np.concatenate([[0], risks, [1]])) <= 0):
                raise InputError(f"knots needs 2 to {MAX_KNOTS} increasing risks strictly between 0 and 1, got {risks}")
            placed = self._link(risks)
        return self._distinct_enough(placed)

    def _distinct_enough(self, placed: Floats) -> Floats:
        """At least two knots if the risks differ, and never more than there are distinct risks."""
        ordered, n_distinct = self.sample.ordered, self._n_distinct
        if n_distinct > 1 and len(placed) < 2:
            return self._scale(ordered[[0, -1]])
        return placed if len(placed) <= n_distinct else placed[np.linspace(0, len(placed) - 1, n_distinct).astype(int)]

    @cached_property
    def _n_distinct(self) -> int:
        ordered = self.sample.ordered
        return 1 + int(np.count_nonzero(np.diff(ordered) > 1e-12 * ordered[1:]))

    def _standardised(self, x: Floats) -> Floats:
        return (x - self._centre) / self._spread

    def _spline(self, standardised: Floats) -> Floats:
        return natural_spline(standardised, self._standardised(self._knots))

    def _basis(self, x: Floats) -> Floats:
        """The terms of the spline at the transformed risks `x`."""
        return self._spline(self._standardised(x))

    def _logistic(self, x: Floats) -> tuple[Floats, Floats]:
        """The coefficients and their covariance. Each term has an array of its own, which its influence replaces."""
        status, design = self.sample.status, [np.empty(len(x)) for _ in self._knots]
        for rows in row_blocks(len(x)):
            for term, values in zip(design, self._spline(x[rows]), strict=True):
                term[rows] = values
        start = np.zeros(len(design))  # a damped identity: near the answer for good risks, and safe for bad ones
        start[0], start[1:2] = logit(status.risk), min(self._spread, 1.0)
        fit = regress(binomial_logit, status.case, design, status.ipcw, None, [start], "the smooth calibration curve")
        coef, information = fit.beta, fit.observed
        for term in design:
            term *= fit.row_scores
        del fit, term
        for j in range(len(design)):
            design[j] = status.weighting.influence(design[j])
        return coef, _sandwich(information, status.timeline.covariance(design))

    def _fine_gray(self, x: Floats) -> tuple[Floats, Floats]:
        status, design = self.sample.status, self._spline(x)
        if len(design) == 1:
            raise NotEstimableError("method='fine-gray' needs risks that differ, but everyone has the same risk")
        names = [f"spline term {j}" for j in range(1, len(design))]
        fit = fit_fine_gray(status.y, status.y.cause_code(status.cause), design[1:].T, names)
        baseline, baseline_influence = log_baseline(fit, status.horizon)
        coef, influence = np.append(baseline, fit.coef), np.vstack([baseline_influence, fit.coef_influence.T])
        return coef, status.timeline.covariance(influence)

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
        rounded = np.clip(np.round(risks * scale), np.ceil(risks[0] * scale), np.floor(risks[-1] * scale))
        return np.unique(rounded) / scale

    @cached_property
    def grid_design(self) -> Floats:
        """The spline's terms at `grid`."""
        return self._basis(self._scale(self.grid))

    @cached_property
    def grid_se(self) -> Floats:
        """The standard error of the curve at `grid`, on the transformed scale."""
        return np.sqrt(np.maximum(np.sum(self.grid_design * (self.covariance @ self.grid_design), axis=0), 0.0))

    def shifted(self, change: Floats | float) -> Floats:
        """The curve at `grid`, moved by `change` on the transformed scale."""
        return self._inverse(self.coef @ self.grid_design + change)

    @cached_property
    def summaries(self) -> tuple[float, float, float, float]:
        """The mean, median, 90% quantile and maximum over people of the curve's distance from the identity."""
        gap, population = np.abs(self.fitted - self.sample.risk), self.sample.status.population
        e50, e90, emax = weighted_quantiles(gap, population, np.array([0.5, 0.9, 1.0])).tolist()
        return float(population @ gap), e50, e90, emax

    def errors(self, level: float = 0.95) -> dict[str, CurveError]:
        """The `summaries` by name, with their limits and the values that noise alone would give."""
        if level not in self._errors:
            x = self._scale(np.append(self._typical_risks(), self.grid[[0, -1]]))
            design = self._basis(x)
            curve = x, self.coef @ design, design, self.covariance, self._inverse
            self._errors[level] = curve_errors(self.sample.status.y, self.summaries, *curve, level)
        return dict(zip(SUMMARIES, self._errors[level], strict=True))

    def _typical_risks(self) -> Floats:
        """Evenly spaced quantiles of the population's risks."""
        sample, shares = self.sample, (np.arange(_ERROR_POINTS) + 0.5) / _ERROR_POINTS
        if (population := sample.status.population).min() == population.max():
            return sample.quantiles(shares)
        return weighted_quantiles(sample.risk, population, shares)

    def result(self, level: float = 0.95) -> SmoothCalibration:
        """The curve and its summaries."""
        sample, status = self.sample, self.sample.status
        margin = critical_value(status.timeline, level) * self.grid_se
        columns = {"observed": self.shifted(0.0), "lower": self.shifted(-margin), "upper": self.shifted(margin)}
        table = pd.DataFrame({"predicted": self.grid, **columns})
        rows = [(e.kind, e.value, e.se, e.lower, e.upper, e.noise) for e in self.errors(level).values()]
        errors = pd.DataFrame(rows, columns=["metric", "value", "se", "lower", "upper", "noise"])
        counts = sample.n_boundary, len(self._knots)
        return SmoothCalibration(status.cause, status.horizon, table, *self.summaries, *counts, errors)


def _sandwich(information: Floats, of_scores: Floats) -> Floats:
    """``I⁻¹·V·I⁻¹``, as the square of ``I⁻¹·√V``.

    The spline's terms are nearly collinear, so the plain product loses twice as many digits.
    """
    variances, directions = np.linalg.eigh(of_scores)
    root = np.linalg.solve(information, directions * np.sqrt(variances.clip(0.0)))
    return root @ root.T
