"""Row order, time unit, dtype and container change no result, alone or together."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import firstevent as fe

CONTAINERS = {
    "dict": dict,
    "lists": lambda columns: {name: list(values) for name, values in columns.items()},
    "pandas": pd.DataFrame,
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "records": lambda columns: pd.DataFrame(columns).to_records(index=False),
    "polars": pl.DataFrame,
    "arrow": pa.table,
}
changes = st.fixed_dictionaries(
    {
        "order": st.integers(0, 2**16),
        "unit": st.sampled_from([1, 12, 365.25, 0.001]),
        "floats": st.sampled_from(["f8", "f4"]),
        "events": st.sampled_from(["i8", "u1", "f4"]),
        "container": st.sampled_from(list(CONTAINERS)),
    }
)
UNCHANGED = {"order": None, "unit": 1, "floats": "f8", "events": "i8", "container": "pandas"}


def cohort(seed, *, order, unit, floats, events, container):
    """120 people, with tied times and risks, events on the horizon, and no number of more than seven digits."""
    rng, n = np.random.default_rng(seed), 120
    age, site = rng.normal(size=n).round(2), rng.choice(["a", "b", "c"], n)
    duration = np.minimum(np.ceil(rng.exponential(np.exp(-0.5 * age)) * 40) / 40, 2)
    event, risk = rng.integers(0, 3, n), (0.05 + 0.9 / (1 + np.exp(1 - age))).round(2)
    rows = np.arange(n) if order is None else np.random.default_rng(order).permutation(n)

    def number(values):
        return np.round(values, 9).astype(floats)

    y = CONTAINERS[container]({"event": event[rows].astype(events), "duration": number(duration[rows] * unit)})
    X = CONTAINERS[container]({"age": number(age[rows]), "site": site[rows]})
    return X, y, number(risk[rows]), {"cause": 1, "horizon": number(np.array([0.7 * unit]))[0]}, rows


@given(st.integers(0, 2**16), changes)
def test_statistics(seed, change):
    def figures(X, y, risk, at, rows):
        statistics = (fe.auc, fe.brier_score, fe.concordance_index, fe.observed_expected_ratio)
        estimates = [statistic(y, risk, **at) for statistic in statistics]
        groups = fe.grouped_calibration(y, risk, groups=np.array([0.2, 0.3], risk.dtype), **at).table
        return [*(x for each in estimates for x in (each.value, each.se)), *groups["n"], *groups["observed"]]

    assert figures(*cohort(seed, **change)) == pytest.approx(figures(*cohort(seed, **UNCHANGED)), abs=1e-10)


@settings(max_examples=15)
@given(st.integers(0, 2**16), changes, st.sampled_from([fe.CauseSpecificCox, lambda: fe.FineGray(cause=1)]))
def test_models(seed, change, make):
    def risks(X, y, risk, at, rows):
        return make().fit(X, y).predict_risk(X, **at)[np.argsort(rows)]

    assert risks(*cohort(seed, **change)) == pytest.approx(risks(*cohort(seed, **UNCHANGED)), abs=1e-8)


@settings(max_examples=8)
@given(st.integers(0, 2**16), changes)
def test_reports(seed, change):
    def metrics(X, y, risk, at, rows):
        return fe.validate(y, risk, X=X, n_resamples=0, **at).metrics[["value", "se"]].to_numpy()

    np.testing.assert_allclose(metrics(*cohort(seed, **change)), metrics(*cohort(seed, **UNCHANGED)), atol=1e-7)
