"""One task, run here or in a worker: what travels to it, and what comes back."""

import pickle
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from threadpoolctl import threadpool_limits

type Task = Callable[[Any], Any]
"""A picklable function of the shared data."""

type Finished = Generator[tuple[int, Any]]
"""Each task's number with its result or `Failure`, in the order in which they end."""


@dataclass(frozen=True)
class Failure:
    """Why a task gave no result."""

    reason: str


def packed(data: Any) -> bytes:
    """The data as it travels, with the caller's settings of scikit-learn and NumPy, which change what models do.

    Each task unpacks a copy of its own, so none can alter another's.
    """
    return pickle.dumps((data, sklearn.get_config(), np.geterr()), pickle.HIGHEST_PROTOCOL)


def in_worker(number: int, task: Task, payload: Any) -> tuple[int, Any]:
    """Run one task in a worker."""
    data, sklearn_settings, numpy_settings = pickle.loads(payload)
    with sklearn.config_context(**sklearn_settings), np.errstate(**numpy_settings), threadpool_limits(1):
        return number, attempt(task, data)


def attempt(task: Task, data: Any) -> Any:
    """The result of `task`, or the reason why there is none."""
    try:
        return task(data)
    except Exception as error:
        return Failure(str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}")
