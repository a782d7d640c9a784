"""A report as JSON, and the checks that a file has to pass to be opened as one.

Format 2 has the layout of format 1, with further tables. The number tells which estimators made the figures.
"""

import json
import math
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from firstevent.core.errors import InputError
from firstevent.files.atomic import PathLike
from firstevent.report.tables import COLUMNS, KEY, plain, records

FORMAT = 2
LARGEST_FILE = 500_000_000
REQUIRED = ("metrics", "contrasts", "findings", "checks", "verdicts")


class Kind(NamedTuple):
    """What a value has to be: in words, and as a test."""

    words: str
    holds: Callable[[Any], bool]

    def or_null(self) -> Kind:
        """This kind, or null."""
        return Kind(f"{self.words} or null", lambda value: value is None or self.holds(value))


def _number(words: str, least: float, most: float) -> Kind:
    return Kind(words, lambda value: type(value) in (int, float) and least <= value <= most)


def _one_of(*choices: str) -> Kind:
    return Kind(f"one of {list(choices)}", lambda value: value in choices)


def _list_of(kind: Kind) -> Kind:
    return Kind(f"a list, each {kind.words}", lambda items: type(items) is list and all(map(kind.holds, items)))


def _is_event(row: Any) -> bool:
    kinds = {"code": LABEL, "meaning": _one_of("cause", "censored"), "n": COUNT}
    return type(row) is dict and all(kind.holds(row.get(name)) for name, kind in kinds.items())


def _is_named_cause(pair: Any) -> bool:
    return type(pair) is list and len(pair) == 2 and LABEL.holds(pair[0]) and TEXT.holds(pair[1])


TEXT = Kind("text", lambda value: type(value) is str)
FLAG = Kind("true or false", lambda value: type(value) is bool)
NUMBER = _number("a number", -sys.float_info.max, sys.float_info.max)
AMOUNT = _number("a number of 0 or more", 0, 1e100)
SHARE = _number("a number from 0 to 1", -1e-6, 1 + 1e-6)
COUNT = Kind("a count", lambda value: type(value) is int and 0 <= value < 2**63)
LABEL = Kind("text or a number", lambda value: type(value) in (str, bool) or NUMBER.holds(value))

_ABOUT = {
    "n": COUNT,
    "events": _list_of(Kind("with a code, a meaning and a count n", _is_event)),
    "median_follow_up": AMOUNT.or_null(),
    "last_follow_up": AMOUNT,
    "weighted": FLAG,
    "delayed_entry": FLAG,
    "n_clusters": COUNT.or_null(),
    "population": TEXT.or_null(),
    "time_unit": TEXT.or_null(),
    "source": _one_of("external", "held-out", "cross-validated", "apparent", "not stated"),
    "notes": _list_of(TEXT),
    "censoring": TEXT,
    "censoring_in_groups": TEXT,
    "censoring_choice": TEXT,
    "censoring_p_value": SHARE.or_null(),
    "n_resamples": COUNT,
    "random_state": COUNT,
    "versions": Kind("an object of texts", lambda value: type(value) is dict and all(map(TEXT.holds, value.values()))),
    "uncertainty": TEXT,
    "methods": _list_of(TEXT),
}
_ABOUT_IF_PRESENT = {
    "cause_names": _list_of(Kind("a pair of a cause and its name", _is_named_cause)),
    **dict.fromkeys(("n_rows", "n_imputations"), COUNT),
    **dict.fromkeys(
        ("censoring_covariates", "censoring_tested_against", "ordered", "rankings", "pooled_from"), _list_of(TEXT)
    ),
    "thresholds": _list_of(SHARE),
    "rounded": _one_of("up", "down", "no"),
}

_WITHOUT_TARGET = {
    "incidence": ("model", "horizon"),
    "accuracy": ("cause",),
    **dict.fromkeys(("missingness", "missing_patterns", "characteristics"), KEY),
}
"""The parts of the key that are null in some tables."""

_CELLS = {
    "model": TEXT,
    "cause": LABEL,
    **dict.fromkeys(("horizon", "time", "start"), AMOUNT),
    **dict.fromkeys(("metric", "code", "message", "verdict", "by", "subgroup", "variable", "reference"), TEXT),
    **dict.fromkeys(("test", "missing", "level", "status"), TEXT),
    "severity": _one_of("info", "warning", "serious"),
    "move": _one_of("neither", "up", "down", "both"),
    **dict.fromkeys(("note", "censoring"), TEXT.or_null()),
    **dict.fromkeys(("group", "n_groups"), COUNT),
    **dict.fromkeys(
        ("n", "n_events", "n_competing", "n_censored", "n_at_risk", "n_missing", "n_cases"), AMOUNT.or_null()
    ),
    **dict.fromkeys(("mean_predicted", "p_value", "share", "i2", "under_observation"), SHARE.or_null()),
    **dict.fromkeys(("predicted", "incidence"), SHARE),
    **dict.fromkeys(
        ("band_lower", "band_upper", "threshold", "z", "n_effective", "missing_information", "low", "high"),
        NUMBER.or_null(),
    ),
}


