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
    crop_s: float = 2.0  # between two crops
    shape_logarithm: float = 0.4  # by which a box's aspect has to change for a new crop, unless the body's motion does
    glimpse_s: float = 1.0  # an object that a clip shows for less gets no crop
    keyframe_weight: float = 0.5  # of what the keyframes show of the object, beside a crop
    uncropped_clarity: float = 0.5  # how far the keyframes alone are believed


@dataclass(frozen=True)
class RecognitionConfig:
    unlikely_probability: float = 0.03  # added to that of a body motion, since real bodies are not the simulator's
    ruled_out_logits: float = 4.0
    plain_probability: float = 0.8  # of a gait or of no action, above which the video encoder is not asked
    smoothing_s: float = 0.25
    switch_s: float = 0.25  # a change of action has to be worth a nat for each this long
    min_action_s: float = 0.4
    say_probability: float = 0.55  # above even odds, since a wrong action costs a user more than none
    kept_actions: int = 8  # the likeliest, which the table `actions` holds


EVIDENCE = EvidenceConfig()
RECOGNITION = RecognitionConfig()
