"""Scores how well a text fits an object. The score is the calibrated product of three probabilities.

They are that the object looks as the text says, that it moves as the text says, and that it is an object at all.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from tcam.text.motion import says_moving

Values = float | np.ndarray  # these broadcast, so that one call scores many texts against many objects

LOGIT_SCALE = 80.0  # logits for each unit of cosine between a picture and a text


@dataclass(frozen=True, kw_only=True)
class TextScorer:
    """Computes the factors of a score, and combines them."""

    lenience_logits: float = 0.0  # a text may fit the picture this much worse than its best competitor, at even odds
    min_motion_probability: float = 0.0  # the least that a text's motion can count
    min_rest_probability: float = 0.0  # the same, where it says that the object stands still
    gain: float = 1.0  # multiplies the logit of the product
    shift_logits: float = 0.0  # is added to that, which gives the logit of the score

    def appearance(self, text_logits: Values, competitor_logits: Values = 0.0) -> np.ndarray:
        """Returns the probability that the object looks as the text says."""
        return expit(np.subtract(text_logits, competitor_logits) + self.lenience_logits)

    def motion(self, stance: Values, match: Values, rest: Values) -> np.ndarray:
        """Returns the probability that the object moves as the text says.

        `stance` comes from `stance_of`. `match` is the probability of the text's motion, and `rest` is the share of
        the time that the object rests.
        """
        if_moving = np.maximum(match, self.min_motion_probability)
        if_resting = np.maximum(rest, self.min_rest_probability)
        return np.where(stance > 0, if_moving, np.where(stance < 0, if_resting, 1.0))

    def score(self, appearance: Values, motion: Values, confidence: Values) -> np.ndarray:
        """Returns the calibrated product of the three probabilities."""
        product = np.multiply(confidence, appearance) * motion
        return expit(self.gain * logit(product.clip(0, 1)) + self.shift_logits)


# Each factor is underconfident, so the product is sharpened and raised. docs/quality.md has the outcome.
FACTORED_SCORER = TextScorer(gain=1.6, shift_logits=1.0)
FLAT_SCORER = TextScorer(lenience_logits=1.0, min_motion_probability=0.01, min_rest_probability=0.01)


def stance_of(text: str) -> int:
    """Returns 1 if a text describes motion, -1 if it describes rest, and 0 if it describes neither."""
    is_moving = says_moving(text)
    if is_moving is None:
        return 0
    return 1 if is_moving else -1
