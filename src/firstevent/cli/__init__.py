"""The command line."""

import gc
import io
import sys
from collections.abc import Sequence

from firstevent.cli.memory import reuse_freed_memory


def main(arguments: Sequence[str] | None = None) -> None:
    """Run ``firstevent``, and exit: with 0, with 2 after a user's mistake, or with 130 after Ctrl-C."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if arguments is None:  # the process is ours
        reuse_freed_memory()
    try:
        from firstevent.cli.app import app

        app(arguments, prog_name="firstevent")
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    finally:
        if arguments is None:  # the process is ending, and need not sweep its objects on the way out
            gc.freeze()
