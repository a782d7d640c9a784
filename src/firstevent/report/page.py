"""A report as one self-contained HTML page."""

import base64
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from firstevent.core import words
from firstevent.metrics.grouped import is_sparse
from firstevent.metrics.scores import FEWEST_CASES
from firstevent.report import text
from firstevent.report.figures import Figures
from firstevent.report.report import Report, records


def render(report: Report) -> str:
    """Fill in the template."""
    loader = PackageLoader("firstevent.report")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {name: getattr(words, name) for name in ("number", "percent", "points", "p_value")}
    environment.filters["sentence"] = lambda clause: clause[:1].upper() + clause[1:]

    def rows(name: str, key: Any = None, **columns: Any) -> list[dict[str, Any]]:
        return records(report.rows(name, key, **columns))

    environment.globals |= {
        "report": report,
        "about": report.about,
        "figures": Figures(report),
        "text": text,
        "words": words,
        "records": rows,
        "metrics": lambda name, key: {row["metric"]: row for row in rows(name, key)},
        "fewest_cases": FEWEST_CASES,
        "is_sparse": is_sparse,
        "csv": lambda table: data_address(spreadsheet_safe(table).to_csv(index=False).encode("utf-8-sig"), "text/csv"),
        "svg": lambda picture: data_address(picture.svg.encode(), "image/svg+xml"),
    }
    keys = report.keys
    targets, causes = dict.fromkeys(key[1:] for key in keys), dict.fromkeys(key.cause for key in keys)
    return environment.get_template("report.html").render(keys=keys, targets=list(targets), causes=list(causes))


def spreadsheet_safe(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""

    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    labels = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    return table.assign(**{str(name): pd.Series(map(as_text, table[name]), dtype=object) for name in labels})


def data_address(content: bytes, media_type: str) -> str:
    """A link that holds its own file."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
