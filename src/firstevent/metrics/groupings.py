"""Whether a calibration pattern depends on the number of groups."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.core.intervals import critical_value
from firstevent.estimation.groups import Groups
from firstevent.metrics.group_tests import GroupGaps
from firstevent.metrics.grouped import SMALL_GROUP, calibration_columns, is_sparse, reported_groups
from firstevent.metrics.sample import Sample

GROUP_COUNTS = (5, 10, 20)
ALPHA = 0.005
FEWEST_EVENTS = 5


def groupings_of(sample: Sample, known: Mapping[int, Groups]) -> pd.DataFrame:
    """Calibration in 5, 10 and 20 groups, as far as the data allow; ``clearly_off`` allows for their number.

    `known` holds groups that have been made already, by the number that was asked for.
    """
    tables = {}
    for count in (count for count in GROUP_COUNTS if sample.status.y.n_people >= count * SMALL_GROUP):
        groups = known.get(count) or reported_groups(sample, count)
        if (n_groups := groups.n_groups) not in tables:
            table = calibration_columns(groups, sample.risk)
            z = GroupGaps(groups, table["mean_predicted"]).z()
            z[(z > 0) & (table["n_events"] < FEWEST_EVENTS)] = 0.0
            off = (np.abs(z) > critical_value(sample.status.timeline, 1 - ALPHA / n_groups)) & ~is_sparse(table)
            tables[n_groups] = {"n_groups": np.full(n_groups, n_groups), **table, "clearly_off": off}
    if len(tables) < 2:
        raise NotEstimableError("there are too few people, or too few distinct risks, for a second grouping")
    first, *_ = parts = list(tables.values())
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in first})
