"""The command as a process: signals, closed pipes, repeated options, and faults of our own."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import cli_support
import firstevent as fe
from cli_support import people, save

run = cli_support.run

VALIDATE = "validate data.csv --risk risk --cause 1 --horizon 1000 --resamples 0"
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and pipes")

STUCK = """
import hashlib, sys, time
import firstevent.cli.reporting
from firstevent.cli import main
from firstevent.files.atomic import staged
from firstevent.resampling.runner import Runner

def stuck(done, total):
    if done:
        with staged(["patients.csv"]) as (draft,):
            draft.write_text("secret")
            print(flush=True)
            hashlib.pbkdf2_hmac("sha256", b"", b"", 2**30) if sys.argv[1] == "compiled" else time.sleep(600)

tasks = [float, lambda _: time.sleep(600)]
firstevent.cli.reporting.run_demo = lambda _: Runner(2, progress=stuck).run(tasks, 0, print)
main(["demo"])
"""


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@posix
@pytest.mark.parametrize(("where", "number"), [("python", signal.SIGTERM), ("compiled", signal.SIGINT)])
def test_a_signal_leaves_no_draft_and_no_worker(tmp_path, where, number):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    hearing = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
    with psutil.Popen([sys.executable, "-c", STUCK, where], cwd=tmp_path, **pipes, **hearing) as main:
        children = []
        try:
            main.stdout.readline()
            time.sleep(0.1)
            children = main.children(recursive=True)
            assert list(tmp_path.iterdir()) and len(children) >= 2
            main.send_signal(number)
            if where == "compiled":  # an impatient second one
                time.sleep(0.1)
                main.send_signal(number)
            errors = main.communicate(timeout=40)[1]
        except BaseException:
            for process in filter(is_running, [main, *children]):
                process.kill()
            raise
    assert (main.returncode, list(tmp_path.iterdir())) == (128 + number, [])
    assert b"Interrupted." in errors and b"Traceback" not in errors
    deadline = time.monotonic() + 20
    while any(map(is_running, children)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_running, children))


@posix
def test_a_reader_that_leaves_costs_no_report(tmp_path):
    save(people(), tmp_path / "data.csv")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        command = [sys.executable, "-m", "firstevent", *VALIDATE.split(), "--json", "-"]
        assert subprocess.run(command, cwd=tmp_path, stdout=closed, stderr=closed).returncode == 0
    assert "</html>" in Path(tmp_path, "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "more", ["--event a --event=b", "--resamples 5", "--end a --last-contact b", "--seed 1 --seed 1"]
)
def test_an_option_that_cannot_repeat_says_so(run, more):
    assert "only once" in " ".join(run(f"{VALIDATE} {more}", 2).err.replace("│", "").split())


def test_a_fault_of_ours_is_not_blamed_on_the_user(run, monkeypatch):
    save(people())
    monkeypatch.setitem(vars(fe), "validate", lambda *_, **__: int("x"))
    with pytest.raises(ValueError, match="fault in firstevent"):
        run(VALIDATE)


def imported_by(arguments, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "firstevent", *arguments.split()]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, text=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "pandas" in imported
    return imported


def test_commands_load_no_library_that_they_do_not_need(tmp_path):
    save(people(), tmp_path / "data.csv")
    heavy = {"scipy.stats", "scipy.optimize", "matplotlib", "formulaic", "lightgbm"}
    assert not imported_by(VALIDATE, tmp_path) & {"sklearn", *heavy}
    assert not imported_by("fit data.csv --model cox --features age", tmp_path) & heavy
    assert not imported_by("predict model.json data.csv --horizon 1", tmp_path) & heavy
