"""Draws a random scene. Those of a camera that stays near one place are built here, and the others in `streets`."""

import numpy as np
from numpy.random import Generator

from tcam.simulation.bodies import Body, random_body, random_prop
from tcam.simulation.cameras import Camera, follow_smoothly, hand_shake, rotations, violent_shake
from tcam.simulation.chance import log_uniform, pick, wander
from tcam.simulation.paths import random_path
from tcam.simulation.streets import STREET_CAMERAS, street_scene
from tcam.simulation.world import Actor, Scene, place_mover, place_prop, turn

SHAPES = [(427, 240), (427, 240), (427, 240), (370, 277), (490, 208), (240, 427), (320, 320)]
CAMERA_KINDS = {
    "fixed": 0.2,
    "handheld": 0.06,
    "shakes": 0.06,
    "pans": 0.04,
    "pans after": 0.19,
    "travels": 0.03,
    "travels with": 0.1,
    "drives": 0.13,
    "follows behind": 0.05,
    "follows beside": 0.04,
    "follows above": 0.06,
    "orbits": 0.04,
}
FOLLOWING_CAMERAS = ("pans after", "travels with")
PITCH_RANGES = [(0, 0.2), (0.2, 0.7), (0.7, 1.5)]


def random_scene(rng: Generator, camera_kind: str | None = None) -> Scene:
    """Returns a scene filmed by this kind of camera, or by a random one of CAMERA_KINDS."""
    if camera_kind is None:
        camera_kind = pick(rng, CAMERA_KINDS)
    if camera_kind not in CAMERA_KINDS:
        raise ValueError(f"{camera_kind!r} is not a kind of camera. Choose from {', '.join(CAMERA_KINDS)}.")
    fps = 12.0 if rng.random() < 0.6 else log_uniform(rng, 3, 24)
    duration_s = rng.uniform(1.5, 4.5) if rng.random() < 0.9 else rng.uniform(0.3, 6)
    times_s = np.arange(int(np.clip(duration_s * fps, 3, 60))) / fps
    width, height = SHAPES[rng.integers(len(SHAPES))]
    if camera_kind in STREET_CAMERAS:
        return street_scene(rng, camera_kind, times_s, width, height)
    return _open_scene(rng, camera_kind, times_s, width, height)


def _open_scene(rng: Generator, camera_kind: str, times_s: np.ndarray, width: int, height: int) -> Scene:
    """Builds a scene around a lead mover of size 1, which passes the origin in the middle of the clip."""
    unit_px = (width * height) ** 0.5 / 2
    follows = camera_kind in FOLLOWING_CAMERAS

    # The apparent size is the lead's half-length in the picture, in units. At 0.025, it is 8 pixels long.
    is_large = rng.random() < (0.85 if follows else 0.5)
    apparent = log_uniform(rng, 0.16, 0.85) if is_large else log_uniform(rng, 0.025, 0.2)
    distance = max(2.5, log_uniform(rng, 1.4, 7) / apparent)
    reach = min(1.3 * distance, (12 if follows else 3.5) / apparent)
    speed = min(log_uniform(rng, 0.3, 9), reach / times_s[-1])

    body = random_body(rng)
    lead = place_mover(rng, body, random_path(rng, times_s, speed), times_s, 1.0, np.zeros(3))
    focal_px = apparent * distance * unit_px
    camera = _camera(rng, camera_kind, lead, times_s, distance, focal_px, np.array([width, height]) / 2)

    # With no mover, the camera still moves as if there were one.
    actors = [lead] if rng.random() < 0.9 else []
    if actors and not follows and apparent < 0.35 and rng.random() < 0.5:
        actors = _traffic(rng, body, times_s, max(speed, 1.5), distance)
    if len(actors) == 1:
        for _ in range(rng.choice([0, 0, 0, 1, 1, 2, 4])):
            actors.append(_companion(rng, lead, camera, times_s, speed, distance))
    for _ in range(rng.choice([0, 1, 3, 6, 10])):
        depth = distance * log_uniform(rng, 0.4, 2.5)
        size = log_uniform(rng, 0.5, 2) * min(1, depth / distance) ** 1.5
        if rng.random() < 0.7:
            size *= max(1, 0.2 / apparent)
        place = _spot_in_view(rng, camera, int(rng.integers(len(times_s))), depth, distance, spread=1.2)
        actors.append(place_prop(random_prop(rng), len(times_s), size, place, rng.normal(0, 0.6)))
    return Scene(
        times_s=times_s,
        width=width,
        height=height,
        camera=camera,
        camera_kind=camera_kind,
        actors=actors,
        followed=lead if follows else None,
        backdrop=distance * log_uniform(rng, 1.3, 12),
    )


