"""A model of the empty scene before a fixed camera. A pixel that differs from it is covered by an object."""

from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from tcam.masks.config import BACKGROUND
from tcam.points.camera import carry
from tcam.types import ExtractedClip, Masks, Window

_COVERED = 1e5
_FLOOR = np.float32(4)  # added to every level, so that black has a ratio


@dataclass(frozen=True)
class BackgroundModel:
    images: np.ndarray
    gains: np.ndarray  # (T, 3) that undo changes of exposure
    scene: np.ndarray  # (height, width, 3)
    known: np.ndarray  # (height, width): false where something was always in the way
    noise: float

    @classmethod
    def of(cls, clip: ExtractedClip, movers: list[Masks]) -> "BackgroundModel | None":
        if len(clip.frames) < 2 * BACKGROUND.min_frames or not _is_fixed(clip):
            return None
        images = clip.preview.images
        coarse = images[:, ::8, ::8].reshape(len(images), -1, 3) + _FLOOR
        gains = np.median(np.median(coarse, axis=0) / coarse, axis=1)
        positions = np.unique(np.linspace(0, len(images) - 1, BACKGROUND.frames).astype(int))
        frames = np.stack([_evened(images[at], gains[at]) for at in positions], axis=-1)
        covered = np.zeros((len(positions), *images.shape[1:3]), np.uint8)
        for row, at in enumerate(positions.tolist()):
            for masks in movers:
                covered[row] |= masks.get(at, 0)
            covered[row] = cv2.dilate(covered[row], np.ones((2 * BACKGROUND.margin_px + 1,) * 2, np.uint8))
        free = len(positions) - covered.sum(axis=0, dtype=np.int64)
        ordered = np.sort(frames + np.float32(_COVERED) * covered.transpose(1, 2, 0)[:, :, None], axis=-1)
        scene = np.take_along_axis(ordered, (free // 2)[..., None, None], axis=-1)[..., 0]
        spread = np.median(np.abs(frames - scene[..., None])[::8, ::8].max(axis=2))
        by_range = BACKGROUND.range_share * np.ptp(np.quantile(coarse, [0.02, 0.98]))
        noise = max(BACKGROUND.min_difference_levels, by_range, BACKGROUND.noise_factor * spread)
        return cls(images, gains, scene, free >= BACKGROUND.min_frames, float(noise))

    def evidence(self, position: int, window: Window) -> np.ndarray:
        """For each pixel: the logit that an object covers it."""
        seen, scene = _evened(self.images[position][window], self.gains[position]), self.scene[window]
        _, difference = _extremes(cv2.absdiff(seen, scene))
        logits = (BACKGROUND.matches_logits * (1 - difference / self.noise)).clip(max=BACKGROUND.differs_logits)
        least, most = _extremes(seen / scene)
        shaded = (least > BACKGROUND.shadow_light_share) & (most < 1) & (most - least < BACKGROUND.shadow_tint_share)
        return np.where(shaded, np.minimum(logits, BACKGROUND.shaded_logits), logits) * self.known[window]


def _extremes(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over the channels. NumPy is slow at reducing so short an axis."""
    channels = cv2.split(image)
    return reduce(cv2.min, channels), reduce(cv2.max, channels)


def _evened(image: np.ndarray, gains: np.ndarray) -> np.ndarray:
    return (cv2.blur(image, (3, 3)) + _FLOOR) * gains


def _is_fixed(clip: ExtractedClip) -> bool:
    start = points = np.array([[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]]) * clip.field.size
    strays_px = [np.linalg.norm((points := carry(step, points)) - start, axis=1).mean() for step in clip.field.camera]
    return bool(np.quantile(strays_px, 0.9) * clip.preview.size[0] / clip.field.width < BACKGROUND.fixed_within_px)
