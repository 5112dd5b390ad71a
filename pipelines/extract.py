"""videos -> segments -> clips -> tracks -> features -> staged tables, on Ray Data."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import cv2
import pyarrow as pa

from pipelines.cluster import Resources, claim_device
from pipelines.messages import Message, batch_of, pack, send, unpack
from pipelines.nodes import on_workers, watched
from pipelines.setbacks import Setback, guarded
from pipelines.terminal import progress
from tcam.encoders import ENCODERS
from tcam.errors import BadVideoError, UnreadableError
from tcam.extraction import ExtractedClip, TrackedClip, encode_keyframes, track_clip
from tcam.settings import Settings
from tcam.tables.assembly import Assembly, SegmentEnd
from tcam.tables.drafts import Draft
from tcam.tracking import TRACKERS
from tcam.video.clips import Segment
from tcam.video.isolated import DecoderProcess
from tcam.video.serving import Damage

QUEUED_BYTES_PER_CPU = 64 * 2**20  # decoding outruns the models, and would fill Ray's object store with frames
CLIPS_IN_A_GPU_BATCH = 8  # of any videos. A CPU gains little, and its last bits would depend on a clip's company


@dataclass(frozen=True)
class Plan:
    """What is left to do of a video."""

    draft: Draft
    duration_s: float = 0.0
    segments: list[Segment] = field(default_factory=list)


@dataclass(frozen=True)
class Job:
    draft: Draft
    segment: Segment
    deadline: float

    @property
    def is_late(self) -> bool:
        return time.time() > self.deadline


def probe(drafts: list[Draft], settings: Settings) -> Iterator[Plan | Setback]:
    with progress("Probing", len(drafts)) as advance:
        for result in on_workers(lambda draft: guarded(draft.row, lambda: _plan(draft, settings)), drafts, per_task=4):
            advance(1)
            yield result


def extract(plans: list[Plan], settings: Settings, deadline: float) -> Iterator[float | Setback]:
    """Stages clips, and gives the length of each."""
    jobs = [Job(plan.draft, segment, deadline) for plan in plans for segment in plan.segments]
    if not jobs:
        return
    if jobs[0].segment.expected_s < 2 * settings.segment_s:  # however little time a run has, it gets something done
        jobs[0] = Job(jobs[0].draft, jobs[0].segment, math.inf)
    resources = Resources.of_cluster()
    clips = int(sum(max(1, job.segment.expected_s / settings.clip_s) for job in jobs))
    trackers, encoders = resources.extractors(clips, neural_tracker=settings.tracker != "flow")
    batches: dict[str, Any] = {"batch_size": CLIPS_IN_A_GPU_BATCH if encoders.gpus else 1, "batch_format": "pyarrow"}
    receipts = (
        send(jobs)
        .flat_map(partial(_decode, settings=settings), num_cpus=resources.task_cpus)
        .flat_map(Track, fn_constructor_args=(settings,), **trackers.options())
        .map_batches(Encode, fn_constructor_args=(settings,), **batches, **encoders.options())
    )
    options = receipts.context.execution_options
    options.resource_limits = options.resource_limits.copy(object_store_memory=QUEUED_BYTES_PER_CPU * resources.cpus)
    with progress("Extracting", sum(job.segment.expected_s for job in jobs)) as advance:
        for receipt in watched(receipts):
            advance(0 if isinstance(receipt, Setback) else receipt)
            yield receipt


def assemble(drafts: list[Draft], settings: Settings) -> Iterator[Draft | Setback]:
    """Leaves out the videos that lack a piece."""
    results = on_workers(lambda draft: guarded(draft.row, lambda: Assembly(draft).assemble(settings)), drafts)
    return filter(None, results)


@cache
def _decoder() -> DecoderProcess:
    return DecoderProcess()


def _plan(draft: Draft, settings: Settings) -> Plan:
    assembly = Assembly(draft)
    if outcome := assembly.outcome():
        return Plan(draft, outcome.row["duration_s"] or 0.0)
    if (video := assembly.probed()) is None:
        try:
            assembly.note_probe(video := _decoder().probe(draft.row["uri"], settings))
        except BadVideoError as error:
            assembly.fail(str(error))
            return Plan(draft)
    return Plan(draft, video.duration_s, assembly.to_do(video, settings))


def _decode(message: Message, settings: Settings) -> Iterator[Message]:
    job: Job = unpack(message)
    assembly = Assembly(job.draft)
    if job.is_late or assembly.outcome():  # a file that has hung one decoder gets no other
        return
    done, clips, frames, damaged_at_s = assembly.clips_done(job.segment.number), 0, 0, None
    try:
        for item in _decoder().clips(job.segment, settings):
            if job.is_late:
                return
            if isinstance(item, Damage):
                damaged_at_s = item.first_s
                continue
            if clips not in done:
                yield pack((job, clips, item))
            clips, frames = clips + 1, item.stop_frame
    except BadVideoError as error:
        assembly.fail(str(error))
    except UnreadableError as error:
        yield pack(Setback.of(job.draft.row, str(error)))
    else:
        assembly.end_segment(job.segment.number, SegmentEnd(clips=clips, frames=frames, damaged_at_s=damaged_at_s))


class Track:
    """Hands setbacks on, and drops what comes too late."""

    def __init__(self, settings: Settings) -> None:
        cv2.setNumThreads(1)
        device = "cpu" if settings.tracker == "flow" else claim_device()  # flow needs no torch
        self.tracker, self.settings = TRACKERS[settings.tracker](settings, device), settings

    def __call__(self, message: Message) -> Iterator[Message]:
        if isinstance(value := unpack(message), Setback):
            yield message
            return
        job, number, clip = value
        if not job.is_late:
            track = partial(track_clip, self.tracker, clip, job.segment.video, self.settings, number)
            yield pack(guarded(job.draft.row, lambda: (job, track())))


class Encode:
    """Stages the finished clips, so that only their lengths go to the driver."""

    def __init__(self, settings: Settings) -> None:
        self.encoder = ENCODERS[settings.encoder](settings, claim_device())

    def __call__(self, batch: pa.Table) -> pa.Table:
        values = list(map(unpack, batch.to_pylist()))
        setbacks = [value for value in values if isinstance(value, Setback)]
        due = [value for value in values if not (isinstance(value, Setback) or value[0].is_late)]
        return batch_of([*setbacks, *self._stage(due)] if due else setbacks)

    def _stage(self, due: list[tuple[Job, TrackedClip]]) -> list[float | Setback]:
        clips = guarded(due[0][0].draft.row, lambda: encode_keyframes(self.encoder, [clip for _, clip in due]))
        if isinstance(clips, Setback):  # one by one, the fault falls on the right video
            return [clips] if len(due) == 1 else [receipt for each in due for receipt in self._stage([each])]
        return [guarded(job.draft.row, partial(_keep, job, clip)) for (job, _), clip in zip(due, clips, strict=True)]


def _keep(job: Job, clip: ExtractedClip) -> float:
    Assembly(job.draft).add_clip(job.segment.number, clip)
    return float(clip.end_s - clip.field.times_s[0])
