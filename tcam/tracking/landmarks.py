"""Marks that stay put in the picture. On bare asphalt or in the dark, only they tell a passing car from a pan."""

from dataclasses import dataclass

import cv2
import numpy as np

from tcam.tracking.camera import carry

CELL_PX, FRAMES = 16, 9
MARK_ABOVE = 1.5  # contrast, in multiples of the noise
STEADY_BELOW = 0.4  # change, as a share of the mark's contrast
MIN_CONTRAST = 0.002  # as a share of the picture's brightness
MIN_MARKS, MIN_SPREAD = 5, 0.6
CLEARLY_BETTER = 0.85
PATCH = np.mgrid[-6:7:2, -6:7:2].reshape(2, -1).T.astype(np.float32)


@dataclass(frozen=True)
class Landmarks:
    images: np.ndarray
    xy: np.ndarray  # (marks, len(PATCH), 2); none unless the camera mostly stands

    @classmethod
    def of(cls, images: np.ndarray) -> "Landmarks":
        none, (height, width) = cls(images, np.zeros((0, *PATCH.shape), np.float32)), images.shape[1:3]
        rows, columns = height // CELL_PX, width // CELL_PX
        if min(rows, columns, len(images)) < 3:
            return none
        details = np.stack(
            [_detail(images[at]) for at in np.unique(np.linspace(0, len(images) - 1, FRAMES).astype(int))]
        )
        usual = np.median(details, axis=0)

        def by_cell(values: np.ndarray) -> np.ndarray:
            return np.sqrt(cv2.resize(values**2, (columns, rows), interpolation=cv2.INTER_AREA))

        contrast, change = by_cell(usual), np.median([by_cell(each - usual) for each in details], axis=0)
        noise = max(MIN_CONTRAST, float(np.quantile(change, 0.25)))
        steady = (contrast > MARK_ABOVE * noise) & (change < np.maximum(STEADY_BELOW * contrast, 1.2 * noise))
        restless = ~steady & (change > 2 * MARK_ABOVE * noise)
        centres = (np.argwhere(steady)[:, ::-1] + 0.5) / (columns, rows)
        # What a camera follows stays put too, but in one place, while the scene around it changes.
        if len(centres) < max(MIN_MARKS, restless.sum()) or np.ptp(centres, axis=0).min() < MIN_SPREAD:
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
        return homography if np.median(if_moved / if_still) < CLEARLY_BETTER else np.eye(3, dtype=homography.dtype)


def _detail(image: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return (cv2.blur(grey, (3, 3)) - cv2.blur(grey, (9, 9))) / (grey.mean() + np.float32(10))


def _sample(image: np.ndarray, xy: np.ndarray) -> np.ndarray:
    return cv2.remap(image, xy - np.float32(0.5), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
