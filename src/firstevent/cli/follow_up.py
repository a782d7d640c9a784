"""From a file's columns to an `Outcome`."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from firstevent.cli.dated import CENSORED, DatedFollowUp
from firstevent.cli.inputs import Inputs, spelt_as, split
from firstevent.cli.options import OutcomeOptions
from firstevent.cli.terminal import say
from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_EVENT_CODES
from firstevent.core.outcome import Outcome
from firstevent.core.ties import earliest_tied, latest_tied
from firstevent.core.types import Cause, Floats
from firstevent.core.words import listing
from firstevent.files.column import MISSING, Column, as_text
from firstevent.files.numbers import numbers
from firstevent.files.spelling import as_label, folded

EMPTY = "(empty)"
_CENSORING_FLAG = re.compile(r"cnsr|censor|zensi|(?<![a-z])cens(?![a-z])|censur")


def outcome_columns(options: OutcomeOptions) -> dict[str, str]:
    """For each option that names a column of the outcome, that column."""
    if options.start is None:
        dated = {"--end": options.end, "--event-date": options.event_dates, "--date-format": options.date_format}
        _refuse(dated | {"--ties-in-order": options.ties_in_order}, "needs --start, the date of time 0")
        names = {"--duration": options.duration or "duration", "--event": options.event or "event"}
    else:
        _refuse({"--duration": options.duration}, "cannot go with --start, as durations then come from the dates")
        names = DatedFollowUp(options).columns()
        if options.event_dates:
            _refuse({"--event": options.event, "--censored": options.censored}, "cannot go with --event-date")
        else:
            _refuse({"--ties-in-order": options.ties_in_order}, "needs --event-date")
            names["--event"] = options.event or "event"
    design = {"--weight": options.weight, "--entry": options.entry, "--cluster": options.cluster}
    return names | {role: name for role, name in design.items() if name is not None}


def _refuse(given: dict[str, object], reason: str) -> None:
    for flag, value in given.items():
        if value:
            raise InputError(f"{flag} {reason}")


class FollowUp:
    """The outcome's columns in one file. `named` are causes that the user has named, whose spelling is kept."""

    def __init__(self, inputs: Inputs, options: OutcomeOptions, named: Sequence[str] = ()) -> None:
        self.inputs, self.options, self.named = inputs, options, named
        self.positions = {role: inputs.table.find(name, role) for role, name in outcome_columns(options).items()}
        for role, j in self.positions.items():
            if role in ("--duration", "--event", "--start"):
                self.keep_out([j], role, but=role)

    def keep_out(self, positions: Sequence[int], role: str, but: str = "") -> None:
        """Raise if any of the columns at `positions` gives the outcome away."""
        for other, j in self.positions.items():
            if j in positions and other != but and (but or other not in ("--weight", "--entry", "--cluster")):
                raise InputError(f"{role} cannot use the column {self.inputs.table.names[j]!r}: it is the {other}")

    def causes(self) -> list[Cause]:
        """The causes in the file, from its event column alone."""
        if "--event" not in self.positions:
            return DatedFollowUp(self.options).causes
        (column,) = self.inputs.table.columns([self.positions["--event"]]).values()
        if column.missing.all():
            raise InputError(f"--event needs event codes, but column {column.name!r} is empty")
        event, censored = self._events(column)
        causes = [label for label in event.categories if label not in censored]
        self.named = [*self.named, *map(str, causes)]  # dropping rows must not change their spelling
        return causes

    def read(self, complete: Sequence[int] = (), others: Sequence[int] = ()) -> Outcome:
        """Read the outcome and the columns at the given positions; those in `complete` need a value in every row."""
        optional: tuple[str, ...] = ("--end", "--event-date") if self.options.event_dates else ()
        if self._empty_is_censored:
            optional = ("--event",)
        elif "--event" in self.positions and self.options.censored in (None, [], ["none"]):
            self._refuse_empty_events()
        required = [j for role, j in self.positions.items() if not role.startswith(optional)]
        self.inputs.read([*required, *complete], [*self.positions.values(), *others])
        event = None
        if self.options.start is None:
            duration, entry = self._amounts("--duration"), self._amounts("--entry")
        else:
            duration, entry, event = DatedFollowUp(self.options).times(self.inputs, self.positions)
        assert duration is not None
        if entry is not None:
            late = (entry > 0) & (latest_tied(entry) >= earliest_tied(duration))
            self._column("--entry").refuse(late, "times before the end of each person's follow-up")
        event, censored = self._events(self._column("--event")) if event is None else (event, [CENSORED])
        censored = [code for code in censored if code in event.categories]
        cluster = self._column("--cluster").labels() if "--cluster" in self.positions else None
        y = Outcome(duration, event, censored, self._amounts("--weight"), entry, cluster)
        say(reading(y, self._column("--event") if "--event" in self.positions else None))
        names = self._column("--event").value_labels if "--event" in self.positions else {}
        if coded := [f"{code} is {names[code]}" for code in y.counts if code in names]:
            self.inputs.notes.append(f"In the file's event codes, {listing(coded)}.")
        for slip, label in _slips(y.counts):
            say(f"Warning: the rare code {slip!r} counts apart from {label!r}. If it is a slip, mend it in the file.")
        return y

    @property
    def _empty_is_censored(self) -> bool:
        return any(code.strip() in MISSING for code in self.options.censored or [])

    def _refuse_empty_events(self) -> None:
        """A cause of death is empty for the living. Without a code for censoring, dropping them keeps only the dead."""
        (column,) = self.inputs.table.columns([self.positions["--event"]]).values()
        if not column.missing.any() or column.missing.all():
            return
        codes = column.cells.unique().drop_null()[: 10 * MAX_EVENT_CODES].to_pylist()
        if self.options.censored or 0 not in [as_label(code, numeric=True) for code in codes]:
            raise InputError(
                f"column {column.name!r} is empty in {np.count_nonzero(column.missing):,} rows and has no code for "
                "censoring. If empty means that no event happened, give --censored NA. If another code does, name it "
                "with --censored; if nobody is censored, delete the empty rows"
            )

    def _column(self, role: str) -> Column:
        return self.inputs.columns[self.positions[role]]

    def _amounts(self, role: str) -> Floats | None:
        if role not in self.positions:
            return None
        column = self._column(role)
        looks_dated = not column.is_text or re.match(r"\d+[-/.]\w+[-/.]\d+", str(column.cells[0]))
        values = numbers(column, advice=". For dates, use --start and --end" * bool(looks_dated))
        column.refuse(values < 0, "numbers that are not negative")
        return values

    def _events(self, column: Column) -> tuple[pd.Categorical, list[Cause]]:
        asked = self.options.censored or []
        if self._empty_is_censored:
            column = column.by_value_labels()
            column = replace(column, cells=as_text(column.cells, column.name).fill_null(EMPTY))
            asked = [EMPTY if code.strip() in MISSING else code for code in asked]
        named = [*self.named, *asked, *split(asked)]
        if any(spelt_as(name, column.value_labels.values()) is not None for name in named):
            column = column.by_value_labels()
        if (distinct := len(column.cells.unique())) > 10 * MAX_EVENT_CODES:
            raise _too_many(column, distinct)
        event = replace(column, levels=[]).labels([as_label(name) for name in named], numeric=True)
        if len(event.categories) > MAX_EVENT_CODES:
            raise _too_many(column, len(event.categories))
        fractions = [k for k, label in enumerate(event.categories) if isinstance(label, float)]
        column.refuse(np.isin(event.codes, fractions), "whole numbers or text as event codes")
        return event, _censoring_codes(column, event, asked)


