"""Checks on arrays read from a file. Compiled loops trust their indexes, so none may be out of range."""

from typing import Any

import numpy as np

from firstevent.core.covariates import Covariates
from firstevent.core.errors import InputError

_LARGE = 1e6


def require(array: Any, name: str, shape: tuple[int | None, ...], low: Any = -_LARGE, high: Any = _LARGE) -> None:
    """Raise unless `array` has `shape`, None being any length, and values from `low` to `high`, of `low`'s type."""
    if not (
        isinstance(array, np.ndarray)
        and array.dtype == np.asarray(low).dtype
        and array.ndim == len(shape)
        and all(wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True))
        and ((array >= low) & (array <= high)).all()
    ):
        raise InputError(f"its array {name!r} has the wrong type, shape or range")


def require_ascending(array: Any, name: str, *, from_zero: bool = True) -> None:
    """Raise unless `array` is a list of finite numbers that never fall."""
    require(array, name, (None,), -np.finfo(float).max, np.finfo(float).max)
    if (array[1:] < array[:-1]).any() or (from_zero and list(array[:1]) != [0]):
        raise InputError(f"its array {name!r} is out of order")


def stored_covariates(state: dict[str, Any]) -> Covariates:
    """The columns of a model, from `dataclasses.asdict` of them."""
    found = Covariates(**state)
    lists = [found.names, *(labels for labels in found.categories if labels is not None)]
    lists += [[*codes, *codes.values()] for codes in found.value_labels.values()]
    is_text = all(isinstance(each, list) and each and all(isinstance(item, str) for item in each) for each in lists)
    if not (is_text and len(found.names) == len(found.categories)):
        raise InputError("its columns and categories are not lists of text")
    return found
