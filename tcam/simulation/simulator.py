"""Films a simulated scene with a simulated tracker. No pixel is drawn, which makes a clip cheap."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from tcam.models.points.camera import estimate_camera
from tcam.simulation.cameras import NEAREST
from tcam.simulation.chance import log_uniform
from tcam.simulation.descriptions import PHRASES, describe
from tcam.simulation.noise import map_cells, smooth_map, step_errors
from tcam.simulation.scene import random_scene
from tcam.simulation.types import LabelledClip, ObjectTruth
from tcam.simulation.world import Scene, Street, turn
from tcam.types import MotionField, Tracks

MAP_STEP_PX = 2
MAX_SEEDS = 7000
MIN_MOVER_STEPS = 12
SMALL_PX = 24
MIN_VISIBLE_SHARE = 0.25


def simulate(*seed: int, camera_kind: str | None = None) -> LabelledClip:
    rng = np.random.default_rng(seed)
    scene = random_scene(rng, camera_kind)
    parts = _Parts(scene, _standing_out(rng, scene), spill_px=log_uniform(rng, 1, 14))
    life = log_uniform(rng, 3, 25) if rng.random() < 0.8 else 60.0
    seeds = _sow(rng, scene, parts, life)
    tracks = _follow(rng, scene, parts, seeds, survives_occlusion=life > 30 and rng.random() < 0.5)
    kept = np.flatnonzero(tracks.stepped.any(axis=1))
    tracks = _with_bonnet(rng, scene, tracks[kept])
    owner = np.full(len(tracks), -1)
    owner[: len(kept)] = seeds.owner[kept]

    mover_of_track, actives = np.full(len(tracks), -1), []
    truths: list[np.ndarray] = []
    for number, actor in enumerate(scene.actors):
        if actor.path is None:
            continue
        active = actor.path.effort[1:] > 0.1
        own = (owner == number) & (tracks.stepped & active).any(axis=1)
        counts = tracks.stepped[own].sum(axis=0)
        if counts[active].sum() >= MIN_MOVER_STEPS:
            mover_of_track[own] = len(truths)
            in_view = tracks.stepped[owner == number].any(axis=0)
            truths.append(describe(actor, scene.camera, scene.times_s, in_view))
            actives.append(active & (counts > 0))
    camera = estimate_camera(tracks, scene.width, scene.height)
    return LabelledClip(
        field=MotionField(tracks=tracks, times_s=scene.times_s, camera=camera, width=scene.width, height=scene.height),
        mover_of_track=mover_of_track,
        truth=np.array(truths, np.float32).reshape(-1, len(PHRASES)),
        active=np.array(actives, bool).reshape(-1, len(camera)),
        camera_kind=scene.camera_kind,
        objects=_object_truth(scene, parts),
        object_of_track=owner,
    )


def _standing_out(rng: Generator, scene: Scene) -> np.ndarray:
    """Tells for each actor whether its flow leaves the camera's, so that its tracks are denser, shorter and noisier.

    In a street, parked objects stand out by parallax and a car ahead may not, so the quality of a track must not tell
    the two apart.
    """
    if scene.street is None:
        return np.array([actor.path is not None for actor in scene.actors], bool)
    chances = [0.85 if actor is scene.followed else 0.7 for actor in scene.actors]
    return rng.random(len(scene.actors)) < chances


class _Parts:
    """The spheres of all actors, and which is in front at each place. Part 0, of actor -1, is the ground."""

    def __init__(self, scene: Scene, stands_out: np.ndarray, spill_px: float) -> None:
        frames, actors = np.arange(len(scene.times_s)), scene.actors
        self.centre = np.concatenate([np.zeros((1, len(frames), 3)), *(actor.parts for actor in actors)])
        self.radius = np.concatenate([[0], *(actor.size * actor.body.radii for actor in actors)])
        self.dragged = np.concatenate([[False], *(actor.body.dragged for actor in actors)])
        self.actor = np.repeat(np.arange(-1, len(actors)), [1, *(len(actor.parts) for actor in actors)])
        self.stands_out = np.append(stands_out, False)[self.actor]
        self.facing = np.array([*(actor.facing for actor in actors), np.zeros(len(frames))])[self.actor]
        self.xy_px, self.depth = scene.camera.project(self.centre, frames)
        self.radius_px = self.radius[:, None] * scene.camera.focal_px / np.maximum(self.depth, NEAREST)

        self.front = np.zeros((len(frames), scene.height // MAP_STEP_PX + 1, scene.width // MAP_STEP_PX + 1), np.uint16)
        near_view = np.abs(self.xy_px - scene.camera.centre_px) < scene.camera.centre_px + self.radius_px[..., None]
        drawn = near_view.all(axis=2) & (self.depth > self.radius[:, None] + NEAREST) & (self.actor >= 0)[:, None]
        self.drawn = drawn
        # Flow spills over the edge of an object, but not far from a small one.
        sizes = np.array([*(actor.size for actor in actors), 0])[self.actor]
        self.size_px = sizes[:, None] * scene.camera.focal_px / np.maximum(self.depth, NEAREST)
        spills_px = np.minimum(spill_px, 0.5 * self.size_px) * self.stands_out[:, None]
        discs = np.dstack([self.xy_px, self.radius_px + spills_px]) / MAP_STEP_PX
        for frame in frames:
            order = np.lexsort((-self.depth[:, frame], ~self.dragged))
            order = order[drawn[order, frame]]
            for part, (x, y, radius) in zip(order.tolist(), discs[order, frame].astype(int).tolist(), strict=True):
                cv2.circle(self.front[frame], (x, y), radius, part, -1)

    def at(self, xy_px: np.ndarray, frame: np.ndarray) -> np.ndarray:
        column, row = (xy_px // MAP_STEP_PX).astype(np.int64).T
        return self.front[frame, row.clip(0, self.front.shape[1] - 1), column.clip(0, self.front.shape[2] - 1)]


def _object_truth(scene: Scene, parts: _Parts) -> ObjectTruth:
    """Returns the box of each actor on each frame, how much of it shows, and whether it moves."""
    shape = (len(scene.actors), len(scene.times_s))
    frames = np.arange(len(scene.times_s))
    picture_px = (scene.width, scene.height)

    front = parts.at(parts.xy_px.reshape(-1, 2), np.tile(frames, len(parts.actor))).reshape(parts.depth.shape)
    behind_another = (front > 0) & ~parts.dragged[front] & (parts.actor[front] != parts.actor[:, None])
    covered = behind_another & (parts.depth[front, frames] < parts.depth)
    inside = ((parts.xy_px >= 0) & (parts.xy_px < (scene.width, _bonnet_top_px(scene)))).all(axis=2)
    shows = parts.drawn & inside & ~covered
    top_left = np.where(parts.drawn[..., None], parts.xy_px - parts.radius_px[..., None], np.inf)
    bottom_right = np.where(parts.drawn[..., None], parts.xy_px + parts.radius_px[..., None], -np.inf)

    boxes_px = np.zeros((*shape, 4), np.float32)
    visible_share = np.zeros(shape, np.float32)
    is_moving = np.zeros(shape, bool)
    for number, actor in enumerate(scene.actors):
        own = (parts.actor == number) & ~parts.dragged
        corners = np.hstack([top_left[own].min(axis=0), bottom_right[own].max(axis=0)])
        in_picture = parts.drawn[own].any(axis=0)
        boxes_px[number, in_picture] = corners[in_picture].clip(0, (*picture_px, *picture_px))
        visible_share[number] = np.average(shows[own], axis=0, weights=parts.radius[own] ** 2)
        if actor.path is not None:
            is_moving[number] = actor.path.effort > 0.1
    return ObjectTruth(
        kinds=tuple(actor.body.kind for actor in scene.actors),
        boxes_px=boxes_px,
        visible_share=visible_share,
        in_sight=visible_share >= MIN_VISIBLE_SHARE,
        moves=is_moving.any(axis=1),
        is_moving=is_moving,
        is_followed=np.array([actor is scene.followed for actor in scene.actors], bool),
    )


@dataclass(frozen=True)
class _Seeds:
    frame: np.ndarray
    xy_px: np.ndarray
    under: np.ndarray  # the part in front there
    part: np.ndarray  # the part that the tracker follows
    owner: np.ndarray  # the actor that the point truly lies on
    life: np.ndarray  # expected frames


def _sow(rng: Generator, scene: Scene, parts: _Parts, life: float) -> _Seeds:
    frames = len(scene.times_s)
    count = int(min(MAX_SEEDS / 2, rng.uniform(600, 1400) * (1 + frames / life)))
    frame = rng.integers(frames, size=7 * count)
    xy_px = rng.random((7 * count, 2)) * (scene.width, scene.height)
    under = parts.at(xy_px, frame)
    mover_life = life * log_uniform(rng, 0.25, 1.6)
    density = min(7.0, rng.choice([1, 3, 4, 4]) * life / mover_life)
    extra = np.flatnonzero(parts.stands_out[under[count : int(density * count)]]) + count
    chosen = np.concatenate([np.arange(count), extra[:count]])
    small_frame, small_xy_px = _seeds_on_small_actors(rng, scene, parts, mover_life)
    frame = np.concatenate([frame[chosen], small_frame])
    xy_px = np.concatenate([xy_px[chosen], small_xy_px])
    under = parts.at(xy_px, frame)

    owner = np.where(parts.stands_out[under] | parts.dragged[under], -1, parts.actor[under]).astype(np.int64)
    beyond_px = np.zeros(len(frame))
    for actor in np.unique(parts.actor[parts.stands_out]):
        own = np.flatnonzero((parts.actor == actor) & ~parts.dragged)[:, None]
        near = np.flatnonzero(parts.actor[under] == actor)
        offsets = np.linalg.norm(parts.xy_px[own, frame[near]] - xy_px[near], axis=2)
        beyond_px[near] = (offsets - parts.radius_px[own, frame[near]]).min(axis=0)
        owner[near[beyond_px[near] < 0.5]] = actor

    # Blank patches and thin limbs of a mover, and much of its shadow, seem to go with the scene behind.
    blank = smooth_map(rng, 20)[map_cells(scene, xy_px)][:, 0] + 0.5 * rng.normal(size=len(frame))
    blank += 1.0 * (parts.radius_px[under, frame] < 4) + np.clip(beyond_px / 2.5, 0, 1.8)
    lost = parts.stands_out[under] & (blank > rng.uniform(0.8, 3))
    lives = np.where(
        parts.stands_out[under], np.where(lost | (beyond_px > 2), mover_life ** rng.uniform(0.4, 0.9), mover_life), life
    )
    kept = ~lost | (rng.random(len(frame)) < 0.4)
    if scene.street is not None:
        kept &= rng.random(len(frame)) < np.where(under > 0, 1, _texture(scene, scene.street, xy_px, frame))
    return _Seeds(*(values[kept] for values in (frame, xy_px, under, np.where(lost, 0, under), owner, lives)))


def _seeds_on_small_actors(rng: Generator, scene: Scene, parts: _Parts, life: float) -> tuple[np.ndarray, np.ndarray]:
    """Returns the frames and pixels of a few seeds on each small actor that stands out.

    The real tracker seeds on a grid, which misses a small object less often than random seeds do.
    """
    frames = len(scene.times_s)
    seed_parts = [np.zeros(0, np.int64)]
    seed_frames = [np.zeros(0, np.int64)]
    for actor in np.unique(parts.actor[parts.stands_out]):
        count = int(rng.uniform(1, 5) * (1 + frames / max(life, 3)))
        part = rng.choice(np.flatnonzero((parts.actor == actor) & ~parts.dragged), count)
        frame = rng.integers(frames, size=count)
        is_small = parts.drawn[part, frame] & (2 * parts.size_px[part, frame] < SMALL_PX)
        seed_parts.append(part[is_small])
        seed_frames.append(frame[is_small])
    part = np.concatenate(seed_parts)
    frame = np.concatenate(seed_frames)
    offset_px = rng.uniform(-0.6, 0.6, (len(part), 2)) * parts.radius_px[part, frame, None]
    return frame, parts.xy_px[part, frame] + offset_px


def _wall_depths(street: Street, origins: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """Returns the depth at which each ray meets a wall of the street, or infinity where it meets none."""
    wall_x = np.where(rays[:, 0] < 0, *street.walls_x)
    depths = np.abs(wall_x - origins[:, 0]) / (np.abs(rays[:, 0]) + 1e-6)
    heights = -(origins[:, 1] + rays[:, 1] * np.minimum(depths, 1e6))
    return np.where(heights < street.wall_height, depths, np.inf)


def _texture(scene: Scene, street: Street, xy_px: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Returns the chance that the background at each pixel can be tracked. The road and the sky may be bare."""
    origins = scene.camera.position[frame]
    rays = scene.camera.rays(xy_px, frame)
    to_ground = -origins[:, 1] / np.maximum(rays[:, 1], 1e-6)
    on_road = np.abs(origins[:, 0] + rays[:, 0] * to_ground) < street.half_width
    on_road &= to_ground < scene.backdrop
    in_sky = (rays[:, 1] < -0.08) & np.isinf(_wall_depths(street, origins, rays))
    return np.select([on_road, in_sky], [street.road_track_share, street.sky_track_share], 1.0)


