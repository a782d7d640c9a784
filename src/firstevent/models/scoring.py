"""Scorers for scikit-learn's searches and cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from firstevent.core.checks import check_choice, check_time
from firstevent.core.errors import InputError
from firstevent.core.estimate import Estimate
from firstevent.core.outcome import OutcomeLike
from firstevent.core.types import Cause
from firstevent.estimation.status import Status
from firstevent.metrics.brier import brier_of, scaled_brier_of
from firstevent.metrics.concordance import concordance_of
from firstevent.metrics.integrated_brier import integrated_brier_of
from firstevent.metrics.roc import auc_of
from firstevent.metrics.sample import Sample
from firstevent.models.any_model import model_causes, transformed
from firstevent.models.new_data import scoring_weights, with_causes
from firstevent.models.predict import predict_curves

_AT_HORIZON: dict[str, Callable[[Sample], Estimate]] = {
    "auc": auc_of,
    "c_index": concordance_of,
    "brier": brier_of,
    "scaled_brier": scaled_brier_of,
}
_LOSSES = ("brier", "integrated_brier")
_N_TIMES = 20


def scorer(
    metric: str, *, cause: Cause | None = None, horizon: float, censoring: str = "auto"
) -> Callable[[Any, Any, OutcomeLike], float]:
    """Make a scorer for scikit-learn's ``scoring=``. Greater is better, so Brier scores get a minus sign.

    It scores any model that `predict_risk` takes, with censoring weights from the rows that are scored. The
    sampling weights and delayed entry of an `Outcome` count. The AUC and the C-index ignore calibration, so choose
    among models of absolute risk by a Brier score.

    Parameters
    ----------
    metric : "brier", "scaled_brier", "integrated_brier", "auc" or "c_index"
        The integrated Brier score runs from 0 to `horizon`, over 20 equal steps.
    cause : int or str, optional
        It may be left out if the model predicts one cause.
    horizon : float
    censoring : "auto" or "marginal"
        "auto" adjusts the weights if censoring clearly depends on the covariates or the risks.

    Returns
    -------
    callable
        ``score(model, X, y)``, which can be pickled.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
    >>> scoring = fe.scorer("auc", cause=2, horizon=120)
    >>> cross_val_score(fe.CauseSpecificCox(), X, y, scoring=scoring, cv=2).shape
    (2,)
    """
    check_choice(metric, "metric", [*_AT_HORIZON, "integrated_brier"])
    if not isinstance(censoring, str) or censoring not in ("auto", "marginal"):
        raise InputError(f"censoring needs 'auto' or 'marginal', as each fold holds other people; got {censoring!r}")
    if check_time(horizon) == 0:
        raise InputError("horizon needs a time after 0, got 0")
    return _Scorer(metric, cause, check_time(horizon), censoring)


@dataclass(frozen=True)
class _Scorer:
    metric: str
    cause: Cause | None
    horizon: float
    censoring: str

    def __call__(self, model: Any, X: Any, y: OutcomeLike) -> float:
        known = model_causes(model) or ()
        y = with_causes(y, known)
        cause = y.causes[y.cause_code(known[0] if self.cause is None and len(known) == 1 else self.cause) - 1]
        times = np.array([y.timeline.check_horizon(self.horizon)])
        if self.metric == "integrated_brier":
            times = np.linspace(0, self.horizon, _N_TIMES + 1)
            times = times[y.timeline.supports(times)]
        risks = predict_curves(model, X, [cause], times, extrapolate=False)[:, 0]
        y.check_rows(X if hasattr(X, "iloc") else risks, "X")
        weights = scoring_weights(y, self.censoring, self.horizon, [risks[:, -1]], transformed(model, X))
        status = Status(y, cause, self.horizon, weights)
        if self.metric == "integrated_brier":
            score = integrated_brier_of(status, risks, times)
        else:
            score = _AT_HORIZON[self.metric](Sample(status, y.timeline.sort(risks[:, 0])))
        return -score.value if self.metric in _LOSSES else score.value
