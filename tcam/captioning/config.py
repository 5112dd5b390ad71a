"""The thresholds of this package."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CaptionConfig:
    """Choosing what to say of an object."""

    say_probability: float = 0.5
    per_aspect_probability: float = 0.1  # added for each further aspect that a motion tells
    guess_probability: float = 0.35  # of the best motion, where none is likely enough to say
    added_probability: float = 0.7  # of a motion that is said beside one with a direction
    depth_ratio: float = 2.5  # of its travel in depth to its travel sideways, above which it comes or goes
    travel_sides: float = 1.0  # that an object has to get during an action, for its direction to be said too
    in_place_share: float = 0.5  # of a detection's score, for one who acts but whom nothing else shows to move
    sliver_s: float = 0.5
    narrated_stretches: int = 6  # in an entity's caption, which then ends in an ellipsis
    rest_probability: float = 0.7  # below that of a plain motion, which is the better caption
    min_rest_frames: int = 2
    change_s: float = 1.0  # either side of a change of motion
    unnamed_probability: float = 0.2  # the least that an unsure class counts
    telling_colour_share: float = 0.15  # a colour tells two objects apart if the other has less of it
    sentences_per_place: int = 12  # looked at for each place on the short list, since most are paraphrases
    same_object_iou: float = 0.5  # of the tracks of two sentences
    still_units_s: float = 0.03  # in `MotionField.unit_px` a second


@dataclass(frozen=True)
class RelationConfig:
    """Relations between two objects. A side is one of their boxes, and a cosine is that of their headings."""

    min_shared_s: float = 1.0
    event_s: float = 1.0  # either side of a meeting or an overtaking
    look_back_s: float = 3.0  # into the clip before, so that an event on a clip's edge is seen whole
    min_score: float = 0.65  # of both objects
    score_share: float = 0.85  # of the weaker one's
    max_size_ratio: float = 2.5
    max_speed_ratio: float = 1.35
    min_travel_sides: float = 0.7
    same_way_cosine: float = 0.85
    other_way_cosine: float = -0.3
    apart_sides: float = 0.7
    beside_sides: float = 2.5
    behind_sides: float = 6.0
    lane_sides: float = 0.7
    meeting_sides: float = 1.3
    passing_sides: float = 0.3  # how far behind an overtaker starts, and how far ahead it ends
    drift_sides: float = 0.7  # by which two that move together may change their gap


CAPTIONS, RELATIONS = CaptionConfig(), RelationConfig()
