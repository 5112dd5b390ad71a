"""Carries boxes from frame to frame by the point tracks inside them."""

from dataclasses import replace

import numpy as np

from tcam import boxes
from tcam.models.points.camera import carry
from tcam.models.points.config import BOXES
from tcam.types import MotionField, Tracks

_GRID = np.stack(np.meshgrid(*[np.linspace(0.125, 0.875, 4)] * 2), axis=-1).reshape(-1, 1, 2)


class BoxPropagator:
    def __init__(self, field: MotionField, moving: np.ndarray) -> None:
        """`moving` (N,) says which tracks move. Those speak for a box, since the others may be the scene behind."""
        self.field, self._moving = field, moving
        self._rows = [np.flatnonzero(seen) for seen in field.tracks.stepped.T]
        # Linking asks again and again for one box. Each step has its box, shift, growth and number of tracks.
        self._paths: dict[tuple[bytes, int, int], list[tuple[np.ndarray, np.ndarray | None, float, int]]] = {}
        corners = np.array([field.width / 4, field.height / 4, *np.multiply(field.size, 0.75)])
        strays_px = np.abs(self.by_camera(corners, 0, len(field.camera)) - corners)
        self.camera_is_fixed = bool(strays_px.max() < BOXES.fixed_within_units * field.unit_px)

    def by_tracks(self, box: np.ndarray, start: int, stop: int) -> np.ndarray:
        """(n, 4) on each position from `start` to `stop`, both included, which may be backward in time."""
        tracks, way = self.field.tracks, 1 if stop > start else -1
        path = self._paths.setdefault((box.tobytes(), start, way), [(box, None, 1.0, 0)])
        # What was outside at the start and is inside later is passing in front, or was hidden behind.
        foreign = tracks.visible[:, start] & ~boxes.contains(box, tracks.xy_px[:, start])
        box, shift, growth, support = path[-1]
        for at in range(start + way * (len(path) - 1), stop, way):
            rows = self._rows[min(at, at + way)]
            rows = rows[boxes.contains(box, tracks.xy_px[rows, at]) & ~foreign[rows]]
            if (
                core := boxes.contains(boxes.scaled(box, BOXES.core_share), tracks.xy_px[rows, at])
            ).sum() > BOXES.few_tracks:
                rows = rows[core]
            if self._moving[rows].sum() > BOXES.moving_share * len(rows):
                rows = rows[self._moving[rows]]
            # Where most of its tracks end at once, it is hidden or too quick for the tracker, and goes on as it was.
            if len(rows) > BOXES.lost_share * support:
                support = len(rows)
                shift, growth = _step_of(box, tracks.xy_px[rows, at], tracks.xy_px[rows, at + way])
            box = self.by_camera(box, at, at + way)[-1] if shift is None else boxes.scaled(box, growth) + shift
            path.append((box, shift, growth, support))
        return np.array([step[0] for step in path[: abs(stop - start) + 1]])

    def count(self, at: int, box: np.ndarray) -> int:
        return len(self._inside(at, box))

    def follows(self, at: int, box: np.ndarray) -> bool:
        """Whether moving tracks are on what the box shows."""
        moving = self._moving[self._inside(at, box)]
        return bool(moving.sum() > max(BOXES.few_tracks, BOXES.moving_share * len(moving)))

    def followed_until(self, at: int, box: np.ndarray, way: int) -> int:
        """The last position, going this way in time, on which a good share of its moving tracks is still seen."""
        rows = self._inside(at, boxes.scaled(box, BOXES.core_share))
        counts = self.field.tracks.visible[rows[self._moving[rows]], at::way].sum(axis=0)
        lasting = np.logical_and.accumulate(counts > max(BOXES.few_tracks, BOXES.lasting_share * len(rows)))
        return at + way * int(lasting[1:].sum())

    def _inside(self, at: int, box: np.ndarray) -> np.ndarray:
        tracks = self.field.tracks
        return np.flatnonzero(tracks.visible[:, at] & boxes.contains(box, tracks.xy_px[:, at]))

    def by_camera(self, box: np.ndarray, start: int, stop: int) -> np.ndarray:
        """The same, for an object that stands still."""
        steps = self.field.camera[start:stop] if stop > start else np.linalg.pinv(self.field.camera[stop:start])[::-1]
        far_px = 10 * max(self.field.size)  # what passes behind the camera would go to infinity
        return np.array([box, *(box := carry(step, box.reshape(2, 2)).ravel().clip(-far_px, far_px) for step in steps)])


def _step_of(box: np.ndarray, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, float]:
    """A shift of its corners, and a scale. Limbs spread one way only, so it grows as far as both ways agree."""
    growth = 0.0
    if len(before) >= BOXES.scale_tracks:
        growths = (after.std(axis=0) - before.std(axis=0)) / before.std(axis=0).clip(1)
        growth = float(np.clip(sorted([0, *growths])[1], -BOXES.max_growth, BOXES.max_growth))
    return np.tile(np.median(after - before - growth * (before - boxes.centres(box)), axis=0), 2), 1 + growth


def field_of_boxes(field: MotionField, path: dict[int, np.ndarray]) -> MotionField:
    """A grid of points that goes with a box, for an object that is too small or too quick for the tracker."""
    xy, visible = np.zeros((len(_GRID), len(field.times_s), 2), np.float32), np.zeros(len(field.times_s), bool)
    corners = np.array(list(path.values()))
    xy[:, list(path)], visible[list(path)] = corners[:, :2] + _GRID * boxes.sizes(corners), True
    return replace(field, tracks=Tracks(xy, np.tile(visible, (len(_GRID), 1))))
