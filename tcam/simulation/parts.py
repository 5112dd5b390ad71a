"""The spheres that make up a scene's actors, as the camera sees them."""

import cv2
import numpy as np

from tcam.simulation.cameras import NEAREST
from tcam.simulation.world import Scene

MAP_STEP_PX = 2


class Parts:
    """The P spheres of all actors on T frames, and which is in front at each place.

    Part 0, of actor -1, stands for the ground and the backdrop.
    """

    def __init__(self, scene: Scene, stands_out: np.ndarray, spill_px: float) -> None:
        """`stands_out` tells for each actor whether its flow spills over its edge, by up to `spill_px`."""
        frames = np.arange(len(scene.times_s))
        actors = scene.actors
        part_counts = [len(actor.parts) for actor in actors]
        self.actor = np.repeat(np.arange(-1, len(actors)), [1, *part_counts])  # (P,)
        self.centre = np.concatenate([np.zeros((1, len(frames), 3)), *(actor.parts for actor in actors)])  # (P, T, 3)
        self.radius = np.concatenate([[0], *(actor.size * actor.body.radii for actor in actors)])
        self.dragged = np.concatenate([[False], *(actor.body.dragged for actor in actors)])

        # These are given by actor. The ground's value comes last, where actor -1 finds it.
        self.stands_out = np.append(stands_out, False)[self.actor]
        self.facing = np.array([*(actor.facing for actor in actors), np.zeros(len(frames))])[self.actor]
        sizes = np.array([*(actor.size for actor in actors), 0])[self.actor]

        self.xy_px, self.depth = scene.camera.project(self.centre, frames)
        self.radius_px = self.radius[:, None] * scene.camera.focal_px / np.maximum(self.depth, NEAREST)
        self.size_px = sizes[:, None] * scene.camera.focal_px / np.maximum(self.depth, NEAREST)  # of the whole actor

        centre_px = scene.camera.centre_px
        touches_picture = (np.abs(self.xy_px - centre_px) < centre_px + self.radius_px[..., None]).all(axis=2)
        is_ahead = self.depth > self.radius[:, None] + NEAREST
        self.drawn = touches_picture & is_ahead & (self.actor >= 0)[:, None]  # (P, T)
        self._front = self._paint(scene, spill_px)

    def at(self, xy_px: np.ndarray, frame: np.ndarray) -> np.ndarray:
        """Returns the part that is in front at each of these pixels (N, 2), on its frame."""
        _, rows, columns = self._front.shape
        column, row = (xy_px // MAP_STEP_PX).astype(np.int64).T
        return self._front[frame, row.clip(0, rows - 1), column.clip(0, columns - 1)]

    def _paint(self, scene: Scene, spill_px: float) -> np.ndarray:
        """Returns a coarse map of the front part for each frame. Shadows go first, then bodies from far to near."""
        frames = len(scene.times_s)
        front = np.zeros((frames, scene.height // MAP_STEP_PX + 1, scene.width // MAP_STEP_PX + 1), np.uint16)
        # Flow spills over the edge of an object, but not far from a small one.
        spills_px = np.minimum(spill_px, 0.5 * self.size_px) * self.stands_out[:, None]
        discs = np.dstack([self.xy_px, self.radius_px + spills_px]) / MAP_STEP_PX
        for frame in range(frames):
            order = np.lexsort((-self.depth[:, frame], ~self.dragged))
            order = order[self.drawn[order, frame]]
            for part, (x, y, radius) in zip(order.tolist(), discs[order, frame].astype(int).tolist(), strict=True):
                cv2.circle(front[frame], (x, y), radius, part, -1)
        return front
