"""Checks on what a plot is given."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from firstevent.core.errors import InputError
from firstevent.core.words import target_name
from firstevent.plots.chart import Series, numbered

Result = TypeVar("Result")


def named(results: Result | Mapping[Any, Result], kinds: Any = object) -> dict[str, Result]:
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
