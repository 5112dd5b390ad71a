"""The motion that a sentence tells of. Image-text encoders barely tell "left" from "right", so the words decide."""

import re
from functools import lru_cache

# "The dog on the left" says where it is, and "right after" when.
_PLACE = re.compile(
    r"\b(?:on|at|in|of) (?:the |its |his |her |their )?(?:(?:far|very|top|bottom|upper|lower)[ -])?(?:left|right)\b"
    r"|\b(?:left|right)[ -](?:of|hand|arm|leg|foot|paw|wing|most)\b|^(?:the |a )?(?:left|right)\b"
)
_NO_SIDE = re.compile(
    r"\bright (?:after|before|away|now|next to|behind|in front)\b|\ball right\b"
    r"|\b(?:has|have|had|is|was|were|who|that|then) left\b(?! of)|\bleft (?:the|behind|alone)\b"
)
_ORIGIN = re.compile(
    r"\bfrom (?:the )?(?:far |top |bottom |upper |lower )?(left|right)\b|\b(left|right)(?= to (?:the )?(?:left|right))"
)
_OPPOSITE = {"left": "right", "right": "left"}

STILL = "still"
DIRECTIONS = ("left", "right", "toward", "away", "up", "down")
_GOES = r"(?:mov|go|walk|run|head|fl[iy]|swim|rid|driv|climb|roll|slid|drift|float|com|travel|straight|diagonal)\w*"
_KINDS = {
    name: re.compile(rf"\b(?:{pattern})\b")
    for name, pattern in {
        "left": r"left(?:wards?)?",
        "right": r"right(?:wards?)?",
        "toward": r"approach\w*|closer|nearer|towards? (?:us|the (?:camera|viewer|screen))",
        "away": rf"{_GOES} (?:\w+ly )?away|reced\w+|into the distance",
        "up": rf"{_GOES} up(?! and down)|upwards?|ris(?:es|ing)|ascend\w*|tak\w+ off",
        "down": rf"{_GOES} down|downwards?|fall(?:s|ing)|descend\w*|drop(?:s|ping)",
        "turning": r"turn(?:s|ing)?|veer\w*|curving",
        "circling": r"circl\w+",
        "spinning": r"spin(?:s|ning)?|rotat\w+|twirl\w*",
        "swaying": r"back and forth|to and fro|zigzag\w*|sway\w*|swing(?:s|ing)|weaving",
        "jumping": r"jump(?:s|ing)?|leap\w*|bounc\w+|hop(?:s|ping)|up and down",
        "stopping": r"stop(?:s|ping)?|halt\w*|paus\w+|slow(?:s|ing) down|brak(?:es|ing)",
        "starting": r"starts?|starting|speed(?:s|ing) up|accelerat\w+",
        STILL: r"still|stationary|motionless|parked|sit(?:s|ting)|stand(?:s|ing)|lying|rest(?:s|ing)|sleep\w*"
        r"|(?:not|without) moving|not in motion",
    }.items()
}
_ANY_MOTION = re.compile(rf"\b(?:{_GOES}(?:ing|s)|rac(?:es|ing)|danc(?:es|ing)|skat(?:es|ing)|chas(?:es|ing))\b")


def without_places(sentence: str) -> str:
    return _PLACE.sub(" ", _NO_SIDE.sub(" ", sentence))


@lru_cache(maxsize=2**16)
def motions_in(sentence: str) -> frozenset[str]:
    """The kinds of motion that a tidy sentence names. "From the left" is to the right."""
    text = _ORIGIN.sub(lambda found: _OPPOSITE[found[1] or found[2]], without_places(sentence))
    return frozenset(name for name, pattern in _KINDS.items() if pattern.search(text))


def says_moving(sentence: str) -> bool | None:
    """None where the sentence does not say."""
    kinds = motions_in(sentence)
    if kinds == {STILL}:
        return False
    return True if kinds or _ANY_MOTION.search(sentence) else None


def direction_in(sentence: str) -> str | None:
    """The sideways one where there are two, and none where the sentence goes both ways."""
    kinds = motions_in(sentence)
    for pair in zip(DIRECTIONS[::2], DIRECTIONS[1::2], strict=True):
        if len(named := kinds & set(pair)) == 1:
            return next(iter(named))
    return None


_SIDES = re.compile(rf"{_NO_SIDE.pattern}|\b(left|right)(?=(?:wards?|most)?\b)|\b((?:counter|anti)[ -]?)?(clockwise)\b")


def mirrored(sentence: str) -> str:
    """What is true of the mirror image."""

    def swap(found: re.Match[str]) -> str:
        if found[3]:
            return "clockwise" if found[2] else "counterclockwise"
        return _OPPOSITE[found[1]] if found[1] else found[0]

    return _SIDES.sub(swap, sentence)
