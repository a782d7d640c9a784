"""The options that ``validate`` and ``cross-validate`` share, as arguments of the library."""

from typing import Any

import numpy as np
import pandas as pd

from firstevent.cli.options import ReportOptions
from firstevent.cli.values import pairs, shares
from firstevent.core.checks import check_choice
from firstevent.core.outcome import Outcome
from firstevent.files.column import Column
from firstevent.files.event_codes import chosen_causes
from firstevent.files.follow_up import FollowUp
from firstevent.files.inputs import categories, split
from firstevent.studies.options import SOURCES


def context_columns(options: ReportOptions) -> list[str]:
    """The names of the columns that the options ask for."""
    return [*split(options.by), *split(options.covariates), *([] if options.centre is None else [options.centre])]


class Context:
    """The options of a report, and the positions of the columns that they name."""

    def __init__(self, follow_up: FollowUp, options: ReportOptions) -> None:
        check_choice(options.censoring, "censoring", ("auto", "marginal"))
        if options.source is not None:
            check_choice(options.source, "source", SOURCES)
        self.follow_up, self.options, inputs = follow_up, options, follow_up.inputs
        self.groups = int(options.groups) if options.groups.isdecimal() else shares([options.groups], "--groups")
        self.thresholds = shares(options.thresholds, "--threshold") or None
        self.by = inputs.find(options.by, "--by")
        self.centre = [] if options.centre is None else [inputs.table.find(options.centre, "--centre")]
        self.covariates = inputs.find(options.covariates, "--censoring-covariate")
        for role, positions in {"by": self.by, "centre": self.centre, "censoring_covariate": self.covariates}.items():
            follow_up.keep_out(positions, role)

    @property
    def complete(self) -> list[int]:
        """The columns that need a value in every row. Gaps in a subgroup are a level, unless rows may be dropped."""
        return [*self.centre, *(self.by if self.follow_up.inputs.drop_missing else [])]

    def arguments(self, y: Outcome) -> dict[str, Any]:
        """What every kind of report takes, once the columns are read."""
        inputs, options = self.follow_up.inputs, self.options
        inputs.notes += options.notes or []
        return {
            "groups": self.groups,
            "by": {inputs.columns[j].name: _levels(inputs.columns[j]) for j in self.by} or None,
            "centre": _levels(inputs.columns[self.centre[0]]) if self.centre else None,
            "thresholds": self.thresholds,
            "n_resamples": options.resamples,
            "censoring": options.censoring,
            "population": options.population,
            "time_unit": self.follow_up.outcome.time_unit,
            "cause_names": cause_names(options.cause_names, y.causes),
            "notes": inputs.notes,
            "n_left_out": inputs.n_left_out,
        }


def cause_names(texts: list[str] | None, causes: Any) -> dict[Any, str] | None:
    """The values of ``--cause-name``, by the `causes` as they are spelt."""
    named = pairs(texts, "--cause-name", "CODE=NAME")
    return {chosen_causes([code], causes, "cause_names")[0]: name for code, name in named.items()} or None


def _levels(column: Column) -> Any:
    """Numbers stay numbers, so that a report sees their order."""
    labels = categories(column.by_value_labels())
    has_text = any(isinstance(label, str) for label in labels.categories)
    return pd.Series(labels if has_text or column.missing.any() else np.array(labels.categories.tolist())[labels.codes])