def _lift(rng: Generator, scene: Scene, parts: _Parts, seeds: _Seeds) -> np.ndarray:
    """(N, 3): where each seed lies on its part, in the part's own axes."""
    camera, frame, part = scene.camera, seeds.frame, seeds.part
    rays = camera.rays(seeds.xy_px, frame)
    cells = map_cells(scene, seeds.xy_px)
    relief = smooth_map(rng, int(rng.integers(2, 7)))[cells][:, 0]
    relief = np.round(relief) if rng.random() < 0.4 else relief
    walls = scene.backdrop * np.exp(rng.uniform(0, 0.5) * relief)
    if scene.street is not None:
        facades = _wall_depths(scene.street, camera.position[frame], rays)
        walls = np.minimum(walls, facades * np.exp(rng.uniform(0, 0.2) * relief))
    elif rng.random() < 0.25:  # a street or a corridor
        walls = np.minimum(walls, scene.backdrop * rng.uniform(0.05, 0.3) / (np.abs(rays[:, 0]) + 1e-3))
    ground = -camera.position[frame, 1] / np.maximum(rays[:, 1], 1e-6)
    ground *= np.exp(rng.uniform(0, 0.1) * smooth_map(rng, 8)[cells][:, 0])
    off_centre = np.linalg.norm(seeds.xy_px - parts.xy_px[part, frame], axis=1) / (parts.radius_px[part, frame] + 1e-6)
    on_sphere = parts.depth[part, frame] - parts.radius[part] * np.sqrt(np.clip(1 - off_centre**2, 0, 1))
    world = camera.position[frame] + rays * np.where(part > 0, on_sphere, np.minimum(ground, walls))[:, None]
    return turn(world - parts.centre[part, frame], -parts.facing[part, frame])


