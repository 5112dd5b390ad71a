"""What a sentence can refer to in a window of clips: each object, followed from clip to clip."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import add

import numpy as np

from tcam.captioning.colours import Colours
from tcam.captioning.features import ClipFeatures, PatchFeatures, clearest
from tcam.grounding.config import GROUNDING
from tcam.grounding.following import MaskFollower
from tcam.tracking.classes import likeliest, likeliest_mover
from tcam.tracking.masks.regions import corners_of
from tcam.types import ExtractedClip, Instance, Masks


@dataclass(frozen=True)
class ClipInstances:
    clip: ExtractedClip
    features: ClipFeatures
    instances: list[Instance]


class Shot:
    """The frames of one shot, counted through its clips."""

    def __init__(self, window: Sequence[ClipInstances], shot: int) -> None:
        numbers = [number for number, found in enumerate(window) if found.clip.shot == shot]
        self.frames = [(number, at) for number in numbers for at in range(len(window[number].clip.frames))]
        self.propagator = MaskFollower([window[number].clip.preview.images[at] for number, at in self.frames])

    def by_place(self, masks: dict[int, Masks]) -> Masks:
        placed: Masks = {}
        for place, (number, at) in enumerate(self.frames):
            if at in masks.get(number, {}):
                placed[place] = masks[number][at]
        return placed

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
    colours: Colours
    confidence: float
    instances: dict[int, Instance] = field(default_factory=dict)  # none for what only the sentence has found
    label: str | None = None  # the detector's

    @cached_property
    def frames(self) -> list[tuple[int, int]]:
        return [(number, at) for number, masks in self.masks.items() for at in masks]

    @cached_property
    def presence(self) -> float:
        """Returns the share of the window's frames on which it is seen."""
        seen = {(number, at) for number, instance in self.instances.items() for at in instance.boxes_px}
        return len(seen.union(self.frames)) / sum(len(found.clip.frames) for found in self.window)

    @cached_property
    def crops(self) -> list[tuple[PatchFeatures, np.ndarray]]:
        """Returns crops from all over its time, each with its mask."""
        runs = np.array_split(np.array(self.frames), min(GROUNDING.crops, len(self.frames)))
        crops = []
        for run in runs:
            number = int(run[len(run) // 2, 0])
            positions = run[run[:, 0] == number, 1].tolist()
            masks = {at: self.masks[number][at] for at in positions}
            crop = self.crop_of(number, masks)
            crops.append((crop, masks[crop.position]))
        return crops

    def crop_of(self, number: int, masks: Masks) -> PatchFeatures:
        features = self.window[number].features
        existing = features.crops_of(masks)
        if existing:
            return existing[0]
        position = clearest(masks)
        return features.crop(position, masks[position])

    @cached_property
    def appearance(self) -> np.ndarray:
        mean = np.mean([crop.embedding(mask) for crop, mask in self.crops], axis=0)
        return mean / np.linalg.norm(mean)

    @cached_property
    def patches(self) -> np.ndarray:
        """Returns the (n, E) embeddings of the patches that it covers."""
        covered = []
        for crop, mask in self.crops:
            cover = crop.cover(mask)
            covered.append(crop.patches[cover >= cover.max() / 2])
        return np.concatenate(covered)

    @cached_property
    def place(self) -> np.ndarray:
        """Returns its mean centre, from -1 to 1 across and down."""
        masks = [self.masks[number][at] for number, at in self.frames]
        return np.mean([corners_of(mask).sum(axis=0) / mask.shape[::-1] - 1 for mask in masks], axis=0)

    @cached_property
    def area(self) -> float:
        return float(np.median([self.masks[number][at].mean() for number, at in self.frames]))


def found_candidates(window: Sequence[ClipInstances]) -> list[Candidate]:
    """Returns one for each tracked object, the likeliest first."""
    by_object: dict[int, dict[int, Instance]] = defaultdict(dict)
    for number, found in enumerate(window):
        for instance in found.instances:
            assert instance.track is not None
            by_object[instance.track.number][number] = instance

    candidates = []
    for instances in by_object.values():
        masks = {number: instance.masks for number, instance in instances.items()}
        colours = reduce(add, [Colours.of(window[number].clip.preview.images, own) for number, own in masks.items()])
        confidences = [instance.confidence for instance in instances.values()]
        confidence = max(1e-6, float(np.average(confidences, weights=[len(own) for own in masks.values()])))
        first = next(iter(instances.values()))
        label = likeliest_mover(first.labels) if first.is_mover else likeliest(first.labels)
        candidates.append(Candidate(window, masks, colours, confidence, instances, label))
    return sorted(candidates, key=lambda candidate: -candidate.confidence * candidate.presence)
