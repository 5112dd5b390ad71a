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
from tcam.tracking.masks.from_tracks import tracks_under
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

    @classmethod
    def during(cls, clip: ExtractedClip, regions: dict[int, Region], start_s: float, end_s: float) -> "Outlined":
        """Takes a stored object's regions, and the span in which the sentence holds."""
        masks = {at: region.decode() for at, region in regions.items()}
        tracks = tracks_under(clip, masks)
        shown = ((start_s <= clip.field.times_s) & (clip.field.times_s < end_s)).astype(float)
        return cls(clip, Grounding(tracks=tracks, relevance=np.ones(len(tracks)), shown=shown, masks=masks), regions)

    def on(self, frames: np.ndarray) -> dict[int, Region]:
        """Returns the object's region on those of these source frames that have one."""
        regions = {}
        for frame in frames.tolist():
            region = region_on(self.clip, self.grounding.tracks, self.regions, frame)
            if region:
                regions[frame] = region
        return regions

    def shown(self, frames: np.ndarray) -> np.ndarray:
        """Returns how likely the sentence is to hold on each of these source frames."""
        return np.interp(frames, self.clip.frames, self.grounding.shown)


class MaskPrediction:
    """The masks that a sentence refers to, scored with J and F."""

    def __init__(self, video: LabelledVideo, expression: ReferringExpression, export: str | None) -> None:
        self.video = video
        self.expression = expression
        self._export = export
        self._regions: dict[int, Region] = {}  # of the frames that are not scored yet
        self._frame_scores: list[tuple[float, float]] = []  # J and F
        # For each labelled object, its pixels in common with the prediction and in either, over all frames.
        self._intersections: Counter[str] = Counter()
        self._unions: Counter[str] = Counter()

    def add(self, clip: ExtractedClip, source: range, found: Outlined | None) -> None:
        """Takes what was found in a clip, which covers the source frames `source`."""
        if not found:
            return
        frames = among(self.expression.frames, source)
        # A scorer that outlines an object knows when it is in sight, whether or not the sentence holds.
        if not found.grounding.masks:
            frames = frames[found.shown(frames) >= 0.5]
        self._regions |= found.on(frames)

    def score_frame(self, frame: int, truth: Truth) -> None:
        """Scores and exports one frame. This is apart from `add`, so that all sentences share the decoded truth."""
        masks, void = truth
        predicted = np.zeros_like(void)
        region = self._regions.pop(frame, None)
        if region:
            predicted = cv2.resize(region.decode() * 255, void.shape[::-1]) > 127
        if self._export:
            self._write_mask(frame, predicted)
        if self.expression.objects is None:
            return

        predicted &= ~void
        true = union_of(masks, self.expression.objects, void)
        self._frame_scores.append((region_similarity(true, predicted), contour_accuracy(true, predicted)))
        predicted_area = int(np.count_nonzero(predicted))
        for name in self.video.masks:
            self._unions[name] += predicted_area
            if name in masks:
                intersection = int(np.count_nonzero(masks[name] & predicted))
                self._intersections[name] += intersection
                self._unions[name] += int(np.count_nonzero(masks[name])) - intersection

    def figures(self) -> dict[str, float]:
        if not self._frame_scores:
            return {}
        j, f = np.mean(self._frame_scores, axis=0).tolist()
        figures = {"J": j, "F": f, "JF": (j + f) / 2}
        objects = self.expression.objects or ()
        if len(objects) == 1 and len(self.video.masks) > 1:
            # The pick is right if the prediction overlaps the sentence's object more than any other.
            overlaps = {name: self._intersections[name] / max(1, self._unions[name]) for name in self.video.masks}
            own_overlap = overlaps.pop(objects[0])
            figures["pick"] = float(own_overlap > max(overlaps.values()))
            figures["pick_chance"] = 1 / len(self.video.masks)
        return figures

    def _write_mask(self, frame: int, mask: np.ndarray) -> None:
        buffer = BytesIO()
        Image.fromarray(mask.astype(np.uint8) * 255).save(buffer, "PNG", compress_level=3)
        name = self.video.frame_names.get(frame, f"{frame:05d}")
        write_bytes(f"{self._export}/{self.video.name}/{self.expression.name}/{name}.png", buffer.getvalue())


class TubePrediction:
    """The span and the boxes that a sentence refers to, scored with vIoU and tIoU."""

    def __init__(self, video: LabelledVideo, expression: ReferringExpression, export: str | None) -> None:
        assert expression.tube is not None
        self.video = video
        self.expression = expression
        self._tube = expression.tube
        self._export = export
        self._frames: list[int] = []
        self._likelihood: list[float] = []
        self._boxes: dict[int, tuple[float, ...]] = {}
        self._size = (1, 1)

    def add(self, clip: ExtractedClip, source: range, found: Outlined | None) -> None:
        frames = among(self._tube.window or source, source)
        self._size = clip.field.size
        self._frames += frames.tolist()
        if not found:
            self._likelihood += [0] * len(frames)
            return
        self._likelihood += found.shown(frames).tolist()
        for frame, region in found.on(frames).items():
            self._boxes[frame] = region.box_px

    def figures(self) -> dict[str, float]:
        span, boxes = self._decode()
        if self._export:
            tube = {"first_frame": span.start, "boxes": boxes.round(1).tolist()}
            write_bytes(f"{self._export}/{self.video.name}/{self.expression.name}.json", json.dumps(tube).encode())
        truth = range(self.expression.frames[0], self.expression.frames[-1] + 1)
        overlap = tube_iou(truth, self._tube.boxes_px(*self._size), span, boxes)
        return {
            "m_vIoU": overlap,
            "m_tIoU": temporal_iou(truth, span),
            "vIoU@0.3": float(overlap > 0.3),
            "vIoU@0.5": float(overlap > 0.5),
        }

    def _decode(self) -> tuple[range, np.ndarray]:
        """Returns the likeliest span and its boxes. A frame with no box of its own gets one from its neighbours."""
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
