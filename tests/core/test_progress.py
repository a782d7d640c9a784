"""Progress is silent unless asked for, and names the stage."""

import io
import sys
import time

import pytest

from firstevent.core import progress
from firstevent.core.progress import showing_progress, stage


def test_nothing_is_shown_unasked(capsys):
    with stage("Refitting", 3) as step:
        step.update(3)
    assert capsys.readouterr() == ("", "")


def test_only_the_outer_count_is_left_behind(capsys):
    with stage("Refitting", 4, shown=True) as step, stage("Boosting", 10):
        step.update(2)
    assert capsys.readouterr().err.splitlines()[-1] == "Refitting [############------------] 2/4"


@pytest.mark.parametrize("terminal", [False, True])
def test_a_long_stage_is_named(monkeypatch, terminal):
    screen = type("Screen", (io.StringIO,), {"isatty": lambda _: terminal})()
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "PATIENCE", 0)
    deadline = time.monotonic() + 20
    with showing_progress(), stage("Reading"):
        while not screen.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
    text = screen.getvalue()
    assert text.startswith("\rReading ") and text.endswith("  \r") if terminal else text == "Reading...\n"