def _follow(rng: Generator, scene: Scene, parts: _Parts, seeds: _Seeds, survives_occlusion: bool) -> Tracks:
    since_seed = np.arange(len(scene.times_s)) - seeds.frame[:, None]
    before, after = rng.exponential(seeds.life[:, None] / 2, (2, len(seeds.frame), 1))
    track, frame = np.nonzero((since_seed >= -before) & (since_seed <= after + 1))
    part = seeds.part[track]
    offset = turn(_lift(rng, scene, parts, seeds)[track], parts.facing[part, frame])
    world = parts.centre[part, frame] + offset
    xy_px, depth = scene.camera.project(world, frame)

    sight = world - scene.camera.position[frame]
    turned_away = (part > 0) & (np.einsum("ni,ni->n", offset, sight) > 0.5 * parts.radius[part] * depth)
    front = parts.at(xy_px, frame)
    covered = (
        (front > 0) & (parts.actor[front] != parts.actor[seeds.under[track]]) & (parts.depth[front, frame] < depth)
    )
    inside = ((xy_px >= 0) & (xy_px < (scene.width, scene.height))).all(axis=1) & (depth > NEAREST)
    step_px = np.diff(xy_px, axis=0, prepend=xy_px[:1]) * (np.diff(track, prepend=-1) == 0)[:, None]
    found = inside & ~turned_away & ~covered
    if scene.street is not None:
        # What rushes past close by is mostly lost.
        too_fast = np.linalg.norm(step_px, axis=1) > rng.uniform(30, 90)
        found &= ~too_fast | (rng.random(len(track)) < 0.3)
        found &= xy_px[:, 1] < _bonnet_top_px(scene)
    visible = np.zeros(since_seed.shape, bool)
    visible[track, frame] = found
    if not survives_occlusion:
        hidden = np.cumsum(~visible, axis=1)
        visible &= hidden == hidden[np.arange(len(hidden)), seeds.frame, None]

    errors = np.zeros((*visible.shape, 2), np.float32)
    errors[track, frame] = step_errors(rng, scene, xy_px, frame, step_px.clip(-60, 60), parts.stands_out[part])
    drift = errors.cumsum(axis=1)
    drift -= drift[np.arange(len(drift)), seeds.frame, None]
    drift[track, frame] += xy_px
    visible &= ((drift >= 0) & (drift < (scene.width, scene.height))).all(axis=2)
    return Tracks(drift * visible[..., None], visible)


def _bonnet_top_px(scene: Scene) -> float:
    """Returns the row below which the camera sees its own vehicle."""
    if scene.street is None:
        return scene.height
    return scene.height * (1 - scene.street.bonnet_share)


def _with_bonnet(rng: Generator, scene: Scene, tracks: Tracks) -> Tracks:
    """Appends the tracks on the camera's own vehicle, which keep their place in the picture."""
    top_px = _bonnet_top_px(scene)
    if top_px == scene.height:
        return tracks
    shape = (int(rng.integers(5, 120)), len(scene.times_s))
    start_px = rng.uniform((0, top_px), (scene.width, scene.height), (shape[0], 2))
    drift_px = rng.normal(0, log_uniform(rng, 0.02, 0.4), (*shape, 2)).cumsum(axis=1)
    xy_px = (start_px[:, None] + drift_px).clip(0, (scene.width - 1, scene.height - 1)).astype(np.float32)
    return Tracks(np.concatenate([tracks.xy_px, xy_px]), np.concatenate([tracks.visible, np.ones(shape, bool)]))