def _spot_in_view(
    rng: Generator, camera: Camera, frame: int, depth: float, distance: float, spread: float
) -> np.ndarray:
    """Returns a place on the ground below a random pixel. A camera that looks down decides the depth itself."""
    xy_px = camera.centre_px * (1 + spread * rng.uniform(-1, 1, (1, 2)))
    ray = camera.rays(xy_px, np.array([frame]))[0]
    looks_down = camera.rotation[frame, 1, 2] > 0.25
    if looks_down:
        to_ground = -camera.position[frame, 1] / max(ray[1], 1e-6)
        depth = min(to_ground, 3 * distance)
    return (camera.position[frame] + ray * depth) * (1, 0, 1)


def _companion(
    rng: Generator, lead: Actor, camera: Camera, times_s: np.ndarray, speed: float, distance: float
) -> Actor:
    """Returns another mover, which may go along with the lead, keep close to it, or look like it."""
    if rng.random() < 0.2 and lead.path is not None:
        path = lead.path
    else:
        path = random_path(rng, times_s, speed * log_uniform(rng, 0.4, 1.6))
    if rng.random() < 0.3:
        place = turn(np.array([rng.uniform(1.8, 4), 0, 0]), rng.uniform(0, 6.3, ()))
    else:
        depth = distance * log_uniform(rng, 0.75, 2)
        place = _spot_in_view(rng, camera, len(times_s) // 2, depth, distance, spread=0.9)
    body = lead.body if rng.random() < 0.4 else random_body(rng)
    return place_mover(rng, body, path, times_s, log_uniform(rng, 0.5, 1.2), place)


def _traffic(rng: Generator, body: Body, times_s: np.ndarray, speed: float, distance: float) -> list[Actor]:
    """Returns look-alikes that follow each other in three lanes, at nearly one speed."""
    along = rng.uniform(0, 2 * np.pi, ())
    spacing = rng.uniform(3, max(4, 0.15 * distance))
    movers = []
    for slot in rng.choice(21, rng.integers(3, 11), replace=False):
        lane = slot % 3 - 1
        rank = slot // 3 - 3 + rng.uniform(-0.15, 0.15)
        place = turn(np.array([rank * spacing, 0, lane * 2.2]), along)
        heading = along + np.pi * (lane < 0)
        path = random_path(rng, times_s, speed * rng.uniform(0.85, 1.15), "straight", heading)
        own_body = body if rng.random() < 0.7 else random_body(rng)
        movers.append(place_mover(rng, own_body, path, times_s, 1.0, place))
    return movers


def _camera(
    rng: Generator, kind: str, lead: Actor, times_s: np.ndarray, distance: float, focal_px: float, centre_px: np.ndarray
) -> Camera:
    """Returns a camera that looks at the lead from this distance in the middle of the clip."""
    frames = len(times_s)
    from_middle_s = (times_s - times_s.mean())[:, None]
    half_view = centre_px / focal_px
    pitch = rng.uniform(*PITCH_RANGES[rng.choice(3, p=[0.62, 0.28, 0.1])])
    to_target = distance * np.array([0, np.sin(pitch), np.cos(pitch)])

    target = np.tile(lead.centre[frames // 2], (frames, 1))
    followed = follow_smoothly(rng, lead.centre, times_s)
    position = target - to_target
    if kind == "travels with":
        position += (followed - target) * rng.uniform(0.5, 1.05)
    elif kind == "travels":
        position += from_middle_s * rng.normal(0, 0.05, 3) * (1, 0.1, 1.5) * distance
    if kind != "fixed" and rng.random() < 0.5:
        position += wander(rng, times_s, 0.5) * distance * log_uniform(rng, 0.001, 0.02)
    position[:, 1] = np.minimum(position[:, 1], -0.4)

    if kind in FOLLOWING_CAMERAS:
        sight = target + (followed - target) * rng.uniform(0.8, 1.03) - position
    else:
        sight = np.tile(to_target, (frames, 1))
    angles = np.zeros((frames, 3))
    if pitch <= 0.9:  # Looking further down, a turn about the vertical would only spin the picture.
        angles[:, 0] = np.arctan2(sight[:, 0], np.abs(sight[:, 2]))
    angles[:, 1] = -np.arcsin(sight[:, 1] / np.linalg.norm(sight, axis=1))
    angles[:, :2] += half_view * rng.normal(0, 0.4 if kind == "fixed" else 0.25, 2)

    zoom = np.ones(frames)
    if kind == "pans":
        angles[:, :2] += from_middle_s * half_view * rng.normal(0, 0.4, 2) * (1, 0.4)
    if kind == "shakes":
        angles += violent_shake(rng, times_s, half_view)
    if kind != "fixed":
        angles += hand_shake(rng, times_s, half_view)
        if rng.random() < 0.2:
            zoom = np.exp(from_middle_s[:, 0] * rng.normal(0, 0.15))
    return Camera(position, rotations(angles), focal_px * zoom, centre_px)
