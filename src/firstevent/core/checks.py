"""Input checks. Each error names the argument, what it needs and what arrived."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firstevent.core.arguments import argument, row_name
from firstevent.core.errors import InputError
from firstevent.core.frames import as_pandas
from firstevent.core.precision import widened, widened_scalar
from firstevent.core.types import Bools, Floats

_REAL = (float, int, Real)  # the abstract class is slow to ask, so it comes last


def as_array(values: Any) -> NDArray[Any]:
    """Return a user's values as an array, with single precision widened. It may be the caller's own array."""
    if type(values) is np.ndarray:
        return widened(values)
    if isinstance(values, list | tuple):
        return _from_list(values)
    if isinstance(values := as_pandas(values), pd.DataFrame) and values.shape[1]:  # columns may differ in precision
        columns = [as_array(column) for _, column in values.items()]
        numeric = all(column.dtype.kind in "biuf" for column in columns)
        return np.array(columns).T if numeric or len(columns) == 1 else widened(values.to_numpy(object))
    array = widened(np.asarray(values))
    if np.ma.is_masked(values):
        array = np.where(values.mask, np.nan, array if array.dtype.kind in "biuf" else array.astype(object))
    return array


def _from_list(values: list[Any] | tuple[Any, ...]) -> NDArray[Any]:
    """NumPy would promote a float32 among doubles, and turn numbers among text into text."""
    kinds = set(map(type, values))
    if kinds <= {int, float, bool, np.float64} or (len(kinds) == 1 and isinstance(values[0], np.generic)):
        return widened(np.array(values))
    if all(hasattr(kind, "__len__") and not issubclass(kind, str | bytes) for kind in kinds):
        rows = [as_array(row) for row in values]
        if len({row.shape for row in rows}) == 1:
            return np.array(rows)
    return widened(np.fromiter(values, object, len(values)))


def as_floats(values: Any, name: str, *, ndim: int = 1) -> Floats:
    """Return `values` as a float array with `ndim` axes, missing values as NaN; it may be the caller's own array."""
    array = as_array(values)
    if array.dtype.kind in "mMc":
        raise InputError(f"{name} needs plain numbers, got {array.dtype} values; convert them to one unit first")
    if array.dtype.kind == "O":
        array = np.where(pd.isna(array), np.nan, array)
    try:
        array = array.astype(np.float64, copy=False)
    except TypeError, ValueError, OverflowError:
        if array.ndim:
            refuse_rows(
                ~np.reshape([_reads_as_number(cell) for cell in array.flat], array.shape), array, name, "numbers"
            )
        raise InputError(f"{name} needs numbers, got {type(values).__name__}") from None
    if ndim == 1 and array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != ndim:
        raise InputError(f"{name} needs a {ndim}-dimensional array, got shape {array.shape}")
    return array


def _reads_as_number(value: Any) -> bool:
    try:
        float(value)
    except TypeError, ValueError, OverflowError:
        return False
    return True


def refuse_rows(bad: Bools, values: Any, name: str, need: str, advice: str = "") -> None:
    """Raise, with the count and the first offender, if any of `values` is `bad`."""
    if count := np.count_nonzero(bad):
        where = np.unravel_index(np.argmax(bad), bad.shape)
        first = np.asarray(values)[where]
        shown = repr(str(first)[:60]) if isinstance(first, str) else first
        offenders = f"{count:,} of {bad.size:,} values {'is' if count == 1 else 'are'} not"
        found = f"but {offenders}; the first is {shown} in {row_name(where[0], len(bad))}"
        raise InputError(f"{argument(name)} needs {need}, {f'got {shown}' if bad.size == 1 else found}{advice}")


def check_length(values: Any, name: str, n: int) -> None:
    """Raise unless `values` has one entry for each of `n` people."""
    if len(values) != n:
        raise InputError(f"{name} needs the same length as the outcome, {n:,} rows, got {len(values):,}")


def non_negative(values: Any, name: str, *, ndim: int = 1) -> Floats:
    """Return times or weights, which must be finite and at least 0."""
    array = as_floats(values, name, ndim=ndim)
    if array.size and not (array.min() >= 0 and array.max() < np.inf):
        refuse_rows(~((array >= 0) & (array < np.inf)), array, name, "finite, non-negative, non-missing numbers")
    return array


def probabilities(values: Any, name: str = "risk", *, ndim: int = 1) -> Floats:
    """Return risks, which must lie in [0, 1]."""
    array = as_floats(values, name, ndim=ndim)
    if array.size and not (array.min() >= 0 and array.max() <= 1):
        refuse_rows(~np.isfinite(array), array, name, "finite, non-missing probabilities")
        in_percent = array.min() >= 0 and 1.01 < array.max() <= 100
        advice = ". If these are percentages, divide them by 100" if in_percent else ""
        refuse_rows((array < 0) | (array > 1), array, name, "probabilities in [0, 1]", advice)
    return array


def is_number(value: Any) -> bool:
    """Whether `value` is one finite number. True and False are not."""
    return isinstance(value, _REAL) and not isinstance(value, bool) and _reads_as_number(value) and math.isfinite(value)


def is_whole_number(value: Any) -> bool:
    """Whether `value` is one integer. True and False are not."""
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_choice(value: Any, name: str, choices: Collection[str]) -> None:
    """Raise unless `value` is one of the words `choices`."""
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"{argument(name)} needs one of {list(choices)}, got {value!r}")


def check_time(value: Any, name: str = "horizon") -> float:
    """Return one point in time."""
    if not (is_number(value) and value >= 0):
        raise InputError(f"{argument(name)} needs one finite, non-negative number, got {value!r}")
    return float(widened_scalar(value))


def check_count(value: Any, name: str, low: int, high: int) -> int:
    """Return a whole number from `low` to `high`."""
    if not (is_whole_number(value) and low <= int(value) <= high):
        raise InputError(f"{argument(name)} needs a whole number from {low:,} to {high:,}, got {value!r}")
    return int(value)


def check_level(level: Any) -> float:
    """Return a confidence level."""
    if not (is_number(level) and 0 < level < 1):
        raise InputError(f"level needs a number between 0 and 1, such as 0.95, got {level!r}")
    return float(widened_scalar(level))


def common_index(index: pd.Index | None = None, /, **inputs: Any) -> pd.Index | None:
    """Return the one index that the pandas objects among `inputs` share with `index`."""
    owner = "y"
    for name, values in inputs.items():
        if values is None or not isinstance(values, (pd.Series, pd.DataFrame)):
            continue
        if index is None:
            index, owner = values.index, name
        elif len(index) == len(values) and not index.equals(values.index):
            raise InputError(
                f"{name} needs the same index as {owner}, but they differ, so rows may be mismatched. "
                "Align them first, or pass .to_numpy() to match rows by position"
            )
    return index
