"""The thresholds of this package. A unit is `MotionField.unit_px`, and a side is that of the object."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SegmenterConfig:
    """Grouping tracks into instances, and correcting the groups by their masks."""

    moving_probability: float = 0.5
    usual_units_s: float = 0.25  # a clip whose objects are slower is read again as if played faster,
    speed_ups: tuple[float, float] = (1.5, 4.0)  # by a factor within these
    neighbours: int = 5
    near_units: float = 0.09  # tracks that are further apart are never joined directly
    grouping_logits: float = 1.0  # toward joining: real bodies bend more than simulated ones
    min_relevance: float = 0.1  # low, since grouping has already put these tracks on the object
    min_tracks: int = 4
    half_support_s: float = 10.0  # of track, summed, at which an instance gets half of its confidence
    min_confidence: float = 0.15
    resting_area_share: float = 0.4  # of its area in motion, which an object keeps at rest
    absent_s: float = 0.6  # what comes after a gap of this length may be another object
    logo_margin_share: float = 0.6  # of the way from the picture's middle to its edge
    logo_speed_share: float = 0.1  # of its speed relative to the scene, which a logo has in the picture
    gap_sides: float = 0.08  # pieces of a mask that are nearer to each other than twice this are one
    piece_share: float = 0.12  # of the largest piece
    apart_frame_share: float = 0.3
    inside_share: float = 0.5  # of a part's frames, and of its area
    attached_frame_share: float = 0.85
    touching_px: int = 3
    part_area_share: float = 0.25  # of the body's
    seam_sides: float = 0.9  # the length along which two halves of one body touch


@dataclass(frozen=True)
class PhaseConfig:
    """Splitting an instance's time where its motion changes."""

    min_moving_s: float = 0.3
    creeping_units_s: float = 0.015  # below this it may be at rest, although the model says that it moves
    slow_units_s: float = 0.04  # the same, where the model says that it does not
    rest_speed_share: float = 0.2  # of its own top speed
    min_rest_s: float = 0.45
    min_leg_s: float = 0.8
    edge_share: float = 0.5  # of those two at a clip's edge, where the phase goes on in the next clip
    straight_ratio: float = 0.88  # of the distance covered to the distance travelled
    min_leg_sides: float = 0.3
    max_turn_cosine: float = 0.35
    min_side_units: float = 0.05
    box_error_logarithm: float = 0.15  # of a box's size. Less growth than this says nothing of depth


@dataclass(frozen=True)
class AppearanceConfig:
    """Embedding and classifying an instance, and telling it from stuff such as water."""

    context_weight: float = 0.003  # of the patches around an object; without them a tiny one has too little to go on
    crop_sides: float = 1.3
    min_crop_px: int = 32
    fills_side_share: float = 0.35  # of a crop's side, for the crop to serve an object
    fills_area_share: float = 0.8  # of that object, which has to lie inside the crop
    crops_per_clip: int = 4
    rare_logits: float = 1.5  # against a rare noun
    unknown_probability: float = 0.22  # below this, the object is "something"
    sure_probability: float = 0.6  # above this, it needs no crop
    specific_probability: float = 0.75  # above this, it is "swan" and not "bird"
    finer_probability: float = 0.9  # the same, for what a detector has named
    finer_area_share: float = 0.015  # of the picture. Of a smaller object, the encoder sees mostly the setting
    clear_area_share: float = 0.002  # of a smaller one still, it knows less than the detector
    overruling_probability: float = 0.9  # that another family needs, against a detector
    refuting_probability: float = 0.05  # of the detector's class, below which the encoder has ruled it out
    person_odds: float = 2.0  # that a moving object is a person, against an animal or a vehicle,
    thing_odds: float = 0.25  # and that it is something that cannot move by itself
    garment_probability: float = 0.6
    stuff_probability: float = 0.85
    own_nouns: int = 5  # that a patch of an object may look like
    patch_lenience_logits: float = 0.5
    max_patch_logits: float = 3.0
    min_patches: int = 8  # that an object must fill for single ones to tell it from its wake
    wake_shares: tuple[float, float] = (0.1, 0.7)  # less is not worth removing, and more is a misjudgement
    parallax_cosine: float = 0.9
    parallax_speed_ratio: float = 3.0  # to the scene's own speed


SEGMENTER, PHASES, APPEARANCE = SegmenterConfig(), PhaseConfig(), AppearanceConfig()
