"""The page in a real browser."""

import os
import shutil
from xml.etree import ElementTree

import pandas as pd
import pytest

import firstevent as fe
import reference

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs chromium on PATH")
def test_page_works_offline_on_a_phone(tmp_path):
    from playwright.sync_api import sync_playwright

    valid = reference.cohort("rotterdam").valid
    risks = {(f"{model}_with_a_very_long_name" * 2, 1, 3617): valid[f"risk_{model}_1_3617"] for model in ("csc", "fg")}
    report = fe.validate(valid, risks, by=valid.hormon, n_resamples=20)
    report.to_html(path := tmp_path / "report.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport={"width": 360, "height": 740})
        problems, requests = [], []
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        for summary in page.locator("summary").all():
            summary.click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.locator("figure svg").first.bounding_box()["width"] > 300
        saved, figure = {}, page.locator("figure a").first.get_attribute("download")
        for name in ("metrics.csv", figure):
            with page.expect_download() as download:
                page.locator(f'a[download="{name}"]').click()
            download.value.save_as(saved.setdefault(name, tmp_path / download.value.suggested_filename))
        browser.close()
    assert problems == []
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert pd.read_csv(saved["metrics.csv"]).value.tolist() == pytest.approx(report.metrics.value.tolist())
    assert ElementTree.parse(saved[figure]).getroot().tag.endswith("svg")
