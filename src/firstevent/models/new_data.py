"""The outcome and the censoring weights of people whom a model was not fitted to."""

from contextlib import suppress
from typing import Any

from firstevent.core.covariates import Covariates
from firstevent.core.errors import InputError
from firstevent.core.leakage import without_outcome
from firstevent.core.outcome import Outcome, OutcomeLike, as_outcome
from firstevent.core.tables import as_table, duration_and_event, named_columns
from firstevent.core.types import Cause, Floats
from firstevent.estimation.censoring_choice import choose_censoring


def with_causes(y: OutcomeLike, causes: tuple[Cause, ...]) -> Outcome:
    """Return `y` as an outcome that knows of `causes`. A fold of a table may lack some, or hold no censoring."""
    table = None if isinstance(y, Outcome) else named_columns(y, "y")
    if table is not None and {"duration", "event"} <= set(table.columns) and table["event"].isin(causes).all():
        y = Outcome(*duration_and_event(y), censored=[])
    y = as_outcome(y)
    known = [str(cause) for cause in y.causes]
    absent = [cause for cause in causes if str(cause) not in known]
    if not absent:
        return y
    if len(absent) == len(causes) and y.code.any():
        raise InputError(f"y needs the causes that the model was fitted to, {list(causes)}, got {list(y.causes)}")
    return y.replace(causes=[*y.causes, *absent])


def censoring_covariates(y: Outcome, censoring: Any, X: Any) -> tuple[Covariates, Floats] | None:
    """X as "auto" takes it; None if it is no table. It may hold y too, if the model picks its columns."""
    if isinstance(censoring, str) and censoring == "auto":
        with suppress(InputError):
            table = without_outcome(as_table(X), y)[0]
            covariates = Covariates.of(table)
            return covariates, covariates.codes(table, allow_missing=True)
    return None


def scoring_weights(y: Outcome, censoring: Any, until: float, risks: list[Floats], X: Any) -> Any:
    """The censoring model of a score, or None."""
    return choose_censoring(y, censoring, until=until, risks=risks, X=censoring_covariates(y, censoring, X)).model
