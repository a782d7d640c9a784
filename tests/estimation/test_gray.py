import numpy as np
import pytest

import firstevent as fe
import reference
from regression_cases import tied_cohort


def test_matches_r(cohort):
    for expected in cohort.expected["train"]:
        r = expected["gray_test"]
        result = fe.gray_test(cohort.train, cohort.train[r["covariate"]], cause=expected["cause"])
        assert (result.statistic, result.df, result.p_value) == pytest.approx((r["statistic"], r["df"], r["p"]), 1e-6)


@pytest.mark.parametrize(("cause", "statistic"), [(1, 3.7269947120635), (2, 18.42638448416)])
def test_four_groups_match_cmprsk(cause, statistic):
    """In R: ``cmprsk::cuminc(duration, event, id %% 4 * (age > 60))$Tests``."""
    d = reference.cohort("mgus2").train
    result = fe.gray_test(d, d.id % 4 * (d.age > 60), cause=cause)
    assert (result.statistic, result.df) == pytest.approx((statistic, 3), rel=1e-10)


def test_level_under_unequal_censoring():
    rng = np.random.default_rng(0)
    group, p_values = np.arange(300) % 3, []
    for _ in range(600):
        time, end = rng.exponential(size=300), rng.exponential(1.0 + 2 * group)
        y = fe.Outcome(np.minimum(time, end), (time < end) * rng.integers(1, 3, 300))
        p_values.append(fe.gray_test(y, group, cause=1).p_value)
    assert np.mean(np.array(p_values) < 0.05) == pytest.approx(0.05, abs=0.02)


def test_refusals():
    y = fe.Outcome([1, 2, 3, 4], [0, 1, 2, 1], causes=[1, 2, 3])
    with pytest.raises(ValueError, match="cannot use weight"):
        fe.gray_test(tied_cohort()[1], np.arange(60) % 2, cause=1)
    with pytest.raises(ValueError, match="from 2 to 100 distinct labels, got 1"):
        fe.gray_test(y, [1, 1, 1, 1], cause=1)
    with pytest.raises(ValueError, match="non-missing"):
        fe.gray_test(y, ["a", None, "b", "b"], cause=1)
    with pytest.raises(fe.NotEstimableError, match="event of cause 3"):
        fe.gray_test(y, list("abab"), cause=3)
    with pytest.raises(fe.NotEstimableError, match="every group to be at risk"):
        fe.gray_test(y, list("abbb"), cause=1)
