"""What a parsed expression may do, and its value for each row. Formulas and equations both use this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property, reduce
from typing import Any

import numpy as np

from firstevent.core.checks import refuse_rows
from firstevent.core.covariates import Covariates
from firstevent.core.errors import InputError
from firstevent.core.labels import plain
from firstevent.core.types import Bools, Floats
from firstevent.models.formula.expression import COMPARISONS, Node, Reader

FUNCTIONS: dict[str, tuple[Callable[..., Any], int | None]] = {
    "I": (np.positive, 1),
    "abs": (np.abs, 1),
    "exp": (np.exp, 1),
    "floor": (np.floor, 1),
    "ifelse": (lambda test, yes, no: np.where(test == 0, no, yes) + 0 * test, 3),
    "ln": (np.log, 1),
    "log": (np.log, 1),
    "log10": (np.log10, 1),
    "log1p": (np.log1p, 1),
    "log2": (np.log2, 1),
    "max": (lambda *values: reduce(np.maximum, values), None),
    "min": (lambda *values: reduce(np.minimum, values), None),
    "missing": (np.isnan, 1),
    "sqrt": (np.sqrt, 1),
}
"""Each function and the number of its arguments; None stands for two or more."""

_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
_TESTS: dict[str, np.ufunc] = {"==": np.equal, "!=": np.not_equal, "<": np.less, "<=": np.less_equal, ">": np.greater}
_TESTS |= {">=": np.greater_equal, "and": np.logical_and, "or": np.logical_or}


def parse(text: Any, name: str) -> Node:
    """Read `text`, the value of the argument `name`, which must be plain arithmetic."""
    reader = Reader(text, name)
    node = reader.expression()
    if reader.next.kind != "end":
        raise reader.error("plain arithmetic, with an operator")
    return check(node, name)


def check(node: Node, name: str) -> Node:
    """Return `node`, if it calls only the listed functions and has labels and lists only where they have a meaning."""
    parts = list(node.parts)
    if node.kind == "call":
        _check_call(node, name)
    elif node.kind == "chain" and {"==", "!=", "in"} & set(node.value) and len(parts) == 2:
        if compared_labels(node):
            return node
        if node.value == ("in",):
            parts[1:] = parts[1].parts if parts[1].kind == "list" else parts[1:]
    elif node.kind == "chain" and "in" in node.value:
        raise InputError(f"{name} needs brackets around a comparison by 'in', got {node.source[:80]!r}")
    elif node.kind == "keyword":
        raise InputError(f"{name} needs == to compare, got {node.source[:80]!r}")
    elif node.kind in ("label", "list"):
        raise InputError(
            f"{name} needs labels and lists to be compared with a column, as in stage == 'III' or "
            f"stage in ['II', 'III'], got {node.source[:80]}. A column's name goes between backticks, not quotes"
        )
    for part in parts:
        check(part, name)
    return node


def _check_call(node: Node, name: str) -> None:
    if node.value not in FUNCTIONS:
        raise InputError(
            f"{name} needs plain arithmetic, whose functions are {', '.join(FUNCTIONS)}; got {node.source[:80]!r}"
        )
    count = FUNCTIONS[node.value][1]
    if len(node.parts) != (count or max(len(node.parts), 2)):
        raise InputError(f"{name} needs {count or '2 or more'} argument(s) for {node.value}, got {node.source[:80]!r}")
    if node.value == "missing" and node.parts[0].kind != "column":
        raise InputError(f"{name} needs a column as the argument of missing, got {node.source[:80]!r}")


def compared_labels(node: Node) -> tuple[str, list[Any]] | None:
    """If `node` tests whether a column has one of some labels or numbers, that column and those values."""
    if node.kind != "chain" or node.value not in (("==",), ("!=",), ("in",)):
        return None
    column, other = node.parts if node.parts[0].kind == "column" or node.value == ("in",) else node.parts[::-1]
    values = other.parts if other.kind == "list" and node.value == ("in",) else (other,)
    if column.kind != "column" or any(value.kind not in ("label", "number") for value in values):
        return None
    return column.value, [value.value for value in values]


def require_columns(wanted: list[str], available: list[str], subject: str) -> None:
    """Raise unless all the columns that `subject` names are `available`."""
    present = set(available)
    for name in wanted:
        if name not in present:
            spelling = {other.lower(): other for other in available}
            near = get_close_matches(name.lower(), spelling, 1)
            advice = f"Did you mean {spelling[near[0]]!r}?" if near else f"Its columns are {available[:30]}"
            raise InputError(f"{subject} names the column {name!r}, which X lacks. {advice}")


@dataclass(frozen=True, eq=False)
class Columns:
    """The rows on which expressions are evaluated.

    Attributes
    ----------
    codes : what `Covariates.codes` gave
    fill : by column, the number or label that stands in for a missing value
    """

    covariates: Covariates
    codes: Floats
    fill: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def _position(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.covariates.names)}

    def __len__(self) -> int:
        return len(self.codes)

    def categories(self, name: str) -> list[str] | None:
        """The labels of the column `name`, or None if it holds numbers."""
        return self.covariates.categories[self._position[name]]

    def missing(self, name: str) -> Bools:
        """Where the column `name` had no value."""
        return np.isnan(self.codes[:, self._position[name]])

    def values(self, name: str) -> Floats:
        """The numbers, or the categories' codes, of the column `name`, filled in."""
        values, labels = self.codes[:, self._position[name]], self.categories(name)
        if name not in self.fill:
            return values
        return np.where(np.isnan(values), labels.index(self.fill[name]) if labels else self.fill[name], values)

    def evaluate(self, node: Node, subject: str | None = None) -> Floats:
        """The value of a checked `node` for each row, which must be finite; true is 1 and false is 0."""
        with np.errstate(all="ignore"):
            values = np.broadcast_to(self._value(node), len(self))
            if not np.isfinite(values).all():
                if subject and node.kind == "chain" and node.value[0] in "+-":  # say which part of a sum is at fault
                    for part in node.parts:
                        self.evaluate(part)
                refuse_rows(~np.isfinite(values), values, subject or node.source, "a finite value for everyone")
        return values

    def _value(self, node: Node) -> Any:
        if node.kind == "number":
            return np.float64(node.value)
        if node.kind == "column":
            if labels := self.categories(node.value):
                raise InputError(
                    f"column {node.value!r} holds categories, such as {labels[0]!r}, so arithmetic can only compare it "
                    f"with them, as in ({node.source} == {labels[0]!r})"
                )
            return self.values(node.value)
        if node.kind == "call" and node.value == "missing":
            return self.missing(node.parts[0].value).astype(float)
        if node.kind == "call":
            return FUNCTIONS[node.value][0](*map(self._value, node.parts))
        if node.kind == "sign":
            value = self._value(node.parts[0])
            return _test("==", value, 0.0) if node.value == "not" else -value if node.value == "-" else value
        if compared := compared_labels(node):
            return self._has(*compared, negated=node.value == ("!=",))
        return self._chain(node)

    def _chain(self, node: Node) -> Any:
        left, total = self._value(node.parts[0]), 1.0
        if node.value == ("in",):
            options = node.parts[1].parts if node.parts[1].kind == "list" else node.parts[1:]
            return reduce(np.maximum, (_test("==", left, self._value(option)) for option in options))
        for operator, part in zip(node.value, node.parts[1:], strict=True):
            right = self._value(part)
            if operator in COMPARISONS:  # a < b < c means a < b and b < c
                total, left = total * _test(operator, left, right), right
            elif operator in _ARITHMETIC:
                total = left = _ARITHMETIC[operator](left, right)
            else:
                total = left = _test(operator, left, right)
        return total

    def _has(self, name: str, wanted: list[Any], negated: bool) -> Floats:
        values, labels = self.values(name), self.categories(name)
        if labels:
            wanted = [str(plain(label)) for label in wanted]
        if unknown := [each for each in wanted if (each not in labels if labels else isinstance(each, str))]:
            holds = f"its categories are {labels[:30]}" if labels else "it holds numbers"
            raise InputError(f"column {name!r} is compared with {unknown[0]!r}, but {holds}")
        found = reduce(np.logical_or, (values == (labels.index(each) if labels else each) for each in wanted))
        return (found != negated) + 0 * values


def _test(operator: str, left: Any, right: Any) -> Any:
    """A comparison as 1 or 0, which stays undefined where either side is."""
    return np.where(np.isnan(left) | np.isnan(right), np.nan, _TESTS[operator](left, right))
