"""Tables that span horizons: calibration and scores over time, accuracy and the incidence curves."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.core.outcome import Outcome
from firstevent.core.predictions import Key, Predictions
from firstevent.core.threads import side_by_side
from firstevent.core.ties import count_before, count_through, is_after, is_tied
from firstevent.core.types import Floats
from firstevent.core.variables import FEWEST_PEOPLE
from firstevent.estimation.aalen_johansen import aalen_johansen
from firstevent.estimation.censoring_choice import CensoringChoice
from firstevent.estimation.incidence_in_time import gaps_in_time
from firstevent.estimation.pooling import average
from firstevent.estimation.status import Status
from firstevent.estimation.weighting import CensoringModel
from firstevent.metrics.accuracy import accuracy_in_time
from firstevent.metrics.brier import brier_of
from firstevent.metrics.curve_calibration import thinned
from firstevent.metrics.integrated_brier import integrated_brier_of
from firstevent.metrics.roc import auc_of
from firstevent.metrics.sample import samples_of
from firstevent.metrics.scores import figures
from firstevent.report.tables import records
from firstevent.resampling.in_time import change_in_time, in_time_of
from firstevent.studies.analysis import Analysis
from firstevent.studies.options import Options

CURVE_POINTS = 200
CURVE_TIMES, MOST_GRID_TIMES = 8, 20
MOST_COARSE_TIMES = 200


def tables_over_time(predictions: Predictions, options: Options, choice: CensoringChoice) -> dict[str, Any]:
    """The tables that are not one key's, as lists of rows."""
    y, incidence = options.y, []
    with suppress(NotEstimableError):  # the risk set empties after the horizons, but before most events
        incidence = records(incidence_table(y, predictions.horizons))
    scores = score_tables(y, predictions, choice.model)
    incidence = [row | {"censoring": "marginal"} for row in incidence]  # whatever the headline's weights are
    return {**scores, **accuracy_table(y, predictions), "incidence": incidence}


