"""Every way of keeping one table gives the same columns, or a message."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from firstevent.files import packing
from firstevent.files.formats import Layout
from firstevent.files.numbers import numbers
from firstevent.files.table import Table

CLEAN = "duration,event,risk\n1250,décès,0.30000000000000004\n12.5,alive,0.1\n7,décès,0.25\n30,alive,1e-05\n"
FRAME = pd.DataFrame(
    {"duration": [1250, 12.5, 7, 30], "event": ["décès", "alive"] * 2, "risk": [0.1 + 0.2, 0.1, 0.25, 1e-5]}
)
HEADER, *ROWS = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def lines(*rows):
    return "\n".join(rows) + "\n"


def zipped(**members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return data.getvalue()


def saved(tmp_path, content, name="table.csv"):
    (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(path, **layout):
    table = Table(str(path), list(FRAME), Layout(**layout))
    duration, event, risk = table.columns(table.find(name, "it") for name in FRAME).values()
    return {"duration": numbers(duration).tolist(), "event": list(event.labels()), "risk": numbers(risk).tolist()}


FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1250", "1.250"),
    "thousands spaces": EUROPEAN.replace("1250", "1\u202f250"),
    "thousands commas": CLEAN.replace("1250", '"1,250"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "comma in a name": lines(*(f"{row};{i or 'age, years'}" for i, row in enumerate(EUROPEAN.splitlines()))),
    "spaces after commas": CLEAN.replace(",", ", "),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "decomposed accents": CLEAN.replace("é", "e\u0301", 1),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": "Duration, event and risk\n\nExported,2024\n" + CLEAN,
    "title with commas": "Leiden, 2024, final\n" + EUROPEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "group names": "outcome,outcome,model\n" + CLEAN,
    "empty rows": lines("", HEADER, "", ROWS[0], ",,", "  ", *ROWS[1:], ",,", ""),
    "header spelling": lines(" Duration,EVENT ,Risk", *ROWS),
    "quotes": lines(*('"' + row.replace(",", '","') + '"' for row in (HEADER, *ROWS))),
    "write.csv": lines('"",' + HEADER, *(f'"{i}",{row}' for i, row in enumerate(ROWS, 1))),
    "write.table": lines('"duration" "event" "risk"', *(f'"{i}" {r.replace(",", " ")}' for i, r in enumerate(ROWS, 1))),
    "separator after rows": lines(HEADER, *(row + "," for row in ROWS)),
    "separator after header": lines(HEADER + ",", *ROWS),
    "line breaks in cells": lines(HEADER + ',"free\ntext"', *(row + ',"a\n""b"", c"' for row in ROWS)),
    "other names twice": lines(HEADER + ",x,x", *(row + ",1,2" for row in ROWS)),
    **{module.__name__: module.compress(CLEAN.encode()) for module in (gzip, bz2, lzma)},
    "zip": zipped(table=CLEAN),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_as_people_keep_it(tmp_path, form):
    assert read(saved(tmp_path, FORMS[form])) == FRAME.to_dict("list")


def test_one_accent_far_down_a_windows_file(tmp_path):
    text = lines(HEADER, *[ROWS[1]] * 30_000, ROWS[0])
    assert read(saved(tmp_path, text.encode("cp1252")))["event"][-1] == "décès"


def test_a_named_encoding_and_separator(tmp_path):
    path = saved(tmp_path, CLEAN.replace("décès", "смерть").replace(",", ":").encode("cp1251"))
    assert read(path, encoding="cp1251", separator=":")["event"][0] == "смерть"


@pytest.mark.parametrize("writer", ["parquet", "sav", "dta", "xport"])
@pytest.mark.parametrize("piped", [False, True])
def test_typed_formats(tmp_path, monkeypatch, writer, piped):
    path = tmp_path / "table"
    if writer == "parquet":
        FRAME.astype({"event": "category"}).to_parquet(path)
    else:
        getattr(pytest.importorskip("pyreadstat"), f"write_{writer}")(FRAME, path)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert read("-" if piped else path) == FRAME.to_dict("list")


def test_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ValueError, match=r"firstevent\[stats\]"):
        read(saved(tmp_path, b"<stata_dta>"))


def test_a_workbook_with_a_title_and_other_sheets(tmp_path):
    frame = FRAME.assign(risk=[0.3, "0.1", 0.25, 1e-5])
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="About")
        frame.to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
        pd.DataFrame(columns=["A title"]).to_excel(book, sheet_name="Data", index=False)
    assert read(path) == FRAME.assign(risk=[0.3, 0.1, 0.25, 1e-5]).to_dict("list")


def test_an_error_in_a_workbook_is_not_taken_for_a_missing_value(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        FRAME.to_excel(book, index=False)
        book.sheets["Sheet1"].write_formula("C3", "=1/0", None, "#DIV/0!")
    with pytest.raises(ValueError, match=r"'#DIV/0!' \(row 3\)"):
        read(path)


def test_two_likely_sheets_need_a_choice_and_rows_count_as_in_the_sheet(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        FRAME[:2].to_excel(book, sheet_name="Train")
        FRAME.assign(risk=[0.1, 0.2, "low", 0.4]).to_excel(book, sheet_name="Test", startrow=3)
    with pytest.raises(ValueError, match=r"\['Train', 'Test'\]. Name the sheet"):
        read(path)
    assert read(path, sheet="train")["duration"] == [1250, 12.5]
    with pytest.raises(ValueError, match=r"'low' \(row 7\)"):
        read(path, sheet="Test")


@pytest.mark.parametrize("name", ["t*.csv", "[t].csv", "t?.parquet", "s3:t.csv", "~", "é 表 (2).CSV"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, CLEAN, "t.csv")
    with pytest.raises(ValueError, match="No such file"):
        read(name)
    saved(tmp_path, FRAME.to_parquet() if "parquet" in name else CLEAN, name)
    assert read(name) == FRAME.to_dict("list")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        (HEADER, "no rows below its header"),
        (lines(HEADER, ",,"), "no rows below its header"),
        (lines(HEADER, ROWS[0], "", "1,alive"), "line 4 has 2 fields where the header has 3"),
        (lines(HEADER, "1,alive,0,25", "2,alive,0,35", "4,alive,0,5"), "line 2 has 4 fields"),
        (lines("risk,duration,event", '0.1,1,"alive', "0.2,2,dead", "0.3,3,dead"), "quotation mark on line 2"),
        (lines("risk,duration,event", '0.1,1,"alive', '0.2,2,"dead"', "0.3,3,dead"), "quotation mark on line 2"),
        (lines("Title", HEADER, '1,"a\nb",0.1', "", ",,", "2,alive,high"), r"'high' \(line 7\)"),
        (lines("id," + HEADER, *(f"p,{row}" for row in ROWS), "Total,1299.5,2,0.65"), "line 6 says 'Total'"),
        (lines(HEADER + ",risk", ROWS[0] + ",0.5"), "one column 'risk', but .* has 2"),
        (lines(*ROWS[:2], HEADER, *ROWS[2:]), "above its header looks like data"),
        (CLEAN.replace("duration", "duraton"), "nearest name is 'duraton'"),
        (CLEAN.replace(",", ":"), "name the separator"),
        (gzip.compress(CLEAN.encode())[:-12], "cannot read"),
        (FRAME.to_parquet()[:-9], "cannot read"),
        (zipped(a=CLEAN, b=CLEAN), "archive of several files"),
        (zipped(mimetype="x"), "not a workbook"),
        (gzip.compress(b"X\n\0\0\0\3"), "R's own format"),
        (np.random.default_rng(0).bytes(2000), "no known format|is not .* text"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_bad_file_gets_a_message(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(saved(tmp_path, content))


@pytest.mark.parametrize("pack", [str.encode, lambda text: gzip.compress(text.encode()), lambda text: zipped(a=text)])
def test_the_limit_on_unpacked_size(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(packing, "MAX_FILE_BYTES", 1000)
    with pytest.raises(ValueError, match="limit of 1,000 bytes"):
        read(saved(tmp_path, pack(CLEAN * 20)))


def test_an_option_for_another_format_is_refused(tmp_path):
    with pytest.raises(ValueError, match="sheet does not apply to a text file"):
        read(saved(tmp_path, CLEAN), sheet="Data")


def test_a_row_with_any_value_is_kept(tmp_path):
    assert np.isnan(read(saved(tmp_path, lines(HEADER + ",id", ROWS[0] + ",1", ",,,2")))["risk"][1])
