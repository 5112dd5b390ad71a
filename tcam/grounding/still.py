"""Finds objects that stand still. Nothing in the tracks marks them out, so the sentence has to."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from tcam.captioning.colours import Colours
from tcam.captioning.features import PatchFeatures
from tcam.grounding.candidates import Candidate, ClipInstances
from tcam.grounding.config import STILL_OBJECTS
from tcam.grounding.query import Query
from tcam.tracking.masks.regions import merged, window_around, without_specks
from tcam.tracking.masks.snapping import snap_to_colours

GREY = 128


def still_candidates(window: Sequence[ClipInstances], query: Query) -> Iterator[Candidate]:
    """Yields candidates from the keyframe that shows the subject best, where nothing moves."""
    seen = []
    for number, found in enumerate(window):
        moving = merged([instance.masks for instance in found.instances])
        for crop in found.features.keyframes:
            taken = moving.get(crop.position, np.zeros(found.clip.preview.size[::-1], np.uint8))
            logits = np.where(crop.cover(taken) > 0, -1, _patch_logits(found, crop, query))
            seen.append((number, crop, taken, logits))
    number, keyframe, taken, logits = max(seen, key=lambda view: np.sort(view[-1], axis=None)[-3:].sum())
    found = window[number]
    at = keyframe.position
    images = found.clip.preview.images
    size = found.clip.preview.size
    count, labels = cv2.connectedComponents((logits > STILL_OBJECTS.patch_logits).astype(np.uint8), connectivity=4)
    strengths = np.bincount(labels.ravel(), logits.ravel() - STILL_OBJECTS.patch_logits)
    for label in (1 + np.argsort(-strengths[1:count]))[: STILL_OBJECTS.candidates]:
        blob = (keyframe.spread(labels == label, size) > 0.25).astype(np.uint8)
        crop = found.features.crop(at, blob)
        shown = crop.spread(_patch_logits(found, crop, query), size, -1) > STILL_OBJECTS.patch_logits
        rough = shown.astype(np.uint8) & (1 - taken)
        if not rough.any():
            continue
        masks = snap_to_colours(images, {at: without_specks(rough, 0.99)})
        area = masks[at].mean()
        hidden = taken[masks[at] > 0].mean()
        fresh = area < STILL_OBJECTS.max_area_share and hidden < STILL_OBJECTS.max_overlap_share
        if fresh and _is_compact(masks[at]) and _shows_it_alone(images[at], masks[at], query):
            taken = taken | masks[at]
            yield Candidate(window, {number: masks}, Colours.of(images, masks), STILL_OBJECTS.confidence)


def _is_compact(mask: np.ndarray) -> bool:
    """Returns whether the mask fills enough of its hull. What lies between objects is ragged."""
    hull = cv2.convexHull(cv2.findNonZero(mask))
    return cv2.countNonZero(mask) > STILL_OBJECTS.min_hull_share * cv2.contourArea(hull)


def _shows_it_alone(image: np.ndarray, mask: np.ndarray, query: Query) -> bool:
    """Patches of blank sky or water repeat what is elsewhere in the picture, and lose that when it is hidden."""
    window = window_around(mask, round(np.count_nonzero(mask) ** 0.5 / 4))
    widened = cv2.dilate(mask[window], np.ones((5, 5), np.uint8)).astype(np.float32)
    shown = cv2.GaussianBlur(widened, (0, 0), 1)[..., None]
    alone = (image[window] * shown + GREY * (1 - shown)).astype(np.uint8)
    own, other, stuff = query.logits(query.encoder.encode_images(alone[None])[0][0])
    return bool(own > stuff and own > other - STILL_OBJECTS.alone_lenience_logits)


def _patch_logits(found: ClipInstances, crop: PatchFeatures, query: Query) -> np.ndarray:
    """Returns a logit for each patch. A blank one counts only inside the outline of those with something to show."""
    own, other, stuff = query.logits(crop.patches)
    logits = own - np.maximum(other - 1, stuff)
    image = found.clip.preview.images[crop.position]
    detail = crop.cover(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(axis=2))
    telling = (logits > STILL_OBJECTS.patch_logits) & (detail > STILL_OBJECTS.blank_share * np.quantile(detail, 0.95))
    return np.where(binary_fill_holes(telling), logits, np.minimum(logits, -1))
