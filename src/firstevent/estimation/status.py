"""Who had which event by a horizon, with the weights that make up for censoring."""

import warnings
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.estimate import Estimate
from firstevent.core.intervals import wilson
from firstevent.core.outcome import Outcome, OutcomeLike, as_outcome
from firstevent.core.timeline import Timeline
from firstevent.core.types import Cause, Floats
from firstevent.estimation.censoring import CoxCensoring
from firstevent.estimation.weighting import ProductLimit, Weighting

EXTREME_WEIGHT, IMBALANCE = 50, 0.1

Censoring = CoxCensoring | str | None
"""A censoring model; None and "marginal" take censoring to be independent of everything else."""


@dataclass(frozen=True, eq=False)
class Status:
    """Case status for one cause at one horizon. Its arrays are in time order; `censoring` is None if marginal."""

    y: Outcome
    cause: Cause
    horizon: float
    censoring: CoxCensoring | None

    @cached_property
    def weighting(self) -> Weighting:
        """The censoring weights."""
        if self.censoring is None:
            return marginal_weighting(self.timeline, self.horizon)
        return self.censoring.fit(self.y).weighting(self.horizon)

    @property
    def timeline(self) -> Timeline:
        """The outcome in time order."""
        return self.y.timeline

    @property
    def mass(self) -> Floats:
        """The share of the population that each row stands for; 0 if its status is unknown."""
        return self.weighting.mass

    @cached_property
    def stop(self) -> int:
        """The number of rows that end by the horizon."""
        return self.timeline.stop(self.horizon)

    @cached_property
    def case(self) -> Floats:
        """1 for the cause by the horizon, else 0."""
        case = np.zeros(len(self.y))
        case[: self.stop] = self.timeline.code[: self.stop] == self.y.cause_code(self.cause)
        return case

    @cached_property
    def population(self) -> Floats:
        """Each row's share in a mean of predictions. Late entrants are survivors, so they weigh as outcomes do."""
        return self.timeline.weight / len(self.y) if self.y.entry is None else self.mass

    def population_mean(self, values: Floats) -> tuple[float, Floats]:
        """The mean of something known for everyone, such as a prediction, and its influence values."""
        mean = float(self.population @ values)
        centred = values - mean
        return mean, self.population * centred if self.y.entry is None else self.weighting.influence(centred)

    @cached_property
    def risk(self) -> float:
        """The cumulative incidence."""
        cases = float(self.mass @ self.case)
        return cases / (cases + float(self.mass @ (1 - self.case)))

    @cached_property
    def _risk_influence(self) -> Floats:
        return self.weighting.influence((self.case - self.risk) / self.mass.sum())

    @cached_property
    def size(self) -> float:
        """Kish's effective number of people of known status."""
        return float(self.mass.sum() ** 2 / (self.mass @ self.mass))

    def observed(self, level: float = 0.95) -> Estimate:
        """The cumulative incidence, with limits that stay in [0, 1]."""
        limits = partial(wilson, size=self.size)
        return Estimate("observed", self.risk, self.y, self._risk_influence, level, limits)

    @property
    def largest_weight(self) -> float:
        """The largest number of people, on average, that one person of known status stands for."""
        weight = self.timeline.weight
        return float(len(weight) * np.max(self.mass / np.where(weight > 0, weight, 1.0)))

    @property
    def weights_fault(self) -> str:
        """What is extreme about the weights, if anything."""
        if abs((total := self.mass.sum()) - 1) > IMBALANCE:
            return f"those of known status stand for {total:.0%} of the people, not all, so the figures are biased"
        return f"one person stands for {self.largest_weight:,.0f}" if self.largest_weight > EXTREME_WEIGHT else ""

    def require_both_classes(self, statistic: str) -> None:
        """Raise unless there are cases and non-cases to tell apart."""
        if not 0 < self.risk < 1:
            who = "nobody" if self.risk == 0 else "everyone of known status"
            raise NotEstimableError(
                f"{statistic} needs cases and non-cases, but {who} had cause {self.cause!r} "
                f"by horizon {self.horizon:.12g}"
            )


def status_at(y: OutcomeLike, cause: Cause, horizon: float, censoring: Censoring = None) -> Status:
    """Check the arguments that every statistic shares."""
    y = as_outcome(y)
    cause = y.causes[y.cause_code(cause) - 1]
    status = Status(y, cause, y.timeline.check_horizon(horizon), censoring_model(censoring))
    if status.censoring is not None and (fault := status.weights_fault):
        warnings.warn(f"under the censoring model {fault}; weights are not capped", stacklevel=4)
    return status


def censoring_model(censoring: Censoring) -> CoxCensoring | None:
    """Return the model that `censoring` names, None being the marginal one."""
    if isinstance(censoring, CoxCensoring):
        return censoring
    if censoring is None or (isinstance(censoring, str) and censoring == "marginal"):
        return None
    raise InputError(f"censoring needs None, 'marginal' or a CoxCensoring, got {censoring!r}")


def marginal_weighting(timeline: Timeline, horizon: float) -> ProductLimit:
    """The product-limit weights of everyone, if follow-up supports `horizon`."""
    return ProductLimit(timeline, timeline.check_horizon(horizon))
