"""Imputations keep what was observed, and restore what was not."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from threadpoolctl import threadpool_limits

import firstevent as fe
from firstevent.resampling.imputation import _nelson_aalen


def cohort(n=4000, seed=0):
    """Complete data in which a marker, a stage and smoking all bear on each other and on the outcome."""
    rng = np.random.default_rng(seed)
    age, noise = rng.normal(size=(2, n))
    marker = 0.5 * age + 0.85 * noise
    stage = (np.outer(marker, [-1, 0, 1]) + rng.gumbel(size=(n, 3))).argmax(axis=1)
    smokes = rng.random(n) < 1 / (1 + np.exp(1 - age))
    times = rng.exponential(1 / np.array([np.full(n, 0.1), 0.08 * np.exp(0.8 * marker + smokes), 0.05 * np.exp(age)]))
    X = pd.DataFrame({"age": age, "marker": marker, "stage": np.array(["I", "II", "III"])[stage], "smokes": 1 * smokes})
    return X, fe.Outcome(times.min(axis=0), times.argmin(axis=0))


def with_gaps(X, y, seed=1):
    """Values go missing far more often in people without the event of interest."""
    chance = np.where(y.code == 1, 0.1, 0.4)[:, None] * [0, 1, 1, 1]
    return X.mask(np.random.default_rng(seed).random(X.shape) < chance)


def test_the_joint_distribution_is_restored():
    X, y = cohort(15_000)
    gappy = with_gaps(X, y)

    def moments(table):
        columns = pd.get_dummies(table, dtype=float).assign(case=y.code == 1, time=np.log(y.duration))
        return np.append(columns.mean(), columns.corr())

    pooled = np.mean([moments(table) for table in fe.impute(gappy, y, m=5)], axis=0)
    assert np.abs(pooled - moments(X)).max() < 0.03
    assert abs(gappy.marker.mean() - X.marker.mean()) > 0.03


def test_observed_values_types_and_index_are_kept():
    X, y = cohort(200)
    gappy = with_gaps(X, y).astype({"stage": pd.CategoricalDtype(["III", "II", "I", "0"]), "smokes": "Int8"})
    gappy.index = gappy.index[::-1] // 2
    before = gappy.copy()
    tables = fe.impute(gappy, y, m=2)
    for table in tables:
        pd.testing.assert_frame_equal(table.mask(gappy.isna().to_numpy()), gappy)
        assert table.notna().all(axis=None)
        assert table.marker.isin(gappy.marker).all()
    pd.testing.assert_frame_equal(gappy, before)
    np.testing.assert_array_equal(tables.missing, gappy.isna())
    assert not tables[0].equals(tables[1])


def test_the_seed_alone_decides_whatever_the_container():
    X, y = cohort(200)
    gappy = with_gaps(X, y).drop(columns="stage")
    expected = fe.impute(gappy, y, m=2)[1]
    for other in (gappy.to_numpy(), pl.from_pandas(gappy), gappy.to_dict("list")):
        np.testing.assert_array_equal(fe.impute(other, y, m=3)[1], expected)
    assert not fe.impute(gappy, y, m=2, random_state=1)[1].equals(expected)


def test_threads_change_nothing():
    X, y = cohort(9000)
    alone = fe.impute(with_gaps(X, y), y, m=3, n_iter=1)
    with threadpool_limits(2, "blas"):
        assert all(map(pd.DataFrame.equals, fe.impute(with_gaps(X, y), y, m=3, n_iter=1), alone, strict=True))


@pytest.mark.parametrize("values", [np.linspace(-1, 1, 60), np.arange(60) % 2])
def test_imputations_are_proper(values):
    """With 60 values seen and very many not, the imputed mean varies as the mean of 60 values does."""
    rng = np.random.default_rng(0)
    y = fe.Outcome(rng.exponential(size=3000), rng.random(3000) < 0.5)
    means = [table.x.mean() for table in fe.impute({"x": np.append(values, np.full(2940, np.nan))}, y, m=100)]
    assert np.std(means) == pytest.approx(values.std() / np.sqrt(60), rel=0.25)


def test_weights_say_whom_the_donors_stand_for():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(4000) < 0.3, np.nan, rng.random(4000))
    y = fe.Outcome(rng.exponential(size=4000), rng.random(4000) < 0.5, weight=np.where(x > 0.5, 3, 1) * ~(x < 0.1))
    drawn = np.array([table[np.isnan(x)] for table in fe.impute(x[:, None], y, m=2)])
    assert drawn.min() >= 0.1
    assert np.mean(drawn > 0.5) == pytest.approx(1.5 / 1.9, abs=0.05)


def test_a_strong_effect_is_not_shrunk():
    X, y = cohort(20_000)
    X = X.drop(columns="stage")
    gaps = np.random.default_rng(1).random(len(y)) < np.where(y.code == 1, 0.5, 0.15)
    tables = [X, *fe.impute(X.assign(marker=X.marker.mask(gaps)), y, m=3)]
    full, *imputed = (fe.CauseSpecificCox().fit(table, y).summary()["coef"][1] for table in tables)
    assert np.mean(imputed) == pytest.approx(full, abs=0.025)


@pytest.mark.parametrize("role", ["cluster", "centre"])
def test_centres_keep_their_level(role):
    rng = np.random.default_rng(0)
    centre, level = np.arange(3000) % 10, np.linspace(-1.5, 1.5, 10)
    X = pd.DataFrame({"x": rng.normal(level[centre]), "b": 1.0 * (rng.logistic(level[centre]) > 0)})
    gappy = X.mask((rng.random(X.shape) < 0.5) | (centre == 4)[:, None])
    y = fe.Outcome(rng.exponential(size=3000), rng.random(3000) < 0.5, cluster=centre if role == "cluster" else None)
    tables = fe.impute(gappy, y, m=10, centre=centre if role == "centre" else None)
    means = np.array([table.groupby(centre).mean() for table in tables])
    assert (np.delete(np.abs(means.mean(axis=0) - X.groupby(centre).mean()), 4, axis=0) < [0.2, 0.1]).all()
    assert means[:, 4, 0].std() > 0.5  # it never recorded the variable, so its level is unknown


def test_the_hazard_runs_from_entry():
    y = fe.Outcome([1, 2, 2, 4], [1, 2, 0, 1], entry=[0, 0, 1, 1.5])
    first, second = _nelson_aalen(y.replace(weight=[1, 1, 1, 2]))
    np.testing.assert_allclose(first, [1 / 2, 1 / 2, 0, 1])
    np.testing.assert_allclose(second, [0, 1 / 4, 1 / 4, 1 / 4])


def test_several_rows_for_one_person_are_refused():
    X, y = cohort(60)
    with pytest.raises(fe.InputError, match="with id"):
        fe.impute(with_gaps(X, y), y.replace(id=np.arange(60) // 2))


def test_awkward_columns():
    X, y = cohort(60)
    X = X.assign(same=1.0, twin=X.age, sign=1.0 * (X.age > 0), rare=["a"] * 59 + ["b"], lone="x")
    X.iloc[:10, 4:] = None
    for table in fe.impute(X, y, m=2):
        assert table.notna().all(axis=None)
        assert (table.sign == (X.age > 0))[:10].mean() >= 0.7


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.assign(marker=np.nan), "'marker' has no values"),
        (lambda X: X.assign(stage=None), "'stage' has no values"),
        (lambda X: X.assign(marker=X.marker[:3]), "only 3"),
        (lambda X: X.assign(age=np.inf), "finite"),
        (lambda X: X[1:], "same length"),
        (lambda X: fe.Imputed([X, X]), "already"),
    ],
)
def test_refusals(change, message):
    X, y = cohort(60)
    with pytest.raises(fe.InputError, match=message):
        fe.impute(change(X), y)
