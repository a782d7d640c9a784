"""The basis of a natural, or restricted, cubic spline."""

import numpy as np

from firstevent.core.jit import kernel
from firstevent.core.types import Floats


def natural_spline(x: Floats, knots: Floats) -> Floats:
    """One row for each knot: 1, `x`, and cubic terms that are linear beyond the outer knots.

    With k the knots, term j is ``(d[j] − d[-2])/(k[-1] − k[0])``, where
    ``d[j] = ((x − k[j])₊³ − (x − k[-1])₊³)/(k[-1] − k[j])``.
    """
    return _fill_terms(x, knots, np.empty((len(knots), len(x))))


@kernel
def _fill_terms(x: Floats, knots: Floats, design: Floats) -> Floats:
    design[0] = 1.0
    if len(knots) > 1:
        design[1] = x
    for j in range(len(knots) - 2):
        own, closing, last, row = knots[j], knots[-2], knots[-1], design[j + 2]
        a, b = 1 / (last - own) / (last - knots[0]), 1 / (last - closing) / (last - knots[0])
        for i in range(len(x)):
            beyond = max(x[i] - last, 0.0) ** 3
            row[i] = a * (max(x[i] - own, 0.0) ** 3 - beyond) - b * (max(x[i] - closing, 0.0) ** 3 - beyond)
    return design
