"""Cuts a video into segments, the units of work, and a segment into clips."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import cv2
import numpy as np

from tcam.config.settings import Settings
from tcam.video.config import CUTS
from tcam.video.holding import hold_unchanged, tick_of
from tcam.video.limits import require_duration
from tcam.video.probe import DECODERS
from tcam.video.shots import mark_cuts
from tcam.video.stillness import skip_stillness
from tcam.video.types import Clip, Frame, VideoInfo

LOOK_BACK_FRAMES = CUTS.flash_frames + 4  # enough to judge a cut on a segment's first frame
MIN_CLIP_FRAMES = 4  # a time-lapse gets longer clips, not clips with nothing to track
STILL_PIXELS = 1920 * 1080  # the most that the detector can magnify from


@dataclass(frozen=True)
class Segment:
    video: VideoInfo
    number: int
    start_s: float
    end_s: float  # infinite for the last one, since containers misstate their length

    @property
    def expected_s(self) -> float:
        return max(0.0, min(self.end_s, self.video.duration_s) - self.start_s)


def plan_segments(video: VideoInfo, segment_s: float) -> list[Segment]:
    spans = split_time(video.seekable_s, segment_s, video.frame_interval_s)
    return [Segment(video, number, *span) for number, span in enumerate(spans)]


def split_time(duration_s: float, length_s: float, frame_interval_s: float) -> list[tuple[float, float]]:
    """Returns spans of about this length, or longer where frames are rare. The last has no end."""
    length_s = max(length_s, 2 * MIN_CLIP_FRAMES * frame_interval_s)
    count = max(1, round(duration_s / length_s))
    starts_s = [number * length_s for number in range(count)]
    return list(pairwise([*starts_s, math.inf]))


def read_frames(segment: Segment, settings: Settings, on_damage: Callable[[float], None]) -> Iterator[Frame]:
    """Yields frames from a little before the segment. `on_damage` gets the time of each fault inside it."""
    video = segment.video
    latest_s = -math.inf

    def note_damage() -> None:
        # Ahead of the first whole picture, as after a seek or in a recording of a broadcast, faults are the rule.
        if segment.start_s <= latest_s < segment.end_s:
            on_damage(latest_s)

    look_back_s = max(0.0, segment.start_s - LOOK_BACK_FRAMES * video.frame_interval_s)
    size = video.shrunk_to(settings.frame_pixels if settings.detector == "none" else STILL_PIXELS)
    earlier: deque[Frame] = deque(maxlen=LOOK_BACK_FRAMES)  # a seek can land many seconds early
    for frame in DECODERS[video.decoder](video, size, look_back_s, note_damage):
        latest_s = frame.time_s
        require_duration(latest_s)
        if latest_s < segment.start_s:
            earlier.append(frame)
        else:
            yield from earlier
            earlier.clear()
            yield frame


def _tracked_frames(segment: Segment, settings: Settings, on_damage: Callable[[float], None]) -> Iterator[Frame]:
    """Yields the frames at the size at which they are tracked, with their stills if there is a detector."""
    shrink = partial(_shrunk, size=segment.video.shrunk_to(settings.frame_pixels))
    frames = read_frames(segment, settings, on_damage)
    if settings.skip_still:
        frames = hold_unchanged(frames, shrink, settings.fps)
    large = None
    for frame in frames:
        if frame.image is not large:
            large = frame.image
            small = shrink(large)
        yield Frame(frame.time_s, small, None if settings.detector == "none" else large)


def _shrunk(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Shrinks by halves first, since OpenCV averages areas quickly only at a whole factor."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def read_clips(
    segment: Segment, settings: Settings, on_damage: Callable[[float], None] = lambda time_s: None
) -> Iterator[Clip]:
    """Streams the segment's clips."""
    clips = _whole_clips(segment, settings, on_damage)
    return skip_stillness(clips) if settings.skip_still else clips


def _whole_clips(segment: Segment, settings: Settings, on_damage: Callable[[float], None]) -> Iterator[Clip]:
    """Yields the clips. The last one of a shot lasts from half to one and a half times `clip_s`."""
    sampled: list[tuple[int, Frame]] = []
    number = 0
    last_tick = -1
    last_still = -1
    after_cut = False
    end_s = 0.0
    for frame, is_cut in mark_cuts(_tracked_frames(segment, settings, on_damage)):
        if frame.time_s < segment.start_s:
            continue
        if frame.time_s >= segment.end_s:
            end_s = frame.time_s
            break
        if is_cut:
            if sampled:
                yield _clip(sampled, number, frame.time_s, after_cut)
            sampled = []
            after_cut = True
        tick = tick_of(frame, settings.fps)
        if tick > last_tick or not sampled:
            still = math.floor((frame.time_s + 0.25 / settings.fps) / settings.detector_s)
            keeps_still = still > last_still or not sampled
            sampled.append((number, frame if keeps_still else Frame(frame.time_s, frame.image)))
            last_tick = tick
            last_still = still
            split = _split_point([kept.time_s for _, kept in sampled], settings.clip_s)
            if split:
                next_number, next_frame = sampled[split]
                yield _clip(sampled[:split], next_number, next_frame.time_s, after_cut)
                sampled = sampled[split:]
                after_cut = False
        number += 1
        end_s = frame.time_s + segment.video.frame_interval_s
    if sampled:
        yield _clip(sampled, number, end_s, after_cut)


def _split_point(times_s: list[float], clip_s: float) -> int:
    """Returns how many of these frames make a clip and leave enough for another, or 0 while too few have come."""
    if times_s[-1] - times_s[0] < 1.5 * clip_s:
        return 0
    split = max(MIN_CLIP_FRAMES, int(np.searchsorted(times_s, times_s[0] + clip_s - 1e-3)))
    return split if len(times_s) - split >= MIN_CLIP_FRAMES else 0


def _clip(sampled: list[tuple[int, Frame]], stop_frame: int, end_s: float, after_cut: bool) -> Clip:
    return Clip(
        frames=np.array([number for number, _ in sampled]),
        times_s=np.array([frame.time_s for _, frame in sampled]),
        pictured=range(len(sampled)),
        images=np.stack([frame.image for _, frame in sampled]),
        stop_frame=stop_frame,
        end_s=end_s,
        after_cut=after_cut,
        stills={at: frame.still for at, (_, frame) in enumerate(sampled) if frame.still is not None},
    )
