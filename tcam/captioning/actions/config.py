"""The thresholds of this package. Pixels are the preview's, and a length is the longer side of the object's box."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EvidenceConfig:
    min_body_px: int = 20  # the smallest person that the simulator films
    body_fps: tuple[float, float] = (7.0, 16.0)  # quicker frames are thinned, and slower ones show no limb
    min_steps: int = 4
    outlasting_s: float = 0.5
    restless_sides_s: float = 0.1  # of the quickest parts of a person who stays in place, for them to be looked at
    crop_person_px: int = 48  # a shorter person shows the encoder too little to be worth a crop
    crop_other_px: int = 96
    crop_sides: float = 1.3
    crop_s: float = 2.0  # between two crops
    shape_logarithm: float = 0.4  # by which a box's aspect has to change for a new crop, unless the body's motion does
    glimpse_s: float = 1.0  # an object that a clip shows for less gets no crop
    keyframe_weight: float = 0.5  # of what the keyframes show of the object, beside a crop
    uncropped_clarity: float = 0.5  # how far the keyframes alone are believed


@dataclass(frozen=True)
class RecognitionConfig:
    picture_logits: float = 110.0  # for each unit of cosine
    tracked_picture_share: float = 0.3  # of that, between two actions that the body's tracks tell apart
    body_weight: float = 1.3  # of the logarithm of the probability of an action's body motions
    unlikely_probability: float = 0.01  # added to that, since real bodies are not the simulator's
    any_body_probability: float = 0.2  # in its place, for an action that names no body motion
    rare_logits: float = 2.3
    wrong_speed_logits: float = 3.0
    smoothing_s: float = 0.25
    switch_s: float = 0.25  # a change of action has to be worth a nat for each this long
    min_action_s: float = 0.4
    say_probability: float = 0.5
    whole_clip_probability: float = 0.4  # for the winner of both the picture and the body's tracks, all through a clip
    # Most people only walk or stand. So it takes more to say something else of one who travels, or of a part of their
    # time, where the best of many moments is often a fluke.
    surprising_probability: float = 0.75
    travel_sides_s: float = 0.8
    whole_share: float = 0.8
    small_probability: float = 0.85  # for a person who is too small for a crop
    kept_actions: int = 8  # the likeliest, which the table `actions` holds


EVIDENCE, RECOGNITION = EvidenceConfig(), RecognitionConfig()
