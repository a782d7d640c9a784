import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from firstevent.core.covariates import Covariates

COLUMNS = {"age": [50, 60, 70], "stage": ["II", "I", "III"], "male": [True, False, True]}


@pytest.mark.parametrize(
    "table",
    [
        COLUMNS,
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).astype(object),
        pd.DataFrame(COLUMNS).to_records(index=False),
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS, schema_overrides={"stage": pl.Categorical}),
    ],
)
def test_every_kind_of_table(table):
    covariates = Covariates.of(table)
    assert covariates.dummy_names == ["age", "stage=II", "stage=III", "male"]
    assert covariates.codes(table).tolist() == [[50, 1, 1], [60, 0, 0], [70, 2, 1]]
    assert covariates.dummies(table).tolist() == [[50, 1, 0, 1], [60, 0, 0, 0], [70, 0, 1, 1]]


def test_declared_order_names_the_reference_and_unused_categories_go():
    order = ["0", "III", "II", "I"]
    pandas = pd.DataFrame({"stage": pd.Categorical(COLUMNS["stage"], order)})
    polars = pl.DataFrame({"stage": pl.Series(COLUMNS["stage"], dtype=pl.Enum(order))})
    assert Covariates.of(pandas).dummy_names == Covariates.of(polars).dummy_names == ["stage=II", "stage=I"]


def test_numbered_categories_are_found_however_they_are_stored():
    covariates = Covariates.of(pd.DataFrame({"grade": pd.Categorical([3, 1, 2])}))
    for grades in ([2, 3], [2.0, 3.0], ["2", "3"]):
        assert covariates.codes({"grade": grades}).tolist() == [[1], [2]]


def test_arrays_are_matched_by_position():
    covariates = Covariates.of(np.eye(2))
    for table in ([[1, 0], [0, 1]], sparse.csr_matrix(np.eye(2)), pd.DataFrame(np.eye(2), columns=["b", "a"])):
        np.testing.assert_array_equal(covariates.dummies(table), np.eye(2))
    with pytest.raises(ValueError, match="the 2 columns seen at fitting, got 3"):
        covariates.codes(np.eye(3))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, lambda columns: pd.DataFrame(columns).convert_dtypes()])
@pytest.mark.parametrize("name", COLUMNS)
def test_missing_values(frame, name):
    table = frame(COLUMNS | {name: [*COLUMNS[name][:2], None]})
    covariates = Covariates.of(table)
    assert np.argwhere(np.isnan(covariates.codes(table, allow_missing=True))).tolist() == [[2, [*COLUMNS].index(name)]]
    with pytest.raises(ValueError, match=f"column '{name}' of X needs finite, non-missing.*row 2"):
        covariates.dummies(table)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([1, 2, 3], r"one column per covariate, got shape \(3,\)"),
        (None, "got NoneType"),
        (np.empty((3, 0)), "from 1 to"),
        ({"dose": [1.5, "n/a"]}, "'dose'.*needs numbers.*'n/a' in row 1"),
        ({"dose": [1.5, np.inf]}, "'dose'.*finite"),
        ({"born": pd.to_datetime(["2000-01-01"])}, "'born'.*plain numbers"),
        ({"id": [f"p{i}" for i in range(1001)]}, "'id'.*identifiers"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), r"distinct column names, got \['a'\]"),
    ],
)
def test_bad_tables(table, message):
    with pytest.raises(ValueError, match=message):
        Covariates.of(table).codes(table, allow_missing=True)
