"""What `tcam count` does: footage ─▶ objects' paths ─▶ events ─▶ totals.

The events go to a temporary file, so memory does not grow with their number.
"""

import glob
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tcam.errors import UsageError
from tcam.index.changes import reads_whole
from tcam.index.reader import Index
from tcam.index.survey import require_sound
from tcam.io.storage import exists, naming_errors
from tcam.io.times import parse_duration
from tcam.query.counts.areas import Area
from tcam.query.counts.conditions import MOMENT, Condition
from tcam.query.counts.events import FOUND, areas_by_camera, find_events
from tcam.query.counts.footage import Footage
from tcam.query.counts.intervals import Intervals, clock_times
from tcam.query.counts.paths import Paths
from tcam.query.counts.totals import Site, require_clocks, sites_of, totals
from tcam.query.sql import FINDINGS, JOINED, confined, create_findings, explained, read_files

TABLES = (*JOINED, "boxes", "still_objects")
EVENT_COLUMNS = [
    "camera",
    "area",
    "label",
    "direction",
    "at",
    "duration_s",
    "uri",
    "time_s",
    "video_id",
    "entity_id",
    "object_id",
    "view",
]
ROWS_AT_ONCE = 2**16
# DuckDB sorts and joins on disk what does not fit. Each of its threads needs a share of the memory.
DUCKDB_LIMITS = "SET memory_limit = '200MB'; SET threads = 2; SET enable_external_file_cache = false"

_COUNTED = pa.schema(
    {
        "number": pa.int64(),
        "video_id": pa.string(),
        "site": pa.int64(),
        "shard": pa.int64(),
        "camera": pa.string(),
        "view": pa.int64(),
        "origin_s": pa.float64(),
    }
)
_COUNTED_VIEW = """
    CREATE VIEW counted AS
    SELECT chosen.*, number AS video, uri, recorded_at IS NOT NULL AS has_clock FROM chosen JOIN videos USING (video_id)
"""
_EVENTS = """
    SELECT site, camera, area, coalesce(label, subject) AS label, direction, axis_s, has_clock, duration_s, uri,
           round(axis_s - origin_s, 3) AS time_s, video_id, entity_id, coalesce(object_id, entity_id) AS object_id, view
    FROM found JOIN counted USING (video) JOIN own_entities USING (video_id, entity_id)
"""
# Riders and passengers are not counted, and nor is what only a sentence of a bank has marked out.
_IS_COUNTED = "carried_by IS NULL AND coalesce(moving_probability, 1) > 0"
# An entity whose findings are all below `min_score` is counted too, so a condition gets a row that stands in for them.
_EXPRESSIONS_VIEW = """
    CREATE VIEW own_expressions AS
    FROM stored_expressions UNION ALL BY NAME
    SELECT video_id, entity_id, uri, subject, score, start_s, end_s, own_entities.annotation_id
    FROM own_entities JOIN videos USING (video_id) ANTI JOIN stored_expressions USING (video_id, entity_id)
"""
# Follows `_EVENTS`, and keeps the events whose entity has a finding that meets the user's condition.
_EVENT_FILTER = f"""
    SEMI JOIN (
        SELECT file_row_number FROM (
            SELECT own_findings.*, file_row_number, if(has_clock, to_timestamp(axis_s), NULL) AS {MOMENT}
            FROM found JOIN counted USING (video) JOIN own_findings USING (video_id, entity_id)
        ) AS {FINDINGS}
        WHERE {{condition}}
    ) USING (file_row_number)
"""


@dataclass(frozen=True)
class Counts:
    """The result of a count. Both `events` and `totals` yield their rows in one or more parts."""

    file: str  # of the events, in the order of their sites and of time
    sites: list[Site]
    intervals: Intervals | None
    zone: str

    def events(self) -> Iterator[pd.DataFrame]:
        for part in self._parts():
            at = clock_times(part.axis_s.where(part.has_clock), self.zone)
            yield part.assign(at=at).astype({"view": "Int64"})[EVENT_COLUMNS]

    def totals(self) -> Iterator[pd.DataFrame]:
        return totals(self._parts(), self.sites, self.intervals)

    def _parts(self) -> Iterator[pd.DataFrame]:
        with pq.ParquetFile(self.file) as events:
            if not events.metadata.num_rows:
                yield events.read().to_pandas()
            for batch in events.iter_batches(ROWS_AT_ONCE):
                yield batch.to_pandas()


