"""Sharing independent pieces of work among the cores. The results are the same on any number of them."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache

from threadpoolctl import ThreadpoolController

FEWEST_ROWS = 50_000
"""With fewer, threads would mostly wait for each other."""
MOST_ROWS_AT_ONCE = 8_000_000
"""Each piece of work holds arrays of its own, so the threads together never work on more rows than this."""

_CORES: ContextVar[int] = ContextVar("cores", default=0)


@cache
def _linear_algebra() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def sharing_cores() -> Iterator[int]:
    """Take over the cores that linear algebra may use, and say how many: OMP_NUM_THREADS and threadpoolctl limit them.

    Its own threads only slow thin products down, and would change their rounding.
    """
    allowed = [library.num_threads for library in _linear_algebra().lib_controllers]
    cores = _CORES.get() or min([os.process_cpu_count() or 1, *allowed])
    with _linear_algebra().limit(limits=1), _CORES.set(cores):
        yield cores


def side_by_side[Item, Result](work: Callable[[Item], Result], items: Iterable[Item], rows: int) -> list[Result]:
    """Do `work` on each of `items`, on several threads if that pays; each goes through about so many `rows`."""
    if rows < FEWEST_ROWS:
        return list(map(work, items))
    with sharing_cores() as cores, _CORES.set(1):
        if (threads := min(cores, MOST_ROWS_AT_ONCE // rows)) < 2:
            return list(map(work, items))
        context, pool = copy_context(), ThreadPoolExecutor(threads)
        try:
            return list(pool.map(lambda item: context.copy().run(work, item), items))
        finally:
            pool.shutdown(cancel_futures=True)
