"""What every model shares: the checks of `fit`, the checks of prediction, scoring and saving."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from firstevent.core.arguments import argument
from firstevent.core.checks import check_time, non_negative, refuse_rows
from firstevent.core.covariates import Covariates
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.imputed import Imputed
from firstevent.core.leakage import refuse_outcome_columns
from firstevent.core.limits import MAX_EVENT_CODES, MAX_PREDICTION_CELLS
from firstevent.core.outcome import Outcome, OutcomeLike, as_outcome, cause_code
from firstevent.core.rounding import Rounding
from firstevent.core.tables import as_table, count_rows, take_rows
from firstevent.core.ties import is_after
from firstevent.core.types import Cause, Floats
from firstevent.estimation.status import Status
from firstevent.models.conditional import or_extrapolate, risks_between, spans, time_of_each
from firstevent.models.new_data import scoring_weights, with_causes
from firstevent.models.stored import require_ascending, stored_covariates
lazy from firstevent.metrics.integrated_brier import integrated_brier_of

GRID_SIZE = 100
_COMMON = ("causes_", "time_grid_", "last_time_", "exhausted_", "training_digest_")


class RiskModel(BaseEstimator):
    """The base class of models: a scikit-learn estimator of absolute risk.

    To add a model, subclass this, or `IncidenceModel` if it predicts every cause, and write two methods:

    - ``_fit(X, y)`` learns from a matrix of numbers, with an indicator for each category, and an `Outcome`. It must
      honour ``y.weight`` and ``y.entry``, or refuse them.
    - ``_predict(X, times)`` returns the cumulative incidences of `predicted_causes_`, as (people, causes, times).

    The base class checks the input, matches columns by name and refuses times past the training follow-up. The
    model then works in pipelines and searches, and in `validate`, `cross_validate` and `bootstrap_validate`.

    Attributes
    ----------
    causes_ : tuple
        The causes of the training outcome.
    time_grid_ : array
        Up to 100 of the event times, evenly spaced in rank.
    last_time_ : float
        The end of the training follow-up.
    exhausted_ : bool
        Whether nobody was left at risk then, so that later times need no extrapolation.
    covariates_ : Covariates
        The names and categories of the columns.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    training_digest_ : str
        A fingerprint of the training outcome, by which in-sample predictions are recognised.

    Examples
    --------
    >>> class ConstantHazards(fe.IncidenceModel):
    ...     def _fit(self, X, y):
    ...         weight = np.ones(len(y)) if y.weight is None else y.weight
    ...         at_risk = y.duration if y.entry is None else y.duration - y.entry
    ...         self.rates_ = np.bincount(y.code, weight, len(y.causes) + 1)[1:] / (weight @ at_risk)
    ...     def _predict(self, X, times):
    ...         total = self.rates_.sum()
    ...         return np.tile(np.outer(self.rates_ / total, 1 - np.exp(-total * times)), (len(X), 1, 1))
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
    >>> ConstantHazards().fit(X, y).predict_risk(X[:1], cause=1, horizon=120).round(3)
    array([0.071])
    """

    _encoding: ClassVar[Literal["dummies", "codes", "none"]] = "dummies"
    """What the hooks get as X: `Covariates.dummies`; `Covariates.codes`, with NaN for missing; or X untouched."""

    _saved: ClassVar[tuple[str, ...]] = ()
    """Attributes made of numbers, text, None, lists, tuples, dicts with text keys, numeric arrays and models."""

    _rounding: Rounding | None = None
    """Set if the training times were rounded, so that the model has learnt risks only at the ends of whole steps."""

    def _fit(self, X: Any, y: Outcome) -> None:
        """Learn from checked, encoded rows, which must not be changed in place."""
        raise NotImplementedError

    def _predict(self, X: Any, times: Floats) -> Floats:
        """Return the cumulative incidences of `predicted_causes_`, of shape (n, causes, times).

        `times` are ascending, distinct and at most `last_time_`.
        """
        raise NotImplementedError

    def _predict_between(self, X: Any, index: int, start: Floats | None, end: Floats) -> Floats:
        """Each row's risk by its own `end`, if event-free at its own `start`; for a subclass that has a direct way."""
        return risks_between(self._predict, X, index, start, end)

    def _fit_tables(self, tables: list[Any], y: Outcome) -> None:
        """Learn from the encoded X; for a subclass that can pool over its imputations."""
        if len(tables) > 1:
            raise InputError(
                f"{type(self).__name__} cannot be fitted to Imputed tables; only Cox and Fine–Gray models pool over "
                "them. Give it one table"
            )
        if (pieces := y.pieces) is None:
            self._fit(tables[0], y)
        else:  # rounded times: each censored row counts half at either end of its interval
            self._fit(take_rows(tables[0], pieces.rows), pieces.y)

    def _check_rows_follow_up(self, X: Any, times: Floats | float, name: str) -> None:
        """Raise if the training follow-up of people like a row of `X`, as in a stratum, ended before its time."""

    def _used_columns(self, table: Any) -> Any:
        """The part of the training table that the model learns from, and so needs at prediction."""
        return table

    def _learn_columns(self, X: Any, y: Outcome) -> Any:
        """Check the training table, set `covariates_`, and return the columns that are used."""
        table = as_table(X)
        y.check_rows(X if isinstance(X, pd.DataFrame) else range(len(table)), "X")
        table = self._used_columns(table)
        refuse_outcome_columns(table, y)
        self._set_covariates(Covariates.of(table))
        return table

    def fit(self, X: Any, y: OutcomeLike) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : table or array of shape (n, n_covariates)
            Text and categorical columns are categories. Named columns are later matched by name. Cox and Fine–Gray
            models also take `Imputed` tables.
        y : Outcome or table with columns ``duration`` and ``event``
            Sampling weights, delayed entry and clusters are given through `Outcome`.

        Returns
        -------
        self
        """
        for name in ("training_digest_", "feature_names_in_"):  # a refit that fails leaves the model unfitted
            self.__dict__.pop(name, None)
        y = as_outcome(y)
        timeline = y.timeline
        self.causes_: tuple[Cause, ...] = y.causes
        grid = event_grid(y, GRID_SIZE)
        self.last_time_ = timeline.check_fit()
        self.exhausted_ = timeline.exhausted and self.last_time_ == timeline.last_time
        self.time_grid_ = np.unique(np.minimum(grid, self.last_time_))
        X, *imputations = X.items if isinstance(X, Imputed) else [X]
        if self._encoding == "none":
            y.check_rows(X if hasattr(X, "iloc") else range(count_rows(X)), "X")
            self._set_covariates(None)
        else:
            X = self._learn_columns(X, y)
        self._rounding = y.rounding
        self._fit_tables([self._encode(each) for each in (X, *imputations)], y)
        self.training_digest_ = y.digest
        return self

    @property
    def predicted_causes_(self) -> tuple[Cause, ...]:
        """The causes whose risk the model predicts."""
        return self.causes_

    def predict_risk(
        self,
        X: Any,
        *,
        cause: Cause | None = None,
        horizon: float | ArrayLike,
        start: float | ArrayLike | None = None,
        extrapolate: bool = False,
    ) -> Floats:
        """Predict each row's probability of `cause` by `horizon`.

        Parameters
        ----------
        X : table or array of shape (n, n_covariates)
        cause : int or str, optional
            It may be left out if the model predicts one cause.
        horizon : float or array-like of shape (n,)
            From the same origin, and in the same unit, as the training durations.
        start : float or array-like of shape (n,), optional
            Give the risk of someone who is still event-free at this time, such as their present age. It needs a
            model of every cause. `horizon` still counts from the origin.
        extrapolate : bool
            Give a horizon past the training follow-up the risk at its end, instead of refusing it.

        Returns
        -------
        array of shape (n,)
        """
        index = self._cause_index(cause)
        if start is None and np.ndim(horizon) == 0:
            times = self._within_follow_up(np.array([check_time(horizon)]), "horizon", extrapolate, X)
            return np.clip(self._between_steps(partial(self._predict, self._encode(X)), times)[:, index, 0], 0, 1)
        end, begin = self._whole_steps(time_of_each(horizon, "horizon", X), "horizon"), None
        if start is not None:
            self._require_every_cause(argument("start"))
            begin = self._whole_steps(spans(start, end, X)[0], "start")
            self._within_follow_up(begin, "start", False, X)
        end = self._within_follow_up(end, "horizon", extrapolate, X)
        begin = None if begin is None else np.minimum(begin, end)
        return np.clip(self._predict_between(self._encode(X), index, begin, end), 0, 1)

    def _require_every_cause(self, subject: str) -> None:
        if len(self.predicted_causes_) < len(self.causes_):
            raise InputError(
                f"{subject} needs a model of every cause, {list(self.causes_)}, to know who is still event-free, but "
                f"this one predicts only {list(self.predicted_causes_)}"
            )

    def _cause_index(self, cause: Cause | None) -> int:
        """The place of `cause` among `predicted_causes_`."""
        check_is_fitted(self)
        if cause is None and len(self.predicted_causes_) == 1:
            return 0
        label = self.causes_[cause_code(self.causes_, cause) - 1]
        if label not in self.predicted_causes_:
            raise InputError(
                f"{argument('cause')} needs to be among those modelled, {list(self.predicted_causes_)}, got {label!r}"
            )
        return self.predicted_causes_.index(label)

    def score(self, X: Any, y: OutcomeLike, sample_weight: None = None, *, censoring: Any = "auto") -> float:
        """Minus the integrated Brier score, averaged over the predicted causes; higher is better.

        It runs over the times of `time_grid_` that lie within the follow-up of `y`.

        Parameters
        ----------
        X : table or array of shape (n, n_covariates)
        y : Outcome or table with columns ``duration`` and ``event``
        sample_weight : None
            Only there because scikit-learn's metadata routing passes it. Give weights as ``Outcome(weight=…)``.
        censoring : "auto", "marginal" or a CoxCensoring
            "auto" adjusts the weights if censoring clearly depends on the covariates or the risks.

        Returns
        -------
        float
        """
        if sample_weight is not None:
            raise InputError("sample_weight is not taken; give y as Outcome(…, weight=…), so that fit has it too")
        check_is_fitted(self)
        y = with_causes(y, self.causes_)
        y.check_rows(X if hasattr(X, "iloc") else range(count_rows(X)), "X")
        times = self.time_grid_[y.timeline.supports(self.time_grid_)]
        if len(times) < 2:
            end = self.last_time_ if y.timeline.exhausted else min(self.last_time_, y.timeline.last_time)
            times = np.unique([0.0, *times, y.timeline.check_horizon(end)])
        risks, causes = self._curves(X, times), self.predicted_causes_
        weights = scoring_weights(y, censoring, times[-1], list(risks[:, :, -1].T), X)
        statuses = (Status(y, y.causes[y.cause_code(cause) - 1], times[-1], weights) for cause in causes)
        return -float(np.mean([integrated_brier_of(each, risks[:, k], times).value for k, each in enumerate(statuses)]))

    def _curves(self, X: Any, times: Floats) -> Floats:
        """`_predict` for X as the user gave it, and for checked `times` in any order."""
        X = self._encode(X)
        if count_rows(X) * (len(self.causes_) + 1) * len(times) > MAX_PREDICTION_CELLS:
            raise InputError(
                f"X and times need to make at most {MAX_PREDICTION_CELLS:,} predictions, got {count_rows(X):,} rows "
                f"and {len(times):,} times. Predict for fewer at once"
            )
        distinct, position = np.unique(times, return_inverse=True)
        risks = self._between_steps(partial(self._predict, X), distinct)
        risks = risks if np.array_equal(distinct, times) else risks[:, :, position]
        return np.clip(risks, 0, 1, out=risks if risks.flags.writeable else None)

    def _between_steps(self, predict: Callable[[Floats], Floats], times: Floats) -> Floats:
        """Risks at `times`; within a step of rounded training times they rise in a straight line."""
        return predict(times) if self._rounding is None else self._rounding.interpolated(predict, times)

    def _whole_steps(self, times: Floats, name: str) -> Floats:
        """Return `times`, for a use that cannot interpolate within a step of rounded training times."""
        if self._rounding:
            need = f"multiples of {self._rounding.step:.12g}, the step of the rounded training times"
            refuse_rows(self._rounding.splits_a_step(times), times, argument(name), need)
        return times

    def _within_follow_up(self, times: Floats, name: str, extrapolate: bool, X: Any = None) -> Floats:
        """Check `times`, and cut them at the end of follow-up. With `X`, they are one time or one for each row."""
        check_follow_up(times.max(initial=0), name, self.last_time_, self.exhausted_ or extrapolate)
        if X is not None and not extrapolate and len(times):
            self._check_rows_follow_up(X, times, name)
        return np.minimum(times, self.last_time_)

    def _encode(self, X: Any) -> Any:
        if self._encoding == "none":
            count_rows(X)  # it refuses what has no rows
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

    def for_sharing(self) -> Self:
        """Blur whatever in the fit could give away a training row, for `save_model`.

        Returns
        -------
        model
            A copy, or the model itself if it holds nothing of the kind.
        """
        return self

    def get_state(self) -> dict[str, Any]:
        """Gather everything that `fit` learnt, for `save_model`.

        Returns
        -------
        dict
            Numbers, text, None, lists, dicts, numeric arrays and models, by attribute name.
        """
        check_is_fitted(self)
        covariates = asdict(self.covariates_) if self.covariates_.names else None
        rounding = {"rounding_step": self._rounding.step} if self._rounding else {}
        return {
            "covariates_": covariates,
            **rounding,
            **{name: getattr(self, name) for name in (*_COMMON, *self._saved)},
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Restore a fit, for `load_model`. A subclass extends this to check or rebuild what it saved.

        Parameters
        ----------
        state : dict
            As from `get_state`.
        """
        self._set_covariates(None if state["covariates_"] is None else stored_covariates(state["covariates_"]))
        for name in (*_COMMON, *self._saved):
            setattr(self, name, state[name])
        self._rounding = Rounding.of("up", state["rounding_step"]) if "rounding_step" in state else None
        require_ascending(self.time_grid_, "time_grid_", from_zero=False)
        check_time(self.last_time_, "its last time")
        labels = {str(cause) for cause in self.causes_ if isinstance(cause, int | str)}
        if not (0 < len(labels) == len(self.causes_) <= MAX_EVENT_CODES and isinstance(self.causes_, tuple)):
            raise InputError("its causes are not distinct labels")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "training_digest_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.categorical = tags.input_tags.string = True
        tags.input_tags.allow_nan = self._encoding != "dummies"
        return tags


