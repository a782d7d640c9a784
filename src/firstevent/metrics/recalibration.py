"""Correcting risks that are off, by an increasing function that is learnt from censored follow-up."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from firstevent.core.checks import check_choice, probabilities
from firstevent.core.errors import NotEstimableError
from firstevent.core.links import LINKS, cloglog
from firstevent.core.outcome import OutcomeLike
from firstevent.core.types import Cause, Floats
from firstevent.estimation.censoring_choice import Censoring
from firstevent.metrics.regression import Fit, binomial_cloglog, regress
from firstevent.metrics.sample import Sample, sample_of

METHODS = ("auto", "intercept", "line", "spline")
KNOT_SHARES = ([0.5], [0.25, 0.75], [0.05, 0.25, 0.5, 0.75, 0.95])
"""The quantiles at which a spline bends: "spline" takes the most that can be fitted, and "auto" tries each."""

LEAST_SLOPE = 0.01
FIRST_PENALTY, PENALTY = 7.0, 4.0
"""The deviance that the first parameter, and each further one, has to save: about that of tests at 1% and 5%."""


@dataclass(frozen=True)
class Recalibration:
    """A function from old risks to corrected ones, which is piecewise linear and increasing on the scale of `link`.

    Call it with an array of risks, or with one.

    Attributes
    ----------
    method : str
        "intercept", "line" or "spline"; "none" if the data gave no reason to change the risks.
    intercept : float
        The transformed corrected risk where the transformed old risk is 0.
    slopes : tuple of float
        The slope below the first of `knots`, between each two, and above the last.
    knots : tuple of float
        The transformed old risks at which the slope changes.
    bounds : tuple of float
        What old risks of exactly 0 and 1 are taken for, if there were any to learn from.
    link : {"logit", "cloglog"}
        The transform. `recalibrate` uses "cloglog", which is ``log(−log(1 − risk))``.

    Examples
    --------
    Doubling the baseline hazard:

    >>> correct = fe.Recalibration("intercept", np.log(2), link="cloglog")
    >>> correct([0.1, 0.5]).round(2)
    array([0.19, 0.75])
    """

    method: str = "none"
    intercept: float = 0.0
    slopes: tuple[float, ...] = (1.0,)
    knots: tuple[float, ...] = ()
    bounds: tuple[float, ...] = (0.0, 1.0)
    link: str = "logit"

    def __post_init__(self) -> None:
        check_choice(self.link, "link", LINKS)

    def __call__(self, risk: ArrayLike) -> Floats:
        """Correct an array of risks, or one."""
        checked = probabilities(np.atleast_1d(risk) if np.ndim(risk) == 0 else risk)
        if self.method == "none":
            return checked.reshape(np.shape(risk)[:1]).copy()
        link, inverse = LINKS[self.link]
        with np.errstate(divide="ignore"):  # 0 and 1 go to infinity and back
            pieces = _pieces(link(np.clip(checked, self.bounds[0], self.bounds[1])), self.knots)
        eta = sum(slope * piece for slope, piece in zip(self.slopes, pieces, strict=True))
        return inverse(np.asarray(self.intercept + eta)).reshape(np.shape(risk)[:1])


def recalibrate(
    y: OutcomeLike,
    risk: ArrayLike,
    *,
    cause: Cause | None = None,
    horizon: float,
    method: str = "auto",
    censoring: Censoring = None,
) -> Recalibration:
    """Learn a function from old risks to corrected ones. It keeps their order, so discrimination is unchanged.

    The correction is the censoring-weighted binomial regression of `calibration_line`, so on these people the
    corrected risks have a calibration intercept of 0 and, unless only the intercept is corrected, a slope of 1.
    Judge it on other people.

    Parameters
    ----------
    y : Outcome
        The follow-up. Its weights, clusters and delayed entry are honoured.
    risk : array-like of shape (n,)
        The old risks of `cause` by `horizon`.
    cause : int or str, optional
        The event code that is predicted. It may be left out if `y` has one cause.
    horizon : float
        In the unit of the durations.
    method : {"auto", "intercept", "line", "spline"}
        On the complementary log–log scale, "intercept" shifts the risks, "line" also stretches them, and "spline"
        lets the slope change at up to five quantiles. "auto" takes the simplest that the data call for, which may be
        no change. No slope goes below 0.01.
    censoring : None, "marginal", "auto" or CoxCensoring
        By default censoring is taken to be independent of the outcome and of `risk`.

    Returns
    -------
    Recalibration

    References
    ----------
    Scheike TH, Zhang MJ, Gerds TA. Biometrika 2008;95:205.

    Examples
    --------
    >>> y = fe.Outcome([1, 9, 9, 9, 1, 1, 9, 9], [1, 0, 0, 0, 1, 1, 0, 0])
    >>> correct = fe.recalibrate(y, [0.1] * 4 + [0.7] * 4, cause=1, horizon=5, method="line")
    >>> correct([0.1, 0.7]).round(2)
    array([0.25, 0.5 ])
    """
    sample = sample_of(y, risk, cause, horizon, censoring)
    warn_if_flat(correction := recalibration_of(sample, method), sample.status.cause, sample.status.horizon)
    return correction


def warn_if_flat(correction: Recalibration, cause: Cause, horizon: float) -> None:
    """Say so if the best increasing correction is one that gives everyone nearly the same risk."""
    if max(correction.slopes) <= LEAST_SLOPE:
        warnings.warn(
            f"higher risks of cause {cause!r} by {horizon:.12g} do not go with more events here, so the correction "
            "gives everyone nearly the same risk. Check the coding of the predictors, or refit the model",
            stacklevel=3,
        )


def check_method(method: Any) -> None:
    """Raise unless `method` names a kind of correction."""
    check_choice(method, "method", METHODS)


def recalibration_of(sample: Sample, method: str = "auto") -> Recalibration:
    """See `recalibrate`."""
    check_method(method)
    sample.status.require_both_classes("recalibration")
    fitter = _Fitter(sample)
    if method == "intercept":
        return fitter.fit(None)[1]
    if method != "auto":
        if sample.ordered[0] == sample.ordered[-1]:
            raise NotEstimableError(f"method={method!r} needs risks that differ, but everyone has the same risk")
        if method == "spline":
            for shares in reversed(KNOT_SHARES):
                with suppress(NotEstimableError):  # a piece has no cases, or nothing else
                    return fitter.fit(shares)[1]
        return fitter.fit([])[1]
    unchanged = -float(fitter.ipcw @ binomial_cloglog(fitter.x[fitter.known], fitter.case)[0])
    candidates = [(unchanged, Recalibration(link="cloglog")), fitter.fit(None)]
    for shares in ([], *KNOT_SHARES):
        with suppress(NotEstimableError):  # the data cannot support so many parameters
            candidates.append(fitter.fit(shares))
    return min(candidates, key=lambda candidate: candidate[0])[1]


class _Fitter:
    def __init__(self, sample: Sample) -> None:
        status = sample.status
        self.sample, self.known = sample, np.flatnonzero(status.ipcw)
        self.x = cloglog(sample.inside(sample.risk))
        self.ipcw, self.case = status.ipcw[self.known], status.case[self.known]
        self.bounds = tuple(sample.inside(np.array([0.0, 1.0])).tolist())

    def fit(self, shares: list[float] | None) -> tuple[float, Recalibration]:
        """The penalised loss and the correction that bends at the quantiles `shares`; None holds the slope at 1."""
        x, status = self.x[self.known], self.sample.status
        places = np.unique(np.quantile(self.x, shares or [], method="inverted_cdf"))
        knots = tuple(places[(places > x.min()) & (places < x.max())].tolist())
        pieces = np.array(_pieces(x, knots))
        centre, spread = pieces @ self.ipcw / self.ipcw.sum(), np.maximum(pieces.std(axis=1), 1e-6)
        pieces -= centre[:, None]
        free = np.full(len(pieces), shares is not None)
        slopes = np.where(free, min(1.0, 1 / max(x.std(), 1e-6)), 1.0)  # a damped identity is a safe start
        overall = float(cloglog(np.asarray(status.risk)))
        while True:
            design = np.vstack([np.ones(len(x)), pieces[free] / spread[free, None]])
            offset = overall + slopes @ pieces
            starts = [np.zeros(len(design)), np.append(min(-offset.max(), 0), np.zeros(len(design) - 1))]
            fit = regress(binomial_cloglog, self.case, design, self.ipcw, offset, starts, "the recalibration")
            slopes[free] += fit.beta[1:] / spread[free]
            if not (slopes[free] < LEAST_SLOPE).any():
                break
            lowest = np.argmin(slopes)
            slopes[lowest], free[lowest] = LEAST_SLOPE, False
        method = "intercept" if shares is None else "spline" if knots else "line"
        intercept = float(overall + fit.beta[0] - slopes @ centre)
        penalty = FIRST_PENALTY + (0 if shares is None else PENALTY * len(slopes))
        loss = penalty / 2 * self._cost(fit, design) - fit.value
        return loss, Recalibration(method, intercept, tuple(slopes.tolist()), knots, self.bounds, "cloglog")

    def _cost(self, fit: Fit, design: Floats) -> float:
        """What one needless parameter saves of twice the loss: 1/n, but for censoring, weights and clusters."""
        status = self.sample.status
        scores = np.zeros((len(design), len(self.x)))
        scores[:, self.known] = design * fit.row_scores
        variance = status.timeline.covariance(np.array([status.weighting.influence(score) for score in scores]))
        return max(float(np.trace(np.linalg.solve(fit.observed, variance))) / len(design), 1 / len(self.x))


def _pieces(x: Floats, knots: tuple[float, ...]) -> list[Floats]:
    """How much of the way from 0 to `x` lies in each of the intervals that `knots` make."""
    edges = zip((-np.inf, *knots), (*knots, np.inf), strict=True)
    return [np.clip(x, low, high) - min(max(0.0, low), high) for low, high in edges]
