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


ASSOCIATION = AssociationConfig()
