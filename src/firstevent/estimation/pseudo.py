"""Jackknife pseudo-values of the cumulative incidence."""

from typing import NamedTuple

import numpy as np

from firstevent.core.arrays import sums_by
from firstevent.core.errors import InputError
from firstevent.core.jit import kernel
from firstevent.core.outcome import OutcomeLike
from firstevent.core.types import Cause, Floats, Ints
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
    n = len(status.y)
    if pieces := status.y.pieces:
        timeline, case = pieces.y.timeline, status.timeline.unsort(status.case)[pieces.rows]
        derivative = timeline.unsort(marginal_weighting(timeline, status.horizon).derivative(timeline.sort(case)))
        by_row = sums_by(pieces.rows, pieces.share * derivative, n)
        return status.marginal.risk + len(timeline) * status.timeline.sort(by_row)
    if status.y.weight is not None:
        return status.risk + n * marginal_weighting(status.timeline, status.horizon).derivative(status.case)

    return _jackknife(status.timeline.code, status.case, status.stop, np.empty(n))


@kernel
def _jackknife(code: Ints, case: Floats, stop: int, values: Floats) -> Floats:
    """Fill in ``n·F − (n − 1)·F_without_i``.

    Leaving row i out shrinks every earlier risk set by one, which gives the risk F′ and the survival S′ up to i. What
    comes after is only rescaled, so with F_i and S_i just after row i, ``F_without_i = F′ + S′·(F − F_i)/S_i``.
    """
    n, total, survival = len(code), 0.0, 1.0
    for i in range(stop):
        total += survival * case[i] / (n - i)
        survival *= 1 - (code[i] > 0) / (n - i)
    risk, survival, risk_without, survival_without = 0.0, 1.0, 0.0, 1.0
    for i in range(stop):
        risk += survival * case[i] / (n - i)
        survival *= 1 - (code[i] > 0) / (n - i)
        afterwards = (total - risk) / survival if survival > 0 else 0.0
        values[i] = n * total - (n - 1) * (risk_without + survival_without * afterwards)
        others = max(n - 1 - i, 1)
        risk_without += survival_without * case[i] / others
        survival_without *= 1 - (code[i] > 0) / others
    values[stop:] = n * total - (n - 1) * risk_without
    return values
