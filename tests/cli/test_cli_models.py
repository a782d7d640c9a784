"""``fit`` and ``predict``."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

import cli_support
import firstevent as fe
from cli_support import people, save, with_cells
from firstevent.models.registry import MODELS, model_class

run = cli_support.run

FIT = "fit data.csv --model cox --features age,site"
PREDICT = "predict model.json new.csv --horizon 1000"


def as_text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def risks(path="risks.csv", column="risk_cox_1_1000"):
    return np.array([float(cell or "nan") for cell in as_text(path)[column]])


@pytest.fixture
def expected(run):
    """The library's risks for `people`, from the model that is now in model.json."""
    data = save(people())
    assert "site=Genève" in run(FIT).out
    X = data[["age", "site"]]
    return fe.CauseSpecificCox().fit(X, data).for_sharing().predict_risk(X, cause=1, horizon=1000)


@pytest.mark.parametrize("name", MODELS)
def test_each_model_predicts_as_in_the_library(run, name):
    data, model = save(people()), model_class(name)()
    settings = {key: value for key, value in {"random_state": 5, "cause": 2}.items() if key in model.get_params()}
    few = {"n_iter": 5} if name == "survival-boost" else {}
    run(f"fit data.csv --model {name} --features age,site --cause 2 --seed 5" + " --set n_iter=5" * len(few))
    run("predict model.json data.csv --horizon 365.25 --horizon 1e3")
    model.set_params(**settings, **few).fit(X := data[["age", "site"]], data)
    assert list(as_text("risks.csv"))[-2:] == [f"risk_{name}_2_365.25", f"risk_{name}_2_1000"]
    wanted = model.for_sharing().predict_risk(X, cause=2, horizon=1000)
    np.testing.assert_array_equal(risks(column=f"risk_{name}_2_1000"), wanted)


def test_the_files_own_cells_stay_as_they_were(run, expected):
    own = ["007", "1.10", "NA", "", " x ", 'a,"b"\nc', "+", "-/-", "-1e5", "+41 79", "12345678901234567890", "TRUE"]
    save(people().assign(note=np.resize(own, 200)).rename(columns={"age": "AGE "}), "new.csv", sep=";", decimal=",")
    assert "written as points in 'AGE ' and 'risk'" in run(PREDICT).err
    before = pd.read_csv("new.csv", sep=";", dtype=str, keep_default_na=False)
    before[["AGE ", "risk"]] = before[["AGE ", "risk"]].replace(",", ".", regex=True)
    pd.testing.assert_frame_equal(as_text("risks.csv").iloc[:, :-2], before)
    np.testing.assert_array_equal(risks(), expected)
    assert run(f"{PREDICT} --out -").out == Path("risks.csv").read_text("utf-8")


def test_a_horizon_before_every_event_is_questioned(run, expected):
    assert "unit of its durations" in run("predict model.json data.csv --horizon 0.5").err


def test_an_empty_event_may_mean_censored(run):
    save(people().assign(event=lambda frame: frame.event.map({1: "cancer", 2: "heart"})))
    for more in ("", "--drop-missing", "--drop-missing --censored none"):
        assert "--censored NA" in run(f"fit data.csv --model cox --features age {more}", 2).err
    run("fit data.csv --model cox --features age --censored NA")
    np.testing.assert_allclose(
        fe.load_model("model.json").coef_, fe.CauseSpecificCox().fit(people()[["age"]], people()).coef_
    )


