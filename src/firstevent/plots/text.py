"""Text that fits a width, in units of the font's size. It is measured by rule, so no font is loaded."""

import unicodedata
from functools import lru_cache

from firstevent.core.words import printable


@lru_cache(4096)
def text_width(text: str) -> float:
    """A little more than the width of `text` in the usual sans-serif fonts."""
    return sum(_letter_width(letter) for letter in text)


def _letter_width(letter: str) -> float:
    if letter in " .,:;'|!ijlI":
        return 0.31
    if letter in "()-/frt":
        return 0.4
    if letter in "%mwMW@—…" or unicodedata.east_asian_width(letter) in "WF":
        return 0.98
    return 0.72 if letter.isupper() or letter in "−=<>+≤" else 0.63


def shortened(text: str, width: float) -> str:
    """`text`, less its middle if it is wider than `width`, since long names often differ only at the end."""
    text = printable(text)
    if text_width(text) <= width:
        return text
    kept = min(len(text) // 2, int(width / 0.6))
    while kept > 1 and text_width(f"{text[:kept]}…{text[-kept:]}") > width:
        kept -= 1
    return f"{text[:kept]}…{text[-kept:]}"


def wrapped(text: str, width: float) -> list[str]:
    """`text` in lines no wider than `width`."""
    lines: list[str] = []
    for word in printable(text).split():
        if lines and text_width(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(shortened(word, width))
    return lines
