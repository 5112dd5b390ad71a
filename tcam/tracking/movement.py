"""Says how likely it is that an object moves, against the scene around it.

Each clip of its life gives a logit, by a logistic regression that `python -m benchmarks.fitting` fits.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from tcam import boxes
from tcam.models.points.camera import camera_is_fixed, carry
from tcam.tracking.classes import kind_of, moves_by_itself
from tcam.tracking.config import MATCHING, MOVEMENT, SEARCH, TRACKING
from tcam.tracking.matching import velocity_of
from tcam.tracking.paths import Path, shared_frames
from tcam.tracking.shot import Shot

# Logits for each unit of a feature. `_features` defines them.
WEIGHTS = {"bias": 1.4, "moving": 1.1, "moving_around": -2.0, "travel": 1.9}


@dataclass(frozen=True)
class _Points:
    """What the point tracks do on each step of a path, against the camera's motion, or NaN where none is seen."""

    own_px: np.ndarray  # (T-1, 2) in the box
    around_px: np.ndarray  # on the scene around it
    ground_px: np.ndarray  # on the scene at its foot, which is as far away as it is
    moving: np.ndarray  # (T-1,) the mean probability that those in the box move
    moving_around: np.ndarray

    def __getitem__(self, steps: slice) -> "_Points":
        return _Points(*(values[steps] for values in vars(self).values()))


def movement_features(shot: Shot, paths: Sequence[Path]) -> list[dict[int, dict[str, float]]]:
    """Returns the features of each path, in each clip between its first proposal and its last."""
    is_fixed = [camera_is_fixed(clip.field) for clip in shot.clips]
    found = []
    for path, points in zip(paths, _points_of(shot, paths), strict=True):
        by_clip = {}
        lead_sides = _lead(shot, path) * _belief(shot, path) / MOVEMENT.lead_per_side
        # Between rare, unsure detections the links are guesses, and so is the travel that they show.
        trust = min(1.0, _belief(shot, path) / TRACKING.sure_score) ** 2 if path.is_detected else 1.0
        for number, span in enumerate(shot.spans):
            frames = shared_frames(range(path.chain[0].frame, path.chain[-1].frame + 1), span)
            if len(frames) > 1:
                steps = slice(frames.start - path.first, frames.stop - path.first - 1)
                travel_sides = _travel_sides(shot, frames, path.during(frames), points[steps], is_fixed[number])
                by_clip[number] = _features(points[steps], trust * max(travel_sides, lead_sides))
        found.append(by_clip)
    return found


def movement_logit(shot: Shot, path: Path, features: dict[str, float]) -> float:
    """Adds what is known beforehand to the evidence. Most people and animals move."""
    evidence = MOVEMENT.prior_logits + sum(weight * features[name] for name, weight in WEIGHTS.items())
    if not path.is_detected:  # it has been proposed because it seemed to move
        return evidence + MOVEMENT.undetected_logits
    if kind_of(path.label) not in ("person", "animal"):
        return evidence
    return evidence + _belief(shot, path) * MOVEMENT.alive_logits


def moving_probability(logits: Sequence[float]) -> float:
    """An object moves if it does so in most of its clips, or very clearly in one, however long it waits otherwise."""
    if not len(logits):
        return 0.0
    return float(expit(max(np.mean(logits), max(logits) - MOVEMENT.fluke_logits)))


def _features(points: _Points, travel_sides: float) -> dict[str, float]:
    travel_sides = float(np.clip(travel_sides, 0, MOVEMENT.journey_sides))
    # The network misses what is slow or tiny, so clear travel leaves its verdict open.
    moving = max(_mean_or_zero(points.moving), min(1.0, travel_sides) ** 2 / 2)
    return {
        "bias": 1.0,
        "moving": float(logit(0.02 + 0.96 * moving)),
        "moving_around": _mean_or_zero(points.moving_around),
        "travel": travel_sides,
    }


def _belief(shot: Shot, path: Path) -> float:
    """Returns how steadily it is detected. A cone is taken for a person only now and then."""
    searches = int(np.sum((shot.searched >= path.first) & (shot.searched < path.frames.stop)))
    return min(1.0, path.support / max(1, searches))


def _lead(shot: Shot, path: Path) -> float:
    """Returns how much of the scene's looming an object has escaped over its whole life, as the logarithm of a scale.

    When the camera drives forward, a still object grows at least as much as the scene behind it. The car ahead does
    not, although it keeps its place in the picture. The same holds backwards. Shaking and zooming make no difference.
    """
    frames = range(path.chain[0].frame, path.chain[-1].frame + 1)
    if len(frames) < 2 or not moves_by_itself(path.label):
        return 0.0
    boxes_px = path.during(frames)
    corners = boxes_px[:-1].reshape(-1, 2, 2)
    diagonals = [corners, np.stack([corners[..., 0], corners[:, ::-1, 1]], axis=-1)]
    camera = shot.camera[frames.start : frames.stop - 1, None]
    scales = [_lengths(carry(camera, diagonal)) / _lengths(diagonal) for diagonal in diagonals]
    looming = np.log(scales).mean(axis=0).sum()
    growth = velocity_of(np.linspace(0, 1, len(frames)), np.log(boxes.sides(boxes_px)))
    return float(min(abs(looming), np.sign(looming) * (looming - growth)))


