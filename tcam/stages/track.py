"""Tracking, from a video's extracted tables to its objects. It uses no words, so no bank changes what it finds.

    a chunk's clips ─ track_chunk ─▶ pieces and their instances ─ join ─▶ the table `movers`

Any worker can take any chunk. Only the joining, which is cheap, sees the whole video.
"""

from collections.abc import Sequence
from dataclasses import replace

from tcam.index.chunks import Chunks
from tcam.tracking.joining import join
from tcam.tracking.pieces import Piece, track_chunk
from tcam.tracking.segmenter import MotionSegmenter
from tcam.tracking.stored import instances_to_table, with_tracks
from tcam.types import ExtractedClip, Instance


def stage_pieces(segmenter: MotionSegmenter, chunks: Chunks, number: int) -> None:
    clips = list(chunks.clips(number))
    pieces, instances = track_chunk(clips, segmenter)
    video_id = chunks.staged.video_id
    tables = [instances_to_table(video_id, clip, own) for clip, own in zip(clips, instances, strict=True)]
    chunks.add_tracked(number, tables, [piece.as_json() for piece in pieces])


def stage_objects(chunks: Chunks) -> None:
    """Joins the pieces, once every chunk has been tracked."""
    tracks = join([Piece.from_json(values) for values in staged] for staged in chunks.tracked_pieces())
    chunks.add_movers(map(with_tracks, chunks.tracked_rows(), tracks))


def track_in_memory(segmenter: MotionSegmenter, clips: Sequence[ExtractedClip]) -> list[list[Instance]]:
    """Takes a few consecutive clips as a video of their own, and returns the instances of each."""
    pieces, instances = track_chunk(clips, segmenter)
    [tracks] = join([pieces])
    return [[replace(instance, track=tracks[place]) for place, instance in own.items()] for own in instances]
