"""The first step of the road: from the predictions of one imputation, or the only ones, to estimates and tables."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.core.predictions import Key, Predictions
from firstevent.core.threads import side_by_side
from firstevent.estimation.censoring_choice import CensoringChoice
from firstevent.estimation.status import name_of, status_under
from firstevent.estimation.weighting import CensoringModel
from firstevent.metrics.sample import Sample, samples_of
from firstevent.resampling.replicates import Replicates
from firstevent.studies.analysis import Analysis
from firstevent.studies.options import Options
from firstevent.studies.over_time import calibration_in_time_tables
from firstevent.studies.rankings import RANKING_SECTIONS
from firstevent.studies.results import Results, Scores
from firstevent.studies.scoring import CONTRASTED, contrasts_with, score_repeats, without_influence
from firstevent.studies.sections import SECTIONS, calibration_tables
from firstevent.studies.slices import Slice, estimate_slices, slices_of, subgroup_table


def estimate(
    predictions: Predictions, options: Options, choice: CensoringChoice, refits: Mapping[Key, Replicates]
) -> Iterator[tuple[Key, Results]]:
    """Estimate everything about each key, for everyone and in each slice."""
    slices = {variable: slices_of(variable, predictions, options) for variable in options.variables}
    subgroups = {variable.name: each for variable, each in slices.items() if not variable.is_centre}
    for keys in predictions.rivals():
        in_slices = [estimate_slices(keys, each) for each in slices.values()]
        for key, results in _of_rivals(keys, predictions, options, choice, refits, subgroups):
            yield key, replace(results, slices={level: its for each in in_slices for level, its in each[key].items()})


def _of_rivals(
    keys: list[Key],
    predictions: Predictions,
    options: Options,
    choice: CensoringChoice,
    refits: Mapping[Key, Replicates],
    subgroups: Mapping[str, list[Slice]],
) -> Iterator[tuple[Key, Results]]:
    """The models of one cause and horizon, which share their censoring weights."""
    headline = status_under(choice, options.y, *keys[0][1:])
    shows_both = choice.model or choice.alternative
    earlier: dict[str, Scores] = {}  # only these hold influence values
    for key in keys:
        repeats = samples_of(predictions, key, headline)
        other_scores = _scores_under(choice.alternative, repeats) if shows_both else {}
        scores, curve = score_repeats(repeats, CONTRASTED if len(keys) > 1 else ())
        sample = repeats[0]
        analysis = Analysis(key, predictions, options, sample, sample.in_risk_groups, curve or str(scores.get("ici")))
        tables, omitted = _tables_of(analysis, refits.get(key), subgroups)
        yield (
            key,
            Results(
                scores=without_influence(scores),
                censoring=headline.censoring_name,
                other_scores=without_influence(other_scores),
                other_censoring=name_of(choice.alternative),
                contrasts=contrasts_with(scores, earlier),
                tables=tables,
                omitted=omitted,
                groups_joined=analysis.groups_joined,
            ),
        )
        earlier[key.model] = scores


def _tables_of(
    analysis: Analysis, refits: Replicates | None, subgroups: Mapping[str, list[Slice]]
) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """One key's tables, and why it lacks the others."""
    tables: dict[str, pd.DataFrame] = {}
    omitted: dict[str, str] = {}
    if not analysis.sample.is_ranking:
        tables |= calibration_tables(analysis, refits)
        if subgroups:
            fitted = analysis.options.y.timeline.unsort(analysis.fitted)
            tables["subgroups"] = subgroup_table(analysis.key, fitted, subgroups)
        else:
            omitted["subgroups"] = "no subgroup labels were given"
        try:
            tables |= calibration_in_time_tables(analysis)
        except NotEstimableError as error:
            omitted["calibration_in_time"] = str(error)
    sections = RANKING_SECTIONS if analysis.sample.is_ranking else SECTIONS

    def attempt(name: str) -> pd.DataFrame | str:
        try:
            return sections[name](analysis)
        except NotEstimableError as error:
            return str(error)

    for name, table in zip(sections, side_by_side(attempt, sections, len(analysis.options.y)), strict=True):
        if isinstance(table, str):
            omitted[name] = table
        else:
            tables[name] = table
    return tables, omitted


def _scores_under(censoring: CensoringModel | None, repeats: list[Sample]) -> Scores:
    status = repeats[0].status.under(censoring)
    return score_repeats([each.under(status) for each in repeats], ())[0]
