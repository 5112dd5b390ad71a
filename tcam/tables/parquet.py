"""Parquet files on any file system, written and read a part at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tcam.storage import open_binary

ROW_GROUP_BYTES = 8 * 2**20


@contextmanager
def table_writer(uri: str, schema: pa.Schema) -> Iterator[Callable[[pa.Table], None]]:
    """Gives a function that appends rows. What one call appends stays in one row group."""
    pending: list[pa.Table] = []
    pending_bytes = 0
    with open_binary(uri, "wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:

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
                pending.append(rows)
                pending_bytes += rows.nbytes
            if pending_bytes >= ROW_GROUP_BYTES:
                flush()

        yield append
        flush()


def write_table(uri: str, rows: pa.Table) -> None:
    with table_writer(uri, rows.schema) as append:
        append(rows)


def read_table(uri: str, **options: Any) -> pa.Table:
    with open_binary(uri) as file:
        return pq.read_table(file, use_threads=False, **options)


def row_groups(uri: str) -> Iterator[pa.Table]:
    with open_binary(uri) as file:
        parquet = pq.ParquetFile(file)
        for number in range(parquet.num_row_groups):
            yield parquet.read_row_group(number, use_threads=False)
