"""Dates as people write them. The order of day and month is never guessed."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from firstevent.core.arguments import argument
from firstevent.core.dated import PLACEHOLDERS, parsed_seconds
from firstevent.core.errors import InputError
from firstevent.core.types import Floats
from firstevent.files.cells import factorised
from firstevent.files.column import Column

_DAYS = [
    *(mark.join(order) for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"), ("%Y", "%m", "%d")) for mark in "/.-"),
    *(form.replace("%b", month) for form in ("%d %b %Y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y") for month in ("%b", "%B")),
]
_FORMATS = ["ISO8601", *(day + clock for clock in ("", " %H:%M", " %H:%M:%S") for day in _DAYS)]


def seconds(columns: Sequence[Column], date_format: str | None = None) -> list[Floats]:
    """Each column's dates in seconds from 1970, NaN where missing. One column's clear dates settle another's."""
    readings = [_readings(column, date_format) for column in columns]
    settled = {form for each in readings if _agree(each) for form in each if _swapped(form) not in each}
    dates = []
    for column, each in zip(columns, readings, strict=True):
        each = {form: values for form, values in each.items() if form in settled} or each
        if not _agree(each):
            (one, first), (other, second) = list(each.items())[:2]
            raise InputError(
                f"column {column.name!r} holds {column.quote(int(np.nanargmax(abs(first - second) > 0)))}, which may "
                f"be day-first or month-first. Say which: {argument('date_format', one)} or "
                f"{argument('date_format', other)}"
            )
        dates.append(next(iter(each.values())))
        column.refuse(dates[-1] >= PLACEHOLDERS, "real dates", ". Leave the cell empty if there is no date")
    if date_format is None and (clash := sorted(form for form in settled if _swapped(form) in settled)):
        raise InputError(f"the dates are day-first in one column and month-first in another: {clash[0]}, {clash[-1]}")
    return dates


def _swapped(form: str) -> str:
    """`form` with day and month exchanged, where they could be confused."""
    return form[3:5] + form[2] + form[:2] + form[5:] if {form[:2], form[3:5]} == {"%d", "%m"} else ""


def _agree(readings: dict[str, Floats]) -> bool:
    first, *others = readings.values()
    return all(np.array_equal(first, other, equal_nan=True) for other in others)


def _readings(column: Column, date_format: str | None) -> dict[str, Floats]:
    """The dates under each format that fits every cell."""
    cells = column.cells
    if pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type):
        moments = cells.cast(pa.timestamp("us", getattr(cells.type, "tz", None)), safe=False).cast(pa.int64())
        return {"stored": moments.cast(pa.float64(), safe=False).to_numpy() / 1e6}
    cells = cells.cast(pa.string())
    distinct, places = factorised(cells)
    if not len(distinct):
        return {"stored": np.full(len(cells), np.nan)}
    codes, texts = places.fill_null(-1).to_numpy(), pd.Series(distinct.to_pylist(), dtype=object)
    forms = [date_format] if date_format else _FORMATS
    forms = [form for form in forms if not np.isnan(_parsed(texts[:1], form)[0])] or forms[:1]
    readings = {form: np.append(_parsed(texts, form), np.nan)[codes] for form in forms}
    failures = {form: np.isnan(values) & ~column.missing for form, values in readings.items()}
    closest = min(failures, key=lambda form: np.count_nonzero(failures[form]))
    advice = f". Write them as 2024-01-31, or give their format, such as {argument('date_format', '%d/%m/%y')}"
    if texts[0].replace(".", "", 1).isdigit():
        advice = ". If these are a spreadsheet's day numbers, format the cells as dates there"
    need = f"dates written as {date_format}" if date_format else "dates, all written in one way"
    column.refuse(failures[closest], need, "" if date_format else advice)
    return {form: values for form, values in readings.items() if not failures[form].any()}


def _parsed(texts: pd.Series, form: str) -> Floats:
    try:
        return parsed_seconds(texts, form)
    except ValueError, re.error:
        raise InputError(f"{argument('date_format')} needs a format such as '%d/%m/%Y', got {form!r}") from None
