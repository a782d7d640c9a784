"""Cox's risk sets when events of different causes share a step of rounded time."""

import numpy as np
import pytest
from benchmarks.designs.design import follow, people
from numpy.testing import assert_allclose

import firstevent as fe
from firstevent.estimation.risk_sets import RiskSets
from firstevent.estimation.rounded_risk_sets import RoundedRiskSets
from regression_cases import tied_cohort


def test_a_competing_event_counts_a_half_in_its_step():
    """Cause 1's likelihood is r/(2.5·r + 2) · 1/(r + 2), which is greatest at r² = 4/2.5."""
    y = fe.Outcome([1, 1, 2, 3, 3], [1, 2, 1, 2, 0], rounded="up")
    model = fe.CauseSpecificCox({1: "x", 2: "1"}).fit({"x": [1, 1, 0, 1, 0]}, y)
    assert np.exp(2 * model.coef_[0, 0]) == pytest.approx(4 / 2.5)


@pytest.mark.parametrize("strata", [None, np.arange(60, dtype=np.int16) % 3])
def test_sums_and_their_transpose_follow_the_definition(strata):
    timeline, rows = tied_cohort(entry=True)[1].timeline, np.eye(60)
    sets, whole = RoundedRiskSets(timeline, 1, strata), RiskSets(timeline, timeline.code == 1, strata)
    shares_step = (timeline.code == 2)[:, None] & (timeline.time[:, None] == timeline.time[sets.events])
    expected = whole.sums(np.ones(60), rows) * np.where(shares_step, 0.5, 1)
    assert_allclose(sets.sums(np.ones(60), rows), expected, atol=1e-12)
    assert_allclose(sets.spread(np.eye(len(sets.events))).T, expected, atol=1e-12)


@pytest.mark.parametrize(("rates", "rounded"), [((0.3, 0.3), "up"), ((0.2, 0.45), "down")])
def test_high_hazards_leave_the_mean_risk_right(rates, rounded):
    rng = np.random.default_rng(5)
    cohort = people(rng.normal(size=20_000), rng, rates=rates)
    X, exact = cohort.x[:, None], follow(cohort, rng.uniform(0, 10, 20_000))
    years = exact.replace(duration=np.floor(exact.duration) + (rounded == "up"), rounded=rounded)
    risks = [fe.CauseSpecificCox().fit(X, y).predict_risk(X, cause=1, horizon=5).mean() for y in (exact, years)]
    assert risks[1] == pytest.approx(risks[0], abs=0.003)
