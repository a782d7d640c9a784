"""What a report is asked for, checked before any work is done."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from firstevent.core.checks import check_count, check_time, common_index
from firstevent.core.covariates import Covariates, as_table
from firstevent.core.errors import InputError
from firstevent.core.labels import factorise, in_order, plain_list
from firstevent.core.limits import MAX_GROUPS, MAX_RESAMPLES
from firstevent.core.outcome import Outcome
from firstevent.core.types import Cause, Floats, Ints
from firstevent.estimation.censoring import CoxCensoring
from firstevent.metrics.grouped import Grouping, check_grouping
from firstevent.resampling.bands import MIN_RESAMPLES

SOURCES = ("external", "held-out", "cross-validated", "apparent")
SMALLEST_SUBGROUP = 5


@dataclass(frozen=True, eq=False)
class Options:
    """The arguments that all reports share; see `validate`.

    `X_is_optional` says that X came for the models' sake, so that one the report cannot read is no error.
    """

    y: Outcome
    X: Any = None
    X_is_optional: bool = False
    groups: Grouping = 10
    by: Any = None
    n_resamples: int = 200
    random_state: int = 0
    censoring: str | CoxCensoring = "auto"
    source: str | None = None
    population: str | None = None
    time_unit: str | None = None
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_grouping(self.groups)
        if self.n_resamples != 0:
            check_count(self.n_resamples, "n_resamples, unless 0,", MIN_RESAMPLES, MAX_RESAMPLES)
        check_count(self.random_state, "random_state", 0, 2**63 - 1)
        is_named = isinstance(self.censoring, str) and self.censoring in ("auto", "marginal")
        if not (is_named or isinstance(self.censoring, CoxCensoring)):
            raise InputError(f"censoring needs 'auto', 'marginal' or a CoxCensoring, got {self.censoring!r}")
        if self.source is not None and self.source not in SOURCES:
            raise InputError(f"source needs one of {list(SOURCES)}, got {self.source!r}")
        for name, text in [("population", self.population), ("time_unit", self.time_unit)]:
            if text is not None and not isinstance(text, str):
                raise InputError(f"{name} needs text, got {text!r}")
        if isinstance(self.notes, str) or not all(isinstance(note, str) for note in self.notes):
            raise InputError(f"notes needs a list of sentences, got {self.notes!r}")
        common_index(self.y.index, X=self.X, by=self.by)
        _ = self.subgroups, self.covariates

    @cached_property
    def covariates(self) -> tuple[Covariates, Floats] | str:
        """The columns of X and its coded values, or why there are none."""
        if self.X is None:
            return "no covariates were given"
        check_covariate_rows(self.y, self.X)
        try:
            covariates = Covariates.of(self.X)
            return covariates, covariates.codes(self.X, allow_missing=True)
        except ValueError as error:
            if not self.X_is_optional:
                raise
            return f"the covariates could not be read ({error})"

    @cached_property
    def subgroups(self) -> tuple[str, list[str], Ints] | None:
        """The name of `by`, its labels, and each row's number among them, in time order.

        Labels held by fewer than five people are pooled, so that no row of the report is one person's.
        """
        if self.by is None:
            return None
        if isinstance(self.by, str):
            raise InputError(f"by needs one label per person, such as a column, got the text {self.by!r}")
        self.y.check_rows(self.by, "by")
        number, found = factorise(self.by, "by")
        if len(found) > MAX_GROUPS:
            raise InputError(f"by needs at most {MAX_GROUPS:,} distinct labels, got {len(found):,}")
        labels = plain_list(found)
        large = in_order(label for label, n in zip(labels, np.bincount(number), strict=True) if n >= SMALLEST_SUBGROUP)
        place = {label: i for i, label in enumerate(large)}
        number = np.array([place.get(label, len(large)) for label in labels], np.int16)[number]
        rare = [f"(labels with fewer than {SMALLEST_SUBGROUP} people)"] * (len(large) < len(labels))
        return (
            str(getattr(self.by, "name", None) or "subgroup"),
            [*map(str, large), *rare],
            self.y.timeline.sort(number),
        )


def check_covariate_rows(y: Outcome, X: Any) -> None:
    """Raise unless X, in any form that a model may take, has the rows of `y`."""
    table = as_table(X) if isinstance(X, dict) else X
    y.check_rows(range(table.shape[0]) if sparse.issparse(table) else table, "X")


def chosen_horizons(y: Outcome, horizon: Any) -> list[float]:
    """One horizon or several, checked against follow-up, in ascending order."""
    horizons = [] if horizon is None else [check_time(each) for each in plain_list(horizon)]
    if not horizons or len(set(horizons)) < len(horizons):
        raise InputError(f"horizon needs a time, or a list of distinct times, got {horizon!r}")
    return sorted(y.timeline.check_horizon(each) for each in horizons)


def chosen_causes(y: Outcome, cause: Any) -> list[Cause]:
    """One cause or several as `y` spells them; all of them if `cause` is None."""
    causes = list(y.causes) if cause is None else [y.causes[y.cause_code(each) - 1] for each in plain_list(cause)]
    if not causes or len(set(causes)) < len(causes):
        raise InputError(f"cause needs a cause, or a list of distinct ones among {list(y.causes)}, got {cause!r}")
    return causes