def count(index: Index, areas: list[Area], every: str | None, where: str | None, as_events: bool) -> pd.DataFrame:
    """Returns the totals of a count, or its events, as one data frame."""
    with counted(index, areas, every, where) as counts:
        parts = counts.events() if as_events else counts.totals()
        return joined(parts)


def joined(parts: Iterator[pd.DataFrame]) -> pd.DataFrame:
    """Concatenates the parts of a result. The empty ones are left out, unless all of them are empty."""
    tables = list(parts)
    filled = [table for table in tables if len(table)]
    return pd.concat(filled or tables, ignore_index=True)


@contextmanager
def counted(index: Index, areas: list[Area], every: str | None, where: str | None) -> Iterator[Counts]:
    """Counts, and yields the result. All reading of the index is over by then."""
    if not areas:
        raise UsageError("Give a line, a zone or an areas file, as in --line gate=0.5,0,0.5,1.")
    zone = index.settings().timezone
    intervals = None if every is None else Intervals(parse_duration(every), zone)
    with tempfile.TemporaryDirectory(prefix="tcam-") as folder:
        file = f"{folder}/events.parquet"
        sites = _write_events(index, areas, intervals, where and where.strip(), file)
        yield Counts(file, sites, intervals, zone)


@reads_whole
def _write_events(
    index: Index, areas: list[Area], intervals: Intervals | None, where: str | None, file: str
) -> list[Site]:
    """Writes the events that meet the condition, in the order of their sites and of time. Returns the sites."""
    require_sound(index, ["videos"])
    with confined(index, JOINED) as (database, folder):
        # The connection can reach only its own folder, so the result is written there and then moved.
        found_file = f"{folder}/found.parquet"
        sorted_file = f"{folder}/events.parquet"
        database.execute(DUCKDB_LIMITS)
        with explained(index, JOINED, where, database.view(FINDINGS).columns):
            condition = Condition.of(database, where) if where else None
            sites, videos = _find_events(index, database, areas, intervals, condition, found_file)
            pa.default_memory_pool().release_unused()
            _create_views(database, index, videos, found_file)
            query = _EVENTS
            if condition:
                query += _EVENT_FILTER.format(condition=condition.on_events)
            database.sql(query).order("site, axis_s, area, entity_id").write_parquet(sorted_file)
        shutil.move(sorted_file, file)
    return sites


def _find_events(
    index: Index,
    database: duckdb.DuckDBPyConnection,
    areas: list[Area],
    intervals: Intervals | None,
    condition: Condition | None,
    file: str,
) -> tuple[list[Site], pa.Table]:
    """Writes the events of all objects in the footage, in no order. Returns the sites, and the counted videos."""
    footage = Footage.of(database, condition)
    camera_areas = areas_by_camera(areas, footage)
    footage = footage.of_cameras(set(camera_areas))
    if intervals:
        require_clocks(footage.videos, camera_areas, intervals)
    paths = Paths(index, footage)
    shards = {video["shard"] for video in paths.videos + footage.unannotated}
    require_sound(index, TABLES, shards)
    footage.require_annotation()
    footage.find_views(index, database)
    sites = sites_of(footage.videos, camera_areas)
    with naming_errors(file), pq.ParquetWriter(file, FOUND) as writer:
        for events in find_events(paths, areas):
            writer.write_table(events)
    return sites, pa.Table.from_pylist(footage.videos, _COUNTED)


def _create_views(database: duckdb.DuckDBPyConnection, index: Index, videos: pa.Table, found: str) -> None:
    """Creates the views that `_EVENTS` and `_EVENT_FILTER` read. They cover only the shards of the counted videos."""
    database.read_parquet(glob.escape(found), file_row_number=True, hive_partitioning=False).create_view("found")
    database.register("chosen", videos)
    database.execute(_COUNTED_VIEW)
    shards = sorted(videos["shard"].unique().to_pylist())
    for table in ("entities", "expressions"):
        uris = [index.shard_file(table, shard) for shard in shards]
        globs = [glob.escape(uri) for uri in uris if exists(uri)]
        read_files(database, table, globs).create_view(f"stored_{table}")
    database.execute(f"CREATE VIEW own_entities AS FROM stored_entities WHERE {_IS_COUNTED}")
    database.execute(_EXPRESSIONS_VIEW)
    create_findings(database, "own_findings", "own_expressions", "own_entities")
