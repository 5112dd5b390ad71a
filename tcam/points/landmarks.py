"""Marks that stay put in the picture. On bare asphalt or in the dark, only they tell a passing car from a pan."""

from dataclasses import dataclass

import cv2
import numpy as np

from tcam.points.camera import carry
from tcam.points.config import CAMERA

PATCH = np.mgrid[-6:7:2, -6:7:2].reshape(2, -1).T.astype(np.float32)


@dataclass(frozen=True)
class Landmarks:
    images: np.ndarray
    xy: np.ndarray  # (marks, len(PATCH), 2); none unless the camera mostly stands

    @classmethod
    def of(cls, images: np.ndarray) -> "Landmarks":
        none, (height, width) = cls(images, np.zeros((0, *PATCH.shape), np.float32)), images.shape[1:3]
        rows, columns = height // CAMERA.landmark_cell_px, width // CAMERA.landmark_cell_px
        if min(rows, columns, len(images)) < 3:
            return none
        positions = np.unique(np.linspace(0, len(images) - 1, CAMERA.landmark_frames).astype(int))
        details = np.stack([_detail(images[at]) for at in positions])
        usual = np.median(details, axis=0)

        def by_cell(values: np.ndarray) -> np.ndarray:
            return np.sqrt(cv2.resize(values**2, (columns, rows), interpolation=cv2.INTER_AREA))

        contrast, change = by_cell(usual), np.median([by_cell(each - usual) for each in details], axis=0)
        noise = max(CAMERA.min_noise_share, float(np.quantile(change, 0.25)))
        allowed = np.maximum(CAMERA.steady_change_share * contrast, CAMERA.steady_noise_factor * noise)
        steady = (contrast > CAMERA.landmark_noise_factor * noise) & (change < allowed)
        restless = ~steady & (change > 2 * CAMERA.landmark_noise_factor * noise)
        centres = (np.argwhere(steady)[:, ::-1] + 0.5) / (columns, rows)
        # What a camera follows stays put too, but in one place, while the scene around it changes.
        too_few = len(centres) < max(CAMERA.min_landmarks, restless.sum())
        if too_few or np.ptp(centres, axis=0).min() < CAMERA.min_spread_share:
            return none
        return cls(images, ((centres * (width, height))[:, None] + PATCH).astype(np.float32))

    def settle(self, step: int, homography: np.ndarray, scale: float | np.ndarray = 1.0) -> np.ndarray:
        """No motion, unless the marks bear this one out. It works on the picture's pixels times `scale`."""
        if not len(self.xy):
            return homography
        before, after = _detail(self.images[step]), _detail(self.images[step + 1])
        moved = (carry(homography, self.xy * scale) / scale).astype(np.float32)
        seen = _sample(before, self.xy)
        if_still, if_moved = (np.abs(seen - _sample(after, xy)).mean(axis=1) + 1e-6 for xy in (self.xy, moved))
        is_better = np.median(if_moved / if_still) < CAMERA.max_error_ratio
        return homography if is_better else np.eye(3, dtype=homography.dtype)


def _detail(image: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return (cv2.blur(grey, (3, 3)) - cv2.blur(grey, (9, 9))) / (grey.mean() + np.float32(10))


def _sample(image: np.ndarray, xy: np.ndarray) -> np.ndarray:
    return cv2.remap(image, xy - np.float32(0.5), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
