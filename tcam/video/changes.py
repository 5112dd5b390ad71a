"""Tells whether anything has changed between two pictures of one scene, apart from noise, light and shaking."""

import cv2
import numpy as np

from tcam.video.config import STILLNESS


class Reference:
    """An image to compare others with. Cameras shake, so a pixel may take any value that its neighbours had."""

    def __init__(self, image: np.ndarray) -> None:
        self._grey = _grey(image)
        neighbours = np.ones((3, 3), np.uint8)
        self._low = cv2.erode(self._grey, neighbours)
        self._high = cv2.dilate(self._grey, neighbours)
        spread = np.ptp(np.quantile(self._grey[::8, ::8], [0.01, 0.99]))
        self._bounds = np.maximum(STILLNESS.change_levels, np.multiply(STILLNESS.change_range_shares, spread))

    def changed_share(self, image: np.ndarray) -> float:
        """Returns the share of the pixels that have changed, apart from changes of light."""
        grey = _grey(image)
        grey -= cv2.blur(grey - self._grey, (STILLNESS.light_px, STILLNESS.light_px))
        noise = np.median(np.abs(grey[::8, ::8] - self._grey[::8, ::8]))
        threshold = np.clip(STILLNESS.noise_factor * noise, *self._bounds)
        border = STILLNESS.border_px
        excess = np.maximum(grey - self._high, self._low - grey)[border:-border, border:-border]
        return np.count_nonzero(excess > threshold) / grey.size


def _grey(image: np.ndarray) -> np.ndarray:
    return cv2.boxFilter(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.CV_32F, (3, 3))
