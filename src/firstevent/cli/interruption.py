"""Stopping a command promptly, and leaving nothing behind."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from firstevent.cli.terminal import say
lazy from firstevent.files.atomic import discard_drafts

GRACE = 1.0
"""Seconds for which a command may tidy up by itself."""

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Signalled(KeyboardInterrupt):
    """Libraries know to pass a `KeyboardInterrupt` on, and to stop their workers."""


@contextmanager
def interruptible() -> Iterator[None]:
    """End the block at Ctrl-C, SIGTERM or SIGHUP, and exit with 128 plus the signal's number."""
    try:
        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                _listen(stack)
            yield
    except KeyboardInterrupt as stop:
        say("Interrupted.")
        raise SystemExit(128 + (stop.args[0] if isinstance(stop, _Signalled) else signal.SIGINT)) from None


def _listen(stack: ExitStack) -> None:
    """Python runs a handler only between its own steps, so a second thread watches over long compiled ones."""
    hears, tells = socket.socketpair()
    tells.setblocking(False)
    ended = threading.Event()
    threading.Thread(target=_watch, args=(hears, ended), daemon=True).start()
    stack.enter_context(tells)
    stack.callback(ended.set)
    stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(tells.fileno()))
    for number in _SIGNALS:
        if signal.getsignal(number) not in (signal.SIG_IGN, None):  # as under nohup
            stack.callback(signal.signal, number, signal.signal(number, _raise))


def _raise(number: int, _: Any) -> None:
    raise _Signalled(number)


def _watch(hears: socket.socket, ended: threading.Event) -> None:
    with hears:  # open to the end, since further signals are written to it
        while (heard := hears.recv(1)) and heard[0] not in _SIGNALS:
            pass
        if heard and not ended.wait(GRACE):
            with suppress(Exception):
                _tidy_up()
            os._exit(128 + heard[0])


def _tidy_up() -> None:
    discard_drafts()
    if multiprocessing := sys.modules.get("multiprocessing"):
        for worker in multiprocessing.active_children():
            worker.terminate()
    say("Interrupted.")
