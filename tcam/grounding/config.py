"""The thresholds of this package."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GroundingConfig:
    """Choosing the object that a sentence means."""

    short_list: int = 10  # of the candidates that fit a sentence best on the keyframes, which then get crops
    crops: int = 3  # for each candidate
    best_patch_share: float = 0.25  # of a candidate's patches, since the sentence may mean a part of it
    known_noun_logits: float = 0.0  # the lead over other nouns that the subject needs, with its whole family to go by
    unknown_noun_logits: float = -1.5  # the same, for a noun that the bank lacks
    label_logits: float = 2.0  # for a candidate that the detector calls what the sentence does
    colour_share: float = 0.1
    other_colour_logits: float = 4.0
    direction_probability: float = 0.1
    confidence_weight: float = 3.0  # this and the next four rank candidates, beside a weight of one for appearance
    presence_weight: float = 2.0
    place_weight: float = 6.0
    size_weight: float = 1.5
    colour_weight: float = 3.0
    plural_logits: float = 4.0  # behind the best candidate, which a plural also means
    companion_logits: float = 1.5  # a rider or a mount has to be this plain,
    companion_share: float = 0.08  # on this share of the patches
    frames_per_crop: int = 12
    min_shown_probability: float = 0.2  # so that a motion that the model does not know still gets a span
    neck_share: float = 0.45  # of a mask's greatest thickness; what is thinner only joins two objects
    member_area_share: float = 0.2  # of the largest of those
    apart_frame_share: float = 0.4


@dataclass(frozen=True)
class StillConfig:
    """Finding objects that stand still."""

    candidates: int = 3
    confidence: float = 0.4
    patch_logits: float = 0.0
    blank_share: float = 0.35  # of the detail of the richest patches
    max_overlap_share: float = 0.25  # with what moves
    max_area_share: float = 0.6  # of the picture
    min_hull_share: float = 0.6
    alone_lenience_logits: float = 2.0
    areas: int = 8  # into which a picture is split for a flat bank
    moving_share: float = 0.2  # of an area's tracks, above which it only surrounds a moving object


@dataclass(frozen=True)
class TrainedConfig:
    """Scoring with a model that has learnt from labelled videos."""

    even_deviations: float = 1.0  # above the usual sentence, at which the score is a half
    logits_per_deviation: int = 2


@dataclass(frozen=True)
class FollowingConfig:
    """Carrying the mask of an object, or of a part of one, to other frames. Pixels are the preview's."""

    colour_weight: float = 0.5  # beside the flow. It is little, since its errors add up
    margin_px: int = 24
    lost_area_share: float = 0.25  # of the area that the mask started with
    neighbours: int = 7  # labelled pixels that vote on another
    labelled_pixels: int = 600  # for each frame, like the next
    queried_pixels: int = 1500
    place_sides: float = 0.25  # this difference and the next two count as much as each other
    colour_lab_levels: tuple[float, float, float] = (60.0, 20.0, 20.0)
    time_s: float = 3.0


GROUNDING = GroundingConfig()
STILL_OBJECTS = StillConfig()
TRAINED = TrainedConfig()
FOLLOWING = FollowingConfig()
