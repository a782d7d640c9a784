"""Reading outcomes, and refusing bad input."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import train_test_split

import firstevent as fe

Y = {"duration": [1.0, 2.0, 3.0, 4.0], "event": [1, 2, 0, 0]}
RISK = [0.6, 0.3, 0.2, 0.1]
AT = {"cause": 1, "horizon": 2.5}


@pytest.mark.parametrize(
    "y", [Y, pd.DataFrame(Y), pl.DataFrame(Y), pd.DataFrame(Y).to_records(), pd.DataFrame(Y).convert_dtypes()]
)
def test_tables_serve_as_outcomes(y):
    assert fe.brier_score(y, RISK, **AT).value == pytest.approx(0.3 / 4)


@pytest.mark.parametrize(
    ("event", "censored", "causes"),
    [
        ([1.0, 2.0, 0.0, 0.0], None, (1, 2)),
        (["1", "2", "0", "0"], None, ("1", "2")),
        (pd.Categorical(["a", "b", "lost", "alive"]), ["alive", "lost"], ("a", "b")),
        ([0, 2, 9, 9], 9, (0, 2)),
    ],
)
def test_codings(event, censored, causes):
    y = fe.Outcome(Y["duration"], event, censored)
    assert (y.causes, y.code.tolist(), y.event.tolist()) == (causes, Y["event"], list(event))


def test_splitting_keeps_the_coding():
    y = fe.Outcome(
        Y["duration"], ["r", "d", "-", "-"], "-", weight=[1, 2, 3, 4], cluster=list("aabc"), causes=["r", "d"]
    )
    first, second = train_test_split(y, test_size=2, shuffle=False)
    assert first.causes == second.causes == ("r", "d")
    assert (second.shape, second.weight.tolist(), second.cluster.tolist()) == ((2,), [3, 4], [0, 1])
    assert pickle.loads(pickle.dumps(y)).same_people(y)


def test_later_changes_to_the_input_do_not_reach_the_outcome():
    duration = np.array(Y["duration"])
    y = fe.Outcome(duration, Y["event"])
    duration[0] = 9
    assert y.duration[0] == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"duration": [1, -2, 3, 4]}, "duration.*1 of 4.*-2.0 in row 1"),
        ({"duration": [1, None, np.nan, 4]}, "duration.*2 of 4"),
        ({"duration": pd.to_timedelta([1, 2, 3, 4], "D")}, "duration needs plain numbers"),
        ({"duration": ["a", "b", "c", "d"]}, "duration needs numbers"),
        ({"duration": [], "event": []}, "duration needs from 1"),
        ({"event": [1, 0]}, "event needs the same length"),
        ({"event": [1, None, 0, 0]}, "event.*non-missing.*row 1"),
        ({"event": [1.5, 1, 0, 0]}, "integers or text"),
        ({"event": [1, 2, 3, 3]}, r"censored is needed.*3 \(2 rows\)"),
        ({"event": ["a", "b", "alive", "alive"], "censored": "alvie"}, r"alvie.*'alive' \(2 rows\)"),
        ({"duration": np.arange(500), "event": np.arange(500)}, "identifiers"),
        ({"causes": [1]}, "causes needs each cause"),
        ({"causes": [1, 2, 0]}, "causes needs each cause"),
        ({"weight": [1, -1, 1, 1]}, "weight"),
        ({"weight": [0, 0, 0, 0]}, "weight needs at least one positive"),
        ({"entry": [0, 2, 0, 0]}, "entry.*row 1"),
        ({"cluster": [1, 1, 1, 1]}, "two distinct"),
        ({"duration": pd.Series(Y["duration"]), "event": pd.Series(Y["event"])[::-1]}, "same index"),
    ],
)
def test_bad_outcomes(change, message):
    with pytest.raises(ValueError, match=message):
        fe.Outcome(**{**Y, **change})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"risk": [10, 20, 30, 0.5]}, "3 of 4.*row 0.*percentages"),
        ({"risk": [0.1, np.nan, np.inf, 0.1]}, "2 of 4.*nan in row 1"),
        ({"risk": [0.1, -0.1, 0.1, 0.1]}, r"\[0, 1\]"),
        ({"risk": [0.1]}, "same length"),
        ({"risk": 0.1}, "one row per person"),
        ({"risk": np.zeros((4, 2))}, "1-dimensional"),
        ({"risk": pd.Series(RISK, index=[3, 2, 1, 0])}, "same index"),
        ({"cause": 3}, r"causes present are \[1, 2\]"),
        ({"cause": 0}, r"causes present are \[1, 2\]"),
        ({"horizon": -1}, "horizon"),
        ({"horizon": [1, 2]}, "horizon needs one"),
        ({"level": 95}, "level"),
        ({"groups": 0}, "groups"),
        ({"groups": 10**6}, "groups"),
        ({"groups": [0.5, 0.2]}, "increasing"),
        ({"y": [1, 2, 3, 4]}, "y needs an Outcome"),
    ],
)
def test_bad_arguments(change, message):
    with pytest.raises(ValueError, match=message):
        fe.grouped_calibration(**{"y": pd.DataFrame(Y), "risk": RISK, **AT, **change})


def test_options_without_a_valid_estimator_are_refused_by_name():
    y = fe.Outcome(**Y, entry=[0, 0, 0.5, 0])
    with pytest.raises(ValueError, match="entry"):
        fe.pseudo_values(y, **AT)
    with pytest.raises(ValueError, match="entry"):
        fe.brier_score(y, RISK, **AT, censoring=fe.CoxCensoring(np.array([[1.0], [2], [4], [3]])))
    with pytest.raises(ValueError, match="censoring"):
        fe.smooth_calibration(Y, RISK, **AT, method="fine-gray", censoring=fe.CoxCensoring(np.eye(4)[:, :1]))


def test_entry_that_empties_the_risk_set():
    with pytest.raises(fe.NotEstimableError, match="nobody at risk after the event at time 1"):
        fe.aalen_johansen(fe.Outcome(**Y, entry=[0, 1.5, 1.5, 1.5]))


def test_compare_needs_two_of_a_kind_on_the_same_people():
    brier = fe.brier_score(Y, RISK, **AT)
    assert fe.compare(brier, fe.brier_score(Y, RISK, **AT)).p_value == 1
    with pytest.raises(ValueError, match="one kind"):
        fe.compare(brier, fe.auc(Y, RISK, **AT))
    with pytest.raises(ValueError, match="same people"):
        fe.compare(brier, fe.brier_score({**Y, "event": [2, 1, 0, 0]}, RISK, **AT))


def test_an_outcome_cannot_be_changed_but_gives_changed_copies():
    y = fe.Outcome([1, 2, 3], ["a", "-", "b"], censored="-", cluster=[5, 5, 7], causes=["b", "a"], rounded="up")
    for each in (y, y[:2], pickle.loads(pickle.dumps(y))):
        with pytest.raises(AttributeError, match="replace"):
            each.weight = np.ones(3)
        with pytest.raises(ValueError, match="read-only"):
            each.duration[0] = 9
    other = y.replace(weight=[1, 2, 3])
    assert y.weight is None and other.timeline.weight.tolist() == [0.5, 1, 1.5]
    assert (other.causes, other.n_clusters, other.step) == (("b", "a"), 2, 1)
    assert y.replace(rounded=None).step is None and y[:2].replace(causes=["a", "c"]).code.tolist() == [1, 0]
    with pytest.raises(fe.InputError, match="before each person's duration"):
        y.replace(entry=[0, 3, 0])


@pytest.mark.parametrize("extra", ["weight", "Weights", "entry", "cluster"])
def test_design_columns_in_a_table_are_not_ignored(extra):
    table = pd.DataFrame({"duration": [2, 3, 4], "event": [1, 0, 1], extra: [1, 1, 2]})
    with pytest.raises(fe.InputError, match=rf"Outcome\(.*=y\['{extra}'\]"):
        fe.aalen_johansen(table)
    if extra != "entry":
        assert fe.aalen_johansen(table.assign(age=60)).at(2, cause=1).value == pytest.approx(1 / 3)


def test_scikit_survival_arrays_and_the_only_cause():
    y = np.array([(True, 1.0), (False, 2.0)], dtype=[("dead", bool), ("days", float)])
    assert fe.aalen_johansen(y).at(1, cause=None).value == 0.5


def test_people_are_counted_once_and_are_the_independent_units():
    y = fe.Outcome([1, 3, 2, 4], [0, 1, 0, 0], entry=[0, 1, 0, 3], id=list("aabb"))
    assert (y.n_people, y.n_clusters, y.timeline.n_units) == (2, None, 2)
    assert [each.tolist() for each in y.joins] == [[True, False, False, False], [False, True, False, False]]
    assert y.timeline.count_people(y.timeline.code == 0) == 2
    assert y[[0, 2]].cluster is None
    with pytest.raises(fe.InputError, match="one label for all the rows of an id"):
        y.replace(cluster=[1, 2, 2, 2])


def test_a_subgroup_keeps_clusters_only_if_it_has_enough():
    centre = np.arange(120) % 12
    y = fe.Outcome(np.arange(1, 121), centre % 2, cluster=centre)
    assert [y.subgroup(centre < k).n_clusters for k in (1, 3, 6)] == [None, None, 6]


def test_support_for_a_horizon_depends_on_nothing_after_it():
    y = fe.Outcome([52, 55, 58, 61, 70], [1, 0, 1, 1, 0], entry=[50, 50, 50, 50, 65])
    assert y.timeline.supports([7.5, 51, 60, 63, 66, 71]).tolist() == [False, True, True, True, False, False]
    assert y.timeline.check_fit() == 65
    early = fe.Outcome([41, 55, 58, 70], [1, 1, 1, 0], entry=[40, 50, 50, 50])
    for refused in (early.timeline.check_fit, lambda: early.timeline.check_horizon(60)):
        with pytest.raises(fe.NotEstimableError, match=r"event at time 41.*ends by 50"):
            refused()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rounded": True}, "'up', 'down' or 'no'"),
        ({"step": 2}, "step needs rounded"),
        ({"rounded": "up", "step": 0}, "positive"),
        ({"rounded": "up", "step": 4}, "multiples of the step, 4"),
        ({"rounded": "down", "entry": [0, 0.5]}, "entry needs multiples"),
    ],
)
def test_rounding_is_checked(arguments, message):
    with pytest.raises(fe.InputError, match=message):
        fe.Outcome([2, 4], [0, 1], **arguments)


def test_rows_after_a_persons_event_are_refused_but_landmarks_on_one_clock_are_not():
    with pytest.raises(ValueError, match="begin after the same person's event: 1, of which the first is row 1"):
        fe.Outcome([2, 5, 4], [1, 0, 0], entry=[0, 2, 0], id=["a", "a", "b"])
    assert fe.Outcome([65, 65, 70], [1, 1, 0], entry=[60, 62, 60], id=["a", "a", "b"]).n_people == 2
    assert fe.Outcome([2, 2, 4], [0, 1, 0], entry=[0, 2, 0], id=["a", "a", "b"], rounded="down").n_people == 2
