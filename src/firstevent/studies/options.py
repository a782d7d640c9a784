"""What a report is asked for, checked before any work is done."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from firstevent.core.arguments import argument
from firstevent.core.checks import check_count, check_time, common_index
from firstevent.core.covariates import Covariates
from firstevent.core.errors import InputError
from firstevent.core.imputed import Imputed
from firstevent.core.labels import plain_list
from firstevent.core.leakage import without_outcome
from firstevent.core.limits import MAX_RESAMPLES, MAX_ROWS
from firstevent.core.outcome import Outcome
from firstevent.core.predictions import Predictions
from firstevent.core.tables import as_table, count_rows, named_columns
from firstevent.core.types import Cause, Floats, Ints
from firstevent.core.variable_arguments import variables_of
from firstevent.core.variables import Variable
from firstevent.estimation.censoring import CoxCensoring
from firstevent.metrics.classification import round_thresholds
from firstevent.metrics.grouped import Grouping, check_grouping
from firstevent.metrics.treatment_rule import check_thresholds
from firstevent.report import provenance
from firstevent.resampling.bands import MIN_RESAMPLES

SOURCES = ("external", "held-out", "cross-validated", "apparent")


@dataclass(frozen=True, eq=False)
class Options:
    """The arguments that all reports share; see `validate`.

    `X_is_optional` says that X came for the models' sake, so that one the report cannot read is no error.
    `missing` is the imputed input whose pattern of missing values is shown.
    `thresholds_at` holds, for each cause and horizon, the `thresholds` or else round ones; see `suited_to`.
    """

    y: Outcome
    X: Any = None
    X_is_optional: bool = False
    groups: Grouping = 10
    variables: Sequence[Variable] = ()
    thresholds: Floats | None = None
    thresholds_at: Mapping[tuple[Any, ...], Floats] = field(default_factory=dict)
    n_resamples: int = 200
    random_state: int = 0
    censoring: str | CoxCensoring = "auto"
    source: str | None = None
    population: str | None = None
    time_unit: str | None = None
    notes: Sequence[str] = ()
    cause_names: Mapping[Cause, str] | None = None
    missing: Imputed | None = None
    n_left_out: int = 0

    def __post_init__(self) -> None:
        check_grouping(self.groups)
        if self.n_resamples != 0:
            check_count(self.n_resamples, f"{argument('n_resamples')}, unless 0,", MIN_RESAMPLES, MAX_RESAMPLES)
        check_count(self.random_state, "random_state", 0, 2**63 - 1)
        is_named = isinstance(self.censoring, str) and self.censoring in ("auto", "marginal")
        if not (is_named or isinstance(self.censoring, CoxCensoring)):
            raise InputError(f"censoring needs 'auto', 'marginal' or a CoxCensoring, got {self.censoring!r}")
        if self.source is not None and self.source not in SOURCES:
            raise InputError(f"{argument('source')} needs one of {list(SOURCES)}, got {self.source!r}")
        for name, text in [("population", self.population), ("time_unit", self.time_unit)]:
            if text is not None and not isinstance(text, str):
                raise InputError(f"{name} needs text, got {text!r}")
        if isinstance(self.notes, str) or not all(isinstance(note, str) for note in self.notes):
            raise InputError(f"notes needs a list of sentences, got {self.notes!r}")
        check_count(self.n_left_out, "n_left_out", 0, MAX_ROWS)
        _ = self.names_of_causes, self.covariates

    @classmethod
    def of(
        cls, y: Outcome, X: Any, *, by: Any, centre: Any, thresholds: Any, index: Any = None, **settings: Any
    ) -> Options:
        """Check the arguments as a study takes them. Pandas inputs need the predictions' `index`."""
        columns = X
        if isinstance(X, Imputed):  # only what is the same in every imputation can define a slice
            columns = (
                None
                if (table := named_columns(X[0])) is None
                else table.drop(columns=X.missing.columns[X.missing.any()], errors="ignore")
            )
        variables = variables_of(y, by, centre, columns, common_index(y.index if index is None else index, X=X))
        return cls(
            y,
            X,
            variables=variables,
            thresholds=None if thresholds is None else check_thresholds(thresholds),
            **settings,
        )

    def suited_to(self, predictions: Predictions) -> Options:
        """Settle `thresholds_at`, so that all models, imputations and slices are judged at the same thresholds."""
        settled = {
            keys[0][1:]: round_thresholds([predictions.risks[key][0] for key in keys])
            if self.thresholds is None
            else self.thresholds
            for keys in predictions.rivals(with_rankings=False)
        }
        if self.thresholds is not None and not settled:
            raise InputError(f"{argument('thresholds')} needs risks to apply to, but a Ranking gives none")
        other = copy.copy(self)  # keeps the covariates that have been read
        object.__setattr__(other, "thresholds_at", settled)
        return other

    def of_imputation(self, number: int) -> Options:
        """The same options with one imputation's X."""
        return replace(self, X=self.X[number]) if isinstance(self.X, Imputed) else self

    @cached_property
    def names_of_causes(self) -> dict[Cause, str]:
        """`cause_names`, by the causes as `y` spells them."""
        names = {} if self.cause_names is None else self.cause_names
        if not isinstance(names, Mapping) or not all(isinstance(name, str) and name.strip() for name in names.values()):
            raise InputError(f"cause_names needs a name for each code, such as {{1: 'relapse'}}, got {names!r}")
        if len(set(names.values())) < len(names):
            raise InputError(f"{argument('cause_names')} needs a different name for each cause, got {names!r}")
        return {self.y.causes[self.y.cause_code(cause) - 1]: name for cause, name in names.items()}

    @cached_property
    def table(self) -> tuple[Any, list[str]]:
        """X, or its first imputation, without the columns that give the outcome away; and their names."""
        return without_outcome(as_table(self.X[0] if isinstance(self.X, Imputed) else self.X), self.y)

    @cached_property
    def covariates(self) -> tuple[Covariates, Floats] | str:
        """The columns of `table` and its coded values, or why there are none."""
        if self.X is None:
            return "no covariates were given"
        check_covariate_rows(self.y, self.X[0] if isinstance(self.X, Imputed) else self.X)
        try:
            table, left_out = self.table
            if left_out and not table.shape[1]:
                return "the covariates hold nothing but the outcome"
            covariates = Covariates.of(table)
            return covariates, covariates.codes(table, allow_missing=True)
        except InputError as error:
            if not self.X_is_optional:
                raise
            return f"the covariates could not be read ({error})"

    def coded(self, rows: Ints | slice = slice(None)) -> tuple[Covariates, Floats] | None:
        """`covariates` for some rows, or None."""
        return None if isinstance(self.covariates, str) else (self.covariates[0], self.covariates[1][rows])

    @property
    def all_notes(self) -> list[str]:
        """The user's notes, and ours on what was done to the variables and covariates."""
        left_out = self.table[1] if "table" in vars(self) else []
        ours = [provenance.outcome_left_out(left_out)] if left_out else []
        return [*self.notes, *ours, *(note for variable in self.variables for note in variable.notes)]


def check_covariate_rows(y: Outcome, X: Any) -> None:
    """Raise unless X, in any form that a model may take, has the rows of `y`."""
    y.check_rows(X if isinstance(X, pd.DataFrame) else range(count_rows(X)), "X")


def chosen_horizons(y: Outcome, horizon: Any) -> list[float]:
    """One horizon or several, checked against follow-up, in ascending order."""
    horizons = [] if horizon is None else [check_time(each) for each in plain_list(horizon)]
    if not horizons or len(set(horizons)) < len(horizons):
        raise InputError(f"{argument('horizon')} needs a time, or a list of distinct times, got {horizon!r}")
    return sorted(y.timeline.check_horizon(each) for each in horizons)


def chosen_causes(y: Outcome, cause: Any) -> list[Cause]:
    """One cause or several as `y` spells them; all of them if `cause` is None."""
    causes = list(y.causes) if cause is None else [y.causes[y.cause_code(each) - 1] for each in plain_list(cause)]
    if not causes or len(set(causes)) < len(causes):
        raise InputError(
            f"{argument('cause')} needs a cause, or a list of distinct ones among {list(y.causes)}, got {cause!r}"
        )
    return causes
