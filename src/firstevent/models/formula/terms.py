"""A formula as learnt at `fit`: the recipe that turns a table into a design matrix, strata and an offset."""

import math
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from firstevent.core.covariates import Covariates
from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_COLUMNS, MAX_PREDICTION_CELLS
from firstevent.core.types import Bools, Floats, Ints
from firstevent.models.formula.arithmetic import Columns, parse
from firstevent.models.formula.expression import Node, column_text
from firstevent.models.formula.factors import Factor
from firstevent.models.formula.syntax import read_formula

type Term = list[tuple[int, int]]
"""A product of factors: each one's place in `Terms.factors`, and the first of its levels to get a column."""


@dataclass(frozen=True, eq=False)
class Predictors:
    """One cause's design matrix of shape (n, p), each row's stratum from 0, and each row's offset."""

    matrix: Floats
    strata: Ints | None = None
    offset: Floats | None = None

    def of_rows(self, rows: Any) -> tuple[Floats, Floats | float]:
        """The matrix and the offset of some rows."""
        return self.matrix[rows], 0.0 if self.offset is None else self.offset[rows]


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms of one linear predictor.

    Attributes
    ----------
    covariates : the columns of the table, which may be more than these terms use
    fill : by column, the value that stands in for a missing one
    strata : the factor whose levels have their own baselines
    offsets : expressions that are added to the linear predictor as they are
    """

    covariates: Covariates
    factors: list[Factor]
    terms: list[Term]
    fill: dict[str, Any] = field(default_factory=dict)
    strata: Factor | None = None
    offsets: list[str] = field(default_factory=list)

    @classmethod
    def of_columns(cls, covariates: Covariates) -> Terms:
        """Every column as it stands, with an indicator for each category but the first."""
        factors = [Factor.of_column(*each) for each in zip(covariates.names, covariates.categories, strict=True)]
        return cls(covariates, factors, [[(j, _first_level(factor))] for j, factor in enumerate(factors)])

    @classmethod
    def learn(
        cls, formula: str | None, covariates: Covariates, codes: Floats, counted: Bools, *, fills: bool = False
    ) -> Terms:
        """Learn knots, categories and, if it `fills` missing values, what to fill in.

        Parameters
        ----------
        formula : None stands for every column as it stands
        codes : what `covariates.codes` gave for the training rows
        counted : the rows with a positive weight, which alone place knots and medians
        """
        if formula is None and not fills and not any(covariates.categories):
            return _Numbers(covariates)
        written = [] if formula is None else read_formula(formula, covariates.names)
        used = covariates.names if formula is None else [n for term in written for f in term for n in f.columns]
        used = list(dict.fromkeys(used)) if fills else []
        columns = Columns(covariates, codes)
        columns = Columns(covariates, codes, {name: _typical(name, columns, counted) for name in used})
        terms = cls.of_columns(covariates) if formula is None else cls._of_formula(written, columns, counted)
        terms.fill.update(columns.fill)
        for flag in _flags(used, columns, counted):
            terms.terms.append([(len(terms.factors), 0)])
            terms.factors.append(flag)
        if (width := sum(terms._width(term) for term in terms.terms)) > 10 * MAX_COLUMNS:
            raise InputError(f"the model needs fewer categories or interactions: they make {width:,} columns")
        return terms

    @classmethod
    def _of_formula(cls, written: list[tuple[Node, ...]], columns: Columns, counted: Bools) -> Terms:
        nodes = {node.source: node for term in written for node in term}
        offsets = [node for node in nodes.values() if _calls(node, "offset")]
        if any(_calls(node, "offset") and (len(term) > 1 or len(node.parts) > 1) for term in written for node in term):
            raise InputError("offset(…) needs one argument, and cannot be part of an interaction")
        place = {source: j for j, source in enumerate(s for s, node in nodes.items() if not _calls(node, "offset"))}
        factors = [Factor.learn(nodes[source], columns, counted) for source in place]
        layers = [node for node in nodes.values() if _calls(node, "strata")]
        strata = factors[place[layers[0].source]] if layers else None
        if len(layers) > 1:
            label = " + ".join(node.source for node in layers)
            strata = Factor.of_categories(label, [part for node in layers for part in node.parts], columns)
        products = [[place[node.source] for node in term] for term in written if not _calls(term[0], "offset")]
        terms = _coded(products, factors, {place[node.source] for node in layers})
        return cls(columns.covariates, factors, terms, {}, strata, [node.parts[0].source for node in offsets])

    def build(self, codes: Floats) -> Predictors:
        """The predictors of the rows whose `Covariates.codes` are `codes`. The matrix may be `codes` itself."""
        if len(codes) * len(self.names) > MAX_PREDICTION_CELLS:
            raise InputError(f"X needs fewer categories: they make {len(self.names):,} columns of {len(codes):,} rows")
        columns = Columns(self.covariates, codes, self.fill)
        needed = {j: self.factors[j] for term in self.terms for j, _ in term}
        values = {
            j: factor.codes(columns) if factor.levels else factor.numbers(columns) for j, factor in needed.items()
        }
        matrix, start = np.zeros((len(codes), len(self.names)), order="F"), 0
        for term in self.terms:
            self._fill_in(term, values, matrix[:, start : start + self._width(term)])
            start += self._width(term)
        offsets = [columns.evaluate(parse(source, "an offset")) for source in self.offsets]
        strata = self.strata.codes(columns) if self.strata else None
        return Predictors(matrix, strata, np.sum(offsets, 0) if offsets else None)

    def _fill_in(self, term: Term, values: dict[int, Any], block: Floats) -> None:
        """Write the columns of `term`. Categories say which column a row's value goes to; the first varies fastest."""
        place: Any = 0
        included: Any = True
        stride, numbers = 1, []
        for j, first in term:
            if self.factors[j].levels:
                place, included = place + (values[j] - first) * stride, included & (values[j] >= first)
            else:
                numbers.append([(k * stride, column) for k, column in enumerate(values[j])])
            stride *= _count(self.factors[j], first)
        place = place - self._n_dropped(term)
        rows = slice(None) if included is True else np.flatnonzero(included & (place >= 0))
        for combination in product(*numbers):
            target = sum(shift for shift, _ in combination) + (place if included is True else place[rows])
            block[rows, target] = math.prod(column[rows] for _, column in combination)

    def _n_dropped(self, term: Term) -> int:
        """A term with a column for every cell of its categories would sum to 1, so the first cell is the reference."""
        return int(len(term) > 1 and all(len(self.factors[j].levels) > 1 and not first for j, first in term))

    def _width(self, term: Term) -> int:
        return math.prod(_count(self.factors[j], first) for j, first in term) - self._n_dropped(term)

    def _spelt(self, spell: Any, joint: str) -> list[str]:
        return [
            joint.join(pieces[::-1])
            for term in self.terms
            for pieces in list(product(*(spell(self.factors[j], k) for j, k in term[::-1])))[self._n_dropped(term) :]
        ]

    @cached_property
    def names(self) -> list[str]:
        """The name of each column, such as ``age``, ``age'``, ``stage=II`` or ``age:sex=M``."""
        return self._spelt(Factor.names, ":")

    @property
    def texts(self) -> list[str]:
        """Each column as arithmetic."""
        return self._spelt(Factor.texts, "*")

    @property
    def by_term(self) -> dict[str, list[int]]:
        """The columns of each term."""
        result, start = {}, 0
        for term in self.terms:
            label = ":".join(self.factors[j].label for j, _ in term)
            result[label] = list(range(start, start + self._width(term)))
            start += self._width(term)
        return result

    @property
    def by_variable(self) -> dict[str, list[int]]:
        """The columns in which each variable has a part: its splines, interactions and flag for missing values."""
        result: dict[str, list[int]] = {}
        for term, columns in zip(self.terms, self.by_term.values(), strict=True):
            for name in dict.fromkeys(name for j, _ in term for name in self.factors[j].variables):
                result.setdefault(name, []).extend(columns)
        return result

    @property
    def numbers_as_categories(self) -> dict[str, list[Any]]:
        """The values of each column of numbers that ``C`` or ``strata`` took for categories."""
        numeric = {
            name for name, labels in zip(self.covariates.names, self.covariates.categories, strict=True) if not labels
        }
        return {
            node.value: sorted({level[j] for level in factor.levels})
            for factor in self.factors
            for j, node in enumerate(factor.nodes if factor.levels else ())
            if node.kind == "column" and node.value in numeric
        }

    @property
    def strata_labels(self) -> list[str] | None:
        """The name of each stratum, such as ``centre=A``."""
        return self.strata.level_names if self.strata else None

    def to_state(self) -> dict[str, Any]:
        """Everything but `covariates`, as lists, dicts, numbers and text."""
        factors, strata = [asdict(factor) for factor in self.factors], self.strata and asdict(self.strata)
        return {"factors": factors, "terms": self.terms, "fill": self.fill, "strata": strata, "offsets": self.offsets}

    @classmethod
    def from_state(cls, state: dict[str, Any], covariates: Covariates) -> Terms:
        """Undo `to_state`."""
        if not any(covariates.categories) and state == (numbers := _Numbers(covariates)).to_state():
            return numbers
        factors, strata = [Factor(**each) for each in state["factors"]], state["strata"] and Factor(**state["strata"])
        terms = cls(covariates, factors, state["terms"], state["fill"], strata, state["offsets"])
        if sum(map(terms._width, terms.terms)) > 10 * MAX_COLUMNS:
            raise InputError("its formula makes too many columns")
        used = [name for factor in [*factors, *([strata] if strata else [])] for name in factor.variables]
        used += [name for source in terms.offsets for name in parse(source, "an offset").columns]
        if not set(used) <= set(covariates.names):
            raise InputError("its formula and columns do not fit together")
        return terms


