"""Newton's method with step halving: the one solver behind every regression in the package.

`approach` is the iteration, for any kind of step and any rule for stopping. `maximise` gives it those of maximum
likelihood.
"""

import math
from collections.abc import Callable
from typing import Literal, Protocol

import numpy as np

from firstevent.core.errors import NotEstimableError
from firstevent.core.types import Bools, Floats

MAX_ITERATIONS = 100

type Fault = Literal["constant", "collinear", "unbounded", "unconverged"]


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


def maximise[AnyPoint: Point](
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
    if solve is None:
        solve = _ByInformation(start)
    previous = math.inf

    def next_step(point: AnyPoint) -> tuple[Floats, bool]:
        nonlocal previous
        step = solve(point)
        gain = float(step @ point.score)
        negligible = gain < tolerance or previous < 1e-10  # convergence is quadratic, so the rest is rounding error
        previous = gain
        return step, negligible and np.abs(step).max(initial=0) < 1e-4 * (1 + np.abs(point.beta).max(initial=0))

    return approach(at, start, next_step)[0]


def approach[AnyLevel: Level](
    at: Callable[[Floats], AnyLevel], point: AnyLevel, next_step: Callable[[AnyLevel], tuple[Floats, bool]]
) -> tuple[AnyLevel, Floats]:
    """Climb from `point` until a step is small enough to be the last, or raise `NoMaximumError`.

    Parameters
    ----------
    at : evaluates the objective at given coefficients
    next_step : gives Newton's step from a point, and whether it is the last

    Returns
    -------
    The point reached, and the last step, which has not been taken.
    """
    for _ in range(MAX_ITERATIONS):
        step, is_last = next_step(point)
        if is_last:
            return point, step
        if (better := climb(at, point, step)) is None:
            break
        point = better
    raise NoMaximumError("unconverged", _largest(point.beta))


def climb[AnyLevel: Level](at: Callable[[Floats], AnyLevel], point: AnyLevel, step: Floats) -> AnyLevel | None:
    """Take `step`, but no more than doubling large coefficients, and halve it until the objective does not fall."""
    step = step / max(np.abs(step).max() / (5 + np.abs(point.beta).max()), 1.0)
    for halvings in range(25):
        trial = at(point.beta + step / 2**halvings)
        if trial.value >= point.value - 1e-11 * (1 + abs(point.value)):
            return trial
    return None


class _ByInformation:
    """Solves ``information @ step = score``, watching for directions in which the information at the start has gone.

    The information is the dearest part of a step, and is not worked out again until the coefficients have moved.
    """

    def __init__(self, start: Point) -> None:
        _check_rank(start.information)
        self._initial = self._information = start.information
        self._found_at = start.beta

    def __call__(self, point: Point) -> Floats:
        if has_moved := np.abs(point.beta - self._found_at).max(initial=0) > 1e-4:
            self._information, self._found_at = point.information, point.beta
        try:
            step = np.linalg.solve(self._information + 1e-13 * self._initial, point.score)
        except np.linalg.LinAlgError:  # singular to the last digit
            raise self._unbounded() from None
        is_level = has_moved and step @ point.score < 1e-4
        if is_level and not _is_positive_definite(self._information - 1e-8 * self._initial):
            raise self._unbounded()
        return step

    def _unbounded(self) -> NoMaximumError:
        basis = np.linalg.inv(np.linalg.cholesky(self._initial)).T
        share, rotation = np.linalg.eigh(basis.T @ self._information @ basis)
        flat = basis @ rotation[:, share <= max(share[0], 1e-8)]
        return NoMaximumError("unbounded", _largest(np.linalg.norm(flat, axis=1)))


def _check_rank(information: Floats) -> None:
    if (flat := ~(information.diagonal() > 0)).any():
        raise NoMaximumError("constant", flat)
    root = np.sqrt(information.diagonal())
    correlation = information / root / root[:, None]
    if not _is_positive_definite(correlation - 1e-11 * np.eye(len(root))):
        raise NoMaximumError("collinear", np.abs(np.linalg.eigh(correlation)[1][:, 0]) > 1e-4)


def _is_positive_definite(matrix: Floats) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


def _largest(direction: Floats) -> Bools:
    return np.abs(direction) >= 0.05 * np.abs(direction).max()