def incidence_table(y: Outcome, horizons: list[float]) -> pd.DataFrame:
    """The Aalen–Johansen curves on a round grid of times, which holds nobody's own duration."""
    if y.entry is not None and (resumed := y.timeline.check_fit()) < y.timeline.last_time:
        y = y[y.entry < resumed]  # the curves end where the risk set empties
    end = y.timeline.last_time
    if not end:
        return aalen_johansen(y).table_at([0.0])
    unit = 10 ** np.floor(np.log10(end / CURVE_POINTS))
    step = unit * next(factor for factor in (1, 2, 5, 10) if end / (unit * factor) <= 2 * CURVE_POINTS)
    grid = [float(f"{time:.12g}") for time in step * np.arange(end // step + 1)]
    return aalen_johansen(y).table_at(np.unique(grid + horizons))


def score_tables(
    y: Outcome, predictions: Predictions, censoring: CensoringModel | None
) -> dict[str, list[dict[str, Any]]]:
    """The AUC and Brier score at each time, and the integrated Brier score, wherever there are several times."""
    in_time, integrated = [], []
    for model, cause in dict.fromkeys(key[:2] for key in sorted(predictions.keys, key=lambda key: key.horizon)):
        keys = predictions.in_time(model, cause)
        if len(keys) < 2:
            continue
        in_time += [*rows for rows in side_by_side(partial(_scores_at, y, predictions, censoring), keys, len(y))]
        if model in predictions.rankings:
            continue
        times, status = np.array([key.horizon for key in keys]), Status(y, cause, keys[-1].horizon, censoring)
        repeats = (np.column_stack(columns) for columns in zip(*(predictions.risks[key] for key in keys), strict=True))
        with suppress(NotEstimableError):
            score = average([integrated_brier_of(status, risks, times) for risks in repeats])
            integrated.append({**keys[-1]._asdict(), "start": times[0], "n_times": len(times), **figures(score)})
    return {"scores_in_time": in_time, "integrated_brier": integrated}


def _scores_at(
    y: Outcome, predictions: Predictions, censoring: CensoringModel | None, key: Key
) -> list[dict[str, Any]]:
    samples, rows = samples_of(predictions, key, Status(y, key.cause, key.horizon, censoring)), []
    for name, statistic in [("auc", auc_of)] if samples[0].is_ranking else [("auc", auc_of), ("brier", brier_of)]:
        with suppress(NotEstimableError):
            rows.append({**key._asdict(), "metric": name, **figures(average([statistic(each) for each in samples]))})
    return rows


def curve_times(y: Outcome, horizons: list[float], grid: Floats | None = None) -> Floats:
    """The horizons, and the earlier times at which whole curves are judged too: some of their `grid`, if they have one.

    If events are recorded only at a few times, as at yearly visits, nothing is observed between those.
    """
    timeline, last = y.timeline, horizons[-1]
    recorded, count = np.unique(
        timeline.time[: timeline.stop(last)][timeline.code[: timeline.stop(last)] > 0], return_counts=True
    )
    is_coarse = y.rounding is not None or 0 < len(recorded) <= min(MOST_COARSE_TIMES, count.sum() / FEWEST_PEOPLE)
    recorded = recorded[count >= FEWEST_PEOPLE]
    if grid is not None:
        times = grid[count_through(recorded, grid) > count_before(recorded, grid)] if is_coarse else grid
    else:
        first = 0.0 if y.entry is None else float(f"{y.entry.min():.2g}")
        times = first + (last - first) * np.arange(1, CURVE_TIMES) / CURVE_TIMES
        if is_coarse:
            times = np.append(0.0, recorded)[count_through(recorded, times)]
    times = np.unique(
        times[(times > 0) & is_after(last, times) & ~is_tied(times[:, None], np.array(horizons)).any(axis=1)]
    )
    return np.union1d(thinned(times[timeline.supports(times)], MOST_GRID_TIMES), horizons)


def calibration_in_time_tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    """The mean predicted and the observed incidence at each time, and their tests. They go with the last horizon."""
    predictions, options, status = analysis.predictions, analysis.options, analysis.sample.status
    keys = predictions.in_time(*analysis.key[:2])
    if len(keys) < 2:
        raise NotEstimableError("risks were given for one time only")
    if analysis.key != keys[-1]:
        raise NotEstimableError("it is checked once, with the last horizon")
    times = np.array([key.horizon for key in keys])
    risks = np.column_stack([predictions.risks[key].mean(axis=0) for key in keys])
    gaps = gaps_in_time(status, risks, times)
    result = in_time_of(status, times, gaps, 0.95, options.random_state, options.n_resamples)
    change = np.full(len(times), np.nan)
    with suppress(NotEstimableError):
        change = change_in_time(status, risks, times, gaps, options.random_state)
    table = result.table if options.n_resamples else result.table.drop(columns=["band_lower", "band_upper"])
    tests = {"p_value": result.p_value, "p_value_change": change.min(), "aj_calibration": result.aj_calibration}
    return {
        "calibration_in_time": table.assign(p_value_change=change),
        "calibration_in_time_tests": pd.DataFrame([tests]),
    }


def accuracy_table(y: Outcome, predictions: Predictions) -> dict[str, list[dict[str, Any]]]:
    """Accuracy in time, as published and censoring-weighted, of the models of all causes and of the baseline."""
    fitted = {key.model for key in predictions.risks if key not in predictions.keys}
    predicted = {key: risks for key, risks in predictions.risks.items() if key.model in fitted}
    times = np.unique([key.horizon for key in predicted])
    curves: dict[str, Floats] = {}
    for model in dict.fromkeys(key.model for key in predicted):
        keys = [Key(model, cause, time) for cause in y.causes for time in times.tolist()]
        if len(times) > 1 and all(key in predicted for key in keys):
            risks = np.array([predicted[key][0] for key in keys]).reshape(len(y.causes), len(times), -1)
            curves[model] = _with_event_free(risks).transpose(2, 0, 1)
    if not curves:
        return {}
    incidence = aalen_johansen(y).table_at(times)["incidence"].to_numpy().reshape(len(y.causes), len(times))
    everyone = _with_event_free(incidence)
    baseline = "Aalen–Johansen" if len(y.causes) > 1 else "Kaplan–Meier"
    baseline += " (baseline)" * (baseline in curves)
    rows = []
    for model, states in {**curves, baseline: np.broadcast_to(everyone, (len(y), *everyone.shape))}.items():
        weighted = accuracy_in_time(y, states, times, weighted=True).accuracy
        plain = accuracy_in_time(y, states, times).accuracy if y.entry is None else np.full(len(times), np.nan)
        rows += [
            {"model": model, "cause": None, "horizon": time, "accuracy": a, "weighted_accuracy": b}
            for time, a, b in zip(times, plain, weighted, strict=True)
        ]
    return {"accuracy": rows}


def _with_event_free(risks: Floats) -> Floats:
    return np.concatenate([np.maximum(1 - risks.sum(axis=0, keepdims=True), 0), risks])
