"""Running many tasks on one set of data: here, on local cores, or on a Dask cluster."""

import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from firstevent.core.arguments import argument
from firstevent.core.checks import is_whole_number
from firstevent.core.errors import InputError
from firstevent.core.progress import stage
from firstevent.resampling.cluster import on_cluster
from firstevent.resampling.worker import Failure, Finished, Task, attempt, in_worker, packed

type Progress = Callable[[int, int], Any]
"""Called with the number of refits that are done, and their total."""

START_SECONDS = 3.0
"""About what it costs to start worker processes and import the libraries there."""


@dataclass(frozen=True)
class Runner:
    """Where tasks run. Each has one thread, so no core is oversubscribed and sums come out the same everywhere."""

    n_jobs: int | None = None
    scheduler: str | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        n_jobs, scheduler = self.n_jobs, self.scheduler
        if n_jobs is not None and not (is_whole_number(n_jobs) and n_jobs != 0):
            raise InputError(
                f"{argument('n_jobs')} needs a number of processes, or -1 for one on each core, got {n_jobs!r}"
            )
        if scheduler is not None and not (isinstance(scheduler, str) and scheduler.strip()):
            raise InputError(
                f"{argument('scheduler')} needs an address such as 'tcp://127.0.0.1:8786', got {scheduler!r}"
            )
        if scheduler is not None and n_jobs is not None:
            raise InputError(
                f"{argument('n_jobs')} counts local processes, so it cannot be combined with {argument('scheduler')}"
            )
        if self.progress is not None and not callable(self.progress):
            raise InputError(f"progress needs a function of (done, total), got {self.progress!r}")

    def run(self, tasks: Sequence[Task], data: Any, on_failure: Callable[[int, Failure], None]) -> list[Any]:
        """Return each task's result or `Failure`, in order. An error raised by `on_failure` ends the run."""
        results: list[Any] = [None] * len(tasks)
        report = self.progress or (lambda done, total: None)
        report(0, len(tasks))
        finished = self._start(tasks, data)
        try:
            with stage("Refitting", len(tasks)) as step:
                for done, (number, result) in enumerate(finished, 1):
                    results[number] = result
                    if isinstance(result, Failure):
                        on_failure(number, result)
                    step.update(done)
                    report(done, len(tasks))
        finally:
            with warnings.catch_warnings():  # joblib remarks on the tasks that it cancels
                warnings.simplefilter("ignore", UserWarning)
                finished.close()
        return results

    def _start(self, tasks: Sequence[Task], data: Any) -> Finished:
        backend, configured = joblib.parallel.get_active_backend()
        client = getattr(backend, "client", None) if self.n_jobs is None else None
        if self.scheduler is not None or client is not None:
            return on_cluster(self.scheduler or client, tasks, packed(data))
        n_jobs = self.n_jobs or configured
        return _locally(tasks, data, n_jobs or -1, patient=n_jobs is None)


def _locally(tasks: Sequence[Task], data: Any, n_jobs: int, patient: bool) -> Finished:
    """If `patient`, work in this process until it is clear that starting others would pay."""
    workers = min(joblib.effective_n_jobs(n_jobs), len(tasks))
    done, seconds = 0, list[float]()
    with threadpool_limits(1):
        while done < len(tasks) and (workers == 1 or (patient and not _pays(seconds, len(tasks) - done, workers))):
            start = time.perf_counter()
            result = attempt(tasks[done], data)
            seconds.append(time.perf_counter() - start)
            yield done, result
            done += 1
        if done == len(tasks):
            return
        payload = np.frombuffer(packed(data), np.uint8)  # joblib shares a large array through one memory map
        parallel = joblib.Parallel(workers, backend="loky", return_as="generator_unordered")
        try:
            yield from parallel(joblib.delayed(in_worker)(j, tasks[j], payload) for j in range(done, len(tasks)))
        except BrokenExecutor as error:
            raise InputError(
                f"a worker process died, perhaps for lack of memory; try a smaller {argument('n_jobs')}"
            ) from error


def _pays(seconds: list[float], left: int, workers: int) -> bool:
    """The first task also loads libraries and compiled code, so it is believed only if it was long."""
    if not seconds or (len(seconds) == 1 and seconds[0] < START_SECONDS):
        return False
    return min(seconds[-3:]) * (left - -(-left // workers)) > START_SECONDS