def dumps(tables: Mapping[str, pd.DataFrame], about: Mapping[str, Any], version: int) -> str:
    """The text of a file of format `version`."""
    content = {
        name: [{column: plain(cell) for column, cell in row.items()} for row in records(table)]
        for name, table in tables.items()
    }
    return json.dumps({"format": version, **content, "about": about}, allow_nan=False) + "\n"


def load(path: PathLike) -> tuple[dict[str, list[dict[str, Any]]], dict[str, Any], int]:
    """The tables, the description and the format of the report in a file."""
    try:
        content = _parse(Path(path))
        version = _entry(content, "format", COUNT, "the file")
        if version <= FORMAT:
            about = _checked_about(content)
            rows = {name: table for name, table in content.items() if name not in ("format", "about")}
            _check_tables(rows, version)
            return rows, about, version
    except InputError as damage:
        raise InputError(f"{path} is not a readable firstevent report: {damage}") from None
    raise InputError(f"{path} has report format {version}, and this release reads up to format {FORMAT}; upgrade it")


def _parse(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"it is larger than {LARGEST_FILE // 10**6} MB")
        with path.open("rb") as file:
            raw = file.read(LARGEST_FILE)
        content = json.loads(raw, parse_constant=_finite, parse_float=_finite)
        if type(content) is dict and b"\\ud" in raw.lower():  # JSON can spell half a character; a table cannot hold it
            json.dumps(content | {"about": None}, ensure_ascii=False).encode()
    except OSError as error:
        raise InputError(error.strerror or str(error)) from None
    except RecursionError:
        raise InputError("its lists or objects are nested too deeply") from None
    except UnicodeEncodeError:
        raise InputError("some of its text is not valid Unicode") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"it is not valid JSON ({error})") from None
    if type(content) is not dict:
        raise InputError(f"it needs to hold an object, got {_shown(content)}")
    return content


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise InputError(f"{text[:30]} is not a finite number")
    return number


def _shown(value: Any) -> str:
    return "a list" if isinstance(value, list) else "an object" if isinstance(value, dict) else json.dumps(value)[:60]


def _entry(within: Mapping[str, Any], name: str, kind: Kind, place: str) -> Any:
    if name not in within:
        raise InputError(f"{place} has no {name!r}")
    if not kind.holds(within[name]):
        raise InputError(f"{name!r} in {place} needs {kind.words}, got {_shown(within[name])}")
    return within[name]


def _checked_about(content: Mapping[str, Any]) -> dict[str, Any]:
    about = _entry(content, "about", Kind("an object", lambda value: type(value) is dict), "the file")
    for name, kind in _ABOUT.items():
        _entry(about, name, kind, "'about'")
    for name in about:
        _entry(about, name, _ABOUT_IF_PRESENT.get(name, Kind("plain values", _is_shallow)).or_null(), "'about'")
    return about


def _is_shallow(value: Any, depth: int = 4) -> bool:
    inner = value.values() if type(value) is dict else value if type(value) is list else None
    return inner is None or (depth > 0 and all(_is_shallow(each, depth - 1) for each in inner))


def _check_tables(tables: Mapping[str, Any], version: int) -> None:
    if version < 1:
        raise InputError(f"there is no format {version}")
    rows_kind = _list_of(Kind("an object", lambda row: type(row) is dict))
    for name in dict.fromkeys([*REQUIRED, *(["calibration"] if version == 1 else []), *tables]):
        _check_rows(name, _entry(tables, name, rows_kind, "the file"))
    keys = {name: {tuple(row[part] for part in KEY) for row in tables[name]} for name in ("metrics", "verdicts")}
    if not keys["metrics"]:
        raise InputError("the table 'metrics' is empty")
    for name, other in [("metrics", "verdicts"), ("verdicts", "metrics")]:
        if lacking := keys[other] - keys[name]:
            raise InputError(f"the table {name!r} has no row for {min(lacking, key=str)}, which is in {other!r}")
    seen = [tuple(row[part] for part in (*KEY, "metric")) for row in tables["metrics"]]
    if len(set(seen)) < len(seen):
        raise InputError("the table 'metrics' has two rows for one model, cause, horizon and metric")


def _check_rows(name: str, rows: list[dict[str, Any]]) -> None:
    """Every row has the first one's columns. Those that the page reads are of their kinds; others are plain values."""
    known = COLUMNS.get(name)
    kinds = dict.fromkeys([*KEY, *(rows[0] if rows else ())], LABEL.or_null())
    if known is not None:
        kinds |= {column: _CELLS[column] for column in kinds if column in _CELLS}
        kinds |= {column: _CELLS.get(column, NUMBER.or_null()) for column in known}
        kinds |= dict.fromkeys(_WITHOUT_TARGET.get(name, ()), LABEL.or_null())
    if name == "characteristics":
        kinds["level"] = TEXT.or_null()  # a number has no levels
    for number, row in enumerate(rows, 1):
        for column, kind in kinds.items():
            if column not in row or not kind.holds(row[column]):
                _entry(row, column, kind, f"row {number} of the table {name!r}")
        if len(row) > len(kinds):
            extra = min(set(row) - set(kinds))
            raise InputError(f"row {number} of the table {name!r} has the column {extra!r}, and row 1 does not")
