"""One way to fit any model and to ask it for risks."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from firstevent.core.checks import check_time, common_index, probabilities
from firstevent.core.errors import InputError
from firstevent.core.labels import plain
from firstevent.core.outcome import Outcome, cause_code
from firstevent.core.types import Cause, Floats
from firstevent.models.base import RiskModel, check_follow_up
from firstevent.models.foreign import Adapter, adapter_for


@dataclass(frozen=True, eq=False)
class Relabelled:
    """Another package's model as `fit_model` returns it: its code k stands for the k-th of `labels`."""

    model: Any
    labels: tuple[Cause, ...]
    last_time: float
    exhausted: bool


def predict_risk(model: Any, X: Any, *, cause: Cause, horizon: float, extrapolate: bool = False) -> Floats:
    """Return each row's checked probability of `cause` by `horizon`, of shape (n,).

    Parameters
    ----------
    model : a fitted model, also at the end of a pipeline or inside a search, or a function
        One of firstevent's; hazardous's ``SurvivalBoost``; comprisk's forest or Fine–Gray models; an object with
        a method ``predict_risk(X, *, cause, horizon)``; or a function ``f(X, cause, horizon)``.
    extrapolate : bool
        Allow a horizon past the training follow-up, where that is known.
    """
    horizon = check_time(horizon)
    if isinstance(model, Relabelled):
        check_follow_up(horizon, "horizon", model.last_time, model.exhausted or extrapolate)
        causes = model_causes(model) or ()
        code = model.labels.index(causes[cause_code(causes, cause) - 1]) + 1
        return predict_risk(model.model, X, cause=code, horizon=horizon)
    steps, model = unwrap(model)
    for step in steps:
        X = step.transform(X)
    if isinstance(model, RiskModel):
        return probabilities(model.predict_risk(X, cause=cause, horizon=horizon, extrapolate=extrapolate))
    if adapter := adapter_for(model):
        check_is_fitted(model)
        return probabilities(adapter.risk(model, X, cause, horizon), "the model's risk")
    if _speaks_our_language(model):
        return _checked(model.predict_risk(X, cause=cause, horizon=horizon), X)
    if callable(model) and not isinstance(model, type):
        return _checked(model(X, cause, horizon), X)
    raise _unknown(model)


def model_causes(model: Any) -> tuple[Cause, ...] | None:
    """The causes whose risk a fitted `model` predicts, or None if it does not say, as a function does not."""
    if isinstance(model, Relabelled):
        return tuple(model.labels[int(code) - 1] for code in model_causes(model.model) or ())
    model = unwrap(model)[1]
    if isinstance(model, RiskModel):
        check_is_fitted(model)
        return model.predicted_causes_
    if adapter := adapter_for(model):
        check_is_fitted(model)
        return tuple(int(code) for code in adapter.causes(model))
    return tuple(map(plain, model.causes_)) if hasattr(model, "causes_") else None


def training_digest(model: Any) -> str | None:
    """The `Outcome.digest` of the data that `model` was fitted to, or None if it is not one of firstevent's."""
    return getattr(unwrap(model)[1], "training_digest_", None)


def was_fitted_to(model: Any, y: Outcome) -> bool | None:
    """Whether `model`, or the model that it recalibrates, was fitted to `y`; None if that is not known."""
    final = unwrap(model)[1]
    if (digest := training_digest(final)) is None:
        return None
    return digest == y.digest or ("model" in final.get_params(deep=False) and bool(was_fitted_to(final.model, y)))


def fit_model(model: Any, X: Any, y: Outcome) -> Any:
    """Fit a clone of `model`, and return something that `predict_risk` and `model_causes` take.

    hazardous's and comprisk's models get `y` in their own format, and cannot take weights or delayed entry. Every
    other model gets the `Outcome` itself.
    """
    final = final_to_fit(model)
    adapter = adapter_for(final)
    if not (adapter or _speaks_our_language(final)) or isinstance(final, type) or not hasattr(model, "get_params"):
        raise InputError(
            "model needs an estimator of absolute risk that can be cloned and fitted, such as CauseSpecificCox(), "
            f"got {_described(final)}"
        )
    if isinstance(final, FrozenEstimator):
        raise InputError("model needs to be fitted afresh, but it is frozen; validate it instead")
    model = clone(model)
    if adapter:
        return _fit_foreign(model, adapter, X, y)
    model.fit(X, y)
    return model


def _fit_foreign(model: Any, adapter: Adapter, X: Any, y: Outcome) -> Relabelled:
    final = final_to_fit(model)
    for name in ("weight", "entry"):
        if getattr(y, name) is not None:
            raise InputError(f"{name} cannot be used with {_described(final)}, which would ignore it")
    y.check_rows(X, "X")
    present = np.unique(y.code[y.code > 0])
    labels = tuple(y.causes[code - 1] for code in present)
    if adapter.one_cause:
        cause = final.cause
        if all(isinstance(label, str) and not label.isdigit() for label in y.causes):  # it can only count them
            cause = dict(enumerate(y.causes, 1)).get(cause, cause)
        final.set_params(cause=cause_code(labels, cause), cencode=0)
    code = np.searchsorted(present, y.code, side="right").astype(np.int64)
    model.fit(X, adapter.outcome(y.duration.copy(), code))
    return Relabelled(model, labels, y.timeline.last_time, y.timeline.exhausted)


def unwrap(model: Any) -> tuple[list[Any], Any]:
    """The fitted transformers that X passes through, and the model at the end."""
    if isinstance(model, FrozenEstimator):
        return unwrap(model.estimator)
    if isinstance(model, Pipeline):
        steps, final = unwrap(model.steps[-1][1])
        return [*(step for _, step in model.steps[:-1] if step not in (None, "passthrough")), *steps], final
    if _is_search(model):
        check_is_fitted(model, "best_estimator_", msg="model needs a search that has been fitted with refit=True")
        return unwrap(model.best_estimator_)
    return [], model


def final_to_fit(model: Any) -> Any:
    if isinstance(model, Pipeline):
        return final_to_fit(model.steps[-1][1])
    return final_to_fit(model.estimator) if _is_search(model) else model


def _is_search(model: Any) -> bool:
    return hasattr(model, "estimator") and hasattr(model, "refit")


def _speaks_our_language(model: Any) -> bool:
    """Elsewhere a method called ``predict_risk`` may return a score with no horizon."""
    method = getattr(model, "predict_risk", None)
    if isinstance(model, type) or not callable(method):
        return False
    return {"cause", "horizon"} <= set(inspect.signature(method).parameters)


def _checked(risk: Any, X: Any) -> Floats:
    checked = probabilities(risk, "the model's risk")
    n = len(next(iter(X.values()))) if isinstance(X, dict) else X.shape[0] if hasattr(X, "shape") else len(X)
    if len(checked) != n:
        raise InputError(f"the model's risk needs one value for each of the {n:,} rows of X, got {len(checked):,}")
    common_index(X=X, risk=risk)
    return checked


def _described(model: Any) -> str:
    if isinstance(model, type):
        return f"the class {model.__name__} itself"
    return f"{type(model).__module__.partition('.')[0]}'s {type(model).__name__}"


def _unknown(model: Any) -> InputError:
    return InputError(
        f"model needs to give absolute risks by a horizon, and {_described(model)} is not known to. "
        "Pass a fitted model that does, or a function f(X, cause, horizon)"
    )
