"""Works out the files and the moves that bring one shard up to date. It changes nothing that a reader sees."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc

from tcam.storage import exists
from tcam.tables.drafts import Draft
from tcam.tables.index import Index, Row, has_own_file
from tcam.tables.parquet import read_table, row_groups, write_table
from tcam.tables.schemas import ANNOTATION_TABLES, CLIP_TABLES, SCHEMAS
from tcam.tables.writer import Step, Waves

SHARD_VIDEOS = 256
SHARD_BYTES = 32 * 2**30  # of source video, which stands in for the number of findings
HEAVIEST_BYTES = SHARD_BYTES // 16  # no video counts for more, so that even the longest share their files


class Shards:
    """Deals new videos into the last shard until it is full. A video keeps its shard for good."""

    def __init__(self, videos: Iterable[Row]) -> None:
        self._number = self._count = self._bytes = 0
        for video in videos:
            if video["shard"] > self._number:
                self._number, self._count, self._bytes = video["shard"], 0, 0
            if video["shard"] == self._number:
                self._add(video)

    def of(self, video: Row) -> int:
        if video["shard"] is not None:
            return video["shard"]
        if self._count >= SHARD_VIDEOS or self._bytes >= SHARD_BYTES:
            self._number, self._count, self._bytes = self._number + 1, 0, 0
        self._add(video)
        return self._number

    def _add(self, video: Row) -> None:
        self._count += 1
        self._bytes += min(video["size_bytes"], HEAVIEST_BYTES)


@dataclass(frozen=True)
class ShardUpdate:
    index: Index
    shard: int
    drafts: list[Draft] = field(default_factory=list)
    pruned: set[str] = field(default_factory=set)

    def prepare(self, scratch: str) -> Waves:
        """A video leaves `videos` before its first old row does, and comes back after its last new row."""
        old, new = self._old, {draft.video_id: draft.row for draft in self.drafts}
        leaving, relabelled = self._replaced("clips"), self._replaced("expressions")
        meanwhile = {
            video_id: row | {"annotation_id": None} if video_id in relabelled else row
            for video_id, row in old.items()
            if video_id not in leaving or row["status"] != "ok"
        }
        final = [row for video_id, row in (old | new).items() if video_id not in self.pruned]
        tables = (*CLIP_TABLES, *ANNOTATION_TABLES)
        return [
            [self._videos_step(scratch, list(meanwhile.values()))] if meanwhile != old else [],
            # A video's rows may pass between its own file and the shard's, and must never be in both.
            [step for table in tables for step in self._own_files_going(table)],
            [step for table in tables for step in self._shared_file(scratch, table)],
            [
                (draft.file_of(table, draft.row), self.index.file_of(table, draft.row))
                for table in tables
                for draft in self._bringing(table, own=True)
            ],
            [self._videos_step(scratch, final) if final else (None, self.index.shard_file("videos", self.shard))],
            [(None, draft.home) for draft in self.drafts if draft.new_clips or draft.new_findings],
        ]

    @cached_property
    def _old(self) -> dict[str, Row]:
        uri = self.index.shard_file("videos", self.shard)
        return {row["video_id"]: row for row in read_table(uri).to_pylist()} if exists(uri) else {}

    def _replaced(self, table: str) -> set[str]:
        """What was said of a video's old pictures goes with them."""
        return self.pruned | {
            draft.video_id
            for draft in self.drafts
            if draft.new_clips or (draft.new_findings and table in ANNOTATION_TABLES)
        }

    def _losing(self, table: str, own: bool) -> list[Row]:
        rows = (self._old[video_id] for video_id in self._replaced(table) & self._old.keys())
        return [row for row in rows if row["status"] == "ok" and has_own_file(table, row) == own]

    def _bringing(self, table: str, own: bool) -> list[Draft]:
        return [
            draft
            for draft in self.drafts
            if draft.row["status"] == "ok"
            and (draft.new_findings if table in ANNOTATION_TABLES else draft.new_clips)
            and has_own_file(table, draft.row) == own
        ]

    def _own_files_going(self, table: str) -> list[Step]:
        staying = {draft.video_id for draft in self._bringing(table, own=True)}
        return [
            (None, self.index.file_of(table, row))
            for row in self._losing(table, own=True)
            if row["video_id"] not in staying
        ]

    def _shared_file(self, scratch: str, table: str) -> Iterator[Step]:
        losing, bringing = self._losing(table, own=False), self._bringing(table, own=False)
        moved = any(self._old.get(draft.video_id, draft.row)["uri"] != draft.row["uri"] for draft in self.drafts)
        if not (losing or bringing or (moved and table == "expressions")):
            return
        target, going = self.index.shard_file(table, self.shard), pa.array(self._replaced(table), pa.string())

        def parts() -> Iterator[pa.Table]:
            for rows in row_groups(target) if exists(target) else ():
                yield rows.filter(pc.invert(pc.is_in(rows["video_id"], going)))
            for draft in bringing:
                yield from row_groups(draft.file_of(table, draft.row))

        staged = f"{scratch}/{uuid4().hex}"
        count = write_table(
            staged, SCHEMAS[table], map(self._with_uris, parts()) if table == "expressions" else parts()
        )
        yield staged if count else None, target

    def _with_uris(self, rows: pa.Table) -> pa.Table:
        """So that an archive can move without being annotated again."""
        known = pc.index_in(rows["video_id"], pa.array([draft.video_id for draft in self.drafts], pa.string()))
        uris = pa.array([draft.row["uri"] for draft in self.drafts], pa.string()).take(known)
        return rows.set_column(rows.schema.get_field_index("uri"), "uri", pc.coalesce(uris, rows["uri"]))

    def _videos_step(self, scratch: str, rows: list[Row]) -> Step:
        write_table(
            staged := f"{scratch}/{uuid4().hex}", SCHEMAS["videos"], [pa.Table.from_pylist(rows, SCHEMAS["videos"])]
        )
        return staged, self.index.shard_file("videos", self.shard)


def by_shard(index: Index, drafts: Iterable[Draft], pruned: Iterable[Row] = ()) -> list[ShardUpdate]:
    updates: dict[int, ShardUpdate] = {}

    def update_of(row: Row) -> ShardUpdate:
        return updates.setdefault(row["shard"], ShardUpdate(index, row["shard"]))

    for draft in drafts:
        update_of(draft.row).drafts.append(draft)
    for row in pruned:
        update_of(row).pruned.add(row["video_id"])
    return list(updates.values())
