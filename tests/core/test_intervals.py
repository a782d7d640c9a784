"""Degrees of freedom under clusters and sampling weights."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import firstevent as fe
from firstevent.core.intervals import critical_value, degrees_of_freedom, has_dominant_weights


def timeline(n=60, **design):
    return fe.Outcome(np.arange(1, n + 1), np.arange(n) % 2, **design).timeline


def test_equal_clusters_get_the_jackknifes_correction():
    assert critical_value(timeline(cluster=np.arange(60) % 6), 0.95) == approx(stats.t.ppf(0.975, 5) * np.sqrt(6 / 5))


@pytest.mark.parametrize("weight", [None, np.full(60, 7.0), np.linspace(0.5, 2, 60), np.arange(60) < 10])
def test_ordinary_weights_leave_the_normal_quantile(weight):
    assert critical_value(timeline(weight=weight), 0.95) == approx(stats.norm.ppf(0.975))


@pytest.mark.parametrize("clustered", [False, True])
def test_the_formulas_are_those_of_the_residuals_covariance(clustered):
    weight, cluster = np.exp(np.linspace(0, 2.5, 60) ** 2), np.arange(60) ** 2 % 7
    member = (cluster == np.unique(cluster)[:, None]) if clustered else np.eye(60)
    share = weight / weight.sum()
    residuals = member * share @ (np.eye(60) - share)
    covariance = residuals @ residuals.T
    df, shrinkage = np.trace(covariance) ** 2 / np.sum(covariance**2), np.trace(covariance) / (share @ share)
    rows = timeline(weight=weight, cluster=cluster if clustered else None)
    assert degrees_of_freedom(rows) == approx(df)
    assert critical_value(rows, 0.9) == approx(stats.t.ppf(0.95, df) / np.sqrt(shrinkage), rel=1e-5)


@pytest.mark.parametrize("heaviest", [1e4, 1e9, 1e15])
def test_one_overwhelming_weight_leaves_the_risk_unknown(heaviest):
    y = fe.Outcome(np.arange(1, 61), np.arange(60) % 2, weight=np.where(np.arange(60) == 5, heaviest, 1))
    risk = fe.aalen_johansen(y).at(30, cause=1)
    assert risk.lower < 0.3 and risk.upper > 0.99


@pytest.mark.parametrize(
    ("heavy", "n_heavy", "dominant"), [(100, 1, True), (40, 36, True), (5, 30, False), (40, 55, False)]
)
def test_which_weights_dominate(heavy, n_heavy, dominant):
    assert has_dominant_weights(timeline(weight=np.where(np.arange(60) < n_heavy, heavy, 1))) == dominant
