"""From checked predictions to a `Report`: the part that every kind of validation shares."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numba
import numpy as np
import pandas as pd
import scipy
from threadpoolctl import threadpool_limits

from firstevent.core.errors import NotEstimableError
from firstevent.core.estimate import Estimate, compare
from firstevent.core.timeline import sums_by, tail_sums
from firstevent.core.types import Cause
from firstevent.core.version import __version__
from firstevent.core.words import cause_name, listing
from firstevent.estimation.censoring_choice import Dependence, find_dependence
from firstevent.report.analysis import Analysis, analyse, figures
from firstevent.report.findings import run_checks
from firstevent.report.findings.verdict import verdict
from firstevent.report.options import Key, Options, Predictions
from firstevent.report.over_time import accuracy_table, incidence_table, score_tables
from firstevent.report.report import Report, as_table, records
from firstevent.report.sections import SECTIONS

CONTRASTED = ("oe_ratio", "intercept", "slope", "brier", "scaled_brier", "auc", "c_index")
LEADING_TABLES = ("metrics", "calibration", "contrasts", "findings", "checks", "verdicts")
FIXED_MODEL = "Intervals show the sampling variation of these people alone; the predictions are taken as fixed."


@threadpool_limits.wrap(1, "blas")  # threads only slow these thin products down, and would change their rounding
def build_report(
    predictions: Predictions,
    options: Options,
    *,
    curves: Predictions | None = None,
    revise: Callable[[Analysis], None] | None = None,
    tables: Mapping[str, Any] | None = None,
    uncertainty: str = FIXED_MODEL,
    methods: Sequence[str] = (),
) -> Report:
    """Estimate everything, check it, and gather the tables.

    Parameters
    ----------
    curves : fitted models' risks of every cause that they predict, at the horizons and at earlier times
    revise : may change each `Analysis` in place, and add to its tables, before any section or check reads it
    tables : further tables, as lists of dicts; those that lack the key's columns get them, empty
    uncertainty : a sentence on what the intervals include, shown at the top of the page
    methods : sentences for the methods paragraph, on how the predictions were made
    """
    y = options.y
    risks = [np.mean([run.risk for run in runs], axis=0) for runs in predictions.values()]
    X = None if isinstance(options.covariates, str) else options.covariates
    dependence = find_dependence(y, risks, X, max(key.horizon for key in predictions), options.censoring)
    del risks
    rows: dict[str, list[dict[Any, Any]]] = defaultdict(list, {name: [] for name in LEADING_TABLES})
    for target in dict.fromkeys(key[1:] for key in predictions):
        earlier: dict[str, dict[str, Any]] = {}  # only the models of one target hold influence values at a time
        keys = [key for key in predictions if key[1:] == target]
        keep = None if revise else CONTRASTED if len(keys) > 1 else ()
        for key in keys:
            analysis = analyse(key, predictions, options, dependence, keep)
            if revise:
                revise(analysis)
            _fill_tables(analysis)
            for name, table in analysis.tables.items():
                rows[name] += [{**key._asdict(), **row} for row in records(table)]
            rows["contrasts"] += _contrasts(key, analysis.scores, earlier)
            earlier[key.model] = {name: analysis.scores[name] for name in CONTRASTED}
            del analysis
    adjustment = dependence.model if dependence.adjusted else None
    curves, judged = curves or {}, dict.fromkeys(key[:2] for key in predictions)
    more = {
        **score_tables(y, predictions | {key: runs for key, runs in curves.items() if key[:2] in judged}, adjustment),
        **accuracy_table(y, curves),
        "incidence": _incidence(options, sorted({key.horizon for key in predictions})),
        **(tables or {}),
    }
    about = {**_about(options, dependence), "uncertainty": uncertainty, "methods": [*methods, *_gaps(judged, curves)]}
    return Report({name: as_table(name, table) for name, table in {**rows, **more}.items()}, about)


def _fill_tables(analysis: Analysis) -> None:
    for name, section in SECTIONS.items():
        try:
            analysis.tables[name] = section(analysis)
        except NotEstimableError as error:
            analysis.absent[name] = str(error)
    analysis.tables.update(run_checks(analysis))
    analysis.tables["verdicts"] = pd.DataFrame({"verdict": [verdict(analysis)]})


def _contrasts(key: Key, scores: Mapping[str, Any], earlier: Mapping[str, Mapping[str, Any]]) -> list[dict[str, Any]]:
    """This model less each earlier one."""
    rows = []
    for reference, others in earlier.items():
        for name, other in others.items():
            both = isinstance(scores[name], Estimate) and isinstance(other, Estimate)
            contrast = compare(scores[name], other) if both else None
            numbers = {**figures(contrast or ""), "p_value": contrast.p_value if contrast else np.nan}
            rows.append({**key._asdict(), "reference": reference, "metric": name, **numbers})
    return rows


def _gaps(judged: Mapping[tuple[Any, ...], None], curves: Predictions) -> list[str]:
    """Say which of the report's causes a fitted model is silent on."""
    causes = dict.fromkeys(cause for _, cause in judged)
    lacking = {key.model: [cause_name(cause) for cause in causes if (key.model, cause) not in judged] for key in curves}
    return [f"The model {model} does not predict {listing(names)}." for model, names in lacking.items() if names]


def _incidence(options: Options, horizons: list[float]) -> Any:
    try:
        return records(incidence_table(options.y, horizons))
    except NotEstimableError:  # delayed entry empties the risk set, but only after the horizons
        return []


def _about(options: Options, dependence: Dependence) -> dict[str, Any]:
    y = options.y
    fitted_here = [seen for seen in options.fitted_here.values() if seen]
    all_seen = fitted_here and len(fitted_here) == len(options.fitted_here)
    return {
        "n": len(y),
        "events": [_reading(options, code, count) for code, count in y.counts.items()],
        "median_follow_up": _median_follow_up(options),
        "last_follow_up": float(f"{y.timeline.last_time:.3g}"),
        "weighted": y.weight is not None,
        "delayed_entry": y.entry is not None,
        "n_clusters": None if y.cluster is None else y.timeline.n_units,
        "population": options.population,
        "time_unit": options.time_unit,
        "source": "apparent" if all_seen else options.source or "not stated",
        "notes": list(options.notes),
        "censoring": "cox" if dependence.adjusted else "marginal",
        "censoring_in_groups": "cox" if dependence.in_groups else "marginal",
        "censoring_choice": options.censoring if isinstance(options.censoring, str) else "given",
        "censoring_p_value": dependence.p_value,
        "n_resamples": int(options.n_resamples),
        "random_state": int(options.random_state),
        "versions": {"firstevent": __version__, **{each.__name__: each.__version__ for each in (np, scipy, numba)}},
    }


def _reading(options: Options, code: Cause, count: int) -> dict[str, Any]:
    return {"code": code, "meaning": "censored" if code in options.y.censored else "cause", "n": count}


def _median_follow_up(options: Options) -> float | None:
    """By the reverse Kaplan–Meier method, to three figures; None if fewer than half would ever be censored."""
    timeline = options.y.timeline
    at_risk = tail_sums(timeline.weight)[:-1]
    if timeline.entry is not None:
        at_risk = at_risk - tail_sums(sums_by(timeline.first, timeline.weight, len(timeline)))[1:]
    lost = np.flatnonzero((timeline.code == 0) & (timeline.weight > 0))
    half = np.flatnonzero(np.cumprod(1 - timeline.weight[lost] / at_risk[lost]) <= 0.5 + 1e-12)
    return float(f"{timeline.time[lost[half[0]]]:.3g}") if half.size else None
