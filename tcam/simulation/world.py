"""What a simulated scene is made of: actors on a ground plane, and a camera. y is down, and the ground is at y = 0."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from tcam.simulation.bodies import Body
from tcam.simulation.cameras import Camera
from tcam.simulation.paths import Path


@dataclass(frozen=True)
class Actor:
    """A body in the world. A prop stands still, and has no path."""

    body: Body
    path: Path | None
    size: float
    centre: np.ndarray  # (T, 3)
    facing: np.ndarray  # (T,)
    parts: np.ndarray  # (P, T, 3)


@dataclass(frozen=True, kw_only=True)
class Street:
    """A road along the z axis, and what lines it. Lengths are in metres."""

    half_width: float
    walls_x: tuple[float, float]  # left and right; infinite where that side is open
    wall_height: float
    road_track_share: float  # of the tracks that a textured surface would have
    sky_track_share: float
    bonnet_share: float  # of the picture's height, at the bottom, that shows the camera's own vehicle

    def wall_depths(self, origins: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """Returns the depth at which each ray (N, 3) meets a wall, or infinity where it meets none."""
        wall_x = np.where(rays[:, 0] < 0, *self.walls_x)
        depths = np.abs(wall_x - origins[:, 0]) / (np.abs(rays[:, 0]) + 1e-6)
        heights = -(origins[:, 1] + rays[:, 1] * np.minimum(depths, 1e6))
        return np.where(heights < self.wall_height, depths, np.inf)


@dataclass(frozen=True, kw_only=True)
class Scene:
    """Everything that the simulated tracker films."""

    times_s: np.ndarray
    width: int
    height: int
    camera: Camera
    camera_kind: str
    actors: list[Actor]
    followed: Actor | None  # the mover that the camera keeps in the picture
    backdrop: float  # the depth at which the ground ends
    street: Street | None = None

    @property
    def bonnet_top_px(self) -> float:
        """The row below which the camera sees its own vehicle, or the picture's height if it sees none."""
        if self.street is None:
            return self.height
        return self.height * (1 - self.street.bonnet_share)


def turn(points: np.ndarray, facing: np.ndarray) -> np.ndarray:
    """Rotates points (..., 3) about the vertical."""
    cos = np.cos(facing)
    sin = np.sin(facing)
    x = points[..., 0]
    z = points[..., 2]
    return np.stack([cos * x - sin * z, points[..., 1], sin * x + cos * z], axis=-1)


def place_mover(rng: Generator, body: Body, path: Path, times_s: np.ndarray, size: float, place: np.ndarray) -> Actor:
    """Returns an actor that follows the path, and passes `place` in the middle of the clip."""
    centre = path.position + place - (0, size * body.half_height, 0)
    gait = rng.uniform(3, 14) * np.cumsum(path.effort * np.gradient(times_s))
    parts = centre + size * turn(body.pose(gait), path.facing)
    return Actor(body, path, size, centre, path.facing, parts)


def place_prop(body: Body, frames: int, size: float, place: np.ndarray, heading: float) -> Actor:
    """Returns an actor that stands on the ground at `place`."""
    centre = np.tile(place - (0, size * body.half_height, 0), (frames, 1))
    facing = np.full(frames, heading)
    parts = centre + size * turn(body.pose(np.zeros(frames)), facing)
    return Actor(body, None, size, centre, facing, parts)
