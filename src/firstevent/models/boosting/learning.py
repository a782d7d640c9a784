"""LightGBM set up to repeat exactly, and the threads around it."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
lazy import lightgbm
lazy from joblib import cpu_count
lazy from threadpoolctl import ThreadpoolController

from firstevent.models.boosting.binning import Bins

_REPEATABLE = {
    # Each feature's histogram is then summed by one thread, in row order.
    "deterministic": True,
    "force_col_wise": True,
    "is_enable_sparse": False,
    "enable_bundle": False,
    "feature_pre_filter": False,
    "min_data_in_bin": 1,
    "objective": "none",
    "metric": "none",
    "verbosity": -1,
}
_CELLS_PER_THREAD = 100_000
ROWS_IN_CACHE = 4096
"""So many people's predictions at every time fit in the processor's cache."""


@cache
def _libraries() -> Any:
    """The controller of the OpenMP thread pool."""
    import lightgbm  # noqa: F401  # loads the OpenMP library whose limit matters

    return ThreadpoolController()


def thread_limit() -> int:
    """The cores that may be used: all, unless OMP_NUM_THREADS, threadpoolctl or a container allows fewer."""
    return min([cpu_count(), *(pool["num_threads"] for pool in _libraries().select(user_api="openmp").info())])


def lightgbm_threads(count: int = 1) -> ThreadPoolExecutor:
    """Threads on which to make every call to LightGBM, which end with the fit.

    OpenMP keeps a team of threads for as long as the thread that started it lives. A forked process inherits the
    record of the team but not its threads, and would wait for them for ever.
    """
    return ThreadPoolExecutor(count, "lightgbm")


def training_table(bins: Bins, categories: list[Any], threads: int) -> Any:
    """LightGBM's table of `bins`, or None if no feature varies. Threads with too little to do are not started."""
    if not bins.size or not np.ptp(bins, axis=1).any():
        return None
    values = bins.T.astype(np.float32, order="C")
    values[values == 0] = np.nan
    settings = {
        "num_threads": max(1, min(threads, bins.size // _CELLS_PER_THREAD)),
        "max_bin": 63 if len(values) < 50_000 else 255,
    }
    categorical = [j for j, labels in enumerate(categories) if labels is not None]
    return lightgbm.Dataset(values, categorical_feature=categorical, params=_REPEATABLE | settings).construct()


def new_booster(table: Any, n_outputs: int, rng: np.random.Generator, **settings: Any) -> Any:
    """A booster that grows one tree per output from the gradients that it is given."""
    return lightgbm.Booster(table.params | settings | {"num_class": n_outputs, "seed": rng.integers(2**31)}, table)
