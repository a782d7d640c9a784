"""A report's document as one self-contained HTML page."""

import base64
import csv
import io
import math
import re
import zipfile
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from firstevent.core.words import printable
from firstevent.files.spelling import FORMULA
from firstevent.plots.svg import as_svg
from firstevent.report.contents import Contents, Row
from firstevent.report.document import Figure, FileNames, labelled_rows
from firstevent.report.figures import chart_of, description
from firstevent.report.outline import outline
from firstevent.report.questions.shared import MOST_DETAILED_KEYS

LARGEST_CSV = 60_000
"""A table of more bytes than this is offered as a ZIP file, which keeps the page of a large study small."""


class Download(NamedTuple):
    """A file that a link holds."""

    name: str
    address: str


def render(contents: Contents) -> str:
    """The page."""
    names, table_names = FileNames(), FileNames(contents.tables)

    def picture(figure: Figure) -> tuple[str, Download]:
        chart = chart_of(contents, figure.name, **figure.key)
        svg = as_svg(chart, description(chart))
        return svg, _download(f"{names.of(chart.title, figure.models)}.svg", svg.encode(), "image/svg+xml")

    page = _template().render(
        document=outline(contents),
        tables=[_csv_file(name, contents.rows(name)) for name in contents.tables if contents.has(name)],
        picture=picture,
        numbers_of=lambda table: _csv_file(table_names.of(table.caption), table.source),
        labelled_rows=labelled_rows,
        links_in_folds=contents.n_keys <= MOST_DETAILED_KEYS,  # each link holds a second copy
    )
    return page.encode(errors="replace").decode()  # a command line can pass half of a character


@cache
def _template() -> Template:
    options: dict[str, Any] = {"autoescape": True, "trim_blocks": True, "lstrip_blocks": True}
    environment = Environment(loader=PackageLoader("firstevent.report"), undefined=StrictUndefined, **options)
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["css_string"] = lambda text: "".join(f"\\{ord(letter):x} " for letter in printable(text))
    return environment.get_template("report.html")


def _csv_file(name: str, rows: Sequence[Row]) -> Download:
    text, lines = io.StringIO(), [list(rows[0]), *(list(row.values()) for row in rows)]
    csv.writer(text, lineterminator="\n").writerows(map(_csv_cell, line) for line in lines)
    content = text.getvalue().encode("utf-8-sig", "replace")
    if len(content) <= LARGEST_CSV:
        return _download(f"{name}.csv", content, "text/csv")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(f"{name}.csv"), content, zipfile.ZIP_DEFLATED)
    return _download(f"{name}.zip", packed.getvalue(), "application/zip")


def _csv_cell(cell: Any) -> Any:
    """A number to eight figures, and an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.8g}"
    return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell


def _download(name: str, content: bytes, media_type: str) -> Download:
    return Download(name, f"data:{media_type};base64,{base64.b64encode(content).decode()}")
