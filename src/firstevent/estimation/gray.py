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
    """A chi-squared statistic, its degrees of freedom and its p-value."""

    statistic: float
    df: int
    p_value: float


def gray_test(y: OutcomeLike, group: ArrayLike, *, cause: Cause) -> GrayTest:
    """Test that the cumulative incidence of `cause` is the same in every group (Gray 1988, with ρ = 0).

    Censoring may differ between the groups. The variance allows for tied times. Weights, clusters and delayed
    entry are refused: for those, test the group's coefficients in `FineGray`.
    """
    y = as_outcome(y)
    code = y.cause_code(cause)
    for name in ("weight", "entry", "cluster"):
        if getattr(y, name) is not None:
            raise InputError(f"gray_test cannot use {name}; fit FineGray to the group instead")
    y.check_rows(group, "group")
    number, labels = factorise(group, "group")
    if not 2 <= len(labels) <= MAX_COMPARED:
        raise InputError(f"group needs from 2 to {MAX_COMPARED} distinct labels, got {len(labels):,}")
    timeline = y.timeline
    kind = np.where(timeline.code == code, 1, 2 * (timeline.code > 0)).astype(np.int8)
    if not (kind == 1).any():
        raise NotEstimableError(f"gray_test needs an event of cause {cause!r}, but there is none")
    score, variance = _gray(kind, timeline.sort(number), timeline.starts, np.bincount(number).astype(float))
    score, variance = score[1:], variance[1:, 1:]
    if not np.isfinite(variance).all() or np.linalg.eigvalsh(variance)[0] <= 1e-12 * max(variance.max(), 1):
        raise NotEstimableError(
            f"gray_test needs every group to be at risk beside another when cause {cause!r} occurs, "
            "but the variance of the comparison is not positive"
        )
    statistic = float(score @ np.linalg.solve(variance, score))
    return GrayTest(statistic, len(score), float(special.chdtrc(len(score), statistic)))


def _gray(kind: Ints, group: Ints, starts: Ints, size: Floats) -> tuple[Floats, Floats]:
    """The observed less the expected events of each group, and their covariance.

    An event in group k moves the scores by ``u + v·C[:, k]``, where C is known only at the end. So the sweep
    sums u·u, u·v and v·v.
    """
    g = len(size)
    score, vv, (C, uu, uv) = np.zeros(g), np.zeros(g), np.zeros((3, g, g))
    _sweep(kind, group, starts, size, score, C, uu, uv, vv)
    return score, uu + C @ uv.T + uv @ C.T + (C * vv) @ C.T


@kernel
def _sweep(
    kind: Ints, group: Ints, starts: Ints, at_risk: Floats, score: Floats, C: Floats, uu: Floats, uv: Floats, vv: Floats
) -> None:
    g = len(at_risk)
    survival, risk, size, u, ended = np.ones(g), np.zeros(g), np.zeros(g), np.zeros(g), np.zeros((3, g))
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
