"""An index's tables as DuckDB views."""

import glob
import tempfile
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import duckdb
import pyarrow as pa

from tcam.errors import UsageError
from tcam.index.changes import reads_whole
from tcam.index.parquet import row_groups
from tcam.index.reader import SCHEMA_FILE, Index
from tcam.index.schemas import SCHEMAS
from tcam.index.survey import require_sound
from tcam.io.storage import exists, is_local, locate

FINDINGS, JOINED = "findings", ("expressions", "entities", "videos")
# What `findings` has of a video. Its names are equal however their accents are stored, here or in a condition.
VIDEO_COLUMNS = """
    nfc_normalize(path) COLLATE NFC AS path, nfc_normalize(source) COLLATE NFC AS source,
    recorded_at, width, height, shard
"""
CAMERA = "nfc_normalize(coalesce(videos.source, videos.path)) COLLATE NFC AS camera"
_FINDINGS = f"""
    SELECT expressions.* EXCLUDE (camera_motion), {VIDEO_COLUMNS},
           category, colour, heading_deg, speed_px_s, displacement_px, area_share, label,
           coalesce(object_id, entity_id) AS object_id, {CAMERA}, camera_motion,
           recorded_at + to_seconds(expressions.start_s) AS start_at,
           recorded_at + to_seconds(expressions.end_s) AS end_at
    FROM {{expressions}} AS expressions JOIN {{entities}} AS entities USING (video_id, entity_id)
    JOIN videos USING (video_id)
    WHERE status = 'ok'
"""


def connect(index: Index) -> duckdb.DuckDBPyConnection:
    """For the user's own queries, which may read and write other files too."""
    require_sound(index, SCHEMAS)
    return _open(index, SCHEMAS, "UTC")


@contextmanager
def confined(index: Index, tables: Collection[str]) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """For queries with a user's condition, which sees only the index and means its times in the index's zone.

    Also gives a temporary folder that the queries may use. The caller checks that the tables are sound.
    """
    with tempfile.TemporaryDirectory(prefix="tcam-") as folder:
        database = _open(index, tables, index.settings().timezone)
        with database:
            allowed = [f"{root}/{table}/" for root in (index.root, glob.escape(index.root)) for table in SCHEMAS]
            database.execute("SET temp_directory = ?", [folder])
            database.execute("SET allowed_directories = ?", [[*allowed, folder]])
            database.execute("SET python_enable_replacements = false")  # or a name could mean a variable of ours
            database.execute("SET enable_external_access = false")
            yield database, folder


def _open(index: Index, tables: Collection[str], zone: str) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET TimeZone = ?", [zone])
    if not is_local(index.root):
        database.register_filesystem(locate(index.root)[0])
    for table in tables:
        read_files(database, table, all_files(index, table)).create_view(table)
    if set(JOINED) <= set(tables):
        create_findings(database, FINDINGS, "expressions", "entities")
    return database


def create_findings(database: duckdb.DuckDBPyConnection, name: str, expressions: str, entities: str) -> None:
    """Creates a view of findings from the views of these names."""
    database.execute(f"CREATE VIEW {name} AS {_FINDINGS.format(expressions=expressions, entities=entities)}")


def all_files(index: Index, table: str) -> list[str]:
    """Returns a glob, or nothing where no run has added the table yet. It leaves out macOS's hidden files."""
    if exists(f"{index.root}/{table}/{SCHEMA_FILE}") or index.files(table):
        return [f"{glob.escape(index.root)}/{table}/[!.]*.parquet"]
    return []


def read_files(
    database: duckdb.DuckDBPyConnection, table: str, globs: list[str], numbered: bool = False
) -> duckdb.DuckDBPyRelation:
    """Columns that an older index lacks read as null. If `numbered`, `file_row_number` is a row's place in its file."""
    schema = SCHEMAS[table]
    if numbered:
        schema = schema.append(pa.field("file_row_number", pa.int64()))
    empty = database.from_arrow(schema.empty_table())
    if not globs:
        return empty
    rows = database.read_parquet(globs, hive_partitioning=False, file_row_number=numbered)  # `day=1` is no column
    columns = zip(empty.columns, empty.types, strict=True)
    missing = [f'NULL::{kind} AS "{name}"' for name, kind in columns if name not in rows.columns]
    return rows.select(", ".join(["*", *missing]))


@reads_whole
def select(
    index: Index,
    name: str,
    columns: Sequence[str] | None = None,
    where: str | None = None,
    among: pa.ChunkedArray | None = None,
) -> pa.Table:
    """`among` has the only values of `expression_id` that are wanted. Times come back in UTC, as they are stored."""
    if name not in (names := (*SCHEMAS, FINDINGS)):
        raise UsageError(f"There is no table {name!r}. Choose from: {', '.join(names)}.")
    tables = JOINED if name == FINDINGS else [name]
    require_sound(index, tables)
    with confined(index, tables) as (database, _):
        rows = database.view(name)
        if unknown := [column for column in columns or () if column not in rows.columns]:
            raise UsageError(f"`{name}` has no column {unknown[0]!r}. The columns are: {', '.join(rows.columns)}.")
        with explained(index, tables, where, rows.columns):
            rows = rows.filter(where) if where and where.strip() else rows
            if among is not None:
                rows = rows.join(database.from_arrow(pa.table({"expression_id": among})), "expression_id", "semi")
            return _in_utc(rows.select(*map(duckdb.ColumnExpression, columns or rows.columns)).to_arrow_table())


def _in_utc(rows: pa.Table) -> pa.Table:
    for number, field in enumerate(rows.schema):
        if pa.types.is_timestamp(field.type):
            rows = rows.set_column(number, field.name, rows[number].cast(pa.timestamp(field.type.unit, "UTC")))
    return rows


@contextmanager
def explained(
    index: Index, tables: Collection[str], where: str | None = None, columns: Sequence[str] = ()
) -> Iterator[None]:
    """Lays a query's error to a broken file, or to the user's condition."""
    try:
        yield
    except duckdb.PermissionException as error:
        if where:
            raise UsageError(f"Bad condition {where!r}: a condition can read only the index's tables.") from error
        raise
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
