"""The captioner for a flat bank: whole sentences, as in the paper. It adds no verb and no relation of its own."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tcam.association.entities import Entity
from tcam.association.tracklets import Event, Tracklet
from tcam.captioning.config import CAPTIONS
from tcam.config.settings import Settings
from tcam.grounding.scorer import Grounding, Sentences, SentenceScorer
from tcam.instances.classifier import Name
from tcam.instances.features import ClipFeatures
from tcam.models.points.camera import scene_steps_px
from tcam.paper.discovery import discover
from tcam.text.bank import Bank, Caption
from tcam.text.motion import direction_in
from tcam.text.sentences import parts_of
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
        self.scorer, self.bank, self.settings = scorer, bank, settings
        self._subjects = {subject.noun.lower(): subject for subject in lexicon.nouns}

    def caption(self, clip: ExtractedClip, instances: list[Instance], refine: Refine) -> list[Tracklet]:
        encoded, found = self.scorer.encode(ClipFeatures(clip, self.scorer.encoder), instances), []
        for number, scores in enumerate(encoded.scores(self.bank)):
            if scores.max() < self.settings.min_score:
                continue
            rows = discover(scores, self.bank, self.settings.discovery, clip.clip_id)
            rows = rows[scores[rows] >= self.settings.min_score]
            for row, grounding in zip(rows, encoded.ground(self.bank, rows, number), strict=True):
                found += [_Chosen(self.bank.texts[row], float(scores[row]), grounding)] if grounding else []

        groups: list[list[_Chosen]] = []
        for each in sorted(found, key=lambda each: -each.score):
            same = (group for group in groups if _is_same_object(each.grounding, group[0].grounding))
            if (group := next(same, None)) is None:
                groups.append([each])
            elif len(group) < self.settings.max_expressions:
                group.append(each)
        return [tracklet for group in groups if (tracklet := self._tracklet(clip, group, refine))]

    def relations(self, entities: list[Entity], from_s: float) -> Iterable[tuple[Entity, Event]]:
        return ()

    def name(self, entity: Entity) -> Name:
        for expression in sorted(entity.expressions, key=lambda each: -each.score):
            if isinstance(best := expression.phrase, Caption) and best.subject:
                return Name(
                    best.subject,
                    best.subject,
                    best.category,
                    expression.score,
                    entity.label or self._general(best.subject),
                )
        return Name()

    def _tracklet(self, clip: ExtractedClip, group: list[_Chosen], refine: Refine) -> Tracklet | None:
        """All sentences about one object share the tracks of the best."""
        best, shown = group[0].grounding, np.array([each.grounding.shown > 0.5 for each in group])
        if not (masks := best.masks or outline(clip, best.tracks, np.flatnonzero(shown.any(axis=0)))):
            return None
        instance = Instance.of(
            clip, best.tracks, masks, relevance=best.relevance, boxes_px=best.boxes_px, labels=best.labels
        )
        tracklet = Tracklet.of(clip, instance, refine)
        events = [
            Event(phrase=self._parsed(each.text), score=each.score, observations=own, moving=_is_moving(instance.field))
            for each, holds in zip(group, shown, strict=True)
            if (own := [observation for observation in tracklet.observations if holds[observation.position]])
        ]
        subjects = (each.phrase.subject for each in events if isinstance(each.phrase, Caption))
        return replace(tracklet, classes=dict.fromkeys(filter(None, subjects), 1.0), events=events)

    def _general(self, noun: str) -> str:
        return self._subjects[noun].general if noun in self._subjects else noun

    def _parsed(self, text: str) -> Caption:
        parts = parts_of(text, self._subjects)
        known = self._subjects.get(parts.subject or "")
        return Caption(text, parts.subject, known.category if known else None, parts.motion, direction_in(text))


def _is_same_object(first: Grounding, second: Grounding) -> bool:
    both, either = np.intersect1d(first.tracks, second.tracks), np.union1d(first.tracks, second.tracks)
    return len(both) > CAPTIONS.same_object_iou * len(either)


def _is_moving(field: MotionField) -> bool:
    """Each track by itself, since limbs that swing on the spot cancel in the mean."""
    life_s = np.maximum(field.tracks.stepped @ np.diff(field.times_s), 1e-6)
    speeds_px_s = np.linalg.norm(scene_steps_px(field), axis=2).sum(axis=1) / life_s
    return bool(np.median(speeds_px_s) > CAPTIONS.still_units_s * field.unit_px)
