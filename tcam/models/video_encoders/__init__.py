"""Video-text encoders, which see a motion where an image encoder sees only a pose."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from tcam.config.settings import Settings
from tcam.types import Images


class VideoEncoder(Protocol):
    """Its weights load on first use."""

    def fetch(self) -> object:
        """Makes sure that the weights are on this machine, or says how to get them."""

    def cosines(self, frames: Images, texts: Sequence[str]) -> np.ndarray:
        """Returns how well each text fits a few seconds of video, given as any number of evenly spaced frames."""


def build_video_encoder(settings: Settings, device: str) -> VideoEncoder | None:
    if settings.video_encoder == "none":
        return None
    from tcam.models.video_encoders.xclip import XClip  # imports torch

    return XClip(settings.video_encoder_weights, device, settings.precision)
