"""A pinhole camera, and the ways in which it is aimed and shaken. Angles are yaw, pitch and roll, in radians."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from tcam.simulation.chance import log_uniform, wander

NEAREST = 0.3  # the least depth that a camera sees


@dataclass(frozen=True)
class Camera:
    """A camera's pose and focal length on each frame."""

    position: np.ndarray  # (T, 3)
    rotation: np.ndarray  # (T, 3, 3) from the camera's axes to the world's
    focal_px: np.ndarray  # (T,)
    centre_px: np.ndarray  # (2,)

    def project(self, world: np.ndarray, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the pixels and depths of points (..., 3) on their frames."""
        seen = np.einsum("...i,...ij->...j", world - self.position[frame], self.rotation[frame])
        depth = seen[..., 2]
        scale = self.focal_px[frame] / np.maximum(depth, NEAREST)
        return seen[..., :2] * scale[..., None] + self.centre_px, depth

    def rays(self, xy_px: np.ndarray, frame: np.ndarray) -> np.ndarray:
        """Returns the world directions through pixels (N, 2), scaled to a depth of one."""
        seen = np.column_stack([(xy_px - self.centre_px) / self.focal_px[frame, None], np.ones(len(xy_px))])
        return np.einsum("nij,nj->ni", self.rotation[frame], seen)


def rotations(angles: np.ndarray) -> np.ndarray:
    """Turns angles (T, 3) into rotations (T, 3, 3). A positive yaw looks right, and a positive pitch looks up."""
    return Rotation.from_euler("YXZ", angles).as_matrix()


def follow_smoothly(rng: Generator, centre: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """Returns a mover's path (T, 3) as a camera operator follows it, without its quick changes."""
    line = np.polynomial.polynomial.polyfit(times_s, centre, 1)
    trend = np.polynomial.polynomial.polyval(times_s, line).T
    lag_frames = rng.uniform(0.1, 0.8) / times_s[1]
    return trend + gaussian_filter1d(centre - trend, lag_frames, axis=0, mode="nearest")


def hand_shake(rng: Generator, times_s: np.ndarray, half_view: np.ndarray) -> np.ndarray:
    """Returns the angles (T, 3) by which a hand sways and trembles. `half_view` is half the field of view."""
    sway = wander(rng, times_s, 0.6) * log_uniform(rng, 0.005, 0.12)
    tremble = wander(rng, times_s, 0.08) * log_uniform(rng, 0.001, 0.02)
    return (sway + tremble) * (*half_view, 0.2)


def violent_shake(rng: Generator, times_s: np.ndarray, half_view: np.ndarray) -> np.ndarray:
    """Returns the angles (T, 3) of a camera that is jolted, as on a runner or a rough road."""
    jolts = wander(rng, times_s, log_uniform(rng, 0.03, 0.15)) * log_uniform(rng, 0.015, 0.14)
    return jolts * (half_view.min(), half_view.min(), 0.4)
