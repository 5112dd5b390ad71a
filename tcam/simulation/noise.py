"""What a tracker gets wrong, and what stirs in a scene without being a mover."""

import cv2
import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from tcam.simulation.chance import log_uniform
from tcam.simulation.world import Scene

MAP_SIZE = (48, 32)


def smooth_map(rng: Generator, cells: int) -> np.ndarray:
    """Returns (rows, columns, 1) of noise that changes over about 1/cells of the picture."""
    coarse = rng.normal(size=(cells, cells)).astype(np.float32)
    return cv2.resize(coarse, MAP_SIZE, interpolation=cv2.INTER_CUBIC)[..., None]


def map_cells(scene: Scene, xy_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows and columns of a noise map at these pixels."""
    cells = (xy_px * np.divide(MAP_SIZE, (scene.width, scene.height))).astype(np.int64)
    return cells[:, 1].clip(0, MAP_SIZE[1] - 1), cells[:, 0].clip(0, MAP_SIZE[0] - 1)


def step_errors(
    rng: Generator, scene: Scene, xy_px: np.ndarray, frame: np.ndarray, step_px: np.ndarray, stands_out: np.ndarray
) -> np.ndarray:
    """Returns (N, 2) pixels to add to the true steps at these places and frames.

    `stands_out` marks the steps on actors whose flow leaves the camera's. They are noisier, but free of what stirs in
    the background.
    """
    frames = len(scene.times_s)
    count = len(xy_px)
    row, column = map_cells(scene, xy_px)
    length_px = np.linalg.norm(step_px, axis=1, keepdims=True)

    def waves(cells: int, memory: float) -> np.ndarray:
        """Returns (N, 2) noise that is smooth in the picture, and lasts about `memory` frames."""
        noise = gaussian_filter1d(rng.normal(size=(frames, cells, cells, 2)), memory, axis=0)
        maps = [cv2.resize(layer, MAP_SIZE) for layer in (noise / noise.std()).astype(np.float32)]
        return np.stack(maps)[frame, row, column]

    def patches(cells: int, above: float) -> np.ndarray:
        """Returns (N, 1) weights that pick out patches of the background. A higher `above` makes them rarer."""
        return np.clip(2 * (smooth_map(rng, cells)[row, column] - above), 0, 1) * ~stands_out[:, None]

    sigma_px = log_uniform(rng, 0.005, 0.15) + log_uniform(rng, 0.002, 0.03) * length_px
    sigma_px = sigma_px * np.exp(0.5 * smooth_map(rng, 6)[row, column])
    sigma_px += stands_out[:, None] * log_uniform(rng, 0.02, 0.4)
    errors = sigma_px * (0.7 * rng.standard_t(4, (count, 2)) + 0.7 * waves(16, 0.3))

    if rng.random() < 0.25:  # water: stronger toward the viewer, and it may flow
        shore = rng.uniform(-0.3, 0.7) + rng.normal(0, 0.15) * xy_px[:, :1] / scene.width
        wet = np.clip(xy_px[:, 1:] / scene.height - shore, 0, 1) ** 0.6 * ~stands_out[:, None]
        ripples = waves(int(rng.integers(6, 28)), rng.uniform(0.3, 2)) + 0.4 * rng.normal(size=(count, 2))
        errors += wet * log_uniform(rng, 0.3, 3.5) * (ripples + rng.normal(0, 1, 2)) * (1, 0.5)
    if rng.random() < 0.3:  # leaves, a crowd, smoke
        stirring = waves(int(rng.integers(12, 32)), rng.uniform(0.3, 1.5))
        errors += patches(int(rng.integers(3, 8)), rng.uniform(0, 1)) * log_uniform(rng, 0.15, 1.5) * stirring
    if rng.random() < 0.5:  # a blank or blurred surface seems to stick to the lens, now here and now there
        slips = waves(int(rng.integers(5, 20)), rng.uniform(0.3, 1))[:, :1] > rng.uniform(0.5, 2)
        errors -= patches(int(rng.integers(2, 7)), rng.uniform(-0.5, 0.7)) * slips * step_px * rng.uniform(0.3, 1)
    if rng.random() < 0.08:  # a logo or a clock printed on the picture
        corner = rng.choice([0.1, 0.9], 2) * (scene.width, scene.height)
        half_size_px = (rng.uniform(10, 50), rng.uniform(5, 14))
        printed = (np.abs(xy_px - corner) < half_size_px).all(axis=1) & ~stands_out
        errors[printed] = -step_px[printed]
    wild = rng.random((count, 1)) < log_uniform(rng, 0.001, 0.03)
    return errors + wild * rng.normal(size=(count, 2)) * (1 + 0.4 * length_px)
