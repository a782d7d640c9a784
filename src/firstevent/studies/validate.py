"""Validate predictions that were made without these people."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.checks import common_index, probabilities
from firstevent.core.covariates import as_table
from firstevent.core.errors import InputError
from firstevent.core.outcome import Outcome, OutcomeLike, as_outcome
from firstevent.core.predictions import Key, Predictions
from firstevent.core.types import Cause, Floats
from firstevent.estimation.censoring import CoxCensoring
from firstevent.metrics.grouped import Grouping
from firstevent.report.report import Report
from firstevent.studies.options import (
    Options,
    check_covariate_rows,
    chosen_causes,
    chosen_horizons,
)
from firstevent.studies.over_time import curve_times
from firstevent.studies.road import report_on


def validate(
    y: OutcomeLike,
    risk: Any,
    *,
    cause: Cause | Sequence[Cause] | None = None,
    horizon: float | Sequence[float] | None = None,
    X: Any = None,
    groups: Grouping = 10,
    by: Any = None,
    n_resamples: int = 200,
    random_state: int = 0,
    censoring: str | CoxCensoring = "auto",
    source: str | None = None,
    population: str | None = None,
    time_unit: str | None = None,
    notes: Sequence[str] = (),
) -> Report:
    """Tell whether predicted risks are right: calibration, discrimination, prediction error and net benefit.

    Parameters
    ----------
    y : Outcome or table with columns ``duration`` and ``event``
    risk : array, fitted model, or dict
        Risks of one `cause` by one `horizon`; a model that `predict_risk` takes, with `X`; a dict of either by
        name; or a dict of arrays keyed by ``(model, cause, horizon)``, among which `cause` and `horizon` select.
    cause, horizon : one or, for models, several. Models are judged on every cause unless some are named.
    X : covariates, optional
        What models predict from. They also enter the censoring model and the search for a miscalibrated subgroup.
    groups : the number of groups of risk, or the inner cut points
    by : one label per person, for calibration by subgroup
    n_resamples : resamples for the simultaneous bands; 0 for none
    censoring : "auto", "marginal" or a CoxCensoring
        "auto" tests whether censoring depends on the risks or on `X`, and adjusts the headline if it clearly does.
    source : "external", "held-out", "cross-validated" or "apparent"; where the predictions came from
    population, time_unit, notes : text for the report
    """
    y = as_outcome(y)
    predictions: dict[Key, Floats] = {}
    curves: dict[Key, Floats] = {}
    fitted_here: dict[str, bool | None] = {}
    for name, each in (named := _by_name(risk)).items():
        if _is_model(each) and not isinstance(name, tuple):
            from firstevent.models.predict import was_fitted_to

            causes, horizons = chosen_causes(y, cause), chosen_horizons(y, horizon)
            curves |= (asked := _ask(str(name), each, X, y, causes, horizons))
            new = {key: runs for key, runs in asked.items() if key.cause in causes and key.horizon in horizons}
            fitted_here[str(name)] = was_fitted_to(each, y)
        else:
            new = _column(y, name, each, cause, horizon)
        if twice := set(new) & set(predictions):
            raise InputError(f"risk names {tuple(twice.pop())} twice")
        predictions |= new
    if not predictions:
        raise InputError(f"risk has no key with cause {cause!r} and horizon {horizon!r}; its keys are {list(named)}")
    _refuse_unmatched(y, predictions, cause, horizon)
    common_index(y.index, X=X, by=by, **{f"risk {name!r}": each for name, each in named.items()})
    options = Options(
        y,
        X,
        X_is_optional=bool(curves),
        groups=groups,
        by=by,
        n_resamples=n_resamples,
        random_state=random_state,
        censoring=censoring,
        source=source,
        population=population,
        time_unit=time_unit,
        notes=notes,
    )
    return report_on(Predictions(predictions | curves, list(predictions), fitted_here=fitted_here), options)


def _refuse_unmatched(y: Outcome, predictions: Mapping[Key, Floats], cause: Any, horizon: Any) -> None:
    """A cause or horizon that was named must not go missing from the report unremarked."""
    named: dict[str, Sequence[Any]] = {
        "cause": [] if cause is None else chosen_causes(y, cause),
        "horizon": [] if horizon is None else chosen_horizons(y, horizon),
    }
    for name, values in named.items():
        found = list(dict.fromkeys(getattr(key, name) for key in predictions))
        if absent := [each for each in values if each not in found]:
            raise InputError(f"{name} names {absent}, for which risk holds no prediction; it has {found}")


def _by_name(risk: Any) -> Mapping[Any, Any]:
    if isinstance(risk, pd.DataFrame) or hasattr(risk, "get_columns"):
        table = as_table(risk)
        risk = {name: table[name] for name in table.columns}
    if isinstance(risk, Mapping) and not risk:
        raise InputError("risk needs at least one model's risks, got an empty dict")
    return risk if isinstance(risk, Mapping) else {"model": risk}


def _is_model(risk: Any) -> bool:
    return callable(risk) or any(hasattr(type(risk), name) for name in ("fit", "predict_risk"))


def _column(y: Outcome, name: Any, risk: Any, cause: Any, horizon: Any) -> dict[Key, Floats]:
    """One array of risks under its key; nothing if `cause` and `horizon` do not select it."""
    if isinstance(name, tuple):
        if len(name) != 3:
            raise InputError(f"risk needs keys that are names or (model, cause, horizon), got {name!r}")
        key = Key(str(name[0]), y.causes[y.cause_code(name[1]) - 1], name[2])
        if key.cause not in chosen_causes(y, cause) or (
            horizon is not None and key.horizon not in chosen_horizons(y, horizon)
        ):
            return {}
        key = key._replace(horizon=y.timeline.check_horizon(key.horizon))
    else:
        causes, horizons = chosen_causes(y, cause), chosen_horizons(y, horizon)
        if len(causes) > 1 or len(horizons) > 1:
            raise InputError(
                f"an array of risks needs one cause, among {list(y.causes)}, and one horizon, got cause={cause!r} and "
                f"horizon={horizon!r}. For several, key the arrays by (model, cause, horizon)"
            )
        key = Key(str(name), causes[0], horizons[0])
    label = "risk" if name == "model" else f"risk {name!r}"
    y.check_rows(risk, label)
    return {key: probabilities(risk, label)[None]}


def _ask(name: str, model: Any, X: Any, y: Outcome, causes: list[Cause], horizons: list[float]) -> dict[Key, Floats]:
    """A fitted model's risks at the horizons. One that says which causes it knows gives all, at earlier times too."""
    from firstevent.models.curves import predict_curves
    from firstevent.models.predict import model_causes, predict_risk

    if X is None:
        raise InputError(f"X is needed for the model {name!r} to predict from")
    check_covariate_rows(y, X)
    known, times = model_causes(model), np.array(horizons)
    if known is not None:
        offered = [each for each in y.causes if str(each) in map(str, known)]
        if not set(causes) & set(offered):
            raise InputError(f"model {name!r} needs to predict one of the causes {causes}, but predicts {known}")
        causes, times = offered, curve_times(horizons)
        predict_risk(model, X, cause=causes[0], horizon=horizons[-1])  # refuses a horizon past its follow-up
    risks = predict_curves(model, X, causes, times)
    return {Key(name, c, t): risks[None, :, k, j] for k, c in enumerate(causes) for j, t in enumerate(times.tolist())}
