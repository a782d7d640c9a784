"""A report on out-of-fold predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from firstevent.core.arguments import argument
from firstevent.core.errors import InputError
from firstevent.core.imputed import Imputed
from firstevent.core.outcome import OutcomeLike, as_outcome
from firstevent.core.predictions import Key, Predictions
from firstevent.core.tables import as_table, count_rows
from firstevent.core.types import Cause
from firstevent.core.variables import CENTRE
from firstevent.estimation.censoring import CoxCensoring
from firstevent.metrics.grouped import Grouping
from firstevent.report import provenance
from firstevent.report.report import Report
from firstevent.resampling.folds import leave_one_centre_out, make_splits
from firstevent.resampling.refit import Study, named_models
from firstevent.resampling.replicates import Replicates
from firstevent.resampling.runner import Progress, Runner
from firstevent.resampling.tasks import Refits, fold_refits
from firstevent.studies.options import Options, chosen_causes, chosen_horizons
from firstevent.studies.over_time import curve_times
from firstevent.studies.road import report_on


def cross_validate(
    models: Any,
    X: Any,
    y: OutcomeLike,
    *,
    horizon: float | Sequence[float],
    cause: Cause | Sequence[Cause] | None = None,
    cv: Any = 10,
    repeats: int = 1,
    n_jobs: int | None = None,
    random_state: int = 0,
    scheduler: str | None = None,
    progress: Progress | None = None,
    groups: Grouping = 10,
    by: Any = None,
    centre: Any = None,
    thresholds: float | Sequence[float] | None = None,
    n_resamples: int = 200,
    censoring: str | CoxCensoring = "auto",
    population: str | None = None,
    time_unit: str | None = None,
    cause_names: Mapping[Cause, str] | None = None,
    notes: Sequence[str] = (),
    n_left_out: int = 0,
) -> Report:
    """Judge each person by a copy of the model, preprocessing included, that was fitted without them.

    The AUC, the C-index, the slope and the null Brier score compare people within a fold only. Intervals are
    conditional on the fitted models; `bootstrap_validate` adds the uncertainty of fitting them.

    Parameters
    ----------
    models : estimator, pipeline or search, or a dict of them by name
        Copies are fitted. Put every step that learns from data inside the pipeline.
    X : table or array
        The covariates.
    y : Outcome, or table with columns ``duration`` and ``event``
        The follow-up.
    horizon : float or list of float
        In the unit of the durations.
    cause : int, str or list of them, optional
        By default, every cause that each model predicts.
    cv : int, "centre", a scikit-learn splitter, or pairs of training and test rows
        A number of folds is stratified by event, and keeps the clusters or people of `y` whole. "centre" leaves out
        one `centre` at a time, which is internal–external validation. A splitter gets the event codes as its labels
        and the clusters as its groups, and has to test everyone once in each repeat.
    repeats : int
        How often a number of folds is drawn anew. Repeats are averaged, and never count as new people.
    n_resamples : int
        Random draws behind the simultaneous bands; 0 for no bands.
    n_jobs : int, optional
        The number of processes, each with one thread. By default, all cores, once the work proves long enough.
    random_state : int
        Seeds the splits, the bands, and every estimator or splitter whose own ``random_state`` is None.
    scheduler : str, optional
        The address of a Dask scheduler to refit on. An active joblib Dask backend serves too.
    progress : function, optional
        Called with the number of refits done and their total.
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
        As from `validate`. Its ``predictions`` are the out-of-fold risks, and the table ``refits`` counts the fits.

    References
    ----------
    Steyerberg EW, Harrell FE. Prediction models need appropriate internal, internal–external, and external
    validation. J Clin Epidemiol 2016;69:245.

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True, half="train")
    >>> report = fe.cross_validate(fe.CauseSpecificCox(), X, y, cause=2, horizon=60, cv=3)
    >>> round(report.rows("metrics", metric="auc")["value"].item(), 1)
    0.7
    """
    options = refit_options(
        X,
        y,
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
    runner, rng = Runner(n_jobs, scheduler, progress), np.random.default_rng(random_state)
    models, study = named_models(models, options.y), plan_study(options, cause, horizon, cv, repeats, rng)
    refits = Refits(fold_refits(models, study, rng), study, runner)
    return report_on_folds(refits, options, provenance.CONDITIONAL_ON_FOLDS)


def refit_options(X: Any, y: OutcomeLike, **settings: Any) -> Options:
    """Check what can be checked before the refits, which may take hours."""
    if isinstance(X, Imputed):
        raise InputError(
            "X is Imputed, but imputations have seen the outcomes of the people to be tested, which flatters a model. "
            "Pass the incomplete table, and fill it in within each fold: by missing='indicator', by an imputer in a "
            "Pipeline, or with a boosted model"
        )
    count_rows(X)
    as_given = hasattr(X, "shape") and not getattr(getattr(X, "dtype", None), "names", None)
    X = X.tocsr() if hasattr(X, "tocsr") else X if as_given else as_table(X)
    options = Options.of(as_outcome(y), X, X_is_optional=True, source="cross-validated", **settings)
    if isinstance(options.censoring, CoxCensoring):
        options.censoring.fit(options.y)
    return options


def plan_study(options: Options, cause: Any, horizon: Any, cv: Any, repeats: int, rng: np.random.Generator) -> Study:
    """The data, the targets and the folds."""
    X, y, horizons = options.X, options.y, chosen_horizons(options.y, horizon)
    if isinstance(cv, str) and cv == CENTRE:
        cv = leave_one_centre_out(options.variables, repeats)
    return Study(
        X,
        y,
        chosen_causes(y, cause),
        horizons,
        curve_times(y, horizons),
        make_splits(cv, repeats, X, y, rng),
        [] if cause is None else chosen_causes(y, cause),
    )


def report_on_folds(
    refits: Refits, options: Options, uncertainty: str, replicates: Mapping[Key, Replicates] | None = None
) -> Report:
    """The report of the out-of-fold risks, with the bootstrap's `replicates` if there are any."""
    study = refits.study
    risks = {Key(name, *target): risk for name in refits.causes for target, risk in refits.out_of_fold(name).items()}
    keys = [key for key in risks if key.cause in study.causes and key.horizon in study.horizons]
    if named := [cause for cause in study.named_causes if cause not in {key.cause for key in keys}]:
        raise InputError(f"{argument('cause')} names {named}, which none of the models predicts")
    fold = np.array([split.fold for split in study.splits])
    predictions = Predictions(risks, keys, fold, fitted_here=dict.fromkeys(refits.causes, False))
    n_folds, n_resamples = [split.n_folds for split in study.splits], options.n_resamples if replicates else 0
    by_centre = any(each.is_centre and np.array_equal(each.number, fold[0]) for each in options.variables)
    unit = CENTRE if by_centre else "cluster" if study.y.n_clusters else None if study.y.cluster is None else "person"
    methods = provenance.cross_validation(n_folds, unit, n_resamples)
    options = replace(options, notes=[*options.notes, *refits.notes()])
    report = report_on(
        predictions, options, refits=replicates, tables=refits.tables(), uncertainty=uncertainty, methods=methods
    )
    return Report(report.tables, report.about, predictions.out_of_fold())
