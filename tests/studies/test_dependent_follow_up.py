"""True risks are not condemned, however people leave or join the study."""

import numpy as np
import pytest
from pytest import approx

import firstevent as fe
import simulation

ACCUSING = {"underprediction", "overprediction", "error-changes-with-risk"}
N = 30_000


@pytest.fixture
def full():
    """Everyone followed to their event."""
    return simulation.cohort(N, 11, censoring=0)


def report_on(full, end, entry=None, **options):
    seen = np.full(N, True) if entry is None else full.duration > entry
    duration, event = np.minimum(full.duration, end), full.event * (full.duration <= end)
    y = fe.Outcome(duration[seen], event[seen], entry=None if entry is None else entry[seen])
    report = fe.validate(y, full.risk[seen], cause=1, horizon=1, n_resamples=0, **options)
    assert not ACCUSING & set(report.findings.code)
    return report, report.rows("findings", code="censoring-depends-on-risk").message.item()


def assert_unbiased(report, full):
    truth = fe.validate(full.y, full.risk, cause=1, horizon=1, n_resamples=0).metrics.set_index("metric").value
    rows = report.metrics.set_index("metric")
    for name in ("observed", "slope", "auc", "brier"):
        assert rows.value[name] == approx(truth[name], abs=2.5 * rows.se[name]), name


def test_a_covariate_that_tells_the_date_of_enrolment(full):
    year = full.rng.integers(0, 8, N)
    end = np.minimum((8 - year - full.rng.random(N)) / 5, full.rng.exponential(6, N))
    report, message = report_on(full, end, X={"x": full.x, "year": year})
    assert "date of enrolment" in message and set(report.metrics.censoring) == {"marginal"}
    assert_unbiased(report, full)
    y = fe.Outcome(np.minimum(full.duration, end), full.event * (full.duration <= end))
    with pytest.warns(UserWarning, match="not all, so the figures are biased"):
        fe.brier_score(y, full.risk, cause=1, horizon=1, censoring=fe.CoxCensoring({"year": year}, until=1))


def test_dropout_that_depends_on_risk_and_a_closing_date_that_does_not(full):
    end = np.minimum(full.rng.exponential(np.exp(-0.7 * full.x) / 0.15), full.rng.uniform(0.8, 1.1, N))
    report, _ = report_on(full, end)
    assert set(report.metrics.censoring) == {"cox"}
    assert_unbiased(report, full)


def test_a_date_of_enrolment_that_is_tied_to_risk(full):
    year = np.clip(np.round(3.5 - 1.2 * full.x + 1.5 * full.rng.normal(size=N)), 0, 7)
    report, message = report_on(full, (8 - year - full.rng.random(N)) / 5, X={"year": year})
    assert "date of enrolment" in message and "ensoring depends" in report.verdicts.verdict[0]


def test_entry_that_depends_on_risk(full):
    report, message = report_on(full, 2.0, entry=np.where(full.x > 0, full.rng.uniform(0, 0.6, N), 0))
    assert "time of entry depends" in message and set(report.metrics.censoring) == {"strata"}
    assert_unbiased(report, full)


def test_entry_that_does_not_is_seldom_accused():
    cohorts = (simulation.cohort(1500, seed, entry=True, ticks=20 * (seed % 2)) for seed in range(30))
    reports = (fe.validate(data.y, data.risk, cause=1, horizon=1, n_resamples=0) for data in cohorts)
    assert sum("censoring-depends-on-risk" in set(report.findings.code) for report in reports) <= 2


def test_unequal_clusters_widen_the_intervals():
    covered = []
    for seed in range(300):
        data = simulation.cohort(1000, seed)
        y = fe.Outcome(data.duration, data.event, cluster=data.rng.choice(20, 1000, p=[0.62] + [0.02] * 19))
        covered.append(fe.calibration_line(y, data.risk, cause=1, horizon=1).intercept.p_value_against(0) >= 0.05)
    assert 0.93 <= np.mean(covered) <= 0.98


def test_clusters_without_weight_are_no_evidence():
    data = simulation.cohort(900, 1)
    cluster = np.arange(900) % 30
    y = fe.Outcome(data.duration, data.event, weight=cluster < 3, cluster=cluster)
    whole, kept = (fe.aalen_johansen(each).at(1, cause=1) for each in (y, y[cluster < 3]))
    assert [whole.lower, whole.upper] == approx([kept.lower, kept.upper])
    with pytest.raises(ValueError, match="at least two labels"):
        fe.validate(y[cluster == 0], data.risk[cluster == 0], cause=1, horizon=1)
