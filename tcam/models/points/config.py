"""The thresholds of this package."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FlowConfig:
    """The flow tracker. Pixels are those of a tracked frame, and levels are mean differences between grey patches."""

    seeds: int = 1032  # a 43 x 24 grid on a 16:9 picture; four times as dense where the flow leaves the camera's
    max_dense_seeds: int = 600
    own_motion_px: float = 0.4  # in a step, relative to the camera
    round_trip_px2: float = 0.75  # the squared error that forward and backward flow may leave,
    round_trip_share: float = 0.02  # and this share of their squared lengths
    same_levels: float = 4.0
    other_levels: float = 30.0
    spill_levels: float = 0.5  # by which the camera's motion may fit worse than the flow, and still be taken


@dataclass(frozen=True)
class CameraConfig:
    """Estimating the camera's motion, and putting it into words. A unit is `MotionField.unit_px`."""

    cells: int = 400  # one vote for each part of the picture, however densely it was seeded
    min_points: int = 12
    inlier_side_share: float = 0.002
    inlier_shift_share: float = 0.02
    max_warp_share: float = 0.25  # of the picture's longer side, at a corner
    object_score: float = 0.5  # of a detection whose tracks get no vote,
    min_free_share: float = 0.15  # unless less than this of the tracks would be left
    sway_units: float = 0.09  # that a fixed camera may stray in a clip
    landmark_cell_px: int = 16
    landmark_frames: int = 9
    weather_frames: int = 2  # either side of each of those
    speck_levels: int = 25
    speck_cell_share: float = 0.2
    landmark_noise_factor: float = 1.5  # the contrast that a landmark needs
    min_noise_share: float = 0.002  # of the picture's brightness
    steady_change_share: float = 0.4  # of a landmark's contrast
    steady_noise_factor: float = 1.2  # a change below this is noise, however faint the landmark
    min_landmarks: int = 5
    min_spread_share: float = 0.6  # of the picture
    max_error_ratio: float = 0.85  # at the landmarks, of a motion against none
    smoothing_s: float = 0.25  # what is quicker than this is shake
    min_rate_units_s: float = 0.015  # for zoom, this and the next are in the logarithm of the magnification
    min_travel_units: float = 0.04
    min_shake_units: float = 0.004
    minor_share: float = 0.3  # of the largest motion, below which another is not worth a word
    shake_share: float = 0.25  # of the steady motion's step


@dataclass(frozen=True)
class TextureConfig:
    """Checking that the picture moves with a track. Pixels are the preview's."""

    frames: int = 3  # between two patches that are compared
    apart_px: float = 1.5  # how far the track has to get from the scene in that time
    stayed_correlation: float = 0.4  # of a patch with its own place later, which shows that only the light has changed


@dataclass(frozen=True)
class BodyConfig:
    """Tracking points on one body. A side is that of the window. An action model fits only these values."""

    window_sides: float = 1.25  # of the box's longer side
    steady_frames: int = 8  # either way, over which the window keeps its size, so that a crouch does not zoom it
    core_share: float = 0.5  # of the box's width and height, which is mostly the trunk
    slow_sides_s: float = 0.08  # velocities are linear up to about this, and logarithmic beyond
    memory: float = 0.7  # the weight of each step of a track against the one nearer in time
    lost_contrast_share: float = 0.3  # of the window's contrast, by which a lost point differs from what it finds
    noise_levels: float = 4.0
    limb_cells: int = 4


FLOW = FlowConfig()
CAMERA = CameraConfig()
TEXTURE = TextureConfig()
BODY = BodyConfig()
