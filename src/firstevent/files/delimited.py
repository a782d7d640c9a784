"""Text files of separated values."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median

import numpy as np
import pyarrow as pa
from pyarrow.csv import ConvertOptions, InvalidRow, ParseOptions, ReadOptions, read_csv
lazy import chardet

from firstevent.core.arguments import argument
from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_COLUMNS, MAX_LINE_LENGTH
from firstevent.core.words import plural
from firstevent.files.packing import Content
from firstevent.files.source import HEAD_ROWS, Source, count_names, count_numbers, find_header, refuse_data_above

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
SEPARATORS = "\t;,| "

_HEAD_LENGTH = 2**19
_LONGEST_ROW = 4 * MAX_LINE_LENGTH  # in bytes


def delimited_source(data: Content, expected: Sequence[str], encoding: str | None, separator: str | None) -> Source:
    """Find the table in the bytes of a text file."""
    data, notes = _as_utf8(data, encoding)
    lines = _first_lines(data)
    text = "".join(lines)
    if not text.strip():
        raise InputError("it is empty")
    marks = separator or [mark for mark in SEPARATORS if mark == "," or mark in text]
    head = max((_Head.of(lines, mark, expected) for mark in marks), key=lambda head: head.merit(expected))
    if not head.is_split and not separator:
        head = _Head.of(lines, ",", expected)
    refuse_data_above(head.records, head.at, expected)
    skipped = head.ends[head.at]
    names = _fitted(head.records[head.at], head.rows, "".join(lines[skipped:]).lstrip())
    body = _Body(data, head.separator, len(names), skipped, len("".join(lines[:skipped]).encode()))
    return Source(names, body.read, body.locate, "line", list(chain(*head.rows)), head.separator, notes=notes)


def _as_utf8(data: Content, encoding: str | None) -> tuple[Content, list[str]]:
    if not encoding and np.frombuffer(data, np.int8).min(initial=1) > 0:  # ASCII needs no decoding, and so no copy
        return data, []
    data = bytes(data)
    used = encoding or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    if used is None:
        raise InputError(f"it is in no known format. If it is text, name its {argument('encoding')}")
    try:
        text = data.decode(used)
    except LookupError:
        raise InputError(f"{argument('encoding')} needs a name such as utf-8 or shift_jis, got {used!r}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line:,} is not {used} text. Name the right {argument('encoding')}") from None
    evident = encoding or text.isascii() or used.lower().startswith("utf")
    notes = [] if evident else [f"Read the text as {used}. If letters look wrong, name the {argument('encoding')}."]
    return text.removeprefix("\ufeff").encode(), notes


def _lines(data: Content) -> Iterator[str]:
    text = io.TextIOWrapper(pa.BufferReader(data), encoding="utf-8", newline="")
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH + 1), ""), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(f"line {number:,} is longer than the limit of {MAX_LINE_LENGTH:,} characters")
        yield line


def _first_lines(data: Content) -> list[str]:
    lines, length = [], 0
    for line in islice(_lines(data), 2 * HEAD_ROWS):
        lines.append(line)
        if (length := length + len(line)) > _HEAD_LENGTH:
            break
    return lines


@contextmanager
def _long_fields() -> Iterator[None]:
    """Python's reader of CSV has one limit on a field for the whole process."""
    before = csv.field_size_limit(_LONGEST_ROW)
    try:
        yield
    finally:
        csv.field_size_limit(before)


