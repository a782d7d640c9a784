"""Censoring that depends on covariates."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.linalg import block_diag

from firstevent.core.arguments import argument
from firstevent.core.checks import check_count, check_time, is_number
from firstevent.core.covariates import Covariates
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.frames import as_pandas
from firstevent.core.intervals import joint_wald_p_value
from firstevent.core.leakage import refuse_outcome_columns
from firstevent.core.outcome import Outcome, OutcomeLike, as_outcome, unrounded
from firstevent.core.tables import as_table
from firstevent.core.ties import is_after
from firstevent.core.types import Floats, Ints
from firstevent.estimation.cox_weighting import CoxWeighting, Period
from firstevent.estimation.design import Design
from firstevent.estimation.partial_likelihood import PartialLikelihood, maximise
from firstevent.estimation.risk_sets import RiskSets
from firstevent.estimation.weighting import Weighting, for_rows_of


class CoxCensoring:
    """A Cox model of the censoring times, as a value for ``censoring=``.

    Censoring is taken to be independent of the outcome given `X`, with G(t | x) = exp(−Λ(t)·exp(x·β)) and Efron's
    ties. A person with an event at t is not at risk of censoring at t. Weights are never capped. Sampling weights
    and clusters are honoured; delayed entry is refused.

    Censorings at the very end of follow-up, as when a study closes, befall everyone left whatever their covariates,
    so counting them biases the coefficients towards 0. They are counted only if `until` is not given and the
    earlier censorings alone give no finite estimate.

    Parameters
    ----------
    X : table or array
        One row per person, in the row order of the outcome. Text becomes indicators.
    until : float, optional
        Cut follow-up here before fitting, so that censorings at or after it are not counted. A later horizon is
        an error. By default all follow-up is used.
    penalty : float
        Ridge penalty on the coefficients of the standardised columns.
    periods : int
        Fit separate coefficients in this many periods, each with about as many censorings. Dropout and the end of a
        study seldom depend on the covariates alike.

    Attributes
    ----------
    names : list of str
        The columns, after text has become indicators.

    References
    ----------
    Gerds and Schumacher, Biom J 2006;48:1029.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 4, 5, 6], [0, 1, 0, 1, 0, 1])
    >>> censoring = fe.CoxCensoring({"age": [70, 50, 55, 60, 65, 58]})
    >>> risk = [0.4, 0.7, 0.2, 0.5, 0.3, 0.1]
    >>> fe.auc(y, risk, cause=1, horizon=4, censoring=censoring).value
    1.0
    """

    name = "cox"

    def __init__(self, X: Any, *, until: float | None = None, penalty: float = 0.0, periods: int = 1) -> None:
        self.until = None if until is None else check_time(until, "until")
        if not (is_number(penalty) and penalty >= 0):
            raise InputError(f"penalty needs a finite, non-negative number, got {penalty!r}")
        self.penalty = float(penalty)
        self.periods = check_count(periods, "periods", 1, 100)
        given = as_pandas(X)
        is_one_column = getattr(given, "ndim", 2) == 1 and not getattr(given.dtype, "names", None)
        table = as_table(pd.DataFrame(given).rename(columns=str) if is_one_column else given)
        covariates = Covariates.of(table)
        self.names = covariates.dummy_names
        self._matrix = covariates.dummies(table).copy(order="K")  # the remembered fit must not go stale
        from_pandas = isinstance(X, pd.DataFrame | pd.Series)
        self._rows = pd.DataFrame(index=X.index) if from_pandas else range(len(table))
        self._last: FittedCensoring | None = None

    def fit(self, y: OutcomeLike) -> FittedCensoring:
        """Fit the model, to see its coefficients. Statistics do this themselves.

        Parameters
        ----------
        y : Outcome or table with columns ``duration`` and ``event``

        Returns
        -------
        FittedCensoring
            The last fit is remembered, by the identity of its `Outcome`.
        """
        y = as_outcome(y)
        if (last := self._last) is not None and last.y is y:
            return last
        if y.entry is not None:
            raise InputError(
                f"a Cox model of censoring cannot be combined with {argument('entry')}; "
                f"{argument('censoring', 'auto')} allows for both"
            )
        y.check_rows(self._rows, "X of CoxCensoring")
        refuse_outcome_columns(pd.DataFrame(self._matrix, columns=self.names, copy=False), y, "X of CoxCensoring")
        fit_until = partial(_fit_periods, y, self._matrix, self.names, self.penalty, self.periods)
        try:
            self._last = FittedCensoring(y, self, fit_until(np.inf if self.until is None else self.until))
        except NotEstimableError:
            if self.until is not None:
                raise
            self._last = FittedCensoring(y, self, fit_until(None))
        return self._last

    def of_rows(self, rows: Ints) -> CoxCensoring | str:
        """Give the same model for a subgroup, without the columns that the others there determine.

        Parameters
        ----------
        rows : array of positions

        Returns
        -------
        CoxCensoring, or "marginal" if no column varies there
        """
        matrix = self._matrix[rows] - self._matrix[rows[0]]
        own_part = np.abs(np.diagonal(np.linalg.qr(matrix, mode="r")))
        kept = np.flatnonzero(own_part > 1e-8 * np.linalg.norm(matrix, axis=0)[: len(own_part)])
        columns = {self.names[j]: matrix[:, j] for j in kept}
        if not columns:
            return "marginal"
        return CoxCensoring(columns, until=self.until, penalty=self.penalty, periods=self.periods)

    def weighting(self, y: Outcome, horizon: float) -> Weighting:
        """Give the weights that statistics use.

        Parameters
        ----------
        y : Outcome
        horizon : float

        Returns
        -------
        Weighting
        """
        return self.fit(y).weighting(horizon)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last": None}

    def __repr__(self) -> str:
        return f"CoxCensoring({self.names}, until={self.until}, penalty={self.penalty}, periods={self.periods})"


class AutomaticCoxCensoring:
    """A Cox model of censoring on numeric `terms` that were derived here. It keeps only what its weights need."""

    name = "cox"

    def __init__(self, y: Outcome, terms: Floats, until: float, periods: int, guess: Floats | None = None) -> None:
        names = [f"term {j}" for j in range(terms.shape[1])]
        self._y, self._until = y, until
        self._periods = [Period.of(fit) for fit in _fit_periods(y, terms, names, 0.0, periods, until, guess)]

    def weighting(self, y: Outcome, horizon: float) -> Weighting:
        """The weights at `horizon` of the outcome that it was fitted to."""
        assert y is self._y
        return _weighting(y, self._periods, self._until, horizon)


class FittedCensoring:
    """A `CoxCensoring` fitted to `y`.

    With no censoring to fit to, every weight is 1, `coef` and `covariance` are 0 and `p_value` is 1.

    Attributes
    ----------
    names : the columns
    coef : the log hazard ratios of censoring, one per column for each period in turn
    """

    def __init__(self, y: Outcome, model: CoxCensoring, fits: Iterator[PartialLikelihood]) -> None:
        self.y, self.names, self.until = y, model.names, model.until
        self._periods, self._fits = [], []
        for fit in fits:
            self._periods.append(Period.of(fit))
            self._fits.append(fit)
        self.coef = np.concatenate([fit.coef for fit in self._fits] or [np.zeros(len(self.names))])

    @cached_property
    def covariance(self) -> Floats:
        """The covariance of `coef`: the inverse information, or the sandwich with weights or clusters."""
        if not self._fits:
            return np.zeros((len(self.names),) * 2)
        sandwich = self.y.weight is not None or self.y.cluster is not None or self.y.pieces is not None
        return block_diag(*(fit.covariance(sandwich=sandwich) for fit in self._fits))

    @property
    def log_hazard(self) -> Floats | None:
        """Each row's log hazard of censoring over all follow-up, in time order; None if nobody was censored."""
        hazard = sum(fit.relative * fit.jumps.sum() for fit in self._fits)
        return np.log(np.maximum(hazard, 1e-300)) if self._fits else None

    @property
    def p_value(self) -> float:
        """Wald's test that every coefficient is 0; NaN if there are no more clusters than coefficients."""
        if not self._fits:
            return 1.0
        scale = np.concatenate([fit.design.scale for fit in self._fits])
        beta, covariance = self.coef * scale, self.covariance * np.outer(scale, scale)
        return joint_wald_p_value(self.y.timeline, beta, covariance)

    def weighting(self, horizon: float) -> Weighting:
        """The censoring weights at `horizon`."""
        return _weighting(self.y, self._periods, self.until, horizon)


