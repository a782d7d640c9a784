"""From whatever a user passes as ``risk`` to `Predictions`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.checks import common_index, probabilities
from firstevent.core.errors import InputError
from firstevent.core.imputed import Imputed
from firstevent.core.outcome import Outcome
from firstevent.core.predictions import Key, Predictions
from firstevent.core.tables import named_columns
from firstevent.core.types import Cause, Floats
from firstevent.core.words import listing
from firstevent.studies.options import (
    check_covariate_rows,
    chosen_causes,
    chosen_horizons,
)
from firstevent.studies.over_time import curve_times


def gather(y: Outcome, risk: Any, cause: Any, horizon: Any, X: Any) -> tuple[Predictions, Imputed | None]:
    """The predictions, with a draw for each imputation; and the imputed input that best shows what was missing."""
    named = _by_name(risk)
    imputed = [each for each in (X, *named.values()) if isinstance(each, Imputed)]
    if not imputed:
        return _gather(y, named, cause, horizon, X), None
    if len(counts := dict.fromkeys(map(len, imputed))) > 1:
        raise InputError(f"X and risk need the same number of imputations throughout, got {listing(counts)}")

    def version(each: Any, number: int) -> Any:
        return each[number] if isinstance(each, Imputed) else each

    draws = []
    for j in range(len(imputed[0])):
        columns = (
            _by_name(version(risk, j))
            if isinstance(risk, Imputed)
            else {name: version(each, j) for name, each in named.items()}
        )
        draws.append(_gather(y, columns, cause, horizon, version(X, j)))
    return Predictions.from_imputations(draws), imputed[0]


def _gather(y: Outcome, named: Mapping[Any, Any], cause: Any, horizon: Any, X: Any) -> Predictions:
    predictions: dict[Key, Floats] = {}
    curves: dict[Key, Floats] = {}
    fitted_here: dict[str, bool | None] = {}
    for name, each in named.items():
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
    index = common_index(y.index, X=X, **{f"risk {name!r}": each for name, each in named.items()})
    return Predictions(predictions | curves, list(predictions), fitted_here=fitted_here, index=index)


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
    if not isinstance(risk, Mapping | pd.Series) and (table := named_columns(risk, "risk")) is not None:
        risk = {name: column if table is risk else column.to_numpy() for name, column in table.items()}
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
    from firstevent.models.curves import gives_curves, predict_curves
    from firstevent.models.predict import model_causes, predict_risk

    if X is None:
        raise InputError(f"X is needed for the model {name!r} to predict from")
    check_covariate_rows(y, X)
    known, times = model_causes(model), np.array(horizons)
    if known is not None:
        offered = [each for each in y.causes if str(each) in map(str, known)]
        if not set(causes) & set(offered):
            raise InputError(f"model {name!r} needs to predict one of the causes {causes}, but predicts {known}")
        causes, times = offered, curve_times(horizons) if gives_curves(model) else times
        predict_risk(model, X, cause=causes[0], horizon=horizons[-1])  # refuses a horizon past its follow-up
    risks = predict_curves(model, X, causes, times)
    return {Key(name, c, t): risks[None, :, k, j] for k, c in enumerate(causes) for j, t in enumerate(times.tolist())}
