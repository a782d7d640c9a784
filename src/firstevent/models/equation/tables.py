"""An equation's tables of values by time, which may differ between strata, and the risks that hazard tables give."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from firstevent.core.arguments import row_name
from firstevent.core.checks import is_number
from firstevent.core.errors import InputError
from firstevent.core.precision import widened_scalar
from firstevent.core.ties import count_before, is_tied
from firstevent.core.types import Floats, Ints
from firstevent.models.formula.arithmetic import Columns, parse
from firstevent.models.formula.expression import Node


@dataclass(frozen=True, eq=False)
class Table:
    """Values at ascending `times`, for the people who meet `condition`, or for everyone."""

    times: Floats
    values: Floats
    condition: Node | None = None

    def at(self, times: Floats) -> Floats:
        """The values at `times`, which have to be among its own."""
        return self.values[count_before(self.times, times)]

    def holds(self, times: Floats) -> Any:
        """Whether each of `times` is among its own."""
        return is_tied(times, self.times[np.minimum(count_before(self.times, times), len(self.times) - 1)])


def read_tables(given: Any, name: str, check: Callable[[Any, str], Any]) -> list[Table]:
    """Read ``{time: value}``, or ``{condition: {time: value}}``; `check` returns each value as it is to be kept."""
    if not isinstance(given, Mapping) or not given:
        raise InputError(f"{name} needs a table of values by time, such as {{5: 0.08}}, got {given!r:.80}")
    if not all(isinstance(value, Mapping) for value in given.values()):
        return [_read_table(given, name, check, None)]
    return [
        _read_table(table, f"{name} where {condition}", check, parse(condition, f"a condition of {name}"))
        for condition, table in given.items()
    ]


def _read_table(given: Mapping[Any, Any], name: str, check: Callable[[Any, str], Any], condition: Node | None) -> Table:
    rows = sorted(((read_time(time, name), check(value, f"{name} at time {time}")) for time, value in given.items()))
    times = np.array([time for time, _ in rows])
    if not len(times) or is_tied(times[1:], times[:-1]).any():
        raise InputError(f"{name} needs at least one time, and each only once, got {list(given)[:20]}")
    return Table(times, np.array([value for _, value in rows]), condition)


def read_time(time: Any, name: str) -> float:
    """A positive time, which a file gives as text."""
    try:
        value = math.nan if isinstance(time, bool) else float(widened_scalar(time))
    except TypeError, ValueError, OverflowError:
        value = math.nan
    if not 0 < value < math.inf:
        raise InputError(f"{name} needs positive numbers as its times, got {time!r}")
    return value


def number_in(low: float, high: float, need: str) -> Callable[[Any, str], float]:
    """A check that a value is a finite number from `low` to `high`."""

    def check(value: Any, name: str) -> float:
        if not (is_number(value) and max(low, -1e300) <= value <= min(high, 1e300)):
            raise InputError(f"{name} needs {need}, got {value!r:.80}")
        return float(widened_scalar(value))

    return check


def by_condition(tables: Mapping[str, Any]) -> Any:
    """What `read_tables` takes, from tables by condition; the condition "" stands for everyone."""
    return tables.get("", tables)


def significant(values: Any, digits: int) -> Any:
    """A number, or an array, rounded to so many significant `digits`."""
    rounded = np.array([float(f"{value:.{digits}g}") for value in np.ravel(values)])
    return rounded.reshape(np.shape(values)) if np.ndim(values) else float(rounded[0])


def strata_of(tables: list[Table], columns: Columns) -> Ints | None:
    """For each row, the number of the one table whose condition it meets; None if one table is for everyone."""
    if not (conditions := [table.condition for table in tables if table.condition]):
        return None
    number, count = np.zeros(len(columns), np.intp), np.zeros(len(columns), np.intp)
    for k, condition in enumerate(conditions):
        meets = columns.evaluate(condition) != 0
        number, count = np.where(meets, k, number), count + meets
    if (count != 1).any():
        row = int(np.argmax(count != 1))
        raise InputError(
            f"the baseline needs everyone to meet exactly one of its conditions, but {row_name(row, len(count))} meets "
            f"{count[row]} of {[condition.source for condition in conditions[:20]]}"
        )
    return number


def interval_risks(hazards: Floats, steps: float | Floats) -> Floats:
    """Each cause's risk over an interval, given event-free survival to its start. Causes lie along the last axis.

    With h the sum of the causes' `hazards`, the chance of any event is ``1 − exp(−h)`` or, in m equal `steps`,
    ``1 − (1 − h/m)^m``. The causes share it in proportion to their hazards.
    """
    total = hazards.sum(axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_survival = np.where(np.isinf(steps), -total, steps * np.log1p(-np.minimum(total / steps, 1)))
    return hazards * (-np.expm1(log_survival) / np.where(total > 0, total, 1))[..., None]


def table_risks(relative: Floats, tables: list[Table], steps: Table | None, times: Floats) -> Floats:
    """Risks of shape (n, causes, times) from `relative` hazards and each cause's table of cumulative hazards.

    A hazard is constant between the times of its table.
    """
    ends = np.unique(np.concatenate([times, *(table.times[table.times < times[-1]] for table in tables)]))
    cumulative = [np.interp(ends, np.append(0, table.times), np.append(0, table.values)) for table in tables]
    counts = np.full(len(ends), np.inf)
    if steps is not None:
        counts = np.where(steps.holds(ends), steps.at(np.minimum(ends, steps.times[-1])), np.inf)
    risks, so_far = np.empty((*relative.shape, len(times))), np.zeros(relative.shape)
    for end, rise, count in zip(ends, np.diff(cumulative, axis=1, prepend=0).T, counts, strict=True):
        so_far += np.maximum(1 - so_far.sum(axis=1, keepdims=True), 0) * interval_risks(relative * rise, count)
        risks[:, :, times == end] = so_far[:, :, None]
    return risks
