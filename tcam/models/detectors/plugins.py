"""Detectors that other packages provide, as entry points in the group `tcam.detectors`."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from tcam.errors import TcamError
from tcam.models.plugins import find_plugin
from tcam.types import Detections, Images


class PluginDetector:
    """Adapts a function from one RGB picture to `supervision.Detections`. TCAM itself needs no supervision."""

    def __init__(self, name: str, weights: str | None, pixels: int, device: str) -> None:
        self.name = name
        self.weights = weights
        self.pixels = pixels
        self.device = device

    def fetch(self) -> Callable[..., Any]:
        return find_plugin("detector", self.name, built_in=["none", "transformers"])

    def detect(self, images: Images, pixels: int | None = None) -> list[Detections]:
        return [self._adapted(self._detect_one(image)) for image in images]

    @cached_property
    def _detect_one(self) -> Callable[[np.ndarray], Any]:
        return self.fetch()(weights=self.weights, device=self.device)

    def _adapted(self, found: Any) -> Detections:
        try:
            boxes_px = np.asarray(found.xyxy, np.float32).reshape(-1, 4)
            labels = np.asarray(found.data["class_name"] if len(boxes_px) else [], str)
            scores = np.asarray(found.confidence if len(boxes_px) else [], np.float32)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise self._refusal("no `xyxy`, `confidence` or `data['class_name']`") from error
        if not (labels.shape == scores.shape == (len(boxes_px),)):
            raise self._refusal("boxes without a confidence and a class name each")
        if not (np.isfinite(boxes_px).all() and ((scores >= 0) & (scores <= 1)).all()):
            raise self._refusal("a box that is not finite, or a confidence outside 0 to 1")
        return Detections(boxes_px, np.char.lower(labels), scores)

    def _refusal(self, fault: str) -> TcamError:
        return TcamError(f"The detector {self.name!r} has returned {fault}. It has to return supervision.Detections.")
