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
ENCODINGS = dict.fromkeys(["x", "y", "embedding", "patch_scales", "appearance", "boxes"], "BYTE_STREAM_SPLIT")
ENCODINGS |= dict.fromkeys(["track_id", "track_ids", "track_rows"], "DELTA_BINARY_PACKED")
ENCODINGS |= dict.fromkeys(["vector", "frames"], "PLAIN")
UNCOMPRESSED = {"vector"}  # a search reads all of it, and it would shrink little

# On S3, a read of several requests fails if a run replaces the file meanwhile. This decorator starts it again.
rereading = retry(retry=retry_if_exception_type(ChangedError), stop=stop_after_attempt(6), reraise=True)


@contextmanager
def table_writer(uri: str, schema: pa.Schema) -> Iterator[Callable[[pa.Table], None]]:
    """Gives a function that appends rows. What one call appends stays in one row group. The file comes whole or not."""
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
    plain = (each for each in schema if not pa.types.is_map(each.type))
    leaves = {each.name: each.name + ".list.element" * pa.types.is_list(each.type) for each in plain}
    special = {leaves[name]: encoding for name, encoding in ENCODINGS.items() if name in leaves}
    usual = [leaf for leaf in leaves.values() if leaf not in special]
    levels = {leaf: 5 for leaf in leaves.values() if leaf not in UNCOMPRESSED}
    codecs = {leaf: "zstd" if leaf in levels else "none" for leaf in leaves.values()}
    return {"compression": codecs, "compression_level": levels, "column_encoding": special, "use_dictionary": usual}


def write_table(uri: str, schema: pa.Schema, parts: Iterable[pa.Table] = ()) -> int:
    """Returns the number of rows."""
    count = 0
    with table_writer(uri, schema) as append:
        for rows in parts:
            append(rows)
            count += len(rows)
    return count


def conform(rows: pa.Table, schema: pa.Schema | None) -> pa.Table:
    """Just the schema's columns. One that came after the rows were written is null."""
    if schema is None or rows.schema == schema:
        return rows
    stored = set(rows.column_names)
    columns = [rows[each.name] if each.name in stored else pa.nulls(len(rows), each.type) for each in schema]
    return pa.table(columns, schema)


@contextmanager
def _opened(uri: str, whole: bool = False) -> Iterator[pq.ParquetFile]:
    """Arrow's own errors do not name the file."""
    try:
        with nullcontext(pa.BufferReader(read_bytes(uri))) if whole else open_binary(uri) as file:
            # Reading ahead saves requests to a server, but takes another thread.
            yield pq.ParquetFile(file, page_checksum_verification=True, pre_buffer=not (whole or is_local(uri)))
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if getattr(error, "errno", None) == errno.EBUSY:  # as s3fs says that the file has been replaced
            raise ChangedError.of(uri) from error
        if isinstance(error, MemoryError) or getattr(error, "errno", None) or type(error) in OSError.__subclasses__():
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
    """Of a small file, in one request, so that a run may replace it meanwhile."""
    with _opened(uri, whole=True) as parquet:
        return conform(parquet.read(schema and schema.names, use_threads=False), schema)


@rereading
def read_columns(uri: str, schema: pa.Schema) -> pa.Table:
    """Of a file that has other, large ones."""
    with _opened(uri) as parquet:
        return conform(parquet.read(schema.names, use_threads=False), schema)


def row_groups(uri: str, schema: pa.Schema, **bounds: tuple[Any, Any]) -> Iterator[pa.Table]:
    """Skips the groups that have no value of a named column from its lower bound to its upper."""
    with _opened(uri) as parquet:
        leaves = [column.path for column in parquet.schema] if bounds else []
        for number in range(parquet.num_row_groups):
            group = parquet.metadata.row_group(number)
            if all(_may_hold(group.column(leaves.index(name)).statistics, *bounds[name]) for name in bounds):
                yield conform(parquet.read_row_group(number, schema.names, use_threads=False), schema)


def rows_of_video(uri: str, schema: pa.Schema, video_id: str, **bounds: tuple[Any, Any]) -> Iterator[pa.Table]:
    for part in row_groups(uri, schema, video_id=(video_id, video_id), **bounds):
        yield part.filter(pc.equal(part["video_id"], video_id))


def _may_hold(known: pq.Statistics | None, low: Any, high: Any) -> bool:
    return not (known and known.has_min_max) or (known.min <= high and low <= known.max)
