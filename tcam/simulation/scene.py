"""A simulated world: movers and props on a ground plane, and a camera that films them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from tcam.simulation.bodies import Body, random_body, random_prop
from tcam.simulation.paths import Path, random_path

SHAPES = [(427, 240), (427, 240), (427, 240), (370, 277), (490, 208), (240, 427), (320, 320)]
CAMERA_KINDS = {"fixed": 0.22, "handheld": 0.1, "pans after": 0.3, "travels with": 0.22, "pans": 0.07, "travels": 0.09}
NEAREST = 0.3


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@dataclass(frozen=True)
class Camera:
    position: np.ndarray  # (T, 3)
    rotation: np.ndarray  # (T, 3, 3) from the camera's axes to the world's
    focal_px: np.ndarray  # (T,)
    centre_px: np.ndarray  # (2,)

    def project(self, world: np.ndarray, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pixels and depths of points (..., 3) on their frames."""
        seen = np.einsum("...i,...ij->...j", world - self.position[frame], self.rotation[frame])
        depth = seen[..., 2]
        return seen[..., :2] * (self.focal_px[frame] / np.maximum(depth, NEAREST))[..., None] + self.centre_px, depth

    def rays(self, xy_px: np.ndarray, frame: np.ndarray) -> np.ndarray:
        """World directions through pixels (N, 2), of length one in depth."""
        seen = np.column_stack([(xy_px - self.centre_px) / self.focal_px[frame, None], np.ones(len(xy_px))])
        return np.einsum("nij,nj->ni", self.rotation[frame], seen)


@dataclass(frozen=True)
class Actor:
    """A body in the world. A prop has no path."""

    body: Body
    path: Path | None
    size: float
    centre: np.ndarray  # (T, 3)
    facing: np.ndarray  # (T,)
    parts: np.ndarray  # (P, T, 3)


@dataclass(frozen=True)
class Scene:
    times_s: np.ndarray
    width: int
    height: int
    camera: Camera
    actors: list[Actor]
    backdrop: float  # the depth at which the ground ends
    camera_kind: str
    followed: Actor | None


def turn(points: np.ndarray, facing: np.ndarray) -> np.ndarray:
    """Rotates (..., 3) about the vertical."""
    cos, sin = np.cos(facing), np.sin(facing)
    x, y, z = points[..., 0], points[..., 1], points[..., 2]
    return np.stack([cos * x - sin * z, y, sin * x + cos * z], axis=-1)


