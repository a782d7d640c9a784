"""A report's description of its people and its settings."""

from typing import Any

import numba
import numpy as np
import scipy

from firstevent.core.imputed import Imputed
from firstevent.core.predictions import Predictions
from firstevent.core.version import __version__
from firstevent.estimation.censoring_choice import CensoringChoice
from firstevent.estimation.follow_up import median_follow_up
from firstevent.estimation.status import name_of
from firstevent.metrics.characteristics import characteristics
from firstevent.studies.options import Options


def describe(predictions: Predictions, options: Options, choice: CensoringChoice) -> dict[str, Any]:
    """A report's ``about``."""
    y = options.y
    fitted_here = {key.model: predictions.fitted_here.get(key.model) for key in predictions.keys}
    return {
        "n": y.n_people,
        "n_rows": len(y),
        "events": [
            {"code": code, "meaning": "censored" if code in y.censored else "cause", "n": count}
            for code, count in y.people_counts.items()
        ],
        "median_follow_up": median_follow_up(y),
        "last_follow_up": float(f"{y.timeline.last_time:.3g}"),
        "weighted": y.weight is not None,
        "delayed_entry": y.entry is not None,
        "n_clusters": y.n_clusters,
        "rounded": y.rounded,
        "step": y.step,
        "entry_adjusted": name_of(choice.model) == "strata",
        "population": options.population,
        "time_unit": options.time_unit,
        "source": "apparent" if all(fitted_here.values()) else options.source or "not stated",
        "fitted_to_these_people": fitted_here,
        "rankings": list(predictions.rankings),
        "of_one_event": list(predictions.of_one_event),
        "refitted": predictions.fold is not None,
        "notes": options.all_notes,
        "cause_names": [list(pair) for pair in options.names_of_causes.items()],
        "ordered": [variable.name for variable in options.variables if variable.is_ordered],
        "n_imputations": 0 if options.missing is None else len(options.missing),
        "thresholds": [] if options.thresholds is None else options.thresholds.tolist(),
        "n_left_out": int(options.n_left_out),
        "censoring": name_of(choice.model),
        "censoring_in_groups": name_of(choice.model if choice.in_groups else None),
        "censoring_choice": options.censoring if isinstance(options.censoring, str) else "given",
        **_censoring_covariates(options, choice),
        "censoring_p_value": choice.p_value,
        "dependence": {"driver": choice.driver, "note": choice.note, "left_in": choice.left_in},
        "n_resamples": int(options.n_resamples),
        "random_state": int(options.random_state),
        "versions": {"firstevent": __version__, **{each.__name__: each.__version__ for each in (np, scipy, numba)}},
    }


def _censoring_covariates(options: Options, choice: CensoringChoice) -> dict[str, list[str]]:
    """The covariates in the headline's censoring weights, and those that censoring was tested against."""
    if not isinstance(options.censoring, str):
        return {name: list(options.censoring.names) for name in ("censoring_covariates", "censoring_tested_against")}
    tested = list(coded[0].names) if (coded := options.coded()) and choice.p_value is not None else []
    used = tested if choice.model and choice.uses_covariates else []
    return {"censoring_covariates": used, "censoring_tested_against": tested}


def cohort_tables(options: Options) -> dict[str, list[dict[str, Any]]]:
    """The table ``characteristics``, if there are covariates."""
    if not (coded := options.coded()):
        return {}
    missing: Any = options.X.missing if isinstance(options.X, Imputed) else {}
    imputed = {str(name): cells.to_numpy(bool) for name, cells in missing.items()}
    return {"characteristics": characteristics(options.y, *coded, imputed)}
