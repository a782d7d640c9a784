"""Which columns hold which risks."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from firstevent.core.arguments import argument
from firstevent.core.checks import check_time
from firstevent.core.errors import InputError
from firstevent.core.ranking import Ranking
from firstevent.core.types import Cause, Floats
from firstevent.files.column import Column
from firstevent.files.event_codes import chosen_causes
from firstevent.files.inputs import Inputs, categories, spelt_as
from firstevent.files.numbers import has_percent_signs, mostly_numbers, numbers
from firstevent.files.spelling import folded, tidy
from firstevent.files.table import Table

type Key = tuple[str, Cause, float]
_FIELD = re.compile(r"\{(model|cause|horizon)\}")
_ROMAN = ["0", "I", "II", "III", "IV", "V", "VI"]
_STAGE = re.compile(rf"({'|'.join(_ROMAN)}) ?([A-D]?\d?)")
_HORIZON = re.compile(r"\d+([.,]\d+)?")


def horizon_text(horizon: float) -> str:
    """A horizon as it appears in a column's name."""
    return np.format_float_positional(horizon, trim="-")


@dataclass(frozen=True)
class RiskColumns:
    """The columns or patterns that hold risks, and what selects among them."""

    specs: list[str]
    causes: list[str]
    horizons: list[float]

    def __post_init__(self) -> None:
        for horizon in self.horizons:
            check_time(horizon)
        for spec in self.specs:
            fields = _FIELD.findall(spec)
            if len(set(fields)) < len(fields):
                raise InputError(
                    f"{argument('risk')} needs each of {{model}}, {{cause}} and {{horizon}} at most once, got {spec!r}"
                )
            if "horizon" not in fields and len(set(self.horizons)) != 1:
                raise InputError(_one_needed(spec, "horizon", "the time by which its risks are predicted"))

    @property
    def names(self) -> list[str]:
        """The specs that are plain column names."""
        return [spec for spec in self.specs if not _FIELD.search(spec)]

    def match(self, inputs: Inputs, present: Sequence[Cause]) -> dict[Key, int]:
        """The position of the column of each model, cause and horizon."""
        table = inputs.table
        causes, found = chosen_causes(self.causes, present), dict[Key, int]()
        for spec in dict.fromkeys(self.specs):
            if "{cause}" not in spec and len(causes) != 1:
                raise InputError(_one_needed(spec, "cause", f"one of {', '.join(map(repr, present))}"))
            matches = _matches(spec, inputs, present)
            for j, parts in matches.items():
                cause = spelt_as(parts["cause"], present) if "cause" in parts else causes[0]
                horizon = float(parts["horizon"].replace(",", ".")) if "horizon" in parts else self.horizons[0]
                if not isinstance(cause, int | str) or cause not in causes or not self._wants(horizon):
                    continue
                model = parts.get("model") or pattern_name(spec)
                if found.setdefault((model, cause, horizon), j) != j:
                    both = f"{table.names[found[model, cause, horizon]]!r} and {table.names[j]!r}"
                    raise InputError(f"{argument('risk')} is ambiguous: {both} are the same model, cause and horizon")
            if not set(matches) & set(found.values()):
                raise InputError(
                    f"{argument('cause')} and {argument('horizon')} select none of {[table.names[j] for j in matches]}"
                )
        self._check_selection(table, found, causes)
        return found

    def _wants(self, horizon: float) -> bool:
        return not self.horizons or any(math.isclose(horizon, each, rel_tol=1e-12) for each in self.horizons)

    def _check_selection(self, table: Table, found: dict[Key, int], causes: list[Cause]) -> None:
        columns = [table.names[j] for j in found.values()]
        absent = [argument("cause", c) for c in causes if self.causes and all(key[1] != c for key in found)]
        absent += [
            argument("horizon", horizon_text(h))
            for h in self.horizons
            if not any(math.isclose(key[2], h) for key in found)
        ]
        if absent:
            raise InputError(f"no column of {argument('risk')} is for {absent[0]}; the others select {columns}")
        if twice := [name for name in columns if columns.count(name) > 1]:
            raise InputError(f"{argument('risk')} is ambiguous: it matches the column {twice[0]!r} in two ways")


