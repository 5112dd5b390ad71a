"""Carries a verdict on the pixels of a few frames to the rest, by place on the thing, colour and time."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from tcam.extraction import ExtractedClip
from tcam.regions.from_tracks import mask_pixels
from tcam.regions.masks import Masks, window_around, without_specks
from tcam.regions.snapping import SURE

NEIGHBOURS, EXAMPLES, ASKED = 7, 600, 1500  # the last two for each frame
# The differences that count as much as each other.
PLACE_SIDES, COLOUR, TIME_S = 0.25, (60.0, 20.0, 20.0), 3.0


def judge_tracks(clip: ExtractedClip, rows: np.ndarray, masks: Masks, verdicts: dict[int, np.ndarray]) -> np.ndarray:
    """A logit for each of `rows`, from maps of logits on some of the frames of `masks`."""
    tracks = clip.field.tracks[rows]
    sums, counts = np.zeros((len(rows), 6)), np.zeros((len(rows), 1))
    for at, mask in masks.items():
        if (here := tracks.visible[:, at]).any():
            sums[here] += _traits(clip, at, mask, mask_pixels(clip, tracks.xy_px[here, at]))
            counts[here] += 1
    return _Examples(clip, masks, verdicts).judge(sums / counts.clip(1))


def part_of(clip: ExtractedClip, masks: Masks, verdicts: dict[int, np.ndarray]) -> Masks:
    """The pixels of the masks that are like those with a positive verdict."""
    examples, parts = _Examples(clip, masks, verdicts), {}
    for at, mask in masks.items():
        pixels, stride = _sampled(mask, ASKED)
        votes = np.zeros(mask.shape, np.float32)
        votes[pixels[:, 1], pixels[:, 0]] = examples.judge(_traits(clip, at, mask, pixels))
        window = window_around(mask, 0)
        votes[window] = cv2.GaussianBlur(votes[window], (0, 0), 1.5 * stride)
        if (part := mask & (votes > 0)).any():
            parts[at] = without_specks(part)
    return parts


class _Examples:
    def __init__(self, clip: ExtractedClip, masks: Masks, verdicts: dict[int, np.ndarray]) -> None:
        pixels = {at: _sampled(masks[at], EXAMPLES)[0] for at in verdicts}
        self._tree = KDTree(np.concatenate([_traits(clip, at, masks[at], each) for at, each in pixels.items()]))
        self._values = np.concatenate([verdicts[at][*each.T[::-1]] for at, each in pixels.items()]).clip(-SURE, SURE)

    def judge(self, traits: np.ndarray) -> np.ndarray:
        _, nearest = self._tree.query(traits, list(range(1, min(NEIGHBOURS, len(self._values)) + 1)), eps=0.5)
        return self._values[nearest].mean(axis=1)


def _sampled(mask: np.ndarray, count: int) -> tuple[np.ndarray, int]:
    """About this many pixels on a grid, as x and y, and the grid's stride."""
    pixels = np.argwhere(mask)[:, ::-1]
    stride = int(np.ceil((len(pixels) / count) ** 0.5))
    return pixels[((pixels - pixels[0]) % stride == 0).all(axis=1)], stride


def _traits(clip: ExtractedClip, at: int, mask: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    moments = cv2.moments(mask)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    colours = cv2.cvtColor(clip.preview.images[at][pixels[:, 1], pixels[:, 0]][None], cv2.COLOR_RGB2LAB)[0]
    places = (pixels - centre) / (PLACE_SIDES * moments["m00"] ** 0.5)
    return np.column_stack([places, colours / COLOUR, np.full(len(pixels), clip.field.times_s[at] / TIME_S)])
