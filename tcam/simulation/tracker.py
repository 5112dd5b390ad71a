"""Follows seeds through a simulated scene, and loses and misplaces them as a point tracker does."""

import numpy as np
from numpy.random import Generator

from tcam.simulation.cameras import NEAREST
from tcam.simulation.chance import log_uniform
from tcam.simulation.noise import map_cells, smooth_map, step_errors
from tcam.simulation.parts import Parts
from tcam.simulation.seeds import Seeds
from tcam.simulation.world import Scene, turn
from tcam.types import Tracks


def follow(rng: Generator, scene: Scene, parts: Parts, seeds: Seeds, survives_occlusion: bool) -> Tracks:
    """Returns one noisy track for each seed."""
    # Only the pairs of a track and a frame within its life are worked out.
    since_seed = np.arange(len(scene.times_s)) - seeds.frame[:, None]
    before, after = rng.exponential(seeds.life[:, None] / 2, (2, len(seeds.frame), 1))
    track, frame = np.nonzero((since_seed >= -before) & (since_seed <= after + 1))
    part = seeds.part[track]
    offset = turn(_lift(rng, scene, parts, seeds)[track], parts.facing[part, frame])
    world = parts.centre[part, frame] + offset
    xy_px, depth = scene.camera.project(world, frame)
    continues = np.diff(track, prepend=-1) == 0
    step_px = np.diff(xy_px, axis=0, prepend=xy_px[:1]) * continues[:, None]

    sight = world - scene.camera.position[frame]
    turned_away = (part > 0) & (np.einsum("ni,ni->n", offset, sight) > 0.5 * parts.radius[part] * depth)
    front = parts.at(xy_px, frame)
    behind_another = (front > 0) & (parts.actor[front] != parts.actor[seeds.under[track]])
    covered = behind_another & (parts.depth[front, frame] < depth)
    inside = ((xy_px >= 0) & (xy_px < (scene.width, scene.bonnet_top_px))).all(axis=1) & (depth > NEAREST)
    found = inside & ~turned_away & ~covered
    if scene.street is not None:
        # What rushes past close by is mostly lost.
        too_fast = np.linalg.norm(step_px, axis=1) > rng.uniform(30, 90)
        found &= ~too_fast | (rng.random(len(track)) < 0.3)

    every_track = np.arange(len(seeds.frame))
    visible = np.zeros(since_seed.shape, bool)
    visible[track, frame] = found
    if not survives_occlusion:
        hidden_so_far = np.cumsum(~visible, axis=1)
        visible &= hidden_so_far == hidden_so_far[every_track, seeds.frame, None]

    # Errors add up from the seed's frame, in both directions.
    errors_px = np.zeros((*visible.shape, 2), np.float32)
    errors_px[track, frame] = step_errors(rng, scene, xy_px, frame, step_px.clip(-60, 60), parts.stands_out[part])
    tracked_px = errors_px.cumsum(axis=1)
    tracked_px -= tracked_px[every_track, seeds.frame, None]
    tracked_px[track, frame] += xy_px
    visible &= ((tracked_px >= 0) & (tracked_px < (scene.width, scene.height))).all(axis=2)
    return Tracks(tracked_px * visible[..., None], visible)


def with_bonnet(rng: Generator, scene: Scene, tracks: Tracks) -> Tracks:
    """Appends the tracks on the camera's own vehicle, which keep their place in the picture."""
    top_px = scene.bonnet_top_px
    if top_px == scene.height:
        return tracks
    shape = (int(rng.integers(5, 120)), len(scene.times_s))
    start_px = rng.uniform((0, top_px), (scene.width, scene.height), (shape[0], 2))
    drift_px = rng.normal(0, log_uniform(rng, 0.02, 0.4), (*shape, 2)).cumsum(axis=1)
    xy_px = (start_px[:, None] + drift_px).clip(0, (scene.width - 1, scene.height - 1)).astype(np.float32)
    return Tracks(np.concatenate([tracks.xy_px, xy_px]), np.concatenate([tracks.visible, np.ones(shape, bool)]))


def _lift(rng: Generator, scene: Scene, parts: Parts, seeds: Seeds) -> np.ndarray:
    """Returns (N, 3) places of the seeds on their parts, in each part's own axes."""
    frame = seeds.frame
    part = seeds.part
    origins = scene.camera.position[frame]
    rays = scene.camera.rays(seeds.xy_px, frame)
    on_background = _background_depths(rng, scene, seeds, origins, rays)
    off_centre = np.linalg.norm(seeds.xy_px - parts.xy_px[part, frame], axis=1) / (parts.radius_px[part, frame] + 1e-6)
    on_sphere = parts.depth[part, frame] - parts.radius[part] * np.sqrt(np.clip(1 - off_centre**2, 0, 1))
    world = origins + rays * np.where(part > 0, on_sphere, on_background)[:, None]
    return turn(world - parts.centre[part, frame], -parts.facing[part, frame])


def _background_depths(rng: Generator, scene: Scene, seeds: Seeds, origins: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """Returns the depth at which each seed's ray meets the ground, a wall or the backdrop. All three are uneven."""
    cells = map_cells(scene, seeds.xy_px)
    relief = smooth_map(rng, int(rng.integers(2, 7)))[cells][:, 0]
    if rng.random() < 0.4:  # The depth changes in steps, as between buildings.
        relief = np.round(relief)
    walls = scene.backdrop * np.exp(rng.uniform(0, 0.5) * relief)
    if scene.street is not None:
        facades = scene.street.wall_depths(origins, rays)
        walls = np.minimum(walls, facades * np.exp(rng.uniform(0, 0.2) * relief))
    elif rng.random() < 0.25:  # The camera looks down a corridor.
        walls = np.minimum(walls, scene.backdrop * rng.uniform(0.05, 0.3) / (np.abs(rays[:, 0]) + 1e-3))
    ground = -origins[:, 1] / np.maximum(rays[:, 1], 1e-6)
    ground *= np.exp(rng.uniform(0, 0.1) * smooth_map(rng, 8)[cells][:, 0])
    return np.minimum(ground, walls)
