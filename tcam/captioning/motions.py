"""Chooses the one phrase that says how an object moves over a stretch of time, and joins it with an action."""

import re
from collections.abc import Sequence

import numpy as np

from tcam.captioning.config import CAPTIONS
from tcam.text.bank import Action, Motion

SIDEWAYS, IN_DEPTH = ("left", "right"), ("toward", "away")
_MOVING = re.compile(r"\bmoving\b")


def select_motions(motions: Sequence[Motion], probabilities: np.ndarray, limit: int) -> list[int]:
    """Returns the rows of the most telling of the likely motions, no two on one aspect, likeliest first."""
    aspects = np.array([len(motion.tells) for motion in motions])
    needed = CAPTIONS.say_probability + CAPTIONS.per_aspect_probability * (aspects - 1)
    likely = (aspects > 0) & (probabilities > needed)
    chosen: list[int] = []
    told: set[str] = set()
    for row in np.lexsort((-probabilities, -aspects)).tolist():
        if likely[row] and not told & motions[row].tells:
            chosen.append(row)
            told |= motions[row].tells
    if not chosen:
        guesses = probabilities * (aspects > 0)
        chosen = [int(guesses.argmax() if guesses.max() > CAPTIONS.guess_probability else probabilities.argmax())]
    return sorted(chosen, key=lambda row: -probabilities[row])[:limit]


def motions_to_say(
    motions: Sequence[Motion], probabilities: np.ndarray, travel_sides: tuple[float, float], limit: int
) -> list[int]:
    """Returns the rows to say, with the direction first. `travel_sides` is to the right and toward the camera."""
    chosen = select_motions(motions, probabilities, len(motions))
    across, nearer = travel_sides
    in_depth = probabilities * [motion.direction == IN_DEPTH[nearer < 0] for motion in motions]
    directed = [row for row in chosen if motions[row].direction]
    if in_depth.max() > CAPTIONS.say_probability and abs(nearer) > CAPTIONS.depth_ratio * abs(across):
        directed = [int(in_depth.argmax())]
    directed.sort(key=lambda row: motions[row].direction not in SIDEWAYS)
    is_sideways = bool(directed) and motions[directed[0]].direction in SIDEWAYS
    others = []
    for row in chosen:
        adds_flight = is_sideways and "flight" in motions[row].tells and row != directed[0]
        if (not motions[row].direction or adds_flight) and probabilities[row] > CAPTIONS.added_probability:
            others.append(row)
    return [*directed[:1], *others][:limit] or chosen[:1]


def phrase_of(motions: Sequence[Motion], action: Action | None, *nouns: str) -> Motion:
    """Returns a phrase such as "waving while moving left", which has the first motion's direction."""
    texts = [motion.said_of(*nouns) for motion in motions]
    texts[1:] = [text for text in texts[1:] if not _MOVING.search(text)]  # as a car's "falling" is worded
    if action and not texts:
        texts = [action.text]
    elif action and action.is_gait:
        texts[0] = _MOVING.sub(lambda _: action.text, re.sub("^approaching$", "moving toward the camera", texts[0]))
        if action.text not in texts[0] and "pace" not in motions[0].tells:
            texts.insert(0, action.text)
    elif action:
        texts = [f"{action.text} while {texts[0]}"]
    return Motion(text=" and ".join(texts), direction=motions[0].direction if motions else None)