class IncidenceModel(RiskModel):
    """A `RiskModel` of every cause, so that it also knows who stays event-free.

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
    >>> model = fe.AalenJohansen().fit(X, y)
    >>> isinstance(model, fe.IncidenceModel), model.predict_cumulative_incidence(X, [60, 120]).shape
    (True, (1360, 3, 2))
    """

    def predict_cumulative_incidence(
        self, X: Any, times: ArrayLike | None = None, *, extrapolate: bool = False
    ) -> Floats:
        """Predict the probability of each state at each time.

        Parameters
        ----------
        X : table or array of shape (n, n_covariates)
        times : array-like of shape (T,), optional
            In any order; by default, `time_grid_`.
        extrapolate : bool
            Give times past the training follow-up the risks at its end, instead of refusing them.

        Returns
        -------
        array of shape (n, K + 1, T)
            Index 0 of the middle axis is event-free, and index k the k-th of `causes_`.
        """
        check_is_fitted(self)
        self._require_every_cause("a whole curve")
        asked = times is not None
        times = self.time_grid_ if times is None else non_negative(np.atleast_1d(times), "times")
        if not len(times):
            raise InputError("times needs at least one time, got none")
        if asked:
            self._within_follow_up(times.max(keepdims=True), "times", extrapolate, X)
        risks = self._curves(X, self._within_follow_up(times, "times", extrapolate))
        curves = np.empty((len(risks), len(self.causes_) + 1, len(times)))
        curves[:, 1:] = risks
        np.maximum(1 - curves[:, 1:].sum(axis=1), 0, out=curves[:, 0])
        return curves

    def predict_survival_function(self, X: Any, times: ArrayLike | None = None, *, extrapolate: bool = False) -> Floats:
        """Predict the probability of being free of every event.

        Parameters
        ----------
        X, times, extrapolate
            As in `predict_cumulative_incidence`.

        Returns
        -------
        array of shape (n, T)
        """
        return self.predict_cumulative_incidence(X, times, extrapolate=extrapolate)[:, 0].copy()


def check_follow_up(time: float, name: str, last_time: float, may_pass: bool) -> None:
    """Raise if `time` is past `last_time`, the end of the training follow-up, unless it `may_pass`."""
    if is_after(time, last_time) and not may_pass:
        raise InputError(
            f"{argument(name)} {time:.12g} is past the last follow-up time in the training data, {last_time:.12g}. "
            f"Choose an earlier one{or_extrapolate(name)}"
        )


def event_grid(y: Outcome, size: int) -> Floats:
    """Up to `size` of the distinct event times, evenly spaced in rank."""
    timeline = y.timeline
    times = timeline.time.compress((timeline.code > 0) & (timeline.weight > 0))
    if not len(times):
        raise NotEstimableError("y needs at least one event to fit a model to, but everyone is censored")
    times = times.compress(np.append(True, times[1:] > times[:-1]))  # distinct, without sorting again
    return times[np.linspace(0, len(times) - 1, min(len(times), size)).round().astype(int)]
