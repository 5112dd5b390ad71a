"""Puts finished videos into the tables and takes others out, and so always knows what `videos` holds."""

from collections.abc import Callable, Iterable
from functools import partial

from tcam.tables.drafts import Draft
from tcam.tables.index import Row
from tcam.tables.publishing import Shards, ShardUpdate, by_shard
from tcam.tables.writer import IndexWriter, Waves

Prepare = Callable[[ShardUpdate], Waves]
Spread = Callable[[Prepare, list[ShardUpdate]], Iterable[Waves]]


class Publisher:
    def __init__(self, writer: IndexWriter, indexed: Iterable[Row]) -> None:
        self.writer = writer
        self.videos = {row["video_id"]: row for row in indexed}
        self._shards = Shards(self.videos.values())

    def publish(self, drafts: Iterable[Draft], pruned: Iterable[Row] = (), spread: Spread = map) -> None:
        """`spread` may have the shards' files written elsewhere. Only the holder of the lock moves them in."""
        placed = [draft.knowing(shard=self._shards.of(draft.row)) for draft in drafts]
        if not (updates := by_shard(self.writer.index, placed, pruned)):
            return
        # All are prepared first: a worker that is lost may prepare its shard again, from the staged files.
        for waves in list(spread(partial(ShardUpdate.prepare, scratch=self.writer.scratch), updates)):
            self.writer.commit(waves)
        self.videos |= {draft.video_id: draft.row for draft in placed}
        for video_id in (video_id for update in updates for video_id in update.pruned):
            del self.videos[video_id]
