"""The captioner for a factored bank: a noun, and for each stretch of time one phrase of its motion and its action."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tcam import boxes
from tcam.association.entities import Entity
from tcam.association.tracklets import Event, Tracklet
from tcam.captioning.actions.recogniser import ActionRecogniser, Recognition
from tcam.captioning.config import CAPTIONS
from tcam.captioning.motions import motions_to_say, phrase_of
from tcam.captioning.relations import relations_among
from tcam.captioning.stretches import Stretch, with_actions
from tcam.config.settings import Settings
from tcam.instances.box_path import BoxPath
from tcam.instances.classifier import Name, ZeroShotClassifier
from tcam.instances.motion import without_stuff
from tcam.instances.motion_encoder import MotionEncoder
from tcam.text.bank import AT_REST, Motion
from tcam.text.scoring import FACTORED_SCORER
from tcam.tracking.masks.from_boxes import outline_boxes
from tcam.tracking.masks.regions import Refine
from tcam.types import ExtractedClip, Instance

CHANGES = frozenset({"pace", "shape"})  # the aspects that can describe a change of motion


class FactoredCaptioner:
    def __init__(
        self, motion: MotionEncoder, classifier: ZeroShotClassifier, actions: ActionRecogniser, settings: Settings
    ) -> None:
        self.motion, self.classifier, self.actions, self.settings = motion, classifier, actions, settings
        motions = self._motions = classifier.bank.motions
        self._phrases = motion.embed_phrases([each.text for each in motions])
        self._of_change = np.array([bool(each.tells & CHANGES) and not each.direction for each in motions])
        self._of_flight = np.array(["flight" in each.tells for each in motions])
        self._verbs = {action.text for action in classifier.bank.actions if not action.is_gait}

    def caption(self, clip: ExtractedClip, instances: list[Instance], refine: Refine) -> list[Tracklet]:
        found = {each: self._tracklet(clip, each, refine) for each in without_stuff(instances, self.classifier)}
        # The motion of a person who was taken to stand still has been found a second time, as no object's.
        acting = [each for each, tracklet in found.items() if tracklet and tracklet.events and not each.moves]
        return [
            tracklet
            for each, tracklet in found.items()
            if tracklet and (each.labels or not any(_lies_on(tracklet, person) for person in acting))
        ]

    def relations(self, entities: list[Entity], from_s: float) -> Iterable[tuple[Entity, Event]]:
        return (pair for pair in relations_among(entities, from_s) if pair[1].score >= self.settings.min_score)

    def name(self, entity: Entity) -> Name:
        name = self.classifier.name_any(entity.labels, entity.appearance, entity.area_s / entity.seen_s)
        return replace(name, garment=self.classifier.garment(name, entity.crop))

    def _tracklet(self, clip: ExtractedClip, instance: Instance, refine: Refine) -> Tracklet | None:
        name = self.classifier.name_any(instance.labels, instance.appearance, instance.area_share)
        recognition, path = self.actions.recognise(clip, instance, name), BoxPath.of(clip, instance)
        acting = instance
        if recognition.spans and not instance.moves:  # it acts where it stands
            acting = replace(instance, moves=True, confidence=CAPTIONS.in_place_share * instance.confidence)
            acting = replace(acting, masks=outline_boxes(clip, instance.boxes_px, {}))
        appearance, said = max(self._certainty(instance), CAPTIONS.unnamed_probability) ** 0.5, []
        for each in self._stretches(instance, name, path, recognition):
            score = FACTORED_SCORER.score(appearance, each.probability, acting.confidence)
            is_seen = len(acting.masks.keys() & each.positions) >= (1 if each.is_moving else CAPTIONS.min_rest_frames)
            if is_seen and score >= self.settings.min_score:
                said.append((each, score))
        if not any(each.is_moving for each, _ in said):
            still = replace(instance, moves=False)  # a detected one may have moved before, or do so later
            return Tracklet.of(clip, still, refine, self.classifier) if instance.labels else None
        tracklet = Tracklet.of(clip, acting, refine, self.classifier)
        events = [
            Event(
                phrase=phrase_of(each.motions, each.action, name.subject, name.general) if each.is_moving else AT_REST,
                action=each.action.text if each.action else self._verb_among(each.motions, name),
                score=float(score),
                observations=observations,
                moving=each.is_moving,
            )
            for each, score in said
            if (observations := [one for one in tracklet.observations if one.position in each.positions])
        ]
        return replace(tracklet, events=events, action_scores=recognition.scores, crop=recognition.crop)

    def _verb_among(self, motions: tuple[Motion, ...], name: Name) -> str | None:
        """A ball's jump is a motion, and an action too."""
        texts = (motion.said_of(name.subject, name.general) for motion in motions)
        return next((text for text in texts if text in self._verbs), None)

    def _certainty(self, instance: Instance) -> float:
        if instance.labels:
            return max(instance.labels.values()) / sum(instance.labels.values())
        return 0.0 if instance.appearance is None else self.classifier.certainty(instance.appearance)

    def _stretches(self, instance: Instance, name: Name, path: BoxPath, recognition: Recognition) -> Iterator[Stretch]:
        """They do not overlap, but for the changes of motion between two."""
        # Seen as a whole, a bend is a fall and a wave a jump. Only the tracks on a body tell them apart.
        possible = ~(self._of_flight & (name.category == "person" and self.actions.gatherer.model is not None))
        if name.category is None:  # seen from above, whatever goes down the picture seems to fall
            possible &= [not (each.direction and "flight" in each.tells) for each in self._motions]
        phases = list(self._phases(instance, path, possible))
        if not phases and recognition.spans:
            phases = [Stretch(range(path.positions[0], path.positions[-1] + 1), CAPTIONS.rest_probability)]
        yield from with_actions(phases, recognition, path)
        acted = {at for span in recognition.spans if not span.action.is_gait for at in span.positions}
        yield from (each for each in self._changes(instance, phases) if acted.isdisjoint(each.positions))

    def _phases(self, instance: Instance, path: BoxPath, possible: np.ndarray) -> Iterator[Stretch]:
        for phase in (phases := self.motion.phases(instance)):
            positions = range(phase.steps.start, phase.steps.stop + (phase is phases[-1]))
            if not phase.moving:
                yield Stretch(positions, CAPTIONS.rest_probability)
                continue
            probabilities = self._probabilities(instance, phase.steps) * possible
            travel = path.during(positions).travel_sides
            rows = motions_to_say(self._motions, probabilities, travel, self.settings.max_expressions)
            yield Stretch(positions, float(probabilities[rows].max()), tuple(self._motions[row] for row in rows))

    def _changes(self, instance: Instance, phases: list[Stretch]) -> Iterator[Stretch]:
        times_s = instance.field.times_s
        for before, after in pairwise(phases):
            change_s = times_s[after.positions.start]
            first, stop = np.searchsorted(times_s, [change_s - CAPTIONS.change_s, change_s + CAPTIONS.change_s])
            around = range(max(first, before.positions.start), min(stop, after.positions.stop, len(times_s) - 1))
            probabilities = self._probabilities(instance, around) * self._of_change
            motion = self._motions[int(probabilities.argmax())]
            moving = [each for each in (before, after) if each.is_moving]
            positions = range(max(around.start, moving[0].positions.start), min(around.stop, moving[-1].positions.stop))
            is_new = all(
                motion not in each.motions and len(each.motions) < self.settings.max_expressions for each in moving
            )
            is_whole = any(len(set(each.positions) ^ set(positions)) <= CAPTIONS.min_rest_frames for each in moving)
            if is_new and not is_whole and probabilities.max() > CAPTIONS.say_probability:
                yield Stretch(positions, float(probabilities.max()), (motion,))

    def _probabilities(self, instance: Instance, steps: range) -> np.ndarray:
        return self.motion.match([self.motion.embed(instance, steps)], self._phrases)[0]


def _lies_on(tracklet: Tracklet, person: Instance) -> bool:
    shared = (each for each in tracklet.observations if each.position in person.boxes_px)
    inside = sum(boxes.share_inside(each.box_px, person.boxes_px[each.position]) for each in shared)
    return bool(inside > CAPTIONS.same_object_iou * len(tracklet.observations))