class _Numbers(Terms):
    """Columns of numbers as they stand. They need no copy, and thousands of them no factors until someone asks."""

    def __init__(self, covariates: Covariates) -> None:
        vars(self).update(covariates=covariates, names=covariates.names, fill={}, strata=None, offsets=[])

    def __getattr__(self, name: str) -> Any:
        if name not in ("factors", "terms"):
            raise AttributeError(name)
        spelt = Terms.of_columns(self.covariates)
        vars(self).update(factors=spelt.factors, terms=spelt.terms)
        return vars(self)[name]

    def build(self, codes: Floats) -> Predictors:
        """`codes` itself."""
        return Predictors(codes)


def _coded(products: list[list[int]], factors: list[Factor], strata: set[int]) -> list[Term]:
    """Leave out a factor's reference level where the rest of its term is already in the model, as R does."""
    categorical = {j for j, factor in enumerate(factors) if factor.levels}
    earlier: dict[frozenset[int], list[set[int]]] = {frozenset(): [strata]}  # by their numeric factors
    terms = []
    for term in products:
        peers = earlier.setdefault(frozenset(set(term) - categorical), [])
        rest = {j: set(term) & categorical - {j} for j in term}
        if not set(term) <= strata:
            terms.append([(j, _first_level(factors[j]) * any(rest[j] <= peer for peer in peers)) for j in term])
        peers.append(set(term) & categorical)
    return terms


