"""Rules that make one estimate of several draws on the same people."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from firstevent.core.estimate import Estimate


def average(estimates: Sequence[Estimate]) -> Estimate:
    """Average repeats. Each person's influence values are averaged, so nobody counts twice."""
    if len(estimates) == 1:
        return estimates[0]
    influence = sum(estimate.sorted_influence for estimate in estimates) / len(estimates)
    value = float(np.mean([estimate.value for estimate in estimates]))
    return replace(estimates[0], value=value, sorted_influence=np.asarray(influence))


def with_variation(estimate: Estimate, sd: float) -> Estimate:
    """Add the variance of an independent source of error, such as the development of the model."""
    return replace(estimate, further_variance=estimate.further_variance + sd**2)
