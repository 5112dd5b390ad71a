"""The thresholds of this package."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CutConfig:
    """The thresholds for finding hard cuts."""

    thumbnail_px: tuple[int, int] = (96, 54)
    flash_frames: int = 8  # a picture that comes back within this many was only interrupted
    same_scene_correlation: float = 0.85
    detail_correlation_slack: float = 0.15  # fine detail may agree by this much less
    min_shared_share: float = 0.4  # of the picture, between two frames of a fast pan
    like_step_share: float = 0.5  # of a change; a neighbouring one above this makes it no cut


@dataclass(frozen=True)
class StillnessConfig:
    """The thresholds for finding stretches in which nothing moves. Pixels are those of a tracked frame."""

    border_px: int = 3  # here, a drift brings in what no neighbour had
    light_px: int = 61  # a change that is smooth over this width is one of light
    noise_factor: float = 7.0  # a pixel has changed above this multiple of the noise
    change_levels: tuple[float, float] = (5.0, 10.0)  # that threshold is kept between these grey levels,
    change_range_shares: tuple[float, float] = (0.03, 0.1)  # or these shares of the picture's range
    near_s: float = 0.45  # a change with no other this near is a ticking clock, a codec's fresh start or a drift
    near_frames: int = 2
    margin_frames: int = 4
    min_frames: int = 10  # fewer are not worth skipping
    joined_change_share: float = 0.001  # of the picture. A clock's digits are not worth another search and keyframe
    max_joined_s: float = 15.0  # as long as the largest `clip_s` can make a clip
    max_held_s: float = 60.0  # for which one picture stands for an unchanged scene. By then the light has drifted


@dataclass(frozen=True)
class HoldingConfig:
    """The thresholds for letting one picture stand for many frames."""

    batch_frames: int = 8  # at most, since the frames wait in memory at their full size
    near_s: float = 0.45  # between two batches with a change that make a motion. A clock's ticks are further apart
    lead_in_batches: int = 9  # a motion is noticed at its second change, which can be this many tracked frames late
    lead_out_s: float = 4.0  # a mover that pauses for less keeps all its frames
    light_levels: float = 3.0  # of the mean colour. More is a fade, a cut or dusk, which a held picture would hide


CUTS = CutConfig()
HOLDING = HoldingConfig()
STILLNESS = StillnessConfig()
