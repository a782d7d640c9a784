"""The tables that a report holds for each model, cause and horizon.

To add one, write a function of an `Analysis` and name it in `SECTIONS`. It then appears in the JSON and among
the page's downloads. A section that raises `NotEstimableError` has no rows for that key.
"""

import copy
from collections.abc import Callable

import numpy as np
import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.estimation.censoring_choice import choose_censoring
from firstevent.metrics import plausibility
from firstevent.metrics.brier import decomposition_of
from firstevent.metrics.group_tests import group_tests
from firstevent.metrics.grouped import calibration_table
from firstevent.metrics.groupings import groupings_of
from firstevent.metrics.net_benefit import default_thresholds, net_benefit_of
from firstevent.metrics.overall import difference_of
from firstevent.metrics.readings import readings_of
from firstevent.metrics.roc import roc_of
from firstevent.metrics.subgroups import find_suspect
from firstevent.metrics.support import support_table
from firstevent.resampling import bands
from firstevent.resampling.replicates import Replicates
from firstevent.studies.analysis import Analysis


def calibration_tables(analysis: Analysis, refits: Replicates | None) -> dict[str, pd.DataFrame]:
    """The groups, their tests and the smooth curve, with the variation between any refits."""
    groups, grouped, draws = analysis.groups, analysis.grouped, analysis.options.n_resamples
    curve, seed = None if isinstance(analysis.curve, str) else analysis.curve, analysis.options.random_state
    predicted, covariance = grouped.table["mean_predicted"].to_numpy(), groups.covariance()
    if refits:
        covariance = covariance + refits.group_covariance(np.nan_to_num(predicted, nan=0.5), curve)
    if draws:
        grouped = bands.banded_groups(grouped, groups, covariance, draws, seed)
    table = grouped.table.assign(**analysis.group_ranges)
    tables = {"calibration": table, "group_tests": group_tests(groups, predicted, covariance)}
    if curve:
        further = refits.curve_covariance(curve.grid) if refits else None
        tables["smooth"] = (bands.banded_curve(curve, draws, seed, further=further) if draws else curve.result()).table
        tables["noise"] = pd.DataFrame([{"metric": name, "value": each.noise} for name, each in curve.errors().items()])
    return tables


def groupings(analysis: Analysis) -> pd.DataFrame:
    """Calibration in several numbers of groups."""
    count = analysis.options.groups
    return groupings_of(analysis.grouping_sample, {count: analysis.groups} if isinstance(count, int) else {})


def censoring_by_group(analysis: Analysis) -> pd.DataFrame:
    """In each group of risk, the chance that someone event-free is still under observation at the horizon."""
    table = analysis.grouped.table[["group", "mean_predicted", "n", "n_censored", "n_at_risk"]]
    return table.assign(under_observation=analysis.groups.observation_chance())


def subgroup_search(analysis: Analysis) -> pd.DataFrame:
    """The subgroup that stood out in one part of the data, and everyone else, as seen in the other part."""
    if isinstance(analysis.options.covariates, str):
        raise NotEstimableError(analysis.options.covariates)
    if analysis.options.missing is not None:
        raise NotEstimableError(
            "imputed covariates are not searched, since each imputation would give its own subgroup"
        )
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
    """The ROC curve at up to 100 rounded thresholds."""
    sample = analysis.sample
    sample.status.require_both_classes("the ROC curve")
    distinct = sample.distinct
    cuts = (distinct[1:] + distinct[:-1]) / 2 if len(distinct) <= 100 else sample.quantiles(np.linspace(0.01, 0.99, 99))
    top = max(1.0, np.ceil(distinct[-1]))  # a ranking may pass 1
    rounded = np.unique([float(f"{cut:.4g}") for cut in cuts])
    return roc_of(sample, np.unique([top, *rounded])[::-1]).table


def net_benefit(analysis: Analysis) -> pd.DataFrame:
    """The decision curve."""
    predictions = analysis.predictions
    rivals = [
        predictions.risks[key][0]
        for key in predictions.keys
        if key[1:] == analysis.key[1:] and key.model not in predictions.rankings
    ]
    highest = max(float(np.quantile(risk, 0.99)) for risk in rivals)
    return net_benefit_of(analysis.sample, default_thresholds(highest)).table


def coherence(analysis: Analysis) -> pd.DataFrame:
    """Whether the model's risks in this report contradict each other."""
    predictions = analysis.predictions
    own = {key: predictions.risks[key][0] for key in predictions.keys if key.model == analysis.key.model}
    return plausibility.coherence(analysis.key, own)


def net_risks(analysis: Analysis) -> pd.DataFrame:
    """One minus Kaplan–Meier, where it may explain risks that are too high."""
    difference = difference_of(analysis.sample)
    if difference.value > -1.5 * difference.se:
        raise NotEstimableError("the risks are not clearly too high")
    return plausibility.net_risks(analysis.sample)


def readings(analysis: Analysis) -> pd.DataFrame:
    """Calibration under each reading of coarse times."""
    options, predictions = analysis.options, analysis.predictions
    is_adjusted = analysis.sample.status.censoring is not None
    censoring = copy.copy(options.censoring) if is_adjusted else None  # a model remembers only its last fit
    return readings_of(
        analysis.sample,
        lambda y, until: (
            choose_censoring(y, censoring, until=until, risks=predictions.mean_risks, X=options.coded()).model
        ),
    )


SECTIONS: dict[str, Callable[[Analysis], pd.DataFrame]] = {
    "distribution": lambda analysis: pd.DataFrame(analysis.grouped.distribution),
    "groupings": groupings,
    "censoring_by_group": censoring_by_group,
    "weights": lambda analysis: support_table(analysis.sample.status),
    "subgroup_search": subgroup_search,
    "roc": roc,
    "net_benefit": net_benefit,
    "brier_decomposition": lambda analysis: decomposition_of(analysis.sample).table,
    "risk_range": lambda analysis: plausibility.risk_range(analysis.sample),
    "coherence": coherence,
    "net_risks": net_risks,
    "readings": readings,
}
