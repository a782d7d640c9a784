"""The common shape of results that are tables."""

from dataclasses import dataclass

import pandas as pd

from firstevent.core.types import Cause


@dataclass(frozen=True, eq=False, repr=False)
class TableResult:
    """A table of figures about one cause at one horizon.

    Attributes
    ----------
    cause, horizon
        What was predicted.
    table : DataFrame
        The figures.

    Examples
    --------
    >>> result = fe.roc_curve(fe.Outcome([1, 9], [1, 0]), [0.7, 0.2], horizon=5)
    >>> result.cause, list(result.table.columns)
    (1, ['threshold', 'sensitivity', 'specificity'])
    """

    cause: Cause
    horizon: float
    table: pd.DataFrame

    def __repr__(self) -> str:
        return f"{type(self).__name__}(cause={self.cause!r}, horizon={self.horizon:g})\n{self.table}"
