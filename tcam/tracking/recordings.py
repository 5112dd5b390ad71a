"""Sorts videos into recordings: the files of one camera that follow or overlap each other."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from tcam.io.storage import composed
from tcam.types import Row

MAX_GAP_S = 2.0  # between files that follow each other, since their clock times are mostly rounded to a second

# Each video in the order of time, after the one that it goes on from. That is the one before it which ends last.
Recording = list[tuple[Row | None, Row]]


def recordings(videos: Iterable[Row]) -> Iterator[Recording]:
    """Where no source is known, a folder stands for a camera. A video with no time is a recording by itself."""
    cameras = defaultdict(list)
    for video in videos:
        if video["recorded_at"]:
            camera = composed(video["source"] or posixpath.dirname(video["uri"]))
            cameras[camera, video["stream"] or 0, video["width"], video["height"]].append(video)
        else:
            yield [(None, video)]
    for own in cameras.values():
        own.sort(key=lambda video: (video["recorded_at"], video["path"]))
        furthest = own[0]
        recording: Recording = [(None, furthest)]
        for video in own[1:]:
            if gap_s(furthest, video) > MAX_GAP_S:
                yield recording
                recording = [(None, video)]
            else:
                recording.append((furthest, video))
            furthest = max(furthest, video, key=_ended_at)
        yield recording


def gap_s(before: Row, video: Row) -> float:
    """By the files' clock times. It is negative where they overlap."""
    return (video["recorded_at"] - before["recorded_at"]).total_seconds() - before["duration_s"]


def _ended_at(video: Row) -> datetime:
    return video["recorded_at"] + timedelta(seconds=video["duration_s"])
