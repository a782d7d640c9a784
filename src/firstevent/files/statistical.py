"""Stata, SAS and SPSS files."""

import io
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from firstevent.core.errors import InputError
from firstevent.files.source import Source

READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}

_DAY = 86_400
_FROM_1960, _FROM_1582 = -3_653 * _DAY, -141_428 * _DAY
_DATE, _MOMENT, _LENGTH = pa.date32(), pa.timestamp("us"), pa.duration("us")

# A date is a number with a display format. For each program: the formats, the type they stand for, the seconds in one
# unit, and the origin in seconds from 1970. The first that matches counts.
_STATA = [(r"%-?t?d.*", _DATE, _DAY, _FROM_1960), (r"%-?t[cC].*", _MOMENT, 1e-3, _FROM_1960)]
_SPSS = [
    (r"([AEJS]?DATE|MOYR|QYR|WKYR)[\d.]*", _DATE, 1, _FROM_1582),
    (r"(DATETIME|YMDHMS)[\d.]*", _MOMENT, 1, _FROM_1582),
    (r"[DM]?TIME[\d.]*", _LENGTH, 1, 0),
]
_SAS_MOMENTS = "DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|NLDATM[A-Z]*|[BE]8601D[NTXZ]|[BE]8601LX|IS8601D[NTZ]|EURDFDT"
_SAS_DATES = (
    "DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|[BE]8601DA|IS8601DA|WORDDAT[EX]|WEEKDAT[EX]|MONYY|YYMON|"
    "NLDATE[A-Z]*|EURDF(DD|DE|MY|WDX|WKX)|JULIAN|YEAR|MONNAME|DOWNAME|MINGUO|NENGO"
)
_SAS = [
    (rf"({_SAS_MOMENTS})[\d.]*", _MOMENT, 1, _FROM_1960),
    (rf"({_SAS_DATES})[\d.]*", _DATE, _DAY, _FROM_1960),
    (r"(TIME|TIMEAMPM|HHMM|[BE]8601TM|IS8601TM)[\d.]*", _LENGTH, 1, 0),
]
_CALENDARS: dict[str, Sequence[Any]] = {".dta": _STATA, ".sas7bdat": _SAS, ".xpt": _SAS}


def statistical_source(data: bytes, suffix: str, encoding: str | None) -> Source:
    """Open a Stata, SAS or SPSS file. Values that it declares missing are missing."""
    try:
        import pyreadstat
    except ImportError:
        raise InputError('Stata, SAS and SPSS files need an extra: pip install "firstevent[stats]"') from None
    options = {} if suffix == ".por" else {"encoding": encoding}
    try:
        read = getattr(pyreadstat, READERS[suffix])
        frame, metadata = read(io.BytesIO(data), disable_datetime_conversion=True, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as error:
        raise InputError(f"it is damaged, or not a {suffix} file ({error})") from None
    if suffix == ".xpt":
        _check_transport(data, len(frame), sum(metadata.variable_storage_width.values()))
    names, labelled = list(frame.columns), metadata.variable_value_labels

    def column(name: str) -> pa.ChunkedArray:
        values, shown_as = frame[name], metadata.original_variable_types.get(name) or ""
        stored_as = metadata.readstat_variable_types[name]
        for formats, kind, unit, origin in _CALENDARS.get(suffix, _SPSS):
            if stored_as != "string" and re.fullmatch(formats, shown_as, 0 if suffix == ".dta" else re.IGNORECASE):
                return _temporal(values, name, kind, unit, origin)
        return pa.chunked_array([pa.array(values.astype("f4") if stored_as == "float" else values, from_pandas=True)])

    return Source(
        names,
        lambda positions: [column(names[j]) for j in positions],
        value_labels={j: labelled[name] for j, name in enumerate(names) if name in labelled},
    )


def _temporal(values: pd.Series, name: str, kind: pa.DataType, unit: float, origin: int) -> pa.ChunkedArray:
    seconds = values.to_numpy(np.float64, na_value=np.nan) * unit + origin
    if (np.abs(seconds) > 1e12).any():
        raise InputError(f"its column {name!r} is shown as dates, but holds numbers too large to be dates")
    missing = np.isnan(seconds)
    seconds[missing] = 0
    if kind == _DATE and not (seconds % _DAY).any():
        return pa.chunked_array([pa.array((seconds // _DAY).astype(np.int32), _DATE, mask=missing)])
    microseconds = np.rint(seconds * 1e3).astype(np.int64) * 1000
    return pa.chunked_array([pa.array(microseconds, _MOMENT if kind == _DATE else kind, mask=missing)])


def _check_transport(data: bytes, n_rows: int, row_bytes: int) -> None:
    """A SAS transport file ends with a whole row, and blanks up to a multiple of 80. Only version 8 counts its rows."""
    if data.count(b"HEADER RECORD*******MEMB") > 1:
        raise InputError("it holds several data sets. Export the one that is needed on its own")
    header = data.find(b"HEADER RECORD*******OBS")
    stated, body = data[header + 48 : header + 63].strip(), data[header + 80 :]
    is_short = stated.isdigit() and len(body) < int(stated) * row_bytes
    if is_short or len(data) % 80 or body[n_rows * row_bytes :].strip(b" \0"):
        raise InputError("it is cut off, so people are missing. Copy or export it again")
