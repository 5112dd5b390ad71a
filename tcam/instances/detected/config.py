"""The thresholds of this package. A side is that of a square as large as the object's box."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LinkingConfig:
    """Linking the detections of one clip."""

    min_score: float = 0.1
    sure_score: float = 0.5
    certain_score: float = 0.95  # such a box is an object even inside another, like a child before its mother
    min_total_score: float = 0.75  # of an object's detections
    part_share: float = 0.75  # of a box, inside a surer one of its label, at which it shows the same object
    buffer_scale: float = 1.3  # boxes are enlarged before they are compared, so that near misses count
    min_overlap: float = 0.35
    min_tracks: int = 4  # in a box
    rival_share: float = 0.6  # of a link's affinity; with a stronger rival, the link waits for the trajectories
    single_affinity: float = 0.03  # that two single detections need before a moving camera
    followed_iou: float = 0.3  # with the next detection, which shows that the tracks have followed an object
    same_correlation: float = 0.75  # of a box with the same place later, which shows that the object is still there
    posture_share: float = 0.7  # of a person's height, below which they have sat down or fallen
    ground_share: float = 0.15  # of that height, by which the foot of their box may shift meanwhile
    duplicate_iou: float = 0.5
    min_visible_share: float = 0.5  # of a box that is carried out of the picture


@dataclass(frozen=True)
class ForegroundConfig:
    """Standing in for a detection, with what differs from the empty scene."""

    min_area_share: float = 0.001  # of the picture
    min_width_px: int = 3  # of the preview
    gap_px: int = 7  # between two pieces of one object
    explained_share: float = 0.3  # of a box, inside a detection or the other way round
    max_correlation: float = 0.5  # with the same place at the far end of the clip. Light leaves more
    score: float = 0.6


@dataclass(frozen=True)
class TrajectoryConfig:
    """Continuing an object over a gap. Each spread is a standard deviation."""

    smoothing_s: float = 1.0
    hidden_s: float = 4.0  # for how long a moving object can be out of sight
    rest_sides_s: float = 0.15  # one that was slower than this may be found again later, where it was
    place_sides: float = 0.25  # the spread of its place,
    place_sides_s: float = 0.2  # which grows by this while it is hidden,
    travel_share: float = 0.2  # and by this share of the distance travelled
    unknown_sides_s: float = 2.0  # the spread of a velocity that nothing has measured
    edge_share: float = 0.01  # of the picture; a box that comes this near to its edge is cut off
    cut_weight: float = 0.4  # of a side that is cut off
    log_size: float = 0.25
    velocity_share: float = 0.4  # of both speeds, and one side a second
    colour_power: float = 8.0  # the similarity of two views of one object is about 0.92, and that of two objects 0.7
    colour_area_share: float = 0.004  # of the picture; a smaller object has too few pixels for all of that
    other_label_factor: float = 0.6  # a van is now a car and now a truck
    person_label_factor: float = 0.3  # a person is less often taken for anything else
    max_misfit: float = 12.0
    min_affinity: float = 0.002


@dataclass(frozen=True)
class MovementConfig:
    """Giving tracks to detected objects, and telling which of them move."""

    inside_share: float = 0.7  # of a track's time
    moving_share: float = 0.25  # of an object's tracks, which Motion Field Attention has to find moving
    travel_sides: float = 0.3  # an object that gets this far moves, however slowly
    agreement_share: float = 0.3  # of the travel of its tracks or of its boxes, which the other has to show too
    slow_agreement_share: float = 0.6  # the same, where Motion Field Attention sees no motion,
    slow_detections: int = 4  # and so many certain detections, if the camera moves
    camera_error_share: float = 0.3  # of the camera's motion, by which a homography can be off at a picture's edge
    max_parallax_ratio: float = 3.0  # to the motion of the scene
    parallax_cosine: float = 0.9
    ground_sides: float = 0.35  # how far around an object's base the ground is looked for
    parallax_share: float = 0.5  # of an object's travel; it stands on the ground if less is left relative to that
    edge_units: float = 0.01  # in `MotionField.unit_px`; a box that comes this near to the edge is cut off


@dataclass(frozen=True)
class SourceConfig:
    """Giving each object once."""

    texture_correlation: float = 0.4  # which shows that a patch has stayed, or has gone with its track
    texture_lead: float = 0.2  # of that correlation, by which an undetected object has to go with its tracks
    covered_share: float = 0.5  # of its mask, which has to differ from the empty scene
    uncovering_sides: float = 2.0  # that it has to travel for that
    spill_scale: float = 4.0  # of a box, within which tracks are checked in that way
    claimed_scale: float = 1.2  # limbs and spilt flow reach beyond a box
    claimed_share: float = 0.7  # of a track's motion, inside the boxes
    attached_scale: float = 1.8  # a small group of tracks that stays within this is a limb or a shadow
    attached_share: float = 0.7  # of its time
    attached_size_share: float = 0.15  # of the object's tracks
    passenger_share: float = 0.8  # of a box, inside that of what carries it
    luggage_share: float = 0.3  # the same, for a thing that cannot move by itself
    passenger_area_share: float = 0.25
    crop_share: float = 0.002  # of the picture, above which an object is worth a crop for the encoder
    vehicle_crop_share: float = 0.04


LINKING, TRAJECTORY, MOVEMENT, SOURCE = LinkingConfig(), TrajectoryConfig(), MovementConfig(), SourceConfig()
FOREGROUND = ForegroundConfig()
