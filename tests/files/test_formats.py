"""Files of other programs give what they mean, or a message."""

import bz2
import gzip
import io
import zipfile
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from xopen import xopen

import firstevent as fe
from firstevent.files import packing

pyreadstat = pytest.importorskip("pyreadstat")

FRAME = pd.DataFrame({"duration": [0.1, 0.1, 0.1, 0.2, 0.3], "event": [1, 1, 1, 0, 0]})
TEXT = FRAME.to_csv(index=False).encode()


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="table"):
    with open(name, "wb") as file:
        file.write(content if isinstance(content, bytes) else content.encode())
    return name


def is_the_frame(path, *arguments):
    return fe.read_table(path, *arguments).to_dict("list") == FRAME.to_dict("list")


def test_single_precision():
    single = FRAME.astype({"duration": "f4"})
    single.to_parquet("t.parquet")
    single.to_stata("t.dta", write_index=False, version=118)
    pl.from_pandas(single).write_ipc("t.feather", compression="zstd")
    assert all(map(is_the_frame, ["t.parquet", "t.dta", "t.feather"]))


def test_decimals():
    pq.write_table(pa.table({"x": [Decimal("1.396"), Decimal("2.500")], "id": [Decimal(10**17 + 1), Decimal(2)]}), "t")
    assert fe.read_table("t").to_dict("list") == {"x": [1.396, 2.5], "id": [str(10**17 + 1), "2"]}


@pytest.mark.parametrize("level", [1, 5, 9])
def test_bzip2_at_any_level(level):
    assert is_the_frame(saved(bz2.compress(TEXT, level)))


def test_other_packed_tables():
    with xopen("t.zst", "wb", threads=0) as file:
        file.write(TEXT)
    FRAME.to_excel(book := io.BytesIO(), index=False)
    assert is_the_frame("t.zst")
    assert is_the_frame(saved(gzip.compress(book.getvalue())))
    assert is_the_frame(saved(gzip.compress(FRAME.to_parquet())))
    assert is_the_frame(saved(TEXT, "unpacked by a browser.csv.gz"))


def test_a_folder_of_parts(tmp_path):
    (folder := tmp_path / "parts").mkdir()
    FRAME[:3].astype({"duration": "f4"}).to_parquet(folder / "part-2.parquet", index=False)
    FRAME[3:].iloc[:, ::-1].to_parquet(folder / "part-10.parquet", index=False)
    (folder / "_SUCCESS").touch()
    assert is_the_frame(folder)
    with pytest.raises(fe.InputError, match="same file as the input"):
        fe.copy_table(folder, folder / "part-2.parquet", {"risk": [0.5] * 5})
    FRAME[["event"]].to_parquet(folder / "part-11.parquet")
    with pytest.raises(fe.InputError, match=r"'part-11\.parquet' has the columns \['event'\]"):
        fe.read_table(folder)
    (folder / "notes.txt").write_text("none")
    with pytest.raises(fe.InputError, match=r"'notes\.txt' is not one"):
        fe.read_table(folder)


def test_subfolders_give_a_column():
    FRAME.assign(centre=["A", "A", "B b", "B b", "B b"]).to_parquet("parts", partition_cols=["centre"])
    assert fe.read_table("parts").to_dict("list") == FRAME.to_dict("list") | {"centre": ["A"] * 2 + ["B b"] * 3}


DAY, MOMENT = pd.Timestamp("2024-01-31"), pd.Timestamp("2024-01-31 12:30")
SAS_DAY, SAS_MOMENT, SPSS_DAY = 23_406, 23_406 * 86_400 + 45_000, 161_181 * 86_400


@pytest.mark.parametrize(
    ("writer", "shown_as", "stored", "meant"),
    [
        *(("dta", form, SAS_DAY, DAY) for form in ("%td", "%tdDD/NN/CCYY", "%-tdMon_dd,_CCYY", "%d")),
        ("dta", "%tcDDmonCCYY_HH:MM", SAS_MOMENT * 1000, MOMENT),
        ("dta", "%9.0g", SAS_DAY, SAS_DAY),
        *(("xport", form, SAS_DAY, DAY) for form in ("DATE9.", "WORDDATE18.", "DDMMYYS10.", "E8601DA10.")),
        *(("xport", form, SAS_MOMENT, MOMENT) for form in ("DTDATE9.", "DATETIME20.")),
        ("xport", "DOLLAR8.", SAS_DAY, SAS_DAY),
        *(("sav", form, SPSS_DAY, DAY) for form in ("EDATE10", "ADATE10", "DATETIME20")),
    ],
)
def test_dates_in_any_display_format(writer, shown_as, stored, meant):
    frame = pd.DataFrame({"seen": [float(stored), np.nan], "x": [1.0, 2.0]})
    getattr(pyreadstat, f"write_{writer}")(frame, "t", variable_format={"seen": shown_as})
    seen = fe.read_table("t")["seen"]
    assert seen[0] == meant
    assert pd.isna(seen[1])


