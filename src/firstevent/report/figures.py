"""A report's figures, drawn from its tables and returned as SVG."""

import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import matplotlib.style
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from firstevent import plots
from firstevent.core.predictions import Key
from firstevent.core.types import Cause
from firstevent.metrics.accuracy import AccuracyInTime
from firstevent.metrics.grouped import GroupedCalibration
from firstevent.metrics.result import TableResult
from firstevent.metrics.smooth import SmoothCalibration
from firstevent.plots import panels, style
from firstevent.plots.calibration_plot import axis_top
from firstevent.report.report import Report

MOST_SUBGROUPS_DRAWN = 24


class Picture(NamedTuple):
    """A figure's file name, its description for those who cannot see it, and its SVG."""

    name: str
    description: str
    svg: str


class Figures:
    """Draws the figures of one report."""

    def __init__(self, report: Report) -> None:
        self.report, self.unit, self._count = report, report.about["time_unit"], 0

    def _picture(self, name: str, draw: Callable[[Axes], Any], size: tuple[float, float]) -> Picture:
        self._count += 1
        settings = {"svg.fonttype": "none", "svg.hashsalt": str(self._count), "font.sans-serif": ["DejaVu Sans"]}
        with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the reader's browser supplies the letters
            figure = Figure(size)
            FigureCanvasAgg(figure)  # measures the text
            draw(ax := style.own_axes(figure))
            file = io.StringIO()
            figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        svg = file.getvalue()
        svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
        svg = re.sub(r"\s*\n\s*", " ", svg).replace("'DejaVu Sans', sans-serif", "Helvetica, Arial, sans-serif")
        return Picture(f"{self._count:02}-{name}.svg", ax.get_title().replace(r"\$", "$").replace("\n", " "), svg)

    def calibration(self, key: Key) -> Picture:
        """The groups and the smooth curve."""
        rows = self.report.rows
        grouped = GroupedCalibration(*key[1:], rows("calibration", key), dict(rows("distribution", key)))
        curve = rows("smooth", key)
        smooth = SmoothCalibration(*key[1:], curve, *(float("nan"),) * 4, 0) if len(curve) else None
        draw = partial(plots.calibration, grouped, smooth=smooth, time_unit=self.unit)
        return self._picture("calibration", draw, (5.2, 5.5))

    def groupings(self, key: Key) -> list[Picture]:
        """The same people in 5, 10 and 20 groups, on one scale."""
        rows = self.report.rows("groupings", key)
        tables = [table for _, table in rows.groupby("n_groups")] if len(rows) else []
        top = axis_top(tables)
        return [self._picture("grouping", partial(panels.grouping, table, top), (2.8, 2.95)) for table in tables]

    def censoring(self, key: Key) -> Picture:
        """Follow-up in each group of risk."""
        table = self.report.rows("censoring_by_group", key)
        return self._picture("censoring", lambda ax: panels.observation(table, ax), (4.8, 2.2))

    def subgroups(self, key: Key) -> list[Picture]:
        """Observed minus predicted risk in the largest subgroups."""
        table = self.report.rows("subgroups", key)
        if table.empty:
            return []
        table = table.nlargest(MOST_SUBGROUPS_DRAWN, "n").sort_index()
        size = (4.4, 0.4 + 0.3 * len(table))
        return [self._picture("subgroups", lambda ax: panels.subgroups(table, ax), size)]

    def instability(self, key: Key) -> list[Picture]:
        """How far risks move when the model is refitted."""
        table = self.report.rows("instability", key)
        if table.empty:
            return []
        result = TableResult(*key[1:], table)
        return [self._picture("instability", lambda ax: plots.instability(result, ax), (4.8, 4.8))]

    def _by_model(self, name: str, **columns: Any) -> dict[str, pd.DataFrame]:
        rows = self.report.rows(name, **columns)
        tables = {str(model): table for model, table in rows.groupby("model", sort=False)}
        return {"": tables["model"]} if list(tables) == ["model"] else tables

    def comparisons(self, cause: Cause, horizon: float) -> list[Picture]:
        """Every model's ROC curve and decision curve."""
        pictures = []
        for name, plot in [("roc", plots.roc), ("net_benefit", plots.decision_curve)]:
            tables = self._by_model(name, cause=cause, horizon=horizon)
            if results := {model: TableResult(cause, horizon, table) for model, table in tables.items()}:
                draw = partial(plot, results, time_unit=self.unit)
                pictures.append(self._picture(name.replace("_", "-"), draw, (4.5, 4.2)))
        return pictures

    def over_time(self, cause: Cause) -> list[Picture]:
        """Every model's AUC and Brier score against the horizon."""
        pictures = []
        for metric in ("auc", "brier"):
            if tables := self._by_model("scores_in_time", cause=cause, metric=metric):
                draw = partial(plots.scores_in_time, tables, time_unit=self.unit)
                pictures.append(self._picture(f"{metric}-over-time", draw, (4.8, 3.0)))
        return pictures

    def accuracy(self) -> list[Picture]:
        """Accuracy in time, as published and weighted."""
        tables, pictures = self._by_model("accuracy"), []
        for column, title in [
            ("accuracy", "Accuracy, leaving out the censored"),
            ("weighted_accuracy", "Accuracy, censoring-weighted"),
        ]:
            results = {
                model: AccuracyInTime(t[column].to_numpy(), t["horizon"].to_numpy()) for model, t in tables.items()
            }
            if any(table[column].notna().any() for table in tables.values()):
                draw = partial(self._draw_accuracy, results, title)
                pictures.append(self._picture(column.replace("_", "-"), draw, (4.8, 3.0)))
        return pictures

    def _draw_accuracy(self, results: dict[str, AccuracyInTime], title: str, ax: Axes) -> None:
        plots.accuracy_in_time(results, ax, time_unit=self.unit)
        style.finish(ax, title)

    def incidence(self) -> list[Picture]:
        """The observed curves."""
        table = self.report.rows("incidence")
        if table.empty:
            return []
        draw = partial(plots.incidence, table, time_unit=self.unit)
        return [self._picture("incidence", draw, (5.0, 3.2))]
