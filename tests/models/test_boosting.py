"""The boosted models against known truth. What every model promises is in test_model_contract.py."""

import inspect
import os
import subprocess
import sys
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import firstevent as fe
from firstevent.models import hazard_boost
from firstevent.models.boosting import learning

HazardBoost = partial(fe.HazardBoost, show_progressbar=False)
SurvivalBoost = partial(fe.SurvivalBoost, show_progressbar=False, random_state=0)
SmallTrees = partial(SurvivalBoost, ipcw_strategy="kaplan-meier", max_leaf_nodes=4, n_iter=40, learning_rate=0.2)
both = pytest.mark.parametrize("make", [HazardBoost, SmallTrees], ids=["hazard", "survival"])
GRID = np.arange(0, 4000, 100)


@cache
def simulated(name, n=4000):
    cohort = getattr(fe.datasets, f"make_synthetic_competing_{name}")(n_samples=n + 500, random_state=100)
    return cohort.data[:n], cohort.target[:n], cohort.data[n:], cohort.true_incidence(cohort.data[n:], GRID)


def race(rate, rng, leaves=3.0):
    """Cause 1 at `rate`, cause 2 at 0.3 and exponential censoring; also the true risk of cause 1 by time 1."""
    times = rng.exponential(np.column_stack(np.broadcast_arrays(leaves, 1 / rate, 1 / 0.3)))
    return times.min(axis=1), times.argmin(axis=1), rate / (rate + 0.3) * -np.expm1(-rate - 0.3)


def risk(model, X):
    return model.predict_risk(X, cause=1, horizon=1)


@pytest.mark.parametrize(
    ("make", "name", "share"),
    [(HazardBoost, "weibull", 0.1), (HazardBoost, "complex", 0.15), (SurvivalBoost, "weibull", 0.33)],
)
def test_distance_from_the_truth_is_a_small_share_of_the_baseline(make, name, share):
    X, y, new, truth = simulated(name)
    ours, baseline = (m.fit(X, y).predict_cumulative_incidence(new, GRID) for m in (make(), fe.AalenJohansen()))
    assert np.mean((ours - truth) ** 2) < share * np.mean((baseline - truth) ** 2)


def test_hazard_boost_matches_cox_on_real_cohorts(cohort):
    model, valid = HazardBoost().fit(cohort.train[cohort.covariates], cohort.train), cohort.valid
    ratios = []
    for r in cohort.expected["valid"]:
        at = {"cause": r["cause"], "horizon": r["horizon"]}
        ours, cox = model.predict_risk(valid, **at), valid[r["columns"]["csc"]]
        ratios.append(fe.brier_score(valid, ours, **at).value / fe.brier_score(valid, cox, **at).value)
    assert np.mean(ratios) < 1.01


@pytest.mark.parametrize("n_features", [5, 100, 400])
def test_hazard_boost_finds_little_in_noise(n_features):
    rng = np.random.default_rng(n_features)
    X, new = rng.normal(size=(2, 300, n_features))
    assert risk(HazardBoost().fit(X, fe.Outcome(*race(np.full(300, 0.5), rng)[:2])), new).std() < 0.04


def test_importances_find_the_features_of_each_cause():
    X, y, *_ = simulated("complex")
    model = HazardBoost().fit(X, y)
    assert model.feature_importances_.sum() == pytest.approx(1) and model.feature_importances_[6:].sum() < 0.05
    leading = [set(X.columns[row > 0.03]) for row in model.cause_importances_]
    assert leading == [{"x1", "x2", "x3"}, {"x3", "x4", "x5", "x6"}, {"x2", "x5", "x6"}]


@both
def test_missing_values_and_categories_carry_information(make):
    rng, n = np.random.default_rng(0), 6000
    site, marker = rng.integers(0, 12, n), np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n))
    X = pd.DataFrame({"site": [f"site {k}" for k in site], "marker": marker})
    *y, truth = race(0.2 * np.exp(1.2 * (site % 3 == 1) + np.isnan(marker)), rng)
    assert np.abs(risk(make().fit(X, fe.Outcome(*y)), X) - truth).mean() < 0.2 * truth.std()


@pytest.mark.parametrize("make", [HazardBoost, partial(SmallTrees, hard_zero_fraction=0, n_horizons_per_observation=4)])
@pytest.mark.parametrize("censored", [0, []])
def test_a_few_tied_times_give_the_steps_of_aalen_johansen(make, censored):
    rng = np.random.default_rng(0)
    X, y = np.ones((3000, 1)), fe.Outcome(rng.integers(0, 4, 3000), rng.integers(0, 3, 3000), censored)
    times = [0, 0.9, 1, 2.5, 3]
    ours, steps = (m.fit(X, y).predict_cumulative_incidence(X[:1], times) for m in (make(), fe.AalenJohansen()))
    np.testing.assert_allclose(ours, steps, atol=0.001)
    np.testing.assert_array_equal(ours[..., 0], ours[..., 1])


