"""Columns of labels: event codes, clusters and subgroups."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.checks import as_array, refuse_rows
from firstevent.core.errors import InputError
from firstevent.core.frames import as_pandas
from firstevent.core.precision import NARROW, widened, widened_scalar
from firstevent.core.types import Ints

MISSING_MARKS = ("", ".", "NA", "N/A", "N.A.", "#N/A", "<NA>", "NaN", "NaT", "NULL", "#NULL!", "\\N")
"""How programs and people write a missing value."""


def factorise(values: Any, name: str, *, allow_missing: bool = False) -> tuple[Ints, Any]:
    """Return each row's number among the distinct labels, and those labels in order of appearance; a gap is −1."""
    if not isinstance(values := as_pandas(values), (pd.Series, pd.Categorical)):
        values = as_array(values)
    if values.ndim != 1:
        raise InputError(f"{name} needs a 1-dimensional array, got shape {values.shape}")
    codes, labels = pd.factorize(values)
    refuse_rows((codes < 0) & (not allow_missing), values, name, "a non-missing label in every row")
    return codes, labels


def plain(label: Any) -> Any:
    """Return `label` as a built-in value; 1.0 and True are the label 1."""
    if isinstance(label, np.generic):
        label = widened_scalar(label) if isinstance(label, NARROW) else label.item()
    return int(label) if isinstance(label, bool) or (isinstance(label, float) and label.is_integer()) else label


def plain_list(labels: Any) -> list[Any]:
    """Return one label, or several, as a list of built-in values."""
    if hasattr(labels, "__array__") and np.asarray(labels).dtype.kind not in "mM":
        labels = widened(np.atleast_1d(labels)).tolist()  # looping over a series would promote its float32 values
    several = hasattr(labels, "__iter__") and not isinstance(labels, str)
    return [plain(label) for label in (labels if several else [labels])]


def in_order(labels: Iterable[Any]) -> list[Any]:
    """Sort labels, numbers before text."""
    return sorted(labels, key=lambda label: (isinstance(label, str), label))
