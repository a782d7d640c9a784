"""Other libraries' frames and series, as those of pandas."""

import sys
from typing import Any

import numpy as np
import pandas as pd
lazy import narwhals


def as_pandas(values: Any) -> Any:
    """A frame or series of Polars, Arrow or another library as one of pandas. Anything else is returned as it is."""
    if isinstance(values, (np.ndarray, pd.DataFrame, pd.Series, pd.Index, list, tuple, dict)) or values is None:
        return values
    if type(values).__module__.partition(".")[0] in ("builtins", "numpy", "pandas", "scipy", "firstevent"):
        return values
    if (pa := sys.modules.get("pyarrow")) and isinstance(values, pa.Array):
        values = pa.chunked_array([values])
    native = narwhals.from_native(values, pass_through=True, allow_series=True)
    if isinstance(native, narwhals.LazyFrame):
        native = native.collect()
    elif not isinstance(native, narwhals.DataFrame | narwhals.Series) and hasattr(values, "__arrow_c_stream__"):
        native = narwhals.from_arrow(values, backend="pyarrow")
    if isinstance(native, narwhals.Series):
        return _series(native)
    if isinstance(native, narwhals.DataFrame):
        return pd.DataFrame({column.name: _series(column) for column in native.iter_columns()}, copy=False)
    return values


def _series(column: Any) -> pd.Series:
    series = column.to_pandas().reset_index(drop=True)
    if column.implementation.is_polars() and str(column.dtype) == "Categorical":
        # Polars numbers a Categorical's labels as it meets them; only an Enum declares an order.
        series = series.cat.reorder_categories(sorted(series.cat.categories))
    return series
