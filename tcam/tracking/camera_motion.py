"""What the camera does in a clip, as rates and in words."""

from dataclasses import dataclass

import numpy as np

from tcam.tracking.camera import carry
from tcam.tracking.types import MotionField

STEADYING_S = 0.25  # what is quicker than this is shake
# In `unit_px`, and for zoom in the logarithm of the magnification.
MIN_RATE, MIN_TRAVEL, MIN_SHAKE = 0.015, 0.04, 0.004
MINOR_SHARE = 0.3  # of the largest motion, below which another is not worth a word
SHAKE_SHARE = 0.25  # of the steady motion's step
WORDS = (("pans left", "pans right"), ("tilts up", "tilts down"), ("zooms out", "zooms in"))


@dataclass(frozen=True)
class CameraMotion:
    """Rates are means over the clip. Positive is to the right, down and in."""

    pan_px_s: float = 0.0
    tilt_px_s: float = 0.0
    zoom_per_s: float = 0.0  # natural logarithm of the magnification
    words: str = "still"

    @classmethod
    def of(cls, field: MotionField) -> "CameraMotion":
        if not len(field.camera):
            return cls()
        cross = np.array([[0, 0], [1, 0], [0, 1]]) * field.unit_px / 4 + [field.width / 2, field.height / 2]
        carried = carry(field.camera[:, None], cross)
        arms = np.linalg.norm(carried[:, 1:] - carried[:, :1], axis=-1) / (field.unit_px / 4)
        steps = np.column_stack([(cross[0] - carried[:, 0]) / field.unit_px, np.log(arms).mean(axis=1)])
        pan, tilt, zoom = (steps.sum(axis=0) / np.ptp(field.times_s)).tolist()
        return cls(pan * field.unit_px, tilt * field.unit_px, zoom, _words(steps, field.times_s))


def _words(steps: np.ndarray, times_s: np.ndarray) -> str:
    path = np.concatenate([np.zeros((1, 3)), steps.cumsum(axis=0)])
    steady = _steadied(path, times_s)
    rates = np.diff(steady, axis=0) / np.diff(times_s)[:, None]
    # The longest stretch each way, which shake cannot add up to.
    travel = np.stack([(sign * steady - np.minimum.accumulate(sign * steady)).max(axis=0) for sign in (-1, 1)], axis=1)
    fast = np.stack([(sign * rates).max(axis=0) > MIN_RATE for sign in (-1, 1)], axis=1)
    shake = np.median(np.linalg.norm((path - steady)[:, :2], axis=1))
    told = fast & (travel > max(MIN_TRAVEL, MINOR_SHARE * travel.max(), 3 * shake))
    words = [WORDS[axis][way] for axis, way in sorted(np.argwhere(told).tolist(), key=lambda at: -travel[*at])]
    jerks = np.linalg.norm(np.diff(path - steady, axis=0)[:, :2], axis=1) / np.diff(times_s)
    if shake > MIN_SHAKE and np.median(jerks) > SHAKE_SHARE * np.linalg.norm(rates[:, :2], axis=1).mean():
        words.append("shakes")
    return ", ".join(words) or "still"


def _steadied(path: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """A straight line is fitted around each moment, so that a steady pan stays itself up to the clip's ends."""
    offsets_s = times_s - times_s[:, None]
    weights = np.exp(-0.5 * (offsets_s / max(STEADYING_S, np.diff(times_s).max())) ** 2)
    first, second = ((weights * offsets_s**power).sum(axis=1, keepdims=True) for power in (1, 2))
    weights = weights * (second - first * offsets_s)
    return weights @ path / weights.sum(axis=1, keepdims=True)
