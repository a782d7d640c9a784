"""Reports pooled over imputations."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit

import firstevent as fe
import simulation

AT = {"cause": 1, "horizon": 1}
M = 4


@pytest.fixture(scope="module")
def data():
    data = simulation.cohort(1500, 2)
    data.lacking = data.rng.random(1500) < 0.3
    tables = [{"x": np.where(data.lacking, data.rng.normal(size=1500), data.x), "z": data.z} for _ in range(M)]
    data.tables, data.sex = fe.Imputed(tables), data.rng.choice(["f", "m"], 1500)
    train = simulation.cohort(1500, 9)
    data.model = fe.CauseSpecificCox().fit({"x": train.x, "z": train.z}, train.y)
    data.risks = data.tables.map(lambda X: data.model.predict_risk(X, **AT))
    return data


def rubin(values, ses):
    within, between = np.mean(np.square(ses)), (1 + 1 / M) * np.var(values, ddof=1)
    return np.mean(values), np.sqrt(within + between), (M - 1) * (1 + within / between) ** 2


def test_metrics_and_contrasts_follow_rubins_rules(data):
    report = fe.validate(data.y, {"true": data.risk, "imputed": data.risks}, censoring="marginal", **AT)
    aucs = [fe.auc(data.y, risk, **AT) for risk in data.risks]
    centre, se, df = rubin([logit(a.value) for a in aucs], [a.se / (a.value * (1 - a.value)) for a in aucs])
    row = report.rows("metrics", model="imputed", metric="auc").iloc[0]
    assert [row.value, row.se] == pytest.approx([expit(centre), se * expit(centre) * expit(-centre)])
    t = stats.t.ppf(0.975, df)  # each imputation's own interval at this critical value gives the variance within
    own = [fe.auc(data.y, risk, level=2 * stats.norm.cdf(t) - 1, **AT) for risk in data.risks]
    margin = t * rubin([logit(a.value) for a in own], [(logit(a.upper) - logit(a.value)) / t for a in own])[1]
    assert [row.lower, row.upper] == pytest.approx(expit([centre - margin, centre + margin]))
    assert 0 < row.missing_information < 1
    assert row.value < fe.auc(data.y, np.mean(data.risks.items, axis=0), **AT).value

    pairs = [fe.compare(each, fe.auc(data.y, data.risk, **AT)) for each in aucs]
    centre, se, df = rubin([each.value for each in pairs], [each.se for each in pairs])
    row = report.rows("contrasts", metric="auc").iloc[0]
    assert [row.value, row.se, row.p_value] == pytest.approx(
        [centre, se, 2 * stats.t.sf(abs(centre / se), df)], rel=1e-5
    )


def test_groups_are_pooled_and_their_bands_hold_their_intervals(data):
    report = fe.validate(data.y, data.risks, censoring="marginal", **AT)
    tables = [fe.grouped_calibration(data.y, risk, **AT).table for risk in data.risks]
    centre, se, _ = rubin([table.observed[4] for table in tables], [table.se[4] for table in tables])
    assert [report.calibration.observed[4], report.calibration.se[4]] == pytest.approx([centre, se])
    for table in (report.calibration, report.smooth):
        assert np.all(np.diff(table[["band_lower", "lower", "observed", "upper", "band_upper"]], axis=1) > 0)
    assert report.distribution.n.sum() == 1500


@pytest.mark.parametrize("design", ["plain", "weight", "entry", "cluster", "dependent"])
def test_imputations_that_agree_give_the_plain_report(design):
    data = simulation.cohort(1200, 4, entry=design == "entry", on_x=0.9 * (design == "dependent"))
    n = len(data.y)
    columns = {"weight": data.rng.uniform(0.5, 2, n), "cluster": data.rng.integers(25, size=n)}
    y = data.y.replace(**{design: columns[design]}) if design in columns else data.y
    models = {"a": data.risk, "b": data.risk**1.3}
    shared = {"by": data.z > 0, "centre": data.rng.integers(3, size=n), **AT}
    plain = fe.validate(y, models, **shared)
    pooled = fe.validate(y, {name: fe.Imputed([risk] * 3) for name, risk in models.items()}, **shared)
    for name, table in plain.tables.items():
        numbers = table.select_dtypes("number")
        np.testing.assert_allclose(pooled.tables[name][numbers.columns], numbers, rtol=1e-5, atol=1e-7, err_msg=name)
    assert pooled.findings.code.tolist() == plain.findings.code.tolist()


def test_a_model_predicts_from_each_table(data, tmp_path):
    report = fe.validate(data.y, data.model, X=data.tables, by=data.sex, censoring="marginal", **AT)
    np.testing.assert_allclose(
        report.metrics.value, fe.validate(data.y, data.risks, censoring="marginal", **AT).metrics.value
    )
    assert report.missingness.set_index("variable").n_missing.to_dict() == {"x": data.lacking.sum(), "z": 0}
    assert report.missing_patterns.missing.tolist() == ["(none)", "x"]
    assert " ".join(report.summary().split()).count("predictors measured") == 1
    assert report.about["n_imputations"] == M
    at_horizon = report.rows("scores_in_time", horizon=1, metric="auc").iloc[0]
    assert at_horizon.se == pytest.approx(report.rows("metrics", metric="auc").se.item())
    report.to_json(tmp_path / "report.json")
    pd.testing.assert_frame_equal(fe.Report.from_json(tmp_path / "report.json").metrics_by, report.metrics_by)


def test_a_points_score_whose_groups_differ_between_imputations(data):
    report = fe.validate(data.y, data.risks.map(lambda risk: np.round(risk * 8) / 8 * 0.9 + 0.02), **AT)
    assert report.calibration[["observed", "lower", "upper"]].notna().all(axis=None)


def test_refusals(data):
    with pytest.raises(fe.InputError, match="same number of imputations"):
        fe.validate(data.y, data.risks[:2], X=data.tables, **AT)
    with pytest.raises(fe.InputError, match="same length"):
        fe.validate(data.y[:100], data.risks, **AT)
    with pytest.raises(fe.InputError, match="column of X"):
        fe.validate(data.y, data.risks, X=data.tables, by="x", **AT)
    for study in (fe.cross_validate, fe.bootstrap_validate):
        with pytest.raises(fe.InputError, match=r"seen the outcomes.*missing='indicator'"):
            study(fe.CauseSpecificCox(), data.tables, data.y, **AT)


@pytest.mark.parametrize(("n_left_out", "status"), [(0, "not-run"), (3, "clear"), (200, "raised")])
def test_rows_left_out_are_reported(data, n_left_out, status):
    report = fe.validate(data.y, data.risk, n_left_out=n_left_out, **AT)
    assert report.rows("checks", code="missing-predictors").status.item() == status


def test_pooled_limits_stay_within_what_a_metric_can_be(data):
    true = data.risks[0]
    rows = fe.validate(data.y, fe.Imputed([true, true * 0.85, true * 0.95]), **AT).metrics.set_index("metric")
    assert rows.loc[["ici", "e50", "e90", "emax"], "lower"].min() == 0
