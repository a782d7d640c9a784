"""`read_table`: a table written in any supported way reads back the same."""

import bz2
import csv
import gzip
import lzma
import tempfile
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

import firstevent as fe
from files.test_tables import FORMS, FRAME, saved

LABELS = ["relapse", "décès", "a, b", "x;y", 'say "no"', "two words", "1a", "T|N", "-/-"]
CELLS = {
    "duration": st.floats(0, 1e6).map(lambda x: float(f"{x:.15g}")).filter(lambda x: x == 0 or x > 1e-30),
    "count": st.integers(-(10**9), 10**9),
    "risk": st.none() | st.integers(0, 10**6).map(lambda k: k / 10**6),
    "event": st.sampled_from(LABELS),
    "seen": st.none() | st.dates(date(1901, 1, 1), date(2100, 1, 1)),
}


@st.composite
def tables(draw):
    names, n = draw(st.permutations(list(CELLS))), draw(st.integers(1, 8))
    return {name: draw(st.lists(CELLS[name], min_size=n, max_size=n)) for name in names}


def cells_of(frame):
    def plain(cell):
        return None if pd.isna(cell) else cell.date() if isinstance(cell, pd.Timestamp) else cell

    return {name: list(map(plain, column)) for name, column in frame.items()}


@settings(max_examples=40)
@given(
    table=tables(),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    missing=st.sampled_from(["", "NA", ".", "NULL"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "Exported in March\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    pack=st.sampled_from([bytes, gzip.compress, bz2.compress, lzma.compress]),
    named=st.booleans(),
)
def test_text_reads_back(table, separator, decimal, missing, quoting, ending, title, encoding, pack, named):
    def spelt(cell):
        return missing if cell is None else repr(cell).replace(".", decimal) if isinstance(cell, float) else cell

    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "table")).open("w", encoding=encoding, newline="") as file:
            file.write(title.replace("\n", ending))
            writer = csv.writer(file, delimiter=separator, quoting=quoting, lineterminator=ending)
            writer.writerows([list(table), *(map(spelt, row) for row in zip(*table.values(), strict=True))])
        path.write_bytes(pack(path.read_bytes()))
        assert cells_of(fe.read_table(path, list(table) if named else None, decimal=decimal)) == table


@settings(max_examples=24)
@given(tables(), st.sampled_from([".csv", ".csv.gz", ".tsv", ".parquet", ".xlsx", ".feather", ".dta", ".sav"]))
def test_each_format_reads_back_and_is_copied(table, suffix):
    with tempfile.TemporaryDirectory() as folder:
        path, copy = Path(folder, "table" + suffix), Path(folder, "copy.csv")
        frame = pd.DataFrame(table).astype({"risk": float})
        if suffix == ".feather":
            frame.to_feather(path)
        elif suffix in (".dta", ".sav"):
            getattr(pytest.importorskip("pyreadstat"), f"write_{suffix[1:]}")(frame, path)
        else:
            fe.write_table(frame, path)
        assert cells_of(fe.read_table(path, decimal=".")) == table
        fe.copy_table(path, copy, {"added": table["count"]})
        assert cells_of(fe.read_table(copy, decimal=".")) == table | {"added": table["count"]}


@settings(max_examples=40)
@given(st.sampled_from([".csv", ".csv.gz", ".parquet", ".xlsx"]), st.floats(0, 1), st.binary(max_size=3), st.booleans())
def test_damage_gives_a_table_or_our_own_error(suffix, where, noise, cut):
    with tempfile.TemporaryDirectory() as folder:
        fe.write_table(FRAME, path := Path(folder, "table" + suffix))
        data = path.read_bytes()
        at = int(where * len(data))
        path.write_bytes(data[:at] + noise + (b"" if cut else data[at + len(noise) :]))
        try:
            assert isinstance(fe.read_table(path), pd.DataFrame)
        except fe.InputError as error:
            assert "--" not in str(error)


@pytest.mark.parametrize("form", [form for form in FORMS if form != "other names twice"])
def test_no_names_are_needed_to_find_the_table(tmp_path, form):
    frame = fe.read_table(saved(tmp_path, FORMS[form])).rename(columns=str.lower)
    assert frame[list(FRAME)].to_dict("list") == FRAME.to_dict("list")


def test_the_types_of_columns(tmp_path):
    text = "id,long,n,x,site,seen\n007,12345678901234567,1,1,A,31/01/2024\n012,2,2,NA,a ,01/02/2024\n013,3,3,2,A,\n"
    frame = fe.read_table(saved(tmp_path, text))
    assert frame["id"].tolist() == ["007", "012", "013"]
    assert frame["long"][0] == "12345678901234567"
    assert frame.dtypes[2:].astype(str).tolist() == ["int64", "float64", "category", "datetime64[us]"]
    assert frame["seen"][1] == pd.Timestamp("2024-02-01")
    assert frame.attrs["notes"] == ["Read as one label in column 'site': 'A' = 'a'."]
    frame.loc[0, ["n", "x"]] = 5  # it is the user's to change


