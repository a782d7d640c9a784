"""Figures, the Word file and the workbook."""

import itertools
import zipfile
from concurrent.futures import ThreadPoolExecutor

import docx
import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image
from python_calamine import CalamineWorkbook

import firstevent as fe

from . import samples
from .samples import AWKWARD, paragraph


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def reopened(report, folder):
    report.to_json(folder / "report.json")
    return fe.Report.from_json(folder / "report.json")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().texts]


def test_a_figure_shows_its_rows_on_the_users_axes(tmp_path):
    report, ax = reopened(samples.everything(), tmp_path), pyplot.subplots()[1]
    assert report.plot("calibration", ax=ax, model="noisy", cause="relapse", variable="year", level=2011) is ax
    rows = report.rows("calibration_by", model="noisy", level="2011")[["mean_predicted", "observed"]]
    points = np.vstack([line.get_xydata() for line in ax.lines if line.get_linestyle() == "None"])
    assert sorted(points.tolist()) == rows.to_numpy().tolist()
    assert legend(report.plot("roc")) == ["true", "noisy", "stage"]


def test_centres_are_a_forest_and_years_a_trend():
    report = samples.everything()
    ax = report.plot("forest", model="true", variable="centre", metric="auc")
    assert [tick.get_text() for tick in ax.get_yticklabels()][-3:] == ["west", "Pooled", "A new centre"]
    assert "not estimable" in [text.get_text() for text in ax.texts]
    assert report.plot("forest", variable="year").get_xlabel() == "year"


@pytest.mark.parametrize(
    ("name", "key", "message"),
    [
        ("nomogram", {}, "one of this report's figures"),
        ("instability", {}, "one of this report's figures"),
        ("roc", {"cause": 1}, "needs horizon=, which may be 0.5 or 1.0"),
        ("roc", {"cause": 3}, "cause needs 1 or 2"),
        ("roc", {"cause": 1, "horizon": 1, "model": "tree"}, "model needs 'cox'"),
        ("roc", {"colour": "red"}, "is chosen by"),
    ],
)
def test_an_unclear_choice_of_figure(name, key, message):
    with pytest.raises(fe.InputError, match=message):
        samples.three_by_two_by_two().plot(name, **key)


def test_each_band_is_named_in_its_own_shade():
    ax = samples.plain().plot("calibration")
    shades = dict(zip(legend(ax), (handle.get_alpha() for handle in ax.get_legend().legend_handles), strict=True))
    curve = samples.plain().smooth
    for name, edge in [("95% pointwise band", "lower"), ("95% simultaneous band", "band_lower")]:
        lowest = min(
            area.get_paths()[0].vertices[:, 1].min() for area in ax.collections if area.get_alpha() == shades[name]
        )
        assert lowest == curve[edge].min()


def test_harm_is_on_the_axis():
    report = samples.no_cases()
    assert report.plot("decision_curve").get_ylim()[0] < report.net_benefit.net_benefit.min() < 0


def test_low_risks_are_spread_over_the_axes():
    rng = np.random.default_rng(0)
    hazard = 0.04 * np.exp(1.3 * rng.normal(size=5000))
    y = fe.Outcome(rng.exponential(1 / hazard), np.ones(5000, int), 0)
    report = fe.validate(y, -np.expm1(-hazard), horizon=1, n_resamples=0)
    ax = report.plot("calibration")
    across = (ax.transData + ax.transAxes.inverted()).transform(report.calibration[["mean_predicted"] * 2])[:, 0]
    assert ax.get_xlim()[1] <= 0.5 and across[6] > 0.33 and "square-root" in ax.get_xlabel()


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_counts_do_not_collide_in_a_half_width_panel(layout):
    data = samples.simulation.cohort(15_000, 1)
    figure, (ax, _) = pyplot.subplots(1, 2, figsize=(6, 4), layout=layout)
    fe.validate(data.y, data.risk, **samples.AT, n_resamples=0).plot("calibration", ax=ax)
    figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) > 15 and not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_pdfs_have_a_journals_width_and_fonts_whatever_the_settings(tmp_path):
    with matplotlib.rc_context({"font.size": 30, "savefig.bbox": "tight"}):
        before = dict(matplotlib.rcParams)
        with ThreadPoolExecutor(2) as pool:
            first, second = pool.map(samples.no_cases().save_figures, [tmp_path / "a" / "b", tmp_path / "c"])
        assert dict(matplotlib.rcParams) == before
    assert first[0].name == "calibration-cause-1-by-time-1.pdf"
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    assert b"/MediaBox [ 0 0 252.28" in first[0].read_bytes()  # 89 mm
    samples.no_cases().plot("incidence").figure.savefig(own := tmp_path / "own.pdf")
    assert all(b"/Type3" not in path.read_bytes() and b"/FontFile2" in path.read_bytes() for path in [*first, own])


def test_pictures_stay_in_their_folder(tmp_path):
    paths = samples.awkward().save_figures(tmp_path, "tiff", width=127, dpi=72)
    assert sorted(paths) == sorted(tmp_path.iterdir())
    with Image.open(paths[0]) as picture:
        assert picture.width == 360


@pytest.mark.parametrize(
    ("options", "message"), [({"format": "gif"}, "format"), ({"width": 5}, "width"), ({"dpi": 0}, "dpi")]
)
def test_bad_figure_options(tmp_path, options, message):
    with pytest.raises(fe.InputError, match=f"{message} needs"):
        samples.plain().save_figures(tmp_path / "figures", **options)
    assert not list(tmp_path.iterdir())


def test_the_word_file(tmp_path):
    report = reopened(samples.awkward(), tmp_path)
    report.to_docx(tmp_path / "report.docx")
    file = docx.Document(tmp_path / "report.docx")
    text = " ".join(" ".join(each.text for each in file.paragraphs).split())
    cells = [" ".join(cell.text.split()) for table in file.tables for row in table.rows for cell in row.cells]
    auc = report.rows("metrics", metric="auc").squeeze()
    assert f"{auc.value:.3f} ({auc.lower:.3f} to {auc.upper:.3f})" in cells
    assert {AWKWARD["model"], AWKWARD["level"], "007"} <= set(cells) and AWKWARD["population"] in text
    assert paragraph(report, "Results") in text
    assert len(file.inline_shapes) >= 4 and all(shape._inline.docPr.get("descr") for shape in file.inline_shapes)


def test_the_workbook(tmp_path):
    report = reopened(samples.awkward(), tmp_path)
    report.to_excel(path := tmp_path / "report.xlsx")
    with CalamineWorkbook.from_path(path) as book:
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names}
    assert list(sheets) == ["Report", *(name for name, table in report.tables.items() if len(table))]
    header, *rows = sheets["metrics"]
    assert [row[header.index("value")] for row in rows] == pytest.approx(report.metrics.value.tolist(), rel=1e-14)
    assert rows[0][0] == AWKWARD["model"] and {"007", AWKWARD["level"]} == {row[4] for row in sheets["metrics_by"][1:]}
    assert sheets["Report"][1][0].count(AWKWARD["population"]) == 1
    with zipfile.ZipFile(path) as archive:
        assert not any(
            b"<f>" in archive.read(name) or b"<hyperlink" in archive.read(name) for name in archive.namelist()
        )


@pytest.mark.parametrize("method", ["to_docx", "to_excel", "to_html"])
def test_a_missing_folder(tmp_path, method):
    with pytest.raises(fe.InputError, match="does not exist"):
        getattr(samples.plain(), method)(tmp_path / "absent" / "report")
