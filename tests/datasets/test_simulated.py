import numpy as np
import pandas as pd
import pytest
from scipy import integrate

import firstevent as fe
from firstevent.datasets import (
    make_synthetic_competing_complex,
    make_synthetic_competing_weibull,
    true_weibull_incidence,
)

SIMULATORS = [make_synthetic_competing_weibull, make_synthetic_competing_complex]


def test_weibull_features_lie_in_their_ranges_and_cycle():
    X, y = make_synthetic_competing_weibull(n_events=4, n_samples=5000, return_X_y=True, random_state=0)
    assert list(X) == [f"{name}_{k}" for k in (1, 2, 3, 4) for name in ("shape", "scale")]
    np.testing.assert_allclose(X.min(), [0.4, 1000, 1, 1000, 1.2, 1500, 0.4, 1000], rtol=0.02)
    np.testing.assert_allclose(X.max(), [0.9, 20000, 1, 10000, 3, 5000, 0.9, 20000], rtol=0.02)
    assert list(y) == ["event", "duration"] and set(y.event) == {0, 1, 2, 3, 4}
    assert X.equals(X.round(2)) and y.equals(y.round(1))


@pytest.mark.parametrize("simulate", SIMULATORS)
def test_a_seed_repeats(simulate):
    first, again, other = (simulate(n_samples=50, random_state=seed).frame for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)
    assert len(simulate(n_samples=50, random_state=np.random.RandomState(0)).frame) == 50


@pytest.mark.parametrize("simulate", SIMULATORS)
def test_true_curves_match_the_uncensored_outcomes(simulate):
    cohort = simulate(n_samples=40_000, censoring_relative_scale=None, random_state=0)
    y, truth = cohort.target, cohort.true_incidence(cohort.data, [0, 300, 2000])
    assert (truth[:, 0, 0] == 1).all() and (np.diff(truth[:, 1:]) >= 0).all()
    np.testing.assert_allclose(truth.sum(axis=1), 1, atol=1e-12)
    for k in (1, 2, 3):
        residual = ((y.event == k) & (y.duration <= 2000)) - truth[:, k, 2]
        for half in (truth[:, k, 2] > np.median(truth[:, k, 2]), truth[:, k, 2] <= np.median(truth[:, k, 2])):
            assert abs(residual[half].mean()) < 3.5 * residual[half].sem()


def test_true_curves_equal_adaptive_quadrature():
    X = make_synthetic_competing_weibull(n_samples=5, random_state=3).data
    times = [0.01, 500, 4000, 1e7]
    for row, curves in zip(X.to_numpy(), true_weibull_incidence(X, times), strict=True):
        shape, scale = row[0::2], row[1::2]

        def density(log_time, shape=shape, scale=scale):
            hazard = (np.exp(log_time) / scale) ** shape
            return shape * hazard * np.exp(-hazard.sum())

        exact = [integrate.quad_vec(density, -80, np.log(time), points=[0, 5, 8])[0] for time in times]
        np.testing.assert_allclose(curves[1:], np.transpose(exact), atol=1e-7)


def test_censoring_is_exponential_at_the_stated_scale():
    arguments = {"n_samples": 50_000, "random_state": 0}
    complete = make_synthetic_competing_weibull(censoring_relative_scale=0, **arguments).target
    y = make_synthetic_competing_weibull(**arguments).target
    assert y.duration.sum() / (y.event == 0).sum() == pytest.approx(1.5 * complete.duration.mean(), rel=0.03)


@pytest.mark.parametrize("dependent", [True, False])
def test_censoring_depends_on_the_features_only_if_asked(dependent):
    cohort = make_synthetic_competing_complex(40_000, n_noise=0, dependent_censoring=dependent, random_state=0)
    estimate = fe.aalen_johansen(cohort.target).at(2500, cause=1)
    z = (estimate.value - cohort.true_incidence(cohort.data, 2500)[:, 1].mean()) / estimate.se
    assert z < -6 if dependent else abs(z) < 3


@pytest.mark.parametrize(
    "bad",
    [
        {"n_events": 0},
        {"n_samples": 2.5},
        {"base_scale": -1},
        {"shape_ranges": [(2, 1)]},
        {"scale_ranges": [1, 2]},
        {"censoring_relative_scale": -1},
        {"feature_rounding": 0},
    ],
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        make_synthetic_competing_weibull(**bad, random_state=0)


def test_true_curves_need_the_simulated_columns():
    with pytest.raises(ValueError, match="shape_1"):
        true_weibull_incidence(pd.DataFrame({"age": [1.0]}), [1])
