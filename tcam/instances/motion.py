"""The source that finds whatever moves, by Motion Field Attention, and the filter that keeps stuff out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tcam.instances.classifier import ZeroShotClassifier
from tcam.instances.config import APPEARANCE, SEGMENTER
from tcam.instances.features import ClipFeatures, clearest
from tcam.instances.motion_encoder import MotionEncoder
from tcam.instances.outlining import outline_groups
from tcam.instances.segmenter import DescribedTracks, MotionSegmenter
from tcam.models.motion.inputs import Kinematics
from tcam.tracking.masks.parts import label_tracks
from tcam.types import ExtractedClip, Instance, Masks


class MotionSource:
    def __init__(self, motion: MotionEncoder, classifier: ZeroShotClassifier) -> None:
        self.motion, self.segmenter, self.classifier = motion, MotionSegmenter(motion), classifier

    def find(self, clip: ExtractedClip, features: ClipFeatures) -> list[Instance]:
        tracks = self.segmenter.describe(clip.field)
        return self.instances_of(tracks, self.segmenter.group(tracks), features) if tracks else []

    def instances_of(
        self, tracks: DescribedTracks, groups: list[np.ndarray], features: ClipFeatures, others: Sequence[Masks] = ()
    ) -> list[Instance]:
        """`others` cover the moving objects that are known already."""
        trim = partial(self._without_wake, features)
        outlined = outline_groups(features.clip, tracks, groups, self.motion, trim, others)
        ranked = sorted(outlined, key=lambda instance: -instance.confidence)
        return [replace(each, appearance=self.appearance(each.masks, features)) for each in ranked]

    def appearance(self, masks: Masks, features: ClipFeatures) -> np.ndarray | None:
        """With a crop where the keyframes leave doubt."""
        appearance = features.appearance(masks)
        if len(features.crops) >= APPEARANCE.crops_per_clip or features.crops_of(masks):
            return appearance
        if appearance is not None and self.classifier.is_sure(appearance):
            return appearance
        features.crop(at := clearest(masks), masks[at])
        return features.appearance(masks)

    def _without_wake(self, features: ClipFeatures, rows: np.ndarray, rough: Masks) -> np.ndarray:
        """Ripples, spray and smoke move with what makes them, but do not look like it."""
        if not rough or (appearance := self.appearance(rough, features)) is None:
            return rows
        clip, (least, most) = features.clip, APPEARANCE.wake_shares
        logits = {
            each.position: each.spread(self.classifier.against_stuff(each.patches, appearance), clip.preview.size)
            for each in features.at(rough)
            if each.cover(rough[each.position]).sum() > APPEARANCE.min_patches
        }
        if all(np.mean(each[rough[at] > 0] < 0) < least for at, each in logits.items()):
            return rows
        own = label_tracks(clip, rows, rough, logits) >= 0
        return rows[own] if np.mean(~own) < most and own.sum() >= SEGMENTER.min_tracks else rows


def without_stuff(instances: list[Instance], classifier: ZeroShotClassifier) -> list[Instance]:
    """Water and leaves move too. What is kept loses confidence for looking like them, unless it was detected."""
    kept = []
    for each in instances:
        if each.labels:
            kept.append(each)
            continue
        stuff = 0.0 if each.appearance is None else classifier.stuff(each.appearance)
        sure = each.appearance is not None and classifier.is_sure(each.appearance)
        if stuff < APPEARANCE.stuff_probability and (sure or not _could_be_parallax(each)):
            kept.append(replace(each, confidence=each.confidence * (1 - stuff**2)))
    return kept


def _could_be_parallax(instance: Instance) -> bool:
    """As the camera travels, a near post slides the way that the scene does, only faster."""
    steps = Kinematics(instance.field)
    own, scene = (each.sum(axis=0).ravel() for each in (steps.in_scene, steps.in_picture - steps.in_scene))
    lengths = np.linalg.norm([own, scene], axis=1)
    aligned = own @ scene > APPEARANCE.parallax_cosine * lengths.prod()
    return bool(aligned and lengths[0] < APPEARANCE.parallax_speed_ratio * lengths[1])
