"""The second step of the road: one set of results from several draws."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.estimate import Estimate
from firstevent.core.predictions import Key
from firstevent.core.scales import IDENTITY, scale_of
from firstevent.estimation.pooling import average, with_variation
from firstevent.estimation.rubin import pool_estimates
from firstevent.metrics.scores import Score
from firstevent.report.tables import records
from firstevent.resampling.imputed_tables import pool_table
from firstevent.resampling.replicates import Replicates
from firstevent.studies.results import Results, Scores

IN_THE_LARGE = ("difference", "oe_ratio", "intercept")
"""A fit follows the observed risk of its sample, so here the variation between refits is the sampling error again."""


def over_repeats(repeats: Sequence[Scores]) -> Scores:
    """Average the scores of repeated cross-validations."""
    return _combined(repeats, lambda _name, estimates: average(estimates))


def over_refits(key: Key, results: Results, refits: Mapping[Key, Replicates]) -> Results:
    """Add the variation between bootstrap refits to each score, and that of the paired differences to each contrast."""

    def widened(scores: Scores, minus: Replicates | None = None) -> Scores:
        return {
            name: with_variation(score, refits[key].spread(name, minus))
            if isinstance(score, Estimate) and name not in IN_THE_LARGE
            else score
            for name, score in scores.items()
        }

    contrasts = {model: widened(each, refits[key._replace(model=model)]) for model, each in results.contrasts.items()}
    return replace(results, scores=widened(results.scores), contrasts=contrasts)


def over_imputations(draws: Sequence[Results], complete_df: float) -> Results:
    """Pool everything by Rubin's rules. What one imputation lacks is lacking."""
    first = draws[0]
    if len(draws) == 1:
        return first

    def scores(each: Sequence[Scores]) -> Scores:
        return _combined(each, lambda name, estimates: pool_estimates(estimates, scale_of(name)))

    def differences(each: Sequence[Mapping[str, Scores]]) -> dict[str, Scores]:
        return {
            reference: _combined([one[reference] for one in each], lambda _, found: pool_estimates(found, IDENTITY))
            for reference in _in_all(each)
        }

    tables, slices = [draw.tables for draw in draws], [draw.slices for draw in draws]
    return replace(
        first,
        scores=scores([draw.scores for draw in draws]),
        censoring=next((draw.censoring for draw in draws if draw.censoring != "marginal"), "marginal"),
        other_scores=scores([draw.other_scores for draw in draws]),
        contrasts=differences([draw.contrasts for draw in draws]),
        level_contrasts=differences([draw.level_contrasts for draw in draws]),
        tables={name: pool_table(name, [each[name] for each in tables], complete_df) for name in _in_all(tables)},
        omitted={name: reason for draw in draws for name, reason in draw.omitted.items()},
        slices={level: over_imputations([each[level] for each in slices], complete_df) for level in first.slices},
    )


def spanning_over_imputations(
    name: str, draws: Sequence[list[dict[str, Any]]], complete_df: float
) -> list[dict[str, Any]]:
    """The same for the rows of a table that spans keys."""
    if len(draws) == 1 or not all(draws):
        return min(draws, key=len)
    return records(pool_table(name, [pd.DataFrame(rows) for rows in draws], complete_df))


def _in_all(draws: Sequence[Mapping[str, Any]]) -> list[str]:
    return [name for name in draws[0] if all(name in draw for draw in draws)]


def _combined(draws: Sequence[Scores], rule: Callable[[str, list[Estimate]], Estimate]) -> Scores:
    combined: dict[str, Score] = {}
    for name in _in_all(draws):
        scores: list[Any] = [draw[name] for draw in draws]
        if reasons := [score for score in scores if isinstance(score, str)]:
            combined[name] = reasons[0]
        else:
            combined[name] = rule(name, scores) if isinstance(scores[0], Estimate) else float(np.mean(scores))
    return combined
