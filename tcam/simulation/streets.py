"""Scenes in which the camera travels far: it drives, follows a mover or orbits. Lengths are in metres.

A road runs along the z axis. Every object stands on the ground at its true size, so parked ones slide by parallax,
while a followed one holds its place in the picture.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from tcam.simulation.bodies import bare_body, random_body, random_prop
from tcam.simulation.cameras import Camera, follow_smoothly, hand_shake, rotations, violent_shake
from tcam.simulation.chance import log_uniform, pick, wander
from tcam.simulation.paths import Path, random_path
from tcam.simulation.world import Actor, Scene, Street, place_mover, place_prop

STREET_CAMERAS = ("drives", "follows behind", "follows beside", "follows above", "orbits")
ALONG_ROAD = np.pi / 2
SIZES_M = {"vehicle": 2.0, "biped": 0.85, "quadruped": 0.7, "blob": 0.8}  # half of the longest side
SPEEDS_M_S = {"vehicle": (3, 25), "biped": (0.8, 6), "quadruped": (0.8, 7), "blob": (1, 9)}
SUBJECTS = {"vehicle": 0.4, "biped": 0.38, "quadruped": 0.12, "blob": 0.1}
ROAD_PLOTS = {
    "straight": 14,
    "turning": 1.5,
    "speeding up": 1,
    "slowing down": 1,
    "starting to move": 0.7,
    "stopping": 0.7,
}


@dataclass(frozen=True, kw_only=True)
class _Shot:
    """A camera and its subject, before the street around them is filled."""

    camera: Camera
    subject: Actor | None
    is_following: bool
    traffic_kind: str  # the kind of body that most others have
    speed: float  # of the traffic
    distance: float  # at which the camera sees things of interest
    bonnet_share: float = 0.0


def street_scene(rng: Generator, camera_kind: str, times_s: np.ndarray, width: int, height: int) -> Scene:
    """Returns a street filmed by one of STREET_CAMERAS."""
    centre_px = np.array([width, height]) / 2
    if camera_kind == "drives":
        shot = _driving_shot(rng, times_s, centre_px)
    else:
        shot = _subject_shot(rng, camera_kind, times_s, centre_px)
    street = _street(rng, shot)

    actors = [] if shot.subject is None else [shot.subject]
    others = []
    for _ in range(rng.choice([0, 0, 1, 2, 3, 5])):
        others.append(_road_user(rng, shot, street, times_s))
    for _ in range(rng.choice([0, 2, 4, 7, 10])):
        others.append(_parked(rng, shot, street))
    for _ in range(rng.choice([0, 2, 4, 7])):
        others.append(_roadside_prop(rng, shot, street))
    for actor in others:
        if _has_room(actor, actors, shot.camera):
            actors.append(actor)
    return Scene(
        times_s=times_s,
        width=width,
        height=height,
        camera=shot.camera,
        camera_kind=camera_kind,
        actors=actors,
        followed=shot.subject if shot.is_following else None,
        backdrop=shot.distance * log_uniform(rng, 3, 25),
        street=street,
    )


def _driving_shot(rng: Generator, times_s: np.ndarray, centre_px: np.ndarray) -> _Shot:
    """Returns a dashcam or a walker's camera, often with someone ahead who goes at nearly the same speed."""
    kind = "vehicle" if rng.random() < 0.7 else "biped"
    is_dashcam = kind == "vehicle"
    speed = log_uniform(rng, *SPEEDS_M_S[kind])
    path = random_path(rng, times_s, speed, pick(rng, ROAD_PLOTS), ALONG_ROAD)
    position = path.position * (1, 0.3 if is_dashcam else 1, 1) - (0, rng.uniform(1.1, 2.2), 0)
    focal_px = centre_px.max() * log_uniform(rng, 0.8, 2.4)
    half_view = centre_px / focal_px

    angles = np.zeros((len(times_s), 3))
    angles[:, 0] = ALONG_ROAD - path.facing
    angles[:, :2] += half_view * rng.normal(0, (0.12, 0.2))
    looks_ahead = rng.random() < 0.85
    if not looks_ahead:
        angles[:, 0] += rng.uniform(-np.pi, np.pi)
    angles += _shake(rng, times_s, half_view, is_mounted=is_dashcam)

    distance = SIZES_M[kind] * log_uniform(rng, 3, 16)
    subject = None
    if looks_ahead and rng.random() < 0.7:
        pace = 1 + rng.normal(0, 0.08)
        ahead = path.facing[len(times_s) // 2] + rng.normal(0, 0.08)
        place = distance * np.array([np.cos(ahead), 0, np.sin(ahead)])
        drift = wander(rng, times_s, 1.0) * (0.15, 0, 0.15) * path.effort.min()
        own_path = replace(path, position=path.position * pace + drift)
        subject = place_mover(rng, random_body(rng, kind), own_path, times_s, _size(rng, kind), place)
    has_bonnet = is_dashcam and rng.random() < 0.35
    return _Shot(
        camera=Camera(position, rotations(angles), np.full(len(times_s), focal_px), centre_px),
        subject=subject,
        is_following=path.plot != "turning",
        traffic_kind=kind,
        speed=speed,
        distance=distance,
        bonnet_share=rng.uniform(0.05, 0.22) if has_bonnet else 0.0,
    )


def _subject_shot(rng: Generator, camera_kind: str, times_s: np.ndarray, centre_px: np.ndarray) -> _Shot:
    """Returns a camera that keeps its distance from a subject, and keeps it at one place in the picture."""
    frames = len(times_s)
    from_middle_s = times_s - times_s.mean()
    kind = pick(rng, SUBJECTS)
    size = _size(rng, kind)
    speed = log_uniform(rng, *SPEEDS_M_S[kind])
    if camera_kind == "orbits" and rng.random() < 0.45:
        # This subject holds its place in the picture too, but is no mover.
        subject = place_prop(bare_body(rng, kind), frames, size, np.zeros(3), rng.uniform(0, 2 * np.pi))
    else:
        plot = None if camera_kind == "orbits" else pick(rng, ROAD_PLOTS | {"zigzagging": 0.7})
        path = _path(rng, times_s, speed, size, plot, ALONG_ROAD)
        subject = place_mover(rng, random_body(rng, kind), path, times_s, size, np.zeros(3))

    is_aerial = camera_kind == "follows above" or (camera_kind == "orbits" and rng.random() < 0.5)
    apparent = log_uniform(rng, 0.025, 0.35) if is_aerial else log_uniform(rng, 0.1, 0.7)
    unit_px = centre_px.prod() ** 0.5
    distance = size * max(2.8, log_uniform(rng, 1.2, 3.5) / apparent)
    focal_px = apparent * unit_px * distance / size
    half_view = centre_px / focal_px

    pitch = rng.uniform(0.35, 1.55) if is_aerial else rng.uniform(0, 0.35)
    yaw = _bearing(rng, camera_kind, from_middle_s)
    forward = np.column_stack(
        [np.sin(yaw) * np.cos(pitch), np.full(frames, np.sin(pitch)), np.cos(yaw) * np.cos(pitch)]
    )
    gap = distance * np.exp(from_middle_s * rng.normal(0, 0.04))
    position = follow_smoothly(rng, subject.centre, times_s) - forward * gap[:, None]
    position += wander(rng, times_s, 0.7) * distance * log_uniform(rng, 0.001, 0.02)
    position[:, 1] = np.minimum(position[:, 1], -0.4)

    angles = np.column_stack([yaw, np.full(frames, -pitch), np.zeros(frames)])
    angles[:, :2] += half_view * rng.normal(0, 0.2, 2)
    angles += _shake(rng, times_s, half_view, is_mounted=is_aerial or rng.random() < 0.4)
    is_present = rng.random() < 0.92  # Without its subject, the camera still moves as if there were one.
    return _Shot(
        camera=Camera(position, rotations(angles), np.full(frames, focal_px), centre_px),
        subject=subject if is_present else None,
        is_following=subject.path is not None,
        traffic_kind=kind,
        speed=speed,
        distance=distance,
    )


def _bearing(rng: Generator, camera_kind: str, from_middle_s: np.ndarray) -> np.ndarray:
    """Returns the camera's yaw on each frame. At zero it looks the way that the subject goes."""
    side = rng.choice([-1, 1])
    rate = rng.normal(0, 0.03)
    if camera_kind == "follows behind":
        yaw = rng.normal(0, 0.2)
        if rng.random() < 0.2:  # The camera goes in front, and looks back.
            yaw += np.pi
    elif camera_kind == "follows beside":
        yaw = side * np.pi / 2 + rng.normal(0, 0.35)
    elif camera_kind == "follows above":
        yaw = rng.normal(0, 0.2) if rng.random() < 0.5 else rng.uniform(-np.pi, np.pi)
    else:
        yaw = rng.uniform(-np.pi, np.pi)
        rate = side * log_uniform(rng, 0.08, 0.7)
    return yaw + rate * from_middle_s


def _shake(rng: Generator, times_s: np.ndarray, half_view: np.ndarray, is_mounted: bool) -> np.ndarray:
    """Returns the angles by which the camera shakes. A mount or a gimbal takes out most of a hand's shake."""
    angles = hand_shake(rng, times_s, half_view) * (0.2 if is_mounted else 1.0)
    if rng.random() < 0.1:
        angles += violent_shake(rng, times_s, half_view)
    return angles


def _size(rng: Generator, kind: str) -> float:
    """Draws the size of a body of this kind."""
    return SIZES_M[kind] * log_uniform(rng, 0.8, 1.3)


def _path(rng: Generator, times_s: np.ndarray, speed: float, size: float, plot: str | None, heading: float) -> Path:
    """Returns a path in metres, whose jumps and sways suit a body of this size."""
    path = random_path(rng, times_s, speed / size, plot, heading)
    return replace(path, position=path.position * size)


def _street(rng: Generator, shot: _Shot) -> Street:
    """Returns a road, with walls that leave the camera room."""
    half_width = rng.uniform(3.5, 9) if shot.traffic_kind == "vehicle" else rng.uniform(1.5, 6)
    walls_x = []
    for side in (-1, 1):
        room = max(half_width, float((side * shot.camera.position[:, 0]).max()))
        offset = room + log_uniform(rng, 3, 15) if rng.random() < 0.6 else np.inf
        walls_x.append(side * offset)
    return Street(
        half_width=half_width,
        walls_x=(walls_x[0], walls_x[1]),
        wall_height=log_uniform(rng, 2, 25),
        road_track_share=log_uniform(rng, 0.02, 0.5) if rng.random() < 0.6 else 1.0,
        sky_track_share=log_uniform(rng, 0.02, 0.3) if rng.random() < 0.6 else 1.0,
        bonnet_share=shot.bonnet_share,
    )


def _spot_in_view(rng: Generator, shot: _Shot, street: Street) -> np.ndarray:
    """Returns a place on the ground between the walls, which the camera is likely to see at some time."""
    camera = shot.camera
    frame = rng.integers(len(camera.position))
    xy_px = camera.centre_px * rng.uniform(0, 2, (1, 2))
    ray = camera.rays(xy_px, np.array([frame]))[0]
    to_ground = -camera.position[frame, 1] / max(ray[1], 1e-6)
    depth = shot.distance * log_uniform(rng, 0.5, 4)
    looks_down = camera.rotation[frame, 1, 2] > 0.3
    if looks_down:
        depth = min(to_ground, 4 * shot.distance)
    x, _, z = camera.position[frame] + ray * depth
    return np.array([np.clip(x, street.walls_x[0] + 1, street.walls_x[1] - 1), 0, z])


def _kind_of_other(rng: Generator, shot: _Shot) -> str:
    """Draws a kind of body, which is most often that of the traffic."""
    return shot.traffic_kind if rng.random() < 0.55 else pick(rng, SUBJECTS)


def _road_user(rng: Generator, shot: _Shot, street: Street, times_s: np.ndarray) -> Actor:
    """Returns a mover that goes with the traffic, comes the other way, or has a way of its own."""
    kind = _kind_of_other(rng, shot)
    size = _size(rng, kind)
    place = _spot_in_view(rng, shot, street)
    speed = log_uniform(rng, *SPEEDS_M_S[kind])
    if kind == shot.traffic_kind:
        speed = shot.speed * log_uniform(rng, 0.7, 1.4)
    if rng.random() < (0.85 if kind == "vehicle" else 0.5):
        place[0] = rng.uniform(-1, 1) * street.half_width
        heading = ALONG_ROAD if rng.random() < 0.6 else -ALONG_ROAD
        path = _path(rng, times_s, speed, size, "straight", heading)
    else:
        path = _path(rng, times_s, min(speed, 4 * size), size, None, rng.uniform(0, 2 * np.pi))
    return place_mover(rng, random_body(rng, kind), path, times_s, size, place)


def _parked(rng: Generator, shot: _Shot, street: Street) -> Actor:
    """Returns a look-alike of the movers that stands still, at the kerb or anywhere in view."""
    kind = "vehicle" if rng.random() < 0.4 else _kind_of_other(rng, shot)
    place = _spot_in_view(rng, shot, street)
    heading = rng.uniform(0, 2 * np.pi)
    if rng.random() < 0.65:
        place[0] = rng.choice([-1, 1]) * (street.half_width + rng.uniform(-0.8, 0.8))
        heading = ALONG_ROAD + rng.normal(0, 0.05)
    return place_prop(bare_body(rng, kind), len(shot.camera.position), _size(rng, kind), place, heading)


def _roadside_prop(rng: Generator, shot: _Shot, street: Street) -> Actor:
    """Returns a post, a hedge, a tree or a parked vehicle, off the road."""
    place = _spot_in_view(rng, shot, street)
    if abs(place[0]) < street.half_width + 1:
        place[0] = rng.choice([-1, 1]) * (street.half_width + rng.uniform(1, 3))
    heading = ALONG_ROAD + rng.normal(0, 0.2)
    return place_prop(random_prop(rng), len(shot.camera.position), log_uniform(rng, 0.7, 2.5), place, heading)


def _has_room(actor: Actor, placed: list[Actor], camera: Camera) -> bool:
    """Tells whether the actor keeps clear of the camera and of the others throughout the clip."""
    if np.linalg.norm(actor.centre - camera.position, axis=1).min() < 1.2 * actor.size:
        return False
    for other in placed:
        if np.linalg.norm(actor.centre - other.centre, axis=1).min() < 0.65 * (actor.size + other.size):
            return False
    return True
