"""Who had which event by a horizon, with the weights that make up for censoring."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from firstevent.core.arrays import divide, kish_size
from firstevent.core.errors import InputError, NotEstimableError
from firstevent.core.estimate import Estimate
from firstevent.core.intervals import wilson
from firstevent.core.outcome import Outcome, OutcomeLike, as_outcome
from firstevent.core.timeline import Timeline
from firstevent.core.types import Cause, Floats
from firstevent.estimation.censoring_choice import Censoring, CensoringChoice, choose_censoring
from firstevent.estimation.long_tails import with_long_tails
from firstevent.estimation.product_limit import ProductLimit
from firstevent.estimation.weighting import CensoringModel, Weighting, for_rows_of

EXTREME_WEIGHT, IMBALANCE = 50, 0.1


@dataclass(frozen=True, eq=False)
class Status:
    """Case status for one cause at one horizon. Its arrays are in time order.

    Attributes
    ----------
    censoring : the model of the weights; None for the marginal ones
    adjusts_groups : whether groups of risk use that model too, or a product limit of their own
    """

    y: Outcome
    cause: Cause
    horizon: float
    censoring: CensoringModel | None = None
    adjusts_groups: bool = True

    @cached_property
    def weighting(self) -> Weighting:
        """The inverse probability of censoring weights."""
        y, horizon = self.y, self.timeline.check_horizon(self.horizon)
        if self.censoring is not None:
            return self.censoring.weighting(y, horizon)
        if y.pieces is None:
            return ProductLimit(y.timeline, horizon)
        return for_rows_of(y, marginal_weighting(y.pieces.y.timeline, horizon))

    @property
    def censoring_name(self) -> str:
        """What tables call the weights."""
        return name_of(self.censoring)

    @cached_property
    def _unadjusted(self) -> Status:
        return self.under(None)

    def under(self, censoring: CensoringModel | None) -> Status:
        """The same cases under other weights."""
        other = Status(self.y, self.cause, self.horizon, censoring)
        vars(other)["case"] = self.case  # what the weights do not affect is shared, to save memory
        return other

    @property
    def marginal(self) -> Status:
        """The same under the marginal weights."""
        return self if self.censoring is None else self._unadjusted

    @property
    def in_risk_groups(self) -> Status:
        """The same under the weights that groups of risk use."""
        return self if self.adjusts_groups else self.marginal

    def null_risk(self) -> Estimate:
        """The one risk that a model without covariates gives everyone.

        That is Aalen–Johansen's, under a censoring model too; but under delayed entry it is the population's.
        """
        return (self if self.censoring is None or self.timeline.entry is not None else self.under(None)).observed()

    @property
    def timeline(self) -> Timeline:
        """The outcome in time order."""
        return self.y.timeline

    @property
    def is_plain(self) -> bool:
        """Whether the weights are the marginal product limit's, of exact times and people followed from time 0."""
        return self.censoring is None and self.y.entry is None and self.y.rounding is None

    @property
    def ipcw(self) -> Floats:
        """The share of the population that each row stands for; 0 if its status is unknown."""
        return self.weighting.ipcw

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

    @property
    def population(self) -> Floats:
        """Each row's share in a mean of predictions. Late entrants are survivors, so they weigh as outcomes do."""
        return self.timeline.weight / len(self.y) if self.timeline.entry is None else self.ipcw

    def population_mean(self, values: Floats) -> tuple[float, Floats]:
        """The mean of something known for everyone, such as a prediction, and its influence values."""
        population = self.population
        mean = float(population @ values)
        if self.timeline.entry is not None:
            return mean, self.weighting.influence(values - mean)
        return mean, np.multiply(population, values - mean, out=population)

    @cached_property
    def risk(self) -> float:
        """The cumulative incidence."""
        cases = float(self.ipcw @ self.case)
        return cases / (cases + float(self.ipcw @ (1 - self.case)))

    @cached_property
    def _risk_influence(self) -> Floats:
        return self.weighting.influence((self.case - self.risk) / self.ipcw.sum())

    @cached_property
    def size(self) -> float:
        """Kish's effective number of people of known status."""
        return kish_size(self.ipcw)

    @cached_property
    def smaller_class(self) -> float:
        """Kish's effective number of cases, or of non-cases if that is less."""
        of_cases = self.ipcw * self.case
        return min(kish_size(of_cases), kish_size(self.ipcw - of_cases))

    def observed(self, level: float = 0.95) -> Estimate:
        """The cumulative incidence, with limits that stay in [0, 1]."""
        limits = partial(wilson, size=self.size)
        return Estimate("observed", self.risk, self.y, self._risk_influence, level, limits)

    def estimate(self, kind: str, value: float, influence: Floats, *args: Any, **options: Any) -> Estimate:
        """An `Estimate` under these weights. Under strata of late entrants, its limits allow for thin risk sets."""
        estimate = Estimate(kind, value, self.y, influence, *args, **options)
        return estimate if self.censoring is None or self.timeline.entry is None else with_long_tails(estimate)

    @property
    def largest_weight(self) -> float:
        """The largest number of people, on average, that one person of known status stands for."""
        weight = self.timeline.weight
        return float(len(weight) * np.max(self.ipcw if self.y.weight is None else divide(self.ipcw, weight)))

    @property
    def weights_fault(self) -> str:
        """What is extreme about the weights, if anything."""
        if abs((total := self.ipcw.sum()) - 1) > IMBALANCE:
            return f"those of known status stand for {total:.0%} of the people, not all, so the figures are biased"
        return f"one person stands for {self.largest_weight:,.0f}" if self.largest_weight > EXTREME_WEIGHT else ""

    def require_marginal(self, method: str, instead: str) -> None:
        """Raise unless the weights are the marginal product limit's of exact times, which `method` is built on."""
        if self.censoring is not None or self.y.pieces is not None:
            what = "rounded times" if self.censoring is None else "censoring models"
            raise InputError(f"{what} are not supported by {method}; use {instead}")

    def require_both_classes(self, statistic: str) -> None:
        """Raise unless there are cases and non-cases to tell apart."""
        if not 0 < self.risk < 1:
            who = "nobody" if self.risk == 0 else "everyone of known status"
            raise NotEstimableError(
                f"{statistic} needs cases and non-cases, but {who} had cause {self.cause!r} "
                f"by horizon {self.horizon:.12g}"
            )


