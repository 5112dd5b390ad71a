"""Moves rough outlines onto the edges in the picture, by the colours that an object has and its surroundings lack."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from tcam.tracking.masks.config import OUTLINE
from tcam.tracking.masks.regions import depth_inside, window_around, without_specks
from tcam.types import Masks

LEVELS = 24  # of each of L, a and b
CHROMA_GAIN = 3  # few colours of real footage lie far from grey

_BYTES = np.arange(256)
_LEVEL_OF = np.stack([_BYTES, *[((_BYTES - 128) * CHROMA_GAIN + 128).clip(0, 255)] * 2], axis=1) * LEVELS // 256


def colour_codes(image: np.ndarray) -> np.ndarray:
    """Returns a colour code below LEVELS**3 for each pixel."""
    levels = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2LAB), _LEVEL_OF.astype(np.uint8)[None]).astype(np.uint16)
    return (levels[..., 0] * LEVELS + levels[..., 1]) * LEVELS + levels[..., 2]


def colour_evidence(codes: list[np.ndarray], masks: list[np.ndarray]) -> np.ndarray:
    """Returns, for each code, the logit that it is the object's and not its surroundings'."""
    pairs = np.concatenate([(2 * code + mask).ravel() for code, mask in zip(codes, masks, strict=True)])
    counts = np.bincount(pairs, minlength=2 * LEVELS**3).reshape(LEVELS, LEVELS, LEVELS, 2)
    shares = gaussian_filter(counts / counts.sum(axis=(0, 1, 2)).clip(1), 0.4, axes=(0, 1, 2)).reshape(-1, 2) + 1e-4
    return np.log(shares[:, 1] / shares[:, 0]).clip(-OUTLINE.max_logits, OUTLINE.max_logits).astype(np.float32)


def slack_px_of(side_px: float) -> float:
    """Returns how far off an outline from point tracks is likely to be."""
    return float(np.clip(OUTLINE.slack_sides * side_px, OUTLINE.edge_px, OUTLINE.max_slack_px))


def snap_to_colours(images: np.ndarray, rough: Masks) -> Masks:
    """All frames share one histogram of colours, so a limb that the tracks miss here is known from elsewhere."""
    if not rough:
        return {}
    side_px = np.median([np.count_nonzero(mask) for mask in rough.values()]) ** 0.5
    slack_px = slack_px_of(side_px)
    windows = {at: window_around(mask, round(OUTLINE.max_logits * slack_px)) for at, mask in rough.items()}
    priors = [
        np.minimum(depth_inside(rough[at][window]) / slack_px, OUTLINE.max_logits) for at, window in windows.items()
    ]
    codes = [colour_codes(images[at][window]) for at, window in windows.items()]
    parts = [(prior > 0).astype(np.uint8) for prior in priors]
    for _ in range(OUTLINE.rounds):
        evidence = colour_evidence(codes, parts)
        parts = [decide(prior + evidence[code]) for prior, code in zip(priors, codes, strict=True)]

    snapped = {at: mask.copy() for at, mask in rough.items()}
    for (at, window), part in zip(windows.items(), parts, strict=True):
        if np.count_nonzero(part) > OUTLINE.min_fill_share * np.count_nonzero(rough[at]):
            snapped[at][window] = without_specks(part)
    return snapped


def decide(logits: np.ndarray) -> np.ndarray:
    return (cv2.GaussianBlur(np.tanh(logits / 2), (0, 0), OUTLINE.smoothing_px) > 0).astype(np.uint8)