def random_scene(rng: Generator) -> Scene:
    fps = 12.0 if rng.random() < 0.6 else log_uniform(rng, 3, 24)
    duration_s = rng.uniform(1.5, 4.5) if rng.random() < 0.9 else rng.uniform(0.3, 6)
    times_s = np.arange(int(np.clip(duration_s * fps, 3, 60))) / fps
    width, height = SHAPES[rng.integers(len(SHAPES))]
    unit_px = (width * height) ** 0.5 / 2
    work = str(rng.choice(list(CAMERA_KINDS), p=list(CAMERA_KINDS.values())))
    follows = work in ("pans after", "travels with")

    apparent = (
        log_uniform(rng, 0.16, 0.85) if rng.random() < (0.85 if follows else 0.5) else log_uniform(rng, 0.04, 0.2)
    )
    distance = max(2.5, log_uniform(rng, 1.4, 7) / apparent)
    reach = min(1.3 * distance, (12 if follows else 3.5) / apparent)
    speed = min(log_uniform(rng, 0.3, 9), reach / times_s[-1])

    body = random_body(rng)
    lead = _mover(rng, body, random_path(rng, times_s, speed), times_s, 1.0, np.zeros(3))
    camera = _camera(rng, work, lead, times_s, distance, apparent * distance * unit_px, np.array([width, height]) / 2)

    def spot(depth: float, frame: int, spread: float) -> np.ndarray:
        frames = np.array([frame])
        ray = camera.rays(camera.centre_px * (1 + spread * rng.uniform(-1, 1, (1, 2))), frames)[0]
        to_ground = -camera.position[frame, 1] / max(ray[1], 1e-6)
        steep = camera.rotation[frame, 1, 2] > 0.25
        return (camera.position[frame] + ray * (min(to_ground, 3 * distance) if steep else depth)) * (1, 0, 1)

    # With no mover, the camera still moves as if there were one.
    actors = [lead] if rng.random() < 0.9 else []
    if actors and not follows and apparent < 0.35 and rng.random() < 0.5:
        actors = _traffic(rng, body, times_s, max(speed, 1.5), distance)
    for _ in range(rng.choice([0, 0, 0, 1, 1, 2, 4]) if len(actors) == 1 else 0):
        alongside = rng.random() < 0.2 and lead.path is not None
        path = lead.path if alongside else random_path(rng, times_s, speed * log_uniform(rng, 0.4, 1.6))
        assert path is not None
        place = spot(distance * log_uniform(rng, 0.75, 2), len(times_s) // 2, 0.9)
        if rng.random() < 0.3:  # close company
            place = turn(np.array([rng.uniform(1.8, 4), 0, 0]), rng.uniform(0, 6.3, ()))
        twin = body if rng.random() < 0.4 else random_body(rng)
        actors.append(_mover(rng, twin, path, times_s, log_uniform(rng, 0.5, 1.2), place))
    for _ in range(rng.choice([0, 1, 3, 6, 10])):
        depth = distance * log_uniform(rng, 0.4, 2.5)
        size = log_uniform(rng, 0.5, 2) * min(1, depth / distance) ** 1.5 * max(1, 0.2 / apparent)
        actors.append(_prop(rng, len(times_s), size, spot(depth, int(rng.integers(len(times_s))), 1.2)))
    backdrop = distance * log_uniform(rng, 1.3, 12)
    return Scene(times_s, width, height, camera, actors, backdrop, work, lead if follows else None)


def _traffic(rng: Generator, body: Body, times_s: np.ndarray, speed: float, distance: float) -> list[Actor]:
    """Look-alikes that follow each other in lanes, at nearly one speed."""
    along, spacing = rng.uniform(0, 2 * np.pi, ()), rng.uniform(3, max(4, 0.15 * distance))
    movers = []
    for slot in rng.choice(21, rng.integers(3, 11), replace=False):
        lane = slot % 3 - 1
        place = turn(np.array([(slot // 3 - 3 + rng.uniform(-0.15, 0.15)) * spacing, 0, lane * 2.2]), along)
        path = random_path(rng, times_s, speed * rng.uniform(0.85, 1.15), "straight", along + np.pi * (lane < 0))
        movers.append(_mover(rng, body if rng.random() < 0.7 else random_body(rng), path, times_s, 1.0, place))
    return movers


def _mover(rng: Generator, body: Body, path: Path, times_s: np.ndarray, size: float, place: np.ndarray) -> Actor:
    centre = path.position + place - (0, size * body.half_height, 0)
    gait = rng.uniform(3, 14) * np.cumsum(path.effort * np.gradient(times_s))
    parts = centre + size * turn(body.pose(gait), path.facing)
    return Actor(body, path, size, centre, path.facing, parts)


def _prop(rng: Generator, frames: int, size: float, place: np.ndarray) -> Actor:
    body = random_prop(rng)
    centre = np.tile(place - (0, size * body.half_height, 0), (frames, 1))
    facing = np.full(frames, rng.normal(0, 0.6))
    return Actor(body, None, size, centre, facing, centre + size * turn(body.pose(np.zeros(frames)), facing))


def _camera(
    rng: Generator, work: str, lead: Actor, times_s: np.ndarray, distance: float, focal_px: float, centre_px: np.ndarray
) -> Camera:
    frames, step_s = len(times_s), times_s[1]
    from_middle_s = (times_s - times_s.mean())[:, None]
    field = centre_px / focal_px  # half the field of view, in radians
    pitch = rng.uniform(*[(0, 0.2), (0.2, 0.7), (0.7, 1.5)][rng.choice(3, p=[0.62, 0.28, 0.1])])
    back = distance * np.array([0, np.sin(pitch), np.cos(pitch)])

    def wander(seconds: float, columns: int) -> np.ndarray:
        noise = gaussian_filter1d(rng.normal(size=(frames + 40, columns)), seconds / step_s, axis=0)
        return noise[20:-20] / noise.std()

    target = np.tile(lead.centre[frames // 2], (frames, 1))
    trend = np.polynomial.polynomial.polyval(times_s, np.polynomial.polynomial.polyfit(times_s, lead.centre, 1)).T
    followed = trend + gaussian_filter1d(lead.centre - trend, rng.uniform(0.1, 0.8) / step_s, axis=0, mode="nearest")
    position = target - back
    if work == "travels with":
        position = position + (followed - target) * rng.uniform(0.5, 1.05)
    elif work == "travels":
        position = position + from_middle_s * rng.normal(0, 0.05, 3) * (1, 0.1, 1.5) * distance
    if work != "fixed" and rng.random() < 0.5:
        position = position + wander(0.5, 3) * distance * log_uniform(rng, 0.001, 0.02)
    position[:, 1] = np.minimum(position[:, 1], -0.4)

    if work in ("pans after", "travels with"):
        sight = target + (followed - target) * rng.uniform(0.8, 1.03) - position
    else:
        sight = np.tile(back, (frames, 1))
    angles = np.stack(
        [np.arctan2(sight[:, 0], np.abs(sight[:, 2])), -np.arcsin(sight[:, 1] / np.linalg.norm(sight, axis=1))], 1
    )
    if pitch > 0.9:  # looking down, a turn about the vertical would only spin the picture
        angles[:, 0] = 0
    angles = np.column_stack([angles + field * rng.normal(0, 0.25 if work != "fixed" else 0.4, 2), np.zeros(frames)])
    zoom = np.ones(frames)
    if work == "pans":
        angles[:, :2] += from_middle_s * field * rng.normal(0, 0.4, 2) * (1, 0.4)
    if work != "fixed":
        shake = wander(0.6, 3) * log_uniform(rng, 0.005, 0.12) + wander(0.08, 3) * log_uniform(rng, 0.001, 0.02)
        angles += shake * (field[0], field[1], 0.2)
        zoom = np.exp(from_middle_s[:, 0] * rng.normal(0, 0.15) * (rng.random() < 0.2))
    return Camera(position, Rotation.from_euler("YXZ", angles).as_matrix(), focal_px * zoom, centre_px)
