"""Reading the values of options: names of files, pairs and shares."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from firstevent.core.errors import InputError
from firstevent.files.inputs import split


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
