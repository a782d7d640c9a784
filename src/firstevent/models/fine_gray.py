"""Fine and Gray's model of one cause's cumulative incidence."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from firstevent.core.arguments import argument
from firstevent.core.checks import check_choice
from firstevent.core.errors import InputError
from firstevent.core.outcome import Outcome, cause_code, unrounded
from firstevent.core.types import Cause, Floats, Ints
from firstevent.estimation.censoring import CoxCensoring
from firstevent.estimation.censoring_groups import censoring_score
from firstevent.estimation.design import Design
from firstevent.estimation.entry_groups import entry_score, observation_groups
from firstevent.estimation.fine_gray import SubdistributionRiskSets
from firstevent.models.proportional_fit import MakeRiskSets
from firstevent.models.proportional_hazards import ProportionalHazards
from firstevent.models.strata import by_strata


@dataclass(eq=False, repr=False)
class FineGray(ProportionalHazards):
    """Proportional subdistribution hazards for one cause, whose risk is ``1 − exp(−Λ₀(t)·exp(xβ))``.

    After a competing event a person stays in the risk set, weighted by the chance of still being observed. So the
    model needs the distributions of censoring and of delayed entry, which it lets depend on the covariates.

    Weights, clusters, delayed entry and rounded times are honoured, and `fit` pools over `Imputed` tables. Standard
    errors are the sandwich, or the jackknife if clusters are few, and include the estimation of the censoring curves.

    Parameters
    ----------
    cause : int or str
    formula, penalty, l1_ratio, missing
        As in `CauseSpecificCox`.
    ties : {"efron", "breslow"}
        Breslow's rule biases coefficients and risks towards 0 when many events tie.
    censoring : "auto", "marginal" or a CoxCensoring
        "marginal" takes one censoring curve for everyone. "auto" does so unless censoring clearly depends on the
        model's columns or strata; people are then grouped by their hazard of censoring, and each group gets its own
        curve. It does the same for the time of entry. A `CoxCensoring` gives the hazard by which to group them.
        ``ties="breslow", censoring="marginal"`` reproduces R's cmprsk.

    Attributes
    ----------
    cause_ : int or str
        The cause that was fitted, as the outcome spells it.
    terms_ : list of str
    coef_, se_ : arrays of shape (n_terms,)
    covariance_ : array of shape (n_terms, n_terms)
    log_likelihood_, penalty_ : arrays of shape (1,)
    n_censoring_groups_ : int
        The number of censoring curves; 1 if it is marginal.

    References
    ----------
    Fine and Gray, J Am Stat Assoc 1999;94:496. Geskus, Biometrics 2011;67:39.
    He, Eriksson, Scheike and Zhang, Scand J Stat 2016;43:103.

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
    >>> model = fe.FineGray(1, formula="age + mspike").fit(X, y)
    >>> model.summary()[["term", "hazard_ratio"]].round(2).values.tolist()
    [['age', 0.98], ['mspike', 2.39]]
    """

    _of_subdistribution: ClassVar = True
    _saved = ("cause_", "n_censoring_groups_")

    cause: Cause = 1
    _: KW_ONLY
    formula: str | Mapping[Cause, str] | None = None
    penalty: float | str = 0.0
    l1_ratio: float = 0.0
    missing: str = "error"
    ties: str = "efron"
    censoring: Any = "auto"

    @property
    def predicted_causes_(self) -> tuple[Cause, ...]:
        """The one cause whose risk the model predicts."""
        return (self.cause_,)

    def _prepare(self, y: Outcome) -> MakeRiskSets:
        check_choice(self.ties, "ties", ("efron", "breslow"))
        censoring, given = "marginal" if self.censoring is None else self.censoring, None
        if isinstance(censoring, CoxCensoring):
            given = censoring.fit(y).log_hazard
        elif not (isinstance(censoring, str) and censoring in ("auto", "marginal")):
            raise InputError(f"{argument('censoring')} needs 'auto', 'marginal' or a CoxCensoring, got {censoring!r}")
        self.cause_, self.n_censoring_groups_ = y.causes[cause_code(y.causes, self.cause) - 1], 1
        exact = unrounded(y)[0]
        timeline = exact.timeline

        def make_sets(code: int, design: Design, strata: Ints | None) -> SubdistributionRiskSets:
            groups = None
            if ((timeline.code > 0) & (timeline.code != code)).any():  # only then do the curves matter
                score = censoring_score(exact, design, strata) if censoring == "auto" else given
                of_entry = entry_score(exact, design, strata) if censoring == "auto" else None
                groups = observation_groups(timeline, score, of_entry)
            if groups is not None:
                self.n_censoring_groups_ = max(self.n_censoring_groups_, len(np.unique(groups)))
            return SubdistributionRiskSets(timeline, code, strata, efron=self.ties == "efron", groups=groups)

        return make_sets

    def _predict(self, X: Floats, times: Floats) -> Floats:
        return self._risks(X, np.broadcast_to(times, (1, len(times))))[:, None]

    def _predict_between(self, X: Floats, index: int, start: Floats | None, end: Floats) -> Floats:
        if start is not None:  # there is no other cause
            return super()._predict_between(X, index, start, end)
        return self._risks(X, end[:, None])[:, 0]

    def _risks(self, X: Floats, times: Floats) -> Floats:
        """The risks at `times`, which have one row for everyone or a row for each person."""
        (model,), (predictors,) = self.linear_predictors_, self._predictors(X)
        log_hazard = np.repeat(model.log_relative(predictors)[:, None], times.shape[1], axis=1)
        with np.errstate(over="ignore", divide="ignore"):
            for rows, (stratum,) in by_strata([predictors.strata]):
                log_hazard[rows] += np.log(model.baseline.cumulative(times[rows] if times[1:].size else times, stratum))
            return -np.expm1(-np.exp(log_hazard))
