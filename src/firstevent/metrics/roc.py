"""Discrimination at a horizon: the ROC curve and the area under it."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from firstevent.core.arrays import head_sums
from firstevent.core.errors import NotEstimableError
from firstevent.core.estimate import Estimate
from firstevent.core.intervals import logit_symmetric
from firstevent.core.jit import kernel
from firstevent.core.outcome import OutcomeLike
from firstevent.core.types import Cause, Floats, Ints
from firstevent.estimation.censoring_choice import Censoring
from firstevent.metrics.result import TableResult
from firstevent.metrics.sample import Sample, sample_of


def auc(
    y: OutcomeLike,
    risk: ArrayLike,
    *,
    cause: Cause | None = None,
    horizon: float,
    censoring: Censoring = None,
    level: float = 0.95,
) -> Estimate:
    """Estimate the chance that a case has a higher risk than a non-case; equal risks count a half.

    A case has `cause` by `horizon`. Everyone else is a non-case: event-free then, or with a competing event.
    Pairs are weighted by the inverse probability of remaining uncensored. The limits are symmetric on the logit scale.

    Parameters
    ----------
    y : Outcome
        The follow-up. Its weights, clusters and delayed entry are honoured.
    risk : array-like of shape (n,)
        Predicted risks, or any finite numbers that rise with the risk, such as a stage or a linear predictor.
    cause : int or str, optional
        The event code that is predicted. It may be left out if `y` has one cause.
    horizon : float
        In the unit of the durations.
    censoring : None, "marginal", "auto" or CoxCensoring
        By default censoring is taken to be independent of the outcome and of `risk`.
    level : float
        The confidence level.

    Returns
    -------
    Estimate

    References
    ----------
    van Geloven et al. (2022). Validation of prediction models in the presence of competing risks. BMJ 377, e069249.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 9, 9], [1, 2, 1, 0, 0])
    >>> round(fe.auc(y, [0.9, 0.5, 0.4, 0.2, 0.1], cause=1, horizon=5).value, 3)
    0.833
    """
    return auc_of(sample_of(y, risk, cause, horizon, censoring, any_scale=True), level)


def roc_curve(
    y: OutcomeLike, risk: ArrayLike, *, cause: Cause | None = None, horizon: float, censoring: Censoring = None
) -> TableResult:
    """The ``sensitivity`` and ``specificity`` of the rule "risk above ``threshold``", at each distinct risk.

    Cases and non-cases are those of `auc`. The last row, at −inf, calls everyone positive.

    Parameters
    ----------
    y : Outcome
        The follow-up. Its weights, clusters and delayed entry are honoured.
    risk : array-like of shape (n,)
        Predicted risks, or any finite numbers that rise with the risk, such as a stage or a linear predictor.
    cause : int or str, optional
        The event code that is predicted. It may be left out if `y` has one cause.
    horizon : float
        In the unit of the durations.
    censoring : None, "marginal", "auto" or CoxCensoring
        By default censoring is taken to be independent of the outcome and of `risk`.

    Returns
    -------
    TableResult
        Its ``table`` has one row per threshold, highest first.

    References
    ----------
    Blanche P, Dartigues JF, Jacqmin-Gadda H. Stat Med 2013;32:5381.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 9, 9], [1, 2, 1, 0, 0])
    >>> fe.roc_curve(y, [3, 2, 2, 1, 1], cause=1, horizon=5).table.round(2)
       threshold  sensitivity  specificity
    0        3.0          0.0         1.00
    1        2.0          0.5         1.00
    2        1.0          1.0         0.67
    3       -inf          1.0         0.00
    """
    return roc_of(sample_of(y, risk, cause, horizon, censoring, any_scale=True))


def auc_of(sample: Sample, level: float = 0.95) -> Estimate:
    """See `auc`."""
    status = sample.status
    status.require_both_classes("the AUC")
    lead, rivals = np.empty((2, len(status.y)))
    for rows in sample.folds:
        rank, n_ranks = sample.ranks_within(rows)
        below, sums = np.zeros((n_ranks + 1, 2)), np.empty((2, len(rank)))
        lead[rows], rivals[rows] = _against_other_class(rank, status.case[rows], status.ipcw[rows], below, sums)
    pairs = float(status.ipcw @ rivals)  # every pair is counted twice, here and below
    if pairs == 0:
        raise NotEstimableError("the AUC needs a case and a non-case within a fold, but no fold has both")
    somers = float(status.ipcw @ lead) / pairs
    influence = status.weighting.influence((lead - somers * rivals) / pairs)
    limits = partial(logit_symmetric, size=status.smaller_class)
    return status.estimate("auc", (1 + somers) / 2, influence, level, limits, sample_variance=True)


def roc_of(sample: Sample, thresholds: Floats | None = None) -> TableResult:
    """See `roc_curve`; `thresholds`, in descending order, replace the distinct risks."""
    status = sample.status
    status.require_both_classes("the ROC curve")
    n_below: Ints | slice = slice(None, None, -1)
    if thresholds is not None:
        n_below = np.append(np.searchsorted(sample.distinct, thresholds, side="right"), 0)
    thresholds = np.append(sample.distinct[::-1] if thresholds is None else thresholds, -np.inf)

    def share_below(ipcw: Floats) -> Floats:
        below = head_sums(sample.by_rank(ipcw))
        return below[n_below] / below[-1]

    cases = status.ipcw * status.case
    columns = {"sensitivity": 1 - share_below(cases), "specificity": share_below(status.ipcw - cases)}
    return TableResult(status.cause, status.horizon, pd.DataFrame({"threshold": thresholds, **columns}))


@kernel
def _against_other_class(rank: Ints, case: Floats, ipcw: Floats, below: Floats, sums: Floats) -> Floats:
    """For each row, the weight of the other class that it is ordered rightly with less wrongly, and all of it.

    `below` is the running sum of each class's weight over the ranks: B(r + 1) = B(r) + its weight at rank r. With B
    that of the other class and W its total, a case of rank r leads by ``B(r) − (W − B(r + 1))``, and a non-case by
    minus that.
    """
    n_ranks, lead, rivals = len(below) - 1, sums[0], sums[1]
    for i in range(len(rank)):
        below[rank[i] + 1, int(case[i])] += ipcw[i]
    for r in range(n_ranks):
        below[r + 1, 0] += below[r, 0]
        below[r + 1, 1] += below[r, 1]
    for i in range(len(rank)):
        other = 1 - int(case[i])
        rivals[i] = below[n_ranks, other]
        lead[i] = (below[rank[i], other] - (rivals[i] - below[rank[i] + 1, other])) * (2 * case[i] - 1)
    return sums
