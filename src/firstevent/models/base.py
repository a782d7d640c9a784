"""What every model shares: the checks of `fit`, the checks of prediction, scoring and saving."""

from dataclasses import asdict
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from firstevent.core.checks import check_time, non_negative
from firstevent.core.covariates import Covariates, as_table
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.limits import MAX_PREDICTION_CELLS
from firstevent.core.outcome import Outcome, OutcomeLike, as_outcome, cause_code
from firstevent.core.ties import is_after
from firstevent.core.types import Cause, Floats

GRID_SIZE = 100


class RiskModel(BaseEstimator):
    """A scikit-learn estimator of absolute risk.

    A subclass supplies `_fit` and `_predict`, and names in `_saved` the attributes that `_fit` sets.

    Attributes
    ----------
    causes_ : the causes of the training outcome
    time_grid_ : up to 100 of the event times, evenly spaced in rank
    last_time_ : the end of the training follow-up
    exhausted_ : whether nobody was left at risk then, so that later times need no extrapolation
    covariates_ : the names and categories of the columns
    n_features_in_, feature_names_in_ : as in scikit-learn
    training_digest_ : a fingerprint of the training outcome, by which in-sample predictions are recognised
    """

    _encoding: ClassVar[Literal["dummies", "codes", "none"]] = "dummies"
    """What the hooks get as X: `Covariates.dummies`; `Covariates.codes`, with NaN for missing; or X untouched."""

    _saved: ClassVar[tuple[str, ...]] = ()
    """Attributes made of numbers, text, None, lists, tuples, dicts with text keys, numeric arrays and models."""

    def _fit(self, X: Any, y: Outcome) -> None:
        """Learn from checked, encoded rows, which must not be changed in place."""
        raise NotImplementedError

    def _predict(self, X: Any, times: Floats) -> Floats:
        """Return the cumulative incidences of `predicted_causes_`, of shape (n, causes, times).

        `times` are ascending, distinct and at most `last_time_`.
        """
        raise NotImplementedError

    def _predict_cause(self, X: Any, index: int, times: Floats) -> Floats:
        """``_predict(X, times)[:, index]``, for a subclass to override if one cause costs less than all."""
        return self._predict(X, times)[:, index]

    def fit(self, X: Any, y: OutcomeLike) -> Self:
        """Fit to covariates `X`, an array or a pandas or Polars frame, and the outcome `y`."""
        for name in ("training_digest_", "feature_names_in_"):  # a refit that fails leaves the model unfitted
            self.__dict__.pop(name, None)
        y = as_outcome(y)
        timeline = y.timeline
        self.causes_: tuple[Cause, ...] = y.causes
        self.time_grid_ = _time_grid(y)
        self.last_time_, self.exhausted_ = timeline.last_time, timeline.exhausted
        if self._encoding == "none":
            y.check_rows(X, "X")
            self._set_covariates(None)
        else:
            table = as_table(X)
            y.check_rows(X if isinstance(X, pd.DataFrame) else range(len(table)), "X")
            _refuse_outcome_columns(table, y)
            self._set_covariates(Covariates.of(table))
            X = table
        self._fit(self._encode(X), y)
        self.training_digest_ = y.digest
        return self

    @property
    def predicted_causes_(self) -> tuple[Cause, ...]:
        """The causes whose risk the model predicts."""
        return self.causes_

    def predict_risk(self, X: Any, *, cause: Cause, horizon: float, extrapolate: bool = False) -> Floats:
        """Predict each row's probability of `cause` by `horizon`.

        With `extrapolate`, a horizon past the training follow-up gets the risk at its end.
        """
        check_is_fitted(self)
        label = self.causes_[cause_code(self.causes_, cause) - 1]
        if label not in self.predicted_causes_:
            raise InputError(f"cause needs to be among those modelled, {list(self.predicted_causes_)}, got {label!r}")
        times = self._within_follow_up(np.array([check_time(horizon)]), "horizon", extrapolate)
        risk = self._predict_cause(self._encode(X), self.predicted_causes_.index(label), times)
        return np.clip(risk[:, 0], 0, 1)

    def score(self, X: Any, y: OutcomeLike) -> float:
        """Minus the integrated Brier score, averaged over the predicted causes; higher is better.

        It runs over the times of `time_grid_` that lie within the follow-up of `y`.
        """
        from firstevent.metrics.integrated_brier import integrated_brier_score

        check_is_fitted(self)
        y = _with_causes(y, self.causes_)
        y.check_rows(X if hasattr(X, "iloc") or self._encoding == "none" else range(len(as_table(X))), "X")
        end = self.last_time_ if y.timeline.exhausted else min(self.last_time_, y.timeline.last_time)
        times = self.time_grid_[self.time_grid_ <= end]
        if len(times) < 2:
            times = np.unique([0.0, *times, end])
        risks = self._curves(X, times)
        scores = [
            integrated_brier_score(y, risks[:, k], times, cause=cause).value
            for k, cause in enumerate(self.predicted_causes_)
        ]
        return -float(np.mean(scores))

    def _curves(self, X: Any, times: Floats) -> Floats:
        """`_predict` for X as the user gave it."""
        X = self._encode(X)
        if len(X) * (len(self.causes_) + 1) * len(times) > MAX_PREDICTION_CELLS:
            raise InputError(
                f"X and times need to make at most {MAX_PREDICTION_CELLS:,} predictions, got {len(X):,} rows and "
                f"{len(times):,} times. Predict for fewer at once"
            )
        risks = self._predict(X, times)
        return np.clip(risks, 0, 1, out=risks if risks.flags.writeable else None)

    def _within_follow_up(self, times: Floats, name: str, extrapolate: bool) -> Floats:
        check_follow_up(times.max(), name, self.last_time_, self.exhausted_ or extrapolate)
        return np.minimum(times, self.last_time_)

    def _encode(self, X: Any) -> Any:
        if self._encoding == "none":
            if not hasattr(X, "__len__"):
                raise InputError(f"X needs one row per person, got {type(X).__name__}")
            return X
        if self._encoding == "codes":
            return self.covariates_.codes(X, allow_missing=True)
        return self.covariates_.dummies(X)

    def _set_covariates(self, covariates: Covariates | None) -> None:
        self.covariates_ = covariates or Covariates([], [], named=False)
        if covariates is not None:
            self.n_features_in_ = len(covariates.names)
            if covariates.named:
                self.feature_names_in_ = np.array(covariates.names, dtype=object)

    def _get_state(self) -> dict[str, Any]:
        """Everything that `fit` learnt, in the types that `_saved` allows."""
        check_is_fitted(self)
        covariates = asdict(self.covariates_) if self.covariates_.names else None
        return {"covariates_": covariates, **{name: getattr(self, name) for name in (*_COMMON, *self._saved)}}

    def _set_state(self, state: dict[str, Any]) -> None:
        """Undo `_get_state`. A subclass extends this to check or rebuild what it saved."""
        self._set_covariates(state["covariates_"] and Covariates(**state["covariates_"]))
        for name in (*_COMMON, *self._saved):
            setattr(self, name, state[name])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "training_digest_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.categorical = tags.input_tags.string = True
        tags.input_tags.allow_nan = self._encoding != "dummies"
        return tags


