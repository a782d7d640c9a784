"""Whole studies on the command line give what the library gives."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cli_support
import firstevent as fe
from cli_support import save

run = cli_support.run

QUICK = "--cause 1 --horizon 5 --resamples 0 --out report.json"
AT = {"cause": 1, "horizon": 5}
FEATURES = ["age", "psa", "sex"]
FIT = "fit data.csv --model cox --features age,psa,sex --exact"


def cohort(n=450):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"age": rng.normal(60, 8, n).round(1), "psa": rng.lognormal(1, 0.6, n).round(2)})
    data = data.assign(sex=rng.choice(["f", "m"], n), hospital=rng.choice(["A", "B", "C"], n))
    rates = np.array([np.full(n, 0.06), 0.02 * data.psa, 0.05 * np.exp((data.age - 60) / 15)])
    times = rng.exponential(1 / rates)
    return data.assign(duration=times.min(axis=0).round(4), event=times.argmin(axis=0))


def with_gaps(data):
    return data.assign(psa=data.psa.mask(data.index % 4 == 0))


def assert_same(report, *tables, path="report.json"):
    written = fe.Report.from_json(path)
    for name in ("metrics", *tables):
        ours, theirs = (getattr(each, name).select_dtypes("number") for each in (written, report))
        assert len(ours)
        np.testing.assert_allclose(ours, theirs[ours.columns], rtol=1e-9, atol=1e-12)
    return written


def read(path="risks.csv"):
    return pd.read_csv(path)


@pytest.fixture
def model(run):
    data = save(cohort())
    run(FIT)
    return fe.CauseSpecificCox().fit(data[FEATURES], data)


def test_the_whole_study_in_one_command(run, model):
    data = save(with_gaps(cohort()))
    run(f"validate data.csv --model model.json --impute 3 --centre hospital --by sex --threshold 20% {QUICK}")
    tables = fe.impute(data[FEATURES], data, 3, centre=data.hospital)
    options = {"centre": data.hospital, "by": data.sex, "thresholds": 0.2, "n_resamples": 0}
    assert_same(fe.validate(data, model, X=tables, **AT, **options), "heterogeneity", "metrics_by", "missingness")


def test_causes_keep_the_spelling_that_the_model_knows(run):
    data = cohort()
    words = data.event.map({0: "alive", 1: "relapse", 2: "death"})
    save(data.assign(event=words))
    run(f"{FIT} --censored alive")
    save(data.assign(event=words.str.upper()))
    run("validate data.csv --model model.json --censored alive --horizon 5 --resamples 0 --out report.json")
    assert set(fe.Report.from_json("report.json").metrics["cause"]) == {"relapse", "death"}


def test_dropping_many_rows_is_a_finding(run, model):
    save(with_gaps(cohort()))
    assert "--impute" in run(f"validate data.csv --model model.json {QUICK}", 2).err
    run(f"validate data.csv --model model.json --drop-missing {QUICK}")
    assert "missing-predictors" in set(fe.Report.from_json("report.json").findings["code"])
    save(cohort().assign(psa=None))
    assert "'psa' has no values" in run(f"validate data.csv --model model.json --impute 2 {QUICK}", 2).err


def test_imputations_from_elsewhere_and_pooled_coefficients(run, model):
    data = save(with_gaps(cohort()))
    tables = fe.impute(data[FEATURES], data, 2)
    save(pd.concat([data.assign(**table, m=m) for m, table in enumerate([{}, *tables])]), "long.csv")
    run(f"validate long.csv --model model.json --imputation m {QUICK}")
    assert_same(fe.validate(data, model, X=tables, **AT, n_resamples=0), "missingness")
    pooled = fe.CauseSpecificCox().fit(tables, data)
    for command in (f"{FIT} --impute 2", f"{FIT.replace('data', 'long')} --imputation m"):
        run(command)
        np.testing.assert_allclose(fe.load_model("model.json").summary()["se"], pooled.summary()["se"])
    assert "seen the outcomes" in run(f"cross-validate data.csv --model cox --features psa --impute 2 {QUICK}", 2).err


def test_formulas_by_cause_and_the_equation(run):
    data = save(cohort())
    formulas = "--formula '1 ~ log(psa) + sex' --formula 'rcs(age, 3)'"
    result = run(f"fit data.csv --model cox {formulas} --exact --diagnostics")
    model = fe.CauseSpecificCox({1: "log(psa) + sex", 2: "rcs(age, 3)"}).fit(data[FEATURES], data)
    assert f"{model.log_likelihood_[0]:.2f}" in result.out
    assert f"{model.check_proportional_hazards()['statistic'][0]:.4g}" in result.out
    expected = model.predict_risk(data, **AT)
    run("predict model.json data.csv --horizon 5")
    np.testing.assert_allclose(read()["risk_cox_1_5"], expected)
    run("fit data.csv --model fine-gray --formula 'log(psa) + sex' --equation score.toml --horizon 5")
    expected = fe.FineGray(formula="log(psa) + sex").fit(data[FEATURES], data).predict_risk(data, **AT)
    run("predict score.toml data.csv")
    np.testing.assert_allclose(read()["risk_score_1_5"], expected, atol=0.001)
    run("validate data.csv --model score.toml --model model.json --score psa " + QUICK)
    assert set(fe.Report.from_json("report.json").metrics["model"]) == {"score", "model", "psa"}


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ("cox --penalty cv --l1-ratio 1", {"penalty": "cv", "l1_ratio": 1}),
        ("cox --formula '1=. + age:sex' --formula 2=age", {"formula": {1: ". + age:sex", 2: "age"}}),
        ("fine-gray --ties breslow --censoring marginal", {"ties": "breslow", "censoring": "marginal"}),
    ],
)
def test_the_models_options(run, options, model):
    data = save(with_gaps(cohort()))
    run(f"fit data.csv --features age,psa,sex --missing indicator --model {options}")
    expected = (fe.FineGray if "ties" in model else fe.CauseSpecificCox)(missing="indicator", **model)
    saved = fe.load_model("model.json")
    assert saved.get_params() == expected.get_params()
    np.testing.assert_allclose(saved.summary()["coef"], expected.fit(data[FEATURES], data).summary()["coef"])


def test_risks_from_a_start_and_with_intervals(run, model):
    data = save(cohort().assign(now=np.arange(450) % 3))
    run("predict model.json data.csv --cause 1 --start 2 --horizon 5")
    np.testing.assert_allclose(read()["risk_cox_1_5_from_2"], model.predict_risk(data, **AT, start=2))
    run("predict model.json data.csv --cause 1 --start now --next 4")
    expected = model.predict_risk(data, cause=1, start=data.now, horizon=data.now + 4)
    np.testing.assert_allclose(read()["risk_cox_1_next_4_from_now"], expected)
    run(f"{FIT} --predict data.csv --cause 1 --horizon 5")
    np.testing.assert_allclose(read().iloc[:, -4:], model.predict_risk_interval(data, **AT))


def test_leaving_out_each_centre(run):
    data = save(cohort())
    run(f"cross-validate data.csv --model cox --formula 'log(psa)' --cv centre --centre hospital --jobs 1 {QUICK}")
    options = {"cv": "centre", "centre": data.hospital, "n_resamples": 0, "n_jobs": 1}
    assert_same(
        fe.cross_validate(fe.CauseSpecificCox("log(psa)"), data[["psa"]], data, **AT, **options), "heterogeneity"
    )


def test_pool_and_render(run, model):
    for name, rows in cohort().groupby("hospital"):
        save(rows)
        run(f"validate data.csv --model model.json {QUICK.replace('report', name)}")
    run("pool A.json B.json C.json --out report.json")
    pooled = assert_same(fe.pool({name: fe.Report.from_json(f"{name}.json") for name in "ABC"}), "heterogeneity")
    assert set(pooled.metrics_by["level"]) == set("ABC")
    assert "twice" in run("pool A.json A.json", 2).err
    run("render A.json --out a.docx --out a.xlsx --out a.html --figures figures --figure-format svg")
    assert [Path(f"a.{suffix}").read_bytes()[:2] for suffix in ("docx", "xlsx", "html")] == [b"PK", b"PK", b"<!"]
    assert {path.suffix for path in Path("figures").iterdir()} == {".svg"}
    assert "same file as the input" in run("render A.json --json A.json", 2).err
    Path("A.json").write_text(json.dumps({"format": 2}))
    run("render A.json", 2)


def test_sample_size(run):
    risk = save(cli_support.people()).risk
    widths = "--width oe_ratio=0.2 --width net_benefit=0.02"
    result = run(f"sample-size data.csv --competing 10% --censored 0.2 {widths} --threshold 0.3")
    size = fe.sample_size(
        risk, competing=0.1, censored=0.2, widths={"oe_ratio": 0.2, "net_benefit": 0.02}, threshold=0.3
    )
    assert result.out.startswith(f"{size.n:,} people")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{FIT} --formula age --formula psa", "twice for every cause"),
        (f"{FIT} --formula '3 ~ age'", "--formula needs one of the causes"),
        (f"{FIT} --formula 'age + duration'", "--formula cannot use the column 'duration'"),
        (f"{FIT} --formula 'open(age)'", "open"),
        (f"{FIT} --penalty high", "penalty needs"),
        (f"{FIT} --penalty 1 --set penalty=2", "its own option"),
        (f"{FIT} --ties breslow", "--ties has no meaning"),
        (f"{FIT} --equation score.toml", "--horizon"),
        (f"{FIT} --equation score.toml --horizon -1", "-1"),
        (f"{FIT} --out other.json --predict absent.csv --horizon 5", "absent.csv"),
        (f"{FIT} --out other.toml --predict data.csv --horizon 5", "holds an Equation"),
        (f"{FIT} --impute 2 --imputation m", "'m'"),
        (f"{FIT} --auxiliary hospital", "needs --impute"),
        ("fit data.csv --model hazard-boost --features age --diagnostics", "needs --model cox"),
        ("predict model.json data.csv", "--horizon is needed"),
        ("predict model.json data.csv --next 5", "--start"),
        ("validate data.csv --model model.json", "--horizon is needed"),
        ("validate data.csv --score psa", "--horizon is needed"),
        ("validate data.csv --model model.json --horizon 5 --json model.json", "same file as the input"),
        ("cross-validate data.csv --model cox --features age --horizon 5 --cv centre", "--centre"),
        ("cross-validate data.csv --model cox --features age --horizon 5 --cv 1", "--cv needs"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_no_file(run, model, command, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(command, 2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
