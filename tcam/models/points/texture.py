"""Checks motion against the picture's texture, which stays where it is under moving light, shadow or snow."""

import cv2
import numpy as np

from tcam.models.points.camera import carry
from tcam.models.points.config import TEXTURE
from tcam.types import ExtractedClip

PATCH = np.mgrid[-4.5:4.5:7j, -4.5:4.5:7j].reshape(2, -1).T.astype(np.float32)


def texture_correlations(clip: ExtractedClip, chosen: np.ndarray) -> np.ndarray:
    """(2, N): of each chosen track's patch with where the scene has gone, and with where the track has. Else NaN."""
    field, scale = clip.field, np.divide(clip.preview.size, clip.field.size)
    xy, visible = field.tracks.xy_px, field.tracks.visible & chosen[:, None]
    textures = [_texture(image) for image in clip.preview.images] if chosen.any() else []
    age, last = visible.cumsum(axis=1) - 1, visible.shape[1] - 1 - visible[:, ::-1].argmax(axis=1)
    sums = np.zeros((len(xy), 3))
    for start in range(len(textures) - 1):
        due = np.flatnonzero(visible[:, start] & (age[:, start] % TEXTURE.frames == 0))
        standing = xy[due, start]
        for stop in range(start + 1, min(start + TEXTURE.frames + 1, len(textures))):
            standing = carry(field.camera[stop - 1], standing)
            apart = np.linalg.norm((xy[due, stop] - standing) * scale, axis=1) > TEXTURE.apart_px
            ends = apart & visible[due, stop] & (np.minimum(last[due], start + TEXTURE.frames) == stop)
            if len(rows := due[ends]):
                seen = _patches(textures[start], xy[rows, start] * scale)
                later = (_patches(textures[stop], each * scale) for each in (standing[ends], xy[rows, stop]))
                sums[rows] += np.column_stack([*((seen * each).sum(axis=1) for each in later), np.ones(len(rows))])
    return sums[:, :2].T / np.where(sums[:, 2], sums[:, 2], np.nan)


def box_correlation(clip: ExtractedClip, first: tuple[int, np.ndarray], second: tuple[int, np.ndarray]) -> float:
    """Of what two boxes show, each given with its position."""
    scale, grid = np.divide(clip.preview.size, clip.field.size), (0.8 * PATCH / np.ptp(PATCH) + 0.5)[None]
    shown = []
    for at, box in (first, second):
        xy = ((box[:2] + grid * (box[2:] - box[:2])) * scale).astype(np.float32)
        shown.append(_unit(cv2.remap(clip.preview.images[at], xy, None, cv2.INTER_LINEAR).mean(axis=2)))
    return float((shown[0] * shown[1]).sum())


def _texture(image: np.ndarray) -> np.ndarray:
    """Light multiplies, so its logarithm adds, and it is smooth."""
    levels = cv2.log(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32) + 10)
    return cv2.blur(levels, (2, 2)) - cv2.blur(levels, (6, 6))


def _patches(texture: np.ndarray, xy: np.ndarray) -> np.ndarray:
    return _unit(cv2.remap(texture, (xy[:, None] + PATCH).astype(np.float32), None, cv2.INTER_LINEAR))


def _unit(patches: np.ndarray) -> np.ndarray:
    """So that the product of two is their correlation."""
    patches = patches - patches.mean(axis=1, keepdims=True)
    return patches / np.linalg.norm(patches, axis=1, keepdims=True).clip(1e-6)
