"""No verdict rests on the overall figures when a whole group of risk is never followed to the horizon."""

from functools import cache

import numpy as np
import pytest
from benchmarks.designs.design import accused, raised
from benchmarks.designs.follow_up import never_followed

import firstevent as fe

AT = {"cause": 1, "horizon": 5, "n_resamples": 0}


@cache
def study():
    rng = np.random.default_rng(1)
    return *never_followed(rng, 8_000), rng.normal(size=8_000)


def status_of(report, code):
    return set(report.rows("checks", code=code)["status"])


@pytest.mark.parametrize("censoring", ["auto", "marginal"])
def test_calibration_is_judged_in_the_groups_that_are_followed(censoring):
    y, risk, z = study()
    true, low = (fe.validate(y, risk * f, censoring=censoring, by=z > 0, thresholds=[0.2], **AT) for f in (1, 0.75))
    assert not accused(true) and raised(low, "underprediction")
    for report in (true, low):
        verdict = report.verdicts.verdict[0]
        assert "that are followed to the horizon" in verdict and "AUC" not in verdict and "observed," not in verdict
    assert "Nobody in group 10 is followed" in true.rows("findings", code="censoring-depends-on-risk").message.item()
    assert status_of(true, "subgroup-miscalibration") == {"not-run"} and "would be treated" not in true.summary()


def test_nothing_is_claimed_if_the_groups_take_the_same_weights(tmp_path):
    y, risk, z = study()
    risks = {"true": risk, "noisy": risk * np.exp(0.2 * z).clip(0.5, 1), "score": fe.Ranking(risk)}
    report = fe.validate(y, risks, **AT)
    assert report.about["censoring_in_groups"] == "cox" and not accused(report)
    assert report.verdicts.verdict.str.contains("cannot be judged here on how it ranks.*may be biased").all()
    report.to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for words in ("cannot be compared fairly", "cannot be judged: no weights", "These figures may be biased"):
        assert words in page


def test_reversed_risks_are_still_found():
    y, risk, _ = study()
    assert raised(fe.validate(y, 1 - risk, **AT), "reversed-predictions")


def test_an_earlier_horizon_keeps_its_verdict():
    y, risk, _ = study()
    report = fe.validate(y, np.column_stack([risk / 4, risk]), cause=1, horizon=[1, 5], n_resamples=0)
    early, late = report.verdicts.verdict
    assert "AUC" in early and "AUC" not in late


@pytest.mark.parametrize("groups", [1, 3])
def test_wide_groups_do_not_hide_it(groups):
    y, risk, _ = study()
    report = fe.validate(y, risk, groups=groups, **AT)
    assert report.calibration["n_at_risk"].min() > 0
    assert not accused(report) and "may be biased" in report.verdicts.verdict[0]


def test_a_pooled_report_carries_a_centres_bias():
    rng = np.random.default_rng(2)
    sound = {name: fe.validate(*never_followed(rng, 2_000, effect=0), **AT) for name in "ab"}
    assert status_of(fe.pool(sound), "censoring-depends-on-risk") == {"clear"}
    pooled = fe.pool(sound | {"far": fe.validate(*study()[:2], **AT)})
    assert pooled.verdicts.verdict[0].endswith("depends on risk in far, so the overall figures may be biased.")
    assert status_of(pooled, "centres-differ") == {"not-run"} and "These figures may be biased" in pooled.to_html()
