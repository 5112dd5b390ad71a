"""Checks motion against the picture's texture, which stays where it is under moving light, shadow or snow."""

import cv2
import numpy as np

from tcam.models.points.camera import carry
from tcam.models.points.config import TEXTURE
from tcam.types import ExtractedClip

PATCH = np.mgrid[-4.5:4.5:7j, -4.5:4.5:7j].reshape(2, -1).T.astype(np.float32)


def stays_in_place(clip: ExtractedClip, chosen: np.ndarray) -> np.ndarray:
    """Returns (N,): under which of the chosen tracks the texture goes with the scene, and not with the track."""
    field = clip.field
    if not chosen.any():
        return chosen
    scale = np.divide(clip.preview.size, field.size)
    xy = field.tracks.xy_px
    visible = field.tracks.visible & chosen[:, None]
    textures = [texture_of(image) for image in clip.preview.images]
    ages = visible.cumsum(axis=1) - 1
    lasts = visible.shape[1] - 1 - visible[:, ::-1].argmax(axis=1)
    if_still = np.zeros(len(xy))
    if_moved = np.zeros(len(xy))
    counts = np.zeros(len(xy))
    for start in range(len(textures) - 1):
        due = np.flatnonzero(visible[:, start] & (ages[:, start] % TEXTURE.frames == 0))
        standing = xy[due, start]
        for stop in range(start + 1, min(start + TEXTURE.frames + 1, len(textures))):
            standing = carry(field.camera[stop - 1], standing)
            is_apart = np.linalg.norm((xy[due, stop] - standing) * scale, axis=1) > TEXTURE.apart_px
            ends = is_apart & visible[due, stop] & (np.minimum(lasts[due], start + TEXTURE.frames) == stop)
            rows = due[ends]
            if len(rows):
                seen = _patches(textures[start], xy[rows, start] * scale)
                if_still[rows] += (seen * _patches(textures[stop], standing[ends] * scale)).sum(axis=1)
                if_moved[rows] += (seen * _patches(textures[stop], xy[rows, stop] * scale)).sum(axis=1)
                counts[rows] += 1
    return if_still > np.maximum(TEXTURE.stayed_correlation * counts, if_moved)


def texture_of(image: np.ndarray) -> np.ndarray:
    """Light multiplies, so its logarithm adds, and it is smooth."""
    levels = cv2.log(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32) + 10)
    return cv2.blur(levels, (2, 2)) - cv2.blur(levels, (6, 6))


def _patches(texture: np.ndarray, xy: np.ndarray) -> np.ndarray:
    return _unit(cv2.remap(texture, (xy[:, None] + PATCH).astype(np.float32), None, cv2.INTER_LINEAR))


def _unit(patches: np.ndarray) -> np.ndarray:
    """So that the product of two is their correlation."""
    patches = patches - patches.mean(axis=1, keepdims=True)
    return patches / np.linalg.norm(patches, axis=1, keepdims=True).clip(1e-6)
