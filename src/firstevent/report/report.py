"""A finished report: tables and a description, from which the JSON, the page and the summary are all written."""

import html
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.errors import InputError
from firstevent.core.predictions import Key
from firstevent.files.atomic import PathLike, write_text

FORMAT = 1
_COLUMNS_WHEN_EMPTY = {
    "contrasts": ["reference", "metric", "value", "se", "lower", "upper", "p_value"],
    "findings": ["code", "severity", "message"],
}
_TEXT_COLUMNS = {"model", "cause", "note"}


class Report:
    """The result of `validate`, `cross_validate` or `bootstrap_validate`.

    Attributes
    ----------
    tables : pandas frames by name, whose rows start with ``model``, ``cause`` and ``horizon``. Each is also an
        attribute: ``report.metrics``, ``report.calibration``, ``report.contrasts``, ``report.findings``, …
    about : the population, the settings and the versions
    """

    def __init__(self, tables: Mapping[str, pd.DataFrame], about: dict[str, Any]) -> None:
        self.tables, self.about = dict(tables), about

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in (tables := vars(self).get("tables", {})):
            raise AttributeError(f"a report has no {name!r}; its tables are {list(tables)}")
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    @property
    def keys(self) -> list[Key]:
        """Each model, cause and horizon in the report."""
        return [Key(*row) for row in self.tables["verdicts"][list(Key._fields)].itertuples(index=False)]

    def rows(self, name: str, key: Key | None = None, **columns: Any) -> pd.DataFrame:
        """The rows of a table that have the given key and column values; none if there is no such table."""
        table = self.tables.get(name, as_table(name, []))
        for column, value in {**(key._asdict() if key else {}), **columns}.items():
            table = table[table[column] == value] if len(table) else table
        return table.reset_index(drop=True)

    def to_json(self, path: PathLike | None = None) -> str:
        """Return the report as JSON, at full precision, and write it to `path` if one is given."""
        tables = {
            name: [{column: _plain(cell) for column, cell in row.items()} for row in records(table)]
            for name, table in self.tables.items()
        }
        text = json.dumps({"format": FORMAT, **tables, "about": self.about}, allow_nan=False) + "\n"
        return _written(text, path)

    @classmethod
    def from_json(cls, path: PathLike) -> "Report":
        """Open a file that `to_json` wrote, in this release or an earlier one."""
        try:
            content = json.loads(Path(path).read_bytes())
            found, about = content.pop("format"), content.pop("about")
            if found == FORMAT and content["verdicts"]:
                return cls({name: as_table(name, rows) for name, rows in content.items()}, about)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is not a readable firstevent report: {error!r}") from None
        raise InputError(f"{path} has report format {found!r}, and this release reads format {FORMAT}; upgrade it")

    def to_html(self, path: PathLike | None = None) -> str:
        """Return the report as one self-contained page, and write it to `path` if one is given."""
        from firstevent.report.page import render

        return _written(render(self), path)

    def summary(self) -> str:
        """The verdicts, main figures and findings, as plain text."""
        from firstevent.report.text import summary

        return summary(self)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        """In a notebook the page sits in a frame, so that its styles stay its own."""
        look = "width:100%;height:850px;border:0"
        return f'<iframe title="Validation report" style="{look}" srcdoc="{html.escape(self.to_html())}"></iframe>'


def as_table(name: str, rows: Any) -> pd.DataFrame:
    """A list of dicts as a report's table: the key's columns first, and NaN for a missing number."""
    names = dict.fromkeys([*Key._fields, *(() if rows else _COLUMNS_WHEN_EMPTY.get(name, ()))])
    for row in rows:
        names.update(row)
    columns: dict[str, Any] = {}
    for column in names:
        cells = [row.get(column) for row in rows]
        if column in _TEXT_COLUMNS:
            columns[column] = pd.Series(np.array([_plain(cell) for cell in cells], object), dtype=object, copy=False)
        else:
            cells = [np.nan if cell is None or cell == -math.inf else cell for cell in cells]
            columns[column] = cells if any(isinstance(cell, str) for cell in cells[:1]) else np.array(cells)
    return pd.DataFrame(columns, copy=False)


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows of `table` as dicts of built-in values."""
    names = table.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in table.to_numpy(object).tolist()]


def _plain(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def _written(text: str, path: PathLike | None) -> str:
    if path is not None:
        write_text(path, text)
    return text
