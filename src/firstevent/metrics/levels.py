"""Statistics of the levels of a subgroup variable, and differences between levels."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from firstevent.core.arrays import sums_by
from firstevent.core.estimate import Contrast, Estimate
from firstevent.core.intervals import degrees_of_freedom
from firstevent.core.outcome import Outcome
from firstevent.core.types import Floats, Ints
from firstevent.metrics.grouped import Grouping, calibration_table, reported_groups
from firstevent.metrics.sample import Sample

PEOPLE_PER_GROUP = 40


def level_calibration(sample: Sample, grouping: Grouping) -> pd.DataFrame:
    """Calibration in groups of risk within a level; in fewer than were asked for, if they would be very small."""
    most = max(sample.status.y.n_people // PEOPLE_PER_GROUP, 1)
    groups = reported_groups(sample, min(most, grouping) if isinstance(grouping, int | np.integer) else grouping)
    return calibration_table(groups, sample.risk)


class UnitSums(NamedTuple):
    """A level's estimate, with its influence values summed within the cohort's clusters or people, if it has any.

    Attributes
    ----------
    unit : "cluster", "id", or None if the level's rows are independent of all others
    """

    estimate: Estimate
    unit: str | None = None
    sums: Floats | None = None


def unit_sums(estimate: Estimate, cohort: Outcome, rows: Ints) -> UnitSums:
    """Prepare an estimate from the `rows` of `cohort` for `level_difference`."""
    unit = "cluster" if estimate.y.n_clusters else None if cohort.id is None else "id"
    if unit is None:
        return UnitSums(estimate.without_influence())
    number = getattr(cohort, unit)
    return UnitSums(estimate.without_influence(), unit, sums_by(number[rows], estimate.influence, number.max() + 1))


def level_difference(a: UnitSums, b: UnitSums) -> Contrast:
    """``a − b``. Levels that share clusters or people, as landmarks do, are correlated through them."""
    covariance = a.sums @ b.sums if a.unit == b.unit and a.sums is not None and b.sums is not None else 0.0
    variance = max(a.estimate.se**2 + b.estimate.se**2 - 2 * float(covariance), 0.0)
    y = min(a.estimate.y, b.estimate.y, key=lambda y: degrees_of_freedom(y.timeline))
    return Contrast(a.estimate.kind, a.estimate.value - b.estimate.value, y, np.empty(0), further_variance=variance)
