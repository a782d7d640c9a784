"""Roots of functions of one number. SciPy has these too, but importing its optimisers takes a tenth of a command."""

import math
from collections.abc import Callable


def bisect(is_too_low: Callable[[float], bool], low: float, high: float, steps: int) -> tuple[float, float]:
    """Halve the bracket of the point at which `is_too_low` turns false, `steps` times."""
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (middle, high) if is_too_low(middle) else (low, middle)
    return low, high


def secant_root(falling: Callable[[float], float], at_zero: float, guess: float, high: float) -> float:
    """Where a function falls to 0 between 0 and `high`, by secant steps that are kept within a bracket."""
    low, last, at_last, x = 0.0, 0.0, at_zero, min(guess, high)
    for _ in range(60):
        at_x = falling(x)
        low, high = (x, high) if at_x > 0 else (low, x)
        secant = x - at_x * (x - last) / (at_x - at_last) if at_x != at_last else math.nan
        if abs(secant - x) < 1e-10 or high - low < 1e-10:
            break
        last, at_last = x, at_x
        x = secant if low < secant < high else (low + high) / 2
    return x
