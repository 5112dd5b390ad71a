"""Which tracks are on a detected object, and whether it moves."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from tcam import boxes
from tcam.instances.config import SEGMENTER
from tcam.instances.detected.config import LINKING, MOVEMENT, SOURCE
from tcam.instances.detected.objects import DetectedObject
from tcam.models.points.boxes import BoxPropagator
from tcam.models.points.camera import carry, scene_steps_px
from tcam.types import Boxes, MotionField


def tracks_inside(field: MotionField, path: dict[int, np.ndarray], scale: float = 1.0) -> np.ndarray:
    """(N, T): which tracks are seen inside the box."""
    inside, span = np.zeros_like(field.tracks.visible), np.array(list(path))
    corners = boxes.scaled(np.array(list(path.values())), scale)
    rows, columns = np.nonzero(field.tracks.visible[:, span])  # most tracks are short
    inside[rows, span[columns]] = boxes.contains(corners[columns], field.tracks.xy_px[rows, span[columns]])
    return inside


def shares_inside(field: MotionField, paths: list[Boxes], scale: float, weights: np.ndarray) -> np.ndarray:
    """(N,) of each track's steps, weighted by (N, T-1), which begin or end in any of these boxes."""
    inside = np.zeros_like(field.tracks.visible)
    for path in paths:
        inside |= tracks_inside(field, path, scale)
    return (weights * (inside[:, 1:] | inside[:, :-1])).sum(axis=1) / weights.sum(axis=1).clip(1e-6)


def movements_of(objects: list[DetectedObject], moving: np.ndarray, propagator: BoxPropagator) -> list["Movement"]:
    """What passes in front of a standing object drags some of its tracks along. Those say nothing of it."""
    field, steps_px = propagator.field, scene_steps_px(propagator.field)
    on_objects = shares_inside(field, [each.path for each in objects], SOURCE.claimed_scale, field.tracks.stepped) > 0.5
    movements = [
        Movement(each, rows, moving, steps_px, on_objects, propagator)
        for each, rows in zip(objects, _share_out_tracks(field, objects), strict=True)
    ]
    passing = [each.found.path for each in movements if each.boxes_travel > MOVEMENT.travel_sides]
    own = moving & (shares_inside(field, passing, SOURCE.claimed_scale, np.linalg.norm(steps_px, axis=2)) <= 0.5)
    return [
        replace(each, moving=own) if each.found.stays and each.boxes_travel <= MOVEMENT.travel_sides else each
        for each in movements
    ]


def _share_out_tracks(field: MotionField, objects: list[DetectedObject]) -> list[np.ndarray]:
    """The rows of each object's tracks. One that stays in two boxes goes to the box whose middle it is nearer to."""
    best, owners = np.zeros(len(field.tracks)), np.full(len(field.tracks), -1)
    for number, each in enumerate(objects):
        at, corners = list(each.path), np.array(list(each.path.values()))
        inside, seen = tracks_inside(field, each.path)[:, at], field.tracks.visible[:, at].sum(axis=1)
        rows = np.flatnonzero(inside.sum(axis=1) > MOVEMENT.inside_share * seen)
        offsets = (field.tracks.xy_px[rows][:, at] - boxes.centres(corners)) / boxes.sizes(corners)
        claims = (np.exp(-4 * (offsets**2).sum(axis=2)) * inside[rows]).sum(axis=1)
        won = claims > best[rows]
        best[rows[won]], owners[rows[won]] = claims[won], number
    return [np.flatnonzero(owners == number) for number in range(len(objects))]


