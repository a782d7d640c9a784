"""A report corrected for optimism, whose intervals include the development of the model."""

from collections.abc import Sequence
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
    censoring: str | CoxCensoring = "auto",
    population: str | None = None,
    time_unit: str | None = None,
    notes: Sequence[str] = (),
) -> Report:
    """Judge a way of developing a model, by refitting it to `n_resamples` bootstrap samples.

    The headline figures are corrected for optimism, which is measured on people left out of repeated ten-fold
    refits; Harrell's correction, which fails for a model that memorises its training rows, is listed beside it.
    Intervals and bands add the variation between the bootstrap refits to that of sampling.

    The arguments are those of `cross_validate`. The report has the further tables ``optimism``,
    ``apparent_metrics``, ``apparent_calibration``, ``apparent_smooth`` and ``instability``.
    """
    check_count(n_resamples, "n_resamples", MIN_RESAMPLES, MAX_RESAMPLES)
    shown = {"groups": groups, "by": by, "population": population, "time_unit": time_unit, "notes": notes}
    options = refit_options(X, y, n_resamples=n_resamples, random_state=random_state, censoring=censoring, **shown)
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