def _lengths(segments_px: np.ndarray) -> np.ndarray:
    return np.linalg.norm(segments_px[:, 1] - segments_px[:, 0], axis=1).clip(1e-3)


def _travel_sides(shot: Shot, frames: range, boxes_px: np.ndarray, points: _Points, is_fixed: bool) -> float:
    """A moving camera's homography fits one depth of the scene, so travel is measured against the scene nearby."""
    side_px = float(np.median(boxes.sides(boxes_px)))
    scenes_px = [np.zeros_like(points.around_px)]
    if not is_fixed:
        around_px = np.nan_to_num(points.around_px)
        scenes_px = [around_px, np.where(np.isnan(points.ground_px), around_px, points.ground_px)]
    corners_px = _corner_steps(shot, frames, boxes_px)
    travel_px = min(_box_travel(corners_px - scene_px[:, None]) for scene_px in scenes_px)
    if not (shot.is_sparse or np.isnan(points.moving).all()):  # otherwise the boxes have to speak alone
        travel_px = min(travel_px, *(_extent(points.own_px - scene_px) for scene_px in scenes_px))
    parallax_px = max(map(_extent, scenes_px))
    return (travel_px - parallax_px) / side_px


def _mean_or_zero(values: np.ndarray) -> float:
    return float(np.nanmean(values)) if np.isfinite(values).any() else 0.0


def _extent(steps_px: np.ndarray) -> float:
    """Returns the diagonal of the rectangle that holds the way."""
    places_px = np.concatenate([np.zeros((1, 2)), np.nan_to_num(steps_px).cumsum(axis=0)])
    return float(np.linalg.norm(np.ptp(places_px, axis=0)))


def _corner_steps(shot: Shot, frames: range, boxes_px: np.ndarray) -> np.ndarray:
    """Returns (T-1, 2, 2): the steps of two corners against the camera. A side that is cut off takes its opposite's."""
    corners = boxes_px.reshape(-1, 2, 2)
    steps_px = corners[1:] - carry(shot.camera[frames.start : frames.stop - 1, None], corners[:-1])
    is_cut = boxes.cut_sides(boxes_px, shot.size)
    return np.where(is_cut[1:] | is_cut[:-1], steps_px[:, ::-1], steps_px)


def _box_travel(steps_px: np.ndarray) -> float:
    """Counts only what both corners do, between any two of a dozen frames. One alone moves when it is hidden."""
    places_px = np.concatenate([np.zeros((1, 2, 2)), steps_px.cumsum(axis=0)])[:: max(1, len(steps_px) // 12)]
    first, second = np.moveaxis(places_px[:, None] - places_px, 2, 0)
    shared_px = np.median([first, second, np.zeros_like(first)], axis=0)
    return float(np.linalg.norm(shared_px, axis=-1).max())


def _points_of(shot: Shot, paths: Sequence[Path]) -> list[_Points]:
    found = []
    for path in paths:
        steps = len(path.boxes_px) - 1
        found.append(_Points(*np.full((3, steps, 2), np.nan), *np.full((2, steps), np.nan)))

    for frame, step in enumerate(shot.steps):
        present = [number for number, path in enumerate(paths) if path.first <= frame < path.frames.stop - 1]
        if not present or not len(step.moving):
            continue
        boxes_px = np.array([paths[number].boxes_px[frame - paths[number].first] for number in present])
        steps_px = step.after_px - carry(shot.camera[frame], step.before_px)
        for number, own, around, ground in zip(present, *_sorted_points(shot, boxes_px, step.before_px), strict=True):
            points = found[number]
            at = frame - paths[number].first
            if own.any():
                points.moving[at] = step.moving[own].mean()
                moving = own & (step.moving > 0.5)  # the others may be on the scene behind it
                points.own_px[at] = _median(steps_px[moving if 4 * moving.sum() > own.sum() else own])
            if around.any():
                points.around_px[at] = _median(steps_px[around])
                points.moving_around[at] = step.moving[around].mean()
            if ground.any():
                points.ground_px[at] = _median(steps_px[ground])
    return found


def _sorted_points(shot: Shot, boxes_px: np.ndarray, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns for each box which points are its own, which are on the scene around it, and which are at its foot."""
    boxes_px = boxes_px[:, None]
    claims = boxes.centrality(boxes_px, xy) * boxes.contains(boxes_px, xy)
    is_own = (claims > np.exp(-2)) & (claims >= TRACKING.part_share * claims.max(axis=0))  # inside the box's ellipse
    is_scene = ~boxes.contains(boxes.scaled(boxes_px, TRACKING.limb_scale), xy).any(axis=0)
    reach_px = np.maximum(boxes.sides(boxes_px), SEARCH.spot_units * max(shot.size))[..., None]
    is_around = is_scene & boxes.contains(boxes_px + reach_px * [-1, -1, 1, 1], xy)
    is_low = xy[:, 1] > boxes_px[..., 3] - MATCHING.box_error_sides * boxes.sizes(boxes_px)[..., 1]
    return is_own, is_around, is_around & is_low


def _median(values: np.ndarray) -> np.ndarray:
    """NumPy's own takes many times as long on so few values."""
    ordered = np.sort(values, axis=0)
    return (ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2
