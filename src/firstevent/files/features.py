"""The columns of a file that saved models predict from."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from firstevent.core.arguments import argument
from firstevent.core.errors import InputError
from firstevent.core.labels import plain
from firstevent.core.ties import is_after
from firstevent.files.inputs import Inputs
from firstevent.models.registry import WRAPPERS, model_name


class Features:
    """The covariates of some fitted models, read into one table that serves them all."""

    def __init__(self, models: Iterable[Any]) -> None:
        self.outermost = list(models)
        self.models = list(map(_innermost, self.outermost))
        self.names = [name for model in self.models for name in model.covariates_.names]
        self.causes = [str(cause) for model in self.models for cause in model.predicted_causes_]

    def find(self, inputs: Inputs) -> list[int]:
        """Their positions."""
        return [j for model in self.models for j in inputs.find_fitted(model.covariates_)]

    def needed(self, inputs: Inputs) -> list[int]:
        """The positions of those that some model needs in every row."""
        return Features(model for model in self.models if not takes_missing(model)).find(inputs)

    def read(self, inputs: Inputs, others: Sequence[int] = ()) -> pd.DataFrame:
        """The covariates, once they are read, with the columns at `others`."""
        columns = dict(inputs.covariates(others).items())
        for model in self.models:
            for name, values in inputs.as_fitted(model.covariates_).items():
                if not _alike(columns.setdefault(name, values), values):
                    raise InputError(f"the models read column {name!r} differently. Validate them one at a time")
                if values.dtype != "category":  # a model of categories takes their codes as numbers too
                    columns[name] = values
        return pd.DataFrame(columns, inputs.frame({}).index, copy=False)

    def horizons(self) -> list[float]:
        """The horizons of the models, if all of them know only the same few, as published equations do."""
        known = set(map(_horizons, self.outermost))
        if len(known) != 1 or (horizons := known.pop()) is None:
            raise InputError(f"{argument('horizon')} is needed: the time by which risks are predicted")
        return list(horizons)


def takes_missing(model: Any) -> bool:
    """Whether `model` can use a row in which a feature is missing."""
    return model.__sklearn_tags__().input_tags.allow_nan


def _innermost(model: Any) -> Any:
    """The model that reads the features, inside any recalibrations."""
    return _innermost(model.model) if model_name(model) in WRAPPERS else model


def _horizons(model: Any) -> tuple[float, ...] | None:
    """Those of an equation, as far as its recalibrations reach."""
    if model_name(model) not in WRAPPERS:
        return getattr(model, "horizons_", None)
    return tuple(time for time in _horizons(model.model) or () if not is_after(time, model.last_time_)) or None


def _alike(first: pd.Series, second: pd.Series) -> bool:
    if first is second or first.equals(second):
        return True
    one, other = (each.dropna().astype(object).map(plain).map(str) for each in (first, second))
    return one.equals(other)
