"""From a file's name to the reader of its format."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_FILE_BYTES
from firstevent.files.delimited import delimited_source
from firstevent.files.source import Source
from firstevent.files.typed import STATISTICAL_READERS, parquet_source, statistical_source
from firstevent.files.workbooks import workbook_source

_PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh91AY": bz2, b"\xfd7zXZ": lzma}
_PARQUET, _ZIP, _OLD_EXCEL = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_STATISTICAL = {
    b"<stata_dta>": ".dta",
    b"$FL2@(#)": ".sav",
    b"$FL3@(#)": ".zsav",
    b"HEADER RECORD*******LIB": ".xpt",
    bytes(12) + b"\xc2\xea\x81\x60": ".sas7bdat",
}
_R_DATA = (b"X\n\0\0\0", b"RDX2\n", b"RDX3\n")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Layout:
    """What a user says about a file, where it cannot be told from the file itself."""

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None

    def refuse(self, kind: str, *options: str) -> None:
        """Raise if any of `options`, which mean nothing for this `kind` of file, was given."""
        if given := [option for option in options if getattr(self, option) is not None]:
            raise InputError(f"--{given[0]} does not apply to {kind}")


def open_source(name: str, expected: Sequence[str], layout: Layout) -> Source:
    """Open the file called `name`, or standard input for ``-``. Its content tells the format."""
    content = _content(name)
    if isinstance(content, Path) or content.startswith(_PARQUET):
        layout.refuse("a Parquet file", "sheet", "encoding", "separator")
        return parquet_source(content)
    if content.startswith((_ZIP, _OLD_EXCEL)):
        layout.refuse("a workbook", "encoding", "separator")
        return workbook_source(content, expected, layout.sheet)
    suffixes = [suffix for start, suffix in _STATISTICAL.items() if content.startswith(start)]
    if suffixes := suffixes or [suffix for suffix in Path(name.lower()).suffixes[-1:] if suffix in STATISTICAL_READERS]:
        layout.refuse(f"a {suffixes[0]} file", "sheet", "separator")
        return statistical_source(content, suffixes[0], layout.encoding)
    if content.startswith(_R_DATA):
        raise InputError("it is in R's own format. Save it from R with write.csv() or arrow::write_parquet()")
    layout.refuse("a text file", "sheet")
    separator = layout.separator and _SEPARATOR_NAMES.get(layout.separator, layout.separator)
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise InputError(f"--separator needs one character, tab or space, got {separator!r}")
    return delimited_source(content, expected, layout.encoding, separator)


def _content(name: str) -> Path | bytes:
    """The unpacked bytes; or the path of a Parquet file, which is not read whole."""
    if name == "-":
        if sys.stdin.isatty():
            raise InputError("nothing is piped in")
        return _unpacked(_read(sys.stdin.buffer))
    with open(name, "rb") as file:
        if file.seekable() and file.peek(len(_PARQUET)).startswith(_PARQUET):
            return Path(name)
        _check_size(Path(name).stat().st_size)
        return _unpacked(_read(file))


def _unpacked(data: bytes) -> bytes:
    for start, module in _PACKED.items():
        if data.startswith(start):
            return _read(module.open(io.BytesIO(data)))
    if not data.startswith(_ZIP):
        return data
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = [each for each in archive.infolist() if not each.is_dir() and not each.filename.startswith("__MACOSX")]
    _check_size(sum(member.file_size for member in members))
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):  # a workbook
        return data
    if len(members) != 1 or members[0].flag_bits & 1:
        raise InputError("it is an archive of several files, or has a password. Unpack the table first")
    return _unpacked(archive.read(members[0])) if members[0].filename.endswith(".xlsx") else archive.read(members[0])


def _read(stream: Any) -> bytes:
    data = io.BytesIO()
    while block := stream.read(2**24):
        _check_size(data.tell() + len(block))
        data.write(block)
    return data.getvalue()


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"it holds more than the limit of {MAX_FILE_BYTES:,} bytes. Larger tables need Parquet")
