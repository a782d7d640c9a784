"""Aalen–Johansen's estimate and its variance in many overlapping ranges of predicted risk, in one pass.

`Groups` gives the same figures, with influence values, for any design. But it takes several passes for each
partition, and a decision curve has about twenty.
"""

from typing import NamedTuple

import numpy as np

from firstevent.core.jit import kernel
from firstevent.core.types import Floats, Ints
from firstevent.estimation.status import Status


class RangeSums(NamedTuple):
    """Figures of each range. U is a row's influence on its range's risk, and w its weight.

    Attributes
    ----------
    weight, squared_weight : Σw and Σw²
    observed : the cumulative incidence
    variance, with_weight : ΣU² and ΣU·w
    squared_ipcw : the sum of the squared censoring weights, from which Kish's effective size follows
    undecided : the share left event-free when the range's follow-up ran out before the horizon
    """

    weight: Floats
    squared_weight: Floats
    observed: Floats
    variance: Floats
    with_weight: Floats
    squared_ipcw: Floats
    undecided: Floats


def sums_in_ranges(status: Status, risk: Floats, low: Floats, high: Floats) -> RangeSums | None:
    """The figures of those with ``low < risk ≤ high``; None unless rows are independent and `Status.is_plain`."""
    timeline = status.timeline
    if not status.is_plain or timeline.cluster is not None:
        return None
    sums = np.zeros((len(RangeSums._fields), len(low)))
    _sweep(timeline.code, status.case, timeline.weight, risk, status.stop, low, high, *sums)
    return RangeSums(*sums)


@kernel
def _sweep(
    code: Ints,
    case: Floats,
    weight: Floats,
    risk: Floats,
    stop: int,
    low: Floats,
    high: Floats,
    at_risk: Floats,
    squares: Floats,
    observed: Floats,
    variance: Floats,
    with_weight: Floats,
    squared_ipcw: Floats,
    undecided: Floats,
) -> None:
    """Go back from the horizon, holding the risk F from here on of the weight Y that is at risk.

    An event of weight w has the hazard h = w/Y, and turns F into ``F + d``, with ``d = h·(case − F)``. Its own
    influence value is ``d·(1 − h)``, and that of a later row of weight v turns from U into ``(1 − h)·U − v·d/Y``.
    """
    for i in range(len(risk) - 1, -2, -1):
        if i == stop - 1:
            for j in range(len(low)):
                squared_ipcw[j] = squares[j] / at_risk[j] ** 2 if at_risk[j] > 0 else 0.0
                undecided[j] = at_risk[j] == 0
        if i < 0:
            break
        own, predicted, is_case = weight[i], risk[i], case[i]
        if i < stop and code[i] > 0:
            for j in range(len(low)):
                w = own * ((low[j] < predicted) & (predicted <= high[j]))
                size = max(at_risk[j] + w, 1e-300)
                hazard, stay = w / size, 1 - w / size
                d = hazard * (is_case - observed[j])
                moved = d / size
                variance[j] = stay**2 * (variance[j] + d * d) + moved * (moved * squares[j] - 2 * stay * with_weight[j])
                with_weight[j] = stay * (with_weight[j] + d * w) - moved * squares[j]
                observed[j] += d
                squared_ipcw[j] = stay**2 * squared_ipcw[j] + hazard**2
                undecided[j] *= stay
        for j in range(len(low)):
            w = own * ((low[j] < predicted) & (predicted <= high[j]))
            at_risk[j] += w
            squares[j] += w * w
