"""Lays the consecutive files of a camera end to end, so that a span of time can run across their breaks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from tcam.export.source import SLACK_S
from tcam.tracking.overlap import ROUNDING_S
from tcam.tracking.recordings import MAX_GAP_S, gap_s, recordings
from tcam.types import Row

Span = tuple[float, float]


@dataclass(frozen=True)
class Part:
    """A span of one file."""

    video: Row
    start_s: float
    end_s: float

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


class Timeline:
    """Files that follow or overlap each other. Its times count from the start of the first."""

    def __init__(self) -> None:
        self.videos: list[Row] = []
        self.starts_s: dict[str, float] = {}  # by the video's id

    def add(self, video: Row, start_s: float) -> None:
        self.videos.append(video)
        self.starts_s[video["video_id"]] = start_s

    def parts(self, span: Span, seen: Mapping[str, Span]) -> list[Part]:
        """Returns the parts of files that show each moment of a span once, as far as there is footage.

        `seen` has, by video id, when an object is seen. Where files overlap, one in which it is seen is preferred.
        """
        start_s, end_s = span
        near = np.flatnonzero((self._spans_s[:, 0] < end_s) & (start_s < self._spans_s[:, 1]))
        edges_s = np.concatenate([self._spans_s[near].ravel(), np.ravel(list(seen.values()))]).clip(start_s, end_s)

        parts: list[Part] = []
        for from_s, to_s in pairwise(np.unique(edges_s).tolist()):
            middle_s = (from_s + to_s) / 2
            showing = near[(self._spans_s[near, 0] <= middle_s) & (middle_s < self._spans_s[near, 1])]
            if to_s - from_s < SLACK_S or not len(showing):
                continue
            current = parts[-1].video if parts else None
            videos = [self.videos[number] for number in showing]
            video = min(videos, key=lambda video: (_distance_s(middle_s, seen, video), video is not current))
            offset_s = self.starts_s[video["video_id"]]
            if video is current:
                parts[-1] = replace(parts[-1], end_s=to_s - offset_s)
            else:
                parts.append(Part(video, max(0.0, from_s - offset_s), to_s - offset_s))
        return parts

    @cached_property
    def _spans_s(self) -> np.ndarray:
        starts_s = np.array(list(self.starts_s.values()))
        return np.column_stack([starts_s, starts_s + [video["duration_s"] for video in self.videos]])


def timelines_of(videos: list[Row]) -> dict[str, Timeline]:
    """Returns the timeline of each of these videos, by its id."""
    by_id = {video["video_id"]: video for video in videos}
    linked_to = {}
    for recording in recordings(videos):
        linked_to.update({video["video_id"]: before for before, video in recording})

    timelines: dict[str, Timeline] = {}
    # A recording ends where the picture's size changes, but a clip can go on.
    for recording in recordings(video | {"width": None, "height": None} for video in videos):
        for latest, sizeless in recording:
            video = by_id[sizeless["video_id"]]
            before = linked_to[video["video_id"]] or (latest and by_id[latest["video_id"]])
            shared_s = _shared_s(before, video) if before else None
            if before and shared_s is not None:
                timeline = timelines[before["video_id"]]
                timeline.add(video, timeline.starts_s[before["video_id"]] + before["duration_s"] - shared_s)
            else:
                timeline = Timeline()
                timeline.add(video, 0.0)
            timelines[video["video_id"]] = timeline
    return timelines


def _shared_s(before: Row, video: Row) -> float | None:
    """Returns how many seconds a file repeats of the one before, or None if it does not go on from that."""
    if video["overlap_s"]:
        frame_s = video["duration_s"] / video["n_frames"]
        return frame_s * round(video["overlap_s"] / frame_s)  # or one frame would be shown twice
    if video["recorded_at"] <= before["recorded_at"]:
        return None
    gap = gap_s(before, video)
    # No overlap is measured between pictures of two sizes, so the clocks of a named camera are believed.
    has_other_size = (before["width"], before["height"]) != (video["width"], video["height"])
    if has_other_size and video["source"] and gap < -ROUNDING_S:
        return -gap
    return 0.0 if abs(gap) <= MAX_GAP_S else None


def _distance_s(time_s: float, seen: Mapping[str, Span], video: Row) -> float:
    start_s, end_s = seen.get(video["video_id"], (np.inf, np.inf))
    return max(0.0, start_s - time_s, time_s - end_s)
