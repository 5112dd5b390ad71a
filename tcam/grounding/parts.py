"""Propagates logits from the pixels of a few frames to the rest, by place on the object, colour and time."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from tcam.grounding.config import FOLLOWING
from tcam.tracking.masks.config import OUTLINE
from tcam.tracking.masks.regions import window_around, without_specks
from tcam.types import ExtractedClip, Masks


def part_of(clip: ExtractedClip, masks: Masks, logits: dict[int, np.ndarray]) -> Masks:
    """Returns the pixels of the masks that are like those with a positive logit."""
    examples = _Examples(clip, masks, logits)
    parts = {}
    for at, mask in masks.items():
        pixels, stride = _sampled(mask, FOLLOWING.queried_pixels)
        votes = np.zeros(mask.shape, np.float32)
        votes[pixels[:, 1], pixels[:, 0]] = examples.vote(_features(clip, at, mask, pixels))
        window = window_around(mask, 0)
        votes[window] = cv2.GaussianBlur(votes[window], (0, 0), 1.5 * stride)
        part = mask & (votes > 0)
        if part.any():
            parts[at] = without_specks(part)
    return parts


class _Examples:
    def __init__(self, clip: ExtractedClip, masks: Masks, logits: dict[int, np.ndarray]) -> None:
        pixels = {at: _sampled(masks[at], FOLLOWING.labelled_pixels)[0] for at in logits}
        features = [_features(clip, at, masks[at], xy) for at, xy in pixels.items()]
        self._tree = KDTree(np.concatenate(features))
        values = np.concatenate([logits[at][xy[:, 1], xy[:, 0]] for at, xy in pixels.items()])
        self._values = values.clip(-OUTLINE.max_logits, OUTLINE.max_logits)

    def vote(self, features: np.ndarray) -> np.ndarray:
        count = min(FOLLOWING.neighbours, len(self._values))
        _, nearest = self._tree.query(features, list(range(1, count + 1)), eps=0.5)
        return self._values[nearest].mean(axis=1)


def _sampled(mask: np.ndarray, count: int) -> tuple[np.ndarray, int]:
    """Returns about this many pixels on a grid, as x and y, and the grid's stride."""
    pixels = np.argwhere(mask)[:, ::-1]
    stride = int(np.ceil((len(pixels) / count) ** 0.5))
    return pixels[((pixels - pixels[0]) % stride == 0).all(axis=1)], stride


def _features(clip: ExtractedClip, at: int, mask: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    moments = cv2.moments(mask)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    colours = cv2.cvtColor(clip.preview.images[at][pixels[:, 1], pixels[:, 0]][None], cv2.COLOR_RGB2LAB)[0]
    places = (pixels - centre) / (FOLLOWING.place_sides * moments["m00"] ** 0.5)
    times = np.full(len(pixels), clip.field.times_s[at] / FOLLOWING.time_s)
    return np.column_stack([places, colours / FOLLOWING.colour_lab_levels, times])
