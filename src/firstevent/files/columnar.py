"""Parquet files, folders of them, and Feather files."""

import re
from itertools import accumulate
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.dataset
lazy import pyarrow.ipc
lazy import pyarrow.parquet

from firstevent.core.errors import InputError
from firstevent.core.limits import MAX_ROWS, MAX_UNPACKED_BYTES
from firstevent.files.cells import decoded, is_text, widened_cells
from firstevent.files.packing import Content, content_of, unpacking_limit
from firstevent.files.source import Source

_CELL_BYTES = 16
"""What a cell may unpack to, however well its column packs."""


def parquet_source(data: Content) -> Source:
    """Open a Parquet file, of which only the columns asked for will be read."""
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
    schema, metadata = file.schema_arrow, file.metadata
    names = schema.names
    _check_shape(metadata.num_rows)

    def read(positions: list[int]) -> list[pa.ChunkedArray]:
        wanted = dict.fromkeys(names[position] for position in positions)
        _check_shape(metadata.num_rows, len(wanted))
        groups = [metadata.row_group(k) for k in range(metadata.num_row_groups)]
        leaves = [k for k in range(metadata.num_columns) if metadata.schema.column(k).path in wanted]
        chunks = [group.column(k) for group in groups for k in leaves]
        _check_unpacking(sum(c.total_uncompressed_size for c in chunks), len(data), metadata.num_rows * len(wanted))
        if prefixed := list({c.path_in_schema for c in chunks if "DELTA_BYTE_ARRAY" in c.encodings}):
            # Only what each text adds to the one before is stored, so the size is known only by reading.
            for size in accumulate(batch.nbytes for batch in file.iter_batches(512, columns=prefixed)):
                _check_unpacking(size, len(data), metadata.num_rows * len(prefixed))
        # Text stays a dictionary until its size is known. Nanoseconds would not reach the years of INT96 dates.
        coded = {c.path_in_schema for c in chunks if c.physical_type == "BYTE_ARRAY" and c.has_dictionary_page}
        table = pyarrow.parquet.ParquetFile(
            pa.BufferReader(data), metadata=metadata, read_dictionary=list(coded), coerce_int96_timestamp_unit="us"
        ).read(list(wanted))
        found = [table.schema.get_all_field_indices(names[j])[names[:j].count(names[j])] for j in positions]
        columns = _checked([table.column(k) for k in found], len(data))
        return [decoded(cells, schema.field(j).type) for j, cells in zip(positions, columns, strict=True)]

    return Source(names, read)


def feather_source(data: Content) -> Source:
    """Open a Feather, or Arrow IPC, file."""
    if data[:4] == b"FEA1":
        raise InputError("it is in version 1 of the Feather format. Save it again as Feather or Parquet")
    file, batches, size, cells = pyarrow.ipc.open_file(pa.BufferReader(data)), [], 0, 0
    for k in range(file.num_record_batches):
        batches.append(batch := file.get_batch(k))
        size += sum((each.indices if pa.types.is_dictionary(each.type) else each).nbytes for each in batch.columns)
        cells += batch.num_rows * batch.num_columns
        _check_unpacking(size, len(data), cells)
    table = pa.Table.from_batches(batches, file.schema)
    table.validate(full=True)  # nothing else checks the offsets in a damaged file
    return Source(table.column_names, lambda positions: _checked([table.column(j) for j in positions], len(data)))


def folder_source(folder: Path) -> Source:
    """Open the Parquet files in `folder` as one table. Subfolders such as ``centre=A`` give a column."""
    if (folder / "_delta_log").exists():
        raise InputError("it is a Delta table, whose files may hold deleted rows. Export it as Parquet")
    found = pyarrow.dataset.dataset(folder.resolve(), pa.schema([]), format="parquet").files
    paths = sorted(found, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path))
    if (strays := [Path(path).name for path in paths if content_of(path)[:4] != b"PAR1"]) or not paths:
        holds = f"{strays[0]!r} is not one" if paths else "it has none"
        raise InputError(f"a folder is read as the Parquet files of one table, but {holds}")
    names = _part(paths[0]).names
    for path in paths:
        if sorted(other := _part(path).names) != sorted(names):
            raise InputError(f"its file {Path(path).name!r} has the columns {other}, and the first file has {names}")
    dataset = pyarrow.dataset.dataset(folder.resolve(), format="parquet", partitioning="hive")
    fragments = {fragment.path: fragment for fragment in dataset.get_fragments()}
    keys = [name for name in dataset.schema.names if name not in names]
    _check_shape(n_rows := sum(fragment.metadata.num_rows for fragment in fragments.values()))

    def read_part(path: str, wanted: list[str]) -> pa.Table:
        part, fragment = _part(path), fragments[path]
        stored = [name for name in wanted if name in names]
        columns = dict(zip(stored, part.read([part.names.index(name) for name in stored]), strict=True))
        key = pyarrow.dataset.get_partition_keys(fragment.partition_expression)
        n = fragment.metadata.num_rows
        return pa.table({k: widened_cells(columns[k]) if k in columns else pa.repeat(key.get(k), n) for k in wanted})

    def read(positions: list[int]) -> list[pa.ChunkedArray]:
        _check_shape(n_rows, len(positions))
        wanted = [[*names, *keys][j] for j in positions]
        return pa.concat_tables([read_part(path, wanted) for path in paths], promote_options="permissive").columns

    return Source([*names, *keys], read)


def _part(path: str) -> Source:
    """Parts are opened when they are read, as there may be more than can be open at once."""
    return parquet_source(content_of(path))


def _check_shape(n_rows: int, n_columns: int = 0) -> None:
    if n_rows > MAX_ROWS:
        raise InputError(f"it has {n_rows:,} rows, and the limit is {MAX_ROWS:,}")
    if 8 * n_rows * n_columns > MAX_UNPACKED_BYTES:
        raise InputError(f"its columns unpack to more than the limit of {MAX_UNPACKED_BYTES:,} bytes")


def _checked(columns: list[pa.ChunkedArray], packed: int) -> list[pa.ChunkedArray]:
    """Refuse dictionaries whose labels, once repeated in every row, would be out of all proportion to the file."""
    coded = [chunk for cells in columns if pa.types.is_dictionary(cells.type) for chunk in cells.chunks]
    coded = [chunk for chunk in coded if is_text(chunk.dictionary) or pa.types.is_binary(chunk.dictionary.type)]
    size = sum(pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0 for chunk in coded)
    _check_unpacking(size, packed, sum(map(len, coded)))
    return columns


def _check_unpacking(size: int, packed: int, n_cells: int) -> None:
    if size > (limit := min(MAX_UNPACKED_BYTES, max(unpacking_limit(packed), _CELL_BYTES * n_cells))):
        raise InputError(f"its columns unpack to {size:,} bytes, and the limit for a file of its size is {limit:,}")
