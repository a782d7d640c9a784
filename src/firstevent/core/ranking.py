"""Scores that put people in order of risk without being probabilities."""

from typing import Any, NoReturn

import numpy as np
import pandas as pd

from firstevent.core.checks import as_floats, common_index, refuse_rows
from firstevent.core.errors import InputError
from firstevent.core.labels import plain_list
from firstevent.core.types import Floats


class Ranking:
    """A stage, a number of points or a linear predictor, in which higher means a greater risk.

    It says nothing of how large a risk is, so it has no calibration, Brier score or net benefit. A report gives its
    AUC and C-index, their contrasts with those of the models, and the observed risk at each of its levels.

    Parameters
    ----------
    values : array-like of shape (n,)
        Finite numbers, or an ordered categorical such as the stages I to IV.

    Attributes
    ----------
    values : array of shape (n,)
        The numbers; categories are numbered from 0.
    labels : list of str or None
        The name of each category.

    Examples
    --------
    >>> stage = pd.Categorical(["II", "I", "IV", "I"], ["I", "II", "III", "IV"], ordered=True)
    >>> fe.Ranking(stage).values
    array([1., 0., 3., 0.])
    """

    def __init__(self, values: Any) -> None:
        self.index = common_index(values=values)
        self.labels: list[str] | None = None
        if isinstance(kind := getattr(values, "dtype", None), pd.CategoricalDtype) and kind.ordered:
            self.labels = [str(label) for label in plain_list(kind.categories)]
            codes = pd.Categorical(values).codes
            values = np.where(codes < 0, np.nan, codes)
        try:
            self.values: Floats = as_floats(values, "a Ranking")
        except InputError as error:
            raise InputError(f"{error}. Give text its order with pandas.Categorical(…, ordered=True)") from None
        refuse_rows(~np.isfinite(self.values), self.values, "a Ranking", "finite, non-missing numbers")

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        raise InputError("risks are needed here, but a Ranking only puts people in order; its numbers are in .values")

    def __repr__(self) -> str:
        return f"Ranking({len(self):,} people, from {self.values.min():g} to {self.values.max():g})"