class IncidenceModel(RiskModel):
    """A `RiskModel` of every cause, so that it also knows who stays event-free."""

    def predict_cumulative_incidence(
        self, X: Any, times: ArrayLike | None = None, *, extrapolate: bool = False
    ) -> Floats:
        """Predict an array of shape (n, K + 1, T): index 0 is event-free and index k the k-th of `causes_`.

        `times` may come in any order, and default to `time_grid_`.
        """
        check_is_fitted(self)
        times = self.time_grid_ if times is None else non_negative(np.atleast_1d(times), "times")
        if not len(times):
            raise InputError("times needs at least one time, got none")
        times = self._within_follow_up(times, "times", extrapolate)
        distinct, position = np.unique(times, return_inverse=True)
        risks = self._curves(X, distinct)
        curves = np.empty((len(risks), len(self.causes_) + 1, len(times)))
        curves[:, 1:] = risks if np.array_equal(distinct, times) else risks[:, :, position]
        np.maximum(1 - curves[:, 1:].sum(axis=1), 0, out=curves[:, 0])
        return curves

    def predict_survival_function(self, X: Any, times: ArrayLike | None = None, *, extrapolate: bool = False) -> Floats:
        """Predict the probability of being free of every event, of shape (n, T)."""
        return self.predict_cumulative_incidence(X, times, extrapolate=extrapolate)[:, 0].copy()


_COMMON = ("causes_", "time_grid_", "last_time_", "exhausted_", "training_digest_")


def check_follow_up(time: float, name: str, last_time: float, may_pass: bool) -> None:
    """Raise if `time` is past `last_time`, the end of the training follow-up, unless it `may_pass`."""
    if is_after(time, last_time) and not may_pass:
        raise InputError(
            f"{name} {time:.12g} is past the last follow-up time in the training data, {last_time:.12g}. "
            "Choose an earlier one, or pass extrapolate=True to carry the risks forward"
        )


def _time_grid(y: Outcome) -> Floats:
    timeline = y.timeline
    times = timeline.time[(timeline.code > 0) & (timeline.weight > 0)]
    if not len(times):
        raise NotEstimableError("y needs at least one event to fit a model to, but everyone is censored")
    times = times[np.append(True, times[1:] > times[:-1])]
    return times[np.linspace(0, len(times) - 1, min(len(times), GRID_SIZE)).round().astype(int)]


def _refuse_outcome_columns(table: Any, y: Outcome) -> None:
    """A model that is shown the outcome predicts it perfectly, and is useless."""
    for name in ("duration", "event"):
        if name in getattr(table, "columns", ()) and np.array_equal(table[name], getattr(y, name)):
            raise InputError(f"X needs covariates only, but its column {name!r} is the outcome itself; drop it")


def _with_causes(y: OutcomeLike, causes: tuple[Cause, ...]) -> Outcome:
    """Return `y` as an outcome that knows of `causes`. A fold of a table may lack some, or hold no censoring."""
    columns = getattr(getattr(y, "dtype", None), "names", None) or getattr(y, "columns", ())
    if "duration" in columns and "event" in columns and pd.Series(np.asarray(y["event"])).isin(causes).all():
        y = Outcome(y["duration"], y["event"], censored=[])
    y = as_outcome(y)
    known = [str(cause) for cause in y.causes]
    absent = [cause for cause in causes if str(cause) not in known]
    if not absent:
        return y
    if len(absent) == len(causes) and y.code.any():
        raise InputError(f"y needs the causes that the model was fitted to, {list(causes)}, got {list(y.causes)}")
    return y.replace(causes=[*y.causes, *absent])
