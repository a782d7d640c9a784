"""The tables of a `Ranking`, which has an order and no risks."""

import numpy as np
import pandas as pd

from firstevent.core.labels import plain
from firstevent.estimation.groups import Groups
from firstevent.metrics.grouped import calibration_table, risk_groups
from firstevent.studies.analysis import Analysis
from firstevent.studies.sections import SECTIONS

MOST_LEVELS, N_GROUPS = 20, 10


def ranking_levels(analysis: Analysis) -> pd.DataFrame:
    """The observed risk at each level or, if the levels are many and have no names, in groups of about equal size."""
    sample, count = analysis.grouping_sample, analysis.options.groups
    labels, scores = analysis.predictions.rankings[analysis.key.model], sample.distinct
    if labels or len(scores) <= MOST_LEVELS:
        groups, low, high = Groups(sample.status, sample.rank, len(scores)), scores, scores
    else:
        groups = risk_groups(sample, count if np.ndim(count) == 0 else N_GROUPS)
        ends = np.cumsum(np.bincount(groups.group))
        low, high = (_rounded(sample.ordered[rows]) for rows in (np.append(0, ends[:-1]), ends - 1))
    names = [
        labels[int(a)] if labels else f"{plain(a)}" if a == b else f"{plain(a)} to {plain(b)}"
        for a, b in zip(low, high, strict=True)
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
