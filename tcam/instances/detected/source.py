"""The source of detected objects. It leaves the motion that they do not explain to Motion Field Attention."""

from dataclasses import replace
from typing import Any

import numpy as np

from tcam.instances.config import SEGMENTER
from tcam.instances.detected.carrying import carrier_of
from tcam.instances.detected.config import SOURCE
from tcam.instances.detected.foreground import with_foreground
from tcam.instances.detected.linking import link_detections
from tcam.instances.detected.movement import Movement, movements_of, tracks_inside
from tcam.instances.detected.unexplained import Unexplained
from tcam.instances.features import ClipFeatures
from tcam.instances.motion import MotionSource
from tcam.instances.segmenter import DescribedTracks
from tcam.models.points.boxes import BoxPropagator, field_of_boxes
from tcam.models.points.texture import texture_correlations
from tcam.tracking.masks.background import BackgroundModel
from tcam.tracking.masks.from_boxes import box_masks, outline_boxes
from tcam.tracking.masks.from_tracks import rough_masks
from tcam.types import Boxes, ExtractedClip, Instance, Masks


class DetectionSource:
    def __init__(self, others: MotionSource) -> None:
        self._others = others

    def find(self, clip: ExtractedClip, features: ClipFeatures) -> list[Instance]:
        if not clip.detections:
            return self._others.find(clip, features)
        field, tracks = clip.field, self._others.segmenter.describe(clip.field)
        moving = tracks.moving > SEGMENTER.moving_probability if tracks else np.zeros(len(field.tracks), bool)
        if_still, if_moved = texture_correlations(clip, moving)
        moving &= ~(if_still > np.maximum(SOURCE.texture_correlation, if_moved))
        propagator = BoxPropagator(field, moving)
        objects = link_detections(replace(clip, detections=with_foreground(clip)), propagator)
        found = [self._instance(clip, tracks, each) for each in movements_of(objects, moving, propagator)]
        shown = dict(zip(found, (each.shown for each in objects), strict=True))
        carriers = {each: carrier_of(each, found, self._others.classifier) for each in found}

        movers = [(each, path) for each, path in shown.items() if each.moves]
        covered = [box_masks(clip, path) for _, path in movers]
        background = BackgroundModel.of(clip, covered, may_sway=True) if covered or moving.any() else None
        masks = {each: _outline(clip, each, path, background) for each, path in shown.items()}
        for part, whole in carriers.items():
            if whole:
                masks[whole] = {at: mask | masks[part].get(at, 0) for at, mask in masks[whole].items()}
        found = [
            self._finished(_as_still(clip, each) if carriers[each] else each, masks[each], features) for each in found
        ]
        if tracks:
            rest = Unexplained(clip, movers, if_moved - if_still, background)
            groups = list(filter(rest.is_object, self._others.segmenter.group(tracks, rest.tracks(moving))))
            found += filter(rest.covers_scene, self._others.instances_of(tracks, groups, features, covered))
        return sorted(found, key=lambda each: (not each.moves, -each.confidence))

    def _instance(self, clip: ExtractedClip, tracks: DescribedTracks | None, movement: Movement) -> Instance:
        found, classifier = movement.found, self._others.classifier
        category = classifier.category(classifier.choose_label(found.labels))
        moves = tracks is not None and movement.moves(is_rigid=category not in ("person", "animal"))
        known: dict[str, Any] = {"boxes_px": found.path, "labels": dict(found.labels), "moves": moves}
        confidence = float(found.score / len(found.detections))
        if not (tracks and moves):
            return Instance.of(clip, movement.rows, {}, confidence=confidence, **known)
        rows = movement.moving_rows
        instance = tracks.instance(rows, tracks_inside(clip.field, found.path)[rows])
        life_s = float(instance.field.tracks.stepped.sum(axis=0) @ np.diff(clip.field.times_s))
        # A few brief tracks must not leave an object less sure than its boxes alone would.
        if movement.tracks_fail or (life_s < SEGMENTER.half_support_s and movement.boxes_travel > 1):
            instance = Instance.of(clip, np.zeros(0, int), {}, confidence=confidence / 2, **known)
            return replace(instance, field=field_of_boxes(clip.field, found.path))
        confidence *= life_s / (life_s + SEGMENTER.half_support_s)
        relevance = self._others.segmenter.relevance(tracks, rows)
        return replace(instance, confidence=confidence, relevance=relevance, **known)

    def _finished(self, instance: Instance, masks: Masks, features: ClipFeatures) -> Instance:
        # A detector knows people and vehicles well, and few kinds of animal or thing.
        category = self._others.classifier.category(self._others.classifier.choose_label(instance.labels))
        least = {"person": 1.0, "vehicle": SOURCE.vehicle_crop_share}.get(category or "", SOURCE.crop_share)
        may_crop = instance.moves and np.median([mask.mean() for mask in masks.values()]) > least
        appearance = self._others.appearance(masks, features) if may_crop else features.appearance(masks)
        return replace(instance, masks=masks, appearance=appearance)


def _as_still(clip: ExtractedClip, found: Instance) -> Instance:
    known = {name: getattr(found, name) for name in ("confidence", "boxes_px", "labels")}
    return Instance.of(clip, found.track_rows, {}, moves=False, **known)


def _outline(clip: ExtractedClip, instance: Instance, path: Boxes, background: BackgroundModel | None) -> Masks:
    """What stands still is outlined only where the encoder has seen it."""
    if instance.moves:
        return outline_boxes(clip, path, rough_masks(clip, instance.track_rows, np.array(list(path))), background)
    shown = [each.position for each in clip.keyframes if each.position in path] or [list(path)[len(path) // 2]]
    return outline_boxes(clip, {at: path[at] for at in shown}, {})
