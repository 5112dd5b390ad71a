"""How a model's raw scores are brought to one scale, on which a box above 0.5 is more likely right than wrong."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DetectionConfig:
    min_score: float = 0.3  # as a model with a sigmoid gives it. Below this, its boxes are mostly noise
    softmax_min_score: float = 0.5  # the same for a model like DETR, which is surer of itself
    softmax_power: float = 6.0  # DETR's boxes at 0.9 are right about half of the time, and this makes that 0.53
    max_magnification: float = 3.0  # beyond this a picture is only more blurred, and costs more


DETECTION = DetectionConfig()
