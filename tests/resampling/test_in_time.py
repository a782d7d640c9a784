import numpy as np
import pandas as pd
import pytest
from scipy import stats

import firstevent as fe
import simulation
from firstevent.estimation.status import status_at
from firstevent.metrics.overall import difference_of
from firstevent.metrics.sample import Sample

TIMES = np.array([0, 0.001, 0.2, 0.5, 1.0, 1.5])


def true_curves(data, times=TIMES):
    first, second = 0.3 * np.exp(0.7 * data.x + 0.4 * data.z), 0.2 * np.exp(0.3 * data.z)
    ended = -np.expm1(-np.outer(first + second, times)) / (first + second)[:, None]
    return fe.Curves({1: first[:, None] * ended, 2: second[:, None] * ended}, times)


@pytest.mark.parametrize("design", ["plain", "weights", "clusters", "entry", "cox", "exhausted"])
def test_each_time_has_the_figures_of_that_horizon(design):
    data = simulation.cohort(300, ticks=10, entry=design == "entry", censoring=0.4 * (design != "exhausted"))
    n, censoring = len(data.y), fe.CoxCensoring(data.X) if design == "cox" else None
    extra = {"weights": {"weight": data.rng.integers(0, 4, n)}, "clusters": {"cluster": np.arange(n) // 5}}
    y, times = data.y.replace(**extra.get(design, {})), np.append(TIMES, [500, 600] * (design == "exhausted"))
    curves = true_curves(data, times)
    table = fe.calibration_in_time(y, curves, cause=1, censoring=censoring).table
    assert len(table) >= len(times) - (design == "entry")
    for row in table.itertuples():
        status = status_at(y, 1, row.time, censoring)
        gap = difference_of(Sample(status, y.timeline.sort(curves.at(row.time, cause=1))))
        assert (row.observed, row.difference, row.se) == pytest.approx((status.risk, gap.value, gap.se), abs=1e-12)
        assert row.band_lower <= row.lower <= row.difference <= row.upper <= row.band_upper


@pytest.mark.parametrize("cases", [0, 1, 5, 60])
def test_one_time_without_censoring_is_nearly_the_exact_binomial(cases):
    y = fe.Outcome([1] * cases + [3] * (200 - cases), [1] * cases + [0] * (200 - cases), causes=[1])
    row = fe.calibration_in_time(y, fe.Curves(np.full((200, 1), 0.1), [2], 1)).table.iloc[0]
    exact = stats.binomtest(cases, 200).proportion_ci()
    np.testing.assert_allclose([row.lower + 0.1, row.upper + 0.1], exact, rtol=0.03, atol=1e-5)


def test_the_test_and_the_band_agree():
    data = simulation.cohort(1000)
    curves = fe.Curves(true_curves(data).values[:, 0] * 0.85, TIMES, 1)
    p_value = fe.calibration_in_time(data.y, curves).p_value
    for factor, leaves_out in [(1.05, True), (0.95, False)]:
        table = fe.calibration_in_time(data.y, curves, level=1 - factor * p_value).table
        assert ((table.band_lower > 0) | (table.band_upper < 0)).any() == leaves_out


def test_times_past_follow_up_are_left_out_unless_asked_for():
    data = simulation.cohort(200)
    y = fe.Outcome(np.minimum(data.duration, 1.2), data.event * (data.duration < 1.2))
    assert fe.calibration_in_time(y, true_curves(data), cause=1).horizon == 1
    with pytest.raises(fe.InputError, match="past the last follow-up"):
        fe.calibration_in_time(y, true_curves(data), cause=1, times=[1, 1.5])
    with pytest.raises(fe.InputError, match=r"Curves\(values, times\)"):
        fe.calibration_in_time(y, true_curves(data).values, cause=1)


@pytest.mark.filterwarnings("ignore")
def test_the_summary_is_that_of_hazardous():
    metrics, data = pytest.importorskip("hazardous.metrics"), simulation.cohort(400)
    times = np.linspace(0.1, 5, 30)
    risks = true_curves(data, times).values * 0.9
    states = np.concatenate([1 - risks.sum(axis=1, keepdims=True), risks], axis=1)
    y, curves = pd.DataFrame({"event": data.event, "duration": data.duration}), fe.Curves(states, times)
    ours, theirs = fe.aj_calibration(y, curves), metrics.aj_calibration_per_event(y, times, states)
    np.testing.assert_allclose(ours, list(theirs.values()), rtol=1e-9)
    assert ours.mean() == pytest.approx(metrics.aj_calibration(y, times, states))
    assert fe.calibration_in_time(y, curves, cause=2).aj_calibration == pytest.approx(theirs[2])


def test_d_calibration_by_hand():
    """Risks 0.1 and 0.4 by times 1 and 2, so the first bin is the first step and a third of the second.

    Of five people one is a case in the first step, one is censored, and one of the other three, who then stand for
    4/15 each, is a case in the second step.
    """
    y = fe.Outcome([0.5, 0.7, 1.5, 3, 3] * 10, [1, 0, 1, 0, 0] * 10)
    table = fe.d_calibration(y, fe.Curves([[0.1, 0.4]] * 50, [1, 2], 1), bins=2).table
    np.testing.assert_allclose(table["observed"], [1 / 5 + 4 / 45, 8 / 45])
    np.testing.assert_allclose(table["expected"], 0.2)
    with pytest.raises(fe.NotEstimableError, match="10 cases for each bin"):
        fe.d_calibration(y, fe.Curves([[0.1, 0.4]] * 50, [1, 2], 1), bins=3)


@pytest.mark.parametrize("n_times", [3, 40])
def test_d_calibration_tells_true_curves_from_late_ones(n_times):
    data, times = simulation.cohort(20_000), np.linspace(0, 2, n_times + 1)[1:]
    curves = true_curves(data, times)
    late = fe.Curves(curves.values * np.linspace(0.8, 1, n_times), times, [1, 2])
    assert fe.d_calibration(data.y, curves, cause=1).p_value > 0.05
    assert fe.d_calibration(data.y, late, cause=1).p_value < 1e-6
