"""The tables that a report holds for each model, cause and horizon.

To add one, write a function of an `Analysis` and name it in `SECTIONS`. It then appears in the JSON and among
the page's downloads. A section that raises `NotEstimableError` has no rows for that key.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.core.intervals import critical_value
from firstevent.estimation.groups import Groups
from firstevent.metrics.brier import decomposition_of
from firstevent.metrics.grouped import SMALL_GROUP, calibration_table, is_sparse, risk_groups
from firstevent.metrics.net_benefit import default_thresholds, net_benefit_of
from firstevent.metrics.roc import roc_of
from firstevent.metrics.subgroups import any_departure_p_value, departures, find_suspect
from firstevent.report.analysis import Analysis, score_table
from firstevent.report.options import SMALLEST_SUBGROUP

GROUP_COUNTS = (5, 10, 20)
GROUPING_ALPHA = 0.01
FEWEST_EVENTS = 5


def metrics(analysis: Analysis) -> pd.DataFrame:
    """The headline statistics."""
    return score_table(analysis.scores, analysis.sample.status)


def smooth(analysis: Analysis) -> pd.DataFrame:
    """The smooth calibration curve."""
    if analysis.smooth is None:
        raise NotEstimableError(analysis.scores["ici"])
    return analysis.smooth.table


def groupings(analysis: Analysis) -> pd.DataFrame:
    """Calibration in 5, 10 and 20 groups, as far as the data allow; ``clearly_off`` allows for their number."""
    sample, tables = analysis.grouping_sample, {}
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


def censoring_by_group(analysis: Analysis) -> pd.DataFrame:
    """In each group of risk, the chance that someone event-free is still under observation at the horizon."""
    table = analysis.grouped.table[["group", "mean_predicted", "n", "n_censored", "n_at_risk"]]
    return table.assign(under_observation=analysis.groups.observation_chance())


def weights(analysis: Analysis) -> pd.DataFrame:
    """How much the censoring weights vary."""
    status = analysis.sample.status
    everyone = Groups(status, np.zeros(len(status.y), np.int16), 1)
    counts = {name: count[0] for name, count in everyone.counts().items()}
    spread = {"under_observation": everyone.observation_chance()[0], "largest_weight": status.largest_weight}
    return pd.DataFrame([{**counts, **spread, "effective_n": status.size}])


def subgroups(analysis: Analysis) -> pd.DataFrame:
    """Calibration by ``by``. ``departure`` is a subgroup's gap from the smooth curve, less that of the others."""
    if analysis.options.subgroups is None:
        raise NotEstimableError("no subgroup labels were given")
    name, labels, number = analysis.options.subgroups
    groups = Groups(analysis.sample.status, number, len(labels))
    departure, z = departures(groups, analysis.fitted)
    table = calibration_table(groups, analysis.sample.risk).drop(columns="group")
    tests = {"departure": departure, "z": z, "p_value": any_departure_p_value(groups, z)}
    table = pd.DataFrame({"by": name, "subgroup": labels, **table, **tests})
    shown = ["by", "subgroup", "n", "p_value"]  # of a handful of people, only the number is given
    table.loc[table["n"] < SMALLEST_SUBGROUP, table.columns.difference(shown)] = np.nan
    return table


def subgroup_search(analysis: Analysis) -> pd.DataFrame:
    """The subgroup that stood out in one part of the data, and everyone else, as seen in the other part."""
    if isinstance(analysis.options.covariates, str):
        raise NotEstimableError(analysis.options.covariates)
    covariates, codes = analysis.options.covariates
    sample = analysis.sample
    suspect = find_suspect(sample.status, analysis.fitted, codes, covariates, analysis.options.random_state)
    if suspect is None:
        raise NotEstimableError("the covariates mark out no subgroup that is large enough to test")
    rule = " and ".join(condition.describe(covariates) for condition in suspect.conditions)
    table = calibration_table(suspect.groups, sample.risk).drop(columns="group").iloc[[1, 0]].reset_index(drop=True)
    tests = {"departure": [suspect.departure, -suspect.departure], "p_value": suspect.p_value}
    return pd.DataFrame({"subgroup": [rule, "everyone else"], **table, **tests})


def roc(analysis: Analysis) -> pd.DataFrame:
    """The ROC curve at about 100 rounded thresholds."""
    sample = analysis.sample
    sample.status.require_both_classes("the ROC curve")
    distinct = sample.distinct
    cuts = (distinct[1:] + distinct[:-1]) / 2 if len(distinct) <= 100 else sample.quantiles(np.linspace(0.01, 0.99, 99))
    return roc_of(sample, np.unique([1.0, *(float(f"{cut:.4g}") for cut in cuts)])[::-1]).table


def net_benefit(analysis: Analysis) -> pd.DataFrame:
    """The decision curve."""
    sample = analysis.sample
    return net_benefit_of(sample, default_thresholds(analysis.highest_risk)).table


SECTIONS: dict[str, Callable[[Analysis], pd.DataFrame]] = {
    "metrics": metrics,
    "calibration": lambda analysis: analysis.grouped.table,
    "smooth": smooth,
    "distribution": lambda analysis: pd.DataFrame(analysis.grouped.distribution),
    "groupings": groupings,
    "censoring_by_group": censoring_by_group,
    "weights": weights,
    "subgroups": subgroups,
    "subgroup_search": subgroup_search,
    "roc": roc,
    "net_benefit": net_benefit,
    "brier_decomposition": lambda analysis: decomposition_of(analysis.sample).table,
}
