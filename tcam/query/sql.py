"""An index's tables as DuckDB views."""

import glob
from collections import deque
from collections.abc import Collection, Sequence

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
    SELECT expressions.*, path, source, recorded_at, width, height, shard,
           category, colour, heading_deg, speed_px_s, displacement_px, area_share, label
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
def select(index: Index, name: str, columns: Sequence[str] | None = None, where: str | None = None) -> pa.Table:
    if name not in (names := (*SCHEMAS, FINDINGS)):
        raise UsageError(f"There is no table {name!r}. Choose from: {', '.join(names)}.")
    with connect(index, JOINED if name == FINDINGS else [name]) as database:
        rows = database.view(name)
        known = f"The columns are: {', '.join(rows.columns)}."
        if unknown := [column for column in columns or () if column not in rows.columns]:
            raise UsageError(f"`{name}` has no column {unknown[0]!r}. {known}")
        try:
            rows = rows.filter(where) if where and where.strip() else rows
            return rows.select(*map(duckdb.ColumnExpression, columns or rows.columns)).to_arrow_table()
        except duckdb.Error as error:
            _require_readable(index, JOINED if name == FINDINGS else [name], error)
            if not isinstance(error, duckdb.ProgrammingError | duckdb.DataError):
                raise
            hint = f" Text goes in single quotes. {known}" if isinstance(error, duckdb.BinderException) else ""
            raise UsageError(f"Bad condition {where!r}: {str(error).splitlines()[0].rstrip('!.')}.{hint}") from error


def _require_readable(index: Index, tables: Collection[str], error: duckdb.Error) -> None:
    """DuckDB does not always name a file whose pages are broken, and may blame the input."""
    if not isinstance(error, duckdb.BinderException | duckdb.ParserException | duckdb.CatalogException):
        for table in tables:
            for uri in index.files(table):
                deque(row_groups(uri, SCHEMAS[table]), maxlen=0)
