"""The one route from any table of people to named columns."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.checks import as_array, common_index
from firstevent.core.errors import InputError
from firstevent.core.frames import as_pandas

_DESIGN = {"weight": "weight", "weights": "weight", "entry": "entry", "cluster": "cluster"}


def named_columns(X: Any, name: str = "X") -> pd.DataFrame | None:
    """Return `X` as a pandas frame if its columns have names, and otherwise None.

    It takes a frame of pandas, Polars, Arrow or any library that narwhals knows; a structured array; a dict of
    columns; a list of dicts; and one person's row, as a dict, a record or a pandas series indexed by column names.
    """
    if isinstance(X, pd.Series) and X.index.inferred_type == "string":
        X = _from_columns(dict(zip(X.index, X.to_numpy(), strict=True)), name) if X.index.is_unique else X.to_frame().T
    elif isinstance(X, Mapping):
        X = _from_columns(X, name)
    elif fields := getattr(getattr(X, "dtype", None), "names", None):
        X = _from_columns({field: X[field] for field in fields}, name)
    elif isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        keys = dict.fromkeys(key for row in X for key in row)
        X = _from_columns({key: [row.get(key) for row in X] for key in keys}, name)
    if not isinstance(X := as_pandas(X), pd.DataFrame):
        return None
    if twice := [column for column, count in Counter(map(str, X.columns.tolist())).items() if count > 1]:
        raise InputError(f"{name} needs distinct column names, got {twice} more than once")
    return X


def as_table(X: Any, name: str = "X") -> Any:
    """Return `X` as a pandas frame if its columns have names, and otherwise as a 2-dimensional array."""
    if (frame := named_columns(X, name)) is not None:
        return frame
    array = as_array(X.toarray() if _is_sparse(X) else X)
    if array.ndim != 2:
        arrived = f"shape {array.shape}" if array.ndim else type(X).__name__
        raise InputError(f"{name} needs a table with one row per person and one column per covariate, got {arrived}")
    return array


def column_names(table: Any) -> list[str]:
    """The names of the columns of what `as_table` gave. An array's are ``x0``, ``x1``, …."""
    if isinstance(table, pd.DataFrame):
        return [str(name) for name in table.columns]
    return [f"x{j}" for j in range(table.shape[1])]


def count_rows(X: Any) -> int:
    """The number of people in a table, or in anything else that a model may take, such as a list of texts."""
    if (frame := named_columns(X)) is not None:
        return len(frame)
    if shape := getattr(X, "shape", None):
        return int(shape[0])
    if shape == () or isinstance(X, str) or not hasattr(X, "__len__"):
        raise InputError(f"X needs one row per person, got {type(X).__name__}")
    return len(X)


def take_rows(X: Any, rows: Any) -> Any:
    """The people at the positions `rows`, in the same kind of container if it can select rows."""
    rows = np.asarray(rows)
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if _is_sparse(X):
        return X.tocsr()[rows]
    if hasattr(X, "num_rows") and hasattr(X, "take"):  # Arrow
        return X.take(rows)
    return as_table(X).iloc[rows] if isinstance(X, Mapping) or not hasattr(X, "shape") else X[rows]


def duration_and_event(y: Any) -> tuple[Any, Any]:
    """The columns ``duration`` and ``event`` of a table. They have an index only if the user's had one."""
    frame = named_columns(y, "y")
    if frame is None or not {"duration", "event"} <= set(frame.columns):
        arrived = type(y).__name__ if frame is None else f"columns {list(frame.columns)}"
        raise InputError(f"y needs an Outcome, or a table with columns 'duration' and 'event', got {arrived}")
    others = {column: str(column).lower() for column in frame.columns if column not in ("duration", "event")}
    design = {_DESIGN[key]: column for column, key in others.items() if key in _DESIGN}
    if design and set(others.values()) <= {*_DESIGN, "id"}:  # in a wider table, "weight" is often body weight
        arguments = "".join(f", {role}=y[{column!r}]" for role, column in design.items())
        raise InputError(
            f"y has the columns {list(design.values())}, but only 'duration' and 'event' are read from a table. "
            f"To use them, pass Outcome(y['duration'], y['event']{arguments}); otherwise drop them"
        )
    if isinstance(y, pd.DataFrame) or (isinstance(y, Mapping) and isinstance(y["duration"], pd.Series)):
        return frame["duration"], frame["event"]
    return frame["duration"].to_numpy(), frame["event"].to_numpy()


def _is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")


def _from_columns(columns: Mapping[Any, Any], name: str) -> pd.DataFrame:
    """A frame from columns of any library, matched by position. A single value stands for everyone."""
    index = common_index(**{f"column {key!r} of {name}": values for key, values in columns.items()})
    arrays = {key: _column(values) for key, values in columns.items()}
    lengths = {key: len(array) for key, array in arrays.items() if array.ndim}
    if len(set(lengths.values())) > 1 or any(array.ndim > 1 for array in arrays.values()):
        shapes = {key: array.shape for key, array in list(arrays.items())[:20]}
        raise InputError(f"{name} needs columns of one length, with one value per person, got the shapes {shapes}")
    n = max(lengths.values(), default=1)
    return pd.DataFrame({key: a if a.ndim else np.repeat(a, n) for key, a in arrays.items()}, index, copy=False)


def _column(values: Any) -> Any:
    values = as_pandas(values)
    return values.array if isinstance(values, pd.Series) else values if hasattr(values, "isna") else as_array(values)
