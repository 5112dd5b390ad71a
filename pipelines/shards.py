"""Publishes each shard, in a Ray task, as soon as the last of its videos is done."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import ray

from tcam.tables.writer import IndexWriter


class ShardPublisher:
    def __init__(
        self, writer: IndexWriter, shard_of: dict[str, int], publish: Callable[[IndexWriter, int, list[Any]], None]
    ) -> None:
        self._writer, self._shard_of = writer, shard_of
        # Not retried: publishing uses up what was staged.
        self._publish = ray.remote(num_cpus=0.25, max_retries=0)(publish)
        self._sizes = Counter(shard_of.values())
        self._done: dict[int, dict[str, Any]] = defaultdict(dict)
        self._tasks: list[ray.ObjectRef] = []

    def add(self, video_id: str, result: Any) -> None:
        shard = self._shard_of[video_id]
        self._done[shard][video_id] = result
        if len(self._done[shard]) == self._sizes[shard]:
            results = [result for _, result in sorted(self._done.pop(shard).items())]
            self._tasks.append(self._publish.remote(self._writer, shard, results))
            finished, self._tasks = ray.wait(self._tasks, num_returns=len(self._tasks), timeout=0)
            ray.get(finished)  # a full disk should stop the run now, not at its end

    def finish(self) -> None:
        ray.get(self._tasks)
