"""Running tasks on a Dask cluster.

Tasks go to the cluster's client directly. joblib's backend scatters data, which is lost with the workers that hold
it, and then waits for ever; data that is itself the result of a task is made again by the scheduler.
"""

import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from threadpoolctl import threadpool_limits
lazy import dask
lazy from distributed import Client, KilledWorker

from firstevent.core.arguments import argument
from firstevent.core.errors import InputError
from firstevent.core.version import __version__
from firstevent.resampling.worker import Failure, Finished, Task, in_worker

CONNECT_SECONDS = 4.0
WORKER_SECONDS = 60.0


def on_cluster(where: Any, tasks: Sequence[Task], payload: bytes) -> Finished:
    """Run `tasks` through a Dask client, or a new one for the address `where`."""
    with ExitStack() as stack:
        client = stack.enter_context(_connect(where)) if isinstance(where, str) else where
        _require_workers(client)
        run = uuid4().hex
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": 2**62}):
            data = client.submit(_Delivery(payload, __version__), key=f"data-{run}")
        futures = {data: -1}
        stack.callback(_cancel, client, futures)
        for number, task in enumerate(tasks):
            futures[client.submit(_Call(number, task), data, key=(f"refit-{run}", number))] = number
        yield from _collect(client, futures)


def _connect(address: str) -> Any:
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ImportError:
        raise InputError(
            f"{argument('scheduler')} needs Dask, which is not installed: pip install 'firstevent[dask]'"
        ) from None
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{argument('scheduler')} needs the address of a running Dask scheduler, "
            f"but {address!r} cannot be reached: {error}"
        ) from None


def _require_workers(client: Any) -> None:
    """Wait a while for a worker, as a cluster may be starting or replacing them."""
    deadline = time.monotonic() + WORKER_SECONDS
    with suppress(OSError):
        while client.status == "running":
            if client.nthreads():
                return
            if time.monotonic() > deadline:
                raise InputError(
                    f"the Dask cluster has had no worker for {WORKER_SECONDS:g} s; start one with: dask worker ADDRESS"
                )
            time.sleep(0.2)
    raise InputError("the connection to the Dask scheduler was lost")


def _collect(client: Any, futures: dict[Any, int]) -> Finished:
    ended: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    waiting = set(futures.values())
    while waiting:
        try:
            future = ended.get(timeout=1.0)
        except Empty:
            _require_workers(client)
            continue
        number = futures[future]
        waiting.discard(number)
        try:
            if number >= 0 or future.status != "finished":  # the data itself is not fetched back
                yield future.result()
        except KilledWorker:
            yield number, Failure("each Dask worker that tried it died, perhaps for lack of memory")
        except Exception as error:
            raise InputError(
                f"the Dask cluster could not run the refits ({type(error).__name__}: {error}). Its scheduler and "
                f"workers need to stay up, and to have firstevent {__version__} and the models' packages"
            ) from error


def _cancel(client: Any, futures: dict[Any, int]) -> None:
    """Stop what is left of the run, and take its data off the cluster."""
    if client.status == "running":
        client.cancel(list(futures))


class _Delivery:
    """The task whose result is the data."""

    def __init__(self, payload: bytes, version: str) -> None:
        self.payload, self.version = payload, version

    def __call__(self) -> bytes:
        if self.version != __version__:
            raise InputError(f"a worker has firstevent {__version__}")
        return self.payload


class _Call:
    """A task, wrapped so that Dask does not look inside it for tasks of its own."""

    def __init__(self, number: int, task: Task) -> None:
        self.number, self.task = number, task

    def __call__(self, payload: bytes) -> tuple[int, Any]:
        threadpool_limits(1)  # for good: a task that ended would otherwise lift a limit that its neighbours need
        return in_worker(self.number, self.task, payload)
