"""An index's tables as DuckDB views."""

import glob
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import duckdb
import pyarrow as pa

from tcam.errors import UsageError
from tcam.index.parquet import row_groups
from tcam.index.reader import SCHEMA_FILE, Index
from tcam.index.schemas import SCHEMAS
from tcam.index.survey import require_sound
from tcam.io.storage import exists, is_local, locate, rereading

FINDINGS, JOINED = "findings", ("expressions", "entities", "videos")
_FINDINGS_VIEW = """
    CREATE VIEW findings AS
    SELECT expressions.* EXCLUDE (camera_motion), path, source, recorded_at, width, height, shard,
           category, colour, heading_deg, speed_px_s, displacement_px, area_share, label,
           coalesce(object_id, entity_id) AS object_id, coalesce(source, path) AS camera, camera_motion,
           recorded_at + to_seconds(expressions.start_s) AS start_at,
           recorded_at + to_seconds(expressions.end_s) AS end_at
    FROM expressions JOIN entities USING (video_id, entity_id) JOIN videos USING (video_id)
    WHERE status = 'ok'
"""


def connect(index: Index, tables: Collection[str] = SCHEMAS) -> duckdb.DuckDBPyConnection:
    require_sound(index, tables)
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET TimeZone = 'UTC'")
    if not is_local(index.root):
        database.register_filesystem(locate(index.root)[0])
    for table in tables:
        _relation(database, index, table).create_view(table)
    if set(JOINED) <= set(tables):
        database.execute(_FINDINGS_VIEW)
    return database


def _relation(database: duckdb.DuckDBPyConnection, index: Index, table: str) -> duckdb.DuckDBPyRelation:
    """An index that no run has brought up to date lacks the later tables and columns. They read as empty."""
    empty = database.from_arrow(SCHEMAS[table].empty_table())
    if not (exists(f"{index.root}/{table}/{SCHEMA_FILE}") or index.files(table)):
        return empty
    # A folder called `day=1` is no column, and a hidden file that macOS has left is no table.
    rows = database.read_parquet(f"{glob.escape(index.root)}/{table}/[!.]*.parquet", hive_partitioning=False)
    columns = zip(empty.columns, empty.types, strict=True)
    missing = [f'NULL::{kind} AS "{name}"' for name, kind in columns if name not in rows.columns]
    return rows.select(", ".join(["*", *missing]))


@rereading
def select(
    index: Index,
    name: str,
    columns: Sequence[str] | None = None,
    where: str | None = None,
    among: pa.ChunkedArray | None = None,
) -> pa.Table:
    """`among` has the only values of `expression_id` that are wanted."""
    if name not in (names := (*SCHEMAS, FINDINGS)):
        raise UsageError(f"There is no table {name!r}. Choose from: {', '.join(names)}.")
    tables = JOINED if name == FINDINGS else [name]
    with connect(index, tables) as database:
        rows = database.view(name)
        if unknown := [column for column in columns or () if column not in rows.columns]:
            raise UsageError(f"`{name}` has no column {unknown[0]!r}. The columns are: {', '.join(rows.columns)}.")
        with explained(index, tables, where, rows.columns):
            rows = rows.filter(where) if where and where.strip() else rows
            if among is not None:
                rows = rows.join(database.from_arrow(pa.table({"expression_id": among})), "expression_id", "semi")
            return rows.select(*map(duckdb.ColumnExpression, columns or rows.columns)).to_arrow_table()


@contextmanager
def explained(
    index: Index, tables: Collection[str], where: str | None = None, columns: Sequence[str] = ()
) -> Iterator[None]:
    """Lays a query's error to a broken file, or to the user's condition."""
    try:
        yield
    except duckdb.Error as error:
        _require_readable(index, tables, error)
        if not (where and isinstance(error, duckdb.ProgrammingError | duckdb.DataError)):
            raise
        hint = f" Text goes in single quotes. The columns are: {', '.join(columns)}."
        cause = str(error).splitlines()[0].rstrip("!.")
        raise UsageError(
            f"Bad condition {where!r}: {cause}.{hint * isinstance(error, duckdb.BinderException)}"
        ) from error


def _require_readable(index: Index, tables: Collection[str], error: duckdb.Error) -> None:
    """DuckDB does not always name a file whose pages are broken, and may blame the input."""
    if not isinstance(error, duckdb.BinderException | duckdb.ParserException | duckdb.CatalogException):
        for table in tables:
            for uri in index.files(table):
                deque(row_groups(uri, SCHEMAS[table]), maxlen=0)
