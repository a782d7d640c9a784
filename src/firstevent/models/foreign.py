"""Other packages' models. One method name means different shapes there, so each class has its own adapter.

Nothing is imported from those packages: a model is recognised by the names of its class and module.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from firstevent.core.arrays import row_blocks
from firstevent.core.checks import as_array
from firstevent.core.covariates import Covariates
from firstevent.core.errors import InputError
from firstevent.core.tables import as_table
from firstevent.core.ties import count_through
from firstevent.core.types import Bools, Floats, Ints

_CELLS_AT_ONCE = 5_000_000


@dataclass(frozen=True)
class Adapter:
    """How to fit and question one class of model, whose causes are positive integers.

    Attributes
    ----------
    causes : the causes that a fitted model predicts; None for a model of one event, which does not say of which
    curves : from a model, X and ascending times, the risks of those causes, of shape (n, causes, times)
    outcome : from durations and event codes, the ``y`` that it is fitted to; None if it cannot be cloned and fitted
    one_cause : whether its parameter ``cause`` chooses the only cause that it models
    last_time : the end of a fitted model's follow-up; infinite if it does not say, or is parametric in time
    """

    causes: Callable[[Any], Any] | None
    curves: Callable[[Any, Any, Floats], Any]
    outcome: Callable[[Floats, Ints], Any] | None
    one_cause: bool = False
    last_time: Callable[[Any], float] = lambda _: np.inf

    def check_fitted(self, model: Any) -> None:
        """Raise unless `model` has been fitted."""
        if self.outcome is not None:
            check_is_fitted(model)
        elif not hasattr(model, "durations"):
            raise InputError(f"model needs to be fitted first, but this {type(model).__name__} is not")

    def risks(self, model: Any, X: Any, times: Floats) -> Floats:
        """`curves`, without the rounding error by which sums of steps can pass 1."""
        risks = np.asarray(self.curves(model, X, times), float)
        inside = np.clip(risks, 0, 1)
        return np.where(np.abs(risks - inside) < 1e-9, inside, risks)


def _matrix(model: Any, X: Any) -> Floats:
    """X as numbers, with the columns matched by name if the model knows theirs."""
    names = [str(name) for name in getattr(model, "feature_names_in_", ())]
    named = bool(names)
    names = names or [f"x{j}" for j in range(as_table(X).shape[1])]
    return Covariates(names, [None] * len(names), named).codes(X, allow_missing=True)


def _records(duration: Floats, code: Ints | Bools) -> Any:
    return np.asarray(pd.DataFrame({"event": code, "time": duration}).to_records(index=False))


def _scikit_survival_times(model: Any) -> Floats:
    try:
        return as_array(model.unique_times_).astype(np.float64)
    except ValueError as error:  # as when it was fitted without a baseline
        raise InputError(f"model needs to give survival curves, but scikit-survival says: {error}") from error


def _scikit_survival_curves(model: Any, X: Any, times: Floats) -> Floats:
    """It predicts at every training time, so a few rows are asked for at once."""
    grid, matrix = _scikit_survival_times(model), _matrix(model, X)
    passed, size = count_through(grid, times), max(_CELLS_AT_ONCE // len(grid), 1)
    risks = np.empty((len(matrix), 1, len(times)))
    for block in row_blocks(len(matrix), size):
        rows: Any = matrix[block]
        if hasattr(model, "feature_names_in_"):
            rows = pd.DataFrame(rows, columns=model.feature_names_in_)
        survival = model.predict_survival_function(rows, return_array=True)
        risks[block, 0] = np.where(passed > 0, 1 - survival[:, passed - 1], 0.0)
    return risks


def _lifelines_curves(model: Any, X: Any, times: Floats) -> Floats:
    """It returns a column per person, named by the index, and in another order if the model has strata."""
    frame = pd.DataFrame(as_table(X)).reset_index(drop=True)
    if not hasattr(model, "predict_survival_function"):  # a curve without covariates, such as Kaplan–Meier's
        return np.tile(1 - np.asarray(model.survival_function_at_times(times)), (len(frame), 1, 1))
    survival = model.predict_survival_function(frame, times=times)
    passed = count_through(survival.index.to_numpy(float), times)  # Aalen's model keeps to its own times
    return np.where(passed > 0, 1 - survival.reindex(columns=frame.index).to_numpy()[passed - 1].T, 0.0)[:, None]


def _lifelines_end(model: Any) -> float:
    steps = _is_a(model, "NonParametricUnivariateFitter", "AalenAdditiveFitter")
    steps |= getattr(model, "baseline_estimation_method", None) == "breslow"
    return float(np.max(np.asarray(model.durations))) if steps else np.inf


def _is_a(model: Any, *names: str) -> bool:
    return any(kind.__name__ in names for kind in type(model).__mro__)


_FINE_GRAY = Adapter(
    lambda model: [model.cause],
    lambda model, X, times: model.predict_cumulative_incidence(_matrix(model, X), times)[:, None],
    _records,
    one_cause=True,
)
_LIFELINES = Adapter(None, _lifelines_curves, None, last_time=_lifelines_end)
_SCIKIT_SURVIVAL = Adapter(
    None,
    _scikit_survival_curves,
    lambda duration, code: _records(duration, code > 0),
    last_time=lambda model: float(_scikit_survival_times(model)[-1]),
)
_ADAPTERS = {
    ("hazardous", "SurvivalBoost"): Adapter(
        lambda model: model.event_ids_[1:],
        lambda model, X, times: model.predict_cumulative_incidence(_matrix(model, X), times)[:, 1:],
        lambda duration, code: pd.DataFrame({"event": code, "duration": duration}),
    ),
    ("comprisk", "CompetingRiskForest"): Adapter(
        lambda model: range(1, model.n_causes_ + 1),
        lambda model, X, times: model.predict_cif(_matrix(model, X), times),
        _records,
    ),
    ("comprisk", "FineGrayRegression"): _FINE_GRAY,
    ("comprisk", "PenalizedFineGrayRegression"): _FINE_GRAY,
    ("lifelines", "CoxPHFitter"): _LIFELINES,
    ("lifelines", "ParametricRegressionFitter"): _LIFELINES,
    ("lifelines", "AalenAdditiveFitter"): _LIFELINES,
    ("lifelines", "ParametricUnivariateFitter"): _LIFELINES,
    ("lifelines", "KaplanMeierFitter"): _LIFELINES,
    ("sksurv", "SurvivalAnalysisMixin"): _SCIKIT_SURVIVAL,
}


def adapter_for(model: Any) -> Adapter | None:
    """The adapter of `model`, if it has one."""
    keys = ((kind.__module__.partition(".")[0], kind.__name__) for kind in type(model).__mro__)
    adapter = next((_ADAPTERS[key] for key in keys if key in _ADAPTERS), None)
    return None if adapter is _SCIKIT_SURVIVAL and not hasattr(model, "predict_survival_function") else adapter