@both
def test_only_the_order_of_the_times_and_the_ratios_of_the_weights_matter(make):
    X, y, new, _ = simulated("weibull", 180)
    weight = np.arange(180.0) % 3
    plain = make().fit(X, fe.Outcome(y.duration, y.event, weight=weight))
    kept = weight > 0
    other = make().fit(X[kept], fe.Outcome(y.duration[kept] ** 2, y.event[kept], weight=8 * weight[kept]))
    np.testing.assert_allclose(
        plain.predict_cumulative_incidence(new, [500]), other.predict_cumulative_incidence(new, [500**2]), atol=1e-9
    )


@pytest.mark.parametrize(("leaves", "late"), [(0.7, 0), (20, 0.8)], ids=["censoring", "entry"])
def test_follow_up_that_depends_on_the_covariates(leaves, late):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, 12_000)
    duration, event, truth = race(np.where(x, 1.0, 0.3), rng, leaves=np.where(x, leaves, 20))
    entry = x * (rng.random(len(x)) < late) * rng.random(len(x))
    seen, X = entry < duration, x[:, None]
    y = fe.Outcome(duration[seen], event[seen], entry=entry[seen])
    models = HazardBoost(), SmallTrees(ipcw_strategy="alternating", n_iter_before_feedback=10), SmallTrees()
    hazard, alternating, marginal = (np.abs(risk(m.fit(X[seen], y), X) - truth).max() for m in models)
    assert marginal > 0.06 and alternating < marginal / 3 and hazard < 0.025


@both
@pytest.mark.parametrize("design", ["weight", "entry"])
def test_weights_and_entry_undo_the_bias_of_the_sample(make, design):
    rng, n = np.random.default_rng(1), 16_000
    X = rng.integers(0, 2, (n, 1))
    duration, event, truth = race(np.where(X[:, 0], 1.0, 0.3), rng)
    values = np.where(event == 1, 1, 3) if design == "weight" else rng.uniform(-0.3, 1.2, n).clip(0)
    seen = rng.random(n) < 1 / values if design == "weight" else values < duration
    aware, naive = (fe.Outcome(duration[seen], event[seen], **given) for given in ({design: values[seen]}, {}))
    assert np.abs(risk(make().fit(X[seen], aware), X) - truth).max() < 0.025
    assert np.abs(risk(make().fit(X[seen], naive), X) - truth).max() > 0.08


@pytest.mark.parametrize("clustered", [True, False])
def test_clusters_and_bootstrap_copies_stay_in_one_fold(clustered, monkeypatch):
    seen, deal = [], hazard_boost._folds

    def spy(cohort, *arguments):
        fold = deal(cohort, *arguments)
        seen.append(cohort.timeline.unsort(fold))
        return fold

    monkeypatch.setattr(hazard_boost, "_folds", spy)
    X, y, *_ = simulated("weibull", 180)
    unit = np.random.default_rng(0).integers(0, 180, 180)
    y = fe.Outcome(y.duration, y.event, cluster=unit) if clustered else y.iloc[unit]
    HazardBoost().fit(X if clustered else X.iloc[unit], y)
    assert len(set(seen[0])) == 5 and pd.Series(seen[0]).groupby(unit).nunique().max() == 1


