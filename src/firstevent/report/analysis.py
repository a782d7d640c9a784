"""Every statistic of one model for one cause at one horizon."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.core.estimate import Estimate, average
from firstevent.core.types import Floats
from firstevent.estimation.censoring import CoxCensoring
from firstevent.estimation.censoring_choice import Dependence
from firstevent.estimation.groups import Groups
from firstevent.estimation.status import Status
from firstevent.metrics.brier import brier_of, scaled_brier_of
from firstevent.metrics.concordance import concordance_of
from firstevent.metrics.grouped import GroupedCalibration, grouped_of, risk_groups
from firstevent.metrics.line import LineFitter
from firstevent.metrics.overall import difference_of, expected_of, ratio_of
from firstevent.metrics.roc import auc_of
from firstevent.metrics.sample import Sample
from firstevent.metrics.shape import gap_bend_of, gap_trend_of
from firstevent.metrics.smooth import SmoothCalibration, SmoothCurve
from firstevent.report.options import Key, Options, Predictions
from firstevent.resampling import bands

SMOOTH_SUMMARIES = ("ici", "e50", "e90", "emax")
Score = Estimate | float | str
"""An estimate, a figure that has no standard error, or the reason why there is neither."""


@dataclass(eq=False)
class Analysis:
    """What the tables and findings of one key are made from.

    With repeated cross-validation `scores` are averages, and everything else describes the first repeat.

    Attributes
    ----------
    sample, scores : the risks under the headline's censoring weights, and their statistics by name
    groups, grouped : the groups of risk and their calibration table
    smooth : the smooth curve, unless ``scores["ici"]`` says why there is none
    fitted : each person's risk on that curve, in time order
    tables : this key's rows of the report's tables, without the key; the sections add theirs
    absent : why a section has no rows
    """

    key: Key
    predictions: Predictions
    options: Options
    dependence: Dependence
    sample: Sample
    scores: dict[str, Score]
    groups: Groups
    grouped: GroupedCalibration
    smooth: SmoothCalibration | None
    fitted: Floats
    tables: dict[str, pd.DataFrame]
    absent: dict[str, str] = field(default_factory=dict)

    def estimate(self, name: str) -> Estimate:
        """The estimate called `name`; raises `NotEstimableError`, with the reason, if there is none."""
        score = self.scores[name]
        if not isinstance(score, Estimate):
            raise NotEstimableError(str(score))
        return score

    def table(self, name: str) -> pd.DataFrame:
        """This key's rows of a table; raises `NotEstimableError`, with the reason, if there are none."""
        if name in self.absent:
            raise NotEstimableError(self.absent[name])
        return self.tables[name]

    @property
    def n_cases(self) -> int:
        """The number of cases that have any weight."""
        return int(np.count_nonzero(self.sample.status.mass * self.sample.status.case))

    @property
    def highest_risk(self) -> float:
        """The highest 99th percentile of any model's risks of this cause by this horizon."""
        rivals = [runs[0].risk for key, runs in self.predictions.items() if key[1:] == self.key[1:]]
        return max(float(np.quantile(risk, 0.99)) for risk in rivals)

    @property
    def grouping_sample(self) -> Sample:
        """The risks under the censoring weights of the groups."""
        return self.sample.under(self.groups.status)


