"""When two spellings of a name or label are the same."""

import re
import unicodedata
from collections.abc import Sequence

type Label = int | float | str

FORMULA = r"(?s)^(\s*(?:[=@].|[+-].*[(|!]))"
"""The start of text that a spreadsheet would run. Signed numbers and labels such as ``+`` or ``-/-`` are not."""

_INVISIBLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u200b\ufeff]+")
_WHOLE = re.compile(r"(0|-?[1-9]\d{0,17})([.,]00?)?")
_NUMBER = re.compile(r"[+-]?\d{1,18}([.,]\d*)?(e[+-]?\d\d?)?")
_GENOTYPE = re.compile(r"(([a-z])[/|]?\2)+", re.IGNORECASE)


def tidy(text: str) -> str:
    """Return `text` without stray spaces, control characters or enclosing quotes, and with accents composed."""
    text = _INVISIBLE.sub(" ", unicodedata.normalize("NFC", text)).strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def folded(text: str) -> str:
    """What is equal for all spellings of a column's name."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def as_label(value: object, *, numeric: bool = False) -> Label:
    """Return a cell as a label: ``1.0`` is 1. With `numeric`, so are ``01``, ``1e0`` and ``TRUE``."""
    text = tidy(str(value))
    key = folded(text)
    if key in ("true", "false"):
        return int(key == "true") if numeric else key
    if whole := _WHOLE.fullmatch(key):
        return int(whole[1])
    if numeric and _NUMBER.fullmatch(key):
        number = float(key.replace(",", "."))
        return int(number) if number.is_integer() else number
    return text


def label_key(label: Label) -> Label:
    """What is equal for all spellings of a label. Letter case is no part of one, except in genotypes such as Aa."""
    if not isinstance(label, str) or _GENOTYPE.fullmatch(label):
        return label
    key = folded(label)
    return key.replace(",", ".") if _NUMBER.fullmatch(key) else key.removesuffix(".")


def label_order(label: Label) -> tuple[bool, Label, Label]:
    """A key for sorting: numbers, and then text in alphabetical order whatever its letter case."""
    return isinstance(label, str), folded(label) if isinstance(label, str) else label, label


def with_numerals_alike(found: list[Label], known: Sequence[Label]) -> list[Label]:
    """Beside III, "II" and "ii" are one stage and not two genotypes; spell them as the first of them is spelt."""
    labels = [*known, *found]
    if "iii" not in (keys := [label_order(label)[1] for label in labels]) or "ii" not in keys:
        return found
    two = labels[keys.index("ii")]
    return [two if key == "ii" else label for label, key in zip(found, keys[len(known) :], strict=True)]
