"""Any table gives the same named columns."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import firstevent as fe
from firstevent.core.covariates import Covariates
from firstevent.core.tables import as_table, count_rows, duration_and_event, take_rows

FITTED = Covariates.of({"age": [50, 60.5, 70], "stage": ["II", "I", "III"]})
SWAPPED = {"stage": ["III", "I"], "unused": [1, 2], "age": [61.5, 48.0]}
TABLES = {
    "dict": SWAPPED,
    "pandas": pd.DataFrame(SWAPPED, index=[7, 3]),
    "records": pd.DataFrame(SWAPPED).to_records(index=False),
    "list of dicts": pd.DataFrame(SWAPPED).to_dict("records"),
    "polars": pl.DataFrame(SWAPPED),
    "lazy": pl.LazyFrame(SWAPPED),
    "arrow": pa.table(SWAPPED),
    "batch": pa.record_batch(SWAPPED),
    "mixed columns": {"stage": pl.Series(SWAPPED["stage"]), "age": pa.array(SWAPPED["age"]), "unused": 1},
}


@pytest.mark.parametrize("kind", TABLES)
def test_columns_are_matched_by_name(kind):
    table = TABLES[kind]
    assert FITTED.codes(table).tolist() == [[61.5, 2], [48, 0]]
    assert count_rows(table) == 2
    assert FITTED.codes(take_rows(table, [1, 1, 0])).tolist() == [[48, 0], [48, 0], [61.5, 2]]


@pytest.mark.parametrize(
    "row",
    [
        {"stage": "III", "age": np.float32(61.1)},
        pd.Series({"stage": "III", "age": 61.1}),
        pd.DataFrame({"stage": ["III"], "age": np.float32([61.1])}).iloc[0],
        np.array([("III", 61.1)], [("stage", "U3"), ("age", "f4")])[0],
    ],
)
def test_one_persons_row(row):
    assert FITTED.codes(row).tolist() == [[61.1, 2]]


def test_rows_of_what_is_not_a_table():
    assert take_rows(["a text", "another"], [1]) == ["another"]
    assert take_rows(sparse.coo_matrix(np.eye(3)), [2]).toarray().tolist() == [[0, 0, 1]]
    assert count_rows(sparse.eye(3)) == count_rows(np.zeros((3, 2, 2))) == 3


def test_the_order_in_which_polars_met_the_labels_does_not_count():
    table = pl.DataFrame({"site": pl.Series(["z", "b", "m"], dtype=pl.Categorical)})
    assert Covariates.of(table).categories == [["b", "m", "z"]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"a": [1, 2], "b": [1, 2, 3]}, "columns of one length"),
        ({"a": np.eye(2)}, "one value per person"),
        ({"a": pd.Series([1, 2]), "b": pd.Series([1, 2], [1, 0])}, "same index"),
        (pd.Series([1.0, 2.0]), r"got shape \(2,\)"),
    ],
)
def test_bad_tables(table, message):
    with pytest.raises(fe.InputError, match=message):
        as_table(table)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_design_columns_in_y_are_not_ignored(make):
    y = {"duration": [1.0, 2.0], "event": [1, 0]}
    with pytest.raises(fe.InputError, match=r"Outcome\(y\['duration'\], y\['event'\], weight=y\['weight'\]\)"):
        fe.aalen_johansen(make(y | {"weight": [1, 3]}))
    with pytest.raises(fe.InputError, match=r"entry=y\['Entry'\], cluster=y\['cluster'\]"):
        fe.aalen_johansen(make(y | {"id": [1, 2], "Entry": [0, 1], "cluster": [1, 2]}))
    wide = make(y | {"weight": [71, 83], "height": [170, 181]})
    assert [list(column) for column in duration_and_event(wide)] == [[1, 2], [1, 0]]


MARKER = [f"{value:.2f}" for value in np.linspace(1, 9, 300)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*MARKER[:7], ".", *MARKER[7:]], r"'marker' of X needs numbers, but 1 of 301 values is not.*'\.' in row 7"),
        (["1,5", "2,25", "<0,1"], "'<0,1' in row 2"),
        (["1", "2", "NA"], "'NA' in row 2"),
        ([1, 2, "3"], "'3' in row 2"),
        (MARKER, "not held as text.*'1.00' in row 0"),
    ],
)
def test_numbers_held_as_text_are_refused_by_cell(cells, message):
    with pytest.raises(fe.InputError, match=message):
        Covariates.of({"marker": cells})


def test_a_cell_is_named_at_prediction_too():
    with pytest.raises(fe.InputError, match=r"'age' of X needs numbers.*'\?' in row 1"):
        FITTED.codes({"age": ["50", "?"], "stage": ["I", "I"]})


def test_a_few_codes_or_declared_categories_are_categories():
    assert Covariates.of({"nodes": ["0", "1", "2", "3+"]}).categories == [["0", "1", "2", "3+"]]
    assert Covariates.of({"dose": pd.Categorical(MARKER)}).categories == [MARKER]


@given(st.lists(st.sampled_from(["1", "2", "3", "3a", "2.5", "X", "NA"]), min_size=1, max_size=8), st.data())
def test_each_fold_of_an_accepted_column_is_accepted_as_the_same_kind(cells, data):
    try:
        (labels,) = Covariates.of({"stage": cells}).categories
    except fe.InputError:
        return
    fold = data.draw(st.lists(st.sampled_from(cells), min_size=1))
    assert Covariates.of({"stage": fold}).categories == [[label for label in labels if label in fold]]


def test_a_fold_in_which_a_category_is_always_missing():
    stage = pd.DataFrame({"stage": pd.Categorical([None, None, "I"])})
    assert Covariates.of(stage[:2]).categories == [["I"]]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_cross_validating_with_text_that_only_one_fold_has(dtype):
    rng, n = np.random.default_rng(0), 200
    X = pd.DataFrame({"age": rng.normal(size=n), "note": pd.Series(["seen", *[None] * (n - 1)], dtype=dtype)})
    y = fe.Outcome(rng.exponential(size=n), rng.integers(0, 2, n))
    model = fe.HazardBoost(n_iter=2)
    assert fe.cross_validate(model, X, y, cause=1, horizon=1, cv=2, n_jobs=1, n_resamples=0).about["n"] == n


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table, lambda columns: pd.DataFrame(columns).to_records(False)])
def test_any_table_of_risks_or_of_censoring_covariates(make):
    rng, n = np.random.default_rng(0), 100
    columns = {"a": rng.random(n), "b": rng.random(n)}
    y = pd.DataFrame({"duration": rng.exponential(size=n), "event": rng.integers(0, 2, n)}, np.arange(n)[::-1])
    got, expected = (
        fe.validate(y, each, cause=1, horizon=1, n_resamples=0, censoring=fe.CoxCensoring(covariate)).metrics
        for each, covariate in ((make(columns), make(columns)["a"]), (columns, columns["a"]))
    )
    pd.testing.assert_frame_equal(got, expected)
