"""How a message names an argument or a row, in Python or on the command line."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, SupportsInt

NO_VALUE = sentinel("NO_VALUE")


@dataclass
class Voice:
    """The user's own terms. By default they are Python's.

    Attributes
    ----------
    option : spells an argument, given its name in Python and a value or `NO_VALUE`; None if there is no such option
    row : names a row, given its position and the number of rows; None if those are not the rows of the user's file
    """

    option: Callable[[str, Any], str | None] | None = None
    row: Callable[[int, int], str | None] | None = None


_voices = [Voice()]  # shared by all threads, as a command's threads speak with one voice


@contextmanager
def speaking(voice: Voice) -> Iterator[None]:
    """Within the block, messages are in this `voice`."""
    _voices.append(voice)
    try:
        yield
    finally:
        _voices.pop()


def current_voice() -> Voice:
    """The voice that messages are in."""
    return _voices[-1]


@contextmanager
def argument_called(name: str, spelling: str) -> Iterator[None]:
    """Within the block, a command's messages call the argument `name` by this `spelling`."""
    outer = current_voice().option or (lambda *_: None)
    with speaking(replace(current_voice(), option=lambda it, value: spelling if it == name else outer(it, value))):
        yield


def argument(name: str, value: Any = NO_VALUE) -> str:
    """The argument `name` as the user would write it: ``decimal`` or, with a value, ``decimal=','``."""
    option = current_voice().option
    return (option and option(name, value)) or (name if value is NO_VALUE else f"{name}={value!r}")


def is_offered(name: str) -> bool:
    """Whether the user has a way to give the argument `name`. A command has options for only some."""
    option = current_voice().option
    return option is None or option(name, NO_VALUE) is not None


def row_name(position: SupportsInt, n_rows: int) -> str:
    """The row at `position` among `n_rows` as the user knows it, such as ``line 9`` of a file."""
    row = current_voice().row
    return (row and row(int(position), n_rows)) or f"row {position} (counting from 0)"
