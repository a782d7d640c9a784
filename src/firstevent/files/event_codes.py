"""A file's column of event codes: which mean censored, and which are causes."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from firstevent.core.arguments import argument
from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_EVENT_CODES
from firstevent.core.outcome import Outcome
from firstevent.core.types import Cause
from firstevent.files.cells import as_text
from firstevent.files.column import MISSING, Column
from firstevent.files.inputs import spelt_as, split
from firstevent.files.spelling import as_label, folded

EMPTY = "(empty)"
_CENSORING_FLAG = re.compile(r"cnsr|censor|zensi|(?<![a-z])cens(?![a-z])|censur")


def event_codes(column: Column, censored: Sequence[str], named: Sequence[str]) -> tuple[pd.Categorical, list[Cause]]:
    """Each row's code, and those that mean censored. `named` are causes whose spelling is to be kept."""
    if empty_is_censored(censored):
        column = column.by_value_labels()
        column = replace(column, cells=as_text(column.cells, column.name).fill_null(EMPTY))
        censored = [EMPTY if code.strip() in MISSING else code for code in censored]
    named = [*named, *censored, *split(censored)]
    if any(spelt_as(name, column.value_labels.values()) is not None for name in named):
        column = column.by_value_labels()
    if (distinct := len(column.cells.unique())) > 10 * MAX_EVENT_CODES:
        raise _too_many(column, distinct)
    event = replace(column, levels=[]).labels([as_label(name) for name in named], numeric=True)
    if len(event.categories) > MAX_EVENT_CODES:
        raise _too_many(column, len(event.categories))
    fractions = [k for k, label in enumerate(event.categories) if isinstance(label, float)]
    column.refuse(np.isin(event.codes, fractions), "whole numbers or text as event codes")
    return event, _censoring_codes(column, event, censored)


def empty_is_censored(censored: Sequence[str]) -> bool:
    """Whether the user says that empty cells mean censored."""
    return any(code.strip() in MISSING for code in censored)


def refuse_empty_events(column: Column, censored: Sequence[str]) -> None:
    """A cause of death is empty for the living. Without a code for censoring, dropping them keeps only the dead."""
    if list(censored) not in ([], ["none"]) or not column.missing.any() or column.missing.all():
        return
    codes = column.distinct[: 10 * MAX_EVENT_CODES].to_pylist()
    if censored or 0 not in [as_label(code, numeric=True) for code in codes]:
        raise InputError(
            f"column {column.name!r} is empty in {np.count_nonzero(column.missing):,} rows and has no code for "
            f"censoring. If empty means that no event happened, give {argument('censored', 'NA')}. If another code "
            f"does, name it with {argument('censored')}; if nobody is censored, delete the empty rows"
        )


def _too_many(column: Column, count: int) -> InputError:
    return InputError(
        f"{argument('event')} needs at most {MAX_EVENT_CODES} distinct codes, but column {column.name!r} has "
        f"{count:,}. Is it a column of identifiers or of times?"
    )


def _censoring_codes(column: Column, event: pd.Categorical, asked: Sequence[str]) -> list[Cause]:
    """The codes that the user named; 0 only where nothing speaks against it."""
    labels, censored, nobody = list(event.categories), argument("censored"), argument("censored", "none")
    counts = zip(labels, np.bincount(event.codes + 1)[1:], strict=True)
    found = ", ".join(f"{_code(label, column)} ({count:,} rows)" for label, count in counts)
    advice = f"Its codes are {found}. Name each that means censored with {argument('censored', 'CODE')}"
    if not asked:
        if _CENSORING_FLAG.search(folded(column.name)):
            raise InputError(f"{censored} is needed: in a column called {column.name!r}, 0 may be the event. {advice}")
        if 0 not in labels:
            raise InputError(
                f"{censored} is needed, because column {column.name!r} has no code 0. {advice}, "
                f"or give {nobody} if nobody is"
            )
        return [0]
    if list(map(folded, asked)) == ["none"] and spelt_as("none", labels) is None:
        return []
    names = [part for name in asked for part in ([name] if spelt_as(name, labels) is not None else split([name]))]
    codes = [0 if name == "0" else spelt_as(name, labels) for name in names]  # a small file may have no censoring
    if None in codes or not set(codes) & set(labels):
        absent = names[codes.index(None)] if None in codes else ",".join(asked)
        raise InputError(
            f"{censored} names {absent!r}, which column {column.name!r} does not hold. {advice}, "
            f"or give {nobody} alone if nobody is"
        )
    return [code for code in codes if isinstance(code, int | str)]


def slips(counts: dict[Cause, int]) -> Iterator[tuple[str, str]]:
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
    rows = "" if y.n_people == len(y) else f" in {len(y):,} rows"
    return "\n".join(
        [f"Read {y.n_people:,} people{rows}. Event codes{f' in column {column.name!r}' if column else ''}:", *lines]
    )


def chosen_causes(names: Sequence[str], causes: Sequence[Cause], role: str = "cause") -> list[Cause]:
    """The `causes` that the user names in the argument `role`; all of them if none is named."""
    chosen = [spelt_as(name, causes) for name in names]
    if None in chosen:
        absent = names[chosen.index(None)]
        raise InputError(f"{argument(role)} needs one of the causes present, {list(causes)}, got {absent!r}")
    if not causes:
        raise InputError(
            f"everyone is censored, so there is no cause to study. Check {argument('event')} and {argument('censored')}"
        )
    return [cause for cause in causes if not names or cause in chosen]
