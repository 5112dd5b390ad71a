"""A sentence's masks or its tube, built up a clip at a time and scored against one expression's truth."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from tcam.datasets.labels import LabelledVideo, ReferringExpression, union_of
from tcam.evaluation.metrics.masks import contour_accuracy, region_similarity
from tcam.evaluation.metrics.tubes import temporal_iou, tube_iou
from tcam.grounding.scorer import Grounding
from tcam.io.storage import write_bytes
from tcam.paper.outputs import among, best_span, region_on
from tcam.tracking.masks.regions import Refine, Region
from tcam.types import ExtractedClip

Truth = tuple[dict[str, np.ndarray], np.ndarray]  # as `LabelledVideo.masks_on` gives it


@dataclass(frozen=True)
class Outlined:
    """What a sentence refers to in one clip."""

    clip: ExtractedClip
    grounding: Grounding
    regions: dict[int, Region]

    @classmethod
    def of(cls, clip: ExtractedClip, grounding: Grounding, refine: Refine) -> "Outlined":
        return cls(clip, grounding, refine(clip, grounding.masks_in(clip), grounding.boxes_px))

    def on(self, frames: np.ndarray) -> dict[int, Region]:
        found = {frame: region_on(self.clip, self.grounding.tracks, self.regions, frame) for frame in frames.tolist()}
        return {frame: region for frame, region in found.items() if region}

    def shown(self, frames: np.ndarray) -> np.ndarray:
        return np.interp(frames, self.clip.frames, self.grounding.shown)


class MaskPrediction:
    def __init__(self, video: LabelledVideo, expression: ReferringExpression, export: str | None) -> None:
        self.video, self.expression, self._export = video, expression, export
        self._regions: dict[int, Region] = {}
        self._frames: list[tuple[float, float]] = []
        self._shared: Counter[str] = Counter()
        self._joint: Counter[str] = Counter()

    def add(self, clip: ExtractedClip, source: range, found: Outlined | None) -> None:
        frames = among(self.expression.frames, source)
        if found:  # a scorer that outlines an object knows when it is in sight, whether or not the sentence holds
            self._regions |= found.on(frames if found.grounding.masks else frames[found.shown(frames) >= 0.5])

    def score_frame(self, frame: int, truth: Truth) -> None:
        """Apart from `add`, so that a frame's truth is decoded once for all sentences."""
        masks, void = truth
        predicted = np.zeros_like(void)
        if region := self._regions.pop(frame, None):
            predicted = cv2.resize(region.decode() * 255, void.shape[::-1]) > 127
        if self._export:
            Image.fromarray(predicted.astype(np.uint8) * 255).save(buffer := BytesIO(), "PNG", compress_level=3)
            name = self.video.frame_names.get(frame, f"{frame:05d}")
            write_bytes(f"{self._export}/{self.video.name}/{self.expression.name}/{name}.png", buffer.getvalue())
        if self.expression.objects is None:
            return
        predicted &= ~void
        true = union_of(masks, self.expression.objects, void)
        self._frames.append((region_similarity(true, predicted), contour_accuracy(true, predicted)))
        area = np.count_nonzero(predicted)
        for name in self.video.masks:
            shared = np.count_nonzero(masks[name] & predicted) if name in masks else 0
            self._shared[name] += int(shared)
            self._joint[name] += int(area + np.count_nonzero(masks.get(name, 0)) - shared)

    def figures(self) -> dict[str, float]:
        if not self._frames:
            return {}
        j, f = np.mean(self._frames, axis=0).tolist()
        figures = {"J": j, "F": f, "JF": (j + f) / 2}
        if len(self.expression.objects or ()) == 1 and len(self.video.masks) > 1:
            overlaps = {name: self._shared[name] / max(1, self._joint[name]) for name in self.video.masks}
            own = overlaps.pop(next(iter(self.expression.objects or ())))
            figures |= {"pick": float(own > max(overlaps.values())), "pick_chance": 1 / len(self.video.masks)}
        return figures


class TubePrediction:
    def __init__(self, video: LabelledVideo, expression: ReferringExpression, export: str | None) -> None:
        assert expression.tube is not None
        self.video, self.expression, self._tube, self._export = video, expression, expression.tube, export
        self._frames: list[int] = []
        self._likelihood: list[float] = []
        self._boxes: dict[int, tuple[float, ...]] = {}
        self._size = (1, 1)

    def add(self, clip: ExtractedClip, source: range, found: Outlined | None) -> None:
        frames = among(self._tube.window or source, source)
        self._size = clip.field.size
        self._frames += frames.tolist()
        self._likelihood += (found.shown(frames) * found.grounding.weight).tolist() if found else [0] * len(frames)
        self._boxes |= {frame: region.box_px for frame, region in found.on(frames).items()} if found else {}

    def figures(self) -> dict[str, float]:
        span, boxes = self._decode()
        if self._export:
            tube = {"first_frame": span.start, "boxes": boxes.round(1).tolist()}
            write_bytes(f"{self._export}/{self.video.name}/{self.expression.name}.json", json.dumps(tube).encode())
        truth = range(self.expression.frames[0], self.expression.frames[-1] + 1)
        overlap = tube_iou(truth, self._tube.boxes_px(*self._size), span, boxes)
        passed = {f"vIoU@{level}": float(overlap > level) for level in (0.3, 0.5)}
        return {"m_vIoU": overlap, "m_tIoU": temporal_iou(truth, span)} | passed

    def _decode(self) -> tuple[range, np.ndarray]:
        """A frame on which the tracks give no box gets one from its neighbours."""
        if not self._boxes:
            return range(0), np.zeros((0, 4))
        places = best_span(np.array(self._likelihood))
        span = range(self._frames[places.start], self._frames[places.stop - 1] + 1)
        sides = np.array(list(self._boxes.values())).T
        return span, np.column_stack([np.interp(span, list(self._boxes), side) for side in sides])


Prediction = MaskPrediction | TubePrediction


def kind_of_prediction(
    expression: ReferringExpression,
) -> Callable[[LabelledVideo, ReferringExpression, str | None], Prediction]:
    return MaskPrediction if expression.tube is None else TubePrediction
