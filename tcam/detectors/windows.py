"""Chooses where the detector looks in a clip: at the whole picture, at a magnified area of motion, or nowhere.

A crowd is searched again in quarters, since DETR finds at most 100 objects in a picture, and misses many before that.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from tcam import boxes
from tcam.detectors import Detector
from tcam.detectors.config import DETECTION
from tcam.points.camera import scene_steps_px
from tcam.points.camera_motion import describe_camera
from tcam.types import Detections, MotionField


def detect_in_clip(detector: Detector, field: MotionField, stills: Mapping[int, np.ndarray]) -> dict[int, Detections]:
    """`stills` are pictures by position. The middle one is always searched whole, for the objects that stand still."""
    if not stills:
        return {}
    steps_px, picture = scene_steps_px(field), np.array([0, 0, *field.size], float)
    moving = {at: _moving_points(field, steps_px, at) for at in stills}
    windows = {at: _window(field, xy) for at, xy in moving.items() if len(xy)}
    small = {
        at: each
        for at, each in windows.items()
        if boxes.areas(each) < DETECTION.max_window_share * boxes.areas(picture) and not field.is_sparse
    }

    found: dict[int, list[Detections]] = {}
    whole = {list(stills)[len(stills) // 2], *((stills if field.is_sparse else windows).keys() - small.keys())}
    for at, seen in _detect(detector, field, stills, small).items():
        cut = _is_cut_off(seen.boxes_px, small[at], picture)
        found[at] = [seen[~cut]]
        if boxes.contains(seen.boxes_px[cut, None], moving[at]).any(axis=0).mean() > 0.5:
            whole.add(at)  # what moves is a part of something larger
    for at, seen in _detect(detector, field, stills, dict.fromkeys(sorted(whole), picture)).items():
        found.setdefault(at, []).append(seen)
    may_help = True
    for at in sorted(whole):
        before = without_duplicates(Detections.joined(found[at]))
        if may_help and _is_crowded(field, before, moving[at]):
            for quarter in _quarters(field):
                seen = _detect(detector, field, stills, {at: quarter})[at]
                found[at].append(seen[~_is_cut_off(seen.boxes_px, quarter, picture)])
            # If it was only leaves or water that moved, the rest of the clip is spared.
            may_help = len(without_duplicates(Detections.joined(found[at]))) - len(before) >= DETECTION.crowd_gain
    return {at: without_duplicates(Detections.joined(found[at])) for at in sorted(found)}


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


def _is_crowded(field: MotionField, found: Detections, moving_xy: np.ndarray) -> bool:
    """The detector has found very many objects, or has found some and missed many more spots of motion."""
    if len(found) >= DETECTION.crowd_boxes:
        return True
    if len(found) < DETECTION.crowd_gain or describe_camera(field).words not in ("still", "shakes"):
        return False  # those spots are then snow, or parallax
    missed = moving_xy[~boxes.contains(found.boxes_px[:, None], moving_xy).any(axis=0)]
    cell_px = DETECTION.spot_units * field.unit_px
    cells, _ = np.histogramdd(missed, [np.arange(0, side + cell_px, cell_px) for side in field.size])
    spots = ndimage.label(cells, np.ones((3, 3)))[1]
    return bool(spots >= DETECTION.crowd_spots and 2 * len(missed) > len(moving_xy))


def _quarters(field: MotionField) -> np.ndarray:
    """They overlap, so that a small object on a border is whole in one of them."""
    half, margin_px = np.divide(field.size, 2), DETECTION.overlap_units * field.unit_px
    starts = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * half
    return boxes.clipped(np.hstack([starts - margin_px, starts + half + margin_px]), field.size)


def _is_cut_off(boxes_px: np.ndarray, window: np.ndarray, picture: np.ndarray) -> np.ndarray:
    at_edge = np.abs(boxes_px - window) < DETECTION.cut_share * np.tile(boxes.sizes(window), 2)
    return (at_edge & (window != picture)).any(axis=1)


def _detect(
    detector: Detector, field: MotionField, stills: Mapping[int, np.ndarray], windows: dict[int, np.ndarray]
) -> dict[int, Detections]:
    """The windows and the boxes are in the video's pixels, of which a still may have fewer."""
    scale = np.tile(np.divide(next(iter(stills.values())).shape[1::-1], field.size), 2)
    corners = {at: np.rint(window * scale).astype(int) for at, window in windows.items()}
    crops = [stills[at][y0:y1, x0:x1] for at, (x0, y0, x1, y1) in corners.items()]
    return {
        at: replace(seen, boxes_px=boxes.clipped((seen.boxes_px + np.tile(corner[:2], 2)) / scale, field.size))
        for (at, corner), seen in zip(corners.items(), detector.detect(crops), strict=True)
    }
