"""The empty scene before a fixed camera. What differs from it is a mover, and what matches it is none."""

from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from tcam.extraction import ExtractedClip
from tcam.regions.masks import Masks, Window
from tcam.tracking.camera import carry

FIXED_WITHIN_PX = 1.5  # of the preview
FRAMES, MIN_FRAMES = 12, 2
MARGIN_PX = 5
# A pixel differs if it does so by this many levels, this share of the scene's range, and this multiple of the noise.
MIN_DIFFERENCE, RANGE_SHARE, NOISE_FACTOR = 3.0, 0.07, 4.0
SHADOW_BELOW, SHADOW_TINT = 0.5, 0.08  # what is left of the light, and how far the channels may differ in that
MATCHES, SHADED, DIFFERS = -4.0, -0.5, 2.0  # logits
_COVERED = 1e5
_FLOOR = np.float32(4)  # added to every level, so that black has a ratio


@dataclass(frozen=True)
class Backdrop:
    images: np.ndarray
    gains: np.ndarray  # (T, 3) that undo changes of exposure
    scene: np.ndarray  # (height, width, 3)
    known: np.ndarray  # (height, width): false where something was always in the way
    noise: float

    @classmethod
    def of(cls, clip: ExtractedClip, movers: list[Masks]) -> "Backdrop | None":
        if len(clip.frames) < 2 * MIN_FRAMES or not _is_fixed(clip):
            return None
        images = clip.preview.images
        coarse = images[:, ::8, ::8].reshape(len(images), -1, 3) + _FLOOR
        gains = np.median(np.median(coarse, axis=0) / coarse, axis=1)
        positions = np.unique(np.linspace(0, len(images) - 1, FRAMES).astype(int))
        frames = np.stack([_evened(images[at], gains[at]) for at in positions], axis=-1)
        covered = np.zeros((len(positions), *images.shape[1:3]), np.uint8)
        for row, at in enumerate(positions.tolist()):
            for masks in movers:
                covered[row] |= masks.get(at, 0)
            covered[row] = cv2.dilate(covered[row], np.ones((2 * MARGIN_PX + 1,) * 2, np.uint8))
        free = len(positions) - covered.sum(axis=0, dtype=np.int64)
        ordered = np.sort(frames + np.float32(_COVERED) * covered.transpose(1, 2, 0)[:, :, None], axis=-1)
        scene = np.take_along_axis(ordered, (free // 2)[..., None, None], axis=-1)[..., 0]
        spread = np.median(np.abs(frames - scene[..., None])[::8, ::8].max(axis=2))
        noise = max(MIN_DIFFERENCE, RANGE_SHARE * np.ptp(np.quantile(coarse, [0.02, 0.98])), NOISE_FACTOR * spread)
        return cls(images, gains, scene, free >= MIN_FRAMES, float(noise))

    def evidence(self, position: int, window: Window) -> np.ndarray:
        """For each pixel: the logit that a mover covers it."""
        seen, scene = _evened(self.images[position][window], self.gains[position]), self.scene[window]
        _, difference = _extremes(cv2.absdiff(seen, scene))
        logits = (MATCHES * (1 - difference / self.noise)).clip(MATCHES, DIFFERS)
        least, most = _extremes(seen / scene)
        shaded = (least > SHADOW_BELOW) & (most < 1) & (most - least < SHADOW_TINT)
        return np.where(shaded, np.minimum(logits, SHADED), logits) * self.known[window]


def _extremes(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over the channels. NumPy is slow at reducing so short an axis."""
    channels = cv2.split(image)
    return reduce(cv2.min, channels), reduce(cv2.max, channels)


def _evened(image: np.ndarray, gains: np.ndarray) -> np.ndarray:
    return (cv2.blur(image, (3, 3)) + _FLOOR) * gains


def _is_fixed(clip: ExtractedClip) -> bool:
    start = points = np.array([[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]]) * clip.field.size
    strays_px = [np.linalg.norm((points := carry(step, points)) - start, axis=1).mean() for step in clip.field.camera]
    return bool(np.quantile(strays_px, 0.9) * clip.preview.size[0] / clip.field.width < FIXED_WITHIN_PX)