def status_at(
    y: OutcomeLike, cause: Cause | None, horizon: float, censoring: Censoring = None, *, risks: Sequence[Floats] = ()
) -> Status:
    """Check the arguments that every statistic shares. With "auto", the weights allow for `risks`."""
    y = as_outcome(y)
    cause, horizon = y.causes[y.cause_code(cause) - 1], y.timeline.check_horizon(horizon)
    choice = choose_censoring(y, censoring, until=horizon, risks=risks)
    status = status_under(choice, y, cause, horizon)
    if censoring is status.censoring is not None and (fault := status.weights_fault):
        warnings.warn(f"under the censoring model {fault}; weights are not capped", stacklevel=4)
    return status


def status_under(choice: CensoringChoice, y: Outcome, cause: Cause, horizon: float) -> Status:
    """The status under weights that have been chosen."""
    return Status(y, cause, horizon, choice.model, choice.in_groups)


def name_of(model: CensoringModel | None) -> str:
    """What tables call a model's weights: "marginal", "cox" or "strata"."""
    return "marginal" if model is None else model.name


def marginal_weighting(timeline: Timeline, horizon: float) -> ProductLimit:
    """The product-limit weights of everyone, if follow-up supports `horizon`. For rounded times, see `Status`."""
    return ProductLimit(timeline, timeline.check_horizon(horizon))
