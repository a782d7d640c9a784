"""Opening a command's file."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from firstevent.cli.options import CrossValidate, FileOptions, Fit, Recalibrate, Validate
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
    options: Validate | Fit | CrossValidate | Recalibrate, expected: Sequence[str], causes: Sequence[str]
) -> FollowUp:
    """The command's table, with its outcome. `causes` are those that the user has named."""
    columns = OutcomeColumns(**{name: value for name, value in asdict(options.outcome).items() if value is not None})
    expected, long = [*columns.names.values(), *expected], {}
    if isinstance(options, Validate | Fit) and (number := options.imputation.imputation) is not None:
        expected, long = [*expected, number], {"imputation": number, "id": columns.id}
    return FollowUp(open_table(options.file, expected, options.reading, **long), columns, causes)
