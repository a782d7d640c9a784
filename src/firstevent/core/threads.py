"""Sharing independent pieces of work among the cores. The results are the same on any number of them."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import lru_cache

from threadpoolctl import ThreadpoolController

FEWEST_ROWS = 50_000
"""With fewer, threads would mostly wait for each other."""
MOST_ROWS_AT_ONCE = 8_000_000
"""Each piece of work holds arrays of its own, so the threads together never work on more rows than this."""

_IS_SHARED = ContextVar("is_shared", default=False)  # whether this work is already one of several pieces


@lru_cache(maxsize=1)
def _linear_algebra(n_modules: int) -> ThreadpoolController:
    """Finding the libraries is slow, so it is done again only after further imports."""
    return ThreadpoolController().select(user_api="blas")


class _Takeover:
    """The limit on linear algebra is the whole process's. So the first caller sets it, and the last lifts it."""

    def __init__(self) -> None:
        self._lock, self._limit, self._callers, self._cores = threading.Lock(), ExitStack(), 0, 1

    def __enter__(self) -> int:
        with self._lock:
            if not self._callers:
                blas = _linear_algebra(len(sys.modules))
                self._cores = min([os.process_cpu_count() or 1, *(each.num_threads for each in blas.lib_controllers)])
                self._limit.enter_context(blas.limit(limits=1))
            self._callers += 1
            return self._cores

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limit.close()


_TAKEOVER = _Takeover()


@contextmanager
def sharing_cores() -> Iterator[int]:
    """Take over the cores that linear algebra may use, and say how many: OMP_NUM_THREADS and threadpoolctl limit them.

    Its own threads only slow thin products down, and would change their rounding.
    """
    with _TAKEOVER as cores:
        yield 1 if _IS_SHARED.get() else cores


def side_by_side[Item, Result](work: Callable[[Item], Result], items: Iterable[Item], rows: int) -> list[Result]:
    """Do `work` on each of `items`, on several threads if that pays; each goes through about so many `rows`."""
    if rows < FEWEST_ROWS:
        return list(map(work, items))
    with sharing_cores() as cores, _IS_SHARED.set(True):
        if (threads := min(cores, MOST_ROWS_AT_ONCE // rows)) < 2:
            return list(map(work, items))
        context, pool = copy_context(), ThreadPoolExecutor(threads)
        try:
            return list(pool.map(lambda item: context.copy().run(work, item), items))
        finally:
            pool.shutdown(cancel_futures=True)
