"""Changes an index so that a reader never meets a partial file or a row twice.

Every file is written under `staging/` and then takes its place in one step. `videos` goes last.
"""

import json
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tcam.errors import UsageError
from tcam.storage import exists, files_under, move, read_bytes, remove, write_bytes
from tcam.tables.index import INDEX_FORMAT, MANIFEST, Index, Row
from tcam.tables.parquet import row_groups, table_writer
from tcam.tables.schemas import SCHEMAS

SHARD_VIDEOS = 128
SHARD_BYTES = 2**30  # of source video; one that is larger has a shard to itself


@dataclass(frozen=True)
class IndexWriter:
    index: Index
    staging: str

    def put(self, name: str, data: bytes) -> None:
        staged = f"{self.staging}/{uuid.uuid4().hex}"
        write_bytes(staged, data)
        move(staged, f"{self.index.root}/{name}")

    def record(self, **entries: Any) -> None:
        manifest = self.index.manifest()
        if (updated := manifest | {"format": INDEX_FORMAT} | entries) != manifest:
            self.put(MANIFEST, json.dumps(updated, indent=2).encode())

    @contextmanager
    def replacing(self, table: str, uri: str) -> Iterator[Callable[[pa.Table], None]]:
        staged = f"{self.staging}/{uuid.uuid4().hex}"
        with table_writer(staged, SCHEMAS[table]) as append:
            yield append
        move(staged, uri)

    def replace_rows(self, table: str, shard: int, video_ids: Collection[str], parts: Iterable[pa.Table]) -> None:
        """Swaps the rows of these videos for `parts`, and keeps the rest of the shard."""
        uri = self.index.shard_file(table, shard)
        others = ~pc.field("video_id").isin(pa.array(list(video_ids), pa.string()))
        with self.replacing(table, uri) as append:
            for rows in row_groups(uri) if exists(uri) else ():
                append(rows.filter(others))
            for rows in parts:
                append(rows)

    def replace_videos(self, shard: int, videos: list[Row]) -> None:
        rows = pa.Table.from_pylist(videos, SCHEMAS["videos"])
        self.replace_rows("videos", shard, [video["video_id"] for video in videos], [rows])

    def amend(self, videos: list[Row]) -> None:
        by_shard = defaultdict(list)
        for video in videos:
            by_shard[video["shard"]].append(video)
        for shard, rows in by_shard.items():
            self.replace_videos(shard, rows)

    def assign_shards(self, sizes: dict[str, int]) -> dict[str, int]:
        """The shard of each of these videos, given their bytes.

        It is on record before any row is written, so that a run that dies cannot leave a video in two shards.
        """
        shards: list[dict[str, int]] = [json.loads(read_bytes(uri)) for uri in files_under(f"{self.index.root}/shards")]
        assigned = {video_id: number for number, members in enumerate(shards) for video_id in members}
        changed = set()
        for video_id, size in sizes.items():
            if video_id not in assigned:
                if not shards or len(shards[-1]) >= SHARD_VIDEOS or sum(shards[-1].values()) + size > SHARD_BYTES:
                    shards.append({})
                shards[-1][video_id], assigned[video_id] = size, len(shards) - 1
                changed.add(len(shards) - 1)
        for number in sorted(changed):
            self.put(f"shards/{number:06d}.json", json.dumps(shards[number]).encode())
        return {video_id: assigned[video_id] for video_id in sizes}


@contextmanager
def writing(index: Index, settings: dict[str, Any]) -> Iterator[IndexWriter]:
    """Creates the index if need be, and clears what this run staged, however it ends."""
    if not index.manifest() and (taken := [table for table in SCHEMAS if exists(f"{index.root}/{table}")]):
        raise UsageError(f"{index.root} is no index, and already has a `{taken[0]}` folder. Name a new folder.")
    writer = IndexWriter(index, f"{index.root}/staging/{uuid.uuid4().hex[:12]}")
    try:
        writer.record(settings=settings)
        for table in SCHEMAS:
            # Readers get the columns from this file while the table has no other.
            if not exists(empty := f"{index.root}/{table}/schema.parquet"):
                with writer.replacing(table, empty):
                    pass
        yield writer
    finally:
        remove(writer.staging)