def test_formulas_stay_text(run, expected):
    formulas = ["=1+1", "@SUM(A1)", "-2+cmd|'x'!A0", "{=1}"]
    save(people()[:4].assign(**{"=note": formulas}), "new.csv")
    assert "4 cells" in run(PREDICT).err
    assert as_text("risks.csv")["'=note"].tolist() == [*("'" + cell for cell in formulas[:3]), "{=1}"]
    run(f"{PREDICT} --out risks.xlsx")
    header, *rows = CalamineWorkbook.from_path("risks.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [row[header.index("=note")] for row in rows] == formulas
    assert rows[1][:2] == ["0001", people().duration[1]]
    np.testing.assert_allclose([row[-2] for row in rows], expected[:4], rtol=1e-15)


@pytest.mark.parametrize("name", ["risks.parquet", "risks.tsv", "risks.csv.gz"])
def test_other_outputs(run, expected, name):
    run(f"predict model.json data.csv --horizon 1000 --cause 1 --name mine --out {name}")
    options = {"sep": "\t" if "tsv" in name else ",", "dtype": {"id": str, "risk_mine_1_1000": str}}
    result = pd.read_parquet(name) if "parquet" in name else pd.read_csv(name, **options)
    assert result.iloc[:, :-1].to_dict("list") == people().to_dict("list")
    assert list(map(float, result["risk_mine_1_1000"])) == expected.tolist()


def test_typed_columns_keep_their_values(run, expected):
    data = people().assign(number=12345678901234.0, day=pd.Timestamp("2020-01-31")).astype({"site": "category"})
    data.to_parquet("new.parquet")
    run("predict model.json new.parquet --horizon 1000 --out risks.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("risks.parquet").iloc[:, :-2], pd.read_parquet("new.parquet"))
    text = as_text(io.StringIO(run("predict model.json new.parquet --horizon 1000 --out -").out))
    assert text.loc[0, ["number", "day"]].tolist() == ["12345678901234", "2020-01-31 00:00:00"]


def test_categories_match_those_at_fitting(run):
    data = save(people().assign(stage=["1", "2", "3a", "2"] * 50))
    assert "--categorical stage" in run(f"{FIT},stage", 2).err
    run(f"{FIT},stage --categorical stage")
    run("predict model.json data.csv --horizon 1000 --out all.csv")
    rows = data.index[data.stage == "2"]
    save(data.loc[rows].assign(stage=2.0, site=data.site.str.upper() + " "), "new.csv")
    run(PREDICT)
    np.testing.assert_allclose(risks(), risks("all.csv")[rows], rtol=1e-12)
    save(with_cells(data, "site", {4: "Basel"}), "new.csv")
    assert "'Basel' (line 6)" in run(PREDICT, 2).err


def test_categories_that_a_file_declares(run):
    people().assign(grade=pd.Categorical(["3", "1", "2", "1"] * 50, ["2", "1", "3"])).to_parquet("data.csv")
    run("fit data.csv --model cox --features grade")
    assert fe.load_model("model.json").covariates_.categories == [["2", "1", "3"]]


def test_a_model_from_the_library(run, expected):
    X = people()[["age", "site"]]
    fe.save_model(model := fe.Recalibrated(fe.load_model("model.json")).fit(X, people()), "new.json")
    run("predict new.json data.csv --horizon 1000")
    wanted = model.predict_risk(X, cause=1, horizon=1000)
    np.testing.assert_array_equal(risks(column="risk_recalibrated_1_1000"), wanted)
    fe.save_model(fe.CauseSpecificCox().fit(X.replace("Genève", "BERN"), people()), "new.json")
    assert "cannot tell them apart" in run("predict new.json data.csv --horizon 1000", 2).err


def test_missing_features(run, expected):
    save(with_cells(people(), "age", {1: "NA"}), "new.csv")
    assert "line 3" in run(PREDICT, 2).err
    run(f"{PREDICT} --drop-missing")
    np.testing.assert_allclose(risks(), np.where(np.arange(200) == 1, np.nan, expected), rtol=1e-12)
    assert "--drop-missing" in run(FIT.replace("data", "new"), 2).err
    assert "Read 199 people" in run(FIT.replace("data", "new") + " --drop-missing").err
    assert "age (number, 1 missing)" in run("fit new.csv --model hazard-boost --features age").err


def test_past_the_follow_up(run):
    save(with_cells(people(), "duration", {people().event.argmin(): 4000}))
    run("fit data.csv --model aalen-johansen")
    assert "give --extrapolate" in run("predict model.json data.csv --horizon 5000", 2).err
    run("predict model.json data.csv --horizon 5000 --horizon 4000 --extrapolate")
    np.testing.assert_array_equal(*(risks(column=f"risk_aalen-johansen_1_{h}") for h in (4000, 5000)))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{FIT},DURATION", "it is the --duration"),
        (f"{FIT},age", "twice"),
        (f"{FIT},agee", "nearest name"),
        (f"{FIT} --categorical risk", "among the --features"),
        (f"{FIT} --set depth=3", "--set needs"),
        (f"{FIT} --out data.csv", "same file as the input"),
        ("fit data.csv --model cox", "needs --features"),
        ("fit data.csv --model forest", "--model needs one of"),
        ("fit new.csv --model fine-gray --features age --censored 1", "exactly one --cause"),
        (PREDICT, "already has a column 'RISK_cox_1_1000'"),
        (f"{PREDICT} --name b --cause 3", "--cause needs"),
        (f"{PREDICT} --name b --horizon -1", "--horizon needs"),
        (f"{PREDICT} --name b --out new.csv", "same file as the input"),
        (f"{PREDICT} --name b --out risks.dta", "--out needs"),
        ("predict data.csv new.csv --horizon 1", "not a saved firstevent model"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_no_file(run, expected, command, message):
    save(people().assign(RISK_cox_1_1000=0.5), "new.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(command, 2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_fit_draws_and_ranks_its_features(run):
    data = save(people())
    out = run(f"{FIT} --cause 1 --horizon 1000 --importance --figures drawn --figure-format svg").out
    assert sorted(path.stem for path in Path("drawn").iterdir()) == [
        "effect-age-on-cause-1-over-time",
        "effect-site-genève-on-cause-1-over-time",
        "effect-site-zürich-on-cause-1-over-time",
        "predicted-risk-cause-1-by-time-1000-against-age",
        "predicted-risk-cause-1-by-time-1000-against-site",
    ]
    X = data[["age", "site"]]
    table = fe.permutation_importance(fe.CauseSpecificCox().fit(X, data), X, data, cause=1, horizon=1000).table
    assert all(f"{value:.4g}" in out for value in table["value"])
    assert "need --horizon" in run(f"{FIT} --importance", 2).err


def test_bootstrap_gives_the_librarys_report(run):
    data, command = save(people()), "cross-validate data.csv --model cox --features age --cause 1 --horizon 1000"
    run(f"{command} --bootstrap --resamples 20 --jobs 1 --json r.json")
    own = fe.bootstrap_validate(
        fe.CauseSpecificCox(), data[["age"]], data, cause=1, horizon=1000, n_resamples=20, n_jobs=1
    )
    np.testing.assert_allclose(fe.Report.from_json("r.json").optimism["corrected"], own.optimism["corrected"])
    assert "--bootstrap draws its own folds" in run(f"{command} --bootstrap --cv 5", 2).err


def test_value_labels_are_matched_by_label(run):
    stages = ["I", "II", "III", "IV"]
    data = people().assign(stage=pd.Categorical(stages * 50, stages))[["duration", "event", "stage"]]
    data.to_stata("old.dta", write_index=False)
    later = data[data.stage != "I"]
    later.assign(stage=later.stage.cat.remove_unused_categories()).to_stata("new.dta", write_index=False)
    run("fit old.dta --model cox --features stage")
    run("predict model.json old.dta --horizon 1000 --out all.csv")
    run("predict model.json new.dta --horizon 1000")
    np.testing.assert_allclose(risks(), risks("all.csv")[later.index], rtol=1e-12)
    assert len(set(risks().round(9))) == 3


def test_a_recalibrated_score_is_an_equation_with_a_slope_of_one(run):
    data = people(400)
    data = save(data.assign(age=data["age"] + 8 * (data["event"] == 1)))
    fe.save_model(fe.Equation("0.1*(age - 60)", {1000: 0.6, 2000: 0.7}), "score.toml")
    assert "line" in run("recalibrate score.toml data.csv --method line --out local.toml").out
    risk = fe.load_model("local.toml").predict_risk(data, horizon=1000)
    assert fe.calibration_line(data, risk, cause=1, horizon=1000).slope.value == pytest.approx(1, abs=0.01)
    run("recalibrate score.toml data.csv --horizon 1000")
    assert run("predict recalibrated.json data.csv").err.split()[-1] == "risk_recalibrated_1_1000"
    assert "same file as the input" in run("recalibrate score.toml data.csv --out score.toml", 2).err
