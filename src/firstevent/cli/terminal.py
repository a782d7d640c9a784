"""What is printed. Users' text is written as it is, never read as markup."""

import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from firstevent.core.errors import InputError
from firstevent.core.progress import progress_hidden

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str) -> None:
    """Tell the user about the run, on standard error."""
    with suppress(InputError), writing(sys.stderr):
        print(_CONTROL.sub("", text), file=sys.stderr, flush=True)


def show(text: str) -> None:
    """Print a result, on standard output."""
    with writing(sys.stdout):
        print(_CONTROL.sub("", text), flush=True)


def send(data: bytes) -> None:
    """Write to standard output for another program, whatever the terminal's encoding."""
    with writing(sys.stdout):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


@contextmanager
def writing(stream: TextIO) -> Iterator[None]:
    """A reader that has seen enough, as ``head`` soon has, must not cost the user the files still to be written."""
    try:
        with progress_hidden():
            yield
    except OSError as error:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"cannot write to standard output: {error.strerror or error}") from None


@contextmanager
def mistakes_explained() -> Iterator[None]:
    """Turn bad input into a message and exit status 2, and warnings into plain lines. Our own faults are not hidden."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            yield
    except InputError as error:
        say(f"Error: {error}")
        raise SystemExit(2) from None
    except MemoryError:
        say("Error: this machine has too little memory for these data")
        raise SystemExit(2) from None
    except Exception as error:
        error.add_note("This is a fault in firstevent, not in your input. Please report it with the lines above.")
        raise


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say(f"Warning: {message}")
