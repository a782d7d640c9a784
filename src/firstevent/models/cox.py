"""One Cox model for each cause, combined into absolute risks."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from firstevent.core.outcome import Outcome, unrounded
from firstevent.core.ties import count_through
from firstevent.core.types import Cause, Floats
from firstevent.estimation.absolute_risk import product_limit_risks
from firstevent.estimation.baseline import merged_jumps
from firstevent.estimation.risk_sets import RiskSets
from firstevent.estimation.rounded_risk_sets import RoundedRiskSets
from firstevent.models.base import IncidenceModel
from firstevent.models.proportional_fit import MakeRiskSets
from firstevent.models.proportional_hazards import ProportionalHazards
from firstevent.models.strata import by_strata


@dataclass(eq=False, repr=False)
class CauseSpecificCox(ProportionalHazards, IncidenceModel):
    """Proportional cause-specific hazards, with absolute risks by the product limit.

    It assumes that each cause's hazard ratios are constant in time, and that censoring and entry are independent of
    the outcome given the covariates. Coefficients use Efron's rule for ties; if the times are ``rounded``, a competing
    event counts a half in its own step. The baselines take tied events one at a time, so that without effects the
    risks are Aalen–Johansen's.

    Weights, clusters, delayed entry, rounded times and start–stop rows are honoured. Standard errors are model-based;
    with weights, clusters or ``id`` they are the sandwich, or the jackknife if clusters are few. `fit` also takes
    `Imputed` tables, and pools the coefficients by Rubin's rules.

    Parameters
    ----------
    formula : str, or dict of str by cause, optional
        Such as ``"rcs(age, 4)*sex + log(psa) + strata(centre)"``. By default every column enters as it stands, with an
        indicator for each category but the first.
    penalty : float or "cv"
        ``penalty·(l1_ratio·Σ|β| + (1 − l1_ratio)·Σβ²/2)`` comes off each log likelihood, β being the coefficients of
        the standardised columns. "cv" chooses one for each cause by ten-fold cross-validation.
    l1_ratio : float
        From 0, for ridge regression, to 1, for the lasso.
    missing : {"error", "indicator"}
        "indicator" fills in a missing value with the training median or commonest category, and adds a flag.

    Attributes
    ----------
    terms_ : list of str
        The names of the coefficients, of all the causes together.
    coef_, se_ : arrays of shape (n_causes, n_terms)
        In the order of `causes_` and `terms_`. Both are 0 for a term that is not in a cause's formula.
    covariance_ : array of shape (n_causes, n_terms, n_terms)
    log_likelihood_, penalty_ : arrays of shape (n_causes,)

    References
    ----------
    Cox, J R Stat Soc B 1972;34:187. Benichou and Gail, Biometrics 1990;46:813.

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
    >>> model = fe.CauseSpecificCox(formula={1: "mspike", 2: "rcs(age, 3) + male"}).fit(X, y)
    >>> model.predict_risk({"age": 70, "male": 1, "mspike": 1.5}, cause=1, horizon=120).round(2)
    array([0.08])
    """

    _of_subdistribution: ClassVar = False

    formula: str | Mapping[Cause, str] | None = None
    _: KW_ONLY
    penalty: float | str = 0.0
    l1_ratio: float = 0.0
    missing: str = "error"

    def _prepare(self, y: Outcome) -> MakeRiskSets:
        timeline = unrounded(y)[0].timeline
        if y.rounding and len(y.causes) > 1:
            return lambda code, _, strata: RoundedRiskSets(timeline, code, strata)
        return lambda code, _, strata: RiskSets(timeline, timeline.code == code, strata)

    def _predict(self, X: Floats, times: Floats) -> Floats:
        risks = np.empty((len(X), len(self.causes_), len(times)))
        for rows, step_times, jumps, log_relative in self._hazards(X):
            own = product_limit_risks(jumps, log_relative, count_through(step_times, times))
            if len(own) == len(X) and isinstance(rows, slice):
                return own
            risks[rows] = own
        return risks

    def _predict_between(self, X: Floats, index: int, start: Floats | None, end: Floats) -> Floats:
        """The product limit starts afresh at `start`, so nothing before then plays a part."""
        risk = np.empty(len(X))
        for rows, step_times, jumps, log_relative in self._hazards(X):
            last = count_through(step_times, end[rows])
            first = np.zeros_like(last) if start is None else count_through(step_times, start[rows])
            stops = np.array([last.max(initial=0)])
            risk[rows] = product_limit_risks(jumps, log_relative, stops, (first, last))[:, index, 0]
        return risk

    def _hazards(self, X: Floats) -> Iterator[tuple[Any, Floats, Floats, Floats]]:
        """For each set of rows that share their strata: the sub-steps' times and hazards, and the rows' log ratios."""
        predictors, models = self._predictors(X), self.linear_predictors_
        log_relative = np.column_stack([each.log_relative(own) for each, own in zip(models, predictors, strict=True)])
        for rows, strata in by_strata([own.strata for own in predictors]):
            yield rows, *merged_jumps([each.baseline for each in models], strata), log_relative[rows]
