"""Chooses where the detector looks in a picture: at all of it, or at a magnified area of motion.

A crowd is searched again in quarters, since DETR finds at most 100 objects in a picture, and misses many before that.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from tcam import boxes
from tcam.models.detectors import Detector
from tcam.models.detectors.config import DETECTION
from tcam.models.points.camera import scene_steps_px
from tcam.models.points.camera_motion import describe_camera
from tcam.types import Detections, MotionField


class Windows:
    """`stills` are a clip's pictures by position. Boxes are in the video's pixels, of which a still may have fewer."""

    def __init__(self, detector: Detector, field: MotionField, stills: Mapping[int, np.ndarray]) -> None:
        self.detector, self.field, self.stills = detector, field, stills
        self.picture, self.steps_px = np.array([0, 0, *field.size], float), scene_steps_px(field)
        self.moving_xy = {at: _moving_points(field, self.steps_px, at) for at in stills}
        self.camera_is_fixed = describe_camera(field).words in ("still", "shakes")
        self._whole: dict[int, Detections] = {}  # what all of the detector's pixels have shown

    def whole(self, positions: Collection[int], zoom: float | None = None) -> dict[int, Detections]:
        """`zoom` is the detector's pixels for each of the video's. Without it, it uses all that it has."""
        found = self._detect({at: self.picture for at in sorted(positions) if at not in self._whole}, zoom)
        self._whole |= {} if zoom else found
        return {at: (found | self._whole)[at] for at in positions}

    def around_motion(self, positions: Collection[int], zoom: float | None = None) -> dict[int, Detections]:
        """In a window where the motion fits one, and else in the whole picture."""
        windows = {at: _window(self.field, self.moving_xy[at]) for at in positions}
        most = DETECTION.max_window_share * boxes.areas(self.picture)
        small = {at: each for at, each in windows.items() if boxes.areas(each) < most}
        found: dict[int, list[Detections]] = {at: [] for at in positions}
        whole = {at for at in positions if at in self._whole or at not in small}
        for at, seen in self._detect(small, zoom).items():
            cut = _is_cut_off(seen.boxes_px, small[at], self.picture)
            found[at].append(seen[~cut])
            if boxes.contains(seen.boxes_px[cut, None], self.moving_xy[at]).any(axis=0).mean() > 0.5:
                whole.add(at)  # what moves is a part of something larger
        for at, seen in self.whole(whole, zoom).items():
            found[at].append(seen)
        return {at: without_duplicates(Detections.joined(each)) for at, each in found.items()}

    def with_crowds(self, found: dict[int, Detections]) -> dict[int, Detections]:
        for at in sorted(self._whole):
            if self._is_crowded(before := found[at], self.moving_xy[at]):
                seen = ((quarter, self._detect({at: quarter})[at]) for quarter in _quarters(self.field))
                parts = [each[~_is_cut_off(each.boxes_px, quarter, self.picture)] for quarter, each in seen]
                found = found | {at: without_duplicates(Detections.joined([before, *parts]))}
                if len(found[at]) - len(before) < DETECTION.crowd_gain:
                    break  # it was only leaves or water that moved
        return found

    def _is_crowded(self, found: Detections, moving_xy: np.ndarray) -> bool:
        """The detector has found very many objects, or has found some and missed many more spots of motion."""
        if len(found) >= DETECTION.crowd_boxes:
            return True
        if len(found) < DETECTION.crowd_gain or not self.camera_is_fixed:
            return False  # those spots are then snow, or parallax
        missed = moving_xy[~boxes.contains(found.boxes_px[:, None], moving_xy).any(axis=0)]
        cell_px = DETECTION.spot_units * self.field.unit_px
        cells, _ = np.histogramdd(missed, [np.arange(0, side + cell_px, cell_px) for side in self.field.size])
        spots = ndimage.label(cells, np.ones((3, 3)))[1]
        return bool(spots >= DETECTION.crowd_spots and 2 * len(missed) > len(moving_xy))

    def _detect(self, windows: dict[int, np.ndarray], zoom: float | None = None) -> dict[int, Detections]:
        if not windows:
            return {}
        size, least = self.field.size, DETECTION.min_pixel_share * self.detector.pixels
        pixels = round(max(least, zoom**2 * max(map(boxes.areas, windows.values())))) if zoom else None
        scale = np.tile(np.divide(next(iter(self.stills.values())).shape[1::-1], size), 2)
        corners = {at: np.rint(window * scale).astype(int) for at, window in windows.items()}
        crops = [self.stills[at][y0:y1, x0:x1] for at, (x0, y0, x1, y1) in corners.items()]
        found = map(without_duplicates, self.detector.detect(crops, pixels))
        return {
            at: replace(seen, boxes_px=boxes.clipped((seen.boxes_px + np.tile(corner[:2], 2)) / scale, size))
            for (at, corner), seen in zip(corners.items(), found, strict=True)
        }


def without_duplicates(found: Detections) -> Detections:
    """Non-maximum suppression, whatever the labels. The surest come first."""
    found = found[np.argsort(-found.scores, kind="stable")]
    overlaps, kept = boxes.iou(found.boxes_px[:, None], found.boxes_px), list[int]()
    for number in range(len(found)):
        if not (overlaps[number, kept] > DETECTION.duplicate_iou).any():
            kept.append(number)
    return found[kept]


def _moving_points(field: MotionField, steps_px: np.ndarray, at: int) -> np.ndarray:
    near = np.abs(field.times_s - field.times_s[at]) <= DETECTION.motion_s
    steps = np.flatnonzero(near[1:] | near[:-1])
    travel_px = np.linalg.norm(steps_px[:, steps].sum(axis=1), axis=1)
    xy = field.tracks.xy_px[field.tracks.visible[:, at] & (travel_px > DETECTION.motion_units * field.unit_px), at]
    company = KDTree(xy).query_ball_point(xy, DETECTION.motion_within_units * field.unit_px, return_length=True)
    return xy[company >= DETECTION.motion_tracks]


def _window(field: MotionField, xy: np.ndarray) -> np.ndarray:
    margin_px = DETECTION.margin_units * field.unit_px + np.ptp(xy, axis=0).min() / 2
    return boxes.clipped(np.concatenate([xy.min(axis=0) - margin_px, xy.max(axis=0) + margin_px]), field.size)


def _quarters(field: MotionField) -> np.ndarray:
    """They overlap, so that a small object on a border is whole in one of them."""
    half, margin_px = np.divide(field.size, 2), DETECTION.overlap_units * field.unit_px
    starts = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * half
    return boxes.clipped(np.hstack([starts - margin_px, starts + half + margin_px]), field.size)


def _is_cut_off(boxes_px: np.ndarray, window: np.ndarray, picture: np.ndarray) -> np.ndarray:
    at_edge = np.abs(boxes_px - window) < DETECTION.cut_share * np.tile(boxes.sizes(window), 2)
    return (at_edge & (window != picture)).any(axis=1)
