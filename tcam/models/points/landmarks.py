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
        none, (height, width) = cls(images, np.zeros((0, *PATCH.shape), np.float32)), images.shape[1:3]
        if min(height // CAMERA.landmark_cell_px, width // CAMERA.landmark_cell_px, len(images)) < 3:
            return none
        positions = np.unique(np.linspace(0, len(images) - 1, CAMERA.landmark_frames).astype(int))
        centres = cls._steady_centres([images[at] for at in positions])
        if centres is None and (cleared := _without_snow(images, positions)):
            centres = cls._steady_centres(cleared)
        return (
            none if centres is None else cls(images, ((centres * (width, height))[:, None] + PATCH).astype(np.float32))
        )

    @staticmethod
    def _steady_centres(images: list[np.ndarray]) -> np.ndarray | None:
        """As shares of the picture."""
        rows, columns = (side // CAMERA.landmark_cell_px for side in images[0].shape[:2])
        usual = _median(details := np.stack(list(map(_detail, images))))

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
        return None if too_few or np.ptp(centres, axis=0).min() < CAMERA.min_spread_share else centres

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


def _without_snow(images: np.ndarray, positions: np.ndarray) -> list[np.ndarray]:
    """Flakes and drops are bright and quick, so the darkest of a few frames has none. Empty where none fall."""
    reach, cell = CAMERA.weather_frames, CAMERA.landmark_cell_px
    rows, columns = (side // cell for side in images.shape[1:3])
    around, snowy = [images[max(0, at - reach) : at + reach + 1] for at in positions], []
    for at, near in zip(positions, around, strict=True):
        changes = (images[at, ..., 1] - _median(near[..., 1]))[: rows * cell, : columns * cell]
        by_cell = changes.reshape(rows, cell, columns, cell)
        # A scene that passes has as many dark specks as bright ones.
        snowy.append(by_cell.max(axis=(1, 3)) > np.maximum(CAMERA.speck_levels, -2 * by_cell.min(axis=(1, 3))))
    return [near.min(axis=0) for near in around] if np.mean(snowy) > CAMERA.speck_cell_share else []


def _median(pictures: np.ndarray) -> np.ndarray:
    """Of each pixel. NumPy's would sort pixel by pixel, which for a few pictures is ten times as slow."""
    ranked = list(pictures)
    for turn in range(len(ranked)):
        for at in range(turn % 2, len(ranked) - 1, 2):
            ranked[at : at + 2] = np.minimum(*ranked[at : at + 2]), np.maximum(*ranked[at : at + 2])
    return (ranked[len(ranked) // 2].astype(np.float32) + ranked[(len(ranked) - 1) // 2]) / 2


def _detail(image: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return (cv2.blur(grey, (3, 3)) - cv2.blur(grey, (9, 9))) / (grey.mean() + np.float32(10))


def _sample(image: np.ndarray, xy: np.ndarray) -> np.ndarray:
    return cv2.remap(image, xy - np.float32(0.5), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
