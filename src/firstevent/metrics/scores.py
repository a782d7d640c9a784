"""Every single-number statistic of a sample, by the name that it has in a report."""

from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from functools import cache, partial
from operator import call
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.core.estimate import Estimate
from firstevent.core.threads import side_by_side
from firstevent.metrics.brier import brier_of, scaled_brier_of
from firstevent.metrics.concordance import concordance_of
from firstevent.metrics.curve_error import SUMMARIES
from firstevent.metrics.line import LineFitter
from firstevent.metrics.overall import difference_of, expected_of, ratio_of
from firstevent.metrics.roc import auc_of
from firstevent.metrics.sample import Sample
from firstevent.metrics.shape import gap_bend_of, gap_trend_of
from firstevent.metrics.smooth import SmoothCurve

type Score = Estimate | float | str
"""An estimate, a figure that has no standard error, or the reason why there is neither."""

_CALIBRATION = ("observed", "expected", "difference", "oe_ratio", "intercept", "slope", "gap_trend", "gap_bend")
METRICS = (*_CALIBRATION, "brier", "scaled_brier", "auc", "c_index", *SUMMARIES)
NULL_VALUES = {"difference": 0.0, "slope": 1.0, "gap_trend": 0.0, "gap_bend": 0.0, "auc": 0.5}
"""What these statistics are if the risks are right; for the AUC, if they tell nobody apart."""

OF_RANKINGS = ("observed", "auc", "c_index")

FEWEST_CASES = 10
"""With fewer, intervals that rest on the spread among the cases cannot be trusted."""

_STATISTICS: dict[str, Callable[[Sample], Estimate]] = {
    "c_index": concordance_of,
    "auc": auc_of,
    "scaled_brier": scaled_brier_of,
    "brier": brier_of,
    "gap_bend": gap_bend_of,
    "gap_trend": gap_trend_of,
    "oe_ratio": ratio_of,
    "difference": difference_of,
    "expected": expected_of,
    "observed": lambda sample: sample.status.observed(),
}
"""Those of `METRICS` that share no fit with another. The slowest are started first."""


def scores_of(
    sample: Sample, keep: Container[str] | None = None, *, limits: bool = True
) -> tuple[dict[str, Score], SmoothCurve | None]:
    """The statistics of a sample, and the smooth curve behind some of them.

    Influence values take most of a report's memory, so only the scores in `keep` retain them; by default, all.
    Without `limits`, the summaries of the curve are plain numbers, which saves time.
    """

    def score(name: str, statistic: Callable[[], Estimate]) -> dict[str, Score]:
        try:
            estimate = statistic()
        except NotEstimableError as error:
            return {name: str(error)}
        return {name: estimate if keep is None or name in keep else estimate.without_influence()}

    def of_line() -> dict[str, Score]:
        line = cache(lambda: LineFitter(sample))
        return score("intercept", lambda: line().intercept()) | score("slope", lambda: line().free()[1])

    curve = cache(lambda: _curve_scores(sample, limits))
    wanted = OF_RANKINGS if sample.is_ranking else METRICS
    parts = [] if sample.is_ranking else [lambda: curve()[0], of_line]  # the curve first, as it takes most memory
    parts += [partial(score, name, partial(each, sample)) for name, each in _STATISTICS.items() if name in wanted]
    with suppress(NotEstimableError):
        _ = sample.rank, sample.status.risk  # which all the parts share
    found = {**each for each in side_by_side(call, parts, len(sample.risk))}
    return {name: found[name] for name in wanted}, None if sample.is_ranking else curve()[1]


def _curve_scores(sample: Sample, limits: bool) -> tuple[dict[str, Score], SmoothCurve | None]:
    try:
        curve = SmoothCurve(sample)
    except NotEstimableError as error:
        return dict.fromkeys(SUMMARIES, str(error)), None
    return {**curve.errors()} if limits else dict(zip(SUMMARIES, curve.summaries, strict=True)), curve


def figures(score: Score) -> dict[str, float]:
    """The value, standard error and limits of a score; NaN for what it lacks."""
    if isinstance(score, Estimate):
        return {"value": score.value, "se": score.se, "lower": score.lower, "upper": score.upper}
    return {"value": np.nan if isinstance(score, str) else score, "se": np.nan, "lower": np.nan, "upper": np.nan}


def score_rows(scores: Mapping[str, Score], censoring: str) -> list[dict[str, Any]]:
    """Rows as in a report's ``metrics``; `censoring` names the weights."""
    shares = {name: getattr(score, "missing_information", None) for name, score in scores.items()}
    is_imputed = any(share is not None for share in shares.values())
    return [
        {"metric": name, **figures(score), "censoring": censoring, "note": score if isinstance(score, str) else None}
        | ({"missing_information": np.nan if shares[name] is None else shares[name]} if is_imputed else {})
        for name, score in scores.items()
    ]


def score_table(scores: Mapping[str, Score], censoring: str) -> pd.DataFrame:
    """`score_rows` as a table."""
    return pd.DataFrame(score_rows(scores, censoring))


def p_value_table(scores: Mapping[str, Score]) -> pd.DataFrame:
    """The p-value of each estimate against its entry in `NULL_VALUES`."""
    rows = [
        (name, null, score.p_value_against(null))
        for name, null in NULL_VALUES.items()
        if isinstance(score := scores.get(name), Estimate)
    ]
    return pd.DataFrame(rows, columns=["metric", "null", "p_value"])
