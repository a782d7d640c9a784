"""Trees as plain arrays: read from LightGBM, safe to save, and evaluated at all times at once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from firstevent.core.jit import kernel
from firstevent.core.types import Bools, Floats, Ints
from firstevent.models.boosting.binning import Binning, Bins
from firstevent.models.stored import require

MAX_LEAVES = 131_072
_HIGHEST = np.iinfo(np.int16).max
_BLOCK = 256

type _Trees = tuple[Ints, Ints, Ints, Ints, Ints, Ints, Bools, Floats]
"""The attributes of a `Forest`, in order, as a kernel takes them."""


@dataclass(frozen=True)
class Forest:
    """Trees whose leaf values add up to several outputs.

    A tree starts as leaf 0, and its s-th split moves some of the people in one leaf to the new leaf s. There are no
    pointers to follow, so a few range checks make any such arrays safe to evaluate.

    Attributes
    ----------
    size, output : for each tree, its number of leaves and the output that it adds to
    leaf, feature : for each split, the leaf divided and the feature; the one after the last covariate is time
    low, high : for each split, the range of bins that stay; a negative `low` means the next row of `sets` instead
    sets : whether each bin stays, a row per split on categories
    value : for each leaf, its value
    """

    size: Ints
    output: Ints
    leaf: Ints
    feature: Ints
    low: Ints
    high: Ints
    sets: Bools
    value: Floats

    @classmethod
    def of(cls, text: str, outputs: Sequence[int], width: int) -> Forest:
        """Read LightGBM's text of a model of bin numbers below `width`. Its trees serve `outputs` in turn."""

        def field(name: str, dtype: Any = np.int64) -> Any:
            return np.array(" ".join(re.findall(f"\n{name}=(.*)", text)).split(), dtype=dtype)

        size, leaf, kind = field("num_leaves"), field("left_child"), field("decision_type")
        first = _first_splits(size)
        while (inner := np.flatnonzero(leaf >= 0)).size:  # a node's leftmost leaf keeps the number it had
            leaf[inner] = leaf[first[inner] + leaf[inner]]
        low, high = 1 - (kind >> 1 & 1), np.clip(field("threshold", float), 0, _HIGHEST).astype(np.int64)
        low[kind & 1 == 1] = -1
        output, value = np.resize(np.asarray(outputs), len(size)), field("leaf_value", float)
        return cls(size, output, ~leaf, field("split_feature"), low, high, _category_sets(text, width), value)

    def __add__(self, other: Forest) -> Forest:
        return Forest(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def check(self, binning: Binning, n_outputs: int) -> None:
        """Raise unless these arrays, read from a file, are sound."""
        require(self.value, "value", (None,))
        require(self.size, "size", (None,), 1, min(len(self.value), MAX_LEAVES))
        require(self.value, "value", (int(self.size.sum()),))
        require(self.output, "output", self.size.shape, 0, n_outputs - 1)
        splits = (len(self.value) - len(self.size),)
        require(self.leaf, "leaf", splits, 0, np.arange(*splits) - _first_splits(self.size))
        require(self.feature, "feature", splits, 0, len(binning.cuts))
        require(self.low, "low", splits, -1, 1)
        require(self.high, "high", splits, 0, _HIGHEST)
        require(self.sets, "sets", (int((self.low < 0).sum()), binning.width), False, True)

    def add_up(self, bins: Bins, n_outputs: int, n_times: int = 1) -> Floats:
        """Each person's outputs in each bin of time, from 1, as an array of shape (outputs, times, people)."""
        steps = np.zeros((n_outputs, n_times, bins.shape[1]))
        bins = np.ascontiguousarray(bins)
        trees = self.size, self.output, self.leaf, self.feature, self.low, self.high, self.sets, self.value
        if n_times == 1 and (self.feature < len(bins)).all():
            reached: Any = np.empty(4 * _BLOCK, np.int16 if self.size.max(initial=0) <= _HIGHEST else np.int32)
            _add_leaves(trees, bins, reached, steps[:, 0])
        else:
            _add_steps(trees, bins, steps)
        for t in range(1, n_times):
            steps[:, t] += steps[:, t - 1]
        return steps


def _first_splits(size: Ints) -> Ints:
    """For each split, the number of the first split of its tree."""
    return np.repeat(np.cumsum(size - 1) - (size - 1), size - 1)


def _category_sets(text: str, width: int) -> Bools:
    """Unpack the bit sets of the splits on categories."""
    rows = []
    for bounds, words in re.findall("\ncat_boundaries=(.*)\ncat_threshold=(.*)", text):
        for part in np.split(np.array(words.split(), dtype="<u4"), np.array(bounds.split(), dtype=int)[1:-1]):
            rows.append(np.unpackbits(part.view(np.uint8), count=width, bitorder="little"))
    return np.array(rows, dtype=bool).reshape(-1, width)


@kernel
def _add_leaves(trees: _Trees, bins: Bins, reached: Ints, sums: Floats) -> None:
    """Without splits on time, each person reaches one leaf of each tree; add its value.

    Each split is applied to a block of people at once, without branches and in numbers as narrow as `reached`.
    """
    size, output, leaf, feature, low, high, sets, value = trees
    narrow = reached.dtype.type
    for a in range(0, bins.shape[1], len(reached)):
        n = min(len(reached), bins.shape[1] - a)
        s = used = 0
        for tree in range(len(size)):
            reached[:] = 0
            values = value[s + tree :]
            for number in range(1, size[tree]):
                old, new, lo, hi = narrow(leaf[s]), narrow(number), np.int16(low[s]), np.int16(high[s])
                x = bins[feature[s], a : a + n]
                if lo < 0:
                    for i in range(n):
                        reached[i] = new if (reached[i] == old) & (not sets[used, x[i]]) else reached[i]
                    used += 1
                else:
                    for i in range(n):
                        here = reached[i]
                        reached[i] = max(here, narrow(new * ((here == old) & ((x[i] < lo) | (x[i] > hi)))))
                s += 1
            target = sums[output[tree], a : a + n]
            for i in range(n):
                target[i] += values[np.uint32(reached[i])]


@kernel
def _add_steps(trees: _Trees, bins: Bins, steps: Floats) -> None:
    """Add each leaf's value where its interval of time starts, and take it off where that ends.

    A split on time sends everyone both ways. Each split is applied to a block of people at once, without branches.
    """
    size, output, leaf, feature, low, high, sets, value = trees
    n_times, most = steps.shape[1], 1
    for count in size:
        most = max(most, count)
    inside = np.empty((most, _BLOCK), np.uint8)
    start, stop = np.empty(most, np.int64), np.empty(most, np.int64)
    for a in range(0, bins.shape[1], _BLOCK):
        n = min(_BLOCK, bins.shape[1] - a)
        s = used = 0
        for tree in range(len(size)):
            inside[0], start[0], stop[0] = 1, 0, n_times
            for new in range(1, size[tree]):
                old, lo, hi = leaf[s], np.int16(low[s]), np.int16(high[s])
                kept, moved = inside[old], inside[new]
                start[new], stop[new] = start[old], stop[old]
                if feature[s] == len(bins):
                    start[new] = stop[old] = min(max(hi, start[old]), stop[old])
                    for i in range(n):
                        moved[i] = kept[i]
                else:
                    x = bins[feature[s], a : a + n]
                    if lo < 0:
                        for i in range(n):
                            moved[i] = kept[i] & (not sets[used, x[i]])
                        used += 1
                    else:
                        for i in range(n):
                            moved[i] = kept[i] & ((x[i] < lo) | (x[i] > hi))
                    for i in range(n):
                        kept[i] ^= moved[i]
                s += 1
            for j in range(size[tree]):
                here, amount = inside[j], value[s + tree + 1 - size[tree] + j]
                for t in (start[j], stop[j]):
                    if t < n_times:
                        target = steps[output[tree], t, a : a + n]
                        for i in range(n):
                            target[i] += amount * here[i]
                    amount = -amount
