"""Any model, be it in a pipeline, a search or another package: what it is, and how to fit it."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted
lazy from sklearn.pipeline import Pipeline

from firstevent.core.curves import Curves
from firstevent.core.errors import InputError
from firstevent.core.labels import plain
from firstevent.core.outcome import Outcome, cause_code
from firstevent.core.types import Cause
from firstevent.models.base import RiskModel
from firstevent.models.foreign import Adapter, adapter_for


@dataclass(frozen=True, eq=False)
class Relabelled:
    """Another package's model as `fit_model` returns it: its code k stands for the k-th of `labels`."""

    model: Any
    labels: tuple[Cause, ...]
    last_time: float
    exhausted: bool


def unwrap(model: Any) -> tuple[list[Any], Any]:
    """The fitted transformers that X passes through, and the model at the end."""
    if isinstance(model, FrozenEstimator):
        return unwrap(model.estimator)
    if _is_pipeline(model):
        steps, final = unwrap(model.steps[-1][1])
        return [*(step for _, step in model.steps[:-1] if step not in (None, "passthrough")), *steps], final
    if _is_search(model):
        check_is_fitted(model, "best_estimator_", msg="model needs a search that has been fitted with refit=True")
        return unwrap(model.best_estimator_)
    return [], model


def transformed(model: Any, X: Any) -> Any:
    """X as the model at the end of a pipeline gets it."""
    for step in unwrap(model)[0]:
        X = step.transform(X)
    return X


def final_to_fit(model: Any) -> Any:
    """The model at the end of a pipeline or inside a search that has yet to be fitted."""
    if _is_pipeline(model):
        return final_to_fit(model.steps[-1][1])
    return final_to_fit(model.estimator) if _is_search(model) else model


def _is_pipeline(model: Any) -> bool:
    """Asking for the steps first spares other models the import of pipelines, which brings all of scipy.stats."""
    return hasattr(model, "named_steps") and isinstance(model, Pipeline)


def _is_search(model: Any) -> bool:
    return hasattr(model, "estimator") and hasattr(model, "refit")


def own_model(model: Any) -> RiskModel | None:
    """The model of this package that makes a fitted `model`'s predictions, if there is one."""
    final = unwrap(model)[1]
    return final if isinstance(final, RiskModel) else None


def adapter_of(model: Any) -> Adapter | None:
    """The adapter of the model that makes a fitted `model`'s predictions, if that is another package's."""
    return adapter_for(unwrap(model.model if isinstance(model, Relabelled) else model)[1])


def model_causes(model: Any) -> tuple[Cause, ...] | None:
    """The causes whose risk a fitted `model` predicts, or None if it does not say, as a function does not."""
    if isinstance(model, Relabelled):
        return tuple(model.labels[int(code) - 1] for code in model_causes(model.model) or (1,))
    model = unwrap(model)[1]
    if isinstance(model, RiskModel):
        check_is_fitted(model)
        return model.predicted_causes_
    if isinstance(model, Curves):
        return model.causes or tuple(range(1, model.values.shape[1] + 1))
    if adapter := adapter_for(model):
        adapter.check_fitted(model)
        return None if adapter.causes is None else tuple(int(code) for code in adapter.causes(model))
    return tuple(map(plain, model.causes_)) if hasattr(model, "causes_") else None


def gives_curves(model: Any) -> bool:
    """Whether `model` may be asked about any time. A function, `Curves` or an equation with ``horizons_`` may not."""
    final = unwrap(model)[1]
    is_limited = isinstance(final, Curves) or hasattr(final, "horizons_")
    return not is_limited and (model_causes(model) is not None or is_of_one_event(model))


def is_of_one_event(model: Any) -> bool:
    """Whether `model` is another package's survival model, which knows of one event and of no competing one."""
    return (adapter := adapter_of(model)) is not None and adapter.causes is None


def predicts_by_horizon(model: Any) -> bool:
    """Elsewhere a method called ``predict_risk`` may return a score with no horizon."""
    method = getattr(model, "predict_risk", None)
    if isinstance(model, type) or not callable(method):
        return False
    return {"cause", "horizon"} <= set(inspect.signature(method).parameters)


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

    Other packages' models get `y` in their own format, and cannot take weights, delayed entry or rounded times.
    Every other model gets the `Outcome` itself.
    """
    final = final_to_fit(model)
    adapter = adapter_for(final)
    if not (adapter or predicts_by_horizon(final)) or isinstance(final, type) or not hasattr(model, "get_params"):
        raise InputError(
            "model needs an estimator of absolute risk that can be cloned and fitted, such as CauseSpecificCox(), "
            f"got {described(final)}"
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
            raise InputError(f"{name} cannot be used with {described(final)}, which would ignore it")
    if y.rounding is not None:
        raise InputError(f"rounded cannot be used with {described(final)}, which would ignore it")
    if adapter.causes is None and len(y.causes) > 1:
        raise InputError(
            f"{described(final)} is a model of one event, but y has the causes {list(y.causes)}. Fit it yourself "
            "and validate it on other people, or use a model of competing risks"
        )
    assert adapter.outcome is not None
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


def described(model: Any) -> str:
    """What a message calls `model`."""
    if isinstance(model, Relabelled):
        return described(unwrap(model.model)[1])
    if isinstance(model, type):
        return f"the class {model.__name__} itself"
    return f"{type(model).__module__.partition('.')[0]}'s {type(model).__name__}"
