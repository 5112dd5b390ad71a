"""Lets one picture stand for the frames in which nothing changes, so that they are decoded but never converted.

There is a batch for each tracked frame, and only its last frame is looked at. A batch in which something has changed
keeps its own pictures. So do those around two changes in quick succession, since a slow mover does not change each one.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from tcam.video.changes import Reference
from tcam.video.config import HOLDING
from tcam.video.types import Frame

Shrink = Callable[[np.ndarray], np.ndarray]  # to the size of a tracked frame


@dataclass
class _Batch:
    frames: list[Frame]
    keeps_pictures: bool


def hold_unchanged(frames: Iterable[Frame], shrink: Shrink, fps: float) -> Iterator[Frame]:
    """Yields a frame for each one given. Where nothing changes, its image is the very array of the frame before."""
    held = None
    for batch in _with_lead_in(_judged(_batches(frames, fps), shrink)):
        for frame in batch.frames:
            if batch.keeps_pictures or held is None:
                held = frame.image
            yield Frame(frame.time_s, held)


def _batches(frames: Iterable[Frame], fps: float) -> Iterator[list[Frame]]:
    batch: list[Frame] = []
    for frame in frames:
        if batch and (tick_of(frame, fps) != tick_of(batch[0], fps) or len(batch) == HOLDING.batch_frames):
            yield batch
            batch = []
        batch.append(frame)
    if batch:
        yield batch


def tick_of(frame: Frame, fps: float) -> int:
    """Numbers the intervals of 1/`fps`. The quarter keeps timestamps that were rounded down in the right one."""
    return math.floor(frame.time_s * fps + 0.25)


def _judged(batches: Iterable[list[Frame]], shrink: Shrink) -> Iterator[tuple[_Batch, bool]]:
    """Yields each batch, and whether something is in motion there."""
    scene = None
    changed_s = -math.inf
    moved_s = -math.inf
    for frames in batches:
        scene = scene or _Scene(shrink(frames[0].image))
        last = shrink(frames[-1].image)
        has_changed = scene.differs_from(last)
        if has_changed:
            scene = _Scene(last)
            if frames[0].time_s - changed_s <= HOLDING.near_s:
                moved_s = frames[-1].time_s
            changed_s = frames[-1].time_s
        in_motion = frames[0].time_s - moved_s <= HOLDING.lead_out_s
        yield _Batch(frames, keeps_pictures=has_changed or in_motion), in_motion


def _with_lead_in(judged: Iterable[tuple[_Batch, bool]]) -> Iterator[_Batch]:
    """Delays the batches, so that those in which a motion begins unnoticed can still keep their pictures."""
    waiting: deque[_Batch] = deque()
    for batch, in_motion in judged:
        waiting.append(batch)
        if in_motion:
            while waiting:
                waiting[0].keeps_pictures = True
                yield waiting.popleft()
        elif len(waiting) > HOLDING.lead_in_batches:
            yield waiting.popleft()
    yield from waiting


class _Scene:
    """The picture at the last change. Comparing with it, and not with the last batch, lets slow changes add up."""

    def __init__(self, image: np.ndarray) -> None:
        self._reference = Reference(image)
        self._colour = np.array(cv2.mean(image))

    def differs_from(self, image: np.ndarray) -> bool:
        is_in_other_light = np.abs(cv2.mean(image) - self._colour).max() > HOLDING.light_levels
        return bool(is_in_other_light or self._reference.changed_share(image))
