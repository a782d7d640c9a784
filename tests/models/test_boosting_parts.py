"""The parts of the boosted models, each against a second route to the same numbers."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg

import firstevent as fe
from firstevent.core.covariates import Covariates
from firstevent.models.boosting import regression
from firstevent.models.boosting.binning import MAX_BINS, Binning
from firstevent.models.boosting.clock import Clock
from firstevent.models.boosting.forest import Forest
from firstevent.models.boosting.learning import new_booster, training_table
from firstevent.models.boosting.likelihood import Spells
from firstevent.models.survival_boost import _monotone_steps


def test_bins_keep_order_and_set_missing_values_and_common_values_apart():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 3))
    X[:2000, 1], X[::10, 2] = 0, np.nan
    binning = Binning.of(X, Covariates.of(X))
    bins = binning(X)
    assert (np.diff(bins[0][np.argsort(X[:, 0])]) >= 0).all() and bins[0].max() == MAX_BINS
    assert ((bins[1] == bins[1, 0]) == (X[:, 1] == 0)).all()
    assert ((bins[2] == 0) == np.isnan(X[:, 2])).all()
    assert binning(np.full((1, 3), np.nan))[0] == binning(np.median(X, axis=0)[None])[0]


def test_forest_equals_lightgbm_at_every_time():
    rng, n, n_times, width = np.random.default_rng(0), 3000, 6, 70
    bins = np.array([*rng.integers(0, width, (3, n)), rng.integers(1, n_times + 1, n)], np.int16)
    target = np.column_stack([np.sin(bins[0] / 9) * bins[3] + 3 * (bins[1] == 0), bins[2] % 3 * (bins[3] > 2)])
    booster = new_booster(training_table(bins, [None, None, ["labels"]], 1), 2, rng, min_data_per_group=5)
    for _ in range(8):
        booster.update(fobj=lambda scores, _: (scores - target, np.ones(scores.shape)))
    forest = Forest.of(booster.model_to_string(), [0, 1], width)
    assert set(forest.low) == {-1, 0, 1} and set(forest.feature) == {0, 1, 2, 3}
    ours = (forest + forest).add_up(bins[:3], 2, n_times) / 2
    for t in range(n_times):
        rows = np.column_stack([np.where(bins[:3] == 0, np.nan, bins[:3]).T, np.full(n, t + 1)])
        np.testing.assert_allclose(ours[:, t].T, booster.predict(rows, raw_score=True), atol=1e-12)


def test_clock_is_minus_the_log_of_the_product_limit():
    # Event-free: 4/5 at time 0, then 4/5 · 2/4 at time 2, where a censoring follows the events.
    clock = Clock.of(fe.Outcome([0, 2, 2, 2, 5], [1, 1, 2, 0, 0]).timeline)
    np.testing.assert_allclose(np.exp(-clock(np.array([0, 1.9, 2, 5]))), [0.8, 0.8, 0.4, 0.4])
    # With its event at this reading, the one case among five gives a hazard of exactly 1.
    assert clock.of_events(np.zeros(1))[0] + 4 * clock.after[0] == pytest.approx(1)


def test_thinned_clock_stays_near_the_product_limit():
    y = fe.Outcome(**fe.datasets.make_synthetic_competing_weibull(n_samples=20_000, random_state=0).target)
    curves, clock = fe.aalen_johansen(y), Clock.of(y.timeline)
    assert len(clock.times) < 260
    np.testing.assert_allclose(-np.expm1(-clock(curves.times)), curves.incidence.sum(axis=0), atol=0.003)


def random_spells(rng, n):
    stop = rng.uniform(0.1, 2, n)
    start = stop * rng.random(n) * (rng.random(n) < 0.5)
    return Spells.of(np.array([0, 0.3, 0.5, 1.2, 2]), start, stop, rng.random(n) < 0.4, rng.uniform(0.5, 2, n))


def test_derivatives_are_those_of_the_likelihood():
    rng = np.random.default_rng(1)
    spells, baseline, scores = random_spells(rng, 50), rng.normal(size=4), rng.normal(size=(2, 50))

    def loss(level, trend):
        log_hazard = level[:, None] + trend[:, None] * spells.phi
        seen = spells.weight * spells.case * log_hazard[np.arange(50), spells.last]
        return (spells.exposure * np.exp(baseline + log_hazard)).sum(axis=1) - seen

    gradient, hessian = np.empty((2, 2, 50), np.float32)
    np.testing.assert_allclose(spells.derivatives(baseline, scores, gradient, hessian)[0], loss(*scores))
    for b, step in enumerate(np.eye(2)[:, :, None] * 1e-3):
        up, here, down = loss(*scores + step), loss(*scores), loss(*scores - step)
        np.testing.assert_allclose(gradient[b], (up - down) / 2e-3, rtol=1e-5, atol=1e-6)
        np.testing.assert_allclose(hessian[b], (up - 2 * here + down) / 1e-6, rtol=1e-5, atol=1e-6)


def test_the_sample_of_a_large_cohort_keeps_rare_cases_and_the_event_rate(monkeypatch):
    monkeypatch.setattr(regression, "_MAX_ROWS", 5000)
    spells = random_spells(np.random.default_rng(2), 50_000)
    spells.case[2000:] = False
    _, sample = regression._sample(spells)
    assert len(sample.case) < 10_000 and sample.case.sum() == spells.case.sum()
    assert sample.exposure.sum() == pytest.approx(spells.exposure.sum(), rel=0.03)


def test_hazard_boost_curves_are_products_of_matrix_exponentials():
    X, y = fe.datasets.make_synthetic_competing_complex(500, n_noise=0, return_X_y=True, random_state=0)
    model, X = fe.HazardBoost(show_progressbar=False).fit(X, y), X[:3]
    bins, edges = model.binning_(X.to_numpy()), model.edges_
    exposure = np.clip(model.clock_(np.array([900.0])) - edges[:-1], 0, np.diff(edges))
    for i, curves in enumerate(model.predict_cumulative_incidence(X, [900])):
        rates = np.exp([h.baseline + h.scores(bins)[0, i] + h.scores(bins)[1, i] * h.phi for h in model.hazards_])
        state = np.eye(4)[0]
        for rate, time in zip(rates.T, exposure, strict=True):
            state = state @ linalg.expm(time * np.outer(np.eye(4)[0], [-rate.sum(), *rate]))
        np.testing.assert_allclose(curves[:, 0], state, atol=1e-12)


def test_curves_are_made_monotone_and_valid_ones_are_left_alone():
    risks = np.random.default_rng(0).dirichlet([0.3] * 4, (10, 200)).transpose(2, 0, 1)[1:]
    steps = _monotone_steps(risks)
    assert steps.min() >= 0 and steps.sum(axis=(0, 1)).max() <= 1 + 1e-12
    np.testing.assert_allclose(_monotone_steps(steps.cumsum(axis=1)), steps, atol=1e-12)
    np.testing.assert_allclose(_monotone_steps(np.array([[[0.1], [0.4], [0.2]]])).cumsum(), [0.1, 0.3, 0.3])


def test_a_category_unknown_in_training_takes_the_commonest():
    X = pd.DataFrame({"stage": ["a", "b", "b", "c"]})
    covariates = Covariates.of(X)
    assert Binning.of(covariates.codes(X), covariates)(np.array([[np.nan], [1.0]])).tolist() == [[2, 2]]


@pytest.mark.parametrize("n", [20, 100, 240, 1000])
def test_cuts_do_not_give_a_small_cohorts_values_away(n):
    X = np.random.default_rng(n).normal(size=(n, 1))
    people = np.bincount(Binning.of(X, Covariates.of(X))(X)[0])[1:]
    assert people.min() >= 4
    assert len(people) == n // 5
