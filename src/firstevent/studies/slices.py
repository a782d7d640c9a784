"""Subgroups, periods and centres. Each is analysed as a cohort of its own, with its own censoring weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.estimate import Estimate
from firstevent.core.outcome import Outcome
from firstevent.core.predictions import Key, Predictions
from firstevent.core.types import Floats, Ints
from firstevent.core.variables import Variable
from firstevent.estimation.censoring_choice import CensoringChoice, choose_censoring
from firstevent.estimation.groups import Groups
from firstevent.estimation.status import Status, status_under
from firstevent.metrics.grouped import calibration_columns
from firstevent.metrics.heterogeneity import between_clusters
from firstevent.metrics.levels import UnitSums, level_calibration, level_difference, unit_sums
from firstevent.metrics.net_benefit import net_benefit_of
from firstevent.metrics.sample import Sample, samples_of
from firstevent.metrics.scores import METRICS, OF_RANKINGS
from firstevent.metrics.subgroups import any_departure_p_value, departures, gaps
from firstevent.studies.options import Options
from firstevent.studies.results import Level, Results, Scores
from firstevent.studies.scoring import CONTRASTED, contrasts_with, score_repeats, without_influence

LEVELS_CONTRASTED = ("observed", "difference", *CONTRASTED)
MOST_LEVELS_PAIRED = 6
"""Of more levels, each is set against the first alone."""


@dataclass(frozen=True, eq=False)
class Slice:
    """One level of a variable: its `rows` of the cohort, and their follow-up `y`."""

    variable: Variable
    level: str
    rows: Ints
    y: Outcome
    cohort: Predictions
    options: Options
    statuses: dict[tuple[Any, ...], Status] = field(default_factory=dict)

    @cached_property
    def predictions(self) -> Predictions:
        """Its rows of the cohort's predictions."""
        return self.cohort.of_rows(self.rows)

    @cached_property
    def choice(self) -> CensoringChoice:
        """Its choice of censoring weights, up to the last horizon that its follow-up reaches."""
        horizons, options = np.array(self.cohort.horizons), self.options
        censoring = options.censoring if isinstance(options.censoring, str) else options.censoring.of_rows(self.rows)
        until = horizons[self.y.timeline.supports(horizons)][-1]
        return choose_censoring(
            self.y, censoring, until=until, risks=self.predictions.mean_risks, X=options.coded(self.rows)
        )

    def samples(self, key: Key) -> list[Sample]:
        """Each repeat of one key's risks. Raises `NotEstimableError` if nobody here is followed to the horizon."""
        try:
            self.y.timeline.check_horizon(key.horizon)
        except InputError:
            raise NotEstimableError("its follow-up does not reach the horizon") from None
        target = key[1:]
        if target not in self.statuses:
            self.statuses[target] = status_under(self.choice, self.y, *target)
        return samples_of(self.predictions, key, self.statuses[target])


def slices_of(variable: Variable, predictions: Predictions, options: Options) -> list[Slice]:
    """The levels of a variable."""
    levels = zip(variable.levels, variable.rows, variable.outcomes, strict=True)
    return [Slice(variable, level, rows, y, predictions, options) for level, rows, y in levels]


def estimate_slices(keys: list[Key], slices: Sequence[Slice]) -> dict[Key, dict[Level, Results]]:
    """The results of the models of one cause and horizon in each level of one variable."""
    variable = slices[0].variable
    n_references = 0 if variable.is_centre else len(slices) if len(slices) <= MOST_LEVELS_PAIRED else 1
    is_clustered = variable.is_centre and variable.y.n_clusters is not None
    keep = LEVELS_CONTRASTED if len(keys) > 1 or n_references or is_clustered else ()
    results: dict[Key, dict[Level, Results]] = {key: {} for key in keys}
    references: dict[Key, dict[str, dict[str, UnitSums]]] = {key: {} for key in keys}
    for part in slices:
        earlier: dict[str, Scores] = {}
        for key in keys:
            found = _estimate(key, part, keep)
            own = {
                name: unit_sums(score, variable.y, part.rows)
                for name in (LEVELS_CONTRASTED if n_references else ())
                if isinstance(score := found.scores.get(name), Estimate)
            }
            differences = {
                level: {name: level_difference(own[name], its[name]) for name in own if name in its}
                for level, its in references[key].items()
            }
            results[key][variable, part.level] = replace(
                found,
                scores=without_influence(found.scores),
                contrasts=contrasts_with(found.scores, earlier),
                level_contrasts=differences,
                clustered=between_clusters(found.scores, variable.y[part.rows]) if is_clustered else None,
            )
            earlier[key.model] = found.scores
            if own and len(references[key]) < n_references:
                references[key][part.level] = own
    return results


def _estimate(key: Key, part: Slice, keep: Sequence[str]) -> Results:
    timeline = part.y.timeline
    is_case = (timeline.code == part.y.cause_code(key.cause)) & (np.arange(len(timeline)) < timeline.stop(key.horizon))
    counts = {"n": part.y.n_people, "n_events": timeline.count_people(is_case)}
    tables = {}
    try:
        repeats = part.samples(key)
        scores = score_repeats(repeats, keep)[0]
        sample = repeats[0]
        if not sample.is_ranking:
            tables["calibration"] = level_calibration(sample.in_risk_groups, part.options.groups)
            tables["net_benefit"] = net_benefit_of(sample, part.options.thresholds_at[key[1:]]).table
    except NotEstimableError as error:
        metrics = OF_RANKINGS if key.model in part.cohort.rankings else METRICS
        return Results(dict.fromkeys(metrics, str(error)), "marginal", counts=counts)
    return Results(scores, sample.status.censoring_name, tables=tables, counts=counts)


def subgroup_table(key: Key, fitted: Floats, variables: Mapping[str, Sequence[Slice]]) -> pd.DataFrame:
    """Calibration in each level. ``departure`` is its gap from the cohort's `fitted` curve, less that of the others.

    `fitted` is in row order. Each variable has one ``p_value``, which allows for its number of levels.
    """
    tables = []
    for name, slices in variables.items():
        rows, found = [], []
        for part in slices:
            row: dict[str, Any] = {"by": name, "subgroup": part.level, "n": len(part.y)}
            try:
                sample = part.samples(key)[0]
                everyone = Groups(sample.status, np.zeros(len(part.y), np.int16), 1)
                found.append(gaps(everyone, part.y.timeline.sort(fitted[part.rows])))
                figures = calibration_columns(everyone, sample.risk)
                del figures["group"]
                rows.append(row | {column: cells.item() for column, cells in figures.items()} | {"note": None})
            except NotEstimableError as error:
                found.append((np.zeros(1), np.ones(1), np.zeros(1, bool)))
                rows.append(row | {"note": str(error)})
        departure, z = departures(*map(np.concatenate, zip(*found, strict=True)))
        p_value = any_departure_p_value([part.y.timeline for part in slices], z)
        tables.append(pd.DataFrame(rows).assign(departure=departure, z=z, p_value=p_value))
    return pd.concat(tables, ignore_index=True)
