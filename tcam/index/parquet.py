"""Parquet files on any file system, written and read a part at a time."""

import errno
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from tcam.errors import ChangedError, DamagedError
from tcam.io.storage import is_local, open_binary, read_bytes, replacing

ROW_GROUP_BYTES = 8 * 2**20
# For the large columns that a dictionary serves badly.
ENCODINGS = {
    "x": "BYTE_STREAM_SPLIT",
    "y": "BYTE_STREAM_SPLIT",
    "embedding": "BYTE_STREAM_SPLIT",
    "patch_scales": "BYTE_STREAM_SPLIT",
    "appearance": "BYTE_STREAM_SPLIT",
    "boxes": "BYTE_STREAM_SPLIT",
    "track_id": "DELTA_BINARY_PACKED",
    "track_ids": "DELTA_BINARY_PACKED",
    "track_rows": "DELTA_BINARY_PACKED",
    "vector": "PLAIN",
    "own_vector": "PLAIN",
    "frames": "PLAIN",
}
UNCOMPRESSED = {"vector", "own_vector", "jpeg"}  # they would shrink little, and a search reads every vector

# On S3, a read of several requests fails if a run replaces the file meanwhile. This decorator starts it again.
rereading = retry(retry=retry_if_exception_type(ChangedError), stop=stop_after_attempt(6), reraise=True)


@contextmanager
def table_writer(uri: str, schema: pa.Schema) -> Iterator[Callable[[pa.Table], None]]:
    """Gives a function that appends rows. One call's rows share a row group, and the file is written atomically."""
    pending: list[pa.Table] = []
    pending_bytes = 0
    with (
        replacing(uri) as file,
        pq.ParquetWriter(file, schema, write_page_checksum=True, **_encodings(schema)) as writer,
    ):

        def flush() -> None:
            nonlocal pending_bytes
            if pending:
                rows = pa.concat_tables(pending)
                writer.write_table(rows, row_group_size=len(rows))
            pending.clear()
            pending_bytes = 0

        def append(rows: pa.Table) -> None:
            nonlocal pending_bytes
            if len(rows):
                pending.append(conform(rows, schema))
                pending_bytes += rows.nbytes
            if pending_bytes >= ROW_GROUP_BYTES:
                flush()

        yield append
        flush()


def _encodings(schema: pa.Schema) -> dict[str, Any]:
    """Returns the writer's options for compressing and encoding each column."""
    leaves = {}  # Parquet names a list column by the path of its elements
    for column in schema:
        if pa.types.is_list(column.type):
            leaves[column.name] = f"{column.name}.list.element"
        elif not pa.types.is_map(column.type):
            leaves[column.name] = column.name
    special = {leaves[name]: encoding for name, encoding in ENCODINGS.items() if name in leaves}
    usual = [leaf for leaf in leaves.values() if leaf not in special]
    levels = {leaf: 5 for leaf in leaves.values() if leaf not in UNCOMPRESSED}
    codecs = {leaf: "zstd" if leaf in levels else "none" for leaf in leaves.values()}
    return {"compression": codecs, "compression_level": levels, "column_encoding": special, "use_dictionary": usual}


def write_table(uri: str, schema: pa.Schema, parts: Iterable[pa.Table] = ()) -> int:
    """Writes the parts as one file, and returns the number of rows."""
    count = 0
    with table_writer(uri, schema) as append:
        for rows in parts:
            append(rows)
            count += len(rows)
    return count


def conform(rows: pa.Table, schema: pa.Schema | None) -> pa.Table:
    """Returns the rows with exactly the schema's columns. A column that they lack is filled with nulls."""
    if schema is None or rows.schema == schema:
        return rows
    stored = set(rows.column_names)
    columns = []
    for column in schema:
        if column.name in stored:
            columns.append(rows[column.name])
        else:
            columns.append(pa.nulls(len(rows), column.type))
    return pa.table(columns, schema)


@contextmanager
def _opened(uri: str, whole: bool = False) -> Iterator[pq.ParquetFile]:
    """Opens a Parquet file, and turns Arrow's errors, which do not name the file, into TCAM's."""
    try:
        source = nullcontext(pa.BufferReader(read_bytes(uri))) if whole else open_binary(uri)
        with source as file:
            # Reading ahead saves requests to a server, but takes another thread.
            yield pq.ParquetFile(file, page_checksum_verification=True, pre_buffer=not (whole or is_local(uri)))
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        error_number = getattr(error, "errno", None)
        if error_number == errno.EBUSY:  # this is how s3fs says that the file has been replaced
            raise ChangedError.of(uri) from error
        # Arrow reports damage as a bare OSError. One with a number or of a subclass comes from the storage.
        if isinstance(error, MemoryError) or error_number or type(error) in OSError.__subclasses__():
            raise
        raise DamagedError.of(uri, "is broken or cut short") from error


@rereading
def read_schema(uri: str) -> pa.Schema:
    with _opened(uri) as parquet:
        return parquet.schema_arrow


@rereading
def count_rows(uri: str) -> int:
    with _opened(uri) as parquet:
        return parquet.metadata.num_rows


def read_table(uri: str, schema: pa.Schema | None = None) -> pa.Table:
    """Reads a small file in one request, so that a run may replace it meanwhile."""
    with _opened(uri, whole=True) as parquet:
        columns = schema.names if schema is not None else None
        return conform(parquet.read(columns, use_threads=False), schema)


@rereading
def read_columns(uri: str, schema: pa.Schema) -> pa.Table:
    """Reads only the schema's columns, from a file that also has large ones."""
    with _opened(uri) as parquet:
        return conform(parquet.read(schema.names, use_threads=False), schema)


def row_groups(uri: str, schema: pa.Schema, **bounds: tuple[Any, Any]) -> Iterator[pa.Table]:
    """Yields a file's row groups. `column=(low, high)` skips those whose statistics rule out that range."""
    with _opened(uri) as parquet:
        leaves = [column.path for column in parquet.schema] if bounds else []
        for number in range(parquet.num_row_groups):
            group = parquet.metadata.row_group(number)
            if all(_may_hold(group.column(leaves.index(name)).statistics, *bounds[name]) for name in bounds):
                yield conform(parquet.read_row_group(number, schema.names, use_threads=False), schema)


def rows_of_video(uri: str, schema: pa.Schema, video_id: str, **bounds: tuple[Any, Any]) -> Iterator[pa.Table]:
    for part in row_groups(uri, schema, video_id=(video_id, video_id), **bounds):
        yield part.filter(pc.equal(part["video_id"], video_id))


def _may_hold(statistics: pq.Statistics | None, low: Any, high: Any) -> bool:
    if not statistics or not statistics.has_min_max:
        return True
    return statistics.min <= high and low <= statistics.max
