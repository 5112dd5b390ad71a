"""What a sentence can refer to in a window of clips: each object, followed from clip to clip."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tcam.association.associator import Associator
from tcam.association.entities import Entity
from tcam.association.tracklets import Tracklet
from tcam.grounding.config import GROUNDING
from tcam.instances.classifier import ZeroShotClassifier
from tcam.instances.features import ClipFeatures, PatchFeatures, clearest
from tcam.tracking.masks.colours import ColourHistogram
from tcam.tracking.masks.propagation import MaskPropagator
from tcam.tracking.masks.refiners import as_tracked
from tcam.tracking.masks.regions import corners_of, merged
from tcam.types import ExtractedClip, Instance, Masks


@dataclass(frozen=True)
class ClipInstances:
    clip: ExtractedClip
    features: ClipFeatures
    instances: list[Instance]


class Shot:
    """The frames of one shot, counted through its clips."""

    def __init__(self, window: Sequence[ClipInstances], shot: int) -> None:
        numbers = [number for number, each in enumerate(window) if each.clip.shot == shot]
        self.frames = [(number, at) for number in numbers for at in range(len(window[number].clip.frames))]
        self.propagator = MaskPropagator([window[number].clip.preview.images[at] for number, at in self.frames])

    def by_place(self, masks: dict[int, Masks]) -> Masks:
        return {
            place: masks[number][at] for place, (number, at) in enumerate(self.frames) if at in masks.get(number, {})
        }

    def by_clip(self, masks: Masks) -> dict[int, Masks]:
        clips: dict[int, Masks] = {}
        for place, mask in masks.items():
            number, at = self.frames[place]
            clips.setdefault(number, {})[at] = mask
        return clips


@dataclass(frozen=True, eq=False)
class Candidate:
    window: Sequence[ClipInstances]
    masks: dict[int, Masks]  # by the number of the clip in the window
    histogram: ColourHistogram
    confidence: float
    instances: dict[int, list[Instance]] = field(default_factory=dict)  # none for what only the sentence has found
    label: str | None = None  # the detector's

    @cached_property
    def frames(self) -> list[tuple[int, int]]:
        return [(number, at) for number, masks in self.masks.items() for at in masks]

    @cached_property
    def presence(self) -> float:
        """The share of the window's frames on which it is seen."""
        seen = {(number, at) for number, own in self.instances.items() for each in own for at in each.boxes_px}
        return len(seen.union(self.frames)) / sum(len(each.clip.frames) for each in self.window)

    @cached_property
    def crops(self) -> list[tuple[PatchFeatures, np.ndarray]]:
        """Crops from all over its time, each with its mask."""
        runs = np.array_split(np.array(self.frames), min(GROUNDING.crops, len(self.frames)))
        numbers = [int(run[len(run) // 2, 0]) for run in runs]
        parts = [
            {at: self.masks[n][at] for at in run[run[:, 0] == n, 1].tolist()}
            for n, run in zip(numbers, runs, strict=True)
        ]
        crops = [self.crop_of(number, part) for number, part in zip(numbers, parts, strict=True)]
        return [(crop, part[crop.position]) for crop, part in zip(crops, parts, strict=True)]

    def crop_of(self, number: int, masks: Masks) -> PatchFeatures:
        features = self.window[number].features
        return next(iter(features.crops_of(masks)), None) or features.crop(at := clearest(masks), masks[at])

    @cached_property
    def appearance(self) -> np.ndarray:
        mean = np.mean([crop.embedding(mask) for crop, mask in self.crops], axis=0)
        return mean / np.linalg.norm(mean)

    @cached_property
    def patches(self) -> np.ndarray:
        """(n, E) of those that it covers."""
        covers = [crop.cover(mask) for crop, mask in self.crops]
        patches = (crop.patches for crop, _ in self.crops)
        return np.concatenate([each[cover >= cover.max() / 2] for each, cover in zip(patches, covers, strict=True)])

    @cached_property
    def place(self) -> np.ndarray:
        """Its mean centre, from -1 to 1 across and down."""
        masks = [self.masks[number][at] for number, at in self.frames]
        return np.mean([corners_of(mask).sum(axis=0) / mask.shape[::-1] - 1 for mask in masks], axis=0)

    @cached_property
    def area(self) -> float:
        return float(np.median([self.masks[number][at].mean() for number, at in self.frames]))


def found_candidates(window: Sequence[ClipInstances], classifier: ZeroShotClassifier) -> list[Candidate]:
    associator = Associator("")
    by_entity: dict[Entity, dict[int, list[Instance]]] = defaultdict(lambda: defaultdict(list))
    for number, found in enumerate(window):
        tracklets = {Tracklet.of(found.clip, each, as_tracked, classifier): each for each in found.instances}
        for tracklet, entity in associator.assign(list(tracklets)):
            associator.add(entity, tracklet)
            by_entity[entity][number].append(tracklets[tracklet])
    candidates = []
    for entity, instances in by_entity.items():
        masks = {number: merged([each.masks for each in own]) for number, own in instances.items()}
        flat = [each for own in instances.values() for each in own]
        confidence = float(np.average([each.confidence for each in flat], weights=[len(each.masks) for each in flat]))
        candidates.append(Candidate(window, masks, entity.histogram, confidence, dict(instances), entity.label))
    return sorted(candidates, key=lambda each: -each.confidence * each.presence)