def test_a_slip_is_an_error_in_a_named_column_and_text_in_another(tmp_path):
    path = saved(tmp_path, "age,psa\n50,1.5\n60,<0.1\n70,2.5\n")
    with pytest.raises(fe.InputError, match=r"'psa' needs numbers.*'<0.1' \(line 3\).*categorical='psa'"):
        fe.read_table(path, ["age", "psa"])
    frame = fe.read_table(path)
    assert frame["psa"].tolist() == ["1.5", "<0.1", "2.5"]
    assert "'<0.1' (line 3)" in frame.attrs["notes"][0]
    with pytest.raises(fe.InputError, match=r"'<0\.1' in row 1"):
        fe.CauseSpecificCox().fit(frame, fe.Outcome([1, 2, 3], [1, 0, 1]))
    assert fe.read_table(path, categorical="psa")["psa"].dtype == "category"


def test_unclear_dates_are_never_guessed(tmp_path):
    path = saved(tmp_path, "id,seen\n1,01/02/2024\n2,03/04/2024\n")
    assert fe.read_table(path)["seen"].tolist() == ["01/02/2024", "03/04/2024"]
    with pytest.raises(fe.InputError, match="date_format='%d/%m/%Y' or date_format='%m/%d/%Y'"):
        fe.read_table(path, dates=["seen"])
    assert fe.read_table(path, date_format="%m/%d/%Y")["seen"][0] == pd.Timestamp("2024-01-02")


def test_dropping_rows_is_noted(tmp_path):
    frame = fe.read_table(saved(tmp_path, "a,b,c\n1,2,\n,3,4\n5,6,7\n"), ["A", "b"], drop_missing=True)
    assert frame.to_dict("list") == {"A": [1, 5], "b": [2, 6]}
    assert frame.attrs["notes"] == ["Dropped 1 of 3 rows with missing values in 'A' (1)."]


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("a;b\n1.234;1\n2.345;2\n", {}, r"decimal='\.' or decimal=','"),
        ("1.5,0\n2.5,1\n", {}, "lack a header"),
        ("a,a\n1,2\n", {}, "several columns 'a'"),
        ('a,b\n1,x\n2,"cut of', {}, "quotation mark on line 3"),
        ("a,b\n1,2\n", {"columns": ["a"], "dates": ["b"]}, "among columns, got 'b'"),
        ("a,b\n1,2\n", {"columns": [0]}, "names of columns"),
        ("a,b\n1,2\n", {"sheet": 0}, "sheet needs text"),
        ("a,b\n1,2\n", {"date_format": "%Y"}, "no column holds dates"),
    ],
)
def test_refusals_name_the_argument(tmp_path, text, arguments, message):
    with pytest.raises(fe.InputError, match=message):
        fe.read_table(saved(tmp_path, text), **arguments)


def test_written_text_stays_text(tmp_path):
    cells = ["=SUM(A1)", "-1", "a,b", 'q"', "two\nlines", "@x"]
    (note,) = fe.write_table({"=name": cells}, path := tmp_path / "t.csv")
    assert "3 cells" in note
    assert pd.read_csv(path).to_dict("list") == {"'=name": ["'=SUM(A1)", *cells[1:-1], "'@x"]}


def test_a_copy_needs_a_value_for_each_row_and_a_new_name(tmp_path):
    path = saved(tmp_path, "a,b\n1,2\n3,4\n")
    with pytest.raises(fe.InputError, match="one value per row, 2, got 3"):
        fe.copy_table(path, tmp_path / "out.csv", {"risk": np.zeros(3)})
    with pytest.raises(fe.InputError, match="already has a column 'a'"):
        fe.copy_table(path, tmp_path / "out.csv", {"A": np.zeros(2)})


def test_a_formula_after_a_line_break_and_markup_stay_text(tmp_path):
    fe.write_table({"note": ["=\nSUM(A1)", "-1\n+cmd|x"]}, tmp_path / "t.csv")
    assert pd.read_csv(tmp_path / "t.csv")["note"].str[0].tolist() == ["'", "'"]
    fe.write_table({"note": ["<r><t>a & b</t></r>", "c"]}, tmp_path / "t.xlsx")
    sheet = CalamineWorkbook.from_path(tmp_path / "t.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python() == [["note"], ["<r><t>a & b</t></r>"], ["c"]]
