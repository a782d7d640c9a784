"""Fine–Gray where the time of entry depends on the covariates."""

import numpy as np
import pytest

import firstevent as fe


def truncated(entry_of, n=20_000):
    """Fine–Gray holds with the coefficients 0.6 for x and 0 for z."""
    rng = np.random.default_rng(3)
    x, z, u = rng.normal(size=n), rng.integers(0, 2, n), rng.random(n)
    baseline = (1 - u ** np.exp(-0.6 * x)) / 0.55
    is_case = baseline < 1
    time = np.where(is_case, -np.log1p(-baseline * is_case) / 0.3, rng.exponential(4, n))
    entry = entry_of(x, z, rng.normal(size=n)).clip(0)
    end = entry + rng.uniform(0, 10, n)
    seen = time > entry
    y = fe.Outcome(np.minimum(time, end)[seen], ((2 - is_case) * (time < end))[seen], entry=entry[seen])
    return np.column_stack([x, z])[seen], y


@pytest.mark.parametrize("entry_of", [lambda x, z, e: 1 + 0.7 * x + e, lambda x, z, e: z * (1.5 + e)])
def test_entry_that_depends_on_a_covariate_does_not_bias_its_coefficient(entry_of):
    X, y = truncated(entry_of)
    model, marginal = fe.FineGray().fit(X, y), fe.FineGray(censoring="marginal").fit(X, y)
    assert np.abs((model.coef_ - [0.6, 0]) / model.se_).max() < 2.5
    assert np.abs((marginal.coef_ - [0.6, 0]) / marginal.se_).max() > 3.5


def test_independent_entry_keeps_one_curve():
    assert fe.FineGray().fit(*truncated(lambda x, z, e: 1 + e, 3000)).n_censoring_groups_ == 1
