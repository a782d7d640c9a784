"""The outcome is recognised among the covariates, whatever it is called; true covariates are not."""

import numpy as np
import pandas as pd
import pytest

import firstevent as fe
from firstevent.core.leakage import outcome_columns, without_outcome

rng = np.random.default_rng(0)
N = 9000
TIME, EVENT, AGE = rng.exponential(5, N), rng.integers(0, 3, N), rng.uniform(40, 70, N)
Y = fe.Outcome(TIME, EVENT)
COVARIATES = pd.DataFrame(
    {
        "age": AGE,
        "strong": TIME * rng.lognormal(0, 0.05, N),
        "nearly the event": np.where(rng.random(N) < 0.01, 0, EVENT),
        "rare": np.arange(N) == 5,
        "constant": 1,
        "empty": np.nan,
        "id": [f"p{i}" for i in range(N)],
        "lists": [[1]] * N,
        "born": pd.Timestamp("1950-01-01") + pd.to_timedelta(AGE, "D"),
    }
)
LEAKS = {
    "days": TIME * 365.25,
    "whole months": np.floor(TIME * 12).astype(int),
    "single precision": TIME.astype("f4"),
    "log": -np.log(TIME),
    "objects": pd.Series(TIME, dtype=object),
    "timedelta": pd.to_timedelta(TIME, "D"),
    "time to relapse": np.where(EVENT == 1, TIME, np.nan),
    "status": np.array([9, 4, 7])[EVENT],
    "words": np.array(["alive", "relapse", "dead"])[EVENT],
    "finer": np.where(EVENT == 0, rng.integers(5, 8, N), EVENT),
    "relapsed": EVENT == 1,
    "cause of death": np.where(EVENT == 2, "heart", None),
    "date of death": np.where(EVENT == 2, rng.uniform(2000, 2020, N), np.nan),
}


def test_true_covariates_are_let_through():
    assert outcome_columns(COVARIATES, Y) == {}


@pytest.mark.parametrize("name", LEAKS)
def test_the_outcome_in_disguise(name):
    table, dropped = without_outcome(COVARIATES.assign(z=LEAKS[name]), Y)
    assert dropped == ["z"]
    assert list(table) == list(COVARIATES)


def test_with_age_as_the_time_scale_entry_is_a_covariate_and_time_on_study_is_not():
    y = fe.Outcome(AGE + TIME, EVENT, entry=AGE)
    assert without_outcome(np.column_stack([AGE, TIME, AGE + TIME]), y)[1] == ["x1", "x2"]


def test_in_a_small_table_only_the_name_tells_a_match_from_chance():
    y = fe.Outcome([1, 2, 3, 4], [1, 0, 1, 0])
    table = pd.DataFrame({"x": [1, 2, 3, 4], "treated": [1, 0, 1, 0], "duration": y.duration, "event": y.event})
    assert without_outcome(table, y)[1] == ["duration", "event"]


def test_a_model_names_the_columns():
    X = pd.DataFrame({"age": AGE, "futime": LEAKS["days"], "status": LEAKS["status"]})
    with pytest.raises(fe.InputError, match=r"'futime' is the outcome itself.*'status' is the outcome itself"):
        fe.CauseSpecificCox().fit(X, Y)
