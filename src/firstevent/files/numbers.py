"""Numbers as people write them: either decimal mark, separated thousands, percentages."""

import re
import unicodedata
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstevent.core.arguments import argument
from firstevent.core.errors import InputError
from firstevent.core.types import Bools, Floats
from firstevent.files.cells import as_bools, holds_any, matches
from firstevent.files.column import Column

_OTHER = {".": ",", ",": "."}
_EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3} ?%?$"
"""A number such as 1.234, whose mark may be decimal or separate thousands."""
_ONLY_DECIMAL = re.compile(r"-?(0\.\d+|\d+\.(\d{1,2}|\d{4,}))", re.ASCII)


class UnclearMarkError(InputError):
    """A column's numbers could be read with either decimal mark."""


def _written(mark: str) -> str:
    """The pattern of a number whose decimal mark is `mark`."""
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_OTHER[mark]} '’]\d{{3}})+)"
    return rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d{{1,3}})? ?%?$"


def numbers(column: Column, *, percent: bool = False, advice: str = "") -> Floats:
    """The cells as finite numbers, NaN where missing. With `percent`, bare numbers are percentages too."""
    cells = column.cells
    if pa.types.is_temporal(cells.type):
        column.refuse(~column.missing, "numbers, not dates or times", advice)
    if percent or column.is_text:
        cells = _parsed(column, cells.cast(pa.string()), percent, advice)
    values = cells.cast(pa.float64(), safe=False).to_numpy()
    column.refuse(~np.isfinite(values) & ~column.missing, "finite numbers", advice)
    return values


def mostly_numbers(column: Column) -> bool:
    """Whether at least half of the cells are numbers, judged by two thousand spread over the column."""
    if not column.is_text or not len(cells := column.cells.drop_null() if column.cells.null_count else column.cells):
        return True
    if len(cells) > 2_000:
        runs = [cells[start : start + 20] for start in range(0, len(cells), len(cells) // 100)]
        cells = pa.chunked_array([pa.concat_arrays([chunk for run in runs for chunk in run.chunks])])
    with suppress(pa.ArrowInvalid):
        if pc.all(pc.is_finite(cells.cast(pa.float64()))).as_py():
            return True
    return bool(matches(_normalised(cells), f"{_written('.')}|{_written(',')}").mean() >= 0.5)


def has_percent_signs(column: Column) -> bool:
    """Whether any cell is written like ``12.5%``."""
    return column.is_text and holds_any(column.cells, "%") and pc.any(pc.ends_with(column.cells, "%")).as_py() is True


def _parsed(column: Column, cells: pa.ChunkedArray, percent: bool, advice: str) -> pa.ChunkedArray:
    if not percent and (_shows_point(cells) or not holds_any(cells, ".,") or _marks(cells[:1000]) == {"."}):
        with suppress(pa.ArrowInvalid):  # some cell needs rewriting first, or is no number
            cells[:1000].cast(pa.float64())  # failing is slow, so it should fail early
            return cells.cast(pa.float64())
    cells = _normalised(cells)
    mark = _decimal_mark(column, cells) if column.is_text else "."
    written = matches(cells, _written(mark))
    if not (written | column.missing).all():
        kind = "numbers" if not (matches(cells, _written(_OTHER[mark])) & ~written).any() else None
        column.refuse(~written & ~column.missing, kind or f"numbers with {mark!r} as the decimal mark", advice)
    signed = as_bools(pc.ends_with(cells, "%"))
    cells = pc.replace_substring(pc.replace_substring_regex(cells, f"[{_OTHER[mark]} '’%]", ""), ",", ".")
    if signed.any() and not percent:
        bare = ~signed & as_bools(pc.not_equal(cells.cast(pa.float64()), 0))
        column.refuse(bare, "a % sign on all values or on none", ". If all are percentages, add the signs")
    return _hundredths(cells) if percent or signed.any() else cells


def _shows_point(cells: pa.ChunkedArray) -> bool:
    """Whether one of the first cells has a point that can only be decimal. Arrow's patterns are slow to set up."""
    return any(_ONLY_DECIMAL.fullmatch(cell or "") for cell in cells[:20].to_pylist())


def _normalised(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Full-width digits, no-break spaces, minus signs, quotes and logical values, in their plain forms."""
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), unicodedata.lookup("MINUS SIGN"), "-")
    cells = pc.ascii_trim(cells, '"')
    logical = pc.index_in(pc.ascii_lower(cells), pa.array(["false", "true"]))
    return pc.coalesce(logical.cast(pa.string()), cells) if logical.null_count < len(cells) else cells


def _witnesses(cells: pa.ChunkedArray) -> dict[str, Bools]:
    """For each decimal mark, the cells that are numbers only if it is the one."""
    point, comma = matches(cells, _written(".")), matches(cells, _written(","))
    return {".": point & ~comma, ",": comma & ~point}


def _marks(cells: pa.ChunkedArray) -> set[str]:
    return {mark for mark, witness in _witnesses(cells).items() if witness.any()}


def _decimal_mark(column: Column, cells: pa.ChunkedArray) -> str:
    """The mark that the column shows, or else the user, or else the rest of the file. It is never guessed."""
    if not matches(cells, "[.,]").any():
        return "."
    counts = {mark: np.count_nonzero(witness) for mark, witness in _witnesses(cells).items()}
    unclear = matches(cells, _EITHER)
    if any(counts.values()) or not unclear.any():
        return max(counts, key=counts.__getitem__)
    if column.decimal:
        return column.decimal
    source, row = column.rows.source, int(unclear.argmax())
    mark = re.findall("[.,]", cells[row].as_py())[0]
    elsewhere = _marks(pa.chunked_array([[cell.strip() for cell in source.head]], pa.string()))
    if elsewhere == {_OTHER[mark]}:
        source.notes.append(f"Read {mark!r} in column {column.name!r} as separating thousands.")
        return _OTHER[mark]
    usual = elsewhere == {mark} or (not elsewhere and mark == "." and source.separator in (",", " "))
    if usual and not matches(cells, r"^\d{3}$").any():  # 987 beside 1.234 looks like a count of days
        return mark
    raise UnclearMarkError(
        f"column {column.name!r} holds {column.quote(row)}, where {mark!r} may be a decimal mark or separate "
        f"thousands. Name the decimal mark: {argument('decimal', mark)} or {argument('decimal', _OTHER[mark])}"
    )


def _hundredths(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Divide by 100 in decimal, so that 12.3% is exactly the number written 0.123."""
    parts = pc.extract_regex(cells, r"^(?P<digits>[^eE]+)(?:[eE]\+?(?P<power>.+))?$")
    power = pc.struct_field(parts, "power")
    power = pc.subtract(pc.if_else(pc.equal(power, ""), "0", power).cast(pa.int32()), 2)
    return pc.binary_join_element_wise(pc.struct_field(parts, "digits"), power.cast(pa.string()), "e")
