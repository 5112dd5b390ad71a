"""Puts finished videos into the tables and takes others out, a shard at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc

from tcam.index.parquet import read_table, row_groups, write_table
from tcam.index.reader import BACKUP, Index, has_own_file
from tcam.index.schemas import ANNOTATION_TABLES, CLIP_TABLES, SCHEMAS
from tcam.index.staging import StagedVideo
from tcam.index.writer import IndexWriter, Step, Waves
from tcam.io.storage import exists
from tcam.types import Row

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
    """Works out the files and the moves that bring one shard up to date. It changes nothing that a reader sees."""

    index: Index
    shard: int
    videos: list[StagedVideo] = field(default_factory=list)
    pruned: set[str] = field(default_factory=set)

    def prepare(self, scratch: str) -> Waves:
        """A video leaves `videos` before its first old row does, and comes back after its last new row."""
        old, new = self._old, {staged.video_id: staged.row for staged in self.videos}
        leaving, relabelled = self._replaced("clips"), self._replaced("expressions")
        meanwhile = {
            video_id: row | {"annotation_id": None} if video_id in relabelled else row
            for video_id, row in old.items()
            if video_id not in leaving or row["status"] != "ok"
        }
        final = [row for video_id, row in (old | new).items() if video_id not in self.pruned]
        tables = (*CLIP_TABLES, *ANNOTATION_TABLES)
        return [
            [videos_step(self.index, self.shard, list(meanwhile.values()), scratch)] if meanwhile != old else [],
            # A video's rows may pass between its own file and the shard's, and must never be in both.
            [step for table in tables for step in self._own_files_going(table)],
            [step for table in tables for step in self._shared_file(scratch, table)],
            [
                (staged.file_of(table, staged.row), self.index.file_of(table, staged.row))
                for table in tables
                for staged in self._bringing(table, own=True)
            ],
            final_videos(self.index, self.shard, final, scratch),
            [(None, staged.home) for staged in self.videos if staged.new_clips or staged.new_findings],
        ]

    @cached_property
    def _old(self) -> dict[str, Row]:
        uri = self.index.shard_file("videos", self.shard)
        return {row["video_id"]: row for row in read_table(uri, SCHEMAS["videos"]).to_pylist()} if exists(uri) else {}

    def _replaced(self, table: str) -> set[str]:
        """What was said of a video's old pictures goes with them."""
        return self.pruned | {
            staged.video_id
            for staged in self.videos
            if staged.new_clips or (staged.new_findings and table in ANNOTATION_TABLES)
        }

    def _losing(self, table: str, own: bool) -> list[Row]:
        rows = (self._old[video_id] for video_id in self._replaced(table) & self._old.keys())
        return [row for row in rows if row["status"] == "ok" and has_own_file(table, row) == own]

    def _bringing(self, table: str, own: bool) -> list[StagedVideo]:
        return [
            staged
            for staged in self.videos
            if staged.row["status"] == "ok"
            and (staged.new_findings if table in ANNOTATION_TABLES else staged.new_clips)
            and has_own_file(table, staged.row) == own
        ]

    def _own_files_going(self, table: str) -> list[Step]:
        staying = {staged.video_id for staged in self._bringing(table, own=True)}
        going = (row for row in self._losing(table, own=True) if row["video_id"] not in staying)
        return [(None, self.index.file_of(table, row)) for row in going]

    def _shared_file(self, scratch: str, table: str) -> Iterator[Step]:
        losing, bringing = self._losing(table, own=False), self._bringing(table, own=False)
        moved = any(self._old.get(staged.video_id, staged.row)["uri"] != staged.row["uri"] for staged in self.videos)
        if not (losing or bringing or (moved and "uri" in SCHEMAS[table].names)):
            return
        target, going = self.index.shard_file(table, self.shard), pa.array(self._replaced(table), pa.string())

        def parts() -> Iterator[pa.Table]:
            for rows in row_groups(target, SCHEMAS[table]) if exists(target) else ():
                yield rows.filter(pc.invert(pc.is_in(rows["video_id"], going)))
            for staged in bringing:
                yield from row_groups(staged.file_of(table, staged.row), SCHEMAS[table])

        temporary = f"{scratch}/{uuid4().hex}"
        rows = map(self._with_uris, parts()) if "uri" in SCHEMAS[table].names else parts()
        count = write_table(temporary, SCHEMAS[table], rows)
        yield temporary if count else None, target

    def _with_uris(self, rows: pa.Table) -> pa.Table:
        """So that an archive can move without being annotated again."""
        known = pc.index_in(rows["video_id"], pa.array([staged.video_id for staged in self.videos], pa.string()))
        uris = pa.array([staged.row["uri"] for staged in self.videos], pa.string()).take(known)
        return rows.set_column(rows.schema.get_field_index("uri"), "uri", pc.coalesce(uris, rows["uri"]))


def videos_step(index: Index, shard: int, rows: list[Row], scratch: str, folder: str = "videos") -> Step:
    temporary = f"{scratch}/{uuid4().hex}"
    write_table(temporary, SCHEMAS["videos"], [pa.Table.from_pylist(rows, SCHEMAS["videos"])])
    return temporary, index.shard_file(folder, shard)


def final_videos(index: Index, shard: int, rows: list[Row], scratch: str) -> list[Step]:
    """Nothing else says which file an id stands for, so these rows are kept twice."""
    return [
        videos_step(index, shard, rows, scratch, folder) if rows else (None, index.shard_file(folder, shard))
        for folder in ("videos", f"{BACKUP}/videos")
    ]


def by_shard(index: Index, videos: Iterable[StagedVideo], pruned: Iterable[Row] = ()) -> list[ShardUpdate]:
    updates: dict[int, ShardUpdate] = {}

    def update_of(row: Row) -> ShardUpdate:
        return updates.setdefault(row["shard"], ShardUpdate(index, row["shard"]))

    for staged in videos:
        update_of(staged.row).videos.append(staged)
    for row in pruned:
        update_of(row).pruned.add(row["video_id"])
    return list(updates.values())


Spread = Callable[[Callable[[ShardUpdate], Waves], list[ShardUpdate]], Iterable[Waves]]
Link = Callable[[IndexWriter, dict[str, Row]], None]


class Publisher:
    def __init__(self, writer: IndexWriter, indexed: Iterable[Row], link: Link | None = None) -> None:
        """`link` brings up to date what depends on a video's neighbours, in the same change as the video itself."""
        self.writer = writer
        self.videos = {row["video_id"]: row for row in indexed}
        self._shards = Shards(self.videos.values())
        self._link = link

    def publish(self, videos: Iterable[StagedVideo], pruned: Iterable[Row] = (), spread: Spread = map) -> None:
        """`spread` may have the shards' files written elsewhere. Only the holder of the lock moves them in."""
        placed = [staged.knowing(shard=self._shards.of(staged.row)) for staged in videos]
        updates = by_shard(self.writer.index, placed, pruned)
        # All are prepared first: a worker that is lost may prepare its shard again, from the staged files.
        prepared = list(spread(partial(ShardUpdate.prepare, scratch=self.writer.scratch), updates))
        with self.writer.one_change():
            for waves in prepared:
                self.writer.commit(waves)
            self.videos |= {staged.video_id: staged.row for staged in placed}
            for update in updates:
                for video_id in update.pruned:
                    del self.videos[video_id]
            if self._link:
                self._link(self.writer, self.videos)
