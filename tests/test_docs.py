"""The manual's examples run, and it covers the public names and the findings."""

import re
from pathlib import Path

import pytest
from matplotlib import pyplot

from firstevent.findings.checks import CHECKS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = {
    str(page.relative_to(ROOT)): re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S) for page in PAGES
}


@pytest.mark.parametrize("page", [page for page, blocks in EXAMPLES.items() if blocks])
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for block in EXAMPLES[page]:
        exec(compile(block, page, "exec"), namespace)
    pyplot.close("all")


def test_every_finding_has_an_entry():
    assert set(re.findall(r"^### (.*)", (ROOT / "docs" / "findings.md").read_text("utf-8"), re.M)) == set(CHECKS)
