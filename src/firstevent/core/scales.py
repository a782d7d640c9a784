"""The scales on which estimates are near enough to normal to be pooled."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit


class Scale(NamedTuple):
    """A transform, its inverse, its derivative, by which a standard error is multiplied, and the estimate's range."""

    name: str
    link: Callable[[Any], Any]
    inverse: Callable[[Any], Any]
    derivative: Callable[[Any], Any]
    bounds: tuple[float, float] = (-np.inf, np.inf)

    def back(self, transformed: Any) -> Any:
        """The inverse, held to the values that the estimate can take."""
        return np.clip(self.inverse(transformed), *self.bounds)


IDENTITY = Scale("identity", np.asarray, np.asarray, np.ones_like)
LOG = Scale("log", np.log, lambda x: np.exp(np.minimum(x, 700.0)), np.reciprocal, (0.0, np.inf))
LOGIT = Scale("logit", logit, expit, lambda p: 1 / (p * (1 - p)), (0.0, 1.0))
_SHARE = IDENTITY._replace(bounds=(0.0, 1.0))

_OF_METRIC = {"oe_ratio": LOG} | dict.fromkeys(
    ("observed", "auc", "c_index", "sensitivity", "specificity", "ppv", "npv"), LOGIT
)
_OF_METRIC |= dict.fromkeys(("expected", "brier", "share_treated", "ici", "e50", "e90", "emax"), _SHARE)


def scale_of(metric: str) -> Scale:
    """The log scale for a ratio, the logit for a probability (Snell et al. 2018), and otherwise the metric's own."""
    return _OF_METRIC.get(metric, IDENTITY)
