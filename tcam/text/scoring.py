"""The one scorer of a text against an object: the product of three probabilities, calibrated.

They are that the object looks as the text says, that it moves as the text says, and that it is an object at all.
"""

import math
import re
from collections.abc import Collection
from dataclasses import astuple, dataclass, replace

import numpy as np
from scipy.special import expit, logit

from tcam.text.english import GOING, Clause, present_participle
from tcam.text.motion import DIRECTIONS, STILL, motion_clauses, motions_in, motions_of, says_moving

Values = float | np.ndarray  # these broadcast, so that one call scores many texts against many objects

LOGIT_SCALE = 80.0  # logits for each unit of cosine between a picture and a text


@dataclass(frozen=True, kw_only=True)
class TextScorer:
    lenience_logits: float = 0.0  # a text may fit the picture this much worse than its best competitor, at even odds
    min_motion_probability: float = 0.0  # the least that a text's motion can count
    min_rest_probability: float = 0.0  # the same, where it says that the object stands still
    gain: float = 1.0  # the score's logit is the product's, times this,
    shift_logits: float = 0.0  # plus this

    def appearance(self, text_logits: Values, competitor_logits: Values = 0.0) -> np.ndarray:
        return expit(np.subtract(text_logits, competitor_logits) + self.lenience_logits)

    def motion(self, stance: Values, match: Values, rest: Values) -> np.ndarray:
        """`match` is the probability of the text's motion, and `rest` the share of the time that the object rests."""
        moving, resting = np.maximum(match, self.min_motion_probability), np.maximum(rest, self.min_rest_probability)
        return np.where(stance > 0, moving, np.where(stance < 0, resting, 1.0))

    def score(self, appearance: Values, motion: Values, confidence: Values) -> np.ndarray:
        product = np.multiply(confidence, appearance) * motion
        return expit(self.gain * logit(product.clip(0, 1)) + self.shift_logits)


FACTORED_SCORER = TextScorer(gain=1.6, shift_logits=1.0)  # each factor is too modest. docs/quality.md has the outcome
FLAT_SCORER = TextScorer(lenience_logits=1.0, min_motion_probability=0.01, min_rest_probability=0.01)
GROUNDING_SCORER = TextScorer(min_motion_probability=0.03, min_rest_probability=0.3)


@dataclass(frozen=True)
class CaptionMatchConfig:
    """What it costs that a stored caption lacks a motion which the text asks for."""

    contrary_logits: float = -4.0
    unsaid_logits: float = -1.5
    other_manner_logits: float = -0.25


CAPTION_MATCH = CaptionMatchConfig()

_OPPOSITE = {way: DIRECTIONS[place ^ 1] for place, way in enumerate(DIRECTIONS)}
_SPEEDS = {"quickly": "quickly", "fast": "quickly", "slowly": "slowly"}


def stance_of(text: str) -> int:
    """1 where a text tells of motion, -1 of rest, and 0 of neither."""
    return {True: 1, False: -1, None: 0}[says_moving(text)]


def motion_by_caption(clause: Clause, caption: str, has_action: bool = False) -> float:
    """The probability of a clause's motion, where only an object's caption is at hand, and not its tracks.

    If it `has_action`, its verb is judged elsewhere, and only the words after it count here.
    """
    said, logits, (contrary, unsaid, other_manner) = motions_in(caption), 0.0, astuple(CAPTION_MATCH)
    asked, own = motions_of(clause), motions_of(replace(clause, words=()))
    asked = asked - own if has_action else asked
    is_going = clause.verb in GOING
    for kind in asked - said:
        is_contrary = _OPPOSITE.get(kind) in said or (
            kind == STILL and (not own or clause.verb == "park" or "still" in clause.words)
        )
        logits += contrary if is_contrary else other_manner if kind == STILL else unsaid
    if said == {STILL} and STILL not in asked and (asked or is_going):
        logits += contrary
    for word in clause.words:
        if word in _SPEEDS and _SPEEDS[word] not in caption:
            logits += other_manner
        if word == "together" and word not in caption:
            logits += unsaid
    return math.exp(logits)


def says_verb(caption: str, clause: Clause, actions: Collection[str]) -> bool:
    """Whether a caption has one of these actions or, without any, the clause's verb. To chase is to follow."""
    if actions:
        return any(re.search(rf"\b{re.escape(action)}\b", caption) for action in actions)
    verb = "follow" if clause.verb == "chase" else clause.verb
    return any(each.verb == verb for each in motion_clauses(caption)) or caption.startswith(
        present_participle(str(verb))
    )
