import numpy as np
import pytest
from sklearn import model_selection as splitters

import firstevent as fe
import simulation
from firstevent.resampling.folds import make_splits

DATA = simulation.cohort(203)
CLUSTERED = fe.Outcome(DATA.duration, DATA.event, cluster=np.random.default_rng(0).integers(23, size=203))


def splits(cv, y=DATA.y, repeats=1, seed=0):
    return make_splits(cv, repeats, DATA.X, y, np.random.default_rng(seed))


@pytest.mark.parametrize("n_folds", [2, 7, 10, 203])
def test_folds_are_even_in_size_and_in_every_event(n_folds):
    for split in splits(n_folds, repeats=3):
        for rows in (slice(None), *(DATA.event == code for code in (0, 1, 2))):
            assert np.ptp(np.bincount(split.fold[rows], minlength=n_folds)) <= 1


def test_repeats_differ():
    first, second = splits(5, repeats=2)
    assert np.mean(first.fold == second.fold) < 0.35


@pytest.mark.parametrize("cv", [5, 23, splitters.GroupKFold(4), splitters.LeaveOneGroupOut()])
def test_clusters_stay_whole(cv):
    (split,) = splits(cv, CLUSTERED)
    assert np.bincount(split.fold).min() > 0 and split.n_folds >= 4
    assert all(len(set(split.fold[CLUSTERED.cluster == each])) == 1 for each in range(23))


def test_a_repeated_splitter_gives_its_own_folds():
    cv = splitters.RepeatedStratifiedKFold(n_splits=4, n_repeats=3, random_state=5)
    ours = [split.rows(k) for split in splits(cv) for k in range(4)]
    np.testing.assert_equal(ours, list(cv.split(DATA.X, DATA.event)))


def test_an_unseeded_splitter_is_seeded_and_left_as_it_was():
    cv = splitters.KFold(5, shuffle=True)
    np.testing.assert_array_equal(splits(cv)[0].fold, splits(cv)[0].fold)
    assert (splits(cv)[0].fold != splits(cv, seed=1)[0].fold).any() and cv.random_state is None


def test_given_training_rows_are_kept():
    pairs = [(np.arange(120, 203), np.arange(100)), (np.arange(80), np.arange(100, 203))]
    (split,) = splits(pairs)
    np.testing.assert_equal([split.rows(0), split.rows(1)], pairs)


@pytest.mark.parametrize(
    ("cv", "settings", "message"),
    [
        (1, {}, "cv needs a whole number from 2"),
        (2.5, {}, "cv needs a whole number"),
        ("ten", {}, "cv needs a whole number"),
        (204, {}, "than there are rows, 203"),
        (24, {"y": CLUSTERED}, "than there are clusters, 23"),
        (5, {"repeats": 0}, "repeats needs"),
        (splitters.KFold(), {"repeats": 2}, "RepeatedKFold"),
        (splitters.KFold(), {"y": CLUSTERED}, "each cluster whole"),
        (splitters.GroupKFold(), {}, r"Outcome\(cluster="),
        (splitters.ShuffleSplit(), {}, "tests some again"),
        (splitters.TimeSeriesSplit(), {}, "untested"),
        ([], {}, "203 of 203 untested"),
        ([(np.arange(203), np.arange(203))], {}, "both trained on and tested"),
        ([([0], [203])], {}, "row numbers"),
        ([0, 1, 0], {}, "row numbers"),
    ],
)
def test_bad_splits_are_refused(cv, settings, message):
    with pytest.raises(ValueError, match=message):
        splits(cv, **settings)