def _fit_periods(
    y: Outcome,
    X: Floats,
    names: list[str],
    penalty: float,
    n_periods: int,
    until: float | None,
    guess: Floats | None = None,
) -> Iterator[PartialLikelihood]:
    """Fit, period by period, to the censorings before both `until` and the end of follow-up; with None, to all."""
    exact, rows = unrounded(y)
    timeline = exact.timeline
    design = Design.of(timeline, X, names, rows)
    stop = len(timeline) if until is None else timeline.stop(min(timeline.last_time, until))
    lost = np.flatnonzero((timeline.code[:stop] == 0) & (timeline.weight[:stop] > 0))
    if not len(lost):
        return
    time = timeline.time[lost]
    cuts = np.searchsorted(time, time[len(time) * np.arange(1, n_periods) // n_periods])
    for positions in np.split(lost, np.unique(cuts[cuts > 0])):
        counted = np.zeros(len(timeline), bool)
        counted[positions] = True
        sets = RiskSets(timeline, counted, censorings=True)
        fit = maximise(sets, design, penalty, "the Cox model of censoring", guess)
        yield fit
        fit.release()


def _weighting(y: Outcome, periods: list[Period], until: float | None, horizon: float) -> Weighting:
    horizon = y.timeline.check_horizon(horizon)
    if until is not None and is_after(horizon, until):
        raise NotEstimableError(f"horizon {horizon:.12g} is past until={until:.12g}, where the censoring model ends")
    return for_rows_of(y, CoxWeighting(unrounded(y)[0].timeline, periods, horizon))