def read_risks(inputs: Inputs, positions: Iterable[int], percent: bool) -> list[Floats]:
    """The columns at `positions`, once they are read, as probabilities."""
    columns = [inputs.columns[j] for j in positions]
    risks = [_probabilities(column, percent, inputs.say) for column in columns]
    if scaled := [repr(column.name) for column in columns if percent or has_percent_signs(column)]:
        inputs.note(f"Risks in {', '.join(scaled[:20])}{', …' * (len(scaled) > 20)} were read as percentages.")
    return risks


def read_score(inputs: Inputs, position: int) -> Ranking:
    """The column at `position`, once it is read, as a ranking: numbers, stages, or the file's ordered labels."""
    column = inputs.columns[position]
    if column.is_labelled or getattr(inputs.table.cells([position])[0][position].type, "ordered", False):
        labels = categories(column.by_value_labels()).as_ordered()
    elif mostly_numbers(column):
        return Ranking(numbers(column))
    else:
        labels = categories(column)
        stages = {label: _STAGE.fullmatch(str(label).upper()) for label in labels.categories}
        unordered = [k for k, parts in enumerate(stages.values()) if parts is None]
        column.refuse(np.isin(labels.codes, unordered), "numbers or stages such as IIb", ". Number the levels in order")
        order = {label: (_ROMAN.index(parts[1]), parts[2]) for label, parts in stages.items() if parts}
        labels = labels.reorder_categories(sorted(order, key=order.__getitem__), ordered=True)
    inputs.note(f"The score {column.name!r} rises in the order {', '.join(map(str, labels.categories))}.")
    return Ranking(labels)


def _probabilities(column: Column, percent: bool, say: Callable[[str], None]) -> Floats:
    risk = numbers(column, percent=percent)
    if percent or has_percent_signs(column):
        column.refuse((risk < 0) | (risk > 1), "percentages from 0 to 100")
        if percent and risk.max() <= 0.01:
            say(
                f"Warning: with {argument('percent', True)}, no risk in {column.name!r} is above 1%. "
                "Are they probabilities already?"
            )
    else:
        advice = f". If these are percentages, give {argument('percent', True)}"
        advice *= bool(risk.min() >= 0 and risk.max() <= 100)
        column.refuse((risk < 0) | (risk > 1), "probabilities from 0 to 1", advice)
    return risk


def _one_needed(spec: str, field: str, what: str) -> str:
    return (
        f"{argument('risk', spec)} needs exactly one {argument(field)}: {what}. "
        f"For several, put {{{field}}} in a pattern of names"
    )


def pattern_name(spec: str) -> str:
    """What to call the model behind a column, or behind a pattern that does not name it."""
    return re.sub(r"[\W_]*\{(model|cause|horizon|time)\}", "", tidy(spec)).strip(" _.-") or "model"


def _matches(spec: str, inputs: Inputs, causes: Sequence[Cause]) -> dict[int, dict[str, str]]:
    """For each column that fits `spec`, the text in each of its fields."""
    table = inputs.table
    if not _FIELD.search(spec):
        if "{" in spec and folded(spec) not in map(folded, table.names):
            raise InputError(f"{argument('risk')} knows the fields {{model}}, {{cause}} and {{horizon}}, got {spec!r}")
        return {table.find(spec, argument("risk")): {}}
    matches, strays = {}, []
    for j, name in enumerate(table.names):
        shaped = list(_splits(_FIELD.split(tidy(spec)), name))
        ways = [parts for parts in shaped if "cause" not in parts or spelt_as(parts["cause"], causes) is not None]
        if len(ways) > 1:
            raise InputError(
                f"{argument('risk', spec)} is ambiguous: the column {name!r} could be {ways[0]} or {ways[1]}"
            )
        if ways:
            matches[j] = ways[0]
        elif shaped:
            strays.append(name)
    listed = ", ".join(map(repr, causes))
    if not matches:
        raise InputError(
            f"{argument('risk', spec)} matches no column for the causes {listed}. {table.suggestion(spec)}"
        )
    if strays:
        inputs.say(f"Left out {', '.join(map(repr, strays))}: the causes present are {listed}.")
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
