"""A figure as data: its axes and its marks. `svg` writes one for the page, and `axes` draws it with Matplotlib."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np

from firstevent.core.types import Floats

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY, LIGHT_GREY, INK = "#6B7280", "#E5E7EB", "#1F2937"
DOTTED, DASHED = (1, 1.6), (4, 3)

LARGEST = 1e100
"""Values beyond this are drawn at it, so that nothing overflows."""


@dataclass(frozen=True)
class Mark:
    """Something drawn at positions `x`. A `label` puts it in the legend; with no positions it is there alone."""

    x: Any
    _: KW_ONLY
    colour: str = COLOURS[0]
    label: str = ""


@dataclass(frozen=True)
class Line(Mark):
    """A line, broken wherever a value is NaN. With `step` each height holds until the next position."""

    y: Any
    dashes: tuple[float, ...] = ()
    width: float = 1.7
    step: bool = False
    marker: str = ""


@dataclass(frozen=True)
class Points(Mark):
    """Markers."""

    y: Any
    marker: str = "o"
    hollow: bool = False


@dataclass(frozen=True)
class Band(Mark):
    """The area between two lines."""

    low: Any
    high: Any
    opacity: float = 0.15
    step: bool = False


@dataclass(frozen=True)
class Bars(Mark):
    """Rectangles that start at `x` and are `width` wide."""

    width: float
    low: Any
    high: Any
    opacity: float = 1.0


@dataclass(frozen=True)
class Segments(Mark):
    """Straight pieces from (`x`, `y`) to (`x_end`, `y_end`), such as intervals."""

    y: Any
    x_end: Any
    y_end: Any
    width: float = 1.2
    opacity: float = 1.0
    dashes: tuple[float, ...] = ()


LAYERS = (Band, Bars, Segments, Line, Points)
"""From the back to the front."""


@dataclass(frozen=True)
class Axis:
    """An axis from `start` to `end`, with `ticks` that map positions to their text."""

    label: str
    start: float
    end: float
    ticks: Mapping[float, str]
    scale: Literal["linear", "log", "sqrt"] = "linear"

    def share(self, values: Any) -> Floats:
        """How far along the axis each value lies: 0 at its start and 1 at its end."""
        values = np.append(np.clip(np.asarray(values, float), -LARGEST, LARGEST), [self.start, self.end])
        if self.scale != "linear":
            values = np.sqrt(np.maximum(values, 0)) if self.scale == "sqrt" else np.log(np.maximum(values, 1e-300))
        return (values[:-2] - values[-2]) / (values[-1] - values[-2])


@dataclass(frozen=True)
class Counts:
    """Named rows of cells beneath a plot, at shares `at` of its width."""

    at: Sequence[float]
    rows: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Chart:
    """One figure.

    Attributes
    ----------
    aspect : the height of the plot over its width; None gives each tick of `y` a line of text
    strip, strip_label : histograms above the plot, with heights from 0 to 1
    beside : text to the right of each tick of `y`
    corner : where a legend covers least, if it has to go inside the plot
    """

    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    aspect: float | None = 0.68
    counts: Counts | None = None
    strip: Sequence[Band] = ()
    strip_label: str = ""
    beside: Sequence[str] = ()
    corner: str = "best"

    @property
    def legend(self) -> list[Mark]:
        """The marks that have a label."""
        return [mark for mark in self.marks if mark.label]

    @property
    def drawn(self) -> list[Mark]:
        """The marks that have positions, from the back to the front."""
        return [mark for kind in LAYERS for mark in self.marks if isinstance(mark, kind) and len(mark.x)]


def reference(x: Sequence[float], y: Sequence[float]) -> Line:
    """A dashed line of the ideal, such as that of perfect agreement."""
    return Line(x, y, DASHED, 1.0, colour=GREY)
