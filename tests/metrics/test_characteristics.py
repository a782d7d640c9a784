"""The cohort's characteristics describe the people, and no one of them."""

import numpy as np
import pandas as pd

import firstevent as fe
from firstevent.core.covariates import Covariates
from firstevent.metrics.characteristics import characteristics


def described(X, event=None, **design):
    X, n = pd.DataFrame(X), len(pd.DataFrame(X))
    y = fe.Outcome(np.arange(1, n + 1), event or np.arange(n) % 2, **design)
    covariates = Covariates.of(X)
    return pd.DataFrame(characteristics(y, covariates, covariates.codes(X, allow_missing=True)))


def test_quartiles_are_rounded_and_missing_values_counted():
    row = described({"age": [*(np.arange(100) + 0.123), np.nan]}).squeeze()
    assert row[["n", "n_missing", "lower_quartile", "median", "upper_quartile"]].tolist() == [100, 1, 24, 49, 74]


def test_a_rare_level_cannot_be_had_by_subtraction():
    table = described({"site": ["A"] * 149 + ["B"] * 20 + ["only one"], "flag": [0] * 168 + [1] * 2})
    assert table[["variable", "level", "n"]].to_numpy().tolist() == [
        ["site", "A", 149],
        ["site", "(other)", 21],
        ["flag", "(other)", 170],
    ]


def test_names_and_a_handful_of_values_are_not_given():
    table = described({"name": [f"person {k}" for k in range(19)], "marker": np.arange(19.0)})
    assert table.level.dropna().tolist() == ["(other)"] and table["median"].isna().all()


def test_weights_and_people():
    X = {"treated": [0] * 10 + [1] * 10}
    assert described(X, weight=[1] * 10 + [3] * 10).share.tolist() == [0.25, 0.75]
    start_stop = described(X, id=[*range(10)] * 2, entry=[0] * 10 + [*range(1, 11)], event=[0] * 10 + [1] * 10)
    assert start_stop[["level", "n"]].to_numpy().tolist() == [["0", 10]]
    landmarks = described(X, id=[*range(10)] * 2)  # the first landmark has the longest follow-up
    assert landmarks[["level", "n"]].to_numpy().tolist() == [["1", 10]]


def test_a_report_counts_imputed_values_as_missing():
    rng = np.random.default_rng(0)
    y, x = fe.Outcome(rng.random(100), np.arange(100) % 2), rng.normal(size=100)
    X = fe.Imputed([pd.DataFrame({"x": np.where(np.arange(100) < 30, 99.0 + k, x)}) for k in range(2)])
    row = fe.validate(y, rng.random(100), horizon=0.5, X=X, n_resamples=0).characteristics.squeeze()
    assert (row.n, row.n_missing) == (70, 30) and row.upper_quartile < 2
