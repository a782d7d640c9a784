"""Redraw the manual's pictures of the demo's report. Needs Chromium on the path. Usage: manual_pictures.py [FOLDER]"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1] / "docs" / "images"
with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    report = Path(scratch, "report.html")
    subprocess.run([sys.executable, "-m", "firstevent", "demo", "--out", report], check=True, capture_output=True)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
    page = browser.new_page(viewport={"width": 1060, "height": 2200})
    page.goto(report.as_uri())
    plot = page.locator("figure > svg").first
    plot.screenshot(path=folder / "calibration.png")
    box = plot.bounding_box()
    top = {"x": 0, "y": 0, "width": 1060, "height": box["y"] + box["height"]}
    page.screenshot(path=folder / "report.png", clip=top)
