"""What the proportional-hazards models share: coefficients, baselines and their summary."""

import warnings
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import special
from sklearn.utils.validation import check_is_fitted

from firstevent.core.checks import check_level, refuse_rows
from firstevent.core.errors import InputError
from firstevent.core.intervals import degrees_of_freedom
from firstevent.core.outcome import Outcome
from firstevent.core.ties import count_through
from firstevent.core.timeline import Timeline
from firstevent.core.types import Floats, Ints
from firstevent.estimation.partial_likelihood import Design
from firstevent.models.base import RiskModel

TIE_ERROR = 0.01


class Regression(RiskModel):
    """A model with one linear predictor and one baseline hazard for each predicted cause.

    Attributes
    ----------
    coef_, covariance_ : the log hazard ratios of the columns in `terms_`, and their covariance
    event_times_ : the times at which a baseline steps
    hazard_steps_ : array of shape (n_times, causes), those steps for a person with ``x @ coef_ == offset_``
    degrees_of_freedom_ : those of Student's distribution for the clusters; infinite without them
    """

    _saved: ClassVar[tuple[str, ...]] = (
        "coef_",
        "covariance_",
        "offset_",
        "event_times_",
        "hazard_steps_",
        "degrees_of_freedom_",
    )
    coef_: Floats
    covariance_: Floats
    offset_: Floats
    event_times_: Floats
    hazard_steps_: Floats

    @property
    def terms_(self) -> list[str]:
        """The name of each coefficient, such as ``age`` or ``stage=II``."""
        return self.covariates_.dummy_names

    @property
    def se_(self) -> Floats:
        """The standard errors of `coef_`."""
        return np.sqrt(np.diagonal(self.covariance_, axis1=-2, axis2=-1))

    def summary(self, *, level: float = 0.95) -> pd.DataFrame:
        """One row per cause and term: ``coef``, ``se``, ``hazard_ratio`` with its limits, and Wald's ``p_value``."""
        check_is_fitted(self)
        coef, se, df = self.coef_.ravel(), self.se_.ravel(), self.degrees_of_freedom_
        margin = special.stdtrit(df, (1 + check_level(level)) / 2) * se
        with np.errstate(over="ignore"):  # a column in tiny units can have an infinite ratio
            return pd.DataFrame(
                {
                    "cause": pd.Index(self.predicted_causes_).repeat(len(self.terms_)),
                    "term": self.terms_ * len(self.predicted_causes_),
                    "coef": coef,
                    "se": se,
                    "hazard_ratio": np.exp(coef),
                    "lower": np.exp(coef - margin),
                    "upper": np.exp(coef + margin),
                    "p_value": 2 * special.stdtr(df, -np.abs(coef / np.where(se > 0, se, np.nan))),
                }
            )

    def _design(self, X: Floats, y: Outcome) -> Design:
        self.degrees_of_freedom_ = float(degrees_of_freedom(y.timeline))
        if (error := _tie_error(y.timeline)) > TIE_ERROR:
            warnings.warn(
                f"y has times so coarse that this model's rule for ties can move its risks by about {100 * error:.0f} "
                "percentage points. Use finer times or HazardBoost, or recalibrate the risks",
                stacklevel=4,
            )
        return Design.of(y.timeline, X, self.terms_, y.timeline.order)

    def _set_baselines(self, time: Floats, index: Ints, jumps: Floats) -> None:
        """Gather the `jumps` of events at ascending `time`, each of the predicted cause at `index`."""
        is_new = np.diff(time, prepend=-1.0) > 0
        self.event_times_, n_causes = time[is_new], len(self.predicted_causes_)
        cell = (np.cumsum(is_new) - 1) * n_causes + index
        steps = np.bincount(cell, jumps, len(self.event_times_) * n_causes)
        self.hazard_steps_ = np.asarray(steps, float).reshape(-1, n_causes)

    def _log_relative(self, X: Floats) -> Floats:
        """Each row's log hazards relative to the baselines, of shape (n, causes)."""
        with np.errstate(over="ignore", invalid="ignore"):
            predictor = X @ np.atleast_2d(self.coef_).T - self.offset_
        refuse_rows(~np.isfinite(predictor), predictor, "X", "values small enough for a finite linear predictor")
        return predictor

    def _n_steps(self, times: Floats) -> Ints:
        return count_through(self.event_times_, times)

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        n_causes = len(self.predicted_causes_)
        shapes = np.atleast_2d(self.coef_).shape, self.offset_.shape, self.hazard_steps_.shape
        if shapes != ((n_causes, len(self.terms_)), (n_causes,), (self.event_times_.size, n_causes)):
            raise InputError("its coefficients, baselines and columns do not fit together")
        if not all(np.isfinite(values).all() for values in (self.coef_, self.offset_, self.hazard_steps_)):
            raise InputError("its coefficients or baselines are not finite")


def _tie_error(timeline: Timeline) -> float:
    """The gap, to second order, between a product limit and an exponential of the hazard, in any cause's risk."""
    starts = timeline.starts[:-1]
    if len(starts) == len(timeline):
        return 0.0
    at_risk = np.maximum(timeline.n_at_risk(timeline.time[starts]), 1)
    causes = range(1, timeline.code.max() + 1)
    events = np.array([np.add.reduceat(timeline.code == k, starts, dtype=float) for k in causes])
    survival = np.append(1.0, np.cumprod(1 - events.sum(axis=0) / at_risk)[:-1])
    return float(np.max(events * (events - 1) @ (survival / at_risk**2))) / 2
