"""Restricted cubic splines, with the knots and scaling of Harrell's *Regression Modeling Strategies* and of rms."""

import numpy as np

from firstevent.core.errors import NotEstimableError
from firstevent.core.types import Floats
from firstevent.estimation.splines import natural_spline

HEAP = 0.05
"""The share of people with one value, such as 0 nodes, from which it counts as a heap."""


def default_knots(x: Floats, count: int, subject: str) -> list[float]:
    """Up to `count` knots at evenly spaced quantiles of `x`; knots that coincide are merged.

    The outer knots leave out 10% at each end for three knots, 5% for four to six, and 2.5% for more; with fewer than
    100 values they are the fifth from each end. A heap at an end, and at no inner value, gets a knot just beside it.
    """
    x = np.sort(x)
    starts = np.flatnonzero(np.diff(x, prepend=-np.inf))
    distinct, heaped = x[starts], np.diff(starts, append=len(x)) / len(x) >= HEAP
    knots = distinct[1:-1]
    if len(knots) > count:
        low, high = (heaped[[0, -1]] & ~heaped[1:-1].any()).tolist()
        rest = x[(x > (knots[0] if low else -np.inf)) & (x < (knots[-1] if high else np.inf))]
        tail = 0.1 if count == 3 else 0.05 if count <= 6 else 0.025
        n_free = count - low - high
        free = np.quantile(rest, np.linspace(tail if n_free > 2 else 0.5, 1 - tail, n_free))
        if len(set(free)) < min(n_free, 3):
            free = np.quantile(rest, np.linspace(tail, 1 - tail, 2 * n_free))
        if 5 <= len(rest) < 100 and n_free > 1:
            free[0], free[-1] = free[0] if low else rest[4], free[-1] if high else rest[-5]
        knots = np.unique(np.concatenate([knots[:1] if low else [], free, knots[-1:] if high else []]))
    if len(knots) < 3:
        raise NotEstimableError(
            f"{subject} needs three distinct knots, but the values are too few or too heaped to place them. "
            "Use the variable as it is or with C(…), or give the knots, as in rcs(nodes, [1, 3, 9])"
        )
    return knots.tolist()


def spline_basis(x: Floats, knots: list[float]) -> list[Floats]:
    """`x`, and one column for each knot but the last two, which is cubic between the outer knots and linear beyond."""
    cubic = natural_spline(np.array(x, float), np.array(knots, float))[2:]
    return [x, *(term * ((knots[-1] - knots[j]) / (knots[-1] - knots[0])) for j, term in enumerate(cubic))]


def spline_texts(x: str, knots: list[float]) -> list[str]:
    """The columns of `spline_basis` as arithmetic in `x`, with the knots spelt out."""
    spelt = [f"{knot:.12g}" if knot >= 0 else f"({knot:.12g})" for knot in knots]
    cubes = [f"max({x} - {knot}, 0)^3" for knot in spelt]
    return [x] + [
        f"({cubes[j]} - {a:.12g}*{cubes[-2]} + {b:.12g}*{cubes[-1]})/{knots[-1] - knots[0]:.12g}^2"
        for j, (a, b) in enumerate(_tail_weights(knots))
    ]


def _tail_weights(knots: list[float]) -> list[tuple[float, float]]:
    """The multiples of the last two knots' cubes that cancel each other knot's square and cube."""
    *others, before, last = knots
    return [((last - knot) / (last - before), (before - knot) / (last - before)) for knot in others]
