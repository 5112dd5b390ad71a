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

from tcam.index.corrections.reading import CorrectedIndex
from tcam.index.parquet import row_groups
from tcam.index.reader import has_own_file
from tcam.index.schemas import schema_of
from tcam.query.counts.footage import Footage
from tcam.query.counts.stints import merged_stints
from tcam.tracking.recordings import Recording
from tcam.types import Row

ROWS_AT_ONCE = 2**18
EDGE = 0.005  # a box that ends this near to the picture's edge may go on beyond it

_BOXES = schema_of("boxes", ["video_id", "entity_id", "time_s", "x0", "x1", "y1"])
_OBJECTS = {
    "entities": ["video_id", "entity_id", "object_id"],
    "still_objects": ["video_id", "object_id"],
}


@dataclass(frozen=True)
class Piece:
    """The next points of some objects' paths.

    `points` has these columns:

    - `video` is the video's position in `Paths.videos`, and `origin_s` is its start on the time axis.
    - `entity_id` is the entity's id. `entity` and `object` are hashes of the ids of the entity and of its object.
      An object that has been merged across cameras or across a break in the footage has another hash in each part.
    - `whole_object` is the same, except that `object` also tells apart the stints of a merged object.
    - `axis_s` is the point's time on the time axis.
    - `shown_s` is its time on an axis on which overlapping files agree to a frame.
    - `x` and `y` are the middle of the bottom of the box, as shares of the picture.
    - `is_cut` says that the picture's edge cuts the box at a side or at the bottom.
    """

    points: pd.DataFrame
    going_on: np.ndarray  # the objects that may have more points later


class Paths:
    """Reads the paths in some footage, a piece at a time."""

    def __init__(self, index: CorrectedIndex, footage: Footage) -> None:
        self._index = index
        self._shard_rows = lru_cache(maxsize=8)(self._read_shard)
        objects = index.corrections.objects
        self._stints = merged_stints(objects) if objects else []
        self._stint_names: dict[str, str] = {}  # by the id of an entity
        for stint in self._stints:
            self._stint_names |= dict.fromkeys(stint.entity_ids, stint.name)
        self.videos: list[Row] = []  # the counted ones, and the neighbours that share an object with them
        self._recordings: list[deque[Row]] = []
        counted = {video["video_id"] for video in footage.videos}
        for recording in footage.recordings:
            if any(video["video_id"] in counted for _, video in recording):
                self._add(recording, counted)

    def _add(self, recording: Recording, counted: set[str]) -> None:
        """Queues the videos of a recording that have to be read."""
        videos = [video for _, video in recording]
        for video in videos:
            video["recording"] = len(self._recordings)
        wanted = counted.intersection(video["video_id"] for video in videos)
        wanted |= self._sharing_objects(videos, counted)
        wanted |= self._sharing_objects(videos[::-1], counted)
        _align(recording)

        queue: deque[Row] = deque()
        for before, video in recording:
            if video["video_id"] in wanted:
                video["number"] = len(self.videos)
                video["before"] = before
                self.videos.append(video)
                queue.append(video)
        self._recordings.append(queue)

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
        """Yields the pieces. Each object's points come in the order of its files, and of time."""
        in_view: dict[int, np.ndarray] = {}  # for each recording that has begun: the objects that may go on in it
        for batch, upcoming in self._batches():
            entities = self._entities_of(batch)
            going_on = np.concatenate([entities.object, *in_view.values()])
            for rows in self._boxes_of(batch):
                rows = self._index.corrections.apply("boxes", rows)
                yield Piece(_points(rows, entities, batch), going_on)
            for number, video in upcoming.items():
                if video and video["before"]:
                    in_view[number] = np.fromiter(self._objects_in(video["before"]), np.uint64)
                else:
                    in_view.pop(number, None)
            # A piece without points tells which paths have ended with this batch.
            going_on = np.concatenate([np.zeros(0, np.uint64), *in_view.values()])
            yield Piece(_points(_BOXES.empty_table(), entities, batch), going_on)

    def _batches(self) -> Iterator[tuple[list[Row], dict[int, Row | None]]]:
        """Yields videos of one shard to read together, and the next video, if any, of each of their recordings.

        Cameras share a shard's files, so all recordings go as far as they can in one shard first.
        """
        waiting: dict[int, deque[int]] = defaultdict(deque)  # recordings, by the shard of their next video
        for number, recording in enumerate(self._recordings):
            waiting[recording[0]["shard"]].append(number)

        def next_start_s(shard: int) -> float:
            first_recording = self._recordings[waiting[shard][0]]
            return first_recording[0]["origin_s"]

        while waiting:
            shard = min(waiting, key=next_start_s)
            batch: list[Row] = []
            upcoming: dict[int, Row | None] = {}
            rows = 0
            for number in waiting.pop(shard):
                recording = self._recordings[number]
                while recording and recording[0]["shard"] == shard:
                    n_boxes = recording[0]["n_boxes"] or 0
                    if batch and rows + n_boxes > ROWS_AT_ONCE:
                        yield batch, upcoming
                        batch = []
                        upcoming = {}
                        rows = 0
                    batch.append(recording.popleft())
                    rows += n_boxes
                    upcoming[number] = recording[0] if recording else None
                if recording:
                    waiting[recording[0]["shard"]].append(number)
            yield batch, upcoming

    def _boxes_of(self, batch: list[Row]) -> Iterator[pa.Table]:
        """Yields the boxes of a batch. A video with more rows than a batch holds is alone in it, and comes in parts."""
        filled = [video for video in batch if video["n_boxes"]]
        if len(filled) == 1 and has_own_file("boxes", filled[0]):
            yield from row_groups(self._index.file_of("boxes", filled[0]), _BOXES)
            return
        ids = pa.array([video["video_id"] for video in filled], pa.string())
        uris = dict.fromkeys(self._index.file_of("boxes", video) for video in filled)
        parts = []
        for uri in uris:
            for rows in row_groups(uri, _BOXES):
                parts.append(rows.filter(pc.is_in(rows["video_id"], ids)))
        if parts:
            yield pa.concat_tables(parts)

    def _entities_of(self, videos: list[Row]) -> pd.DataFrame:
        rows = self._rows("entities", videos)
        video_rows = pc.index_in(rows["video_id"], pa.array([video["video_id"] for video in videos])).to_numpy()
        recordings = np.array([video["recording"] for video in videos], np.uint64)[video_rows]
        object_ids = pc.coalesce(rows["object_id"], rows["entity_id"])
        merged_rows = pc.index_in(rows["entity_id"], pa.array(list(self._stint_names), pa.string()))
        stint_names = pa.array(list(self._stint_names.values()), pa.string()).take(merged_rows)
        return pd.DataFrame(
            {
                "entity_id": rows["entity_id"].to_pandas(),
                "entity": _hashed(rows["entity_id"]),
                "object": _hashed(pc.coalesce(stint_names, object_ids)) ^ recordings,
                "whole_object": _hashed(object_ids) ^ recordings,
            }
        )

    def _objects_in(self, video: Row) -> set[int]:
        """Returns the hashes of the objects in a video, whether they move or stand still.

        A merged object's stint is in all videos between its first and its last, even if the tracker has lost it there.
        """
        ids = []
        for table in _OBJECTS:
            ids += self._rows(table, [video])["object_id"].drop_null().to_pylist()
        for stint in self._stints:
            if stint.first_s <= video["origin_s"] + video["duration_s"] and stint.last_s >= video["origin_s"]:
                ids.append(stint.name)
        hashes = _hashed(pa.chunked_array([ids], pa.string())) ^ np.uint64(video["recording"])
        return set(hashes.tolist())

    def _rows(self, table: str, videos: list[Row]) -> pa.Table:
        """Returns a table's rows for some videos, which all have to be in one shard."""
        rows = self._shard_rows(table, videos[0]["shard"])
        ids = pa.array([video["video_id"] for video in videos])
        return rows.filter(pc.is_in(rows["video_id"], ids))

    def _read_shard(self, table: str, shard: int) -> pa.Table:
        return self._index.shard_rows(table, shard, _OBJECTS[table])


