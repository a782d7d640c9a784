"""Formats that store typed columns: Parquet, Stata, SAS and SPSS."""

import tempfile
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_ROWS, MAX_UNPACKED_BYTES
from firstevent.files.source import Source

STATISTICAL_READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def parquet_source(content: Path | bytes) -> Source:
    """Open a Parquet file, of which only the columns asked for will be read."""
    stream = pa.BufferReader(content) if isinstance(content, bytes) else pa.PythonFile(content.open("rb"), "r")
    file = pyarrow.parquet.ParquetFile(stream)
    names, metadata = file.schema_arrow.names, file.metadata
    if metadata.num_rows > MAX_ROWS:
        raise InputError(f"it has {metadata.num_rows:,} rows, and the limit is {MAX_ROWS:,}")

    def read(positions: list[int]) -> list[pa.ChunkedArray]:
        wanted = [names[position] for position in positions]
        if 8 * len(wanted) * metadata.num_rows > MAX_UNPACKED_BYTES:
            raise InputError(f"its columns unpack to more than the limit of {MAX_UNPACKED_BYTES:,} bytes")
        table = file.read(list(dict.fromkeys(wanted)))
        return [
            table.column(table.schema.get_all_field_indices(names[j])[names[:j].count(names[j])]) for j in positions
        ]

    return Source(names, read)


def statistical_source(data: bytes, suffix: str, encoding: str | None) -> Source:
    """Open a Stata, SAS or SPSS file. Values that it declares missing are missing."""
    try:
        import pyreadstat
    except ImportError:
        raise InputError('Stata, SAS and SPSS files need an extra: pip install "firstevent[stats]"') from None
    options: dict[str, Any] = {} if encoding is None or suffix == ".por" else {"encoding": encoding}
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "table")).write_bytes(data)
        try:
            frame, metadata = getattr(pyreadstat, STATISTICAL_READERS[suffix])(copy, **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise InputError(f"it is damaged, or not a {suffix} file ({error})") from None
    names, labelled = list(frame.columns), metadata.variable_value_labels
    return Source(
        names,
        lambda positions: [pa.chunked_array([pa.array(frame.iloc[:, j], from_pandas=True)]) for j in positions],
        value_labels={j: labelled[name] for j, name in enumerate(names) if name in labelled},
    )
