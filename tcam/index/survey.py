"""Checks an index's tables against what `videos` says of them, from listings and Parquet footers alone."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.errors import DamagedError
from tcam.index.changes import reads_whole
from tcam.index.parquet import count_rows, read_table
from tcam.index.reader import BACKUP, LONG_VIDEO_S, SCHEMA_FILE, SHARD_FILE, Index, awaits_repair, visible_files
from tcam.index.schemas import ANNOTATION_TABLES, LONG_VIDEO_TABLES, PER_VIDEO_TABLES, SCHEMAS, schema_of
from tcam.io.storage import exists, in_parallel

SHARDED_TABLES = [table for table in SCHEMAS if table not in PER_VIDEO_TABLES]
FOREIGN = "is not one of the index's files, and would be read as rows"
AWAITS_REPAIR = "has lost its findings, and their repair was not finished"
SHARDS_AT_ONCE = 64
_OWN_NAME = re.compile(r"[\w-]+\.parquet")  # a copy that a person or a syncing tool has made has a space or a bracket
_COLUMNS = ["video_id", "status", "shard", "duration_s", "annotation_id", "n_expressions", "n_rows"]
_REPAIR_COLUMNS = ["uri", "status", "fingerprint", "annotation_id", "n_expressions"]


@reads_whole
def require_sound(
    index: Index, tables: Collection[str] = SHARDED_TABLES, shards: Collection[int] | None = None
) -> None:
    """Fails unless a reader would get all rows of these tables: of the whole index, or of some of its shards."""
    require_files(index, tables, shards)
    if set(tables).isdisjoint(ANNOTATION_TABLES):
        return
    for videos in _videos_in_parts(index, shards, _REPAIR_COLUMNS):
        for video in videos.filter(videos["annotation_id"].is_null()).to_pylist():
            if awaits_repair(video):
                raise DamagedError.of(video["uri"], AWAITS_REPAIR)


def require_files(index: Index, tables: Collection[str], shards: Collection[int] | None = None) -> None:
    """Fails if a file is missing, short or out of place. No run may be publishing meanwhile."""
    _require_videos_table(index)
    least_rows: dict[str, dict[str, int]] = {table: {} for table in tables if table != "videos"}
    if not least_rows:
        return
    for videos in _videos_in_parts(index, shards, _COLUMNS):
        expected = Expected(index, videos)
        for table, files in least_rows.items():
            files |= expected.files(table)
    for table, files in least_rows.items():
        _require_table(index, table, files, is_whole=shards is None)


def _require_videos_table(index: Index) -> None:
    for uri in index.files("videos"):
        if not SHARD_FILE.fullmatch(uri.removeprefix(f"{index.root}/videos/")):
            raise DamagedError.of(uri, FOREIGN)
    known = set()
    for folder in (f"{BACKUP}/videos", "clips", "expressions"):
        known.update(index.shards(folder))
    lost = known - set(index.shards("videos"))
    if lost:
        raise DamagedError.of(index.shard_file("videos", min(lost)), "is missing")
    schema_file = f"{index.root}/videos/{SCHEMA_FILE}"
    if exists(schema_file):
        count_rows(schema_file)  # it raises if the footer is broken


def _videos_in_parts(index: Index, shards: Collection[int] | None, columns: list[str]) -> Iterator[pa.Table]:
    """Yields the rows of a few shards at a time, since all would take much memory."""
    if shards is None:
        shards = index.shards("videos")
    uris = [index.shard_file("videos", shard) for shard in sorted(shards)]
    read = partial(read_table, schema=schema_of("videos", columns))
    for first in range(0, len(uris), SHARDS_AT_ONCE):
        yield pa.concat_tables(in_parallel(read, uris[first : first + SHARDS_AT_ONCE], index.root))


def _require_table(index: Index, table: str, files: dict[str, int], is_whole: bool) -> None:
    """Checks a table against `files`, the least number of rows of each file. Unless `is_whole`, it has others."""
    schema_file = f"{index.root}/{table}/{SCHEMA_FILE}"
    found = set(visible_files(f"{index.root}/{table}", ".parquet"))
    files = files | {schema_file: 0}
    for uri in sorted(found - files.keys()):
        if is_whole or not _OWN_NAME.fullmatch(uri.removeprefix(f"{index.root}/{table}/")):
            raise DamagedError.of(uri, FOREIGN)
    for uri, least in files.items():
        if least and uri not in found:
            raise DamagedError.of(uri, "is missing")
    # Only the shared files are counted, since there are far fewer of them.
    shared = []
    for uri in files:
        if uri in found and (uri == schema_file or "/shard-" in uri[len(index.root) :]):
            shared.append(uri)
    for uri, count in zip(shared, in_parallel(count_rows, shared, index.root), strict=True):
        if count < files[uri]:
            raise DamagedError.of(uri, f"has {count:,} of its {files[uri]:,} rows")


@dataclass(frozen=True)
class Expected:
    """The files and rows that the other tables should have, according to `videos`."""

    index: Index
    all_videos: pa.Table

    @cached_property
    def videos(self) -> pa.Table:
        return self.all_videos.filter(pc.field("status") == "ok")

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        """The columns of `videos` as arrays, and under each table's name its stated row counts."""
        # Arrow's own conversions import pandas, which `tcam status` should not wait for.
        is_ok = np.array([status == "ok" for status in self.all_videos["status"].to_pylist()], bool)
        dtypes = {"video_id": object, "shard": int, "duration_s": float, "annotation_id": bool, "n_expressions": int}
        columns: dict[str, np.ndarray] = {}
        for name, dtype in dtypes.items():
            values = [value or 0 for value in self.all_videos[name].to_pylist()]
            columns[name] = np.array(values, dtype)
        columns |= _stated_counts(self.all_videos["n_rows"])
        return {name: column[is_ok] for name, column in columns.items()}

    def counts(self, table: str) -> tuple[np.ndarray, np.ndarray]:
        """Returns each video's least number of rows in a table, and whether that number is exact."""
        stated = self._columns[table]
        is_stated = stated >= 0
        least = np.where(is_stated, stated, self._implied_counts(table))
        is_exact = np.ones_like(is_stated) if table == "expressions" else is_stated
        if table not in ANNOTATION_TABLES:
            return least, is_exact
        is_annotated = self._columns["annotation_id"]
        return np.where(is_annotated, least, 0), is_exact & is_annotated

    def _implied_counts(self, table: str) -> np.ndarray | int:
        """Returns the least numbers of rows for videos of release 1, which counted only the expressions."""
        n_expressions = self._columns["n_expressions"]
        if table == "expressions":
            return n_expressions
        if table in ("entities", "appearances", "regions"):
            return n_expressions > 0
        if table in ("clips", "features", "previews"):
            return 1
        return 0

    def files(self, table: str) -> dict[str, int]:
        """Returns each file that the table may have, with its least number of rows. Above 0, it has to exist."""
        least, is_exact = self.counts(table)
        shards = self._columns["shard"]
        own_file = self._has_own_file(table)
        totals = np.bincount(shards, np.where(own_file, 0, least)).astype(int)
        files = {}
        for shard in set(shards[~own_file].tolist()):
            files[self.index.shard_file(table, shard)] = int(totals[shard])

        # Release 1 wrote these two for each video, with rows or without.
        if table == "tracks":
            least = np.where(is_exact, least, 1)
        elif table == "movers":
            least = np.where(is_exact, least, self._columns["annotation_id"])
        for video_id, count in zip(self._columns["video_id"][own_file], least[own_file].tolist(), strict=True):
            files[f"{self.index.root}/{table}/{video_id}.parquet"] = count
        return files

    def _has_own_file(self, table: str) -> np.ndarray:
        """Does what `has_own_file` does, for all videos at once."""
        is_long = self._columns["duration_s"] > LONG_VIDEO_S
        if table in PER_VIDEO_TABLES:
            return np.ones_like(is_long)
        if table in LONG_VIDEO_TABLES:
            return is_long
        return np.zeros_like(is_long)


def _stated_counts(n_rows: pa.ChunkedArray) -> dict[str, np.ndarray]:
    """Turns the map column `n_rows` into an array for each table. It has -1 where a video states no count."""
    stated = {table: np.full(len(n_rows), -1) for table in SCHEMAS}
    first_video = 0
    for maps in n_rows.chunks:
        tables = maps.keys.dictionary_encode()
        entries_per_video = np.diff(np.from_dlpack(maps.offsets))
        video_of_entry = first_video + np.repeat(np.arange(len(maps)), entries_per_video)
        counts = np.from_dlpack(maps.items)
        for number, table in enumerate(tables.dictionary.to_pylist()):
            if table not in stated:
                stated[table] = np.full(len(n_rows), -1)
            is_of_table = np.from_dlpack(tables.indices) == number
            stated[table][video_of_entry[is_of_table]] = counts[is_of_table]
        first_video += len(maps)
    return stated
