"""The motion that a sentence tells of. Image-text encoders barely tell "left" from "right", so the words decide."""

import re
from dataclasses import replace
from functools import lru_cache

from tcam.text.english import GOING, Clause, clauses_of, modifying_verb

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
_OF_VERBS = {
    verb: kind
    for kind, verbs in {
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
    }.items()
    for verb in verbs
}
_CHANGES_OF_POSTURE = {"sit down", "sit up", "stand up", "lie down"}
_AIMING = {"look", "face", "point", "stare", "glance", "aim", "lean", "watch"}  # their direction is no motion
# To walk down the street is not to go down.
_SLOPE = "stair|step|ladder|hill|slope|mountain|wall|tree|ramp|picture|screen"
_LEVEL = rf"(?! and (?:up|down)| (?:the|a|an) (?!(?:\w+ )?(?:{_SLOPE})))"
_OF_WORDS = {
    name: re.compile(rf"\b(?:{pattern})\b")
    for name, pattern in {
        "left": r"left(?:wards?)?",
        "right": r"right(?:wards?)?",
        "toward": r"closer|nearer|oncoming|towards? (?:us|the (?:camera|viewer|screen))",
        "away": r"^going (?:\w+ly |straight )?away|into the distance",
        "up": rf"^going (?:\w+ly |straight )?up{_LEVEL}|upwards?",
        "down": rf"^going (?:\w+ly |straight )?down{_LEVEL}|downwards?",
        "circling": r"in (?:a circle|circles)",
        "swaying": r"back and forth|to and fro",
        "jumping": r"up and down",
        "stopping": r"to a (?:stop|halt)",
        STILL: r"still|stationary|motionless|not (?:in motion|moving)",
    }.items()
}


def without_places(sentence: str) -> str:
    return _PLACE.sub(" ", _NO_SIDE.sub(" ", sentence))


def plain_directions(sentence: str) -> str:
    """Without the sides that are only places. "From the left" is to the right."""
    return _ORIGIN.sub(lambda found: _OPPOSITE[found[1] or found[2]], without_places(sentence))


@lru_cache(maxsize=2**16)
def motion_clauses(sentence: str) -> list[Clause]:
    subject, *others = clauses_of(plain_directions(sentence))
    return [replace(subject, verb=modifying_verb(subject)), *others]


@lru_cache(maxsize=2**16)
def motions_in(sentence: str) -> frozenset[str]:
    """The kinds of motion that a tidy sentence asserts."""
    clauses = motion_clauses(sentence)
    kinds = {kind for clause in clauses if not clause.negated for kind in motions_of(clause)}
    rests = any(clause.negated and clause.verb == "move" and not motions_of(clause) for clause in clauses)
    return frozenset(kinds | {STILL} if rests else kinds)


def motions_of(clause: Clause) -> set[str]:
    """The kinds that it names, whether it asserts or denies them."""
    if clause.verb in _AIMING:
        return set()
    text = " ".join(["going" if clause.verb in GOING else "", *clause.words])
    kinds = {name for name, pattern in _OF_WORDS.items() if pattern.search(text)}
    if (verb := _with_particle(clause)) not in _CHANGES_OF_POSTURE:
        kinds |= {_OF_VERBS[each] for each in (verb, clause.verb) if each in _OF_VERBS}
    return kinds


def _with_particle(clause: Clause) -> str:
    return " ".join([clause.verb or "", *clause.words[:1]])


def says_moving(sentence: str) -> bool | None:
    """None where the sentence does not say."""
    kinds, asserted = motions_in(sentence), (each for each in motion_clauses(sentence) if not each.negated)
    if kinds == {STILL}:
        return False
    moves = (
        each.verb in GOING or each.verb == "dance" or _with_particle(each) in _CHANGES_OF_POSTURE for each in asserted
    )
    return True if kinds or any(moves) else None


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
