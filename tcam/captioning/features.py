"""What the encoder sees of an object: on a keyframe, which costs nothing more, or in a crop of the preview."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tcam.captioning.config import APPEARANCE
from tcam.models.encoders import Encoder
from tcam.tracking.masks.regions import corners_of
from tcam.types import ExtractedClip, Masks, Window


@dataclass(frozen=True)
class PatchFeatures:
    """The patch tokens of one keyframe or crop."""

    encoder: Encoder
    position: int
    window: Window  # of the preview
    tokens: np.ndarray  # (rows, columns, C)

    def cover(self, mask: np.ndarray) -> np.ndarray:
        """Returns the (rows, columns) share of each patch that is in the mask."""
        return cv2.resize(mask[self.window].astype(np.float32), self.tokens.shape[1::-1], interpolation=cv2.INTER_AREA)

    def embedding(self, mask: np.ndarray) -> np.ndarray:
        cover = self.cover(mask)
        return self.encoder.pool(self.tokens, (cover / max(cover.max(), 1e-6) + APPEARANCE.context_weight)[None])[0]


class ClipFeatures:
    """Holds the features of one clip. A crop costs a pass of the encoder, and serves whatever fills it."""

    def __init__(self, clip: ExtractedClip, encoder: Encoder) -> None:
        self.clip = clip
        self._encoder = encoder
        self.crops: list[PatchFeatures] = []

    @cached_property
    def keyframes(self) -> list[PatchFeatures]:
        whole = np.s_[:, :]
        return [
            PatchFeatures(self._encoder, keyframe.position, whole, keyframe.patch_tokens())
            for keyframe in self.clip.keyframes
        ]

    def crop(self, position: int, mask: np.ndarray) -> PatchFeatures:
        corners = corners_of(mask)
        size = np.array(self.clip.preview.size)
        side_px = max(APPEARANCE.min_crop_px, round(APPEARANCE.crop_sides * np.ptp(corners, axis=0).max()))
        sides = np.minimum(side_px, size)
        x, y = np.clip((corners.sum(axis=0) - sides) // 2, 0, size - sides).tolist()
        width, height = sides.tolist()
        window = np.s_[y : y + height, x : x + width]
        _, tokens = self._encoder.encode_images(self.clip.preview.images[position][window][None])
        features = PatchFeatures(self._encoder, position, window, tokens[0])
        self.crops.append(features)
        return features

    def crops_of(self, masks: Masks) -> list[PatchFeatures]:
        return [crop for crop in self.crops if crop.position in masks and _fills(masks[crop.position], crop)]

    def at(self, masks: Masks) -> list[PatchFeatures]:
        return [features for features in self.keyframes if features.position in masks] + self.crops_of(masks)

    def appearance(self, masks: Masks) -> np.ndarray | None:
        """Returns the mean embedding, if any picture meets a mask. Keyframes show the setting and weigh as crops do."""
        means = []
        keyframes = [features for features in self.keyframes if features.position in masks]
        for chosen in (keyframes, self.crops_of(masks)):
            if chosen:
                embeddings = [features.embedding(masks[features.position]) for features in chosen]
                areas = [np.count_nonzero(masks[features.position]) for features in chosen]
                means.append(np.average(embeddings, axis=0, weights=areas))
        # Rounded, so that it compresses.
        return np.mean(means, axis=0).astype(np.float16).astype(np.float32) if means else None


def _fills(mask: np.ndarray, features: PatchFeatures) -> bool:
    inside = mask[features.window]
    side_px = np.ptp(corners_of(inside), axis=0).max()
    large = side_px > APPEARANCE.fills_side_share * min(inside.shape) or len(inside) <= APPEARANCE.min_crop_px
    return bool(large and np.count_nonzero(inside) > APPEARANCE.fills_area_share * np.count_nonzero(mask))


def clearest(masks: Masks) -> int:
    """Returns a position where an object is large and not cut off. The very largest mask has usually spilt."""
    whole = [at for at, mask in masks.items() if not (mask[[0, -1]].any() or mask[:, [0, -1]].any())]
    ranked = sorted(whole or masks, key=lambda at: np.count_nonzero(masks[at]))
    return ranked[3 * len(ranked) // 4]
