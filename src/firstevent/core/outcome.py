"""Censored follow-up with competing events."""

import copy
import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firstevent.core.checks import check_length, common_index, non_negative, refuse_rows
from firstevent.core.errors import InputError
from firstevent.core.labels import factorise, in_order, plain, plain_list
from firstevent.core.limits import MAX_EVENT_CODES, MAX_ROWS
from firstevent.core.ties import earliest_tied, latest_tied
from firstevent.core.timeline import Timeline
from firstevent.core.types import Cause

OutcomeLike: TypeAlias = Any
"""An `Outcome`, or a frame, dict or structured array with ``duration`` and ``event``."""


class Outcome:
    """Each person's follow-up time and how it ended.

    Parameters
    ----------
    duration : array-like of shape (n,)
        Time from the origin to the first event or to censoring.
    event : array-like of integers or text
    censored : code or list of codes, optional
        Left out, it is 0, which must then occur. ``[]`` says that nobody is censored.
    weight : array-like, optional
        Sampling weights; their scale does not matter.
    entry : array-like, optional
        Time of delayed entry, from the same origin. A person is at risk after it; 0 means from the start.
    cluster : array-like, optional
        Labels of centres or families, whose members need not be independent.
    causes : list of codes, optional
        The order of the causes, which is otherwise sorted.

    Attributes
    ----------
    code : array of shape (n,)
        0 for a censoring and k for the k-th of `causes`.
    """

    def __init__(
        self,
        duration: ArrayLike,
        event: ArrayLike,
        censored: Cause | Sequence[Cause] | None = None,
        weight: ArrayLike | None = None,
        entry: ArrayLike | None = None,
        cluster: ArrayLike | None = None,
        causes: Sequence[Cause] | None = None,
    ) -> None:
        self.index = common_index(duration=duration, event=event, weight=weight, entry=entry, cluster=cluster)
        self.duration = _frozen(non_negative(duration, "duration").copy())
        if not 0 < len(self) <= MAX_ROWS:
            raise InputError(f"duration needs from 1 to {MAX_ROWS:,} rows, got {len(self):,}")
        self._read_events(event, censored, causes)
        self.weight = self._numbers(weight, "weight")
        if self.weight is not None and not self.weight.any():
            raise InputError("weight needs at least one positive value, got only zeros")
        self.entry = self._numbers(entry, "entry")
        if self.entry is not None:
            too_late = (self.entry > 0) & (latest_tied(self.entry) >= earliest_tied(self.duration))
            refuse_rows(too_late, self.entry, "entry", "times before each person's duration")
            self.entry = self.entry if self.entry.any() else None
        self.cluster = None
        if cluster is not None:
            self.cluster = _frozen(factorise(cluster, "cluster")[0])
            check_length(self.cluster, "cluster", len(self))
            if not self.cluster.any():
                raise InputError("cluster needs at least two distinct labels, got one")

    def _numbers(self, values: ArrayLike | None, name: str) -> NDArray[Any] | None:
        if values is None:
            return None
        array = non_negative(values, name)
        check_length(array, name, len(self))
        return _frozen(array.copy())

    def _read_events(self, event: ArrayLike, censored: Any, causes: Any) -> None:
        number, found = factorise(event, "event")
        check_length(number, "event", len(self))
        if len(found) > MAX_EVENT_CODES:
            raise InputError(
                f"event needs at most {MAX_EVENT_CODES} distinct codes, got {len(found):,}. "
                "Is it a column of identifiers or of times?"
            )
        self._labels = plain_list(found)
        if odd := [label for label in self._labels if not isinstance(label, int | str)]:
            raise InputError(f"event needs integers or text, got {odd[0]!r}")
        self._label = number.astype(np.int8)
        self.censored = self._censoring_codes(censored, all_declared=causes is not None)
        present = in_order(label for label in self._labels if label not in self.censored)
        self.causes: tuple[Cause, ...] = tuple(present if causes is None else self._as_labelled(causes))
        if (
            not set(present) <= set(self.causes)
            or len({*self.causes, *self.censored}) < len(self.causes) + len(self.censored)
            or len(self.causes) > MAX_EVENT_CODES
        ):
            raise InputError(
                f"causes needs each cause once and no censoring code, got {list(self.causes)}; "
                f"the causes present are {present}"
            )
        codes = [0 if label in self.censored else self.causes.index(label) + 1 for label in self._labels]
        self.code = _frozen(np.array(codes, np.int8).take(number))

    def _as_labelled(self, codes: Any) -> list[Cause]:
        """Spell `codes` as the event column does, so that 1 finds "1"."""
        spelling = {str(label): label for label in self._labels}
        return [code if code in self._labels else spelling.get(str(code), code) for code in plain_list(codes)]

    def _censoring_codes(self, censored: Any, all_declared: bool) -> tuple[Cause, ...]:
        codes = tuple(dict.fromkeys(self._as_labelled(0 if censored is None else censored)))
        absent = [code for code in codes if code not in self._labels]
        if censored is None and absent:
            raise InputError(
                f"censored is needed, because event has no code 0. Its codes are {self._listing()}. "
                "Name those that mean censored, or pass censored=[] if nobody is"
            )
        if not all_declared and any(code != 0 for code in absent):  # a misspelt code would turn censoring into a cause
            raise InputError(f"censored names {absent}, which event does not hold. Its codes are {self._listing()}")
        return codes

    def _listing(self) -> str:
        return ", ".join(f"{label!r} ({count:,} rows)" for label, count in self.counts.items())

    def __len__(self) -> int:
        return len(self.duration)

    @property
    def shape(self) -> tuple[int]:
        """The number of rows, as a tuple."""
        return (len(self),)

    @property
    def event(self) -> NDArray[Any]:
        """The event codes as they were given."""
        is_text = any(isinstance(label, str) for label in self._labels)
        return np.array(self._labels, dtype=object if is_text else None)[self._label]

    @property
    def counts(self) -> dict[Cause, int]:
        """The number of rows with each event code."""
        count = np.bincount(self._label, minlength=len(self._labels))
        return {label: int(count[self._labels.index(label)]) for label in in_order(self._labels)}

    def __getitem__(self, rows: Any) -> "Outcome":
        """Select rows by position, slice or mask, keeping the coding."""
        if isinstance(rows, tuple) and rows[1:] == (Ellipsis,):  # how scikit-learn asks
            rows = rows[0]
        if isinstance(rows, str):
            raise InputError(f"an Outcome is indexed by rows, got {rows!r}; its columns are attributes")
        rows = rows if isinstance(rows, slice) else np.atleast_1d(rows)
        part = copy.copy(self)
        for name in ("duration", "code", "_label", "weight", "entry", "cluster"):
            if (column := getattr(self, name)) is not None:
                setattr(part, name, _frozen(column[rows]))
        if not len(part) or (part.weight is not None and not part.weight.any()):
            raise InputError("an Outcome needs at least one row with a positive weight, but the selection has none")
        part.index = None if self.index is None else self.index[rows]
        if part.cluster is not None:
            part.cluster = _frozen(factorise(part.cluster, "cluster")[0])
        return part

    def __getstate__(self) -> dict[str, Any]:
        """Copies and pickles leave out what is derived from the columns."""
        return {name: value for name, value in vars(self).items() if name not in ("timeline", "digest")}

    def __repr__(self) -> str:
        return f"Outcome({len(self):,} rows, causes={list(self.causes)}, censored={list(self.censored)})"

    @cached_property
    def timeline(self) -> Timeline:
        """The rows in time order, sorted once."""
        return Timeline.of(self.duration, self.code, self.weight, self.entry, self.cluster)

    @cached_property
    def digest(self) -> str:
        """A fingerprint of the durations and of who had an event, whatever the row order and the coding."""
        timeline = self.timeline
        fingerprint = hashlib.sha256(timeline.time.astype("<f4").tobytes())  # single precision survives a text file
        fingerprint.update((timeline.code > 0).tobytes())
        return fingerprint.hexdigest()

    def cause_code(self, cause: Any) -> int:
        """Return the number, from 1, of `cause` among the causes."""
        return cause_code(self.causes, cause)

    def check_rows(self, values: Any, name: str) -> None:
        """Raise unless `values` has one row per person and, if both came from pandas, the same index."""
        if not hasattr(values, "__len__") or getattr(values, "ndim", 1) == 0:
            raise InputError(f"{name} needs one row per person, got {type(values).__name__}")
        check_length(values, name, len(self))
        common_index(self.index, **{name: values})

    def same_people(self, other: "Outcome") -> bool:
        """Whether `other` holds the same rows in the same order, with the same design."""
        return self is other or all(
            np.array_equal(getattr(self, name), getattr(other, name))
            for name in ("duration", "code", "weight", "entry", "cluster")
        )


def cause_code(causes: Sequence[Cause], cause: Any) -> int:
    """Return the number, from 1, of `cause` among `causes`; the text "1" finds the code 1."""
    names = [str(label) for label in causes]
    if (name := str(plain(cause))) not in names:
        raise InputError(f"cause {plain(cause)!r} does not occur; the causes present are {list(causes)}")
    return names.index(name) + 1


def as_outcome(y: OutcomeLike) -> Outcome:
    """Return `y` itself, or the outcome in its ``duration`` and ``event`` columns."""
    if isinstance(y, Outcome):
        return y
    names = getattr(getattr(y, "dtype", None), "names", None) or getattr(y, "columns", y if isinstance(y, dict) else ())
    if not {"duration", "event"} <= set(names):
        arrived = f"columns {list(names)}" if len(names) else type(y).__name__
        raise InputError(f"y needs an Outcome, or a table with columns 'duration' and 'event', got {arrived}")
    return Outcome(y["duration"], y["event"])


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array
