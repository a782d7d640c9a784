"""Jackknife pseudo-values of the cumulative incidence."""

from typing import NamedTuple

import numpy as np

from firstevent.core.arrays import divide, head_sums, sums_by
from firstevent.core.errors import InputError
from firstevent.core.outcome import OutcomeLike
from firstevent.core.types import Bools, Cause, Floats
from firstevent.estimation.status import Status, marginal_weighting, status_at


def pseudo_values(y: OutcomeLike, *, cause: Cause | None = None, horizon: float) -> Floats:
    """Return ``n·F − (n − 1)·F_without_i`` for each row i, where F is the Aalen–Johansen risk at `horizon`.

    The jackknife is exact, and linear in the rows after the sort. With sampling weights it is the
    infinitesimal one, and likewise with rounded times. Censoring is taken to be independent of everything else.
    Delayed entry is refused: pseudo-values are then biased given covariates.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
    cause : int or str
        May be left out if `y` has one cause.
    horizon : float

    Returns
    -------
    array of shape (n,)
        In row order. Without censoring they are 1 for a case and 0 for everyone else.

    References
    ----------
    Andersen and Pohar Perme, Stat Methods Med Res 2010;19:71.

    Examples
    --------
    >>> fe.pseudo_values(fe.Outcome([1, 2, 3, 4], [1, 0, 1, 0]), cause=1, horizon=3).round(3)
    array([ 1. ,  0.5,  1.5, -0.5])
    """
    status = status_at(y, cause, horizon)
    return status.timeline.unsort(sorted_pseudo_values(status))


class Responses(NamedTuple):
    """What a regression on predictions takes for each row's outcome, in time order, and with what `weight`.

    `are_pseudo_values` tells those, which are taken as data, from case status, whose weights are estimated.
    """

    values: Floats
    weight: Floats
    are_pseudo_values: bool = False


def pseudo_responses(status: Status) -> Responses:
    """Pseudo-values. A censoring model or delayed entry biases them given covariates, so then weighted case status."""
    if status.censoring is None and status.y.entry is None:
        return Responses(sorted_pseudo_values(status), status.population, are_pseudo_values=True)
    return Responses(status.case, status.ipcw)


def sorted_pseudo_values(status: Status) -> Floats:
    """The pseudo-values in time order."""
    if status.y.entry is not None:
        raise InputError("entry is not supported by pseudo_values: with delayed entry they are biased given covariates")
    n, stop = len(status.y), status.stop
    if pieces := status.y.pieces:
        timeline, case = pieces.y.timeline, status.timeline.unsort(status.case)[pieces.rows]
        derivative = timeline.unsort(marginal_weighting(timeline, status.horizon).derivative(timeline.sort(case)))
        by_row = sums_by(pieces.rows, pieces.share * derivative, n)
        return status.marginal.risk + len(timeline) * status.timeline.sort(by_row)
    if status.y.weight is not None:
        return status.risk + n * marginal_weighting(status.timeline, status.horizon).derivative(status.case)

    # Leaving a row out shrinks every earlier risk set by one, and only rescales what comes after it.
    event, case = status.timeline.code[:stop] > 0, status.case[:stop]
    others = np.arange(n - 1.0, n - 1 - stop, -1)
    survival, risk = _product_limit(event, case, others + 1)
    survival_without, risk_without = _product_limit(event, case, np.maximum(others, 1))
    left_out = np.full(n, risk_without[-1])
    afterwards = divide(risk[-1] - risk[1:], survival[1:])
    left_out[:stop] = risk_without[:-1] + survival_without[:-1] * afterwards
    return n * risk[-1] - (n - 1) * left_out


def _product_limit(event: Bools, case: Floats, at_risk: Floats) -> tuple[Floats, Floats]:
    """Survival and incidence before each position, and after the last."""
    survival = np.ones(len(event) + 1)
    np.cumprod(1 - event / at_risk, out=survival[1:])
    return survival, head_sums(survival[:-1] * case / at_risk)
