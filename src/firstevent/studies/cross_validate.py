"""A report on out-of-fold predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from firstevent.core.covariates import as_table
from firstevent.core.errors import InputError
from firstevent.core.outcome import OutcomeLike, as_outcome
from firstevent.core.predictions import Key, Predictions
from firstevent.core.types import Cause
from firstevent.estimation.censoring import CoxCensoring
from firstevent.metrics.grouped import Grouping
from firstevent.report import provenance
from firstevent.report.report import Report
from firstevent.resampling.folds import make_splits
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
    n_resamples: int = 200,
    censoring: str | CoxCensoring = "auto",
    population: str | None = None,
    time_unit: str | None = None,
    notes: Sequence[str] = (),
) -> Report:
    """Judge each person by a copy of the model, preprocessing included, that was fitted without them.

    The AUC, the C-index, the slope and the null Brier score compare people within a fold only. Intervals are
    conditional on the fitted models; `bootstrap_validate` adds the uncertainty of fitting them.

    Parameters
    ----------
    models : an estimator, pipeline or search, or a dict of them by name
    cause : by default, every cause that each model predicts
    cv : int, a scikit-learn splitter, or pairs of training and test rows
        A number of folds is stratified by event, and keeps the clusters of `y` whole. A splitter gets the event
        codes as its labels and the clusters as its groups, and has to test everyone once in each repeat.
    repeats : int
        How often a number of folds is drawn anew. Repeats are averaged, and never count as new people.
    n_jobs : int, optional
        The number of processes, each with one thread. By default, all cores, once the work proves long enough.
    random_state : int
        Seeds the folds, the bands, and every estimator or splitter whose own ``random_state`` is None.
    scheduler : str, optional
        The address of a Dask scheduler to refit on. An active joblib Dask backend serves too.
    progress : function, optional
        Called with the number of refits done and their total.
    groups, by, n_resamples, censoring, population, time_unit, notes : as in `validate`
    """
    shown = {"groups": groups, "by": by, "population": population, "time_unit": time_unit, "notes": notes}
    options = refit_options(X, y, n_resamples=n_resamples, random_state=random_state, censoring=censoring, **shown)
    runner, rng = Runner(n_jobs, scheduler, progress), np.random.default_rng(random_state)
    models, study = named_models(models, options.y), plan_study(options, cause, horizon, cv, repeats, rng)
    refits = Refits(fold_refits(models, study, rng), study, runner)
    return report_on_folds(refits, options, provenance.CONDITIONAL_ON_FOLDS)


def refit_options(X: Any, y: OutcomeLike, **settings: Any) -> Options:
    """Check what can be checked before the refits, which may take hours."""
    if X is None or not (hasattr(X, "__len__") or hasattr(X, "shape")):
        raise InputError(f"X needs one row of covariates per person, got {type(X).__name__}")
    as_given = hasattr(X, "shape") and not getattr(getattr(X, "dtype", None), "names", None)
    X = X.tocsr() if hasattr(X, "tocsr") else X if as_given else as_table(X)
    options = Options(as_outcome(y), X, X_is_optional=True, source="cross-validated", **settings)
    if isinstance(options.censoring, CoxCensoring):
        options.censoring.fit(options.y)
    return options


def plan_study(options: Options, cause: Any, horizon: Any, cv: Any, repeats: int, rng: np.random.Generator) -> Study:
    """The data, the targets and the folds."""
    X, y, horizons = options.X, options.y, chosen_horizons(options.y, horizon)
    return Study(X, y, chosen_causes(y, cause), horizons, curve_times(horizons), make_splits(cv, repeats, X, y, rng))


def report_on_folds(
    refits: Refits, options: Options, uncertainty: str, replicates: Mapping[Key, Replicates] | None = None
) -> Report:
    """The report of the out-of-fold risks, with the bootstrap's `replicates` if there are any."""
    study = refits.study
    risks = {Key(name, *target): risk for name in refits.causes for target, risk in refits.out_of_fold(name).items()}
    keys = [key for key in risks if key.cause in study.causes and key.horizon in study.horizons]
    fold = np.array([split.fold for split in study.splits])
    predictions = Predictions(risks, keys, fold, fitted_here=dict.fromkeys(refits.causes, False))
    n_folds, n_resamples = [split.n_folds for split in study.splits], options.n_resamples if replicates else 0
    methods = provenance.cross_validation(n_folds, study.y.cluster is not None, n_resamples)
    options = replace(options, notes=[*options.notes, *refits.notes()])
    return report_on(
        predictions, options, refits=replicates, tables=refits.tables(), uncertainty=uncertainty, methods=methods
    )
