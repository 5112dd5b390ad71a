"""Describes what each track looks like, by the embedding of the patch that it lies on."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from tcam.models.encoders import Encoder
from tcam.types import Keyframe, MotionField

BLUR_CELLS = 0.7  # one patch alone says too little


def patch_embeddings(keyframes: Sequence[Keyframe], encoder: Encoder) -> np.ndarray:
    """Returns (keyframes x rows x columns, E): each patch's embedding, blurred with its neighbours'."""
    rows, columns, _ = keyframes[0].tokens.shape
    cells = np.indices((rows, columns)).reshape(2, -1).T
    squared_distances = ((cells[:, None] - cells) ** 2).sum(axis=2)
    windows = np.exp(-squared_distances / (2 * BLUR_CELLS**2)).astype(np.float32).reshape(-1, rows, columns)
    return np.concatenate([encoder.pool(keyframe.patch_tokens(), windows) for keyframe in keyframes])


def patch_of_track(field: MotionField, keyframes: Sequence[Keyframe]) -> np.ndarray:
    """Returns each track's row of `patch_embeddings`, as (N,).

    Many tracks are too short to meet a keyframe. Going outward from the keyframes, each takes its nearest neighbour's.
    """
    rows, columns, _ = keyframes[0].tokens.shape
    xy = field.tracks.xy_px
    visible = field.tracks.visible
    patches = np.full(len(xy), -1)
    keyframe_positions = [keyframe.position for keyframe in keyframes]
    gaps = np.abs(np.arange(visible.shape[1])[:, None] - keyframe_positions)  # (T, keyframes)
    for position in np.argsort(gaps.min(axis=1), kind="stable"):
        waiting = visible[:, position] & (patches < 0)
        known = visible[:, position] & (patches >= 0)
        is_keyframe = gaps[position].min() == 0
        if not is_keyframe and known.any():
            _, nearest = KDTree(xy[known, position]).query(xy[waiting, position])
            patches[waiting] = patches[known][nearest]
        else:
            cells = (xy[waiting, position] / field.size * (columns, rows)).astype(int)
            column, row = cells.clip(0, (columns - 1, rows - 1)).T
            nearest_keyframe = gaps[position].argmin()
            patches[waiting] = (nearest_keyframe * rows + row) * columns + column
    return patches.clip(0)


def frame_features(field: MotionField, keyframes: Sequence[Keyframe], times_s: np.ndarray) -> np.ndarray:
    """Returns (len(times_s), E): for each time, the embedding of the nearest keyframe."""
    keyframe_times_s = field.times_s[[keyframe.position for keyframe in keyframes]]
    nearest = np.abs(times_s[:, None] - keyframe_times_s).argmin(axis=1)
    return np.stack([keyframe.embedding for keyframe in keyframes])[nearest]
