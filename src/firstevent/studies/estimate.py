"""The first step of the road: from one key's predictions to its estimates and tables."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.core.estimate import Estimate, compare
from firstevent.core.predictions import Key, Predictions
from firstevent.estimation.censoring_choice import CensoringChoice
from firstevent.estimation.pooling import average
from firstevent.estimation.status import Status, status_under
from firstevent.metrics.sample import samples_of
from firstevent.metrics.scores import Score, scores_of
from firstevent.resampling.replicates import Replicates
from firstevent.studies.analysis import Analysis
from firstevent.studies.options import Options
from firstevent.studies.sections import SECTIONS, calibration_tables

CONTRASTED = ("oe_ratio", "intercept", "slope", "brier", "scaled_brier", "auc", "c_index")

Scores = Mapping[str, Score]


@dataclass(frozen=True, eq=False)
class Results:
    """What is known of one key.

    Attributes
    ----------
    scores : the headline statistics, by name
    other_scores : the same under the censoring weights that are not the headline's, if the report shows both
    contrasts : the differences from each earlier model, by its name and then the statistic's
    tables : this key's rows of the report's other tables, without the key
    omitted : why a table has no rows
    """

    scores: Scores
    other_scores: Scores = field(default_factory=dict)
    contrasts: Mapping[str, Scores] = field(default_factory=dict)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    omitted: Mapping[str, str] = field(default_factory=dict)


def estimate_rivals(
    keys: list[Key],
    predictions: Predictions,
    options: Options,
    choice: CensoringChoice,
    refits: Mapping[Key, Replicates],
) -> dict[Key, Results]:
    """Estimate everything about the models of one cause and horizon, and their differences."""
    keep = CONTRASTED if len(keys) > 1 else ()
    earlier: dict[str, Scores] = {}  # only these hold influence values
    results = {}
    for key in keys:
        analysis, scores, other_scores = _analyse(key, predictions, options, choice, keep)
        tables, omitted = calibration_tables(analysis, refits.get(key)), {}
        for name, section in SECTIONS.items():
            try:
                tables[name] = section(analysis)
            except NotEstimableError as error:
                omitted[name] = str(error)
        contrasts = {model: _contrasts(scores, others) for model, others in earlier.items()}
        earlier[key.model] = scores
        results[key] = Results(_light(scores), _light(other_scores), contrasts, tables, omitted)
    return results


def _analyse(
    key: Key, predictions: Predictions, options: Options, choice: CensoringChoice, keep: Container[str]
) -> tuple[Analysis, Scores, Scores]:
    """The first repeat's analysis, and the scores averaged over all, under the headline's weights and the others."""
    headline = status_under(choice, options.y, key.cause, key.horizon)
    other = headline.marginal if choice.model else Status(options.y, key.cause, key.horizon, choice.alternative)
    sample, *repeats = samples_of(predictions, key, headline)
    other_scores: Scores = {}
    if choice.model or choice.alternative:
        others = [scores_of(each.under(other), None if repeats else ())[0] for each in (sample, *repeats)]
        other_scores = _averaged(others)
    scores, curve = scores_of(sample, None if repeats else keep)
    grouping_sample = sample.in_risk_groups
    analysis = Analysis(key, predictions, options, sample, grouping_sample, curve or str(scores["ici"]))
    return analysis, _averaged([scores, *(scores_of(each)[0] for each in repeats)]), other_scores


def _averaged(repeats: list[dict[str, Score]]) -> Scores:
    """A statistic that one repeat lacks is lacking."""
    means: dict[str, Score] = {}
    for name in repeats[0]:
        scores: list = [repeat[name] for repeat in repeats]
        reason = next((score for score in scores if isinstance(score, str)), None)
        means[name] = reason or (average(scores) if isinstance(scores[0], Estimate) else float(np.mean(scores)))
    return means


def _contrasts(scores: Scores, others: Scores) -> Scores:
    contrasts: dict[str, Score] = {}
    for name in CONTRASTED:
        a, b = scores[name], others[name]
        both = isinstance(a, Estimate) and isinstance(b, Estimate)
        contrasts[name] = compare(a, b).without_influence() if both else "one of the models lacks this statistic"  # type: ignore[arg-type]
    return contrasts


def _light(scores: Scores) -> Scores:
    return {name: score.without_influence() if isinstance(score, Estimate) else score for name, score in scores.items()}
