"""videos -> segments -> clips -> tracks -> features -> tables, on Ray Data."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

import cv2
import numpy as np
import ray

from pipelines.cluster import Resources, claim_device
from pipelines.messages import Message, pack, receive, send, unpack
from pipelines.shards import ShardPublisher
from pipelines.terminal import progress
from tcam.archive.listing import ArchiveVideo
from tcam.encoders import ENCODERS
from tcam.errors import BadVideoError
from tcam.extraction import ExtractedClip, encode_keyframes, keyframe_positions, track_clip
from tcam.settings import Settings
from tcam.tables.staging import SegmentCount, StagedVideo, publish_extraction, stage_clip
from tcam.tables.writer import IndexWriter
from tcam.tracking import TRACKERS
from tcam.video.clips import Segment
from tcam.video.isolated import DecoderProcess
from tcam.video.preview import Preview


@dataclass(frozen=True)
class SegmentEnd:
    """Goes down the pipeline with a segment's clips, to say how many the driver should wait for."""

    video_id: str
    number: int
    count: SegmentCount
    error: str | None


@dataclass(frozen=True)
class ClipDone:
    video_id: str
    duration_s: float


def extract(writer: IndexWriter, entries: list[ArchiveVideo], settings: Settings) -> None:
    shard_of = writer.assign_shards({entry.video_id: entry.size for entry in entries})
    publisher = ShardPublisher(writer, shard_of, publish_extraction)
    videos = {entry.video_id: StagedVideo(entry) for entry in entries}
    segments = _plan(videos, settings)
    for video_id, video in videos.items():
        if video.error:
            publisher.add(video_id, video)

    work = [(video_id, segment) for video_id in videos for segment in segments[video_id]]
    clips_due: Counter[str] = Counter()
    with progress("Extracting", sum(segment.expected_s for _, segment in work)) as advance:
        for receipt in receive(_pipeline(writer, work, settings)) if work else ():
            video_id, video = receipt.video_id, videos[receipt.video_id]
            if isinstance(receipt, SegmentEnd):
                video.segments[receipt.number], video.error = receipt.count, video.error or receipt.error
                clips_due[video_id] += receipt.count.clips
            else:
                clips_due[video_id] -= 1
                advance(receipt.duration_s)
            if len(video.segments) == len(segments[video_id]) and not clips_due[video_id]:
                publisher.add(video_id, video)
        publisher.finish()


def _plan(videos: dict[str, StagedVideo], settings: Settings) -> dict[str, list[Segment]]:
    segments = defaultdict(list)
    entries = send([video.entry for video in videos.values()], per_block=8)
    with progress("Probing", len(videos)) as advance:
        probed = entries.map(partial(_probe, settings=settings), num_cpus=Resources.of_cluster().task_cpus)
        for video_id, planned, error in receive(probed):
            segments[video_id], videos[video_id].error = planned, error
            videos[video_id].info = planned[0].video if planned else None
            advance(1)
    return segments


def _pipeline(writer: IndexWriter, work: list[tuple[str, Segment]], settings: Settings) -> ray.data.Dataset:
    resources = Resources.of_cluster()
    clips = int(sum(max(1, segment.expected_s / settings.clip_s) for _, segment in work))
    trackers, encoders = resources.extractors(clips, neural_tracker=settings.tracker != "flow")
    return (
        send(work)
        .flat_map(partial(_decode, settings=settings), num_cpus=resources.task_cpus)
        .map(Track, fn_constructor_args=(settings,), **trackers.options())
        .map(Encode, fn_constructor_args=(settings, writer), **encoders.options())
    )


@cache
def _decoder() -> DecoderProcess:
    return DecoderProcess()


def _probe(message: Message, settings: Settings) -> Message:
    entry: ArchiveVideo = unpack(message)
    try:
        return pack((entry.video_id, [] if entry.problem else _decoder().segments(entry.uri, settings), entry.problem))
    except BadVideoError as error:
        return pack((entry.video_id, [], str(error)))


def _decode(message: Message, settings: Settings) -> Iterator[Message]:
    video_id, segment = unpack(message)
    count, reason = SegmentCount(clips=0, frames=0), None
    try:
        for clip in _decoder().clips(segment, settings):
            yield pack((video_id, segment, count.clips, clip))
            count = SegmentCount(clips=count.clips + 1, frames=clip.stop_frame)
    except BadVideoError as error:
        reason = str(error)
    yield pack(SegmentEnd(video_id, segment.number, count, reason))


class Track:
    """Passes on only the keyframes' pixels and the preview."""

    def __init__(self, settings: Settings) -> None:
        cv2.setNumThreads(1)
        device = "cpu" if settings.tracker == "flow" else claim_device()  # flow needs no torch
        self.tracker, self.keyframe_s = TRACKERS[settings.tracker](settings, device), settings.keyframe_s

    def __call__(self, message: Message) -> Message:
        if isinstance(value := unpack(message), SegmentEnd):
            return message
        video_id, segment, number, clip = value
        field = track_clip(self.tracker, clip, segment.video)
        tracked = ExtractedClip(
            clip_id=number,
            shot=int(clip.after_cut),
            frames=clip.frames,
            end_s=clip.end_s,
            track_ids=np.arange(len(field.tracks)),
            field=field,
            keyframes=[],
            preview=Preview.of(clip.images),
        )
        positions = keyframe_positions(clip, self.keyframe_s)
        return pack((video_id, segment.number, tracked, positions, clip.images[positions]))


class Encode:
    """Stages the finished clip, so that only a receipt goes to the driver."""

    def __init__(self, settings: Settings, writer: IndexWriter) -> None:
        self.encoder, self.writer = ENCODERS[settings.encoder](settings, claim_device()), writer

    def __call__(self, message: Message) -> Message:
        if isinstance(value := unpack(message), SegmentEnd):
            return message
        video_id, segment_number, clip, positions, images = value
        clip.keyframes.extend(encode_keyframes(self.encoder, positions, images))
        stage_clip(self.writer, video_id, segment_number, clip)
        return pack(ClipDone(video_id, clip.end_s - clip.field.times_s[0]))
