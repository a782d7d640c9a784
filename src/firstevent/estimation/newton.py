"""Newton's method with step halving: the one solver behind every regression in the package."""

import math
from collections.abc import Callable
from typing import Literal, Protocol, TypeVar

import numpy as np

from firstevent.core.errors import NotEstimableError
from firstevent.core.types import Bools, Floats

MAX_ITERATIONS = 100

Fault = Literal["constant", "collinear", "unbounded", "unconverged"]


class Level(Protocol):
    """An objective, such as a log likelihood, at the coefficients `beta`."""

    @property
    def beta(self) -> Floats:
        """The coefficients, best on a scale on which 1 is a large effect."""

    @property
    def value(self) -> float:
        """The objective; −inf or NaN where it cannot be computed."""


class Point(Level, Protocol):
    """A `Level` with derivatives. They are read only at accepted points, so they may be lazy."""

    @property
    def score(self) -> Floats:
        """The gradient of `value`."""

    @property
    def information(self) -> Floats:
        """Minus the Hessian of `value`, or its expectation where that is not positive definite."""


AnyLevel = TypeVar("AnyLevel", bound=Level)
AnyPoint = TypeVar("AnyPoint", bound=Point)


class NoMaximumError(NotEstimableError):
    """The objective has no single finite maximum. Callers word this for their users.

    Attributes
    ----------
    fault : "constant" or "collinear" if the information is singular at the start; "unbounded" if the objective
        levels off instead of peaking, as under separation; otherwise "unconverged"
    involved : for each coefficient, whether it takes part in the fault
    """

    def __init__(self, fault: Fault, involved: Bools) -> None:
        super().__init__(fault, involved)
        self.fault, self.involved = fault, involved


def maximise(
    at: Callable[[Floats], AnyPoint],
    start: AnyPoint,
    *,
    tolerance: float = 1e-18,
    solve: Callable[[AnyPoint], Floats] | None = None,
) -> AnyPoint:
    """Climb from `start` to the maximum, or raise `NoMaximumError`.

    Parameters
    ----------
    at : evaluates the objective at given coefficients
    tolerance : stop when ``step @ score`` is below it. For a log likelihood that is the squared length of the next
        step, in standard errors.
    solve : gives the Newton step without `information`, for a penalised objective too wide to form it
    """
    point, previous = start, math.inf
    basis = _whitening(start.information) if solve is None else np.empty(0)
    for _ in range(MAX_ITERATIONS):
        step = _step(point, basis) if solve is None else solve(point)
        gain = float(step @ point.score)
        negligible = gain < tolerance or previous < 1e-10  # convergence is quadratic, so the rest is rounding error
        if negligible and np.abs(step).max(initial=0) < 1e-4 * (1 + np.abs(point.beta).max(initial=0)):
            return point
        if (better := climb(at, point, step)) is None:
            break
        point, previous = better, gain
    raise NoMaximumError("unconverged", _largest(point.beta))


def climb(at: Callable[[Floats], AnyLevel], point: AnyLevel, step: Floats) -> AnyLevel | None:
    """Take `step`, but no more than doubling large coefficients, and halve it until the objective does not fall."""
    step = step / max(np.abs(step).max() / (5 + np.abs(point.beta).max()), 1.0)
    for halvings in range(25):
        trial = at(point.beta + step / 2**halvings)
        if trial.value >= point.value - 1e-11 * (1 + abs(point.value)):
            return trial
    return None


def _step(point: Point, basis: Floats) -> Floats:
    """Solve ``information @ step = score``, watching for directions in which the information has vanished."""
    curvature, rotation = np.linalg.eigh(basis.T @ point.information @ basis)  # as a share of that at the start
    directions = basis @ rotation
    step = directions @ (point.score @ directions / np.maximum(curvature, 1e-13))
    if (flat := curvature < 1e-8).any() and step @ point.score < 1e-4:
        raise NoMaximumError("unbounded", _largest(np.linalg.norm(directions[:, flat], axis=1)))
    return step


def _whitening(information: Floats) -> Floats:
    """A basis in which `information` is the identity."""
    if (flat := ~(information.diagonal() > 0)).any():
        raise NoMaximumError("constant", flat)
    root = np.sqrt(information.diagonal())
    values, vectors = np.linalg.eigh(information / root / root[:, None])
    if (values < 1e-11).any():
        raise NoMaximumError("collinear", np.abs(vectors[:, 0]) > 1e-4)
    return vectors / np.sqrt(values) / root[:, None]


def _largest(direction: Floats) -> Bools:
    return np.abs(direction) >= 0.05 * np.abs(direction).max()
