"""Equations as TOML, which a person can type. The keys are the parameters of `Equation`."""

import inspect
import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from firstevent.core.errors import InputError
from firstevent.core.labels import plain
from firstevent.files.atomic import PathLike
from firstevent.models.equation.model import Equation

FORMAT = 2
"""Format 2 adds the bounds of a recalibration. An equation without any is written in format 1, which is part of it."""

MAX_BYTES = 50 * 2**20

_KEYS = list(inspect.signature(Equation).parameters)
_BY_TIME = ("baseline_risk", "baseline_survival", "baseline_hazard", "steps", "recalibration")

_ONE_CAUSE = "risk = 1 - (1 - baseline_risk)^exp(linear_predictor), where baseline_risk is listed by horizon."
_ALL_CAUSES = """\
baseline_hazard lists each cause's cumulative hazard by time. Start with S = 1 and every risk at 0. Then, for each
time in turn up to the horizon:
  h_k = exp(linear_predictor of cause k) * (the rise in its baseline_hazard since the time before)
  h = the sum of the h_k
  p = {survival}
  add S * (1 - p) * h_k / h to the risk of cause k, and then multiply S by p."""
_IN_STEPS = "max(1 - h/m, 0)^m, where m is that time's entry in steps; exp(-h) if it has none"
_RECALIBRATED = "Lastly, with [a, b] from recalibration, the risk becomes 1 - exp(-exp(a + b * log(-log(1 - risk))))."
_BOUNDED = "Where two more numbers follow a and b, first hold the risk between them."


def is_equation_file(path: PathLike) -> bool:
    """Whether `path` is named as a TOML file is."""
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() == ".toml"


def read_equation(path: PathLike) -> Equation:
    """Read the equation in a TOML file."""
    name = os.fspath(path)
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"an equation needs a file of at most {MAX_BYTES // 2**20} MB")
        return _equation(tomllib.loads(content.decode("utf-8-sig")))
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{name} needs to be saved as plain text in UTF-8") from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is not valid TOML: {error}. Text needs straight quotes, three of them if it spans lines; "
            'a number needs a digit before its point; and a time with a point needs quotes, as in "2.5" = 0.04'
        ) from None


def _equation(file: dict[str, Any]) -> Equation:
    if (version := file.pop("format", FORMAT)) not in range(1, FORMAT + 1):
        raise InputError(f"it is in format {version!r}, and this firstevent reads up to {FORMAT}. Upgrade firstevent")
    if unknown := [key for key in file if key not in _KEYS]:
        advice = f"Did you mean {near[0]}?" if (near := get_close_matches(unknown[0], _KEYS, 1)) else f"Use {_KEYS}"
        raise InputError(f"{unknown[0]!r} is not part of an equation. {advice}")
    for key, table in file.items():
        if key not in ("categories", "fill") and isinstance(table, dict) and (strays := table.keys() & _KEYS):
            raise InputError(f"{min(strays)} needs to come before the first [table], but it is inside [{key}]")
    if "linear_predictor" not in file:
        raise InputError('it needs a linear_predictor, such as linear_predictor = "0.04*(age - 60)"')
    by_cause = isinstance(file["linear_predictor"], dict)
    for key in file.keys() & _BY_TIME:
        if by_cause and key != "steps" and isinstance(file[key], dict):
            file[key] = {_cause(cause): _by_time(table) for cause, table in file[key].items()}
        else:
            file[key] = _by_time(file[key])
    if by_cause:
        file["linear_predictor"] = {_cause(cause): text for cause, text in file["linear_predictor"].items()}
    return Equation(**file)


def _cause(key: str) -> int | str:
    return int(key) if re.fullmatch(r"-?[1-9][0-9]{0,17}|0", key) else key


def _by_time(table: Any) -> Any:
    """Read keys as times. TOML takes ``2.5 = 0.04`` for a table ``2`` with a key ``5``, so join those again."""
    if not isinstance(table, dict):
        return table
    entries: list[tuple[str, Any]] = []
    for key, value in table.items():
        if key.isdecimal() and isinstance(value, dict) and all(map(str.isdecimal, value)):
            entries.extend((f"{key}.{decimals}", each) for decimals, each in value.items())
        else:
            entries.append((key, _by_time(value)))
    result = {plain(float(key)) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", key) else key: value for key, value in entries}
    if len(result) < len(entries):
        raise InputError(f"each time needs to be listed once, got {[key for key, _ in entries][:20]}")
    return result


def equation_text(equation: Any) -> str:
    """The TOML file of `equation`, which begins by saying how to apply it."""
    if not isinstance(equation, Equation):
        raise InputError(
            f"a .toml file holds an Equation, got {type(equation).__name__}. Save its .equation(horizons), if it has "
            "one, or name a .json file"
        )
    given = {key: value for key in _KEYS if (value := getattr(equation, key)) is not None}
    rule = _ONE_CAUSE
    if isinstance(equation.linear_predictor, Mapping):
        rule = _ALL_CAUSES.format(survival="exp(-h)" if equation.steps is None else _IN_STEPS)
        del given["cause"]
    elif equation.baseline_survival is not None:
        rule = "risk = 1 - baseline_survival^exp(linear_predictor), where baseline_survival is listed by horizon."
    elif equation.baseline_hazard is not None:
        rule = "risk = 1 - exp(-baseline_hazard * exp(linear_predictor)), where baseline_hazard is listed by horizon."
    notes, has_bounds = rule.splitlines(), _has_bounds(equation.recalibration)
    if equation.recalibration:
        notes += [_RECALIBRATED, _BOUNDED] if has_bounds else [_RECALIBRATED]
    notes.append("A comparison counts as 1 if true and 0 if false, and log is the natural logarithm.")
    if equation.fill:
        notes.append("A missing value is replaced as listed in fill, and missing(column) is then 1.")
    lines = _lines({"format": 2 if has_bounds else 1} | given, [])
    return "\n".join([*(f"# {note}" for note in notes), *lines]) + "\n"


def _has_bounds(recalibration: Any) -> bool:
    if isinstance(recalibration, Mapping):
        return any(map(_has_bounds, recalibration.values()))
    return recalibration is not None and len(recalibration) > 2


def _lines(table: Mapping[Any, Any], path: list[str]) -> Iterator[str]:
    entries = [f"{_key(key)} = {_value(value)}" for key, value in table.items() if not isinstance(value, Mapping)]
    if entries:
        yield from ["", *([f"[{'.'.join(path)}]"] if path else []), *entries]
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _lines(value, [*path, _key(key)])


def _key(key: Any) -> str:
    text = str(plain(key))
    return text if re.fullmatch(r"[A-Za-z0-9_-]+", text) else _quoted(text)


def _value(value: Any) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join(map(_value, value))}]"
    if not isinstance(value, str):
        return repr(plain(value) if abs(value) < 1e15 else float(value))
    if "\n" not in value:
        return _quoted(value)
    return '"""\n' + "\n".join(_quoted(line)[1:-1] for line in value.split("\n")) + '"""'


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
