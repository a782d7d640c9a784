"""Long and wide tables of predicted curves, as arrays by cause."""

import re
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.arguments import argument
from firstevent.core.checks import non_negative, probabilities
from firstevent.core.errors import InputError
from firstevent.core.labels import factorise, in_order, plain_list
from firstevent.core.tables import as_table
from firstevent.core.types import Cause, Floats, Ints

_FIELDS = {"{cause}": "(?P<cause>.+?)", "{time}": r"(?P<time>(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"}


def read_long(
    table: Any, id: str, time: str, risk: str, cause: str | None, only_cause: Any, ids: Any
) -> tuple[dict[Cause, Floats], Floats]:
    """See `Curves.from_long`. Returns each cause's risks, as (people, times), and the times."""
    frame = _named(table)
    if absent := [name for name in (id, time, risk, cause) if name is not None and name not in frame.columns]:
        raise InputError(f"the table of curves lacks the columns {absent}; it has {list(frame.columns)}")
    if (cause is None) == (only_cause is None):
        raise InputError("the table of curves needs a column of causes, as cause, or its one cause, as causes")
    person, people = factorise(frame[id], f"column {id!r}")
    times, step = np.unique(non_negative(frame[time], f"column {time!r}"), return_inverse=True)
    if cause is None:
        kind, causes = np.zeros(len(frame), np.int64), [_one(only_cause)]
    else:
        kind, causes = factorise(frame[cause], f"column {cause!r}")
    shape, causes = (len(causes), len(people), len(times)), plain_list(causes)
    cell = np.ravel_multi_index((kind, person, step), shape)
    if (fault := _first_fault(cell, int(np.prod(shape)))) is not None:
        k, i, t = np.unravel_index(fault, shape)
        raise InputError(
            f"the table of curves needs one row for each person, cause and time, but has {np.sum(cell == fault)} for "
            f"{id} {plain_list(people)[i]!r}, cause {causes[k]!r} and time {times[t]:.12g}"
        )
    values = np.empty(shape)
    values.flat[cell] = probabilities(frame[risk], f"column {risk!r}")
    if ids is not None:
        values = values[:, _places(ids, people, id)]
    return {label: values[causes.index(label)] for label in in_order(causes)}, times


def _first_fault(cell: Ints, n_cells: int) -> int | None:
    """The first cell that is filled twice or not at all."""
    ordered = np.sort(cell)
    if (wrong := np.flatnonzero(ordered != np.arange(len(cell)))).size:
        return int(min(ordered[wrong[0]], wrong[0]))
    return None if len(cell) == n_cells else len(cell)


def _places(ids: Any, people: Any, name: str) -> Ints:
    """Where each of `ids` is among `people`; the text "7" finds the number 7."""
    row, wanted = factorise(ids, "ids")
    known = pd.Index([str(label) for label in plain_list(people)])
    wanted = [str(label) for label in plain_list(wanted)]
    if len(wanted) < len(row):
        raise InputError(f"ids needs each person once, but {wanted[np.bincount(row).argmax()]!r} is repeated")
    if not known.is_unique:
        raise InputError(f"column {name!r} spells {known[known.duplicated()][0]!r} both as a number and as text")
    places = known.get_indexer(pd.Index(wanted))
    if (lacking := np.flatnonzero(places < 0)).size:
        raise InputError(
            f"the table of curves lacks {len(lacking):,} of the people; the first is {name} {wanted[lacking[0]]!r}"
        )
    return places


def read_wide(table: Any, pattern: str, only_cause: Any) -> tuple[dict[Cause, Any], Floats]:
    """See `Curves.from_wide`. Returns each cause's risks, as (people, times), and the times."""
    frame = _named(table)
    by_cause: dict[Cause, dict[float, Any]] = {}
    for name, (cause, time) in wide_columns(frame.columns, pattern, only_cause).items():
        if by_cause.setdefault(cause, {}).setdefault(time, name) != name:
            raise InputError(f"the columns {by_cause[cause][time]!r} and {name!r} are of the same cause and time")
    times = sorted({time for columns in by_cause.values() for time in columns})
    risks: dict[Cause, Any] = {}
    for cause in in_order(by_cause):
        if lacking := [time for time in times if time not in by_cause[cause]]:
            raise InputError(f"the table of curves has no column for cause {cause!r} at time {lacking[0]:.12g}")
        columns = (probabilities(frame[name], f"column {name!r}") for name in map(by_cause[cause].get, times))
        values = np.column_stack(list(columns))
        risks[cause] = pd.DataFrame(values, frame.index) if isinstance(table, pd.DataFrame) else values
    return risks, np.array(times)


def wide_columns(names: Any, pattern: str, only_cause: Any = None) -> dict[Any, tuple[Cause, float]]:
    """The cause and the time of each of `names` that fits `pattern`."""
    if pattern.count("{time}") != 1 or pattern.count("{cause}") != (only_cause is None):
        raise InputError(
            f"{argument('pattern')} needs {{time}} once, and {{cause}} once unless causes names the one cause, "
            f"got {pattern!r}"
        )
    parts = re.split(r"(\{cause\}|\{time\})", pattern)
    expression = re.compile("".join(_FIELDS.get(part, re.escape(part)) for part in parts))
    found = {}
    for name in names:
        if match := expression.fullmatch(str(name)):
            cause = match["cause"] if only_cause is None else _one(only_cause)
            found[name] = int(cause) if str(cause).isdecimal() else cause, float(match["time"])
    if not found:
        raise InputError(f"{argument('pattern')} {pattern!r} fits none of the columns, which begin {list(names)[:10]}")
    return found


def _named(table: Any) -> pd.DataFrame:
    if not isinstance(frame := as_table(table), pd.DataFrame) or not len(frame):
        raise InputError("the table of curves needs named columns and at least one row")
    return frame


def _one(causes: Any) -> Cause:
    if len(labels := plain_list(causes)) != 1:
        raise InputError(f"causes needs the one cause that the table's risks are of, got {labels}")
    return labels[0]
