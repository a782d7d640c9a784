"""From a file's columns to an `Outcome`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from firstevent.core.arguments import argument
from firstevent.core.dated import CENSORED, DatedFollowUp, Dates, check_dated_arguments, dated_follow_up, unit_name
from firstevent.core.errors import InputError
from firstevent.core.outcome import Outcome
from firstevent.core.ties import earliest_tied, latest_tied
from firstevent.core.types import Cause, Floats
from firstevent.core.words import listing
from firstevent.files.column import Column
from firstevent.files.dates import seconds
from firstevent.files.event_codes import empty_is_censored, event_codes, reading, refuse_empty_events, slips
from firstevent.files.inputs import Inputs
from firstevent.files.numbers import numbers
from firstevent.files.spelling import as_label

_DESIGN = ("weight", "entry", "cluster", "id")
_DATE = re.compile(r"\d+[-/.]\w+[-/.]\d+")


@dataclass(frozen=True)
class OutcomeColumns:
    """The arguments of `Outcome` and of `Outcome.from_dates`, with the names of columns in place of their values.

    Each of `event_dates` is ``CAUSE=COLUMN``, or a column that names its cause. `complete_to` is a column or a date.
    """

    duration: str | None = None
    event: str | None = None
    censored: Sequence[str] = ()
    weight: str | None = None
    entry: str | None = None
    cluster: str | None = None
    id: str | None = None
    rounded: str | None = None
    step: float | None = None
    time_unit: str | None = None
    start: str | None = None
    end: str | None = None
    event_dates: Sequence[str] = ()
    ties_in_order: bool = False
    censor_at_last_contact: bool = False
    complete_to: str | None = None
    date_format: str | None = None

    def __post_init__(self) -> None:
        if self.start is None:
            dated = ("end", "event_dates", "date_format", "ties_in_order", "censor_at_last_contact", "complete_to")
            self._refuse(dated, f"needs {argument('start')}, the date of time 0")
            return
        self._refuse(["duration"], f"cannot go with {argument('start')}, as durations then come from the dates")
        if self.event_dates:
            self._refuse(["event", "censored"], f"cannot go with {argument('event_dates')}")
        rules = self.ties_in_order, self.censor_at_last_contact, self.complete_to is not None
        check_dated_arguments(self.end is not None, self.dated_causes, *rules)
        unit_name(self.time_unit)

    def _refuse(self, names: Sequence[str], reason: str) -> None:
        if given := [name for name in names if getattr(self, name)]:
            raise InputError(f"{argument(given[0])} {reason}")

    @property
    def dated_causes(self) -> list[Cause]:
        """The causes that have a date of their own."""
        labels = [as_label(text.partition("=")[0], numeric=True) for text in self.event_dates]
        return [str(label) if isinstance(label, float) else label for label in labels]

    @property
    def names(self) -> dict[str, str]:
        """The column for each role: an argument's name or, for the k-th of `event_dates`, ``event_dates k``."""
        names = {role: getattr(self, role) for role in ("start", "end", "complete_to", *_DESIGN)}
        if self.complete_to and _DATE.match(self.complete_to):
            del names["complete_to"]
        first = {} if self.start else {"duration": self.duration or "duration"}
        first |= {} if self.event_dates else {"event": self.event or "event"}
        dated = {f"event_dates {k}": text.partition("=")[2] or text for k, text in enumerate(self.event_dates)}
        return {role: name for role, name in (first | names | dated).items() if name is not None}


