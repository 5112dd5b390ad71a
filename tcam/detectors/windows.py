"""Chooses where the detector looks in a clip: at the whole picture, at a magnified area of motion, or nowhere.

A crowd is searched again in quarters, since DETR finds at most 100 objects in a picture, and misses many before that.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from tcam import boxes
from tcam.detectors import Detector
from tcam.detectors.config import DETECTION
from tcam.points.camera import scene_steps_px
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
    for at in [at for at, parts in found.items() if max(map(len, parts)) >= DETECTION.crowd_boxes]:
        for quarter in _quarters(Detections.joined(found[at]).boxes_px, field.size):
            seen = _detect(detector, field, stills, {at: quarter})[at]
            found[at].append(seen[~_is_cut_off(seen.boxes_px, quarter, picture)])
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


def _quarters(boxes_px: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """They overlap by an object's size, so that one on a border is whole in one of them."""
    half, margin = np.divide(size, 2), np.median(boxes.sizes(boxes_px), axis=0)
    starts = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * half
    return boxes.clipped(np.hstack([starts - margin, starts + half + margin]), size)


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
