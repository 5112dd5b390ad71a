"""How well a candidate fits a sentence, by its appearance, its motion, its place and its size."""

from dataclasses import dataclass

import numpy as np

from tcam.captioning.motion_encoder import MotionEncoder
from tcam.grounding.candidates import Candidate
from tcam.grounding.config import GROUNDING
from tcam.grounding.query import Query
from tcam.text.motion import direction_in
from tcam.text.scoring import GROUNDING_SCORER, LOGIT_SCALE, stance_of

TOWARD = {"left": (-1, 0), "right": (1, 0), "top": (0, -1), "bottom": (0, 1), "front": (0, 0.5), "back": (0, -0.5)}


@dataclass(frozen=True)
class MatchScore:
    evidence: float  # a logit, to choose between candidates
    score: float  # that the sentence is true of it


def match_score(candidate: Candidate, query: Query, encoder: MotionEncoder) -> MatchScore | None:
    """Returns None where the candidate cannot be meant."""
    reference = query.reference
    motion = _by_motion(candidate, query, encoder)
    if motion is None:
        return None
    evidence = np.log(motion) + _by_place(candidate, query)
    if reference.phrase is None:
        return MatchScore(float(evidence), float(GROUNDING_SCORER.score(1.0, motion, candidate.confidence)))

    own, other, stuff = query.logits(candidate.patches)
    needed = GROUNDING.known_noun_logits if query.subject else GROUNDING.unknown_noun_logits
    margin = _mean_of_best(own - np.maximum(other, stuff)) - needed
    if candidate.label and query.names(candidate.label):  # the detector sees small things better than the patches do
        margin = max(margin, 0)
        evidence = evidence + GROUNDING.label_logits
    if margin < 0 or _has_other_colour(candidate, query):
        return None
    by_patches = _mean_of_best(LOGIT_SCALE * candidate.patches @ query.phrase)
    evidence += (by_patches + LOGIT_SCALE * candidate.appearance @ query.embedding) / 2
    if reference.colour:
        evidence += GROUNDING.colour_weight * (candidate.colours.share_of(reference.colour) or 0)
    score = GROUNDING_SCORER.score(GROUNDING_SCORER.appearance(margin), motion, candidate.confidence)
    return MatchScore(float(evidence), float(score))


def short_list(candidates: list[Candidate], query: Query, encoder: MotionEncoder) -> list[Candidate]:
    """Returns the candidates that are worth the crops of `match_score`, going by what is known of them already."""

    def evidence(candidate: Candidate) -> float:
        looks = [instance.appearance for instance in candidate.instances.values() if instance.appearance is not None]
        likeness = max((look @ query.embedding / np.linalg.norm(look) for look in looks), default=0.0)
        return float(LOGIT_SCALE * likeness + _by_place(candidate, query))

    possible = [candidate for candidate in candidates if _by_motion(candidate, query, encoder) is not None]
    if len(possible) <= GROUNDING.short_list or query.reference.several:
        return possible
    return sorted(possible, key=evidence, reverse=True)[: GROUNDING.short_list]


def _by_place(candidate: Candidate, query: Query) -> float:
    """Returns the evidence that needs no picture: its confidence, size, presence and place."""
    evidence = GROUNDING.confidence_weight * np.log(candidate.confidence)
    evidence += GROUNDING.size_weight * query.reference.size * np.log(candidate.area)
    evidence += GROUNDING.presence_weight * np.log(candidate.presence) if candidate.instances else 0
    for place in query.reference.places:
        nearness = candidate.place @ TOWARD[place] if place in TOWARD else -np.linalg.norm(candidate.place)
        evidence += GROUNDING.place_weight * nearness
    return float(evidence)


def _mean_of_best(values: np.ndarray) -> float:
    return float(values[values >= np.quantile(values, 1 - GROUNDING.best_patch_share)].mean())


def _by_motion(candidate: Candidate, query: Query, encoder: MotionEncoder) -> float | None:
    stance = stance_of(query.text)
    instances = list(candidate.instances.values())
    phases = [(instance, phase) for instance in instances for phase in encoder.phases(instance)]
    if not phases:
        return None if stance > 0 and not query.reference.at_rest else 1.0
    rest = np.average([not phase.moving for _, phase in phases], weights=[len(phase.steps) for _, phase in phases])
    if query.reference.at_rest:
        return float(rest) or None
    embeddings = [encoder.embed(instance, phase.steps) for instance, phase in phases if phase.moving]
    embeddings += [encoder.embed(instance) for instance in instances if encoder.phases(instance)]
    way = direction_in(query.text)
    if way in ("left", "right"):
        sideways = encoder.match(embeddings, encoder.embed_phrases([f"moving {way}"]))
        if sideways.max() < GROUNDING.direction_probability:
            return None
    return float(GROUNDING_SCORER.motion(stance, float(encoder.match(embeddings, query.motion[None]).max()), rest))


def _has_other_colour(candidate: Candidate, query: Query) -> bool:
    """Light tints the pixels, and the encoder allows for that, so both have to object."""
    said = query.reference.colour
    seen = candidate.colours.name
    phrase = query.reference.phrase or ""
    if not (said and seen and said in phrase) or (candidate.colours.share_of(said) or 0) > GROUNDING.colour_share:
        return False
    difference = query.embed(phrase.replace(said, seen)) - query.phrase
    return bool(LOGIT_SCALE * candidate.appearance @ difference > GROUNDING.other_colour_logits)
