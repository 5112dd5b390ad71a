"""An index folder: its record of itself, and reading its tables."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tcam.errors import TcamError, UsageError
from tcam.extraction import ExtractedClip
from tcam.storage import absolute, exists, files_under, read_bytes
from tcam.tables.clips import clip_from_tables
from tcam.tables.parquet import read_table, row_groups
from tcam.tables.schemas import PER_VIDEO_TABLES, SCHEMAS

INDEX_FORMAT = 1
MANIFEST = "index.json"

Row = dict[str, Any]


@dataclass(frozen=True)
class Index:
    root: str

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

    def shard_file(self, table: str, shard: int) -> str:
        return f"{self.root}/{table}/shard-{shard:06d}.parquet"

    def video_file(self, table: str, video_id: str) -> str:
        return f"{self.root}/{table}/{video_id}.parquet"

    def parts(self, table: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
        for uri in files_under(f"{self.root}/{table}"):
            if uri.endswith(".parquet"):
                yield read_table(uri, columns=columns)

    def videos(self) -> list[Row]:
        return [row for part in self.parts("videos") for row in part.to_pylist()]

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

    def rows_of(self, table: str, video: Row) -> pa.Table:
        """One video's rows of a sharded table."""
        uri = self.shard_file(table, video["shard"])
        if not exists(uri):
            return SCHEMAS[table].empty_table()
        return read_table(uri, filters=pc.field("video_id") == video["video_id"])

    def clips_of(self, video: Row) -> Iterator[ExtractedClip]:
        """Streams a video's clips in order."""
        readers = {table: _ByClip(table, self.video_file(table, video["video_id"])) for table in PER_VIDEO_TABLES}
        for batch in self.rows_of("clips", video).to_batches(64):
            for row in batch.to_pylist():
                tables = {table: reader.take(row["clip_id"]) for table, reader in readers.items()}
                yield clip_from_tables(row, tables, (video["width"], video["height"]))


class _ByClip:
    """Reads a file that is sorted by clip, where no clip spans two row groups."""

    def __init__(self, table: str, uri: str) -> None:
        self._groups = row_groups(uri)
        self._group = SCHEMAS[table].empty_table()

    def take(self, clip_id: int) -> pa.Table:
        if not len(self._group) or self._group["clip_id"][-1].as_py() < clip_id:
            self._group = next(self._groups, self._group)
        return self._group.filter(pc.field("clip_id") == clip_id)
