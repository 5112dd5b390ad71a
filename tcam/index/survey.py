"""Holds an index's tables against what its table `videos` says of them, from listings and footers alone."""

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
    strays = [
        uri for uri in index.files("videos") if not SHARD_FILE.fullmatch(uri.removeprefix(f"{index.root}/videos/"))
    ]
    if strays:
        raise DamagedError.of(strays[0], FOREIGN)
    known = {shard for folder in (f"{BACKUP}/videos", "clips", "expressions") for shard in index.shards(folder)}
    lost = known - set(index.shards("videos"))
    if lost:
        raise DamagedError.of(index.shard_file("videos", min(lost)), "is missing")
    if exists(f"{index.root}/videos/{SCHEMA_FILE}"):
        count_rows(f"{index.root}/videos/{SCHEMA_FILE}")

    least_rows: dict[str, dict[str, int]] = {table: {} for table in tables if table != "videos"}
    for videos in _videos_in_parts(index, shards, _COLUMNS) if least_rows else ():
        expected = Expected(index, videos)
        for table, files in least_rows.items():
            files |= expected.files(table)
    for table, files in least_rows.items():
        _require_table(index, table, files, is_whole=shards is None)


def _videos_in_parts(index: Index, shards: Collection[int] | None, columns: list[str]) -> Iterator[pa.Table]:
    """Yields the rows of a few shards at a time, since all would take much memory."""
    uris = [index.shard_file("videos", shard) for shard in sorted(index.shards("videos") if shards is None else shards)]
    read = partial(read_table, schema=schema_of("videos", columns))
    for first in range(0, len(uris), SHARDS_AT_ONCE):
        yield pa.concat_tables(in_parallel(read, uris[first : first + SHARDS_AT_ONCE], index.root))


def _require_table(index: Index, table: str, files: dict[str, int], is_whole: bool) -> None:
    """`files` has the least number of rows of each file. If it is not the whole table's, it may lack some."""
    schema_file = f"{index.root}/{table}/{SCHEMA_FILE}"
    found = set(visible_files(f"{index.root}/{table}", ".parquet"))
    files = files | {schema_file: 0}
    for uri in sorted(found - files.keys()):
        if is_whole or not _OWN_NAME.fullmatch(uri.removeprefix(f"{index.root}/{table}/")):
            raise DamagedError.of(uri, FOREIGN)
    for uri, least in files.items():
        if least and uri not in found:
            raise DamagedError.of(uri, "is missing")
    shared = [uri for uri in files if uri in found and (uri == schema_file or "/shard-" in uri[len(index.root) :])]
    for uri, count in zip(shared, in_parallel(count_rows, shared, index.root), strict=True):
        if count < files[uri]:
            raise DamagedError.of(uri, f"has {count:,} of its {files[uri]:,} rows")


@dataclass(frozen=True)
class Expected:
    """What the other tables have to hold."""

    index: Index
    all_videos: pa.Table

    @cached_property
    def videos(self) -> pa.Table:
        return self.all_videos.filter(pc.field("status") == "ok")

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        """Of `videos`. Arrow's own conversions import pandas, which `tcam status` should not wait for."""
        is_ok = np.array([status == "ok" for status in self.all_videos["status"].to_pylist()], bool)
        kinds = {"video_id": object, "shard": int, "duration_s": float, "annotation_id": bool, "n_expressions": int}
        listed = {name: [value or 0 for value in self.all_videos[name].to_pylist()] for name in kinds}
        columns: dict[str, np.ndarray] = {name: np.array(listed[name], kind) for name, kind in kinds.items()}
        stated, first = {table: np.full(len(is_ok), -1) for table in SCHEMAS}, 0
        for maps in self.all_videos["n_rows"].chunks:
            tables, owners = maps.keys.dictionary_encode(), np.diff(np.from_dlpack(maps.offsets))
            owners, counts = first + np.repeat(np.arange(len(maps)), owners), np.from_dlpack(maps.items)
            for number, table in enumerate(tables.dictionary.to_pylist()):
                is_its = np.from_dlpack(tables.indices) == number
                stated.setdefault(table, np.full(len(is_ok), -1))[owners[is_its]] = counts[is_its]
            first += len(maps)
        return {name: values[is_ok] for name, values in (columns | stated).items()}

    def counts(self, table: str) -> tuple[np.ndarray, np.ndarray]:
        """For each of `videos`: its least number of rows, and whether that is the exact one."""
        stated, expressions = self._columns[table], self._columns["n_expressions"]
        # Release 1 counted only the expressions.
        implied = {"expressions": expressions} | dict.fromkeys(("entities", "appearances", "regions"), expressions > 0)
        implied |= dict.fromkeys(("clips", "features", "previews"), np.ones_like(expressions))
        least = np.where(is_exact := stated >= 0, stated, implied.get(table, 0))
        is_filled = self._columns["annotation_id"] | (table not in ANNOTATION_TABLES)
        return least * is_filled, (is_exact | (table == "expressions")) & is_filled

    def files(self, table: str) -> dict[str, int]:
        """Each file that the table may have, with its least number of rows. That is 1 or more if it has to be there."""
        (least, is_exact), shards = self.counts(table), self._columns["shard"]
        is_long = self._columns["duration_s"] > LONG_VIDEO_S
        own = (is_long & (table in LONG_VIDEO_TABLES)) | (table in PER_VIDEO_TABLES)
        totals = np.bincount(shards, least * ~own).astype(int)
        files = {self.index.shard_file(table, shard): int(totals[shard]) for shard in set(shards[~own].tolist())}
        if table in ("tracks", "movers"):  # release 1 wrote these for each video, with rows or without
            least = np.where(is_exact, least, self._columns["annotation_id"] | (table == "tracks"))
        pairs = zip(self._columns["video_id"][own], least[own].tolist(), strict=True)
        return files | {f"{self.index.root}/{table}/{video_id}.parquet": count for video_id, count in pairs}
