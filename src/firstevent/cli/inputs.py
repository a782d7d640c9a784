"""Opening a command's file."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from firstevent.cli.options import FileOptions, OutcomeOptions
from firstevent.cli.terminal import say
from firstevent.core.arguments import current_voice
from firstevent.files.follow_up import FollowUp, OutcomeColumns
from firstevent.files.formats import Layout
from firstevent.files.inputs import Inputs
from firstevent.files.long_inputs import LongInputs


def open_table(file: str, expected: Sequence[str], reading: FileOptions, **long: Any) -> Inputs:
    """The table in `file`, among whose columns are the `expected`."""
    layout = Layout(reading.sheet, reading.encoding, reading.separator, reading.decimal)
    kind = LongInputs if long else Inputs
    inputs = kind(file, expected, layout, drop_missing=reading.drop_missing, say=say, **long)
    current_voice().row = inputs.row_name
    return inputs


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
