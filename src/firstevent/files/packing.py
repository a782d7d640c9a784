"""A file's bytes, unpacked, within the limits on size."""

import io
import mmap
import os
import sys
import zipfile
from typing import IO

import pyarrow as pa
from xopen import xopen

from firstevent.core.errors import InputError
from firstevent.core.limits import ALWAYS_UNPACKED_BYTES, MAX_FILE_BYTES, MAX_PACKING_RATIO

type Content = bytes | mmap.mmap

ZIP = b"PK\x03\x04"


def content_of(name: str) -> Content:
    """The bytes of the file called `name`, or of standard input for ``-``. A file is mapped, not copied."""
    if name == "-":
        if sys.stdin.isatty():
            raise InputError("nothing is piped in")
        return _read(sys.stdin.buffer)
    with open(name, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if os.path.getsize(name) else _read(file)


def unpacked(data: Content) -> Content:
    """What `data` holds, if it is gzip, bzip2, xz, Zstandard or a zip of one file; otherwise `data` itself."""
    if data[:4] == ZIP:
        return _unzipped(bytes(data))
    source = io.BufferedReader(pa.BufferReader(data))
    stream = xopen(source, "rb", threads=0)
    return data if stream is source else _read(stream, len(data))


def check_size(size: int, packed: int | None = None) -> None:
    """Raise if `size` bytes are too many to hold, or far more than a table of `packed` bytes unpacks to."""
    if size > MAX_FILE_BYTES:
        raise InputError(f"it holds more than the limit of {MAX_FILE_BYTES:,} bytes. Larger tables need Parquet")
    if packed is not None and size > unpacking_limit(packed):
        raise InputError(
            f"it unpacks to over {MAX_PACKING_RATIO} times its size, which is the limit. "
            "If it really is a table, unpack it first"
        )


def unpacking_limit(packed: int) -> int:
    """The most bytes that a file of `packed` bytes may unpack to."""
    return max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * packed)


def _unzipped(data: bytes) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = [each for each in archive.infolist() if not each.is_dir() and not each.filename.startswith("__MACOSX")]
    check_size(sum(member.file_size for member in members), len(data))
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):  # a workbook
        return data
    if len(members) != 1 or members[0].flag_bits & 1:
        raise InputError("it is an archive of several files, or has a password. Unpack the table first")
    return _read(archive.open(members[0]), len(data))


def _read(stream: IO[bytes], packed: int | None = None) -> bytes:
    data = io.BytesIO()
    while True:
        try:
            block = stream.read(2**22)
        except Exception as error:  # each decompressor has an error class of its own
            raise InputError(f"it is damaged or cut off ({error})") from None
        if not block:
            return data.getvalue()
        check_size(data.tell() + len(block), packed)
        data.write(block)
