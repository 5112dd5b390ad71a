"""Finds the places in a frame where something moves, by the point tracks and the picture together."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from tcam.models.points.camera import scene_steps_px
from tcam.tracking.config import SEARCH
from tcam.types import MotionField

MIN_POINTS = 3
GREY_SIDE_PX = 480  # about that of a tracked frame


@dataclass(frozen=True)
class Spot:
    """A group of neighbouring points that move."""

    xy_px: np.ndarray
    changed_px: np.ndarray  # those under which the picture changes. Flow also wanders over a bare wall


def spots_of_motion(field: MotionField, stills: Mapping[int, np.ndarray]) -> dict[int, list[Spot]]:
    """Takes frames by their positions in the clip, and returns the spots of each, the largest first."""
    steps_px = scene_steps_px(field)
    if not steps_px.any():
        return {at: [] for at in stills}
    greys = {at: _small_grey(still) for at, still in stills.items()}
    found = {}
    for at in stills:
        near = np.abs(field.times_s - field.times_s[at]) <= SEARCH.motion_s
        travel_px = np.linalg.norm(steps_px[:, near[1:] | near[:-1]].sum(axis=1), axis=1)
        moves = field.tracks.visible[:, at] & (travel_px > SEARCH.motion_units * field.unit_px)
        xy = field.tracks.xy_px[moves, at]
        found[at] = _grouped(field, xy, _has_changed(field, greys, at, xy)) if len(xy) >= MIN_POINTS else []
    return found


def _grouped(field: MotionField, xy: np.ndarray, has_changed: np.ndarray) -> list[Spot]:
    tree = KDTree(xy)
    _, groups = connected_components(tree.sparse_distance_matrix(tree, SEARCH.spot_units * field.unit_px))
    counts = np.bincount(groups, has_changed)
    large = [group for group in np.argsort(-counts, kind="stable") if counts[group] >= MIN_POINTS]
    return [Spot(xy[groups == group], xy[(groups == group) & has_changed]) for group in large]


def _small_grey(still: np.ndarray) -> np.ndarray:
    scale = min(1.0, GREY_SIDE_PX / max(still.shape))
    size = [max(1, round(scale * side)) for side in still.shape[1::-1]]
    return cv2.blur(cv2.resize(cv2.cvtColor(still, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA), (3, 3))


def _has_changed(field: MotionField, greys: dict[int, np.ndarray], at: int, xy: np.ndarray) -> np.ndarray:
    """Says near which points the scene looks different in the nearest other frame."""
    others = [position for position in greys if position != at and greys[position].shape == greys[at].shape]
    if not others:
        return np.ones(len(xy), bool)
    other = min(others, key=lambda position: abs(position - at))
    onward = np.eye(3)
    for step in field.camera[min(at, other) : max(at, other)]:
        onward = step @ onward
    size = greys[at].shape[::-1]
    scale = np.diag([*np.divide(size, field.size), 1])
    to_other = scale @ (onward if other > at else np.linalg.pinv(onward)) @ np.linalg.inv(scale)
    aligned = cv2.warpPerspective(
        greys[other], to_other, size, flags=cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE
    )
    differences = cv2.dilate(cv2.absdiff(greys[at], aligned), np.ones((5, 5), np.uint8))
    x, y = (xy * size / field.size).clip(0, np.subtract(size, 1)).astype(int).T
    return differences[y, x] > SEARCH.change_levels
