"""The model without covariates."""

from typing import Any

import numpy as np

from firstevent.core.outcome import Outcome
from firstevent.core.tables import count_rows
from firstevent.core.ties import count_through
from firstevent.core.types import Floats
from firstevent.estimation.aalen_johansen import aalen_johansen
from firstevent.models.base import IncidenceModel
from firstevent.models.stored import require, require_ascending


class AalenJohansen(IncidenceModel):
    """Predict the Aalen–Johansen curves for everyone: the baseline that any model should beat.

    Only the number of rows of X is used. Censoring and entry are taken to be independent of the outcome. Weights,
    delayed entry and rounded times are honoured.

    Attributes
    ----------
    times_ : array of shape (n_times,)
        The event times.
    incidence_ : array of shape (n_causes, 1 + n_times)
        The risks before the first of them, and at each.

    References
    ----------
    Aalen and Johansen, Scand J Stat 1978;5:141.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 4], [1, 0, 2, 1])
    >>> fe.AalenJohansen().fit(np.zeros((4, 1)), y).predict_risk([[0]], cause=1, horizon=4)
    array([0.625])
    """

    _encoding = "none"
    _saved = ("times_", "incidence_")

    def _fit(self, X: Any, y: Outcome) -> None:
        curves = aalen_johansen(y)
        jumps = np.diff(curves.incidence, prepend=0).any(axis=0)
        self.times_ = curves.times[jumps]
        self.incidence_ = np.pad(curves.incidence[:, jumps], ((0, 0), (1, 0)))

    def _predict(self, X: Any, times: Floats) -> Floats:
        return np.tile(self.incidence_[:, count_through(self.times_, times)], (count_rows(X), 1, 1))

    def set_state(self, state: dict[str, Any]) -> None:
        """Restore a fit, for `load_model`.

        Parameters
        ----------
        state : dict
        """
        super().set_state(state)
        require_ascending(self.times_, "times_", from_zero=False)
        require(self.incidence_, "incidence_", (len(self.causes_), len(self.times_) + 1), -1e-9, 1 + 1e-9)
