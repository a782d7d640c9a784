import json

import numpy as np
import pytest
from scipy import stats

import firstevent as fe
from firstevent.core.scales import IDENTITY
from firstevent.estimation.rubin import pool_intervals, pool_p_values
from reference import DATA

R = json.loads((DATA / "pooling.json").read_text())


@pytest.mark.parametrize("case", R["meta"])
@pytest.mark.parametrize("unit", [1, 1e-6])
def test_meta_analysis_matches_metafor(case, unit):
    pooled = fe.meta_analyse(np.multiply(case["values"], unit), np.multiply(case["ses"], unit))
    for name, expected in case["expected"].items():
        assert getattr(pooled, name) / (1 if name in ("i2", "p_value") else unit) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("values", "ses", "message"),
    [([1], [1], "at least 2"), ([1, 2], [1], "same length"), ([1, np.nan], [1, 1], "values"), ([1, 2], [1, 0], "ses")],
)
def test_meta_analysis_refuses(values, ses, message):
    with pytest.raises(fe.InputError, match=message):
        fe.meta_analyse(values, ses)


@pytest.mark.parametrize("case", R["rubin"])
def test_rubins_rules_match_mice(case):
    value, se, df = np.array(case["values"]), np.array(case["ses"]), case["complete_df"]
    margin = stats.t.ppf(0.975, df) * se
    pooled = pool_intervals(value, value - margin, value + margin, se, IDENTITY, df)
    found = pooled.value, pooled.se, pooled.df, pooled.missing_information
    assert found == pytest.approx([case[name] for name in ("value", "se", "df", "fmi")], rel=1e-10)
    expected = stats.t.interval(0.95, case["df"], case["value"], case["se"])
    assert pooled.limits(pooled.critical_value()) == pytest.approx(expected, rel=1e-10)


def test_p_values_that_agree_are_kept_and_others_weakened():
    same, spread = pool_p_values(np.array([[0.01, stats.norm.cdf(z)] for z in (-3.3, -2.3, -1.3)]))
    assert same == pytest.approx(0.01) and spread == pytest.approx(stats.t.cdf(-2.3 / np.sqrt(7 / 3), 2 * (7 / 4) ** 2))


def test_cautious_prediction_intervals_hold_where_centres_hardly_differ():
    rng, held = np.random.default_rng(0), []
    for _ in range(400):
        values, new = rng.normal(0, np.sqrt(1.5), 10), rng.normal(0, np.sqrt(0.5))
        both = (fe.meta_analyse(values, np.ones(10), cautious=cautious) for cautious in (False, True))
        held.append([pooled.prediction_lower < new < pooled.prediction_upper for pooled in both])
    usual, cautious = np.mean(held, axis=0)
    assert usual < 0.9 < cautious
