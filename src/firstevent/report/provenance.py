"""Sentences on how a report's predictions were made, and what its intervals include."""

from collections.abc import Sequence

from firstevent.core.predictions import Predictions
from firstevent.core.words import cause_name, listing, time_name
from firstevent.report.contents import UNNAMED

FIXED_MODEL = "Intervals show the sampling variation of these people alone; the predictions are taken as fixed."
CONDITIONAL_ON_FOLDS = (
    "Intervals are conditional on the models fitted in the folds: they show the sampling variation of the people "
    "tested, not how the models would change if developed on other people."
)


def with_refitting(n_resamples: int) -> str:
    """What the intervals of `bootstrap_validate` include."""
    return (
        "Figures are corrected for optimism. The intervals of the statistics and contrasts, and the calibration bands, "
        f"include the development of the model, from {n_resamples:,} bootstrap refits; those of subgroups, other "
        "groupings, other censoring weights and figures over time or at thresholds take the fitted models as fixed."
    )


def cross_validation(n_folds: Sequence[int], unit: str | None, n_resamples: int = 0) -> list[str]:
    """How risks were predicted in repeats of `n_folds` folds of whole `unit`s and in any bootstrap refits."""
    fewest, most = min(n_folds), max(n_folds)
    folds = f"{most}-fold" if fewest == most else f"{fewest}- to {most}-fold"
    repeats = f"{len(n_folds)} repeats of " if len(n_folds) > 1 else ""
    design = f"{repeats}{folds} cross-validation{f' by {unit}' if unit else ''}"
    design = "internal–external cross-validation, leaving out one centre at a time" if unit == "centre" else design
    pooled = "The AUC, the C-index, the calibration slope and the null Brier score compare people within a fold only."
    pooled += (
        " Statistics were averaged over the repeats; curves, groups and thresholds show the first." if repeats else ""
    )
    if not n_resamples:
        return [f"Risks were predicted by {design}, with all preprocessing fitted within the training folds.", pooled]
    return [
        f"Optimism was estimated by {design}, with all preprocessing repeated in each refit.",
        pooled,
        f"Each model was also refitted to {n_resamples:,} bootstrap samples and applied to the original people; the "
        "variance between these refits was added to the sampling variance, except for calibration in the large, where "
        "they are one and the same.",
    ]


def causes_not_predicted(predictions: Predictions) -> list[str]:
    """Which of the report's causes each fitted model is silent on."""
    judged = {key[:2] for key in predictions.keys}
    causes = dict.fromkeys(key.cause for key in predictions.keys)
    fitted = dict.fromkeys(key.model for key in predictions.risks if key not in predictions.keys)
    lacking = {model: [cause_name(cause) for cause in causes if (model, cause) not in judged] for model in fitted}
    return [f"The model {model} does not predict {listing(names)}." for model, names in lacking.items() if names]


def between_grid_times(model: str, horizons: Sequence[float], rule: str) -> str:
    """How curves were read at horizons that are not among their times."""
    how = "interpolated linearly between" if rule == "linear" else "carried forward from the earlier of"
    at = listing(time_name(horizon) for horizon in horizons)
    return f"The risks{_of(model)} at {at} were {how} the neighbouring times of the predicted curves."


def one_event(model: str) -> str:
    """How the risks of a model that knows of no competing event were found."""
    return f"The risks{_of(model)} are one minus the survival predicted by a model of one event."


def _of(model: str) -> str:
    return "" if model == UNNAMED else f" of {model}"


GROUPS_JOINED = "Groups of risk with fewer than five people are joined to a neighbour, so that nobody is singled out."


def outcome_left_out(columns: Sequence[str]) -> str:
    """That these columns of X were not used as covariates."""
    subject = f"The column {columns[0]} holds" if len(columns) == 1 else f"The columns {listing(columns)} hold"
    return f"{subject} the outcome, and so took no part in the censoring model or the search for a subgroup."


def with_imputations(n_imputations: int) -> str:
    """What the intervals of a report on imputed data include."""
    return f"Intervals include the sampling variation of these people and that between {n_imputations:,} imputations."


POOLED_CENTRES = (
    "Each centre's own report was pooled by random effects. Confidence intervals are for the average centre, and "
    "prediction intervals for a new one."
)
