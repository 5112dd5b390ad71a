"""The thresholds of this package."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AssociationConfig:
    """Similarities of colour are Bhattacharyya coefficients, and a side is one of the object's box."""

    look_back_s: float = 30.0  # for how long an entity can come back
    hidden_s: float = 3.0  # for how long its trajectory is extrapolated
    blink_s: float = 0.3  # a gap up to this needs no more than a plausible place
    overlap_s: float = 0.5  # an object's tracks may pass from one instance to the next over this long
    smoothing_s: float = 0.4  # masks flicker, so places and velocities are means over this long
    slack_sides: float = 0.55  # how far from its expected place a tracklet may start,
    hidden_slack_sides: float = 0.35  # with this much more after an occlusion,
    travel_slack_share: float = 0.25  # and this share of the distance travelled
    hidden_velocity_weight: int = 3
    size_weight: float = 0.3
    min_continuity: float = 0.25
    plausible_similarity: float = 0.7
    same_similarity: float = 0.88
    same_neutral_similarity: float = 0.98  # half of all cars are white, grey or black
    similarity_lead: float = 0.04  # over any other object
    same_class_similarity: float = 0.3
    min_area_share: float = 0.002  # of the picture, for re-identification
    return_picture_share: float = 0.35  # how near to where it left an object comes back,
    return_sides: float = 1.0  # with half of this added
    resting_iou: float = 0.05  # with a moving tracklet, which then stands for a resting object
    standing_iou: float = 0.3  # the same, with the box of a detected object that stands still
    rest_score_share: float = 0.6  # of a detection's score, since any motion is the better caption
    still_total_score: float = 0.9  # of its detections, for an object that never moves to be worth a row
    recent_s: float = 8.0  # of observations that are kept, so that an object that stays for hours holds few masks
    jitter_s: float = 0.5  # the spread of the times over which `boxes` is steadied: about that between two detections
    jitter_share: float = 0.2  # of its width or height, by which that may move a box's edge
    bridged_s: float = 1.0  # an expression goes on over a gap of this length
    max_expression_s: float = 60.0  # bounds the list of tracks in a row


@dataclass(frozen=True)
class HandoverConfig:
    """For objects that pass from one file of a camera to the next."""

    max_gap_s: float = 2.0  # or overlap, by the files' clock times, which are mostly rounded to a second
    edge_s: float = 1.5  # an object that shows this near to a file's start or end is in view there
    velocity_s: float = 1.0  # of boxes that a velocity is taken from
    slack_sides: float = 0.6  # how far from its expected place an object may be,
    travel_slack_share: float = 0.5  # with this share of the distance that it has travelled unseen
    slack_size_ratio: float = 2.0
    other_label_misfit: float = 0.3  # a detector takes one van for a car and then for a truck
    still_misfit: float = 0.2  # so that an entity comes before a still object in the same place


ASSOCIATION, HANDOVER = AssociationConfig(), HandoverConfig()