@pytest.mark.parametrize(("version", "lost"), [*product([5, 8], [3, 80, 24 * 10 + 8, 400]), (8, 24 * 10)])
def test_a_transport_file_that_is_cut_off(tmp_path, version, lost):
    frame = pd.DataFrame(np.arange(300.0).reshape(100, 3) + 0.5, columns=["a", "b", "c"])
    pyreadstat.write_xport(frame, "whole.xpt", file_format_version=version)
    assert fe.read_table("whole.xpt").equals(frame)
    with pytest.raises(fe.InputError, match=r"cut off|damaged"):
        fe.read_table(saved((tmp_path / "whole.xpt").read_bytes()[:-lost]))


def labelled(name, codes, labels):
    frame = pd.DataFrame({"stage": codes})
    pyreadstat.write_dta(frame, name, variable_value_labels={"stage": labels})
    return fe.read_table(name)


def test_value_labels_are_matched_by_label():
    rng = np.random.default_rng(0)
    codes = rng.integers(1, 5, 200)
    X = labelled("train.dta", codes, {1: "I", 2: "II", 3: "III", 4: "IV"})
    model = fe.CauseSpecificCox().fit(X, fe.Outcome(rng.exponential(1 / codes), rng.integers(0, 2, 200)))
    fe.save_model(model, "model.json")
    model, at = fe.load_model("model.json"), {"cause": 1, "horizon": 0.5}
    expected = model.predict_risk({"stage": ["II", "III", "IV"]}, **at).tolist()
    assert model.predict_risk(labelled("new.dta", [1, 2, 3], {1: "II", 2: "III", 3: "IV"}), **at).tolist() == expected
    assert model.predict_risk({"stage": [2, 3, 4]}, **at).tolist() == expected
    assert fe.read_table("new.dta", value_labels=False)["stage"].tolist() == [1, 2, 3]


def test_a_measurement_with_a_few_labelled_codes_stays_a_number():
    assert labelled("t.dta", [1, 5, 10], {1: "none", 10: "worst"})["stage"].tolist() == [1, 5, 10]


def workbook(value=0, hidden=None):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        for name in ("Old", "Data") if hidden else ("Data",):
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["duration", "event", "risk"])
            for row, cells in enumerate(FRAME.to_numpy() * (2 if name == "Old" else 1), 1):
                sheet.write_row(row, 0, cells)
                sheet.write_formula(row, 2, f"=A{row + 1}/2", None, value)
        sheet.activate()
        if hidden:
            book.worksheets()[0].hide()
    return content.getvalue()


@pytest.mark.parametrize("value", [0, ""])
def test_formulas_that_were_never_calculated(value):
    with pytest.raises(fe.InputError, match=r"cell C2 has never been calculated.*Open the workbook.*save"):
        fe.read_table(saved(workbook(value)))
    assert is_the_frame("table", ["duration", "event"])


def test_formulas_with_values():
    assert fe.read_table(saved(workbook(0.25)))["risk"].tolist() == [0.25] * 5


def test_the_visible_sheet_wins():
    assert is_the_frame(saved(workbook(hidden=True)), ["duration", "event"])
    assert fe.read_table("table", ["event"], sheet="Old")["event"][0] == 2


@pytest.mark.parametrize("columns", [None, ["duration", "event", "weight, kg"]])
def test_a_comma_in_the_header_of_a_file_with_semicolons(columns):
    frame = fe.read_table(saved("duration;event;weight, kg\n1;0;70,5\n2;1;81,5\n"), columns)
    assert frame.to_dict("list") == {"duration": [1, 2], "event": [0, 1], "weight, kg": [70.5, 81.5]}


