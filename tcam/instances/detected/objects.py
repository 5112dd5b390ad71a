"""The detections of one object in a clip, and its box on the frames between and around them."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise
from operator import add

import numpy as np

from tcam import boxes
from tcam.instances.detected.config import LINKING
from tcam.instances.detected.trajectories import State
from tcam.models.points.boxes import BoxPropagator
from tcam.models.points.texture import box_correlation
from tcam.tracking.masks.colours import ColourHistogram
from tcam.types import Boxes, ExtractedClip


@dataclass(frozen=True, eq=False)
class Detection:
    position: int
    box_px: np.ndarray
    label: str | None
    score: float
    histogram: ColourHistogram


@dataclass(frozen=True, eq=False)
class DetectedObject:
    detections: list[Detection]  # in order
    clip: ExtractedClip
    propagator: BoxPropagator
    followed: tuple[int, ...] = ()  # positions beyond its detections, up to which its tracks show it

    @property
    def score(self) -> float:
        return sum(each.score for each in self.detections)

    @cached_property
    def labels(self) -> Counter[str]:
        return sum((Counter({each.label: each.score}) for each in self.detections if each.label), Counter[str]())

    @property
    def label(self) -> str | None:
        return max(self.labels, key=self.labels.__getitem__, default=None)

    @cached_property
    def path(self) -> Boxes:
        """Beyond its detections, a box goes on halfway to the next frame that was searched, or to the clip's end."""
        first, last, field = self.detections[0], self.detections[-1], self.clip.field
        start = max([0, *((at + first.position + 1) // 2 for at in self.clip.detections if at < first.position)])
        stop = min(
            [len(field.camera), *((at + last.position) // 2 for at in self.clip.detections if at > last.position)]
        )
        start, stop = min([start, *self.followed]), max([stop, *self.followed])
        path = {each.position: each.box_px for each in self.detections}
        for before, after in pairwise(self.detections):
            path |= dict(enumerate(self._between(before, after), before.position))
        for origin, limit, way in ((first, start, -1), (last, stop, 1)):
            carried = self._beyond(self.detections[::-way], limit)
            shown = boxes.share_inside(carried, np.array([0, 0, *field.size])) > LINKING.min_visible_share
            carried = carried[np.logical_and.accumulate(shown)]
            path |= {origin.position + way * step: box for step, box in enumerate(carried)}
        return {at: boxes.clipped(path[at], field.size) for at in sorted(path)}

    @cached_property
    def shown(self) -> Boxes:
        """Its path without the stretches in which it is hidden: neither detected nor followed by its tracks."""
        hidden = set[int]()
        for before, after in pairwise(self.detections):
            missed = [at for at in self.clip.detections if before.position < at < after.position]
            if missed and not self._is_followed(before, after):
                hidden.update(range((before.position + missed[0]) // 2 + 1, (missed[-1] + after.position + 1) // 2))
        return {at: box for at, box in self.path.items() if at not in hidden}

    @cached_property
    def stays(self) -> bool:
        """The place of its first detection looks the same at its last, or else on the nearest searched frame."""
        first, later = self.detections[0], self.detections[-1].position
        if later == first.position:
            others = (at for at in self.clip.detections if at != later)
            later = min(others, key=lambda at: abs(at - first.position - 0.5), default=later)
        place = self.propagator.by_camera(first.box_px, first.position, later)[-1]
        return box_correlation(self.clip, (first.position, first.box_px), (later, place)) > LINKING.same_correlation

    def state(self, way: int) -> State:
        """At its start for 1, and at its end for -1."""
        path = {each.position: each.box_px for each in self.detections}
        if len(path) == 1:  # tracks or the scene then give its velocity, unless it has gone and they do not show where
            is_known = (
                self.stays or not self.propagator.camera_is_fixed or self.propagator.follows(*next(iter(path.items())))
            )
            path = self.path if is_known else path
        times_s, corners = self.clip.field.times_s[list(path)], np.array(list(path.values()))
        histogram = reduce(add, (each.histogram for each in self.detections))
        return State.at(times_s[::way], corners[::way], self.label, histogram)

    def _is_followed(self, start: Detection, stop: Detection) -> bool:
        carried = self.propagator.by_tracks(start.box_px, start.position, stop.position)[-1]
        return bool(boxes.iou(carried, stop.box_px) >= LINKING.followed_iou)

    def _between(self, first: Detection, last: Detection) -> np.ndarray:
        """Along its tracks if they lead to the later detection, and else straight. The path is bent to end on it."""
        path = self.propagator.by_tracks(first.box_px, first.position, last.position)
        straight = self.propagator.by_camera(first.box_px, first.position, last.position)
        if boxes.iou(path[-1], last.box_px) < max(LINKING.followed_iou, boxes.iou(straight[-1], last.box_px)):
            path = straight
        times_s = self.clip.field.times_s[first.position : last.position + 1]
        return path + (last.box_px - path[-1]) * ((times_s - times_s[0]) / np.ptp(times_s))[:, None]

    def _beyond(self, inward: list[Detection], limit: int) -> np.ndarray:
        """From the first of these. It goes straight on where the tracks have not kept up with the next."""
        end, near, times_s = inward[0], inward[:2][-1], self.clip.field.times_s
        if self._is_followed(end, near):
            return self.propagator.by_tracks(end.box_px, end.position, limit)
        positions = np.linspace(end.position, limit, abs(limit - end.position) + 1).round().astype(int)
        progress = (times_s[positions] - times_s[end.position]) / (times_s[end.position] - times_s[near.position])
        return end.box_px + progress[:, None] * np.tile(boxes.centres(end.box_px - near.box_px), 2)
