"""Streams the paths of the counted objects' feet. It reads only their videos' rows, and holds few at a time."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tcam.index.parquet import read_columns, row_groups
from tcam.index.reader import Index, has_own_file
from tcam.index.schemas import schema_of
from tcam.io.storage import exists
from tcam.query.counts.footage import Footage
from tcam.tracking.recordings import Recording
from tcam.types import Row

ROWS_AT_ONCE = 2**18

_BOXES = schema_of("boxes", ["video_id", "entity_id", "time_s", "x0", "x1", "y1"])
_OBJECTS = {
    "entities": schema_of("entities", ["video_id", "entity_id", "object_id"]),
    "still_objects": schema_of("still_objects", ["video_id", "object_id"]),
}


@dataclass(frozen=True)
class Piece:
    """The next points of some objects' paths."""

    # With `video`, a place among the videos that are read; `entity_id`; `object` and `entity`, which are hashes of ids;
    # `origin_s` and `axis_s`; `shown_s`, on an axis on which overlapping files agree to a frame; and `x` and `y`.
    points: pd.DataFrame
    going_on: np.ndarray  # the objects that may have more points later


class Paths:
    def __init__(self, index: Index, footage: Footage) -> None:
        self._index = index
        self._shard_rows = lru_cache(maxsize=8)(self._read_shard)
        self.videos: list[Row] = []  # the counted ones, and the neighbours that share an object with them
        self._recordings: list[deque[Row]] = []
        counted = {video["video_id"] for video in footage.videos}
        for recording in footage.recordings:
            if any(video["video_id"] in counted for _, video in recording):
                self._add(recording, counted)

    def _add(self, recording: Recording, counted: set[str]) -> None:
        videos = [video for _, video in recording]
        wanted = counted.intersection(video["video_id"] for video in videos)
        wanted |= self._sharing_objects(videos, counted) | self._sharing_objects(videos[::-1], counted)
        for before, video in recording:
            video["shown_from_s"] = video["origin_s"]
            if before and video["overlap_s"]:
                video["shown_from_s"] = before["shown_from_s"] + before["duration_s"] - video["overlap_s"]
            elif before:
                video["shown_from_s"] += before["shown_from_s"] - before["origin_s"]
        own: deque[Row] = deque()
        for before, video in recording:
            if video["video_id"] in wanted:
                video |= {"number": len(self.videos), "before": before}
                self.videos.append(video)
                own.append(video)
        self._recordings.append(own)

    def _sharing_objects(self, videos: list[Row], counted: set[str]) -> set[str]:
        """Returns the videos into which an object goes on from a counted one. Without them its stay would be cut."""
        sharing = set()
        objects: set[int] = set()
        for previous, video in pairwise(videos):
            if video["video_id"] in counted:
                continue
            if previous["video_id"] in counted:
                objects = self._objects_in(previous)
            if objects:
                objects &= self._objects_in(video)
            if objects:
                sharing.add(video["video_id"])
        return sharing

    def pieces(self) -> Iterator[Piece]:
        """Each object's points come in the order of its files, and of time."""
        in_view: dict[int, np.ndarray] = {}  # for each recording that has begun: the objects that may go on in it
        for batch, upcoming in self._batches():
            entities = self._entities_of(batch)
            going_on = np.concatenate([entities.object, *in_view.values()])
            for rows in self._boxes_of(batch):
                yield Piece(_points(rows, entities, batch), going_on)
            for number, video in upcoming.items():
                if video and video["before"]:
                    in_view[number] = np.fromiter(self._objects_in(video["before"]), np.uint64)
                else:
                    in_view.pop(number, None)
            going_on = np.concatenate([np.zeros(0, np.uint64), *in_view.values()])
            yield Piece(_points(_BOXES.empty_table(), entities, batch), going_on)

    def _batches(self) -> Iterator[tuple[list[Row], dict[int, Row | None]]]:
        """Yields videos of one shard to read together, and the next video, if any, of each of their recordings.

        Cameras share a shard's files, so all recordings go as far as they can in one shard first.
        """
        waiting: dict[int, deque[int]] = defaultdict(deque)  # recordings, by the shard of their next video
        for number, recording in enumerate(self._recordings):
            waiting[recording[0]["shard"]].append(number)
        while waiting:
            shard = min(waiting, key=lambda shard: self._recordings[waiting[shard][0]][0]["origin_s"])
            batch: list[Row] = []
            upcoming: dict[int, Row | None] = {}
            rows = 0
            for number in waiting.pop(shard):
                recording = self._recordings[number]
                while recording and recording[0]["shard"] == shard:
                    if batch and rows + (recording[0]["n_boxes"] or 0) > ROWS_AT_ONCE:
                        yield batch, upcoming
                        batch = []
                        upcoming = {}
                        rows = 0
                    batch.append(recording.popleft())
                    rows += batch[-1]["n_boxes"] or 0
                    upcoming[number] = recording[0] if recording else None
                if recording:
                    waiting[recording[0]["shard"]].append(number)
            yield batch, upcoming

    def _boxes_of(self, batch: list[Row]) -> Iterator[pa.Table]:
        """A video with more rows than a batch is alone in it, and comes in parts."""
        filled = [video for video in batch if video["n_boxes"]]
        if len(filled) == 1 and has_own_file("boxes", filled[0]):
            yield from row_groups(self._index.file_of("boxes", filled[0]), _BOXES)
            return
        ids = pa.array([video["video_id"] for video in filled], pa.string())
        uris = dict.fromkeys(self._index.file_of("boxes", video) for video in filled)
        parts = [rows.filter(pc.is_in(rows["video_id"], ids)) for uri in uris for rows in row_groups(uri, _BOXES)]
        if parts:
            yield pa.concat_tables(parts)

    def _entities_of(self, videos: list[Row]) -> pd.DataFrame:
        rows = self._rows("entities", videos)
        return pd.DataFrame(
            {
                "entity_id": rows["entity_id"].to_pandas(),
                "entity": _hashed(rows["entity_id"]),
                "object": _hashed(pc.coalesce(rows["object_id"], rows["entity_id"])),
            }
        )

    def _objects_in(self, video: Row) -> set[int]:
        ids = [self._rows(table, [video])["object_id"].drop_null() for table in _OBJECTS]
        return set(np.concatenate([_hashed(column) for column in ids]).tolist())

    def _rows(self, table: str, videos: list[Row]) -> pa.Table:
        """Of videos of one shard."""
        rows = self._shard_rows(table, videos[0]["shard"])
        return rows.filter(pc.is_in(rows["video_id"], pa.array([video["video_id"] for video in videos])))

    def _read_shard(self, table: str, shard: int) -> pa.Table:
        uri = self._index.shard_file(table, shard)
        return read_columns(uri, _OBJECTS[table]) if exists(uri) else _OBJECTS[table].empty_table()


def _hashed(ids: pa.ChunkedArray) -> np.ndarray:
    return pd.util.hash_array(ids.to_numpy(), categorize=False)


def _points(boxes: pa.Table, entities: pd.DataFrame, videos: list[Row]) -> pd.DataFrame:
    places = pc.index_in(boxes["video_id"], pa.array([video["video_id"] for video in videos])).to_numpy()
    owners = pc.index_in(boxes["entity_id"], pa.array(entities.entity_id, pa.string())).to_numpy()

    def of_video(name: str) -> np.ndarray:
        return np.array([video[name] for video in videos])[places]

    x0, x1, y1, times_s = (boxes[name].to_numpy().astype(float) for name in ("x0", "x1", "y1", "time_s"))
    points = entities.take(owners).reset_index(drop=True)
    return points.assign(
        video=of_video("number"),
        origin_s=of_video("origin_s"),
        axis_s=of_video("origin_s") + times_s,
        shown_s=of_video("shown_from_s") + times_s,
        x=(x0 + x1) / 2 / of_video("width"),
        y=y1 / of_video("height"),
    )