@both
@pytest.mark.parametrize(
    "y",
    [
        fe.Outcome([1], [1], censored=[]),
        fe.Outcome([0, 0, 0], [1, 0, 2]),
        fe.Outcome([1, 2, 3, 4], [0, 0, 2, 0], causes=[1, 2]),
        fe.Outcome(np.arange(60) * 7 % 60, np.arange(60) // 2 % 3, cluster=np.arange(60) % 3),
    ],
)
def test_degenerate_data_give_valid_curves(make, y):
    for X in (np.arange(len(y))[:, None] * 1e300, np.full((len(y), 2), np.nan)):
        curves = make().fit(X, y).predict_cumulative_incidence(X, [y.duration.max()])
        np.testing.assert_allclose(curves.sum(axis=1), 1)
        assert [risks.any() for risks in curves[0, 1:]] == [cause in y.counts for cause in y.causes]


@pytest.mark.parametrize("make", [HazardBoost, SurvivalBoost])
def test_results_repeat_whatever_the_threads_and_nothing_is_printed(make, monkeypatch, capfd):
    monkeypatch.setattr(learning, "_CELLS_PER_THREAD", 1)
    monkeypatch.setattr(learning, "cpu_count", lambda: 4)
    X, y, *_ = simulated("complex")
    X = X.iloc[:, :6].assign(x2=X.x2.where(X.x3 < 1), x6=X.x6.astype(str))
    results = []
    for threads, seed in [(1, 0), (4, 0), (1, 1)]:
        with threadpool_limits(threads):
            assert learning.thread_limit() == threads
            model = make(n_iter=3, random_state=seed).fit(X, y)
            results.append(model.predict_cumulative_incidence(pd.concat([X, X]), [500, 2000]))
    assert np.array_equal(results[0], results[1]) and not np.array_equal(results[0], results[2])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", [fe.HazardBoost, fe.SurvivalBoost])
def test_progress_goes_to_standard_error(kind, capfd):
    kind(n_iter=2).fit(*simulated("weibull", 180)[:2])
    out, err = capfd.readouterr()
    assert out == "" and kind.__name__ in err and "#]" in err


CHANGES = [
    (HazardBoost, {"n_iter": 2, "learning_rate": 0.5, "max_leaf_nodes": 2, "min_samples_leaf": 200}),
    (HazardBoost, {"l2_regularization": 0, "n_time_bins": 1, "n_folds": 2}),
    (SurvivalBoost, {"hard_zero_fraction": 0.5, "n_iter": 4, "learning_rate": 0.5, "max_leaf_nodes": 2}),
    (SurvivalBoost, {"max_depth": 1, "min_samples_leaf": 300, "ipcw_strategy": "kaplan-meier"}),
    (SurvivalBoost, {"n_iter_before_feedback": 1, "n_horizons_per_observation": 1}),
]


@pytest.mark.parametrize(("make", "changes"), CHANGES)
def test_every_argument_counts_and_is_checked(make, changes):
    X, y, new, _ = simulated("weibull", 600)

    def curves(**arguments):
        return make(**{"n_iter": 5} | arguments).fit(X, y).predict_survival_function(new)

    usual = curves()
    for name, value in changes.items():
        assert not np.array_equal(curves(**{name: value}), usual), name
    for name in [*changes, "random_state", "show_progressbar"]:
        for bad in (-1, "many", np.nan):
            with pytest.raises(ValueError, match=name):
                curves(**{name: bad})


def test_survival_boost_has_the_interface_of_hazardous():
    theirs = pytest.importorskip("hazardous").SurvivalBoost
    assert list(inspect.signature(fe.SurvivalBoost).parameters) == list(inspect.signature(theirs).parameters)
    assert fe.SurvivalBoost().get_params() == theirs().get_params()


def test_survival_boost_grids_and_probabilities():
    X, y, new, _ = simulated("weibull", 600)
    model = SurvivalBoost(n_iter=3, time_horizon=500, max_leaf_nodes=None).fit(X, y, times=[900, 500])
    curves = model.predict_cumulative_incidence(new)
    assert model.time_grid_.tolist() == [500, 900] and model.classes_.tolist() == [0, 1, 2, 3]
    np.testing.assert_array_equal(model.predict_proba(new), curves[..., 0])
    np.testing.assert_array_equal(model.predict_proba(new, time_horizon=900), curves[..., 1])
    assert len(model.set_params(n_time_grid_steps=7, time_horizon=None).fit(X, y).time_grid_) == 7
    with pytest.raises(ValueError, match="time_horizon is needed"):
        model.predict_proba(new)
    with pytest.raises(ValueError, match=r"times .* past the last follow-up"):
        model.fit(X, y.assign(event=y.event * (y.duration < 1000)), times=[1e6])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_can_fit_after_a_threaded_fit():
    script = """
import os, signal
import firstevent as fe
from firstevent.models.boosting import learning

learning._CELLS_PER_THREAD = 1
X, y = fe.datasets.make_synthetic_competing_weibull(1, 300, return_X_y=True, random_state=0)
models = [kind(n_iter=2, show_progressbar=False, random_state=0) for kind in (fe.HazardBoost, fe.SurvivalBoost)]
risks = lambda: [model.fit(X, y).predict_risk(X, horizon=100).tolist() for model in models]
before = risks()
if not (child := os.fork()):
    signal.alarm(60)
    os._exit(risks() != before)
raise SystemExit(os.waitpid(child, 0)[1] != 0)
"""
    threads = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    subprocess.run([sys.executable, "-c", script], env=os.environ | threads, check=True)
