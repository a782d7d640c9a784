import numpy as np
import pandas as pd
import pytest

import firstevent as fe
import simulation
from firstevent.core.intervals import wilson
from firstevent.metrics.treatment_rule import COUNTS, METRICS

AT = {"cause": 1, "horizon": 1.0}


def values(table, column="value"):
    return table.set_index("metric")[column].to_dict()


def test_a_worked_case_with_censoring():
    """Treated: F = 1/4 + (3/4)(1/2) = 5/8. Untreated: F = (5/6)(1/4) = 5/24. So 1/4 are found and 1/8 missed."""
    y = fe.Outcome([1, 2, 3, 6, 1, 2, 3, 6, 6, 6], [1, 0, 1, 0, 2, 0, 1, 0, 0, 0])
    result = fe.classification(y, [0.5] * 4 + [0.2] * 6, cause=1, horizon=5, thresholds=0.2)
    expected = [2 / 5, 2 / 3, (3 / 5) * (19 / 24) / (5 / 8), 5 / 8, 19 / 24, 1 / 4 - (3 / 20) / 4]
    assert values(result.table) == pytest.approx(dict(zip(METRICS, expected, strict=True)), abs=1e-14)
    assert values(result.per_thousand) == pytest.approx({"treated": 400, "cases_found": 250, "cases_missed": 125})


def test_without_censoring_the_figures_are_binomial_shares():
    data = simulation.cohort(500, censoring=0)
    table = fe.classification(data.y, data.risk, **AT, thresholds=0.25).table.set_index("metric")
    case, treated = (data.event == 1) & (data.duration <= 1), data.risk > 0.25
    hits = {"sensitivity": treated[case], "specificity": ~treated[~case], "ppv": case[treated], "npv": ~case[~treated]}
    for name, hit in (hits | {"share_treated": treated}).items():
        se = np.sqrt(hit.var() / len(hit))
        np.testing.assert_allclose(table.loc[name, ["value", "se"]].astype(float), [hit.mean(), se], rtol=1e-10)
        limits = table.loc[name, ["lower", "upper"]].astype(float)
        np.testing.assert_allclose(limits, wilson(hit.mean(), se, 1.959964, len(hit)), atol=se / 3)


@pytest.mark.parametrize("design", ["plain", "entry", "cox"])
def test_influence_values_are_derivatives_in_the_weights(design):
    data = simulation.cohort(200, entry=design == "entry", ticks=20)
    weight, direction = data.rng.uniform(0.5, 2, (2, len(data.y)))
    censoring = fe.CoxCensoring(data.X) if design == "cox" else None

    def estimates(step):
        y = data.y.replace(weight=weight * np.exp(step * direction))
        result = fe.classification(y, data.risk, **AT, thresholds=0.25, censoring=censoring)
        return [result.at(0.25, metric) for metric in (*METRICS, *COUNTS)]

    for at, below, above in zip(estimates(0), estimates(-1e-5), estimates(1e-5), strict=True):
        assert at.influence @ direction == pytest.approx((above.value - below.value) / 2e-5, rel=1e-4, abs=1e-7)


@pytest.mark.parametrize("seed", range(12))
def test_the_table_has_the_figures_that_influence_values_give(seed):
    data = simulation.cohort([8, 40, 300][seed % 3], seed, ticks=[None, 5][seed % 2], censoring=1.0)
    weight = data.rng.integers(0, 4, len(data.y)) * np.exp(data.x) if seed > 5 else None
    y, thresholds = data.y.replace(weight=weight, causes=[1, 2]), [0, 0.1, 0.25, 0.4, 0.6, 0.99]
    result = fe.classification(y, data.risk, cause=1, horizon=min(1, y.timeline.last_time), thresholds=thresholds)
    for row in pd.concat([result.table, result.per_thousand]).dropna().itertuples():
        found = result.at(row.threshold, row.metric)
        assert row[3:] == pytest.approx((found.value, found.se, found.lower, found.upper), rel=1e-9, abs=1e-7)


