"""Small cases worked by hand, and simulations whose truth is known."""

import numpy as np
import pytest
from pytest import approx

import firstevent as fe
import simulation

AT = {"cause": 1, "horizon": 1.0}


def outcome(*rows):
    """Rows are (duration, event) or (duration, event, how many)."""
    duration, event = np.array([row[:2] for row in rows for _ in range((*row, 1)[2])]).T
    return fe.Outcome(duration, event, censored=0, causes=[1, 2])


def incidence(y, horizon, cause=1):
    return fe.aalen_johansen(y).at(horizon, cause=cause).value


def one_group(y, horizon, risk=0.1):
    return fe.grouped_calibration(y, np.full(len(y), risk), cause=1, horizon=horizon).table.squeeze()


def test_two_event_days():
    y = outcome((30, 1, 8), (30, 2, 5), (30, 0, 7), (60, 1, 4), (60, 2, 6), (60, 0, 10), (90, 0, 60))
    assert 1 - incidence(y, 30) - incidence(y, 30, 2) == approx(0.87)
    group = one_group(y, 60)
    assert [group.n_at_risk, group.observed, group.difference] == approx([80, 0.1235, 0.0235])


@pytest.mark.parametrize(
    ("rows", "horizon", "expected"),
    [
        ([(0.1, 0, 20), (0.5, 1, 12), (0.6, 2, 8), (2, 0, 60)], 1, 0.15),
        ([(1, 1, 6), (1, 2, 4), (2, 0, 40)], 1, 0.12),
        ([(1, 1), (1, 2)], 1, 0.5),
        ([(1, 2), (1, 1)], 1, 0.5),
        ([(0, 1), (1, 0)], 0, 0.5),
        *[([(1, 1), (2, 1)], horizon, risk) for horizon, risk in [(0.5, 0), (1, 0.5), (2, 1), (3, 1)]],
        ([(1, 1), (2, 2)], 2, 0.5),
        ([(0.1 + 0.2, 1), (0.3, 0), (1, 0)], 0.3, 1 / 3),
        ([(2, 1), (5, 0), (5, 0)], 5, 1 / 3),
    ],
)
def test_incidence(rows, horizon, expected):
    y = outcome(*rows)
    assert incidence(y, horizon) == approx(expected, abs=1e-14)
    row = fe.aalen_johansen(y).table_at(horizon).iloc[0]
    assert row.incidence == approx(expected, abs=1e-14)
    assert 0 <= row.lower <= row.incidence <= row.upper <= 1 and row.upper > row.lower


def test_horizon_past_follow_up():
    with pytest.raises(ValueError, match="last follow-up time, 2"):
        incidence(outcome((1, 1), (2, 0)), 3)


def test_a_group_that_runs_out():
    y = outcome((1, 1, 10), (2, 0, 30), (9, 0, 40))
    first = fe.grouped_calibration(y, np.repeat([0.1, 0.2], 40), cause=1, horizon=5).table.iloc[0]
    assert [first.observed, first.n_at_risk, first.upper] == approx([0.25, 0, 1])


def test_a_group_without_events():
    group = one_group(outcome((5, 0, 40)), 2)
    assert [group.observed, group.lower] == [0, 0] and group.upper == approx(0.0876, abs=1e-4)


def test_counts():
    group = one_group(outcome((1, 1), (2, 2), (3, 0)), 2)
    assert [group.n_events, group.n_competing, group.n_censored, group.n_at_risk] == [1, 1, 0, 2]


def test_a_points_score_has_a_group_for_each_risk():
    risk = np.repeat([0.1, 0.2, 0.3], [96, 3, 1])
    table = fe.grouped_calibration(outcome((1, 1, 50), (3, 0, 50)), risk, cause=1, horizon=2).table
    assert table.n.tolist() == [96, 3, 1]


def test_event_tied_with_a_censoring():
    assert fe.brier_score(outcome((1, 1), (1, 0), (2, 1)), [0.8, 0.5, 0.6], cause=1, horizon=2).value == approx(0.12)


def test_the_study_ends_at_the_horizon():
    y, risk = outcome((2, 1), (5, 0), (5, 0)), [0.6, 0.2, 0.4]
    assert [f(y, risk, cause=1, horizon=5).value for f in (fe.brier_score, fe.auc)] == approx([0.12, 1])


def test_pseudo_values():
    y = outcome((1, 0), (2, 1), (3, 0), (3, 0))
    assert fe.pseudo_values(y, cause=1, horizon=2) == approx([1 / 3, 4 / 3, -1 / 6, -1 / 6])


def test_ratio_interval():
    ratio = fe.observed_expected_ratio(outcome((1, 1, 90), (2, 0, 810)), np.full(900, 0.1), **AT)
    assert [round(ratio.lower, 2), round(ratio.upper, 2)] == [0.82, 1.22]


