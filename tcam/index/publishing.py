"""Puts finished videos into the tables and takes others out, a shard at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc

from tcam.index.parquet import read_table, row_groups, write_table
from tcam.index.reader import BACKUP, Index, awaits_repair, awaits_source, has_own_file
from tcam.index.schemas import ANNOTATION_TABLES, CLIP_TABLES, SCHEMAS
from tcam.index.staging import StagedVideo
from tcam.index.writer import IndexWriter, Step, Waves
from tcam.io.storage import exists
from tcam.types import Row

SHARD_VIDEOS = 256
SHARD_BYTES = 32 * 2**30  # of source video, which stands in for the number of findings
HEAVIEST_BYTES = SHARD_BYTES // 16  # no video counts for more, so that even the longest share their files


class Shards:
    """Assigns new videos to the last shard until it is full. A video never changes its shard."""

    def __init__(self, videos: Iterable[Row]) -> None:
        self._start(0)
        for video in videos:
            if video["shard"] > self._number:
                self._start(video["shard"])
            if video["shard"] == self._number:
                self._add(video)

    def of(self, video: Row) -> int:
        if video["shard"] is not None:
            return video["shard"]
        if self._count >= SHARD_VIDEOS or self._bytes >= SHARD_BYTES:
            self._start(self._number + 1)
        self._add(video)
        return self._number

    def _start(self, number: int) -> None:
        self._number = number
        self._count = 0
        self._bytes = 0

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
        """Writes the new files under `scratch`, and returns the steps that put them in place.

        A video leaves `videos` before its first old row does, and comes back after its last new row.
        """
        hide_videos = self._hide_videos(scratch)
        remove_own_files: list[Step] = []
        replace_shared_files: list[Step] = []
        add_own_files: list[Step] = []
        for table in (*CLIP_TABLES, *ANNOTATION_TABLES):
            remove_own_files += self._own_files_going(table)
            replace_shared_files += self._shared_file(scratch, table)
            add_own_files += self._own_files_coming(table)
        show_videos = final_videos(self.index, self.shard, self._final_rows(), scratch)
        clear_staging: list[Step] = [
            (None, staged.home) for staged in self.videos if staged.new_clips or staged.new_findings
        ]
        # A video's rows may pass between its own file and the shard's, and must never be in both.
        return [hide_videos, remove_own_files, replace_shared_files, add_own_files, show_videos, clear_staging]

    def _hide_videos(self, scratch: str) -> list[Step]:
        """Returns the step, if one is needed, that stops `videos` from referring to rows which are about to go."""
        leaving = self._replaced("clips")
        relabelled = self._replaced("expressions")
        meanwhile = {}
        for video_id, row in self._old.items():
            if video_id in leaving and row["status"] == "ok":
                continue
            if video_id in relabelled:
                row = row | {"annotation_id": None}
            meanwhile[video_id] = row
        if meanwhile == self._old:
            return []
        return [videos_step(self.index, self.shard, list(meanwhile.values()), scratch)]

    def _final_rows(self) -> list[Row]:
        new = {staged.video_id: staged.row for staged in self.videos}
        return [row for video_id, row in (self._old | new).items() if video_id not in self.pruned]

    @cached_property
    def _old(self) -> dict[str, Row]:
        uri = self.index.shard_file("videos", self.shard)
        if not exists(uri):
            return {}
        rows = read_table(uri, SCHEMAS["videos"]).to_pylist()
        return {row["video_id"]: row for row in rows}

    def _replaced(self, table: str) -> set[str]:
        """Returns the videos whose old rows leave this table. New clips make the old findings obsolete too."""
        video_ids = set(self.pruned)
        for staged in self.videos:
            if staged.new_clips or (staged.new_findings and table in ANNOTATION_TABLES):
                video_ids.add(staged.video_id)
        return video_ids

    def _losing(self, table: str, own: bool) -> list[Row]:
        """Returns the videos that lose rows of this table, from their own files or from the shard's."""
        rows = (self._old[video_id] for video_id in self._replaced(table) & self._old.keys())
        return [row for row in rows if row["status"] == "ok" and has_own_file(table, row) == own]

    def _bringing(self, table: str, own: bool) -> list[StagedVideo]:
        """Returns the videos that bring new rows of this table, for their own files or for the shard's."""
        videos = []
        for staged in self.videos:
            has_new_rows = staged.new_findings if table in ANNOTATION_TABLES else staged.new_clips
            if staged.row["status"] == "ok" and has_new_rows and has_own_file(table, staged.row) == own:
                videos.append(staged)
        return videos

    def _own_files_going(self, table: str) -> list[Step]:
        staying = {staged.video_id for staged in self._bringing(table, own=True)}
        going = (row for row in self._losing(table, own=True) if row["video_id"] not in staying)
        return [(None, self.index.file_of(table, row)) for row in going]

    def _own_files_coming(self, table: str) -> list[Step]:
        coming = self._bringing(table, own=True)
        return [(staged.file_of(table, staged.row), self.index.file_of(table, staged.row)) for staged in coming]

    def _shared_file(self, scratch: str, table: str) -> list[Step]:
        """Writes the shard's new file of this table, if it changes, and returns the step that puts it in place."""
        losing = self._losing(table, own=False)
        bringing = self._bringing(table, own=False)
        has_uris = "uri" in SCHEMAS[table].names
        changes_uris = has_uris and any(self._has_moved(staged) for staged in self.videos)
        if not (losing or bringing or changes_uris):
            return []
        target = self.index.shard_file(table, self.shard)
        going = pa.array(self._replaced(table), pa.string())

        def parts() -> Iterator[pa.Table]:
            if exists(target):
                for rows in row_groups(target, SCHEMAS[table]):
                    yield rows.filter(pc.invert(pc.is_in(rows["video_id"], going)))
            for staged in bringing:
                yield from row_groups(staged.file_of(table, staged.row), SCHEMAS[table])

        temporary = f"{scratch}/{uuid4().hex}"
        rows = map(self._with_uris, parts()) if has_uris else parts()
        count = write_table(temporary, SCHEMAS[table], rows)
        if count == 0:
            return [(None, target)]
        return [(temporary, target)]

    def _has_moved(self, staged: StagedVideo) -> bool:
        old = self._old.get(staged.video_id)
        return old is not None and old["uri"] != staged.row["uri"]

    def _with_uris(self, rows: pa.Table) -> pa.Table:
        """Updates the rows' URIs, so that an archive can move without being annotated again."""
        video_ids = pa.array([staged.video_id for staged in self.videos], pa.string())
        new_uris = pa.array([staged.row["uri"] for staged in self.videos], pa.string())
        uris = new_uris.take(pc.index_in(rows["video_id"], video_ids))  # null for the other videos
        return rows.set_column(rows.schema.get_field_index("uri"), "uri", pc.coalesce(uris, rows["uri"]))


