"""Isotonic regression of weighted shares. SciPy has it too, but importing its optimisers takes a tenth of a command."""

import numpy as np

from firstevent.core.jit import kernel
from firstevent.core.types import Floats, Ints


def isotonic_shares(cases: Floats, weight: Floats) -> Floats:
    """The non-decreasing sequence nearest to ``cases / weight`` by weighted least squares. Weights are positive."""
    cases, weight, size = np.array(cases, float), np.array(weight, float), np.empty(len(weight), np.int64)
    n = _pool_adjacent_violators(cases, weight, size)
    return np.repeat(cases[:n] / weight[:n], size[:n])


@kernel
def _pool_adjacent_violators(cases: Floats, weight: Floats, size: Ints) -> int:
    """Add each row as a block, and merge the last two blocks while their shares do not rise.

    The blocks' sums and sizes replace the start of the arrays, and their number is returned.
    """
    last = -1
    for i in range(len(weight)):
        last += 1
        cases[last], weight[last], size[last] = cases[i], weight[i], 1
        while last > 0 and cases[last - 1] * weight[last] >= cases[last] * weight[last - 1]:
            last -= 1
            cases[last] += cases[last + 1]
            weight[last] += weight[last + 1]
            size[last] += size[last + 1]
    return last + 1
