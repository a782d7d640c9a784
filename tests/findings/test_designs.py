"""Quick, seeded runs of the designs in ``benchmarks/designs``. The bounds allow for the chance in so few runs."""

import pytest
from benchmarks.designs import calibration, findings
from benchmarks.designs.design import Design, measure


def run(study, runs, **parameters):
    return measure(Design(study.__name__, study, runs, parameters))


def test_the_slope_of_rare_events():
    result = run(calibration.rare_events, 60, n=10_000, rate=0.0013)
    assert result["coverage"]["slope"] >= 0.88 and abs(result["bias"]["slope"]) < 0.04


def test_an_s():
    result = run(calibration.s_shaped, 12)
    assert abs(result["bias"]["ICI, relative"]) < 0.2
    assert result["power"]["`uneven-errors`"] >= 0.9 and result["coverage"]["band"] >= 0.75


@pytest.mark.parametrize("slope", [1.0, 0.7])
def test_intervals_of_the_curves_summaries(slope):
    assert min(run(calibration.curve_summaries, 50, slope=slope)["coverage"].values()) >= 0.88


@pytest.mark.parametrize(
    ("study", "parameters"),
    [
        (calibration.few_centres, {"centres": 12, "inequality": 1.0}),
        (calibration.one_heavy_person, {}),
        (calibration.case_cohort, {}),
    ],
)
def test_thin_designs_are_named_and_not_accused(study, parameters):
    result = run(study, 15, **parameters)
    assert result["false_alarms"]["accused"] <= 0.2 and list(result["power"].values()) == [1]


def test_the_auc_of_few_cases():
    assert run(calibration.few_cases, 600)["coverage"]["AUC"] >= 0.92


def test_recalibration_under_dependent_censoring():
    assert run(calibration.recalibrated, 4)["bias"]["mean absolute error"] < 0.004


def test_all_the_tests_together_seldom_accuse():
    assert run(findings.study, 20, n=1000)["false_alarms"]["accused"] <= 0.2
