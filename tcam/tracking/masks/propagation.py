"""Carries masks along the optical flow to frames that have none."""

from collections.abc import Sequence

import cv2
import numpy as np

from tcam.models.points.flow import MIN_FLOW_SIDE, new_flow
from tcam.tracking.masks.config import OUTLINE
from tcam.tracking.masks.regions import depth_inside, window_around
from tcam.tracking.masks.snapping import colour_codes, colour_evidence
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
                logits = mask_logits(mask)
                at = start + way
                while min(wanted) <= at <= max(wanted) and at not in known:
                    logits = self._step(logits, at - way, at)
                    if at in sums:
                        distance = abs(at - start)
                        sums[at] = sums[at] + logits / distance
                        weights[at] += 1 / distance
                    at += way
        colours = self._colours(known)
        return {at: sums[at] / weights[at] + self._by_colour(colours, at) for at in wanted if weights[at]}

    def _colours(self, known: Masks) -> np.ndarray:
        windows = {}
        for at, mask in known.items():
            windows[at] = window_around(mask, 2 + round(OUTLINE.margin_sides * np.count_nonzero(mask) ** 0.5))
        codes = [colour_codes(self._images[at][window]) for at, window in windows.items()]
        return colour_evidence(codes, [known[at][window] for at, window in windows.items()])

    def _by_colour(self, colours: np.ndarray, at: int) -> np.ndarray:
        return colours[colour_codes(self._images[at])]

    def _step(self, logits: np.ndarray, source: int, target: int) -> np.ndarray:
        if (source, target) not in self._sources:
            if len(self._sources) >= FLOWS_KEPT:
                del self._sources[next(iter(self._sources))]
            self._sources[source, target] = self._find_sources(source, target)
        return cv2.remap(logits, self._sources[source, target], None, cv2.INTER_LINEAR, borderValue=-OUTLINE.max_logits)

    def _find_sources(self, source: int, target: int) -> np.ndarray:
        """Returns (height, width, 2): where each pixel of the target was."""
        height, width, _ = self._images[target].shape
        greys = (cv2.cvtColor(self._images[at], cv2.COLOR_RGB2GRAY) for at in (target, source))
        padding = (0, max(0, MIN_FLOW_SIDE - height)), (0, max(0, MIN_FLOW_SIDE - width))
        flow = self._flow.calc(*(np.pad(grey, padding) for grey in greys), None)[:height, :width]  # type: ignore[call-overload]
        return flow + np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)


def mask_logits(mask: np.ndarray) -> np.ndarray:
    return (depth_inside(mask) / OUTLINE.edge_px).clip(-OUTLINE.max_logits, OUTLINE.max_logits)
