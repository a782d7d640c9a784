"""Any model's risks of several causes at several times."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from firstevent.core.checks import probabilities
from firstevent.core.curves import Curves
from firstevent.core.outcome import cause_code
from firstevent.core.types import Cause, Floats
from firstevent.models.base import RiskModel
from firstevent.models.foreign import adapter_for
from firstevent.models.predict import Relabelled, adapted_curves, model_causes, predict_risk, transformed, unwrap


def own_model(model: Any) -> RiskModel | None:
    """The model of this package that makes a fitted `model`'s predictions, if there is one."""
    final = unwrap(model)[1]
    return final if isinstance(final, RiskModel) else None


def gives_curves(model: Any) -> bool:
    """Whether `model` may be asked about any time. A function, `Curves` or an equation with ``horizons_`` may not."""
    final = unwrap(model)[1]
    is_limited = isinstance(final, Curves) or hasattr(final, "horizons_")
    return not is_limited and (model_causes(model) is not None or is_of_one_event(model))


def is_of_one_event(model: Any) -> bool:
    """Whether `model` is another package's survival model, which knows of one event and of no competing one."""
    adapter = adapter_for(unwrap(model.model if isinstance(model, Relabelled) else model)[1])
    return adapter is not None and adapter.causes is None


def predict_curves(model: Any, X: Any, causes: Sequence[Cause], times: Floats, *, extrapolate: bool = True) -> Floats:
    """Checked risks of shape (n, causes, times), from one call to the model wherever it gives whole curves.

    Past the training follow-up they are carried forward or, without `extrapolate`, refused.
    """
    final = unwrap(model)[1]
    if isinstance(final, Relabelled) or adapter_for(final):
        return adapted_curves(model, X, causes, times, extrapolate)
    if isinstance(final, Curves):
        final.check_rows(X)
        return np.stack([final.at(times, cause=cause) for cause in causes], axis=1)
    if not isinstance(final, RiskModel):
        risks = [[predict_risk(model, X, cause=cause, horizon=time) for time in times.tolist()] for cause in causes]
        return np.moveaxis(np.array(risks), 2, 0)
    X = transformed(model, X)
    final._within_follow_up(times.max(keepdims=True), "horizon", extrapolate, X)
    distinct, position = np.unique(final._within_follow_up(times, "horizon", extrapolate), return_inverse=True)
    order = [cause_code(final.predicted_causes_, cause) - 1 for cause in causes]
    curves = final._curves(X, distinct)
    if order != list(range(curves.shape[1])) or not np.array_equal(distinct, times):
        curves = curves[:, np.array(order)[:, None], position]
    return probabilities(curves, "the model's risk", ndim=3)