def _first_level(factor: Factor) -> int:
    """A lone category keeps its indicator, so that it is reported as a constant column instead of vanishing."""
    return int(len(factor.levels) > 1)


def _count(factor: Factor, first: int) -> int:
    return len(factor.levels) - first if factor.levels else max(len(factor.knots) - 1, 1)


def _calls(node: Node, function: str) -> bool:
    return (node.kind, node.value) == ("call", function)


def _typical(name: str, columns: Columns, counted: Bools) -> Any:
    """A column's lower median, which is a value that occurs, or its commonest category."""
    values, labels = columns.values(name)[counted & ~columns.missing(name)], columns.categories(name)
    if not len(values):
        raise InputError(f"column {name!r} of X needs at least one value, but all are missing")
    if labels:
        return labels[np.bincount(values.astype(np.intp)).argmax()]
    return float(np.quantile(values, 0.5, method="lower"))


def _flags(names: list[str], columns: Columns, counted: Bools) -> list[Factor]:
    """An indicator for each column with missing values; columns that are always missing together share one."""
    patterns: dict[bytes, list[str]] = {}
    for name in names:
        if (missing := columns.missing(name)[counted]).any():
            patterns.setdefault(np.packbits(missing).tobytes(), []).append(f"missing({column_text(name)})")
    return [Factor(source, [source]) for source in (" or ".join(each) for each in patterns.values())]
