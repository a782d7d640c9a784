"""A number in single or half precision means its shortest decimal, wherever it is given."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import firstevent as fe
from firstevent.core.checks import as_floats, check_time
from firstevent.core.covariates import Covariates
from firstevent.core.labels import plain_list
from firstevent.core.precision import widened

DURATIONS, EVENTS = [0.1, 0.1, 0.1, 0.2, 0.3], [1, 1, 1, 0, 0]
HOLDERS = {
    "array": np.float32,
    "half": np.float16,
    "big-endian": lambda values: np.array(values, ">f4"),
    "masked": lambda values: np.ma.array(values, dtype="f4"),
    "scalars": lambda values: list(np.float32(values)),
    "scalars among doubles": lambda values: [np.float32(values[0]), *values[1:]],
    "objects": lambda values: pd.Series(list(np.float32(values)), dtype=object),
    "series": lambda values: pd.Series(values, dtype="float32"),
    "nullable": lambda values: pd.Series(values, dtype="Float32"),
    "arrow-backed": lambda values: pd.Series(values, dtype="float32[pyarrow]"),
    "polars": lambda values: pl.Series(values, dtype=pl.Float32),
    "arrow": lambda values: pa.array(values, pa.float32()),
}


def test_it_is_the_decimal_that_numpy_prints():
    rng = np.random.default_rng(0)
    for values in (
        rng.integers(0, 2**32, 20_000, dtype=np.uint32).view(np.float32),
        rng.exponential(size=(100, 200)).astype(np.float32).T,
        np.float32(2) ** np.arange(-149, 128, dtype=np.float32),
        np.float32([0, -0.0, np.inf, -np.inf, np.nan, 999_999.94, 1e6, 1e-14]),
        np.arange(0, 2**16, 7, dtype=np.uint16).view(np.float16),
    ):
        np.testing.assert_array_equal(widened(values), values.astype(str).astype(float))


@pytest.mark.parametrize("holder", HOLDERS)
def test_events_at_the_horizon_count(holder):
    held = HOLDERS[holder](DURATIONS)
    assert as_floats(held, "duration").tolist() == plain_list(held) == DURATIONS
    assert fe.aalen_johansen(fe.Outcome(held, EVENTS)).at(0.1, cause=1).value == pytest.approx(0.6)


def test_a_horizon():
    assert check_time(np.float32(0.7)) == 0.7
    y = fe.Outcome([0.7, 0.7, 1, 2], [1, 1, 0, 0])
    assert fe.aalen_johansen(y).at(np.float32(0.7), cause=1).value == pytest.approx(0.5)


@pytest.mark.parametrize("single", ["risk", "limit"])
def test_a_risk_at_a_threshold_or_cut_stays_on_its_side(single):
    y, risk, limits = fe.Outcome(np.arange(1, 41), [1, 0] * 20), [0.1, 0.1, 0.7, 0.9] * 10, [0.1, 0.7]

    def tables(risk, limits):
        at = {"cause": 1, "horizon": 30}
        return fe.net_benefit(y, risk, thresholds=limits, **at), fe.grouped_calibration(y, risk, groups=limits, **at)

    given = (np.float32(risk), limits) if single == "risk" else (risk, np.float32(limits))
    for got, expected in zip(tables(*given), tables(risk, limits), strict=True):
        pd.testing.assert_frame_equal(got.table, expected.table, check_exact=True)


def test_covariates_beside_doubles():
    frame = pd.DataFrame({"a": np.float32([0.1, 0.7]), "b": [0.3, 0.2], "c": pd.Categorical(np.float32([0.1, 0.7]))})
    covariates = Covariates.of(frame)
    assert covariates.categories[2] == ["0.1", "0.7"]
    assert covariates.codes(frame)[:, :2].tolist() == [[0.1, 0.3], [0.7, 0.2]]
    assert as_floats(frame[["a", "b"]], "X", ndim=2).tolist() == [[0.1, 0.3], [0.7, 0.2]]
    assert Covariates.of(np.eye(1)).codes(np.float32([[0.1]])).tolist() == [[0.1]]
