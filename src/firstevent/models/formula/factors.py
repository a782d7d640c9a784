"""The factors of a formula: a number, a spline or a set of categories, with what `fit` learnt about it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from firstevent.core.arguments import row_name
from firstevent.core.errors import InputError
from firstevent.core.labels import plain
from firstevent.core.limits import MAX_GROUPS
from firstevent.core.types import Bools, Floats, Ints
from firstevent.models.formula.arithmetic import Columns, parse
from firstevent.models.formula.expression import Node, column_text, label_text
from firstevent.models.formula.splines import default_knots, spline_basis, spline_texts

DEFAULT_KNOTS, MAX_KNOTS = 5, 20


@dataclass(frozen=True)
class Factor:
    """One factor of a term, as plain data.

    Attributes
    ----------
    label : what tables call it, such as ``rcs(age, 4)``
    sources : the expression that gives its values; strata may have several
    knots : those of a spline
    levels : for categories, the values of `sources` in each, the reference first
    """

    label: str
    sources: list[str]
    knots: list[float] = field(default_factory=list)
    levels: list[list[Any]] = field(default_factory=list)

    @classmethod
    def of_column(cls, name: str, categories: list[str] | None) -> Factor:
        """A column as it stands."""
        return cls(name, [column_text(name)], levels=[[label] for label in categories or ()])

    @classmethod
    def learn(cls, node: Node, columns: Columns, counted: Bools) -> Factor:
        """The factor that `node` describes, with the knots or categories of the rows that are `counted`."""
        if node.kind == "column":
            return cls.of_column(node.value, columns.categories(node.value))
        if node.kind == "call" and node.value == "rcs":
            return cls(node.source, [node.parts[0].source], knots=_knots(node, columns, counted))
        if node.kind == "call" and node.value == "strata":
            return cls.of_categories(node.source, list(node.parts), columns)
        if node.kind == "call" and node.value == "C":
            factor = cls.of_categories(node.source, [node.parts[0]], columns)
            if (reference := _option(node, ("reference", "ref"), "C(grade) or C(stage, reference='II')")) is not None:
                spelt = [str(plain(level[0])) for level in factor.levels]
                if (wanted := str(plain(_constant(reference)))) not in spelt:
                    raise InputError(f"{node.source} needs a reference among the categories, {spelt[:30]}")
                factor.levels.insert(0, factor.levels.pop(spelt.index(wanted)))
            return factor
        return cls(node.source, [node.source])

    @classmethod
    def of_categories(cls, label: str, nodes: list[Node], columns: Columns) -> Factor:
        """The combinations of the values of `nodes` that occur, in order."""
        values = [_values(node, columns) for node in nodes]
        number = np.zeros(len(columns), np.int64)
        for each in values:
            number = pd.factorize(number * len(columns) + pd.factorize(each, sort=True)[0], sort=True)[0]
        if (count := number.max() + 1) > (limit := MAX_GROUPS * (100 if label.startswith("strata") else 1)):
            raise InputError(f"{label} needs at most {limit:,} categories, got {count:,}")
        example = np.empty(count, np.intp)
        example[number] = np.arange(len(columns))
        found = []
        for node, each in zip(nodes, values, strict=True):
            labels = _labels(node, columns)
            found.append([labels[int(value)] if labels else plain(value) for value in each[example]])
        return cls(label, [node.source for node in nodes], levels=[list(level) for level in zip(*found, strict=True)])

    @cached_property
    def nodes(self) -> list[Node]:
        """The parsed `sources`."""
        return [parse(source, "a formula") for source in self.sources]

    @property
    def variables(self) -> list[str]:
        """The columns of the table that it reads."""
        return list(dict.fromkeys(name for node in self.nodes for name in node.columns))

    def codes(self, columns: Columns) -> Ints:
        """Each row's number among `levels`."""
        number, level_number = np.zeros(len(columns), np.int64), np.zeros(len(self.levels), np.int64)
        for j, node in enumerate(self.nodes):
            code = {label: k for k, label in enumerate(_labels(node, columns) or ())}
            known = np.array([code[level[j]] if code else level[j] for level in self.levels], float)
            values, distinct = _values(node, columns), pd.Index(np.unique(known))
            found, size = distinct.get_indexer(pd.Index(values)), len(distinct)
            level_number, combinations = pd.factorize(level_number * size + distinct.get_indexer(pd.Index(known)))
            number = pd.Index(combinations).get_indexer(pd.Index(np.where(found < 0, -1, number * size + found)))
            if (number < 0).any():
                row = int(number.argmin())
                value = list(code)[int(values[row])] if code else plain(values[row])
                raise InputError(
                    f"{self.label} has a category not seen at fitting in {row_name(row, len(number))}, where "
                    f"{node.source} is {value!r}; its categories are {self.level_names[:30]}"
                )
        return number

    @property
    def level_names(self) -> list[str]:
        """The name of each category, such as ``stage=II``."""
        names = [_name(node) for node in self.nodes]
        return [", ".join(f"{name}={value}" for name, value in zip(names, level, strict=True)) for level in self.levels]

    @property
    def conditions(self) -> list[str]:
        """For each category, the test of belonging to it."""
        return [
            " and ".join(
                f"{_bracketed(node)} == {label_text(value) if isinstance(value, str) else repr(value)}"
                for node, value in zip(self.nodes, level, strict=True)
            )
            for level in self.levels
        ]

    def names(self, first: int) -> list[str]:
        """The names of its columns; categories have one for each level from the `first`."""
        if self.levels:
            return self.level_names[first:]
        return [_name(self.nodes[0]) + "'" * j for j in range(max(len(self.knots) - 1, 1))]

    def texts(self, first: int) -> list[str]:
        """Its columns as arithmetic."""
        if self.levels:
            return [f"({condition})" for condition in self.conditions[first:]]
        text = _bracketed(self.nodes[0])
        return spline_texts(text, self.knots) if self.knots else [text]

    def numbers(self, columns: Columns) -> list[Floats]:
        """The columns of a number or a spline."""
        values = columns.evaluate(self.nodes[0])
        return spline_basis(values, self.knots) if self.knots else [values]


