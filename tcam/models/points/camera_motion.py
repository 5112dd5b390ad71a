"""What the camera does in a clip, as rates and in words."""

import numpy as np

from tcam.models.points.camera import carry
from tcam.models.points.config import CAMERA
from tcam.types import CameraMotion, MotionField

WORDS = (("pans left", "pans right"), ("tilts up", "tilts down"), ("zooms out", "zooms in"))


def describe_camera(field: MotionField) -> CameraMotion:
    if not len(field.camera):
        return CameraMotion()
    cross = np.array([[0, 0], [1, 0], [0, 1]]) * field.unit_px / 4 + [field.width / 2, field.height / 2]
    carried = carry(field.camera[:, None], cross)
    arms = np.linalg.norm(carried[:, 1:] - carried[:, :1], axis=-1) / (field.unit_px / 4)
    steps = np.column_stack([(cross[0] - carried[:, 0]) / field.unit_px, np.log(arms).mean(axis=1)])
    pan, tilt, zoom = (steps.sum(axis=0) / np.ptp(field.times_s)).tolist()
    return CameraMotion(pan * field.unit_px, tilt * field.unit_px, zoom, _words(steps, field.times_s))


def _words(steps: np.ndarray, times_s: np.ndarray) -> str:
    path = np.concatenate([np.zeros((1, 3)), steps.cumsum(axis=0)])
    steady = _steadied(path, times_s)
    rates = np.diff(steady, axis=0) / np.diff(times_s)[:, None]
    # The longest stretch each way, which shake cannot add up to.
    travel = np.stack([(sign * steady - np.minimum.accumulate(sign * steady)).max(axis=0) for sign in (-1, 1)], axis=1)
    fast = np.stack([(sign * rates).max(axis=0) > CAMERA.min_rate_units_s for sign in (-1, 1)], axis=1)
    shake = np.median(np.linalg.norm((path - steady)[:, :2], axis=1))
    told = fast & (travel > max(CAMERA.min_travel_units, CAMERA.minor_share * travel.max(), 3 * shake))
    words = [WORDS[axis][way] for axis, way in sorted(np.argwhere(told).tolist(), key=lambda at: -travel[*at])]
    jerks = np.linalg.norm(np.diff(path - steady, axis=0)[:, :2], axis=1) / np.diff(times_s)
    speed = np.linalg.norm(rates[:, :2], axis=1).mean()
    if shake > CAMERA.min_shake_units and np.median(jerks) > CAMERA.shake_share * speed:
        words.append("shakes")
    return ", ".join(words) or "still"


def _steadied(path: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """A straight line is fitted around each moment, so that a steady pan stays itself up to the clip's ends."""
    offsets_s = times_s - times_s[:, None]
    weights = np.exp(-0.5 * (offsets_s / max(CAMERA.smoothing_s, np.diff(times_s).max())) ** 2)
    first, second = ((weights * offsets_s**power).sum(axis=1, keepdims=True) for power in (1, 2))
    weights = weights * (second - first * offsets_s)
    return weights @ path / weights.sum(axis=1, keepdims=True)
