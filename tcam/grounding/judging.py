"""How well a thing fits a sentence, by its looks, its motion, its place and its size."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tcam.discovery.movers import MoverFinder
from tcam.discovery.naming import SHARPNESS
from tcam.grounding.query import Query
from tcam.grounding.things import Thing
from tcam.language.motion import direction_in, says_moving

BEST_SHARE = 0.25  # of a thing's patches, since the sentence may mean a part of it
# Logits of looking like the subject and not like something else. A noun of the bank has its whole family to go by.
KNOWN_ABOVE, UNKNOWN_ABOVE = 0.0, -1.5
OTHER_COLOUR_BY, HAS_COLOUR_ABOVE = 4.0, 0.1
GOES_THAT_WAY_ABOVE = 0.1
UNLIKELY = 0.03  # the least that a doubtful account of the motion can count
# The weights of the evidence, beside one for the looks.
TRUST, PRESENCE, PLACE, SIZE, COLOUR = 3.0, 2.0, 6.0, 1.5, 3.0
TOWARD = {"left": (-1, 0), "right": (1, 0), "top": (0, -1), "bottom": (0, 1), "front": (0, 0.5), "back": (0, -0.5)}


@dataclass(frozen=True)
class Verdict:
    evidence: float  # a logit, to choose between things
    score: float  # that the sentence is true of it


def judge(thing: Thing, query: Query, finder: MoverFinder) -> Verdict | None:
    """None where the thing cannot be meant."""
    reference, motion = query.reference, _by_motion(thing, query, finder)
    if motion is None:
        return None
    frames = sum(len(scene.clip.frames) for scene in thing.scenes)
    evidence = np.log(motion) + TRUST * np.log(thing.trust) + SIZE * reference.size * np.log(thing.area)
    evidence += PRESENCE * np.log(len(thing.frames) / frames) if thing.spotted else 0
    for place in reference.places:
        evidence += PLACE * (thing.place @ TOWARD[place] if place in TOWARD else -np.linalg.norm(thing.place))
    if reference.phrase is None:
        return Verdict(float(evidence), motion * thing.trust)

    own, other, scenery = query.logits(thing.patches)
    margin = _mean_of_best(own - np.maximum(other, scenery)) - (KNOWN_ABOVE if query.subject else UNKNOWN_ABOVE)
    if margin < 0 or _has_other_colour(thing, query):
        return None
    evidence += (
        _mean_of_best(SHARPNESS * thing.patches @ query.phrase) + SHARPNESS * thing.appearance @ query.embedding
    ) / 2
    if reference.colour:
        evidence += COLOUR * (thing.palette.share_of(reference.colour) or 0)
    return Verdict(float(evidence), float(expit(margin)) * motion * thing.trust)


def _mean_of_best(values: np.ndarray) -> float:
    return float(values[values >= np.quantile(values, 1 - BEST_SHARE)].mean())


def _by_motion(thing: Thing, query: Query, finder: MoverFinder) -> float | None:
    moves, movers = says_moving(query.text), [each.mover for own in thing.spotted.values() for each in own]
    if not movers:
        return None if moves and not query.reference.at_rest else 1.0
    phases = [(mover, phase) for mover in movers for phase in mover.phases]
    if not moves or query.reference.at_rest:
        resting = np.average(
            [not phase.moving for _, phase in phases], weights=[len(phase.steps) for _, phase in phases]
        )
        if query.reference.at_rest:
            return float(resting) or None
        return 1.0 if moves is None else max(float(resting), 0.3)
    embeddings = [mover.embedding_of(phase.steps) for mover, phase in phases if phase.moving]
    embeddings += [mover.embedding_of() for mover in movers]
    way = direction_in(query.text)
    if (
        way in ("left", "right")
        and finder.match(embeddings, finder.read([f"moving {way}"])).max() < GOES_THAT_WAY_ABOVE
    ):
        return None
    return max(float(finder.match(embeddings, query.motion[None]).max()), UNLIKELY)


def _has_other_colour(thing: Thing, query: Query) -> bool:
    """Light tints the pixels, and the encoder allows for that, so both have to object."""
    said, seen, phrase = query.reference.colour, thing.palette.name, query.reference.phrase or ""
    if not (said and seen and said in phrase) or (thing.palette.share_of(said) or 0) > HAS_COLOUR_ABOVE:
        return False
    return bool(
        SHARPNESS * thing.appearance @ (query.embed(phrase.replace(said, seen)) - query.phrase) > OTHER_COLOUR_BY
    )
