"""Validate predictions that were made without these people."""

from collections.abc import Mapping, Sequence
from typing import Any

from firstevent.core.outcome import OutcomeLike, as_outcome
from firstevent.core.types import Cause
from firstevent.estimation.censoring import CoxCensoring
from firstevent.metrics.grouped import Grouping
from firstevent.report import provenance
from firstevent.report.report import Report
from firstevent.studies.gathering import gather
from firstevent.studies.options import (
    Options,
)
from firstevent.studies.road import report_on


def validate(
    y: OutcomeLike,
    risk: Any,
    *,
    cause: Cause | Sequence[Cause] | None = None,
    horizon: float | Sequence[float] | None = None,
    X: Any = None,
    groups: Grouping = 10,
    by: Any = None,
    centre: Any = None,
    thresholds: float | Sequence[float] | None = None,
    n_resamples: int = 200,
    random_state: int = 0,
    censoring: str | CoxCensoring = "auto",
    source: str | None = None,
    population: str | None = None,
    time_unit: str | None = None,
    cause_names: Mapping[Cause, str] | None = None,
    notes: Sequence[str] = (),
    n_left_out: int = 0,
) -> Report:
    """Tell whether predicted risks are right: calibration, discrimination, prediction error and net benefit.

    The risks are judged as cumulative incidences: the chance of `cause`, as the first event, by `horizon`. Censoring
    and entry are taken to be independent of the outcome given the risks and `X`. Imputations are analysed one by
    one, and pooled by Rubin's rules.

    Parameters
    ----------
    y : Outcome, or table with columns ``duration`` and ``event``
        The follow-up.
    risk : array-like, model, Curves, Ranking, Imputed, or a dict of them by name
        An array holds the risks of one `cause` by one `horizon`; for several, key the arrays by ``(model, cause,
        horizon)``. A fitted model, an `Equation` or a function ``f(X, cause, horizon)`` predicts from `X`.
    cause : int, str or list of them, optional
        By default, every cause that is predicted.
    horizon : float or list of float, optional
        In the unit of the durations. It may be left out if the keys of `risk` give it.
    X : table or Imputed, optional
        Covariates: what models predict from. They also enter the censoring model and the search for a
        miscalibrated subgroup, except for columns that hold the outcome.
    n_resamples : int
        Random draws behind the simultaneous bands; 0 for no bands.
    random_state : int
        Seeds the bands and the search for a subgroup.
    source : "external", "held-out", "cross-validated" or "apparent", optional
        Where the predictions came from.
    groups : int or list of float
        The number of groups of predicted risk, or the inner cut points between them.
    by : array-like, or a table or dict of them, optional
        Subgroups or periods, with one label per person; text names a column of `X`. Each level is analysed as a
        cohort of its own, and levels are compared.
    centre : array-like, optional
        Each person's centre, or the name of a column of `X`. The centres' figures are pooled by random effects.
    thresholds : float or list of float, optional
        The risks above which people would be treated. By default, a few round ones that suit the risks.
    censoring : "auto", "marginal" or CoxCensoring
        "auto" tests whether censoring depends on the risks or on `X`, and adjusts for it if it clearly does.
    population, time_unit : str, optional
        Who the people are, and the unit of the durations, for the report's text.
    cause_names : dict, optional
        What the text calls each cause, such as ``{1: "recurrence"}``.
    notes : list of str
        Sentences to head the report.
    n_left_out : int
        How many rows were left out beforehand for missing values, so that the report can say so.

    Returns
    -------
    Report

    References
    ----------
    van Geloven N et al. Validation of prediction models in the presence of competing risks. BMJ 2022;377:e069249.

    Examples
    --------
    >>> model = fe.CauseSpecificCox().fit(*fe.datasets.load_mgus2(return_X_y=True, half="train"))
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True, half="valid")
    >>> report = fe.validate(y, model, X=X, cause=2, horizon=60, by="male")
    >>> report.rows("metrics_by", metric="auc")[["level", "n"]]
      level    n
    0     0  ...
    1     1  ...
    """
    y = as_outcome(y)
    predictions, imputed = gather(y, risk, cause, horizon, X)
    options = Options.of(
        y,
        X,
        X_is_optional=bool(predictions.fitted_here),
        index=predictions.index,
        missing=imputed,
        source=source,
        groups=groups,
        by=by,
        centre=centre,
        thresholds=thresholds,
        n_resamples=n_resamples,
        random_state=random_state,
        censoring=censoring,
        population=population,
        time_unit=time_unit,
        cause_names=cause_names,
        notes=notes,
        n_left_out=n_left_out,
    )
    uncertainty = provenance.FIXED_MODEL if imputed is None else provenance.with_imputations(len(imputed))
    return report_on(predictions, options, uncertainty=uncertainty)
