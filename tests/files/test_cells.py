"""Numbers, labels and dates as people write them."""

import numpy as np
import pytest

from firstevent.files.dates import seconds
from firstevent.files.formats import Layout
from firstevent.files.numbers import numbers
from firstevent.files.table import Table


@pytest.fixture
def columns(tmp_path):
    """Read columns, each given as its cells with ``|`` between them."""

    def read(*texts, separator=";", **layout):
        names = [f"c{j}" for j in range(len(texts))]
        rows = [names, *zip(*(text.split("|") for text in texts), strict=True)]
        (path := tmp_path / "table.csv").write_text(
            "".join(separator.join([*row, "x"]) + "\n" for row in rows), "utf-8"
        )
        return list(Table(str(path), names, Layout(**layout)).columns(range(len(texts))).values())

    return read


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1|+2|-3|−4|１２", [1, 2, -3, -4, 12]),
        (".5|5.|1E3|1.5e-02", [0.5, 5, 1000, 0.015]),
        ("1.234|0.5", [1.234, 0.5]),
        ("1.234|0,5", [1234, 0.5]),
        ("1,234.5|1'000|1 000", [1234.5, 1000, 1000]),
        ("1.234.567|1.000", [1234567, 1000]),
        ("12.5%|0|7 %|1e1%", [0.125, 0, 0.07, 0.1]),
        ("12,3%|0,7%", [0.123, 0.007]),
        ("TRUE|false", [1, 0]),
        ("1|NA||.|#N/A|NaN", [1, *[np.nan] * 5]),
    ],
)
def test_numbers(columns, text, values):
    np.testing.assert_array_equal(numbers(columns(text)[0]), values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.234|2.345", r"'1.234' \(line 2\).*decimal="),
        ("12|1,234", r"'1,234' \(line 3\).*decimal="),
        ("0.5|0.25|0,5", r"'\.' as the decimal mark.*'0,5' \(line 4\)"),
        ("12%|0.3", "% sign on all values or on none"),
        ("0.5|inf", "finite numbers"),
        ("0.5|1e999", "finite numbers"),
        ("0.5|<0.1|#DIV/0!", r"2 of 3 values are not; the first is '<0.1' \(line 3\)"),
        ("1|0x10", "needs numbers"),
        ("1|1 2", "needs numbers"),
    ],
)
def test_unclear_numbers(columns, text, message):
    with pytest.raises(ValueError, match=message):
        numbers(columns(text)[0])


def test_other_columns_or_the_user_settle_the_decimal_mark(columns):
    assert numbers(columns("1.234|987", "0,5|0,1")[0]).tolist() == [1234, 987]
    assert numbers(columns("1.234|2.345", "0.5|0.1")[0]).tolist() == [1.234, 2.345]
    assert numbers(columns("1.234|2.345", separator=",")[0]).tolist() == [1.234, 2.345]
    assert numbers(columns("1.234|987", decimal=",")[0]).tolist() == [1234, 987]
    with pytest.raises(ValueError, match="decimal="):
        numbers(columns("1.234|987", "0.5|0.1")[0])


def test_numbers_and_percentages_are_exact_to_the_last_bit(columns):
    digits = np.random.default_rng(0).integers(10**16, 10**17, 2000).astype(str)
    exact = [float(f"0.{each}") for each in digits]
    plain, comma, bare = columns(
        *("|".join(form.format(each[:2], each[2:]) for each in digits) for form in ("0.{}{}", "0,{}{}", "{}.{}"))
    )
    assert numbers(plain).tolist() == numbers(comma).tolist() == numbers(bare, percent=True).tolist() == exact


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("relapse| Relapse |relapse|RELAPSE.|ｒｅｌａｐｓｅ", ["relapse"] * 5),
        ("new  case|new\u00a0case", ["new case"] * 2),
        ("AA|Aa|aa|m|M|M", ["AA", "Aa", "aa", "M", "M", "M"]),
        ("1|1.0|01|1.10|None", [1, 1, "01", "1.10", "None"]),
        ("TRUE|True|false", ["true", "true", "false"]),
    ],
)
def test_labels(columns, text, labels):
    assert list(columns(text)[0].labels()) == labels


def test_labels_take_a_known_spelling_and_codes_are_numbers(columns):
    assert list(columns("MALE|FEMALE")[0].labels(["Male", "Other"])) == ["Male", "FEMALE"]
    assert list(columns("01|1e0|TRUE|2,0|lost")[0].labels(numeric=True)) == [1, 1, 1, 2, "lost"]


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31|2024-03-01",
        "2024-01-31 00:00:00|2024-03-01T01:00+01:00",
        "20240131|20240301",
        "2024/01/31|2024/03/01",
        "31/01/2024|01/03/2024",
        "1/31/2024|3/1/2024",
        "31.01.2024 00:00|1.3.2024 00:00",
        "31 Jan 2024|1 Mar 2024",
        "31JAN2024|01MAR2024",
        "January 31, 2024|March 1, 2024",
    ],
)
def test_dates(columns, text):
    assert (seconds(columns(text))[0] / 86_400).tolist() == [19_753, 19_783]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["01/01/2024|01/02/2024"], r"'01/02/2024' \(line 3\), which may be day-first or month-first"),
        (["2024-01-31|2024-02-01", "01/02/2024|03/04/2024"], "day-first or month-first"),
        (["31/01/2024|30/01/2024|01/31/2024"], r"'01/31/2024' \(line 4\)"),
        (["31/01/2024", "01/31/2024"], "day-first in one column"),
        (["2024-01-31|2024-02-30"], "2024-02-30"),
        (["2024-01-31|2024-02"], "'2024-02'"),
        (["2024|2025"], "needs dates"),
        (["45322|45352"], "needs dates"),
        (["2024-01-31|9999-12-31"], "9999-12-31"),
        (["31/01/24"], "date_format="),
    ],
)
def test_unclear_dates(columns, texts, message):
    with pytest.raises(ValueError, match=message):
        seconds(columns(*texts))


def test_other_columns_or_the_user_settle_the_order_of_a_date(columns):
    start, end = seconds(columns("01/02/2024", "13/02/2024"))
    assert (end - start) / 86_400 == 12
    start, end = seconds(columns("01/02/24", "01/03/24"), "%m/%d/%y")
    assert (end - start) / 86_400 == 1


def test_roman_stages_sort_and_match_as_stages_and_genotypes_stay_apart(columns):
    stage, genotype = columns("III|II|I|IV|ii|II", "II|Ii|ii|ii|Ii|II")
    assert list(stage.labels().categories) == ["I", "II", "III", "IV"]
    assert list(stage.labels(["i", "ii", "iii", "iv"])) == ["iii", "ii", "i", "iv", "ii", "ii"]
    assert list(genotype.labels().categories) == ["II", "Ii", "ii"]
