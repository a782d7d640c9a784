"""What the road knows of one model, cause and horizon between estimating and checking."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.estimate import Contrast
from firstevent.core.variables import Variable
from firstevent.metrics.heterogeneity import Clustered, heterogeneity, poolable
from firstevent.metrics.scores import Score, figures, p_value_table, score_rows, score_table
from firstevent.report.tables import records

type Scores = Mapping[str, Score]
type Level = tuple[Variable, str]


@dataclass(frozen=True, eq=False)
class Results:
    """The estimates and tables of everyone, or of one slice.

    Attributes
    ----------
    scores : the headline statistics, by name
    censoring : the name of their censoring weights
    other_scores, other_censoring : the same under the weights that are not the headline's, if the report shows both
    contrasts : the differences from each earlier model, by its name and then the statistic's
    tables : this key's rows of the report's other tables, without the key
    omitted : why a table has no rows
    groups_joined : whether some groups of risk were too small to be shown apart
    slices : the results of each level of each variable
    level_contrasts : for a slice, its differences from earlier levels, by their names
    counts : for a slice, its numbers of people and of cases
    clustered : for a centre of a cohort with clusters, how its figures vary between those
    """

    scores: Scores
    censoring: str
    other_scores: Scores = field(default_factory=dict)
    other_censoring: str = "marginal"
    contrasts: Mapping[str, Scores] = field(default_factory=dict)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    omitted: Mapping[str, str] = field(default_factory=dict)
    groups_joined: bool = False
    slices: Mapping[Level, Results] = field(default_factory=dict)
    level_contrasts: Mapping[str, Scores] = field(default_factory=dict)
    counts: Mapping[str, int] = field(default_factory=dict)
    clustered: Clustered | None = None


def tabulate(results: Results) -> dict[str, pd.DataFrame]:
    """The finished tables of one key. Its centres are pooled here, once any imputations have been."""
    tables = {"metrics": score_table(results.scores, results.censoring)}
    tables["contrasts"] = pd.DataFrame(_contrast_rows(results.contrasts))
    if results.other_scores:
        tables["other_censoring"] = score_table(results.other_scores, results.other_censoring)
    return {**tables, **results.tables, "tests": p_value_table(results.scores), **_slice_tables(results.slices)}


def _slice_tables(slices: Mapping[Level, Results]) -> dict[str, pd.DataFrame]:
    gathered: dict[str, list[dict[str, Any]]] = {}
    for (variable, level), results in slices.items():
        rows = {
            "metrics_by": [{**results.counts, **row} for row in score_rows(results.scores, results.censoring)],
            "contrasts_by": _contrast_rows(results.contrasts),
            "level_contrasts": _contrast_rows(results.level_contrasts),
            **{f"{name}_by": records(table) for name, table in results.tables.items()},
        }
        for name, each in rows.items():
            gathered.setdefault(name, []).extend({"variable": variable.name, "level": level, **row} for row in each)
    tables = {name: pd.DataFrame(rows) for name, rows in gathered.items() if rows}
    for centre in {variable for variable, _ in slices if variable.is_centre}:
        table = tables["metrics_by"]
        centres = poolable(table[table["variable"] == centre.name])
        tables["metrics_by"] = pd.concat([centres, table[table["variable"] != centre.name]], ignore_index=True)
        clustered = {level: own for level in centre.levels if (own := slices[centre, level].clustered)}
        tables["heterogeneity"] = heterogeneity(centres, clustered)
    return tables


def _contrast_rows(contrasts: Mapping[str, Scores]) -> list[dict[str, Any]]:
    return [
        {"reference": reference, "metric": name, **figures(score)}
        | {"p_value": score.p_value if isinstance(score, Contrast) else np.nan}
        for reference, scores in contrasts.items()
        for name, score in scores.items()
    ]
