"""Fine and Gray's model of one cause's cumulative incidence."""

import numpy as np

from firstevent.core.outcome import Outcome, cause_code
from firstevent.core.types import Cause, Floats
from firstevent.estimation.fine_gray import SubdistributionRiskSets
from firstevent.estimation.partial_likelihood import check_penalty, maximise
from firstevent.estimation.risk_sets import head_sums
from firstevent.models.regression import Regression


class FineGray(Regression):
    """Proportional subdistribution hazards for one cause, with Breslow's ties.

    Censoring and delayed entry are taken to be independent of the outcome and of the covariates. Weights and
    clusters are honoured. Standard errors are the sandwich, and include the estimation of the censoring curve.

    Parameters
    ----------
    cause : int or str
    penalty : float
        Ridge penalty on the coefficients of the standardised columns, as in `CauseSpecificCox`.

    Attributes
    ----------
    cause_ : the cause that was fitted, as the outcome spells it
    coef_, se_ : arrays of shape (n_terms,), in the order of `terms_`
    """

    _saved = (*Regression._saved, "cause_")

    def __init__(self, cause: Cause = 1, *, penalty: float = 0.0) -> None:
        self.cause = cause
        self.penalty = penalty

    @property
    def predicted_causes_(self) -> tuple[Cause, ...]:
        """The one cause whose risk the model predicts."""
        return (self.cause_,)

    def _fit(self, X: Floats, y: Outcome) -> None:
        code = cause_code(y.causes, self.cause)
        sets = SubdistributionRiskSets(y.timeline, code)
        fit = maximise(sets, self._design(X, y), check_penalty(self.penalty), f"the model of cause {self.cause!r}")
        self.cause_ = y.causes[code - 1]
        self.coef_, self.covariance_, self.offset_ = fit.coef, fit.covariance(sandwich=True), np.array([fit.reference])
        self._set_baselines(y.timeline.time[fit.sets.events], np.zeros(1, np.intp), fit.jumps)

    def _predict(self, X: Floats, times: Floats) -> Floats:
        baseline = head_sums(self.hazard_steps_[:, 0])[self._n_steps(times)]
        with np.errstate(over="ignore", divide="ignore"):
            return -np.expm1(-np.exp(self._log_relative(X)[:, :, None] + np.log(baseline)))
