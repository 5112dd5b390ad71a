"""Cuts one clip from a source video, and draws boxes and the time on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile, takewhile

import numpy as np
import pyarrow.compute as pc

from tcam.errors import TcamError
from tcam.export.overlay import draw_box, draw_stamp, mover_colour
from tcam.export.source import SourceVideo
from tcam.export.task import Task
from tcam.index.schemas import BOX_COLUMNS
from tcam.io.times import local_time
from tcam.types import Row
from tcam.video.types import Frame
from tcam.video.writing import store_mp4

SLACK_S = 1e-3
BOX_LASTS_S = 0.3  # or until the next tracked frame, where those are further apart


@dataclass(frozen=True)
class _Track:
    """The boxes of one finding's object."""

    caption: str
    times_s: np.ndarray
    boxes_px: np.ndarray  # (times, 4)
    lasts_s: float  # a box shows for this long before and after its time

    def box_at(self, time_s: float) -> np.ndarray | None:
        """Returns the interpolated box, or None if no box is near this time."""
        nearest_s = np.abs(self.times_s - time_s).min(initial=np.inf)
        if nearest_s <= self.lasts_s:
            return np.array([np.interp(time_s, self.times_s, edge) for edge in self.boxes_px.T])
        return None


@dataclass(frozen=True)
class Clip:
    """The part of a video that shows some findings, which all have the same span."""

    task: Task
    video: Row
    findings: list[Row]
    zone: str  # the time zone of the stamp

    def write(self, source: SourceVideo, target: str) -> tuple[float, float]:
        """Writes the clip as an MP4, and returns where it starts and ends in the source."""
        start_s = max(0.0, self.findings[0]["start_s"] - self.task.pad_s)
        end_s = min(self.video["duration_s"], self.findings[0]["end_s"] + self.task.pad_s)

        frames = dropwhile(lambda frame: frame.time_s < start_s - SLACK_S, source.frames(start_s))
        first = next(frames)  # even the briefest clip has one frame
        rest = takewhile(lambda frame: frame.time_s < end_s - SLACK_S, frames)
        drawn = self._drawn(chain([first], rest), source)
        shifted = (Frame(frame.time_s - first.time_s, frame.image) for frame in drawn)

        sound = source.sound(first.time_s, end_s)
        store_mp4(self.task.targets, target, shifted, source.fps, sound=sound)
        return first.time_s, end_s

    def _drawn(self, frames: Iterator[Frame], source: SourceVideo) -> Iterator[Frame]:
        """Yields the frames with the boxes and the time, if the task asks for them."""
        tracks = []
        if self.task.draws_box:
            tracks = [self._track(finding) for finding in self.findings]
        scale_xy = np.divide(source.size, (self.video["width"], self.video["height"]))
        box_scale = np.tile(scale_xy, 2)

        for frame in frames:
            image = frame.image
            for number, track in enumerate(tracks):
                box_px = track.box_at(frame.time_s)
                if box_px is not None:
                    image = draw_box(image, box_scale * box_px, track.caption, mover_colour(number))
            if self.task.draws_time:
                image = draw_stamp(image, self._stamp(frame.time_s))
            yield Frame(frame.time_s, image)

    def _track(self, finding: Row) -> _Track:
        if finding["entity_id"] is None:  # a still object has one box, which always shows
            box_px = [finding[name] for name in BOX_COLUMNS]
            return _Track(finding["text"], np.zeros(1), np.array([box_px]), lasts_s=np.inf)

        reach_s = self.task.pad_s + 1
        span_s = (finding["start_s"] - reach_s, finding["end_s"] + reach_s)
        rows = self.task.selection.index.rows_of("boxes", self.video, time_s=span_s)
        rows = rows.filter(pc.field("entity_id") == finding["entity_id"]).sort_by("time_s")
        if not rows:
            raise TcamError(f"The index has no boxes to draw on {self.video['uri']}. Run `tcam annotate --force`.")

        times_s = rows["time_s"].to_numpy()
        boxes_px = np.column_stack([rows[name] for name in BOX_COLUMNS])
        step_s = float(np.median(np.diff(times_s))) if len(times_s) > 1 else 0.0
        return _Track(finding["text"], times_s, boxes_px, lasts_s=max(BOX_LASTS_S, step_s))

    def _stamp(self, time_s: float) -> str:
        """Returns the clock time of a frame, if it is known, and the frame's time in the file."""
        tenths = int(10 * time_s + SLACK_S)
        minutes, tenths = divmod(tenths, 600)
        hours, minutes = divmod(minutes, 60)
        in_file = f"{hours}:{minutes:02d}:{tenths / 10:04.1f} in the file"

        clock = local_time(self.video["recorded_at"], time_s, self.zone)
        if not clock:
            return in_file
        clock_tenths = clock.microsecond // 100_000
        return f"{clock:%Y-%m-%d %H:%M:%S}.{clock_tenths} {clock:%Z}   {in_file}"