@dataclass(frozen=True)
class Movement:
    """The evidence on one object. Travel is how far it ranges in the scene, in sides of its box."""

    found: DetectedObject
    rows: np.ndarray  # its tracks
    moving: np.ndarray  # (N,) Motion Field Attention's verdict on every track of the clip
    steps_px: np.ndarray  # (N, T-1, 2) of every track, relative to the scene
    on_objects: np.ndarray  # (N,)
    propagator: BoxPropagator

    @cached_property
    def moving_share(self) -> float:
        life = self.propagator.field.tracks.visible[self.rows][:, list(self.found.path)].sum(axis=1)
        return float(life @ self.moving[self.rows] / max(1, life.sum()))

    @cached_property
    def moving_rows(self) -> np.ndarray:
        """Those on its body, without the scene that shows between its limbs."""
        rows = self.rows[self.moving[self.rows]]
        return rows if self.moving_share > MOVEMENT.moving_share and len(rows) >= SEGMENTER.min_tracks else self.rows

    @cached_property
    def tracks_travel(self) -> float:
        return self._travel(self._median_steps_px(self.moving_rows))

    @cached_property
    def boxes_travel(self) -> float:
        """An edge that moves alone is only being hidden. So a box gets as far as the lesser of two opposite edges."""
        steps_px, growths = [], [0.0]
        for before, after in pairwise(self.found.detections):
            standing = self.propagator.by_camera(before.box_px, before.position, after.position)[-1]
            shifts, at_edge = (after.box_px - standing).reshape(2, 2), self._at_edge(before.box_px, after.box_px)
            shifts = np.where(at_edge.reshape(2, 2), shifts[::-1], shifts)
            steps_px.append(np.median([*shifts, np.zeros(2)], axis=0))
            growths.append(np.median([0, *np.log(boxes.sizes(after.box_px) / boxes.sizes(standing))]))
        return float(np.hypot(self._travel(np.reshape(steps_px, (-1, 2))), np.ptp(np.cumsum(growths))))

    @property
    def tracks_fail(self) -> bool:
        """It is too small or too quick for the tracker."""
        is_left_behind = self.boxes_travel > 1 and self.tracks_travel < MOVEMENT.agreement_share * self.boxes_travel
        return len(self.moving_rows) < SEGMENTER.min_tracks or is_left_behind

    def moves(self, is_rigid: bool) -> bool:
        """Motion Field Attention decides. Its boxes speak for what is too slow, too small or too quick for that."""
        is_seen_moving = self.moving_share >= MOVEMENT.moving_share
        least, most = sorted([self.tracks_travel, self.boxes_travel])
        if self.tracks_fail:
            # Without any such sign, the boxes may be those of two still objects.
            is_sure = is_seen_moving or (self.propagator.camera_is_fixed and not self.found.stays)
            moves = is_sure and self.boxes_travel > MOVEMENT.travel_sides
        elif is_seen_moving:
            moves = not self._is_passed_over
        else:
            is_clear = self.propagator.camera_is_fixed or self._certain_detections >= MOVEMENT.slow_detections
            # Most tracks on a bicycle are on the scene behind it, so some that move are enough to confirm its boxes.
            agreement = (
                MOVEMENT.agreement_share
                if self.moving_share > MOVEMENT.moving_share / 2
                else MOVEMENT.slow_agreement_share
            )
            moves = is_clear and least > max(MOVEMENT.travel_sides, agreement * most)
        return moves and (self.propagator.camera_is_fixed or not self._is_parallax(is_rigid))

    @property
    def _certain_detections(self) -> int:
        return sum(each.score > LINKING.certain_score for each in self.found.detections)

    @property
    def _is_passed_over(self) -> bool:
        """Its tracks travel and its boxes do not: what moves is in front of it."""
        stays = max(self.boxes_travel, MOVEMENT.travel_sides / 2) < MOVEMENT.agreement_share * self.tracks_travel
        return len(self.found.detections) > 1 and stays

    def _is_parallax(self, is_rigid: bool) -> bool:
        """As the camera travels, what is near slides against the scene, but so does the ground at its base."""
        field, path = self.propagator.field, self.found.path
        centres = boxes.centres(np.array(list(path.values())))
        scene_px = carry(field.camera[list(path)[:-1]], centres[:-1]) - centres[:-1]
        own_px = np.diff(centres, axis=0) - scene_px if self.tracks_fail else self._median_steps_px(self.moving_rows)
        reach_px = MOVEMENT.ground_sides * self._side_px * np.array([-1, -1, 1, 1])
        near = tracks_inside(field, {at: box[[0, 3, 2, 3]] + reach_px for at, box in path.items()})[:, :-1]
        ground = np.flatnonzero(near.any(axis=1) & ~self.on_objects)
        own, scene = np.linalg.norm(own_px), np.linalg.norm(scene_px)
        if own > MOVEMENT.max_parallax_ratio * scene:
            return False
        if np.linalg.norm(own_px - self._median_steps_px(ground, near[ground])) < MOVEMENT.parallax_share * own:
            return True
        # Bare asphalt has no tracks. So what has no limbs to show for it must do more than the still scene does.
        is_along = (own_px * scene_px).sum() > MOVEMENT.parallax_cosine * own * scene
        return is_rigid and own < scene * max(MOVEMENT.camera_error_share, 2 * self._scene_parallax * is_along)

    @property
    def _scene_parallax(self) -> float:
        """How far the nearer parts of the scene slide, as a share of the camera's motion. A pan has none."""
        tracks, steps_px = self.propagator.field.tracks[~self.on_objects], self.steps_px[~self.on_objects]
        scene_px = np.diff(tracks.xy_px, axis=1) * tracks.stepped[..., None] - steps_px
        own, scene = (np.linalg.norm(each.sum(axis=1), axis=1) for each in (steps_px, scene_px))
        return float(np.quantile(own, 0.9) / max(np.quantile(scene, 0.9), 1)) if len(own) else 0.0

    def _median_steps_px(self, rows: np.ndarray, counted: np.ndarray | bool = True) -> np.ndarray:
        visible = self.propagator.field.tracks.visible[rows]
        seen, steps_px = visible[:, 1:] & visible[:, :-1] & counted, self.steps_px[rows]
        steps = list(self.found.path)[:-1]
        medians = [np.median(steps_px[seen[:, at], at], axis=0) if seen[:, at].any() else np.zeros(2) for at in steps]
        return np.reshape(medians, (-1, 2))

    def _travel(self, steps_px: np.ndarray) -> float:
        places_px = np.concatenate([np.zeros((1, 2)), steps_px.cumsum(axis=0)])
        return float(np.linalg.norm(np.ptp(places_px, axis=0)) / self._side_px)

    @cached_property
    def _side_px(self) -> float:
        return float(np.median(boxes.sides(np.array([each.box_px for each in self.found.detections]))))

    def _at_edge(self, *boxes_px: np.ndarray) -> np.ndarray:
        field = self.propagator.field
        return (np.abs(np.array(boxes_px) - [0, 0, *field.size]) < MOVEMENT.edge_units * field.unit_px).any(axis=0)
