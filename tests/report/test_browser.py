"""The page in a real browser: on narrow screens, by keyboard, and on paper."""

import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import firstevent as fe
import simulation

from . import samples

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
OPEN_ALL = "document.querySelectorAll('details').forEach(fold => fold.open = true)"
CUT_OFF = """[...document.querySelectorAll('.scroll')].filter(box => box.scrollWidth > box.clientWidth + 1)
    .map(box => box.ariaLabel)"""
SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll('text, td, small, p, a')].map(part =>
    parseFloat(getComputedStyle(part).fontSize) * (part.getScreenCTM ? Math.hypot(part.getScreenCTM().a,
    part.getScreenCTM().b) : 1)))"""
CLIPPED = """[...document.querySelectorAll('figure > svg text')].filter(text => {
    const own = text.getBoundingClientRect(), figure = text.closest('figure > svg').getBoundingClientRect()
    return own.left < figure.left - 1 || own.right > figure.right + 1}).map(text => text.textContent)"""

pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE))
        browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report from a file, and afterwards checks that it asked for nothing else and logged no error."""
    page, problems, path = browser.new_page(), [], tmp_path / "report.html"
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.url.startswith((path.as_uri(), "data:")) or problems.append(request.url))

    def show(report, width=1100):
        report.to_html(path)
        page.set_viewport_size({"width": width, "height": 844})
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert problems == []


@pytest.mark.parametrize("kind", ["everything", "three_by_two_by_two"])
def test_everything_fits_a_narrow_screen(show, kind):
    page = show(getattr(samples, kind)())
    page.evaluate(OPEN_ALL)
    for width in (1000, 768, 390):
        page.set_viewport_size({"width": width, "height": 844})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(CUT_OFF) == [] and page.evaluate(SMALLEST_TEXT) >= 10
        verdict = page.locator("#answers dd").first.bounding_box()
        assert verdict["y"] + verdict["height"] < 844


def test_long_titles_wrap_within_their_figures(show):
    data, names = simulation.cohort(200), {1: "circulatory death or HOSPITAL ADMISSION for heart failure"}
    by = {"year of the first sample": data.rng.integers(1995, 1998, 200)}
    page = show(fe.validate(data.y, data.risk, cause=1, horizon=1, by=by, cause_names=names, n_resamples=0))
    page.evaluate(OPEN_ALL)
    assert page.evaluate(CLIPPED) == []


def test_the_keyboard_follows_links_opens_folds_and_downloads(show, tmp_path):
    page = show(samples.plain())
    for key in ("Tab", "Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert download.value.suggested_filename == "calibration-cause-1-by-time-1.svg"
    assert ElementTree.parse(download.value.path()).getroot().tag.endswith("svg")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.locator("details[open] > summary").inner_text() == "Groups of predicted risk"


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext on PATH")
def test_on_paper_headings_stay_with_their_content(show, tmp_path):
    page = show(samples.three_by_two_by_two())
    assert page.evaluate("document.documentElement.scrollHeight") < 11_000
    headings = set(page.locator("h2, h3, h4, caption").all_text_contents())
    headings |= set(page.locator("summary").evaluate_all("all => all.map(fold => fold.firstChild.textContent)"))
    page.pdf(path=tmp_path / "report.pdf", prefer_css_page_size=True)
    text = subprocess.run(["pdftotext", "-layout", tmp_path / "report.pdf", "-"], capture_output=True, text=True).stdout
    sheets = [[line.strip() for line in sheet.splitlines() if line.strip()] for sheet in text.split("\f")[:-1]]
    assert len(sheets) <= 24 and "Collins GS" in text and "Download" not in text
    for first, *lines, number in sheets:
        assert "cox, forest" in first and re.fullmatch(r"\d+ of \d+", number) and lines[-1] not in headings