@dataclass(frozen=True)
class _Head:
    """The first records of a file when split at `separator`, the line on which each ends, and which is the header."""

    separator: str
    records: Sequence[list[str]]
    ends: Sequence[int]
    at: int

    @classmethod
    def of(cls, lines: list[str], separator: str, expected: Sequence[str]) -> _Head:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        with _long_fields():
            records, ends = zip(*((record[: MAX_COLUMNS + 1], reader.line_num) for record in reader), strict=True)
        return cls(separator, records, ends, find_header(records[:HEAD_ROWS], expected))

    @property
    def rows(self) -> list[list[str]]:
        return [row for row in self.records[self.at + 1 :] if not _is_blank(row)]

    @property
    def is_split(self) -> bool:
        return len(self.records[self.at]) > 1

    def merit(self, expected: Sequence[str]) -> tuple[int, bool, int]:
        """The right separator gives the names asked for, rows as wide as the header, and cells that are numbers."""
        header, rows = self.records[self.at], self.rows[:20]
        fits = self.is_split and abs(median([len(row) for row in rows or [header]]) - len(header)) <= 1
        numbers = sum(count_numbers(row[:100]) for row in rows) if fits and not count_numbers(header[:1]) else 0
        return count_names(header, expected), fits and (self.separator != " " or numbers > 0), numbers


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

    data: Content
    separator: str
    width: int
    skipped: int
    offset: int

    def read(self, positions: list[int]) -> list[pa.ChunkedArray]:
        body, quoted = pa.py_buffer(self.data)[self.offset :], self.data.find(b'"', self.offset) >= 0
        rows = ReadOptions(column_names=list(map(str, range(self.width))), block_size=_LONGEST_ROW)
        fields = ParseOptions(delimiter=self.separator, newlines_in_values=quoted, invalid_row_handler=self._skip_blank)
        texts = ConvertOptions(default_column_type="string", include_columns=map(str, positions), check_utf8=False)
        try:
            table = read_csv(pa.BufferReader(body), rows, fields, texts)
        except pa.ArrowInvalid:
            if not self._starts():  # which names the line at fault, as Arrow does not
                raise InputError("it has no rows below its header") from None
            raise
        if quoted and (len(table) < _count_lines(body) or self._ends_in_quotes):
            self._starts()  # an unclosed quote swallows the rows after it
        return table.columns

    def _skip_blank(self, row: InvalidRow) -> str:
        return "skip" if _is_blank(row.text.split(self.separator)) else "error"

    def locate(self, rows: list[int]) -> list[int]:
        lines = self._starts(max(rows) + 1)
        return [lines[row] for row in rows]

    @property
    def _ends_in_quotes(self) -> bool:
        """Whether the last line leaves a quotation mark open, as in a file that was cut off."""
        last = self.data[-MAX_LINE_LENGTH:].rstrip().rpartition(b"\n")[2]
        return last.count(b'"') % 2 == 1

    def _starts(self, most: int | None = None) -> list[int]:
        """The line on which each of the first rows starts. A malformed row is refused."""
        reader = csv.reader(islice(_lines(self.data), self.skipped, None), delimiter=self.separator, strict=True)
        line, starts = self.skipped + 1, list[int]()
        try:
            with _long_fields():
                for row in reader:
                    if len(row) == self.width:
                        starts.append(line)
                    elif not _is_blank(row):
                        raise self._misfit(row, line)
                    if len(starts) == most:
                        break
                    line = self.skipped + reader.line_num + 1
        except csv.Error:
            raise InputError(f"a quotation mark on line {line:,} is not closed where its value ends") from None
        return starts

    def _misfit(self, row: list[str], line: int) -> InputError:
        return InputError(
            f"line {line:,} has {plural(len(row), 'field')} where the header has {self.width}: "
            f"{self.separator.join(row)[:80]!r}. Mend or delete it; "
            f"a value that holds {self.separator!r} needs quotes around it"
        )


def _count_lines(text: pa.Buffer) -> int:
    """The number of lines that are not empty, whatever ends them."""
    characters, count, block = np.frombuffer(text, np.uint8), 0, 2**18
    for start in range(0, len(characters), block):
        part = characters[start : start + block + 1]
        ends = (part == ord("\n")) | (part == ord("\r"))
        count += int(np.count_nonzero(ends[1:] > ends[:-1]))
    return count + (characters[-1] not in b"\r\n")
