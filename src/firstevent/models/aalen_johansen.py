"""The model without covariates."""

from typing import Any

import numpy as np

from firstevent.core.outcome import Outcome
from firstevent.core.ties import count_through
from firstevent.core.types import Floats
from firstevent.estimation.aalen_johansen import aalen_johansen
from firstevent.models.base import IncidenceModel


class AalenJohansen(IncidenceModel):
    """Predict the Aalen–Johansen curves for everyone: the baseline that any model should beat.

    Only the number of rows of X is used. Weights and delayed entry are honoured.

    Attributes
    ----------
    times_ : the event times
    incidence_ : array of shape (n_causes, 1 + n_times), the risks before the first of them and at each
    """

    _encoding = "none"
    _saved = ("times_", "incidence_")

    def _fit(self, X: Any, y: Outcome) -> None:
        curves = aalen_johansen(y)
        jumps = np.diff(curves.incidence, prepend=0).any(axis=0)
        self.times_ = curves.times[jumps]
        self.incidence_ = np.pad(curves.incidence[:, jumps], ((0, 0), (1, 0)))

    def _predict(self, X: Any, times: Floats) -> Floats:
        steps = count_through(self.times_, times)
        return np.tile(self.incidence_[:, steps], (len(X), 1, 1))