@pytest.mark.parametrize("row", [0, 4])
@pytest.mark.parametrize("note", ["word " * 40_000, 'a, "b"\n' * 30_000], ids=["one line", "many lines"])
def test_a_long_note(row, note):
    FRAME.assign(note=[note * (i == row) for i in range(5)]).to_csv("t.csv", index=False)
    assert is_the_frame("t.csv", ["duration", "event"])
    assert fe.read_table("t.csv")["duration"].tolist() == FRAME["duration"].tolist()


def far_corner():
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "duration")
        sheet.write(1_048_575, 16_383, 1)
    return content.getvalue()


def one_label_repeated(write):
    label = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    write(pa.table({"event": label}), content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"a," * 2_000_000, "line 1 is longer than the limit"),
        (
            lambda: ",".join(f"x{j}" for j in range(20_000)) + "\n" + "1," * 19_999 + "1\n",
            "more columns than the limit",
        ),
        (far_corner, "spans 17,179,869,184 cells"),
        (lambda: one_label_repeated(pq.write_table), "unpack to 10,000,000,000 bytes"),
        (lambda: one_label_repeated(lambda *to: pq.write_table(*to, store_schema=False)), "unpack to 10,000,000,000"),
    ],
)
def test_input_past_a_limit(make, message):
    with pytest.raises(fe.InputError, match=message):
        fe.read_table(saved(make()))


def test_a_small_file_that_unpacks_out_of_proportion(monkeypatch):
    monkeypatch.setattr(packing, "ALWAYS_UNPACKED_BYTES", 1000)
    text = TEXT + b"1,1\n" * 100_000
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("t.csv", text)
    for content in (gzip.compress(text), bz2.compress(text[:40_000]), archive.getvalue()):
        with pytest.raises(fe.InputError, match="over 100 times its size"):
            fe.read_table(saved(content))


COPIED = {
    "until": [datetime(9999, 12, 31), datetime(2024, 1, 31, 12, 30)],
    "waited": [timedelta(days=3), timedelta(days=70, hours=6)],
    "born": [date(1899, 12, 30), date(1950, 6, 1)],
    "marker": [np.nan, np.inf],
    "single": pa.array([0.1, None], pa.float32()),
    "dose": [Decimal("1.396"), None],
}


@pytest.mark.parametrize(
    ("suffix", "expected"),
    [
        (".parquet", pa.table(COPIED).drop_columns("marker").to_pydict()),
        (".xlsx", {"born": ["1899-12-30", date(1950, 6, 1)], "marker": ["", "inf"], "single": [0.1, ""]}),
        (".xlsx", {"until": [date(9999, 12, 31), COPIED["until"][1]], "waited": COPIED["waited"], "dose": [1.396, ""]}),
        (".csv", {"until": ["9999-12-31 00:00:00", "2024-01-31 12:30:00"], "born": ["1899-12-30", "1950-06-01"]}),
        (".csv", {"waited": ["3 days 00:00:00", "70 days 06:00:00"], "single": ["0.1", ""], "dose": ["1.396", ""]}),
    ],
)
def test_copied_columns_are_unchanged(suffix, expected):
    pq.write_table(pa.table(COPIED), "in.parquet", use_deprecated_int96_timestamps=True)
    fe.copy_table("in.parquet", "out" + suffix, {"risk": [0.1, 0.2]})
    if suffix == ".parquet":
        got = pq.read_table("out.parquet").to_pydict()
    elif suffix == ".csv":
        got = pd.read_csv("out.csv", dtype=str, keep_default_na=False).to_dict("list")
    else:
        from python_calamine import load_workbook

        got = {
            name: cells
            for name, *cells in zip(
                *load_workbook("out.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python(), strict=True
            )
        }
    assert {name: got[name] for name in expected} == expected


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".csv", ".csv.gz"])
def test_a_full_disk(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    (out := tmp_path / f"out{suffix}").write_text("before")
    table, limits = {"x": np.random.default_rng(0).random(2000)}, resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(fe.InputError, match=r"cannot write .*File too large"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
            fe.write_table(table, out)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [out]
    assert out.read_text() == "before"


def test_a_row_of_megabytes():
    FRAME.assign(note=["", "", ("x" * 10**6 + "\n") * 5, "", ""]).to_csv("t.csv", index=False)
    assert is_the_frame("t.csv", ["duration", "event"])


def test_nested_columns_are_left_out_with_a_note():
    FRAME.assign(visits=[[1, 2]] * 5).to_parquet("t")
    assert is_the_frame("t")
    assert "'visits'" in fe.read_table("t").attrs["notes"][0]
