"""From a file's name to the reader of its format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from firstevent.core.arguments import argument
from firstevent.core.errors import InputError
from firstevent.files.columnar import feather_source, folder_source, parquet_source
from firstevent.files.delimited import delimited_source
from firstevent.files.packing import ZIP, check_size, content_of, unpacked
from firstevent.files.source import Source
from firstevent.files.statistical import READERS, statistical_source
from firstevent.files.workbooks import workbook_source

_SIGNATURES = {
    b"PAR1": ".parquet",
    b"ARROW1": ".feather",
    b"FEA1": ".feather",
    ZIP: ".xlsx",
    b"\xd0\xcf\x11\xe0": ".xlsx",
    b"<stata_dta>": ".dta",
    b"$FL2@(#)": ".sav",
    b"$FL3@(#)": ".zsav",
    b"HEADER RECORD*******LIB": ".xpt",
    bytes(12) + b"\xc2\xea\x81\x60": ".sas7bdat",
    **dict.fromkeys((b"X\n\0\0\0", b"RDX2\n", b"RDX3\n"), ".rds"),
}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Layout:
    """What a user says about a file, where it cannot be told from the file itself."""

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, str | None):
                raise InputError(f"{argument(name)} needs text, got {value!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{argument('decimal')} needs . or , but got {self.decimal!r}")
        mark = self.separating_character
        if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n'):
            raise InputError(f"{argument('separator')} needs one character, tab or space, got {mark!r}")

    @property
    def separating_character(self) -> str | None:
        """The separator, which may have been given by name."""
        return self.separator and _SEPARATOR_NAMES.get(self.separator, self.separator)

    def refuse(self, kind: str, *options: str) -> None:
        """Raise if any of `options`, which mean nothing for this `kind` of file, was given."""
        if given := [option for option in options if getattr(self, option) is not None]:
            raise InputError(f"{argument(given[0])} does not apply to {kind}")


def open_source(name: str, expected: Sequence[str], layout: Layout) -> Source:
    """Open the file or folder called `name`, or standard input for ``-``. Its content tells the format."""
    if name and name != "-" and Path(name).is_dir():
        layout.refuse("a folder of Parquet files", "sheet", "encoding", "separator")
        return folder_source(Path(name))
    data = unpacked(content_of(name))
    suffix = Path(name).suffix.lower()  # old Stata files and SPSS's portable ones have no signature
    kind = next((kind for start, kind in _SIGNATURES.items() if data[: len(start)] == start), "")
    kind = kind or (suffix if suffix in READERS else "")
    if kind in (".parquet", ".feather"):
        layout.refuse(f"a {kind[1:].title()} file", "sheet", "encoding", "separator")
        return parquet_source(data) if kind == ".parquet" else feather_source(data)
    check_size(len(data))
    if kind == ".xlsx":
        layout.refuse("a workbook", "encoding", "separator")
        return workbook_source(bytes(unpacked(data)), expected, layout.sheet)  # a packed workbook is packed twice
    if kind in READERS:
        layout.refuse(f"a {kind} file", "sheet", "separator")
        return statistical_source(bytes(data), kind, layout.encoding)
    if kind == ".rds":
        raise InputError("it is in R's own format. Save it from R with write.csv() or arrow::write_parquet()")
    layout.refuse("a text file", "sheet")
    return delimited_source(data, expected, layout.encoding, layout.separating_character)
