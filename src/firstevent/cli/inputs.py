"""Opening a command's file, and reading the values of its options."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

import firstevent as fe
from firstevent.cli.options import FileOptions, ImputationOptions, OutcomeOptions
from firstevent.cli.terminal import say
from firstevent.core.errors import InputError
from firstevent.core.outcome import Outcome
from firstevent.files.follow_up import FollowUp, OutcomeColumns
from firstevent.files.formats import Layout
from firstevent.files.inputs import Inputs, split
from firstevent.files.long_inputs import LongInputs


def open_table(file: str, expected: Sequence[str], reading: FileOptions, **long: Any) -> Inputs:
    """The table in `file`, among whose columns are the `expected`."""
    layout = Layout(reading.sheet, reading.encoding, reading.separator, reading.decimal)
    kind = LongInputs if long else Inputs
    return kind(file, expected, layout, drop_missing=reading.drop_missing, say=say, **long)


def open_cohort(
    file: str,
    expected: Sequence[str],
    causes: Sequence[str],
    outcome: OutcomeOptions,
    reading: FileOptions,
    imputation: str | None = None,
) -> FollowUp:
    """A table with an outcome. `causes` are those that the user has named."""
    columns = OutcomeColumns(**{name: value for name, value in asdict(outcome).items() if value is not None})
    long = {} if imputation is None else {"imputation": imputation, "id": outcome.id}
    expected = [*columns.names.values(), *expected, *([] if imputation is None else [imputation])]
    return FollowUp(open_table(file, expected, reading, **long), columns, causes)


class Imputing:
    """What ``--impute`` asks for: the auxiliary columns, and then the imputations."""

    def __init__(self, follow_up: FollowUp, options: ImputationOptions, features: Sequence[int]) -> None:
        if options.impute is not None and options.imputation is not None:
            raise InputError("--impute draws imputations and --imputation reads them, so give only one")
        if options.auxiliary and options.impute is None:
            raise InputError("--auxiliary needs --impute")
        if options.impute is not None and not features:
            raise InputError("--impute fills in the predictors of a --model. Risks and scores cannot be imputed")
        self.inputs, self.m = follow_up.inputs, options.impute
        if options.imputation is None:
            self.inputs.imputable = set() if self.m else {self.inputs.table.names[j] for j in features}
        self.positions = [j for j in self.inputs.find(options.auxiliary, "--auxiliary") if j not in features]
        follow_up.keep_out(self.positions, "auxiliary")

    def completed(self, X: Any, y: Outcome, seed: int, by: Any = None, centre: Any = None) -> Any:
        """`X` itself or, if that is asked for and it has gaps, its imputations."""
        if self.m is None:
            return X
        if not X.isna().any(axis=None):
            say("No predictor is missing, so nothing is imputed.")
            return X
        others = {**self.inputs.covariates(self.positions), **(by or {})}
        extra = pd.DataFrame({name: values for name, values in others.items() if name not in X}, X.index)
        tables = fe.impute(pd.concat([X, extra], axis=1), y, self.m, seed, centre=centre).select(list(X))
        used = "".join(f", {name}" for name in [*extra, *([] if centre is None else ["the centre"])])
        self.inputs.note(f"Imputed {self.m} times by chained equations, from the predictors{used} and the outcome.")
        return tables.map(lambda table: _with_attributes(table, X))


def _with_attributes(table: pd.DataFrame, original: pd.DataFrame) -> pd.DataFrame:
    table.attrs = original.attrs  # the codes behind value labels
    return table


def input_files(*names: str) -> list[str]:
    """The files among `names` and behind standard input, none of which may be written over."""
    return ["/dev/stdin" if name == "-" else name for name in names]


def named_by_file(paths: Iterable[str], flag: str) -> dict[str, str]:
    """Each path under a short name: its stem, or else as much of it as tells it from the others."""
    paths = list(paths)
    if len(set(paths)) < len(paths):
        raise InputError(f"{flag} names {max(paths, key=paths.count)} twice")
    for name in (lambda path: path.stem, lambda path: path.parent.name, lambda path: path.name):
        if len(named := {name(Path(path)): path for path in paths}) == len(paths) and all(named):
            return named
    return {path: path for path in paths}


def pairs(texts: Sequence[str] | None, flag: str, form: str) -> dict[str, str]:
    """The values of an option that is repeated as ``NAME=VALUE``."""
    found: dict[str, str] = {}
    for text in texts or []:
        name, equals, value = map(str.strip, text.partition("="))
        if not (name and equals and value):
            raise InputError(f"{flag} needs {form}, got {text!r}")
        if name in found:
            raise InputError(f"{flag} gives {name!r} twice")
        found[name] = value
    return found


def shares(texts: Sequence[str] | None, flag: str) -> list[float]:
    """The values of an option such as ``0.075`` or ``7.5%``, which may be repeated or hold commas."""
    try:
        values = [float(text[:-1].strip() + "e-2" if text.endswith("%") else text) for text in split(texts)]
    except ValueError:
        values = []
    if texts and not (values and all(0 <= value <= 1 for value in values)):
        raise InputError(f"{flag} needs numbers from 0 to 1, written as 0.075 or 7.5%, got {', '.join(texts)!r}")
    return values
