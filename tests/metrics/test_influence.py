"""Influence values against numerical derivatives in the case weights, with ties in times and risks."""

import numpy as np
import pytest
from pytest import approx

import firstevent as fe
import simulation
from firstevent.metrics.brier import scaled_brier_of
from firstevent.metrics.concordance import concordance_of
from firstevent.metrics.grouped import risk_groups
from firstevent.metrics.roc import auc_of
from firstevent.metrics.sample import Sample, sample_of
from firstevent.metrics.smooth import SmoothCurve

STEP = 1e-5


@pytest.fixture(params=["plain", "entry", "cox", "cox by period"])
def design(request):
    data = simulation.cohort(90, 1, ticks=10, entry=request.param == "entry", on_x=0.4, censoring=0.6)
    data.name, data.risk, data.weight = request.param, data.risk.round(2), data.rng.uniform(0.5, 2, len(data.risk))
    periods = {"cox": 1, "cox by period": 2}.get(request.param)
    data.at = {"cause": 1, "horizon": 1.0, "censoring": periods and fe.CoxCensoring(data.X, periods=periods)}
    data.outcome = lambda weight=data.weight, **more: fe.Outcome(
        data.duration, data.event, weight=weight, entry=data.entry, **more
    )
    return data


def derivatives(design, statistic):
    """Central differences in the logarithm of each row's weight."""
    steps = STEP * np.eye(len(design.weight))
    up, down = ([statistic(design.outcome(design.weight * np.exp(s * step))) for step in steps] for s in (1, -1))
    return (np.array(up) - np.array(down)) / (2 * STEP)


@pytest.mark.parametrize("name", simulation.ESTIMATES)
def test_estimates(design, name):
    def estimate(y):
        return simulation.ESTIMATES[name](y, design.risk, **design.at)

    numerical = derivatives(design, lambda y: estimate(y).value)
    assert estimate(design.outcome()).influence == approx(numerical, abs=1e-7)


@pytest.mark.parametrize("statistic", [auc_of, concordance_of, scaled_brier_of])
def test_statistics_within_folds(design, statistic):
    def estimate(y):
        sample = sample_of(y, design.risk, **design.at)
        return statistic(Sample(sample.status, sample.risk, y.timeline.sort(np.arange(len(y)) % 3)))

    numerical = derivatives(design, lambda y: estimate(y).value)
    assert estimate(design.outcome()).influence == approx(numerical, abs=1e-7)


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize(("name", "column"), [("grouped", "observed"), ("net_benefit", "net_benefit")])
def test_standard_errors_in_tables(design, name, column, clustered):
    function, options, _ = simulation.TABLES[name]
    cluster = np.arange(len(design.weight)) // (4 if clustered else 1)
    numerical = derivatives(design, lambda y: function(y, design.risk, **design.at, **options).table[column])
    sums = np.array([np.bincount(cluster, row) for row in numerical.T])
    y = design.outcome(cluster=cluster if clustered else None)
    se = function(y, design.risk, **design.at, **options).table.se.to_numpy()
    assert se == approx(np.linalg.norm(sums, axis=1), abs=1e-7)


def test_gaps_in_groups(design):
    def gaps(y):
        sample = sample_of(y, design.risk, **design.at)
        groups = risk_groups(sample, [0.25])
        return groups.observed - groups.mean(sample.risk), groups.se(minus=sample.risk)

    numerical = derivatives(design, lambda y: gaps(y)[0])
    assert gaps(design.outcome())[1] == approx(np.linalg.norm(numerical, axis=0), abs=1e-7)


def test_smooth_curve(design):
    def curve(y):
        return SmoothCurve(sample_of(y, design.risk, **design.at))

    numerical = derivatives(design, lambda y: curve(y).coef)
    assert curve(design.outcome()).covariance == approx(numerical.T @ numerical, abs=1e-6)


@pytest.mark.parametrize("entry", [False, True])
@pytest.mark.parametrize("clustered", [False, True])
def test_whole_curve_agrees_with_single_horizons(entry, clustered):
    data = simulation.cohort(150, 2, ticks=5, entry=entry)
    n = len(data.risk)
    cluster = data.rng.integers(12, size=n) if clustered else None
    y = fe.Outcome(data.duration, data.event, weight=data.rng.uniform(0.2, 3, n), entry=data.entry, cluster=cluster)
    curves = fe.aalen_johansen(y, level=0.9)
    for row in curves.table.itertuples():
        at = curves.at(row.time, cause=row.cause)
        assert [row.incidence, row.se, row.lower, row.upper] == approx([at.value, at.se, at.lower, at.upper], abs=1e-9)


def test_weighted_pseudo_values_are_the_infinitesimal_jackknife():
    data = simulation.cohort(80, 3, ticks=10)
    weight = data.rng.uniform(0.5, 2, 80)
    y = fe.Outcome(data.duration, data.event, weight=weight)
    risk = fe.aalen_johansen(y).at(1, cause=1)
    assert fe.pseudo_values(y, cause=1, horizon=1) == approx(risk.value + risk.influence * weight.sum() / weight)
