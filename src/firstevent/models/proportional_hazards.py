"""What the Cox and Fine–Gray models tell of a fit: coefficients, tests and intervals."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from firstevent.core.arguments import argument
from firstevent.core.checks import check_level, check_time
from firstevent.core.errors import InputError
from firstevent.core.outcome import OutcomeLike, as_outcome, cause_code
from firstevent.core.types import Cause, Floats
from firstevent.estimation.elastic_net import check_elastic_net, penalty_path
from firstevent.models import diagnostics
from firstevent.models.equation import export
from firstevent.models.equation.model import Equation
from firstevent.models.equation.shortening import Correct
from firstevent.models.linear_predictor import LinearPredictor, Training, Uncertainty
from firstevent.models.proportional_fit import MOST_COLUMNS_WITH_ERRORS, ProportionalFit
from firstevent.models.risk_intervals import limits


class ProportionalHazards(ProportionalFit):
    """The attributes and tables that describe a `ProportionalFit`."""

    @property
    def terms_(self) -> list[str]:
        """The name of each coefficient, such as ``age`` or ``stage=II``."""
        first, *others = (each.terms.names for each in self.linear_predictors_)
        known = set(first)
        return [*first, *dict.fromkeys(name for names in others for name in names if name not in known)]

    @property
    def coef_(self) -> Floats:
        """The log hazard ratios of `terms_`; 0 for a term that is not in a cause's formula."""
        return self._by_cause([each.coef for each in self.linear_predictors_])

    @property
    def se_(self) -> Floats:
        """The standard errors of `coef_`."""
        return self._by_cause([np.sqrt(_covariance(each).diagonal()) for each in self.linear_predictors_])

    @property
    def covariance_(self) -> Floats:
        """The covariance of each cause's coefficients."""
        return self._by_cause([_covariance(each) for each in self.linear_predictors_])

    @property
    def log_likelihood_(self) -> Floats:
        """Each predicted cause's log partial likelihood, without the penalty, and with weights that average 1."""
        return np.array([each.log_likelihood for each in self.linear_predictors_])

    @property
    def penalty_(self) -> Floats:
        """The penalty that was used for each predicted cause."""
        return np.array([each.penalty for each in self.linear_predictors_])

    @property
    def degrees_of_freedom_(self) -> float:
        """Those of Student's distribution for the clusters or for dominant weights; otherwise infinite."""
        return self.linear_predictors_[0].df

    def _by_cause(self, arrays: list[Floats]) -> Floats:
        names = self.terms_
        result, place = np.zeros((len(arrays), *[len(names)] * arrays[0].ndim)), {n: j for j, n in enumerate(names)}
        for each, values, out in zip(self.linear_predictors_, arrays, result, strict=True):
            own = range(len(names)) if each.terms.names == names else [place[name] for name in each.terms.names]
            out[np.ix_(*[own] * values.ndim)] = values
        return result[0] if self._of_subdistribution else result

    def summary(self, *, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the coefficients.

        Parameters
        ----------
        level : float
            Of the confidence limits.

        Returns
        -------
        DataFrame
            One row per ``cause`` and ``term``: ``coef``, ``se``, ``hazard_ratio`` with its ``lower`` and ``upper``
            limits, and Wald's ``p_value``. The lasso, and a fit to more columns than rows, have no standard errors.
        """
        level = check_level(level)
        return self._table(lambda lp: diagnostics.coefficient_table(lp.terms.names, lp.coef, lp.uncertainty, level))

    def anova(self) -> pd.DataFrame:
        """Test each variable as a whole: its categories, spline columns and interactions together.

        Returns
        -------
        DataFrame
            ``cause``, ``term``, Wald's chi-squared ``statistic``, its ``df`` and ``p_value``. A row is named after its
            variable; each interaction also has a row of its own. With clusters or imputations the p-value is from an
            F distribution.

        Examples
        --------
        >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
        >>> fe.FineGray(2, formula="rcs(age, 4) + hgb").fit(X, y).anova()[["term", "df"]].values.tolist()
        [['age', 3], ['hgb', 1]]
        """
        tests = self._table(lambda lp: diagnostics.wald_table(lp.terms, lp.coef, self._uncertainty(lp, "anova")))
        return diagnostics.with_reason(tests)

    def check_proportional_hazards(self, *, transform: str = "km") -> pd.DataFrame:
        """Test whether the hazard ratios of each term change with time, by the score test of R's ``cox.zph``.

        With weights or clusters, and for Fine–Gray, the variance of the score is the sandwich. It needs the training
        rows, so call it before saving or pickling.

        Parameters
        ----------
        transform : {"km", "rank", "identity", "log"}
            The scale of time on which a trend is sought. "km" is the Kaplan–Meier curve, which resists outliers.

        Returns
        -------
        DataFrame
            ``cause``, ``term``, the chi-squared ``statistic``, its ``df`` and ``p_value``. The term ``GLOBAL`` tests
            all of a cause's terms together.

        References
        ----------
        Grambsch and Therneau, Biometrika 1994;81:515.

        Examples
        --------
        >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
        >>> tests = fe.CauseSpecificCox(formula="age + male").fit(X, y).check_proportional_hazards()
        >>> tests.query("p_value < 0.01")[["cause", "term"]].values.tolist()
        [[2, 'age'], [2, 'GLOBAL']]
        """
        call = "check_proportional_hazards"
        tests = self._table(lambda lp: diagnostics.trend_table(lp.terms, self._rows(lp, call), transform))
        return diagnostics.with_reason(tests)

    def schoenfeld_residuals(self, *, transform: str = "km", level: float = 0.95) -> pd.DataFrame:
        """Estimate each coefficient at each event time, to see how it changes; `plots.schoenfeld` draws this.

        Parameters
        ----------
        transform : str
            As in `check_proportional_hazards`.
        level : float
            Of the pointwise limits of the smooth curve, which take the events to be independent.

        Returns
        -------
        DataFrame
            One row per ``cause``, ``term`` and event: its ``time`` and ``transformed_time``; the scaled Schoenfeld
            ``residual`` plus ``coef``; and ``smooth``, a spline through them, with ``lower`` and ``upper`` limits.
            Each row is about one patient, so do not share the table.
        """
        call, level = "schoenfeld_residuals", check_level(level)
        return self._table(
            lambda lp: diagnostics.residual_table(lp.terms.names, lp.coef, self._rows(lp, call), transform, level)
        )

    def predict_risk_interval(
        self, X: Any, *, cause: Cause | None = None, horizon: float, level: float = 0.95, extrapolate: bool = False
    ) -> pd.DataFrame:
        """Predict each row's risk, with the uncertainty that comes from the size of the training data.

        The standard error is that of the influence function, with the coefficients and baselines of every cause
        estimated. It takes the model's form to be right. Limits are symmetric in log(−log(risk)), as in riskRegression.
        A saved or pickled model holds a summary in place of the training rows, and is as a rule within 5% of that.

        Parameters
        ----------
        X, cause, horizon, extrapolate
            As in `predict_risk`.
        level : float

        Returns
        -------
        DataFrame
            ``risk``, ``se``, ``lower`` and ``upper``, with the index of `X` if it has one.

        References
        ----------
        Ozenne, Sørensen, Scheike, Torp-Pedersen and Gerds, The R Journal 2017;9(2):440.

        Examples
        --------
        >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
        >>> fe.CauseSpecificCox().fit(X, y).predict_risk_interval(X[:1], cause=1, horizon=120).round(3)
            risk     se  lower  upper
        0  0.007  0.003  0.003  0.015
        """
        horizon, level = check_time(horizon), check_level(level)
        self._whole_steps(np.array([horizon]), "horizon")
        risk = self.predict_risk(X, cause=cause, horizon=horizon, extrapolate=extrapolate)
        index, predictors = self._cause_index(cause), self._predictors(self._encode(X))
        for each in self.linear_predictors_:
            if each.training is None:
                self._uncertainty(each, "predict_risk_interval")
        se, df = self.risk_errors_.of(predictors, index, min(horizon, self.last_time_), self._of_subdistribution)
        lower, upper = limits(risk, se, df, level)
        index_of_rows = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame({"risk": risk, "se": se, "lower": lower, "upper": upper}, index=index_of_rows)

    def equation(self, horizons: ArrayLike) -> Equation:
        """Write the model out as a reader could apply it by hand; `save_model` puts that in a ``.toml`` file.

        Parameters
        ----------
        horizons : float or list of float
            The times at which the equation is to give risks, and from which it may `start`.

        Returns
        -------
        Equation
            Its risks are within 0.001 of the model's, up to the highest linear predictors in training. It has the knots
            spelt out, and only a short table of rounded baselines. If there is no such table, as with many causes and
            very few people left at risk, `NotEstimableError` is raised.

        Examples
        --------
        >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
        >>> equation = fe.FineGray(1, formula="age + mspike").fit(X, y).equation(120)
        >>> "* mspike" in equation.linear_predictor, round(equation.baseline_risk[120], 2)
        (True, 0.06)
        """
        return self._equation(horizons, None)

    def _equation(self, horizons: ArrayLike, correct: Correct | None) -> Equation:
        """The equation, close enough to the model even after a recalibration that will `correct` its risks."""
        check_is_fitted(self)
        times = self._whole_steps(export.checked_horizons(horizons), "horizons")
        self._within_follow_up(times, "horizon", extrapolate=False)
        export.check_strata(self.linear_predictors_, self.strata_support_, times[-1])
        if self._of_subdistribution:
            return export.subdistribution_equation(self.linear_predictors_[0], self.predicted_causes_[0], times)
        return export.cause_specific_equation(self.linear_predictors_, self.causes_, times, correct)

    def penalty_path(
        self, X: Any, y: OutcomeLike, *, cause: Cause | None = None, penalties: ArrayLike | None = None
    ) -> pd.DataFrame:
        """Fit one cause's coefficients at many penalties, with this model's formula and `l1_ratio`.

        The model need not be fitted, and is left as it is. Each fit is within a small fraction of a standard error of
        the one that `fit` gives.

        Parameters
        ----------
        X, y
            As in `fit`, but not `Imputed`.
        cause : int or str, optional
            It may be left out if the model predicts one cause.
        penalties : array-like, optional
            Positive numbers. By default, the 100 among which ``penalty="cv"`` chooses.

        Returns
        -------
        DataFrame
            A row for each penalty and a column for each term.

        References
        ----------
        Simon, Friedman, Hastie and Tibshirani, J Stat Softw 2011;39(5).

        Examples
        --------
        >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
        >>> path = fe.CauseSpecificCox(l1_ratio=1).penalty_path(X, y, cause=1, penalties=[30])
        >>> path.columns[path.iloc[0] != 0].tolist()
        ['mspike']
        """
        model, y = type(self)(**self.get_params(deep=False)), as_outcome(y)
        check_elastic_net(0.0, self.l1_ratio)
        model.causes_, table = y.causes, model._learn_columns(X, y)
        make_sets = model._prepare(y)
        cause = model.predicted_causes_[cause_code(model.predicted_causes_, cause) - 1]
        (own,) = model._designs([model._encode(table)], y, [cause])
        (design,), subject = own.designs, f"the model of cause {cause!r}"
        sets = make_sets(y.cause_code(cause), design, own.strata)
        penalties, betas = penalty_path(sets, design, self.l1_ratio, subject, penalties)
        return pd.DataFrame(betas / design.scale, pd.Index(penalties, name="penalty"), own.terms.names)

    def _table(self, of_cause: Callable[[LinearPredictor], pd.DataFrame]) -> pd.DataFrame:
        check_is_fitted(self)
        tables = [of_cause(each) for each in self.linear_predictors_]
        table = pd.concat([each for each in tables if len(each)] or tables, ignore_index=True)
        table.insert(0, "cause", pd.Index(self.predicted_causes_).repeat([len(each) for each in tables]))
        return table

    def _uncertainty(self, predictor: LinearPredictor, call: str) -> Uncertainty:
        if predictor.uncertainty is None:
            raise InputError(
                f"{call} needs standard errors, which a model has neither with {argument('l1_ratio')} above 0 nor "
                f"with more columns than rows or than {MOST_COLUMNS_WITH_ERRORS:,}. Use bootstrap_validate to see how "
                "stable its risks are"
            )
        return predictor.uncertainty

    def _rows(self, predictor: LinearPredictor, call: str) -> Training:
        if predictor.training is None:
            self._uncertainty(predictor, call)
            raise InputError(
                f"{call} needs the training rows, which a saved or pickled model does not hold, so that it reveals no "
                "patient. Call it on the model as it was fitted, or fit the model again"
            )
        return predictor.training


def _covariance(predictor: LinearPredictor) -> Floats:
    uncertainty = predictor.uncertainty
    return np.broadcast_to(np.nan, (len(predictor.coef),) * 2) if uncertainty is None else uncertainty.covariance
