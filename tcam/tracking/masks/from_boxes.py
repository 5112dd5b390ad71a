"""Masks of an object whose boxes are known."""

import cv2
import numpy as np

from tcam.tracking.masks.background import BackgroundModel
from tcam.tracking.masks.config import OUTLINE
from tcam.tracking.masks.regions import depth_inside, without_specks
from tcam.tracking.masks.snapping import colour_codes, colour_evidence, decide, slack_px_of
from tcam.types import ExtractedClip, Masks


def box_masks(clip: ExtractedClip, boxes_px: dict[int, np.ndarray]) -> Masks:
    masks = {at: np.zeros(clip.preview.size[::-1], np.uint8) for at in boxes_px}
    for at, box in boxes_px.items():
        masks[at][clip.window_of(box)] = 1
    return masks


def core_mask(clip: ExtractedClip, box_px: np.ndarray) -> np.ndarray:
    """Returns the middle of a box, which is on the object whatever its shape."""
    mask = np.zeros(clip.preview.size[::-1], np.uint8)
    window = clip.window_of(box_px)
    logits = _central(*mask[window].shape)
    mask[window] = logits >= logits.max() / 3
    return mask


def outline_boxes(
    clip: ExtractedClip, boxes_px: dict[int, np.ndarray], tracked: Masks, background: BackgroundModel | None = None
) -> Masks:
    """The object is toward the middle of its box, under its moving tracks, and in colours that are rare outside."""
    masks = box_masks(clip, boxes_px)
    side_px = np.median([np.count_nonzero(mask) for mask in masks.values()]) ** 0.5
    slack_px = slack_px_of(side_px)
    windows = {at: clip.window_of(box, 2 + round(OUTLINE.margin_sides * side_px)) for at, box in boxes_px.items()}
    priors = []
    for at, window in windows.items():
        shape = np.full(masks[at].shape, -2 * OUTLINE.max_logits, np.float32)
        box = clip.window_of(boxes_px[at])
        shape[box] = _central(*shape[box].shape)
        prior = shape[window]
        if at in tracked and _fills(tracked[at][box]):
            depths = depth_inside(tracked[at][window]) / slack_px
            prior = prior + depths.clip(-OUTLINE.untracked_logits, OUTLINE.max_logits)
        priors.append(prior + background.evidence(at, window) if background else prior)

    codes = [colour_codes(clip.preview.images[at][window]) for at, window in windows.items()]
    parts = [(prior > 0).astype(np.uint8) for prior in priors]
    for _ in range(OUTLINE.rounds):
        evidence = colour_evidence(codes, parts)
        parts = [decide(prior + evidence[code]) for prior, code in zip(priors, codes, strict=True)]
    for (at, window), part in zip(windows.items(), parts, strict=True):
        box = clip.window_of(boxes_px[at])
        in_box = part & masks[at][window]
        if np.count_nonzero(in_box) > OUTLINE.min_fill_share * masks[at][box].size:
            masks[at][window] = without_specks(in_box)
        else:
            masks[at] = core_mask(clip, boxes_px[at])
    return masks


def _central(height: int, width: int) -> np.ndarray:
    """Returns the logit that a pixel of a box is on the object, by its place alone."""
    down, right = (((np.arange(count) + 0.5) * 2 / count - 1) ** 2 for count in (height, width))
    return OUTLINE.centre_logits * (1 - (down[:, None] + right) / OUTLINE.even_radius**2)


def _fills(tracked: np.ndarray) -> bool:
    return cv2.countNonZero(tracked) > OUTLINE.min_fill_share * tracked.size
