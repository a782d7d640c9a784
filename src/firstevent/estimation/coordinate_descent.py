"""The maximum of a quadratic less an elastic-net penalty, which is one step of a penalised regression."""

import numpy as np

from firstevent.core.jit import summing_kernel
from firstevent.core.types import Floats

SWEEPS, ROUNDS = 100, 100


def penalised_step(
    information: Floats, score: Floats, beta: Floats, lasso: float, ridge: float, tolerance: float
) -> Floats:
    """The step d that maximises ``score@d − d@information@d/2 − lasso·Σ|β + d| − ridge·Σ(β + d)²/2``.

    Coordinate descent (Friedman, Hastie and Tibshirani, 2010) finds which coefficients are 0. It crawls among
    correlated columns, so the others are then solved for together.
    """
    target, slope = beta.copy(), score.copy()
    for _ in range(ROUNDS):
        if _descend(information, slope, target, lasso, ridge, tolerance):
            break
        free = np.flatnonzero(target)
        system = information[np.ix_(free, free)]
        system.flat[:: len(free) + 1] += ridge + 1e-12 * system.diagonal()
        move = np.linalg.solve(system, slope[free] - lasso * np.sign(target[free]) - ridge * target[free])
        if lasso and (crossing := -move / target[free]).max() > 1:  # go only as far as the first change of sign
            move /= crossing.max()
            move[crossing.argmax()] = -target[free[crossing.argmax()]]
        target[free] += move
        slope -= move @ information[free]
    return target - beta


@summing_kernel
def _descend(information: Floats, slope: Floats, beta: Floats, lasso: float, ridge: float, tolerance: float) -> bool:
    """Sweep over the coefficients until they settle, and tell whether they did.

    With H the information, each becomes ``soft(slope_j + H_jj·β_j, lasso) / (H_jj + ridge)``, where `soft` moves its
    argument towards 0 by `lasso`; `slope` is kept as the quadratic's gradient. They have settled when a sweep gains
    less than `tolerance`, or a negligible share of what has been gained so far.
    """
    gained = 0.0
    for _ in range(SWEEPS):
        gain = 0.0
        for j in range(len(beta)):
            row = information[j]
            unpenalised = slope[j] + row[j] * beta[j]
            shrunk = max(unpenalised - lasso, 0.0) + min(unpenalised + lasso, 0.0)
            change = (shrunk / (row[j] + ridge) if shrunk and row[j] + ridge > 0 else 0.0) - beta[j]
            if change:
                beta[j] += change
                gain += (row[j] + ridge) * change * change
                for k in range(len(beta)):
                    slope[k] -= change * row[k]
        gained += gain
        if gain <= max(tolerance, 1e-5 * gained):
            return True
    return False


@summing_kernel
def update_information(information: Floats, step: Floats, expected: Floats, fall: Floats) -> None:
    """The BFGS update, after a `step` along which the score fell by `fall`, and not by the `expected` amount."""
    old, new = 0.0, 0.0
    for j in range(len(step)):
        old += step[j] * expected[j]
        new += step[j] * fall[j]
    for j in range(len(step)):
        row, added, removed = information[j], fall[j] / new, expected[j] / old
        for k in range(len(step)):
            row[k] += added * fall[k] - removed * expected[k]
