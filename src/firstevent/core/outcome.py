"""Censored follow-up with competing events."""

import copy
import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from firstevent.core.arguments import argument, row_name
from firstevent.core.checks import check_length, common_index, non_negative, refuse_rows
from firstevent.core.dated import CENSORED, dated_follow_up
from firstevent.core.errors import InputError
from firstevent.core.labels import factorise, in_order, plain, plain_list
from firstevent.core.limits import MAX_EVENT_CODES, MAX_ROWS
from firstevent.core.rounding import Rounding
from firstevent.core.tables import duration_and_event
from firstevent.core.ties import earliest_tied, is_after, is_tied, latest_tied
from firstevent.core.timeline import Timeline, lacks_clusters
from firstevent.core.types import Bools, Cause, Floats, Ints

type OutcomeLike = Any
"""An `Outcome`, or a frame, dict or structured array with ``duration`` and ``event``."""

_COLUMNS = ("duration", "code", "_label", "weight", "entry", "_cluster", "id")
_DERIVED = ("timeline", "digest", "pieces", "joins", "cluster")


class Pieces(NamedTuple):
    """Rounded follow-up as exact, weighted follow-up `y`: the original row of each piece, and its share of that row."""

    y: Outcome
    rows: Ints
    share: Floats


class Outcome:
    """Each person's follow-up time and how it ended.

    An outcome cannot be changed. Indexing selects rows, and `replace` gives a changed copy.

    Parameters
    ----------
    duration : array-like of shape (n,)
        Time from the origin to the first event or to censoring.
    event : array-like of integers or text
        How follow-up ended.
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
    rounded : {"up", "down", "no"}, optional
        With "up" a duration or entry t lies in (t − step, t], and with "down" in [t, t + step), as with completed
        years. A censoring or an entry then counts half at each end of its interval. "no" says that people really are
        seen only at these times. Left out, times are taken as they are, and reports say if that may matter.
    step : float, optional
        The unit to which times were rounded; 1 if left out.
    id : array-like, optional
        Labels of people who have several rows: start–stop intervals, or landmarks. Reports count people, and standard
        errors, folds and resamples go by person unless `cluster` is wider.

    Attributes
    ----------
    code : array of shape (n,)
        0 for a censoring and k for the k-th of `causes`.
    n_people : int
        The number of rows, or of distinct values of `id`.
    n_clusters : int or None
        The number of clusters, if `cluster` was given.

    References
    ----------
    Cutler and Ederer, J Chronic Dis 1958;8:699, for the actuarial rule.

    Examples
    --------
    >>> y = fe.Outcome([2.0, 3.5, 6.0], ["relapse", "alive", "death"], censored="alive")
    >>> y
    Outcome(3 rows, causes=['death', 'relapse'], censored=['alive'])
    >>> fe.Outcome([1, 4, 2], [0, 1, 0], entry=[0, 1, 0], id=["a", "a", "b"]).n_people
    2
    """

    index: Any
    duration: Floats
    code: Ints
    causes: tuple[Cause, ...]
    censored: tuple[Cause, ...]
    weight: Floats | None
    entry: Floats | None
    id: Ints | None
    rounded: str | None
    rounding: Rounding | None
    _cluster: Ints | None
    _label: Ints
    _labels: list[Cause]

    def __init__(
        self,
        duration: ArrayLike,
        event: ArrayLike,
        censored: Cause | Sequence[Cause] | None = None,
        weight: ArrayLike | None = None,
        entry: ArrayLike | None = None,
        cluster: ArrayLike | None = None,
        causes: Sequence[Cause] | None = None,
        *,
        rounded: str | None = None,
        step: float | None = None,
        id: ArrayLike | None = None,
    ) -> None:
        design = {"weight": weight, "entry": entry, "cluster": cluster, "id": id}
        self._set(index=common_index(duration=duration, event=event, **design))
        self._set(duration=non_negative(duration, "duration").copy())
        if not 0 < len(self) <= MAX_ROWS:
            raise InputError(f"duration needs from 1 to {MAX_ROWS:,} rows, got {len(self):,}")
        self._read_events(event, censored, causes)
        self._read_design({**design, "rounded": rounded, "step": step})

    @classmethod
    def from_dates(
        cls,
        start: Any,
        end: Any = None,
        event: ArrayLike | None = None,
        *,
        time_unit: str,
        event_dates: Mapping[Cause, Any] | None = None,
        entry: Any = None,
        ties_in_order: bool = False,
        censor_at_last_contact: bool = False,
        complete_to: Any = None,
        **design: Any,
    ) -> Outcome:
        """Make an outcome from dates: of the end of follow-up with its `event`, or of each cause.

        Dates are those of pandas, NumPy, Polars or Python, or text such as ``2024-01-31``.

        Parameters
        ----------
        start : dates
            Time 0.
        end : dates
            When follow-up ended or, with `event_dates`, the last contact. There it may be empty after an event.
        event : array-like, optional
            How follow-up ended, as for `Outcome`. Give this or `event_dates`.
        time_unit : {"days", "weeks", "months", "years"}
            The unit of the durations. A year has 365.25 days, and a month is a twelfth of that.
        event_dates : dict of dates by cause, optional
            Empty where that event was not seen. The earliest counts, and people without one are ``"censored"``.
        entry : dates, optional
            Of delayed entry.
        ties_in_order : bool, default False
            Of two causes on one date, count the earlier in `event_dates`. Otherwise they are an error.
        censor_at_last_contact : bool, default False
            Censor at `end` those whose first event is later. Without this or `complete_to` they are an error, since
            counting them while others are censored at their last contact inflates the risk.
        complete_to : date or dates, optional
            The date up to which every event is known, as from a registry. It takes the place of `end`: everyone without
            an event by then is censored then.
        **design
            Any other arguments of `Outcome`, such as `censored`, `weight` or `cluster`.

        Returns
        -------
        Outcome

        Examples
        --------
        >>> dates = {"relapse": ["2020-01-11", None], "death": ["2020-03-01", None]}
        >>> start, seen = ["2020-01-01", "2020-01-01"], ["2020-03-01", "2020-01-31"]
        >>> y = fe.Outcome.from_dates(start, seen, event_dates=dates, time_unit="days")
        >>> y.duration, y.event
        (array([10., 30.]), array(['relapse', 'censored'], dtype=object))
        """
        if (event is None) == (not event_dates) or (event_dates and "censored" in design):
            raise InputError("from_dates needs either event, with any codes for censored, or event_dates")
        columns = {f"the date of {cause!r}": dates for cause, dates in (event_dates or {}).items()}
        index = common_index(start=start, end=end, event=event, entry=entry, complete_to=complete_to, **columns)
        times = dated_follow_up(
            start,
            end,
            time_unit=time_unit,
            event_dates=event_dates,
            entry=entry,
            ties_in_order=ties_in_order,
            censor_at_last_contact=censor_at_last_contact,
            complete_to=complete_to,
        )
        if event_dates:
            design = {"causes": list(event_dates), **design, "censored": CENSORED}
        duration = times.duration if index is None else pd.Series(times.duration, index)
        codes: Any = times.event if event_dates else event
        return cls(duration, codes, entry=times.entry, **design)

    def _set(self, **values: Any) -> None:
        for value in values.values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)
        vars(self).update(values)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"an Outcome cannot be changed; y.replace({name}=…) gives a changed copy")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def _read_design(self, given: dict[str, Any]) -> None:
        """Take those of weight, entry, cluster, id, rounded and step that are `given`, and check the whole."""
        self._set(**{name: self._numbers(given[name], name) for name in ("weight", "entry") if name in given})
        if "cluster" in given:
            self._set(_cluster=self._units(given["cluster"], "cluster"))
        if "id" in given:
            self._set(id=self._units(given["id"], "id"))
        if "rounded" in given:
            self._set(rounding=Rounding.of(given["rounded"], given["step"]), rounded=given["rounded"])
        if self.weight is not None and not self.weight.any():
            raise InputError(f"{argument('weight')} needs at least one positive value, got only zeros")
        if self.rounding:
            self.rounding.check(self.duration, "duration")
        if self.entry is not None:
            too_late = (self.entry > 0) & (latest_tied(self.entry) >= earliest_tied(self.duration))
            if self.rounding:  # one may enter and leave within a step
                self.rounding.check(self.entry, "entry")
                too_late = self.rounding.ends(self.entry) > self.rounding.ends(self.duration)
            refuse_rows(too_late, self.entry, "entry", "times before each person's duration")
            self._set(entry=self.entry if self.entry.any() else None)
        if self.id is not None and self.entry is not None:
            self._refuse_recurrent_events(self.id, self.entry)
        if self.id is not None and self._cluster is not None:
            of_person = np.empty(self.n_people, self._cluster.dtype)
            of_person[self.id] = self._cluster
            if (moved := of_person[self.id] != self._cluster).any():
                raise InputError(
                    f"{argument('cluster')} needs one label for all the rows of an id, but the person in "
                    f"{row_name(moved.argmax(), len(self))} has several. If each cluster numbers its own people, join "
                    f"both labels into {argument('id')}"
                )

    def _refuse_recurrent_events(self, person: Ints, entry: Floats) -> None:
        """Rows that begin after their person's event would count in the risk sets of a first event."""
        first_event = np.full(self.n_people, np.inf)
        np.minimum.at(first_event, person[self.code > 0], self.duration[self.code > 0])
        ended = first_event[person]
        if (later := (entry > 0) & (latest_tied(entry) >= ended) & is_after(self.duration, ended)).any():
            raise InputError(
                f"{argument('id')} shows rows that begin after the same person's event: {later.sum():,}, of which the "
                f"first is {row_name(later.argmax(), len(self))}. Risks are of a first event, so keep each person's "
                "rows only up to that"
            )

    def _units(self, labels: ArrayLike | None, name: str) -> Ints | None:
        if labels is None:
            return None
        number = factorise(labels, name)[0]
        check_length(number, name, len(self))
        if not number.any():
            raise InputError(f"{argument(name)} needs at least two distinct labels, got one")
        return number

    def _numbers(self, values: ArrayLike | None, name: str) -> NDArray[Any] | None:
        if values is None:
            return None
        array = non_negative(values, name)
        check_length(array, name, len(self))
        return array.copy()

    def _read_events(self, event: ArrayLike, censored: Any, causes: Any) -> None:
        number, found = factorise(event, "event")
        check_length(number, "event", len(self))
        if len(found) > MAX_EVENT_CODES:
            raise InputError(
                f"event needs at most {MAX_EVENT_CODES} distinct codes, got {len(found):,}. "
                "Is it a column of identifiers or of times?"
            )
        self._set(_labels=plain_list(found), _label=number.astype(np.int8))
        if odd := [label for label in self._labels if not isinstance(label, int | str)]:
            raise InputError(f"event needs integers or text, got {odd[0]!r}")
        self._set(censored=self._censoring_codes(censored, all_declared=causes is not None))
        present = in_order(label for label in self._labels if label not in self.censored)
        self._set(causes=tuple(present if causes is None else self._as_labelled(causes)))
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
        self._set(code=np.array(codes, np.int8).take(number))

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

    @property
    def people_counts(self) -> dict[Cause, int]:
        """The number of people with each event code: that of their last event, or else of their last row."""
        if self.id is None:
            return self.counts
        order = np.lexsort((self.code, self.duration, self.code > 0, self.id))
        last = order[np.append(np.diff(self.id[order]) > 0, True)]
        return self.replace(weight=None)[last].counts

    @property
    def step(self) -> float | None:
        """The unit to which times were rounded up or down, if they were."""
        return self.rounding.step if self.rounding else None

    @property
    def n_people(self) -> int:
        """The number of people, each of whom may have several rows."""
        return len(self) if self.id is None else int(self.id.max()) + 1

    @property
    def n_clusters(self) -> int | None:
        """The number of clusters, if `cluster` was given."""
        return None if self._cluster is None else int(self._cluster.max()) + 1

    @cached_property
    def cluster(self) -> Ints | None:
        """Each row's independent unit, from 0: its cluster, or else its person. None if each row is its own."""
        return self.id if self._cluster is None and self.n_people < len(self) else self._cluster

    def __getitem__(self, rows: Any) -> Outcome:
        """Select rows by position, slice or mask, keeping the coding."""
        if isinstance(rows, tuple) and rows[1:] == (Ellipsis,):  # how scikit-learn asks
            rows = rows[0]
        if isinstance(rows, str):
            raise InputError(f"an Outcome is indexed by rows, got {rows!r}; its columns are attributes")
        rows = rows if isinstance(rows, slice) else np.atleast_1d(rows)
        part = copy.copy(self)
        part._set(**{name: column[rows] for name in _COLUMNS if (column := getattr(self, name)) is not None})
        if not len(part) or (part.weight is not None and not part.weight.any()):
            raise InputError("an Outcome needs at least one row with a positive weight, but the selection has none")
        part._set(index=None if self.index is None else self.index[rows])
        for name in ("_cluster", "id"):
            if (units := getattr(part, name)) is not None:
                part._set(**{name: factorise(units, name)[0]})
        return part

    def replace(self, **changes: Any) -> Outcome:
        """Return a copy with some of the constructor's arguments changed.

        Parameters
        ----------
        **changes : any arguments of `Outcome`
            None removes a design column. With a new `event`, the causes are found anew unless they are given too.

        Returns
        -------
        Outcome

        Examples
        --------
        >>> fe.Outcome([1, 2], [1, 0]).replace(weight=[1, 3]).weight
        array([1., 3.])
        """
        columns = ("duration", "event", "weight", "entry", "cluster", "id")
        if unknown := sorted(changes.keys() - {*columns, "censored", "causes", "rounded", "step"}):
            raise TypeError(f"replace takes the arguments of Outcome, got {unknown[0]!r}")
        other = copy.copy(self)
        other._set(index=common_index(self.index, **{name: changes.get(name) for name in columns}))
        if "duration" in changes:
            other._set(duration=self._numbers(np.asarray(changes["duration"]), "duration"))
        if changes.keys() & {"event", "censored", "causes"}:
            causes = changes.get("causes", None if changes.keys() & {"event", "censored"} else self.causes)
            other._read_events(changes.get("event", self.event), changes.get("censored", self.censored), causes)
        rounded = changes.get("rounded", self.rounded)
        other._read_design({"rounded": rounded, "step": self.step if rounded in ("up", "down") else None, **changes})
        return other

    def subgroup(self, rows: Any) -> Outcome:
        """Select rows that are to be analysed by themselves, such as one centre.

        It is ``y[rows]``, except that rows from just a few of the clusters lose them, as those few could give no
        standard error. Their people are then taken as independent.

        Parameters
        ----------
        rows : positions, slice or mask

        Returns
        -------
        Outcome
        """
        part = self[rows]
        if self._cluster is None or part._cluster is None:
            return part
        sizes = np.bincount(part._cluster, part.weight).astype(float)
        return part.replace(cluster=None) if lacks_clusters(sizes, self.timeline.cluster_shares) else part

    @cached_property
    def pieces(self) -> Pieces | None:
        """If times were rounded, the exact, weighted follow-up that stands for them; see `Rounding.pieces`."""
        if self.rounding is None:
            return None
        rows, share, entry, duration = self.rounding.pieces(self.duration, self.code == 0, self.entry)
        y = self[rows]
        y._set(rounded=None, rounding=None, index=None, duration=duration, entry=entry if entry.any() else None)
        y._set(weight=share if y.weight is None else share * y.weight)
        y._set(id=factorise(rows, "id")[0] if y.id is None else y.id, joins=tuple(each[rows] for each in self.joins))
        return Pieces(y, rows, share)

    @cached_property
    def joins(self) -> tuple[Bools, Bools]:
        """Which start–stop rows go on in another, and which go on from one: these ends and entries are not real."""
        goes_on, follows = np.zeros((2, len(self)), bool)
        if self.id is not None and self.entry is not None:
            order = np.lexsort((self.code, self.duration, self.entry, self.id))
            first, second = order[:-1], order[1:]
            joined = (self.id[first] == self.id[second]) & (self.code[first] == 0)
            joined &= is_tied(self.duration[first], self.entry[second])
            goes_on[first[joined]] = follows[second[joined]] = True
        return goes_on, follows

    def __getstate__(self) -> dict[str, Any]:
        """Copies and pickles leave out what is derived from the columns."""
        return {name: value for name, value in vars(self).items() if name not in _DERIVED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(**state)

    def __repr__(self) -> str:
        return f"Outcome({len(self):,} rows, causes={list(self.causes)}, censored={list(self.censored)})"

    @cached_property
    def timeline(self) -> Timeline:
        """The rows in time order, sorted once. A rounded row spans all of its first and last intervals."""
        duration, entry = self.duration, self.entry
        if self.rounding:
            duration, entry = self.rounding.ends(duration), None if entry is None else self.rounding.starts(entry)
        return Timeline.of(duration, self.code, self.weight, entry, self.cluster, self.id, self.rounding)

    @cached_property
    def digest(self) -> str:
        """A fingerprint of the durations and of who had an event, whatever the row order and the coding."""
        timeline = self.timeline
        fingerprint = hashlib.sha256(timeline.time.astype("<f4").tobytes())  # single precision survives a text file
        fingerprint.update((timeline.code > 0).tobytes())
        return fingerprint.hexdigest()

    def cause_code(self, cause: Any) -> int:
        """Return the number, from 1, of `cause` among the causes.

        Parameters
        ----------
        cause : int or str

        Returns
        -------
        int
        """
        return cause_code(self.causes, cause)

    def check_rows(self, values: Any, name: str) -> None:
        """Raise unless `values` has one row per person and, if both came from pandas, the same index.

        Parameters
        ----------
        values : array or table
        name : str
            What the error calls them.
        """
        if not hasattr(values, "__len__") or getattr(values, "ndim", 1) == 0:
            raise InputError(f"{name} needs one row per person, got {type(values).__name__}")
        check_length(values, name, len(self))
        common_index(self.index, **{name: values})

    def same_people(self, other: Outcome) -> bool:
        """Say whether two outcomes hold the same rows in the same order, with the same design.

        Parameters
        ----------
        other : Outcome

        Returns
        -------
        bool
        """
        return self is other or all(
            np.array_equal(getattr(self, name), getattr(other, name))
            for name in ("duration", "code", "weight", "entry", "cluster", "rounding")
        )


def unrounded(y: Outcome) -> tuple[Outcome, Ints]:
    """Follow-up with exact times that stands for `y`, and the row of `y` at each position of its timeline."""
    if y.pieces is None:
        return y, y.timeline.order
    return y.pieces.y, y.pieces.y.timeline.sort(y.pieces.rows)


def case_weights(y: Outcome) -> Floats:
    """The sampling weights in row order, scaled to average 1."""
    return np.ones(len(y)) if y.weight is None else y.weight / y.weight.mean()


def cause_code(causes: Sequence[Cause], cause: Any) -> int:
    """Return the number, from 1, of `cause` among `causes`; the text "1" finds the code 1, and None the only one."""
    if cause is None:
        if len(causes) != 1:
            raise InputError(f"cause is needed, because the causes present are {list(causes)}")
        return 1
    names = [str(label) for label in causes]
    if (name := str(plain(cause))) not in names:
        raise InputError(f"cause {plain(cause)!r} does not occur; the causes present are {list(causes)}")
    return names.index(name) + 1


def as_outcome(y: OutcomeLike) -> Outcome:
    """Return `y` itself, or the outcome in its ``duration`` and ``event`` columns."""
    if isinstance(y, Outcome):
        return y
    names = list(getattr(getattr(y, "dtype", None), "names", None) or ())
    if len(names) == 2 and set(names) != {"duration", "event"}:  # as scikit-survival holds follow-up
        status, time = (y[name] for name in names)
        if status.dtype == bool or (status.dtype.kind in "iu" and names[0].lower() in ("status", "event")):
            return Outcome(time, status, censored=0, causes=[1] if status.dtype == bool else None)
    return Outcome(*duration_and_event(y))
