"""What each track looks like: the embedding of the patch that it lies on."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from tcam.models.encoders import Encoder
from tcam.types import Keyframe, MotionField

BLUR_CELLS = 0.7  # one patch alone says too little


def patch_embeddings(keyframes: Sequence[Keyframe], encoder: Encoder) -> np.ndarray:
    """(keyframes x rows x columns, E)"""
    rows, columns, _ = keyframes[0].tokens.shape
    cells = np.indices((rows, columns)).reshape(2, -1).T
    windows = np.exp(-((cells[:, None] - cells) ** 2).sum(axis=2) / (2 * BLUR_CELLS**2)).astype(np.float32)
    return np.concatenate([encoder.pool(each.patch_tokens(), windows.reshape(-1, rows, columns)) for each in keyframes])


def patch_of_track(field: MotionField, keyframes: Sequence[Keyframe]) -> np.ndarray:
    """(N,) rows of `patch_embeddings`.

    Many tracks are too short to meet a keyframe. Going outward from the keyframes, each takes its nearest neighbour's.
    """
    rows, columns, _ = keyframes[0].tokens.shape
    xy, visible = field.tracks.xy_px, field.tracks.visible
    patches = np.full(len(xy), -1)
    gaps = np.abs(np.arange(visible.shape[1])[:, None] - [each.position for each in keyframes])
    for position in np.argsort(gaps.min(axis=1), kind="stable"):
        waiting, known = visible[:, position] & (patches < 0), visible[:, position] & (patches >= 0)
        if gaps[position].min() and known.any():
            _, nearest = KDTree(xy[known, position]).query(xy[waiting, position])
            patches[waiting] = patches[known][nearest]
        else:
            cells = (xy[waiting, position] / field.size * (columns, rows)).astype(int)
            column, row = cells.clip(0, (columns - 1, rows - 1)).T
            patches[waiting] = (gaps[position].argmin() * rows + row) * columns + column
    return patches.clip(0)


def frame_features(field: MotionField, keyframes: Sequence[Keyframe], times_s: np.ndarray) -> np.ndarray:
    """(len(times_s), E): the embedding of the nearest keyframe."""
    nearest = np.abs(times_s[:, None] - field.times_s[[each.position for each in keyframes]]).argmin(axis=1)
    return np.stack([each.embedding for each in keyframes])[nearest]
