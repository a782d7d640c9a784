"""Random numbers from whatever a user passes as ``random_state``."""

from typing import Any

import numpy as np

from firstevent.core.checks import is_whole_number
from firstevent.core.errors import InputError


def generator(random_state: Any) -> np.random.Generator:
    """Return the generator of a seed, of either kind of NumPy generator, or, for None, a fresh one."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    is_seed = is_whole_number(random_state) and random_state >= 0
    if not (is_seed or random_state is None or isinstance(random_state, np.random.Generator)):
        raise InputError(f"random_state needs a non-negative whole number, a generator or None, got {random_state!r}")
    return np.random.default_rng(random_state)
