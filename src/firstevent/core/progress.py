"""The one progress bar. Long steps name their stage, which is shown on standard error if someone has asked."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass

PATIENCE = 1.0
"""Seconds before anything is shown, so that quick work is silent."""

_WIDTH = 24


@dataclass
class Stage:
    """A step of some work, with the number of its parts that are done, if it counts them."""

    title: str
    total: int | None = None
    done: int = 0

    def update(self, done: int) -> None:
        """Record that `done` parts are done."""
        self.done = done

    @property
    def has_parts(self) -> bool:
        """Whether it has several parts to count."""
        return (self.total or 0) > 1

    def __str__(self) -> str:
        if not (self.total and self.has_parts):
            return self.title
        filled = _WIDTH * min(self.done, self.total) // self.total
        return f"{self.title} [{'#' * filled:-<{_WIDTH}}] {self.done:,}/{self.total:,}"


class _Display:
    """Shows the stage in hand: as one line that is redrawn on a terminal, and as a line for each stage in a log."""

    def __init__(self) -> None:
        self.stream, self.started = sys.stderr, time.monotonic()
        self.redraws = self.stream.isatty()
        self.stages: list[Stage] = []
        self.lock, self.closed = threading.RLock(), threading.Event()
        self.drawn, self.logged = 0, set[str]()

    def follow(self) -> None:
        """Draw until closed. This has a thread of its own, so that the clock runs on during a compiled loop."""
        wait = PATIENCE
        while not self.closed.wait(wait):
            wait = 0.2
            with self.lock:
                if self.stages:
                    self._draw(next((each for each in self.stages if each.has_parts), self.stages[-1]))

    def _draw(self, stage: Stage) -> None:
        if self.redraws:
            line = f"{stage} {time.monotonic() - self.started:.0f} s"[:79]
            self.write(f"\r{line:<{self.drawn}}")
            self.drawn = len(line)
        elif stage.title not in self.logged:
            self.logged.add(stage.title)
            self.write(f"{stage.title}...\n")

    def erase(self) -> None:
        if self.drawn:
            self.write(f"\r{'':<{self.drawn}}\r")
            self.drawn = 0

    def write(self, text: str) -> None:
        try:
            print(text, end="", file=self.stream, flush=True)
        except OSError, ValueError:  # nobody is watching any more
            self.closed.set()


_DISPLAY: ContextVar[_Display | None] = ContextVar("display", default=None)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show the stages of the work in the block."""
    if _DISPLAY.get() is not None or sys.stderr is None:
        yield
        return
    token = _DISPLAY.set(display := _Display())
    thread = threading.Thread(target=display.follow, daemon=True)
    thread.start()
    try:
        yield
    finally:
        display.closed.set()
        thread.join()
        display.erase()
        _DISPLAY.reset(token)


@contextmanager
def stage(title: str, total: int | None = None, *, shown: bool = False) -> Iterator[Stage]:
    """Name the work in the block. It is seen within `showing_progress`, or anyway if `shown`.

    A stage that counts its parts leaves its last count behind, unless it is itself a part of such a stage.
    """
    step = Stage(title, total)
    with showing_progress() if shown else nullcontext():
        if (display := _DISPLAY.get()) is None:
            yield step
            return
        with display.lock:
            display.stages.append(step)
        try:
            yield step
        finally:
            with progress_hidden():
                display.stages.pop()
        if step.has_parts and not any(outer.has_parts for outer in display.stages):
            with progress_hidden():
                display.write(f"{step}\n")


@contextmanager
def progress_hidden() -> Iterator[None]:
    """Keep the bar out of the way of what the block prints."""
    if (display := _DISPLAY.get()) is None:
        yield
        return
    with display.lock:
        display.erase()
        yield