def _knots(node: Node, columns: Columns, counted: Bools) -> list[float]:
    usage = f"rcs(age, 4), with 3 to {MAX_KNOTS} knots, or rcs(age, [40, 55, 70]), with the knots ascending"
    option = _option(node, ("knots",), usage)
    if option is not None and (option.kind == "list" or (option.kind, option.value) == ("call", "c")):
        knots = [_constant(part) for part in option.parts]
        are_numbers = all(isinstance(knot, float) and np.isfinite(knot) for knot in knots)
        if are_numbers and 3 <= len(knots) <= MAX_KNOTS and (np.diff(knots) > 0).all():
            return knots
    elif (count := DEFAULT_KNOTS if option is None else _constant(option)) in range(3, MAX_KNOTS + 1):
        for name in node.columns:
            counted = counted & ~columns.missing(name)
        return default_knots(columns.evaluate(node.parts[0])[counted], int(count), node.source)
    raise InputError(f"{node.source} needs the form {usage}")


def _option(call: Node, keywords: tuple[str, ...], usage: str) -> Node | None:
    """The second argument of `call`, which may be named by one of `keywords`."""
    if len(call.parts) == 1:
        return None
    option = call.parts[1]
    if len(call.parts) > 2 or (option.kind == "keyword" and option.value not in keywords):
        raise InputError(f"{call.source} needs the form {usage}")
    return option.parts[0] if option.kind == "keyword" else option


def _constant(node: Node) -> Any:
    """The label or signed number that `node` is, or else None."""
    if (node.kind, node.value) == ("sign", "-") and node.parts[0].kind == "number":
        return -node.parts[0].value
    return node.value if node.kind in ("number", "label") else None


def _labels(node: Node, columns: Columns) -> list[str] | None:
    return columns.categories(node.value) if node.kind == "column" else None


def _values(node: Node, columns: Columns) -> Floats:
    return columns.values(node.value) if _labels(node, columns) else columns.evaluate(node)


def _name(node: Node) -> str:
    return node.value if node.kind == "column" else _bracketed(node)


def _bracketed(node: Node) -> str:
    return node.source if node.kind in ("column", "call") else f"({node.source})"
