"""What a sentence can refer to in a run of clips: each mover, followed from clip to clip."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tcam.discovery.colours import Palette
from tcam.discovery.entities import Entity
from tcam.discovery.linking import Linker
from tcam.discovery.looks import Look, Looks, clearest
from tcam.discovery.spotting import Spotted, Spotter
from tcam.extraction import ExtractedClip
from tcam.regions.carrying import Carrier
from tcam.regions.makers import as_tracked
from tcam.regions.masks import Masks, corners_of, merged

MAX_THINGS = 10
CLOSE_LOOKS = 3  # for each


@dataclass(frozen=True)
class Scene:
    clip: ExtractedClip
    looks: Looks
    spotted: list[Spotted]


class Film:
    """The frames of one shot, counted through its scenes."""

    def __init__(self, scenes: Sequence[Scene], shot: int) -> None:
        numbers = [number for number, scene in enumerate(scenes) if scene.clip.shot == shot]
        self.frames = [(number, at) for number in numbers for at in range(len(scenes[number].clip.frames))]
        self.carrier = Carrier([scenes[number].clip.preview.images[at] for number, at in self.frames])

    def by_place(self, masks: dict[int, Masks]) -> Masks:
        return {
            place: masks[number][at] for place, (number, at) in enumerate(self.frames) if at in masks.get(number, {})
        }

    def by_scene(self, masks: Masks) -> dict[int, Masks]:
        scenes: dict[int, Masks] = {}
        for place, mask in masks.items():
            number, at = self.frames[place]
            scenes.setdefault(number, {})[at] = mask
        return scenes


@dataclass(frozen=True, eq=False)
class Thing:
    scenes: Sequence[Scene]
    masks: dict[int, Masks]  # by the number of the scene
    palette: Palette
    trust: float
    spotted: dict[int, list[Spotted]] = field(default_factory=dict)  # none for what stands still

    @cached_property
    def frames(self) -> list[tuple[int, int]]:
        return [(number, at) for number, masks in self.masks.items() for at in masks]

    @cached_property
    def views(self) -> list[tuple[Look, np.ndarray]]:
        """Crops from all over its time, each with its mask."""
        runs = np.array_split(np.array(self.frames), min(CLOSE_LOOKS, len(self.frames)))
        numbers = [int(run[len(run) // 2, 0]) for run in runs]
        parts = [
            {at: self.masks[n][at] for at in run[run[:, 0] == n, 1].tolist()}
            for n, run in zip(numbers, runs, strict=True)
        ]
        looks = [self.close_look(number, part) for number, part in zip(numbers, parts, strict=True)]
        return [(look, part[look.position]) for look, part in zip(looks, parts, strict=True)]

    def close_look(self, number: int, masks: Masks) -> Look:
        looks = self.scenes[number].looks
        return next(iter(looks.crops_of(masks)), None) or looks.crop(at := clearest(masks), masks[at])

    @cached_property
    def appearance(self) -> np.ndarray:
        mean = np.mean([look.embedding(mask) for look, mask in self.views], axis=0)
        return mean / np.linalg.norm(mean)

    @cached_property
    def patches(self) -> np.ndarray:
        """(n, E) of those that it covers."""
        covers = [look.cover(mask) for look, mask in self.views]
        return np.concatenate(
            [look.patches[cover >= cover.max() / 2] for (look, _), cover in zip(self.views, covers, strict=True)]
        )

    @cached_property
    def place(self) -> np.ndarray:
        """Its mean centre, from -1 to 1 across and down."""
        masks = [self.masks[number][at] for number, at in self.frames]
        return np.mean([corners_of(mask).sum(axis=0) / mask.shape[::-1] - 1 for mask in masks], axis=0)

    @cached_property
    def area(self) -> float:
        return float(np.median([self.masks[number][at].mean() for number, at in self.frames]))


def movers_in(scenes: Sequence[Scene], spotter: Spotter) -> list[Thing]:
    """The surest and longest seen."""
    linker = Linker("")
    found: dict[Entity, dict[int, list[Spotted]]] = defaultdict(lambda: defaultdict(list))
    for number, scene in enumerate(scenes):
        sighted = {
            spotter.sighting(scene.clip, each, as_tracked(scene.clip, each.masks)): each for each in scene.spotted
        }
        for sighting, entity, _ in linker.link(list(sighted)):
            found[entity][number].append(sighted[sighting])
    things = []
    for entity, spotted in found.items():
        masks = {number: merged([each.masks for each in own]) for number, own in spotted.items()}
        trusts, lengths = zip(*((each.trust, len(each.masks)) for own in spotted.values() for each in own), strict=True)
        things.append(Thing(scenes, masks, entity.palette, float(np.average(trusts, weights=lengths)), dict(spotted)))
    return sorted(things, key=lambda thing: -thing.trust * len(thing.frames))[:MAX_THINGS]
