"""Whole runs of the commands that make a report."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import cli_support
import firstevent as fe
import reference
from cli_support import people, save

run = cli_support.run

QUICK = "--cause 1 --horizon 1000 --resamples 0"


def metrics(text):
    return {(row["model"], row["cause"], row["horizon"], row["metric"]): row for row in json.loads(text)["metrics"]}


def test_validate_gives_the_values_of_r(run):
    folder, r = reference.FOLDERS["pbc"], reference.cohort("pbc").expected["valid"][0]
    result = run(
        f"validate '{folder}/valid.csv' --risk 'risk_{{model}}_{{cause}}_{{horizon}}' --json - --resamples 0 "
        f"--cause {r['cause']} --horizon {r['horizon']} --censoring marginal"
    )
    ratio = metrics(result.out)["csc", r["cause"], r["horizon"], "oe_ratio"]
    assert ratio["value"] == pytest.approx(r["oe"]["ratio"], abs=1e-12)
    assert "</html>" in Path("report.html").read_text("utf-8")


def test_cross_validate_gives_the_librarys_report(run):
    data = save(people())
    options = "--cv 3 --jobs 1 --seed 2 --json a.json"
    result = run(f"cross-validate data.csv --model cox --features age,site {QUICK} {options}")
    report = fe.cross_validate(
        {"cox": fe.CauseSpecificCox()},
        data[["age", "site"]],
        data,
        **{"cause": 1, "horizon": 1000, "cv": 3, "n_jobs": 1, "random_state": 2},
    )
    assert metrics(Path("a.json").read_text("utf-8")) == metrics(report.to_json())
    assert "3/3" in result.err


def test_cross_validate_with_censoring_covariates_and_a_model_for_each_cause(run):
    save(people())
    command = "cross-validate data.csv --model fine-gray --features site --horizon 1000 --resamples 0 --cv 2 --json -"
    rows = metrics(run(f"{command} --jobs 1 --censoring-covariate age").out)
    briers = {key[:2]: row["censoring"] for key, row in rows.items() if key[3] == "brier"}
    assert briers == {("fine-gray (1)", 1): "cox", ("fine-gray (2)", 2): "cox"}
    assert "cannot go with" in run(f"{command} --censoring-covariate age --censoring marginal", 2).err


def test_demo(run):
    result = run("demo --json demo.json")
    assert "Royston and Altman" in result.err
    expected = metrics(Path("demo.json").read_text("utf-8"))["cox", "recurrence", 5, "expected"]["value"]
    training, (X, _) = (fe.datasets.load_rotterdam(return_X_y=True, half=half) for half in ("train", "valid"))
    risk = fe.CauseSpecificCox().fit(*training).predict_risk(X, cause=1, horizon=5 * 365.25)
    assert expected == pytest.approx(risk.mean(), abs=1e-9)
    for text in (result.out, Path("report.html").read_text("utf-8")):
        assert "death before recurrence by 5 years" in text.lower()
        assert "death by 5 years" not in text.lower()


def test_the_librarys_errors_name_options(run):
    save(people().assign(event=lambda data: data.event.where(data.duration < 2900, 0)))
    assert (
        run("validate data.csv --risk risk --cause 1 --horizon 9000", 2)
        .err.splitlines()[-1]
        .startswith("Error: --horizon")
    )
    assert not Path("report.html").exists()


def test_ctrl_c_leaves_nothing(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    save(people())
    monkeypatch.setitem(vars(fe), "validate", interrupt)
    assert run(f"validate data.csv --risk risk {QUICK}", 130).err.endswith("Interrupted.\n")
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_a_file_on_standard_input_is_not_written_over(run):
    save(people())
    with open("data.csv") as file, open(os.dup(0)) as original:
        os.dup2(file.fileno(), 0)
        try:
            assert "same file as the input" in run("fit - --model aalen-johansen --out data.csv", 2).err
        finally:
            os.dup2(original.fileno(), 0)


def test_help_and_version_load_nothing_heavy(run):
    assert run("--version").out == f"firstevent {fe.__version__}\n"
    command = [sys.executable, "-X", "importtime", "-m", "firstevent", "cross-validate", "--help"]
    result = subprocess.run(command, capture_output=True, check=True)
    imported = {line.split(b"|")[-1].strip() for line in result.stderr.splitlines()}
    assert b"--scheduler" in result.stdout
    assert b"typer" in imported
    assert not imported & {b"numpy", b"pandas", b"pyarrow", b"sklearn"}
