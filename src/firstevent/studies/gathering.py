"""From whatever a user passes as ``risk`` to `Predictions`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.checks import as_floats, common_index, probabilities
from firstevent.core.curves import Curves
from firstevent.core.errors import InputError
from firstevent.core.imputed import Imputed
from firstevent.core.labels import plain_list
from firstevent.core.outcome import Outcome
from firstevent.core.predictions import Key, Predictions
from firstevent.core.ranking import Ranking
from firstevent.core.tables import named_columns
from firstevent.core.ties import is_tied
from firstevent.core.types import Cause, Floats
from firstevent.core.words import listing
from firstevent.report import provenance
from firstevent.studies.options import (
    check_covariate_rows,
    chosen_causes,
    chosen_horizons,
)
from firstevent.studies.over_time import curve_times
lazy from firstevent.models.any_model import gives_curves, is_of_one_event, model_causes, was_fitted_to
lazy from firstevent.models.predict import predict_curves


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
    parts: dict[Any, Predictions] = {}
    for name, each in sorted(named.items(), key=lambda item: isinstance(item[1], Ranking)):
        if isinstance(each, Ranking):  # these come last, and go with the others' causes and horizons
            targets = [key[1:] for part in parts.values() for key in part.keys]
            parts[name] = _of_ranking(y, name, each, cause, horizon, targets)
        elif isinstance(name, tuple) and (isinstance(each, Curves) or _is_model(each)):
            raise InputError(f"risk needs a name alone for curves or a model, got the key {name!r}")
        elif _is_model(each):
            parts[name] = _of_model(y, str(name), each, cause, horizon, X)
        elif not isinstance(name, tuple) and (curves := _as_curves(y, each, cause, horizon)) is not None:
            parts[name] = _of_curves(y, str(name), curves, cause, horizon)
        else:
            column = _column(y, name, each, cause, horizon)
            parts[name] = Predictions(column, list(column))
    predictions = _joined([parts[name] for name in named])
    if not predictions.keys:
        raise InputError(f"risk has no key with cause {cause!r} and horizon {horizon!r}; its keys are {list(named)}")
    _refuse_unmatched(y, predictions.keys, cause, horizon)
    indexed = {f"risk {name!r}": _with_its_index(each) for name, each in named.items()}
    return replace(predictions, index=common_index(y.index, X=X, **indexed))


def _joined(parts: list[Predictions]) -> Predictions:
    keys = [key for part in parts for key in part.keys]
    if twice := [key for key, count in Counter(keys).items() if count > 1]:
        raise InputError(f"risk names {tuple(twice[0])} twice")
    rankings = {name: labels for part in parts for name, labels in part.rankings.items()}
    if mixed := [key.model for part in parts for key in part.keys if key.model in rankings and not part.rankings]:
        raise InputError(f"risk needs different names for a Ranking and for risks, but {mixed[0]!r} is both")
    return Predictions(
        {key: risk for part in parts for key, risk in part.risks.items()},
        keys,
        fitted_here={name: seen for part in parts for name, seen in part.fitted_here.items()},
        rankings=rankings,
        of_one_event=[name for part in parts for name in part.of_one_event],
        remarks=[remark for part in parts for remark in part.remarks],
    )


def _with_its_index(risk: Any) -> Any:
    """Something whose pandas index, if `risk` came with one, can be checked."""
    has_index = isinstance(risk, Curves | Ranking) and risk.index is not None
    return pd.DataFrame(index=risk.index) if has_index else risk


def _refuse_unmatched(y: Outcome, keys: Sequence[Key], cause: Any, horizon: Any) -> None:
    """A cause or horizon that was named must not go missing from the report unremarked."""
    named: dict[str, Sequence[Any]] = {
        "cause": [] if cause is None else chosen_causes(y, cause),
        "horizon": [] if horizon is None else chosen_horizons(y, horizon),
    }
    for name, values in named.items():
        found = list(dict.fromkeys(getattr(key, name) for key in keys))
        if absent := [each for each in values if each not in found]:
            raise InputError(f"{name} names {absent}, for which risk holds no prediction; it has {found}")


def _by_name(risk: Any) -> Mapping[Any, Any]:
    is_one_thing = isinstance(risk, Mapping | pd.Series | Imputed | Curves | Ranking) or _is_model(risk)
    if not is_one_thing and (table := named_columns(risk, "risk")) is not None:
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
                f"horizon={horizon!r}. For several, key the arrays by (model, cause, horizon), or pass Curves"
            )
        key = Key(str(name), causes[0], horizons[0])
    label = "risk" if name == "model" else f"risk {name!r}"
    y.check_rows(risk, label)
    values = as_floats(risk, label)
    try:
        return {key: probabilities(values, label)[None]}
    except InputError as error:
        if not np.isfinite(values).all():
            raise
        raise InputError(f"{error}. If it is a stage or a score, pass it as a Ranking") from None


def _of_ranking(
    y: Outcome, name: Any, ranking: Ranking, cause: Any, horizon: Any, targets: Sequence[tuple[Any, ...]]
) -> Predictions:
    """The same scores for each cause and horizon: those that are named or, if they are not, those of `targets`."""
    y.check_rows(ranking, f"the Ranking {name!r}")
    if isinstance(name, tuple):
        keys = list(_column(y, name, np.zeros(len(y)), cause, horizon))
    elif targets and (cause is None or horizon is None):
        keys = [Key(str(name), *target) for target in dict.fromkeys(targets)]
    else:
        keys = [Key(str(name), c, t) for c in chosen_causes(y, cause) for t in chosen_horizons(y, horizon)]
    rankings = {key.model: ranking.labels for key in keys}
    return Predictions(dict.fromkeys(keys, ranking.values[None]), keys, rankings=rankings)


def _as_curves(y: Outcome, risk: Any, cause: Any, horizon: Any) -> Curves | None:
    """`Curves`; or an array whose last axis is the horizons, in the order given. None for a column of risks."""
    if isinstance(risk, Curves):
        return risk
    shape, times = tuple(getattr(risk, "shape", ())), [] if horizon is None else plain_list(horizon)
    if len(shape) < 2 or shape[1:] == (1,):
        return None
    causes = chosen_causes(y, cause)
    n_causes = shape[1] if len(shape) == 3 else 1
    if shape[-1] != len(times) or n_causes not in (len(y.causes) + 1, len(causes)):
        raise InputError(
            f"risk of shape {shape} does not say which causes and times it holds. Pass Curves(risk, times, causes); "
            "for several models, a dict of them by name"
        )
    return Curves(risk, times, causes if n_causes == len(causes) else None)


def _of_curves(y: Outcome, name: str, curves: Curves, cause: Any, horizon: Any) -> Predictions:
    curves, horizons = curves.matched_to(y), chosen_horizons(y, horizon)
    causes, times = _offered(y, name, curves.causes or (), cause), curve_times(y, horizons, curves.times)
    found = _keyed(y, name, {each: curves.at(times, cause=each) for each in causes}, times, cause, horizons)
    off_grid = [time for time in horizons if not is_tied(curves.times, time).any()]
    return replace(found, remarks=[provenance.between_grid_times(name, off_grid, curves.between)] if off_grid else [])


def _of_model(y: Outcome, name: str, model: Any, cause: Any, horizon: Any, X: Any) -> Predictions:
    """One call gives a fitted model's risks of every cause that it knows and, if it has curves, at earlier times."""
    causes, horizons = chosen_causes(y, cause), chosen_horizons(y, horizon)
    if X is None:
        raise InputError(f"X is needed for the model {name!r} to predict from")
    check_covariate_rows(y, X)
    if (known := model_causes(model)) is not None:
        causes = _offered(y, name, known, cause)
    times = curve_times(y, horizons) if gives_curves(model) else np.array(horizons)
    risks = predict_curves(model, X, causes, times, extrapolate=False)
    found = _keyed(y, name, dict(zip(causes, risks.transpose(1, 0, 2), strict=True)), times, cause, horizons)
    if is_of_one_event(model):
        found = replace(found, of_one_event=[name], remarks=[provenance.one_event(name)] * (len(y.causes) > 1))
    return replace(found, fitted_here={name: was_fitted_to(model, y)})


def _offered(y: Outcome, name: str, known: Sequence[Cause], cause: Any) -> list[Cause]:
    """The causes of `y` among those `known`, of which the report must be about at least one."""
    offered, causes = [each for each in y.causes if str(each) in map(str, known)], chosen_causes(y, cause)
    if not set(causes) & set(offered):
        raise InputError(
            f"model {name!r} needs to predict one of the causes {causes}, but predicts {list(known)}. If one is only "
            "coded otherwise, recode the events to match, or change the cause in an equation's file"
        )
    return offered


def _keyed(
    y: Outcome, name: str, risks: Mapping[Cause, Floats], times: Floats, cause: Any, horizons: list[float]
) -> Predictions:
    """Each cause's risks, of shape (n, times), by key."""
    keyed = {Key(name, c, t): each[None, :, j] for c, each in risks.items() for j, t in enumerate(times.tolist())}
    causes = chosen_causes(y, cause)
    return Predictions(keyed, [key for key in keyed if key.cause in causes and key.horizon in horizons])
