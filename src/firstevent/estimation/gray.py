"""Gray's test that groups share one cumulative incidence curve."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.jit import kernel
from firstevent.core.labels import factorise
from firstevent.core.outcome import OutcomeLike, as_outcome
from firstevent.core.types import Cause, Floats, Ints

MAX_COMPARED = 100


@dataclass(frozen=True)
class GrayTest:
    """The result of `gray_test`.

    Attributes
    ----------
    statistic : float
        Chi-squared, if the groups share one curve.
    df : int
        One less than the number of groups.
    p_value : float

    Examples
    --------
    >>> fe.gray_test(fe.Outcome([1, 2, 3, 4, 5, 6], [1, 1, 2, 0, 1, 0]), list("aaabbb"), cause=1).df
    1
    """

    statistic: float
    df: int
    p_value: float


def gray_test(y: OutcomeLike, group: ArrayLike, *, cause: Cause | None = None) -> GrayTest:
    """Test that the cumulative incidence of `cause` is the same in every group, as R's ``cmprsk::cuminc`` does.

    Censoring may differ between the groups, and the variance allows for tied times. Weights, clusters, delayed entry
    and rounded times are refused: for those, fit `FineGray` to the group and see its ``anova``.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
    group : array-like of shape (n,)
        From 2 to 100 distinct labels.
    cause : int or str, optional
        It may be left out if `y` has one cause.

    Returns
    -------
    GrayTest

    References
    ----------
    Gray, Ann Stat 1988;16:1141, with ρ = 0.

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
    >>> fe.gray_test(y, X["male"], cause=2).p_value < 0.01
    True
    """
    y = as_outcome(y)
    code = y.cause_code(cause)
    design = {"weight": y.weight, "entry": y.entry, "cluster": y.n_clusters, "id": y.id, "rounded": y.rounding}
    for name, value in design.items():
        if value is not None:
            raise InputError(f"gray_test cannot use {name}; fit FineGray to the group instead")
    cause = y.causes[code - 1]
    y.check_rows(group, "group")
    number, labels = factorise(group, "group")
    if not 2 <= len(labels) <= MAX_COMPARED:
        raise InputError(f"group needs from 2 to {MAX_COMPARED} distinct labels, got {len(labels):,}")
    timeline = y.timeline
    kind = np.where(timeline.code == code, 1, 2 * (timeline.code > 0)).astype(np.int8)
    if not (kind == 1).any():
        raise NotEstimableError(f"gray_test needs an event of cause {cause!r}, but there is none")
    score, C, uu, uv, vv = _sweep(kind, timeline.sort(number), timeline.starts, np.bincount(number).astype(float))
    score, variance = score[1:], (uu + C @ uv.T + uv @ C.T + (C * vv) @ C.T)[1:, 1:]
    if not np.isfinite(variance).all() or np.linalg.eigvalsh(variance)[0] <= 1e-12 * max(variance.max(), 1):
        raise NotEstimableError(
            f"gray_test needs every group to be at risk beside another when cause {cause!r} occurs, "
            "but the variance of the comparison is not positive"
        )
    statistic = float(score @ np.linalg.solve(variance, score))
    return GrayTest(statistic, len(score), float(special.chdtrc(len(score), statistic)))


@kernel
def _sweep(kind: Ints, group: Ints, starts: Ints, at_risk: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """The observed less the expected events of each group, and the parts of their covariance.

    An event in group k moves the scores by ``u + v·C[:, k]``, where C is known only at the end. So u·u, u·v and v·v
    are summed over the distinct times, at which d rows in all are cases (`kind` 1; 2 is a competing event).

    Group k has Y_k at risk, the Kaplan–Meier curve S_k and the incidence F_k, and so the size h_k = Y_k/S_k; H = Σh.
    The pooled incidence F rises by d/H, which is the subdistribution hazard dΓ = d/(H·(1 − F)). Then

        score_k += d_k − d·h_k·(1 − F_k) / Σ_j h_j·(1 − F_j),      C_ik += a_ik·dΓ,      a_ik = h_k·(1{i = k} − h_i/H).

    With r = (1 − F)/S_k just after the time, a case has v = 1 − r and u = a − v·C, and a competing event has v = −r
    and u = −v·C. Their products are summed, times the variance of that count.
    """
    g = len(at_risk)
    survival, risk, size, u, ended = np.ones(g), np.zeros(g), np.zeros(g), np.zeros(g), np.zeros((3, g))
    score, C, uu, uv, vv = np.zeros(g), np.zeros((g, g)), np.zeros((g, g)), np.zeros((g, g)), np.zeros(g)
    pooled = 0.0
    for t in range(len(starts) - 1):
        cases = total = susceptible = 0.0
        for i in range(starts[t], starts[t + 1]):
            ended[kind[i], group[i]] += 1
            cases += kind[i] == 1
        for k in range(g):
            size[k] = at_risk[k] / survival[k] if at_risk[k] > 0 else 0.0  # the group's size times G(t−)
            total += size[k]
            susceptible += size[k] * (1 - risk[k])
        hazard = cases / (total * (1 - pooled))
        pooled += cases / total
        for k in range(g):
            if at_risk[k] == 0:
                continue
            after = survival[k] * (1 - (ended[1, k] + ended[2, k]) / at_risk[k])
            ratio = (1 - pooled) / after if after > 0 else 0.0
            score[k] += ended[1, k] - cases * size[k] * (1 - risk[k]) / susceptible
            for competing in range(2):
                count = ended[2, k] if competing else cases
                if count == 0:
                    continue
                among = at_risk[k] if competing else total * survival[k]
                variance = count / size[k] / (size[k] if competing else total)
                variance *= 1 - (count - 1) / (among - 1) if count > 1 else 1.0
                v = -ratio if competing else 1 - ratio
                for i in range(g):
                    direct = 0.0 if competing else size[k] * ((i == k) - size[i] / total)
                    C[i, k] += direct * hazard if direct != 0 else 0.0
                    u[i] = direct - v * C[i, k]
                    uv[i, k] += u[i] * v * variance
                vv[k] += v * v * variance
                for i in range(g):
                    for j in range(g):
                        uu[i, j] += u[i] * u[j] * variance
            risk[k] += ended[1, k] / size[k]
            survival[k] = after
            for c in range(3):
                at_risk[k] -= ended[c, k]
                ended[c, k] = 0.0
    return score, C, uu, uv, vv
