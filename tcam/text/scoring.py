"""The one scorer of a text against an object: the product of three probabilities, calibrated.

They are that the object looks as the text says, that it moves as the text says, and that it is an object at all.
"""

import math
import re
from dataclasses import astuple, dataclass

import numpy as np
from scipy.special import expit, logit

from tcam.text.motion import DIRECTIONS, STILL, motions_in, says_moving

Values = float | np.ndarray  # these broadcast, so that one call scores many texts against many objects

LOGIT_SCALE = 80.0  # logits for each unit of cosine between a picture and a text


@dataclass(frozen=True, kw_only=True)
class TextScorer:
    lenience_logits: float = 0.0  # a text may fit the picture this much worse than its best competitor, at even odds
    min_motion_probability: float = 0.0  # the least that a text's motion can count
    min_rest_probability: float = 0.0  # the same, where it says that the object stands still
    gain: float = 1.0  # the score's logit is the product's, times this,
    shift_logits: float = 0.0  # plus this
    saturates: bool = True  # if not, appearance counts as odds, so that a still better likeness always ranks higher

    def appearance(self, text_logits: Values, competitor_logits: Values = 0.0) -> np.ndarray:
        return (expit if self.saturates else np.exp)(np.subtract(text_logits, competitor_logits) + self.lenience_logits)

    def motion(self, stance: Values, match: Values, rest: Values) -> np.ndarray:
        """`match` is the probability of the text's motion, and `rest` the share of the time that the object rests."""
        moving, resting = np.maximum(match, self.min_motion_probability), np.maximum(rest, self.min_rest_probability)
        return np.where(stance > 0, moving, np.where(stance < 0, resting, 1.0))

    def score(self, appearance: Values, motion: Values, confidence: Values) -> np.ndarray:
        product = np.multiply(confidence, appearance) * motion
        with np.errstate(divide="ignore"):
            logits = logit(product.clip(0, 1)) if self.saturates else np.log(product)
        return expit(self.gain * logits + self.shift_logits)


FACTORED_SCORER = TextScorer(gain=1.6, shift_logits=1.0)  # each factor is too modest. docs/quality.md has the outcome
FLAT_SCORER = TextScorer(lenience_logits=1.0, min_motion_probability=0.01, min_rest_probability=0.01)
GROUNDING_SCORER = TextScorer(min_motion_probability=0.03, min_rest_probability=0.3)
SEARCH_SCORER = TextScorer(gain=0.5, shift_logits=1.5, saturates=False)


@dataclass(frozen=True)
class CaptionMatchConfig:
    """What it costs that a stored caption lacks a motion which the text asks for."""

    contrary_logits: float = -4.0
    unsaid_logits: float = -1.5
    other_manner_logits: float = -0.25


CAPTION_MATCH = CaptionMatchConfig()

_OPPOSITE = {way: DIRECTIONS[place ^ 1] for place, way in enumerate(DIRECTIONS)}
_MANNERS = ("walk", "run", "swim", "fl[iy]", "driv", "rid", "skat", "ski", "surf", "quick|fast", "slowly")
_RELATIONS = ("follow|chas", "overtak", "meet", "together")


def stance_of(text: str) -> int:
    """1 where a text tells of motion, -1 of rest, and 0 of neither."""
    return {True: 1, False: -1, None: 0}[says_moving(text)]


def motion_by_caption(text: str, caption: str) -> float:
    """The probability of a text's motion, where only an object's caption is at hand, and not its tracks."""
    said, logits = motions_in(caption), 0.0
    contrary, unsaid, other_manner = astuple(CAPTION_MATCH)
    for kind in motions_in(text) - said:
        logits += contrary if _OPPOSITE.get(kind) in said else other_manner if kind == STILL else unsaid
    if said == {STILL} and (stance := stance_of(text)) >= 0:
        logits += contrary if stance else other_manner
    for stem in (*_MANNERS, *_RELATIONS):
        if re.search(pattern := rf"\b(?:{stem})(?:s|es|e|\w?ing|ly)?\b", text) and not re.search(pattern, caption):
            logits += other_manner if stem in _MANNERS else unsaid
    return math.exp(logits)
