"""Decides where the simulated tracker starts its tracks, and what each of them follows."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from tcam.simulation.chance import log_uniform
from tcam.simulation.noise import map_cells, smooth_map
from tcam.simulation.parts import Parts
from tcam.simulation.world import Scene, Street

MAX_SEEDS = 7000
MAX_DENSITY = 7  # of the seeds on an actor that stands out, against those on the background
SMALL_PX = 24


@dataclass(frozen=True, kw_only=True)
class Seeds:
    """The N points from which tracks run forward and backward in time."""

    frame: np.ndarray
    xy_px: np.ndarray
    under: np.ndarray  # the part in front there
    part: np.ndarray  # the part that the tracker follows
    owner: np.ndarray  # the actor that the point truly lies on
    life: np.ndarray  # expected frames


def sow(rng: Generator, scene: Scene, parts: Parts, life: float) -> Seeds:
    """Returns seeds all over the clip. A track on the background lasts about `life` frames."""
    frames = len(scene.times_s)
    count = int(min(MAX_SEEDS / 2, rng.uniform(600, 1400) * (1 + frames / life)))
    frame = rng.integers(frames, size=MAX_DENSITY * count)
    xy_px = rng.random((MAX_DENSITY * count, 2)) * (scene.width, scene.height)

    # The first `count` candidates are all taken. Of the others, only those on actors that stand out are.
    actor_life = life * log_uniform(rng, 0.25, 1.6)
    density = min(MAX_DENSITY, rng.choice([1, 3, 4, 4]) * life / actor_life)
    spare = slice(count, int(density * count))
    extra = count + np.flatnonzero(parts.stands_out[parts.at(xy_px[spare], frame[spare])])
    chosen = np.concatenate([np.arange(count), extra[:count]])
    small_frame, small_xy_px = _seeds_on_small_actors(rng, scene, parts, actor_life)
    frame = np.concatenate([frame[chosen], small_frame])
    xy_px = np.concatenate([xy_px[chosen], small_xy_px])
    under = parts.at(xy_px, frame)
    owner, beyond_px = _owners(parts, under, xy_px, frame)

    # Blank patches and thin limbs of an actor, and much of its shadow, seem to go with the scene behind.
    blank = smooth_map(rng, 20)[map_cells(scene, xy_px)][:, 0] + 0.5 * rng.normal(size=len(frame))
    blank += 1.0 * (parts.radius_px[under, frame] < 4) + np.clip(beyond_px / 2.5, 0, 1.8)
    lost = parts.stands_out[under] & (blank > rng.uniform(0.8, 3))
    short_life = actor_life ** rng.uniform(0.4, 0.9)
    lives = np.where(lost | (beyond_px > 2), short_life, actor_life)
    lives = np.where(parts.stands_out[under], lives, life)

    kept = ~lost | (rng.random(len(frame)) < 0.4)
    if scene.street is not None:
        chances = np.where(under > 0, 1, _texture(scene, scene.street, xy_px, frame))
        kept &= rng.random(len(frame)) < chances
    return Seeds(
        frame=frame[kept],
        xy_px=xy_px[kept],
        under=under[kept],
        part=np.where(lost, 0, under)[kept],
        owner=owner[kept],
        life=lives[kept],
    )


def _owners(parts: Parts, under: np.ndarray, xy_px: np.ndarray, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the actor that each seed truly lies on, and how far beyond its edge a seed in spilt flow lies."""
    owner = np.where(parts.stands_out[under] | parts.dragged[under], -1, parts.actor[under])
    beyond_px = np.zeros(len(frame))
    for actor in np.unique(parts.actor[parts.stands_out]):
        own = np.flatnonzero((parts.actor == actor) & ~parts.dragged)[:, None]
        near = np.flatnonzero(parts.actor[under] == actor)
        offsets = np.linalg.norm(parts.xy_px[own, frame[near]] - xy_px[near], axis=2)
        beyond_px[near] = (offsets - parts.radius_px[own, frame[near]]).min(axis=0)
        owner[near[beyond_px[near] < 0.5]] = actor
    return owner, beyond_px


def _seeds_on_small_actors(rng: Generator, scene: Scene, parts: Parts, life: float) -> tuple[np.ndarray, np.ndarray]:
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


def _texture(scene: Scene, street: Street, xy_px: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Returns the chance that the background at each pixel can be tracked. The road and the sky may be bare."""
    origins = scene.camera.position[frame]
    rays = scene.camera.rays(xy_px, frame)
    to_ground = -origins[:, 1] / np.maximum(rays[:, 1], 1e-6)
    on_road = np.abs(origins[:, 0] + rays[:, 0] * to_ground) < street.half_width
    on_road &= to_ground < scene.backdrop
    in_sky = (rays[:, 1] < -0.08) & np.isinf(street.wall_depths(origins, rays))
    return np.select([on_road, in_sky], [street.road_track_share, street.sky_track_share], 1.0)