def _align(recording: Recording) -> None:
    """Gives each video its `shown_from_s`, which is its start on the axis on which overlapping files agree."""
    for before, video in recording:
        if not before:
            video["shown_from_s"] = video["origin_s"]
        elif video["overlap_s"]:
            video["shown_from_s"] = before["shown_from_s"] + before["duration_s"] - video["overlap_s"]
        else:
            shift_s = before["shown_from_s"] - before["origin_s"]
            video["shown_from_s"] = video["origin_s"] + shift_s


def _hashed(ids: pa.ChunkedArray) -> np.ndarray:
    return pd.util.hash_array(ids.to_numpy(), categorize=False)


def feet_of(
    x0: np.ndarray, x1: np.ndarray, y1: np.ndarray, width: np.ndarray | int, height: np.ndarray | int
) -> dict[str, np.ndarray]:
    """Returns the columns `x`, `y` and `is_cut` for some boxes."""
    is_cut = (x0 < EDGE * width) | (x1 > (1 - EDGE) * width) | (y1 > (1 - EDGE) * height)
    return {"x": (x0 + x1) / 2 / width, "y": y1 / height, "is_cut": is_cut}


def _points(boxes: pa.Table, entities: pd.DataFrame, videos: list[Row]) -> pd.DataFrame:
    """Returns a point for each box, with the columns that `Piece` describes."""
    video_ids = pa.array([video["video_id"] for video in videos])
    entity_ids = pa.array(entities.entity_id, pa.string())
    video_rows = pc.index_in(boxes["video_id"], video_ids).to_numpy()
    entity_rows = pc.index_in(boxes["entity_id"], entity_ids).to_numpy()

    def of_video(name: str) -> np.ndarray:
        return np.array([video[name] for video in videos])[video_rows]

    def of_box(name: str) -> np.ndarray:
        return boxes[name].to_numpy().astype(float)

    times_s = of_box("time_s")
    points = entities.take(entity_rows).reset_index(drop=True)
    return points.assign(
        video=of_video("number"),
        origin_s=of_video("origin_s"),
        axis_s=of_video("origin_s") + times_s,
        shown_s=of_video("shown_from_s") + times_s,
        **feet_of(of_box("x0"), of_box("x1"), of_box("y1"), of_video("width"), of_video("height")),
    )
