"""Predicted curves in files: columns of the cohort's own table, or a long table beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.arguments import argument
from firstevent.core.curve_tables import wide_columns
from firstevent.core.curves import Curves
from firstevent.core.errors import InputError
from firstevent.core.types import Cause
from firstevent.files.event_codes import chosen_causes
from firstevent.files.formats import Layout
from firstevent.files.inputs import Inputs, spelt_as
from firstevent.files.numbers import numbers
from firstevent.files.risks import read_risks
from firstevent.files.spelling import as_label, folded


@dataclass(frozen=True)
class CurveReader:
    """How to read curves. `present` are the outcome's causes and `named` those that the user has named.

    `time`, `risk` and `cause` are the columns of a long table. Without `cause`, one of that name is used if it exists.
    """

    present: Sequence[Cause]
    named: Sequence[str]
    percent: bool
    between: str
    time: str
    risk: str
    cause: str | None

    def find_wide(self, inputs: Inputs, pattern: str) -> dict[tuple[Cause, float], int]:
        """The position of the column of each cause and time that `pattern` matches."""
        only = None if "{cause}" in pattern else self._only_cause(pattern)
        found: dict[tuple[Cause, float], int] = {}
        for name, (cause, time) in wide_columns(inputs.table.names, pattern, only).items():
            j = inputs.table.find(name, argument("curves"))
            if found.setdefault((self._as_present(cause), time), j) != j:
                raise InputError(f"{argument('curves', pattern)} matches {name!r} and another of that cause and time")
        return found

    def read_wide(self, inputs: Inputs, found: dict[tuple[Cause, float], int]) -> Curves:
        """The curves in the columns `found`, once they are read."""
        risks = read_risks(inputs, found.values(), self.percent)
        table = {f"{cause} at {time!r}": risk for (cause, time), risk in zip(found, risks, strict=True)}
        return Curves.from_wide(table, "{cause} at {time}", between=self.between)

    def read_long(self, path: str, id: str, people: pd.Categorical, cohort: Inputs) -> Curves:
        """The curves in the file `path` of the `people`, whom its column `id` identifies."""
        own = cohort.table.layout
        names = {"id": id, "curve_time": self.time, "curve_risk": self.risk}
        inputs = Inputs(path, list(names.values()), Layout(encoding=own.encoding, decimal=own.decimal), say=cohort.say)
        if self.cause is not None or "cause" in map(folded, inputs.table.names):
            names["curve_cause"] = self.cause or "cause"
        at = {role: inputs.table.find(name, argument(role)) for role, name in names.items()}
        inputs.read(at.values())
        (risk,) = read_risks(inputs, [at["curve_risk"]], self.percent)
        table: dict[str, Any] = {"risk": risk, "time": numbers(inputs.columns[at["curve_time"]])}
        table["id"] = _identifiers(inputs.columns[at["id"]].labels())
        if "curve_cause" in at:
            causes = inputs.columns[at["curve_cause"]].labels(numeric=True)
            table["cause"] = causes.rename_categories(self._as_present)
        which: dict[str, Any] = {"cause": "cause"} if "cause" in table else {"causes": self._only_cause(path)}
        cohort.notes += inputs.notes
        return Curves.from_long(pd.DataFrame(table), ids=_identifiers(people), between=self.between, **which)

    def _as_present(self, label: Any) -> Any:
        return label if (cause := spelt_as(str(label), self.present)) is None else cause

    def _only_cause(self, spec: str) -> Cause:
        if len(causes := chosen_causes(self.named, self.present)) != 1:
            raise InputError(
                f"{argument('curves', spec)} does not say which cause each risk is of, so it needs exactly one "
                f"{argument('cause')}, among {list(self.present)}"
            )
        return causes[0]


def _identifiers(labels: pd.Categorical) -> Any:
    """Spelt alike whether a file holds 7, 7.0 or the text "7"."""
    return np.array([str(as_label(label)) for label in labels.categories], object)[labels.codes]
