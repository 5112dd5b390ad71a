"""The thresholds of this package."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StillConfig:
    """Finding the areas of a picture that stand still, for a flat bank."""

    confidence: float = 0.4
    areas: int = 8  # into which a picture is split
    moving_share: float = 0.2  # of an area's tracks, above which it only surrounds a moving object


@dataclass(frozen=True)
class TrainedConfig:
    """Scoring with a model that has learnt from labelled videos."""

    even_deviations: float = 1.0  # above the usual sentence, at which the score is a half
    logits_per_deviation: int = 2


STILL_OBJECTS = StillConfig()
TRAINED = TrainedConfig()
