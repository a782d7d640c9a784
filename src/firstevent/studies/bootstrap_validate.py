"""A report corrected for optimism, whose intervals include the development of the model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from firstevent.core.checks import check_count
from firstevent.core.limits import MAX_RESAMPLES
from firstevent.core.outcome import OutcomeLike
from firstevent.core.predictions import Key
from firstevent.core.types import Cause
from firstevent.estimation.censoring import CoxCensoring
from firstevent.metrics.grouped import Grouping
from firstevent.report import provenance
from firstevent.report.report import Report
from firstevent.resampling.bands import MIN_RESAMPLES
from firstevent.resampling.refit import Fit, named_models
from firstevent.resampling.replicates import Replicates, judge
from firstevent.resampling.runner import Progress, Runner
from firstevent.resampling.tasks import BootstrapRefit, Refit, Refits, bootstrap_refits, fold_refits
from firstevent.studies.cross_validate import plan_study, refit_options, report_on_folds

N_FOLDS, MOST_REPEATS, RESAMPLES_PER_REPEAT = 10, 5, 40


def bootstrap_validate(
    models: Any,
    X: Any,
    y: OutcomeLike,
    *,
    horizon: float | Sequence[float],
    cause: Cause | Sequence[Cause] | None = None,
    n_resamples: int = 200,
    n_jobs: int | None = None,
    random_state: int = 0,
    scheduler: str | None = None,
    progress: Progress | None = None,
    groups: Grouping = 10,
    by: Any = None,
    centre: Any = None,
    thresholds: float | Sequence[float] | None = None,
    censoring: str | CoxCensoring = "auto",
    population: str | None = None,
    time_unit: str | None = None,
    cause_names: Mapping[Cause, str] | None = None,
    notes: Sequence[str] = (),
    n_left_out: int = 0,
) -> Report:
    """Judge a way of developing a model, by refitting it to `n_resamples` bootstrap samples.

    The headline figures are corrected for optimism, which is measured on people left out of repeated ten-fold
    refits; Harrell's correction, which fails for a model that memorises its training rows, is listed beside it.
    Intervals and bands add the variation between the bootstrap refits to that of sampling.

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
    n_resamples : int
        The number of bootstrap samples.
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
        As from `cross_validate`, with the further tables ``optimism``, ``apparent_metrics``,
        ``apparent_calibration``, ``apparent_smooth`` and ``instability``.

    References
    ----------
    Harrell FE, Lee KL, Mark DB. Stat Med 1996;15:361. Riley RD, Collins GS. Biom J 2023;65:2200302.

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True, half="train")
    >>> report = fe.bootstrap_validate(fe.CauseSpecificCox(), X, y, cause=2, horizon=60, n_resamples=20)
    >>> bool(report.rows("optimism", metric="auc")["optimism"].item() > 0)
    True
    """
    check_count(n_resamples, "n_resamples", MIN_RESAMPLES, MAX_RESAMPLES)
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
    models = named_models(models, options.y)
    repeats = min(max(n_resamples // RESAMPLES_PER_REPEAT, 1), MOST_REPEATS)
    study = plan_study(options, cause, horizon, min(N_FOLDS, options.y.timeline.n_units), repeats, rng)
    tasks = fold_refits(models, study, rng) + bootstrap_refits(models, n_resamples, judge, rng)
    seed = int(rng.integers(2**63))
    refits = Refits([*(Refit(name, model, seed) for name, model in models.items()), *tasks], study, runner)
    replicates = {}
    for name in models:
        fits = refits.results[name, BootstrapRefit.kind]
        for target, apparent in refits.results[name, Refit.kind][0].risks.items():
            each = [fit.risks[target] if isinstance(fit, Fit) else None for fit in fits]
            replicates[Key(name, *target)] = Replicates(each, apparent)
    return report_on_folds(refits, options, provenance.with_refitting(n_resamples), replicates)
