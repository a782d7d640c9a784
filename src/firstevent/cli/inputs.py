"""The columns that a command needs from its file."""

from collections.abc import Sequence

from firstevent.cli.options import FileOptions
from firstevent.cli.terminal import say
from firstevent.files import inputs
from firstevent.files.formats import Layout
from firstevent.files.inputs import categories, spelt_as, split

__all__ = ["Inputs", "categories", "input_files", "spelt_as", "split"]


class Inputs(inputs.Inputs):
    """A file, read as the options say."""

    def __init__(self, file: str, expected: Sequence[str], options: FileOptions) -> None:
        layout = Layout(options.sheet, options.encoding, options.separator, options.decimal)
        super().__init__(file, expected, layout, drop_missing=options.drop_missing, say=say)


def input_files(*names: str) -> list[str]:
    """The files among `names` and behind standard input, none of which may be written over."""
    return ["/dev/stdin" if name == "-" else name for name in names]
