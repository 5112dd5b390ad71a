"""What the encoder sees of a thing: on a keyframe, which costs nothing more, or in a crop of the preview."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tcam.encoders.types import Encoder
from tcam.extraction import ExtractedClip
from tcam.regions.masks import Masks, Window, corners_of

CONTEXT_WEIGHT = 0.003  # of the patches around a thing; without them a tiny one has too little to go on
CROP_SIDES, MIN_CROP_PX = 1.3, 32
FILLS_ABOVE = 0.35  # of a crop's side


@dataclass(frozen=True)
class Look:
    encoder: Encoder
    position: int
    window: Window  # of the preview
    tokens: np.ndarray  # (rows, columns, C)

    def cover(self, mask: np.ndarray) -> np.ndarray:
        """(rows, columns): the share of each patch that is in the mask."""
        return cv2.resize(mask[self.window].astype(np.float32), self.tokens.shape[1::-1], interpolation=cv2.INTER_AREA)

    def embedding(self, mask: np.ndarray) -> np.ndarray:
        cover = self.cover(mask)
        return self.encoder.pool(self.tokens, (cover / max(cover.max(), 1e-6) + CONTEXT_WEIGHT)[None])[0]

    @cached_property
    def patches(self) -> np.ndarray:
        """(rows, columns, E), each by itself. Pooled with its neighbours, water looks like the swan beside it."""
        rows, columns, _ = self.tokens.shape
        alone = np.eye(rows * columns, dtype=np.float32).reshape(-1, rows, columns)
        return self.encoder.pool(self.tokens, alone).reshape(rows, columns, -1)

    def spread(self, values: np.ndarray, size: tuple[int, int], outside: float = 0.0) -> np.ndarray:
        """A value for each patch to one for each pixel of the preview."""
        pixels = np.full(size[::-1], outside, np.float32)
        pixels[self.window] = cv2.resize(values.astype(np.float32), pixels[self.window].shape[::-1])
        return pixels


class Looks:
    """Those of one clip. A crop costs a pass of the encoder, and serves whatever fills it."""

    def __init__(self, clip: ExtractedClip, encoder: Encoder) -> None:
        self._clip, self._encoder = clip, encoder
        self.crops: list[Look] = []

    @cached_property
    def keyframes(self) -> list[Look]:
        return [Look(self._encoder, each.position, np.s_[:, :], each.patch_tokens()) for each in self._clip.keyframes]

    def crop(self, position: int, mask: np.ndarray) -> Look:
        corners, size = corners_of(mask), np.array(self._clip.preview.size)
        sides = np.minimum(max(MIN_CROP_PX, round(CROP_SIDES * np.ptp(corners, axis=0).max())), size)
        (x, y), (width, height) = np.clip((corners.sum(axis=0) - sides) // 2, 0, size - sides).tolist(), sides.tolist()
        window = np.s_[y : y + height, x : x + width]
        _, tokens = self._encoder.encode_images(self._clip.preview.images[position][window][None])
        self.crops.append(look := Look(self._encoder, position, window, tokens[0]))
        return look

    def crops_of(self, masks: Masks) -> list[Look]:
        return [look for look in self.crops if look.position in masks and _fills(masks[look.position], look)]

    def at(self, masks: Masks) -> list[Look]:
        return [look for look in self.keyframes if look.position in masks] + self.crops_of(masks)

    def appearance(self, masks: Masks) -> np.ndarray | None:
        """The mean embedding, if any look meets a mask. Keyframes, which show the setting, count as much as crops."""
        means = []
        for looks in ([look for look in self.keyframes if look.position in masks], self.crops_of(masks)):
            if looks:
                embeddings = [look.embedding(masks[look.position]) for look in looks]
                areas = [np.count_nonzero(masks[look.position]) for look in looks]
                means.append(np.average(embeddings, axis=0, weights=areas))
        return np.mean(means, axis=0).astype(np.float32) if means else None


def _fills(mask: np.ndarray, look: Look) -> bool:
    inside = mask[look.window]
    large = np.ptp(corners_of(inside), axis=0).max() > FILLS_ABOVE * min(inside.shape) or len(inside) <= MIN_CROP_PX
    return bool(large and np.count_nonzero(inside) > 0.8 * np.count_nonzero(mask))


def clearest(masks: Masks) -> int:
    """Where a thing is large and not cut off. The very largest mask has usually spilt."""
    whole = [at for at, mask in masks.items() if not (mask[[0, -1]].any() or mask[:, [0, -1]].any())]
    ranked = sorted(whole or masks, key=lambda at: np.count_nonzero(masks[at]))
    return ranked[3 * len(ranked) // 4]
