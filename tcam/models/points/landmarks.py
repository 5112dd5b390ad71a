"""Marks that stay put in the picture. On bare asphalt or in the dark, only they tell a passing car from a pan."""

from dataclasses import dataclass

import cv2
import numpy as np

from tcam.models.points.camera import carry
from tcam.models.points.config import CAMERA

PATCH = np.mgrid[-6:7:2, -6:7:2].reshape(2, -1).T.astype(np.float32)


@dataclass(frozen=True)
class Landmarks:
    images: np.ndarray
    xy: np.ndarray  # (marks, len(PATCH), 2); none unless the camera mostly stands

    @classmethod
    def of(cls, images: np.ndarray) -> "Landmarks":
        """Finds the landmarks of a clip."""
        no_marks = cls(images, np.zeros((0, *PATCH.shape), np.float32))
        height, width = images.shape[1:3]
        if min(height // CAMERA.landmark_cell_px, width // CAMERA.landmark_cell_px, len(images)) < 3:
            return no_marks
        positions = np.unique(np.linspace(0, len(images) - 1, CAMERA.landmark_frames).astype(int))
        centres = cls._steady_centres([images[position] for position in positions])
        if centres is None:
            cleared = _without_snow(images, positions)
            if cleared:
                centres = cls._steady_centres(cleared)
        if centres is None:
            return no_marks
        centres_px = centres * (width, height)
        return cls(images, (centres_px[:, None] + PATCH).astype(np.float32))

    @staticmethod
    def _steady_centres(images: list[np.ndarray]) -> np.ndarray | None:
        """Returns the centres of the cells with steady detail as shares of the picture, or None if too few have it."""
        rows, columns = _grid_shape(images[0])
        details = np.stack([_detail(image) for image in images])
        usual = _median(details)

        def rms_by_cell(values: np.ndarray) -> np.ndarray:
            return np.sqrt(cv2.resize(values**2, (columns, rows), interpolation=cv2.INTER_AREA))

        contrast = rms_by_cell(usual)
        change = np.median([rms_by_cell(detail - usual) for detail in details], axis=0)
        noise = max(CAMERA.min_noise_share, float(np.quantile(change, 0.25)))
        allowed = np.maximum(CAMERA.steady_change_share * contrast, CAMERA.steady_noise_factor * noise)
        steady = (contrast > CAMERA.landmark_noise_factor * noise) & (change < allowed)
        restless = ~steady & (change > 2 * CAMERA.landmark_noise_factor * noise)
        centres = (np.argwhere(steady)[:, ::-1] + 0.5) / (columns, rows)
        # What a camera follows stays put too, but in one place, while the scene around it changes.
        if len(centres) < max(CAMERA.min_landmarks, restless.sum()):
            return None
        if np.ptp(centres, axis=0).min() < CAMERA.min_spread_share:
            return None
        return centres

    def settle(self, step: int, homography: np.ndarray, scale: float | np.ndarray = 1.0) -> np.ndarray:
        """Returns the homography if it explains the marks better than a still camera does, and else the identity.

        The homography works on the picture's pixels times `scale`.
        """
        if not len(self.xy):
            return homography
        before = _detail(self.images[step])
        after = _detail(self.images[step + 1])
        moved = (carry(homography, self.xy * scale) / scale).astype(np.float32)
        seen = _sample(before, self.xy)
        error_if_still = np.abs(seen - _sample(after, self.xy)).mean(axis=1) + 1e-6
        error_if_moved = np.abs(seen - _sample(after, moved)).mean(axis=1) + 1e-6
        if np.median(error_if_moved / error_if_still) < CAMERA.max_error_ratio:
            return homography
        return np.eye(3, dtype=homography.dtype)


def _grid_shape(image: np.ndarray) -> tuple[int, int]:
    """Returns how many rows and columns of whole cells the image has."""
    height, width = image.shape[:2]
    return height // CAMERA.landmark_cell_px, width // CAMERA.landmark_cell_px


def _without_snow(images: np.ndarray, positions: np.ndarray) -> list[np.ndarray]:
    """Returns the frames at these positions without snow or rain, or an empty list if none falls.

    Flakes and drops are bright and quick, so the darkest of a few frames has none.
    """
    reach = CAMERA.weather_frames
    cell = CAMERA.landmark_cell_px
    rows, columns = _grid_shape(images[0])
    windows = [images[max(0, position - reach) : position + reach + 1] for position in positions]
    snowy = []
    for position, window in zip(positions, windows, strict=True):
        green_changes = images[position, ..., 1] - _median(window[..., 1])
        by_cell = green_changes[: rows * cell, : columns * cell].reshape(rows, cell, columns, cell)
        brightest = by_cell.max(axis=(1, 3))
        darkest = by_cell.min(axis=(1, 3))
        # A scene that passes has as many dark specks as bright ones.
        snowy.append(brightest > np.maximum(CAMERA.speck_levels, -2 * darkest))
    if np.mean(snowy) > CAMERA.speck_cell_share:
        return [window.min(axis=0) for window in windows]
    return []


def _median(pictures: np.ndarray) -> np.ndarray:
    """Returns each pixel's median, by an odd-even sort of whole pictures.

    NumPy's median sorts pixel by pixel, which for a few pictures is ten times as slow.
    """
    ranked = list(pictures)
    for turn in range(len(ranked)):
        for left in range(turn % 2, len(ranked) - 1, 2):
            lower = np.minimum(ranked[left], ranked[left + 1])
            upper = np.maximum(ranked[left], ranked[left + 1])
            ranked[left] = lower
            ranked[left + 1] = upper
    upper_middle = ranked[len(ranked) // 2]
    lower_middle = ranked[(len(ranked) - 1) // 2]
    return (upper_middle.astype(np.float32) + lower_middle) / 2


def _detail(image: np.ndarray) -> np.ndarray:
    """Returns the image band-passed and divided by its brightness, so that a change of light matters little."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return (cv2.blur(grey, (3, 3)) - cv2.blur(grey, (9, 9))) / (grey.mean() + np.float32(10))


def _sample(image: np.ndarray, xy: np.ndarray) -> np.ndarray:
    return cv2.remap(image, xy - np.float32(0.5), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
