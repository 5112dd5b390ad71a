"""Consecutive clips with no cut between them, as one run of frames. A frame is its place in that run."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from tcam import boxes
from tcam.models.points.camera import carry, fit_step
from tcam.types import ExtractedClip

MIN_WEIGHT = 0.05  # of a point that does not move, against one that does


@dataclass(frozen=True)
class Step:
    """The points that are seen on both sides of a step from one frame to the next."""

    before_px: np.ndarray  # (P, 2)
    after_px: np.ndarray
    moving: np.ndarray  # (P,) probabilities


class Shot:
    def __init__(self, clips: Sequence[ExtractedClip], moving: Sequence[np.ndarray]) -> None:
        """`moving` has, for each clip, the probability that each of its point tracks moves."""
        self.clips = clips
        self.moving = moving
        self.size = clips[0].field.size
        self.times_s = np.concatenate([clip.field.times_s for clip in clips])
        self.is_sparse = any(clip.field.is_sparse for clip in clips)
        self.spans: list[range] = []
        self.steps: list[Step] = []
        self._places: list[tuple[ExtractedClip, int]] = []
        camera = []
        for number, clip in enumerate(clips):
            if number:  # no point track goes from one clip to the next
                self.steps.append(Step(np.zeros((0, 2)), np.zeros((0, 2)), np.zeros(0)))
                camera.append(_camera_between(clips[number - 1], clip)[None])
            self.spans.append(range(len(self._places), len(self._places) + len(clip.frames)))
            self._places += [(clip, at) for at in range(len(clip.frames))]
            camera.append(clip.field.camera)
            xy = clip.field.tracks.xy_px
            for at, seen in enumerate(clip.field.tracks.stepped.T):
                self.steps.append(Step(xy[seen, at], xy[seen, at + 1], moving[number][seen]))
        self.searched = np.array(
            [span[at] for clip, span in zip(clips, self.spans, strict=True) for at in clip.detections]
        )
        self.camera = np.concatenate(camera).astype(float)
        is_active = [
            not len(step.moving) or self.is_sparse or (step.after_px != step.before_px).any() for step in self.steps
        ]
        # A clock that all but stops while nothing in the picture moves.
        self.active_s = np.concatenate([[0], (np.diff(self.times_s) * np.where(is_active, 1, 1e-3)).cumsum()])
        self._backward = np.linalg.pinv(self.camera)

    def __len__(self) -> int:
        return len(self.times_s)

    def patch(self, frame: int, box_px: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Returns what a box shows of the preview, in this width and height."""
        clip, at = self._places[frame]
        return cv2.resize(clip.preview.images[at][clip.window_of(box_px)], size, interpolation=cv2.INTER_AREA)

    def camera_shifts(self, first: int, boxes_px: np.ndarray) -> np.ndarray:
        """Takes boxes on consecutive frames, and returns how far the scene under them has shifted since the first."""
        centres = boxes.centres(boxes_px[:-1])
        steps_px = carry(self.camera[first : first + len(centres)], centres) - centres
        return np.concatenate([np.zeros((1, 2)), steps_px.cumsum(axis=0)])

    def follow_scene(self, frames: np.ndarray, xy: np.ndarray, to_frames: np.ndarray) -> np.ndarray:
        """Returns where each place of the scene is on a later frame."""
        xy = xy.astype(float)
        far_px = 10 * max(self.size)  # what passes behind the camera would go to infinity
        for step in np.flatnonzero((self.camera != np.eye(3)).any(axis=(1, 2))):
            is_under_way = (frames <= step) & (step < to_frames)
            xy[is_under_way] = carry(self.camera[step], xy[is_under_way]).clip(-far_px, far_px)
        return xy

    def follow_points(self, frame: int, boxes_px: np.ndarray, way: int, count: int) -> np.ndarray:
        """Carries (K, 4) boxes by the points in them, forward for 1 and backward for -1. Returns (K, count + 1, 4).

        A box with no points keeps its velocity in the scene. At the end of the shot, the boxes stay where they are.
        """
        path = [boxes_px]
        own_px = np.zeros((len(boxes_px), 2))
        for now in range(frame, frame + way * count, way):
            if not 0 <= now + way < len(self):
                path.append(path[-1])
                continue
            number = min(now, now + way)
            step = self.steps[number]
            start_px, end_px = (step.before_px, step.after_px)[::way]
            camera = self.camera[number] if way > 0 else self._backward[number]
            found_px, has_points = _typical_steps(path[-1], start_px, end_px - carry(camera, start_px), step.moving)
            own_px = np.where(has_points[:, None], found_px, own_px)
            centres = boxes.centres(path[-1])
            path.append(path[-1] + np.tile(carry(camera, centres) - centres + own_px, 2))
        return np.stack(path, axis=1)


def _typical_steps(
    boxes_px: np.ndarray, xy: np.ndarray, steps_px: np.ndarray, moving: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the weighted median step in each box, and whether the box has any points.

    The points that move and those near the middle count most, since the others may be on the scene behind.
    """
    is_inside = boxes.contains(boxes_px[:, None], xy)
    used = is_inside.any(axis=0)
    if not used.any():
        return np.zeros((len(boxes_px), 2)), np.zeros(len(boxes_px), bool)
    weights = boxes.centrality(boxes_px[:, None], xy[used]) * is_inside[:, used] * (moving[used] + MIN_WEIGHT)
    medians = []
    for values in steps_px[used].T:
        order = np.argsort(values)
        sums = weights[:, order].cumsum(axis=1)
        medians.append(values[order][(sums >= sums[:, -1:] / 2).argmax(axis=1)])
    return np.column_stack(medians), is_inside.sum(axis=1) > 0


def _camera_between(earlier: ExtractedClip, later: ExtractedClip) -> np.ndarray:
    """Returns the homography from the last frame of one clip to the first of the next, by their previews."""
    steps = np.concatenate([earlier.field.camera[-1:], later.field.camera[:1]])
    if np.allclose(steps, np.eye(3), atol=1e-4) or earlier.preview.size != later.preview.size:
        return np.eye(3)
    before = cv2.cvtColor(earlier.preview.images[-1], cv2.COLOR_RGB2GRAY)
    after = cv2.cvtColor(later.preview.images[0], cv2.COLOR_RGB2GRAY)
    corners = cv2.goodFeaturesToTrack(before, maxCorners=400, qualityLevel=0.01, minDistance=8)
    if corners is None:
        return np.eye(3)
    moved, is_found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy())
    scale = np.divide(later.field.size, later.preview.size)
    return fit_step(corners[is_found > 0] * scale, moved[is_found > 0] * scale, *later.field.size)
