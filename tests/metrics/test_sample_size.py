import numpy as np
import pytest

import firstevent as fe
import simulation

RISK, Z = np.linspace(0.05, 0.45, 41), 1.959963984540054


def test_without_censoring_the_sizes_have_closed_forms():
    widths = {"oe_ratio": 0.2, "intercept": 0.2, "net_benefit": 0.02}
    plan = fe.sample_size(RISK, competing=0.3, censored=0, widths=widths, threshold=0.205)
    hazard, treated = -np.log1p(-RISK), RISK > 0.205
    odds = 0.205 / 0.795
    gain, square = (np.mean(treated * (RISK + (1 - RISK) * (-odds) ** power)) for power in (1, 2))
    variances = [0.75 / 0.25, 1 / np.mean(hazard**2 * (1 - RISK) / RISK), square - gain**2]
    expected = Z**2 * np.array(variances) / np.array([np.arcsinh(0.1), 0.1, 0.01]) ** 2
    np.testing.assert_allclose(plan.table["n"], np.ceil(expected), atol=1)
    assert plan.n == plan.table["n"].max() and plan.n_cases == round(plan.n / 4)
    assert (plan.table["width_at_n"] <= plan.table["width"]).all()


def test_a_study_of_the_planned_size_has_the_planned_widths():
    pilot, at = simulation.cohort(20_000, 1, censoring=0.7), {"cause": 1, "horizon": 1.0}
    shares = {"competing": pilot.risk_2.mean(), "censored": np.mean((pilot.event == 0) & (pilot.duration < 1))}
    widths = dict.fromkeys(["oe_ratio", "slope", "auc", "net_benefit"], 0.1)
    plan = fe.sample_size(pilot.risk, **shares, widths=widths, threshold=0.25)
    data = simulation.cohort(plan.n, 2, censoring=0.7)
    found = [simulation.ESTIMATES[name](data.y, data.risk, **at) for name in ("ratio", "slope", "auc")]
    found.append(fe.net_benefit(data.y, data.risk, **at).at(0.25))
    np.testing.assert_allclose([each.upper - each.lower for each in found], plan.table["width_at_n"], rtol=0.1)
    assert np.sum((data.event == 1) & (data.duration <= 1)) == pytest.approx(plan.n_cases, rel=0.05)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"competing": 20}, "competing needs a share"),
        ({"competing": 0.8}, "sum below 1"),
        ({"censored": 1}, "censored needs a share"),
        ({"widths": {"c": 0.1}}, "widths needs"),
        ({"widths": {"auc": 0}}, "width of auc"),
        ({"threshold": 0.1}, "used only by"),
        ({"risk": [0, 0]}, "mean is above 0"),
        ({"risk": [0.2], "widths": {"slope": 0.2}}, "risks that differ"),
        ({"widths": {"net_benefit": 0.02}, "threshold": 0.9}, "does not vary"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(fe.InputError, match=message):
        fe.sample_size(**{"risk": RISK, "competing": 0.1, "censored": 0.1, "widths": {"auc": 0.1}} | changes)
