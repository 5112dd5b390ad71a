"""Chooses which of a clip's pictures the detector searches, and in how many pixels.

The middle one is searched whole, for the objects that stand still. It also shows how large the movers are, and large
ones need fewer pixels. Then comes every second picture with motion in it. One between is searched only if the point
tracks do not lead from the boxes before it to those after it.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np

from tcam import boxes
from tcam.models.detectors import Detector
from tcam.models.detectors.config import DETECTION
from tcam.models.detectors.windows import Windows
from tcam.models.points.boxes import BoxPropagator
from tcam.types import Detections, MotionField


def detect_in_clip(detector: Detector, field: MotionField, stills: Mapping[int, np.ndarray]) -> dict[int, Detections]:
    """`stills` are pictures by position."""
    if not stills:
        return {}
    windows, positions = Windows(detector, field, stills), list(stills)
    middle = positions[half := len(positions) // 2]
    found = windows.whole([middle])
    if field.is_sparse:
        return windows.with_crowds(windows.whole(positions))

    due, zoom = [at for at in positions if len(windows.moving_xy[at])], _enough_zoom(windows, middle, found[middle])

    def search(chosen: list[int]) -> dict[int, Detections]:
        quick = windows.around_motion([at for at in chosen if at != middle], zoom) if zoom else {}
        clear = {at: seen for at, seen in quick.items() if _is_explained(windows, at, _movers(windows, at, seen))}
        return clear | windows.around_motion([at for at in chosen if at not in clear and not (zoom and at == middle)])

    found |= search([at for at in positions[half % 2 :: 2] if at in due])
    found |= search(_in_doubt(windows, found, [at for at in due if at not in found]))
    return windows.with_crowds(dict(sorted(found.items())))


def _movers(windows: Windows, at: int, found: Detections) -> np.ndarray:
    """The sure boxes that moving points lie in."""
    sure = found.boxes_px[found.scores > DETECTION.sure_score]
    return sure[_held(windows, at, sure) >= DETECTION.motion_tracks]


def _held(windows: Windows, at: int, boxes_px: np.ndarray) -> np.ndarray:
    """How many moving points each box holds."""
    return boxes.contains(boxes_px[:, None], windows.moving_xy[at]).sum(axis=1)


def _is_explained(windows: Windows, at: int, movers: np.ndarray) -> bool:
    """Whether these boxes hold the motion. Before a camera that travels, what they leave is mostly parallax."""
    held = boxes.contains(boxes.scaled(movers, DETECTION.limb_scale)[:, None], windows.moving_xy[at]).any(axis=0)
    return len(movers) > 0 and (not windows.camera_is_fixed or held.mean() > DETECTION.explained_share)


def _enough_zoom(windows: Windows, at: int, found: Detections) -> float | None:
    """The scale at which the smallest mover is still clear to the detector, if that saves much."""
    if not (windows.detector.takes_any_size and _is_explained(windows, at, movers := _movers(windows, at, found))):
        return None
    side_px = np.quantile(
        boxes.sides(movers), DETECTION.minor_share, weights=_held(windows, at, movers), method="inverted_cdf"
    )
    zoom = DETECTION.clear_side_px / float(side_px)
    return (
        zoom if zoom**2 * boxes.areas(windows.picture) < DETECTION.worthwhile_share * windows.detector.pixels else None
    )


def _any_meet(windows: Windows, at: int, found: Detections) -> bool:
    """Two movers of one kind overlap, so that tracks may pass from one to the other."""
    movers = found[
        (found.scores > DETECTION.sure_score) & (_held(windows, at, found.boxes_px) >= DETECTION.motion_tracks)
    ]
    meet = boxes.intersection(movers.boxes_px[:, None], movers.boxes_px) > 0
    return bool(np.count_nonzero(meet & (movers.labels[:, None] == movers.labels)) > len(movers))


def _in_doubt(windows: Windows, found: dict[int, Detections], between: list[int]) -> list[int]:
    """Those for which the searched pictures cannot stand in. One at the clip's end goes by the nearest two."""
    field, positions = windows.field, list(windows.stills)
    travel_px = np.linalg.norm(windows.steps_px.sum(axis=1), axis=1)
    propagator = BoxPropagator(field, travel_px > DETECTION.motion_units * field.unit_px)

    @cache
    def carried(start: int, stop: int) -> np.ndarray:
        paths = (propagator.by_tracks(box, start, stop) for box in _movers(windows, start, found[start]))
        return np.reshape([boxes.clipped(path[-1], field.size) for path in paths], (-1, 4))

    def leads(start: int, stop: int) -> bool:
        if _any_meet(windows, start, found[start]):
            return False
        overlaps = boxes.iou(carried(start, stop)[:, None], found[stop].boxes_px).max(axis=1, initial=0)
        weights = _held(windows, start, _movers(windows, start, found[start])) ** 0.5
        return bool(weights @ (overlaps > DETECTION.followed_iou) > DETECTION.followed_share * weights.sum())

    def is_known(at: int) -> bool:
        near = sorted(positions, key=lambda other: abs(positions.index(other) - positions.index(at)))
        first, second = [other for other in near if (positions.index(other) - positions.index(at)) % 2][:2]
        is_followed = {first, second} <= found.keys() and leads(first, second) and leads(second, first)
        return is_followed and _is_explained(windows, at, carried(first, at))

    return [at for at in between if len(positions) < 4 or not is_known(at)]
