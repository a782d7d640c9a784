"""The library's errors, in the terms of the command line and of the user's file."""

from pathlib import Path

import numpy as np
import pytest

import cli_support
import firstevent as fe
from cli_support import people, save, with_cells

run = cli_support.run


def test_gaps_in_a_subgroup_are_a_level_unless_rows_are_dropped(run):
    save(with_cells(people().assign(year=np.arange(200) % 3), "year", dict.fromkeys(range(20))))
    command = "validate data.csv --risk risk --cause 1 --horizon 900 --resamples 0 --by year --json r.json"
    for more, sizes in [("", {"(missing)": 20}), ("--drop-missing", {})]:
        run(f"{command} {more}")
        rows = fe.Report.from_json("r.json").rows("metrics_by", metric="observed")
        assert dict(zip(rows["level"], rows["n"], strict=True)) == {"0": 60, "1": 60, "2": 60, **sizes}


@pytest.mark.parametrize("command", ["fit", "cross-validate --horizon 900 --jobs 1"])
def test_a_formula_that_fails_names_the_files_line(run, command):
    frame = with_cells(people(), "age", {2: None, 7: 0})
    Path("data.csv").write_text(f"Exported in March\n{frame.to_csv(index=False)}", encoding="utf-8")
    assert "-inf in line 10\n" in run(f"{command} data.csv --model cox --formula 'log(age)' --drop-missing", 2).err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict model.json data.csv --start 100 --next 5000", "--start + --next 5100 is past"),
        ("predict model.json data.csv --start 100 --horizon 50", "no later than --horizon"),
        ("recalibrate model.json data.csv --method bent", "--method needs one of"),
        ("recalibrate model.json data.csv --horizon 9000", "Choose an earlier one\n"),
        ("validate data.csv --model model.json --horizon 900 --step 2", "--step needs --rounded"),
    ],
)
def test_the_librarys_messages_name_options(run, command, message):
    save(with_cells(people(), "event", {people()["duration"].argmax(): 0}))
    run("fit data.csv --model cox --features age")
    assert message in run(command, 2).err
