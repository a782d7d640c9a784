"""Follow-up that is recorded as dates, turned into durations and first events."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.arguments import argument
from firstevent.core.checks import check_length
from firstevent.core.errors import InputError
from firstevent.core.types import Bools, Cause, Floats, Ints

SECONDS = {"days": 86_400.0, "weeks": 7 * 86_400.0, "months": 365.25 / 12 * 86_400, "years": 365.25 * 86_400}
CENSORED = "censored"

_WHOLE_DAY = r"^\d{4}(-\d\d?-\d\d?|\d{4})(\D|$)"
PLACEHOLDERS = (2900 - 1970) * SECONDS["years"]
"""Databases write 2999-12-31 or 9999-12-31 for what has not happened."""


def _by_position(rows: Ints) -> str:
    return f"row {rows[0]}, counting from 0"


@dataclass(frozen=True)
class Dates:
    """A column of dates, in seconds from 1970 and NaN where there is none. `where` says where some rows are."""

    name: str
    seconds: Floats
    where: Callable[[Ints], str] = _by_position

    @classmethod
    def of(cls, values: Any, name: str, n: int | None = None) -> Dates:
        """Read dates, timestamps or ISO text. If there are `n` people, one date stands for them all."""
        dates = values if isinstance(values, Dates) else cls(name, _seconds(values, name))
        if n is not None and np.ndim(values) == 0 and dates is not values:
            dates = cls(name, np.repeat(dates.seconds, n))
        check_length(dates.seconds, name, len(dates.seconds) if n is None else n)
        dates.refuse(dates.seconds >= PLACEHOLDERS, "real dates", ". Leave the cell empty if there is no date")
        return dates

    def refuse(self, bad: Bools, need: str, advice: str = "") -> None:
        """Raise, with the count and the first offender, if any row is `bad`."""
        if (rows := np.flatnonzero(bad)).size:
            first = self.seconds[rows[0]]
            shown = "empty" if np.isnan(first) else repr(str(np.datetime64(int(first), "s")).removesuffix("T00:00:00"))
            raise InputError(
                f"{self.name} needs {need}, but {len(rows):,} of {len(bad):,} values "
                f"{'is not:' if len(rows) == 1 else 'are not; the first is'} {shown} ({self.where(rows[:1])}){advice}"
            )


def parsed_seconds(texts: pd.Series, form: str) -> Floats:
    """Text in the format `form`, as seconds from 1970; NaN where it does not fit."""
    if form == "ISO8601":  # which would take a bare year, or a month, for its first day
        texts = texts.where(texts.str.match(_WHOLE_DAY).eq(True))
    return _since_1970(pd.to_datetime(texts, format=form, errors="coerce", utc=True))


def _since_1970(moments: pd.Series) -> Floats:
    return (moments.dt.as_unit("us") - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds().to_numpy()


def _seconds(values: Any, name: str) -> Floats:
    cells = pd.Series(values if isinstance(values, pd.Series | list) else np.atleast_1d(values)).reset_index(drop=True)
    if cells.dtype.kind == "M":
        return _since_1970(pd.to_datetime(cells, utc=True))
    texts = cells.astype(str).str.strip().where(cells.notna(), "")
    seconds = np.full(len(cells), np.nan) if cells.dtype.kind in "biuf" else parsed_seconds(texts, "ISO8601")
    if (unread := np.flatnonzero(np.isnan(seconds) & (texts != ""))).size:
        if np.ndim(values) == 0:
            raise InputError(f"{name} needs a date such as 2024-01-31, got {values!r}")
        raise InputError(
            f"{name} needs dates, or text such as 2024-01-31, got {texts[unread[0]]!r} ({_by_position(unread)}). "
            "Convert them first, as with pandas.to_datetime(column, format='%d/%m/%Y')"
        )
    return seconds


def unit_name(time_unit: Any) -> str:
    """The key of `SECONDS` that `time_unit` means."""
    if (unit := str(time_unit).lower().removesuffix("s") + "s") not in SECONDS:
        given = "" if time_unit is None else f", got {time_unit!r}"
        raise InputError(
            f"dates need a {argument('time_unit')} for durations and horizons: {', '.join(SECONDS)}{given}"
        )
    return unit


@dataclass(frozen=True)
class DatedFollowUp:
    """Durations and entry times; the first events, if the dates tell them; and sentences on what was done."""

    duration: Floats
    entry: Floats | None
    event: pd.Categorical | None
    notes: list[str]


def dated_follow_up(
    start: Any,
    end: Any,
    *,
    time_unit: str | None,
    event_dates: Mapping[Cause, Any] | None = None,
    entry: Any = None,
    ties_in_order: bool = False,
    censor_at_last_contact: bool = False,
    complete_to: Any = None,
) -> DatedFollowUp:
    """The work of `Outcome.from_dates`, which describes the arguments. Each column may also be `Dates`."""
    unit, causes = unit_name(time_unit), list(event_dates or {})
    check_dated_arguments(end is not None, causes, ties_in_order, censor_at_last_contact, complete_to is not None)
    start = Dates.of(start, "start")
    start.refuse(np.isnan(start.seconds), "a date in every row")

    def read(values: Any, name: str) -> Dates:
        dates = Dates.of(values, name, len(start.seconds))
        dates.refuse(dates.seconds < start.seconds, f"dates on or after those in {start.name}")
        return dates

    length = "" if unit in ("days", "weeks") else f" of {SECONDS[unit] / SECONDS['days']:g} days"
    notes = [f"Durations are in {unit}{length} from the date in {start.name}."]
    last = read(end, "end") if complete_to is None else read(complete_to, argument("complete_to"))
    stop, event = last.seconds, None
    if event_dates:
        events = {cause: read(dates, f"the date of {cause!r}") for cause, dates in event_dates.items()}
        first, code = _first_events(events, ties_in_order, notes)
        late = first > last.seconds
        if late.any() and complete_to is None and not censor_at_last_contact:
            raise _late_events(np.flatnonzero(late), last)
        if complete_to is not None:
            last.refuse(np.isnan(last.seconds), "a date in every row")
            notes.append("People without an event are censored at the date to which events are complete.")
        if late.any():
            limit = "their last contact" if complete_to is None else "that date"
            notes.append(f"People whose first event came after {limit} ({late.sum():,} rows) are censored there.")
        stop, labels = np.fmin(first, last.seconds), pd.Index([CENSORED, *causes], dtype=object)
        event = pd.Categorical.from_codes(np.where(late, 0, code), labels).remove_unused_categories()
    last.refuse(np.isnan(stop), "a date for everyone without an event" if event_dates else "a date in every row")
    if entry is not None:
        entered = read(entry, "entry")
        entered.refuse(np.isnan(entered.seconds), "a date in every row")
        too_late = (entered.seconds > start.seconds) & (entered.seconds >= stop)
        entered.refuse(too_late, "times before the end of each person's follow-up")
        entry = (entered.seconds - start.seconds) / SECONDS[unit]
    return DatedFollowUp((stop - start.seconds) / SECONDS[unit], entry, event, notes)


def check_dated_arguments(
    has_end: bool, causes: list[Cause], ties_in_order: bool, censor_at_last_contact: bool, has_complete_to: bool
) -> None:
    """Raise unless the arguments go together. `causes` are those that have a date of their own."""
    rules = {"ties_in_order": ties_in_order, "censor_at_last_contact": censor_at_last_contact}
    for name, given in (rules | {"complete_to": has_complete_to}).items():
        if given and not causes:
            raise InputError(f"{argument(name)} needs {argument('event_dates')}, a date for each cause")
    if censor_at_last_contact and has_complete_to:
        raise InputError(f"give {argument('censor_at_last_contact')} or {argument('complete_to')}, not both")
    if not has_end and not has_complete_to:
        raise InputError(f"{argument('start')} needs {argument('end')}, the date of the event or of the last contact")
    if len({CENSORED, "", *(str(cause).casefold() for cause in causes)}) < len(causes) + 2:
        raise InputError(f"{argument('event_dates')} needs each cause once, and none called censored, got {causes}")


def _first_events(events: dict[Cause, Dates], ties_in_order: bool, notes: list[str]) -> tuple[Floats, Ints]:
    """Each person's earliest date, and its cause from 1; NaN and 0 if there is none."""
    causes, dates = list(events), np.array([each.seconds for each in events.values()])
    first = np.fmin.reduce(dates)
    is_first = dates == first
    if (tied := np.flatnonzero(is_first.sum(axis=0) > 1)).size:
        if not ties_in_order:
            both = " and ".join(repr(causes[k]) for k in np.flatnonzero(is_first[:, tied[0]]))
            raise InputError(
                f"two causes fall on one date in {events[causes[0]].where(tied)} ({len(tied):,} in all; first {both}), "
                f"so the first event is unknown. With {argument('ties_in_order', True)}, the cause that is given first "
                "counts"
            )
        notes.append(f"Two causes on one date ({len(tied):,} rows) count as the first among {causes}.")
    return first, np.where(np.isnan(first), 0, is_first.argmax(axis=0) + 1)


def _late_events(rows: Ints, contact: Dates) -> InputError:
    return InputError(
        f"an event is dated after the last contact in {contact.where(rows)} ({len(rows):,} in all). Counting such "
        "events while others are censored at their last contact would inflate the risk. Either censor these people "
        f"there too, with {argument('censor_at_last_contact', True)}; or, if a registry records every event up to some "
        f"date, give that date, as in {argument('complete_to', '2024-12-31')}"
    )
