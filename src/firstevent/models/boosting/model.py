"""What the boosted models share: binned covariates, binned time, threads and saving."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from firstevent.core.arrays import row_blocks
from firstevent.core.checks import is_number
from firstevent.core.errors import InputError
from firstevent.core.outcome import Outcome
from firstevent.core.seeds import generator
from firstevent.core.threads import side_by_side
from firstevent.core.timeline import Timeline
from firstevent.core.types import Floats
from firstevent.models.base import IncidenceModel
from firstevent.models.boosting.binning import Binning, Bins
from firstevent.models.boosting.clock import Clock
from firstevent.models.boosting.learning import ROWS_IN_CACHE
from firstevent.models.stored import require_ascending


@dataclass(frozen=True)
class Cohort:
    """The training rows in time order, without those of weight 0.

    Attributes
    ----------
    categories : for each feature, its labels, or None if it is a number
    start, end : the clock's readings on entry and at the end of follow-up
    stop : as `end`, but part of the way through the stretch that tied events take up
    edges : the readings that cut time into bins
    """

    timeline: Timeline
    binning: Binning
    categories: list[Any]
    bins: Bins
    start: Floats
    stop: Floats
    end: Floats
    edges: Floats


class BoostedModel(IncidenceModel):
    """A subclass supplies `_check_parameters`, `_learn` and `_incidence`, and saves what it learns."""

    _encoding: ClassVar = "codes"
    _rows_at_once: ClassVar = ROWS_IN_CACHE
    random_state: Any
    show_progressbar: bool

    def _check_parameters(self) -> int:
        """Raise if a constructor argument is unusable; return the number of bins of time."""
        raise NotImplementedError

    def _learn(self, cohort: Cohort, rng: np.random.Generator) -> None:
        raise NotImplementedError

    def _incidence(self, bins: Bins, readings: Floats) -> Floats:
        """The cumulative incidences, of shape (people, causes, times), at ascending readings of the clock."""
        raise NotImplementedError

    def _fit(self, X: Floats, y: Outcome) -> None:
        if self.last_time_ < y.timeline.last_time and y.entry is not None:
            before = y.entry < self.last_time_  # the risk set empties, and no risk is given for the times after that
            X, y = X[before], y[before]
        n_bins, rng = self._check_parameters(), generator(self.random_state)
        if not isinstance(self.show_progressbar, bool | np.bool_):
            raise InputError(f"show_progressbar needs True or False, got {self.show_progressbar!r}")
        if y.weight is not None and not y.weight.all():
            X, y = X[y.weight > 0], y[y.weight > 0]
        timeline = y.timeline
        self.binning_, self.clock_ = Binning.of(X, self.covariates_), Clock.of(timeline)
        self.edges_ = self.clock_.edges(n_bins, int(np.count_nonzero(y.code)))
        start = np.zeros(len(y))
        if timeline.entry is not None:
            start[timeline.entry > 0] = self.clock_(timeline.entry[timeline.entry > 0])
        end = self.clock_(timeline.time)
        stop = np.where(timeline.code > 0, self.clock_.of_events(timeline.time), end)
        bins = self.binning_(X).take(timeline.order, axis=1)
        cohort = Cohort(timeline, self.binning_, self.covariates_.categories, bins, start, stop, end, self.edges_)
        self._learn(cohort, rng)

    def _predict(self, X: Floats, times: Floats) -> Floats:
        readings = np.minimum(self.clock_(times), self.edges_[-1])
        risks = np.empty((len(X), len(self.causes_), len(times)))

        def fill(rows: slice) -> None:
            risks[rows] = self._incidence(self.binning_(X[rows]), readings)

        person_periods = min(len(X), self._rows_at_once) * len(self.edges_)
        side_by_side(fill, row_blocks(len(X), self._rows_at_once), person_periods)
        return risks

    def get_state(self) -> dict[str, Any]:
        state = super().get_state()
        return state | {"binning_": asdict(self.binning_), "clock_": asdict(self.clock_), "edges_": self.edges_}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        self.binning_, self.clock_ = Binning(**state["binning_"]), Clock(**state["clock_"])
        self.binning_.check(self.n_features_in_)
        self.clock_.check()
        self.edges_ = state["edges_"]
        require_ascending(self.edges_, "edges_")
        if len(self.edges_) < 2 or not np.diff(self.edges_).all():
            raise InputError("it has an empty bin of time")


def check_number(value: Any, name: str, low: float, high: float, *, ends: str) -> None:
    """Raise unless `value` is a number in the interval whose brackets are `ends`."""
    included = [end for end, bracket in zip((low, high), ends, strict=True) if bracket in "[]"]
    if not (is_number(value) and (low < value < high or value in included)):
        raise InputError(f"{name} needs a number in {ends[0]}{low:g}, {high:g}{ends[1]}, got {value!r}")
