"""An index's tables as DuckDB views, with its corrections."""

import glob
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

import duckdb
import pyarrow as pa

from tcam.errors import UsageError
from tcam.index.changes import reads_whole
from tcam.index.corrections.reading import CORRECTED_TABLES, CorrectedIndex, corrected
from tcam.index.corrections.store import read_records
from tcam.index.parquet import row_groups
from tcam.index.reader import CORRECTIONS, SCHEMA_FILE, Index
from tcam.index.schemas import SCHEMAS
from tcam.index.survey import require_sound
from tcam.io.storage import exists, is_local, locate

FINDINGS = "findings"
JOINED = ("expressions", "entities", "videos")  # the tables that the view `findings` joins
# The columns of `findings` that come from `videos`. Names compare equal however their accents are encoded.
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
           recorded_at + to_seconds(expressions.end_s) AS end_at,
           moving_probability, carried_by, description, speed_sides_s, upper_colour, lower_colour, carrying
    FROM {{expressions}} AS expressions JOIN {{entities}} AS entities USING (video_id, entity_id)
    JOIN videos USING (video_id)
    WHERE status = 'ok'
"""


def connect(index: Index) -> duckdb.DuckDBPyConnection:
    """Returns a connection for the user's own queries, which may also read and write other files.

    Its views have the corrections that are in force now. Those whose names start with `stored_` have none.
    """
    require_sound(index, SCHEMAS)
    return _open(index, (*SCHEMAS, CORRECTIONS), "UTC")


@contextmanager
def confined(index: Index, tables: Collection[str]) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """Opens a connection for queries with a user's condition. It reads only the index, and uses the index's time zone.

    It also yields a temporary folder that the queries may use. The caller has to check that the tables are sound.
    """
    with tempfile.TemporaryDirectory(prefix="tcam-") as folder:
        database = _open(index, tables, index.settings().timezone)
        with database:
            allowed = []
            for root in (index.root, glob.escape(index.root)):
                allowed += [f"{root}/{table}/" for table in SCHEMAS]
            allowed.append(folder)
            database.execute("SET temp_directory = ?", [folder])
            database.execute("SET allowed_directories = ?", [allowed])
            database.execute("SET python_enable_replacements = false")  # or a name could mean a variable of ours
            database.execute("SET enable_external_access = false")
            yield database, folder


def _open(index: Index, tables: Collection[str], zone: str) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET TimeZone = ?", [zone])
    if not is_local(index.root):
        filesystem, _ = locate(index.root)
        database.register_filesystem(filesystem)
    corrections = None if set(tables).isdisjoint(CORRECTED_TABLES) else corrected(index).corrections
    for table in tables:
        if table == CORRECTIONS:
            rows = database.from_arrow(corrections.records if corrections else read_records(index))
        else:
            rows = read_files(database, table, all_files(index, table))
        if corrections and table in CORRECTED_TABLES:
            rows.create_view(f"stored_{table}")
            rows = corrections.apply_in(database, table, rows)
        rows.create_view(table)
    if set(JOINED) <= set(tables):
        create_findings(database, FINDINGS, "expressions", "entities")
    return database


def create_findings(database: duckdb.DuckDBPyConnection, name: str, expressions: str, entities: str) -> None:
    """Creates a view of findings called `name`, from the views called `expressions` and `entities`."""
    query = _FINDINGS.format(expressions=expressions, entities=entities)
    database.execute(f"CREATE VIEW {name} AS {query}")


def all_files(index: Index, table: str) -> list[str]:
    """Returns a glob for a table's files, or no glob if no run has added the table. It skips macOS's hidden files."""
    if exists(f"{index.root}/{table}/{SCHEMA_FILE}") or index.files(table):
        return [f"{glob.escape(index.root)}/{table}/[!.]*.parquet"]
    return []


def read_shards(
    database: duckdb.DuckDBPyConnection, index: CorrectedIndex, table: str, shards: Sequence[int]
) -> duckdb.DuckDBPyRelation:
    """Returns the rows that a table has in these shards, as corrected."""
    uris = [index.shard_file(table, shard) for shard in shards]
    globs = [glob.escape(uri) for uri in uris if exists(uri)]
    return index.corrections.apply_in(database, table, read_files(database, table, globs))


def read_files(
    database: duckdb.DuckDBPyConnection, table: str, globs: list[str], numbered: bool = False
) -> duckdb.DuckDBPyRelation:
    """Returns the stored rows of a table's files. Columns that an older index lacks read as null.

    If `numbered` is set, the column `file_row_number` has each row's position in its file.
    """
    schema = SCHEMAS[table]
    if numbered:
        schema = schema.append(pa.field("file_row_number", pa.int64()))
    empty = database.from_arrow(schema.empty_table())
    if not globs:
        return empty
    rows = database.read_parquet(globs, hive_partitioning=False, file_row_number=numbered)  # `day=1` is no column
    columns = ["*"]
    for name, column_type in zip(empty.columns, empty.types, strict=True):
        if name not in rows.columns:
            columns.append(f'NULL::{column_type} AS "{name}"')
    return rows.select(", ".join(columns))


@reads_whole
def select(
    index: Index,
    name: str,
    columns: Sequence[str] | None = None,
    where: str | None = None,
    among: pa.ChunkedArray | None = None,
) -> pa.Table:
    """Returns rows of a table, or of the view `findings`. Times come back in UTC, as they are stored.

    If `among` is given, only the rows with one of those values of `expression_id` are returned.
    """
    names = (*SCHEMAS, CORRECTIONS, FINDINGS)
    if name not in names:
        raise UsageError(f"There is no table {name!r}. Choose from: {', '.join(names)}.")
    tables = JOINED if name == FINDINGS else [name]
    written_by_runs = [table for table in tables if table in SCHEMAS]
    require_sound(index, written_by_runs)
    with confined(index, tables) as (database, _):
        rows = database.view(name)
        for column in columns or ():
            if column not in rows.columns:
                raise UsageError(f"`{name}` has no column {column!r}. The columns are: {', '.join(rows.columns)}.")
        with explained(index, written_by_runs, where, rows.columns):
            if where and where.strip():
                rows = rows.filter(where)
            if among is not None:
                wanted = database.from_arrow(pa.table({"expression_id": among}))
                rows = rows.join(wanted, "expression_id", "semi")
            selected = [duckdb.ColumnExpression(column) for column in columns or rows.columns]
            return _in_utc(rows.select(*selected).to_arrow_table())


def among(column: str, values: Iterable[str | None]) -> str:
    """Returns a condition that a column has one of these values, which are quoted so that they stay text."""
    return str(duckdb.ColumnExpression(column).isin(*map(duckdb.ConstantExpression, values)))


def _in_utc(rows: pa.Table) -> pa.Table:
    for number, field in enumerate(rows.schema):
        if pa.types.is_timestamp(field.type):
            times = rows[number].cast(pa.timestamp(field.type.unit, "UTC"))
            rows = rows.set_column(number, field.name, times)
    return rows


@contextmanager
def explained(
    index: Index, tables: Collection[str], where: str | None = None, columns: Sequence[str] = ()
) -> Iterator[None]:
    """Replaces an error of DuckDB's with one that names its cause, if that is a broken file or the user's condition."""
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
        cause = str(error).splitlines()[0].rstrip("!.")
        message = f"Bad condition {where!r}: {cause}."
        if isinstance(error, duckdb.BinderException):
            message += f" Text goes in single quotes. The columns are: {', '.join(columns)}."
        raise UsageError(message) from error


def _require_readable(index: Index, tables: Collection[str], error: duckdb.Error) -> None:
    """Reads the tables' files to find a broken one. DuckDB does not always name it, and may blame the input."""
    if isinstance(error, duckdb.BinderException | duckdb.ParserException | duckdb.CatalogException):
        return  # the query failed before it read any rows
    for table in tables:
        for uri in index.files(table):
            for _ in row_groups(uri, SCHEMAS[table]):
                pass
