"""One model's risks of one cause by one horizon, with the fits that several of its tables share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from firstevent.core.predictions import Key, Predictions
from firstevent.core.types import Floats
from firstevent.estimation.groups import Groups
from firstevent.metrics.grouped import GroupedCalibration, check_grouping, group_ends, grouped_of, reported_groups
from firstevent.metrics.sample import Sample
from firstevent.metrics.smooth import SmoothCurve
from firstevent.studies.options import Options


@dataclass(frozen=True, eq=False)
class Analysis:
    """What the `sections` of one key are made from.

    Attributes
    ----------
    sample : the risks under the headline's censoring weights
    grouping_sample : the same risks under the weights of the groups of risk
    curve : the smooth calibration curve, or why there is none
    """

    key: Key
    predictions: Predictions
    options: Options
    sample: Sample
    grouping_sample: Sample
    curve: SmoothCurve | str

    @cached_property
    def groups(self) -> Groups:
        """The groups of risk."""
        return reported_groups(self.grouping_sample, self.options.groups)

    @property
    def groups_joined(self) -> bool:
        """Whether there are fewer `groups` than were asked for, because some were of a handful of people."""
        return not self.sample.is_ranking and self.groups.n_groups < len(group_ends(self.sample, self.options.groups))

    @property
    def group_ranges(self) -> dict[str, Floats]:
        """The user's cut points below and above each group, if they gave any. An empty range goes with the next."""
        cuts = check_grouping(self.options.groups)
        if isinstance(cuts, int) or (self.options.missing is not None and self.groups.n_groups <= len(cuts)):
            return {}  # each imputation may have lost other cut points
        highest = self.sample.ordered[np.bincount(self.groups.group).cumsum()[:-1] - 1]
        used = cuts[cuts.searchsorted(highest)]
        return {"low": np.append(0.0, used), "high": np.append(used, 1.0)}

    @cached_property
    def grouped(self) -> GroupedCalibration:
        """Their calibration."""
        return grouped_of(self.grouping_sample, self.groups)

    @property
    def fitted(self) -> Floats:
        """Each person's risk on the smooth curve, in time order."""
        return self.sample.risk if isinstance(self.curve, str) else self.curve.fitted
