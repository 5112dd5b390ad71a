"""Describes what the camera does in a clip, as rates and in words."""

import numpy as np

from tcam.models.points.camera import carry
from tcam.models.points.config import CAMERA
from tcam.types import CameraMotion, MotionField

WORDS = (("pans left", "pans right"), ("tilts up", "tilts down"), ("zooms out", "zooms in"))


def describe_camera(field: MotionField) -> CameraMotion:
    if not len(field.camera):
        return CameraMotion()
    # The centre of the picture and the ends of two arms from it show the shift and the zoom of each step.
    cross = np.array([[0, 0], [1, 0], [0, 1]]) * field.unit_px / 4 + [field.width / 2, field.height / 2]
    carried = carry(field.camera[:, None], cross)
    arms = np.linalg.norm(carried[:, 1:] - carried[:, :1], axis=-1) / (field.unit_px / 4)
    shifts = (cross[0] - carried[:, 0]) / field.unit_px
    zooms = np.log(arms).mean(axis=1)
    steps = np.column_stack([shifts, zooms])
    pan, tilt, zoom = (steps.sum(axis=0) / np.ptp(field.times_s)).tolist()
    return CameraMotion(pan * field.unit_px, tilt * field.unit_px, zoom, _words(steps, field.times_s))


def _words(steps: np.ndarray, times_s: np.ndarray) -> str:
    """Names the camera's motions, the largest first, from its pan, tilt and zoom on each step."""
    path = np.concatenate([np.zeros((1, 3)), steps.cumsum(axis=0)])
    steady = _steadied(path, times_s)
    rates = np.diff(steady, axis=0) / np.diff(times_s)[:, None]
    shake = np.median(np.linalg.norm((path - steady)[:, :2], axis=1))
    words = _direction_words(steady, rates, shake)
    jerks = np.linalg.norm(np.diff(path - steady, axis=0)[:, :2], axis=1) / np.diff(times_s)
    speed = np.linalg.norm(rates[:, :2], axis=1).mean()
    if shake > CAMERA.min_shake_units and np.median(jerks) > CAMERA.shake_share * speed:
        words.append("shakes")
    return ", ".join(words) or "still"


def _direction_words(steady: np.ndarray, rates: np.ndarray, shake: float) -> list[str]:
    # Both arrays are indexed like `WORDS`, by axis and direction.
    travel = np.stack([_longest_rise(-steady), _longest_rise(steady)], axis=1)
    peak_rates = np.stack([(-rates).max(axis=0), rates.max(axis=0)], axis=1)
    min_travel = max(CAMERA.min_travel_units, CAMERA.minor_share * travel.max(), 3 * shake)
    is_notable = (peak_rates > CAMERA.min_rate_units_s) & (travel > min_travel)
    motions = [(axis, way) for axis, way in np.argwhere(is_notable).tolist()]
    motions.sort(key=lambda motion: -travel[motion])
    return [WORDS[axis][way] for axis, way in motions]


def _longest_rise(path: np.ndarray) -> np.ndarray:
    """Returns the largest rise of each column above an earlier value. Shake cannot add up to a large one."""
    return (path - np.minimum.accumulate(path)).max(axis=0)


def _steadied(path: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """Smooths the path by local linear regression, which keeps a steady pan unchanged up to the clip's ends."""
    offsets_s = times_s - times_s[:, None]
    sigma_s = max(CAMERA.smoothing_s, np.diff(times_s).max())
    weights = np.exp(-0.5 * (offsets_s / sigma_s) ** 2)
    first_moment = (weights * offsets_s).sum(axis=1, keepdims=True)
    second_moment = (weights * offsets_s**2).sum(axis=1, keepdims=True)
    weights = weights * (second_moment - first_moment * offsets_s)
    return weights @ path / weights.sum(axis=1, keepdims=True)
