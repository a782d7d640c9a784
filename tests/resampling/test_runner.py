"""Where refits run makes no difference to them. Every cluster here is started by the test, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from functools import cache

import joblib
import numpy as np
import psutil
import pytest
import sklearn
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_info

import firstevent as fe
import simulation
from firstevent.resampling import cluster as cluster_module
from firstevent.resampling import runner
from refit_models import Guess, Slow

DATA = simulation.cohort(300)
LOOPBACK = {
    "host": "127.0.0.1",
    "scheduler_port": 0,
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    "silence_logs": 50,
}


def report(**where):
    models = {"cox": fe.CauseSpecificCox(), "guess": Guess(), "slow": Slow(seconds=0.005)}
    return fe.bootstrap_validate(models, DATA.X, DATA.y, cause=1, horizon=1, n_resamples=20, **where).to_json()


@cache
def in_one_process():
    return report(n_jobs=1)


def processes_used(folder, **where):
    fe.cross_validate(Slow(folder=folder, seconds=0.03), DATA.X, DATA.y, cause=1, horizon=1, n_resamples=0, **where)
    return {int(path.name) for path in folder.iterdir()}


def closed_port():
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        return own.getsockname()[1]


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as started:
        yield started


def test_two_jobs_give_the_same_report_and_count_their_progress():
    calls = []
    assert report(n_jobs=2, progress=lambda *counts: calls.append(counts)) == in_one_process()
    assert calls == [(done, 93) for done in range(94)]


def test_the_seed_matters():
    assert report(n_jobs=1, random_state=1) != in_one_process()


def test_a_small_job_starts_no_process(tmp_path):
    assert processes_used(tmp_path) == {os.getpid()}


def test_a_long_job_moves_to_other_processes(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "START_SECONDS", 0.01)
    monkeypatch.setattr(joblib, "effective_n_jobs", lambda n_jobs: 2)
    assert processes_used(tmp_path) > {os.getpid()}


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_each_task_has_one_thread(n_jobs):
    tasks = [lambda _: {pool["num_threads"] for pool in threadpool_info()}] * 2
    assert runner.Runner(n_jobs).run(tasks, None, print) == [{1}, {1}]


def test_a_cluster_gives_the_same_report_and_keeps_no_data(cluster):
    assert report(scheduler=cluster.scheduler_address) == in_one_process()
    deadline = time.monotonic() + 20
    while cluster.scheduler.tasks and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not cluster.scheduler.tasks


@pytest.mark.parametrize("on_dask", [False, True])
def test_workers_have_the_callers_settings(cluster, on_dask):
    where = runner.Runner(scheduler=cluster.scheduler_address) if on_dask else runner.Runner(2)
    tasks = [lambda _: (sklearn.get_config()["transform_output"], np.geterr()["divide"])] * 2
    with sklearn.config_context(transform_output="pandas"), np.errstate(divide="raise"):
        assert where.run(tasks, None, print) == [("pandas", "raise")] * 2
    assert where.run(tasks, None, print) == [("default", np.geterr()["divide"])] * 2


def test_an_active_dask_backend_is_used_and_data_goes_once(cluster, tmp_path):
    def received(dask_worker):
        return [key for entry in dask_worker.transfer_incoming_log for key in entry["keys"]]

    with Client(cluster) as client, joblib.parallel_config(backend="dask"):
        assert processes_used(tmp_path, repeats=3) == {worker.pid for worker in cluster.workers.values()}
        transfers = list(client.run(received).values())
    assert any(transfers) and all(len(keys) == len(set(keys)) for keys in transfers)


def ending(workers, after):
    """A progress callback that kills `workers` midway."""
    doomed = [psutil.Process(worker.pid) for worker in workers]

    def end(done, total):
        while done == after and doomed:
            doomed.pop().kill()

    return end, doomed


def test_the_loss_of_a_worker_changes_nothing(cluster):
    end, doomed = ending([cluster.workers[0]], after=10)
    assert report(scheduler=cluster.scheduler_address, progress=end) == in_one_process()
    assert not doomed


def test_the_data_outlives_every_worker(cluster):
    cluster.wait_for_workers(2)
    end, doomed = ending(cluster.workers.values(), after=2)
    tasks = [lambda data, j=j: time.sleep(0.05) or data[j] for j in range(20)]
    assert runner.Runner(None, cluster.scheduler_address, end).run(tasks, range(5, 25), print) == list(range(5, 25))
    assert not doomed


def test_a_cluster_without_workers_is_reported(monkeypatch):
    monkeypatch.setattr(cluster_module, "WORKER_SECONDS", 0.1)
    with LocalCluster(n_workers=0, **LOOPBACK) as empty, pytest.raises(ValueError, match="no worker"):
        report(scheduler=empty.scheduler_address)


def test_the_documented_commands_work_and_a_scheduler_that_dies_is_reported(monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 2.0)
    port = closed_port()
    address, started = f"tcp://127.0.0.1:{port}", []

    def dask(*arguments):
        quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        started.append(subprocess.Popen([sys.executable, "-m", "dask", *arguments, *quiet], stderr=subprocess.DEVNULL))

    def kill(done, total):
        if done == 2:
            started[0].kill()

    try:
        dask("scheduler", "--port", str(port))
        dask("worker", address, "--nthreads", "1", "--no-nanny")
        Client(address, timeout=60, set_as_default=False).close()
        with pytest.raises(ValueError, match=r"was lost|need to stay up"):
            runner.Runner(None, address, kill).run([time.sleep] * 50, 0.05, print)
        assert started[0].wait() != 0
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_an_unreachable_scheduler_is_reported(monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.2)
    address = f"tcp://127.0.0.1:{closed_port()}"
    with pytest.raises(ValueError, match=f"{address}' cannot be reached"):
        report(scheduler=address)


@pytest.mark.parametrize(
    "where", [{"n_jobs": 0}, {"n_jobs": 1.5}, {"scheduler": 8786}, {"scheduler": "a", "n_jobs": 2}, {"progress": True}]
)
def test_bad_settings_are_refused(where):
    with pytest.raises(ValueError, match=next(iter(where))):
        runner.Runner(**where)


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_an_interrupt_leaves_no_process(tmp_path):
    script = """
import os, pathlib, sys, time
from firstevent.resampling.runner import Runner
Runner(2).run([lambda folder: pathlib.Path(folder, str(os.getpid())).touch() or time.sleep(90)] * 4, sys.argv[1], print)
"""
    command = [sys.executable, "-c", script, tmp_path]
    with psutil.Popen(command, stderr=subprocess.PIPE) as main:
        while len(list(tmp_path.iterdir())) < 2 and main.poll() is None:
            time.sleep(0.05)
        children = main.children(recursive=True)
        main.send_signal(signal.SIGINT)
        errors = main.communicate(timeout=40)[1]
    assert b"KeyboardInterrupt" in errors and len(children) >= 2

    def is_running(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 20
    while any(map(is_running, children)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_running, children))
