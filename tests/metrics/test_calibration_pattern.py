"""The smooth curve's knots and summaries, the tests of the groups, and the simultaneous bands."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import firstevent as fe
import simulation
from firstevent.resampling.bands import band_z

AT = {"cause": 1, "horizon": 1.0}


def exact_groups(size, predicted, observed, **design):
    case = np.concatenate([np.arange(size) < round(size * share) for share in observed])
    return fe.Outcome(np.where(case, 0.5, 2), case, **design), np.repeat(predicted, size)


@pytest.mark.parametrize(("n", "n_knots"), [(300, 3), (700, 4), (4000, 5), (30_000, 8)])
def test_knots_grow_with_the_cases(n, n_knots):
    data = simulation.cohort(n, 1)
    assert fe.smooth_calibration(data.y, data.risk, **AT).n_knots == n_knots


def test_a_curve_that_bends_gets_finer_knots_and_is_followed():
    predicted = np.linspace(0.1, 0.5, 50)
    observed = predicted + 0.06 * np.sin(np.linspace(0, 3 * np.pi, 50))
    curve = fe.smooth_calibration(*exact_groups(200, predicted, observed), **AT)
    assert curve.n_knots == 8 and curve.ici == approx(np.abs(observed - predicted).mean(), rel=0.03)


def test_knots_that_cannot_be_fitted_give_way_to_fewer():
    predicted = np.linspace(0.01, 0.9, 30)
    y, risk = exact_groups(20, predicted, np.where(predicted < 0.5, 0, predicted))
    with pytest.raises(fe.NotEstimableError):
        fe.smooth_calibration(y, risk, **AT, knots=5)
    assert fe.smooth_calibration(y, risk, **AT).n_knots < 5


def test_bad_knots_and_rounded_fine_gray_are_refused():
    y, risk = exact_groups(10, [0.2, 0.4], [0.2, 0.4])
    with pytest.raises(ValueError, match="knots needs 'auto'"):
        fe.smooth_calibration(y, risk, **AT, knots="many")
    rounded = fe.Outcome([1, 1, 2, 2, 3, 3], [1, 0, 1, 0, 1, 0], rounded="up")
    with pytest.raises(ValueError, match="rounded"):
        fe.smooth_calibration(rounded, np.linspace(0.1, 0.6, 6), **AT, method="fine-gray")


def test_the_noise_of_one_risk_is_that_of_a_binomial_share():
    errors = fe.smooth_calibration(*exact_groups(400, [0.3], [0.3]), **AT).errors.set_index("metric")
    assert errors.noise["ici"] == approx(np.sqrt(0.3 * 0.7 / 400 * 2 / np.pi), rel=0.1)
    assert errors.lower.tolist() == [0, 0, 0, 0] and errors.upper["ici"] > 0.04


def test_a_plain_error_has_the_interval_of_a_binomial_share():
    row = fe.smooth_calibration(*exact_groups(2500, [0.3], [0.5]), **AT).errors.iloc[0]
    assert [row.lower, row.value, row.upper] == approx([0.2 - 0.0196, 0.2, 0.2 + 0.0196], abs=0.003)


def test_reports_give_the_same_summaries_and_noise():
    data = simulation.cohort(1500, 2)
    report, errors = (
        fe.validate(data.y, data.risk**1.2, **AT),
        fe.smooth_calibration(data.y, data.risk**1.2, **AT).errors,
    )
    columns = ["value", "se", "lower", "upper"]
    assert report.metrics.set_index("metric").loc[errors.metric, columns].to_numpy() == approx(
        errors[columns].to_numpy()
    )
    assert report.rows("noise").value.tolist() == approx(errors.noise.tolist())


def test_without_censoring_the_joint_test_is_pearsons():
    predicted, observed = np.array([0.1, 0.3, 0.5]), np.array([0.13, 0.28, 0.56])
    pearson = np.sum(200 * (observed - predicted) ** 2 / (predicted * (1 - predicted)))
    assert fe.grouped_calibration(*exact_groups(200, predicted, observed), **AT).p_value == approx(
        stats.chi2.sf(pearson, 3)
    )


def test_the_joint_test_is_not_made_with_too_few_clusters_or_people():
    data = simulation.cohort(1000, 3)
    y = fe.Outcome(data.duration, data.event, cluster=np.arange(1000) % 8)
    assert np.isnan(fe.grouped_calibration(y, data.risk, **AT).p_value)
    assert np.isnan(fe.grouped_calibration(data.y[:40], data.risk[:40], **AT).p_value)


@pytest.mark.parametrize("k", [1, 3, 10])
def test_the_band_of_independent_points_is_sidaks(k):
    timeline = fe.Outcome([1, 2], [1, 0]).timeline
    sidak = stats.norm.ppf((1 + 0.95 ** (1 / k)) / 2)
    assert band_z(timeline, np.diag(np.arange(1.0, k + 1)), 2000, 0) == approx(sidak, abs=0.015)
    assert band_z(timeline, np.ones((k, k)), 20_000, 0) == approx(1.96, abs=0.02)  # and of one point repeated, its own


def test_the_band_of_a_whole_line_is_scheffes():
    angles = np.linspace(0, np.pi, 200)
    z = band_z(fe.Outcome([1, 2], [1, 0]).timeline, np.eye(2), 20, 0, design=np.array([np.cos(angles), np.sin(angles)]))
    assert z == approx(np.sqrt(stats.chi2.ppf(0.95, 2)), abs=1e-3)


def test_a_perfect_auc_has_a_lower_limit():
    auc = fe.auc(*exact_groups(12, [0.1, 0.9], [0, 1]), **AT)
    assert auc.value == auc.upper == 1 and 0.7 < auc.lower < 0.8


def test_the_groups_p_value_does_not_follow_changes_to_their_table():
    data = simulation.cohort(2000)
    kept, changed = (fe.grouped_calibration(data.y, data.risk, cause=1, horizon=1) for _ in range(2))
    changed.table.loc[:, "mean_predicted"] *= 100
    assert changed.p_value == kept.p_value > 0.01