class FollowUp:
    """The outcome's columns in one file. `named` are causes that the user has named, whose spelling is kept."""

    def __init__(self, inputs: Inputs, outcome: OutcomeColumns, named: Sequence[str] = ()) -> None:
        self.inputs, self.outcome, self.named = inputs, outcome, named
        self.positions = {role: inputs.table.find(name, _spelt(role)) for role, name in outcome.names.items()}
        for role in ("duration", "event", "start"):
            if role in self.positions:
                self._refuse_shared([self.positions[role]], role, [other for other in self.positions if other != role])

    def keep_out(self, positions: Sequence[int], role: str) -> None:
        """Raise if any of the columns at `positions`, which are for the argument `role`, gives the outcome away."""
        self._refuse_shared(positions, role, [other for other in self.positions if other not in _DESIGN])

    def _refuse_shared(self, positions: Sequence[int], role: str, others: Sequence[str]) -> None:
        for other in others:
            if (j := self.positions[other]) in positions:
                name = self.inputs.table.names[j]
                raise InputError(f"{_spelt(role)} cannot use the column {name!r}: it is the {_spelt(other)}")

    def causes(self) -> list[Cause]:
        """The causes in the file, from its event column alone."""
        if "event" not in self.positions:
            return self.outcome.dated_causes
        if (column := self._all_events()).missing.all():
            raise InputError(f"{argument('event')} needs event codes, but column {column.name!r} is empty")
        refuse_empty_events(column, self.outcome.censored)
        event, censored = event_codes(column, self.outcome.censored, self.named)
        causes = [label for label in event.categories if label not in censored]
        self.named = [*self.named, *map(str, causes)]  # dropping rows must not change their spelling
        return causes

    def read(self, complete: Sequence[int] = (), others: Sequence[int] = ()) -> Outcome:
        """Read the outcome and the columns at the given positions; those in `complete` need a value in every row."""
        inputs, outcome = self.inputs, self.outcome
        optional: tuple[str, ...] = ("end", "event_dates") if outcome.event_dates else ()
        if empty_is_censored(outcome.censored):
            optional = ("event",)
        elif "event" in self.positions:
            refuse_empty_events(self._all_events(), outcome.censored)
        required = [j for role, j in self.positions.items() if not role.startswith(optional)]
        inputs.read([*required, *complete], [*self.positions.values(), *others])
        times = self._from_durations() if outcome.start is None else self._from_dates()
        for note in times.notes:
            inputs.note(note)
        column = self._column("event") if times.event is None else None
        event, censored = (
            (times.event, [CENSORED]) if column is None else event_codes(column, outcome.censored, self.named)
        )
        assert event is not None
        y = Outcome(
            times.duration,
            event,
            [code for code in censored if code in event.categories],
            weight=self._amounts("weight"),
            entry=times.entry,
            cluster=self.labels("cluster"),
            id=self.labels("id"),
            rounded=outcome.rounded,
            step=outcome.step,
        )
        self._say_codes(y, column)
        return y

    def labels(self, role: str) -> pd.Categorical | None:
        """The column of `role`, once it is read, as labels."""
        return self._column(role).labels() if role in self.positions else None

    def _say_codes(self, y: Outcome, column: Column | None) -> None:
        self.inputs.say(reading(y, column))
        names = {} if column is None else column.value_labels
        if coded := [f"{code} is {names[code]}" for code in y.counts if code in names]:
            self.inputs.notes.append(f"In the file's event codes, {listing(coded)}.")
        for slip, label in slips(y.counts):
            self.inputs.say(
                f"Warning: the rare code {slip!r} counts apart from {label!r}. If it is a slip, mend it in the file."
            )

    def _all_events(self) -> Column:
        return self.inputs.table.columns([self.positions["event"]])[self.positions["event"]]

    def _column(self, role: str) -> Column:
        return self.inputs.columns[self.positions[role]]

    def _amounts(self, role: str) -> Floats | None:
        if role not in self.positions:
            return None
        column = self._column(role)
        looks_dated = not column.is_text or _DATE.match(str(column.cells[0]))
        values = numbers(
            column, advice=f". For dates, use {argument('start')} and {argument('end')}" * bool(looks_dated)
        )
        column.refuse(values < 0, "numbers that are not negative")
        return values

    def _from_durations(self) -> DatedFollowUp:
        duration, entry = self._amounts("duration"), self._amounts("entry")
        assert duration is not None
        if entry is not None and self.outcome.rounded not in ("up", "down"):  # both may round to one time
            late = (entry > 0) & (latest_tied(entry) >= earliest_tied(duration))
            self._column("entry").refuse(late, "times before the end of each person's follow-up")
        return DatedFollowUp(duration, entry, None, [])

    def _from_dates(self) -> DatedFollowUp:
        outcome = self.outcome
        if outcome.complete_to is None:
            ends = [self._column(role) for role in self.positions if role.startswith(("end", "event_dates"))]
            self.inputs.require({ends[0].name: np.all([column.missing for column in ends], axis=0)})
        roles = [role for role in self.positions if role not in ("event", "weight", "cluster", "id")]
        columns = list(map(self._column, roles))
        dates = {
            role: Dates(f"column {column.name!r}", values, column.rows.named)
            for role, column, values in zip(roles, columns, seconds(columns, outcome.date_format), strict=True)
        }
        return dated_follow_up(
            dates["start"],
            dates.get("end"),
            time_unit=outcome.time_unit,
            event_dates={cause: dates[f"event_dates {k}"] for k, cause in enumerate(outcome.dated_causes)},
            entry=dates.get("entry"),
            ties_in_order=outcome.ties_in_order,
            censor_at_last_contact=outcome.censor_at_last_contact,
            complete_to=dates.get("complete_to", outcome.complete_to),
        )


def _spelt(role: str) -> str:
    return argument(role.split()[0])
