"""One way to fit any model and to ask it for risks."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted
lazy from sklearn.pipeline import Pipeline

from firstevent.core.checks import check_time, common_index, probabilities
from firstevent.core.curves import Curves
from firstevent.core.errors import InputError
from firstevent.core.labels import plain
from firstevent.core.outcome import Outcome, cause_code
from firstevent.core.ranking import Ranking
from firstevent.core.tables import count_rows
from firstevent.core.types import Cause, Floats
from firstevent.models.base import RiskModel, check_follow_up
from firstevent.models.conditional import risks_between, spans
from firstevent.models.foreign import Adapter, adapter_for


@dataclass(frozen=True, eq=False)
class Relabelled:
    """Another package's model as `fit_model` returns it: its code k stands for the k-th of `labels`."""

    model: Any
    labels: tuple[Cause, ...]
    last_time: float
    exhausted: bool


def predict_risk(
    model: Any,
    X: Any,
    *,
    cause: Cause | None = None,
    horizon: Any,
    start: Any = None,
    extrapolate: bool = False,
) -> Floats:
    """Ask any model for each row's probability of `cause` by `horizon`, and check the answer.

    Parameters
    ----------
    model : a fitted model, also at the end of a pipeline or inside a search; `Curves`; or a function
        One of firstevent's; hazardous's ``SurvivalBoost``; comprisk's forest or Fine–Gray models; a scikit-survival
        or lifelines model that gives survival curves; an object with a method
        ``predict_risk(X, *, cause, horizon)``; or a function ``f(X, cause, horizon)``.
    X : table or array of shape (n, n_covariates)
        With `Curves` it may be None.
    cause : int or str, optional
        It may be left out if the model predicts one cause. A scikit-survival or lifelines model is of one event,
        whichever is named, and its risk is one minus its survival.
    horizon : float
        For firstevent's models, or with `start`, also one for each row.
    start : float or array-like of shape (n,), optional
        Give the risk of someone who is still event-free at this time. It needs a model that gives every cause's
        curves; one of firstevent's says so if it does not.
    extrapolate : bool
        Allow a horizon past the training follow-up, where that is known.

    Returns
    -------
    array of shape (n,)

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
    >>> fe.predict_risk(fe.AalenJohansen().fit(X, y), X[:2], cause=1, horizon=120).round(2)
    array([0.06, 0.06])
    """
    final = unwrap(model)[1]
    if isinstance(final, RiskModel):
        X, span = transformed(model, X), {} if start is None else {"start": start}
        return probabilities(final.predict_risk(X, cause=cause, horizon=horizon, extrapolate=extrapolate, **span))
    if start is not None:
        return _conditional_risk(model, X, cause, start, horizon, extrapolate)
    horizon = check_time(horizon)
    if isinstance(final, Relabelled) or adapter_for(final):
        return adapted_curves(model, X, [cause], np.array([horizon]), extrapolate)[:, 0, 0]
    X = transformed(model, X)
    if isinstance(final, Curves):
        final.check_rows(X)
        return final.at(horizon, cause=cause)
    if _predicts_by_horizon(final):
        return _checked(final.predict_risk(X, cause=cause, horizon=horizon), X)
    if callable(final) and not isinstance(final, type):
        return _checked(final(X, cause, horizon), X)
    raise _unknown(final)


def _conditional_risk(model: Any, X: Any, cause: Cause | None, start: Any, horizon: Any, extrapolate: bool) -> Floats:
    """For another package's model of every cause, or of the only one."""
    final = unwrap(model.model if isinstance(model, Relabelled) else model)[1]
    if (adapter := adapter_for(final)) is None or adapter.one_cause:
        raise InputError(
            f"start needs a model of every cause, to know who is still event-free, and {_described(final)} is not "
            "known to be one"
        )
    causes = model_causes(model)
    index = 0 if causes is None else cause_code(causes, cause) - 1
    begin, end = spans(start, horizon, X)
    return probabilities(
        risks_between(
            lambda X, times: adapted_curves(model, X, causes or [cause], times, extrapolate), X, index, begin, end
        ).clip(0, 1)
    )


def adapted_curves(model: Any, X: Any, causes: Sequence[Cause | None], times: Floats, extrapolate: bool) -> Floats:
    """The checked risks, of shape (n, causes, times), of another package's model."""
    known = model_causes(model)
    if known is None and len(causes) > 1:
        raise InputError(
            f"cause needs to name the one event that {_described(unwrap(model)[1])} was fitted to, among "
            f"{list(causes)}: it is a model of one event"
        )
    order = [0] if known is None else [cause_code(known, cause) - 1 for cause in causes]
    if isinstance(model, Relabelled):
        check_follow_up(times.max(), "horizon", model.last_time, model.exhausted or extrapolate)
        model, extrapolate = model.model, True
    final = unwrap(model)[1]
    adapter = adapter_for(final)
    assert adapter is not None
    check_follow_up(times.max(), "horizon", adapter.last_time(final), extrapolate)
    distinct, position = np.unique(times, return_inverse=True)
    risks = adapter.risks(final, transformed(model, X), distinct)
    return probabilities(risks[:, np.array(order)[:, None], position], "the model's risk", ndim=3)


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
    if not (adapter or _predicts_by_horizon(final)) or isinstance(final, type) or not hasattr(model, "get_params"):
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
    if y.rounding is not None:
        raise InputError(f"rounded cannot be used with {_described(final)}, which would ignore it")
    if adapter.causes is None and len(y.causes) > 1:
        raise InputError(
            f"{_described(final)} is a model of one event, but y has the causes {list(y.causes)}. Fit it yourself "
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
    return hasattr(model, "steps") and isinstance(model, Pipeline)


def _is_search(model: Any) -> bool:
    return hasattr(model, "estimator") and hasattr(model, "refit")


def _predicts_by_horizon(model: Any) -> bool:
    """Elsewhere a method called ``predict_risk`` may return a score with no horizon."""
    method = getattr(model, "predict_risk", None)
    if isinstance(model, type) or not callable(method):
        return False
    return {"cause", "horizon"} <= set(inspect.signature(method).parameters)


def _checked(risk: Any, X: Any) -> Floats:
    checked = probabilities(risk, "the model's risk")
    if len(checked) != (n := count_rows(X)):
        raise InputError(f"the model's risk needs one value for each of the {n:,} rows of X, got {len(checked):,}")
    common_index(X=X, risk=risk)
    return checked


def _described(model: Any) -> str:
    if isinstance(model, type):
        return f"the class {model.__name__} itself"
    return f"{type(model).__module__.partition('.')[0]}'s {type(model).__name__}"


def _unknown(model: Any) -> InputError:
    if isinstance(model, Ranking):
        return InputError("model needs to give absolute risks, but a Ranking only puts people in order")
    return InputError(
        f"model needs to give absolute risks by a horizon, and {_described(model)} is not known to. "
        "Pass a fitted model that does, or a function f(X, cause, horizon); a mere score can be validated as a Ranking"
    )
