"""Opening a report's JSON: whole if it is sound, and with the damage named if it is not."""

import json
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import firstevent as fe
import reference

from . import samples

VERSIONS = [1, 2]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_stored_report_opens_and_renders_whole(version):
    report = samples.stored(version)
    assert json.loads(report.to_json()) == json.loads((reference.DATA / f"report-format-{version}.json").read_text())
    page = report.to_html()
    text = samples.words_of(page)
    assert all(" ".join(each.split()) in text for each in [*report.verdicts.verdict, *report.findings.message])
    assert all(f'download="{name}.' in page for name, table in report.tables.items() if len(table))


@cache
def small(kind):
    """A report's JSON with only the first rows of its long curves."""
    content = json.loads(getattr(samples, kind)().to_json())
    for name in {"smooth", "roc", "distribution", "incidence", "groupings", "calibration_by"} & set(content):
        content[name] = content[name][:4]
    return json.dumps(content)


def opened(content, folder):
    (path := folder / "report.json").write_text(content if isinstance(content, str) else json.dumps(content))
    return fe.Report.from_json(path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda report: report.pop("metrics"), "the file has no 'metrics'"),
        (lambda report: report["metrics"][2].update(value="high"), "'value' in row 3 of the table 'metrics' needs a n"),
        (lambda report: report["calibration"][1].pop("n"), "row 2 of the table 'calibration' has no 'n'"),
        (lambda report: report["about"].update(n=-1), "'n' in 'about' needs a count, got -1"),
        (lambda report: report["verdicts"].clear(), "'verdicts' has no row for"),
        (lambda report: report["metrics"].append(report["metrics"][0]), "two rows"),
        (lambda report: report["metrics"][0].update(value=float("nan")), "NaN is not a finite number"),
        (lambda report: report.update(roc={}), "'roc' in the file needs a list"),
        (lambda report: report.update(format=9), "format 9.*upgrade"),
    ],
)
def test_damage_is_named(tmp_path, damage, message):
    damage(content := json.loads(small("plain")))
    with pytest.raises(fe.InputError, match=message):
        opened(content, tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "not valid JSON"), ("{", "not valid JSON"), ("[1]", "an object"), ("[" * 10**5, "nested")],
    ids=range(4),
)
def test_other_files(tmp_path, text, message):
    with pytest.raises(fe.InputError, match=message):
        opened(text, tmp_path)


REMOVED = object()
ODD_VALUES = st.sampled_from(
    [REMOVED, None, True, 0, -1, 2, 0.5, 1e308, -1e308, 5e-324, 10**400, "", "x", "\ud800", [], {}, [[]], [{}]]
)


@settings(max_examples=100)
@given(
    st.sampled_from(["plain", "everything", "bootstrapped", "imputed", "pooled"]),
    st.randoms(use_true_random=False),
    ODD_VALUES,
)
def test_any_edit_is_refused_or_gives_a_page(tmp_path_factory, kind, random, value):
    holder = content = json.loads(small(kind))
    place = "about" if random.random() < 0.2 else random.choice(list(holder))
    while isinstance(inner := holder[place], list | dict) and inner and random.random() < 0.9:
        holder, place = inner, random.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
    if value is REMOVED:
        del holder[place]
    else:
        holder[place] = value
    try:
        report = opened(content, tmp_path_factory.getbasetemp())
    except fe.InputError as error:
        assert "report.json" in str(error)
    else:
        assert report.to_html().encode().endswith(b"</html>") and report.summary()
