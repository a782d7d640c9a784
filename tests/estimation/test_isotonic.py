import numpy as np
import pytest
from scipy.optimize import isotonic_regression

from firstevent.estimation.isotonic import isotonic_shares


@pytest.mark.parametrize("n", [1, 2, 500])
def test_it_agrees_with_scipy(n):
    rng = np.random.default_rng(n)
    weight, case = rng.exponential(size=n), rng.random(n) < np.linspace(0, 1, n)
    np.testing.assert_allclose(isotonic_shares(weight * case, weight), isotonic_regression(case, weights=weight).x)
