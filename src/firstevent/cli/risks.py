"""Which columns hold which risks."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from firstevent.cli.follow_up import chosen_causes
from firstevent.cli.inputs import Inputs, spelt_as
from firstevent.cli.terminal import say
from firstevent.core.checks import check_time
from firstevent.core.errors import InputError
from firstevent.core.types import Cause, Floats
from firstevent.files.column import Column
from firstevent.files.numbers import has_percent_signs, numbers
from firstevent.files.spelling import folded, tidy
from firstevent.files.table import Table

Key = tuple[str, Cause, float]
_FIELD = re.compile(r"\{(model|cause|horizon)\}")
_HORIZON = re.compile(r"\d+([.,]\d+)?")


def horizon_text(horizon: float) -> str:
    """A horizon as it appears in a column's name."""
    return np.format_float_positional(horizon, trim="-")


@dataclass(frozen=True)
class RiskOptions:
    """The columns or patterns given as ``--risk``, and what selects among them."""

    specs: list[str]
    causes: list[str]
    horizons: list[float]
    percent: bool

    def __post_init__(self) -> None:
        for horizon in self.horizons:
            check_time(horizon)
        for spec in self.specs:
            fields = _FIELD.findall(spec)
            if len(set(fields)) < len(fields):
                raise InputError(
                    f"--risk needs each of {{model}}, {{cause}} and {{horizon}} at most once, got {spec!r}"
                )
            if "horizon" not in fields and len(set(self.horizons)) != 1:
                raise InputError(_one_needed(spec, "horizon", "the time by which its risks are predicted"))

    @property
    def names(self) -> list[str]:
        """The specs that are plain column names."""
        return [spec for spec in self.specs if not _FIELD.search(spec)]

    def match(self, table: Table, present: Sequence[Cause]) -> dict[Key, int]:
        """The position of the column of each model, cause and horizon."""
        causes, found = chosen_causes(self.causes, present), dict[Key, int]()
        for spec in dict.fromkeys(self.specs):
            if "{cause}" not in spec and len(causes) != 1:
                raise InputError(_one_needed(spec, "cause", f"one of {', '.join(map(repr, present))}"))
            matches = _matches(spec, table, present)
            for j, parts in matches.items():
                cause = spelt_as(parts["cause"], present) if "cause" in parts else causes[0]
                horizon = float(parts["horizon"].replace(",", ".")) if "horizon" in parts else self.horizons[0]
                if not isinstance(cause, int | str) or cause not in causes or not self._wants(horizon):
                    continue
                model = parts.get("model") or _model_name(spec)
                if found.setdefault((model, cause, horizon), j) != j:
                    both = f"{table.names[found[model, cause, horizon]]!r} and {table.names[j]!r}"
                    raise InputError(f"--risk is ambiguous: {both} are the same model, cause and horizon")
            if not set(matches) & set(found.values()):
                raise InputError(f"--cause and --horizon select none of {[table.names[j] for j in matches]}")
        self._check_selection(table, found, causes)
        return found

    def _wants(self, horizon: float) -> bool:
        return not self.horizons or any(math.isclose(horizon, each, rel_tol=1e-12) for each in self.horizons)

    def _check_selection(self, table: Table, found: dict[Key, int], causes: list[Cause]) -> None:
        columns = [table.names[j] for j in found.values()]
        absent = [f"--cause {c}" for c in causes if self.causes and all(key[1] != c for key in found)]
        absent += [
            f"--horizon {horizon_text(h)}" for h in self.horizons if not any(math.isclose(key[2], h) for key in found)
        ]
        if absent:
            raise InputError(f"no column of --risk is for {absent[0]}; the others select {columns}")
        if twice := [name for name in columns if columns.count(name) > 1]:
            raise InputError(f"--risk is ambiguous: it matches the column {twice[0]!r} in two ways")

    def read(self, inputs: Inputs, found: dict[Key, int]) -> dict[Key, Floats]:
        """The risks in the columns `found`, as probabilities."""
        columns = {key: inputs.columns[j] for key, j in found.items()}
        risks = {key: self._probabilities(column) for key, column in columns.items()}
        if scaled := [column.name for column in columns.values() if self.percent or has_percent_signs(column)]:
            inputs.note(f"Risks in {', '.join(map(repr, scaled))} were read as percentages.")
        return risks

    def _probabilities(self, column: Column) -> Floats:
        risk = numbers(column, percent=self.percent)
        if self.percent or has_percent_signs(column):
            column.refuse((risk < 0) | (risk > 1), "percentages from 0 to 100")
            if self.percent and risk.max() <= 0.01:
                say(f"Warning: with --percent, no risk in {column.name!r} is above 1%. Are they probabilities already?")
        else:
            advice = ". If these are percentages, give --percent" * bool(risk.min() >= 0 and risk.max() <= 100)
            column.refuse((risk < 0) | (risk > 1), "probabilities from 0 to 1", advice)
        return risk


def _one_needed(spec: str, field: str, what: str) -> str:
    return f"--risk {spec} needs exactly one --{field}: {what}. For several, put {{{field}}} in a pattern of names"


def _model_name(spec: str) -> str:
    return re.sub(r"[\W_]*" + _FIELD.pattern, "", tidy(spec)).strip(" _.-") or "model"


def _matches(spec: str, table: Table, causes: Sequence[Cause]) -> dict[int, dict[str, str]]:
    """For each column that fits `spec`, the text in each of its fields."""
    if not _FIELD.search(spec):
        if "{" in spec and folded(spec) not in map(folded, table.names):
            raise InputError(f"--risk knows the fields {{model}}, {{cause}} and {{horizon}}, got {spec!r}")
        return {table.find(spec, "--risk"): {}}
    matches, strays = {}, []
    for j, name in enumerate(table.names):
        shaped = list(_splits(_FIELD.split(tidy(spec)), name))
        ways = [parts for parts in shaped if "cause" not in parts or spelt_as(parts["cause"], causes) is not None]
        if len(ways) > 1:
            raise InputError(f"--risk {spec} is ambiguous: the column {name!r} could be {ways[0]} or {ways[1]}")
        if ways:
            matches[j] = ways[0]
        elif shaped:
            strays.append(name)
    listed = ", ".join(map(repr, causes))
    if not matches:
        raise InputError(f"--risk {spec} matches no column for the causes {listed}. {table.suggestion(spec)}")
    if strays:
        say(f"Left out {', '.join(map(repr, strays))}: the causes present are {listed}.")
    return matches


def _splits(pieces: list[str], name: str) -> Iterator[dict[str, str]]:
    """Every way to read `name` as `pieces`, which are fixed text and fields in turn."""
    fixed, *rest = pieces
    if name[: len(fixed)].casefold() != fixed.casefold():
        return
    name = name[len(fixed) :]
    if not rest:
        yield from [] if name else [{}]
        return
    for end in range(1, len(name) + 1):
        if rest[0] != "horizon" or _HORIZON.fullmatch(name[:end]):
            yield from ({rest[0]: name[:end], **parts} for parts in _splits(rest[1:], name[end:]))
