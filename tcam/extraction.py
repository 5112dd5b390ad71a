"""The stages that turn a clip's pixels into all that annotation will need."""

from dataclasses import dataclass

import numpy as np

from tcam.encoders.types import Encoder, Keyframe
from tcam.tracking.camera import estimate_camera
from tcam.tracking.landmarks import Landmarks
from tcam.tracking.types import MotionField, Tracker, Tracks
from tcam.video.preview import Preview
from tcam.video.types import Clip, VideoInfo

SUBPIXELS = 32  # finer than any tracker is right, and the zero bits compress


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


def track_clip(tracker: Tracker, clip: Clip, video: VideoInfo) -> MotionField:
    found = tracker.track(clip.images)
    scale = np.array([video.width / clip.images.shape[2], video.height / clip.images.shape[1]])
    tracks = Tracks((np.floor(found.xy_px * scale * SUBPIXELS) / SUBPIXELS).astype(np.float32), found.visible)
    camera, landmarks = estimate_camera(tracks, video.width, video.height), Landmarks.of(clip.images)
    for step, homography in enumerate(camera):
        camera[step] = landmarks.settle(step, homography, scale)
    return MotionField(tracks=tracks, times_s=clip.times_s, camera=camera, width=video.width, height=video.height)


def keyframe_positions(clip: Clip, keyframe_s: float) -> np.ndarray:
    """The frames at the middles of equal parts of the clip, none longer than about `keyframe_s`."""
    count = max(1, int(np.ceil((clip.end_s - clip.times_s[0]) / keyframe_s - 0.1)))
    return np.unique(((np.arange(count) + 0.5) / count * len(clip.frames)).astype(int))


def encode_keyframes(encoder: Encoder, positions: np.ndarray, images: np.ndarray) -> list[Keyframe]:
    encoded = zip(positions.tolist(), *encoder.encode_images(images), strict=True)
    return [Keyframe.quantised(*parts) for parts in encoded]
