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

MISSING, BROKEN, STRAY = "is missing", "is broken or cut short", "is not one of the index's files"
UNLIKE, UNEXTRACTED = "has too few or too many rows", "has to be extracted again, from a source that was not there"


@dataclass(frozen=True)
class Damage:
    uri: str
    fault: str
    table: str | None = None
    video_ids: set[str] = field(default_factory=set)  # whose rows it has cost


def check_videos(index: Index) -> tuple[list[Row], list[Damage]]:
    """The rows of `videos`, from the backup where a file is lost."""
    backup, rows, damage = f"{BACKUP}/videos", [], []
    for shard in sorted({shard for folder in (*SCHEMAS, backup) for shard in index.shards(folder)}):
        own, copy = (_videos_in(index.shard_file(folder, shard)) for folder in ("videos", backup))
        if own is None:
            uri = index.shard_file("videos", shard)
            if copy is not None or exists(uri) or exists(index.shard_file("clips", shard)):
                damage.append(Damage(uri, BROKEN if exists(uri) else MISSING, "videos"))
        elif copy is None and exists(uri := index.shard_file(backup, shard)):
            damage.append(Damage(uri, BROKEN))
        rows += own or copy or []
    return rows, damage


def check_tables(index: Index, videos: list[Row], advance: Callable[[float], None]) -> Iterator[Damage]:
    """`advance` counts tables."""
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
    if (schema_file := f"{folder}/{SCHEMA_FILE}") not in found and (found or table in FORMAT_1_TABLES):
        yield Damage(schema_file, MISSING)
    elif schema_file in found and _counts_in(schema_file, table) is None:
        yield Damage(schema_file, BROKEN)
    found.discard(schema_file)
    if table == "videos":
        yield from (Damage(uri, STRAY) for uri in sorted(found) if not SHARD_FILE.fullmatch(uri[len(folder) + 1 :]))
        return
    files, wanted = expected.files(table), defaultdict[str, dict[str, tuple[int, bool]]](dict)
    videos = expected.videos.select(["video_id", "shard", "duration_s"]).to_pylist()
    for video, least, is_exact in zip(videos, *expected.counts(table), strict=True):
        wanted[index.file_of(table, video)][video["video_id"]] = least, is_exact
    yield from (Damage(uri, STRAY) for uri in sorted(found - files.keys()))
    present = sorted(found & files.keys())
    counted = dict(zip(present, in_parallel(partial(_counts_in, table=table), present, index.root), strict=True))
    for uri, own in wanted.items():
        if (counts := counted.get(uri)) is None:
            if uri in found or files[uri]:
                unsure = {video_id for video_id, (least, is_exact) in own.items() if least or not is_exact}
                yield Damage(uri, BROKEN if uri in found else MISSING, table, unsure)
            continue
        off = {key for key, (least, exact) in own.items() if counts[key] < least or (exact and counts[key] > least)}
        if off or counts.keys() - own.keys():
            yield Damage(uri, UNLIKE, table, off)


def check_records(index: Index) -> Iterator[Damage]:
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
    try:
        return read_table(uri, SCHEMAS["videos"]).to_pylist() if "fingerprint" in read_schema(uri).names else None
    except (DamagedError, FileNotFoundError):
        return None


def _counts_in(uri: str, table: str) -> Counter[str] | None:
    """Of each video's rows. None if any page cannot be read, or the file is of another table."""
    counts = Counter[str]()
    try:
        if not all(map(str.__eq__, read_schema(uri).names, SCHEMAS[table].names)):
            return None
        for rows in row_groups(uri, SCHEMAS[table]):
            counts.update({each["values"]: each["counts"] for each in pc.value_counts(rows["video_id"]).to_pylist()})
    except DamagedError:
        return None
    return counts


def _is_whole(uri: str) -> bool:
    """A staged file is Parquet, a ZIP or JSON."""
    try:
        if (start := read_range(uri, 0, 2)) == b"PA":
            return all(len(rows) for rows in row_groups(uri, read_schema(uri)))
        if start == b"PK":
            return zipfile.ZipFile(BytesIO(read_bytes(uri))).testzip() is None
        json.loads(read_bytes(uri))
    except (DamagedError, ValueError, zipfile.BadZipFile):
        return False
    return True
