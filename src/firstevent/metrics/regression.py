"""Newton's method for the small regressions of an outcome on transformed risks."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from firstevent.core.errors import NotEstimableError
from firstevent.core.types import Floats

Loss = Callable[[Floats, Floats], tuple[Floats, Floats, Floats, Floats]]
"""Maps linear predictors and responses to each row's loss, its score (minus the first derivative), its second
derivative, and the positive part of that which is left in expectation."""

_BLOCK = 16_384  # rows at a time, so that temporaries stay in the processor's cache


def logistic_loss(eta: Floats, case: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The `Loss` of logistic regression."""
    eta = np.minimum(eta, 700.0)
    odds = np.exp(eta)
    spared = 1 / (1 + odds)
    fitted = odds * spared
    variance = fitted * spared
    return np.log1p(odds) - case * eta, case - fitted, variance, variance


def cloglog_squared_error(eta: Floats, response: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The `Loss` of least squares with the mean ``1 − exp(−exp(eta))``."""
    hazard = np.exp(np.minimum(eta, 50.0))
    survival = np.exp(-hazard)
    residual, slope = response - 1 + survival, hazard * survival
    score, expected = residual * slope, slope * slope
    return residual * residual / 2, score, expected - score * (1 - hazard), expected


@dataclass(frozen=True)
class Regression:
    """A weighted loss at `coef`: each row's unweighted score, their sum, and the exact and the expected Hessian."""

    coef: Floats
    value: float
    score: Floats
    gradient: Floats
    hessian: Floats
    information: Floats


def minimise(loss: Loss, response: Floats, design: Floats, weight: Floats, offset: Floats, what: str) -> Regression:
    """Minimise `loss` of ``offset + coef @ design``, starting from 0; `design` has one row per term."""
    scores = np.empty(len(response))

    def evaluate(coef: Floats) -> Regression:
        value, gradient = 0.0, np.zeros(len(coef))
        hessian, information = np.zeros((2, len(coef), len(coef)))
        for rows in (slice(start, start + _BLOCK) for start in range(0, len(response), _BLOCK)):
            terms, weighted = design[:, rows], design[:, rows] * weight[rows]
            losses, scores[rows], curvature, expected = loss(offset[rows] + np.dot(coef, terms), response[rows])
            value += float(weight[rows] @ losses)
            gradient += weighted @ scores[rows]
            hessian += (exact := (weighted * curvature) @ terms.T)
            information += exact if expected is curvature else (weighted * expected) @ terms.T
        return Regression(coef, value, scores, gradient, hessian, information)

    fit = evaluate(np.zeros(len(design)))
    for _ in range(100):
        metric = fit.hessian if np.linalg.eigvalsh(fit.hessian)[0] > 0 else fit.information
        sizes = np.linalg.eigvalsh(metric)
        if not sizes[0] > 1e-13 * sizes[-1] > 0:
            break
        step = np.linalg.solve(metric, fit.gradient)
        if (length := np.abs(step).max()) < 1e-10:
            return replace(fit, coef=fit.coef + step)
        step *= min(1.0, 2 / length)
        for _ in range(30):
            trial = evaluate(fit.coef + step)
            if trial.value <= fit.value + 1e-13 * abs(fit.value):
                break
            step /= 2
        fit = trial
    raise NotEstimableError(f"{what} has no finite estimate: the cases are too few, or the risks separate them")
