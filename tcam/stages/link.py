"""Gives an object one `object_id` through the consecutive files of a camera: the id of its first entity.

It works on the published tables, so it does not matter in which order the files have come. A video's `links_id` says
which neighbours its ids were worked out with.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.archive.clocks import settle_times
from tcam.index.parquet import read_columns, row_groups, write_table
from tcam.index.publishing import final_videos
from tcam.index.reader import Index
from tcam.index.schemas import BOX_COLUMNS, SCHEMAS, schema_of
from tcam.index.writer import IndexWriter, Step
from tcam.io.storage import digest, exists
from tcam.tracking import overlap
from tcam.tracking.recordings import MAX_GAP_S, gap_s, recordings
from tcam.types import Row

if TYPE_CHECKING:
    from tcam.tracking.matching import Ends

EDGE_S = 1.5  # an object that shows this near to a file's start or end is in view there
COLUMNS = {
    "entities": ["video_id", "object_id", "entity_id", "detected_as"],
    "still_objects": ["video_id", "object_id", "label", "start_s", "end_s", *BOX_COLUMNS],
}

Objects = dict[str, list[Row]]  # a video's rows of those two tables, in their order


def link_objects(writer: IndexWriter, videos: dict[str, Row]) -> None:
    """Settles the videos' times first, since those decide which files are neighbours. Updates `videos` too."""
    changed = {video["video_id"]: video for video in settle_times(videos.values(), writer.index.settings())}
    videos |= changed
    annotated = [video for video in videos.values() if video["status"] == "ok" and video["annotation_id"]]
    ids = {}
    for video, objects in _relinked(_Reader(writer.index), annotated):
        changed[video["video_id"]] = video
        if objects:
            ids[video["video_id"]] = {table: [row["object_id"] for row in rows] for table, rows in objects.items()}
    if changed:
        videos |= changed
        _store(writer, videos, ids, {video["shard"] for video in changed.values()})


def _relinked(reader: "_Reader", videos: Iterable[Row]) -> Iterator[tuple[Row, Objects | None]]:
    """Yields the new row of each video whose links were out of date, with its objects if any has another id."""
    for recording in recordings(videos):
        unstored: dict[str, Objects] = {}  # of the latest videos whose ids may have changed
        for before, video in recording:
            links_id = _links_id(before, video) if len(recording) > 1 else None
            earlier = unstored.get(before["video_id"]) if before else None
            unstored = {before["video_id"]: earlier} if before and earlier else {}
            is_stale = links_id != video["links_id"]
            if not (is_stale or earlier):
                continue
            stored = reader.objects(video)
            linked: Objects = {}
            for table, rows in stored.items():
                linked[table] = [row | {"object_id": row.get("entity_id")} for row in rows]
            overlap_s = reader.link(before, earlier or reader.objects(before), video, linked) if before else None
            if is_stale or linked != stored:
                unstored[video["video_id"]] = linked
                yield video | {"links_id": links_id, "overlap_s": overlap_s}, None if linked == stored else linked


def _links_id(before: Row | None, video: Row) -> str:
    pair = [before, video] if before else [video]
    facts = [str(video[name]) for video in pair for name in ("video_id", "content_id", "annotation_id", "recorded_at")]
    return digest(" ".join(facts).encode())


