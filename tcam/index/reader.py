"""An index folder: its record of itself, where its rows lie, and reading them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from tcam.config.presets import Overrides
from tcam.config.settings import FORMERLY, Settings
from tcam.errors import DamagedError, TcamError, UsageError
from tcam.index.clips import read_clips
from tcam.index.parquet import read_table, rereading, rows_of_video
from tcam.index.schemas import LONG_VIDEO_TABLES, PER_VIDEO_TABLES, SCHEMAS, schema_of
from tcam.io.storage import absolute, composed, digest, exists, files_under, in_parallel, read_bytes, require_answer
from tcam.types import ExtractedClip, Row

INDEX_FORMAT = 1
MANIFEST = "index.json"
SCHEMA_FILE = "schema.parquet"
BACKUP, SET_ASIDE = "backup", "lost+found"
JOURNAL = "staging/journal.json"
LAST_CHANGE = "last_change.json"
SHARD_FILE = re.compile(r"shard-(\d{6})\.parquet")
OWN_NAMES = (*SCHEMAS, MANIFEST, LAST_CHANGE, BACKUP, SET_ASIDE, "banks", "locks", "models", "runs", "staging")
LONG_VIDEO_S = 120.0


def has_own_file(table: str, video: Row) -> bool:
    """Otherwise the video's rows of this table are in its shard's file."""
    return table in PER_VIDEO_TABLES or (table in LONG_VIDEO_TABLES and (video["duration_s"] or 0) > LONG_VIDEO_S)


def visible_files(folder: str, suffix: str) -> list[str]:
    """Without the hidden companions that macOS writes beside files on other systems' disks."""
    return [uri for uri in files_under(folder) if uri.endswith(suffix) and "/." not in uri.removeprefix(folder)]


def awaits_source(video: Row) -> bool:
    """A repair has found what was extracted from it damaged, and has kept its findings."""
    return video["status"] == "ok" and video["fingerprint"] is None


def awaits_repair(video: Row) -> bool:
    """A repair has set its damaged findings aside, and has not yet annotated it again."""
    has_lost_findings = video["n_expressions"] is not None and video["annotation_id"] is None
    return video["status"] == "ok" and has_lost_findings and not awaits_source(video)


def require_annotated(video: Row) -> None:
    if video["status"] != "ok":
        raise TcamError(f"{video['uri']} could not be indexed: {video['error']}.")
    if awaits_source(video):
        raise TcamError(f"{video['uri']} has to be extracted again. Run `tcam index` where its source is.")
    if video["annotation_id"] is None:
        raise TcamError(f"{video['uri']} is not annotated yet. Run `tcam annotate` first.")


@dataclass(frozen=True)
class Index:
    root: str
    device: str = "auto"  # of the models that read a question

    @classmethod
    def at(cls, location: str, device: str = "auto") -> "Index":
        """One that is there already, as a user names it."""
        require_answer(root := absolute(location))
        (index := cls(root, Overrides().over({"device": device}).device)).require()
        return index

    def manifest(self) -> dict[str, Any]:
        """Empty where there is no index yet."""
        uri = f"{self.root}/{MANIFEST}"
        if not exists(uri):
            if self.has_tables():
                raise DamagedError.of(uri, "is missing")
            return {}
        try:
            manifest = json.loads(read_bytes(uri))
            newer = manifest["format"] > INDEX_FORMAT
            if not (newer or isinstance(manifest["settings"], dict)):
                raise TypeError(uri)
        except (ValueError, KeyError, TypeError) as error:
            if self.has_tables():
                raise DamagedError.of(uri, "cannot be read") from error
            raise TcamError(f"{uri} is not the record of a TCAM index.") from error
        if newer:
            raise TcamError(f"{self.root} has index format {manifest['format']}, which needs a newer TCAM.")
        return manifest

    def has_tables(self) -> bool:
        return any(exists(f"{self.root}/{name}") for name in (f"{BACKUP}/{MANIFEST}", f"videos/{SCHEMA_FILE}"))

    def require(self) -> dict[str, Any]:
        if not (manifest := self.manifest()):
            raise UsageError(f"There is no index at {self.root}. `tcam index VIDEOS INDEX` makes one.")
        return manifest

    def settings(self) -> Settings:
        return Overrides().over(FORMERLY, self.require()["settings"])

    def shards(self, table: str) -> list[int]:
        return [int(found[1]) for uri in self.files(table) if (found := SHARD_FILE.fullmatch(uri.rpartition("/")[2]))]

    def shard_file(self, table: str, shard: int) -> str:
        return f"{self.root}/{table}/shard-{shard:06d}.parquet"

    def file_of(self, table: str, video: Row) -> str:
        if has_own_file(table, video):
            return f"{self.root}/{table}/{video['video_id']}.parquet"
        return self.shard_file(table, video["shard"])

    def files(self, table: str) -> list[str]:
        """Those with rows."""
        uris = visible_files(f"{self.root}/{table}", ".parquet")
        return [uri for uri in uris if not uri.endswith(f"/{SCHEMA_FILE}")]

    def video_table(self, columns: list[str] | None = None) -> pa.Table:
        def read(uri: str) -> list[pa.Table]:
            try:
                return [read_table(uri, schema_of("videos", columns))]
            except FileNotFoundError:  # a run has just pruned the shard's last video
                return []

        parts = [part for found in in_parallel(read, self.files("videos"), self.root) for part in found]
        return pa.concat_tables(parts) if parts else pa.Table.from_batches([], schema_of("videos", columns))

    def videos(self) -> list[Row]:
        return self.video_table().to_pylist()

    def find_video(self, name: str) -> Row:
        """By id, URI, path inside the archive or file name."""
        videos, uri = self.videos(), absolute(name)
        matches = [video for video in videos if composed(name) in (video["video_id"], composed(video["path"]))]
        matches = matches or [video for video in videos if video["uri"] == uri]
        matches = matches or [video for video in videos if composed(PurePosixPath(video["uri"]).name) == composed(name)]
        if not matches:
            raise UsageError(f"The index has no video {name!r}.")
        if len(matches) > 1:
            choices = ", ".join(video["path"] for video in matches[:5])
            raise UsageError(f"{len(matches)} videos are called {name!r}. Name one by its path: {choices}")
        return matches[0]

    @rereading
    def rows_of(self, table: str, video: Row, **bounds: tuple[Any, Any]) -> pa.Table:
        """At least those within the bounds."""
        is_there = exists(uri := self.file_of(table, video))
        if not is_there and dict(video.get("n_rows") or ()).get(table):
            raise DamagedError.of(uri, "is missing")
        parts = rows_of_video(uri, SCHEMAS[table], video["video_id"], **bounds) if is_there else ()
        return pa.concat_tables([SCHEMAS[table].empty_table(), *parts])

    def regions_of(self, video: Row, start_s: float, end_s: float) -> pa.Table:
        rows = self.rows_of("regions", video, time_s=(start_s, end_s))
        times_s = rows["time_s"].to_numpy()
        return rows.filter((start_s <= times_s) & (times_s < end_s))

    def clips_of(self, video: Row) -> Iterator[ExtractedClip]:
        return read_clips(self.file_of, video)

    def read_copy(self, name: str) -> bytes:
        """Of a model or a bank. Its name is the digest of its content."""
        if not exists(uri := f"{self.root}/{name}"):
            raise DamagedError.of(uri, "is missing")
        if digest(data := read_bytes(uri)) != PurePosixPath(name).stem:
            raise DamagedError.of(uri, "has been changed or cut short")
        return data
