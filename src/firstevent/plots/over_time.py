"""Mean predicted against observed incidence, at all times."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from firstevent.core.errors import InputError
from firstevent.core.words import cause_name
from firstevent.plots.axes import draw
from firstevent.plots.chart import (
    DASHED,
    GREY,
    Band,
    Chart,
    Line,
    Mark,
    Series,
    extent,
    linear_axis,
    plain_tick,
    time_label,
)
from firstevent.plots.curves import MOST_BANDS
from firstevent.plots.results import as_series, named

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def calibration_in_time(
    result: Any | Mapping[Any, Any], ax: Axes | None = None, *, time_unit: str | None = None
) -> Axes:
    """Draw the observed incidence less the mean prediction against time, with its bands.

    Parameters
    ----------
    result : CalibrationInTime, or a dict of them by name
        What `firstevent.calibration_in_time` returns.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    time_unit : str, optional
        For the axis.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> y = fe.Outcome([1, 2, 3, 4, 5, 6], [1, 2, 1, 0, 1, 0])
    >>> curves = fe.Curves(np.tile([0.1, 0.3, 0.5], (6, 1)), [1, 3, 5], causes=[1])
    >>> fe.plots.calibration_in_time(fe.calibration_in_time(y, curves, cause=1)).get_title()
    'Calibration over time: cause 1'
    """
    results: dict[str, Any] = named(result)
    if not all({"time", "difference"} <= set(getattr(each, "table", ())) for each in results.values()):
        arrived = [type(each).__name__ for each in results.values()]
        raise InputError(f"this plot needs a result of its own kind, or a dict of them by name, got {arrived}")
    if len(causes := list(dict.fromkeys(each.cause for each in results.values()))) > 1:
        raise InputError(f"one plot needs results for one cause, got {causes}")
    series = as_series(results)
    return draw(calibration_in_time_chart(f"Calibration over time: {cause_name(causes[0])}", series, time_unit), ax)


def calibration_in_time_chart(title: str, gaps: Sequence[Series], unit: str | None) -> Chart:
    """Each table's ``difference``. A lone one has both its bands, and a few have their simultaneous ones."""
    x = linear_axis(time_label(unit), *extent((each.table["time"] for each in gaps), 0))
    lines: list[Mark] = [Line([x.start, x.end], [0, 0], DASHED, 1, colour=GREY)]
    bands: list[Band] = []
    for each in gaps:
        time, gap, lower, upper = each.columns("time", "difference", "lower", "upper")
        lines.append(Line(time, gap, label=each.name or "Observed − predicted", **each.look))
        has_band = bool("band_lower" in each.table and np.isfinite(each.columns("band_lower")[0]).any())
        low, high = each.columns("band_lower", "band_upper") if has_band else (lower, upper)
        if len(gaps) == 1:
            bands.append(Band(time, lower, upper, 0.24, colour=each.colour, label="Pointwise band"))
            if has_band:
                bands.append(Band(time, low, lower, 0.09, colour=each.colour, label="Simultaneous band"))
                bands.append(Band(time, upper, high, 0.09, colour=each.colour))
        elif len(gaps) <= MOST_BANDS:
            label = f"{'Simultaneous' if has_band else 'Pointwise'} band" * (each is gaps[0])
            bands.append(Band(time, low, high, 0.1, colour=each.colour, label=label))
    reach = [
        [0],
        *(each.table["difference"] for each in gaps),
        *(end for band in bands for end in (band.low, band.high)),
    ]
    y = linear_axis("Observed − predicted, points", *extent(reach), lambda share: plain_tick(100 * share))
    return Chart(title, x, y, [*lines, *bands])
