"""The binomial calibration line, and the trend and bend of the gap, against plain calculations."""

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize
from scipy.stats import rankdata

import firstevent as fe
import simulation
from firstevent.metrics.sample import sample_of
from firstevent.metrics.shape import gap_bend_of, gap_trend_of

AT = {"cause": 1, "horizon": 1.0}


def cloglog(risk):
    return np.log(-np.log1p(-risk))


def known_status(data):
    """Case status and inverse probability of censoring weights, for times without ties."""
    order = np.argsort(data.duration)
    at_risk = np.arange(len(order), 0, -1)
    uncensored = np.append(1, np.cumprod(1 - (data.event[order] == 0) / at_risk))
    before = uncensored[np.searchsorted(data.duration[order], np.minimum(data.duration, 1))]
    return (data.event == 1) & (data.duration <= 1), ((data.event > 0) | (data.duration > 1)) / before


def binomial_fit(case, weight, design, offset=0.0):
    def loss(coef):
        hazard = np.exp(offset + design @ coef)
        return -np.average(np.where(case, np.log(-np.expm1(-hazard)), -hazard), weights=weight)

    options = {"xatol": 1e-9, "fatol": 1e-15}
    return minimize(loss, np.zeros(design.shape[1]), method="Nelder-Mead", options=options).x


def test_the_line_is_the_weighted_binomial_regression():
    data = simulation.cohort(800, 1)
    risk, ones = data.risk**1.3, np.ones((800, 1))
    line = fe.calibration_line(data.y, risk, **AT)
    assert line.intercept.value == approx(binomial_fit(*known_status(data), ones, cloglog(risk))[0], abs=1e-6)
    assert line.slope.value == approx(binomial_fit(*known_status(data), np.c_[ones, cloglog(risk)])[1], abs=1e-6)


def test_two_risks_are_joined_exactly():
    y = fe.Outcome([0.5, 2, 2, 2, 0.5, 0.5, 2, 2], [1, 0, 0, 0, 1, 1, 0, 0])
    slope = fe.calibration_line(y, [0.1] * 4 + [0.7] * 4, **AT).slope.value
    assert slope == approx((cloglog(0.5) - cloglog(0.25)) / (cloglog(0.7) - cloglog(0.1)), abs=1e-12)


@pytest.mark.parametrize("separation", [3.5, 4.1, 5.5])
def test_nearly_separating_risks_have_a_slope(separation):
    case = np.arange(9100) < 3100
    risk = 1 / (1 + np.exp(-0.5 * (np.random.default_rng(0).normal(size=9100) + separation * (case - 0.5))))
    y = fe.Outcome(np.where(case, 0.5, 2), case)
    expected = binomial_fit(case, None, np.c_[np.ones(9100), cloglog(risk)])[1]
    assert fe.calibration_line(y, risk, **AT).slope.value == approx(expected, rel=1e-5)


def test_separating_risks_have_none():
    case = np.arange(100) >= 70
    with pytest.raises(fe.NotEstimableError, match="separate"):
        fe.calibration_line(fe.Outcome(np.where(case, 0.5, 2), case), np.linspace(0.1, 0.9, 100), **AT)


def test_a_start_from_a_few_rows_leads_to_the_same_fit():
    data = simulation.cohort(1000, 2)
    rows = np.tile(np.arange(1000), 120)
    few, many = (fe.calibration_line(data.y[each], data.risk[each], **AT) for each in (slice(None), rows))
    assert [many.slope.value, many.slope.se * np.sqrt(120)] == approx([few.slope.value, few.slope.se], rel=1e-3)
    assert many.slope.value == approx(few.slope.value, abs=1e-9)


def test_an_unknown_method_is_refused():
    with pytest.raises(ValueError, match="method needs one of"):
        fe.calibration_line(fe.Outcome([1, 2], [1, 0]), [0.2, 0.1], **AT, method="logistic")


@pytest.mark.parametrize("decimals", [2, 12])
def test_trend_and_bend_are_weighted_least_squares(decimals):
    data = simulation.cohort(800, 3)
    risk, (case, weight) = (data.risk**1.5).round(decimals), known_status(data)
    rank, root = (rankdata(risk) - 0.5) / 800 - 0.5, np.sqrt(weight)
    sample = sample_of(data.y, risk, 1, 1.0, None)
    for statistic, terms in [(gap_trend_of, [rank / 0.8]), (gap_bend_of, [risk, -((rank / 0.4) ** 2)])]:
        design = np.column_stack([np.ones(800), *terms])
        assert statistic(sample).value == approx(np.linalg.lstsq(design * root[:, None], (case - risk) * root)[0][-1])


def test_trend_and_bend_of_exact_gaps():
    case = np.concatenate([np.arange(100) < count for count in (10, 36, 54)])
    sample = sample_of(fe.Outcome(np.where(case, 0.5, 2), case), np.repeat([0.1, 0.3, 0.5], 100), 1, 1.0, None)
    assert gap_trend_of(sample).value == approx(0.04 / (2 / 3) * 0.8)  # the outer ranks are 2/3 apart
    assert gap_bend_of(sample).value == approx((0.06 - 0.02) * (0.4 * 3) ** 2)  # and 1/3 from the middle


@pytest.mark.parametrize("statistic", [gap_trend_of, gap_bend_of])
@pytest.mark.parametrize("design", ["plain", "entry", "cox"])
def test_influence_of_trend_and_bend_includes_that_on_the_ranks(statistic, design):
    data = simulation.cohort(400, 4, ticks=20, entry=design == "entry", on_x=0.3)
    n, censoring = len(data.risk), fe.CoxCensoring(data.X) if design == "cox" else None
    weight, direction = data.rng.uniform(0.5, 2, n), data.rng.normal(size=(4, n))

    def estimate(weight):
        y = fe.Outcome(data.duration, data.event, weight=weight, entry=data.entry)
        return statistic(sample_of(y, (data.risk**2).round(2), 1, 1.0, censoring))

    up, down = (
        np.array([estimate(weight * np.exp(step * each)).value for each in direction]) for step in (1e-5, -1e-5)
    )
    assert direction @ estimate(weight).influence == approx((up - down) / 2e-5, abs=1e-7)
