"""The tables that a plot is given, each with its own look, and the checks on them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from firstevent.core.errors import InputError
from firstevent.core.types import Floats
from firstevent.core.words import target_name
from firstevent.plots.chart import COLOURS, LARGEST, Band, Line

type Named[Result] = Result | Mapping[Any, Result]
"""One result, or several by name."""

# Markers and dashes repeat the distinction that colour makes.
MARKERS = ("o", "s", "^", "D", "v")
DASHES: tuple[tuple[float, ...], ...] = ((), (5, 1.5), (5, 1.5, 1, 1.5), (1, 1.2), (8, 2, 3, 2), (2.5, 2.5))
MOST_BANDS = 3
"""With more series than this, their intervals would hide the lines."""


class Series(NamedTuple):
    """A frame or dict of arrays, its name in the legend, and the number that gives it one look in every figure."""

    name: str
    number: int
    table: Any

    @property
    def colour(self) -> str:
        """Its colour."""
        return COLOURS[self.number % len(COLOURS)]

    @property
    def marker(self) -> str:
        """Its marker, in Matplotlib's notation."""
        return MARKERS[self.number % len(MARKERS)]

    @property
    def dashes(self) -> tuple[float, ...]:
        """The dashes of its line."""
        return DASHES[self.number % len(DASHES)]

    def columns(self, *names: str) -> list[Floats]:
        """Some of its columns, as numbers."""
        return [np.clip(np.asarray(self.table[name], float), -LARGEST, LARGEST) for name in names]

    def ascending(self, *names: str) -> Floats:
        """Some of its columns, in the order of the first."""
        columns = np.array(self.columns(*names))
        return columns[:, np.argsort(columns[0])]

    def line(self, x: Any, y: Any, unnamed: str = "", *, marked: bool = False, **more: Any) -> Line:
        """A line in its look, which the legend calls by its name, or else `unnamed`."""
        label = self.name or unnamed
        return Line(x, y, self.dashes, marker=self.marker * marked, colour=self.colour, label=label, **more)

    def band(self, x: Any, low: Any, high: Any, opacity: float, label: str = "") -> Band:
        """A band in its colour."""
        return Band(x, low, high, opacity, colour=self.colour, label=label)

    def nested_bands(self, x: Any, limits: Sequence[Any], pointwise: str, simultaneous: str) -> list[Band]:
        """A pointwise band and, given two more `limits`, a simultaneous one.

        That is two strips beside the first band, not one under it, so each band has the shade of its legend.
        """
        lower, upper, *outer = limits
        strips = [(outer[0], lower, 0.09, simultaneous), (upper, outer[1], 0.09, "")] if outer else []
        return [self.band(x, *each) for each in [(lower, upper, 0.24, pointwise), *strips]]


def numbered(tables: Mapping[str, Any]) -> list[Series]:
    """Named tables as series, in their order."""
    return [Series(name, number, table) for number, (name, table) in enumerate(tables.items())]


def named[Result](results: Named[Result], kinds: Any = object) -> dict[str, Result]:
    """One result, under an empty name, or several under theirs; each must be an instance of `kinds`."""
    by_name = {str(name): each for name, each in results.items()} if isinstance(results, Mapping) else {"": results}
    if not by_name or not all(isinstance(each, kinds) for each in by_name.values()):
        arrived = [type(each).__name__ for each in by_name.values()] or "an empty dict"
        raise InputError(f"this plot needs a result of its own kind, or a dict of them by name, got {arrived}")
    return by_name


def as_series(results: Mapping[str, Any]) -> list[Series]:
    """The tables of named results."""
    return numbered({name: each.table for name, each in results.items()})


def common_target(results: Iterable[Any], unit: str | None = None) -> str:
    """What results that share one title are about, such as "relapse by 5 years"."""
    targets = list(dict.fromkeys((each.cause, each.horizon) for each in results))
    if len(targets) > 1:
        raise InputError(f"one plot needs results for one cause and horizon, got {targets}")
    return target_name(*targets[0], unit)
