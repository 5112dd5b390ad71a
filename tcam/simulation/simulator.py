"""Films a simulated scene with a simulated tracker. No pixel is drawn, which makes a clip cheap."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from tcam.models.points.camera import estimate_camera
from tcam.simulation.descriptions import PHRASES, describe
from tcam.simulation.noise import map_cells, smooth_map, step_errors
from tcam.simulation.scene import NEAREST, Scene, log_uniform, random_scene, turn
from tcam.simulation.types import LabelledClip, ObjectTruth
from tcam.types import MotionField, Tracks

MAP_STEP_PX = 2
MAX_SEEDS = 7000
MIN_MOVER_STEPS = 12
MIN_VISIBLE_SHARE = 0.25


def simulate(*seed: int) -> LabelledClip:
    rng = np.random.default_rng(seed)
    scene = random_scene(rng)
    parts = _Parts(scene, spill_px=log_uniform(rng, 1, 14))
    life = log_uniform(rng, 3, 25) if rng.random() < 0.8 else 60.0
    seeds = _sow(rng, scene, parts, life)
    tracks = _follow(rng, scene, parts, seeds, survives_occlusion=life > 30 and rng.random() < 0.5)
    kept = np.flatnonzero(tracks.stepped.any(axis=1))
    tracks, owner = tracks[kept], seeds.owner[kept]
    under = seeds.under[kept]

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
        object_of_track=np.where(parts.moves[under], owner, parts.actor[under]),
    )


class _Parts:
    """The spheres of all actors, and which is in front at each place. Part 0, of actor -1, is the ground."""

    def __init__(self, scene: Scene, spill_px: float) -> None:
        frames, actors = np.arange(len(scene.times_s)), scene.actors
        self.centre = np.concatenate([np.zeros((1, len(frames), 3)), *(actor.parts for actor in actors)])
        self.radius = np.concatenate([[0], *(actor.size * actor.body.radii for actor in actors)])
        self.dragged = np.concatenate([[False], *(actor.body.dragged for actor in actors)])
        self.actor = np.repeat(np.arange(-1, len(actors)), [1, *(len(actor.parts) for actor in actors)])
        self.moves = np.array([*(actor.path is not None for actor in actors), False])[self.actor]
        self.facing = np.array([*(actor.facing for actor in actors), np.zeros(len(frames))])[self.actor]
        self.xy_px, self.depth = scene.camera.project(self.centre, frames)
        self.radius_px = self.radius[:, None] * scene.camera.focal_px / np.maximum(self.depth, NEAREST)

        self.front = np.zeros((len(frames), scene.height // MAP_STEP_PX + 1, scene.width // MAP_STEP_PX + 1), np.uint16)
        near_view = np.abs(self.xy_px - scene.camera.centre_px) < scene.camera.centre_px + self.radius_px[..., None]
        drawn = near_view.all(axis=2) & (self.depth > self.radius[:, None] + NEAREST) & (self.actor >= 0)[:, None]
        self.drawn = drawn
        discs = np.dstack([self.xy_px, self.radius_px + spill_px * self.moves[:, None]]) / MAP_STEP_PX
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
    inside = ((parts.xy_px >= 0) & (parts.xy_px < picture_px)).all(axis=2)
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
    extra = np.flatnonzero(parts.moves[under[count : int(density * count)]]) + count
    chosen = np.concatenate([np.arange(count), extra[:count]])
    frame, xy_px, under = frame[chosen], xy_px[chosen], under[chosen]

    owner, beyond_px = np.full(len(chosen), -1), np.zeros(len(chosen))
    for actor in np.unique(parts.actor[parts.moves]):
        own = np.flatnonzero((parts.actor == actor) & ~parts.dragged)[:, None]
        near = np.flatnonzero(parts.actor[under] == actor)
        offsets = np.linalg.norm(parts.xy_px[own, frame[near]] - xy_px[near], axis=2)
        beyond_px[near] = (offsets - parts.radius_px[own, frame[near]]).min(axis=0)
        owner[near[beyond_px[near] < 0.5]] = actor

    # Blank patches and thin limbs of a mover, and much of its shadow, seem to go with the scene behind.
    blank = smooth_map(rng, 20)[map_cells(scene, xy_px)][:, 0] + 0.5 * rng.normal(size=len(chosen))
    blank += 1.0 * (parts.radius_px[under, frame] < 4) + np.clip(beyond_px / 2.5, 0, 1.8)
    lost = parts.moves[under] & (blank > rng.uniform(0.8, 3))
    lives = np.where(
        parts.moves[under], np.where(lost | (beyond_px > 2), mover_life ** rng.uniform(0.4, 0.9), mover_life), life
    )
    kept = ~lost | (rng.random(len(chosen)) < 0.4)
    return _Seeds(*(values[kept] for values in (frame, xy_px, under, np.where(lost, 0, under), owner, lives)))


def _lift(rng: Generator, scene: Scene, parts: _Parts, seeds: _Seeds) -> np.ndarray:
    """(N, 3): where each seed lies on its part, in the part's own axes."""
    camera, frame, part = scene.camera, seeds.frame, seeds.part
    rays = camera.rays(seeds.xy_px, frame)
    cells = map_cells(scene, seeds.xy_px)
    relief = smooth_map(rng, int(rng.integers(2, 7)))[cells][:, 0]
    relief = np.round(relief) if rng.random() < 0.4 else relief
    walls = scene.backdrop * np.exp(rng.uniform(0, 0.5) * relief)
    if rng.random() < 0.25:  # a street or a corridor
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
    visible = np.zeros(since_seed.shape, bool)
    visible[track, frame] = inside & ~turned_away & ~covered
    if not survives_occlusion:
        hidden = np.cumsum(~visible, axis=1)
        visible &= hidden == hidden[np.arange(len(hidden)), seeds.frame, None]

    step_px = np.diff(xy_px, axis=0, prepend=xy_px[:1]) * (np.diff(track, prepend=-1) == 0)[:, None]
    errors = np.zeros((*visible.shape, 2), np.float32)
    errors[track, frame] = step_errors(rng, scene, xy_px, frame, step_px.clip(-60, 60), parts.moves[part])
    drift = errors.cumsum(axis=1)
    drift -= drift[np.arange(len(drift)), seeds.frame, None]
    drift[track, frame] += xy_px
    visible &= ((drift >= 0) & (drift < (scene.width, scene.height))).all(axis=2)
    return Tracks(drift * visible[..., None], visible)
