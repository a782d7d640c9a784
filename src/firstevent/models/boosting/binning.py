"""Covariates as small whole numbers, which is all that trees need."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firstevent.core.covariates import Covariates
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.types import Floats, Ints
from firstevent.models.stored import require, require_ascending

type Bins = NDArray[np.int16]
"""Bin numbers of shape (features, people): 0 for missing, and otherwise from 1."""

MAX_BINS = 250
PEOPLE_PER_BIN = 5
"""Cuts are saved with a model, and cuts between all neighbouring values would give the values away."""


@dataclass(frozen=True)
class Binning:
    """The cuts of each feature.

    Attributes
    ----------
    cuts : for each feature, the ascending upper ends of all bins but the last; a category is a bin
    fill : each feature's bin for a missing value: 0, or a typical bin if none was missing in training
    """

    cuts: list[Floats]
    fill: Ints

    @classmethod
    def of(cls, X: Floats, covariates: Covariates) -> Binning:
        """Cut numbers at their quantiles."""
        cuts, fill = [], []
        for column, labels in zip(X.T, covariates.categories, strict=True):
            known = np.sort(column[~np.isnan(column)])
            cuts.append(_quantile_cuts(known) if labels is None else np.arange(0.5, len(labels) - 1, dtype=float))
            if len(known) < len(column):
                fill.append(0)
            else:
                typical = known[len(known) // 2] if labels is None else np.bincount(known.astype(int)).argmax()
                fill.append(1 + int(np.searchsorted(cuts[-1], typical)))
        return cls(cuts, np.array(fill))

    def check(self, n_features: int) -> None:
        """Raise unless these arrays, read from a file, are sound."""
        for cuts in self.cuts:
            require_ascending(cuts, "cuts", from_zero=False)
        require(np.array([len(cuts) for cuts in self.cuts]), "cuts", (n_features,), 0, MAX_GROUPS)
        require(self.fill, "fill", (n_features,), 0, self.width - 1)

    @property
    def width(self) -> int:
        """One more than the highest bin of any feature."""
        return max(map(len, self.cuts)) + 2

    def __call__(self, X: Floats) -> Bins:
        bins = np.empty(X.shape[::-1], np.int16)
        for j, (column, cuts) in enumerate(zip(X.T, self.cuts, strict=True)):
            bins[j] = np.where(np.isnan(column), self.fill[j], 1 + np.searchsorted(cuts, column))
        return bins


def _quantile_cuts(ordered: Floats) -> Floats:
    """Cut half-way between distinct neighbours: between all if they are few, else at the nearest to each quantile."""
    steps = np.flatnonzero(ordered[1:] > ordered[:-1])
    n_bins = min(MAX_BINS, max(len(ordered) // PEOPLE_PER_BIN, 2))
    if len(steps) >= n_bins:
        after = np.searchsorted(steps, np.arange(1, n_bins) * (len(ordered) / n_bins))
        ties = np.diff(after, append=-1) == 0  # a value that spans two quantiles is cut off on both sides
        steps = np.unique(steps.take(np.concatenate([after, after[ties] - 1]), mode="clip"))
    return ordered[steps] / 2 + ordered[steps + 1] / 2
