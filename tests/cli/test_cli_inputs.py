"""What ``validate`` hands to the library, for each way of recording outcomes and risks."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import cli_support
import firstevent as fe
from cli_support import people, save, with_cells

run = cli_support.run

PLAIN = "validate data.csv --risk risk --cause 1 --horizon 1000"
PATTERN = "validate data.csv --risk 'risk_{model}_{cause}_{horizon}'"
DATED = "validate data.csv --risk risk --cause relapse --horizon 1 --start start --last-contact seen --time-unit"
PER_CAUSE = f"{DATED} days --event-date relapse --event-date death=died"
WORDS = np.array(["alive", "relapse", "death", "lost"])


@pytest.fixture(autouse=True)
def given(monkeypatch):
    """The arguments of the last call of `validate`."""
    seen = SimpleNamespace()

    def validate(y, risks, **options):
        vars(seen).update(y=y, risks=risks, **options)
        return SimpleNamespace(summary=str, to_html=Path.touch)

    monkeypatch.setitem(vars(fe), "validate", validate)
    return seen


def test_every_option_arrives(run, given):
    data = save(people().assign(w=np.arange(200) / 7, late=0.5, centre=np.arange(200) % 9))
    result = run(
        f"{PLAIN} --weight w --entry late --cluster centre --groups 4 --by site --resamples 7 --seed 3 --censoring "
        "marginal --censoring-covariate age --censoring-covariate site --source external --population Us --time-unit d"
    )
    assert given.y.same_people(fe.Outcome(data.duration, data.event, None, data.w, data.late, data.centre))
    assert given.risks["risk", 1, 1000].tolist() == data.risk.tolist()
    assert pd.DataFrame(given.by).to_dict("list") == {"site": data.site.tolist()}
    assert given.X.to_dict("list") == data[["age", "site"]].to_dict("list")
    assert (given.groups, given.n_resamples, given.random_state, given.censoring) == (4, 7, 3, "marginal")
    assert (given.source, given.population, given.time_unit, given.notes) == ("external", "Us", "d", [])
    assert ["0", "censored", str((data.event == 0).sum())] in [line.split() for line in result.err.splitlines()]


def test_the_design_and_the_reports_options_arrive(run, given):
    data = save(people().assign(year=2000 + np.arange(200) % 4, person=np.arange(200) // 2, hospital=["a", "b"] * 100))
    run(
        f"{PLAIN} --rounded down --step 0.5 --id person --by year --by site --centre hospital --threshold 7.5% "
        "--threshold 0.2,0.3 --cause-name 1=relapse --cause-name '2=death, any' --groups 10%,0.3 --note Hello."
    )
    assert given.y.same_people(fe.Outcome(data.duration, data.event, rounded="down", step=0.5, id=data.person))
    assert pd.DataFrame(given.by).to_dict("list") == data[["year", "site"]].to_dict("list")
    assert (given.by["year"].dtype.kind, given.centre.tolist()) == ("i", data.hospital.tolist())
    assert (given.thresholds, given.groups) == ([0.075, 0.2, 0.3], [0.1, 0.3])
    assert (given.cause_names, given.notes) == ({1: "relapse", 2: "death, any"}, ["Hello."])


def test_scores(run, given):
    data = people().assign(stage=["IV", "IIb", "I", "IIa"] * 50)
    data.assign(grade=pd.Categorical(["low", "high"] * 100, ["low", "high"], ordered=True)).to_parquet("data.csv")
    run(f"{PLAIN} --score age --score stage --score grade")
    assert given.risks["age"].values.tolist() == data.age.tolist()
    assert (given.risks["stage"].labels, given.risks["grade"].labels) == (["I", "IIa", "IIb", "IV"], ["low", "high"])
    assert (given.cause, given.horizon) == ([1], [1000])
    data.astype({"site": "category"}).to_parquet("data.csv")
    assert "Number the levels" in run(f"{PLAIN} --score site", 2).err


def test_curves_from_a_wide_or_a_long_table(run, given):
    data = people()
    wide = {f"cif_{cause}_{time}": data.risk * time / 4000 / cause for cause in (1, 2) for time in (500, 2000)}
    save(data.assign(**wide))
    run("validate data.csv --curves 'cif_{cause}_{time}' --horizon 1000")
    np.testing.assert_allclose(given.risks["cif"].at(1000, cause=2), data.risk / 8)
    parts = [pd.DataFrame({"id": data.id, "k": name[4], "time": name[6:], "risk": wide[name]}) for name in wide]
    save(pd.concat(parts).sample(frac=1, random_state=0), "deep.csv")
    save(with_cells(data, "duration", {0: ""}))
    run("validate data.csv --curves deep.csv --id id --curve-cause k --between step --horizon 1000 --drop-missing")
    np.testing.assert_allclose(given.risks["deep"].at(1000, cause=2), data.risk[1:] / 16)


@pytest.mark.parametrize("layout", ["mice", "sas"])
def test_a_long_table_of_imputed_risks(run, given, layout):
    data = people()
    tables = [data.assign(risk=data.risk.mask(data.index < 9, risk), m=m) for m, risk in enumerate([None, 0.1, 0.2])]
    long = pd.concat([tables[0], tables[1], tables[2][::-1]]).rename(columns={"id": ".id"})
    save(long := long if layout == "mice" else pd.concat(tables[1:]))
    run(f"{PLAIN} --imputation m")
    assert given.y.duration.tolist() == data.duration.tolist()
    assert [each.tolist() for each in given.risks["risk", 1, 1000]] == [table.risk.tolist() for table in tables[1:]]
    save(with_cells(long.reset_index(drop=True), "duration", {300: 1}))
    assert "'duration' needs to be the same in every imputation" in run(f"{PLAIN} --imputation m", 2).err
    save(long[:-1])
    assert "same people once" in run(f"{PLAIN} --imputation m", 2).err


@pytest.mark.parametrize("spell", [str, str.upper, " {} ".format])
def test_text_events(run, given, spell):
    data = people()
    save(data.assign(event=[spell(word) for word in WORDS[np.arange(200) % 4]]))
    command = "validate data.csv --risk risk --horizon 1000 --cause relapse"
    assert "'lost' (50 rows)" in run(command, 2).err.lower()
    run(f"{command} --censored alive --censored lost")
    assert given.y.code.tolist() == [0, given.y.cause_code("relapse"), 3 - given.y.cause_code("relapse"), 0] * 50
    assert list(given.risks) == [("risk", "relapse", 1000)]


def test_censoring_is_never_guessed(run, given):
    data = save(people().eval("event = event + 1").eval("CNSR = event - 1"))
    assert "--censored none" in run(PLAIN, 2).err
    run(f"{PLAIN} --censored none")
    assert given.y.code.tolist() == data.event.tolist()
    assert "0 may be the event" in run(f"{PLAIN} --event cnsr", 2).err
    run("validate data.csv --risk risk --horizon 1000 --event CNSR --censored 1,2")
    assert (given.y.causes, given.y.code.tolist()) == ((0,), (data.CNSR == 0).tolist())


def test_none_may_be_a_label_and_a_slip_is_pointed_out(run, given):
    save(with_cells(people().assign(event=["none", "relapse"] * 100), "event", {1: "relpase"}))
    assert "'relpase'" in run(f"{PLAIN.replace('1 ', 'relapse ')} --censored none").err.split("Warning")[1]
    assert given.y.censored == ("none",)


def test_codes_with_value_labels_go_by_either(run, given):
    names = {"event": dict(enumerate(WORDS[:3].tolist()))}
    pytest.importorskip("pyreadstat").write_sav(data := people(), "data.csv", variable_value_labels=names)
    assert "1 [relapse]" in run(PLAIN).err
    assert given.y.event.tolist() == data.event.tolist()
    run("validate data.csv --risk risk --horizon 1000 --cause relapse --censored alive")
    assert given.y.event.tolist() == WORDS[data.event].tolist()


def test_percentages(run, given):
    data = people()
    save(data.assign(risk=[f"{100 * risk:.1f}" for risk in data.risk]))
    assert "--percent" in run(PLAIN, 2).err
    for sign, option in (("", "--percent"), ("%", ""), ("%", "--percent")):
        save(data.assign(risk=[f"{100 * risk:.1f}{sign}" for risk in data.risk]))
        run(f"{PLAIN} {option}")
        assert given.risks["risk", 1, 1000].tolist() == data.risk.tolist()
        assert "percentages" in given.notes[0]


def test_missing_values(run, given):
    data = people().assign(age=np.nan)
    save(with_cells(with_cells(data, "risk", {3: "NA", 9: ""}), "event", {3: "", 50: "."}))
    assert "3 of 200 rows have a missing value in 'event' (2), 'risk' (2): lines 5, 11, 52." in run(PLAIN, 2).err
    run(f"{PLAIN} --drop-missing")
    assert given.y.duration.tolist() == data.duration.drop([3, 9, 50]).tolist()
    assert given.risks["risk", 1, 1000].tolist() == data.risk.drop([3, 9, 50]).tolist()
    assert given.notes[0].startswith("Dropped 3 of 200 rows") and given.n_left_out == 3
    save(with_cells(data, "risk", {3: "NA", 9: -1}))
    assert "'-1' (line 11)" in run(f"{PLAIN} --drop-missing", 2).err


def test_patterns_and_selection(run, given):
    columns = {f"risk_my_cox_{cause}_{h}": cause / 10 + h / 1e4 for cause in (1, 2, 3) for h in (365.25, 1000)}
    save(people().assign(**columns))
    assert "Left out 'risk_my_cox_3_365.25'" in run(PATTERN).err
    assert {key: risk[0] for key, risk in given.risks.items()} == {
        ("my_cox", cause, h): columns[f"risk_my_cox_{cause}_{h}"] for cause in (1, 2) for h in (365.25, 1000)
    }
    run(f"{PATTERN} --risk risk --cause 2 --horizon 365.25")
    assert list(given.risks) == [("my_cox", 2, 365.25), ("risk", 2, 365.25)]
    run("validate data.csv --risk 'RISK_my_cox_1_{horizon}' --cause 1")
    assert list(given.risks) == [("RISK_my_cox_1", 1, 365.25), ("RISK_my_cox_1", 1, 1000)]
    assert "no column of --risk is for --horizon 5" in run(f"{PATTERN} --horizon 1000 --horizon 5", 2).err


def test_ambiguous_patterns(run):
    save(people().assign(risk_a_1_5=0.1, **{"risk_a_1_5.0": 0.2}))
    assert "the same model, cause and horizon" in run(PATTERN, 2).err
    save(people().assign(event=["alive", "death", "cv_death", "death"] * 50, risk_cox_cv_death_5=0.1))
    assert "'risk_cox_cv_death_5' could be" in run(f"{PATTERN} --censored alive", 2).err


def dated():
    rows = [
        ["2020-01-01", "", "", "2021-01-01"],
        ["2020-01-01", "2020-01-11", "2020-01-21", "2020-01-21"],
        ["2020-01-01", "", "2020-02-01", ""],
        ["2020-01-01", "", "2020-03-01", "2020-02-01"],
    ]
    return pd.DataFrame(rows, columns=["start", "relapse", "died", "seen"]).assign(risk=0.5)


def test_a_date_for_each_cause(run, given):
    save(dated())
    question = run(PER_CAUSE, 2).err
    assert "line 5" in question and "--censor-at-last-contact" in question and "--complete-to 2024-12-31" in question
    run(f"{PER_CAUSE} --censor-at-last-contact")
    assert (given.y.duration[3], given.y.event[3]) == (31, "censored")
    assert "after their last contact (1 rows)" in given.notes[1]
    run(f"{PER_CAUSE} --complete-to 2021-01-01")
    assert given.y.duration.tolist() == [366, 10, 31, 60]
    assert given.y.event.tolist() == ["censored", "relapse", "death", "death"]
    save(with_cells(dated(), "relapse", {2: "2020-02-01"}))
    assert "two causes fall on one date in line 4" in run(PER_CAUSE, 2).err
    run(f"{PER_CAUSE} --ties-in-order --censor-at-last-contact")
    assert given.y.event[2] == "relapse"
    save(with_cells(dated(), "seen", {0: ""}))
    assert "'seen' (1): line 2" in run(PER_CAUSE, 2).err
    save(with_cells(dated(), "died", {2: "2019-12-31"}))
    assert "'2019-12-31' (line 4)" in run(PER_CAUSE, 2).err


@pytest.mark.parametrize(("unit", "days"), [("days", 1), ("weeks", 7), ("months", 30.4375), ("Year", 365.25)])
def test_a_start_and_an_end_date(run, given, unit, days):
    save(dated()[:2].assign(event=["alive", "relapse"], joined="2020-01-03"))
    run(f"{DATED} {unit} --censored alive --entry joined")
    assert (given.y.duration.tolist(), given.y.entry.tolist()) == ([366 / days, 20 / days], [2 / days] * 2)
    assert "Durations are in" in given.notes[0]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (PLAIN.replace("data", "absent"), "cannot read absent.csv"),
        (f"{PLAIN} --duration duraton", "--duration needs a column 'duraton', which data.csv lacks. The nearest"),
        (f"{PLAIN} --event id", "at most 100 distinct codes"),
        (f"{PLAIN} --event half", "whole numbers or text"),
        (f"{PLAIN} --event duration", "it is the --event"),
        (f"{PLAIN} --by event", "--by cannot use the column 'event'"),
        (f"{PLAIN} --censored 9", "--censored names '9'"),
        (f"{PLAIN} --censored 0,1,2", "--cause needs one of"),
        (f"{PLAIN} --entry age", "times before the end"),
        (f"{PLAIN} --weight minus", "not negative"),
        (f"{PLAIN} --cluster half", "--cluster needs at least two"),
        (f"{PLAIN} --cause 3", "--cause needs one of the causes present, [1, 2], got '3'"),
        (f"{PLAIN} --cause 2", "exactly one --cause"),
        (f"{PLAIN} --horizon 2", "exactly one --horizon"),
        (f"{PLAIN} --horizon nan", "--horizon needs"),
        (f"{PLAIN} --risk '[bold]x[/x]'", "'[bold]x[/x]'"),
        (f"{PLAIN} --risk 'risk_{{time}}'", "knows the fields"),
        (f"{PLAIN} --censoring cox", "--censoring needs one of"),
        (f"{PLAIN} --source mine", "--source needs one of"),
        (f"{PLAIN} --end age", "--end needs --start"),
        (f"{PLAIN} --start id --end age", "--time-unit"),
        (f"{PLAIN} --out ./data.csv", "same file as the input"),
        (f"{PLAIN} --json report.html", "same file as the output"),
        (f"{PLAIN} --json absent/a.json", "does not exist"),
        (f"{PLAIN} --json - --out -", "cannot both"),
        (f"{PLAIN} --threshold high", "--threshold needs numbers"),
        (f"{PLAIN} --threshold 7.5", "or 7.5%"),
        (f"{PLAIN} --figures f --figure-format jpg", "--figure-format needs"),
        (f"{PLAIN} --cause-name 3=x", "--cause-name needs one of the causes"),
        (f"{PLAIN} --cause-name 1=x --cause-name 1=y", "twice"),
        (f"{PLAIN} --score risk", "would be called 'risk'"),
        (f"{PLAIN} --score duration", "--score cannot use"),
        (f"{PLAIN} --impute 5", "cannot be imputed"),
        (f"{PLAIN} --curves other.csv", "--id"),
        (f"{PLAIN} --between step", "needs --curves"),
        (f"{PLAIN} --out report.pdf", "print the page"),
        (f"{PLAIN} --figure-format png", "needs --figures"),
        (f"{PLAIN} --model absent.json", "absent.json"),
        (f"{PLAIN} --complete-to 2020-01-01", "needs --start"),
        ("validate data.csv --horizon 1", "nothing to validate"),
        (PATTERN, "matches no column"),
    ],
)
def test_a_mistake_gets_a_message_and_writes_nothing(run, given, command, message):
    save(people().assign(half=0.5, minus=-1))
    before = Path("data.csv").read_bytes()
    result = run(command, 2)
    assert message in result.err
    assert (result.out, vars(given)) == ("", {})
    assert [path.read_bytes() for path in Path().iterdir()] == [before]
