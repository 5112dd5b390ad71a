"""Films a simulated scene with a simulated tracker. No pixel is drawn, which makes a clip cheap."""

import numpy as np
from numpy.random import Generator

from tcam.models.points.camera import estimate_camera
from tcam.simulation.chance import log_uniform
from tcam.simulation.descriptions import PHRASES, describe
from tcam.simulation.parts import Parts
from tcam.simulation.scene import random_scene
from tcam.simulation.seeds import sow
from tcam.simulation.tracker import follow, with_bonnet
from tcam.simulation.types import LabelledClip, ObjectTruth
from tcam.simulation.world import Scene
from tcam.types import MotionField, Tracks

MIN_MOVER_STEPS = 12
MIN_VISIBLE_SHARE = 0.25


def simulate(*seed: int, camera_kind: str | None = None) -> LabelledClip:
    """Returns the tracks of a random clip, and the truth about them.

    Args:
        seed: Any number of integers. The same ones give the same clip.
        camera_kind: One of `scene.CAMERA_KINDS`. By default it is drawn at random.

    Example:
        >>> clip = simulate(1, 2, camera_kind="drives")
        >>> still_boxes_px = clip.objects.boxes_px[~clip.objects.moves]
    """
    rng = np.random.default_rng(seed)
    scene = random_scene(rng, camera_kind)
    parts = Parts(scene, _standing_out(rng, scene), spill_px=log_uniform(rng, 1, 14))
    tracks, object_of_track = _track(rng, scene, parts)

    mover_of_track = np.full(len(tracks), -1)
    truths: list[np.ndarray] = []
    actives = []
    stepped = tracks.stepped
    for number, actor in enumerate(scene.actors):
        if actor.path is None:
            continue
        active = actor.path.is_moving[1:]
        on_actor = object_of_track == number
        own = on_actor & (stepped & active).any(axis=1)
        counts = stepped[own].sum(axis=0)
        if counts[active].sum() >= MIN_MOVER_STEPS:
            mover_of_track[own] = len(truths)
            truths.append(describe(actor, scene.camera, scene.times_s, seen=stepped[on_actor].any(axis=0)))
            actives.append(active & (counts > 0))

    camera = estimate_camera(tracks, scene.width, scene.height)
    return LabelledClip(
        field=MotionField(tracks=tracks, times_s=scene.times_s, camera=camera, width=scene.width, height=scene.height),
        mover_of_track=mover_of_track,
        truth=np.array(truths, np.float32).reshape(-1, len(PHRASES)),
        active=np.array(actives, bool).reshape(-1, len(camera)),
        camera_kind=scene.camera_kind,
        objects=_object_truth(scene, parts),
        object_of_track=object_of_track,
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


def _track(rng: Generator, scene: Scene, parts: Parts) -> tuple[Tracks, np.ndarray]:
    """Returns the tracks that last at least one step, and the actor that each lies on."""
    life = log_uniform(rng, 3, 25) if rng.random() < 0.8 else 60.0
    seeds = sow(rng, scene, parts, life)
    tracks = follow(rng, scene, parts, seeds, survives_occlusion=life > 30 and rng.random() < 0.5)
    kept = np.flatnonzero(tracks.stepped.any(axis=1))
    tracks = with_bonnet(rng, scene, tracks[kept])
    owner = np.full(len(tracks), -1)
    owner[: len(kept)] = seeds.owner[kept]
    return tracks, owner


def _object_truth(scene: Scene, parts: Parts) -> ObjectTruth:
    """Returns the box of each actor on each frame, how much of it shows, and whether it moves."""
    shape = (len(scene.actors), len(scene.times_s))
    frames = np.arange(len(scene.times_s))
    picture_px = (scene.width, scene.height)

    front = parts.at(parts.xy_px.reshape(-1, 2), np.tile(frames, len(parts.actor))).reshape(parts.depth.shape)
    behind_another = (front > 0) & ~parts.dragged[front] & (parts.actor[front] != parts.actor[:, None])
    covered = behind_another & (parts.depth[front, frames] < parts.depth)
    inside = ((parts.xy_px >= 0) & (parts.xy_px < (scene.width, scene.bonnet_top_px))).all(axis=2)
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
            is_moving[number] = actor.path.is_moving
    return ObjectTruth(
        kinds=tuple(actor.body.kind for actor in scene.actors),
        boxes_px=boxes_px,
        visible_share=visible_share,
        in_sight=visible_share >= MIN_VISIBLE_SHARE,
        moves=np.asarray(is_moving.any(axis=1)),
        is_moving=is_moving,
        is_followed=np.array([actor is scene.followed for actor in scene.actors], bool),
    )
