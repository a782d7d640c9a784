"""The smooth functions of the features from which a regression is built."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from firstevent.core.jit import kernel
from firstevent.core.types import Floats, Ints
from firstevent.models.boosting.binning import Binning, Bins
from firstevent.models.stored import require

LINE, CURVE, LEVEL, PAIR = range(4)
MAX_TERMS = 240
_MAX_LEVELS = 40
_WAVES = [2.0, 1.0, 0.5, 0.3]
"""The amplitude of each cosine; most of the first is taken out with the line."""


@dataclass(frozen=True)
class Terms:
    """Centred functions of one feature each, followed by products of two of them.

    Attributes
    ----------
    values : of shape (single terms, bins)
    feature, kind : for each single term, its feature and whether it is a line, part of a curve, or a level
    pairs : of shape (products, 2), the single terms that each multiplies
    """

    values: Floats
    feature: Ints
    kind: Ints
    pairs: Ints

    @classmethod
    def of(cls, bins: Bins, binning: Binning, categories: list[Any], evident: Ints) -> Terms:
        """The single terms. If they are too many, features whose effect is not `evident` lose their curves, or all.

        Choosing among those by their apparent effects would pass chance off as signal.
        """
        found: list[tuple[Floats, int, int]] = []
        for j in [*evident, *np.setdiff1d(np.arange(len(bins)), evident)]:
            share = np.bincount(bins[j], minlength=binning.width) / bins.shape[1]
            terms = _levels(share) if categories[j] else _smooth(share, binning.cuts[j])
            found += [(values - values @ share, j, kind) for values, kind in terms]
        if len(found) > MAX_TERMS:
            found = [(values, j, kind) for values, j, kind in found if j in evident or kind != CURVE]
        if len(found) > MAX_TERMS:
            found = [(values, j, kind) for values, j, kind in found if j in evident][:MAX_TERMS]
        values, feature, kind = zip(*found or [(np.zeros(binning.width), 0, LINE)], strict=True)
        return cls(np.array(values), np.array(feature), np.array(kind), np.empty((0, 2), np.int64))

    def check(self, binning: Binning) -> None:
        """Raise unless these arrays, read from a file, are sound."""
        require(self.feature, "feature", (None,), 0, len(binning.cuts) - 1)
        require(self.values, "values", (len(self.feature), binning.width))
        require(self.pairs, "pairs", (None, 2), 0, len(self.feature) - 1)

    @property
    def owners(self) -> Ints:
        """The two features of every term; a single term has the same one twice."""
        return np.vstack([self.feature[:, None].repeat(2, axis=1), self.feature[self.pairs]])

    def design(self, bins: Bins) -> Floats:
        """Every term's value for every person, as (terms, people)."""
        design = np.empty((len(self.feature) + len(self.pairs), bins.shape[1]))
        for row, values, j in zip(design, self.values, self.feature, strict=False):
            values.take(bins[j], out=row, mode="clip")
        design[len(self.feature) :] = design[self.pairs[:, 0]] * design[self.pairs[:, 1]]
        return design

    def combine(self, coefficients: Floats, bins: Bins) -> Floats:
        """``coefficients @ design`` for the level and the trend. Each feature's single terms are summed first."""
        singles, products = np.hsplit(coefficients, [len(self.feature)])
        by_feature = np.zeros((len(bins), self.values.shape[1], 2))
        for j, term in zip(self.feature, self.values[:, :, None] * singles.T[:, None], strict=True):
            by_feature[j] += term
        result = np.zeros((2, bins.shape[1]))
        _add_terms(
            np.ascontiguousarray(bins), by_feature, self.values, self.feature, self.pairs, products.copy(), result
        )
        return result


@kernel
def _add_terms(
    bins: Bins, by_feature: Floats, values: Floats, feature: Ints, pairs: Ints, products: Floats, result: Floats
) -> None:
    level, trend = result[0], result[1]
    for j in range(len(bins)):
        for i in range(len(level)):
            level[i] += by_feature[j, np.uint16(bins[j, i]), 0]
            trend[i] += by_feature[j, np.uint16(bins[j, i]), 1]
    for p in range(len(pairs)):
        a, b = pairs[p, 0], pairs[p, 1]
        of_a, of_b, on_level, on_trend = bins[feature[a]], bins[feature[b]], products[0, p], products[1, p]
        for i in range(len(level)):
            product = values[a, np.uint16(of_a[i])] * values[b, np.uint16(of_b[i])]
            level[i] += on_level * product
            trend[i] += on_trend * product


def _levels(share: Floats) -> list[tuple[Floats, int]]:
    """Indicators of the commonest categories."""
    common = np.argsort(-share, kind="stable")[: min(np.count_nonzero(share), _MAX_LEVELS)]
    return [(1.0 * (np.arange(len(share)) == level), LEVEL) for level in common]


def _smooth(share: Floats, cuts: Floats) -> list[tuple[Floats, int]]:
    """A line in the value, its outliers pulled in; waves in the rank; and an indicator of a missing value."""
    terms = [(1.0 * (np.arange(len(share)) == 0), LEVEL)] if share[0] else []
    known = slice(1, len(cuts) + 2)
    if np.count_nonzero(share[known]) < 2:
        return terms
    weight = share[known] / share[known].sum()
    rank = np.cumsum(weight) - weight / 2
    ends = np.concatenate([cuts[:1], cuts, cuts[-1:]]) / max(np.abs(cuts).max(), 1e-300)
    line = _standardised(ends[:-1] + ends[1:] if len(cuts) > 8 else rank, weight)
    line = _standardised(np.clip(line, -4, 4), weight)
    shapes = [(line, LINE)]
    for order, amplitude in enumerate(_WAVES[: len(cuts)] if len(cuts) > 1 else [], start=1):
        wave = np.cos(np.pi * order * rank) * amplitude * np.sqrt(2)
        shapes.append((wave - wave @ weight - line * (line * wave @ weight), CURVE))
    return terms + [(np.pad(shape, (1, len(share) - known.stop)), kind) for shape, kind in shapes]


def _standardised(values: Floats, weight: Floats) -> Floats:
    centred = values - values @ weight
    return centred / np.maximum(np.sqrt(centred**2 @ weight), 1e-300)
