"""Dividing people into folds."""

import copy
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Number
from typing import Any

import numpy as np

from firstevent.core.arguments import argument
from firstevent.core.checks import check_count
from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_RESAMPLES
from firstevent.core.outcome import Outcome
from firstevent.core.types import Ints
from firstevent.core.variables import Variable


@dataclass(frozen=True, eq=False)
class Split:
    """One repeat of cross-validation, in which everyone is tested once.

    Attributes
    ----------
    fold : each row's fold, from 0
    training : the training rows of those folds that are not trained on everyone else
    """

    fold: Ints
    training: dict[int, Ints] = field(default_factory=dict)

    @property
    def n_folds(self) -> int:
        """The number of folds."""
        return int(self.fold.max()) + 1

    def rows(self, k: int) -> tuple[Ints, Ints]:
        """The training and the test rows of fold `k`."""
        return self.training.get(k, np.flatnonzero(self.fold != k)), np.flatnonzero(self.fold == k)


def make_splits(cv: Any, repeats: int, X: Any, y: Outcome, rng: np.random.Generator) -> list[Split]:
    """The repeats that `cv` asks for: a number of folds, a scikit-learn splitter, or pairs of row numbers."""
    check_count(repeats, "repeats", 1, MAX_RESAMPLES // 2)
    if isinstance(cv, Number | str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        n_folds = check_count(cv, "cv", 2, MAX_RESAMPLES // repeats)
        if n_folds > (n_units := y.timeline.n_units):
            units = "rows" if y.cluster is None else "clusters"
            raise InputError(
                f"{argument('cv')} needs no more folds than there are {units}, {n_units:,}, got {n_folds:,}"
            )
        return [Split(stratified_folds(y, n_folds, rng)) for _ in range(repeats)]
    if repeats > 1:
        raise InputError("repeats needs cv to be a number of folds; use a splitter that repeats, such as RepeatedKFold")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        return _as_repeats(_pairs(cv, X, y, rng) if hasattr(cv, "split") else cv, y)


def leave_one_centre_out(variables: Sequence[Variable], repeats: int) -> list[tuple[Ints, Ints]]:
    """The training and test rows of internal–external validation."""
    centre = next((variable for variable in variables if variable.is_centre), None)
    if centre is None or len(centre.levels) < 2:
        raise InputError(f"{argument('cv', 'centre')} needs {argument('centre')}, with two centres or more")
    if repeats != 1:
        raise InputError(
            f"{argument('repeats')} cannot be combined with {argument('cv', 'centre')}, whose folds are fixed"
        )
    return [(np.flatnonzero(centre.number != level), rows) for level, rows in enumerate(centre.rows)]


def stratified_folds(y: Outcome, n_folds: int, rng: np.random.Generator) -> Ints:
    """Deal the rows of each event code evenly among the folds, longest follow-up first.

    Clusters are dealt whole, largest first, each under the rarest code that it holds.
    """
    rarity = np.argsort(np.argsort(np.bincount(y.code), kind="stable"))[y.code]
    if y.cluster is None:
        return _deal(rarity, y.duration, np.ones(len(y)), n_folds, rng)
    size = np.bincount(y.cluster).astype(float)
    stratum = np.full(len(size), rarity.max())
    np.minimum.at(stratum, y.cluster, rarity)
    return _deal(stratum, size, size, n_folds, rng)[y.cluster]


def _deal(stratum: Ints, priority: Any, size: Any, n_folds: int, rng: np.random.Generator) -> Ints:
    """Each round gives one unit to every fold, in random order; the last few go to the smallest folds."""
    shuffled = rng.permutation(len(stratum))
    order = shuffled[np.argsort(-priority[shuffled], kind="stable")]
    fold, load = np.empty(len(stratum), np.int32), np.zeros(n_folds)
    for each in np.unique(stratum):
        units = order[stratum[order] == each]
        rounds, rest = divmod(len(units), n_folds)
        dealt = rng.permuted(np.tile(np.arange(n_folds), (rounds, 1)), axis=1).ravel()
        load += np.bincount(dealt, size[units[: len(dealt)]], n_folds)
        smallest = rng.permutation(np.lexsort((rng.random(n_folds), load))[:rest])
        load[smallest] += size[units[len(dealt) :]]
        fold[units] = np.concatenate([dealt, smallest])
    return fold


def _pairs(cv: Any, X: Any, y: Outcome, rng: np.random.Generator) -> Iterable[Any]:
    """A splitter stratifies on the event, groups by the clusters, and is seeded if it was not."""
    cv = copy.deepcopy(cv)
    if getattr(cv, "random_state", 0) is None:
        cv.random_state = int(rng.integers(2**31))
    try:
        yield from cv.split(X, y.code, y.cluster)
    except ValueError as error:
        advice = " Groups are given as Outcome(cluster=…)" if y.cluster is None and "groups" in str(error) else ""
        raise InputError(f"cv cannot split these data: {error}{advice}") from None


def _as_repeats(pairs: Iterable[Any], y: Outcome) -> list[Split]:
    splits: list[Split] = []
    current, k = Split(np.full(len(y), -1, np.int32)), 0
    for count, pair in enumerate(pairs, 1):
        if count > MAX_RESAMPLES:
            raise InputError(f"cv needs to make at most {MAX_RESAMPLES:,} splits, got more")
        train, test = _checked_pair(pair, y)
        if (current.fold[test] >= 0).any():
            raise _not_once(f"split {count} tests some again before others have been tested")
        current.fold[test] = k
        if len(train) + len(test) < len(y):
            current.training[k] = train
        k += 1
        if current.fold.min() >= 0:
            splits.append(current)
            current, k = Split(np.full(len(y), -1, np.int32)), 0
    if k or not splits:
        raise _not_once(f"it leaves {np.count_nonzero(current.fold < 0):,} of {len(y):,} untested")
    return splits


def _checked_pair(pair: Any, y: Outcome) -> tuple[Ints, Ints]:
    parts = [np.asarray(part) for part in pair] if isinstance(pair, Iterable) else []
    if len(parts) != 2 or not all(
        part.ndim == 1 and part.dtype.kind in "iu" and part.size and part.min() >= 0 and part.max() < len(y)
        for part in parts
    ):
        raise InputError(f"cv needs pairs of training and test row numbers, from 0 to {len(y) - 1:,}, got {pair!r}")
    train, test = parts
    if np.bincount(np.concatenate(parts)).max() > 1:
        raise InputError(
            "cv needs each row at most once in a split, but one is repeated, or both trained on and tested"
        )
    if y.cluster is not None and np.isin(y.cluster[test], y.cluster[train]).any():
        raise InputError(
            "cv needs to keep each cluster whole, but it trains on some members of one and tests on others. "
            "Use a number of folds, or a grouped splitter such as GroupKFold"
        )
    return train, test


def _not_once(fault: str) -> InputError:
    return InputError(f"cv needs to test everyone exactly once in each repeat, as KFold does, but {fault}")
