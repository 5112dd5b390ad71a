"""Reads the few stored rows that corrections are about. It opens only the files of their videos, and each once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.index.parquet import rereading, row_groups
from tcam.index.reader import Index
from tcam.index.schemas import schema_of
from tcam.io.storage import exists
from tcam.types import Row

NEIGHBOURS_S = 5.0  # files that share an object are closer together than this
_VIDEO_COLUMNS = [
    "video_id",
    "shard",
    "duration_s",
    "width",
    "height",
    "source",
    "recorded_at",
    "annotation_id",
    "links_id",
    "camera_moves",
]


def is_among(column: str, values: Iterable[str]) -> pc.Expression:
    return pc.field(column).isin(pa.array(list(values), pa.string()))


def start_of(video: Row) -> float:
    """Returns the seconds since 1970 at a video's start, or 0 if its time is unknown."""
    return video["recorded_at"].timestamp() if video["recorded_at"] else 0.0


class Lookup:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._videos = index.video_table(_VIDEO_COLUMNS).filter(pc.field("annotation_id").is_valid())
        self._linked = self._videos.filter(pc.field("links_id").is_valid())

    def videos(self, video_ids: Iterable[str]) -> dict[str, Row]:
        """Returns those of the videos that are in the index and annotated."""
        rows = self._videos.filter(is_among("video_id", video_ids)).to_pylist()
        return {row["video_id"]: row for row in rows}

    def rows(self, table: str, columns: list[str], videos: Iterable[Row], wanted: pc.Expression) -> list[Row]:
        """Returns the videos' rows of a table that meet a condition."""
        rows = []
        for uri, own in self._by_file(table, videos).items():
            video_ids = [video["video_id"] for video in own]
            rows += _read(uri, schema_of(table, columns), is_among("video_id", video_ids) & wanted).to_pylist()
        return rows

    def expressions_about(self, entity_ids: Collection[str], columns: list[str], videos: Iterable[Row]) -> list[Row]:
        """Returns the expressions of these entities, and those of other entities that are relations to them."""
        wanted = pa.array(list(entity_ids), pa.string())
        rows = []
        for _, expressions in self.by_video("expressions", columns, videos):
            is_about = pc.is_in(expressions["entity_id"], wanted).to_numpy().copy()
            others = expressions["other_entity_ids"].combine_chunks()
            is_about[others.value_parent_indices().filter(pc.is_in(others.flatten(), wanted)).to_numpy()] = True
            rows += expressions.filter(is_about).to_pylist()
        return rows

    def by_video(self, table: str, columns: list[str], videos: Iterable[Row]) -> Iterator[tuple[Row, pa.Table]]:
        """Yields each video with all its rows of a table."""
        for uri, own in self._by_file(table, videos).items():
            video_ids = [video["video_id"] for video in own]
            rows = _read(uri, schema_of(table, columns), is_among("video_id", video_ids))
            for video in own:
                yield video, rows.filter(pc.field("video_id") == video["video_id"])

    def videos_of_objects(self, object_ids: Collection[str], known: dict[str, Row]) -> dict[str, Row]:
        """Returns the known videos, and all others into which these objects go on from there."""
        videos = dict(known)
        searched: set[int] = set()
        shards = self._shards_near(videos.values())
        while shards:
            found = set()
            for shard in shards:
                for table in ("entities", "still_objects"):
                    schema = schema_of(table, ["video_id", "object_id"])
                    rows = _read(self._index.shard_file(table, shard), schema, is_among("object_id", object_ids))
                    found.update(rows["video_id"].to_pylist())
            searched |= shards
            new = self.videos(found - videos.keys())
            videos |= new
            shards = self._shards_near(new.values()) - searched
        return videos

    def _shards_near(self, videos: Iterable[Row]) -> set[int]:
        """Returns the shards with a file that can follow or precede one of these."""
        linked = [video for video in videos if video["links_id"]]
        if not linked:
            return set()
        starts_s = self._linked["recorded_at"].cast(pa.int64()).to_numpy() / 1e6
        ends_s = starts_s + self._linked["duration_s"].to_numpy()
        is_near = np.zeros(len(starts_s), bool)
        for video in linked:
            from_s = start_of(video) - NEIGHBOURS_S
            to_s = start_of(video) + video["duration_s"] + NEIGHBOURS_S
            is_near |= (starts_s <= to_s) & (ends_s >= from_s)
        return set(self._linked["shard"].to_numpy()[is_near].tolist())

    def _by_file(self, table: str, videos: Iterable[Row]) -> dict[str, list[Row]]:
        by_file = defaultdict(list)
        for video in videos:
            by_file[self._index.file_of(table, video)].append(video)
        return by_file


@rereading
def _read(uri: str, schema: pa.Schema, wanted: pc.Expression) -> pa.Table:
    parts = [schema.empty_table()]
    if exists(uri):
        parts += [rows.filter(wanted) for rows in row_groups(uri, schema)]
    return pa.concat_tables(parts)
