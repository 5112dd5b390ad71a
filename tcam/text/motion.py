"""Reads the motion that a sentence describes.

Image-text encoders can barely tell "left" from "right", so motion is read from the words by rule.
"""

import re
from dataclasses import replace
from functools import lru_cache

from tcam.text.english import GOING, Clause, clauses_of, modifying_verb

# "The dog on the left" says where the dog is, and not where it goes.
_PLACE = re.compile(
    r"\b(?:on|at|in|of) (?:the |its |his |her |their )?(?:(?:far|very|top|bottom|upper|lower)[ -])?(?:left|right)\b"
    r"|\b(?:left|right)[ -](?:of|hand|arm|leg|foot|paw|wing|most)\b|^(?:the |a )?(?:left|right)\b"
)
# In "right after" and "has left", the word is no side at all.
_NO_SIDE = re.compile(
    r"\bright (?:after|before|away|now|next to|behind|in front)\b|\ball right\b"
    r"|\b(?:has|have|had|is|was|were|who|that|then) left\b(?! of)|\bleft (?:the|behind|alone)\b"
)
# "From the left" and "left to right" name the side where a motion starts.
_ORIGIN = re.compile(
    r"\bfrom (?:the )?(?:far |top |bottom |upper |lower )?(left|right)\b|\b(left|right)(?= to (?:the )?(?:left|right))"
)
# The words that a mirror changes. `_NO_SIDE` comes first, so that its phrases are matched whole and stay as they are.
_SIDES = re.compile(
    rf"{_NO_SIDE.pattern}|\b(?P<side>left|right)(?=(?:wards?|most)?\b)"
    r"|\b(?P<counter>(?:counter|anti)[ -]?)?(?P<clockwise>clockwise)\b"
)
_OPPOSITE = {"left": "right", "right": "left"}

STILL = "still"
DIRECTIONS = ("left", "right", "toward", "away", "up", "down")
_OPPOSITE_PAIRS = (("left", "right"), ("toward", "away"), ("up", "down"))
# For each kind of motion, the verbs that name it.
_VERBS_BY_KIND = {
    "toward": ["approach"],
    "away": ["recede"],
    "up": ["rise", "ascend", "take off"],
    "down": ["fall", "descend", "drop"],
    "turning": ["turn", "veer", "curve"],
    "circling": ["circle"],
    "spinning": ["spin", "rotate", "twirl"],
    "swaying": ["zigzag", "sway", "swing", "weave"],
    "jumping": ["jump", "leap", "bounce", "hop"],
    "stopping": ["stop", "halt", "pause", "brake", "slow down"],
    "starting": ["start", "accelerate", "speed up"],
    STILL: ["sit", "stand", "lie", "rest", "sleep", "park"],
}
_CHANGES_OF_POSTURE = {"sit down", "sit up", "stand up", "lie down"}
_AIMING = {"look", "face", "point", "stare", "glance", "aim", "lean", "watch"}  # their direction is no motion
# Walking down the street is level, but walking down the stairs is not.
_SLOPE = "stair|step|ladder|hill|slope|mountain|wall|tree|ramp|picture|screen"
_LEVEL = rf"(?! and (?:up|down)| (?:the|a|an) (?!(?:\w+ )?(?:{_SLOPE})))"
# For each kind of motion, the words after a verb that name it. "Going" stands for any verb of `GOING`.
_WORDS_BY_KIND = {
    "left": r"left(?:wards?)?",
    "right": r"right(?:wards?)?",
    "toward": r"closer|nearer|oncoming|towards? (?:us|the (?:camera|viewer|screen))",
    "away": r"^going (?:\w+ly |straight )?away|into the distance",
    "up": rf"^going (?:\w+ly |straight )?up{_LEVEL}|upwards?",
    "down": rf"^going (?:\w+ly |straight )?down{_LEVEL}|downwards?",
    "circling": r"in (?:a circle|circles)",
    "swaying": r"back and forth|to and fro",
    "jumping": r"up and down",
    "in place": r"on the spot",
    "stopping": r"to a (?:stop|halt)",
    STILL: r"still|stationary|motionless|wait(?:s|ing)?|not (?:in motion|moving)",
}
_PATTERNS_BY_KIND = {kind: re.compile(rf"\b(?:{words})\b") for kind, words in _WORDS_BY_KIND.items()}


def without_places(sentence: str) -> str:
    """Removes each "left" and "right" that is not about a direction of motion."""
    return _PLACE.sub(" ", _NO_SIDE.sub(" ", sentence))


def plain_directions(sentence: str) -> str:
    """Rewrites a sentence so that "left" and "right" only say where something goes. "From the left" becomes "right"."""

    def destination(match: re.Match[str]) -> str:
        origin = match[1] or match[2]
        return _OPPOSITE[origin]

    return _ORIGIN.sub(destination, without_places(sentence))


@lru_cache(maxsize=2**16)
def motion_clauses(sentence: str) -> list[Clause]:
    """Returns the clauses of a sentence. A participle before the subject is the verb of the first one."""
    subject, *others = clauses_of(plain_directions(sentence))
    return [replace(subject, verb=modifying_verb(subject)), *others]


@lru_cache(maxsize=2**16)
def motions_in(sentence: str) -> frozenset[str]:
    """Returns the kinds of motion that a tidy sentence asserts."""
    kinds = set()
    for clause in motion_clauses(sentence):
        if not clause.negated:
            kinds.update(motions_of(clause))
        elif clause.verb == "move" and not motions_of(clause):  # "not moving" is rest, but "not moving left" is not
            kinds.add(STILL)
    return frozenset(kinds)


def motions_of(clause: Clause) -> set[str]:
    """Returns the kinds of motion that a clause names, whether it asserts or denies them."""
    if clause.verb in _AIMING:
        return set()
    prefix = "going" if clause.verb in GOING else ""
    text = " ".join([prefix, *clause.words])
    kinds = {kind for kind, pattern in _PATTERNS_BY_KIND.items() if pattern.search(text)}

    phrasal_verb = _with_particle(clause)
    if phrasal_verb not in _CHANGES_OF_POSTURE:
        for kind, verbs in _VERBS_BY_KIND.items():
            if phrasal_verb in verbs or clause.verb in verbs:
                kinds.add(kind)
    return kinds


def _with_particle(clause: Clause) -> str:
    """Returns the verb with the word after it, such as "slow down"."""
    return " ".join([clause.verb or "", *clause.words[:1]])


def says_moving(sentence: str) -> bool | None:
    """Returns True if a sentence says that its subject moves, False if it says that it rests, and otherwise None."""
    kinds = motions_in(sentence)
    if kinds == {STILL}:
        return False
    if kinds:
        return True
    for clause in motion_clauses(sentence):
        if clause.negated:
            continue
        if clause.verb in GOING or clause.verb == "dance" or _with_particle(clause) in _CHANGES_OF_POSTURE:
            return True
    return None


def direction_in(sentence: str) -> str | None:
    """Returns the direction that a sentence names. Opposite directions cancel out, and a sideways one comes first."""
    kinds = motions_in(sentence)
    for pair in _OPPOSITE_PAIRS:
        named = [direction for direction in pair if direction in kinds]
        if len(named) == 1:
            return named[0]
    return None


def mirrored(sentence: str) -> str:
    """Returns the sentence that describes the mirror image of the video."""

    def swap(match: re.Match[str]) -> str:
        if match["clockwise"]:
            return "clockwise" if match["counter"] else "counterclockwise"
        if match["side"]:
            return _OPPOSITE[match["side"]]
        return match[0]

    return _SIDES.sub(swap, sentence)
