"""Tables that span horizons: scores over time, the integrated Brier score, accuracy and the incidence curves."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.errors import NotEstimableError
from firstevent.core.outcome import Outcome
from firstevent.core.predictions import Key, Predictions
from firstevent.core.types import Floats
from firstevent.estimation.aalen_johansen import aalen_johansen
from firstevent.estimation.censoring import CoxCensoring
from firstevent.estimation.censoring_choice import CensoringChoice
from firstevent.estimation.pooling import average
from firstevent.estimation.status import Status
from firstevent.metrics.accuracy import accuracy_in_time
from firstevent.metrics.brier import brier_of
from firstevent.metrics.integrated_brier import integrated_brier_of
from firstevent.metrics.roc import auc_of
from firstevent.metrics.sample import samples_of
from firstevent.metrics.scores import figures
from firstevent.report.tables import records
from firstevent.studies.options import Options

BASELINE = "Aalen–Johansen"
CURVE_POINTS = 200
CURVE_TIMES = 8


def tables_over_time(predictions: Predictions, options: Options, choice: CensoringChoice) -> dict[str, Any]:
    """All of this module's tables, as lists of rows."""
    y, incidence = options.y, []
    with suppress(NotEstimableError):  # delayed entry empties the risk set, but only after the horizons
        incidence = records(incidence_table(y, predictions.horizons))
    scores = score_tables(y, predictions, choice.model)
    return {**scores, **accuracy_table(y, predictions), "incidence": incidence}


def incidence_table(y: Outcome, horizons: list[float]) -> pd.DataFrame:
    """The Aalen–Johansen curves on a round grid of times, which holds nobody's own duration."""
    end = y.timeline.last_time
    if not end:
        return aalen_johansen(y).table_at([0.0])
    unit = 10 ** np.floor(np.log10(end / CURVE_POINTS))
    step = unit * next(factor for factor in (1, 2, 5, 10) if end / (unit * factor) <= 2 * CURVE_POINTS)
    grid = [float(f"{time:.12g}") for time in step * np.arange(end // step + 1)]
    return aalen_johansen(y).table_at(np.unique(grid + horizons))


def score_tables(
    y: Outcome, predictions: Predictions, censoring: CoxCensoring | None
) -> dict[str, list[dict[str, Any]]]:
    """The AUC and Brier score at each time, and the integrated Brier score, wherever there are several times."""
    in_time, integrated = [], []
    for model, cause in dict.fromkeys(key[:2] for key in sorted(predictions.keys, key=lambda key: key.horizon)):
        keys = sorted((key for key in predictions.risks if key[:2] == (model, cause)), key=lambda key: key.horizon)
        if len(keys) < 2:
            continue
        for key in keys:
            status, row = Status(y, cause, key.horizon, censoring), key._asdict()
            samples = samples_of(predictions, key, status)
            for name, statistic in [("auc", auc_of), ("brier", brier_of)]:
                with suppress(NotEstimableError):
                    in_time.append({**row, "metric": name, **figures(average([statistic(each) for each in samples]))})
        times = np.array([key.horizon for key in keys])
        repeats = (np.column_stack(columns) for columns in zip(*(predictions.risks[key] for key in keys), strict=True))
        with suppress(NotEstimableError):
            score = average([integrated_brier_of(status, risks, times) for risks in repeats])
            integrated.append({**row, "start": times[0], "n_times": len(times), **figures(score)})
    return {"scores_in_time": in_time, "integrated_brier": integrated}


def curve_times(horizons: list[float]) -> Floats:
    """The horizons, and the earlier times at which fitted models are scored too."""
    return np.unique([*horizons, *horizons[-1] * np.arange(1, CURVE_TIMES) / CURVE_TIMES])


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
    baseline = BASELINE if BASELINE not in curves else f"{BASELINE} (baseline)"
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
