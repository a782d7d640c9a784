"""Every sentence of a verdict is true of its run, weighs an error by its size, and names a fitting next step."""

import numpy as np
import pytest

import firstevent as fe
import simulation
from firstevent.core.links import cloglog, inverse_cloglog

AT = {"cause": 1, "horizon": 1.0, "n_resamples": 0}
DATA = simulation.cohort(3000, 1)


def exact_groups(size, predicted, observed, **design):
    case = np.concatenate([np.arange(size) < round(size * share) for share in observed])
    return fe.validate(fe.Outcome(np.where(case, 0.5, 2), case, **design), np.repeat(predicted, size), **AT)


def verdict(report):
    return report.verdicts.verdict[0]


def everything_said(report):
    return " ".join([verdict(report), *report.findings.message]).lower()


def status(report, code):
    return report.checks.set_index("code").status[code]


def test_a_negligible_gap_is_given_and_called_so():
    report = exact_groups(100_000, [0.03, 0.06], [0.032, 0.062])
    assert "0.2 percentage points" in verdict(report) and "negligible" in verdict(report)
    assert "recalibrate" not in everything_said(report)


def test_the_same_gap_is_not_negligible_in_a_rare_outcome():
    report = exact_groups(30_000, [0.003, 0.006], [0.005, 0.008])
    assert "negligible" not in verdict(report) and "recalibrate" in verdict(report)


def test_a_slope_near_1_is_not_called_too_extreme():
    predicted = np.array([0.05, 0.2, 0.5])
    x = cloglog(predicted)
    report = exact_groups(80_000, predicted, inverse_cloglog(x.mean() + 0.97 * (x - x.mean())))
    assert "slope 0.97" in verdict(report) and "negligible" in verdict(report)
    assert "too extreme" not in everything_said(report) and "recalibrate" not in everything_said(report)


def test_no_recalibration_is_advised_on_no_cases():
    y = fe.Outcome(DATA.duration, np.where(DATA.duration <= 1, 2 * (DATA.event > 0), DATA.event))
    report = fe.validate(y, DATA.risk, **AT)
    assert "overpredicts" in verdict(report) and "no correction can be learnt" in verdict(report)
    assert "recalibrate" not in everything_said(report)
    assert {status(report, code) for code in ("error-changes-with-risk", "uneven-errors", "reversed-predictions")} == {
        "not-run"
    }


def test_no_earlier_horizon_is_advised_before_any_event():
    y = fe.Outcome(np.repeat([0.5, 3, 4], [380, 10, 10]), np.repeat([0, 1, 0], [380, 10, 10]))
    report = fe.validate(y, np.linspace(0.01, 0.2, 400), **AT)
    assert status(report, "short-follow-up") == "raised"
    assert "earlier horizon" not in everything_said(report) and "recalibrate" not in everything_said(report)


def test_dependent_censoring_that_changes_nothing_gets_no_call_to_action():
    data = simulation.cohort(60_000, 1, on_x=0.04)
    report = fe.validate(data.y, data.risk, **AT)
    assert report.rows("findings", code="censoring-depends-on-risk").message[0].endswith("calls for no action.")
    assert "ensoring" not in verdict(report)


@pytest.mark.parametrize("followed", [0.5, 0.85])
def test_the_groups_decide_where_no_weights_can(followed):
    data = simulation.cohort(20_000, 2)
    lost = np.where(data.risk > np.quantile(data.risk, followed), 0.8 * data.rng.random(20_000), np.inf)
    y = fe.Outcome(np.minimum(data.duration, lost), data.event * (data.duration <= lost))
    true, low = (fe.validate(y, factor * data.risk, **AT) for factor in (1, 0.85))
    assert "may be biased" in verdict(true) and "slope" not in verdict(true)
    assert "no clear error on average within the groups of risk that are followed" in verdict(true)
    assert "underpredicts" in verdict(low) and "within the groups of risk" in verdict(low)


def test_an_s_is_uneven_but_a_slope_or_a_bend_is_not():
    predicted, u = np.linspace(0.1, 0.5, 10), np.linspace(-1, 1, 10)
    report = exact_groups(1000, predicted, predicted + 0.03 * (5 * u**3 - 3.6 * u))
    assert "rise and fall" in verdict(report) and "spline" in verdict(report)
    for observed in (0.7 * predicted, 0.3 + 0.1 * u, predicted + 0.05 * (0.4 - u**2)):
        assert status(exact_groups(1000, predicted, observed), "uneven-errors") == "clear"


@pytest.mark.parametrize(
    ("sizes", "expected"), [([300] * 10, "raised"), ([50] * 60, "clear"), ([1230] + [30] * 59, "raised")]
)
def test_few_clusters(sizes, expected):
    y = fe.Outcome(DATA.duration, DATA.event, cluster=np.repeat(np.arange(len(sizes)), sizes))
    assert status(fe.validate(y, DATA.risk, **AT), "few-clusters") == expected


def test_dominant_weights():
    def report(weight):
        return fe.validate(fe.Outcome(DATA.duration, DATA.event, weight=weight), DATA.risk, **AT)

    assert "3,000 people count as about 2" in verdict(report(np.append(10_000, np.ones(2999))))
    assert status(report(np.linspace(1, 3, 3000)), "dominant-weights") == "clear"


def test_events_are_counted_by_people():
    rows = np.arange(200).repeat(5)
    report = fe.validate(fe.Outcome(DATA.duration[rows], DATA.event[rows], id=rows), DATA.risk[rows], **AT)
    cases = np.count_nonzero((DATA.event[:200] == 1) & (DATA.duration[:200] <= 1))
    assert f"With {cases} cases" in verdict(report) and status(report, "few-clusters") == "not-run"


def test_on_an_age_scale_brief_observation_is_not_thin_follow_up():
    rng = np.random.default_rng(0)
    x, entry = rng.normal(size=6000), rng.uniform(-0.2, 1, 6000).clip(0)
    hazard = 0.3 * np.exp(0.7 * x)
    time, lost = rng.exponential(1 / hazard), entry + rng.uniform(0.01, 0.3, 6000)
    seen = time > entry
    y = fe.Outcome(np.minimum(time, lost)[seen], (time <= lost)[seen], entry=entry[seen])
    report = fe.validate(y, -np.expm1(-hazard[seen]), **AT)
    assert report.rows("weights").under_observation[0] < 0.25 and status(report, "short-follow-up") == "clear"


def test_overfitting_is_named_in_cross_validation():
    data = simulation.cohort(400, 3)
    X = np.column_stack([data.x, data.rng.normal(size=(400, 30))])
    report = fe.cross_validate(fe.CauseSpecificCox(), X, data.y, **AT, cv=4, n_jobs=1)
    assert "too extreme" in verdict(report) and "penalty" in verdict(report)
