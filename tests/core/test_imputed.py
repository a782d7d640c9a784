"""Imputations are checked to be of the same people, and read from each program's long table."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import firstevent as fe

RNG = np.random.default_rng(0)
ORIGINAL = pd.DataFrame({"age": RNG.normal(60, 9, 80), "psa": RNG.normal(5, 1, 80), "sex": RNG.choice(["f", "m"], 80)})
ORIGINAL.loc[10:29, "psa"] = np.nan
ORIGINAL.loc[25:34, "sex"] = None
TABLES = [ORIGINAL.fillna({"psa": psa, "sex": sex}) for psa, sex in ((4.0, "f"), (5.0, "m"), (6.0, "f"))]


def test_the_pattern_is_inferred_from_the_cells_that_differ():
    imputed = fe.Imputed([TABLES[0], TABLES[1][["sex", "age", "psa"]], pl.from_pandas(TABLES[2])])
    pd.testing.assert_frame_equal(imputed.missing, ORIGINAL.isna())
    assert (len(imputed), imputed.n_rows, list(imputed[1])) == (3, 80, ["age", "psa", "sex"])
    assert imputed.patterns[["missing", "n"]].to_dict("list") == {
        "missing": [(), ("psa",), ("sex",), ("psa", "sex")],
        "n": [55, 15, 5, 5],
    }
    assert fe.Imputed([[0.1, 0.2], [0.1, 0.3]]).missing.to_dict("list") == {"risk": [False, True]}
    assert fe.Imputed([TABLES[0]] * 2).patterns.n.tolist() == [80]


def test_risks_remember_which_predictors_were_missing():
    risks = fe.Imputed([TABLES[0], TABLES[2]], ORIGINAL.isna()).map(lambda X: X.psa / 10)
    pd.testing.assert_frame_equal(risks.missing, ORIGINAL.isna())
    assert not risks.inferred


@pytest.mark.parametrize(
    ("items", "message"),
    [
        (TABLES[:1], "from 2 to"),
        (TABLES[0], "from_long"),
        ([0.1, 0.2], "for each imputation"),
        ([TABLES[0], TABLES[1][1:]], "imputation 2 has 79"),
        ([TABLES[0], TABLES[1].rename(columns={"psa": "PSA"})], "same columns"),
        ([TABLES[0], TABLES[1][::-1]], "same index"),
        ([TABLES[0], TABLES[1][::-1].reset_index(drop=True)], "same order"),
        ([ORIGINAL, *TABLES], "original data"),
        ([np.zeros(3), np.zeros((3, 2))], "same shape"),
    ],
)
def test_mismatches_are_refused(items, message):
    with pytest.raises(fe.InputError, match=message):
        fe.Imputed(items)


def test_a_single_statistic_refuses_them():
    with pytest.raises(fe.InputError, match="one at a time"):
        fe.auc(fe.Outcome([1, 2], [1, 0]), fe.Imputed([[0.1, 0.2], [0.1, 0.3]]), cause=1, horizon=1)


def stacked(tables, number, first, person=None):
    tables = [
        table.assign(**{number: j}, **({person: table.index} if person else {}))
        for j, table in enumerate(tables, first)
    ]
    return pd.concat(tables, ignore_index=True)


@pytest.mark.parametrize(
    ("long", "column"),
    [
        (stacked([ORIGINAL, *TABLES], ".imp", 0, ".id"), ".imp"),
        (stacked([TABLES[0], TABLES[1][::-1], TABLES[2]], ".imp", 1, ".id"), ".imp"),
        (stacked([ORIGINAL, *(table[10:35] for table in TABLES)], "_mi_m", 0, "_mi_id"), "_mi_m"),
        (stacked(TABLES, "_Imputation_", 1), "_Imputation_"),
        (stacked(TABLES, "m", 0), "m"),
    ],
)
def test_long_tables(long, column):
    imputed = fe.Imputed.from_long(long, column)
    for table, expected in zip(imputed, TABLES, strict=True):
        pd.testing.assert_frame_equal(table, expected)
    pd.testing.assert_frame_equal(imputed.missing, ORIGINAL.isna())


@pytest.mark.parametrize("person", [None, ".id"])
@pytest.mark.parametrize("row", [3, 100, 200])
def test_a_long_table_that_lacks_a_row_is_refused(person, row):
    with pytest.raises(fe.InputError, match="same people once"):
        fe.Imputed.from_long(stacked(TABLES, ".imp", 1, person).drop(row), ".imp")
