"""The captioner for a flat bank: whole sentences, as in the paper. It adds no verb and no relation of its own."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tcam.captioning.classifier import Name
from tcam.captioning.config import CAPTIONS
from tcam.captioning.entities import Entity
from tcam.captioning.features import ClipFeatures
from tcam.captioning.sightings import Event, Sighting
from tcam.config.settings import Settings
from tcam.grounding.scorer import Grounding, Sentences, SentenceScorer
from tcam.models.points.camera import scene_steps_px
from tcam.paper.discovery import discover
from tcam.text.bank import Bank, Caption
from tcam.text.motion import direction_in
from tcam.text.sentences import parts_of
from tcam.tracking.classes import likeliest_mover
from tcam.tracking.masks.from_tracks import outline
from tcam.tracking.masks.regions import Refine
from tcam.types import ExtractedClip, Instance, MotionField


class _Chosen(NamedTuple):
    text: str
    score: float
    grounding: Grounding


class FlatCaptioner:
    def __init__(self, scorer: SentenceScorer, bank: Sentences, lexicon: Bank, settings: Settings) -> None:
        """`lexicon` tells a sentence's subject, and its category."""
        self.scorer = scorer
        self.bank = bank
        self.settings = settings
        self._subjects = {subject.noun.lower(): subject for subject in lexicon.nouns}

    def caption(self, clip: ExtractedClip, instances: list[Instance], refine: Refine) -> list[Sighting]:
        encoded = self.scorer.encode(ClipFeatures(clip, self.scorer.encoder), instances)
        found = []
        for number, scores in enumerate(encoded.scores(self.bank)):
            if scores.max() < self.settings.min_score:
                continue
            rows = discover(scores, self.bank, self.settings.discovery, clip.clip_id)
            rows = rows[scores[rows] >= self.settings.min_score]
            for row, grounding in zip(rows, encoded.ground(self.bank, rows, number), strict=True):
                if grounding:
                    found.append(_Chosen(self.bank.texts[row], float(scores[row]), grounding))

        groups: list[list[_Chosen]] = []
        for chosen in sorted(found, key=lambda chosen: -chosen.score):
            same = (group for group in groups if _is_same_object(chosen.grounding, group[0].grounding))
            group = next(same, None)
            if group is None:
                groups.append([chosen])
            elif len(group) < self.settings.max_expressions:
                group.append(chosen)
        sightings = [self._sighting(clip, group, refine) for group in groups]
        return [sighting for sighting in sightings if sighting]

    def relations(self, entities: list[Entity], from_s: float) -> Iterable[tuple[Entity, Event]]:
        return ()

    def name(self, entity: Entity) -> Name:
        label = likeliest_mover(entity.labels)
        for expression in sorted(entity.expressions, key=lambda expression: -expression.score):
            best = expression.phrase
            if isinstance(best, Caption) and best.subject:
                general = label or self._general(best.subject)
                return Name(best.subject, best.subject, best.category, expression.score, general)
        if label is None:
            return Name()
        category = self._subjects[label].category if label in self._subjects else None
        return Name(label, label, category, entity.labels[label] / sum(entity.labels.values()), label)

    def _sighting(self, clip: ExtractedClip, group: list[_Chosen], refine: Refine) -> Sighting | None:
        """All sentences about one object share the tracks of the best."""
        best = group[0].grounding
        shown = np.array([chosen.grounding.shown > 0.5 for chosen in group])
        masks = best.masks or outline(clip, best.tracks, np.flatnonzero(shown.any(axis=0)))
        if not masks:
            return None
        instance = best.instance or Instance.of(clip, best.tracks, masks, relevance=best.relevance)
        is_moving = best.instance is not None or _is_moving(instance.field)
        sighting = Sighting.of(clip, instance, refine)
        events = []
        for chosen, holds in zip(group, shown, strict=True):
            own = [observation for observation in sighting.observations if holds[observation.position]]
            if own:
                events.append(
                    Event(phrase=self._parsed(chosen.text), score=chosen.score, observations=own, moving=is_moving)
                )
        return replace(sighting, events=events)

    def _general(self, noun: str) -> str:
        return self._subjects[noun].general if noun in self._subjects else noun

    def _parsed(self, text: str) -> Caption:
        parts = parts_of(text, self._subjects)
        known = self._subjects.get(parts.subject or "")
        return Caption(text, parts.subject, known.category if known else None, parts.motion, direction_in(text))


def _is_same_object(first: Grounding, second: Grounding) -> bool:
    if first.instance or second.instance:
        return first.instance is second.instance
    both = np.intersect1d(first.tracks, second.tracks)
    either = np.union1d(first.tracks, second.tracks)
    return len(both) > CAPTIONS.same_object_iou * len(either)


def _is_moving(field: MotionField) -> bool:
    """Judges each track by itself, since limbs that swing on the spot cancel in the mean."""
    life_s = np.maximum(field.tracks.stepped @ np.diff(field.times_s), 1e-6)
    speeds_px_s = np.linalg.norm(scene_steps_px(field), axis=2).sum(axis=1) / life_s
    return bool(np.median(speeds_px_s) > CAPTIONS.still_units_s * field.unit_px)