def _too_many(column: Column, count: int) -> InputError:
    return InputError(
        f"--event needs at most {MAX_EVENT_CODES} distinct codes, but column {column.name!r} has {count:,}. "
        "Is it a column of identifiers or of times?"
    )


def _censoring_codes(column: Column, event: pd.Categorical, asked: list[str]) -> list[Cause]:
    """The codes that the user named; 0 only where nothing speaks against it."""
    labels = list(event.categories)
    counts = zip(labels, np.bincount(event.codes + 1)[1:], strict=True)
    found = ", ".join(f"{_code(label, column)} ({count:,} rows)" for label, count in counts)
    advice = f"Its codes are {found}. Name each that means censored with --censored CODE"
    if not asked:
        if _CENSORING_FLAG.search(folded(column.name)):
            raise InputError(f"--censored is needed: in a column called {column.name!r}, 0 may be the event. {advice}")
        if 0 not in labels:
            raise InputError(
                f"--censored is needed, because column {column.name!r} has no code 0. {advice}, "
                "or give --censored none if nobody is"
            )
        return [0]
    if list(map(folded, asked)) == ["none"] and spelt_as("none", labels) is None:
        return []
    names = [part for name in asked for part in ([name] if spelt_as(name, labels) is not None else split([name]))]
    codes = [0 if name == "0" else spelt_as(name, labels) for name in names]  # a small file may have no censoring
    if None in codes or not set(codes) & set(labels):
        absent = names[codes.index(None)] if None in codes else ",".join(asked)
        raise InputError(
            f"--censored names {absent!r}, which column {column.name!r} does not hold. {advice}, "
            "or give --censored none alone if nobody is"
        )
    return [code for code in codes if isinstance(code, int | str)]


def _slips(counts: dict[Cause, int]) -> Iterator[tuple[str, str]]:
    """Each text code that is spelt almost like one ten times as common, with that one."""
    words = {label: count for label, count in counts.items() if isinstance(label, str)}
    for word, count in words.items():
        for near in difflib.get_close_matches(word, [each for each in words if words[each] >= 10 * count], 1, 0.7):
            yield word, near


def _code(label: Cause, column: Column | None) -> str:
    """A code, with the name that the file gives it."""
    name = column and column.value_labels.get(label)
    return f"{label!r} [{name}]" if name else repr(label)


def reading(y: Outcome, column: Column | None = None) -> str:
    """How the event codes were read, with counts."""
    codes = {label: _code(label, column) for label in y.counts}
    width, digits = max(map(len, codes.values())), len(f"{len(y):,}")
    lines = [
        f"  {codes[label]:<{width}}  {'censored' if label in y.censored else 'cause':<8}  {count:>{digits},}"
        for label, count in y.counts.items()
    ]
    return "\n".join([f"Read {len(y):,} people. Event codes{f' in column {column.name!r}' if column else ''}:", *lines])


def chosen_causes(names: Sequence[str], causes: Sequence[Cause]) -> list[Cause]:
    """The `causes` that the user names; all of them if none is named."""
    chosen = [spelt_as(name, causes) for name in names]
    if None in chosen:
        raise InputError(f"--cause needs one of the causes present, {list(causes)}, got {names[chosen.index(None)]!r}")
    if not causes:
        raise InputError("everyone is censored, so there is no cause to study. Check --event and --censored")
    return [cause for cause in causes if not names or cause in chosen]
