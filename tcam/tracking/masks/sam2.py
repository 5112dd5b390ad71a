"""Masks from SAM 2. It is prompted on a few keyframes of the source, and its masks are carried between them."""

from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np
from torch import Tensor

from tcam.config.settings import Settings
from tcam.errors import BadVideoError
from tcam.models.sam2 import Sam2Model
from tcam.tracking.masks.config import OUTLINE, SAM2
from tcam.tracking.masks.from_boxes import box_masks
from tcam.tracking.masks.prompts import assemble, best_in_box, spread_points
from tcam.tracking.masks.propagation import MaskPropagator
from tcam.tracking.masks.regions import Refine, Region, corners_of, window_around, without_specks
from tcam.tracking.masks.snapping import decide
from tcam.types import Boxes, ExtractedClip, Masks, Row, Window
from tcam.video.isolated import DecoderProcess
from tcam.video.stills import read_stills


class Sam2Masks:
    def __init__(self, settings: Settings, device: str) -> None:
        self.model = Sam2Model(settings.mask_weights, settings.mask_input_px, device)
        self.settings = settings
        self.decoder = DecoderProcess()

    def fetch(self) -> str:
        return self.model.fetch()

    def for_video(self, video: Row) -> Refine:
        current: _Clip | None = None

        def refine(clip: ExtractedClip, masks: Masks, boxes_px: Boxes) -> dict[int, Region]:
            nonlocal current
            if current is None or current.clip is not clip:
                current = _Clip(self, video, clip)
            return current.refine(masks, boxes_px)

        return refine


class _Clip:
    """Keeps the frames, their encodings and the flow, which all movers of a clip share."""

    def __init__(self, refiner: Sam2Masks, video: Row, clip: ExtractedClip) -> None:
        self.clip = clip
        self._refiner = refiner
        self._video = video
        frames = len(clip.frames)
        duration_s = clip.end_s - clip.field.times_s[0]
        count = int(np.clip(round(duration_s / max(refiner.settings.mask_keyframe_s, 1e-3)), 1, frames))
        self._keyframes = ((np.arange(count) + 0.5) / count * frames).astype(int).tolist()
        self._propagator = MaskPropagator(list(clip.preview.images))
        self._encoded: dict[int, list[tuple[Window, list[Tensor]]]] = {at: [] for at in self._keyframes}

    def refine(self, masks: Masks, boxes_px: Boxes) -> dict[int, Region]:
        boxed = box_masks(self.clip, {at: boxes_px[at] for at in self._keyframes if at in boxes_px})
        boxed = {at: box | masks.get(at, 0) for at, box in boxed.items()}  # with whatever the object carries
        found = {at: self._segment(at, masks[at], boxed.get(at)) for at in self._keyframes if at in masks}
        known = {at: mask for at, mask in found.items() if mask.any()}
        wanted = [at for at in masks if at not in known]
        if known and wanted:
            for at, logits in self._propagator.between(known, wanted).items():
                mask = decide(logits)
                if mask.any():
                    known[at] = without_specks(mask)
        size = self.clip.field.size
        return {at: Region.of(known[at], size, "sam2") if at in known else Region.of(masks[at], size) for at in masks}

    def _segment(self, at: int, rough: np.ndarray, box: np.ndarray | None) -> np.ndarray:
        """Returns the object's mask on a keyframe. `box` is the detector's, as a mask."""
        window, encoded = self._encode(at, rough if box is None else box)
        mask = np.zeros_like(rough)
        rough = np.ascontiguousarray(rough[window])
        if box is None:
            mask[window] = assemble(rough, list(self._propose(encoded, rough)))
        else:
            corners = corners_of(np.ascontiguousarray(box[window]))
            points = spread_points(rough, SAM2.points)
            logits = self._refiner.model.propose(encoded, rough.shape[::-1], points[None], corners)
            mask[window] = best_in_box(rough, corners, logits)
        return mask

    def _propose(self, encoded: list[Tensor], rough: np.ndarray) -> Iterator[np.ndarray]:
        """Yields proposals for the whole, and for each piece that it may be made of."""
        points = spread_points(rough, SAM2.points)
        size = rough.shape[::-1]
        propose = self._refiner.model.propose
        yield propose(encoded, size, points[None], corners_of(rough))
        yield propose(encoded, size, points[None], None)
        yield propose(encoded, size, points[:, None], None)

    def _encode(self, at: int, mask: np.ndarray) -> tuple[Window, list[Tensor]]:
        """A crop gives a small mover more pixels than the whole picture would at four times the cost."""
        side_px = np.ptp(corners_of(mask), axis=0).max()
        needed = window_around(mask, SAM2.margin_px // 2)
        wanted = window_around(mask, round(OUTLINE.margin_sides * side_px) + SAM2.margin_px)
        for window, encoded in self._encoded[at]:
            sides = zip(window, needed, strict=True)
            holds = all(ours.start <= theirs.start and theirs.stop <= ours.stop for ours, theirs in sides)
            if holds and mask[wanted].size > SAM2.reuse_area_share * mask[window].size:
                return window, encoded
        image = self._source[at]
        scales = np.divide(image.shape[:2], mask.shape)
        sides = zip(wanted, scales, strict=True)
        crop = image[*(slice(round(side.start * scale), round(side.stop * scale)) for side, scale in sides)]
        self._encoded[at].append((wanted, self._refiner.model.encode(crop)))
        return self._encoded[at][-1]

    @cached_property
    def _source(self) -> dict[int, np.ndarray]:
        settings = self._refiner.settings
        preview = self.clip.preview
        times_s = self.clip.field.times_s[self._keyframes].tolist()
        arguments = self._video["uri"], settings.folder_fps, self._video["stream"] or 0, times_s
        stills = self._refiner.decoder.stream(settings.decode_timeout_s, read_stills, *arguments)
        images = dict(zip(self._keyframes, stills, strict=True))
        for at, image in images.items():
            small = cv2.resize(image, preview.size, interpolation=cv2.INTER_AREA)
            if cv2.absdiff(small, preview.images[at]).mean() > SAM2.changed_levels:
                raise BadVideoError("the file has changed since it was extracted")
        return images