def test_everyone_has_the_same_risk():
    y, risk = simulation.cohort(200).y, np.full(200, 0.3)
    assert len(fe.grouped_calibration(y, risk, **AT).table) == 1
    for statistic in (fe.auc, fe.concordance_index):
        assert (statistic(y, risk, **AT).value, statistic(y, risk, **AT).se) == (0.5, 0)
    assert fe.smooth_calibration(y, risk, **AT).ici == approx(abs(incidence(y, 1) - 0.3))
    with pytest.raises(fe.NotEstimableError, match="same risk"):
        fe.calibration_line(y, risk, **AT)


def test_no_case_by_the_horizon():
    y, risk = outcome((1, 2), (3, 1), (4, 0)), [0.1, 0.2, 0.3]
    assert fe.brier_score(y, risk, cause=1, horizon=2).value == approx(0.14 / 3)
    ratio = fe.observed_expected_ratio(y, risk, cause=1, horizon=2)
    assert ratio.value == ratio.lower == 0 < ratio.upper
    for statistic in (fe.auc, fe.concordance_index):
        with pytest.raises(fe.NotEstimableError, match=r"cause 1 by horizon 2"):
            statistic(y, risk, cause=1, horizon=2)


def test_a_risk_equal_to_the_threshold_is_not_treated():
    table = fe.net_benefit(outcome((1, 1), (2, 0)), [0.2, 0.2], **AT, thresholds=[0.2, 0.1]).table
    assert table.net_benefit.tolist() == approx([0, 0.5 - 0.5 / 9])


def test_standard_errors_stay_level_in_large_samples():
    small, large = (simulation.cohort(n, 1) for n in (40_000, 400_000))
    for statistic in simulation.ESTIMATES.values():
        a, b = (statistic(data.y, data.risk, **AT).se * np.sqrt(len(data.y)) for data in (small, large))
        assert a == approx(b, rel=0.04)


def test_true_weibull_risks_have_a_small_ici():
    X, y = fe.datasets.make_synthetic_competing_weibull(n_samples=100_000, return_X_y=True, random_state=0)
    risk = fe.datasets.true_weibull_incidence(X, [1000.0])[:, 3, 0]
    assert fe.smooth_calibration(y, risk, cause=3, horizon=1000).ici < 0.005


def test_true_risks_under_delayed_entry():
    data = simulation.cohort(200_000, 2, entry=True)
    assert fe.observed_expected_ratio(data.y, data.risk, **AT).value == approx(1, abs=0.015)
    assert fe.calibration_line(data.y, data.risk, **AT).slope.value == approx(1, abs=0.025)
    assert fe.grouped_calibration(data.y, data.risk, **AT).table.difference.abs().max() < 0.012


def test_a_censoring_model_removes_the_bias_of_dependent_censoring():
    data = simulation.cohort(100_000, 3, on_x=0.7, censoring=0.6)
    assert fe.observed_expected_ratio(data.y, data.risk, **AT).value < 0.94
    adjusted = fe.observed_expected_ratio(data.y, data.risk, **AT, censoring=fe.CoxCensoring(data.X))
    assert adjusted.value == approx(1, abs=3 * adjusted.se)


def test_two_nearly_equal_models():
    data = simulation.cohort(5000, 4)
    other = data.risk * np.exp(data.rng.normal(0, 0.01, 5000))
    assert fe.compare(*(fe.observed_expected_ratio(data.y, r, **AT) for r in (data.risk, other))).p_value > 0.01


def test_risks_of_0_and_1_keep_their_rows():
    data = simulation.cohort(500, 5)
    risk = np.where(data.risk < 0.08, 0, np.where(data.risk > 0.7, 1, data.risk))
    moved = np.clip(risk, 1e-4, 1 - 1e-4)
    assert fe.calibration_line(data.y, risk, **AT).slope.value == approx(
        fe.calibration_line(data.y, moved, **AT).slope.value
    )
    assert fe.smooth_calibration(data.y, risk, **AT).n_boundary == np.count_nonzero(risk != moved) > 0


@pytest.mark.parametrize("power", [-3, -1, 0.05, 4])
def test_the_line_recovers_any_slope(power):
    data = simulation.cohort(20_000, 6)
    risk = -np.expm1(-0.05 * (-np.log1p(-data.risk) / 0.3) ** power)
    assert fe.calibration_line(data.y, risk, **AT).slope.value == approx(1 / power, rel=0.1)


@pytest.mark.parametrize("rates", [(0.3, 0.2), (0.03, 0.3)], ids=["common", "rare"])
def test_group_intervals_cover_with_half_censored(rates):
    covered = []
    for seed in range(300):
        data = simulation.cohort(1000, seed, rates=rates, censoring=1.0)
        table = fe.grouped_calibration(data.y, data.risk, **AT).table
        covered.append((table.lower <= table.mean_predicted) & (table.mean_predicted <= table.upper))
    assert np.mean(covered) >= 0.93
