"""Takes a queue of videos through probing, extraction, annotation and publishing, a bounded round at a time.

So the newest videos reach the tables long before a backfill ends, and neither the driver nor `staging/` grows with it.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, islice
from typing import TypeVar

from pipelines.runs.executors.protocol import Executor, WorkerKilledError, WorkersLostError
from pipelines.runs.plan import ROWS_KEPT
from pipelines.runs.statistics import RunStatistics
from pipelines.runs.suspects import Suspects
from pipelines.runs.weights import store_embeddings
from pipelines.terminal import console, progress
from tcam.archive.streams import streams_to_extract
from tcam.config.settings import Settings
from tcam.errors import TcamError
from tcam.index.chunks import Chunks
from tcam.index.publishing import Publisher, Spread
from tcam.index.staging import StagedVideo
from tcam.io.storage import in_parallel, remove
from tcam.stages.annotate import Annotate
from tcam.stages.annotation_config import AnnotationConfig
from tcam.stages.extract import Probed, Receipt, assemble, probe
from tcam.stages.faults import RetryableError, guarded

# The most in a round, for each CPU. On Ray each round loads the models anew, so a smaller one would waste time.
ROUND_VIDEOS, ROUND_BYTES, ROUND_FOOTAGE_S = 128, 4 * 2**30, 600.0
HOPELESS_AFTER_FAULTS, HOPELESS_AFTER_KILLERS = 20, 3
KILLS = "it kills its worker, perhaps for want of memory"

Result = TypeVar("Result")


@dataclass
class Rounds:
    executor: Executor
    publisher: Publisher
    settings: Settings
    annotation: AnnotationConfig | None  # without it, videos are published as soon as they are extracted
    statistics: RunStatistics
    deadline: float = math.inf
    keeps_rows: bool = False  # even of a changed file that fails
    all_streams: bool = False  # whether a file's later video streams are extracted too
    _probed: dict[str, Probed] = field(default_factory=dict)  # the videos that did not fit their round
    _postponed: set[str] = field(default_factory=set)
    _in_hand: int = 0

    def work(self, videos: list[StagedVideo]) -> None:
        killers: list[StagedVideo] = []
        self._work_off(deque(videos), killers)
        # Only now, since a machine on which every worker dies must not have its videos blamed.
        failed = [each.knowing(status="failed", error=KILLS) for each in killers]
        self._publish(failed, map)

    def _work_off(self, queue: deque[StagedVideo], killers: list[StagedVideo]) -> None:
        suspects = Suspects()
        while queue:
            try:
                self._round(queue, suspects.round_size)
                suspects.survived(self._in_hand)
            except WorkersLostError as error:
                console.print(f"{error} The work that it had in hand is done again.")
                self.executor.recover()
                progress_s = sum(self.statistics.footage_s.values())
                if isinstance(error, WorkerKilledError) and suspects.died(self._in_hand, progress_s):
                    killers.append(queue.popleft())
            if len(killers) >= HOPELESS_AFTER_KILLERS and not self.statistics.has_success:
                raise TcamError(f"Workers die on each of the first {len(killers)} videos. Check the free memory.")
            self.statistics.report()
            if len(faults := self.statistics.faults) >= HOPELESS_AFTER_FAULTS and not self.statistics.has_success:
                raise TcamError(f"The first {len(faults)} videos all met a fault, such as {faults[0].reason}")
            if time.time() > self.deadline:
                return
            if queue:
                console.print(f"Videos left: {len(queue):,}")

    def _round(self, queue: deque[StagedVideo], most: int | None) -> None:
        cpus = self.executor.cpus
        self._in_hand = min(len(queue), most or int(ROUND_VIDEOS * cpus))
        self._in_hand = len(probed := self._probe(list(islice(queue, self._in_hand)), cpus))
        extracted = self._extract(probed)
        self.statistics.report()
        finished = self._annotate(extracted, self.annotation) if self.annotation else extracted
        self._publish(finished, self.executor.map)

        taken, settled = [queue.popleft() for _ in probed], {each.video_id for each in finished} | self._postponed
        unfinished = [each for each in taken if each.video_id not in settled]
        if math.isinf(self.deadline):
            self.statistics.note(RetryableError.of(each.row, "its staged work has gone", "lost") for each in unfinished)
        else:
            queue.extendleft(reversed(unfinished))
        if self.all_streams:
            self._queue_later_streams(finished, queue)

    def _queue_later_streams(self, finished: list[StagedVideo], queue: deque[StagedVideo]) -> None:
        """Only the probe of its first stream shows that a file has more."""
        published = self.publisher.videos
        later = {
            row["video_id"]: StagedVideo(first.index, row, first.extraction_id, new_clips=True)
            for first in finished
            if first.new_clips and first.video_id in published
            for row in streams_to_extract(published[first.video_id], published)
        }
        if later:
            others = [staged for staged in queue if staged.video_id not in later]
            queue.clear()
            queue.extend([*later.values(), *others])
            self.statistics.waiting |= later.keys()

    def _publish(self, videos: list[StagedVideo], spread: Spread) -> None:
        due = []
        for staged in videos:
            old = self.publisher.videos.get(staged.video_id, {})
            is_unchanged = old.get("fingerprint") in (None, staged.row["fingerprint"])
            if staged.row["status"] == "failed" and old.get("status") == "ok" and (is_unchanged or self.keeps_rows):
                self.statistics.note([RetryableError.of(staged.row, f"{staged.row['error']}; {ROWS_KEPT}")])
                remove(staged.home)
            else:
                due.append(staged)
        with self.statistics.timing("publish"):
            self.publisher.publish(due, spread=spread)
        self.statistics.count(due)

    def _probe(self, videos: list[StagedVideo], cpus: float) -> list[Probed]:
        """The first of them, as many as make a round."""
        videos = videos[: _fitting((each.row["size_bytes"] * each.new_clips for each in videos), ROUND_BYTES * cpus)]
        if unknown := [each for each in videos if each.new_clips and each.video_id not in self._probed]:
            with self.statistics.timing("probe"), progress("Probing", len(unknown)) as advance:
                for found in self._for_each(probe, unknown):
                    self._probed[found.staged.video_id] = found
                    advance(1)
        probed = [self._probed.get(each.video_id) or Probed(each, each.row["duration_s"] or 0.0) for each in videos]
        probed = probed[: _fitting((each.duration_s for each in probed), ROUND_FOOTAGE_S * cpus)]
        for each in probed:
            self._probed.pop(each.staged.video_id, None)
        return probed

    def _extract(self, probed: list[Probed]) -> list[StagedVideo]:
        """Those whose clips are all there, staged or published, and those that have failed."""
        deadline = (time.time() + self.deadline) / 2 if self.annotation else self.deadline
        with self.statistics.timing("extract"):
            if jobs := [replace(job, deadline=deadline) for each in probed for job in each.jobs]:
                if jobs[0].segment.expected_s < 2 * self.settings.segment_s:  # even a short run gets something done
                    jobs[0] = replace(jobs[0], deadline=math.inf)
                total_s = sum(job.segment.expected_s for job in jobs)
                self._follow("extract", "Extracting", total_s, self.executor.extract(self.settings, jobs))
            videos = [each.staged for each in probed if each.staged.video_id not in self._postponed]
            assembled = self._for_each(assemble, [each for each in videos if each.new_clips])
            by_id = {each.video_id: each for each in assembled if each}
        return [staged for each in videos if (staged := by_id.get(each.video_id, each)).row["status"]]

    def _annotate(self, videos: list[StagedVideo], config: AnnotationConfig) -> list[StagedVideo]:
        """Those that are finished, and those that have failed."""
        ids = config.annotation_id, config.movers_id
        chunked = [Chunks(each, *ids, self.settings.segment_s) for each in videos if each.row["status"] == "ok"]
        with self.statistics.timing("annotate"):
            if jobs := [job for left in in_parallel(Chunks.jobs, chunked) for job in left]:
                for texts, uri in config.to_embed(sentences_too=config.uses_sentences):
                    store_embeddings(self.executor, config.settings, texts, uri)
                jobs[1:] = [replace(job, deadline=self.deadline) for job in jobs[1:]]  # the first is always done
                total_s = sum(job.seconds for job in jobs)
                self._follow("annotate", "Annotating", total_s, self.executor.run(Annotate, (config,), jobs))
        failed = [each for each in videos if each.row["status"] == "failed"]
        return [*filter(None, in_parallel(Chunks.outcome, chunked)), *failed]

    def _for_each(self, step: Callable[[StagedVideo, Settings], Result], videos: list[StagedVideo]) -> Iterator[Result]:
        settings = self.settings  # a worker must not be sent `self`
        return self._sifted(self.executor.map(lambda each: guarded(each.row, step, each, settings), videos))

    def _follow(self, stage: str, label: str, total_s: float, receipts: Iterator[Receipt]) -> None:
        with progress(label, total_s) as advance:
            for seconds in self._sifted(receipts):
                self.statistics.footage_s[stage] += seconds
                advance(seconds)

    def _sifted(self, results: Iterable[Result | RetryableError]) -> Iterator[Result]:
        for result in results:
            if isinstance(result, RetryableError):
                print(result.fault or "", end="")  # reaches the terminal only with --verbose
                self._postponed.add(result.video_id)
                self.statistics.note([result])
            else:
                yield result


def _fitting(amounts: Iterable[float], room: float) -> int:
    """How many of the first fit. One always does."""
    return max(1, sum(total <= room for total in accumulate(amounts)))