def test_thresholds_beyond_every_risk():
    data = simulation.cohort(300)
    table = fe.classification(data.y, data.risk, **AT, thresholds=[0, 0.999]).table
    everyone, nobody = (values(rows) for _, rows in table.groupby("threshold"))
    observed = fe.aalen_johansen(data.y).at(1, cause=1).value
    assert list(everyone.values()) == pytest.approx([1, 1, 0, observed, np.nan, observed], nan_ok=True)
    assert list(nobody.values()) == pytest.approx([0, 0, 1, np.nan, 1 - observed, 0], nan_ok=True)
    known = table.dropna()
    assert known["value"].between(known["lower"], known["upper"]).all()


def test_no_missed_case_does_not_prove_perfect_sensitivity():
    y = fe.Outcome([0.5] * 20 + [2] * 180, [1] * 20 + [0] * 180)
    sensitivity = fe.classification(y, [0.5] * 60 + [0.1] * 140, **AT, thresholds=0.2).at(0.2, "sensitivity")
    assert sensitivity.value == sensitivity.upper == 1 and sensitivity.lower == pytest.approx(20 / 23.84, abs=0.04)


def test_two_models_are_compared_and_the_moves_add_up():
    data = simulation.cohort(600, censoring=0)
    rival, at = np.clip(data.risk * np.exp(0.3 * data.rng.normal(size=600)), 0, 1), AT | {"thresholds": [0.2, 0.3]}
    contrasts = fe.compare(*(fe.classification(data.y, risk, **at) for risk in (data.risk, rival)))
    case = (data.event == 1) & (data.duration <= 1)
    gain = ((data.risk > 0.2) * 1.0 - (rival > 0.2)) * np.where(case, 1, -0.25)
    benefit = fe.compare(*(fe.net_benefit(data.y, risk, **AT, thresholds=0.2) for risk in (data.risk, rival)))
    assert (benefit.value, benefit.se) == pytest.approx((gain.mean(), gain.std() / np.sqrt(600)))
    pd.testing.assert_frame_equal(benefit.table, contrasts.table.iloc[[5]].reset_index(drop=True))
    moves = contrasts.reclassification.query("threshold == 0.2").set_index("move")
    up = (data.risk > 0.2) & (rival <= 0.2)
    assert moves["n"].sum() == 600 and moves.loc["up", "n"] == up.sum()
    assert moves.loc["up", "observed"] == pytest.approx(case[up].mean())
    assert moves.loc["up", "share"] - moves.loc["down", "share"] == pytest.approx(contrasts.value[0])


def test_what_cannot_be_compared_is_refused():
    data = simulation.cohort(100)
    first = fe.net_benefit(data.y, data.risk, **AT, thresholds=0.2)
    for other, message in [
        (fe.net_benefit(data.y, data.risk, **AT, thresholds=0.3), "same thresholds"),
        (fe.net_benefit(data.y, data.risk, cause=2, horizon=1, thresholds=0.2), "same cause"),
        (fe.net_benefit(data.y[::-1], data.risk[::-1], **AT, thresholds=0.2), "same people"),
        (fe.auc(data.y, data.risk, **AT), "one kind"),
    ]:
        with pytest.raises(fe.InputError, match=message):
            fe.compare(first, other)


@pytest.mark.parametrize(("scale", "expected"), [(1, [0.1, 0.2, 0.3, 0.4]), (0.02, [0.002, 0.005, 0.01])])
def test_default_thresholds_are_round_and_suit_the_risks(scale, expected):
    data = simulation.cohort(201)
    assert fe.classification(data.y, np.linspace(0, 0.42, 201) * scale, **AT).thresholds.tolist() == expected


@pytest.mark.parametrize(("thresholds", "message"), [(7.5, "percentages"), (1, "0.01"), ([], "from 1 to")])
def test_bad_thresholds(thresholds, message):
    data = simulation.cohort(50)
    with pytest.raises(fe.InputError, match=message):
        fe.classification(data.y, data.risk, **AT, thresholds=thresholds)
