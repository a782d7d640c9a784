"""Follow-up that is recorded as dates."""

import numpy as np
import pandas as pd

from firstevent.cli.inputs import Inputs
from firstevent.cli.options import OutcomeOptions
from firstevent.core.errors import InputError
from firstevent.core.types import Cause, Floats
from firstevent.files.dates import SECONDS, seconds
from firstevent.files.spelling import as_label, label_key

CENSORED = "censored"


class DatedFollowUp:
    """A start and an end date; or a start, a date for each cause and a date of last contact."""

    def __init__(self, options: OutcomeOptions) -> None:
        self.options = options
        self.unit = (options.time_unit or "").lower().removesuffix("s") + "s"
        if options.end is None:
            raise InputError("--start needs --end, the date of the event or of the last contact")
        if self.unit not in SECONDS:
            given = f", got {options.time_unit!r}" if options.time_unit else ""
            raise InputError(f"--start needs a --time-unit for durations and horizons: {', '.join(SECONDS)}{given}")
        pairs = [(text.partition("=")[0], text.partition("=")[2] or text) for text in options.event_dates or []]
        labels = [as_label(cause, numeric=True) for cause, _ in pairs]
        self.causes: list[Cause] = [str(label) if isinstance(label, float) else label for label in labels]
        self.event_columns = {f"--event-date {cause}": column for cause, column in pairs}
        if len({CENSORED, "", *map(label_key, self.causes)}) < len(pairs) + 2:
            raise InputError(f"--event-date needs each cause once, and none called censored, got {self.causes}")

    def columns(self) -> dict[str, str]:
        """For each option that names a column of dates, that column."""
        return {"--start": str(self.options.start), "--end": str(self.options.end), **self.event_columns}

    def times(self, inputs: Inputs, positions: dict[str, int]) -> tuple[Floats, Floats | None, pd.Categorical | None]:
        """Each person's duration, time of entry and, if the dates tell it, event."""
        roles = [role for role in (*self.columns(), "--entry") if role in positions]
        ends = [inputs.columns[positions[role]] for role in ("--end", *self.event_columns)]
        inputs.require({ends[0].name: np.all([column.missing for column in ends], axis=0)})
        columns = {role: inputs.columns[positions[role]] for role in roles}
        dates = dict(zip(roles, seconds(list(columns.values()), self.options.date_format), strict=True))
        times = {role: (date - dates["--start"]) / SECONDS[self.unit] for role, date in dates.items()}
        for role, time in times.items():
            columns[role].refuse(time < 0, f"dates on or after those in {columns['--start'].name!r}")
        length = "" if self.unit in ("days", "weeks") else f" of {SECONDS[self.unit] / SECONDS['days']:g} days"
        inputs.note(f"Durations are in {self.unit}{length} from the date in {columns['--start'].name!r}.")
        if not self.causes:
            return times["--end"], times.get("--entry"), None
        duration, event = self._first_events(inputs, np.array([times[r] for r in self.event_columns]), times["--end"])
        return duration, times.get("--entry"), event

    def _first_events(self, inputs: Inputs, times: Floats, contact: Floats) -> tuple[Floats, pd.Categorical]:
        first = np.fmin.reduce(times)
        is_first = times == first
        if (tied := np.flatnonzero(is_first.sum(axis=0) > 1)).size:
            if not self.options.ties_in_order:
                both = " and ".join(repr(self.causes[k]) for k in np.flatnonzero(is_first[:, tied[0]]))
                raise InputError(
                    f"two causes fall on one date in {next(iter(inputs.columns.values())).rows.named(tied)} "
                    f"({len(tied):,} in all; first {both}), so the first event is unknown. "
                    "With --ties-in-order, the cause whose --event-date is given first counts"
                )
            inputs.note(f"Two causes on one date ({len(tied):,} rows) count as the first among {self.causes}.")
        if late := np.count_nonzero(first > contact):
            inputs.note(f"Events dated after the last contact ({late:,} rows) count as events.")
        codes = np.where(np.isnan(first), 0, is_first.argmax(axis=0) + 1)
        event = pd.Categorical.from_codes(codes, pd.Index([CENSORED, *self.causes], dtype=object))
        return np.where(np.isnan(first), contact, first), event.remove_unused_categories()
