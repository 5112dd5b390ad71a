"""Carries masks along the optical flow to frames that have none."""

from collections.abc import Sequence

import cv2
import numpy as np

from tcam.models.points.flow import MIN_FLOW_SIDE, new_flow
from tcam.tracking.masks.config import OUTLINE, PROPAGATION
from tcam.tracking.masks.regions import depth_inside, window_around, without_specks
from tcam.tracking.masks.snapping import colour_codes, colour_evidence, decide
from tcam.types import Masks

FLOWS_KEPT = 160


class MaskPropagator:
    def __init__(self, images: Sequence[np.ndarray]) -> None:
        """Takes the frames of one shot, in order."""
        self._images = images
        self._flow = new_flow()
        self._sources: dict[tuple[int, int], np.ndarray] = {}

    def between(self, known: Masks, wanted: Sequence[int]) -> dict[int, np.ndarray]:
        """Returns logits for each wanted position, from the known masks on either side. The nearer counts more."""
        sums = dict.fromkeys(wanted, np.float32(0))
        weights = dict.fromkeys(wanted, 0.0)
        for start, mask in known.items():
            for way in (1, -1):
                logits = _logits(mask)
                at = start + way
                while min(wanted) <= at <= max(wanted) and at not in known:
                    logits = self._step(logits, at - way, at)
                    if at in sums:
                        distance = abs(at - start)
                        sums[at] = sums[at] + logits / distance
                        weights[at] += 1 / distance
                    at += way
        colours = PROPAGATION.between_weight * self._colours(known)
        return {at: sums[at] / weights[at] + self._by_colour(colours, at) for at in wanted if weights[at]}

    def onward(self, known: Masks) -> Masks:
        """Returns masks also for the frames before, between and after, for as long as the object can be followed."""
        masks = dict(known)
        colours = PROPAGATION.onward_weight * self._colours(known)
        for way in (1, -1):
            for start in known:
                mask = known[start]
                at = start + way
                while 0 <= at < len(self._images) and at not in masks:
                    by_colour = self._by_colour(colours, at)
                    mask = decide(self._step(_logits(mask), at - way, at) + by_colour)
                    shrunk = np.count_nonzero(mask) < PROPAGATION.lost_area_share * np.count_nonzero(known[start])
                    if shrunk or by_colour[mask > 0].mean() < 0:
                        break
                    mask = without_specks(mask)
                    masks[at] = mask
                    at += way
        return dict(sorted(masks.items()))

    def share_out(self, masks: Masks, start: int, seeds: list[np.ndarray]) -> list[Masks]:
        """Divides the masks among the seeds, which lie in the one at `start`. Each pixel goes to the nearest."""
        shares: list[Masks] = [{} for _ in seeds]
        for way in (1, -1):
            depths = [depth_inside(seed) for seed in seeds]
            at = start
            while min(masks) <= at <= max(masks):
                if at in masks:
                    nearest = np.argmax(depths, axis=0)
                    near = np.max(depths, axis=0) > -PROPAGATION.margin_px
                    for number, share in enumerate(shares):
                        mask = masks[at] & near & (nearest == number)
                        if mask.any():
                            share[at] = without_specks(mask)
                            depths[number] = depth_inside(share[at])
                at += way
                if 0 <= at < len(self._images):
                    depths = [self._step(depth, at - way, at, -PROPAGATION.margin_px) for depth in depths]
        return [dict(sorted(share.items())) for share in shares]

    def _colours(self, known: Masks) -> np.ndarray:
        sampled = list(known)[:: max(1, len(known) // PROPAGATION.colour_frames)]
        windows = {at: window_around(known[at], PROPAGATION.margin_px) for at in sampled}
        codes = [colour_codes(self._images[at][window]) for at, window in windows.items()]
        return colour_evidence(codes, [known[at][window] for at, window in windows.items()])

    def _by_colour(self, colours: np.ndarray, at: int) -> np.ndarray:
        return colours[colour_codes(self._images[at])]

    def _step(self, logits: np.ndarray, source: int, target: int, outside: float = -OUTLINE.max_logits) -> np.ndarray:
        if (source, target) not in self._sources:
            if len(self._sources) >= FLOWS_KEPT:
                del self._sources[next(iter(self._sources))]
            self._sources[source, target] = self._find_sources(source, target)
        return cv2.remap(logits, self._sources[source, target], None, cv2.INTER_LINEAR, borderValue=outside)

    def _find_sources(self, source: int, target: int) -> np.ndarray:
        """Returns (height, width, 2): where each pixel of the target was."""
        height, width, _ = self._images[target].shape
        greys = (cv2.cvtColor(self._images[at], cv2.COLOR_RGB2GRAY) for at in (target, source))
        padding = (0, max(0, MIN_FLOW_SIDE - height)), (0, max(0, MIN_FLOW_SIDE - width))
        flow = self._flow.calc(*(np.pad(grey, padding) for grey in greys), None)[:height, :width]  # type: ignore[call-overload]
        return flow + np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)


def _logits(mask: np.ndarray) -> np.ndarray:
    return (depth_inside(mask) / PROPAGATION.slack_px).clip(-OUTLINE.max_logits, OUTLINE.max_logits)
