"""Text files of separated values."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import chardet
import pyarrow as pa
import pyarrow.csv

from firstevent.core.errors import InputError
from firstevent.files.source import HEAD_ROWS, Source, count_names, find_header, refuse_data_above

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
SEPARATORS = "\t;,|"


def delimited_source(data: bytes, expected: Sequence[str], encoding: str | None, separator: str | None) -> Source:
    """Find the table in the bytes of a text file."""
    data, notes = _as_utf8(data, encoding)
    lines = list(islice(_lines(data), 2 * HEAD_ROWS))
    if not "".join(lines).strip():
        raise InputError("it is empty")
    separator = separator or _sniff(lines, expected)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records, ends = zip(*((record, reader.line_num) for record in reader), strict=True)
    at = find_header(records[:HEAD_ROWS], expected)
    refuse_data_above(records, at, expected)
    rows = [row for row in records[at + 1 :] if not _is_blank(row)]
    names = _fitted(records[at], rows, "".join(lines[ends[at] :]).lstrip())
    body = _Body(data, separator, len(names), ends[at], len("".join(lines[: ends[at]]).encode()))
    return Source(names, body.read, body.locate, "line", list(chain(*rows)), separator, notes=notes)


def _as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    used = encoding or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    if used is None:
        raise InputError("it is in no known format. If it is text, name its --encoding")
    try:
        text = data.decode(used)
    except LookupError:
        raise InputError(f"--encoding needs a name such as utf-8, cp1252 or shift_jis, got {used!r}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line:,} is not {used} text. Name the right --encoding") from None
    evident = encoding or text.isascii() or used.lower().startswith("utf")
    notes = [] if evident else [f"Read the text as {used}. If letters look wrong, name the --encoding."]
    return text.removeprefix("\ufeff").encode(), notes


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _sniff(lines: list[str], expected: Sequence[str]) -> str:
    """The separator, which is one of those in the header; a title above it would only mislead the sniffer."""
    at = find_header([re.split(f'["{SEPARATORS}]', line) for line in lines[:HEAD_ROWS]], expected)
    candidates = "".join(mark for mark in SEPARATORS if mark in lines[at])
    if len(candidates) < 2:
        spaced = " " in lines[at].strip() and not count_names([lines[at]], expected)  # and not one column's name
        return candidates or (" " if spaced else ",")
    try:
        return csv.Sniffer().sniff("\n".join(line.rstrip("\r\n") for line in lines[at:][:50]), candidates).delimiter
    except csv.Error:
        raise InputError(f"line {at + 1} could be split at any of {list(candidates)}. Name the --separator") from None


def _is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip()


def _fitted(names: list[str], rows: list[list[str]], text: str) -> list[str]:
    """The header, made as wide as `rows` where it differs by unnamed columns only."""
    if len(widths := {len(row) for row in rows}) != 1:
        return names
    width = widths.pop()
    if width < len(names) and _is_blank(names[width:]):
        return names[:width]
    if width > len(names) and all(_is_blank(row[len(names) :]) for row in rows):
        return names + [""] * (width - len(names))
    counted = len(rows) > 2 and all(row[0] == str(number) for number, row in enumerate(rows, 1))
    if width == len(names) + 1 and (text.startswith('"1"') or counted):  # R's row names have no place in the header
        return ["", *names]
    return names


@dataclass(frozen=True)
class _Body:
    """The rows below the header, which ends after `skipped` lines and `offset` bytes."""

    data: bytes
    separator: str
    width: int
    skipped: int
    offset: int

    def read(self, positions: list[int]) -> list[pa.ChunkedArray]:
        names = [str(position) for position in positions]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(self.data)[self.offset :]),
                pyarrow.csv.ReadOptions(column_names=list(map(str, range(self.width))), block_size=2**24),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    invalid_row_handler=lambda row: "skip" if _is_blank(row.text.split(self.separator)) else "error",
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), include_columns=names),
            )
        except pa.ArrowInvalid as error:
            raise InputError(str(error) if list(self._starts()) else "it has no rows below its header") from None
        lines = max(self.data.count(b"\n", self.offset), self.data.count(b"\r", self.offset))
        if len(table) < lines + (self.data[-1] not in b"\r\n") and b'"' in self.data:
            list(self._starts())  # an unclosed quote swallows the rows after it
        return table.columns

    def locate(self, rows: list[int]) -> list[int]:
        lines = list(islice(self._starts(), max(rows) + 1))
        return [lines[row] for row in rows]

    def _starts(self) -> Iterator[int]:
        """The line on which each row starts. A malformed row is refused."""
        reader = csv.reader(islice(_lines(self.data), self.skipped, None), delimiter=self.separator, strict=True)
        line = self.skipped + 1
        try:
            for row in reader:
                if len(row) == self.width:
                    yield line
                elif not _is_blank(row):
                    raise InputError(
                        f"line {line:,} has {len(row)} field{'s' * (len(row) != 1)} where the header has {self.width}: "
                        f"{self.separator.join(row)[:80]!r}. Mend or delete it; "
                        f"a value that holds {self.separator!r} needs quotes around it"
                    )
                line = self.skipped + reader.line_num + 1
        except csv.Error:
            raise InputError(f"a quotation mark on line {line:,} is not closed where its value ends") from None
