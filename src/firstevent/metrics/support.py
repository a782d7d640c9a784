"""How many people, and of what weight, stand behind the figures for one cause at one horizon."""

import numpy as np
import pandas as pd

from firstevent.core.intervals import degrees_of_freedom, effective_people, has_dominant_weights
from firstevent.estimation.groups import Groups
from firstevent.estimation.status import Status


def support_table(status: Status) -> pd.DataFrame:
    """One row: the people by how they end and by status, and the spread of the censoring and sampling weights."""
    timeline, everyone = status.timeline, Groups(status, np.zeros(len(status.y), np.int16), 1)
    known, is_case, df = status.ipcw > 0, status.case > 0, degrees_of_freedom(timeline)
    row = {
        **{name: count[0] for name, count in everyone.counts().items()},
        "under_observation": everyone.observation_chance()[0],
        "largest_weight": status.largest_weight,
        "effective_n": status.size,
        "n_cases": timeline.count_people(known & is_case),
        "n_non_cases": timeline.count_people(known & ~is_case),
        "fault": status.weights_fault,
        "before_every_event": bool(timeline.code.any() and not timeline.code[: status.stop].any()),
        "n_weighted": np.count_nonzero(timeline.weight),
        "effective_rows": effective_people(timeline),
        "heaviest_share": float(f"{timeline.weight.max() / timeline.weight.sum():.3g}"),
        "weights_dominate": has_dominant_weights(timeline),
        "degrees_of_freedom": df if np.isfinite(df) else np.nan,
    }
    return pd.DataFrame([row])
