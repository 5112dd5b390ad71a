"""Gives an object one `object_id` through the consecutive files of a camera: the id of its first entity.

It works on the published tables, so it does not matter in which order the files have come. A video's `links_id` says
which neighbours its ids were worked out with.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.association.config import HANDOVER
from tcam.index.parquet import read_columns, row_groups, write_table
from tcam.index.publishing import final_videos
from tcam.index.reader import Index
from tcam.index.schemas import BOX_COLUMNS, SCHEMAS, schema_of
from tcam.index.writer import IndexWriter, Step
from tcam.io.storage import digest, exists
from tcam.types import Row

if TYPE_CHECKING:
    from tcam.association.handover import InView

COLUMNS = {
    "entities": ["video_id", "object_id", "label", "entity_id", "category"],
    "still_objects": ["video_id", "object_id", "label", "start_s", "end_s", *BOX_COLUMNS],
}

Objects = dict[str, list[Row]]  # a video's rows of those two tables, in their order


def link_objects(writer: IndexWriter, videos: dict[str, Row]) -> None:
    """Updates `videos` too."""
    reader, ids, marks = _Reader(writer.index), dict[str, dict[str, list[str | None]]](), dict[str, Row]()
    for recording in _recordings(videos.values()):
        latest: Objects | None = None  # of the video before, where its ids may have changed
        for number, video in enumerate(recording):
            before, mark = recording[number - 1] if number else None, _links_id(recording, number)
            is_stale = mark != video["links_id"]
            if not (is_stale or latest):
                continue
            stored = reader.objects(video)
            linked = reader.linked(video, stored, before, before and (latest or reader.objects(before)))
            if linked != stored:
                ids[video["video_id"]] = {table: [row["object_id"] for row in rows] for table, rows in linked.items()}
            if is_stale:
                marks[video["video_id"]] = video | {"links_id": mark}
            latest = linked if is_stale or linked != stored else None
    if marks:
        videos |= marks
        _store(writer, videos, ids, {video["shard"] for video in marks.values()})


def _recordings(videos: Iterable[Row]) -> Iterator[list[Row]]:
    """Runs of files that follow each other without a break. Where no source is known, a folder stands for a camera."""
    cameras = defaultdict(list)
    for video in (each for each in videos if each["status"] == "ok" and each["annotation_id"]):
        if video["recorded_at"]:
            cameras[video["source"] or posixpath.dirname(video["uri"]), video["width"], video["height"]].append(video)
        elif video["links_id"]:
            yield [video]
    for own in cameras.values():
        own.sort(key=lambda video: (video["recorded_at"], video["path"]))
        breaks = [number for number in range(1, len(own)) if not _follows(own[number - 1], own[number])]
        yield from (own[first:stop] for first, stop in pairwise([0, *breaks, len(own)]))


def _gap_s(before: Row, video: Row) -> float:
    return (video["recorded_at"] - before["recorded_at"]).total_seconds() - before["duration_s"]


def _follows(before: Row, video: Row) -> bool:
    return before["recorded_at"] < video["recorded_at"] and abs(_gap_s(before, video)) <= HANDOVER.max_gap_s


def _links_id(recording: list[Row], number: int) -> str | None:
    if len(recording) == 1:
        return None
    pair = recording[max(0, number - 1) : number + 1]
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

    def _rows(self, table: str, video: Row) -> pa.Table:
        if (uri := self.index.file_of(table, video)) != self.index.shard_file(table, video["shard"]):
            return self.index.rows_of(table, video)
        rows = self._shared(table, uri)
        return rows.filter(pc.equal(rows["video_id"], video["video_id"]))

    def objects(self, video: Row) -> Objects:
        return {table: self._rows(table, video).to_pylist() for table in COLUMNS}

    def linked(self, video: Row, stored: Objects, before: Row | None, earlier: Objects | None) -> Objects:
        linked = {table: [row | {"object_id": row.get("entity_id")} for row in rows] for table, rows in stored.items()}
        if before and earlier:
            from tcam.association.handover import match  # a run with nothing to do should not wait for SciPy

            ending, starting = self._in_view(before, earlier, at_end=True), self._in_view(video, linked, at_end=False)
            for old, new in match([each for _, each in ending], [each for _, each in starting], _gap_s(before, video)):
                starting[new][0]["object_id"] = ending[old][0]["object_id"] or starting[new][0]["object_id"]
        return linked

    def _in_view(self, video: Row, objects: Objects, at_end: bool) -> list[tuple[Row, "InView"]]:
        from tcam.association.handover import InView, velocity_of

        edge_s, found = video["duration_s"] * at_end, []
        rows = self._rows("boxes", video)
        rows = rows.filter(np.abs(rows["time_s"].to_numpy() - edge_s) <= HANDOVER.edge_s + HANDOVER.velocity_s)
        rows = rows.sort_by([("time_s", "descending" if at_end else "ascending")])
        owners, offsets_s = rows["entity_id"].to_numpy(), rows["time_s"].to_numpy() - edge_s
        boxes_px = np.column_stack([rows[name].to_numpy() for name in BOX_COLUMNS])
        present = set(owners)
        for row in (each for each in objects["entities"] if each["entity_id"] in present):
            own = owners == row["entity_id"]
            place = {"box_px": boxes_px[own][0], "velocity_px_s": velocity_of(offsets_s[own], boxes_px[own])}
            seen = InView(label=row["label"], category=row["category"], offset_s=offsets_s[own][0], **place)
            found.append((row, seen))
        for row in objects["still_objects"]:
            offset_s, box_px = row["end_s" if at_end else "start_s"] - edge_s, np.array([row[n] for n in BOX_COLUMNS])
            place = {"box_px": box_px, "velocity_px_s": np.zeros(2)}
            found.append((row, InView(label=row["label"], category=None, offset_s=offset_s, is_still=True, **place)))
        return [(row, seen) for row, seen in found if abs(seen.offset_s) <= HANDOVER.edge_s]


def _store(
    writer: IndexWriter, videos: dict[str, Row], ids: dict[str, dict[str, list[str | None]]], marked: set[int]
) -> None:
    """In one journal, so that no object is left with two ids."""
    index, steps, by_shard = writer.index, list[Step](), defaultdict(list)
    for video in videos.values():
        by_shard[video["shard"]].append(video)
    for shard in sorted({videos[video_id]["shard"] for video_id in ids}):
        for table in (each for each in COLUMNS if exists(index.shard_file(each, shard))):
            coming = {key: iter(ids[key][table]) for video in by_shard[shard] if (key := video["video_id"]) in ids}
            uri, temporary = index.shard_file(table, shard), f"{writer.scratch}/{uuid4().hex}"
            write_table(
                temporary, SCHEMAS[table], (_with_ids(rows, coming) for rows in row_groups(uri, SCHEMAS[table]))
            )
            steps.append((temporary, uri))
    marks = [step for shard in sorted(marked) for step in final_videos(index, shard, by_shard[shard], writer.scratch)]
    writer.commit([steps, marks])


def _with_ids(rows: pa.Table, coming: dict[str, Iterator[str | None]]) -> pa.Table:
    pairs = zip(rows["video_id"].to_pylist(), rows["object_id"].to_pylist(), strict=True)
    ids = [next(coming[video_id]) if video_id in coming else stored for video_id, stored in pairs]
    return rows.set_column(rows.schema.get_field_index("object_id"), "object_id", pa.array(ids, pa.string()))
