"""One Cox model for each cause, combined into absolute risks."""

import numpy as np

from firstevent.core.outcome import Outcome
from firstevent.core.types import Floats
from firstevent.estimation.absolute_risk import product_limit_risks
from firstevent.estimation.partial_likelihood import check_penalty, maximise
from firstevent.estimation.risk_sets import RiskSets
from firstevent.models.base import IncidenceModel
from firstevent.models.regression import Regression


class CauseSpecificCox(Regression, IncidenceModel):
    """Proportional cause-specific hazards, with Efron's ties and absolute risks by the product limit.

    Weights, clusters and delayed entry are honoured. Standard errors are model-based, or the sandwich with weights
    or clusters. Text and categorical columns become indicators against their first category.

    Parameters
    ----------
    penalty : float
        Ridge penalty: ``penalty·Σβ²/2`` comes off each log likelihood, β being the coefficients of the
        standardised columns.

    Attributes
    ----------
    coef_, se_ : arrays of shape (n_causes, n_terms), in the order of `causes_` and `terms_`
    covariance_ : array of shape (n_causes, n_terms, n_terms)
    """

    def __init__(self, *, penalty: float = 0.0) -> None:
        self.penalty = penalty

    def _fit(self, X: Floats, y: Outcome) -> None:
        penalty, design, timeline = check_penalty(self.penalty), self._design(X, y), y.timeline
        n_causes, p = len(y.causes), X.shape[1]
        is_event = (timeline.code > 0) & (timeline.weight > 0)
        index = timeline.code[is_event] - 1
        self.coef_, self.covariance_ = np.empty((n_causes, p)), np.empty((n_causes, p, p))
        self.offset_, jumps = np.empty(n_causes), np.empty(len(index))
        for k, cause in enumerate(y.causes):
            fit = maximise(RiskSets(timeline, timeline.code == k + 1), design, penalty, f"the model of cause {cause!r}")
            self.coef_[k], self.offset_[k] = fit.coef, fit.reference
            self.covariance_[k] = fit.covariance(sandwich=y.weight is not None or y.cluster is not None)
            jumps[index == k] = fit.jumps
        self._set_baselines(timeline.time[is_event], index, jumps)

    def _predict(self, X: Floats, times: Floats) -> Floats:
        return product_limit_risks(self.hazard_steps_, self._log_relative(X), self._n_steps(times))
