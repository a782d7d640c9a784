"""Predicted risks beside the status they predict: what every statistic starts from."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from firstevent.core.arrays import positions_by, sums_by
from firstevent.core.checks import probabilities
from firstevent.core.links import BOUNDARY_MARGIN
from firstevent.core.outcome import OutcomeLike, as_outcome
from firstevent.core.predictions import Key, Predictions
from firstevent.core.quantiles import sorted_quantiles
from firstevent.core.ranking import Ranking
from firstevent.core.sorting import sort_with_order
from firstevent.core.types import Cause, Floats, Ints
from firstevent.estimation.censoring_choice import Censoring
from firstevent.estimation.status import Status, status_at


@dataclass(frozen=True, eq=False)
class Sample:
    """Checked risks in the time order of `status`.

    Attributes
    ----------
    fold : for cross-validated risks, each row's fold from 0. Only people in one fold are compared with each other.
    is_ranking : whether `risk` holds mere scores, of which only the order counts
    """

    status: Status
    risk: Floats
    fold: Ints | None = None
    is_ranking: bool = False

    def under(self, status: Status) -> Sample:
        """The same risks under other censoring weights. They share their order and ranks."""
        _ = self.rank  # cached first, with the order, so that the copy has them
        other = copy.copy(self)
        object.__setattr__(other, "status", status)
        return other

    @property
    def in_risk_groups(self) -> Sample:
        """The same risks under the weights that their groups use."""
        status = self.status.in_risk_groups
        return self if status is self.status else self.under(status)

    @cached_property
    def ordered(self) -> Floats:
        """The risks in ascending order."""
        return np.sort(self.risk)

    @cached_property
    def _ranking(self) -> tuple[Floats, Ints]:
        ordered, order = sort_with_order(self.risk)
        is_new = np.concatenate([[True], ordered[1:] != ordered[:-1]])
        rank = np.empty(len(ordered), np.int32)
        rank[order] = np.cumsum(is_new, dtype=np.int32) - 1
        ordered = vars(self).setdefault("ordered", ordered)
        return ordered if is_new.all() else ordered[is_new], rank

    @property
    def distinct(self) -> Floats:
        """The distinct risks in ascending order."""
        return self._ranking[0]

    @property
    def rank(self) -> Ints:
        """Each row's place in `distinct`."""
        return self._ranking[1]

    def by_rank(self, values: Floats) -> Floats:
        """Sum `values` over the rows at each distinct risk."""
        return sums_by(self.rank, values, len(self.distinct))

    @cached_property
    def folds(self) -> list[Ints] | list[slice]:
        """The positions in each fold; without folds, all of them."""
        if self.fold is None:
            return [slice(None)]
        return [part for part in positions_by(self.fold) if part.size]

    def ranks_within(self, rows: Ints | slice) -> tuple[Ints, int]:
        """The ranks of the risks in one of `folds` among themselves, and how many are distinct."""
        part = self if isinstance(rows, slice) else Sample(self.status, self.risk[rows])
        return part.rank, len(part.distinct)

    @property
    def n_boundary(self) -> int:
        """The number of risks that are exactly 0 or 1."""
        return int(np.count_nonzero((self.risk == 0) | (self.risk == 1)))

    def inside(self, risk: Floats) -> Floats:
        """Move risks of exactly 0 or 1 inside, so that they have a logarithm and still rank lowest or highest.

        The step is 0.0001, or half the way to the nearest other risk in the sample if that is less.
        """
        ordered = self.ordered
        if ordered[0] > 0 and ordered[-1] < 1:
            return risk
        between = ordered[np.searchsorted(ordered, 0.0, side="right") : np.searchsorted(ordered, 1.0)]
        low = min(BOUNDARY_MARGIN, between[0] / 2) if between.size else BOUNDARY_MARGIN
        high = min(BOUNDARY_MARGIN, (1 - between[-1]) / 2) if between.size else BOUNDARY_MARGIN
        return np.clip(risk, max(low, np.finfo(float).smallest_subnormal), 1 - max(high, np.finfo(float).epsneg))

    def quantiles(self, shares: ArrayLike, scale: Callable[[Floats], Floats] = np.asarray) -> Floats:
        """Quantiles of the rows' risks, unweighted, interpolated linearly on a monotone `scale`."""
        return sorted_quantiles(self.ordered, shares, scale)


def samples_of(predictions: Predictions, key: Key, status: Status) -> list[Sample]:
    """Each draw of one key's risks, beside `status`."""
    sort, fold = status.timeline.sort, predictions.fold
    return [
        Sample(status, sort(risk), None if fold is None else sort(fold[draw]), key.model in predictions.rankings)
        for draw, risk in enumerate(predictions.risks[key])
    ]


def sample_of(
    y: OutcomeLike,
    risk: ArrayLike,
    cause: Cause | None,
    horizon: float,
    censoring: Censoring,
    *,
    any_scale: bool = False,
) -> Sample:
    """Check the arguments of a statistic. One that uses only the order of the risks takes them on `any_scale`."""
    y = as_outcome(y)
    y.check_rows(risk, "risk")
    checked = (risk if isinstance(risk, Ranking) else Ranking(risk)).values if any_scale else probabilities(risk)
    return Sample(status_at(y, cause, horizon, censoring, risks=[checked]), y.timeline.sort(checked))
