"""One way to ask any model for risks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from firstevent.core.checks import check_time, common_index, probabilities
from firstevent.core.curves import Curves
from firstevent.core.errors import InputError
from firstevent.core.outcome import cause_code
from firstevent.core.ranking import Ranking
from firstevent.core.tables import count_rows
from firstevent.core.types import Cause, Floats
from firstevent.models.any_model import (
    Relabelled,
    adapter_of,
    described,
    model_causes,
    predicts_by_horizon,
    transformed,
    unwrap,
)
from firstevent.models.base import RiskModel, check_follow_up
from firstevent.models.conditional import risks_between, spans
from firstevent.models.foreign import Adapter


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
    return predict_curves(model, X, [cause], np.array([check_time(horizon)]), extrapolate=extrapolate)[:, 0, 0]


def predict_curves(
    model: Any, X: Any, causes: Sequence[Cause | None], times: Floats, *, extrapolate: bool = True
) -> Floats:
    """Checked risks of shape (n, causes, times), from one call to the model wherever it gives whole curves.

    Past the training follow-up they are carried forward or, without `extrapolate`, refused.
    """
    if adapter := adapter_of(model):
        return _adapted_curves(model, adapter, X, causes, times, extrapolate)
    final, X = unwrap(model)[1], transformed(model, X)
    if isinstance(final, RiskModel):
        return _own_curves(final, X, causes, times, extrapolate)
    if isinstance(final, Curves):
        final.check_rows(X)
        return np.stack([final.at(times, cause=cause) for cause in causes], axis=1)
    risks = [[_risk_by_horizon(final, X, cause, time) for time in times.tolist()] for cause in causes]
    return np.moveaxis(np.array(risks), 2, 0)


def _own_curves(model: RiskModel, X: Any, causes: Sequence[Cause | None], times: Floats, extrapolate: bool) -> Floats:
    model._within_follow_up(times.max(keepdims=True), "horizon", extrapolate, X)
    order = [cause_code(model.predicted_causes_, cause) - 1 for cause in causes]
    curves = model._curves(X, model._within_follow_up(times, "horizon", extrapolate))
    if order != list(range(curves.shape[1])):
        curves = curves[:, order]
    return probabilities(curves, "the model's risk", ndim=3)


def _adapted_curves(
    model: Any, adapter: Adapter, X: Any, causes: Sequence[Cause | None], times: Floats, extrapolate: bool
) -> Floats:
    """The checked risks, of shape (n, causes, times), of another package's model."""
    known = model_causes(model)
    if known is None and len(causes) > 1:
        raise InputError(
            f"cause needs to name the one event that {described(unwrap(model)[1])} was fitted to, among "
            f"{list(causes)}: it is a model of one event"
        )
    order = [0] if known is None else [cause_code(known, cause) - 1 for cause in causes]
    if isinstance(model, Relabelled):
        check_follow_up(times.max(), "horizon", model.last_time, model.exhausted or extrapolate)
        model, extrapolate = model.model, True
    final = unwrap(model)[1]
    check_follow_up(times.max(), "horizon", adapter.last_time(final), extrapolate)
    distinct, position = np.unique(times, return_inverse=True)
    risks = adapter.risks(final, transformed(model, X), distinct)
    return probabilities(risks[:, np.array(order)[:, None], position], "the model's risk", ndim=3)


def _risk_by_horizon(model: Any, X: Any, cause: Cause | None, horizon: float) -> Floats:
    """The checked answer of a function, or of an object's ``predict_risk``."""
    if predicts_by_horizon(model):
        risk = model.predict_risk(X, cause=cause, horizon=horizon)
    elif callable(model) and not isinstance(model, type):
        risk = model(X, cause, horizon)
    elif isinstance(model, Ranking):
        raise InputError("model needs to give absolute risks, but a Ranking only puts people in order")
    else:
        raise InputError(
            f"model needs to give absolute risks by a horizon, and {described(model)} is not known to. Pass a fitted "
            "model that does, or a function f(X, cause, horizon); a mere score can be validated as a Ranking"
        )
    checked = probabilities(risk, "the model's risk")
    if len(checked) != (n := count_rows(X)):
        raise InputError(f"the model's risk needs one value for each of the {n:,} rows of X, got {len(checked):,}")
    common_index(X=X, risk=risk)
    return checked


def _conditional_risk(model: Any, X: Any, cause: Cause | None, start: Any, horizon: Any, extrapolate: bool) -> Floats:
    """For another package's model of every cause, or of the only one."""
    if (adapter := adapter_of(model)) is None or adapter.one_cause:
        raise InputError(
            "start needs a model of every cause, to know who is still event-free, and "
            f"{described(unwrap(model)[1])} is not known to be one"
        )
    causes = model_causes(model)
    index = 0 if causes is None else cause_code(causes, cause) - 1
    begin, end = spans(start, horizon, X)

    def curves(X: Any, times: Floats) -> Floats:
        return _adapted_curves(model, adapter, X, causes or [cause], times, extrapolate)

    return probabilities(risks_between(curves, X, index, begin, end).clip(0, 1))
