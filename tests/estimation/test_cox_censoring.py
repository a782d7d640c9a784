import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import firstevent as fe
from firstevent.core.outcome import as_outcome
from regression_cases import equal_clusters, nudged_influence, tied_cohort


def ipcw(X, y, horizon, **options):
    return y.timeline.unsort(fe.CoxCensoring(X, **options).fit(y).weighting(horizon).ipcw)


def test_brier_score_matches_r(case):
    y, horizon = as_outcome(case.y), case.at["horizon"]
    weighting = fe.CoxCensoring(case.X).fit(y).weighting(horizon)
    is_case = (y.event == case.at["cause"]) & (y.duration <= horizon)
    loss = y.timeline.sort((is_case - case.risk.to_numpy()) ** 2)
    expected = case.r["score_cox"]["csc"]
    assert weighting.ipcw @ loss == pytest.approx(expected["brier"], abs=1e-6)
    assert np.linalg.norm(weighting.influence(loss)) == pytest.approx(expected["brier_se"], rel=0.05)


def test_tie_rule_by_hand():
    """The two censored at time 1 leave two pairs at risk, each with x = 0 and 1, so β = 0 and Λ = 1/4 + 1/3."""
    y = fe.Outcome([1, 1, 1, 2, 3], [1, 0, 0, 1, 1])
    late = np.exp(1 / 4 + 1 / 3)
    np.testing.assert_allclose(ipcw([[9], [0], [1], [0], [1]], y, 2) * 5, [1, 0, 0, late, late])
    np.testing.assert_allclose(ipcw([[9], [0], [1], [0], [1]], y, 1) * 5, 1)


@pytest.mark.parametrize("options", [{}, {"until": 5}, {"penalty": 3.0}])
@pytest.mark.parametrize("horizon", [0.5, 4, 5])
def test_influence_is_the_derivative_in_the_weights(options, horizon):
    X, y = tied_cohort()
    gradient = np.random.default_rng(1).normal(size=len(y))
    influence = fe.CoxCensoring(X, **options).fit(y).weighting(horizon).influence(y.timeline.sort(gradient))
    expected = nudged_influence(lambda y: gradient @ ipcw(X, y, horizon, **options), y)
    np.testing.assert_allclose(y.timeline.unsort(influence), expected, rtol=0, atol=1e-8)


def test_until_is_follow_up_cut_there():
    X, y = tied_cohort()
    cut = fe.Outcome(y.duration.clip(max=4), y.event * (y.duration <= 4), weight=y.weight)
    np.testing.assert_allclose(ipcw(X, y, 3, until=4), ipcw(X, cut, 3), rtol=1e-9)
    with pytest.raises(ValueError, match="horizon 5 is past until=4"):
        ipcw(X, y, 5, until=4)


@pytest.mark.parametrize("event", [[1, 2, 1, 1], [1, 2, 0, 0]])
def test_no_censoring_before_the_end_gives_weights_of_one(event):
    y = fe.Outcome([1, 2, 5, 5], event, censored=0)
    fitted = fe.CoxCensoring(np.ones((4, 1))).fit(y)
    np.testing.assert_array_equal(fitted.weighting(5).ipcw, 0.25)
    np.testing.assert_allclose(fitted.weighting(5).influence(np.array([1.0, 0, 0, 0])) * 16, [3, -1, -1, -1])
    assert fitted.p_value == 1


def test_dependent_censoring_is_corrected_when_the_study_closes_on_one_day():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, 40_000)
    event_time, dropout = rng.exponential(1 / (0.1 + 0.9 * x)), rng.exponential(1 / (0.2 * np.exp(1.5 * x)))
    y = fe.Outcome(np.minimum(event_time, dropout).clip(max=1), event_time < dropout.clip(max=1))
    fitted = fe.CoxCensoring(x).fit(y)
    assert fitted.coef[0] == pytest.approx(1.5, abs=0.06)
    risk = fitted.weighting(1).ipcw @ (y.timeline.code > 0)
    assert risk == pytest.approx(1 - (np.exp(-0.1) + np.exp(-1)) / 2, abs=0.008)


def test_clustered_covariance_and_p_value():
    X, y = equal_clusters()
    fitted = fe.CoxCensoring(X).fit(y)
    sums = pd.DataFrame(nudged_influence(lambda y: fe.CoxCensoring(X).fit(y).coef, y)).groupby(y.cluster).sum()
    np.testing.assert_allclose(fitted.covariance, sums.T @ sums, rtol=1e-6)
    wald = fitted.coef @ np.linalg.solve(fitted.covariance, fitted.coef)
    assert fitted.p_value == pytest.approx(stats.f.sf(wald * 11 / 12 * 10 / 22, 2, 10))


def test_the_last_fit_is_remembered_but_not_pickled():
    X, y = tied_cohort()
    model = fe.CoxCensoring(X)
    before = len(pickle.dumps(model))
    assert model.fit(y) is model.fit(y)
    assert len(pickle.dumps(model)) == before
    assert model.fit(y[::-1]).coef[0] != model.fit(y).coef[0]


def test_refusals():
    X, y = tied_cohort()
    with pytest.raises(ValueError, match="entry"):
        fe.CoxCensoring(X).fit(tied_cohort(entry=True)[1])
    with pytest.raises(ValueError, match="same length"):
        fe.CoxCensoring(X[1:]).fit(y)
    with pytest.raises(ValueError, match="same index"):
        fe.CoxCensoring(pd.DataFrame(X)[::-1]).fit(pd.DataFrame({"duration": y.duration, "event": y.event}))
    with pytest.raises(ValueError, match="penalty needs"):
        fe.CoxCensoring(X, penalty=-1)
    with pytest.raises(fe.InputError, match="'lost' is the outcome itself"):
        fe.CoxCensoring({"x": X[:, 0], "lost": y.code == 0}).fit(y)
