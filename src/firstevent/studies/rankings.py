"""The tables of a `Ranking`, which has an order and no risks."""

import numpy as np
import pandas as pd

from firstevent.core.labels import plain
from firstevent.metrics.grouped import calibration_table, joined_groups, reported_groups
from firstevent.studies.analysis import Analysis
from firstevent.studies.sections import SECTIONS

MOST_LEVELS, N_GROUPS = 20, 10


def ranking_levels(analysis: Analysis) -> pd.DataFrame:
    """The observed risk at each level or, if the levels are many and have no names, in groups of about equal size."""
    sample, count = analysis.grouping_sample, analysis.options.groups
    labels, scores = analysis.predictions.rankings[analysis.key.model], sample.distinct
    are_levels = labels or len(scores) <= MOST_LEVELS
    if are_levels:
        groups = joined_groups(sample, scores[:-1])
    else:
        groups = reported_groups(sample, count if np.ndim(count) == 0 else N_GROUPS)
    ends = np.cumsum(np.bincount(groups.group))
    low, high = sample.ordered[np.append(0, ends[:-1])], sample.ordered[ends - 1]
    if not are_levels:
        low, high = _rounded(low), _rounded(high)
    names = [
        " to ".join(dict.fromkeys(str(labels[int(end)] if labels else plain(end)) for end in pair))
        for pair in zip(low, high, strict=True)
    ]
    table = calibration_table(groups, np.zeros(len(sample.risk)))
    columns = ["n", "n_events", "observed", "se", "lower", "upper", "n_competing", "n_censored", "n_at_risk"]
    return pd.DataFrame({"level": names, "low": low, "high": high, **table[columns]})


def _rounded(scores: np.ndarray) -> np.ndarray:
    """To a hundredth of their range or finer, so that no figure is one person's exact score."""
    return scores.round(2 - int(np.floor(np.log10(np.ptp(scores) or 1.0))))


RANKING_SECTIONS = {
    "ranking_levels": ranking_levels,
    **{name: SECTIONS[name] for name in ("weights", "roc")},
}