def videos_step(index: Index, shard: int, rows: list[Row], scratch: str, folder: str = "videos") -> Step:
    temporary = f"{scratch}/{uuid4().hex}"
    write_table(temporary, SCHEMAS["videos"], [pa.Table.from_pylist(rows, SCHEMAS["videos"])])
    return temporary, index.shard_file(folder, shard)


def final_videos(index: Index, shard: int, rows: list[Row], scratch: str) -> list[Step]:
    """Returns the steps that write a shard of `videos` and its backup. Only these rows tie an id to its file."""
    steps = []
    for folder in ("videos", f"{BACKUP}/videos"):
        if rows:
            steps.append(videos_step(index, shard, rows, scratch, folder))
        else:
            steps.append((None, index.shard_file(folder, shard)))
    return steps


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
        """Adds these videos and removes the pruned ones, as one change.

        `spread` is a `map` that may prepare the shards' files on other workers. Only the lock's holder moves them in.
        """
        placed = [staged.knowing(shard=self._shards.of(staged.row)) for staged in videos]
        updates = by_shard(self.writer.index, placed, pruned)
        # All are prepared first: a worker that is lost may prepare its shard again, from the staged files.
        prepare = partial(ShardUpdate.prepare, scratch=self.writer.scratch)
        prepared = list(spread(prepare, updates))
        # A repair's work may fall to a later run, as when a source was away.
        earlier = [self.videos[staged.video_id] for staged in placed if staged.video_id in self.videos]
        is_repair = any(awaits_repair(video) or awaits_source(video) for video in earlier)
        keeping = self.writer.keeping_replaced() if is_repair else nullcontext()
        with self.writer.one_change(), keeping:
            for waves in prepared:
                self.writer.commit(waves)
            self.videos |= {staged.video_id: staged.row for staged in placed}
            for update in updates:
                for video_id in update.pruned:
                    del self.videos[video_id]
            if self._link:
                self._link(self.writer, self.videos)
