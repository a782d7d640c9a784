"""Recognising the outcome among the covariates, whatever its columns are called."""

import math
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.checks import as_array
from firstevent.core.errors import InputError
from firstevent.core.outcome import Outcome
from firstevent.core.types import Bools, Floats, Ints

_EVIDENCE = 20.0
"""A match counts if fewer than one in exp(20) orderings of the rows would give it, so small tables are let through."""

_MOST_LEVELS = 20
_FIRST_LOOK, _LOOKS = 64, (256, 8192, math.inf)
"""Nearly every column is cleared by a look at a few rows."""


def outcome_columns(table: Any, y: Outcome) -> dict[int, str]:
    """The position of each column of `table`, a result of `as_table`, that gives the outcome away; and how it does.

    Such a column rises or falls in step with the duration, as it would in another unit or rounded; or it is the
    event in other codes, an indicator of some events, or missing for just some events.
    """
    times = [y.duration] if y.entry is None else [y.duration, y.duration - y.entry]
    if not (found := dict.fromkeys(_suspects(table, times, y.code), "")):
        return {}
    for look in _LOOKS:
        rows = slice(None, None, max(1, int(len(y) // look)))
        whole = rows.step == 1
        part = pd.DataFrame(table, copy=False).iloc[rows, list(found)]
        kinds = {
            j: _kind(str(name), column, [time[rows] for time in times], y.code[rows], whole)
            for j, (name, column) in zip(found, part.items(), strict=True)
        }
        found = {j: kind for j, kind in kinds.items() if kind}
        if whole or not found:
            break
    return found


def without_outcome(table: Any, y: Outcome) -> tuple[Any, list[str]]:
    """`table` without the columns that give the outcome away, and their names. An array then becomes a frame."""
    if not (found := outcome_columns(table, y)):
        return table, []
    frame = _named(table)
    return frame.drop(columns=frame.columns[list(found)]), [str(frame.columns[j]) for j in found]


def refuse_outcome_columns(table: Any, y: Outcome, name: str = "the model") -> None:
    """Raise if `table` gives the outcome away. A model that is shown the outcome predicts it, and is useless."""
    if found := outcome_columns(table, y):
        names = _named(table).columns
        listed = " and ".join(f"its column {str(names[j])!r} is the outcome itself ({how})" for j, how in found.items())
        raise InputError(f"{name} needs covariates only, but {listed}; drop {'it' if len(found) == 1 else 'them'}")


def _named(table: Any) -> pd.DataFrame:
    return table if isinstance(table, pd.DataFrame) else pd.DataFrame(table).add_prefix("x")


def _suspects(table: Any, times: list[Floats], event: Ints) -> list[int]:
    """The columns that are not cleared by a look at a few rows of all the numeric ones at once."""
    rows = slice(None, None, max(1, len(event) // _FIRST_LOOK))
    if isinstance(table, pd.DataFrame):
        numeric = np.array([dtype.kind in "biuf" for dtype in table.dtypes], bool)
        part = table.iloc[rows] if numeric.all() else table.iloc[rows, numeric]
        values = part.to_numpy(np.float64, na_value=np.nan)
    else:
        numeric = np.full(table.shape[1], table.dtype.kind in "biuf")
        values = table[rows][:, numeric].astype(np.float64)
    event = event[rows]

    by_event = np.argsort(event)
    same_event = (event[by_event][1:] == event[by_event][:-1])[:, None]
    cleared = ~np.isnan(values).any(axis=0) & (same_event & (values[by_event][1:] != values[by_event][:-1])).any(axis=0)

    by_value = np.argsort(values, axis=0)
    ordered = np.take_along_axis(values, by_value, axis=0)
    same_value, other_event = ordered[1:] == ordered[:-1], event[by_value][1:] != event[by_value][:-1]
    cleared &= ((~same_value).sum(axis=0) >= _MOST_LEVELS) | (same_value & other_event).any(axis=0)

    for time in times:
        time = time[rows].astype(np.float32)
        by_time = np.argsort(time)
        later = np.diff(time[by_time]) > 0
        before, after = values[by_time][:-1][later], values[by_time][1:][later]
        cleared &= (after > before).any(axis=0) & (after < before).any(axis=0)
    numeric[numeric] = cleared
    return np.flatnonzero(~numeric).tolist()


def _kind(name: str, column: pd.Series, times: list[Floats], event: Ints, decide: bool) -> str:
    """How `column` gives the outcome away, if it does. Unless it is to `decide`, any match counts, however likely."""
    try:
        level, labels = pd.factorize(column, use_na_sentinel=False)
    except TypeError:  # cells such as lists, which only the model can read
        return ""
    if len(labels) == 1 and decide:
        return ""
    if _determines(event, level) and (not decide or name == "event" or _log_orderings(level) > _EVIDENCE):
        return "it separates the events"
    if len(labels) <= _MOST_LEVELS and _determines(level, event):
        choices = len(labels) * math.log(event.max() + 1)
        if not decide or _log_orderings(event) - choices > _EVIDENCE:
            return "it separates the events"
    known = column.notna().to_numpy()
    if not known.all() and _determines(event, known) and (not decide or _log_orderings(known) > _EVIDENCE):
        return "it is missing for some events and no others"
    if column.dtype.kind not in "biuf" and pd.api.types.infer_dtype(column) not in ("floating", "mixed-integer-float"):
        if column.dtype.kind != "m":
            return ""
        column = column.dt.total_seconds()
    values = as_array(column[known]).astype(np.float64)
    for time in (time[known] for time in times):
        if _in_step(values, time) and (not decide or name == "duration" or _unlikely(values, time)):
            return "it follows the duration"
    return ""


def _determines(cause: Ints, effect: Ints | Bools) -> bool:
    """Whether rows with the same code in `cause` all have the same code in `effect`."""
    effect_of = np.zeros(int(cause.max()) + 1, effect.dtype)
    effect_of[cause] = effect
    return bool((effect_of[cause] == effect).all())


def _in_step(values: Floats, time: Floats) -> bool:
    """Whether `values` never fall, or never rise, as `time` rises. Times equal to six digits count as tied."""
    time = time.astype(np.float32)
    for signed in (values, -values):
        ordered = signed[np.lexsort((signed, time))]
        if (ordered[1:] >= ordered[:-1]).all():
            return True
    return False


def _unlikely(values: Floats, time: Floats) -> bool:
    return min(_log_orderings(pd.factorize(each)[0]) for each in (values, time)) > _EVIDENCE


def _log_orderings(codes: Ints | Bools) -> float:
    """The logarithm of the number of distinct orderings of `codes`."""
    counts = np.bincount(codes)
    return math.lgamma(len(codes) + 1) - sum(math.lgamma(count + 1) for count in counts[counts > 1].tolist())
