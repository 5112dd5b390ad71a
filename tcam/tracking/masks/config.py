"""The tuned numbers of masks, each with its reason. Pixels are the preview's."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OutlineConfig:
    """Making masks from boxes and point tracks, and snapping them to colours."""

    reach_px: int = 9  # for which a point track speaks. It is about their spacing, where they are dense
    smoothing_px: float = 1.2  # takes out the blocks that compression leaves in the preview
    speck_share: float = 0.05  # of the largest piece. A smaller one is more often noise than a limb
    max_logits: float = 3.0  # the most that one kind of evidence counts, so that the others can outvote it
    slack_sides: float = 0.2  # by which an outline from point tracks is off, since flow spills and misses limbs
    max_slack_px: float = 10.0  # however large the object is, since that is about the spacing of the tracks
    edge_px: float = 2.0  # by which even a good outline is off
    margin_sides: float = 0.25  # around an object, where the colours of its surroundings are learnt
    rounds: int = 3  # of learning the colours and outlining again. The outline hardly changes after that
    min_fill_share: float = 0.1  # of a box or a rough mask. An object that keeps less has no colours of its own
    centre_logits: float = 0.4  # for the middle of a box. It is little, since limbs and necks reach to the sides
    even_radius: float = 0.85  # of the way from a box's centre to its edge, where half of the pixels are the object's
    untracked_logits: float = 1.3  # against a pixel far from the moving tracks. It is little, since parts may rest


@dataclass(frozen=True)
class BackgroundConfig:
    """The model of the empty scene before a fixed camera."""

    margin_px: int = 7  # around a mover, where blur and its shadow spoil the view of the scene
    range_share: float = 0.07  # of the scene's contrast, by which its edges flicker
    noise_factor: float = 4.0  # times the median difference, which noise seldom exceeds
    shadow_light_share: float = 0.5  # the least that a shadow leaves of the light. What is darker is an object
    shadow_tint_share: float = 0.08  # by which the channels may differ in that, since the sky tints a shadow blue
    shadow_logits: float = -0.5  # for a pixel that looks like shade. It is little, since a grey coat does too
    own_texture_share: float = 0.7  # of a window's texture that the scene does not explain. Light leaves less than this
    flat_texture: float = 0.015  # of the logarithm of brightness. Bare asphalt has this much


@dataclass(frozen=True)
class Sam2Config:
    """Prompting SAM 2, and choosing among its answers."""

    margin_px: int = 16  # more around a crop, so that a tiny object has surroundings too
    reuse_area_share: float = 0.3  # of an encoded crop that another object must fill. A smaller one needs its own
    points: int = 4  # beside the box, which alone is often off between two detections
    point_depth_share: float = 0.35  # of the mask's greatest depth. A point nearer its edge may be off the object
    max_pieces: int = 4  # of what a sentence has marked out, as a rider, a horse and their gear are
    spill_weight: float = 0.8  # below one, since tracks miss thin and quick parts
    changed_levels: float = 25.0  # the mean difference from the preview at which the source is another video


OUTLINE = OutlineConfig()
BACKGROUND = BackgroundConfig()
SAM2 = Sam2Config()
