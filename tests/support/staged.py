"""Brings made-up videos into an index through the real staging and publishing, with no Ray and no model."""

from collections import Counter
from functools import cache

import numpy as np

from tcam.archive.changes import find_changes
from tcam.archive.types import ArchiveVideo
from tcam.config.settings import Settings
from tcam.index.assembly import Assembly, SegmentEnd
from tcam.index.chunks import Chunks
from tcam.index.parquet import read_table
from tcam.index.publishing import Publisher
from tcam.index.schemas import CLIP_TABLES, FINDING_TABLES, SCHEMAS
from tcam.index.staging import StagedVideo
from tcam.index.writer import writing
from tcam.io.storage import digest, read_bytes
from tcam.types import Detections, ExtractedClip, Keyframe, MotionField, Tracks
from tcam.video.preview import encode_preview
from tcam.video.types import VideoInfo

CLIP_S = 60.0  # so three clips make a long video, which has files of its own

_rows_by_content = {}  # most files are the same in many copies of an index


@cache
def _preview(grey, frames):
    return encode_preview(np.full((frames, 16, 16, 3), grey, np.uint8))


def random_clip(count, frames, clip_id=0, after_cut=False, start_s=0.0, objects=1):
    rng = np.random.default_rng([count, frames])
    visible = rng.random((count, frames)) < 0.6
    tracks = Tracks(rng.random((count, frames, 2), np.float32) * visible[..., None], visible)
    camera = rng.random((frames - 1, 3, 3), np.float32) + np.eye(3, dtype=np.float32)
    return ExtractedClip(
        clip_id=clip_id,
        shot=int(after_cut),
        frames=2 * np.arange(frames) + 10 * clip_id,
        end_s=start_s + CLIP_S,
        track_ids=np.arange(count),
        field=MotionField(tracks=tracks, times_s=start_s + np.arange(frames) / 12, camera=camera, width=64, height=48),
        keyframes=[Keyframe.quantised(frames // 2, np.ones(3, np.float32), rng.normal(size=(2, 4, 3)))],
        preview=_preview(count % 256, frames),
        detections={
            frames - 1: Detections(rng.random((objects, 4), np.float32), np.full(objects, "dog"), np.ones(objects))
        },
    )


def extracted(staged, segments, settings=None):
    """`segments` has a list of clips for each. With none, the video fails."""
    assembly, length_s = Assembly(staged), Settings().segment_s * len(segments)
    video = VideoInfo(
        uri="", decoder="", width=64, height=48, frame_interval_s=1, seekable_s=length_s, duration_s=length_s
    )
    if not assembly.outcome():
        assembly.note_probe(video)
        for segment in assembly.to_do(video, Settings()):
            for clip in (clips := segments[segment.number] if segments else []):
                assembly.add_clip(segment.number, clip)
            assembly.end_segment(segment.number, SegmentEnd(clips=len(clips), frames=10 * len(clips)))
    return assembly.assemble(settings or Settings())


def annotated(staged, annotation_id):
    """Gives a video one row in each table of findings for each of its clips."""

    def findings(clips):
        for clip, _ in clips:
            name = f"{staged.video_id} {clip.clip_id}"
            row = {"video_id": staged.video_id, "uri": staged.row["uri"], "entity_id": name, "expression_id": name}
            row |= {"score": 0.5, "annotation_id": annotation_id, "text": "dog running", "start_s": 0.0, "end_s": 1.0}
            row |= {"label": name}
            yield from ((table, [row]) for table in FINDING_TABLES)

    chunks = Chunks(staged, annotation_id, "model", 1000, has_tracker=False)
    if not chunks.outcome():
        for number in chunks.to_describe():
            chunks.add_described(number, [None for _ in chunks.clips(number)])
        chunks.finish(findings(chunks.described()))
    return chunks.outcome()


def listed(video_id, clips, folder="/archive"):
    return ArchiveVideo(
        video_id=video_id, uri=f"{folder}/{video_id}", path=video_id, size_bytes=1, fingerprint=str(clips)
    )


def bring(index, videos, annotation_id="old"):
    """Makes the index hold just these, as a pruning run does. Each value is a number of clips, of one track each."""
    with writing(index) as writer:
        writer.record(settings={})
        writer.update_tables()
        indexed = index.videos()
        changes = find_changes("/archive", [listed(*pair) for pair in videos.items()], indexed)
        staged_videos = [
            extracted(
                StagedVideo(index, row, "staged", new_clips=True),
                [[random_clip(1, 2, start_s=CLIP_S * number)] for number in range(videos[row["video_id"]])],
            )
            for row in changes.to_extract
        ]
        kept = videos.keys() - {staged.video_id for staged in staged_videos}
        stale = [row for row in indexed if row["status"] == "ok" and row["annotation_id"] != annotation_id]
        staged_videos += [StagedVideo(index, row, "staged") for row in stale if row["video_id"] in kept]
        staged_videos = [
            annotated(staged, annotation_id) if staged.row["status"] == "ok" else staged for staged in staged_videos
        ]
        Publisher(writer, indexed).publish(staged_videos, [row for row in indexed if row["video_id"] not in videos])


def rows(index, table):
    found = (dict(row) for uri in index.files(table) for row in _rows_in(uri, table))
    return sorted(found, key=lambda row: row["video_id"])


def _rows_in(uri, table):
    if (key := (SCHEMAS[table], digest(read_bytes(uri)))) not in _rows_by_content:
        _rows_by_content[key] = read_table(uri, SCHEMAS[table]).to_pylist()
    return _rows_by_content[key]


def assert_same(tables, expected):
    """Names the columns that differ. In CI, pytest would spend many minutes on the difference of whole tables."""
    assert {name: len(tables[name]) for name in tables} == {name: len(expected[name]) for name in expected}
    pairs = ((name, row, other) for name in expected for row, other in zip(tables[name], expected[name], strict=True))
    differing = {f"{name}.{column}" for name, row, other in pairs for column in row if row[column] != other[column]}
    assert not differing, differing


def assert_readable(index):
    """What a reader may count on at any moment."""
    videos = rows(index, "videos")
    assert len({video["video_id"] for video in videos}) == len(videos)
    for table in (*CLIP_TABLES, *FINDING_TABLES):
        found, key = (
            rows(index, table),
            next(name for name in ("clip_id", "expression_id", "entity_id", "label") if name in SCHEMAS[table].names),
        )
        assert len({(row["video_id"], row[key]) for row in found}) == len(found), table
        counts = Counter(row["video_id"] for row in found)
        for video in videos:
            if video["status"] == "ok" and (table in CLIP_TABLES or video["annotation_id"]):
                assert counts[video["video_id"]] == int(video["fingerprint"]), (table, video["video_id"])
                ids = {
                    row.get("annotation_id", video["annotation_id"])
                    for row in found
                    if row["video_id"] == video["video_id"]
                }
                assert ids == {video["annotation_id"]}