@dataclass
class _Reader:
    index: Index

    def __post_init__(self) -> None:
        self._shared = lru_cache(maxsize=8)(self._read_shared)

    def _read_shared(self, table: str, uri: str) -> pa.Table:
        schema = schema_of(table, COLUMNS.get(table))
        return read_columns(uri, schema) if exists(uri) else schema.empty_table()

    def _rows(self, table: str, video: Row, **bounds: tuple[float, float]) -> pa.Table:
        uri = self.index.file_of(table, video)
        if uri != self.index.shard_file(table, video["shard"]):
            return self.index.rows_of(table, video, **bounds)
        rows = self._shared(table, uri)
        return rows.filter(pc.equal(rows["video_id"], video["video_id"]))

    def objects(self, video: Row) -> Objects:
        return {table: self._rows(table, video).to_pylist() for table in COLUMNS}

    def link(self, before: Row, earlier: Objects, video: Row, objects: Objects) -> float | None:
        """Gives `objects` the ids that they have among `earlier`. Returns the column `overlap_s`."""
        gap = gap_s(before, video)
        overlap_s, pairs = self._overlap(before, video) if gap <= -overlap.ROUNDING_S else (None, {})
        object_ids = {row["entity_id"]: row["object_id"] or row["entity_id"] for row in earlier["entities"]}
        for row in objects["entities"]:
            if row["entity_id"] in pairs:
                row["object_id"] = object_ids[pairs[row["entity_id"]]]

        follows = before["recorded_at"] < video["recorded_at"] and abs(gap) <= MAX_GAP_S
        if follows or overlap_s:
            from tcam.tracking.handover import hand_over  # a run with nothing to do should not wait for SciPy

            ending = self._in_view(before, _without(earlier, set(pairs.values())), at_end=True)
            starting = self._in_view(video, _without(objects, set(pairs)), at_end=False)
            links = hand_over([end for _, end in ending], [start for _, start in starting], gap if follows else 0)
            for old, new in links:
                old_row, _ = ending[old]
                new_row, _ = starting[new]
                new_row["object_id"] = old_row["object_id"] or new_row["object_id"]
        return overlap_s

    def _overlap(self, before: Row, video: Row) -> tuple[float | None, dict[str, str]]:
        """Returns by how much two files overlap, and which entities of the later are which of the earlier."""
        claimed_s = -gap_s(before, video)
        reach_s = claimed_s + 2 * overlap.ROUNDING_S
        ending = self._boxes(before, before["duration_s"], reach_s)
        starting = self._boxes(video, 0.0, reach_s)
        overlap_s = overlap.measure_overlap(ending, starting, claimed_s)
        if overlap_s:
            return overlap_s, overlap.same_entities(ending, starting, overlap_s)
        is_empty = not ((ending.times_s > -claimed_s).any() or (starting.times_s < claimed_s).any())
        # With nothing to go by, the clocks are believed, unless they are too coarse to tell the two starts apart.
        if is_empty and claimed_s > MAX_GAP_S and before["recorded_at"] < video["recorded_at"]:
            return round(claimed_s, 3), {}
        return None, {}

    def _boxes(self, video: Row, edge_s: float, reach_s: float) -> overlap.Boxes:
        """Returns the boxes near a start or an end of the video, with their times measured from there."""
        rows = self._rows("boxes", video, time_s=(edge_s - reach_s, edge_s + reach_s))
        rows = rows.filter(np.abs(rows["time_s"].to_numpy() - edge_s) <= reach_s).sort_by("time_s")
        corners_px = np.column_stack([rows[name].to_numpy() for name in BOX_COLUMNS])
        return overlap.Boxes(rows["entity_id"].to_numpy(), rows["time_s"].to_numpy() - edge_s, corners_px)

    def _in_view(self, video: Row, objects: Objects, at_end: bool) -> list[tuple[Row, "Ends"]]:
        from tcam.tracking.handover import in_view

        edge_s = video["duration_s"] if at_end else 0.0
        near = self._boxes(video, edge_s, 2 * EDGE_S)
        if at_end:
            near = near[::-1]
        found = []
        present = set(near.entity_ids)
        for row in objects["entities"]:
            if row["entity_id"] in present:
                own = near[near.entity_ids == row["entity_id"]]
                found.append((row, in_view(own.times_s, own.corners_px.astype(float), row["detected_as"])))
        for row in objects["still_objects"]:
            offsets_s = np.array([row["end_s" if at_end else "start_s"] - edge_s])
            boxes_px = np.array([[row[name] for name in BOX_COLUMNS]])
            found.append((row, in_view(offsets_s, boxes_px, row["label"], is_still=True)))
        return [(row, end) for row, end in found if abs(end.times_s[0]) <= EDGE_S]


def _without(objects: Objects, entity_ids: set[str]) -> Objects:
    return objects | {"entities": [row for row in objects["entities"] if row["entity_id"] not in entity_ids]}


def _store(
    writer: IndexWriter, videos: dict[str, Row], ids: dict[str, dict[str, list[str | None]]], marked: set[int]
) -> None:
    """Stores the new ids in one journal, so that no object is left with two ids."""
    index = writer.index
    steps: list[Step] = []
    by_shard = defaultdict(list)
    for video in videos.values():
        by_shard[video["shard"]].append(video)
    for shard in sorted({videos[video_id]["shard"] for video_id in ids}):
        video_ids = [video["video_id"] for video in by_shard[shard] if video["video_id"] in ids]
        for table in COLUMNS:
            uri = index.shard_file(table, shard)
            if not exists(uri):
                continue
            coming = {video_id: iter(ids[video_id][table]) for video_id in video_ids}
            temporary = f"{writer.scratch}/{uuid4().hex}"
            relinked = (_with_ids(rows, coming) for rows in row_groups(uri, SCHEMAS[table]))
            write_table(temporary, SCHEMAS[table], relinked)
            steps.append((temporary, uri))
    marks: list[Step] = []
    for shard in sorted(marked):
        marks.extend(final_videos(index, shard, by_shard[shard], writer.scratch))
    writer.commit([steps, marks])


def _with_ids(rows: pa.Table, coming: dict[str, Iterator[str | None]]) -> pa.Table:
    pairs = zip(rows["video_id"].to_pylist(), rows["object_id"].to_pylist(), strict=True)
    ids = [next(coming[video_id]) if video_id in coming else stored for video_id, stored in pairs]
    return rows.set_column(rows.schema.get_field_index("object_id"), "object_id", pa.array(ids, pa.string()))
