"""What workers have finished, waiting to be numbered and published.

A segment counts its frames, clips and tracks from zero, because it cannot know how many came before it.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import numpy as np

from tcam.archive.listing import ArchiveVideo
from tcam.extraction import ExtractedClip
from tcam.storage import remove
from tcam.tables.clips import clip_from_tables, clip_to_tables
from tcam.tables.index import Row
from tcam.tables.parquet import read_table, row_groups, table_writer, write_table
from tcam.tables.schemas import CLIP_TABLES, FINDING_TABLES, PER_VIDEO_TABLES, SCHEMAS
from tcam.tables.writer import IndexWriter
from tcam.video.types import VideoInfo


@dataclass(frozen=True)
class SegmentCount:
    clips: int
    frames: int


@dataclass
class StagedVideo:
    entry: ArchiveVideo
    info: VideoInfo | None = None
    segments: dict[int, SegmentCount] = field(default_factory=dict)
    error: str | None = None


def stage_clip(writer: IndexWriter, video_id: str, segment: int, clip: ExtractedClip) -> None:
    """Until it is published, a clip's `shot` is 1 if a cut comes just before it, and else 0."""
    for table, rows in clip_to_tables(video_id, clip).items():
        write_table(f"{writer.staging}/{video_id}/{segment}-{clip.clip_id}.{table}", rows)


def publish_extraction(writer: IndexWriter, shard: int, videos: list[StagedVideo]) -> None:
    rows = [_publish_video(writer, video) | {"shard": shard} for video in videos]
    video_ids = [video.entry.video_id for video in videos]
    staged = (f"{writer.staging}/{row['video_id']}/clips" for row in rows if row["status"] == "ok")
    writer.replace_rows("clips", shard, video_ids, (part for uri in staged for part in row_groups(uri)))
    for table in FINDING_TABLES:  # what was said of a video's old pictures goes with them
        writer.replace_rows(table, shard, video_ids, [])
    _finish(writer, shard, rows)


def staged_findings(writer: IndexWriter, video: Row, table: str) -> str:
    return f"{writer.staging}/{video['video_id']}/{table}"


def publish_findings(writer: IndexWriter, shard: int, videos: list[Row]) -> None:
    if not (videos := [video for video in videos if not video["error"]]):
        return
    for table in FINDING_TABLES:
        parts = (part for video in videos for part in row_groups(staged_findings(writer, video, table)))
        writer.replace_rows(table, shard, [video["video_id"] for video in videos], parts)
    _finish(writer, shard, videos)


def _finish(writer: IndexWriter, shard: int, videos: list[Row]) -> None:
    writer.replace_videos(shard, videos)
    for video in videos:
        remove(f"{writer.staging}/{video['video_id']}")


def _publish_video(writer: IndexWriter, video: StagedVideo) -> Row:
    entry, info = video.entry, video.info
    names = ("video_id", "uri", "path", "fingerprint", "source", "recorded_at")
    row = {name: getattr(entry, name) for name in names}
    n_frames = sum(count.frames for count in video.segments.values())
    if info is None or video.error or not n_frames:
        for table in PER_VIDEO_TABLES:
            remove(writer.index.video_file(table, entry.video_id))
        return row | {"status": "failed", "error": video.error or "no frame of the video can be decoded"}

    duration_s = 0.0
    with ExitStack() as stack:
        files = {
            table: writer.replacing(table, writer.index.video_file(table, entry.video_id)) for table in PER_VIDEO_TABLES
        }
        files["clips"] = table_writer(f"{writer.staging}/{entry.video_id}/clips", SCHEMAS["clips"])
        append = {table: stack.enter_context(file) for table, file in files.items()}
        for clip in _numbered(writer, video, (info.width, info.height)):
            for table, rows in clip_to_tables(entry.video_id, clip).items():
                append[table](rows)
            duration_s = clip.end_s
    return row | {
        "status": "ok",
        "duration_s": duration_s,
        "n_frames": n_frames,
        "width": info.width,
        "height": info.height,
        "recorded_at": entry.recorded_at or info.recorded_at,
    }


def _numbered(writer: IndexWriter, video: StagedVideo, size: tuple[int, int]) -> Iterator[ExtractedClip]:
    clip_id = shot = first_frame = first_track = 0
    for segment, count in sorted(video.segments.items()):
        for number in range(count.clips):
            stem = f"{writer.staging}/{video.entry.video_id}/{segment}-{number}"
            tables = {table: read_table(f"{stem}.{table}") for table in CLIP_TABLES}
            clip = clip_from_tables(tables["clips"].to_pylist()[0], tables, size)
            shot += clip.shot
            track_ids = first_track + np.arange(len(clip.track_ids))
            yield replace(clip, clip_id=clip_id, shot=shot, frames=first_frame + clip.frames, track_ids=track_ids)
            clip_id, first_track = clip_id + 1, first_track + len(track_ids)
        first_frame += count.frames
