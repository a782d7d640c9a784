"""Predicted risks, from one column to whole curves: model × cause × time × draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from firstevent.core.types import Cause, Floats, Ints


class Key(NamedTuple):
    """What one column of risks predicts."""

    model: str
    cause: Cause
    horizon: float


@dataclass(frozen=True, eq=False)
class Predictions:
    """Checked risks for the rows of an outcome.

    Attributes
    ----------
    risks : arrays of shape (draws, n), in row order. A model that gives curves has further causes and earlier times.
    keys : those of `risks` that a report is about
    fold : for cross-validated risks, each row's fold from 0, of shape (draws, n); a draw is then a repeat,
        and otherwise an imputation
    fitted_here : whether each model was fitted to these outcomes; None or absent if that is not known
    index : the pandas index that the inputs share, if they had one
    rankings : the models whose `risks` are mere scores, each with the names of its levels if it has any
    of_one_event : the models that know of no competing event
    remarks : sentences on how the risks were read from what was given
    """

    risks: Mapping[Key, Floats]
    keys: Sequence[Key]
    fold: Ints | None = None
    fitted_here: Mapping[str, bool | None] = field(default_factory=dict)
    index: Any = None
    rankings: Mapping[str, list[str] | None] = field(default_factory=dict)
    of_one_event: Sequence[str] = ()
    remarks: Sequence[str] = ()

    @property
    def n_draws(self) -> int:
        """The number of draws."""
        return len(self.risks[self.keys[0]])

    @property
    def horizons(self) -> list[float]:
        """The report's horizons, in ascending order."""
        return sorted({key.horizon for key in self.keys})

    @property
    def mean_risks(self) -> list[Floats]:
        """Each person's risk for each of `keys`, averaged over the draws."""
        return [self.risks[key][0] if self.n_draws == 1 else self.risks[key].mean(axis=0) for key in self.keys]

    def in_time(self, model: str, cause: Cause) -> list[Key]:
        """The keys of all the times at which a model's risks of a cause are held, in ascending order."""
        return sorted((key for key in self.risks if key[:2] == (model, cause)), key=lambda key: key.horizon)

    def of_rows(self, rows: Ints) -> Predictions:
        """Some people's risks for `keys`."""
        risks = {key: self.risks[key][:, rows] for key in self.keys}
        return replace(self, risks=risks, fold=None if self.fold is None else self.fold[:, rows])

    @classmethod
    def from_imputations(cls, imputations: Sequence[Predictions]) -> Predictions:
        """Make each of `imputations`, which have the same keys, a draw."""
        first = imputations[0]
        return replace(first, risks={key: np.vstack([each.risks[key] for each in imputations]) for key in first.risks})

    def imputations(self) -> list[Predictions]:
        """Each imputation by itself. Repeats stay together, since they are averaged before anything else is done."""
        if self.fold is not None or self.n_draws == 1:
            return [self]
        return [
            replace(self, risks={key: risk[j : j + 1] for key, risk in self.risks.items()}) for j in range(self.n_draws)
        ]

    def out_of_fold(self) -> pd.DataFrame:
        """Cross-validated risks, with a row for each key, repeat and person; ``row`` is the person's position."""
        assert self.fold is not None
        n_repeats, n = self.fold.shape
        key = np.arange(len(self.keys)).repeat(n_repeats * n)
        labels = {name: pd.Index([each[j] for each in self.keys]).take(key) for j, name in enumerate(Key._fields)}
        repeat, row = np.indices(self.fold.shape, np.int32).reshape(2, -1)
        places = {"repeat": repeat, "row": row, "fold": self.fold.ravel()}
        risk = np.concatenate([self.risks[each].ravel() for each in self.keys])
        return pd.DataFrame(
            {**labels, **{name: np.tile(each, len(self.keys)) for name, each in places.items()}, "risk": risk}
        )

    def rivals(self, *, with_rankings: bool = True) -> list[list[Key]]:
        """The keys, gathered by cause and horizon."""
        gathered: dict[tuple[Cause, float], list[Key]] = {}
        for key in self.keys:
            if with_rankings or key.model not in self.rankings:
                gathered.setdefault((key.cause, key.horizon), []).append(key)
        return list(gathered.values())
