"""The Brier score averaged over time."""

import numpy as np
from numpy.typing import ArrayLike

from firstevent.core.checks import as_floats, non_negative, probabilities
from firstevent.core.errors import InputError
from firstevent.core.estimate import Estimate
from firstevent.core.intervals import in_unit_range
from firstevent.core.outcome import OutcomeLike, as_outcome
from firstevent.core.types import Cause, Floats
from firstevent.estimation.censoring_choice import Censoring
from firstevent.estimation.status import Status, status_at


def integrated_brier_score(
    y: OutcomeLike,
    risk: ArrayLike,
    times: ArrayLike,
    *,
    cause: Cause | None = None,
    censoring: Censoring = None,
    level: float = 0.95,
) -> Estimate:
    """Estimate the trapezoid of the Brier score over `times`, divided by their span.

    The ``ibs`` of riskRegression is another sum: it takes each score to hold until the next time, and starts from 0.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
    risk : array-like of shape (n, n_times)
        Each column is the predicted cumulative incidence of `cause` by the matching time.
    times : array-like of shape (n_times,)
        At least two distinct times, in any order.
    cause : int or str
        May be left out if `y` has one cause.
    censoring : "marginal", "auto" or CoxCensoring, optional
        By default censoring is taken to be independent of the outcome and of `risk`. "auto" allows for a clear
        dependence on the risks at the last time.
    level : float
        The confidence level of the limits.

    Returns
    -------
    Estimate

    References
    ----------
    Graf, Schmoor, Sauerbrei and Schumacher, Stat Med 1999;18:2529.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 4, 5], [1, 0, 2, 1, 0])
    >>> risk = [0.7, 0.4, 0.5, 0.45, 0.1]
    >>> risks = np.outer(risk, [0.5, 1.0])
    >>> round(fe.integrated_brier_score(y, risks, [2, 4], cause=1).value, 3)
    0.142
    """
    grid = non_negative(times, "times")
    order = np.argsort(grid)
    grid = grid[order]
    if len(grid) < 2 or not np.diff(grid).all():
        raise InputError(f"times needs at least two times and no repeats, got {grid}")
    y = as_outcome(y)
    y.check_rows(risk, "risk")
    risks = as_floats(risk, "risk", ndim=2)
    if risks.shape[1] != len(grid):
        raise InputError(f"risk needs one column for each of the {len(grid)} times, got shape {risks.shape}")
    risks = probabilities(risks if np.all(np.diff(order) > 0) else risks[:, order], ndim=2)
    return integrated_brier_of(status_at(y, cause, grid[-1], censoring, risks=[risks[:, -1]]), risks, grid, level)


def integrated_brier_of(status: Status, risks: Floats, times: Floats, level: float = 0.95) -> Estimate:
    """See `integrated_brier_score`. `risks` are in row order, and `times` ascend to the horizon of `status`."""
    steps = np.diff(times) / (2 * (times[-1] - times[0]))
    width = np.append(steps, 0.0) + np.append(0.0, steps)
    status.timeline.check_horizons(times, "times")
    value, influence = status.weighting.squared_error(status.case, risks, times, width)
    return status.estimate("integrated_brier", value, influence, level, in_unit_range, sample_variance=True)
