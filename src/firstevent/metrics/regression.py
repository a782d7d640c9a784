"""The small weighted regressions of case status on transformed risks."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from firstevent.core.arrays import row_blocks
from firstevent.core.errors import NotEstimableError
from firstevent.core.types import Floats
from firstevent.estimation.newton import NoMaximumError, maximise

type Family = Callable[[Floats, Floats], tuple[Floats, Floats, Floats, Floats]]
"""Maps linear predictors and responses to each row's log likelihood, its derivative, minus its second derivative,
and a positive stand-in for the last, which is that same array if the log likelihood is concave."""

_PILOT_ROWS = 20_000


def binomial_logit(eta: Floats, case: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The `Family` of logistic regression."""
    eta = np.minimum(eta, 700.0)
    odds = np.exp(eta)
    spared = 1 / (1 + odds)
    fitted = odds * spared
    variance = fitted * spared
    return case * eta - np.log1p(odds), case - fitted, variance, variance


def binomial_cloglog(eta: Floats, case: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The `Family` of binomial regression with the risk ``1 − exp(−H)``, where ``H = exp(eta)``.

    With ``q = H/risk``, a case has the log likelihood ``eta − log q`` and the score ``q − H``; a non-case has −H
    for both.
    """
    eta = np.minimum(eta, 50.0)
    hazard = np.exp(np.maximum(eta, -300.0))
    q = -hazard / np.expm1(-hazard)
    of_others, of_cases = (1 - case) * hazard, case * (q - hazard)
    curvature = of_cases * (q - 1) + of_others
    return case * (eta - np.log(q)) - of_others, of_cases - of_others, curvature, curvature


def least_squares_cloglog(eta: Floats, response: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The `Family` of least squares with the mean ``1 − exp(−exp(eta))``."""
    hazard = np.exp(np.minimum(eta, 50.0))
    survival = np.exp(-hazard)
    residual, slope = response - 1 + survival, hazard * survival
    score, expected = residual * slope, slope * slope
    return -residual * residual / 2, score, expected - score * (1 - hazard), expected


@dataclass(frozen=True)
class Fit:
    """A weighted log likelihood at the coefficients `beta`.

    Attributes
    ----------
    value, score : the log likelihood and its gradient
    observed, expected : minus its Hessian, and the `Family`'s stand-in for that
    row_scores : the derivative of each row's own log likelihood in its linear predictor; 0 if it has no weight
    """

    beta: Floats
    value: float
    score: Floats
    observed: Floats
    expected: Floats
    row_scores: Floats

    @property
    def information(self) -> Floats:
        """What a Newton step divides by."""
        return self.observed if np.linalg.eigvalsh(self.observed)[0] > 0 else self.expected


def regress(
    family: Family,
    response: Floats,
    design: Floats | list[Floats],
    weight: Floats,
    offset: Floats | None,
    starts: Sequence[Floats],
    what: str,
) -> Fit:
    """Maximise the weighted log likelihood of ``offset + beta @ design``, from the first of `starts` that leads there.

    `design` has one row per term, and `weight` sums to about 1. `what` names the statistic in the error.
    """
    n = len(response)
    if n > 5 * _PILOT_ROWS:  # a fit to a few of the rows saves about half of the passes over all
        step = min(n // _PILOT_ROWS, 16)
        rows = slice(None, None, step)
        few = response[rows].copy(), [term[rows].copy() for term in design], weight[rows] * step
        with suppress(NotEstimableError):
            starts = [regress(family, *few, None if offset is None else offset[rows], starts, what).beta, *starts]
    row_scores = np.zeros(n)  # shared by all evaluations, of which the solver returns the last

    def at(beta: Floats) -> Fit:
        value, score = 0.0, np.zeros(len(beta))
        observed, expected = np.zeros((2, len(beta), len(beta)))
        for rows in row_blocks(n):
            known = np.flatnonzero(weight[rows] != 0)
            terms, own = np.empty((len(design), len(known))), weight[rows].take(known)
            for term, out in zip(design, terms, strict=True):
                term[rows].take(known, out=out, mode="clip")  # the default mode would go through a buffer
            eta = np.dot(beta, terms) if offset is None else offset[rows].take(known) + np.dot(beta, terms)
            values, scores, curvature, stand_in = family(eta, response[rows].take(known))
            row_scores[rows][known], weighted = scores, terms * own
            value += float(own @ values)
            score += weighted @ scores
            observed += (block := (weighted * curvature) @ terms.T)
            expected += block if stand_in is curvature else (weighted * stand_in) @ terms.T
        return Fit(beta, n * value, n * score, n * observed, n * expected, row_scores)

    for start in starts:
        with suppress(NoMaximumError, np.linalg.LinAlgError):  # under separation the information may round to 0
            fit = maximise(at, at(start), tolerance=1e-23 * n * n)
            beta = fit.beta + np.linalg.solve(fit.information, fit.score)
            return Fit(beta, fit.value / n, fit.score / n, fit.observed / n, fit.expected / n, row_scores)
    raise NotEstimableError(f"{what} has no finite estimate: the cases are too few, or the risks separate them")
