"""The stages that turn a clip's pixels into all that annotation will need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tcam.encoders.types import Encoder, Keyframe
from tcam.settings import Settings
from tcam.tracking.camera import estimate_camera
from tcam.tracking.landmarks import Landmarks
from tcam.tracking.stillness import active_frames, held_still, nearest_active, still_grid
from tcam.tracking.types import MotionField, Tracker, Tracks
from tcam.video.preview import Preview
from tcam.video.types import Clip, VideoInfo

SUBPIXELS = 64  # of a tracked pixel, at least. The zero bits compress; any coarser, slow movers fall apart


@dataclass(frozen=True, kw_only=True)
class ExtractedClip:
    """A clip as the tables hold it."""

    clip_id: int
    shot: int
    frames: np.ndarray  # (T,)
    end_s: float
    track_ids: np.ndarray  # (N,)
    field: MotionField
    keyframes: list[Keyframe]
    preview: Preview


@dataclass(frozen=True)
class TrackedClip:
    """All but the keyframes' tokens. Of the full pictures, it keeps only theirs."""

    clip: ExtractedClip
    positions: np.ndarray
    images: np.ndarray


def track_clip(tracker: Tracker, clip: Clip, video: VideoInfo, settings: Settings, number: int) -> TrackedClip:
    """Tracks count from zero, and `shot` is 1 if a cut comes just before the clip."""
    active = active_frames(clip.images, clip.times_s) if settings.skip_still else range(len(clip.frames))
    field, positions = _motion_field(tracker, clip, video, active), _keyframe_positions(clip, active, settings)
    extracted = ExtractedClip(
        clip_id=number,
        shot=int(clip.after_cut),
        frames=clip.frames,
        end_s=clip.end_s,
        track_ids=np.arange(len(field.tracks)),
        field=field,
        keyframes=[],
        preview=Preview.of(clip.images[nearest_active(active, len(clip.frames))]),
    )
    return TrackedClip(extracted, positions, clip.images[positions])


def encode_keyframes(encoder: Encoder, clips: Sequence[TrackedClip]) -> list[ExtractedClip]:
    """In one batch."""
    encoded = zip(*encoder.encode_images([image for each in clips for image in each.images]), strict=True)
    return [
        replace(each.clip, keyframes=[Keyframe.quantised(at, *next(encoded)) for at in each.positions.tolist()])
        for each in clips
    ]


def _motion_field(tracker: Tracker, clip: Clip, video: VideoInfo, active: range) -> MotionField:
    frames, height, width, _ = clip.images.shape
    scale, images = np.array([video.width / width, video.height / height]), clip.images[active.start : active.stop]
    found = tracker.track(images) if active else still_grid(frames, width, height)
    step_px = 2 ** np.floor(np.log2(scale.min() / SUBPIXELS) + 0.1)
    tracks = Tracks((np.floor(found.xy_px * (scale / step_px)) * step_px).astype(np.float32), found.visible)
    camera = np.tile(np.eye(3, dtype=np.float32), (frames - 1, 1, 1))
    if active:
        landmarks = Landmarks.of(images)
        for step, homography in enumerate(estimate_camera(tracks, video.width, video.height)):
            camera[active.start + step] = landmarks.settle(step, homography, scale)
        tracks = held_still(tracks, active, frames)
    return MotionField(tracks=tracks, times_s=clip.times_s, camera=camera, width=video.width, height=video.height)


def _keyframe_positions(clip: Clip, active: range, settings: Settings) -> np.ndarray:
    """The middles of equal parts of the active frames, none longer than about `keyframe_s`. A still clip has one."""
    if not active:
        return np.array([len(clip.frames) // 2])
    length_s = [*clip.times_s, clip.end_s][active.stop] - clip.times_s[active.start]
    count = max(1, int(np.ceil(length_s / settings.keyframe_s - 0.1)))
    return active.start + np.unique(((np.arange(count) + 0.5) / count * len(active)).astype(int))
