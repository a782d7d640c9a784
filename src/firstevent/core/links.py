"""The complementary log–log scale, on which a proportional-hazards model is a straight line."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

from firstevent.core.types import Floats

BOUNDARY_MARGIN = 1e-4
"""How far inside (0, 1) a risk of exactly 0 or 1 is moved where its logarithm is needed."""


def off_boundary(risk: Floats) -> Floats:
    """`risk`, held `BOUNDARY_MARGIN` away from 0 and 1."""
    return np.clip(risk, BOUNDARY_MARGIN, 1 - BOUNDARY_MARGIN)


def cloglog(risk: Floats) -> Floats:
    """The complementary log–log transform, ``log(−log(1 − risk))``."""
    return np.log(-np.log1p(-risk))


def inverse_cloglog(x: Floats) -> Floats:
    """The risk whose `cloglog` is `x`."""
    return -np.expm1(-np.exp(np.minimum(x, 50.0)))


LINKS: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = {
    "logit": (logit, expit),
    "cloglog": (cloglog, inverse_cloglog),
}
"""Each transform of a risk, and its inverse."""
