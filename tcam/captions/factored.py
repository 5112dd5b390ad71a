"""The captioner for a factored bank: a noun from the encoder, and motions from Motion Field Attention."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tcam.association.entities import Entity, Expression
from tcam.association.tracklets import Event, Tracklet
from tcam.captions.config import CAPTIONS
from tcam.captions.relations import relations_among
from tcam.config.settings import Settings
from tcam.instances.classifier import Name, ZeroShotClassifier
from tcam.instances.motion import without_stuff
from tcam.instances.motion_encoder import MotionEncoder
from tcam.masks.regions import Refine
from tcam.text.bank import AT_REST, Motion
from tcam.text.scoring import FACTORED_SCORER
from tcam.types import ExtractedClip, Instance

CHANGES = frozenset({"pace", "shape"})  # the aspects that can describe a change of motion


class FactoredCaptioner:
    def __init__(self, motion: MotionEncoder, classifier: ZeroShotClassifier, settings: Settings) -> None:
        self.motion, self.classifier, self.settings = motion, classifier, settings
        self._phrases = motion.embed_phrases([each.text for each in classifier.bank.motions])
        self._of_change = np.array([bool(each.tells & CHANGES) for each in classifier.bank.motions])

    def caption(self, clip: ExtractedClip, instances: list[Instance], refine: Refine) -> list[Tracklet]:
        tracklets = []
        for instance in without_stuff(instances, self.classifier):
            appearance = max(self._certainty(instance), CAPTIONS.unnamed_probability) ** 0.5
            said = [
                (phrase, score, positions)
                for phrase, match, positions in self._motions(instance)
                if (score := FACTORED_SCORER.score(appearance, match, instance.confidence)) >= self.settings.min_score
                and len(instance.masks.keys() & positions) >= (CAPTIONS.min_rest_frames if phrase is AT_REST else 1)
            ]
            if any(phrase is not AT_REST for phrase, _, _ in said):
                tracklet = Tracklet.of(clip, instance, refine, self.classifier)
                events = [
                    Event(phrase=phrase, score=float(score), observations=observations, moving=phrase is not AT_REST)
                    for phrase, score, positions in said
                    if (observations := [each for each in tracklet.observations if each.position in positions])
                ]
                tracklets.append(replace(tracklet, events=events))
            elif instance.labels:  # it may have moved before, or do so later
                tracklets.append(Tracklet.of(clip, replace(instance, moves=False), refine, self.classifier))
        return tracklets

    def relations(self, entities: list[Entity], from_s: float) -> Iterable[tuple[Entity, Event]]:
        return (pair for pair in relations_among(entities, from_s) if pair[1].score >= self.settings.min_score)

    def name(self, entity: Entity) -> Name:
        if entity.label is None:
            return self.classifier.name(entity.appearance)
        label = self.classifier.choose_label(entity.labels)
        agreement = entity.labels[label] / entity.labels.total()
        return self.classifier.name_detected(label, agreement, entity.appearance, entity.area_s / entity.seen_s)

    def action(self, entity: Entity, name: Name, expression: Expression) -> str | None:
        appearance = entity.appearance
        return None if appearance is None else self.classifier.action(name, appearance, expression.sides_per_s)

    def _certainty(self, instance: Instance) -> float:
        if instance.labels:
            return max(instance.labels.values()) / sum(instance.labels.values())
        return 0.0 if instance.appearance is None else self.classifier.certainty(instance.appearance)

    def _motions(self, instance: Instance) -> Iterator[tuple[Motion, float, range]]:
        """Each with its probability, and the positions on which it holds."""
        motions, limit, times_s = self.classifier.bank.motions, self.settings.max_expressions, instance.field.times_s
        said: dict[range, list[int]] = {}
        for phase in (phases := self.motion.phases(instance)):
            positions = range(phase.steps.start, phase.steps.stop + (phase is phases[-1]))
            if not phase.moving:
                yield AT_REST, CAPTIONS.rest_probability, positions
                continue
            probabilities = self._probabilities(instance, phase.steps)
            said[phase.steps] = select_motions(motions, probabilities, limit)
            yield from ((motions[row], float(probabilities[row]), positions) for row in said[phase.steps])

        for before, after in pairwise(phases):
            first, stop = np.searchsorted(times_s, times_s[after.steps.start] + CAPTIONS.change_s * np.array([-1, 1]))
            around = range(max(first, before.steps.start), min(stop, after.steps.stop))
            probabilities = self._probabilities(instance, around) * self._of_change
            row, moving = int(probabilities.argmax()), [each.steps for each in (before, after) if each.moving]
            positions = range(max(around.start, moving[0].start), min(around.stop, moving[-1].stop))
            fresh = all(row not in said[steps] and len(said[steps]) < limit for steps in moving)
            if fresh and probabilities[row] > CAPTIONS.say_probability and not motions[row].direction:
                for steps in moving:
                    said[steps].append(row)
                yield motions[row], float(probabilities[row]), positions

    def _probabilities(self, instance: Instance, steps: range) -> np.ndarray:
        return self.motion.match([self.motion.embed(instance, steps)], self._phrases)[0]


def select_motions(motions: Sequence[Motion], probabilities: np.ndarray, limit: int) -> list[int]:
    """The most telling of the likely motions, no two on one aspect, likeliest first."""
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
