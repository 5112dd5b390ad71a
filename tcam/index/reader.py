"""An index folder: its record of itself, where its rows lie, and reading them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from tcam.config.presets import Overrides
from tcam.config.settings import Settings
from tcam.errors import TcamError, UsageError
from tcam.index.clips import read_clips
from tcam.index.parquet import read_table, rows_of_video
from tcam.index.schemas import LONG_VIDEO_TABLES, PER_VIDEO_TABLES, SCHEMAS, schema_of
from tcam.io.storage import absolute, exists, files_under, in_parallel, read_bytes, require_answer
from tcam.types import ExtractedClip, Row

INDEX_FORMAT = 1
MANIFEST = "index.json"
SCHEMA_FILE = "schema.parquet"
OWN_NAMES = (*SCHEMAS, MANIFEST, "banks", "locks", "models", "runs", "staging")
LONG_VIDEO_S = 120.0


def has_own_file(table: str, video: Row) -> bool:
    """Otherwise the video's rows of this table are in its shard's file."""
    return table in PER_VIDEO_TABLES or (table in LONG_VIDEO_TABLES and (video["duration_s"] or 0) > LONG_VIDEO_S)


def require_annotated(video: Row) -> None:
    if video["status"] != "ok":
        raise TcamError(f"{video['uri']} could not be indexed: {video['error']}.")
    if video["annotation_id"] is None:
        raise TcamError(f"{video['uri']} is not annotated yet. Run `tcam annotate` first.")


@dataclass(frozen=True)
class Index:
    root: str

    @classmethod
    def at(cls, location: str) -> "Index":
        """One that is there already, as a user names it."""
        require_answer(root := absolute(location))
        (index := cls(root)).require()
        return index

    def manifest(self) -> dict[str, Any]:
        """Empty where there is no index yet."""
        uri = f"{self.root}/{MANIFEST}"
        if not exists(uri):
            return {}
        try:
            manifest = json.loads(read_bytes(uri))
            newer = manifest["format"] > INDEX_FORMAT
        except (ValueError, KeyError, TypeError) as error:
            raise TcamError(f"{uri} is not the record of a TCAM index.") from error
        if newer:
            raise TcamError(f"{self.root} has index format {manifest['format']}, which needs a newer TCAM.")
        return manifest

    def require(self) -> dict[str, Any]:
        if not (manifest := self.manifest()):
            raise UsageError(f"There is no index at {self.root}. `tcam index VIDEOS INDEX` makes one.")
        return manifest

    def settings(self) -> Settings:
        return Overrides().over(self.require()["settings"])

    def shards(self, table: str) -> list[int]:
        return [int(found[1]) for uri in self.files(table) if (found := re.search(r"/shard-(\d+)\.parquet$", uri))]

    def shard_file(self, table: str, shard: int) -> str:
        return f"{self.root}/{table}/shard-{shard:06d}.parquet"

    def file_of(self, table: str, video: Row) -> str:
        if has_own_file(table, video):
            return f"{self.root}/{table}/{video['video_id']}.parquet"
        return self.shard_file(table, video["shard"])

    def files(self, table: str) -> list[str]:
        """Those with rows."""
        uris = files_under(f"{self.root}/{table}")
        return [uri for uri in uris if uri.endswith(".parquet") and not uri.endswith(f"/{SCHEMA_FILE}")]

    def video_table(self, columns: list[str] | None = None) -> pa.Table:
        def read(uri: str) -> list[pa.Table]:
            try:
                return [read_table(uri, schema_of("videos", columns))]
            except FileNotFoundError:  # a run has just pruned the shard's last video
                return []

        parts = [part for found in in_parallel(read, self.files("videos")) for part in found]
        return pa.concat_tables(parts) if parts else pa.Table.from_batches([], schema_of("videos", columns))

    def videos(self) -> list[Row]:
        return self.video_table().to_pylist()

    def find_video(self, name: str) -> Row:
        """By id, URI, path inside the archive or file name."""
        videos, uri = self.videos(), absolute(name)
        matches = [video for video in videos if name in (video["video_id"], video["path"]) or uri == video["uri"]]
        matches = matches or [video for video in videos if PurePosixPath(video["uri"]).name == name]
        if not matches:
            raise UsageError(f"The index has no video {name!r}.")
        if len(matches) > 1:
            choices = ", ".join(video["path"] for video in matches[:5])
            raise UsageError(f"{len(matches)} videos are called {name!r}. Name one by its path: {choices}")
        return matches[0]

    def rows_of(self, table: str, video: Row, **bounds: tuple[Any, Any]) -> pa.Table:
        """At least those within the bounds."""
        uri = self.file_of(table, video)
        parts = rows_of_video(uri, SCHEMAS[table], video["video_id"], **bounds) if exists(uri) else ()
        return pa.concat_tables([SCHEMAS[table].empty_table(), *parts])

    def regions_of(self, video: Row, start_s: float, end_s: float) -> pa.Table:
        rows = self.rows_of("regions", video, time_s=(start_s, end_s))
        times_s = rows["time_s"].to_numpy()
        return rows.filter((start_s <= times_s) & (times_s < end_s))

    def clips_of(self, video: Row) -> Iterator[ExtractedClip]:
        return read_clips(self.file_of, video)
