"""Whether a calibration pattern depends on the number of groups."""

import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.core.intervals import critical_value
from firstevent.metrics.grouped import SMALL_GROUP, calibration_table, is_sparse, risk_groups
from firstevent.metrics.sample import Sample

GROUP_COUNTS = (5, 10, 20)
GROUPING_ALPHA = 0.01
FEWEST_EVENTS = 5


def groupings_of(sample: Sample) -> pd.DataFrame:
    """Calibration in 5, 10 and 20 groups, as far as the data allow; ``clearly_off`` allows for their number."""
    tables = {}
    for count in (count for count in GROUP_COUNTS if len(sample.risk) >= count * SMALL_GROUP):
        groups = risk_groups(sample, count)
        if groups.n_groups not in tables:
            table = calibration_table(groups, sample.risk)
            z = critical_value(sample.status.timeline, 1 - GROUPING_ALPHA / len(table))
            lower, upper = groups.limits(table["se"].to_numpy(), z)
            above = (table["mean_predicted"] < lower) & (table["n_events"] >= FEWEST_EVENTS)
            off = (above | (table["mean_predicted"] > upper)) & ~is_sparse(table)
            tables[groups.n_groups] = pd.DataFrame({"n_groups": groups.n_groups, **table, "clearly_off": off})
    if len(tables) < 2:
        raise NotEstimableError("there are too few people, or too few distinct risks, for a second grouping")
    return pd.concat(tables.values(), ignore_index=True)
