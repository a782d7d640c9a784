from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import firstevent as fe

TIMES = np.array([1.0, 2.0, 4.0, 5.0])
RISKS = np.random.default_rng(0).uniform(0, 0.1, (6, 2, 4)).cumsum(axis=2)
STATES = np.concatenate([1 - RISKS.sum(axis=1, keepdims=True), RISKS], axis=1)


class Tensor:
    """What a PyTorch tensor that tracks gradients offers."""

    def __init__(self, array, device="cpu", tracked=True):
        self.array, self.device, self.tracked = array, SimpleNamespace(type=device), tracked

    def detach(self):
        return Tensor(self.array, self.device.type, False)

    def element_size(self):
        return self.array.itemsize

    def numpy(self):
        assert not self.tracked
        return self.array


def long_table():
    index = pd.MultiIndex.from_product([list("abcdef"), [1, 2], TIMES], names=["id", "cause", "time"])
    return pd.DataFrame({"risk": RISKS.ravel()}, index).reset_index().sample(frac=1, random_state=0)


def wide_table():
    return pd.DataFrame({f"risk_{k + 1}_{TIMES[t]:g}": RISKS[:, k, t] for k in (1, 0) for t in (3, 0, 2, 1)})


@pytest.mark.parametrize(
    "make",
    [
        lambda: fe.Curves(STATES, TIMES),
        lambda: fe.Curves(STATES.tolist(), TIMES, [1, 2]),
        lambda: fe.Curves(RISKS[:, ::-1], TIMES, [2, 1]),
        lambda: fe.Curves(RISKS[:, 1], TIMES, "2"),
        lambda: fe.Curves(STATES[:, :, [2, 0, 3, 1]], TIMES[[2, 0, 3, 1]]),
        lambda: fe.Curves({1: RISKS[:, 0], 2: pd.DataFrame(RISKS[:, 1])}, TIMES),
        lambda: fe.Curves(Tensor(STATES), Tensor(TIMES)),
        lambda: fe.Curves.from_long(long_table(), cause="cause", ids=list("abcdef")),
        lambda: fe.Curves.from_long(long_table().query("cause == 2"), causes=2, ids=list("abcdef")),
        lambda: fe.Curves.from_wide(wide_table().assign(age=50)),
        lambda: fe.Curves.from_wide(wide_table(), "risk_2_{time}", causes=2),
    ],
)
def test_every_layout_gives_the_same_risks(make):
    np.testing.assert_array_equal(make().at(TIMES, cause=2), RISKS[:, 1])
    np.testing.assert_array_equal(fe.predict_risk(make(), None, cause=2, horizon=4), RISKS[:, 1, 2])


def test_between_before_and_past_the_grid():
    linear, step = (fe.Curves([[0.1, 0.4]], [2, 5], 1, between=rule) for rule in ("linear", "step"))
    np.testing.assert_allclose(linear.at([0, 1, 2, 3, 5]), [[0, 0.05, 0.1, 0.2, 0.4]])
    np.testing.assert_array_equal(step.at([0, 1, 2, 3, 5 * (1 + 1e-15)]), [[0, 0, 0.1, 0.1, 0.4]])
    with pytest.raises(fe.InputError, match="past the last time of the curves, 5"):
        linear.at(5.01)


def test_single_precision_means_its_decimals():
    curves = fe.Curves(np.float32([[0.075, 0.3]]), np.float32([0.1, 0.7]), 1)
    assert curves.at([0.1, 0.7]).tolist() == [[0.075, 0.3]]


@pytest.mark.parametrize(
    ("values", "times", "causes", "message"),
    [
        (RISKS, TIMES, None, "do not sum to 1"),
        (RISKS[:, 0], TIMES, None, "name the one cause"),
        (RISKS[:, 0].T, TIMES, 1, "people on its first axis"),
        (STATES[:, 0], TIMES, 1, "survival curves"),
        (STATES[:, :2], TIMES, [1, 2], "event-free curve goes first"),
        (STATES[:, ::-1], TIMES, None, "event-free curve goes first"),
        (STATES, TIMES, 1, "a curve for each"),
        (RISKS * 100, TIMES, [1, 2], "percentages"),
        (RISKS * np.nan, TIMES, [1, 2], "non-missing"),
        (RISKS, [1, 2, 2, 3], [1, 2], "no repeats"),
        (RISKS, TIMES, [1, "1"], "each once"),
        ([[[0.1, 0.2], [0.15, 0.3]]], [1, 2], [1, 2], "could be"),
        (Tensor(STATES, "cuda"), TIMES, None, "on the CPU"),
    ],
)
def test_what_could_be_misread_is_refused(values, times, causes, message):
    with pytest.raises(fe.InputError, match=message):
        fe.Curves(values, times, causes)


def test_a_square_array_is_taken_if_only_one_axis_rises():
    assert fe.Curves([[[0.2, 0.4], [0.1, 0.3]]], [1, 2], [1, 2]).at(2, cause=2) == 0.3


def test_faults_in_tables_are_named():
    table = long_table().sort_index()
    for faulty, ids, message in [
        (table.drop(index=5), None, "has 0 for id 'a', cause 2 and time 2"),
        (table.iloc[:-1], None, "has 0 for id 'f', cause 2 and time 5"),
        (pd.concat([table, table.iloc[[9]]]), None, "has 2 for id 'b', cause 1 and time 2"),
        (table, ["a", "z"], "lacks 1 of the people; the first is id 'z'"),
        (table, ["a", "a"], "'a' is repeated"),
    ]:
        with pytest.raises(fe.InputError, match=message):
            fe.Curves.from_long(faulty, cause="cause", ids=ids)
    with pytest.raises(fe.InputError, match="no column for cause 2 at time 4"):
        fe.Curves.from_wide(wide_table().drop(columns="risk_2_4"))


def test_curves_are_matched_to_an_outcome():
    y = fe.Outcome(pd.Series(np.arange(6.0)), ["none", "relapse", "death"] * 2, censored="none")
    assert fe.Curves(STATES, TIMES).matched_to(y).causes == ("death", "relapse")
    for curves, message in [
        (fe.Curves(STATES[:5], TIMES), "same length"),
        (fe.Curves(pd.DataFrame(RISKS[:, 0])[::-1], TIMES, "death"), "same index"),
        (fe.Curves(np.stack([1 - RISKS[:, 0], RISKS[:, 0]], axis=1), TIMES), "Name them"),
    ]:
        with pytest.raises(fe.InputError, match=message):
            curves.matched_to(y)


def test_a_ranking_needs_numbers_or_an_order():
    stage = pd.Series(pd.Categorical(["low", "high"], ["low", "high"], ordered=True))
    assert fe.Ranking(stage).values.tolist() == [0, 1] and fe.Ranking(stage).labels == ["low", "high"]
    for values, message in [(["low", "high"], "ordered=True"), ([1, np.inf], "finite"), (stage.shift(), "missing")]:
        with pytest.raises(fe.InputError, match=message):
            fe.Ranking(values)
