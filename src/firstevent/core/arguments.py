"""How a message names the argument that would settle it, in Python or on the command line."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

NO_VALUE: Any = object()

Speller: TypeAlias = Callable[[str, Any], str]
"""Spells an argument, given its name in Python and a value, which may be `NO_VALUE`."""


def _in_python(name: str, value: Any) -> str:
    return name if value is NO_VALUE else f"{name}={value!r}"


_spellers: list[Speller] = [_in_python]  # shared by all threads, as a command's threads speak with one voice


def argument(name: str, value: Any = NO_VALUE) -> str:
    """The argument `name` as the user would write it: ``decimal`` or, with a value, ``decimal=','``."""
    return _spellers[-1](name, value)


@contextmanager
def arguments_spelt(speller: Speller) -> Iterator[None]:
    """Within the block, messages spell arguments with `speller`."""
    _spellers.append(speller)
    try:
        yield
    finally:
        _spellers.pop()
