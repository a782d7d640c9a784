"""Operations on Arrow's columns that readers and writers share."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstevent.core.errors import InputError
from firstevent.core.precision import widened
from firstevent.core.types import Bools


def is_text(cells: pa.ChunkedArray) -> bool:
    """Whether `cells` are stored as text."""
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def holds_any(cells: pa.ChunkedArray, characters: str) -> bool:
    """Whether any of these ASCII `characters` is in a column of text. It is far faster than a regular expression."""
    return any(mark in text for text in map(bytes, text_bytes(cells)) for mark in characters.encode())


def text_bytes(cells: pa.ChunkedArray) -> Iterator[pa.Buffer]:
    """The bytes of all the cells of each chunk, end to end."""
    for chunk in filter(len, cells.chunks):
        _, offsets, text = chunk.buffers()
        first, last = np.frombuffer(offsets, np.int32)[[chunk.offset, chunk.offset + len(chunk)]].tolist()
        yield text[first:last]


def matches(cells: pa.ChunkedArray, pattern: str) -> Bools:
    """Which cells hold the regular expression `pattern`."""
    return as_bools(pc.match_substring_regex(cells, pattern))


def factorised(cells: pa.ChunkedArray) -> tuple[pa.Array, pa.ChunkedArray]:
    """The distinct values, and the number of each cell among them; null where it is missing."""
    distinct = pc.unique(cells).drop_null()
    return distinct, pc.index_in(cells, distinct)


def decoded(cells: pa.ChunkedArray, kind: pa.DataType | None = None) -> pa.ChunkedArray:
    """A dictionary's labels spelt out in each row, or cast to `kind`; any other cells as they are."""
    if not pa.types.is_dictionary(cells.type):
        return cells
    step = 2**20  # so that each chunk stays under Arrow's 2 GB for one array
    chunks = [chunk[at : at + step] for chunk in cells.chunks for at in range(0, len(chunk), step)]
    return pa.chunked_array(chunks, cells.type).cast(kind or cells.type.value_type)


def widened_cells(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Single and half precision as the doubles that they mean; any other cells as they are."""
    if not (pa.types.is_float32(cells.type) or pa.types.is_float16(cells.type)):
        return cells
    return pa.chunked_array([pa.array(widened(cells.to_numpy()), mask=as_bools(cells.is_null()))])


def as_text(cells: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    """The cells of the column `name` as text, with all their digits."""
    if isinstance(cells.type, pa.UuidType):
        return pa.chunked_array([[cell and str(cell) for cell in cells.to_pylist()]], pa.string())
    try:
        return cells.cast(pa.string())
    except pa.ArrowException:
        raise InputError(f"column {name!r} needs a number, a date or text in each cell, got {cells.type}") from None


def as_bools(marks: pa.ChunkedArray) -> Bools:
    """Arrow's booleans as NumPy's; null is false."""
    return np.asarray(marks.fill_null(False) if marks.null_count else marks, bool)
