import numpy as np
import pytest

import firstevent as fe
from firstevent.core.outcome import as_outcome
from firstevent.estimation.fine_gray import fit_fine_gray, log_baseline
from regression_cases import nudged_influence, tied_cohort


def fit(X, y, code=1):
    return fit_fine_gray(y, code, y.timeline.sort(X))


def test_matches_r(cohort):
    y = as_outcome(cohort.train)
    for expected in cohort.expected["train"]:
        result = fit(cohort.train[cohort.covariates].to_numpy(float), y, expected["cause"])
        np.testing.assert_allclose(result.coef, expected["fine_gray"]["coef"], rtol=0, atol=1e-6)
        np.testing.assert_allclose(np.linalg.norm(result.coef_influence, axis=0), expected["fine_gray"]["se"], 1e-3)
        for horizon in cohort.expected["horizons"]:
            hazard = np.exp(log_baseline(result, horizon)[0] + cohort.valid[cohort.covariates] @ result.coef)
            risk = cohort.valid[f"risk_fg_{expected['cause']}_{horizon}"]
            np.testing.assert_allclose(-np.expm1(-hazard), risk, rtol=0, atol=1e-6)


@pytest.mark.parametrize("entry", [False, True])
def test_influence_is_the_derivative_in_the_weights(entry):
    X, y = tied_cohort(entry=entry)

    def statistics(y):
        result = fit(X, y)
        return np.append(result.coef, log_baseline(result, 4)[0])

    result = fit(X, y)
    influence = y.timeline.unsort(np.column_stack([result.coef_influence, log_baseline(result, 4)[1]]))
    np.testing.assert_allclose(influence, nudged_influence(statistics, y), rtol=0, atol=1e-7)


def test_true_model_is_recovered_under_delayed_entry():
    rng = np.random.default_rng(0)
    n, plateau = 60_000, 0.4
    x = rng.normal(size=n)
    u = 1 - rng.random(n) ** np.exp(-0.6 * x)
    first = u < plateau
    time = np.where(first, -np.log1p(-np.where(first, u, 0) / plateau), rng.exponential(0.7, n))
    entry = rng.uniform(0, 1.5, n) * (rng.random(n) < 0.7)
    end = entry + rng.exponential(2, n)
    seen = entry < time
    y = fe.Outcome(np.minimum(time, end), np.where(time < end, 2 - first, 0), entry=entry * seen)[seen]
    result = fit(x[seen, None], y)
    assert result.coef[0] == pytest.approx(0.6, abs=0.03)
    assert log_baseline(result, 1)[0] == pytest.approx(np.log(-np.log1p(plateau * np.expm1(-1))), abs=0.04)


def test_no_event_by_the_horizon():
    with pytest.raises(fe.NotEstimableError, match=r"by horizon 0\.5"):
        log_baseline(fit(*tied_cohort()), 0.5)
