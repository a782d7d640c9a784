"""Risks that were corrected one by one, made into curves that could be true together."""

import numpy as np

from firstevent.core.types import Floats


def valid_levels(wanted: Floats) -> Floats:
    """0, then the `wanted` risks, of shape (n, causes, times), so that they never fall and share what is left of 1."""
    levels = np.zeros((*wanted.shape[:2], wanted.shape[2] + 1))
    for j in range(wanted.shape[2]):
        rise = np.maximum(wanted[:, :, j] - levels[:, :, j], 0)
        room, total = np.maximum(1 - levels[:, :, j].sum(axis=1), 0), rise.sum(axis=1)
        fits = np.divide(room, total, out=np.ones(len(room)), where=total > room)
        levels[:, :, j + 1] = levels[:, :, j] + rise * fits[:, None]
    return levels
