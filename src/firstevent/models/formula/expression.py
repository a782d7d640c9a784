"""Reading arithmetic such as ``0.04*(age - 60) + 0.7*(stage == 'III')``.

The text never reaches Python's compiler. This grammar is all that it can say, from the loosest binding to the tightest:
``or``; ``and``; ``not``; comparisons and ``in``; ``+ -``; ``* /``; a sign; ``^``; and then numbers, quoted labels,
columns, lists, brackets and calls of named functions.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from firstevent.core.errors import InputError

MAX_LENGTH, MAX_DEPTH = 2_000_000, 30
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in")

_NAME = r"[^\W\d][\w.]*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<name>{_NAME})
    |(?P<column>`(?:[^`]|``)+`)
    |(?P<label>'(?:[^']|'')*'|"[^"]*")
    |(?P<sign>\*\*|[=!<>]=|%in%|\S)""",
    re.VERBOSE,
)
_WORDS = ("and", "or", "not", "in")
_SYNONYMS = {"**": "^", "&": "and", "|": "or", "!": "not", "%in%": "in", "−": "-", "–": "-", "×": "*", "·": "*"}
_SYNONYMS |= {"≤": "<=", "≥": ">=", "≠": "!="}
_TRUTH = {"True": 1.0, "TRUE": 1.0, "true": 1.0, "False": 0.0, "FALSE": 0.0, "false": 0.0}


class Token(NamedTuple):
    """A number, name, quoted column, label or sign, or the end; and where it lies in the text."""

    kind: str
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Node:
    """A parsed expression.

    Attributes
    ----------
    kind : "number", "label", "column", "list", "call", "keyword", "sign", or "chain" for operands joined by operators
    value : the number, the label, the name, or a chain's operators
    source : the text that it was read from
    """

    kind: str
    value: Any
    parts: tuple[Node, ...]
    source: str

    def walk(self) -> Iterator[Node]:
        """This node and all those inside it."""
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def columns(self) -> list[str]:
        """The columns that it reads, in order of appearance."""
        return list(dict.fromkeys(node.value for node in self.walk() if node.kind == "column"))


class Reader:
    """Reads expressions from `text`, the value of the argument `name`."""

    def __init__(self, text: Any, name: str) -> None:
        if not isinstance(text, str):
            raise InputError(f"{name} needs text, got {type(text).__name__}")
        if len(text) > MAX_LENGTH:
            raise InputError(f"{name} needs at most {MAX_LENGTH:,} characters, got {len(text):,}")
        self.text, self.name, self.position, self._depth = text, name, 0, 0
        self.tokens = [*map(_token, _TOKEN.finditer(text)), Token("end", "", len(text), len(text))]

    @property
    def next(self) -> Token:
        """The token to be read next."""
        return self.tokens[self.position]

    def at(self, *signs: str) -> bool:
        """Whether one of `signs` comes next."""
        return self.next.kind == "sign" and self.next.text in signs

    def take(self) -> Token:
        """Pass the next token, and return it."""
        self.position += 1
        return self.tokens[self.position - 1]

    def expect(self, sign: str) -> None:
        """Pass `sign`, which must come next."""
        if not self.at(sign):
            raise self.error(f"an operator or {sign!r}")
        self.take()

    def error(self, need: str) -> InputError:
        """The error for finding the next token where `need` should be."""
        token = self.next
        found = "the end" if token.kind == "end" else repr(self.text[token.start : token.end][:30])
        before = " ".join(self.text[max(token.start - 30, 0) : token.start].split())
        advice = ""
        if self.at("="):
            advice = ". Write == to compare"
        elif token.kind == "name" and self.tokens[self.position - 1].kind == "name":
            advice = ". Put a column's name between backticks if it has spaces: `tumour size`"
        elif token.kind in ("name", "column") or self.at("("):
            advice = ". Write * to multiply"
        where = f"after {before!r}" if before else "at the start"
        return InputError(f"{self.name} needs {need} {where}, got {found}{advice}")

    def expression(self) -> Node:
        """Read one whole expression."""
        return self._chain(("or",), lambda: self._chain(("and",), self._negation))

    def _negation(self) -> Node:
        if self.at("not"):
            return self._signed(self._negation)
        return self._chain(COMPARISONS, lambda: self._chain(("+", "-"), lambda: self._chain(("*", "/"), self._power)))

    def _power(self) -> Node:
        if self.at("+", "-"):
            return self._signed(self._power)
        start, base = self.next.start, self.operand()
        if not self.at("^"):
            return base
        return self._node("chain", (self.take().text,), [base, self._deeper(self._power)], start)

    def _signed(self, read: Callable[[], Node]) -> Node:
        sign = self.take()
        return self._node("sign", sign.text, [self._deeper(read)], sign.start)

    def _chain(self, signs: tuple[str, ...], read: Callable[[], Node]) -> Node:
        start, parts, operators = self.next.start, [read()], []
        while self.at(*signs):
            operators.append(self.take().text)
            parts.append(read())
        return self._node("chain", tuple(operators), parts, start) if operators else parts[0]

    def operand(self) -> Node:
        """Read a number, label, column, list, call or bracket."""
        if self.next.kind in ("sign", "end") and not self.at("(", "["):
            raise self.error("a number, a column or a bracket")
        kind, text, start, _ = self.take()
        if kind == "sign":
            parts = self._listed(")" if text == "(" else "]")
            return parts[0] if text == "(" and len(parts) == 1 else self._node("list", None, parts, start)
        if kind == "name" and self.at("("):
            self.take()
            return self._node("call", "C" if text in ("factor", "as.factor") else text, self._listed(")"), start)
        if kind == "number" or (kind == "name" and text in _TRUTH):
            return self._node("number", _TRUTH[text] if kind == "name" else float(text), [], start)
        return self._node("label" if kind == "label" else "column", text, [], start)

    def _listed(self, closing: str) -> list[Node]:
        parts = [self._deeper(self._argument)]
        while self.at(","):
            self.take()
            parts.append(self._deeper(self._argument))
        self.expect(closing)
        return parts

    def _argument(self) -> Node:
        if self.next.kind != "name" or self.tokens[self.position + 1][:2] != ("sign", "="):
            return self.expression()
        keyword, _ = self.take(), self.take()
        return self._node("keyword", keyword.text, [self.expression()], keyword.start)

    def _deeper(self, read: Callable[[], Node]) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise InputError(f"{self.name} needs brackets and signs nested at most {MAX_DEPTH} deep")
        node = read()
        self._depth -= 1
        return node

    def _node(self, kind: str, value: Any, parts: list[Node], start: int) -> Node:
        return Node(kind, value, tuple(parts), self.text[start : self.tokens[self.position - 1].end])


def _token(match: re.Match[str]) -> Token:
    kind, text = str(match.lastgroup), match.group()
    if kind in ("column", "label"):
        text = text[1:-1].replace(2 * text[0], text[0])
    elif kind == "sign" or text in _WORDS:
        kind, text = "sign", _SYNONYMS.get(text, text)
    return Token(kind, text, match.start(), match.end())


def column_text(name: str) -> str:
    """How an expression names the column `name`."""
    is_plain = re.fullmatch(_NAME, name) and name not in _WORDS and name not in _TRUTH
    return name if is_plain else "`" + name.replace("`", "``") + "`"


def label_text(label: str) -> str:
    """How an expression names the category `label`."""
    return "'" + label.replace("'", "''") + "'"
