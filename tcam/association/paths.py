"""An entity's box on every tracked frame, also while it is briefly hidden, and without the detector's jitter."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from tcam import boxes
from tcam.association.config import ASSOCIATION
from tcam.association.entities import Entity
from tcam.association.tracklets import Observation
from tcam.instances.detected.config import TRAJECTORY
from tcam.types import ExtractedClip

TimedBox = tuple[int, float, np.ndarray]  # with its frame and its time
REACH_S = 3 * ASSOCIATION.jitter_s


@dataclass
class _Run:
    """The latest boxes of one unbroken path."""

    boxes: list[TimedBox] = field(default_factory=list)
    taken: int = 0  # the first so many only steady the others
    last: Observation | None = None

    def take(self, ends: bool) -> list[TimedBox]:
        if self.taken == len(self.boxes):
            return []
        frames, times_s, boxes_px = map(np.array, zip(*self.boxes, strict=True))
        stop = len(frames) if ends else max(self.taken, int(np.searchsorted(times_s, times_s[-1] - REACH_S)))
        rows = list(zip(frames.tolist(), times_s.tolist(), steadied(times_s, boxes_px), strict=True))[self.taken : stop]
        kept = stop if ends else int(np.searchsorted(times_s, times_s[stop] - REACH_S))
        self.boxes, self.taken = self.boxes[kept:], stop - kept
        return rows


class Paths:
    def __init__(self) -> None:
        self._shots: dict[tuple[int, float], int] = {}  # of each recent frame, by its number and its time
        self._runs: WeakKeyDictionary[Entity, _Run] = WeakKeyDictionary()

    def add_clip(self, clip: ExtractedClip) -> None:
        since_s = clip.field.times_s[0] - 2 * ASSOCIATION.look_back_s
        self._shots = {frame: shot for frame, shot in self._shots.items() if frame[1] > since_s}
        self._shots |= dict.fromkeys(zip(clip.frames.tolist(), clip.field.times_s.tolist(), strict=True), clip.shot)

    def take(self, entity: Entity, has_ended: bool = False) -> Iterator[TimedBox]:
        """Those that have not been taken yet. The latest wait for what follows them, until the entity has ended."""
        run = self._runs.setdefault(entity, _Run())
        while entity.unwritten:
            before, now = run.last, entity.unwritten.popleft()
            if before and not self._goes_on(before, now):
                yield from run.take(ends=True)
            elif before and before.end_s < now.time_s:
                run.boxes += self._between(before, now)
            run.boxes.append((now.frame, now.time_s, now.box_px))
            run.last = now
        yield from run.take(has_ended)

    def _goes_on(self, before: Observation, after: Observation) -> bool:
        first, second = (self._shots.get((each.frame, each.time_s)) for each in (before, after))
        return first == second and after.time_s < before.end_s + TRAJECTORY.hidden_s

    def _between(self, before: Observation, after: Observation) -> Iterator[TimedBox]:
        for frame, time_s in (each for each in self._shots if before.frame < each[0] < after.frame):
            progress = (time_s - before.time_s) / (after.time_s - before.time_s)
            yield frame, time_s, before.box_px + progress * (after.box_px - before.box_px)


def steadied(times_s: np.ndarray, boxes_px: np.ndarray) -> np.ndarray:
    """Each box goes toward a line fitted to those around it, but no further than a detector errs, so a jump stays."""
    offsets_s = times_s - times_s[:, None]
    weights = np.exp(-((offsets_s / ASSOCIATION.jitter_s) ** 2) / 2) * (np.abs(offsets_s) <= REACH_S)
    first, second = ((weights * offsets_s**power).sum(axis=1, keepdims=True) for power in (1, 2))
    weights *= second + 1e-9 - offsets_s * first
    limits_px = ASSOCIATION.jitter_share * np.tile(boxes.sizes(boxes_px), 2)
    return boxes_px + (weights @ boxes_px / weights.sum(axis=1, keepdims=True) - boxes_px).clip(-limits_px, limits_px)
