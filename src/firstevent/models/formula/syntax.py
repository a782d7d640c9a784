"""From the text of a formula to its terms.

Each factor is read by our own grammar and replaced by a made-up name. formulaic then expands ``*``, ``:`` and the rest
among those names, so it never sees anything that it could run.
"""

from collections.abc import Mapping, Sequence
from typing import Any

lazy from formulaic.errors import FormulaicError
lazy from formulaic.parser import DefaultFormulaParser

from firstevent.core.arguments import argument
from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_COLUMNS
from firstevent.models.formula.arithmetic import FUNCTIONS, check, require_columns
from firstevent.models.formula.expression import COMPARISONS, Node, Reader, column_text

SPECIALS = ("rcs", "C", "strata", "offset")
"""The functions that make a whole factor, and so cannot be used inside arithmetic."""


def formula_columns(formula: str | Mapping[Any, str], available: Sequence[str] = ()) -> list[str]:
    """The columns that a formula, or a dict of them, uses; ``.`` stands for all that are `available`."""
    texts = formula.values() if isinstance(formula, Mapping) else [formula]
    factors = [factor for text in texts for term in read_formula(text, available) for factor in term]
    return list(dict.fromkeys(name for factor in factors for name in factor.columns))


def check_columns(text: Any, available: list[str]) -> None:
    """Raise unless every column that a formula names is `available`, even one that it takes out again."""
    factors = _masked(Reader(text, argument("formula")), available)[1]
    require_columns([name for factor in factors.values() for name in factor.columns], available, argument("formula"))


def read_formula(text: Any, available: Sequence[str]) -> list[tuple[Node, ...]]:
    """The terms of a formula, each a product of factors, with main effects first as in R."""
    name = argument("formula")
    masked, factors = _masked(Reader(text, name), available)
    parser = DefaultFormulaParser(include_intercept=False)
    try:
        _check_size(parser.get_ast(masked), name)
        terms = [[factor.expr for factor in term.factors] for term in parser.get_terms(masked).root]
    except FormulaicError, RecursionError:
        raise InputError(f"{name} has a misplaced operator, number or bracket: {text[:200]!r}") from None
    if any(key not in factors for term in terms if term != ["1"] for key in term):
        raise _stray_number(name, text)
    order = {key: k for k, key in enumerate(factors)}
    distinct = dict.fromkeys(tuple(sorted(term, key=order.__getitem__)) for term in terms if term != ["1"])
    return [tuple(factors[key] for key in term) for term in sorted(distinct, key=len)]


def _masked(reader: Reader, available: Sequence[str]) -> tuple[str, dict[str, Node]]:
    """The formula with a made-up name for each distinct factor, and those factors."""
    factors: dict[str, Node] = {}
    keys: dict[Any, str] = {}

    def named(node: Node) -> str:
        key = keys.setdefault(tuple((each.kind, each.value, len(each.parts)) for each in node.walk()), f"f{len(keys)}")
        factors.setdefault(key, _checked_factor(node, reader.name))
        return key

    if any(token[:2] == ("sign", "~") for token in reader.tokens[1:]):
        raise InputError(f"{reader.name} needs only the predictors, such as 'age + sex'; the outcome is given apart")
    pieces: list[str] = []
    while reader.next.kind != "end":
        if reader.next.kind in ("name", "column", "label") or reader.at("{", ".") or _opens_condition(reader):
            if pieces and pieces[-1][-1] not in "+-*/:^(%":
                raise reader.error("an operator")
            if reader.at("."):
                reader.take()
                if not available:
                    raise InputError(f"{reader.name} has a '.', which stands for all the columns, but none are given")
                every = [named(Node("column", each, (), column_text(each))) for each in available]
                pieces.append(f"({' + '.join(every)})")
            else:
                pieces.append(named(_factor(reader)))
        elif reader.next.kind == "number":
            if not reader.next.text.isdigit() or (reader.next.text not in ("0", "1") and pieces[-1:] != ["^"]):
                raise _stray_number(reader.name, reader.text)
            pieces.append(reader.take().text)
        elif reader.at("~"):
            reader.take()
        elif reader.at("+", "-", "*", "/", ":", "^", "(", ")", "in"):
            pieces.append(reader.take().text.replace("in", "%in%"))
        else:
            raise reader.error("a term, or one of + - * : / ^; arithmetic and comparisons go inside I(…),")
    if not pieces:
        raise InputError(f"{reader.name} needs terms such as 'age + sex', or '1' for none, got {reader.text!r}")
    return " ".join(pieces), factors


def _factor(reader: Reader) -> Node:
    if not reader.at("{"):
        return reader.operand()
    reader.take()
    node = reader.expression()
    reader.expect("}")
    return node


def _opens_condition(reader: Reader) -> bool:
    """Whether a bracket such as ``(age > 60)`` comes next, which is a factor and not a group of terms."""
    if not reader.at("("):
        return False
    depth = 0
    for k in range(reader.position, len(reader.tokens)):
        kind, text, *_ = reader.tokens[k]
        if kind == "sign":
            depth += (text in "({") - (text in ")}")
            if depth == 0 or (depth == 1 and text in (*COMPARISONS, "and", "or", "not")):
                return depth == 1
    return False


def _checked_factor(node: Node, name: str) -> Node:
    if node.kind == "call" and node.value not in (*SPECIALS, *FUNCTIONS):
        raise InputError(f"{name} needs functions among {', '.join([*SPECIALS, *FUNCTIONS])}; got {node.source[:80]!r}")
    if node.kind != "call" or node.value not in SPECIALS:
        check(node, name)
    else:
        for part in node.parts if node.value in ("strata", "offset") else node.parts[:1]:
            check(part, name)
    if not node.columns:
        raise InputError(f"{name} needs a column in each term, got {node.source[:80]!r}")
    return node


def _check_size(tree: Any, name: str) -> int:
    """An upper bound on the number of terms in formulaic's `tree`, so that too many are refused unexpanded."""
    size, summands = 0, [tree]
    while summands:
        node = summands.pop()
        symbol = node.operator.symbol if hasattr(node, "operator") else None
        if symbol is None:
            size += 1
        elif symbol in ("+", "-"):
            summands.extend(node.args)
        elif symbol == "^":
            base, power = _check_size(node.args[0], name), getattr(node.args[1], "token", "")
            if base == 1 or not power.isdigit():
                raise InputError(f"{name} needs a power inside I(…), as in I(age^2); outside, (a + b)^2 means a*b")
            size += base ** min(int(power[:9]), 20)
        else:
            left, right = (_check_size(part, name) for part in node.args)
            size += {"*": left + right + left * right, ":": left * right}.get(symbol, left + right)
    if size > 2 * MAX_COLUMNS:
        raise InputError(f"{name} needs fewer interactions: they could make more than {MAX_COLUMNS:,} terms")
    return size


def _stray_number(name: str, text: str) -> InputError:
    return InputError(f"{name} needs arithmetic with numbers to be inside I(…), as in I(age/10), got {text[:200]!r}")
