"""Image-text encoders."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from tcam.config.settings import Settings
from tcam.types import Images


class Encoder(Protocol):
    """All embeddings have length one and share a space. Weights load when they are first needed."""

    @property
    def revision(self) -> str | None:
        """Of weights that TCAM pins. It may ship their embeddings of the built-in bank."""

    def fetch(self) -> str:
        """Makes sure that the weights are on this machine, or says how to get them. Names their version."""

    def encode_images(self, images: Images) -> tuple[np.ndarray, np.ndarray]:
        """B pictures to embeddings (B, D) and patch tokens (B, rows, columns, C)."""

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        """(len(texts), D)"""

    def pool(self, tokens: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """One picture's tokens and (R, rows, columns) weights to the embeddings (R, D) of R regions."""


def _siglip(settings: Settings, device: str) -> Encoder:
    from tcam.models.encoders.siglip import Siglip  # torch takes seconds to import, and reading tables needs none

    return Siglip(settings.encoder_weights, device, settings.precision)


def _open_clip(settings: Settings, device: str) -> Encoder:
    from tcam.models.encoders.open_clip import OpenClip

    return OpenClip(settings.encoder_model, settings.encoder_weights, device, settings.precision)


ENCODERS: dict[str, Callable[[Settings, str], Encoder]] = {"siglip": _siglip, "open_clip": _open_clip}


_loaded: dict[tuple[str, ...], Encoder] = {}


def load_encoder(settings: Settings, device: str) -> Encoder:
    """A process keeps its last encoder, so that its stages share the weights."""
    if (key := (settings.encoder_name, settings.precision, device)) not in _loaded:
        _loaded.clear()
        _loaded[key] = ENCODERS[settings.encoder](settings, device)
    return _loaded[key]
