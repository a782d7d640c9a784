"""What ``fit`` shows of a model besides its coefficients: its effects as figures, and its features' importance."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import firstevent as fe
from firstevent.cli.options import Fit
from firstevent.cli.terminal import say
from firstevent.core.errors import InputError
from firstevent.core.imputed import Imputed
from firstevent.core.outcome import Outcome
from firstevent.core.types import Cause
from firstevent.plots.explaining import effect_chart, schoenfeld_chart
from firstevent.report.document import FileNames
from firstevent.report.report import COLUMN_WIDTHS
lazy from firstevent.plots.axes import as_file

MOST_FIGURES, DPI = 200, 600


def importance_table(model: Any, X: pd.DataFrame, y: Outcome, causes: Sequence[Cause], options: Fit) -> pd.DataFrame:
    """The permutation importance of each feature, for each cause and horizon."""
    seed = options.seed
    tables = {
        (cause, horizon): fe.permutation_importance(model, X, y, cause=cause, horizon=horizon, random_state=seed).table
        for cause in causes
        for horizon in options.horizons or []
    }
    return pd.concat(tables, names=["cause", "horizon"]).reset_index(["cause", "horizon"])


def figure_files(model: Any, X: Any, y: Outcome, causes: Sequence[Cause], options: Fit) -> dict[Path, bytes]:
    """The content of each figure, by its path."""
    X = X[0] if isinstance(X, Imputed) else X  # the people over whom risks are averaged
    effects = [(name, cause, horizon) for name in X for cause in causes for horizon in options.horizons or []]
    residuals = list(_residuals(model, causes))
    if not 0 < (count := len(effects) + len(residuals)) <= MOST_FIGURES:
        remedy = "Give fewer features or horizons, or one --cause" if count else "Give --horizon, and some features"
        raise InputError(f"--figures needs from 1 to {MOST_FIGURES} figures to draw, got {count:,}. {remedy}")
    unit, kind = options.outcome.time_unit, options.figure_format or "pdf"
    charts = [(chart := schoenfeld_chart(table, False, unit), chart.title) for table in residuals]
    for name, cause, horizon in effects:
        chart = effect_chart(fe.partial_effect(model, X, name, cause=cause, horizon=horizon, weight=y.weight), unit)
        charts.append((chart, f"{chart.title} against {name}"))
    names, folder, inches = FileNames(), Path(str(options.figures)), COLUMN_WIDTHS["single"] / 25.4
    return {folder / f"{names.of(title)}.{kind}": as_file(chart, kind, inches, DPI) for chart, title in charts}


def _residuals(model: Any, causes: Sequence[Cause]) -> Iterator[pd.DataFrame]:
    """The scaled Schoenfeld residuals of each cause and term."""
    if not hasattr(model, "schoenfeld_residuals"):
        return
    if model.summary()["se"].isna().any():
        say("This model has no standard errors, so its Schoenfeld residuals are not drawn.")
        return
    table = model.schoenfeld_residuals()
    yield from (part for _, part in table[table["cause"].isin(causes)].groupby(["cause", "term"], sort=False))