def analyse(
    key: Key, predictions: Predictions, options: Options, dependence: Dependence, keep: Container[str] | None
) -> Analysis:
    """Estimate everything about one key; `keep` is as in `scores_of`."""
    y, timeline = options.y, options.y.timeline

    def status(model: CoxCensoring | None) -> Status:
        return Status(y, key.cause, key.horizon, model)

    headline = status(dependence.model if dependence.adjusted else None)
    sample, *repeats = (run.sample(headline) for run in predictions[key])
    tables = {}
    if dependence.model:
        other = None if dependence.adjusted else dependence.model
        others = (each.under(status(other)) for each in (sample, *repeats))
        table = score_table(
            mean_scores([scores_of(each, None if repeats else ())[0] for each in others]), status(other)
        )
        tables["other_censoring"] = table
    scores, curve = scores_of(sample, None if repeats else keep)
    scores = mean_scores([scores, *(scores_of(each)[0] for each in repeats)])

    grouping_sample = sample.under(status(None)) if dependence.adjusted and not dependence.in_groups else sample
    groups = risk_groups(grouping_sample, options.groups)
    grouped, smooth = grouped_of(grouping_sample, groups), curve.result() if curve else None
    if options.n_resamples:
        patterns = [
            bands.grouped_pattern(grouping_sample, options.groups),
            *([bands.smooth_pattern(curve)] if curve else []),
        ]
        z = bands.simultaneous_z(timeline, patterns, options.n_resamples, options.random_state)
        grouped = bands.with_grouped_band(grouped, groups, z[0])
        smooth = bands.with_smooth_band(smooth, curve, z[1]) if curve and smooth else None
    fitted = curve.fitted if curve else sample.risk
    return Analysis(key, predictions, options, dependence, sample, scores, groups, grouped, smooth, fitted, tables)


def scores_of(sample: Sample, keep: Container[str] | None = None) -> tuple[dict[str, Score], SmoothCurve | None]:
    """Every single-number statistic of a sample, by name, and the smooth curve behind some of them.

    Influence values take most of a report's memory, so only the scores in `keep` retain them; by default, all.
    """
    line = cache(lambda: LineFitter(sample))
    statistics: dict[str, Callable[[Sample], Estimate]] = {
        "observed": lambda sample: sample.status.observed(),
        "expected": expected_of,
        "difference": difference_of,
        "oe_ratio": ratio_of,
        "intercept": lambda _: line().intercept(),
        "slope": lambda _: line().free()[1],
        "gap_trend": gap_trend_of,
        "gap_bend": gap_bend_of,
        "brier": brier_of,
        "scaled_brier": scaled_brier_of,
        "auc": auc_of,
        "c_index": concordance_of,
    }
    scores: dict[str, Score] = {}
    for name, statistic in statistics.items():
        try:
            estimate = statistic(sample)
            scores[name] = estimate if keep is None or name in keep else estimate.without_influence()
            del estimate
        except NotEstimableError as error:
            scores[name] = str(error)
        if name == "slope":
            line.cache_clear()
    try:
        curve = SmoothCurve(sample)
    except NotEstimableError as error:
        return scores | dict.fromkeys(SMOOTH_SUMMARIES, str(error)), None
    return scores | dict(zip(SMOOTH_SUMMARIES, curve.summaries, strict=True)), curve


def mean_scores(repeats: list[dict[str, Score]]) -> dict[str, Score]:
    """Average over repeats. A statistic that one repeat lacks is lacking."""
    means: dict[str, Score] = {}
    for name in repeats[0]:
        scores: list = [repeat[name] for repeat in repeats]
        reason = next((score for score in scores if isinstance(score, str)), None)
        means[name] = reason or (average(scores) if isinstance(scores[0], Estimate) else float(np.mean(scores)))
    return means


def score_table(scores: dict[str, Score], status: Status) -> pd.DataFrame:
    """Rows as in the report's ``metrics``."""
    censoring = "marginal" if status.censoring is None else "cox"
    rows = [
        {"metric": name, **figures(score), "censoring": censoring, "note": score if isinstance(score, str) else None}
        for name, score in scores.items()
    ]
    return pd.DataFrame(rows)


def figures(score: Score) -> dict[str, float]:
    """The value, standard error and limits of a score; NaN for what it lacks."""
    if isinstance(score, Estimate):
        return {"value": score.value, "se": score.se, "lower": score.lower, "upper": score.upper}
    return {"value": np.nan if isinstance(score, str) else score, "se": np.nan, "lower": np.nan, "upper": np.nan}
