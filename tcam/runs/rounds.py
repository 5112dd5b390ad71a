"""Takes a queue of videos through probing, extraction, annotation and publishing, one bounded round at a time.

The newest videos therefore reach the tables long before a backfill ends, and neither the driver's memory nor
`staging/` grows with the size of the archive.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, islice
from typing import TypeVar

from tcam.archive.streams import streams_to_extract
from tcam.config.settings import Settings
from tcam.errors import TcamError
from tcam.index.chunks import ChunkJob, Chunks
from tcam.index.publishing import Publisher, Spread
from tcam.index.staging import StagedVideo
from tcam.io.storage import in_parallel, remove
from tcam.runs.executor import Executor, WorkerKilledError, WorkersLostError
from tcam.runs.plan import ROWS_KEPT
from tcam.runs.reporter import Reporter
from tcam.runs.statistics import RunStatistics
from tcam.runs.suspects import Suspects
from tcam.runs.weights import store_embeddings
from tcam.stages.annotate import Annotate, chunks_of
from tcam.stages.annotation_config import AnnotationConfig
from tcam.stages.extract import Probed, Receipt, SegmentJob, assemble, probe
from tcam.stages.faults import RetryableError, guarded

# The limits of a round, for each CPU. On Ray each round loads the models again, so a smaller one would waste time.
ROUND_VIDEOS = 128
ROUND_BYTES = 4 * 2**30
ROUND_FOOTAGE_S = 600.0
# Quiet footage goes so fast that the loading would take half of the time. So after a round that has taken less than
# `ROUND_WORK_S`, the next gets more footage, but at most this many times as much, since it may turn out to be busy.
ROUND_WORK_S = 600.0
MAX_ROUND_GROWTH = 6.0

# A run in which no video has succeeded gives up after this many faults, or this many videos that kill their workers.
HOPELESS_AFTER_FAULTS = 20
HOPELESS_AFTER_KILLERS = 3

KILLS = "it kills its worker, perhaps for want of memory"

Result = TypeVar("Result")


@dataclass
class Rounds:
    """Works through a queue of videos, and carries on when workers die."""

    executor: Executor
    publisher: Publisher
    settings: Settings
    annotation: AnnotationConfig | None  # without it, videos are published as soon as they are extracted
    statistics: RunStatistics
    reporter: Reporter = field(default_factory=Reporter)
    deadline: float = math.inf
    keeps_rows: bool = False  # whether a changed file that fails keeps its old rows
    all_streams: bool = False  # whether a file's later video streams are extracted too
    _probed: dict[str, Probed] = field(default_factory=dict)  # the videos that did not fit their round
    _postponed: set[str] = field(default_factory=set)
    _round_size: int = 0  # how many videos at the head of the queue the current round has taken on
    _footage_s: float = ROUND_FOOTAGE_S  # the next round's limit, for each CPU

    def work(self, videos: list[StagedVideo]) -> None:
        """Processes and publishes the videos in order, until all are done or the deadline has passed."""
        killers = self._work_off(deque(videos))
        # They are marked only now, because on a machine where every worker dies the videos are not to blame.
        failed = [staged.knowing(status="failed", error=KILLS) for staged in killers]
        self._publish(failed, map)

    def _work_off(self, queue: deque[StagedVideo]) -> list[StagedVideo]:
        """Runs one round after another, and returns the videos that were found to kill their workers."""
        killers: list[StagedVideo] = []
        suspects = Suspects()
        while queue:
            try:
                self._round(queue, suspects.round_size)
                suspects.survived(self._round_size)
            except WorkersLostError as error:
                self.reporter.message(f"{error} The work that it had in hand is done again.")
                self.executor.recover()
                progress_s = sum(self.statistics.footage_s.values())
                if isinstance(error, WorkerKilledError) and suspects.died(self._round_size, progress_s):
                    killers.append(queue.popleft())

            if len(killers) >= HOPELESS_AFTER_KILLERS and not self.statistics.has_success:
                raise TcamError(f"Workers die on each of the first {len(killers)} videos. Check the free memory.")
            self.statistics.report()
            faults = self.statistics.faults
            if len(faults) >= HOPELESS_AFTER_FAULTS and not self.statistics.has_success:
                raise TcamError(f"The first {len(faults)} videos all met a fault, such as {faults[0].reason}")

            if time.time() > self.deadline:
                break
            if queue:
                self.reporter.message(f"Videos left: {len(queue):,}")
        return killers

    def _round(self, queue: deque[StagedVideo], max_videos: int | None) -> None:
        """Processes the videos at the head of the queue. They stay in it until they have been published."""
        started = time.monotonic()
        cpus = self.executor.cpus
        # The size is set before probing too, because a worker can die there.
        self._round_size = min(len(queue), max_videos or int(ROUND_VIDEOS * cpus))
        probed = self._probe(list(islice(queue, self._round_size)), cpus)
        self._round_size = len(probed)

        extracted = self._extract(probed)
        self.statistics.report()
        finished = self._annotate(extracted, self.annotation) if self.annotation else extracted
        self._publish(finished, self.executor.map)
        done_s = sum(video.duration_s for video in probed) / cpus
        self._footage_s = next_round_footage_s(done_s, took_s=time.monotonic() - started)

        taken = [queue.popleft() for _ in probed]
        settled_ids = {staged.video_id for staged in finished} | self._postponed
        unfinished = [staged for staged in taken if staged.video_id not in settled_ids]
        if math.isinf(self.deadline):
            # No job was cut short, so something must have removed the staged files.
            lost = [RetryableError.of(staged.row, "its staged work has gone", "lost") for staged in unfinished]
            self.statistics.note(lost)
        else:
            queue.extendleft(reversed(unfinished))
        if self.all_streams:
            self._queue_later_streams(finished, queue)

    def _queue_later_streams(self, finished: list[StagedVideo], queue: deque[StagedVideo]) -> None:
        """Puts a file's other video streams at the head of the queue. Only probing its first stream reveals them."""
        published = self.publisher.videos
        later: dict[str, StagedVideo] = {}
        for first in finished:
            if first.new_clips and first.video_id in published:
                for row in streams_to_extract(published[first.video_id], published):
                    later[row["video_id"]] = StagedVideo(first.index, row, first.extraction_id, new_clips=True)
        if later:
            others = [staged for staged in queue if staged.video_id not in later]
            queue.clear()
            queue.extend(later.values())
            queue.extend(others)
            self.statistics.waiting |= later.keys()

    def _publish(self, videos: list[StagedVideo], spread: Spread) -> None:
        due = []
        for staged in videos:
            if self._keeps_old_rows(staged):
                self.statistics.note([RetryableError.of(staged.row, f"{staged.row['error']}; {ROWS_KEPT}")])
                remove(staged.home)
            else:
                due.append(staged)
        with self.statistics.timing("publish"):
            self.publisher.publish(due, spread=spread)
        self.statistics.count(due)

    def _keeps_old_rows(self, staged: StagedVideo) -> bool:
        """Returns whether the video has failed, but has good rows that the failure must not replace."""
        old_row = self.publisher.videos.get(staged.video_id, {})
        is_unchanged = old_row.get("fingerprint") in (None, staged.row["fingerprint"])
        has_newly_failed = staged.row["status"] == "failed" and old_row.get("status") == "ok"
        return has_newly_failed and (is_unchanged or self.keeps_rows)

    def _probe(self, videos: list[StagedVideo], cpus: float) -> list[Probed]:
        """Returns as many of the first videos as fit into a round, with their durations and their jobs."""
        sizes_bytes = [staged.row["size_bytes"] if staged.new_clips else 0 for staged in videos]
        videos = videos[: _count_fitting(sizes_bytes, ROUND_BYTES * cpus)]

        unprobed = [staged for staged in videos if staged.new_clips and staged.video_id not in self._probed]
        if unprobed:
            with self.statistics.timing("probe"), self.reporter.progress("Probing", len(unprobed)) as advance:
                for video in self._for_each(probe, unprobed):
                    self._probed[video.staged.video_id] = video
                    advance(1)

        probed = []
        for staged in videos:
            if staged.video_id in self._probed:
                probed.append(self._probed[staged.video_id])
            else:
                probed.append(Probed(staged, staged.row["duration_s"] or 0.0))
        durations_s = [video.duration_s for video in probed]
        probed = probed[: _count_fitting(durations_s, self._footage_s * cpus)]
        for video in probed:
            self._probed.pop(video.staged.video_id, None)
        return probed

    def _extract(self, probed: list[Probed]) -> list[StagedVideo]:
        """Returns the videos that now have all their clips, staged or published, and those that have failed."""
        with self.statistics.timing("extract"):
            jobs = self._extraction_jobs(probed)
            if jobs:
                total_s = sum(job.segment.expected_s for job in jobs)
                self._follow("extract", "Extracting", total_s, self.executor.extract(self.settings, jobs))
            videos = [video.staged for video in probed if video.staged.video_id not in self._postponed]
            to_assemble = [staged for staged in videos if staged.new_clips]
            assembled = {staged.video_id: staged for staged in self._for_each(assemble, to_assemble) if staged}
        videos = [assembled.get(staged.video_id, staged) for staged in videos]
        return [staged for staged in videos if staged.row["status"]]

    def _extraction_jobs(self, probed: list[Probed]) -> list[SegmentJob]:
        deadline = self.deadline
        if self.annotation:
            # Half of the remaining time is left for annotation.
            deadline = (time.time() + self.deadline) / 2
        jobs = []
        for video in probed:
            for job in video.jobs:
                jobs.append(replace(job, deadline=deadline))
        # A first job of ordinary length ignores the deadline, so that even a short run gets something done.
        if jobs and jobs[0].segment.expected_s < 2 * self.settings.segment_s:
            jobs[0] = replace(jobs[0], deadline=math.inf)
        return jobs

    def _annotate(self, videos: list[StagedVideo], config: AnnotationConfig) -> list[StagedVideo]:
        """Returns the videos that are now fully annotated, and those that have failed."""
        chunked_videos = [chunks_of(staged, config) for staged in videos if staged.row["status"] == "ok"]
        with self.statistics.timing("track"):
            if jobs := _jobs_of(Chunks.tracking_jobs, chunked_videos):
                self._run_chunks("track", "Tracking", jobs, config)
        with self.statistics.timing("annotate"):
            if jobs := _jobs_of(Chunks.describing_jobs, chunked_videos):
                for texts, uri in config.to_embed(sentences_too=config.uses_sentences):
                    store_embeddings(self.executor, config.settings, texts, uri, self.reporter)
                self._run_chunks("annotate", "Annotating", jobs, config)
        failed = [staged for staged in videos if staged.row["status"] == "failed"]
        annotated = [staged for staged in in_parallel(Chunks.outcome, chunked_videos) if staged]
        return annotated + failed

    def _run_chunks(self, stage: str, label: str, jobs: list[ChunkJob], config: AnnotationConfig) -> None:
        # The first job ignores the deadline, so that even a short run gets something done.
        jobs[1:] = [replace(job, deadline=self.deadline) for job in jobs[1:]]
        total_s = sum(job.seconds for job in jobs)
        self._follow(stage, label, total_s, self.executor.run(Annotate, (config,), jobs))

    def _for_each(self, step: Callable[[StagedVideo, Settings], Result], videos: list[StagedVideo]) -> Iterator[Result]:
        """Runs a step that needs no model on every video, and yields the results of those that met no error."""
        settings = self.settings  # a worker must not be sent `self`
        results = self.executor.map(lambda staged: guarded(staged.row, step, staged, settings), videos)
        return self._postpone_errors(results)

    def _follow(self, stage: str, label: str, total_s: float, receipts: Iterator[Receipt]) -> None:
        """Waits for a stage's jobs to end, and counts the seconds of footage that they report."""
        with self.reporter.progress(label, total_s) as advance:
            for seconds in self._postpone_errors(receipts):
                self.statistics.footage_s[stage] += seconds
                advance(seconds)

    def _postpone_errors(self, results: Iterable[Result | RetryableError]) -> Iterator[Result]:
        """Yields the results that are not errors. The video of an error is left for the next run."""
        for result in results:
            if isinstance(result, RetryableError):
                self.reporter.detail(result.fault or "")
                self._postponed.add(result.video_id)
                self.statistics.note([result])
            else:
                yield result


def next_round_footage_s(done_s: float, took_s: float) -> float:
    """Returns the footage for each CPU that the next round may take, from that of the last round and its time."""
    at_that_pace_s = done_s * ROUND_WORK_S / max(took_s, 1.0)
    return min(max(at_that_pace_s, ROUND_FOOTAGE_S), MAX_ROUND_GROWTH * ROUND_FOOTAGE_S)


def _jobs_of(plan: Callable[[Chunks], list[ChunkJob]], videos: list[Chunks]) -> list[ChunkJob]:
    return [job for video_jobs in in_parallel(plan, videos) for job in video_jobs]


def _count_fitting(amounts: Iterable[float], limit: float) -> int:
    """Returns how many of the first amounts fit within the limit together, and at least 1."""
    return max(1, sum(total <= limit for total in accumulate(amounts)))
