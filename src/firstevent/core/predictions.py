"""Predicted risks, from one column to whole curves: model × cause × time × draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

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
    fold : for cross-validated risks, each row's fold from 0, of shape (draws, n); a draw is then a repeat
    fitted_here : whether each model was fitted to these outcomes; None or absent if that is not known
    """

    risks: Mapping[Key, Floats]
    keys: Sequence[Key]
    fold: Ints | None = None
    fitted_here: Mapping[str, bool | None] = field(default_factory=dict)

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

    def rivals(self) -> list[list[Key]]:
        """The keys, gathered by cause and horizon."""
        gathered: dict[tuple[Cause, float], list[Key]] = {}
        for key in self.keys:
            gathered.setdefault((key.cause, key.horizon), []).append(key)
        return list(gathered.values())
