"""An entity's box on every tracked frame, also while it is briefly hidden."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np

from tcam.association.config import ASSOCIATION
from tcam.association.entities import Entity
from tcam.association.tracklets import Observation
from tcam.instances.detected.config import TRAJECTORY
from tcam.types import ExtractedClip


class Paths:
    def __init__(self) -> None:
        self._frames: list[tuple[int, float, int]] = []  # the number, the time and the shot of each recent one
        self._written: WeakKeyDictionary[Entity, Observation] = WeakKeyDictionary()

    def add_clip(self, clip: ExtractedClip) -> None:
        since_s = clip.field.times_s[0] - 2 * ASSOCIATION.look_back_s
        frames = zip(clip.frames.tolist(), clip.field.times_s.tolist(), strict=True)
        self._frames = [*(each for each in self._frames if each[1] > since_s), *((*each, clip.shot) for each in frames)]

    def take(self, entity: Entity) -> Iterator[tuple[int, float, np.ndarray]]:
        """The frame, the time and the box of each that has not been taken yet."""
        while entity.unwritten:
            now = entity.unwritten.popleft()
            if (before := self._written.get(entity)) and before.end_s < now.time_s < before.end_s + TRAJECTORY.hidden_s:
                yield from self._between(before, now)
            self._written[entity] = now
            yield now.frame, now.time_s, now.box_px

    def _between(self, before: Observation, after: Observation) -> Iterator[tuple[int, float, np.ndarray]]:
        frames = [each for each in self._frames if before.frame <= each[0] <= after.frame]
        for frame, time_s, _ in frames[1:-1] if frames[0][2] == frames[-1][2] else ():
            progress = (time_s - before.time_s) / (after.time_s - before.time_s)
            yield frame, time_s, before.box_px + progress * (after.box_px - before.box_px)
