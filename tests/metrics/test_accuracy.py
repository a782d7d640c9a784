import numpy as np
import pandas as pd
import pytest

import firstevent as fe

GRID = np.arange(0.0, 8)


def sample(seed, n=200):
    """Tied times and tied probabilities."""
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 4, (n, 3, len(GRID)))
    return rng.integers(0, 10, n), rng.integers(0, 3, n), counts / counts.sum(axis=1, keepdims=True)


def certain(*states):
    return np.eye(3)[list(states)][:, :, None]


def test_worked_case():
    # At time 2 the censored person is left out, or hands 1/8 each to the last two, of whom one is right.
    y = fe.Outcome([1, 1.5, 2, 3], [1, 0, 2, 0])
    assert fe.accuracy_in_time(y, certain(1, 0, 2, 1), [2]).accuracy == pytest.approx([2 / 3])
    assert fe.accuracy_in_time(y, certain(1, 0, 2, 1), [2], weighted=True).accuracy == pytest.approx([5 / 8])


def test_a_censoring_at_the_horizon_counts_only_when_weighted():
    y = fe.Outcome([0.1 + 0.2, 0.1 + 0.2, 1], [1, 0, 2])
    assert fe.accuracy_in_time(y, certain(1, 1, 0), [0.3]).accuracy == [1]
    assert fe.accuracy_in_time(y, certain(1, 1, 0), [0.3], weighted=True).accuracy == pytest.approx([2 / 3])


@pytest.mark.parametrize("seed", range(3))
def test_accuracy_and_counts_follow_the_definition(seed):
    duration, event, y_pred = sample(seed)
    y = {"duration": duration, "event": event}
    accuracy, taus = fe.accuracy_in_time(y, y_pred, GRID)
    observed, predicted = fe.event_counts_in_time(y, GRID), fe.event_counts_in_time(y, GRID, y_pred)
    assert list(observed.event.unique()) == ["event-free", 1, 2]
    for j, tau in enumerate(taus):
        kept = (event > 0) | (duration > tau)
        state, guess = (event * (duration <= tau))[kept], y_pred[kept, :, j].argmax(axis=1)
        assert accuracy[j] == pytest.approx((state == guess).mean(), abs=1e-14)
        assert list(observed["count"][observed.time == tau]) == list(np.bincount(state, minlength=3))
        assert list(predicted["count"][predicted.time == tau]) == list(np.bincount(guess, minlength=3))


@pytest.mark.parametrize("quantiles", [None, np.linspace(0.125, 1, 16)])
def test_equals_hazardous(quantiles):
    metrics = pytest.importorskip("hazardous.metrics")
    duration, event, y_pred = sample(0)
    arguments = pd.DataFrame({"duration": duration, "event": event}), y_pred, GRID, quantiles
    np.testing.assert_allclose(fe.accuracy_in_time(*arguments), metrics.accuracy_in_time(*arguments), atol=1e-14)


def test_horizons_and_the_order_of_the_grid():
    duration, event, y_pred = sample(1)
    y = fe.Outcome(duration, event)
    whole = fe.accuracy_in_time(y, y_pred, GRID).accuracy
    order = np.random.default_rng(0).permutation(len(GRID))
    shuffled = y, y_pred[:, :, order].astype(np.float32), GRID[order]
    np.testing.assert_array_equal(fe.accuracy_in_time(*shuffled), [whole, GRID])
    np.testing.assert_array_equal(fe.accuracy_in_time(*shuffled, [0.5, 0.45, 1]), [whole[[3, 7]], [3, 7]])
    np.testing.assert_array_equal(fe.accuracy_in_time(*shuffled, taus=[5, 2]), [whole[[5, 2]], [5, 2]])


@pytest.mark.parametrize("weighted", [False, True])
def test_whole_weights_act_as_repeated_rows_and_clusters_change_nothing(weighted):
    duration, event, y_pred = sample(2)
    weight = np.arange(200) % 4
    rows = np.repeat(np.arange(200), weight)
    y = fe.Outcome(duration, event, weight=7.0 * weight, cluster=np.arange(200) // 10)
    repeated = fe.Outcome(duration[rows], event[rows])
    np.testing.assert_allclose(
        fe.accuracy_in_time(y, y_pred, GRID, weighted=weighted),
        fe.accuracy_in_time(repeated, y_pred[rows], GRID, weighted=weighted),
    )
    counts = [fe.event_counts_in_time(outcome, GRID)["count"] / len(outcome) for outcome in (y, repeated)]
    np.testing.assert_allclose(*counts)


@pytest.mark.parametrize("late", [False, True])
def test_always_predicting_one_cause_scores_its_incidence(late):
    duration, event, _ = sample(3)
    y = fe.Outcome(duration, event, entry=duration // 2 * (np.arange(200) % 2) if late else None)
    result = fe.accuracy_in_time(y, np.tile(certain(2), (200, 1, len(GRID))), GRID, weighted=True)
    np.testing.assert_allclose(result.accuracy, [fe.aalen_johansen(y).at(t, cause=2).value for t in GRID], atol=1e-12)


def test_weighting_removes_the_bias_of_censoring_and_entry():
    cohort = fe.datasets.make_synthetic_competing_weibull(3, 60_000, censoring_relative_scale=None, random_state=0)
    time, cause = cohort.target.duration.to_numpy(), cohort.target.event.to_numpy()
    y_pred = cohort.true_incidence(cohort.data, [800])
    truth = fe.accuracy_in_time(fe.Outcome(time, cause, censored=[]), y_pred, [800]).accuracy
    rng = np.random.default_rng(1)
    leaves, entry = rng.exponential(1200, len(time)), rng.uniform(-700, 700, len(time)).clip(0)
    columns = np.minimum(time, leaves), cause * (time <= leaves)
    assert abs(fe.accuracy_in_time(fe.Outcome(*columns), y_pred, [800]).accuracy - truth) > 0.04
    seen = entry < columns[0]
    y = fe.Outcome(columns[0][seen], columns[1][seen], entry=entry[seen])
    assert fe.accuracy_in_time(y, y_pred[seen], [800], weighted=True).accuracy == pytest.approx(truth, abs=0.01)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y_pred": certain(0, 1)}, r"shape \(3, 3, 1\)"),
        ({"y_pred": certain(0, 1, 2) * 100}, "percentages"),
        ({"y_pred": certain(0, 1, 2) * np.nan}, "y_pred needs finite"),
        ({"taus": [1.5]}, "taus needs times of time_grid"),
        ({"taus": [2], "quantiles": [1]}, "only one"),
        ({"quantiles": [50]}, "quantiles"),
        ({"time_grid": []}, "time_grid"),
        ({"weighted": "no"}, "weighted"),
        ({"time_grid": [4], "weighted": True}, "last follow-up time, 3"),
        ({"y": fe.Outcome([1, 2, 3], [1, 2, 0], entry=[0, 0, 0.5])}, "entry"),
        ({"y": fe.Outcome([1, 1, 1], [0, 0, 0], causes=[1, 2])}, "everyone is censored"),
    ],
)
def test_bad_input(change, message):
    arguments = {"y": fe.Outcome([1, 2, 3], [1, 2, 0]), "y_pred": certain(0, 1, 2), "time_grid": [2]}
    with pytest.raises(ValueError, match=message):
        fe.accuracy_in_time(**arguments | change)


def test_counts_refuse_delayed_entry():
    with pytest.raises(ValueError, match="entry"):
        fe.event_counts_in_time(fe.Outcome([1, 2], [1, 0], entry=[0, 0.5]), [1])
