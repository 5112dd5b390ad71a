"""Tells whether a file with new content is still the recording that was indexed at its address.

It is if the file has grown, or has been written anew with the same pictures. It is not if another camera card has been
mounted there, or if a recorder has used the name again.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from tcam.archive.content import begins_with
from tcam.archive.types import ArchiveVideo
from tcam.config.settings import Settings
from tcam.errors import BadVideoError, DamagedError, UnreadableError
from tcam.index.previews import clip_rows, read_previews, spread
from tcam.index.reader import Index, awaits_source
from tcam.types import Row
from tcam.video.comparing import Likeness, Moment, cells_of, compare
from tcam.video.isolated import DecoderProcess
from tcam.video.types import VideoInfo

EVEN_CLIPS = 5  # of a recording that are compared: its first, its last and some between
BUSY_CLIPS = 3  # and those of its best findings, since one camera's empty pictures are all alike
LATEST_RECORDINGS = 4  # of an address, whose pictures are compared whatever their tags
SHORTER = "the file has been cut short or damaged"


def recognise(
    index: Index, settings: Settings, decoder: DecoderProcess, video: ArchiveVideo, recordings: list[Row]
) -> tuple[ArchiveVideo, Row | None]:
    """Returns the video, and the recording that it still is, if any.

    With its first three arguments filled in, this is the `Recognise` of `identify`.
    """
    for row in recordings:
        if video.size_bytes > row["size_bytes"] and begins_with(video.uri, row["size_bytes"], row["content_id"]):
            return video, row
    try:
        probed = decoder.probe(video.uri, settings)
        # Comparing every card with all the earlier ones would take longer with each.
        tag = probed.header.time_tag
        tagged_alike = [row for row in recordings[:-LATEST_RECORDINGS] if tag and row["time_tag"] == tag]
        for row in reversed(tagged_alike + recordings[-LATEST_RECORDINGS:]):
            likeness = _likeness(index, settings, decoder, probed, row)
            if likeness == Likeness.SAME:
                return video, row
            if likeness == Likeness.PART:
                return replace(video, problem=SHORTER), row
    except (BadVideoError, UnreadableError) as error:
        return replace(video, problem=str(error)), recordings[-1]
    return video, None


def _likeness(index: Index, settings: Settings, decoder: DecoderProcess, probed: VideoInfo, row: Row) -> Likeness:
    tags = {row["time_tag"], probed.header.time_tag}
    if len(tags - {None}) == 2 and not row["n_expressions"]:  # no mover could tell the two apart
        return Likeness.OTHER
    moments = _stored_moments(index, row)
    if not moments:
        return Likeness.OTHER
    frame_interval_s = row["duration_s"] / row["n_frames"]
    [likeness] = decoder.stream(settings.decode_timeout_s, compare, probed, moments, frame_interval_s)
    return likeness


def _stored_moments(index: Index, row: Row) -> list[Moment]:
    """Returns the stored frames to compare a file with. There are none if the index has lost the previews."""
    moments = []
    expected_errors = (DamagedError, FileNotFoundError) if awaits_source(row) else ()
    with suppress(*expected_errors):
        chosen = _clips_to_compare(index, row)
        previews = read_previews(index.file_of, row, [clip["clip_id"] for clip in chosen])
        for clip in chosen:
            images = previews.pop(clip["clip_id"]).images
            for time_s, image in zip(clip["times_s"], images, strict=True):
                moments.append(Moment(time_s, cells_of(image)))
    return moments


def _clips_to_compare(index: Index, row: Row) -> list[Row]:
    """Returns a few evenly spaced clips, and those in the middle of the best findings."""
    clips = clip_rows(index.file_of, row)
    findings = index.rows_of("expressions", row).select(["start_s", "end_s", "score"])
    best = findings.sort_by([("score", "descending")])[:BUSY_CLIPS]
    middles_s = (best["start_s"].to_numpy() + best["end_s"].to_numpy()) / 2
    busy = np.searchsorted(clips["start_s"].to_numpy(), middles_s, "right") - 1
    positions = set(spread(len(clips), EVEN_CLIPS))
    positions.update(busy[busy >= 0].tolist())
    return [clips.slice(position, 1).to_pylist()[0] for position in sorted(positions)]
