"""Separates the camera's motion from the scene's."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from tcam import boxes
from tcam.models.points.config import CAMERA
from tcam.types import Detections, MotionField, Tracks


def fit_step(before: np.ndarray, after: np.ndarray, width: int, height: int) -> np.ndarray:
    """Returns the homography that most of the picture follows, or the identity where too little was tracked."""
    side = (width * height) ** 0.5
    cells = (before * (CAMERA.cells**0.5 / side)).astype(np.int64)
    _, voters = np.unique(cells[:, 1] * 65536 + cells[:, 0], return_index=True)
    if len(voters) < CAMERA.min_points:
        return np.eye(3)
    before, after = before[voters], after[voters]
    shift = np.median(after - before, axis=0)
    tolerance = CAMERA.inlier_side_share * side + CAMERA.inlier_shift_share * float(np.linalg.norm(shift))
    homography, _ = cv2.findHomography(before, after, cv2.RANSAC, tolerance, maxIters=100, confidence=0.995)
    if homography is None or not _is_plausible(homography, width, height):
        return np.array([[1, 0, shift[0]], [0, 1, shift[1]], [0, 0, 1]], np.float64)
    return homography


def _is_plausible(homography: np.ndarray, width: int, height: int) -> bool:
    """A fit to one corner of the picture can fold or fling the others."""
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float64)
    shifts = carry(homography, corners) - corners
    return bool(np.abs(shifts - shifts.mean(axis=0)).max() < CAMERA.max_warp_share * max(width, height))


def estimate_camera(tracks: Tracks, width: int, height: int) -> np.ndarray:
    steps = [
        fit_step(tracks.xy_px[seen, step], tracks.xy_px[seen, step + 1], width, height)
        for step, seen in enumerate(tracks.stepped.T)
    ]
    return np.array(steps, np.float32).reshape(-1, 3, 3)


def without_objects(field: MotionField, detections: Mapping[int, Detections]) -> MotionField:
    """Returns the field with its camera refitted to the tracks on no object. A close bus can outvote the street."""
    tracks = field.tracks
    on_object = np.zeros(len(tracks), bool)
    for at, found in detections.items():
        sure = found.boxes_px[found.scores > CAMERA.object_score]
        on_object |= tracks.visible[:, at] & boxes.contains(sure[:, None], tracks.xy_px[:, at]).any(axis=0)
    camera = field.camera.copy()
    stepped = tracks.stepped
    for step in np.flatnonzero((camera != np.eye(3)).any(axis=(1, 2))):  # landmarks have shown that the others stand
        free = stepped[:, step] & ~on_object
        if CAMERA.min_free_share * stepped[:, step].sum() < free.sum() < stepped[:, step].sum():
            camera[step] = fit_step(tracks.xy_px[free, step], tracks.xy_px[free, step + 1], *field.size)
    return replace(field, camera=camera)


def carry(homography: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Returns where points (..., 2) of the still scene go. The leading axes of `homography` broadcast with theirs."""
    x, y = xy[..., 0], xy[..., 1]
    u, v, w = (homography[..., row, 0] * x + homography[..., row, 1] * y + homography[..., row, 2] for row in range(3))
    return np.stack([u, v], axis=-1) / np.maximum(w, 1e-3)[..., None]


def scene_steps_px(field: MotionField) -> np.ndarray:
    """Returns (N, T-1, 2): each step of each track relative to the scene, and zero where it was not seen."""
    xy = field.tracks.xy_px
    return (xy[:, 1:] - carry(field.camera, xy[:, :-1])) * field.tracks.stepped[..., None]


def camera_is_fixed(field: MotionField) -> bool:
    """Says whether the picture stays where it is, but for the sway of a pole or of a steady hand."""
    if (field.camera == np.eye(3)).all():  # as in a still clip, which has hundreds of steps
        return True
    start = np.array([[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]]) * field.size
    points = start
    for step in field.camera:
        points = carry(step, points)
        if np.linalg.norm(points - start, axis=1).mean() > CAMERA.sway_units * field.unit_px:
            return False
    return True
