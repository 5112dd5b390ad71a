"""Gives up the detail of tracks and tokens that nothing reads, so that their tables compress."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from tcam.models.points.camera import scene_steps_px
from tcam.types import ExtractedClip, Tracks

STEP_SHARE = 1 / 8  # of a track's usual step, to which its places are rounded,
GRAINS_PX = 1 / 64, 1 / 4  # within these shares of a tracked pixel. Any coarser, slow movers fall apart
MOVING_UNITS = 0.02  # of `MotionField.unit_px`, which a track on a mover travels in its life
OBJECT_S = 1.0  # either side of a keyframe, within which a detection marks the place of an object
TOKENS = 80  # that differ in a keyframe
SCENE_TOKENS = 24  # of those, for the scene between the objects


def rounded(tracks: Tracks, pixel_px: float) -> Tracks:
    """The quicker a track, the less its last bits mean. `pixel_px` is the side of a tracked pixel."""
    steps_px = np.linalg.norm(np.diff(tracks.xy_px, axis=1), axis=2) * tracks.stepped
    usual_px = steps_px.sum(axis=1) / tracks.stepped.sum(axis=1).clip(1)
    wanted_px = (STEP_SHARE * usual_px).clip(*np.multiply(GRAINS_PX, pixel_px))
    grain_px = 2 ** np.floor(np.log2(wanted_px) + 0.1)[:, None, None]
    return Tracks((np.floor(tracks.xy_px / grain_px) * grain_px).astype(np.float32), tracks.visible)


def merged_tokens(tokens: np.ndarray, clip: ExtractedClip, at: int) -> np.ndarray:
    """Patches that look alike share their mean. Those on objects merge only with each other, and keep more detail."""
    if not clip.detections:
        return tokens
    busy = _on_objects(clip, at, tokens.shape[:2])
    merged = tokens.copy()
    for_scene = min(SCENE_TOKENS, int(np.count_nonzero(~busy)))
    for chosen, count in ((~busy, for_scene), (busy, TOKENS - for_scene)):
        own = tokens[chosen]
        if len(own) > count:
            clusters = fcluster(linkage(own, "ward"), count, "maxclust")
            alike = (clusters[:, None] == np.unique(clusters)).astype(tokens.dtype)
            merged[chosen] = alike @ ((alike / alike.sum(axis=0)).T @ own)
    return merged


def _on_objects(clip: ExtractedClip, at: int, shape: tuple[int, ...]) -> np.ndarray:
    """Returns the patches in which the detector has seen something, or something moves."""
    field = clip.field
    busy = np.zeros(shape, bool)

    def cells(xy: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple((xy[:, ::-1] / field.size[::-1] * shape).astype(int).clip(0, np.subtract(shape, 1)).T)

    way_px = np.linalg.norm(scene_steps_px(field).sum(axis=1), axis=1)
    is_moving = field.tracks.visible[:, at] & (way_px > MOVING_UNITS * field.unit_px)
    busy[cells(field.tracks.xy_px[is_moving, at])] = True
    gaps_s = {other: abs(field.times_s[other] - field.times_s[at]) for other in clip.detections}
    max_gap_s = max(OBJECT_S, min(gaps_s.values()))
    nearby = [other for other, gap_s in gaps_s.items() if gap_s <= max_gap_s]
    for other in nearby:
        for box in clip.detections[other].boxes_px:
            (top, bottom), (left, right) = cells(box.reshape(2, 2))
            busy[top : bottom + 1, left : right + 1] = True
    return busy
