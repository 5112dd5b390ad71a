"""The thresholds of this package. Pixels are the preview's, and a side is that of a square as large as the mask."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OutlineConfig:
    """Making masks from tracks, and snapping them to colours."""

    reach_px: int = 9  # how far a track speaks for the picture around it, if tracks are dense
    rough_smoothing_px: float = 2.5
    smoothing_px: float = 1.2
    rough_speck_share: float = 0.15  # of the largest piece; smaller ones are dropped
    speck_share: float = 0.05
    max_logits: float = 3.0  # the most that colour, or depth inside the rough mask, can count
    slack_sides: float = 0.2  # how far off a rough outline is likely to be,
    slack_px: tuple[float, float] = (2.0, 10.0)  # within these bounds
    rounds: int = 2
    min_kept_share: float = 0.2  # of a rough mask; an object that loses more has no colours of its own


@dataclass(frozen=True)
class BoxOutlineConfig:
    """Making masks from boxes."""

    margin_sides: float = 0.25  # around a box, where the colours of the surroundings are learnt
    centre_logits: float = 0.4  # little, since limbs and necks reach to the sides
    even_radius: float = 0.85  # of the way from a box's centre to its edge, where the odds are even
    untracked_logits: float = 1.3  # against a pixel that is far from the object's moving tracks
    rounds: int = 3
    min_fill_share: float = 0.1  # of a box; a smaller mask has failed


@dataclass(frozen=True)
class BackgroundConfig:
    """The background model of a fixed camera."""

    margin_px: int = 7
    min_levels: float = 3.0  # a pixel differs if it does so by this much,
    range_share: float = 0.07  # by this share of the scene's range,
    noise_factor: float = 4.0  # and by this multiple of the noise
    shadow_light_share: float = 0.5  # the least that a shadow leaves of the light
    shadow_tint_share: float = 0.08  # how far the channels may differ in that
    matches_logits: float = -4.0
    shadow_logits: float = -0.5
    own_texture_share: float = 0.7  # of a window's texture that the empty scene must not explain, if it is an object
    flat_texture: float = 0.015  # of the logarithm of brightness. Bare asphalt has this much
    guess_share: float = 0.5  # of the evidence, where the scene is only guessed from its surroundings
    differs_logits: float = 2.0


@dataclass(frozen=True)
class PropagationConfig:
    """Propagating masks along the optical flow, and labels of pixels to other frames."""

    slack_px: float = 1.5  # how far off a propagated outline is likely to be
    between_weight: float = 1.0  # of colour, beside the flow
    onward_weight: float = 0.5  # less, since going onward its errors add up
    margin_px: int = 24
    lost_area_share: float = 0.25  # of the area that the mask started with
    colour_frames: int = 12
    neighbours: int = 7  # labelled pixels that vote on another
    labelled_pixels: int = 600  # for each frame, like the next
    queried_pixels: int = 1500
    place_sides: float = 0.25  # this difference and the next two count as much as each other
    colour_lab_levels: tuple[float, float, float] = (60.0, 20.0, 20.0)
    time_s: float = 3.0


@dataclass(frozen=True)
class Sam2Config:
    """Prompting SAM 2, and choosing among its answers."""

    margin_sides: float = 0.35
    margin_px: int = 16
    reuse_area_share: float = 0.3  # of an encoded crop, which a mask's own crop must fill
    points: int = 6
    box_points: int = 4  # beside a box, which alone is often off between two detections
    point_depth_share: float = 0.35  # of the mask's greatest depth
    max_pieces: int = 4
    min_gain_iou: float = 0.01
    spill_weight: float = 0.8  # below one, since tracks miss thin and quick parts
    tracked_logits: float = 0.5  # the most that the mask from the tracks counts between keyframes
    tracked_slack_px: float = 4.0
    changed_levels: float = 25.0  # the mean difference from the preview at which the source is another video


OUTLINE = OutlineConfig()
BOX_OUTLINE = BoxOutlineConfig()
BACKGROUND = BackgroundConfig()
PROPAGATION = PropagationConfig()
SAM2 = Sam2Config()
