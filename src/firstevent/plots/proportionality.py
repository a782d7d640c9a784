"""Whether a hazard ratio changes with time."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from firstevent.core.errors import InputError
from firstevent.core.types import Cause
from firstevent.core.words import cause_name
from firstevent.plots.axes import draw
from firstevent.plots.chart import (
    COLOURS,
    DASHED,
    INK,
    Band,
    Chart,
    Line,
    Points,
    extent,
    linear_axis,
    plain_tick,
    time_label,
)

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MOST_POINTS, _PALE = 600, "#B4BAC4"


def schoenfeld(
    residuals: pd.DataFrame,
    *,
    cause: Cause | None = None,
    term: str | None = None,
    points: bool = True,
    ax: Axes | None = None,
    time_unit: str | None = None,
) -> Axes:
    """Draw one term's scaled Schoenfeld residuals against time, with a smooth curve through them.

    The curve estimates the log hazard ratio at each time. Under proportional hazards it stays near the fitted line.

    Parameters
    ----------
    residuals : DataFrame
        From a Cox or Fine–Gray model's ``schoenfeld_residuals``.
    cause, term : optional
        Which to draw. Each may be left out if the table holds only one.
    points : bool
        Show the residuals, or up to 600 evenly spaced ones. Each is one patient's; without them the curve is larger.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    time_unit : str, optional
        For the label of the axis.

    Returns
    -------
    matplotlib.axes.Axes

    References
    ----------
    Grambsch and Therneau, Biometrika 1994;81:515.

    Examples
    --------
    >>> X, y = fe.datasets.load_mgus2(return_X_y=True)
    >>> residuals = fe.CauseSpecificCox().fit(X, y).schoenfeld_residuals()
    >>> fe.plots.schoenfeld(residuals, cause=2, term="age", time_unit="months").get_ylabel()
    'Log hazard ratio'
    """
    if "residual" not in getattr(residuals, "columns", ()):
        arrived = type(residuals).__name__
        raise InputError(f"residuals needs the table from a model's schoenfeld_residuals(), got {arrived}")
    return draw(schoenfeld_chart(_one(_one(residuals, "cause", cause), "term", term), points, time_unit), ax)


def schoenfeld_chart(table: pd.DataFrame, points: bool, time_unit: str | None) -> Chart:
    """The residuals of one cause and term."""
    shown = table.iloc[np.linspace(0, len(table) - 1, min(len(table), MOST_POINTS)).round().astype(int)]
    x, coef = shown["transformed_time"].to_numpy(), table["coef"].iloc[0]
    marks = [
        Band(x, shown["lower"], shown["upper"], 0.25),
        Line(x[[0, -1]], [coef, coef], DASHED, 1.2, colour=INK, label="Fitted"),
        Line(x, shown["smooth"], colour=COLOURS[0], label="Smoothed"),
        *([Points(x, shown["residual"], ".", colour=_PALE, label="Residual")] if points else []),
    ]
    heights = extent([shown["lower"], shown["upper"], [coef], shown["residual"] if points else []])
    across = linear_axis(time_label(time_unit), *extent([x], 0.02))
    if not np.array_equal(x, shown["time"]):
        times = np.unique(
            [float(f"{time:.2g}") for time in np.interp(np.linspace(x[0], x[-1], 13)[1::2], x, shown["time"])]
        )
        across = replace(across, ticks={float(np.interp(t, shown["time"], x)): plain_tick(t) for t in times.tolist()})
    title = f"Effect of {table['term'].iloc[0]} on {cause_name(table['cause'].iloc[0])} over time"
    return Chart(title, across, linear_axis("Log hazard ratio", *heights), marks)


def _one(table: pd.DataFrame, name: str, wanted: Any) -> pd.DataFrame:
    labels = table[name].astype(str)
    offered = labels.unique().tolist()
    if str(wanted) not in offered and not (wanted is None and len(offered) == 1):
        raise InputError(f"{name} needs one of {offered[:30]}, got {wanted!r}")
    return table if wanted is None else table[labels == str(wanted)]
