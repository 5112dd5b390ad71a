"""A clip with its truth."""

from dataclasses import dataclass

import numpy as np

from tcam.types import MotionField


@dataclass(frozen=True, kw_only=True)
class LabelledClip:
    field: MotionField
    mover_of_track: np.ndarray  # (N,) 0..M-1, or -1 for the scene
    truth: np.ndarray  # (M, phrases): 1, 0, or between where either is defensible
    active: np.ndarray  # (M, T-1): the mover is in motion during the step
