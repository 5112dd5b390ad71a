"""Object detectors."""

from collections.abc import Callable
from typing import Protocol

from tcam.config.settings import Settings
from tcam.types import Detections, Images


class Detector(Protocol):
    """Weights load when they are first needed."""

    def fetch(self) -> object:
        """Makes sure that the weights are on this machine, or says how to get them."""

    def detect(self, images: Images) -> list[Detections]:
        """For each picture, in its own pixels. One object may get several boxes."""


def _transformers(settings: Settings, device: str) -> Detector:
    from tcam.detectors.transformers import TransformersDetector  # imports torch

    return TransformersDetector(settings.detector_weights, settings.detector_pixels, device)


DETECTORS: dict[str, Callable[[Settings, str], Detector]] = {"transformers": _transformers}

_loaded: dict[tuple[object, ...], Detector] = {}


def load_detector(settings: Settings, device: str) -> Detector:
    """A process keeps its last detector, so that it loads the weights once."""
    if (key := (settings.detector, settings.detector_weights, settings.detector_pixels, device)) not in _loaded:
        _loaded.clear()
        _loaded[key] = DETECTORS[settings.detector](settings, device)
    return _loaded[key]
