"""Reads every file of an index's tables, runs and staged work, and finds what is wrong with them."""

import json
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO

import pyarrow as pa
import pyarrow.compute as pc

from tcam.errors import DamagedError
from tcam.index.parquet import read_schema, read_table, row_groups
from tcam.index.reader import BACKUP, SCHEMA_FILE, SHARD_FILE, Index, awaits_repair, awaits_source
from tcam.index.runs import read_run, run_files
from tcam.index.schemas import FORMAT_1_TABLES, SCHEMAS
from tcam.index.survey import AWAITS_REPAIR, Expected
from tcam.index.writer import STAGED_VIDEOS
from tcam.io.storage import exists, files_under, in_parallel, read_bytes, read_range
from tcam.types import Row

MISSING = "is missing"
BROKEN = "is broken or cut short"
STRAY = "is not one of the index's files"
UNLIKE = "has too few or too many rows"
UNEXTRACTED = "has to be extracted again, from a source that was not there"


@dataclass(frozen=True)
class Damage:
    uri: str
    fault: str
    table: str | None = None
    video_ids: set[str] = field(default_factory=set)  # the videos that have lost rows


@dataclass(frozen=True)
class _ExpectedRows:
    """How many rows one video should have in a table."""

    least: int
    is_exact: bool

    def allows(self, count: int) -> bool:
        return count == self.least if self.is_exact else count >= self.least


def check_videos(index: Index) -> tuple[list[Row], list[Damage]]:
    """Returns the rows of `videos` and the damage to its files. A lost file's rows come from the backup."""
    backup = f"{BACKUP}/videos"
    shards = set()
    for folder in (*SCHEMAS, backup):
        shards.update(index.shards(folder))
    rows = []
    damage = []
    for shard in sorted(shards):
        uri = index.shard_file("videos", shard)
        backup_uri = index.shard_file(backup, shard)
        videos = _videos_in(uri)
        backed_up = _videos_in(backup_uri)
        if videos is None:
            if backed_up is not None or exists(uri) or exists(index.shard_file("clips", shard)):
                damage.append(Damage(uri, BROKEN if exists(uri) else MISSING, "videos"))
        elif backed_up is None and exists(backup_uri):
            damage.append(Damage(backup_uri, BROKEN))
        rows += videos or backed_up or []
    return rows, damage


def check_tables(index: Index, videos: list[Row], advance: Callable[[float], None]) -> Iterator[Damage]:
    """Yields the damage to the tables and to their videos. It calls `advance(1)` after each table."""
    expected = Expected(index, pa.Table.from_pylist(videos, SCHEMAS["videos"]))
    for table in SCHEMAS:
        yield from _check_table(index, table, expected)
        advance(1)
    for video in videos:
        if awaits_source(video):
            yield Damage(video["uri"], UNEXTRACTED, None, {video["video_id"]})
        elif awaits_repair(video):
            yield Damage(video["uri"], AWAITS_REPAIR, None, {video["video_id"]})


def _check_table(index: Index, table: str, expected: Expected) -> Iterator[Damage]:
    folder = f"{index.root}/{table}"
    found = {uri for uri in files_under(folder) if not uri.endswith("/.DS_Store")}  # which no reader minds
    schema_file = f"{folder}/{SCHEMA_FILE}"
    if schema_file in found:
        if _counts_in(schema_file, table) is None:
            yield Damage(schema_file, BROKEN)
    elif found or table in FORMAT_1_TABLES:
        yield Damage(schema_file, MISSING)
    found.discard(schema_file)
    if table != "videos":
        yield from _check_row_files(index, table, expected, found)
        return
    for uri in sorted(found):
        if not SHARD_FILE.fullmatch(uri.removeprefix(f"{folder}/")):
            yield Damage(uri, STRAY)


def _check_row_files(index: Index, table: str, expected: Expected, found: set[str]) -> Iterator[Damage]:
    """Compares the files that were found, and the rows in them, with those that the table should have."""
    files = expected.files(table)
    wanted = _expected_by_file(index, table, expected)
    for uri in sorted(found - files.keys()):
        yield Damage(uri, STRAY)
    present = sorted(found & files.keys())
    present_counts = in_parallel(partial(_counts_in, table=table), present, index.root)
    counts_by_file = dict(zip(present, present_counts, strict=True))
    for uri, by_video in wanted.items():
        counts = counts_by_file.get(uri)
        if counts is not None:
            miscounted = {video_id for video_id, rows in by_video.items() if not rows.allows(counts[video_id])}
            has_foreign_rows = bool(counts.keys() - by_video.keys())
            if miscounted or has_foreign_rows:
                yield Damage(uri, UNLIKE, table, miscounted)
        elif uri in found or files[uri]:
            # Only a video that is known to have had no rows has lost nothing.
            affected = {video_id for video_id, rows in by_video.items() if rows.least or not rows.is_exact}
            yield Damage(uri, BROKEN if uri in found else MISSING, table, affected)


def _expected_by_file(index: Index, table: str, expected: Expected) -> dict[str, dict[str, _ExpectedRows]]:
    """Returns the expected numbers of rows, by file and then by video."""
    by_file: dict[str, dict[str, _ExpectedRows]] = defaultdict(dict)
    videos = expected.videos.select(["video_id", "shard", "duration_s"]).to_pylist()
    least_rows, are_exact = expected.counts(table)
    for video, least, is_exact in zip(videos, least_rows, are_exact, strict=True):
        uri = index.file_of(table, video)
        by_file[uri][video["video_id"]] = _ExpectedRows(least, is_exact)
    return by_file


def check_records(index: Index) -> Iterator[Damage]:
    """Yields the damage to the records of runs and to staged work."""
    for uri in run_files(index):
        try:
            read_run(uri)
        except DamagedError:
            yield Damage(uri, BROKEN)
    staged = [uri for uri in files_under(f"{index.root}/{STAGED_VIDEOS}") if not uri.endswith(".partial")]
    for uri, is_whole in zip(staged, in_parallel(_is_whole, staged), strict=True):
        if not is_whole:
            yield Damage(uri, BROKEN)


def _videos_in(uri: str) -> list[Row] | None:
    """Returns the rows of a file of `videos`, or None if it is missing, broken or of another table."""
    try:
        if "fingerprint" not in read_schema(uri).names:
            return None
        return read_table(uri, SCHEMAS["videos"]).to_pylist()
    except (DamagedError, FileNotFoundError):
        return None


def _counts_in(uri: str, table: str) -> Counter[str] | None:
    """Counts each video's rows in a file. It returns None if a page is unreadable or the file is of another table."""
    counts: Counter[str] = Counter()
    try:
        # An older file may lack the last columns.
        name_pairs = zip(read_schema(uri).names, SCHEMAS[table].names, strict=False)
        if any(stored != wanted for stored, wanted in name_pairs):
            return None
        for rows in row_groups(uri, SCHEMAS[table]):
            for tally in pc.value_counts(rows["video_id"]).to_pylist():
                counts[tally["values"]] += tally["counts"]
    except DamagedError:
        return None
    return counts


def _is_whole(uri: str) -> bool:
    """Tells whether a staged file, which is Parquet, a ZIP or JSON, can be read to its end."""
    try:
        magic = read_range(uri, 0, 2)
        if magic == b"PA":
            return all(len(rows) for rows in row_groups(uri, read_schema(uri)))
        if magic == b"PK":
            return zipfile.ZipFile(BytesIO(read_bytes(uri))).testzip() is None
        json.loads(read_bytes(uri))
    except (DamagedError, ValueError, zipfile.BadZipFile):
        return False
    return True
