"""The time and size of a report's page and files, from one column of risks to fifty.

No peer writes such a page; the whole command is timed beside R in command_line.py. Each page is checked against that of
the reopened JSON. Usage: page.py [--large], which adds ten times as many models, and 500 centres.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import firstevent as fe
import harness

FIRST_PAGE = """
import sys, time, firstevent as fe
fe.validate  # imports what the statistics need
report, start = fe.Report.from_json(sys.argv[1]), time.perf_counter()
report.to_html()
print(time.perf_counter() - start)
"""


def report_of(n_models, n_causes=1, n_horizons=1, n_centres=0, n=1000):
    _, duration, event, risk = harness.simulate(n, 0)
    rng = np.random.default_rng(1)
    risks = {
        (f"model {model}", cause, horizon): np.clip(risk * horizon * np.exp(rng.normal(0, 0.2, n)), 0, 0.99)
        for model in range(n_models)
        for cause in range(1, n_causes + 1)
        for horizon in np.linspace(1, 0.4, n_horizons).tolist()
    }
    return fe.validate(fe.Outcome(duration, event), risks, centre=np.arange(n) % n_centres if n_centres else None)


def page_row(name, report, folder):
    seconds, page = harness.timed(report.to_html, budget=1.0)
    report.to_json(path := folder / "report.json")
    first = subprocess.run([sys.executable, "-c", FIRST_PAGE, path], capture_output=True, text=True, check=True).stdout
    assert fe.Report.from_json(path).to_html() == page
    harness.print_row(name, float(first), seconds, len(page.encode()) / 1e6, page.count("<figure>"))


def main(folder):
    one = report_of(1)
    reports = {
        "1 column of risks": one,
        "3 models × 2 causes × 2 horizons": report_of(3, 2, 2),
        "50 models (target: 4 s, 4 MB)": report_of(50),
        "5 models × 2 causes × 5 horizons (the same)": report_of(5, 2, 5),
        "1 model × 2 causes × 25 horizons (the same)": report_of(1, 2, 25),
        "1 column in 50 centres": report_of(1, n_centres=50, n=10_000),
    }
    if "--large" in sys.argv:
        reports |= {
            "50 models × 10 horizons": report_of(50, 1, 10),
            "500 centres": report_of(1, n_centres=500, n=100_000),
        }
    harness.print_header("Page", "First, with its imports (s)", "Warm (s)", "MB", "Figures")
    for name, report in reports.items():
        page_row(name, report, folder)
    print()
    harness.print_header("File, for 1 column of risks", "Seconds")
    for method, name in [(one.to_docx, "a.docx"), (one.to_excel, "a.xlsx"), (one.save_figures, "figures")]:
        harness.print_row(f"`{method.__name__}`", harness.timed(lambda: method(folder / name), budget=0)[0])  # noqa: B023


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
