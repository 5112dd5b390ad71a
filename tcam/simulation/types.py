"""A simulated clip and the truth about it."""

from dataclasses import dataclass

import numpy as np

from tcam.types import MotionField


@dataclass(frozen=True, kw_only=True)
class ObjectTruth:
    """The truth about the O objects of a clip on its T frames, including those that stand still."""

    kinds: tuple[str, ...]  # (O,) "biped", "quadruped", "vehicle", "blob", or "scenery" for a post, hedge or tree
    boxes_px: np.ndarray  # (O, T, 4) x0, y0, x1, y1 with hidden parts, cut to the picture; zero when outside it
    visible_share: np.ndarray  # (O, T) roughly how much of the object is in the picture and not hidden
    in_sight: np.ndarray  # (O, T) enough of the object shows for a detector to find it
    moves: np.ndarray  # (O,) the object moves in the world at some time in the clip
    is_moving: np.ndarray  # (O, T) the object moves in the world on this frame
    is_followed: np.ndarray  # (O,) the camera keeps this mover in the picture


@dataclass(frozen=True, kw_only=True)
class LabelledClip:
    """The tracks of a simulated clip, with labels. The M movers are the moving objects that have enough tracks."""

    field: MotionField
    mover_of_track: np.ndarray  # (N,) 0..M-1, or -1 for the scene
    truth: np.ndarray  # (M, phrases): 1, 0, or between where either is defensible
    active: np.ndarray  # (M, T-1): the mover is in motion during the step
    camera_kind: str  # a key of CAMERA_KINDS
    objects: ObjectTruth
    object_of_track: np.ndarray  # (N,) 0..O-1, or -1 for the ground and the backdrop
