"""Scores how well a text fits an object. The score is the calibrated product of three probabilities.

They are that the object looks as the text says, that it moves as the text says, and that it is an object at all.
"""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from tcam.text.english import GOING, Clause, present_participle
from tcam.text.motion import STILL, motion_clauses, motions_in, motions_of, says_moving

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
GROUNDING_SCORER = TextScorer(min_motion_probability=0.03, min_rest_probability=0.3)


@dataclass(frozen=True)
class CaptionMatchConfig:
    """The penalties for a stored caption that lacks a motion which the text asks for."""

    contrary_logits: float = -4.0  # the caption says the opposite
    unsaid_logits: float = -1.5  # the caption does not mention the motion
    other_manner_logits: float = -0.25  # the caption differs only in speed or posture


CAPTION_MATCH = CaptionMatchConfig()

_OPPOSITE = {"left": "right", "right": "left", "toward": "away", "away": "toward", "up": "down", "down": "up"}
_SPEEDS = {"quickly": "quickly", "fast": "quickly", "slowly": "slowly"}


def stance_of(text: str) -> int:
    """Returns 1 if a text describes motion, -1 if it describes rest, and 0 if it describes neither."""
    is_moving = says_moving(text)
    if is_moving is None:
        return 0
    return 1 if is_moving else -1


def motion_by_caption(clause: Clause, caption: str, has_action: bool = False) -> float:
    """Returns the probability of a clause's motion, judged by an object's caption when its tracks are not at hand.

    If `has_action` is set, the verb is judged elsewhere, and only the words after it count here.
    """
    caption_kinds = motions_in(caption)
    verb_kinds = motions_of(replace(clause, words=()))
    wanted_kinds = motions_of(clause)
    if has_action:
        wanted_kinds = wanted_kinds - verb_kinds

    logits = 0.0
    for kind in wanted_kinds - caption_kinds:
        if kind == STILL:
            # "Sitting" is only a posture, which a mover can have too. "Parked" and "standing still" rule motion out.
            rules_out_motion = not verb_kinds or clause.verb == "park" or "still" in clause.words
            logits += CAPTION_MATCH.contrary_logits if rules_out_motion else CAPTION_MATCH.other_manner_logits
        elif _OPPOSITE.get(kind) in caption_kinds:
            logits += CAPTION_MATCH.contrary_logits
        else:
            logits += CAPTION_MATCH.unsaid_logits

    wants_motion = STILL not in wanted_kinds and (wanted_kinds or clause.verb in GOING)
    if wants_motion and caption_kinds == {STILL}:
        logits += CAPTION_MATCH.contrary_logits

    for word in clause.words:
        if word in _SPEEDS and _SPEEDS[word] not in caption:
            logits += CAPTION_MATCH.other_manner_logits
        if word == "together" and word not in caption:
            logits += CAPTION_MATCH.unsaid_logits
    return math.exp(logits)


def says_verb(caption: str, clause: Clause, actions: Collection[str]) -> bool:
    """Tells whether a caption has one of these actions or, if there are none, the clause's verb."""
    if actions:
        return any(re.search(rf"\b{re.escape(action)}\b", caption) for action in actions)
    verb = "follow" if clause.verb == "chase" else clause.verb  # captions say "following" for both
    if any(caption_clause.verb == verb for caption_clause in motion_clauses(caption)):
        return True
    return caption.startswith(present_participle(str(verb)))
