"""The report reads each kind of evidence as a careful statistician would."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit

import firstevent as fe
import simulation
from firstevent.findings.checks import CHECKS

AT = {"cause": 1, "horizon": 1.0, "n_resamples": 0}
MISCALIBRATION = {"underprediction", "overprediction", "error-changes-with-risk", "subgroup-miscalibration"}


def findings(report):
    return {row.code: row for row in report.findings.itertuples()}


def status(report, code):
    return report.checks.set_index("code").status[code]


def exact_groups(size, predicted, observed, cause=1):
    """Groups followed past the horizon, in which exactly the `observed` shares are cases."""
    case = np.concatenate([np.arange(size) < round(size * share) for share in observed])
    y = fe.Outcome(np.where(case, 0.5, 2), case * cause, causes=[1, 2])
    return fe.validate(y, np.repeat(predicted, size), **{**AT, "cause": cause})


@pytest.fixture(scope="module")
def data():
    return simulation.cohort(5000, 1)


def test_a_widening_gap_is_found_although_the_slope_is_1():
    report = exact_groups(20_000, [0.04, 0.12, 0.30], [0.05, 0.15, 0.36])
    assert report.calibration.difference.tolist() == pytest.approx([0.01, 0.03, 0.06])
    assert round(report.metrics.set_index("metric").value["slope"], 2) == 0.99
    found = findings(report)
    assert set(found) == {"underprediction", "error-changes-with-risk"}
    assert "3.3 percentage points" in found["underprediction"].message
    assert "4.0% to 30.0%" in found["underprediction"].message
    assert "widens" in found["error-changes-with-risk"].message


def test_the_same_gaps_in_small_groups_are_not_claimed():
    report = exact_groups(100, [0.04, 0.12, 0.30], [0.05, 0.15, 0.36])
    assert not MISCALIBRATION & set(findings(report))
    assert "still allow" in report.verdicts.verdict[0]
    assert "well calibrated" not in report.to_html().lower().replace("-", " ")


def test_overprediction_of_a_second_cause():
    report = exact_groups(20_000, [0.18], [0.13], cause=2)
    assert report.calibration.difference[0] == pytest.approx(-0.05)
    assert "overprediction" in findings(report) and "underprediction" not in findings(report)
    assert "barely tells people apart" in report.verdicts.verdict[0]


def test_severity_follows_the_size_of_the_error_not_its_p_value():
    assert findings(exact_groups(300_000, [0.3], [0.305]))["underprediction"].severity == "info"
    assert findings(exact_groups(200, [0.3], [0.42]))["underprediction"].severity == "serious"


def test_true_risks_raise_nothing(data):
    report = fe.validate(data.y, data.risk, X=data.X, by=data.z > 0, **AT)
    assert not findings(report)
    assert set(report.metrics.censoring) == {"marginal"}
    assert len(report.checks) == len(CHECKS) and report.checks.note.str.len().min() > 10
    assert status(report, "incoherent-predictions") == status(report, "in-sample-predictions") == "not-run"


@pytest.mark.parametrize(("slope", "word"), [(0.6, "too extreme"), (1.6, "not spread widely enough")])
def test_risks_that_are_too_extreme_or_too_modest(data, slope, word):
    risk = expit(logit(0.25) + (logit(data.risk) - logit(0.25)) / slope)
    assert word in findings(fe.validate(data.y, risk, **AT))["error-changes-with-risk"].message


def test_a_bend():
    report = exact_groups(3000, [0.1, 0.3, 0.5], [0.08, 0.34, 0.48])
    assert set(findings(report)) == {"error-changes-with-risk"}
    assert "bends" in report.findings.message[0]


def test_ranking_and_calibration_are_read_apart(data):
    verdict = fe.validate(data.y, data.risk**0.8, **AT).verdicts.verdict[0]
    assert "ranks people" in verdict and "but overpredicts" in verdict


def test_errors_that_cancel_are_found_by_label_and_by_search(data):
    sex = np.where(data.rng.random(5000) < 0.5, "f", "m")
    risk = np.minimum(data.risk * np.where(sex == "f", 0.7, 1.3), 0.99)
    assert status(fe.validate(data.y, risk, **AT), "subgroup-miscalibration") == "not-run"
    assert "subgroup = " in findings(fe.validate(data.y, risk, by=sex, **AT))["subgroup-miscalibration"].message
    searched = fe.validate(data.y, risk, X={"x": data.x, "sex": sex}, **AT)
    assert "sex = " in findings(searched)["subgroup-miscalibration"].message
    assert searched.subgroup_search.n.sum() == 2500


def test_an_error_that_everyone_shares_is_no_subgroups_fault(data):
    report = fe.validate(data.y, data.risk * 0.7, X=data.X, by=data.x > 0, **AT)
    assert "underprediction" in findings(report) and status(report, "subgroup-miscalibration") == "clear"


def test_a_pattern_that_only_finer_groups_show():
    predicted = np.linspace(0.2, 0.58, 20)
    report = exact_groups(500, predicted, predicted + 0.1 * (-1) ** np.arange(20))
    assert "With 20 groups" in findings(report)["unstable-grouping"].message


def test_a_lone_small_group_is_imprecise_not_wrong(data):
    risk = np.select(
        [np.arange(5000) < 8, data.risk < 0.2],
        [0.9, data.risk[data.risk < 0.2].mean()],
        data.risk[data.risk >= 0.2].mean(),
    )
    found = findings(fe.validate(data.y, risk, **AT))
    assert set(found) == {"sparse-group"} and "imprecise" in found["sparse-group"].message


def test_a_group_that_runs_out():
    y = fe.Outcome(np.repeat([0.2, 0.5, 0.7, 3], [10, 30, 10, 30]), np.repeat([1, 0, 1, 0], [10, 30, 10, 30]))
    report = fe.validate(y, np.repeat([0.2, 0.25], 40), **AT)
    assert "carried forward" in findings(report)["sparse-group"].message


def test_a_horizon_in_the_wrong_unit_is_questioned(data):
    report = fe.validate(fe.Outcome(365 * data.duration + 2, data.event), data.risk, **AT)
    assert report.verdicts.verdict[0].startswith("The horizon comes before every event")


def test_a_handful_of_cases_earns_no_grade_and_no_accusation():
    for seed in range(20):
        data = simulation.cohort(2000, seed, rates=(0.0015, 0.2))
        report = fe.validate(data.y, data.risk, **AT)
        assert "ranks people" not in report.verdicts.verdict[0] and "unstable-grouping" not in findings(report)


def test_thin_data(data):
    assert "few-events" in findings(fe.validate(data.y[:150], data.risk[:150], **AT))
    short = simulation.cohort(3000, 2, censoring=2.5)
    assert "short-follow-up" in findings(fe.validate(short.y, short.risk, **AT))


def test_dependent_censoring_makes_the_adjusted_figures_the_headline():
    data = simulation.cohort(20_000, 3, on_x=0.7, on_z=0.4, censoring=0.6)
    auto, marginal = (fe.validate(data.y, data.risk, censoring=choice, **AT) for choice in ("auto", "marginal"))
    assert set(auto.metrics.censoring) == set(marginal.other_censoring.censoring) == {"cox"}
    assert auto.other_censoring.equals(marginal.metrics)
    assert auto.calibration.equals(marginal.calibration)  # censoring depends on nothing beyond the risks
    assert "overprediction" in findings(marginal) and "overprediction" not in findings(auto)
    assert "censoring-depends-on-risk" in findings(auto) and "censoring-depends-on-risk" in findings(marginal)
    assert "adjusted" in auto.summary()


def test_groups_are_adjusted_only_when_censoring_depends_on_more_than_the_risks():
    data = simulation.cohort(8000, 4, on_x=-0.4, on_z=0.7)
    report = fe.validate(data.y, data.risk, X=data.X, **AT)
    assert report.about["censoring_in_groups"] == "cox"
    plain = fe.grouped_calibration(data.y, data.risk, cause=1, horizon=1).table
    assert not np.allclose(report.calibration.observed, plain.observed, atol=1e-4)


def test_dependent_censoring_is_reported_under_delayed_entry():
    data = simulation.cohort(5000, 5, on_x=0.7, entry=True)
    report = fe.validate(data.y, data.risk, **AT)
    assert "figures are the headline" in findings(report)["censoring-depends-on-risk"].message
    assert set(report.metrics.censoring) == {"strata"}


def test_survival_in_place_of_risk(data):
    report = fe.validate(data.y, 1 - data.risk, **AT)
    assert findings(report)["reversed-predictions"].severity == "serious"
    assert report.metrics.set_index("metric").value["expected"] == pytest.approx(1 - data.risk.mean())


def test_risks_that_ignore_competing_events():
    data = simulation.cohort(5000, 6, rates=(0.3, 0.8))
    assert "ignores-competing-events" in findings(fe.validate(data.y, data.net_risk, **AT))
    assert status(fe.validate(data.y, np.sqrt(data.net_risk), **AT), "ignores-competing-events") == "clear"


def test_a_mean_that_meets_kaplan_meier_by_coincidence(data):
    extreme = 2 * logit(data.risk)
    shift = brentq(lambda shift: expit(extreme + shift).mean() - data.net_risk.mean(), -5, 5)
    report = fe.validate(data.y, expit(extreme + shift), **AT)
    assert status(report, "overprediction") == "raised"
    assert status(report, "ignores-competing-events") == "clear"


def test_incoherent_risks(data):
    too_high, falling = data.risk_2.copy(), data.risk / 2
    too_high[:7], falling[:3] = 1.0, 1.0
    risks = {("m", 1, 1): data.risk, ("m", 2, 1): too_high, ("m", 1, 0.5): falling}
    message = fe.validate(data.y, risks, n_resamples=0).rows("findings", code="incoherent-predictions").message[0]
    assert "7 people the risks sum above 1" in message and "3 people the risks fall" in message


def test_narrow_and_boundary_risks(data):
    assert "narrow-predictions" in findings(fe.validate(data.y, 0.24 + data.risk / 20, **AT))
    assert (
        "12 risks" in findings(fe.validate(data.y, data.risk * (np.arange(5000) >= 12), **AT))["boundary-risks"].message
    )


def test_a_model_judged_on_its_training_data(data):
    model, shuffled = fe.CauseSpecificCox().fit(data.X[:1000], data.y[:1000]), data.rng.permutation(1000)
    report = fe.validate(data.y[shuffled], model, X=data.X[shuffled], source="external", **AT)
    assert "in-sample-predictions" in findings(report) and report.about["source"] == "apparent"
    assert status(fe.validate(data.y[1000:], model, X=data.X[1000:], **AT), "in-sample-predictions") == "clear"


def test_an_error_that_all_groups_share_is_no_unstable_grouping():
    predicted = np.linspace(0.25, 0.7, 10)
    chance = np.array([0, 0, -0.085, 0.085, 0, 0, 0, 0, 0, 0])
    report = exact_groups(200, predicted, predicted - 0.035 + chance)
    assert report.groupings["clearly_off"].any()
    assert "overprediction" in findings(report) and status(report, "unstable-grouping") == "clear"


def test_events_are_not_said_to_come_late_beside_figures_that_show_more_of_them():
    y = fe.Outcome(np.repeat([1, 2, 3], [440, 400, 1160]), np.repeat([1, 1, 0], [440, 400, 1160]), rounded="no")
    report = fe.validate(y, {("a", 1, 1): np.full(2000, 0.2), ("a", 1, 2): np.full(2000, 0.25)})
    note = report.rows("checks", code="error-changes-with-time", horizon=2)["note"].item()
    assert note.startswith("its error changes with time (22.0% observed and 20.0% predicted by time 1, but 42.0%")
