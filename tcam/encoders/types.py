"""What an image-text encoder gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

Images = Sequence[np.ndarray] | np.ndarray  # each (height, width, 3) RGB bytes, of any size

TOKEN_LEVELS = 15  # either side of zero. Pooling averages the error away, and the unused bits compress


@dataclass(frozen=True, kw_only=True)
class Keyframe:
    position: int  # among the tracked frames of its clip
    embedding: np.ndarray  # (D,) of length one
    tokens: np.ndarray  # (rows, columns, C) int8; the grid covers the whole picture
    token_scales: np.ndarray  # (C,)

    @classmethod
    def quantised(cls, position: int, embedding: np.ndarray, tokens: np.ndarray) -> "Keyframe":
        # A scale for each channel, because a few channels are far larger than the rest.
        scales = np.maximum(np.abs(tokens).max(axis=(0, 1)) / TOKEN_LEVELS, 1e-8).astype(np.float32)
        codes = np.round(tokens / scales).astype(np.int8)
        return cls(position=position, embedding=embedding, tokens=codes, token_scales=scales)

    def patch_tokens(self) -> np.ndarray:
        return self.tokens * self.token_scales


class Encoder(Protocol):
    """All embeddings have length one and share a space. Weights load when they are first needed."""

    def fetch(self) -> str:
        """Makes sure that the weights are on this machine, or says how to get them. Names their version."""

    def encode_images(self, images: Images) -> tuple[np.ndarray, np.ndarray]:
        """B pictures to embeddings (B, D) and patch tokens (B, rows, columns, C)."""

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        """(len(texts), D)"""

    def pool(self, tokens: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """One picture's tokens and (R, rows, columns) weights to the embeddings (R, D) of R regions."""
