"""A figure as data: its axes and its marks. `svg` writes one for the page, and `axes` draws it with Matplotlib."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from firstevent.core.types import Floats

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers and dashes repeat the distinction.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v")
DASHES: tuple[tuple[float, ...], ...] = ((), (5, 1.5), (5, 1.5, 1, 1.5), (1, 1.2), (8, 2, 3, 2), (2.5, 2.5))
GREY, LIGHT_GREY, INK = "#6B7280", "#E5E7EB", "#1F2937"
DOTTED, DASHED = (1, 1.6), (4, 3)

LARGEST = 1e100
"""Values beyond this are drawn at it, so that nothing overflows."""

Columns = Any
"""A data frame, or a dict of arrays."""


class Series(NamedTuple):
    """A table to draw, its name in the legend, and the number that gives it the same look in every figure."""

    name: str
    number: int
    table: Columns

    @property
    def colour(self) -> str:
        """Its colour."""
        return COLOURS[self.number % len(COLOURS)]

    @property
    def marker(self) -> str:
        """Its marker, in Matplotlib's notation."""
        return MARKERS[self.number % len(MARKERS)]

    @property
    def look(self) -> dict[str, Any]:
        """The colour and dashes of its line."""
        return {"colour": self.colour, "dashes": DASHES[self.number % len(DASHES)]}

    def columns(self, *names: str) -> list[Floats]:
        """Some of its columns, as numbers."""
        return [np.clip(np.asarray(self.table[name], float), -LARGEST, LARGEST) for name in names]

    def ascending(self, *names: str) -> Floats:
        """Some of its columns, in the order of the first."""
        columns = np.array(self.columns(*names))
        return columns[:, np.argsort(columns[0])]


def numbered(tables: Mapping[str, Columns]) -> list[Series]:
    """Named tables as series, in their order."""
    return [Series(name, number, table) for number, (name, table) in enumerate(tables.items())]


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


def plain_tick(value: float) -> str:
    """A number on an axis."""
    return f"{value:,.10g}".replace("-", "−")


def percent_tick(share: float) -> str:
    """A share on an axis."""
    return f"{plain_tick(100 * share)}%"


def round_step(span: float, most: int) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that cuts `span` into at most `most` steps."""
    power = 10.0 ** math.floor(math.log10(span / most))
    return next(factor * power for factor in (1, 2, 5, 10) if span / (factor * power) <= most + 1e-9)


def linear_axis(label: str, start: float, end: float, write: Callable[[float], str] = plain_tick) -> Axis:
    """An axis with round ticks."""
    if not end - start > 1e-12 * max(abs(start), 1 / LARGEST):
        end = start + max(abs(start), 1.0)
    step = round_step(end - start, 6)
    multiples = range(math.ceil(start / step - 1e-9), math.floor(end / step + 1e-9) + 1)
    ticks = [float(f"{k * step:.12g}") for k in multiples]
    return Axis(label, start, end, {tick: write(tick) for tick in ticks})


def extent(columns: Iterable[Any], margin: float = 0.05) -> tuple[float, float]:
    """The range of all the finite values, widened at both ends by a share `margin` of itself."""
    values = np.concatenate([np.empty(0), *(np.ravel(np.asarray(column, float)) for column in columns)])
    values = np.clip(values[np.isfinite(values)], -LARGEST, LARGEST)
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    room = margin * (high - low or abs(high) or 1.0)
    return low - room, high + room


def time_label(unit: str | None, name: str = "Time") -> str:
    """The label of an axis of time."""
    return f"{name} ({unit})" if unit else name


def count_text(count: float) -> str:
    """A count in at most five characters; a dash if it is withheld."""
    if math.isnan(count):
        return "–"
    if count >= 999_500:
        return f"{count / 1e6:.3g}M"
    return f"{count / 1e3:.3g}k" if count >= 10_000 else f"{count:,.0f}"


def identity(top: float) -> Line:
    """The line of perfect agreement."""
    return Line([0, top], [0, top], DASHED, 1.0, colour=GREY)
