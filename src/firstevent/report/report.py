"""A finished report: tables and a description, from which every written form is made."""

import html
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd
lazy from matplotlib.axes import Axes

from firstevent.core.checks import check_choice, check_count
from firstevent.core.errors import InputError
from firstevent.core.predictions import Key
from firstevent.core.progress import stage
from firstevent.files.atomic import PathLike, check_outputs, make_folder, write_files, write_text
from firstevent.report import stored
from firstevent.report.contents import Contents, Row
from firstevent.report.tables import as_table
lazy from firstevent.plots.axes import as_file, draw
lazy from firstevent.report.document import FileNames
lazy from firstevent.report.figures import chart_of
lazy from firstevent.report.outline import outline
lazy from firstevent.report.page import render
lazy from firstevent.report.text import summary
lazy from firstevent.report.word import as_docx
lazy from firstevent.report.workbook import as_xlsx

FIGURE_FORMATS = ("pdf", "svg", "png", "tiff")
COLUMN_WIDTHS = {"single": 89, "double": 183}  # mm
NARROWEST, WIDEST = 60, 300


class Report:
    """The result of `validate`, `cross_validate`, `bootstrap_validate` or `pool`.

    It holds summaries only, and everything that it writes is made from `tables` and `about`. So a report reopened by
    `from_json` gives the same page, figures, Word file and workbook.

    Parameters
    ----------
    tables : dict of DataFrame
        A table may also be a list of dicts, which becomes a frame on first use.
    about : dict
    predictions : DataFrame, optional
    format : int
        The version of the JSON format, which tells the estimators that made the tables.

    Attributes
    ----------
    tables : dict of DataFrame
        Tables by name, whose rows start with ``model``, ``cause`` and ``horizon``. Each is also an attribute:
        ``report.metrics``, ``report.calibration``, ``report.contrasts``, ``report.findings``, …
    about : dict
        The population, the settings and the versions.
    predictions : DataFrame or None
        Each person's out-of-fold risks, after cross-validation. They are kept in memory only, and never written.

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 4, 5, 6, 7, 8], [1, 1, 2, 0, 1, 0, 2, 0])
    >>> report = fe.validate(y, [0.6, 0.5, 0.2, 0.3, 0.4, 0.1, 0.2, 0.1], cause=1, horizon=3)
    >>> report.rows("metrics", metric="observed")["value"].tolist()
    [0.25]
    >>> _ = report.to_json("report.json")
    >>> fe.Report.from_json("report.json").to_html() == report.to_html()
    True
    """

    def __init__(
        self,
        tables: Mapping[str, pd.DataFrame | list[Row]],
        about: dict[str, Any],
        predictions: Any = None,
        *,
        format: int = stored.FORMAT,
    ) -> None:
        self._tables: dict[str, Any] = dict(tables)
        self.about, self.predictions, self.format = about, predictions, format

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by name."""
        self._tables |= {name: self._table(name) for name in self._tables}
        return self._tables

    @tables.setter
    def tables(self, tables: Mapping[str, pd.DataFrame]) -> None:
        self._tables = dict(tables)

    def _table(self, name: str) -> pd.DataFrame:
        """Making every frame would be a fifth of a small report's time, and a simulation reads one or two."""
        if isinstance(self._tables[name], list):
            self._tables[name] = as_table(name, self._tables[name])
        return self._tables[name]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in (tables := vars(self).get("_tables", {})):
            raise AttributeError(f"a report has no {name!r}; its tables are {list(tables)}")
        return self._table(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._tables]

    @property
    def keys(self) -> list[Key]:
        """Each model, cause and horizon in the report."""
        return [Key(*row) for row in self.verdicts[list(Key._fields)].itertuples(index=False)]

    def rows(self, name: str, key: Key | None = None, **columns: Any) -> pd.DataFrame:
        """Select rows of a table.

        Parameters
        ----------
        name : str
            The table.
        key : Key, optional
            One of `keys`.
        **columns
            The value that each of some columns must have.

        Returns
        -------
        DataFrame
            Empty if the report has no such table.
        """
        table = self._table(name) if name in self._tables else as_table(name, [])
        for column, value in {**(key._asdict() if key else {}), **columns}.items():
            table = table[table[column] == value] if len(table) else table
        return table.reset_index(drop=True)

    def summary(self) -> str:
        """Which model leads, and each one's verdict, main figures and findings.

        Returns
        -------
        str
            Plain text, 100 characters wide.
        """
        return summary(self._contents())

    def to_json(self, path: PathLike | None = None) -> str:
        """Give the tables and `about` as JSON, at full precision.

        Parameters
        ----------
        path : str or path, optional
            A file to write.

        Returns
        -------
        str
        """
        return _written(stored.dumps(self.tables, self.about, self.format), path)

    @classmethod
    def from_json(cls, path: PathLike) -> Report:
        """Open a file that `to_json` wrote, in this release or an earlier one. This runs no code from the file.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        Report

        Raises
        ------
        InputError
            If the file is damaged, with the place and the nature of the damage, or is from a later release.
        """
        tables, about, version = stored.load(path)
        return cls(tables, about, format=version)

    def to_html(self, path: PathLike | None = None) -> str:
        """Give the report as one page, which needs no network and runs no script.

        Parameters
        ----------
        path : str or path, optional
            A file to write.

        Returns
        -------
        str
        """
        return _written(render(self._contents()), path)

    def to_docx(self, path: PathLike) -> None:
        """Write a Word document, with real tables, figures at 300 dpi, and Methods and Results to paste.

        Parameters
        ----------
        path : str or path
        """
        check_outputs([path])
        write_files({path: as_docx(self._contents())})

    def to_excel(self, path: PathLike) -> None:
        """Write a workbook: the report as a paper would round it, and then a sheet of numbers for each table.

        Parameters
        ----------
        path : str or path
        """
        check_outputs([path])
        write_files({path: as_xlsx(self._contents())})

    def plot(self, name: str, *, ax: Axes | None = None, **key: Any) -> Axes:
        """Draw one of the report's figures.

        Parameters
        ----------
        name : str
            "calibration", "roc", "decision_curve", "incidence", "calibration_in_time", "scores_in_time", "forest",
            "subgroups", "groupings", "censoring", "instability", "apparent_calibration", "ranking_levels", "accuracy"
            or "weighted_accuracy", if the report has its table.
        ax : matplotlib.axes.Axes, optional
            By default, those of a new figure.
        **key
            ``cause`` and ``horizon``, where the report has several. ``model`` is a name or a list; by default all
            share the figure. Some figures also take ``variable``, ``level``, ``metric`` or ``n_groups``.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> y, risk = fe.Outcome([1, 2, 3, 4], [1, 2, 1, 0]), np.array([0.6, 0.4, 0.3, 0.1])
        >>> report = fe.validate(y, {"a": risk, "b": risk / 2}, cause=1, horizon=3)
        >>> report.plot("roc", model="b").get_title()
        'ROC curve of b: cause 1 by time 3'
        """
        return draw(chart_of(self._contents(), name, **key), ax)

    def save_figures(
        self, folder: PathLike, format: str = "pdf", *, width: str | float = "single", dpi: int = 600
    ) -> list[Path]:
        """Write each figure of the page to a file that is named after what it shows.

        Parameters
        ----------
        folder : str or path
            It is made if need be. Files of the same names are replaced.
        format : {"pdf", "svg", "png", "tiff"}
            A PDF embeds TrueType fonts, which journals take.
        width : "single", "double" or float
            A journal's column, of 89 or 183 mm, or a width in mm.
        dpi : int
            The resolution of a PNG or TIFF file.

        Returns
        -------
        list of pathlib.Path
        """
        check_choice(format, "format", FIGURE_FORMATS)
        mm = COLUMN_WIDTHS.get(width) if isinstance(width, str) else width
        if not isinstance(mm, Real) or not NARROWEST <= float(mm) <= WIDEST:
            raise InputError(f"width needs 'single', 'double', or from {NARROWEST} to {WIDEST} mm, got {width!r}")
        check_count(dpi, "dpi", 72, 1200)
        make_folder(folder)
        contents, names, files = self._contents(), FileNames(), {}
        figures = outline(contents).figures()
        with stage("Figures", len(figures)) as step:
            for figure in figures:
                chart = chart_of(contents, figure.name, **figure.key)
                path = Path(folder, f"{names.of(chart.title, figure.models)}.{format}")
                files[path] = as_file(chart, format, float(mm) / 25.4, dpi)
                step.update(len(files))
        write_files(files)
        return list(files)

    def _contents(self) -> Contents:
        return Contents(self.tables, self.about, self.format)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        """In a notebook the page sits in a frame, so that its styles stay its own."""
        look = "width:100%;height:850px;border:0"
        page = self.to_html().replace("<head>", '<head><base href="about:srcdoc">', 1)  # keeps its links in the frame
        return f'<iframe title="Validation report" style="{look}" srcdoc="{html.escape(page)}"></iframe>'


def _written(text: str, path: PathLike | None) -> str:
    if path is not None:
        write_text(path, text)
    return text
