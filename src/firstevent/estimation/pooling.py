"""Rules that make one estimate of several draws on the same people."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from firstevent.core.estimate import Estimate
from firstevent.core.intervals import log_symmetric


def average(estimates: Sequence[Estimate]) -> Estimate:
    """Average repeats. Each person's influence values are averaged, so nobody counts twice."""
    if len(estimates) == 1:
        return estimates[0]
    influence = sum(estimate.sorted_influence for estimate in estimates) / len(estimates)
    value = float(np.mean([estimate.value for estimate in estimates]))
    return replace(estimates[0], value=value, sorted_influence=np.asarray(influence))


def with_variation(estimate: Estimate, sd: float) -> Estimate:
    """Add the variance of an independent source of error, such as the development of the model."""
    limits = estimate.limits
    if isinstance(limits, partial) and limits.func is log_symmetric:
        limits = partial(log_symmetric, relative_se=np.hypot(limits.keywords["relative_se"], sd / estimate.value))
    return replace(estimate, further_variance=estimate.further_variance + sd**2, limits=limits)
